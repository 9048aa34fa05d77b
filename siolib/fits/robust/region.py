"""The objectives that explain the same decisions: their middle, and how far they range.

They form a cone with very many rows, few of which matter.
"""

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.facets import SparseRows, add_square, row_times
from siolib.solvers.highs import add_rows, maximise, new_highs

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
    count, n = rows.shape
    sparse_rows = SparseRows.of(rows)
    columns = rows.T
    weight = np.full(count, n / count)
    c = c * n**0.5
    for _ in range(MOST_STEPS):
        slack = rows @ c
        hessian = np.eye(n)
        _add_squares(sparse_rows, weight / slack**2, hessian)
        hessian.flat[:: n + 1] *= 1 + 1e-13  # a start at the very edge is near singular
        inverse = np.linalg.inv(hessian).astype(float)
        step = inverse @ (columns @ (weight / slack) - c)
        change = rows @ step / slack
        c += step / max(-2 * change.min(), 1)  # no row loses more than half its slack
        if abs(change).max() < 0.02:
            break
        forms = np.zeros(count)
        _add_forms(sparse_rows, inverse, forms)
        leverage = weight * forms.clip(0) / slack**2
        weight += DAMPING * (leverage + SPREAD_WEIGHT * n / count - weight)
    return unit(c)


@compiled_in_place
def _add_squares(rows: SparseRows, weight: Floats, total: Floats) -> None:
    for row in range(len(weight)):
        add_square(rows, row, weight[row], total)


@compiled_in_place
def _add_forms(rows: SparseRows, matrix: Floats, forms: Floats) -> None:
    """forms += v' matrix v for each row v."""
    for row in range(len(forms)):
        for e in range(rows.entries[row], rows.entries[row + 1]):
            forms[row] += rows.value[e] * row_times(rows, row, matrix[rows.item[e]])


class Region:
    """{x: rows @ x >= 0, lower <= x <= upper}. HiGHS is given a row only once it is violated."""

    def __init__(self, rows: csr_array, lower: Floats, upper: Floats, near: Floats) -> None:
        """It starts with the rows that are tightest at `near`."""
        self.highs = new_highs(lower, upper)
        self._rows = rows
        self._given = np.zeros(rows.shape[0], bool)
        self._last_peak = np.nan * near  # it need not be checked again
        self._give(near, np.inf)

    def peak(self, objective: Floats, enough: float = -np.inf) -> Floats | None:
        """The x that maximises objective·x; None if that is at most `enough`, or there is no x."""
        while (x := maximise(self.highs, objective)) is not None and objective @ x > enough:
            if np.allclose(x, self._last_peak, 1e-12, 1e-12) or not self._give(x, -1e-9):
                self._last_peak = x
                return x
        return None

    def _give(self, x: Floats, below: float) -> bool:
        """Pass on the worst new rows among those that are below this at x. Were there any?"""
        slack = self._rows @ x
        wanted = np.flatnonzero((slack < below) & ~self._given)
        wanted = wanted[slack[wanted].argsort()[: 3 * len(x)]]
        self._given[wanted] = True
        add_rows(self.highs, self._rows[wanted], 0.0, np.inf)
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
    is_ceiling = 1 * (entries.data < 0)
    room = np.full((2, len(c)), np.inf)
    np.minimum.at(room, (is_ceiling, entries.col), (rows @ c)[entries.row] / abs(entries.data))
    return c + room * [[-1], [1]]


def ranges_together(rows: csr_array, c: Floats, anchor: int, zero: Floats) -> Floats:
    """(2, n): the same while only c[anchor] stays as it is, and zero @ c stays 0."""
    n = len(c)
    size = abs(c[anchor])
    box = np.full((2, n), [[-BOX], [BOX]])
    ends = box * np.inf
    box[:, anchor] = c[anchor] / size
    region = Region(rows, box[0], box[1], c)
    add_rows(region.highs, zero, 0.0, 0.0)
    far = np.maximum(BEYOND, 10 * abs(c) / size)
    for side, sign in enumerate((-1, 1)):
        # Where rows only compare pairs of items, one point is extreme for all of them at once.
        # Each later program then starts at its answer.
        region.peak(sign * np.ones(n))
        is_open = np.zeros(n, bool)  # one point can show that of many
        for i in range(n):
            if not is_open[i] and (x := region.peak(sign * np.eye(1, n, i)[0])) is not None:
                is_open |= sign * x >= far
                ends[side, i] = sign * np.inf if is_open[i] else x[i] * size
    return ends
