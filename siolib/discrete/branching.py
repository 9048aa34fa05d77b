"""Quick solvers of integer programs whose items are all whole and bounded."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_in_place
from siolib.solvers.highs import FEASIBILITY_TOLERANCE
from siolib.solvers.matrices import Constraints

MOST_LISTED, MOST_TRIED = 2000, 2_000_000  # feasible points, and numbers on the way to them
MOST_STEPS = 2_000_000  # a few milliseconds' search, after which HiGHS is quicker


class Knapsacks(NamedTuple):
    """Programs over whole y = x - floor, with 0 <= y <= most and use @ y <= room, in rows."""

    floor: Floats  # (T, n)
    most: Floats  # (T, n)
    use: Floats  # (T, n, m)
    room: Floats  # (T, m), with an allowance for rounding error
    weight: Floats  # (T, n) of one row, weight @ y <= 1, that the resources imply

    @classmethod
    def of(cls, constraints: Constraints) -> "Knapsacks | None":
        """None unless every item is bounded, by its own bounds or by a resource."""
        A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
        floor = np.ceil(lower - FEASIBILITY_TOLERANCE)
        if not np.isfinite(floor).all():
            return None
        A, b = np.concatenate([A_ub, A_eq, -A_eq], axis=1), np.hstack([b_ub, b_eq, -b_eq])
        room = b - np.einsum("tmn,tn->tm", A, floor)
        room += FEASIBILITY_TOLERANCE * (np.abs(b) + np.abs(A).max(axis=2, initial=0.0))
        A = A * (floor < upper)[:, None]
        is_resource = np.all(A >= 0, axis=2) & (room > 0) & np.isfinite(room)
        shares = A * is_resource[..., None] / np.where(is_resource, room, 1.0)[..., None]
        with np.errstate(divide="ignore"):
            affordable = 1 / np.abs(shares.max(axis=1, initial=0.0))
        most = np.floor(np.minimum(upper - floor + FEASIBILITY_TOLERANCE, affordable))
        weight = shares.sum(axis=1) / np.maximum(is_resource.sum(axis=1, keepdims=True), 1)
        parts = map(np.ascontiguousarray, (floor, most, A.mT, room, weight))
        return cls(*parts) if np.all(np.isfinite(most) & (most >= 0)) else None

    def listed(self) -> Floats | None:
        """All feasible points of the first program, or None if they are too many."""
        floor, most, use, room, _ = (part[0] for part in self)
        points = np.empty((1, 0))
        for i, count in enumerate(most.astype(int) + 1):
            if len(points) * count * len(most) > MOST_TRIED:
                return None
            values = np.tile(np.arange(count), len(points))
            points = np.column_stack([points.repeat(count, axis=0), values])
            least_to_come = most[i + 1 :] @ np.minimum(use[i + 1 :], 0)
            points = points[np.all(points @ use[: i + 1] + least_to_come <= room, axis=1)]
        return floor + points if 0 < len(points) <= MOST_LISTED else None


class Search(NamedTuple):
    """One program's items from the most promising down, and the path to the present node."""

    order: Ints  # (n,)
    rank: Floats  # (n,) what they are sorted by
    gain: Floats  # (n,)
    taken: Floats  # (n,)
    value: Floats  # (n + 1,) of what is taken before each item
    space: Floats  # (n + 1,) left in the implied row
    room: Floats  # (n + 1, m) left in each row
    relief: Floats  # (n + 1, m) the most room that the items from here on can make
    rate: Floats  # (n + 1, m) and that one unit of them can


@compiled
def branch_and_bound(programs: Knapsacks, which: Ints, gains: Floats, x: Floats) -> None:
    """Improve each row of x, a feasible point of program which[s] or NaN, to an optimum.

    It is NaN afterwards if the program is infeasible, or if the search was given up.
    """
    n, m = programs.use.shape[1:]
    items, path, rows = np.zeros((3, n)), np.zeros((2, n + 1)), np.zeros((3, n + 1, m))
    order = np.zeros(n, np.int64)
    search = Search(
        order, items[0], items[1], items[2], path[0], path[1], rows[0], rows[1], rows[2]
    )
    for s in range(len(x)):
        _sort(programs, which[s], gains[s], search)
        if not _descend(programs, which[s], gains[s], search, x[s]):
            x[s] = np.nan


@compiled_in_place
def _sort(programs: Knapsacks, t: int, gain: Floats, search: Search) -> None:
    """Items that gain come by value for weight, and then the others by their loss."""
    order, rank, (n, m) = search.order, search.rank, programs.use.shape[1:]
    for i in range(n):
        own, place = gain[i] / programs.weight[t, i] if gain[i] > 0 else gain[i], i
        while place and rank[place - 1] < own:
            order[place], rank[place], place = order[place - 1], rank[place - 1], place - 1
        order[place], rank[place] = i, own
    for k in range(n - 1, -1, -1):
        search.gain[k] = gain[order[k]]
        for r in range(m):
            makes = max(-programs.use[t, order[k], r], 0.0)
            search.relief[k, r] = search.relief[k + 1, r] + makes * programs.most[t, order[k]]
            search.rate[k, r] = max(search.rate[k + 1, r], makes)
    for r in range(m):
        search.room[0, r] = programs.room[t, r]
    search.space[0] = 1.0


@compiled_in_place
def _descend(programs: Knapsacks, t: int, gain: Floats, search: Search, x: Floats) -> bool:
    """Depth first, taking as much of each item as fits, and then less. Did it finish?"""
    order, _, gains, taken, value, space, room, _, _ = search
    floor, most, use, weight = (
        programs.floor[t],
        programs.most[t],
        programs.use[t],
        programs.weight[t],
    )
    (n, m), best, k = use.shape, 0.0, 0
    for i in range(n):
        best += gain[i] * (x[i] - floor[i])
    best = -np.inf if np.isnan(best) else best
    for _ in range(MOST_STEPS // (n + m)):
        # 1. Go deeper only from a node that can beat the best, and is not already a solution.
        bound, is_feasible = _bound(programs, t, search, k)
        is_open = bound > best and (k < n and (gains[k] > 0 or not is_feasible))
        if is_open:
            fits = space[k] / weight[order[k]] if weight[order[k]] > 0 else np.inf
            taken[k] = min(most[order[k]], np.floor(max(fits, 0.0) + FEASIBILITY_TOLERANCE))
        else:
            if bound > best:
                best = value[k]
                for j in range(n):
                    x[order[j]] = floor[order[j]] + (taken[j] if j < k else 0.0)
            # 2. Otherwise go back. Less of an item that gains can only lower the bound.
            k -= 2 if k and gains[k - 1] > 0 and is_feasible else 1
            while k >= 0 and taken[k] <= 0:
                k -= 1
            if k < 0:
                return True
            taken[k] -= 1
        value[k + 1] = value[k] + taken[k] * gains[k]
        space[k + 1] = space[k] - taken[k] * weight[order[k]]
        for r in range(m):
            room[k + 1, r] = room[k, r] - taken[k] * use[order[k], r]
        k += 1
    return False


@compiled_in_place
def _bound(programs: Knapsacks, t: int, search: Search, k: int) -> tuple[float, bool]:
    """The most that is possible once k items are settled, and whether stopping is feasible."""
    (n, m), needed = programs.use.shape[1:], 0.0
    for r in range(m):
        if search.room[k, r] + search.relief[k, r] < 0:
            return -np.inf, False
        if search.room[k, r] < 0:
            needed = max(needed, np.ceil(-search.room[k, r] / search.rate[k, r]))
    bound, space = search.value[k], search.space[k]
    if k < n and search.gain[k] <= 0:
        return bound + needed * search.gain[k], not needed
    while k < n and search.gain[k] > 0:  # Dantzig's bound: fill the space, with a fraction at last
        most, weight = programs.most[t, search.order[k]], programs.weight[t, search.order[k]]
        if most * weight > space and weight > 0:
            return bound + space * search.rank[k], not needed
        bound, space, k = bound + most * search.gain[k], space - most * weight, k + 1
    return bound, not needed
