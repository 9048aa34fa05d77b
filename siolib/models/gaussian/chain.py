"""One Markov chain of the Gaussian family, with its moves of noisy decisions and unlisted cones.

The precision Λ is in the items' own coordinates, where Λ mean is `pulled`, and Λ(z - mean) a pull.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_in_place
from siolib.cones.packing import PackedCones
from siolib.cones.solved import WithinCuts
from siolib.hidden.elliptical_slice import NO_LIFT, Walker, misfit_at, slice_step
from siolib.hidden.objectives import InCones, NearObservations
from siolib.models.gaussian.collapsed import Fixed, State, move_item, move_items
from siolib.models.gaussian.parameters import Design, Parameters, Space
from siolib.models.gaussian.walls import Walls, measure_slacks, move_along_rows
from siolib.sampling.sampler import Sampler
from siolib.sampling.truncated_normal import normal_between
from siolib.solvers.multipliers import PIVOT_TOLERANCE, raise_multiplier, reset
from siolib.solvers.simplex import Basis, Boxed, stand_at

UNSEEN = 1e-13  # a direction this soft, beside the stiffest item, changes no decision


class Exact(NamedTuple):
    """The cones of exact decisions, which all chains share."""

    walls: Walls
    inside: Floats  # (T, n) a point in each cone
    unlisted: Ints  # the decisions whose cones have too many facets
    packed: PackedCones | None  # those cones


class ItemSteps:
    """What the collapsed steps keep from one sweep to the next."""

    def __init__(self, space: Space, parameters: Parameters) -> None:
        self.inward, self.parameters, self.sweeps = space.inward, parameters, 0
        count, T = parameters.design.constants.shape
        self.scratch = np.empty((2, space.inward.shape[1] + count, T))
        self.angles = 0.5 * (np.sum(space.inward * space.outward, axis=1) > 1e-10)

    def next_sweep(self, residual: Floats) -> tuple[Fixed, State]:
        own, design = self.parameters, self.parameters.design
        self.sweeps += 1
        gain = (self.sweeps + 4) ** -0.7  # the adaptation dies out
        prior = own.prior_df, own.scatter, own.stiffness, own.effect_precision
        fixed = Fixed(self.inward, design.constants, design.group_of, *prior, gain)
        moving = own.precision, own.coefficients, own.effects
        return fixed, State(residual, *moving, self.angles, self.scratch)


class GaussianChain(Sampler):
    def __init__(
        self, space: Space, design: Design, source: Exact | NearObservations, rng: Rng
    ) -> None:
        self.space, self.design, self.rng = space, design, rng
        self.parameters = Parameters(design, rng)
        k = space.inward.shape[1]
        if isinstance(source, Exact):
            self.walls, self._unlisted, start = source.walls, source.unlisted, source.inside
            self.hidden: InCones | NearObservations | None
            self.hidden = InCones(source.packed, rng) if source.packed else None
        else:
            self.walls, self.hidden, start = empty_walls(source.walker.boxed, k), source, source.c
        y = space.inward.T @ start.T
        self.y = y * (math.sqrt(k) / np.maximum(np.linalg.norm(y, axis=0), 1e-3))  # (k, T)
        self._slack = np.empty((len(start), self.walls.most))
        self._items = ItemSteps(space, self.parameters)

    def row(self) -> Floats:
        return self.parameters.row()

    def sweep(self) -> None:
        own, walls, (inward, outward) = self.parameters, self.walls, self.space
        means = own.means()
        self._move_hidden(means)
        residual = self.y - means
        measure_slacks(walls, self.y.T @ outward.T, self._slack)
        if len(walls.rows):
            pulls = walls.rows @ own.precision
            move_along_rows(self.rng, walls, len(inward), pulls, residual, self._slack)

        move_items(self.rng, *self._items.next_sweep(residual), walls, self._slack)

        self.y = residual + own.means()
        own.move_own_tastes(residual)
        factor = own.move(self.y)
        self.y *= factor
        if isinstance(self.hidden, InCones):
            self.hidden.lam *= factor

    def _move_hidden(self, means: Floats) -> None:
        """The objectives that the items' steps cannot move, or cannot take to another vertex."""
        hidden, (inward, outward) = self.hidden, self.space
        if hidden is None:
            return
        pull = self.parameters.precision @ inward.T
        if isinstance(hidden, InCones):
            pulled = means[:, self._unlisted].T @ pull
            z = generator_sweep(self.rng, hidden.cones, hidden.lam, inward @ pull, pulled)
            self.y[:, self._unlisted] = inward.T @ z.T
        else:
            z, pulls = self.y.T @ outward.T, (self.y - means).T @ pull
            noisy_sweep(self.rng, hidden.walker._replace(c=z), inward @ pull, pulls, self.walls)
            hidden.move_sd()
            self.y = inward.T @ z.T


class SolvedChain(Sampler):
    """For cones that only a solver knows. The collapsed steps cost a solve for each item."""

    hidden: WithinCuts

    def __init__(self, space: Space, design: Design, hidden: WithinCuts, rng: Rng) -> None:
        self.space, self.hidden, self.parameters = space, hidden, Parameters(design, rng)
        self.y, self.rng = space.inward.T @ hidden.c.T, rng
        self._items = ItemSteps(space, self.parameters)

    def row(self) -> Floats:
        return self.parameters.row()

    def sweep(self) -> None:
        own, (inward, outward) = self.parameters, self.space
        means, pull = own.means(), own.precision @ inward.T
        z = self.hidden.move_normal(self.y.T @ outward.T, inward @ pull, (self.y - means).T @ pull)
        residual = inward.T @ z.T - means
        if self.hidden.has_rooms:
            fixed, state = self._items.next_sweep(residual)
            for item in np.flatnonzero(state.angles).tolist():
                z[:, item] += move_item(self.rng, fixed, state, item, *self.hidden.rooms(z, item))
        self.y = residual + own.means()
        own.move_own_tastes(residual)
        self.y *= own.move(self.y)


@compiled
def generator_sweep(
    rng: Rng, cones: PackedCones, lam: Floats, precision: Floats, pulled: Floats
) -> Floats:
    """A Gibbs step along each generator, as in `gibbs`. Returns the objectives that `lam` makes."""
    n, z = cones.n, np.empty(pulled.shape)
    order, softest = np.empty(lam.shape[1], np.int64), UNSEEN * precision.max()
    for t in range(len(lam)):
        cone, own = cones.cone_of[t], lam[t]
        base, rays, rank = cones.generator_start[cone], cones.ray_count[cone], cones.rank[cone]
        count = cones.generator_start[cone + 1] - base
        tableau, generators = np.empty((rank, rays - rank)), np.zeros((count, n))
        reset(tableau, order, cones.tableau[cones.tableau_start[cone] :])
        for j in range(count):
            for e in range(cones.entry_start[base + j], cones.entry_start[base + j + 1]):
                generators[j, cones.item[e]] = cones.value[e]
        for j in range(rays, count):  # from normals to rays
            along = np.dot(generators[:rays], generators[j])
            for ray in range(rays):
                for i in range(n):
                    generators[ray, i] -= along[ray] * generators[j, i]
        pulls, offset = np.dot(generators, precision), np.dot(generators, pulled[t])
        point = np.dot(own[:count], generators)
        for j in range(count):
            stiffness = np.dot(pulls[j], generators[j])
            if stiffness < softest:
                continue
            mean, root = (offset[j] - np.dot(pulls[j], point)) / stiffness, math.sqrt(stiffness)
            step = mean + rng.standard_normal() / root
            is_outside = j < rays and step < -own[j]
            if is_outside and not raise_multiplier(tableau, order, own, j, -step, 0 * j):
                step = mean + normal_between(rng, (-own[j] - mean) * root, np.inf) / root
            own[j] = max(own[j] + step, 0.0) if j < rays else own[j] + step
            for i in range(n):
                point[i] += step * generators[j, i]
        for i in range(n):
            z[t, i] = point[i]
    return z


@compiled
def noisy_sweep(rng: Rng, walker: Walker, precision: Floats, pulls: Floats, walls: Walls) -> None:
    """Move every objective, and with it its optimum and its `walls`."""
    for t in range(len(pulls)):
        move_objective(rng, walker, t, precision, pulls[t])
        _write_walls(walker.boxed, t, walker.side[t], walker.basis, walls)


@compiled
def move_objective(rng: Rng, walker: Walker, t: int, precision: Floats, pull: Floats) -> None:
    """An elliptical slice step of z along each item's axis and each row of program t."""
    boxed, z = walker.boxed, walker.c[t]
    rows, n = boxed.rows[t % len(boxed.rows)], len(z)
    stand_at(boxed, t, walker.side[t], z, walker.basis)
    misfit, softest = misfit_at(walker, t), UNSEEN * precision.max()
    g = np.empty(n)
    for k in range(n + len(rows)):
        for i in range(n):
            g[i] = rows[k - n, i] if k >= n else 1.0 * (i == k)
        change = precision[k] if k < n else np.dot(precision, g)
        stiffness, force = 0.0, 0.0
        for i in range(n):
            stiffness, force = stiffness + g[i] * change[i], force + g[i] * pull[i]
        if stiffness < softest or (k >= n and boxed.high[t, k] == np.inf):
            continue
        ellipse = force / stiffness, rng.standard_normal() / math.sqrt(stiffness)
        step, misfit = slice_step(rng, walker, t, k, ellipse, NO_LIFT, misfit)
        for i in range(n):
            z[i] += step * g[i]
            pull[i] += step * change[i]
    for i in range(n):
        walker.vertex[t, i] = walker.basis.value[i]


def empty_walls(boxed: Boxed, k: int) -> Walls:
    """Room for the facets of one vertex of each program: its n edges."""
    T, (_, m, n) = len(boxed.low), boxed.rows.shape
    entries, counts = T * n * (1 + min(m, n)), (T, T + 1, T * n + 1)
    cone_of, row_start, entry_start = (np.zeros(count, np.int64) for count in counts)
    facet, rate = np.empty(entries, np.int64), np.empty(entries)
    return Walls(n, cone_of, row_start, np.empty((0, k)), entry_start, facet, rate)


@compiled_in_place
def _write_walls(boxed: Boxed, t: int, side: Ints, basis: Basis, walls: Walls) -> None:
    """The facets of the basis's cone. At a degenerate vertex that is only a part, so none."""
    tableau, order, value = basis
    low, high = boxed.low[t], boxed.high[t]
    m, n = len(tableau) - 1, tableau.shape[1]
    walls.cone_of[t], e = t, walls.entry_start[t * n]
    for j in range(m):
        k = order[j]
        if min(value[k] - low[k], high[k] - value[k]) <= 1e-9 * (1 + abs(value[k])):
            walls.cone_of[t] = -1
    for i in range(n):
        place = 0
        while order[place] != i:
            place += 1
        for q in range(n):
            k = order[m + 1 + q]
            rate = side[k] * (-tableau[place, q] if place < m else 1.0 * (k == i))
            if low[k] < high[k] and abs(rate) > PIVOT_TOLERANCE:
                walls.facet[e], walls.rate[e] = q, rate
                e += 1
        walls.entry_start[t * n + i + 1] = e
