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
from siolib.models.gaussian.model import GaussianModel
from siolib.models.gaussian.normal import prior_df
from siolib.models.gaussian.parameters import CURVE_SD, MEAN_SCALE, SIZE_SHAPE
from siolib.models.gaussian.tastes import GROUP_SCALE
from siolib.models.linear import STUDENT_DF

MOST_CORRELATED = 30  # dimensions, beyond which a covariance is diagonal but for a few factors
FARTHEST = 12.0  # that any log may go


class Values(NamedTuple):
    """The parameters themselves, or a gradient in them."""

    coefficients: Floats  # the intercepts and the context's, k each, and then the features'
    covariance: Floats  # of (effects, random coefficients, noise), before their `basis`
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
    seen, count = model.predictors.row_space, len(model.design.random)
    n, k = seen.shape
    if k <= MOST_CORRELATED:
        basis, axes, is_free = np.eye(k), seen, np.tri(k, k, -1, dtype=bool)
    else:
        basis, axes, is_free = seen.T, np.eye(n), np.zeros((n, n), dtype=bool)
    size, df, own_df = len(is_free), prior_df(k), prior_df(count)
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
    scale: Floats  # its log
    slopes: Floats  # of each coefficient in its own coordinate
    drops: Floats | None  # (B, 2, n) at the usual amounts, and their slopes in log γ
    root: Floats
    sds: Floats  # the lengths of its rows
    lengths: Floats  # the same before they were scaled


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
        self._kinds = 1.0 * (kinds[:, None] == np.arange(3))
        self._signs = np.append(np.zeros(len(kinds) - p), model.design.signs)[self._is_used]

        # The prior on the noise's sd is flat in its log.
        curves = 2 * len(model.units) if model.faces else 0
        self._precisions = np.append(np.full(curves, CURVE_SD**-2), [0.0] * model.estimates_noise)
        self._usual, self._inward = None, model.space.inward
        if model.faces and model.predictors.terms.intercepts:
            usual = model.faces.amounts.mean(axis=0, keepdims=True)
            self._usual = model.faces.take(np.arange(1))._replace(amounts=usual)
        entries = self._df[np.nonzero(self._is_free)[0]]
        sizes = len(self._signs), len(self._df), len(self._precisions), len(entries)
        a, b, c, d = self._ends = np.cumsum(sizes)
        self.coefficients = a
        # Roughly, which is enough to precondition a search.
        self.prior_precision = np.concatenate(
            [np.full(a, 0.5), np.full(b - a, 3.0), np.full(c - b, 0.5), entries]
        )

        self.scale = np.zeros(d)  # the direction in which it alone changes
        self.scale[a : b + curves // 2] = 1.0
        self._gauge = np.zeros(d)  # θ's log scale is θ @ gauge
        self._gauge[b - len(blocks[-1].df) : b] = 1 / len(blocks[-1].df)
        self._scales = np.arange(-5, 2, 0.5 / len(model.units) ** 0.5)
        self.start = np.zeros(d)
        self.start[a : b - len(blocks[-1].df)] = -0.5

    def at(self, theta: Floats) -> Point:
        a, b, c, _ = self._ends
        own_scale = theta @ self._gauge
        theta, is_signed = theta - own_scale[:, None] * self.scale, self._signs != 0
        slopes = np.where(is_signed, self._signs * np.exp(theta[:, :a] * is_signed), 1.0)
        coefficients = np.zeros((len(theta), len(self._is_used)))
        coefficients[:, self._is_used] = np.where(is_signed, slopes, theta[:, :a])
        drops = None
        if self._usual:  # θ has the margins at the usual amounts, which are what decisions show
            drops = np.hstack(self._usual.drops(theta[:, b:c]))
            coefficients[:, : self._inward.shape[1]] += drops[:, 0] @ self._inward

        root = np.repeat(self._identity[None], len(theta), axis=0)
        root[:, self._is_free] = theta[:, c:]
        lengths = np.sqrt(np.einsum("bij,bij->bi", root, root))[..., None]
        sds = np.exp(theta[:, a:b, None])
        root *= sds / lengths
        values = Values(coefficients, root @ root.mT, theta[:, b:c])
        return Point(values, own_scale, slopes, drops, root, sds, lengths)

    def is_sound(self, theta: Floats) -> Bools:
        """Is the covariance far enough from singular, and all else from overflow?"""
        a, _, c, _ = self._ends
        is_sound = np.abs(np.hstack([theta[:, :a] * self._signs, theta[:, a:c]])).max(1) < FARTHEST
        is_sound &= np.isfinite(theta).all(axis=1)
        sizes = np.linalg.svd(self.at(theta[is_sound]).root, compute_uv=False)
        is_sound[is_sound] = sizes[:, -1] > 1e-6 * sizes[:, 0]
        return is_sound

    def log_prior(self, point: Point) -> tuple[Floats, Floats]:
        """With its gradient in θ. These coordinates add no Jacobian to a covariance's prior.

        The scale is summed out over a grid. θ's own, which changes nothing, is standard normal.
        """
        (coefficients, covariance, others), (a, b, c, _) = point.values, self._ends
        precision = np.linalg.inv(covariance)
        pulls = self._axes @ precision
        pivots = np.diagonal(np.linalg.cholesky(covariance), axis1=1, axis2=2)

        # From here on, the second axis is the grid's.
        scales, counts = self._scales[:, None], STUDENT_DF + self._is_used @ self._kinds
        growth = np.exp(2 * scales)
        squares = STUDENT_DF * MEAN_SCALE**2 + growth * (coefficients**2 @ self._kinds)[:, None]
        terms = np.einsum("bij,ij->bi", pulls, self._axes) @ self._pools.T * self._term_df
        terms = terms[:, None] / growth + self._rates
        others = others[:, None] + scales * self.scale[b:c]
        logs = (a - self._df.sum()) * self._scales - others**2 @ self._precisions / 2
        logs -= np.log(squares) @ counts / 2 + np.log(terms) @ self._powers
        total = np.logaddexp.reduce(logs, axis=1)
        chances = np.exp(logs - total[:, None])[:, None]

        by_coefficient = -coefficients * (
            (chances @ (growth / squares))[:, 0] * counts @ self._kinds.T
        )
        weights = chances @ (1 / growth / terms) * self._powers * self._term_df @ self._pools
        by_covariance = pulls.mT * weights @ pulls - precision * self._df / 2
        by_other = -self._precisions * (chances @ others)[:, 0]
        gradient = self.chain_rule(point, Values(by_coefficient, by_covariance, by_other))
        gradient[:, :a] += self._signs != 0

        total += np.log(np.abs(point.slopes)).sum(axis=1) - np.log(pivots) @ self._df
        return total - point.scale**2 / 2, gradient - point.scale[:, None] * self._gauge

    def chain_rule(self, point: Point, gradient: Values) -> Floats:
        """From a gradient in the values to one in θ."""
        by_coefficient, by_covariance, by_other = gradient
        if point.drops is not None:
            by_drop = by_coefficient[:, None, : self._inward.shape[1]] @ self._inward.T
            by_other = by_other + (by_drop * point.drops).reshape(by_other.shape)
        by_root = 2 * by_covariance @ point.root
        by_sd = np.einsum("...ij,...ij->...i", by_root, point.root)
        along = by_sd[..., None] * point.root / point.sds
        by_entry = ((by_root * point.sds - along) / point.lengths)[:, self._is_free]
        by_own = by_coefficient[:, self._is_used] * point.slopes
        found = np.concatenate([by_own, by_sd, by_other, by_entry], axis=1)
        return found - (found @ self.scale)[:, None] * self._gauge
