"""HiGHS, which solves any program: max c·x."""

from typing import Any

import highspy
import numpy as np
from scipy.sparse import hstack, issparse

from siolib.base.arrays import Floats, unit
from siolib.base.errors import InputError
from siolib.solvers.matrices import Constraints, Matrix, even_columns, largest, scaled

FEASIBILITY_TOLERANCE = 1e-9
CHECKED = 1e-6  # the relative error that a solution may have
ORDINARY = 1e3  # items whose sizes are within this factor of one are left as they are
RESCALE_HINT = "Rescale items and rows whose units differ by many orders of magnitude."


def _row_sizes(A: Matrix) -> Floats:
    size = largest(abs(A))
    return np.where(size > 0, size, 1.0)


def item_units(A: Matrix, b: Floats, reach: Floats) -> Floats:
    """A size for each item's quantity, since HiGHS's tolerances are absolute."""
    amounts = np.where(np.isfinite(b), b, 0.0)[:, None]
    sizes = even_columns(hstack([A, amounts]) if issparse(A) else np.hstack([A, amounts]))
    units, is_unused = sizes[:-1] / sizes[-1], abs(A).sum(axis=0) == 0
    units = np.where((reach > 0) & ((reach < units) | is_unused), reach, units)
    return np.where((units < 1 / ORDINARY) | ((units > ORDINARY) & (units < np.inf)), units, 1.0)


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
        self._offered = (lower != 0) | (upper != 0)
        A = scaled(A, columns=self._offered.astype(float))
        self.units = item_units(A, b, np.maximum(np.abs(lower), np.abs(upper)))
        size = _row_sizes(A := scaled(A, columns=self.units))
        A, b = scaled(A, size), b / size
        m, n = A.shape
        floor = np.where(np.arange(m) < len(b_ub), -np.inf, b)
        self._columns, self._place = np.arange(n, dtype=np.int32), place
        self._highs.clearModel()
        lower, upper = lower / self.units, upper / self.units
        self._program = A, np.append(lower, floor), np.append(upper, b)
        self._highs.addVars(n, lower, upper)
        add_rows(self._highs, A, floor, b)
        self._highs.changeObjectiveSense(highspy.ObjSense.kMaximize)

    def solve(self, c: Floats) -> Floats | None:
        """An optimal vertex, or None when the program is unbounded under c."""
        status = highspy.HighsModelStatus
        c = unit(c * self.units * self._offered)
        if (outcome := self._run(c)) not in (status.kOptimal, status.kUnbounded):
            self._highs.clearSolver()
            if self._run(np.zeros_like(c)) == status.kInfeasible:
                raise infeasible(self._place)
            outcome = self._run(c)  # from a feasible basis the answer is definite
        solution = self._highs.getSolution()
        if outcome == status.kOptimal and self._is_optimal(c, solution):
            return self.units * solution.col_value + 0.0  # no negative zeros
        if outcome in (status.kUnbounded, status.kUnboundedOrInfeasible):
            return None
        raise unreliable(self._place)

    def _is_optimal(self, c: Floats, solution: Any) -> bool:
        """Feasible, and no reduced cost gains. Each is judged beside the size of its own terms."""
        (A, low, high), x, y = self._program, np.array(solution.col_value), solution.row_dual
        values, sizes = np.append(x, A @ x), np.append(np.abs(x), abs(A) @ np.abs(x))
        room = CHECKED * sizes + 10 * FEASIBILITY_TOLERANCE
        reduced = c - y @ A
        least = CHECKED * (np.abs(c) + np.abs(y) @ abs(A)) + 10 * FEASIBILITY_TOLERANCE
        gains = np.append(reduced * (np.abs(reduced) > least), y * (np.abs(y) > least.max()))
        can_rise, can_fall = values < high - room, values > low + room
        is_feasible = np.all((values >= low - room) & (values <= high + room))
        return bool(is_feasible and not np.any((gains > 0) & can_rise | (gains < 0) & can_fall))

    def _run(self, c: Floats) -> highspy.HighsModelStatus:
        self._highs.changeColsCost(len(c), self._columns, c)
        self._highs.run()
        return self._highs.getModelStatus()


def unreliable(place: str) -> InputError:
    return InputError(f"HiGHS could not solve the program of {place} reliably. {RESCALE_HINT}")


def infeasible(place: str) -> InputError:
    return InputError(f"The program of {place} is infeasible: no x meets all its constraints.")
