"""A dense simplex method for small programs, and for solves that restart from a known vertex.

A call to HiGHS costs about 200 µs, and a restart here a few pivots. The variables are the n items
and then the m rows' activities, each between its bounds. A vertex is a `side` for each variable:
-1 at its lower bound, 1 at its upper bound, and 0 when it is one of the m basic ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_in_place
from siolib.solvers.matrices import Constraints
from siolib.solvers.multipliers import PIVOT_TOLERANCE, pivot

GAIN_TOLERANCE = 1e-12
MOST_ENTRIES = 5000  # of a matrix that is solved from scratch
LEAST_RATIO = 1e-3  # between two entries of a row, or two items' ranges


class Boxed(NamedTuple):
    """T programs as low <= (x, rows @ x) <= high, with rows of length one or zero."""

    rows: Floats  # (T, m, n), or (1, m, n) when shared
    low: Floats  # (T, n + m)
    high: Floats

    @classmethod
    def of(cls, constraints: Constraints) -> "Boxed":
        """From constraints with a leading axis T."""
        A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
        shared = all(A.strides[0] == 0 or not A.size for A in (A_ub, A_eq))
        A = np.concatenate([A_ub[:1], A_eq[:1]] if shared else [A_ub, A_eq], axis=1)
        size = np.linalg.norm(A, axis=2)
        size[size == 0] = 1.0
        low = np.hstack([lower, np.hstack([np.full_like(b_ub, -np.inf), b_eq]) / size])
        high = np.hstack([upper, np.hstack([b_ub, b_eq]) / size])
        return cls(*map(np.ascontiguousarray, (A / size[..., None], low, high)))

    def variables(self, x: Floats) -> Floats:
        """(T, n + m): their values at the points x."""
        return np.hstack([x, (self.rows @ x[..., None])[..., 0]])

    def objective(self, weights: Floats) -> Floats:
        """(T, n): the objectives that give the variables these (T, n + m) weights."""
        n = self.rows.shape[2]
        return weights[:, :n] + (weights[:, None, n:] @ self.rows)[:, 0]


class Basis(NamedTuple):
    """The working state of one program. Its basic variables are -tableau @ its nonbasic ones."""

    tableau: Floats  # (m + 1, n); the last row is the objective
    order: Ints  # the variable of each row of the tableau, and then of each column
    value: Floats  # (n + m,)


@compiled
def new_basis(boxed: Boxed) -> Basis:
    _, m, n = boxed.rows.shape
    return Basis(np.empty((m + 1, n)), np.empty(m + 1 + n, np.int64), np.empty(n + m))


@compiled_in_place
def stand_at(boxed: Boxed, t: int, side: Ints, c: Floats, basis: Basis) -> None:
    """Set `basis` to a vertex of program t, with the objective c."""
    tableau, order, value = basis
    rows = boxed.rows[t if len(boxed.rows) > 1 else 0]
    m, n = rows.shape
    for q in range(n):
        for j in range(m):
            tableau[j, q] = -rows[j, q]
        tableau[m, q], order[m + 1 + q] = -c[q], q
    for j in range(m + 1):
        order[j] = n + j
    for j in range(m):
        if side[n + j]:
            column, largest = -1, -1.0
            for q in range(n):
                if not side[order[m + 1 + q]] and abs(tableau[j, q]) > largest:
                    column, largest = q, abs(tableau[j, q])
            pivot(tableau, order, j, column)
    for k in range(n + m):
        value[k] = boxed.high[t, k] if side[k] > 0 else boxed.low[t, k]
    for j in range(m):
        total = 0.0
        for q in range(n):
            total -= tableau[j, q] * value[order[m + 1 + q]]
        value[order[j]] = total


@compiled_in_place
def add_to_objective(basis: Basis, k: int, amount: float) -> bool:
    """Add `amount` times variable k: an item's axis, or a row. Could that move the optimum?"""
    tableau, order, _ = basis
    m, place = len(tableau) - 1, 0
    while order[place] != k:
        place += 1
    if place > m:
        before = tableau[m, place - m - 1]
        tableau[m, place - m - 1] -= amount
        return before * (before - amount) <= GAIN_TOLERANCE
    for q in range(tableau.shape[1]):
        tableau[m, q] += amount * tableau[place, q]
    return True


@compiled_in_place
def optimise(boxed: Boxed, t: int, side: Ints, basis: Basis) -> bool:
    """Pivot to an optimum, in place. If there is none, stop at a vertex and return False."""
    tableau, order, value = basis
    low, high = boxed.low[t], boxed.high[t]
    m, n = len(tableau) - 1, tableau.shape[1]
    for count in range(1000 * (n + m)):
        blands_rule = count > 4 * (n + m)  # slower, but it cannot cycle
        column, entering, best = -1, n + m, GAIN_TOLERANCE
        for q in range(n):
            k = order[m + 1 + q]
            gain = side[k] * tableau[m, q]
            if gain > best and low[k] < high[k] and (k < entering or not blands_rule):
                column, entering, best = q, k, best if blands_rule else gain
        if column < 0:
            return True

        sign = side[entering]
        step, row, fastest = high[entering] - low[entering], -1, 0.0
        for j in range(m):
            k, rate = order[j], sign * tableau[j, column]
            if abs(rate) > PIVOT_TOLERANCE:
                room = max(((high[k] if rate > 0 else low[k]) - value[k]) / rate, 0.0)
                wins_tie = row >= 0 and (k < order[row] if blands_rule else abs(rate) > fastest)
                if room < step or (room == step and wins_tie):
                    step, row, fastest = room, j, abs(rate)
        if step == np.inf:
            return False
        value[entering] -= sign * step
        for j in range(m):
            value[order[j]] += sign * step * tableau[j, column]
        leaving = entering if row < 0 else order[row]
        rises = sign < 0 if row < 0 else sign * tableau[row, column] > 0
        side[entering] = 0
        side[leaving], value[leaving] = (1, high[leaving]) if rises else (-1, low[leaving])
        if row >= 0:
            pivot(tableau, order, row, column)
    raise ArithmeticError("The simplex method cycled on a program; rescale its constraints.")


@compiled
def optima(boxed: Boxed, side: Ints, c: Floats) -> Floats:
    """(T, n) from these vertices, which move, under one row of c or T. Unbounded gives infinity."""
    basis, x = new_basis(boxed), np.empty((len(side), c.shape[1]))
    for t in range(len(side)):
        stand_at(boxed, t, side[t], c[min(t, len(c) - 1)], basis)
        is_bounded = optimise(boxed, t, side[t], basis)
        for i in range(c.shape[1]):
            x[t, i] = basis.value[i] if is_bounded else np.inf
    return x


def solve_from_the_floor(constraints: Constraints, c: Floats) -> Floats | None:
    """Optima for unit objectives (T, n), if the programs are easy, and otherwise None."""
    if (floor := floor_of(constraints)) is None:
        return None
    x = optima(Boxed.of(constraints), np.tile(floor, (len(c), 1)), np.array(c))
    return np.clip(x, constraints.lower, constraints.upper) + 0.0


def floor_of(constraints: Constraints) -> Ints | None:
    """(n + m,) The vertex from which easy programs are solved; None if they are not all easy.

    They are easy when small, bounded, well scaled, and feasible with every item at its lower bound.
    """
    A, b, A_eq, _, lower, upper = constraints
    if issparse(A) or issparse(A_eq):
        return None
    ranges = upper - lower
    if A_eq.size or not 0 < A[:1].size <= MOST_ENTRIES or not np.isfinite(ranges).all():
        return None
    distinct = A[:1] if A.strides[0] == 0 else A
    if not (
        _alike(ranges)
        and _alike(np.abs(distinct))
        and np.all(np.abs(lower) * LEAST_RATIO <= ranges)
    ):
        return None
    if np.any(np.einsum("tmn,tn->tm", A, lower) > b):
        return None
    return np.repeat([-1, 0], A.shape[:0:-1])


def suits_restarts(constraints: Constraints, units: Floats) -> bool:
    """Is this one program small, and are its limits and its items' `units` alike in size?"""
    (A, b), ranges = constraints.rows(), constraints.upper - constraints.lower
    limits = np.abs([*b / np.linalg.norm(A, axis=1).clip(1e-300), *constraints.lower, *ranges])
    is_even = _alike(np.sqrt(limits[np.isfinite(limits)])) and _alike(units**0.75)
    return 0 < A.size <= MOST_ENTRIES and is_even


def _alike(sizes: Floats) -> bool:
    return bool(
        np.all((sizes == 0) | (sizes >= LEAST_RATIO * sizes.max(axis=-1, keepdims=True, initial=0)))
    )
