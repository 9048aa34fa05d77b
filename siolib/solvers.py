"""Forward solves of max c·x: a greedy rule for one positive row, HiGHS for everything else."""

from typing import NamedTuple

import highspy
import numpy as np

from siolib.arrays import Bools, Floats, unit
from siolib.errors import InputError

FEASIBILITY_TOLERANCE = 1e-9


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


class Highs:
    """HiGHS's simplex method on one program at a time. Repeated solves start warm."""

    def __init__(self) -> None:
        self._highs = highspy.Highs()
        for option, value in {
            "output_flag": False,
            "solver": "simplex",
            "presolve": "off",  # presolve cannot always tell unbounded from infeasible
            "primal_feasibility_tolerance": FEASIBILITY_TOLERANCE,
            "dual_feasibility_tolerance": FEASIBILITY_TOLERANCE,
        }.items():
            self._highs.setOptionValue(option, value)  # type: ignore[call-overload]

    def load(self, constraints: Constraints, place: str) -> None:
        """Take a new program; `place` names it in errors."""
        A, b = constraints.rows()
        size = np.abs(A).max(axis=1, initial=0.0)
        size[size == 0] = 1.0
        A, b = A / size[:, None], b / size  # HiGHS's tolerances are absolute
        m, n = A.shape
        row, column = np.nonzero(A)
        floor = np.where(np.arange(m) < len(constraints.b_ub), -np.inf, b)
        self._highs.clearModel()
        self._highs.addVars(n, constraints.lower, constraints.upper)
        starts = np.searchsorted(row, np.arange(m))
        self._highs.addRows(m, floor, b, len(row), starts, column, A[row, column])
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        self._columns = np.arange(n, dtype=np.int32)
        self._place = place

    def solve(self, c: Floats) -> Floats | None:
        """An optimal vertex, or None when the program is unbounded under c."""
        status = highspy.HighsModelStatus
        outcome = self._run(unit(c))
        if outcome == status.kOptimal:
            return np.array(self._highs.getSolution().col_value) + 0.0  # no negative zeros
        if outcome == status.kUnbounded:
            return None
        self._highs.clearSolver()
        if self._run(np.zeros_like(c)) == status.kInfeasible:
            raise infeasible(self._place)
        outcome = self._run(unit(c))  # from a feasible basis the answer is definite
        if outcome == status.kOptimal:
            return np.array(self._highs.getSolution().col_value) + 0.0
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
