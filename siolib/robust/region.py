"""Linear programs over a cone of objectives with very many rows, few of which matter."""

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, unit
from siolib.solvers.highs import add_rows, is_solved, new_highs

ROOM = 1e-7  # the least margin that counts as an interior
BOX, BEYOND = 1e7, 1e3  # in units of the anchor: where variables stop, and what counts as no limit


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
