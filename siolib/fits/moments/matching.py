"""Newton's method on simulated moments, which asks the forward problem only for optima.

An objective is z, or exp(z), where z = X θ + sd ε and ε is standard normal. The moments are
Xᵀ w (x - simulated x). For z itself w is 1, and they are the slope of the perturbed Fenchel-Young
loss of Berthet and others (2020). For exp(z), w is the median objective, and one more moment finds
the sd: a simulated decision must overlap the real one as much as it overlaps another simulated one.

Vectors hold θ, as `Predictors` orders it, and then log(sd / FIRST_SD) if the sd is fitted.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import inv

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.models.independent import levelled, objectives
from siolib.models.linear import Predictors, Terms
from siolib.problems.forward import ForwardProblem
from siolib.problems.user_solver import UserSolved

CORRELATION = 0.9  # of a pair's noise: nearer 1, its slopes have less bias and more noise
PRIOR_SD = 10.0  # of a standardised coefficient. It only keeps an unidentified one finite.
FIRST_SD = 0.5  # of log objectives
SD_RANGE = 0.02, 4.0
LEAST_SPREAD = 0.01  # of shrunk effects
MEMORY = 0.75  # the share of a running average that each step keeps
RATE = 0.5  # the share of Newton's step that is taken
AT_ONCE = 400_000  # numbers


class Stage(NamedTuple):
    """What a run of steps found."""

    estimate: Floats
    last_step: Floats  # Newton's, from the average of the steps
    moments: Floats  # (T, size) each decision's, averaged over its simulations
    inverse: Floats  # of the Jacobian of the moments and the prior together
    prior_root: Floats  # of what the prior adds to the covariance of the total moments


class Matching:
    """The state of the search. Decisions take turns, so each is simulated as often as any other."""

    def __init__(self, data: Decisions, terms: Terms, is_log: bool, rng: Rng) -> None:
        self.data = data
        self.is_log = is_log
        self.rng = rng
        self.fits_sd = is_log and not _only_order_matters(data.problem, rng)
        self.varies = data.problem.varies
        self.unit = np.abs(data.x).max() or 1.0

        # The level of logs only scales an objective. Their effects are shrunk towards 0, and so
        # must not absorb each item's usual features.
        T, n = data.x.shape
        level = np.full((int(is_log), n), n**-0.5)
        self.predictors = Predictors.of(data, level, terms, centred=not is_log, compact=True)
        self.effects = np.arange(self.predictors.constants.shape[1] * n).reshape(-1, n)  # in θ
        self.size = self.effects.size + len(terms.signs)  # of θ
        limits.require_at_most(T * self.size, limits.MOST_NUMBERS, "The model", "moments")

        size = self.size + self.fits_sd
        self.theta, self.smoothed = np.zeros((2, size))
        self.spreads = np.full(len(self.effects), FIRST_SD if is_log else PRIOR_SD)
        # For one decision: a running average, and the sum of the stages' averages.
        self.jacobian, self.all_jacobians = np.zeros((2, size, size))
        self.variance = 0.0  # of one decision's moments, as a running average
        self.was_above, self.was_below = np.zeros((2, size), bool)  # the signs each moment has had
        self.solves = 0

    def sd(self, theta: Floats) -> Floats:
        return FIRST_SD * np.exp(theta[..., -1]) if self.fits_sd else np.array(1.0)

    def run(self, steps: int, passes: int, done: Callable[[], object]) -> Stage:
        """Take part steps, and then a whole one from their average."""
        T = len(self.data)
        turns = np.concatenate([self.rng.permutation(T) for _ in range(passes)])
        totals = np.zeros((T, len(self.theta)))
        average = np.zeros_like(self.theta)
        jacobian = np.zeros_like(self.jacobian)
        for rows in np.array_split(turns, steps):
            moments, batch_jacobian = self._batch(rows, totals)
            jacobian += batch_jacobian / steps
            average += self.theta / steps
            self._step(moments)
            done()
        self.all_jacobians += jacobian
        totals /= passes

        prior, temperature = self._prior()
        grad = totals.sum(axis=0) - prior * average
        curvature = T * jacobian + np.diag(prior)
        held = np.eye(len(grad))
        for block in self.effects if self.is_log else ():
            # The prior's spread is fitted to these effects, so it does not limit their common size.
            direction = unit(average[block])
            held[np.ix_(block, block)] -= (1 - 1e-6) * np.outer(direction, direction)
        return Stage(
            self._moved(average, self._damped(curvature, grad) @ grad),
            inv(curvature) @ grad,
            totals,
            inv(T * jacobian + held * prior),
            held * np.sqrt(prior * temperature),
        )

    def _batch(self, rows: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """The mean moments of these decisions, and their Jacobian. Each one's go into `totals`."""
        mean = np.zeros_like(self.theta)
        jacobian = np.zeros_like(self.jacobian)
        variance = 0.0
        step = max(1, AT_ONCE // max(len(mean), self.data.problem.n))
        for part in np.array_split(rows, -(-len(rows) // step)):
            moments, part_jacobian, squares = self._simulate(part)
            for t, row in zip(part.tolist(), moments, strict=True):  # a decision may come twice
                totals[t] += row
            mean += moments.sum(axis=0) / len(rows)
            jacobian += part_jacobian / len(rows)
            variance += squares / len(rows)
            self.was_above |= moments.max(axis=0) > 1e-6 * self.unit
            self.was_below |= moments.min(axis=0) < -1e-6 * self.unit
        share = 1 - MEMORY if self.variance else 1.0
        self.jacobian += share * (jacobian - self.jacobian)
        self.variance += share * (variance - self.variance)
        return mean, jacobian

    def _simulate(self, rows: Ints) -> tuple[Floats, Floats, float]:
        """Each decision's moments, their total Jacobian, and their total variance."""
        sd = self.sd(self.theta)
        centres = self._levelled(self.predictors.centres(self.theta[: self.size], rows), rows)
        weights = objectives(centres, True) if self.is_log else np.ones_like(centres)
        noise, fresh = sd * self.rng.standard_normal((2, *centres.shape))
        near = CORRELATION * noise + np.sqrt(1 - CORRELATION**2) * fresh
        real = self.data.problem.sign * self.data.x[rows]
        c, y = self._solve(rows, centres + noise)
        c_near, y_near = self._solve(rows, centres + near)
        middle = (y + y_near) / 2
        gaps = weights * (real - middle)
        squares = np.sum(self._pulled_back(weights * (real - y), rows) ** 2) / 2

        # Where a pair differs, it straddles a boundary between two decisions. Such crossings are
        # all of the Jacobian, and each has a known jump and a known normal.
        crosses = np.any(y != y_near, axis=1)
        normals = jumps = (y_near - y)[crosses]
        if self.is_log:
            boundary = _crossing(jumps, c[crosses], c_near[crosses])
            normals = jumps * boundary
        rates = np.vecdot(normals, (near - noise)[crosses]) / np.vecdot(normals, normals)
        rates /= 2 * (1 - CORRELATION) * sd**2
        jumps = weights[crosses] * jumps
        left = self._pulled_back(jumps, rows[crosses])
        right = self._pulled_back(normals, rows[crosses])
        if not self.fits_sd:
            return self._pulled_back(gaps, rows), left.T * rates @ right, squares

        _, other = self._solve(rows, centres + sd * self.rng.standard_normal(c.shape))
        other_gaps = weights * (real - other)
        overlap = -np.sum(gaps * other + other_gaps * middle, axis=1) / (2 * self.unit)
        moments = np.column_stack([self._pulled_back((gaps + other_gaps) / 2, rows), overlap])
        left = np.column_stack([left, -np.vecdot(jumps, other[crosses]) / self.unit])
        right = np.column_stack([right, np.vecdot(normals, np.log(boundary) - centres[crosses])])
        return moments, left.T * rates @ right, squares

    def _levelled(self, vectors: Floats, rows: Ints) -> Floats:
        """Without the part that can change no decision."""
        varies = self.varies[rows]
        return levelled(vectors, varies) if self.is_log else vectors * varies

    def _pulled_back(self, vectors: Floats, rows: Ints) -> Floats:
        return self.predictors.pulled_back(self._levelled(vectors, rows), rows)

    def _solve(self, rows: Ints, z: Floats) -> tuple[Floats, Floats]:
        """The objectives, and their optima signed so that each rises with its own coefficient."""
        problem = self.data.problem
        c = objectives(z, self.is_log)
        if isinstance(problem, UserSolved):  # it objects if an observed decision is better
            x = problem.rivals(rows, problem.sign * c, self.data.x[rows])
        else:
            x = problem.take(rows).optima(problem.sign * c)
        self.solves += len(x)
        for t in rows[np.isnan(x[:, 0])]:
            cure = "" if self.is_log else ' If costs are positive, use family="lognormal".'
            raise InputError(
                f"The program of {problem.names.place(t)} is unbounded under some objectives, as "
                "a route is when a cycle has a negative cost, so it has no mean decision. Add a "
                f"bound or a constraint.{cure}"
            )
        return c, problem.sign * x

    def _prior(self) -> tuple[Floats, float]:
        """Its precisions in the moments' units, and the factor between those and a likelihood's.

        A log likelihood's gradient has a variance equal to its curvature.
        """
        curvature = self.jacobian.diagonal()[: self.size].sum()
        temperature = self.variance / curvature if self.variance and curvature > 0 else self.unit
        sds = np.ones_like(self.theta)
        sds[: self.size] = PRIOR_SD
        sds[self.effects] = self.spreads[:, None]
        return temperature / sds**2, temperature

    def _step(self, moments: Floats) -> None:
        prior, _ = self._prior()
        grad = len(self.data) * moments - prior * self.theta
        inverse = self._damped(len(self.data) * self.jacobian + np.diag(prior), grad)
        self.theta = self._moved(self.theta, RATE * inverse @ grad)
        self.smoothed = MEMORY * self.smoothed + (1 - MEMORY) * self.theta
        # MacKay's rule: the effects' squares, over how many the data settle. It ends with the
        # first stage, so that the others have a root that stands still.
        if self.is_log and not self.all_jacobians.any():
            settled = np.sum(1 - (np.diag(inverse) * prior)[self.effects], axis=1)
            variances = np.sum(self.smoothed[self.effects] ** 2, axis=1) / np.maximum(settled, 1)
            self.spreads = np.sqrt(variances).clip(LEAST_SPREAD, PRIOR_SD)

    def _reach(self) -> Floats:
        """How far each coefficient can move before the Jacobian is no guide."""
        return 0.5 * self.sd(self.theta) + 0.25 * np.abs(self.theta)

    def _damped(self, curvature: Floats, grad: Floats) -> Floats:
        """An inverse that holds back an item whose curvature is too small to have been seen."""
        damping = np.maximum(np.abs(grad) / self._reach() - np.diag(curvature), 0)
        damping[self.effects.size :] = 0
        return inv(curvature + np.diag(damping))

    def _moved(self, theta: Floats, step: Floats) -> Floats:
        theta = theta + step / max(1, np.max(np.abs(step) / self._reach()))
        theta[self.size :] = theta[self.size :].clip(*np.log(np.divide(SD_RANGE, FIRST_SD)))
        return theta


def _crossing(jumps: Floats, start: Floats, end: Floats) -> Floats:
    """The objectives, between these, under which both ends of each jump are equally good."""
    before, after = np.abs(np.vecdot(jumps, [start, end]))[..., None]
    share = before / np.maximum(before + after, 1e-300)
    return (1 - share) * start + share * end


def _only_order_matters(problem: ForwardProblem, rng: Rng) -> bool:
    """As in rankings and single choices. Then the sd of logs is only a scale."""
    sample = problem.take(rng.integers(len(problem), size=100))
    z = FIRST_SD * rng.standard_normal((100, problem.n))
    narrow, wide = (sample.optima(problem.sign * np.exp(k * z)) for k in (0.2, 4))
    return np.allclose(narrow, wide)
