"""Newton's method on simulated moments, which asks the forward problem only for optima.

In the items' natural units an objective is z, or exp(z), where z = X θ + sd ε and ε is standard
normal. The moments are Xᵀ w (x - simulated x). For z itself w is 1, and they are the slope of the
perturbed Fenchel-Young loss of Berthet and others (2020). For exp(z) the level of z changes
nothing, so its moment finds the sd instead. There w is the median objective, which makes the
moments nearly a likelihood's gradient. Free effects span any constant w, so with them it stays 1.

Vectors hold θ, as `Predictors` orders it, and then log(sd / FIRST_SD) if the sd is fitted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, Rng
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.models.gaussian.design import natural_units
from siolib.models.independent import objectives
from siolib.models.linear import Predictors, Terms
from siolib.problems.cuts import EXACT
from siolib.problems.forward import ForwardProblem
from siolib.problems.routes import Routes
from siolib.problems.user_solver import UserSolved
from siolib.solvers.matrices import blocks

STEPS = 25  # of each stage
CORRELATION = 0.9  # of a pair's noise: nearer 1, its slopes have less bias and more noise
PRIOR_SD = 10.0  # of a standardised coefficient. It only keeps an unidentified one finite.
FIRST_SD = 0.5  # of log objectives
SD_RANGE = 0.02, 4.0
SD_STEP = 0.2  # of its log
LEAST_SPREAD = 0.2  # of shrunk effects. Any less would hold them too near 0 to show their size.
MANY_ITEMS = 20  # from whose effects a spread can be learned
MEMORY = 0.75  # the share of a running average that each step keeps
FAR = 10.0  # in logs, which stands for an endless gap
NUDGES = 0.8 ** np.arange(10)  # of logs, in the search for a better decision
NOTABLE = 0.01  # of an item's largest quantity. Less may be rounding.
RATE = 0.5  # the share of Newton's step that is taken


class Stage(NamedTuple):
    """What a run of steps found."""

    estimate: Floats
    last_step: Floats  # Newton's, from the average of the steps
    moments: Floats  # (T, size) each decision's, averaged over its simulations
    inverse: Floats  # of the Jacobian of the moments and the prior together


class Matching:
    """The state of the search. Decisions take turns, so each is simulated as often as any other."""

    def __init__(self, data: Decisions, terms: Terms, is_log: bool, rng: Rng) -> None:
        self.data = data
        self.is_log = is_log
        self.rng = rng
        self.fits_sd = is_log and not only_order_matters(data.problem)
        self.shrinks = is_log and _features_need_shrinkage(data)
        self.is_weighted = self.fits_sd and (self.shrinks or not terms.intercepts)
        self.varies = data.problem.varies
        self.units = natural_units(data, np.inf if is_log else _spans(data, rng))
        self.scales = data.problem.sign * self.units  # from a coefficient here to a gain
        self.activity = np.var(data.x * self.units, axis=0)

        # Logs have no unit, and their level only scales an objective. Shrunk effects must not
        # absorb each item's usual features.
        T, n = data.x.shape
        level = np.full((int(is_log), n), n**-0.5)
        self.sizes = np.ones(n) if is_log else self.units  # of z, in the user's units
        self.predictors = Predictors.of(
            data, level, terms, self.sizes, centred=not self.shrinks, compact=True
        )
        # Without effects, the user says that logs are centred in the items' own units.
        self.offset = -np.log(self.units) * (is_log and not terms.intercepts)
        self.effects = np.arange(self.predictors.constants.shape[1] * n).reshape(-1, n)  # in θ
        self.size = self.effects.size + len(terms.signs)  # of θ
        limits.require_at_most(T * self.size, limits.MOST_NUMBERS, "The model", "moments")

        size = self.size + self.fits_sd
        self.theta = np.zeros(size)
        self.prior_sds = np.full(size, PRIOR_SD)
        self.prior_sds[self.size :] = 1.0  # of the log of the sd
        self.prior_sds[self.effects] = FIRST_SD if self.shrinks else PRIOR_SD
        # Running averages, for the moments' total over all decisions.
        self.jacobian = np.zeros((size, size))
        self.variance = 0.0
        self.solves = 0

    @property
    def temperature(self) -> float:
        """The moments' size beside a log likelihood's gradient, whose variance is its curvature."""
        curvature = self.jacobian.diagonal()[: self.size].sum()
        return self.variance / curvature if curvature > 0 else 1.0

    @property
    def prior(self) -> Floats:
        """Its precisions, in the moments' units."""
        return self.temperature / self.prior_sds**2

    def sd(self, theta: Floats) -> Floats:
        return FIRST_SD * np.exp(theta[..., -1]) if self.fits_sd else np.array(1.0)

    def run(self, passes: int, done: Callable[[], object], is_first: bool = False) -> Stage:
        """Take part steps, and then a whole one from their average."""
        T = len(self.data)
        turns = np.concatenate([self.rng.permutation(T) for _ in range(passes)])
        totals = np.zeros((T, len(self.theta)))
        average = np.zeros_like(self.theta)
        curvature = np.zeros_like(self.jacobian)
        for rows in np.array_split(turns, STEPS):
            moments, jacobian = self._batch(rows, totals)
            curvature += jacobian / STEPS
            average += self.theta / STEPS
            slopes = self._at(self.theta, self.jacobian.copy())
            self.theta, inverse = self._step(self.theta, moments, slopes, RATE)
            if self.shrinks and is_first:  # later stages need a root that stands still
                self._fit_spreads(inverse)
            done()
        totals /= passes

        moments = totals.sum(axis=0)
        curvature = self._at(average, curvature)
        estimate, _ = self._step(average, moments, curvature, 1.0)
        inverse = inv(curvature + np.diag(self.prior))
        return Stage(estimate, inverse @ (moments - self.prior * average), totals, inverse)

    def has_unbeaten_set(self) -> bool:
        """Were the items above some wide gap never given up for the rest?

        Their logs could then rise for ever.
        """
        centres = self._centres(np.arange(len(self.data)))
        logs = centres.mean(axis=0)
        ordered = np.sort(logs[self.varies.any(axis=0)])
        above_gaps = ordered[1:][np.diff(ordered) > self.sd(self.theta)]
        return not all(self._is_given_up(logs >= least, centres) for least in above_gaps)

    def _is_given_up(self, is_best: Bools, centres: Floats) -> bool:
        """Could some decision have done better in one of these items, and worse in none?

        That proves their lead finite. Such a rival is sought by favouring them, and then each
        item in which the optimum still does worse than the decision.
        """
        x = self.scales * self.data.nearest
        largest = np.abs(x).max(axis=0)
        logs = centres + FAR * is_best
        for nudge in NUDGES:
            _, y = self._solve(np.arange(len(x)), logs)
            is_better = is_best & (y > x + NOTABLE * largest)
            is_worse = is_best & (y < x - EXACT * largest)
            if np.any(is_better.any(axis=1) & ~is_worse.any(axis=1)):
                return True
            logs += nudge * is_worse - nudge * is_better
        return False

    def _centres(self, rows: Ints) -> Floats:
        return self.predictors.centres(self.theta[: self.size], rows) + self.offset

    def _batch(self, rows: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """What these decisions say of the total moments and their Jacobian.

        Each one's own moments go into `totals`.
        """
        weight = len(totals) / len(rows)
        total = np.zeros_like(self.theta)
        jacobian = np.zeros_like(self.jacobian)
        variance = 0.0  # without the half that is the simulation's
        for part in blocks(len(rows), max(self.size, self.data.problem.n)):
            moments, part_jacobian = self._simulate(rows[part])
            np.add.at(totals, rows[part], moments)
            total += weight * moments.sum(axis=0)
            jacobian += weight * part_jacobian
            variance += weight * np.sum(moments[:, : self.size] ** 2) / 2
        share = 1 - MEMORY if self.variance else 1.0
        self.jacobian += share * (jacobian - self.jacobian)
        self.variance += share * (variance - self.variance)
        return total, jacobian

    def _simulate(self, rows: Ints) -> tuple[Floats, Floats]:
        """Each decision's moments, and their total Jacobian."""
        sd = self.sd(self.theta)
        centres = self._centres(rows)
        noise, fresh = sd * self.rng.standard_normal((2, *centres.shape))
        near = CORRELATION * noise + np.sqrt(1 - CORRELATION**2) * fresh
        c, y = self._solve(rows, centres + noise)
        c_near, y_near = self._solve(rows, centres + near)

        # Where a pair differs, it straddles a boundary between two decisions. Such crossings are
        # all of the Jacobian, and each has a known jump and a known normal.
        crosses = np.any(y != y_near, axis=1)
        normals = jumps = (y_near - y)[crosses]
        if self.is_log:
            boundary = _crossing(jumps, c[crosses], c_near[crosses])
            normals = jumps * boundary
        rates = np.vecdot(normals, (near - noise)[crosses]) / np.vecdot(normals, normals)
        rates /= 2 * (1 - CORRELATION) * sd**2
        left = self._moments(jumps, centres[crosses], rows[crosses])
        right = self.predictors.pulled_back(normals, rows[crosses])
        if self.fits_sd:
            right = np.column_stack([right, np.vecdot(normals, np.log(boundary) - self.offset)])
        gaps = self.scales * self.data.x[rows] - (y + y_near) / 2
        return self._moments(gaps, centres, rows), left.T * rates @ right

    def _moments(self, gaps: Floats, centres: Floats, rows: Ints) -> Floats:
        """Of gaps between two decisions, in natural units."""
        gaps = gaps * self.varies[rows]
        if not self.is_log:
            return self.predictors.pulled_back(gaps, rows)
        if self.is_weighted:  # tempered, or a large sd would leave all the weight on one item
            weights = objectives(centres / np.maximum(1, self.sd(self.theta) / FIRST_SD), True)
            gaps *= weights / weights.mean(axis=1, keepdims=True)
        # The total is the sd's moment, so the items share it out. One that never changes gets none.
        total = gaps.sum(axis=1, keepdims=True)
        shares = self.activity * self.varies[rows] + 1e-300
        gaps -= total * shares / shares.sum(axis=1, keepdims=True)
        moments = self.predictors.pulled_back(gaps, rows)
        return np.hstack([moments, -total]) if self.fits_sd else moments

    def _solve(self, rows: Ints, z: Floats) -> tuple[Floats, Floats]:
        """The objectives, and their optima signed so that each rises with its own coefficient."""
        problem = self.data.problem
        c = objectives(z, self.is_log)
        if isinstance(problem, UserSolved):  # it objects if an observed decision is better
            x = problem.rivals(rows, self.scales * c, self.data.x[rows])
        else:
            x = problem.take(rows).optima(self.scales * c)
        self.solves += len(x)
        for t in rows[np.isnan(x[:, 0])]:
            cure = "" if self.is_log else ' If costs are positive, use family="lognormal".'
            raise InputError(
                f"The program of {problem.names.place(t)} is unbounded under some objectives, as "
                "a route is when a cycle has a negative cost, so it has no mean decision. Add a "
                f"bound or a constraint.{cure}"
            )
        return c, self.scales * x

    def _at(self, theta: Floats, jacobian: Floats) -> Floats:
        """Make its last column the slope in the sd alone, in place.

        Until here it is the slope as θ grows with the sd. That direction is often nearly flat,
        and only in this form does it stay so in an average over steps.
        """
        jacobian[:, self.size :] -= jacobian[:, : self.size] @ theta[: self.size, None]
        return jacobian

    def _step(
        self, theta: Floats, moments: Floats, jacobian: Floats, share: float
    ) -> tuple[Floats, Floats]:
        """Where a share of Newton's step leads, and the inverse that it used."""
        grad = moments - self.prior * theta
        reach = 0.5 * self.sd(theta) + 0.25 * np.abs(theta)  # beyond which the Jacobian is no guide
        # Hold back an item whose curvature is too small to have been seen.
        damping = np.abs(grad) / reach - np.diag(jacobian)
        damping[self.effects.size :] = 0
        inverse = inv(jacobian + np.diag(np.maximum(self.prior, damping)))
        step = share * inverse @ grad
        if self.fits_sd:  # it may go only so far, and the rest then go where suits that sd
            room = np.log(np.divide(SD_RANGE, self.sd(theta))).clip(-SD_STEP, SD_STEP)
            step += (step[-1].clip(*room) - step[-1]) * inverse[:, -1] / inverse[-1, -1]
        return theta + step / max(1, np.max(np.abs(step) / reach)), inverse

    def _fit_spreads(self, inverse: Floats) -> None:
        """MacKay's rule: the effects' squares, over how many of them the data settle."""
        settled = np.sum(1 - (np.diag(inverse) * self.prior)[self.effects], axis=1)
        variances = np.sum(self.theta[self.effects] ** 2, axis=1) / np.maximum(settled, 1)
        self.prior_sds[self.effects] = np.sqrt(variances).clip(LEAST_SPREAD, PRIOR_SD)[:, None]


def _crossing(jumps: Floats, start: Floats, end: Floats) -> Floats:
    """The objectives, between these, under which both ends of each jump are equally good."""
    before, after = np.abs(np.vecdot(jumps, [start, end]))[..., None]
    share = before / np.maximum(before + after, 1e-300)
    return (1 - share) * start + share * end


def _spans(data: Decisions, rng: Rng) -> Floats:
    """How far each quantity can range. A solver shows no bounds, and averages stay inside them."""
    if isinstance(data.problem, UserSolved):
        return np.ptp([data.x, data.problem.optima(rng.normal(size=data.x.shape))], axis=(0, 1))
    return np.ptp(data.problem.bounds, axis=0).max(axis=0)


def _features_need_shrinkage(data: Decisions) -> bool:
    """Free effects could stand in for features that never change, such as those of roads."""
    features = data.covariates.features.values
    has_constant = bool(np.all(features == features[0], axis=(0, 1)).any())
    return isinstance(data.problem, Routes) or (data.problem.n > MANY_ITEMS and has_constant)


def only_order_matters(problem: ForwardProblem) -> bool:
    """As in rankings and single choices. Then the sd of logs is only a scale."""
    rng = np.random.default_rng(0)
    sample = problem.take(rng.integers(len(problem), size=100))
    z = FIRST_SD * rng.standard_normal((100, problem.n))
    narrow, wide = (sample.optima(problem.sign * np.exp(k * z)) for k in (0.2, 4))
    return np.allclose(narrow, wide)
