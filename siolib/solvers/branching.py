"""Quick solvers of integer programs whose items are all whole and bounded."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_in_place, compiled_inline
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
        size = np.abs(b) + np.abs(A).max(axis=2, initial=0.0)
        # Less than a whole unit even of a budget of billions, as far as floats can tell.
        room += np.minimum(FEASIBILITY_TOLERANCE * size, 0.25 + 1e-14 * size)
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


# The rows of `items`, which has a column for each item from the most promising down.
GAIN, RANK, MOST, WEIGHT, TAKEN, UNSORTED = range(6)
# The parts of `rows`, (·, n + 1, m): the room that is left in each row before each item, the most
# room that the items from there on can make, and the most that one unit of them can.
ROOM, RELIEF, RATE = range(3)
# The items' order, `items`, `rows`, and the value and the space left before each item.
Search = tuple[Ints, Floats, Floats, Floats, Floats]


@compiled
def branch_and_bound(programs: Knapsacks, which: Ints, gains: Floats, x: Floats) -> None:
    """Improve each row of x, a feasible point of program which[s] or NaN, to an optimum.

    It is NaN afterwards if the program is infeasible, or if the search was given up.
    """
    n, m = programs.use.shape[1:]
    items, rows = np.zeros((6, n)), np.zeros((3, n + 1, m))
    search = np.zeros(n, np.int64), items, rows, np.zeros(n + 1), np.ones(n + 1)
    for s in range(len(x)):
        _sort(programs, which[s], gains[s], search)
        if not _descend(programs, which[s], gains[s], search, x[s]):
            x[s] = np.nan


@compiled_in_place
def _sort(programs: Knapsacks, t: int, gain: Floats, search: Search) -> None:
    """Items that gain come by value for weight, and then the others by their loss."""
    (order, items, rows, _, _), (n, m) = search, programs.use.shape[1:]
    rank = items[UNSORTED]
    for i in range(n):
        rank[i], order[i] = gain[i] / programs.weight[t, i] if gain[i] > 0 else gain[i], -1
    for i in range(n):
        k = 0
        for j in range(n):  # counting has no branches to mispredict, as a sort has
            k += rank[j] > rank[i]
        while order[k] >= 0:
            k += 1
        order[k], items[GAIN, k], items[RANK, k] = i, gain[i], rank[i]
        items[MOST, k], items[WEIGHT, k] = programs.most[t, i], programs.weight[t, i]
    for r in range(m):
        rows[ROOM, 0, r], relief, rate = programs.room[t, r], 0.0, 0.0
        for k in range(n - 1, -1, -1):
            makes = max(-programs.use[t, order[k], r], 0.0)
            relief, rate = relief + makes * items[MOST, k], max(rate, makes)
            rows[RELIEF, k, r], rows[RATE, k, r] = relief, rate


@compiled_in_place
def _descend(programs: Knapsacks, t: int, gain: Floats, search: Search, x: Floats) -> bool:
    """Depth first, taking as much of each item as fits, and then less. Did it finish?"""
    order, items, rows, value, space = search
    floor, use, gains, taken = programs.floor[t], programs.use[t], items[GAIN], items[TAKEN]
    (n, m), best, k = use.shape, 0.0, 0
    for i in range(n):
        best += gain[i] * (x[i] - floor[i])
    best, bound = -np.inf if np.isnan(best) else best, np.inf
    for _ in range(MOST_STEPS // (n + m)):
        # 1. Bound what this node can reach. Taking all of an item leaves the bound as it was.
        needed = _needed(rows, k)
        if needed == np.inf:
            bound = -np.inf
        elif k == n or gains[k] <= 0:
            bound = value[k] + (needed * gains[k] if needed else 0.0)
        elif k == 0 or taken[k - 1] < items[MOST, k - 1]:
            bound = value[k] + _fractional(items, k, space[k])
        if bound > best and k < n and (gains[k] > 0 or needed):
            # 2. Go deeper, unless it cannot beat the best or is already a solution.
            taken[k] = items[MOST, k]
            if taken[k] * items[WEIGHT, k] > max(space[k], 0.0):
                taken[k] = np.floor(max(space[k], 0.0) / items[WEIGHT, k] + FEASIBILITY_TOLERANCE)
        else:
            if bound > best:
                best = value[k]
                for j in range(n):
                    x[order[j]] = floor[order[j]] + (taken[j] if j < k else 0.0)
            # 3. Go back. Less of an item that gains can only lower the bound.
            k -= 2 if k and gains[k - 1] > 0 and not needed else 1
            while k >= 0 and taken[k] <= 0:
                k -= 1
            if k < 0:
                return True
            taken[k] -= 1
        value[k + 1] = value[k] + taken[k] * gains[k]
        space[k + 1] = space[k] - taken[k] * items[WEIGHT, k]
        for r in range(m):
            rows[ROOM, k + 1, r] = rows[ROOM, k, r] - taken[k] * use[order[k], r]
        k += 1
    return False


@compiled_inline
def _needed(rows: Floats, k: int) -> float:
    """The fewest further units that could make the first k items' quantities feasible."""
    needed = 0.0
    for r in range(rows.shape[2]):
        room = rows[ROOM, k, r]
        if room < 0:
            is_possible = room + rows[RELIEF, k, r] >= 0
            needed = max(needed, np.ceil(-room / rows[RATE, k, r]) if is_possible else np.inf)
    return needed


@compiled_inline
def _fractional(items: Floats, first: int, space: float) -> float:
    """Dantzig's bound: fill the space in order, with a fraction of the last item."""
    total = 0.0
    for k in range(first, items.shape[1]):
        if items[GAIN, k] <= 0:
            break
        size = items[MOST, k] * items[WEIGHT, k]
        if size > max(space, 0.0):
            return total + space * items[RANK, k]
        total, space = total + items[MOST, k] * items[GAIN, k], space - size
    return total
