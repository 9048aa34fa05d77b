"""Hamiltonian Monte Carlo (HMC) on η, with the objectives carried along, for chains that crawl.

When cones are wide beside the spread of c, the objectives say far more about η than the decisions
do, and a step that holds them still is short. This one holds their quantiles instead.

Lift each objective c to y = R c, with R² drawn from a gamma law that makes y nearly N(m, I), where
m = η / √s and s = |m|² + n - 1. Build y one coordinate at a time, each truncated to stay in the
cone, as the GHK simulator does. Hold each coordinate's quantile nearly fixed, by `softplus`, and y
follows m without leaving its cone. What is held says little more about m than the decisions say.

A degenerate cone has no such frame. There the coordinates along its lines keep their offsets from
m, which no wall can hinder, and the rest stays still. On a network, most lie along lines.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib import vmf
from siolib.base.arrays import Bools, Floats, Ints, Rng, unit
from siolib.base.compute import compiled_for_sums, compiled_in_place
from siolib.cones.packing import PackedCones, generators
from siolib.hidden.gibbs import add, along
from siolib.models.vmf.parameters import Prior
from siolib.sampling.softplus import SHARPNESS, free_of, softplus

MOST_ENTRIES = 5e6  # T n², over the decisions that have dense coordinates of their own
MOST_ITEMS = 500  # each step factorises the metric
MOST_STILL = 0.2  # the share of objectives that mostly stay still, which limits the gain
ACCEPTANCE, LEAPFROGS, LONGEST_STEP = 0.7, 3, 1.1
LEAPFROGS_ON_NETWORKS = 5
KNEE = 3.0
REFRAMED = (0, 30, 200)  # after this many steps, the walls are put in order afresh
Lifted = tuple[float, float, float]  # √s, and the shape and the rate of R²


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
        self.frames.lift(rng, lam, self._centres(m), law)
        if count := len(self.sliding.decisions):
            split(self.sliding, np.sqrt(rng.standard_gamma(shape, count) / rate), m, lam)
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
            self.frames.put_back(lam)
            m = KNEE * np.sinh(v)
            state[:n], state[n] = unit(m), _kappa(n, m @ m)

    def _centres(self, m: Floats) -> Floats:
        return (m @ self.frames.axes).reshape(len(m), -1)

    def _climb(self, v: Floats) -> tuple[float, Floats]:
        """The log density of v, given what is held, and its gradient. It leaves y at v."""
        m = KNEE * np.sinh(np.clip(v, -50, 50))
        n, square, gradient = len(m), float(m @ m), np.empty(len(m))
        if not self.prior.low < _kappa(n, square) < self.prior.high:
            return -np.inf, gradient
        law, centres = _lifted(n, square), self._centres(m)
        own, scratch = self.frames, np.zeros((5, *centres.shape))
        cosines, logs, squares, jacobian = carry(
            own.is_wall, own.triangle, own.held, own.y, centres, law, scratch
        )
        gradient = self.frames.axes @ centres.ravel()
        if len(self.sliding.decisions):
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


class Frames(NamedTuple):
    """For each decision with a non-degenerate cone, coordinates that make its walls a triangle.

    The K decisions are the last axis, along which loops vectorise.
    """

    places: tuple[Ints, Ints]  # (n, K) of each coordinate's multiplier, among all
    is_wall: Floats  # (n, K)
    axes: Floats  # (n, n K) orthonormal columns, for each decision
    triangle: Floats  # (n, n, K) lower, with a unit diagonal: multipliers = sizes * (triangle @ y)
    undo: Floats  # its inverse
    sizes: Floats  # (n, K)
    y: Floats  # (n, K) the lifted objectives
    held: Floats  # (n, K) their offsets from m, freed of their floors

    @classmethod
    def of(cls, cones: PackedCones, mu: Floats) -> "Frames":
        """The walls nearest to μ come first, where truncation is exact."""
        decisions = np.flatnonzero((cones.ray_count == cones.rank)[cones.cone_of])
        used, cone_of = np.unique(cones.cone_of[decisions], return_inverse=True)
        n, is_wall = cones.n, np.arange(cones.n) < cones.ray_count[used, None]
        normals = np.linalg.inv(generators(cones, used, n)).mT
        margins = normals @ mu / np.linalg.norm(normals, axis=2)
        order = np.argsort(np.where(is_wall, margins, np.inf), kind="stable")
        q, r = np.linalg.qr(np.take_along_axis(normals, order[..., None], axis=1).mT)
        diagonal = np.einsum("kii->ki", r)
        axes, triangle = q * np.sign(diagonal)[:, None], r / diagonal[:, None]
        triangle = triangle.mT * np.sign(diagonal)[:, None] * np.sign(diagonal)[..., None]
        parts = 1.0 * is_wall, axes, triangle, np.linalg.inv(triangle), np.abs(diagonal)
        walls, axes, *rest = (np.moveaxis(x[cone_of], 0, -1).copy() for x in parts)
        places, state = (decisions, order[cone_of].T), np.empty((2, n, len(decisions)))
        return cls._make([places, walls, axes.reshape(n, -1), *rest, *state])

    def lift(self, rng: Rng, lam: Floats, centres: Floats, law: Lifted) -> None:
        """From multipliers to what is `held`. `centres` is m in each frame."""
        (_, shape, rate), slacks = law, lam[self.places] / self.sizes
        y = np.einsum("jik,ik->jk", self.undo, slacks)
        scale = np.sqrt(rng.standard_gamma(shape, y.shape[1]) / rate / np.einsum("jk,jk->k", y, y))
        self.held[:] = free_of(scale * y - centres, np.where(self.is_wall, scale * slacks, np.inf))

    def put_back(self, lam: Floats) -> None:
        slacks = np.einsum("jik,ik->jk", self.triangle, self.y)
        lam[self.places] = self.sizes * np.where(self.is_wall, np.maximum(slacks, 0.0), slacks)


@compiled_for_sums
def carry(
    is_wall: Floats,
    triangle: Floats,
    held: Floats,
    y: Floats,
    centres: Floats,
    law: Lifted,
    scratch: Floats,
) -> tuple[float, float, float, float]:
    """Rebuild y around new centres, and overwrite those with the log density's gradient in them.

    Returns the sums of m·c, of log R², of R² and of the log Jacobian. The gradient is at fixed s.
    """
    (root_s, shape, rate), (n, K) = law, y.shape
    follow, pull = scratch[0], scratch[1]
    squares, along, own = scratch[2, 0], scratch[3, 0], scratch[4, 0]
    cosines, logs, total, jacobian = 0.0, 0.0, 0.0, 0.0
    for j in range(n):
        for t in range(K):
            own[t] = -centres[j, t] - held[j, t]
        for i in range(j):
            for t in range(K):
                own[t] -= triangle[j, i, t] * y[i, t]
        for t in range(K):
            push, share = softplus(SHARPNESS * own[t])
            follow[j, t], own[t] = is_wall[j, t] * share, is_wall[j, t] * push
            jacobian -= own[t]
        for t in range(K):
            y[j, t] = centres[j, t] + held[j, t] + own[t] / SHARPNESS
            squares[t] += y[j, t] * y[j, t]
            along[t] += centres[j, t] * y[j, t]
    for t in range(K):
        length = math.sqrt(squares[t])
        cosines, logs = cosines + along[t] / length, logs + math.log(squares[t])
        total, own[t] = total + squares[t], root_s / length
        along[t] = (2 * shape - n - own[t] * along[t]) / squares[t] - 2 * rate

    # The same steps backwards give the gradient.
    for j in range(n - 1, -1, -1):
        for t in range(K):
            on_y = pull[j, t] + own[t] * centres[j, t] + along[t] * y[j, t]
            follow[j, t] *= on_y - SHARPNESS
            centres[j, t] = on_y + own[t] * y[j, t] - follow[j, t]
        for i in range(j):
            for t in range(K):
                pull[i, t] -= follow[j, t] * triangle[j, i, t]
    return cosines, logs, total, jacobian


class Sliding(NamedTuple):
    """The decisions whose cones are degenerate."""

    cones: PackedCones
    decisions: Ints
    still: Floats  # (K, n) the part of each objective that stays still
    offsets: Floats  # from m, along each line


@compiled_in_place
def split(sliding: Sliding, lengths: Floats, m: Floats, lam: Floats) -> None:
    """Scale `lam` to objectives of these lengths, and fill in `still` and `offsets`."""
    cones, decisions, still, offsets = sliding
    item, value = cones.item, cones.value
    for k, t in enumerate(decisions):
        cone, z, squares = cones.cone_of[t], still[k], 0.0
        base, rays = cones.generator_start[cone], cones.ray_count[cone]
        count, first = cones.generator_start[cone + 1] - base, cones.entry_start[base:]
        z[:] = 0.0
        for ray in range(rays):
            add(first, item, value, ray, lam[t, ray], z)
        for line in range(rays, count):
            add(first, item, value, line, -along(first, item, value, line, z), z)
            squares += lam[t, line] ** 2
        for i in range(len(z)):
            squares += z[i] ** 2
        scale = lengths[k] / math.sqrt(squares)
        for i in range(len(z)):
            z[i] *= scale
        for j in range(count):
            lam[t, j] *= scale
        for line in range(rays, count):
            offsets[k, line] = lam[t, line] - along(first, item, value, line, m)


@compiled_in_place
def slide(
    sliding: Sliding, m: Floats, law: Lifted, lam: Floats, gradient: Floats
) -> tuple[float, float, float]:
    """Write the lines' coordinates at m into `lam`, and add to the log density's `gradient`.

    Returns the sums of m·c, of log R² and of R². The gradient is at fixed s.
    """
    (cones, decisions, still, offsets), (root_s, shape, rate) = sliding, law
    item, value, n = cones.item, cones.value, cones.n
    cosines, logs, total = 0.0, 0.0, 0.0
    for k, t in enumerate(decisions):
        cone, squares, m_y = cones.cone_of[t], 0.0, 0.0
        base, rays = cones.generator_start[cone], cones.ray_count[cone]
        count, first = cones.generator_start[cone + 1] - base, cones.entry_start[base:]
        for i in range(n):
            squares, m_y = squares + still[k, i] ** 2, m_y + still[k, i] * m[i]
        for line in range(rays, count):
            centre = along(first, item, value, line, m)
            y = lam[t, line] = centre + offsets[k, line]
            squares, m_y = squares + y * y, m_y + centre * y
        length = math.sqrt(squares)
        cosines, logs, total = cosines + m_y / length, logs + math.log(squares), total + squares

        tilt = root_s / length
        outward = (2 * shape - n - tilt * m_y) / squares - 2 * rate
        for i in range(n):
            gradient[i] += tilt * still[k, i]
        for line in range(rays, count):
            y = lam[t, line]
            add(first, item, value, line, tilt * (2 * y - offsets[k, line]) + outward * y, gradient)
    return cosines, logs, total
