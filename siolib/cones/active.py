"""The active constraints of many decisions: which are vertices, and the bases of the simple ones.

A *simple*, or non-degenerate, vertex has f items at neither bound, and as many active rows. One
f by f inverse then gives its whole cone, whose facets have f + 1 entries each. Nothing n by n is
needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from siolib.base.arrays import Bools, Floats, Ints, grouped, unit
from siolib.solvers import matrices
from siolib.solvers.matrices import Constraints, blocks, lengths, rows_of, scaled, stacked

NOISE = 1e-13  # what rounding leaves of an exact zero in a unit normal
FEW_COLUMNS = 100
WELL_POSED = 1e-8  # the least singular value of a basis that is inverted as it stands


class Bases(NamedTuple):
    """B simple vertices that each have f items at neither bound."""

    decisions: Ints  # (B,)
    side: Floats  # (B, n) -1 at the lower bound, 1 at the upper, and 0 at neither or both
    fixed: Bools  # (B, n) at both
    free: Ints  # (B, f) the items at neither
    rows: Floats  # (B, f, n) unit normals without the fixed items: inequalities, then equalities
    inequalities: int
    inverse: Floats  # (B, f, f) of the rows' free columns

    def reduced(self) -> Floats:
        """(B, f, n) What a unit step in each free item does to the bounds' multipliers."""
        return -self.side[:, None] * (self.inverse @ self.rows)

    def facets(self) -> tuple[csr_array, Ints]:
        """Unit inward normals, cone by cone, and how many each cone has.

        Each says that the multiplier of an active inequality is not negative.
        """
        # There is a place for a facet at each item, with entries for that item and the free ones.
        values = np.concatenate([self.side[..., None], self.reduced().mT], axis=2)
        count, n, _ = values.shape
        items = np.empty(values.shape, np.int32)
        items[..., 0] = np.arange(n)
        items[..., 1:] = self.free[:, None]
        # The rows take the places of free items, which have no bound to be active.
        k = self.inequalities
        values[np.arange(count)[:, None], self.free[:, :k], 1:] = self.inverse[..., :k].mT

        values = unit(values)
        kept = abs(values) > NOISE
        sizes = kept.sum(axis=2)
        starts = np.append(0, sizes[sizes > 0].cumsum()).astype(np.int32)
        normals = csr_array((values[kept], items[kept], starts), (len(starts) - 1, n))
        normals.sort_indices()
        return normals, np.count_nonzero(sizes, axis=1)


@dataclass(eq=False)
class ActiveSets:
    """Which constraints are active in T programs.

    Attributes
    ----------
    active : ndarray of shape (T, m + 2n)
        The masks `tight`, over the inequality rows, `at_lower` and `at_upper`, side by side.
    fixed, free : ndarray of shape (T, n)
        The items at both their bounds, and those at neither.
    counts : tuple of two ndarrays of shape (T,)
        Of each decision's active rows, equalities included, and of its free items.
    """

    constraints: Constraints
    active: Bools

    def __post_init__(self) -> None:
        self.n = n = self.constraints.lower.shape[1]
        self.tight, self.at_lower, self.at_upper = np.split(self.active, [-2 * n, -n], axis=1)
        self.fixed = self.at_lower & self.at_upper
        self.free = ~(self.at_lower | self.at_upper)
        self.counts = self.tight.sum(axis=1) + self.constraints.b_eq.shape[1], self.free.sum(axis=1)

    @cached_property
    def simple(self) -> Bools:
        """(T,) The non-degenerate vertices."""
        rows, free = self.counts
        return self.is_pinned(WELL_POSED, (rows == free) & (free * self.n <= 10 * matrices.BLOCK))

    def is_pinned(self, tolerance: float, among: Bools | bool = True) -> Bools:
        """(T,) For the decisions `among`: do the active rows leave the free items no room?"""
        rows, free = self.counts
        pinned = among & (rows >= free)
        in_doubt = np.flatnonzero(pinned & (free > 0))
        if any(map(issparse, self.constraints)):
            for t in in_doubt:
                A_ub, _, A_eq, *_ = self.constraints.take(t)
                A = csr_array(stacked(A_ub[self.tight[t]], A_eq))
                pinned[t] = _has_full_rank(scaled(A, lengths(A))[:, self.free[t]], tolerance)
            return pinned
        for batch, normals, items in self._batches(in_doubt):
            columns = np.take_along_axis(unit(normals), items[:, None], axis=2)
            pinned[batch] = _least_singular_value(columns) > tolerance
        return pinned

    def bases(self, decisions: Ints) -> Iterator[Bases]:
        """Of these decisions, which must be `simple`, in batches."""
        for batch, normals, free in self._batches(decisions):
            side = 1.0 * self.at_upper[batch] - self.at_lower[batch]
            rows = unit(normals * ~self.fixed[batch, None])
            inverse: Any = np.linalg.inv(np.take_along_axis(rows, free[:, None], axis=2))
            inequalities = self.tight[batch[0]].sum()
            yield Bases(batch, side, self.fixed[batch], free, rows, inequalities, inverse)

    def _batches(self, decisions: Ints) -> Iterator[tuple[Ints, Floats, Ints]]:
        """Decisions with equal counts, their active rows' normals, and their free items."""
        A_ub, _, A_eq, b_eq, *_ = self.constraints
        rows, free = self.counts
        for group in grouped(decisions, rows[decisions] * (self.n + 1) + free[decisions]):
            for part in blocks(len(group), self.n * (rows[group[0]] + 1)):
                batch = group[part]
                masks = self.tight[batch], np.ones_like(b_eq[batch]), self.free[batch]
                tight, every, items = (mask.nonzero()[1].reshape(len(batch), -1) for mask in masks)
                yield (
                    batch,
                    stacked(rows_of(A_ub, batch, tight), rows_of(A_eq, batch, every)),
                    items,
                )


def _least_singular_value(A: Floats) -> Floats:
    """Of each matrix. Choices and budgets have one column, for which an SVD is far too slow."""
    if A.shape[-1] == 1:
        return np.linalg.norm(A, axis=(-2, -1))
    return np.linalg.svdvals(A).min(axis=-1, initial=np.inf)


def _has_full_rank(A: csr_array, tolerance: float) -> bool:
    """Are the columns independent? A row with one entry settles a column, and so a whole tree."""
    while A.shape[1] > FEW_COLUMNS:
        alone = A[np.diff(A.indptr) == 1]
        settled = alone.indices[abs(alone.data) > tolerance]
        if not len(settled):
            break
        A = A[:, np.setdiff1d(np.arange(A.shape[1]), settled)]
    rest = A[np.diff(A.indptr) > 0].toarray()
    return len(rest) >= A.shape[1] and bool(_least_singular_value(rest) > tolerance)
