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
from siolib.families.diminishing.faces import PRIOR_SD
from siolib.families.gaussian.model import GaussianModel
from siolib.families.gaussian.normal import freedom
from siolib.families.gaussian.parameters import MEAN_SCALE, SIZE_SHAPE
from siolib.families.gaussian.tastes import GROUP_SCALE
from siolib.families.linear import FREEDOM

MOST_CORRELATED = 30  # dimensions, beyond which a covariance is diagonal but for a few factors
DAMP = 1.0
FARTHEST = 12.0  # that any log may go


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
    sds: Floats  # the lengths of its rows
    lengths: Floats  # the same before they were scaled
    inner: Floats  # root @ rootᵀ


class Parameters:
    """θ holds the free coefficients, the log sds, the others, and then the root's free entries."""

    def __init__(self, model: GaussianModel, factors: Bools | None = None) -> None:
        """`factors` (n, ·) are the noise's free loadings, where its covariance is not full."""
        blocks = blocks_of(model, factors)
        basis, axes, pools, powers, rates, df, is_free = zip(*blocks, strict=True)
        self.basis, self._axes, self._pools = (block_diag(*x) for x in (basis, axes, pools))
        self._powers, self._rates, self._df = map(np.concatenate, (powers, rates, df))
        self._term_df = np.concatenate([block.df[:1] * len(block.powers) for block in blocks])
        self._is_free = block_diag(*is_free).astype(bool)
        self._identity = np.eye(*self._is_free.shape)

        p, k, _ = model.design.features.shape
        kinds = np.repeat([0, 1, 2], [k, k * (len(model.design.constants) - 1), p])
        self._is_used = (kinds > 0) | model.predictors.terms.intercepts
        self._is_used[kinds == 2] = np.isfinite(model.predictors.feature_scales)
        self._kinds = 1.0 * (kinds[self._is_used, None] == np.arange(3))
        self._signs = np.append(np.zeros(len(kinds) - p), model.design.signs)[self._is_used]

        # The prior on the noise's sd is flat in its log.
        curves = 2 * len(model.units) if model.faces else 0
        self._precisions = np.append(np.full(curves, PRIOR_SD**-2), [0.0] * model.estimates_noise)
        entries = self._df[np.nonzero(self._is_free)[0]]
        sizes = len(self._signs), len(self._df), len(self._precisions), len(entries)
        a, b, c, d = self._ends = np.cumsum(sizes)
        # Roughly, which is enough to precondition a search.
        self.prior_precision = np.concatenate([np.full(a, 0.5), np.ones(c - a), entries])

        self.scale = np.zeros(d)  # the direction in which it alone changes
        self.scale[a : b + curves // 2] = 1.0
        self._gauge = np.zeros(d)  # θ's log scale is θ @ gauge
        self._gauge[b - len(blocks[-1].df) : b] = 1 / len(blocks[-1].df)
        self._scales = np.arange(-5, 2, 0.5 / len(model.units) ** 0.5)
        self._follows = np.zeros((c - a, a))
        self.start = np.zeros(d)
        self.start[a : b - len(blocks[-1].df)] = -0.5

    def at(self, theta: Floats) -> Point:
        a, b, c, _ = self._ends
        theta, is_signed = self.without_scale(theta), self._signs != 0
        slopes = np.exp(theta[:, a:c] @ self._follows + theta[:, :a] * is_signed)
        slopes *= np.where(is_signed, self._signs, 1)
        coefficients = np.zeros((len(theta), len(self._is_used)))
        coefficients[:, self._is_used] = slopes * np.where(is_signed, 1.0, theta[:, :a])

        root = np.repeat(self._identity[None], len(theta), axis=0)
        root[:, self._is_free] = theta[:, c:]
        lengths = np.sqrt(np.einsum("bij,bij->bi", root, root))[..., None]
        sds = np.exp(theta[:, a:b, None])
        root *= sds / lengths
        inner = root @ root.mT
        values = Values(coefficients, self.basis @ inner @ self.basis.T, theta[:, b:c])
        return Point(values, slopes, root, sds, lengths, inner)

    def without_scale(self, theta: Floats) -> Floats:
        return theta - (theta @ self._gauge)[:, None] * self.scale

    def straighten(self, theta: Floats, covariance: Floats) -> Floats:
        """Measure each coefficient in units of the powers of the sds, q and γ that it follows
        under this covariance. A curved ridge is then straight. Returns θ in those units."""
        a, _, c, _ = self._ends
        theta = self.without_scale(theta[None])[0]
        covariance = self.without_scale(self.without_scale(covariance).T)
        slopes = np.linalg.lstsq(covariance[a:c, a:c], covariance[a:c, :a], rcond=1e-10)[0]
        own, variances = theta[:a] * (self._signs == 0), covariance.diagonal()[:a]
        follows = DAMP * slopes * own / (own**2 + 4 * variances)
        self._follows = self._follows + follows
        theta[:a] *= np.exp(-theta[a:c] @ follows)
        return theta

    def is_sound(self, theta: Floats) -> Bools:
        """Is the covariance far enough from singular, and all else from overflow?"""
        with np.errstate(all="ignore"):
            point = self.at(theta)
            sizes = np.log(np.abs(np.hstack([point.sds[..., 0], point.slopes])))
            is_sound = np.abs(np.hstack([sizes, point.values.others])).max(axis=1) < FARTHEST
            correlations = (point.inner / point.sds / point.sds.mT)[is_sound]
        is_sound[is_sound] = np.linalg.eigvalsh(correlations)[:, 0] > 1e-8
        return is_sound

    def likelihood_gradient(self, point: Point, gradient: Values) -> Floats:
        inner = self.basis.T @ gradient.covariance @ self.basis
        return self._chain_rule(point, gradient._replace(covariance=inner))

    def log_prior(self, theta: Floats) -> tuple[Floats, Floats]:
        """With its gradient in θ. These coordinates add no Jacobian to a covariance's prior.

        The scale is summed out over a grid. θ's own, which changes nothing, is standard normal.
        """
        point, (a, b, c, _) = self.at(theta), self._ends
        used = point.values.coefficients[:, self._is_used]
        precision = np.linalg.inv(point.inner)
        pulls = self._axes @ precision
        pivots = np.diagonal(np.linalg.cholesky(point.inner), axis1=1, axis2=2)

        # From here on, the second axis is the grid's.
        scales, counts = self._scales[:, None], FREEDOM + self._kinds.sum(axis=0)
        growth = np.exp(2 * scales)
        squares = FREEDOM * MEAN_SCALE**2 + growth * (used**2 @ self._kinds)[:, None]
        terms = np.einsum("bij,ij->bi", pulls, self._axes) @ self._pools.T * self._term_df
        terms = terms[:, None] / growth + self._rates
        others = point.values.others[:, None] + scales * self.scale[b:c]
        logs = (a - self._df.sum()) * self._scales - others**2 @ self._precisions / 2
        logs -= np.log(squares) @ counts / 2 + np.log(terms) @ self._powers
        total = np.logaddexp.reduce(logs, axis=1)
        chances = np.exp(logs - total[:, None])[:, None]

        by_coefficient = np.zeros(point.values.coefficients.shape)
        by_kind = (chances @ (growth / squares))[:, 0] * counts
        by_coefficient[:, self._is_used] = -used * (by_kind @ self._kinds.T)
        weights = chances @ (1 / growth / terms) * self._powers * self._term_df @ self._pools
        by_inner = pulls.mT * weights @ pulls - precision * self._df / 2
        by_other = -self._precisions * (chances @ others)[:, 0]
        gradient = self._chain_rule(point, Values(by_coefficient, by_inner, by_other), jacobian=1)

        own = theta @ self._gauge
        total += np.log(np.abs(point.slopes)).sum(axis=1) - np.log(pivots) @ self._df - own**2 / 2
        return total, gradient - own[:, None] * self._gauge

    def _chain_rule(self, point: Point, gradient: Values, jacobian: float = 0) -> Floats:
        """To θ, from the coefficients, the inner covariance and the others.

        `jacobian` is 1 to add the gradient of the coefficients' own.
        """
        by_coefficient = gradient.coefficients[:, self._is_used]
        by_own = by_coefficient * point.slopes + jacobian * (self._signs != 0)
        by_root = 2 * gradient.covariance @ point.root
        by_sd = np.einsum("bij,bij->bi", by_root, np.broadcast_to(point.root, by_root.shape))
        by_entry = (by_root * point.sds - by_sd[..., None] * point.root / point.sds) / point.lengths
        by_unit = by_coefficient * point.values.coefficients[:, self._is_used] + jacobian
        by_log = np.hstack([by_sd, gradient.others]) + by_unit @ self._follows.T
        found = np.hstack([by_own, by_log, by_entry[:, self._is_free]])
        return found - (found @ self.scale)[:, None] * self._gauge
