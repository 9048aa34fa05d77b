"""Covariates as the sampler takes them: centred, scaled, and without what no decision can show.

Decision t has η_t = constants_t @ G + features_t @ β, where constants_t is 1 and then the context.
The vector θ holds G, (1 + q, n), row by row, and then β.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats
from siolib.base.errors import InputError
from siolib.decisions.identification import seen_basis
from siolib.decisions.observations import Observations

MOST_COEFFICIENTS = 3000
FREEDOM = 3.0  # of the Student prior on each block of θ, whose scale is the family's


@dataclass(frozen=True, eq=False)
class Predictors:
    constants: Floats  # (T, 1 + q)
    features: Floats  # (T, p, n)
    seen: Floats  # (n, k) an orthonormal basis of what decisions can show
    feature_means: Floats  # (n, p) for each item, over the decisions in which it could vary
    feature_scales: Floats
    context_means: Floats
    context_scales: Floats

    @classmethod
    def of(cls, data: Observations, unseen: Floats, units: Floats | None = None) -> "Predictors":
        """For the objective c, or for c / units."""
        (_, features, _), (_, context, _) = data.covariates
        if units is not None:
            features, unseen = features / units[:, None], unseen / units
        T, n, p = features.shape
        if (count := n * (1 + context.shape[1]) + p) > MOST_COEFFICIENTS:
            raise InputError(
                f"This model has {count:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}. "
                "Each column of context adds one for every item, so use fewer."
            )
        seen = seen_basis(unseen)
        varies = data.programs.varies[..., None]
        means = np.sum(features * varies, axis=0) / np.maximum(varies.sum(axis=0), 1)
        centred = ((features - means) * varies).transpose(0, 2, 1) @ seen @ seen.T
        centred, scales = _scaled(centred, features.transpose(0, 2, 1) * varies.mT)
        shifted, sizes = _scaled((context - context.mean(axis=0))[..., None], context[..., None])
        constants = np.column_stack([np.ones(T), shifted[..., 0]])
        return cls(constants, centred, seen, means, scales, context.mean(axis=0), sizes)

    @property
    def free(self) -> Floats:
        """An orthonormal basis, in columns, of the values that θ may take."""
        blocks = [self.seen] * self.constants.shape[1] + [np.eye(self.features.shape[1])]
        return scipy.linalg.block_diag(*blocks)

    def gram(self, weights: Floats) -> Floats:
        """Σ_t weight_t X_tᵀ X_t, where η_t = X_t θ."""
        n, p = len(self.seen), self.features.shape[1]
        weighted = weights[:, None] * self.constants
        own = np.kron(weighted.T @ self.constants, np.eye(n))
        cross = np.einsum("tj,tkn->jnk", weighted, self.features).reshape(len(own), p)
        last = np.einsum("t,tkn,tln->kl", weights, self.features, self.features)
        return np.block([[own, cross], [cross.T, last]])

    def pulled_back(self, vectors: Floats) -> Floats:
        """X_tᵀ v_t for each decision."""
        own = (self.constants[:, :, None] * vectors[:, None]).reshape(len(vectors), -1)
        return np.hstack([own, np.einsum("tkn,tn->tk", self.features, vectors)])

    def in_own_units(self, theta: Floats) -> dict[str, Floats]:
        """The coefficients of the covariates as they were given, for θ along the last axis."""
        n, columns = len(self.seen), self.constants.shape[1]
        G = theta[..., : n * columns].reshape(*theta.shape[:-1], columns, n)
        slopes = theta[..., n * columns :] / self.feature_scales
        shifts = G[..., 1:, :].mT / self.context_scales
        typical = slopes @ self.feature_means.T @ self.seen @ self.seen.T
        found = {
            "intercept": G[..., 0, :] - typical - shifts @ self.context_means,
            "feature_coef": slopes,
            "context_coef": shifts,
        }
        # Projection leaves rounding error where an item is never free to vary.
        found["intercept"][..., self._fixed] = shifts[..., self._fixed, :] = 0.0
        return {name: values for name, values in found.items() if values.shape[-1]}

    def led_by_the_prior(self, draws: dict[str, Floats], prior_scale: float) -> dict[str, Any]:
        """Masks of the coefficients whose posterior is over half as wide as their prior."""
        scales, found = (np.ones(1), self.feature_scales, self.context_scales), {}
        typical = linear_part(draws, self.feature_means, self.context_means)
        given = draws | {"intercept": typical @ self.seen @ self.seen.T}
        for name, scale in zip(("intercept", "feature_coef", "context_coef"), scales, strict=True):
            if name in given:
                block = given[name] * scale
                # The Student prior is a normal one whose variance follows the block's size.
                squares = np.mean(block**2, axis=(0, 1))
                variance = (FREEDOM * prior_scale**2 + squares.sum()) / (FREEDOM + squares.size)
                found[name] = block.var(axis=(0, 1)) > variance / 4
        return found

    def confounded(self) -> dict[str, Any]:
        """Masks of the coefficients that can change together while every η_t stays as it is."""
        free = self.free
        sizes, axes = np.linalg.eigh(free.T @ self.gram(np.ones(len(self.constants))) @ free)
        idle = (free @ axes[:, sizes < 1e-10 * sizes[-1]]).T
        changes, usual = self.in_own_units(idle), self.in_own_units(free.T)
        return {
            name: np.linalg.norm(change, axis=0) > 1e-6 * np.linalg.norm(usual[name], axis=0)
            for name, change in changes.items()
        }

    @property
    def _fixed(self) -> Bools:
        return np.linalg.norm(self.seen, axis=1) < 1e-6


def linear_part(draws: dict[str, Floats], features: Floats, context: Floats) -> Floats:
    """The draws' intercepts, shifted by one decision's features (n, p) and context (q,)."""
    total = draws["intercept"]
    if "feature_coef" in draws:
        total = total + draws["feature_coef"] @ features.T
    return total + draws["context_coef"] @ context if "context_coef" in draws else total


def _scaled(centred: Floats, raw: Floats) -> tuple[Floats, Floats]:
    """Columns along axis 1 at root mean square one, and their scales. Constants become zero."""
    spread, size = (np.sqrt(np.mean(part**2, axis=(0, 2))) for part in (centred, raw))
    is_constant = spread <= 1e-12 * size
    scales = np.where(is_constant, np.where(size > 0, size, 1.0), spread)
    return np.ascontiguousarray(centred * (~is_constant / scales)[:, None]), scales
