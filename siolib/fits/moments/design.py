"""The linear map from coefficients to each decision's centre: its mean objective, or mean log.

The vector θ holds the items' effects, if they have any, then the features' coefficients, and then
each context's for every item. It is for standardised covariates, so that one prior suits all.
"""

import numpy as np

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, unit
from siolib.data.decisions import Decisions
from siolib.solvers.matrices import is_shared

MOST_COEFFICIENTS = 5000  # each step inverts a matrix with as many rows


class Design:
    def __init__(self, data: Decisions, intercepts: bool, is_log: bool) -> None:
        (_, features, _), (_, context, _) = data.covariates
        (T, n, p), q = features.shape, context.shape[1]
        self.intercepts, self.is_log, self.varies = intercepts, is_log, data.problem.varies
        self.all_vary = self.varies.all()
        self.size = n * (intercepts + q) + p
        advice = "Each item has one, and another for each context. Try intercepts=False."
        limits.require_at_most(self.size, MOST_COEFFICIENTS, "The model", "coefficients", advice)
        limits.require_at_most(T * self.size, limits.MOST_NUMBERS, "The model", "moments")
        self.slopes = n * intercepts + np.arange(p)
        self.blocks = np.delete(np.arange(self.size), self.slopes).reshape(-1, n)  # of effects

        is_once = is_shared(features)
        features = features[:1] if is_once else features
        counts = np.max(self.varies, axis=0, keepdims=True) if is_once else self.varies
        counts = counts[..., None]
        means = np.sum(features * counts, axis=0) / np.maximum(counts.sum(axis=0), 1)
        # Free effects absorb each item's usual features. Shrunk ones must not.
        self.origin = means * (intercepts and not is_log)
        moved = (features - self.origin) * counts
        level = moved.sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        moved, self.scales = _standard((moved - is_log * level) * counts, features)
        self.features = np.broadcast_to(moved, (T, n, p))
        self.usual = context.mean(axis=0) * intercepts
        moved, self.sizes = _standard(context - self.usual, context)
        self.constants = np.hstack([np.ones((T, int(intercepts))), moved])

    def centres(self, theta: Floats, rows: Ints) -> Floats:
        """(B, n) X_t θ for these decisions."""
        features = self._features(rows)
        own = self.constants[rows] @ theta[self.blocks]
        return self._levelled(own + features @ theta[self.slopes], rows)

    def pulled_back(self, vectors: Floats, rows: Ints) -> Floats:
        """(B, size) X_tᵀ v_t for these decisions."""
        vectors, found = self._levelled(vectors, rows), np.empty((len(rows), self.size))
        found[:, self.slopes] = (vectors[:, None] @ self._features(rows))[:, 0]
        for block, constant in zip(self.blocks, self.constants[rows].T, strict=True):
            np.multiply(constant[:, None], vectors, out=found[:, block[0] : block[-1] + 1])
        return found

    def in_own_units(self, theta: Floats, null_space: Floats) -> Floats:
        """For θ along the last axis: the coefficients of the covariates as they were given.

        The effects lose their part along the `unseen` directions, which changes no decision.
        """
        found, blocks = theta.copy(), self.blocks
        shifts = blocks[len(blocks) - len(self.sizes) :]
        found[..., self.slopes] /= self.scales
        found[..., shifts] /= self.sizes[:, None]
        if len(blocks) > len(shifts):
            found[..., blocks[0]] -= found[..., self.slopes] @ self.origin.T
            found[..., blocks[0]] -= self.usual @ found[..., shifts]
        for block in blocks:
            found[..., block] -= found[..., block] @ null_space.T @ null_space
        return found

    def typical(self, theta: Floats, null_space: Floats) -> Floats:
        """(n,) The median objective at the average covariates, at unit length."""
        centres = self.centres(theta, np.arange(len(self.varies)))
        centre = centres.sum(axis=0) / np.maximum(self.varies.sum(axis=0), 1)
        return unit(objectives(centre - centre @ null_space.T @ null_space, self.is_log))

    def _features(self, rows: Ints) -> Floats:
        return self.features[:1] if is_shared(self.features) else self.features[rows]

    def _levelled(self, vectors: Floats, rows: Ints) -> Floats:
        """Zero for fixed items. Logs also lose their average, which only scales an objective."""
        if self.all_vary:  # the same, in far less time
            return vectors - vectors.mean(axis=1, keepdims=True) if self.is_log else vectors
        varies = self.varies[rows]
        if self.is_log:
            total = np.sum(vectors * varies, axis=1, keepdims=True)
            vectors = vectors - total / np.maximum(varies.sum(axis=1, keepdims=True), 1)
        return vectors * varies


def _standard(moved: Floats, raw: Floats) -> tuple[Floats, Floats]:
    """Columns at root mean square one, and their scales. Rounding error is not scaled up."""
    axes = tuple(range(raw.ndim - 1))
    spread, size = (np.sqrt(np.mean(part**2, axis=axes)) for part in (moved, raw))
    is_constant = spread <= 1e-12 * size
    scales = np.where(is_constant, np.where(size > 0, size, 1.0), spread)
    return moved * ~is_constant / scales, scales


def objectives(z: Floats, is_log: bool) -> Floats:
    """In the problem's own sense. Logs are kept from overflowing."""
    return np.exp(np.clip(z, -100, 100)) if is_log else z
