"""Many cones as one sparse matrix of inequalities v·c > 0, so that counting is one product."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.cone import TIE_TOLERANCE
from siolib.cones.facets import SparseRows, row_times
from siolib.solvers.matrices import blocks

ROWS_SAMPLED = 300_000  # for typical sizes
ROWS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Tally:
    """K cones, each with one row or more.

    Attributes:
        normals: (N, n) unit inward normals, cone by cone.
        start: (K + 1,) where each cone's rows begin.
        weight: (K,) how many decisions have each cone.
    """

    normals: csr_array
    start: Ints
    weight: Ints

    @property
    def n(self) -> int:
        return self.normals.shape[1]

    @cached_property
    def rows(self) -> SparseRows:
        return SparseRows.of(self.normals)

    def margins(self, c: Floats) -> Floats:
        """(K,) for a unit vector c."""
        return np.minimum.reduceat(self.normals @ c, self.start[:-1])

    def explained(self, c: Floats) -> Bools:
        """(K,) Strictly, since on closed cones a vector that ties everything would win."""
        return self.margins(c) > TIE_TOLERANCE

    def explained_in_any_units(self, c: Floats) -> Bools:
        """`explained`, where a coefficient that is tiny only through its unit is not a tie."""
        units, natural = self.natural
        return natural.explained(unit(c / units))

    def holding(self, k: int, points: Floats) -> Ints:
        """Which of the unit points (n, S) lie in the closed cone k?"""
        left = np.arange(points.shape[1], dtype=np.uint32)
        count = _sift(self.rows, self.start[k], self.start[k + 1], points, left)
        return left[:count].astype(np.int64)

    def count(self, c: Floats) -> int:
        return int(self.weight @ self.explained(c))

    def only(self, cones: Bools) -> "Tally":
        sizes = np.diff(self.start)
        start = np.append(0, np.cumsum(sizes[cones]))
        return Tally(self.normals[np.repeat(cones, sizes)], start, self.weight[cones])

    @cached_property
    def natural(self) -> tuple[Floats, "Tally"]:
        """Natural units, and the same cones for the objective c / units."""
        units, rows = self._natural_units(), self.normals
        values = rows.data * units[rows.indices]
        for part in blocks(rows.shape[0], 2):
            entries = rows.indptr[part.start : part.stop + 1]
            own = values[entries[0] : entries[-1]]
            squares = np.add.reduceat(own**2, entries[:-1] - entries[0])
            own /= np.repeat(np.sqrt(squares), np.diff(entries))
        normals = csr_array((values, rows.indices, rows.indptr), rows.shape)
        return units, replace(self, normals=normals)

    def _natural_units(self) -> Floats:
        """(n,) A size for each coefficient under which a row's entries are alike in size.

        With one budget row these are the typical prices, so grams and tonnes get the same search.
        """
        sizes = np.diff(self.normals.indptr)
        chosen = sizes > 1
        if (count := np.count_nonzero(chosen)) > ROWS_SAMPLED:
            chosen &= np.random.default_rng(0).random(len(sizes), np.float32) < ROWS_SAMPLED / count
        trades, sizes, log_units = self.normals[chosen], sizes[chosen], np.zeros(self.n)
        if not len(sizes):
            return np.ones(self.n)
        logs, uses = np.log(np.abs(trades.data)), np.bincount(trades.indices, minlength=self.n)
        for _ in range(30):
            entries = logs + log_units[trades.indices]
            entries -= np.repeat(np.add.reduceat(entries, trades.indptr[:-1]) / sizes, sizes)
            step = np.bincount(trades.indices, entries, self.n) / np.maximum(uses, 1)
            log_units -= step
            if np.abs(step).max() < 0.05:
                break
        return np.exp(log_units)

    def essential_rows(self, cones: Bools) -> csr_array:
        """Rows that bound the same set as all those of these cones do, and are far fewer."""
        wanted, kept = np.repeat(cones, np.diff(self.start)), np.arange(0)
        for part in range(0, len(wanted), ROWS_AT_ONCE):
            kept = np.append(kept, part + np.flatnonzero(wanted[part : part + ROWS_AT_ONCE]))
            if len(kept):
                kept = kept[_essential(self.normals[kept])]
        return self.normals[kept]


@compiled_in_place
def _sift(rows: SparseRows, first: int, stop: int, points: Floats, left: NDArray[np.uint32]) -> int:
    """Move the points that pass these rows to the front, and count them. A row drops about half."""
    count = len(left)
    for row in range(first, stop):
        passed = 0
        for point in left[:count]:
            left[passed] = point
            passed += row_times(rows, row, points[:, point]) >= -TIE_TOLERANCE
        count = passed
    return count


def _essential(rows: csr_array) -> Ints:
    """Leave out repeats, and among rows in one quadrant of two items all but the outer two."""
    sizes, head = np.diff(rows.indptr), rows.indptr[:-1]
    short, long = np.flatnonzero(sizes <= 2), np.flatnonzero(sizes > 2)
    one, other = head[short], head[short] + sizes[short] - 1
    half_axis, other_half = (
        2 * rows.indices[e].astype(int) + (rows.data[e] > 0) for e in (one, other)
    )
    quadrant, quadrants = pd.factorize(half_axis * 2 * rows.shape[1] + other_half)
    slope, keep = np.abs(rows.data[one] / rows.data[other]), np.zeros(len(sizes), dtype=bool)
    for signed in (slope, -slope):
        most, outer = np.full(len(quadrants), -np.inf), np.empty(len(quadrants), np.int64)
        np.maximum.at(most, quadrant, signed)
        at_most = signed == most[quadrant]
        outer[quadrant[at_most]] = short[at_most]
        keep[outer] = True
    # Equal rows have equal products with a vector of unrelated numbers, and others do not.
    probe = np.random.default_rng(0).standard_normal(rows.shape[1])
    keep[long[np.unique((rows @ probe)[long].round(13), return_index=True)[1]]] = True
    return np.flatnonzero(keep)
