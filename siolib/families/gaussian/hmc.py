"""Hamiltonian Monte Carlo (HMC) on all parameters and objectives at once, for choices.

It needs cones that are few, since each is factorised at every step, and whose walls are
independent. `density` takes effects and random coefficients in white coordinates. The Gibbs steps
between trajectories hold them as they are, so one or the other serves, however much the decisions
say of them (Yu and Meng 2011).
"""

import math
from typing import Any

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_for_sums
from siolib.families.family import Sampler
from siolib.families.gaussian.density import (
    GAUGE_SD,
    SIZE_POWER,
    Frames,
    Point,
    Singles,
    climb,
    natural,
)
from siolib.families.gaussian.normal import inverse, root_of
from siolib.families.gaussian.parameters import SIZE_SHAPE, Design, Parameters
from siolib.families.gaussian.tastes import GROUP_SCALE

ACCEPTANCE, MOST_LEAPFROGS, MOST_BOUNCES = 0.8, 64, 50
LENGTH = 7.0  # of the longest trajectory, in standard deviations given all else
SHORTEST = 0.4  # the least share of that length that a trajectory takes
REVIEWS = (5, 10, 20, 35, 60, 100, 200)  # after these sweeps, the metric is made afresh
REFRAMED = (20, 60)  # and after these, the walls are put in order
LEAST_IN_A_FRAME = 40  # decisions
PACE = 2.0  # of the shared parameters, which are too few to add much to the energy's error
Cones = list[tuple[Floats, Ints]]  # each one's walls, in the k seen coordinates, and its decisions


class HamiltonianChain(Sampler):
    """The metric is the force's second moment, in one block for each owner and one for the rest."""

    def __init__(self, cones: Cones, design: Design, rng: Rng) -> None:
        self.cones, self.rng, self.parameters = cones, rng, Parameters(design, rng)
        self.frames, (_, k, T) = Frames.of(cones, design), design.features.shape
        self._white, self._means = rng.standard_normal((k, T), np.single), np.zeros((k, T))
        self._room = np.empty((4, max(k, len(self.frames.varying)), T), np.single)
        self._sweeps, self._step, self._squares, self._count = 0, 0.1, [np.zeros(1)] * 2, 0
        shared, own, _ = self._position(1.0)[0]
        self._metric = tuple(
            np.dstack([np.eye(len(part))] * part.shape[1]) * math.sqrt(part.shape[1] / T)
            for part in (shared, own)
        )

    def row(self) -> Floats:
        return self.parameters.row()

    def sweep(self) -> None:
        rng, self._sweeps = self.rng, self._sweeps + 1
        # The scale wanders, so the metric is for parameters in units of it. A step may depend on
        # the scale only through a blurred copy, which then becomes part of the target.
        covariance = inverse(self.parameters.precision)
        scale = math.sqrt(covariance.trace() / len(covariance))
        unit = scale * math.exp(GAUGE_SD * rng.standard_normal())
        position, prior = self._position(unit)
        momentum = Point._make(rng.standard_normal(part.shape, part.dtype) for part in position)
        count = min(math.ceil(LENGTH / self._step * rng.uniform(SHORTEST, 1)), MOST_LEAPFROGS)
        forces = tuple(np.empty((count + 1, *part.shape)) for part in position[:2])
        plan, gain = (self._metric, self._step * rng.uniform(0.7, 1.2)), _energy(momentum)
        gain += _trajectory(self.frames, prior, position, momentum, *plan, forces, self._room)
        gain -= _energy(momentum)
        chance = math.exp(min(gain, 0.0)) if math.isfinite(gain) else 0.0
        self._step = min(self._step * math.exp(2 * (chance - ACCEPTANCE) * self._sweeps**-0.6), 0.7)
        if is_accepted := rng.random() < chance:
            self._put_back(position, unit)
        self.parameters.move_laws()
        if self._sweeps <= REVIEWS[-1]:
            self._adapt([part[::4].T for part in forces if is_accepted], covariance)

    def _adapt(self, forces: list[Floats], covariance: Floats) -> None:
        """From forces (column, entry, sample), which a rejected trajectory does not give."""
        if forces:
            self._squares = [a + b @ b.mT for a, b in zip(self._squares, forces, strict=True)]
            self._count += forces[0].shape[2]
        if self._sweeps in REVIEWS and self._count:
            shared, own = (_whitening(squares, self._count) for squares in self._squares)
            self._metric, self._squares, self._count = (PACE * shared, own), [np.zeros(1)] * 2, 0
        self._means += (self.parameters.means() - self._means) / (1 + self._sweeps / 4)
        if self._sweeps in REFRAMED:
            cones = _nearest_first(self.cones, self._means, covariance)
            self.frames = Frames.of(cones, self.parameters.design)
            self._white = self.rng.standard_normal(self._white.shape, np.single)

    def _position(self, unit: float) -> tuple[Point, Floats]:
        """The parameters in this unit, and the `prior` that `climb` takes."""
        frames, own, (n, k) = self.frames, self.parameters, self.parameters.design.seen.shape
        precision, offsets, variances = own.populations()
        root, sizes = root_of(inverse(precision)), np.sqrt(variances)
        white = root[n:, n:].T @ precision[n:, n:] @ offsets.T
        root /= sizes[frames.size_of, None]
        np.fill_diagonal(root, np.log(root.diagonal()))
        theta, sizes = np.append(own.coefficients, own.slopes) / unit, sizes / unit
        sizes[:n] **= 1 / SIZE_POWER
        shared = np.concatenate([theta, sizes, root[tuple(frames.entries)]])
        prior = [*own.stiffness.repeat(k), *[1 / own.variances[2]] * len(own.slopes)]
        prior += [2 * SIZE_SHAPE] * n + [GROUP_SCALE**-2] * (len(sizes) - n)
        return Point(shared[:, None], white, self._white.copy()), np.array(prior) * unit**2

    def _put_back(self, position: Point, unit: float) -> None:
        frames, own, (n, k) = self.frames, self.parameters, self.parameters.design.seen.shape
        theta, root = natural(frames, position.shared.ravel())
        theta, first, last = unit * theta, own.coefficients.size, len(frames.design)
        own.coefficients, own.slopes = theta[:first].reshape(-1, k), theta[first:last]
        root *= theta[last + frames.size_of, None]
        own.set_populations(root @ root.T, position.own.T @ root[n:, n:].T, theta[last:] ** 2)
        self._white = position.white


def _energy(momentum: Point) -> float:
    return sum(float(np.einsum("ij,ij", part, part, dtype=float)) for part in momentum) / 2


def _nearest_first(cones: Cones, means: Floats, covariance: Floats) -> Cones:
    """Split by the wall that is likeliest to bind. A later wall is sharper, and slows the chain."""
    found = []
    for walls, rows in cones:
        margins = walls @ means[:, rows] / np.sqrt(np.diag(walls @ covariance @ walls.T))[:, None]
        order = np.argsort(-np.exp(-(margins.clip(0) ** 2) / 2).sum(axis=1))
        first = margins[order].argmin(axis=0) if len(walls) else 0 * rows
        first[np.bincount(first)[first] < LEAST_IN_A_FRAME] = 0
        for j in np.unique(first):
            own = np.append(order[j : j + 1], order[np.arange(len(order)) != j])
            found.append((walls[own], rows[first == j]))
    return found


def _whitening(squares: Floats, count: int) -> Floats:
    """For each column's sum of `count` outer products, the inverse root of their mean."""
    size = squares.shape[1]
    doubt = size / (size + count) / 2  # few of them say little of correlations
    information = squares / count * (1 - doubt + doubt * np.eye(size)) + 0.1 * np.eye(size)
    return np.linalg.inv(np.linalg.cholesky(information)).transpose(1, 2, 0).copy()


@compiled
def _trajectory(
    frames: Frames,
    prior: Floats,
    position: Point,
    momentum: Point,
    metric: tuple[Floats, ...],
    step: float,
    forces: tuple[Floats, ...],
    room: Singles,
) -> float:
    """Leapfrog steps, in place, with `forces` (shared, own) before and after each. Returns the
    gain in log density."""
    count, on_white, before = len(forces[0]) - 1, position.white.copy(), 0.0
    yes, no = count > 0, count < 0  # a literal would compile `_add` a second time
    for leapfrog in range(count + 1):
        force = Point(forces[0][leapfrog], forces[1][leapfrog], on_white)
        height = climb(frames, prior, position, force, room)
        before = before if leapfrog else height
        kick, drift = step if 0 < leapfrog < count else step / 2, step * (leapfrog < count)
        _add(metric[0], force.shared, momentum.shared, kick, no)
        _add(metric[1], force.own, momentum.own, kick, no)
        _bounce(frames.signs, metric[0], momentum.shared, position.shared, drift)
        _add(metric[1], momentum.own, position.own, drift, yes)
        _leap(on_white, momentum.white, position.white, np.single(kick), np.single(drift))
    return height - before


@compiled_for_sums
def _leap(force: Singles, momentum: Singles, position: Singles, kick: Any, drift: Any) -> None:
    for j in range(len(force)):
        for t in range(force.shape[1]):
            momentum[j, t] += kick * force[j, t]
            position[j, t] += drift * momentum[j, t]


@compiled
def _bounce(signs: Floats, root: Floats, momentum: Floats, position: Floats, time: float) -> None:
    """Go straight on for this time, but reflect wherever a sign would change."""
    for _ in range(MOST_BOUNCES):
        speed, wall, first = np.zeros(position.shape), -1, time
        _add(root, momentum, speed, 1.0, time >= 0)
        for j in range(len(signs)):
            if signs[j] * speed[j, 0] < 0 and -position[j, 0] / speed[j, 0] < first:
                wall, first = j, -position[j, 0] / speed[j, 0]
        for j in range(len(position)):
            position[j, 0] += first * speed[j, 0]
        if wall < 0:
            return
        time, square = time - first, 0.0
        for j in range(len(root)):
            square += root[j, wall, 0] ** 2
        for j in range(len(root)):
            momentum[j, 0] -= 2 * speed[wall, 0] / square * root[j, wall, 0]
    momentum[0, 0] = np.nan


@compiled_for_sums
def _add(roots: Floats, x: Floats, out: Floats, factor: float, is_transposed: bool) -> None:
    """To each column of `out`, its own lower triangle times that column of x."""
    for row in range(len(roots)):
        for column in range(row + 1):
            i, j = (column, row) if is_transposed else (row, column)
            for g in range(x.shape[1]):
                out[i, g] += factor * roots[row, column, g] * x[j, g]
