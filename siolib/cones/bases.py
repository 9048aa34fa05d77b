"""Non-degenerate vertices, many at a time.

Such a vertex has f items at neither bound, and as many active rows. One f by f inverse then gives
the whole cone, whose facets have f + 1 entries each. Nothing of size n by n is needed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.solvers.matrices import Constraints, blocks, lengths, rows_of, scaled, stacked

NOISE = 1e-13  # what rounding leaves of an exact zero in a unit normal
FEW_COLUMNS = 100


class Bases(NamedTuple):
    """B non-degenerate vertices that each have f items at neither bound."""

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
        """Unit inward facet normals, cone by cone, and how many each cone has."""
        values, exists = self._facets()
        (count, n), width = exists.shape, values.shape[2]
        items = np.empty((count, n, width), np.int32)
        items[..., 0], items[..., 1:] = np.arange(n), self.free[:, None]
        kept = np.abs(values) > NOISE
        entries = np.append(0, np.cumsum(kept.sum(axis=2)[exists])).astype(np.int32)
        normals = csr_array((values[kept], items[kept], entries), (len(entries) - 1, n))
        normals.sort_indices()
        return normals, exists.sum(axis=1)

    def margins(self, points: Floats) -> Floats:
        """For one unit point a cone, (B, n): the least v·c over its facets."""
        values, exists = self._facets()
        at_free = np.take_along_axis(points, self.free, axis=1)
        slack = values[..., 0] * points + np.einsum("bnf,bf->bn", values[..., 1:], at_free)
        return slack.min(axis=1, initial=np.inf, where=exists)

    def _facets(self) -> tuple[Floats, Bools]:
        """A place for a facet at each item, with its entries for that item and the free ones."""
        values = np.concatenate([self.side[..., None], self.reduced().transpose(0, 2, 1)], axis=2)
        exists, k = self.side != 0, self.inequalities
        places = np.arange(len(exists))[:, None], self.free[:, :k]  # the rows take spare places
        values[(*places, slice(1, None))] = self.inverse[..., :k].transpose(0, 2, 1)
        exists[places] = True
        return unit(values), exists


def bases(constraints: Constraints, active: Bools, decisions: Ints) -> Iterator[Bases]:
    """The bases of these decisions, which must be non-degenerate, in batches of a modest size."""
    n = constraints.lower.shape[1]
    for batch, rows, free in _alike(constraints, active, decisions):
        lower, upper = active[batch, -2 * n : -n], active[batch, -n:]
        fixed, side = lower & upper, upper.astype(float) - lower
        normals = unit(_normals(constraints, batch, rows) * ~fixed[:, None])
        inverse = np.linalg.inv(np.take_along_axis(normals, free[:, None], axis=2)).astype(float)
        yield Bases(batch, side, fixed, free, normals, rows.shape[1], inverse)


def counts(constraints: Constraints, active: Bools) -> tuple[Ints, Ints]:
    """For each decision: its active rows, equalities included, and its items at neither bound."""
    m, n = constraints.A_ub.shape[-2:]
    rows = np.count_nonzero(active[:, :m], axis=1) + constraints.b_eq.shape[1]
    return rows, n - np.count_nonzero(active[:, m : m + n] | active[:, m + n :], axis=1)


def pinned(constraints: Constraints, active: Bools, among: Bools, tolerance: float) -> Bools:
    """(T,) For the decisions `among`: do the active rows leave the free items no room to move?"""
    rows, free = counts(constraints, active)
    found, open_ = among & (free == 0), np.flatnonzero(among & (free > 0) & (rows >= free))
    if issparse(constraints.A_ub) or issparse(constraints.A_eq):
        m, n = constraints.A_ub.shape[-2:]
        for t in open_.tolist():
            A_ub, _, A_eq, *_ = constraints.take(t)
            A = stacked(A_ub[active[t, :m]], A_eq) if active[t, :m].any() else csr_array(A_eq)
            columns = ~(active[t, m : m + n] | active[t, m + n :])
            found[t] = _has_full_rank(scaled(A, lengths(A))[:, columns], tolerance)
        return found
    for batch, tight, items in _alike(constraints, active, open_):
        square = np.take_along_axis(unit(_normals(constraints, batch, tight)), items[:, None], 2)
        found[batch] = np.linalg.svd(square, compute_uv=False)[:, -1] > tolerance
    return found


def _has_full_rank(A: csr_array, tolerance: float) -> bool:
    """Are the columns independent? A row with one entry settles a column, and so a whole tree."""
    while A.shape[1] > FEW_COLUMNS:
        alone = A[np.diff(A.indptr) == 1]
        if not len(settled := alone.indices[np.abs(alone.data) > tolerance]):
            break
        A = A[:, np.setdiff1d(np.arange(A.shape[1]), settled)]
    rest = A[np.diff(A.indptr) > 0]
    if rest.shape[0] < rest.shape[1]:
        return False
    return not rest.shape[1] or np.linalg.svd(rest.toarray(), compute_uv=False)[-1] > tolerance


def _alike(
    constraints: Constraints, active: Bools, decisions: Ints
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Batches with equal counts: the decisions, their active inequalities and their free items."""
    m, n = constraints.A_ub.shape[-2:]
    rows, free = counts(constraints, active[decisions])
    kinds = rows * (n + 1) + free
    for kind in np.unique(kinds):
        group = decisions[kinds == kind]
        for part in blocks(len(group), n * (kind // (n + 1) + 1)):
            own = active[group[part]]
            masks = own[:, :m], ~(own[:, m : m + n] | own[:, m + n :])
            tight, items = (np.nonzero(mask)[1].reshape(len(own), -1) for mask in masks)
            yield group[part], tight, items


def _normals(constraints: Constraints, batch: Ints, tight: Ints) -> Floats:
    every = np.tile(np.arange(constraints.b_eq.shape[1]), (len(batch), 1))
    parts = rows_of(constraints.A_ub, batch, tight), rows_of(constraints.A_eq, batch, every)
    return np.concatenate(parts, axis=1)
