"""Forward solves of max c·x: a greedy rule for one positive row, and HiGHS for any program."""

from typing import Any, NamedTuple

import highspy
import numpy as np

from siolib.arrays import Bools, Floats, unit
from siolib.errors import InputError

FEASIBILITY_TOLERANCE = 1e-9
TINY = 1e-3


class Constraints(NamedTuple):
    """The feasible set of one program, or of many along a leading axis."""

    A_ub: Floats
    b_ub: Floats
    A_eq: Floats
    b_eq: Floats
    lower: Floats
    upper: Floats

    def rows(self) -> tuple[Floats, Floats]:
        """Inequalities above equalities: the matrix and its right-hand side."""
        return (
            np.concatenate([self.A_ub, self.A_eq], axis=-2),
            np.concatenate([self.b_ub, self.b_eq], axis=-1),
        )


def infeasible(place: str) -> InputError:
    return InputError(f"The program of {place} is infeasible: no x meets all its constraints.")


def is_knapsack(constraints: Constraints) -> bool:
    """Is there one finite row, positive on every item that can vary, and a floor on each item?"""
    if constraints.b_ub.shape[-1] + constraints.b_eq.shape[-1] != 1:
        return False
    A, b = constraints.rows()
    priced = (A[..., 0, :] > 0) | (constraints.lower == constraints.upper)
    return bool(priced.all() and np.isfinite(constraints.lower).all() and np.isfinite(b).all())


def solve_knapsacks(constraints: Constraints, c: Floats) -> tuple[Floats, Bools]:
    """Buy in order of value for money. Returns x, shaped like c, and which rows are feasible."""
    A, b = constraints.rows()
    prices, lower, upper = A[..., 0, :], constraints.lower, constraints.upper
    must_spend = constraints.b_eq.shape[-1] == 1
    room = b - (prices * lower).sum(axis=-1, keepdims=True)
    tolerance = FEASIBILITY_TOLERANCE * np.abs(prices * lower).sum(axis=-1, keepdims=True)
    prices = np.where(lower < upper, prices, 1.0)
    cost = np.where(must_spend | (c > 0), prices * (upper - lower), 0.0)

    order = np.argsort(-c / prices, axis=-1, kind="stable")
    running = np.cumsum(np.take_along_axis(cost, order, axis=-1), axis=-1)
    spent_before = np.zeros_like(cost)
    np.put_along_axis(spent_before, order[:, 1:], running[:, :-1], axis=-1)
    spent = np.clip(room - spent_before, 0.0, cost)
    x = np.where((spent == cost) & (cost > 0), upper, lower + spent / prices)

    feasible = room >= -tolerance
    if must_spend:
        feasible = feasible & (room <= running[:, -1:] * (1 + FEASIBILITY_TOLERANCE) + tolerance)
    return x, np.broadcast_to(feasible[..., 0], len(c))


def _rows_at_size_one(A: Floats, b: Floats) -> tuple[Floats, Floats]:
    size = np.abs(A).max(axis=1, initial=0.0)
    size[size == 0] = 1.0
    return A / size[:, None], b / size


def new_highs() -> Any:
    """A silent HiGHS simplex solver with an empty model, set to maximise."""
    highs = highspy.Highs()
    for option, value in {
        "output_flag": False,
        "solver": "simplex",
        "presolve": "off",  # presolve cannot always tell unbounded from infeasible
        "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
        "dual_feasibility_tolerance": FEASIBILITY_TOLERANCE,
    }.items():
        highs.setOptionValue(option, value)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
    return highs


def add_rows(highs: Any, rows: Any, lower: Floats | float, upper: Floats | float) -> None:
    """Add lower <= rows @ x <= upper, from a dense matrix or a sparse one in CSR form."""
    m = rows.shape[0]
    if isinstance(rows, np.ndarray):
        row, column = np.nonzero(rows)
        starts, values = np.searchsorted(row, np.arange(m)), rows[row, column]
    else:
        starts, column, values = rows.indptr[:-1], rows.indices, rows.data
    highs.addRows(m, np.full(m, lower), np.full(m, upper), len(values), starts, column, values)


def is_solved(highs: Any) -> bool:
    return highs.getModelStatus() == highspy.HighsModelStatus.kOptimal


class Highs:
    """HiGHS's simplex method on one program at a time. Repeated solves start warm."""

    def __init__(self) -> None:
        self._highs = new_highs()

    def load(self, constraints: Constraints, place: str) -> None:
        """Take a new program; `place` names it in errors."""
        A, b = constraints.rows()
        # HiGHS's tolerances are absolute, so tiny items and all rows are brought to size one.
        reach = np.maximum(np.abs(constraints.lower), np.abs(constraints.upper))
        self._offered = reach > 0
        A, b = _rows_at_size_one(A * self._offered, b)
        sizes = np.abs(np.concatenate([b, constraints.lower, constraints.upper]))
        reach = np.minimum(reach, sizes.max(initial=0.0, where=sizes < np.inf))
        self._units = np.where((reach > 0) & (reach < TINY), reach, 1.0)
        if self._units.min() < 1:
            A, b = _rows_at_size_one(A * self._units, b)
        m, n = A.shape
        floor = np.where(np.arange(m) < len(constraints.b_ub), -np.inf, b)
        self._highs.clearModel()
        self._highs.addVars(n, constraints.lower / self._units, constraints.upper / self._units)
        add_rows(self._highs, A, floor, b)
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self._columns = np.arange(n, dtype=np.int32)
        self._place = place

    def solve(self, c: Floats) -> Floats | None:
        """An optimal vertex, or None when the program is unbounded under c."""
        status = highspy.HighsModelStatus
        c = unit(c * self._units * self._offered)
        if (outcome := self._run(c)) not in (status.kOptimal, status.kUnbounded):
            self._highs.clearSolver()
            if self._run(np.zeros_like(c)) == status.kInfeasible:
                raise infeasible(self._place)
            outcome = self._run(c)  # from a feasible basis the answer is definite
        if outcome == status.kOptimal:
            return self._units * self._highs.getSolution().col_value + 0.0  # no negative zeros
        if outcome in (status.kUnbounded, status.kUnboundedOrInfeasible):
            return None
        raise InputError(
            f"HiGHS could not solve the program of {self._place} ({outcome.name}). "
            "Rescale items whose units differ by many orders of magnitude."
        )

    def _run(self, c: Floats) -> highspy.HighsModelStatus:
        self._highs.changeColsCost(len(c), self._columns, c)
        self._highs.run()
        return self._highs.getModelStatus()
