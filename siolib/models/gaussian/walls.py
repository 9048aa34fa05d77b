"""Cones as lists of facets, which say at once how far an objective may move along any item.

Decision t has the slacks v·z_t >= 0, one for each facet v. A direction's entries are the rates at
which it changes them. A cone's directions are the n items' axes, and then its active rows.
"""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_in_place
from siolib.cones.cone import Cone
from siolib.cones.packing import starts
from siolib.data.decisions import Decisions
from siolib.sampling.truncated_normal import normal_between

FACETS_PER_ITEM = 12  # a cone with more is not listed
NEGLIGIBLE = 1e-12  # what rounding leaves of an exact zero in a unit normal


class Walls(NamedTuple):
    """Distinct cones, each stored once. A `*_start` array cuts the next one into parts."""

    most: int  # facets in one cone
    cone_of: Ints  # (T,), or -1 where the facets are not listed
    row_start: Ints
    rows: Floats  # (rows, k) active rows, in the k seen coordinates
    entry_start: Ints  # cone K's directions begin at K n + row_start[K]
    facet: Ints
    rate: Floats


def list_walls(
    data: Decisions, inward: Floats, most_facets: int
) -> tuple[Walls, Floats, list[tuple[Cone, Ints]]]:
    """The walls, a point (T, n) inside each decision's, and the cones with too many facets."""
    (T, n), k = data.x.shape, inward.shape[1]
    cone_of, inside, unlisted = np.full(T, -1), np.zeros((T, n)), []
    most, rows, rates = 1, [np.empty((0, k))], [(np.arange(0), np.arange(0), np.empty(0))]
    for cone, decisions in (cones := data._cones):
        if (facets := cone.walls(most_facets)) is None:
            unlisted.append((cone, decisions))
            continue
        one, active = cones.constraints.take(decisions[0]).densified(), cones.active[decisions[0]]
        normals = np.vstack([one.A_ub[active[: len(one.b_ub)]], one.A_eq])
        length = np.linalg.norm(normals @ inward, axis=1)
        is_seen = length > 1e-6 * (np.abs(normals) @ np.linalg.norm(inward, axis=1))
        normals = normals[is_seen] / length[is_seen, None]
        own = np.vstack([facets.T, normals @ facets.T])
        stored = np.abs(own) > NEGLIGIBLE
        cone_of[decisions], inside[decisions] = len(rows) - 1, cone.inside
        most = max(most, len(facets))
        rows.append(normals @ inward)
        rates.append((stored.sum(axis=1), np.nonzero(stored)[1], own[stored]))
    sizes, facet, rate = map(np.concatenate, zip(*rates, strict=True))
    row_start = starts([len(own) for own in rows[1:]])
    walls = Walls(most, cone_of, row_start, np.vstack(rows), starts(sizes), facet, rate)
    return walls, inside, unlisted


@compiled_in_place
def first_direction(walls: Walls, t: int, n: int) -> int:
    return walls.cone_of[t] * n + walls.row_start[walls.cone_of[t]]


@compiled_in_place
def room(walls: Walls, direction: int, slack: Floats, t: int) -> tuple[float, float]:
    """The least and the greatest step that keep objective t in its cone."""
    low, high = -np.inf, np.inf
    for e in range(walls.entry_start[direction], walls.entry_start[direction + 1]):
        wall = -max(slack[t, walls.facet[e]], 0.0) / walls.rate[e]
        if walls.rate[e] > 0:
            low = max(low, wall)
        else:
            high = min(high, wall)
    return low, high


@compiled_in_place
def take_step(walls: Walls, direction: int, slack: Floats, t: int, step: float) -> None:
    for e in range(walls.entry_start[direction], walls.entry_start[direction + 1]):
        slack[t, walls.facet[e]] += step * walls.rate[e]


@compiled
def rooms(walls: Walls, slack: Floats, item: int, n: int) -> tuple[Floats, Floats]:
    """Each objective's `room` along an item, or NaN where its facets are not listed."""
    lows, highs = np.full(len(slack), np.nan), np.full(len(slack), np.nan)
    for t in range(len(slack)):
        if walls.cone_of[t] >= 0:
            lows[t], highs[t] = room(walls, first_direction(walls, t, n) + item, slack, t)
    return lows, highs


@compiled_in_place
def take_steps(walls: Walls, slack: Floats, item: int, n: int, steps: Floats) -> None:
    for t in range(len(slack)):
        if walls.cone_of[t] >= 0:
            take_step(walls, first_direction(walls, t, n) + item, slack, t, steps[t])


@compiled_in_place
def measure_slacks(walls: Walls, z: Floats, slack: Floats) -> None:
    """From the objectives z, (T, n)."""
    slack[:] = 0.0
    for t in range(len(z)):
        if walls.cone_of[t] >= 0:
            base = first_direction(walls, t, z.shape[1])
            for i in range(z.shape[1]):
                take_step(walls, base + i, slack, t, z[t, i])


@compiled_in_place
def move_along_rows(
    rng: Rng, walls: Walls, n: int, pulls: Floats, residual: Floats, slack: Floats
) -> None:
    """A Gibbs step of each residual, (k, T), along each of its active rows.

    `pulls` is rows @ precision. Without these steps, a thin cone would be crossed in a zigzag.
    """
    for t in range(len(slack)):
        cone = walls.cone_of[t]
        if cone < 0:
            continue
        for row in range(walls.row_start[cone], walls.row_start[cone + 1]):
            stiffness, force = 0.0, 0.0
            for j in range(len(residual)):
                stiffness += pulls[row, j] * walls.rows[row, j]
                force -= pulls[row, j] * residual[j, t]
            direction, mean, root = (cone + 1) * n + row, force / stiffness, np.sqrt(stiffness)
            low, high = room(walls, direction, slack, t)
            step = mean + normal_between(rng, (low - mean) * root, (high - mean) * root) / root
            take_step(walls, direction, slack, t, step)
            for j in range(len(residual)):
                residual[j, t] += step * walls.rows[row, j]
