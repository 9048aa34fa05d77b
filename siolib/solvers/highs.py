"""HiGHS, which solves any program: max c·x."""

from typing import Any

import highspy
import numpy as np

from siolib.base.arrays import Floats, unit
from siolib.base.errors import InputError
from siolib.solvers.matrices import Constraints, Matrix, largest, scaled

FEASIBILITY_TOLERANCE = 1e-9
TINY = 1e-3


def _row_sizes(A: Matrix) -> Floats:
    size = largest(abs(A))
    return np.where(size > 0, size, 1.0)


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
        (A, b), (_, b_ub, _, _, lower, upper) = constraints.rows(), constraints
        # HiGHS's tolerances are absolute, so tiny items and all rows are brought to size one.
        reach = np.maximum(np.abs(lower), np.abs(upper))
        self._offered = reach > 0
        size = _row_sizes(A := scaled(A, columns=self._offered.astype(float)))
        A, b = scaled(A, size), b / size
        sizes = np.abs(np.concatenate([b, lower, upper]))
        reach = np.minimum(reach, sizes.max(initial=0.0, where=sizes < np.inf))
        self._units = np.where((reach > 0) & (reach < TINY), reach, 1.0)
        if self._units.min() < 1:
            size = _row_sizes(A := scaled(A, columns=self._units))
            A, b = scaled(A, size), b / size
        m, n = A.shape
        floor = np.where(np.arange(m) < len(b_ub), -np.inf, b)
        self._columns, self._place = np.arange(n, dtype=np.int32), place
        self._highs.clearModel()
        self._highs.addVars(n, lower / self._units, upper / self._units)
        add_rows(self._highs, A, floor, b)
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)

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


def infeasible(place: str) -> InputError:
    return InputError(f"The program of {place} is infeasible: no x meets all its constraints.")
