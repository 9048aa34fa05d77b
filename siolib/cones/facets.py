"""Cones as inequalities. A facet with the unit inward normal v says that v·c >= 0 in its cone."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled_in_place, compiled_inline
from siolib.solvers.matrices import even_columns

NOISE = 1e-12  # what rounding leaves of an exact zero in a unit normal
ROWS_SAMPLED = 300_000  # for typical sizes


class Facets(NamedTuple):
    """The facets of some decisions' cones, as `Cones.list_facets` gives them.

    A decision's rows are consecutive, but the decisions come in no order. A listed decision has
    no row if every objective gives it.

    Attributes
    ----------
    normals : csr_array of shape (N, n)
        Unit inward normals.
    owner : ndarray of shape (N,)
        The decision of each row.
    equality : ndarray of shape (N,)
        0 for a true facet. The cone of a decision that is not at a vertex is flat, and each of its
        equalities is two opposed rows, marked 1 and -1.
    unlisted : ndarray
        The decisions whose cones have too many facets, or are known only through a solver.
    """

    normals: csr_array
    owner: Ints
    equality: NDArray[np.int8]
    unlisted: Ints = np.arange(0)

    @classmethod
    def of(cls, normals: csr_array, owner: Ints) -> "Facets":
        """Rows of which none is an equality."""
        return cls(normals, owner, np.zeros(len(owner), np.int8))

    @classmethod
    def joined(cls, parts: Iterable["Facets"]) -> "Facets":
        normals, *labels = zip(*parts, strict=True)
        return cls(vstack(normals, format="csr"), *map(np.concatenate, labels))

    def slacks(self, points: Floats) -> Floats:
        """(N,) Each row times its own decision's point, among `points` (T, n)."""
        normals = self.normals
        row = np.arange(len(self.owner)).repeat(np.diff(normals.indptr))
        terms = normals.data * points[self.owner[row], normals.indices]
        return np.bincount(row, terms, len(self.owner)).astype(float, copy=False)


def sparse_normals(normals: Floats) -> csr_array:
    """Unit normals, without what rounding left of their zeros."""
    return csr_array(np.where(np.abs(normals) > NOISE, normals, 0.0))


def natural_units(normals: csr_array) -> Floats:
    """(n,) A size for each coefficient under which a facet's entries are alike in size.

    With one budget row these are the typical prices, so grams and tonnes are treated alike.
    """
    trades = np.flatnonzero(np.diff(normals.indptr) > 1)
    if len(trades) > ROWS_SAMPLED:
        trades = np.random.default_rng(0).choice(trades, ROWS_SAMPLED)
    return even_columns(normals[trades])


class SparseRows(NamedTuple):
    """A CSR matrix for compiled loops. Unsigned indices spare them a check each."""

    entries: Ints  # where each row's begin
    item: Ints
    value: Floats

    @classmethod
    def of(cls, rows: csr_array) -> "SparseRows":
        entries, item = (a.astype(np.int32, copy=False) for a in (rows.indptr, rows.indices))
        return cls(entries.view(np.uint32), item.view(np.uint32), rows.data)


@compiled_in_place
def row_times(rows: SparseRows, row: int, c: Floats) -> float:
    total = 0.0
    for e in range(rows.entries[row], rows.entries[row + 1]):
        total += rows.value[e] * c[rows.item[e]]
    return total


@compiled_inline
def add_square(rows: SparseRows, row: int, weight: float, total: Floats) -> None:
    """total += weight v v', for this row v."""
    entries, item, value = rows
    for e in range(entries[row], entries[row + 1]):
        for f in range(entries[row], entries[row + 1]):
            total[item[e], item[f]] += weight * value[e] * value[f]
