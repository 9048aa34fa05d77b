"""A dense simplex method for small programs, and for solves that restart from a known vertex.

A call to HiGHS costs about 200 µs, and a solve here a few pivots. The variables are the n items
and then the m rows' activities, each between its bounds. A vertex is a `side` for each variable:
-1 at its lower bound, 1 at its upper bound, and 0 when it is one of the m basic ones.
"""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled, compiled_in_place
from siolib.base.errors import InputError
from siolib.solvers.matrices import Constraints, is_shared
from siolib.solvers.multipliers import CYCLED, PIVOT_TOLERANCE, pivot

GAIN_TOLERANCE = 1e-12
MISS_TOLERANCE = 1e-11  # by which a vertex may miss a bound, as a share of its largest value
ROUNDING = 1e-15  # a share of the largest that is only the rounding error of a zero


class Boxed(NamedTuple):
    """T programs as low <= (x, rows @ x) <= high, with rows of length one or zero."""

    rows: Floats  # (T, m, n), or (1, m, n) when shared
    low: Floats  # (T, n + m)
    high: Floats

    @classmethod
    def of(cls, constraints: Constraints, norm: float = 2) -> "Boxed":
        """From dense constraints with a leading axis T. Rows are measured by this norm."""
        A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
        count = 1 if is_shared(A_ub) and is_shared(A_eq) else None
        A = np.hstack([A_ub[:count], A_eq[:count]])
        size = np.linalg.norm(A, norm, axis=2)
        size[size == 0] = 1.0
        low = np.hstack([lower, np.hstack([np.full_like(b_ub, -np.inf), b_eq]) / size])
        high = np.hstack([upper, np.hstack([b_ub, b_eq]) / size])
        return cls(*map(np.ascontiguousarray, (A / size[..., None], low, high)))

    def is_well_scaled(self) -> Bools:
        """(T,) Are a program's entries, columns and limits alike enough for fixed tolerances?"""
        entries = abs(self.rows)
        limits = abs(np.hstack([self.low, self.high]))
        limits[np.isinf(limits)] = 0.0
        are_even = np.all((entries < ROUNDING) | (entries > 1e-7), axis=(1, 2))
        return are_even & _alike(entries.max(axis=1, initial=0), 1e-4) & _alike(limits, 1e-6)

    def optima(self, side: Ints, c: Floats) -> Floats:
        """`optima` of each program."""
        return optima(self, np.arange(len(side)), side, c)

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
        tableau[m, q] = -c[q]
        order[m + 1 + q] = q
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
    m = len(tableau) - 1
    place = 0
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

        # The nonbasic variable that gains fastest enters.
        column, entering = -1, n + m
        best = GAIN_TOLERANCE
        for q in range(n):
            k = order[m + 1 + q]
            gain = side[k] * tableau[m, q]
            if gain > best and low[k] < high[k] and (k < entering or not blands_rule):
                column, entering = q, k
                best = best if blands_rule else gain
        if column < 0:
            return True

        # It moves until it meets its other bound, or the variable of `row` meets one.
        sign = side[entering]
        step = high[entering] - low[entering]
        row, fastest = -1, 0.0
        for j in range(m):
            k = order[j]
            rate = sign * tableau[j, column]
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
    raise InputError(CYCLED)


@compiled
def make_feasible(boxed: Boxed, side: Ints) -> None:
    """Phase one: move each row of `side` in place to a vertex that is feasible, or else to zeros.

    A variable beyond a bound is pushed towards it, and may go no further. Unless the program is
    infeasible, each such round brings one more of them in.
    """
    rows, low, high = boxed
    relaxed = Boxed(rows, low.copy(), high.copy())
    basis = new_basis(boxed)
    push = np.zeros(side.shape[1])
    for t in range(len(side)):
        if not side[t].any():
            continue
        for _ in range(len(push) + 1):
            stand_at(boxed, t, side[t], np.zeros(rows.shape[2]), basis)
            tolerance = MISS_TOLERANCE * np.abs(basis.value).max()
            for k, value in enumerate(basis.value):
                if value < low[t, k] - tolerance:
                    push[k], relaxed.low[t, k], relaxed.high[t, k] = 1, -np.inf, low[t, k]
                elif value > high[t, k] + tolerance:
                    push[k], relaxed.low[t, k], relaxed.high[t, k] = -1, high[t, k], np.inf
                else:
                    push[k], relaxed.low[t, k], relaxed.high[t, k] = 0, low[t, k], high[t, k]
                add_to_objective(basis, k, push[k])
            if not push.any():
                break
            optimise(relaxed, t, side[t], basis)
            for k in range(len(push)):
                side[t, k] *= -1 if push[k] else 1  # a relaxed upper bound is a true lower one
        else:
            side[t] = 0


@compiled
def optima(boxed: Boxed, programs: Ints, side: Ints, c: Floats) -> Floats:
    """For each of `programs`, from its row of `side`, which moves, under its row of c or the only.

    An unbounded program gives infinity, and a row of `side` that is all zeros gives NaN.
    """
    basis = new_basis(boxed)
    x = np.full((len(side), c.shape[1]), np.nan)
    for s, t in enumerate(programs):
        if side[s].any():
            stand_at(boxed, t, side[s], c[s % len(c)], basis)
            is_bounded = optimise(boxed, t, side[s], basis)
            for i in range(c.shape[1]):
                value = min(max(basis.value[i], boxed.low[t, i]), boxed.high[t, i])
                x[s, i] = value + 0.0 if is_bounded else np.inf
    return x


def _alike(sizes: Floats, least_ratio: float) -> Bools:
    """For each row: is every size either zero, or at least this share of the largest?"""
    largest = sizes.max(axis=1, keepdims=True)
    return np.all((sizes <= ROUNDING * largest) | (sizes >= least_ratio * largest), axis=1)
