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
from siolib.cones.facets import SparseRows, natural_units, row_times
from siolib.solvers.matrices import lengths, scaled

ROWS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Tally:
    """K cones, each with one row or more, and the decisions that each stands for."""

    normals: csr_array  # (N, n) unit inward normals, cone by cone
    start: Ints  # (K + 1,) where each cone's rows begin
    weight: Ints  # (K,) how many decisions have each cone
    units: Floats | None = None  # of the coefficients, if the facets are not to say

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
        units = natural_units(self.normals) if self.units is None else self.units
        normals = scaled(self.normals, columns=units)
        normals.data /= lengths(normals).repeat(np.diff(normals.indptr))
        return units, replace(self, normals=normals)

    def essential_rows(self, cones: Bools) -> csr_array:
        """Rows that bound the same set as all those of these cones do, and are far fewer."""
        wanted = np.flatnonzero(cones.repeat(np.diff(self.start)))
        kept = wanted[:0]
        for start in range(0, len(wanted), ROWS_AT_ONCE):
            kept = np.append(kept, wanted[start : start + ROWS_AT_ONCE])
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


def _essential(rows: csr_array) -> Bools:
    """Leave out repeats, and among rows in one quadrant of two items all but the outer two."""
    sizes = np.diff(rows.indptr)
    keep = np.zeros(len(sizes), bool)

    short = np.flatnonzero(sizes <= 2)
    ends = rows.indptr[short], rows.indptr[short + 1] - 1
    half_axis, other_half = (2.0 * rows.indices[e] + (rows.data[e] > 0) for e in ends)
    quadrant = half_axis * 2 * rows.shape[1] + other_half
    slopes = pd.Series(rows.data[ends[0]] / rows.data[ends[1]], short).groupby(quadrant, sort=False)
    keep[slopes.idxmin()] = keep[slopes.idxmax()] = True

    # Equal rows have equal products with a vector of unrelated numbers, and others do not.
    long = np.flatnonzero(sizes > 2)
    probe = np.random.default_rng(0).standard_normal(rows.shape[1])
    keep[long[np.unique((rows @ probe)[long].round(13), return_index=True)[1]]] = True
    return keep
