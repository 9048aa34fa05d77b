"""The Gaussian family's parameters as one unconstrained vector θ, with their prior.

The coordinates are chosen to make the posterior nearly normal. A covariance has the logs of its
standard deviations, and the entries of a root whose rows are then scaled to those. Coefficients are
in units of the noise's typical standard deviation, so the scale, which no decision shows, is one
straight line in θ. The prior is the sampler's, with its auxiliary variances integrated out.

Every array has a leading axis, for several θ at once.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from siolib.base.arrays import Bools, Floats
from siolib.decisions.noise import ESTIMATE
from siolib.families.diminishing.faces import PRIOR_SD
from siolib.families.gaussian.model import GaussianModel
from siolib.families.gaussian.normal import freedom
from siolib.families.gaussian.parameters import MEAN_SCALE, SIZE_SHAPE
from siolib.families.gaussian.tastes import GROUP_SCALE
from siolib.families.linear import FREEDOM

MOST_CORRELATED = 30  # dimensions, beyond which a covariance is diagonal but for a few factors
FARTHEST = 12.0  # that any log may go
FOLLOW = 0.0


class Values(NamedTuple):
    """The parameters themselves, or a gradient in them."""

    coefficients: Floats  # the intercepts and the context's, k each, and then the features'
    covariance: Floats  # of (effects, random coefficients, noise)
    others: Floats  # the logs of q and γ less their priors' means, or the log of the noise's sd


class Block(NamedTuple):
    """A covariance Σ whose precision Λ has the prior |Λ|^(df/2) Π (df pools @ d + rate)^-powers,
    where d is the diagonal of axes Λ axesᵀ. The model's own covariance is basis Σ basisᵀ."""

    basis: Floats
    axes: Floats
    pools: Floats
    powers: Floats
    rates: list[float]
    df: list[int]  # for each row of Σ
    is_free: Bools  # the entries of its root, whose diagonal is 1 before the rows are scaled


def blocks_of(model: GaussianModel, factors: Bools | None) -> list[Block]:
    """The effects', the random coefficients' and the noise's, where the model has them."""
    seen, count = model.predictors.seen, len(model.design.random)
    n, k = seen.shape
    if k <= MOST_CORRELATED:
        basis, axes, is_free = np.eye(k), seen, np.tri(k, k, -1, dtype=bool)
    else:
        basis, axes, is_free = seen.T, np.eye(n), np.zeros((n, n), dtype=bool)
    size, df, own_df = len(is_free), freedom(k), freedom(count)
    rate = 1 / GROUP_SCALE**2

    powers = np.array([df * size + 1]) / 2
    effects = Block(basis, np.eye(size), np.ones((1, size)), powers, [rate], [df] * size, is_free)
    powers, identity = np.full(count, own_df + 1) / 2, np.eye(count)
    lower = np.tri(count, count, -1, dtype=bool)
    tastes = Block(identity, identity, identity, powers, [rate] * count, [own_df] * count, lower)
    powers = df * np.sum(axes**2, axis=1) / 2 + SIZE_SHAPE
    is_free = is_free if factors is None else np.hstack([is_free, factors])
    noise = Block(basis, axes, np.eye(n), powers, [2 * SIZE_SHAPE] * n, [df] * size, is_free)
    return [effects, tastes, noise] if model.law.has_effects else [tastes, noise]


class Point(NamedTuple):
    """θ's values, and the steps on the way that a gradient goes back through."""

    values: Values
    slopes: Floats  # of each coefficient in its own coordinate
    root: Floats
    lengths: Floats  # of its rows before they were scaled
    inner: Floats  # root @ rootᵀ


class Parameters:
    """θ holds the free coefficients, the log sds, the root's free entries, and then the others."""

    def __init__(self, model: GaussianModel, factors: Bools | None = None) -> None:
        """`factors` (n, ·) are the noise's free loadings, where its covariance is not full."""
        # Their prior precisions. That of the noise's sd is flat in its log.
        others = np.zeros(int(model.data.noise == ESTIMATE))
        if model.faces:
            others = np.full(model.faces.centres.size, PRIOR_SD**-2)
        design, predictors = model.design, model.predictors
        blocks = blocks_of(model, factors)
        basis, axes, pools, powers, rates, df, is_free = zip(*blocks, strict=True)
        self.basis, self._axes, self._pools = (block_diag(*x) for x in (basis, axes, pools))
        self._powers, self._rates, self._df = map(np.concatenate, (powers, rates, df))
        self._is_free, self._others = block_diag(*is_free).astype(bool), others
        self._identity = np.eye(*self._is_free.shape)
        self._term_df = np.concatenate([block.df[:1] * len(block.powers) for block in blocks])

        p, k, _ = design.features.shape
        size, q = len(self._df), len(design.constants) - 1
        kinds = np.repeat([0, 1, 2], [k, q * k, p])
        self.is_used = np.append(np.ones((1 + q) * k, bool), np.isfinite(predictors.feature_scales))
        self.is_used[:k] = predictors.terms.intercepts
        self._kinds = 1.0 * (kinds[self.is_used, None] == np.arange(3))
        self._signs = np.append(np.zeros((1 + q) * k), design.signs)[self.is_used]
        count, noise = len(self._signs), len(blocks[-1].df)
        self._units = np.zeros((size, len(kinds)))
        self._units[-noise:] = 1 / noise
        if noise == k:
            self._units[-noise:, : (1 + q) * k] += FOLLOW * np.tile(np.eye(k) - 1 / k, 1 + q)
        self._units = self._units[:, self.is_used]

        entries = self._df[np.nonzero(self._is_free)[0]]
        self._ends = np.cumsum([count, size, len(entries)])
        # Roughly, which is enough to precondition a search.
        self.prior_precision = np.concatenate(
            [np.full(count, 0.5), np.full(size, 1.0), entries, np.maximum(others, 1.0)]
        )
        self.start = np.zeros(len(self.prior_precision))
        self.start[count : count + size - noise] = -0.5
        self.scale = np.zeros(len(self.start))  # the direction in which it alone changes
        self.scale[count : count + size] = 1.0
        self.scale[self._ends[-1] :][: len(others) // 2] = 1.0  # q, but not γ or a noise's sd

    def at(self, theta: Floats) -> Point:
        a, b, c = self._ends
        own, logs, entries, others = theta[:, :a], theta[:, a:b], theta[:, b:c], theta[:, c:]
        is_signed = self._signs != 0
        slopes = np.exp(logs @ self._units + own * is_signed) * np.where(is_signed, self._signs, 1)
        coefficients = np.zeros((len(theta), len(self.is_used)))
        coefficients[:, self.is_used] = slopes * np.where(is_signed, 1.0, own)

        root = np.repeat(self._identity[None], len(theta), axis=0)
        root[:, self._is_free] = entries
        lengths = np.sqrt(np.sum(root**2, axis=2, keepdims=True))
        root *= np.exp(logs)[..., None] / lengths
        inner = root @ root.mT
        values = Values(coefficients, self.basis @ inner @ self.basis.T, others)
        return Point(values, slopes, root, lengths, inner)

    def without_scale(self, steps: Floats) -> Floats:
        return steps - np.outer(steps @ self.scale, self.scale / self.scale.sum())

    def is_sound(self, theta: Floats) -> Bools:
        """Is the covariance far enough from singular, and all else from overflow, to compute with?"""
        with np.errstate(all="ignore"):
            point = self.at(theta)
            sds = np.sqrt(np.diagonal(point.inner, axis1=1, axis2=2))
            sizes = np.hstack([np.log(sds), np.log(np.abs(point.slopes)), point.values.others])
            is_sound = np.abs(sizes).max(axis=1) < FARTHEST
            correlations = (point.inner / sds[:, None] / sds[..., None])[is_sound]
        is_sound[is_sound] = np.linalg.eigvalsh(correlations)[:, 0] > 1e-8
        return is_sound

    def likelihood_gradient(self, point: Point, gradient: Values) -> Floats:
        """In θ. It is 0 along the scale, where EP's small errors would add up."""
        inner = self.basis.T @ gradient.covariance @ self.basis
        return self.without_scale(self._chain_rule(point, gradient._replace(covariance=inner)))

    def log_prior(self, theta: Floats) -> tuple[Floats, Floats]:
        """With its gradient in θ. These coordinates add no Jacobian to a covariance's prior."""
        point = self.at(theta)
        used, others = point.values.coefficients[:, self.is_used], point.values.others
        counts = FREEDOM + self._kinds.sum(axis=0)
        squares = FREEDOM * MEAN_SCALE**2 + used**2 @ self._kinds
        total = np.log(np.abs(point.slopes)).sum(axis=1) - np.log(squares) @ counts / 2
        by_coefficient = np.zeros(point.values.coefficients.shape)
        by_coefficient[:, self.is_used] = -used * ((counts / squares) @ self._kinds.T)

        precision = np.linalg.inv(point.inner)
        pulls = self._axes @ precision
        terms = self._term_df * (np.sum(pulls * self._axes, axis=2) @ self._pools.T) + self._rates
        pivots = np.diagonal(np.linalg.cholesky(point.inner), axis1=1, axis2=2)
        total -= np.log(pivots) @ self._df + np.log(terms) @ self._powers
        weights = (self._powers * self._term_df / terms) @ self._pools
        by_inner = pulls.mT * weights[:, None] @ pulls - precision * self._df / 2

        gradient = Values(by_coefficient, by_inner, -self._others * others)
        found, (a, b, _) = self._chain_rule(point, gradient), self._ends
        found[:, :a] += self._signs != 0
        found[:, a:b] += self._units.sum(axis=1)
        return total - others**2 @ self._others / 2, found

    def _chain_rule(self, point: Point, gradient: Values) -> Floats:
        """From a gradient in the coefficients, the inner covariance and the others."""
        by_coefficient = gradient.coefficients[:, self.is_used]
        by_root = 2 * gradient.covariance @ point.root
        by_log = np.sum(by_root * point.root, axis=2, keepdims=True)
        sds = np.sqrt(np.diagonal(point.inner, axis1=1, axis2=2))[..., None]
        by_entry = (by_root * sds - by_log * point.root / sds) / point.lengths
        used = point.values.coefficients[:, self.is_used]
        by_log = by_log[..., 0] + (by_coefficient * used) @ self._units.T
        parts = by_coefficient * point.slopes, by_log, by_entry[:, self._is_free], gradient.others
        return np.concatenate(parts, axis=1)
