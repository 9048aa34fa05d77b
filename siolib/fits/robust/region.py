"""The objectives that explain the same decisions: their middle, and how far they range.

They form a cone with very many rows, few of which matter.
"""

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.facets import SparseRows
from siolib.solvers.highs import add_rows, is_solved, new_highs

MOST_STEPS = 80
DAMPING = 0.25  # weights that took their whole step would swing to and fro for ever
# For each item, shared evenly by all rows. Leverage, which adds 1, would rest on too few alone.
SPREAD_WEIGHT = 3.0
ROOM = 1e-7  # the least margin that counts as an interior
BOX, BEYOND = 1e7, 1e3  # in units of the anchor: where variables stop, and what counts as no limit


def centre(rows: csr_array, c: Floats) -> Floats:
    """The centre of {c: rows @ c > 0}, from a unit vector c inside it.

    Any point of it fits the data equally well, and its middle predicts best. The plain analytic
    centre is pushed aside by thousands of redundant rows, so a row's weight grows with its
    leverage, which leads towards the centre of the largest ellipsoid within the set.

    Newton's method maximises Σ w log(v·c) - |c|²/2, whose last term settles what no row bounds.
    """
    n, count = len(c), rows.shape[0]
    arrays, columns = SparseRows.of(rows), rows.T
    c, weight = c * np.sqrt(n), np.full(count, n / count)
    for _ in range(MOST_STEPS):
        slack, hessian = rows @ c, np.eye(n)
        _add_squares(*arrays, weight / slack**2, hessian)
        hessian += 1e-13 * np.diag(hessian.diagonal())  # a start at the very edge is near singular
        inverse = np.linalg.inv(hessian).astype(float)
        step = inverse @ (columns @ (weight / slack) - c)
        change = rows @ step / slack
        c = c + step / max(-2 * change.min(), 1)  # no row loses more than half its slack
        if np.abs(change).max() < 0.02:
            break
        reach = np.zeros(count)
        _add_forms(*arrays, inverse, reach)
        wanted = weight * np.maximum(reach, 0) / slack**2 + SPREAD_WEIGHT * n / count
        weight += DAMPING * (wanted - weight)
    return unit(c)


@compiled_in_place
def _add_squares(entries: Ints, item: Ints, value: Floats, weight: Floats, total: Floats) -> None:
    """total += Σ weight v v'."""
    for row in range(len(weight)):
        for e in range(entries[row], entries[row + 1]):
            for f in range(entries[row], entries[row + 1]):
                total[item[e], item[f]] += weight[row] * value[e] * value[f]


@compiled_in_place
def _add_forms(entries: Ints, item: Ints, value: Floats, matrix: Floats, forms: Floats) -> None:
    """forms += v' matrix v for each row v."""
    for row in range(len(forms)):
        for e in range(entries[row], entries[row + 1]):
            for f in range(entries[row], entries[row + 1]):
                forms[row] += matrix[item[e], item[f]] * value[e] * value[f]


class Region:
    """{x: rows @ x >= 0, lower <= x <= upper}. HiGHS is given a row only once it is violated."""

    def __init__(self, rows: csr_array, lower: Floats, upper: Floats, near: Floats) -> None:
        self._rows, self._n = rows, len(lower)
        self._given = np.zeros(rows.shape[0], dtype=bool)
        self._highs = new_highs()
        self._highs.addVars(self._n, lower, upper)
        self._give(rows @ near, np.inf)
        self._checked = np.full(self._n, np.nan)

    def require_zero(self, rows: Floats) -> None:
        add_rows(self._highs, rows, 0.0, 0.0)

    def peak(self, objective: Floats, enough: float = -np.inf) -> Floats | None:
        """The x that maximises objective·x; None if that is at most `enough`, or is not found."""
        self._highs.changeColsCost(self._n, np.arange(self._n, dtype=np.int32), objective)
        while True:
            self._highs.run()
            x = np.array(self._highs.getSolution().col_value)
            if not is_solved(self._highs) or objective @ x <= enough:
                return None
            if np.allclose(x, self._checked, 1e-12, 1e-12) or not self._give(self._rows @ x, -1e-9):
                self._checked = x
                return x

    def _give(self, slack: Floats, below: float) -> bool:
        wanted = np.flatnonzero((slack < below) & ~self._given)
        if len(wanted) > (most := 3 * self._n):
            wanted = wanted[np.argpartition(slack[wanted], most)[:most]]
        self._given[wanted] = True
        add_rows(self._highs, self._rows[wanted], 0.0, np.inf)
        return len(wanted) > 0


def interior_point(rows: csr_array, near: Floats) -> Floats | None:
    """A unit vector c with rows @ c > 0, if there is one."""
    with_margin = scipy.sparse.hstack([rows, -np.ones((rows.shape[0], 1))], format="csr")
    box = np.ones(len(near) + 1)
    x = Region(with_margin, -box, box, np.append(near, 0)).peak(np.append(0 * near, 1), ROOM)
    return None if x is None else unit(x[:-1])


def ranges_alone(rows: csr_array, c: Floats) -> Floats:
    """(2, n): how far each coefficient can go down and up while the others stay as they are."""
    entries = rows.tocoo()
    steps, rising = -(rows @ c)[entries.row] / entries.data, entries.data < 0
    down, up = np.full(len(c), -np.inf), np.full(len(c), np.inf)
    np.maximum.at(down, entries.col[~rising], steps[~rising])
    np.minimum.at(up, entries.col[rising], steps[rising])
    return c + np.array([down, up])


def ranges_together(rows: csr_array, c: Floats, anchor: int, zero: Floats) -> Floats:
    """(2, n): the same while only c[anchor] stays as it is, and zero @ c stays 0."""
    size, n = abs(c[anchor]), len(c)
    lower, upper = np.full(n, -BOX), np.full(n, BOX)
    lower[anchor] = upper[anchor] = np.sign(c[anchor])
    region = Region(rows, lower, upper, c)
    region.require_zero(zero)
    ends = np.empty((2, n))
    for side, sign in enumerate((-1, 1)):
        # Where rows only compare pairs of items, one point is extreme for all of them at once.
        # Each later program then starts at its answer.
        region.peak(np.full(n, 1.0 * sign))
        for i in range(n):
            x = region.peak(sign * np.eye(1, n, i)[0])
            limited = x is not None and sign * x[i] < max(BEYOND, 10 * abs(c[i]) / size)
            ends[side, i] = x[i] * size if x is not None and limited else sign * np.inf
    return ends
