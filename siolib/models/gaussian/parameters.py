"""The prior, and Gibbs steps of all parameters given the hidden objectives.

Everything is in the k seen coordinates: natural units, less what is unseen. The scale is one that
no decision can show. Each draw is divided by its own afterwards, as McCulloch and Rossi (1994) do.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.data.decisions import Decisions
from siolib.models.gaussian.normal import (
    inverse,
    lower_half,
    normal,
    prior_df,
    root_of,
    solved,
    wishart,
    within_signs,
)
from siolib.models.gaussian.tastes import GROUP_SCALE, Tastes
from siolib.models.linear import STUDENT_DF, Predictors

PROGRAMS_AVERAGED, ENTRIES_AVERAGED = 2000, 10_000_000
MEAN_SCALE = 2.0  # of the Student prior on each block of coefficients
CURVE_SD = 1.5  # of the normal priors on log q and log γ, under diminishing returns
SIZE_SHAPE = 1.0  # of the gamma prior on each item's typical variance, which keeps it off 0


class Space(NamedTuple):
    """An objective z (n) has the k coordinates z @ inward, and y has the objective outward @ y."""

    inward: Floats  # (n, k)
    outward: Floats  # (n, k)

    @classmethod
    def of(cls, seen: Floats, units: Floats) -> "Space":
        """`seen` is a basis for z / units."""
        return cls(seen / units[:, None], seen * units[:, None])


def natural_units(data: Decisions) -> Floats:
    """(n,) Each item's typical use of the resources that all items use, such as its price.

    The prior is on c / units, so it makes no difference whether an item is in grams or tonnes.
    A shared equality comes first: under one balance of megawatts, all items have one unit.
    Without such a row, the unit makes the item's range of quantities, or else of bounds, alike.
    """
    constraints, (T, n) = data._cones.constraints, data.x.shape
    fitting = 1 + ENTRIES_AVERAGED // (1 + constraints.row_count * n)
    some = slice(None, None, -(-T // min(PROGRAMS_AVERAGED, fitting)))
    varies = data.problem.varies[some, None]
    A_ub, _, A_eq, *_ = constraints.densified().repeated(T, n).take(some)
    for A in (A_eq, A_ub):
        is_resource = np.all((A > 0) | ~varies, axis=2) | np.all((A < 0) | ~varies, axis=2)
        if (used := is_resource[..., None] & varies).any():
            logs, units = np.log(np.abs(np.where(used, A, 1.0))), np.zeros(A.shape[2])
            for _ in range(20):  # with items missing, a row's size depends on the units
                sizes = _mean(logs - units, used, 2)
                units = _mean(logs - sizes[..., None], used, (0, 1))
            return np.exp(units - units.mean())
    lower, upper = (bound[some] for bound in data.problem.bounds)
    widths = np.where(np.isfinite(upper - lower), upper - lower, 0.0).max(axis=0)
    spans = np.ptp(data.located.x, axis=0)
    sizes = np.where(spans > 1e-9 * np.abs(data.located.x).max(axis=0), spans, widths)
    logs = np.log(np.where(sizes > 0, sizes, 1.0))
    return np.exp((_mean(logs, sizes > 0, 0) - logs) * (sizes > 0))


def _mean(values: Floats, where: np.ndarray, axis: int | tuple[int, int]) -> Floats:
    return np.sum(values, axis=axis, where=where) / np.maximum(where.sum(axis=axis), 1)


class Design:
    """The covariates and the groups, with the sums that every step needs."""

    def __init__(self, predictors: Predictors, owner: Ints, has_effects: bool, sign: float) -> None:
        """`owner` is each decision's group, or the decision itself."""
        self.random, self.signs = (
            np.flatnonzero(predictors.terms.is_random),
            sign * predictors.terms.signs,
        )
        self.owner, self.group_of = owner, owner if has_effects else owner[:0]
        self.constants = np.ascontiguousarray(predictors.constants.T)  # (1 + q, T)
        self.features = np.einsum(
            "tpn,nk->pkt", predictors.features, predictors.row_space, order="C"
        )
        self.seen = predictors.row_space
        self.counts = np.bincount(self.group_of)
        self.gram = self.constants @ self.constants.T
        self.cross = np.einsum("ct,pkt->ckp", self.constants, self.features, optimize=True)
        self.squares = np.einsum("pkt,qlt->pqkl", self.features, self.features, optimize=True)

    @cached_property
    def members(self) -> csr_array:
        """(owners, T)"""
        T = len(self.owner)
        return csr_array((np.ones(T), (self.owner, np.arange(T))))

    @cached_property
    def traits(self) -> tuple[Ints, Floats]:
        """The constants that never change within a group, and their values (groups, traits)."""
        means = self.members @ self.constants.T / self.counts[:, None]
        steady = np.abs(means[self.group_of].T - self.constants).max(axis=1) < 1e-9
        return np.flatnonzero(steady), means[:, steady]


class Parameters:
    def __init__(self, design: Design, rng: Rng) -> None:
        self.design, self.rng = design, rng
        p, k, _ = design.features.shape
        self.prior_df = prior_df(k)
        self.coefficients = 0.5 * rng.standard_normal((len(design.constants), k))
        self.slopes = 0.5 * rng.standard_normal(p)
        self.slopes = np.where(design.signs, design.signs * np.abs(self.slopes), self.slopes)
        random = design.features[design.random], design.signs[design.random]
        self.tastes = Tastes(rng, *random, design.owner) if len(design.random) else None
        self.variances = np.ones(3)  # of the prior on the intercept, the context and the features
        self.sizes = np.ones(len(design.seen))
        self.precision = wishart(self.rng, 4 * k * np.eye(k), 4 * k)
        self.effects = np.zeros((len(design.counts), k))
        self.effect_precision, self.effect_size = np.eye(k), 1.0

    @property
    def stiffness(self) -> Floats:
        """The prior precision of each row of `coefficients`."""
        return 1 / self.variances[np.minimum(np.arange(len(self.coefficients)), 1)]

    @property
    def scatter(self) -> Floats:
        """Of the prior on the covariance."""
        return self.prior_df * self.design.seen.T * self.sizes @ self.design.seen

    def means(self) -> Floats:
        """(k, T)"""
        return self._regressed() + self._of_effects() + self._of_tastes()

    def row(self) -> Floats:
        """The coefficients, the covariances' lower triangles and the effects, at unit scale."""
        k, covariance = len(self.precision), inverse(self.precision)
        scale, lower = math.sqrt(covariance.trace() / k), lower_half(k)
        parts = [self.coefficients.ravel(), self.slopes, covariance[lower] / scale]
        if len(self.effects):
            parts += [inverse(self.effect_precision)[lower] / scale, self.effects.ravel()]
        if tastes := self.tastes:
            parts.append(inverse(tastes.precision)[lower_half(len(tastes.sizes))] / scale)
            if len(tastes.offsets) < len(self.design.owner):  # a decision's own are of no use
                parts.append(tastes.own(self.slopes[self.design.random]).ravel())
        return np.concatenate(parts) / scale

    def move_own_tastes(self, residual: Floats) -> None:
        """A step of each owner's random coefficients, given z less its means."""
        if self.tastes:
            centre = self.slopes[self.design.random]
            self.tastes.move_own(centre, residual, self.precision, self.design.members)

    def move(self, z: Floats) -> float:
        """One step of the rest, given z (k, T). Returns the factor by which z must now grow."""
        z = z - self._of_tastes()
        if len(self.effects):
            self._move_effects(z - self._regressed())
            z = z - self._of_effects()
        self._move_coefficients(z)
        residual = z - self._regressed()
        self.precision = wishart(
            self.rng, residual @ residual.T + self.scatter, self.prior_df + z.shape[1]
        )

        # The remaining steps keep each decision's law, but for its scale.
        if self.tastes:
            random = self.design.random
            self.slopes[random] = self.tastes.move_law(self.slopes[random], self.variances[2])
        if len(self.effects):
            self._move_law_of_effects()
        self._move_sizes()
        blocks = self.coefficients[0], self.coefficients[1:], self.slopes
        for j, block in enumerate(blocks):
            squares = STUDENT_DF * MEAN_SCALE**2 + np.vdot(block, block)
            self.variances[j] = squares / self.rng.chisquare(STUDENT_DF + block.size)
        return self._rescale()

    def gain_of_others(self, log_factor: float) -> float:
        """What a subclass's own parameters add to the log prior, if the scale grows so."""
        return 0.0

    def _of_effects(self) -> Floats | float:
        return self.effects.T.take(self.design.group_of, axis=1) if len(self.effects) else 0.0

    def _of_tastes(self) -> Floats | float:
        return self.tastes.shifts(self.slopes[self.design.random]) if self.tastes else 0.0

    def _regressed(self) -> Floats:
        mean = self.coefficients.T @ self.design.constants
        if len(self.slopes):
            mean = mean + np.einsum("p,pkt->kt", self.slopes, self.design.features)
        return mean

    def _move_coefficients(self, z: Floats) -> None:
        design, (c, k), p = self.design, self.coefficients.shape, len(self.slopes)
        size, pulled = c * k, self.precision @ z
        information = np.zeros((size + p, size + p))
        information[:size, :size] = _information(design.gram, self.precision, self.stiffness)
        information[size:, :size] = (self.precision @ design.cross).reshape(size, p).T
        information[size:, size:] = (design.squares * self.precision).sum(axis=(2, 3))
        information[size:, size:] += np.eye(p) / self.variances[2]
        force = np.append(
            design.constants @ pulled.T, design.features.reshape(p, z.size) @ pulled.ravel()
        )
        information[:size, size:] = information[size:, :size].T
        theta, signs = np.append(self.coefficients, self.slopes), np.zeros(size + p)
        signs[size:] = design.signs
        signs[size + design.random[design.signs[design.random] != 0]] = np.nan  # folded: not linear
        within_signs(self.rng, information[None], force[None], theta[None], signs[None])
        self.coefficients, self.slopes = theta[:size].reshape(c, k), theta[size:]

    def _move_effects(self, residual: Floats) -> None:
        """`residual` still holds the effects."""
        design, rng, (groups, k) = self.design, self.rng, self.effects.shape
        # In these axes the noise is white and the effects are independent.
        root = root_of(self.precision)
        undo = solved(root, np.eye(k))
        stiffness, axes = np.linalg.eigh(undo @ self.effect_precision @ undo.T)
        sums, back = design.members @ residual.T @ (root @ axes), axes.T @ undo
        information = design.counts[:, None] + stiffness
        white = (sums + np.sqrt(information) * rng.standard_normal((groups, k))) / information

        # Their common size, with their shape held: the step that still moves when they are small.
        weight = design.counts @ np.sum(white**2, axis=1) + self.effect_size / GROUP_SCALE**2
        factor = rng.normal(np.vdot(white, sums) / weight, weight**-0.5)
        self.effects = factor * white @ back
        self.effect_size *= factor**2

        self.effect_precision = self.effect_precision / factor**2

    def _move_law_of_effects(self) -> None:
        design, rng, (groups, k) = self.design, self.rng, self.effects.shape
        # What the groups share can pass between their effects and the coefficients.
        steady, traits = design.traits
        prior, old = self.stiffness[steady], self.coefficients[steady]
        information = _information(traits.T @ traits, self.effect_precision, prior)
        force = traits.T @ self.effects @ self.effect_precision - prior[:, None] * old
        shift = normal(self.rng, information, force.ravel()).reshape(old.shape)
        self.coefficients[steady] += shift
        self.effects -= traits @ shift

        scatter = self.effects.T @ self.effects + self.prior_df * self.effect_size * np.eye(k)
        self.effect_precision = wishart(self.rng, scatter, self.prior_df + groups)
        rate = self.prior_df * self.effect_precision.trace() + 1 / GROUP_SCALE**2
        self.effect_size = rng.chisquare(self.prior_df * k + 1) / rate

    def _move_sizes(self) -> None:
        seen = self.design.seen
        draws = self.rng.chisquare(self.prior_df * np.sum(seen**2, axis=1) + 2 * SIZE_SHAPE)
        own = np.sum(seen @ self.precision * seen, axis=1)
        self.sizes = draws / (self.prior_df * own + 2 * SIZE_SHAPE)

    def _rescale(self) -> float:
        """A random-walk step of the scale, which only the prior sees."""
        has_groups, n = bool(len(self.effects)), len(self.sizes)
        between = [self.effect_size] if has_groups else []
        between += list(self.tastes.sizes) if self.tastes else []
        step = 2 * self.rng.standard_normal() / math.sqrt(n * SIZE_SHAPE + 4)
        rising = SIZE_SHAPE * self.sizes.sum() + sum(between) / GROUP_SCALE**2 / 2
        falling = STUDENT_DF * MEAN_SCALE**2 / 2 * np.sum(1 / self.variances)
        gain = step * (n * SIZE_SHAPE + (len(between) - 3 * STUDENT_DF) / 2)
        gain -= rising * math.expm1(step) + falling * math.expm1(-step)
        if gain + self.gain_of_others(step / 2) < -self.rng.standard_exponential():
            return 1.0
        square = math.exp(step)
        factor = math.sqrt(square)
        for means in (self.coefficients, self.slopes, self.effects):
            means *= factor
        self.precision /= square
        self.effect_precision /= square
        self.variances *= square
        self.sizes *= square
        self.effect_size *= square if has_groups else 1.0
        if self.tastes:
            self.tastes.offsets *= factor
            self.tastes.precision /= square
            self.tastes.sizes *= square
        return factor


def _information(gram: Floats, precision: Floats, stiffness: Floats) -> Floats:
    """gram ⊗ precision, with each block's prior precision added along the diagonal."""
    size = len(gram) * len(precision)
    information = (gram[:, None, :, None] * precision[:, None]).reshape(size, size)
    information.flat[:: size + 1] += stiffness.repeat(len(precision))
    return information
