"""Newton's method on simulated moments, which asks the forward problem only for optima.

An objective is z, or exp(z), where z = X θ + sd ε and ε is standard normal. The moments are
Xᵀ w (x - simulated x). For z itself w is 1, and they are the slope of the perturbed Fenchel-Young
loss of Berthet and others (2020). For exp(z), w is the median objective, and one more moment finds
the sd: a simulated decision must overlap the real one as much as it overlaps another simulated one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.fits.moments.design import Design, objectives
from siolib.problems.forward import ForwardProblem
from siolib.problems.user_solver import UserSolved

CORRELATION = 0.9  # of a pair's noise: nearer 1, its slopes have less bias and more noise
PRIOR_SD = 10.0  # of a standardised coefficient. It only keeps an unidentified one finite.
FIRST_SD, SD_RANGE = 0.5, (0.02, 4.0)  # of log objectives
LEAST_SPREAD = 0.01  # of shrunk effects
MEMORY = 0.75  # the share of a running average that each step keeps
RATE = 0.5  # the share of Newton's step that is taken
AT_ONCE = 400_000  # numbers


class Stage(NamedTuple):
    """What a run of steps found. Its vectors are θ, and then log(sd / FIRST_SD) if it is fitted."""

    estimate: Floats
    last_step: Floats  # Newton's, from the average of the steps
    moments: Floats  # (T, size) each decision's, averaged over its simulations
    inverse: Floats  # of the slope of the moments and the prior together
    prior_root: Floats  # of what the prior adds to the covariance of the total moments


class Matching:
    """The state of the search. Decisions take turns, so each is simulated as often as any other."""

    def __init__(self, data: Decisions, design: Design, rng: Rng) -> None:
        self.data, self.design, self.rng = data, design, rng
        self.fits_sd = design.is_log and not _only_order_matters(data.problem, rng)
        size = design.size + self.fits_sd
        self.theta, self.smoothed = np.zeros(size), np.zeros(size)
        self.spreads = np.full(len(design.blocks), FIRST_SD if design.is_log else PRIOR_SD)
        self.slope, self.variance = np.zeros((size, size)), 0.0  # running averages, a decision
        self.all_slopes = np.zeros((size, size))
        self.was_above, self.was_below = np.zeros((2, size), bool)  # the signs each moment has had
        self.unit = np.abs(data.x).max() or 1.0
        self.solves, self.has_crossed = 0, False

    def sd(self, theta: Floats) -> float:
        return float(FIRST_SD * np.exp(theta[-1])) if self.fits_sd else 1.0

    def run(self, steps: int, passes: int, done: Callable[[], object]) -> Stage:
        """Take part steps, and then a whole one from their average."""
        T, size = len(self.data), len(self.theta)
        turns = np.concatenate([self.rng.permutation(T) for _ in range(passes)])
        totals, slopes, average = np.zeros((T, size)), np.zeros((size, size)), np.zeros(size)
        for rows in np.array_split(turns, steps):
            moments, slope = self._batch(rows, totals)
            slopes += slope / steps
            average += self.theta / steps
            self._step(moments)
            done()
        self.all_slopes += slopes
        totals /= passes
        prior, temperature = self._prior()
        pull, curvature = totals.sum(axis=0) - prior * average, T * slopes + np.diag(prior)
        step = self._damped(curvature, pull) @ pull
        last_step, held = _inverse(curvature) @ pull, np.eye(size)
        for block in self.design.blocks if self.design.is_log else ():
            # The prior's spread is fitted to these effects, so it does not limit their common size.
            held[np.ix_(block, block)] -= (1 - 1e-6) * np.outer(way := unit(average[block]), way)
        inverse, prior_root = (
            _inverse(T * slopes + held * prior),
            held * np.sqrt(prior * temperature),
        )
        return Stage(self._moved(average, step), last_step, totals, inverse, prior_root)

    def _batch(self, rows: Ints, totals: Floats) -> tuple[Floats, Floats]:
        """The mean moments of these decisions, and their slope. Each one's go into `totals`."""
        total, slope, variance = np.zeros(len(self.theta)), np.zeros_like(self.slope), 0.0
        width = max(len(total), self.data.problem.n)
        for part in np.array_split(rows, min(len(rows), -(-len(rows) * width // AT_ONCE))):
            moments, own, squares = self._simulate(part)
            for t, each in zip(part.tolist(), moments, strict=True):  # a decision may come twice
                totals[t] += each
            total += moments.sum(axis=0)
            slope += own
            variance += squares
            self.was_above |= moments.max(axis=0) > 1e-6 * self.unit
            self.was_below |= moments.min(axis=0) < -1e-6 * self.unit
        slope, kept = slope / len(rows), MEMORY if self.variance else 0.0
        self.slope = kept * self.slope + (1 - kept) * slope
        self.variance = kept * self.variance + (1 - kept) * variance / len(rows)
        return total / len(rows), slope

    def _simulate(self, rows: Ints) -> tuple[Floats, Floats, float]:
        """Each decision's moments, their total slope, and their total variance."""
        design, sd = self.design, self.sd(self.theta)
        centres = design.centres(self.theta, rows)
        noise, fresh = sd * self.rng.standard_normal((2, *centres.shape))
        near = CORRELATION * noise + np.sqrt(1 - CORRELATION**2) * fresh
        c, c_near = (objectives(centres + own, design.is_log) for own in (noise, near))
        # Signed, so that a quantity rises with its own coefficient in either sense.
        real = self.data.problem.sign * self.data.x[rows]
        y, y_near = self._solve(rows, c), self._solve(rows, c_near)
        weights = objectives(centres, True) if design.is_log else np.ones_like(centres)
        middle = (y + y_near) / 2
        gaps = weights * (real - middle)
        squares = np.sum(design.pulled_back(weights * (real - y), rows) ** 2) / 2

        # Where a pair differs, it straddles a boundary between two decisions. Such crossings are
        # all of the slope, and each has a known jump and a known normal.
        at = np.flatnonzero(np.any(y != y_near, axis=1))
        self.has_crossed |= len(at) > 0
        normals = jumps = (y_near - y)[at]
        if design.is_log:
            boundary = _crossing(jumps, c[at], c_near[at])
            normals = jumps * boundary
        rates = np.sum(normals * (near - noise)[at], axis=1) / np.sum(normals**2, axis=1)
        rates /= 2 * (1 - CORRELATION) * sd**2
        jumps = weights[at] * jumps
        left, right = design.pulled_back(jumps, rows[at]), design.pulled_back(normals, rows[at])
        if not self.fits_sd:
            return design.pulled_back(gaps, rows), left.T * rates @ right, squares

        apart = centres + sd * self.rng.standard_normal(c.shape)
        other = self._solve(rows, objectives(apart, True))
        other_gaps = weights * (real - other)
        overlap = -np.sum(gaps * other + other_gaps * middle, axis=1) / (2 * self.unit)
        moments = np.column_stack([design.pulled_back((gaps + other_gaps) / 2, rows), overlap])
        left = np.column_stack([left, -np.sum(jumps * other[at], axis=1) / self.unit])
        right = np.column_stack([right, np.sum(normals * (np.log(boundary) - centres[at]), axis=1)])
        return moments, left.T * rates @ right, squares

    def _solve(self, rows: Ints, c: Floats) -> Floats:
        programs = self.data.problem
        if isinstance(programs, UserSolved):  # it objects if an observed decision is better
            x = programs.rivals(rows, programs.sign * c, self.data.x[rows])
        else:
            x = programs.take(rows).optima(programs.sign * c)
        self.solves += len(x)
        for t in rows[np.isnan(x[:, 0])][:1]:
            cure = ' If costs are positive, use family="lognormal".'
            raise InputError(
                f"The program of {programs.names.place(t)} is unbounded under some objectives, as "
                "a route is when a cycle has a negative cost, so it has no mean decision. Add a "
                f"bound or a constraint.{'' if self.design.is_log else cure}"
            )
        return programs.sign * x

    def _prior(self) -> tuple[Floats, float]:
        """Its precisions in the moments' units, and the factor between those and a likelihood's.

        A log likelihood's slope has a variance equal to its curvature.
        """
        curvature = np.trace(self.slope[: self.design.size, : self.design.size])
        temperature = self.variance / curvature if self.variance and curvature > 0 else self.unit
        sds = np.ones(len(self.theta))
        sds[self.design.slopes], sds[self.design.blocks] = PRIOR_SD, self.spreads[:, None]
        return temperature / sds**2, temperature

    def _step(self, moments: Floats) -> None:
        T, blocks, (prior, _) = len(self.data), self.design.blocks, self._prior()
        pull = T * moments - prior * self.theta
        inverse = self._damped(T * self.slope + np.diag(prior), pull)
        self.theta = self._moved(self.theta, RATE * inverse @ pull)
        self.smoothed = MEMORY * self.smoothed + (1 - MEMORY) * self.theta
        # MacKay's rule: the effects' squares, over how many the data settle. It ends with the
        # first stage, so that the others have a root that stands still.
        if self.design.is_log and not self.all_slopes.any():
            settled = np.sum(1 - (np.diag(inverse) * prior)[blocks], axis=1)
            found = np.sum(self.smoothed[blocks] ** 2, axis=1) / np.maximum(settled, 1)
            self.spreads = np.clip(np.sqrt(found), LEAST_SPREAD, PRIOR_SD)

    def _reach(self) -> Floats:
        """How far each coefficient can move before its slope is no guide."""
        return 0.5 * self.sd(self.theta) + 0.25 * np.abs(self.theta)

    def _damped(self, curvature: Floats, pull: Floats) -> Floats:
        """An inverse that holds back an item whose slope is too small to have been seen."""
        damping, blocks = np.zeros_like(pull), self.design.blocks
        damping[blocks] = np.maximum(np.abs(pull) / self._reach() - np.diag(curvature), 0)[blocks]
        return _inverse(curvature + np.diag(damping))

    def _moved(self, theta: Floats, step: Floats) -> Floats:
        theta = theta + step / max(1, np.max(np.abs(step) / self._reach()))
        if self.fits_sd:
            theta[-1] = np.clip(theta[-1], *np.log(np.divide(SD_RANGE, FIRST_SD)))
        return theta


def _inverse(matrix: Floats) -> Floats:
    return scipy.linalg.inv(matrix, check_finite=False)


def _crossing(jumps: Floats, start: Floats, end: Floats) -> Floats:
    """The objectives, between these, under which both ends of each jump are equally good."""
    before, after = (np.abs(np.sum(jumps * c, axis=1, keepdims=True)) for c in (start, end))
    share = before / np.maximum(before + after, 1e-300)
    return (1 - share) * start + share * end


def _only_order_matters(programs: ForwardProblem, rng: Rng) -> bool:
    """As in rankings and single choices. Then the sd of logs is only a scale."""
    some = programs.take(rng.integers(len(programs), size=100))
    z = FIRST_SD * rng.standard_normal((len(some), some.n))
    narrow, wide = (some.optima(some.sign * np.exp(k * z)) for k in (0.2, 4))
    return np.allclose(narrow, wide)
