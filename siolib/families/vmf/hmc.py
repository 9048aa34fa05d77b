"""Hamiltonian Monte Carlo (HMC) on η, with the objectives carried along, for chains that crawl.

When cones are wide beside the spread of c, the objectives say far more about η than the decisions
do, and a step that holds them still is short. `noncentred` holds their quantiles instead.
"""

import math

import numpy as np

from siolib import vmf
from siolib.base.arrays import Bools, Floats, Rng, unit
from siolib.cones.packing import PackedCones
from siolib.families.vmf.noncentred import (
    Frames,
    Lifted,
    Sliding,
    carry,
    lift,
    put_back,
    slide,
    split,
)
from siolib.families.vmf.parameters import Prior

MOST_ENTRIES = 5e6  # T n², over the decisions that have dense coordinates of their own
MOST_ITEMS = 500  # each step factorises the metric
MOST_STILL = 0.2  # the share of objectives that mostly stay still, which limits the gain
ACCEPTANCE, LEAPFROGS, LONGEST_STEP = 0.7, 3, 1.1
LEAPFROGS_ON_NETWORKS = 5
KNEE = 3.0
REFRAMED = (0, 30, 200)  # after this many steps, the walls are put in order afresh


def suits_hmc(cones: PackedCones) -> bool:
    is_degenerate = _degenerate(cones)
    is_still = is_degenerate & (2 * cones.rank > cones.n)[cones.cone_of]
    is_small = np.sum(~is_degenerate) * cones.n**2 <= MOST_ENTRIES and cones.n <= MOST_ITEMS
    return bool(is_small and is_still.mean() <= MOST_STILL)


def is_network(cones: PackedCones) -> bool:
    """Are most cones degenerate? Then HMC costs little beside a sweep's simplex steps."""
    return bool(_degenerate(cones).mean() > 0.5)


class Hmc:
    """It moves v = asinh(m / KNEE), which draws in the long tail of an item that is never chosen.

    The metric is the gradient's second moment. That and the step's length adapt ever less.
    """

    def __init__(self, cones: PackedCones, prior: Prior, rng: Rng) -> None:
        self.cones, self.prior, self.rng = cones, prior, rng
        self.count, self.step, self.information = 0, 0.5, np.empty(0)
        rows, most = np.flatnonzero(_degenerate(cones)), np.diff(cones.generator_start).max()
        self.sliding = Sliding(
            cones, rows, np.empty((len(rows), cones.n)), np.empty((len(rows), most))
        )
        self._leapfrogs = LEAPFROGS_ON_NETWORKS if is_network(cones) else LEAPFROGS

    def move(self, lam: Floats, state: Floats) -> None:
        """One step of `state`, μ and then κ, and of the multipliers, in place."""
        n, rng, kappa = self.cones.n, self.rng, state[-1]
        m = state[:n] * kappa / math.sqrt(math.hypot(kappa, (n - 1) / 2) + (n - 1) / 2)
        if self.count in REFRAMED:
            self.frames = Frames.of(self.cones, state[:n])
        self.count += 1
        _, shape, rate = law = _lifted(n, m @ m)
        lift(rng, self.frames, lam, self._centres(m), law)
        lengths = np.sqrt(rng.standard_gamma(shape, len(self.sliding.decisions)) / rate)
        split(self.sliding, lengths, m, lam)
        self._lam = lam.copy()
        v = np.arcsinh(m / KNEE)
        height, force = self._climb(v)
        if not np.isfinite(height):
            return
        if not self.information.size:
            self.information = self._curvature(v, force)

        sizes, axes = np.linalg.eigh(self.information)
        root = axes / np.sqrt(sizes) * self.step * rng.uniform(0.7, 1.2)
        self.information += 2 / (self.count + 4 * n) * (np.outer(force, force) - self.information)
        momentum = rng.standard_normal(n)
        before, chance = height - momentum @ momentum / 2, 0.0
        for _ in range(self._leapfrogs):
            momentum = momentum + force @ root / 2
            v = v + root @ momentum
            height, force = self._climb(v)
            if not np.isfinite(height):
                break
            momentum = momentum + force @ root / 2
        else:
            chance = math.exp(min(float(height - momentum @ momentum / 2 - before), 0.0))
        steered = self.step * math.exp((chance - ACCEPTANCE) * (self.count + 4) ** -0.6)
        self.step = min(steered, LONGEST_STEP)
        if rng.random() < chance:
            lam[:] = self._lam
            put_back(self.frames, lam)
            m = KNEE * np.sinh(v)
            state[:n], state[n] = unit(m), _kappa(n, m @ m)

    def _centres(self, m: Floats) -> Floats:
        return (m @ self.frames.axes).reshape(-1, len(m))

    def _climb(self, v: Floats) -> tuple[float, Floats]:
        """The log density of v, given what is held, and its gradient. It leaves y at v."""
        m = KNEE * np.sinh(np.clip(v, -50, 50))
        n, square, gradient = len(m), float(m @ m), np.empty(len(m))
        if not self.prior.low < _kappa(n, square) < self.prior.high:
            return -np.inf, gradient
        law, centres = _lifted(n, square), self._centres(m)
        cosines, logs, squares, jacobian = carry(self.frames, centres, law, np.empty((3, n)))
        gradient = self.frames.axes @ centres.ravel()
        more = slide(self.sliding, m, law, self._lam, gradient)
        cosines, logs, squares = cosines + more[0], logs + more[1], squares + more[2]

        def through_the_length(square: float) -> float:
            kappa, (_, shape, rate), s = _kappa(n, square), _lifted(n, square), square + n - 1
            each = vmf.log_peak(n, kappa) - kappa + shape * math.log(rate) - math.lgamma(shape)
            found = len(self.cones.cone_of) * each + math.sqrt(s) * cosines
            found += (shape - n / 2) * logs - rate * squares
            # The prior, as a density of m.
            found += math.log((s + square) / math.sqrt(s)) - (n - 1) / 2 * math.log(square)
            return found - (0.0 if self.prior.uniform else math.log(kappa))

        low, high = (through_the_length(square * (1 + h)) for h in (-1e-4, 1e-4))
        gradient += (high - low) / (1e-4 * square) * m
        height = through_the_length(square) + jacobian + np.log(np.cosh(v)).sum()
        return height, gradient * KNEE * np.cosh(v) + np.tanh(v)

    def _curvature(self, v: Floats, force: Floats) -> Floats:
        """A first metric, from differences of the gradient."""
        n, nudge = len(v), 1e-4
        found = [self._climb(v + nudge * axis) for axis in np.eye(n)]
        if not all(np.isfinite(height) for height, _ in found):
            return len(self.cones.cone_of) * np.eye(n)
        hessian = np.array([moved - force for _, moved in found]) / nudge
        sizes, axes = np.linalg.eigh(hessian + hessian.T)
        return axes * np.maximum(np.abs(sizes) / 2, 1.0) @ axes.T


def _degenerate(cones: PackedCones) -> Bools:
    """One entry a decision."""
    return (cones.ray_count > cones.rank)[cones.cone_of]


def _kappa(n: int, square: float) -> float:
    """From |m|²."""
    return math.sqrt(square * (square + n - 1))


def _lifted(n: int, square: float) -> Lifted:
    """From |m|². R² gets the mean and the variance of |N(m, I)|²."""
    rate = (square + n) / (4 * square + 2 * n)
    return math.sqrt(square + n - 1), rate * (square + n), rate
