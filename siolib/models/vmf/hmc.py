"""Hamiltonian Monte Carlo (HMC) on η, with the objectives carried along, for chains that crawl.

When cones are wide beside the spread of c, the objectives say far more about η than the decisions
do, and a step that holds them still is short. This one holds their quantiles instead.

Lift each objective c to y = R c, with R² drawn from a gamma law that makes y nearly N(m, I), where
m = η / √s and s = |m|² + n - 1. Then let y follow m within its cone, as `carried.py` does. What is
held says little more about m than the decisions say.
"""

import math

import numpy as np
from scipy.optimize import approx_fprime

from siolib import vmf
from siolib.base.arrays import Bools, Floats, Rng, unit
from siolib.cones.packing import PackedCones
from siolib.hidden.generators import objectives_of
from siolib.models.vmf.carried import AlongLines, InTurn
from siolib.models.vmf.parameters import Prior
from siolib.sampling.hmc import Phase, hmc_step

MOST_ENTRIES = 5e6  # T n², over the decisions that have dense coordinates of their own
MOST_ITEMS = 500  # each step factorises the metric
MOST_STILL = 0.2  # the share of objectives that mostly stay still, which limits the gain
ACCEPTANCE, LONGEST_STEP = 0.7, 1.1
LEAPFROGS, LEAPFROGS_ON_NETWORKS = 3, 5
KNEE = 3.0
REORDERED = (0, 30, 200)  # after this many steps, the facets are put in order afresh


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
        self.cones = cones
        self.prior = prior
        self.rng = rng
        self._count = 0
        self._step = 0.5
        self._leapfrogs = LEAPFROGS_ON_NETWORKS if is_network(cones) else LEAPFROGS

    @np.errstate(all="ignore")  # a trajectory that overflows is refused
    def move(self, lam: Floats, state: Floats) -> None:
        """One step of `state`, μ and then κ, and of the multipliers, in place."""
        n = self.cones.n
        kappa = state[n]
        m = state[:n] * kappa / math.sqrt(math.hypot(kappa, (n - 1) / 2) + (n - 1) / 2)
        self._hold(lam, m)
        start = self._evaluate(np.arcsinh(m / KNEE))
        if not np.isfinite(start.logp):
            return
        if not self._count:
            hessian = approx_fprime(start.position, lambda v: self._evaluate(v).grad, 1e-4)
            sizes, axes = np.linalg.eigh(hessian + hessian.T)
            self._metric = axes * np.maximum(np.abs(sizes) / 2, 1.0) @ axes.T
        self._count += 1

        sizes, axes = np.linalg.eigh(self._metric)
        root = (axes / np.sqrt(sizes)).T
        step = self._step * self.rng.uniform(0.7, 1.2)
        end, chance = hmc_step(self.rng, self._evaluate, start, root, step, self._leapfrogs)
        if end.logp != start.logp:
            for objectives in self._carried:
                objectives.put_back(lam)
            m = KNEE * np.sinh(end.position)
            state[:] = np.append(unit(m), _kappa(n, float(m @ m)))

        self._metric += (
            2 / (self._count + 4 * n) * (np.outer(start.grad, start.grad) - self._metric)
        )
        steered = self._step * math.exp((chance - ACCEPTANCE) * (self._count + 4) ** -0.6)
        self._step = min(steered, LONGEST_STEP)

    def _hold(self, lam: Floats, m: Floats) -> None:
        """Lift the objectives, by scaling their multipliers, and hold them."""
        cones = self.cones
        if self._count in REORDERED:
            is_degenerate = _degenerate(cones)
            self._carried: list[InTurn | AlongLines] = []
            if not is_degenerate.all():
                self._carried.append(InTurn(cones, np.flatnonzero(~is_degenerate), m))
            if is_degenerate.any():
                self._carried.append(AlongLines(cones, np.flatnonzero(is_degenerate)))
        z = np.empty((len(lam), cones.n))
        objectives_of(cones, lam, z)
        _, shape, rate = _lifted(cones.n, float(m @ m))
        factors = np.sqrt(self.rng.gamma(shape, 1 / rate, len(z)) / np.vecdot(z, z))[:, None]
        lam *= factors
        for objectives in self._carried:
            objectives.hold(factors * z, lam, m)

    def _evaluate(self, v: Floats) -> Phase:
        """The log density of v, given what is held, and its gradient. It leaves y at v."""
        m = KNEE * np.sinh(v.clip(-20, 20))
        n = len(m)
        square = float(m @ m)
        root_s, shape, rate = _lifted(n, square)
        logp = np.log(np.cosh(v)).sum()
        grad = np.zeros(n)
        sums = np.zeros(3)  # of m·c, of log R² and of R²
        for objectives in self._carried:
            squares, products, log_jacobian = objectives.follow(m)
            lengths = np.sqrt(squares)
            cosines = products / lengths
            sums += cosines.sum(), np.log(squares).sum(), squares.sum()
            logp += log_jacobian
            by_square = (shape - (n + root_s * cosines) / 2) / squares - rate
            grad += objectives.pull_back(by_square, root_s / lengths)

        # So far s was fixed. What |m|² adds through it comes from a difference.
        low, middle, high = (self._logp_at(square * (1 + h), sums) for h in (-1e-4, 0, 1e-4))
        grad += (high - low) / (1e-4 * square) * m
        logp += middle if self.prior.low < _kappa(n, square) < self.prior.high else -np.inf
        return Phase(v, logp, grad * KNEE * np.cosh(v) + np.tanh(v))

    def _logp_at(self, square: float, sums: Floats) -> float:
        """The log density of the lifted objectives and of m, from |m|²."""
        n = self.cones.n
        kappa = _kappa(n, square)
        root_s, shape, rate = _lifted(n, square)
        each = vmf.log_peak(n, kappa) - kappa + shape * math.log(rate) - math.lgamma(shape)
        prior = math.log(root_s + square / root_s) - (n - 1) / 2 * math.log(square)
        prior -= 0.0 if self.prior.uniform else math.log(kappa)
        return len(self.cones.cone_of) * each + np.dot(sums, [root_s, shape - n / 2, -rate]) + prior


def _degenerate(cones: PackedCones) -> Bools:
    """One entry a decision."""
    return (cones.ray_count > cones.rank)[cones.cone_of]


def _kappa(n: int, square: float) -> float:
    """From |m|²."""
    return math.sqrt(square * (square + n - 1))


def _lifted(n: int, square: float) -> tuple[float, float, float]:
    """√s, and the shape and rate that give R² the mean and variance of |N(m, I)|². From |m|²."""
    rate = (square + n) / (4 * square + 2 * n)
    return math.sqrt(square + n - 1), rate * (square + n), rate
