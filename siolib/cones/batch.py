"""The cones of many decisions, each by the cheapest route that serves it.

A non-degenerate vertex has f items at neither bound, and as many active rows. One f by f inverse
then gives the whole cone, whose facets have f + 1 entries each. Nothing n by n is needed.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from siolib.base.arrays import Bools, Floats, Ints, first_alike, unit
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.cones.cone import TIE_TOLERANCE, Cone, lineality_basis, reaches
from siolib.cones.facets import Facets, sparse_normals
from siolib.solvers import matrices
from siolib.solvers.highs import ORDINARY, Highs
from siolib.solvers.matrices import Constraints, dense, is_shared, once

NOISE = 1e-13  # what rounding leaves of an exact zero in a unit normal
FEW_COLUMNS = 100
MOST_SHOTS = 10
WELL_POSED = 1e-8  # the least singular value of a basis that is inverted as it stands
WIDE, TOO_WIDE = 100, 1000  # items, from which an LP beats a dense cone: for a few points, for any
FEW_POINTS, FEW_PROGRAMS = 10, 100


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
        # There is a place for a facet at each item, with entries for that item and the free ones.
        values = np.concatenate([self.side[..., None], self.reduced().transpose(0, 2, 1)], axis=2)
        exists, k = self.side != 0, self.inequalities
        places = np.arange(len(exists))[:, None], self.free[:, :k]  # the rows take spare places
        values[(*places, slice(1, None))] = self.inverse[..., :k].transpose(0, 2, 1)
        exists[places] = True
        values = unit(values)
        (count, n), width = exists.shape, values.shape[2]
        items = np.empty((count, n, width), np.int32)
        items[..., 0], items[..., 1:] = np.arange(n), self.free[:, None]
        kept = np.abs(values) > NOISE
        entries = np.append(0, np.cumsum(kept.sum(axis=2)[exists])).astype(np.int32)
        normals = csr_array((values[kept], items[kept], entries), (len(entries) - 1, n))
        normals.sort_indices()
        return normals, exists.sum(axis=1)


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
            (A_ub, _, A_eq, *_), is_tight = constraints.take(t), active[t, :m]
            A = matrices.stacked(A_ub[is_tight], A_eq) if is_tight.any() else csr_array(A_eq)
            A = matrices.scaled(A, matrices.lengths(A))
            columns = ~(active[t, m : m + n] | active[t, m + n :])
            found[t] = _has_full_rank(A[:, columns], tolerance)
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
        for part in matrices.blocks(len(group), n * (kind // (n + 1) + 1)):
            own = active[group[part]]
            masks = own[:, :m], ~(own[:, m : m + n] | own[:, m + n :])
            tight, items = (np.nonzero(mask)[1].reshape(len(own), -1) for mask in masks)
            yield group[part], tight, items


def _normals(constraints: Constraints, batch: Ints, tight: Ints) -> Floats:
    every = np.tile(np.arange(constraints.b_eq.shape[1]), (len(batch), 1))
    parts = (
        matrices.rows_of(constraints.A_ub, batch, tight),
        matrices.rows_of(constraints.A_eq, batch, every),
    )
    return np.concatenate(parts, axis=1)


def _never_changes(part: matrices.Matrix) -> bool:
    return issparse(part) or part.strides[0] == 0 or bool(np.all(part == part[0]))


class Cones:
    """Iterate for each distinct `Cone`, built on demand, with the decisions that have it.

    That is dense work in n dimensions. `bases` gives the `simple` ones far more cheaply, and
    `each` the others.
    """

    def __init__(self, constraints: Constraints, active: Bools, names: Names) -> None:
        """The cones of the `active` constraints: a (T, m + 2n) mask over rows and bounds."""
        self.constraints, self.active, self.names = constraints, active, names
        self.n = constraints.lower.shape[1]
        self._lines: dict[bytes, Floats] = {}
        self._listed: dict[tuple[int, int], Facets | None] = {}

    def __iter__(self) -> Iterator[tuple[Cone, Ints]]:
        return self.each(np.ones(len(self.active), dtype=bool))

    def each(self, among: Bools) -> Iterator[tuple[Cone, Ints]]:
        return ((self.cone(rows[0]), rows) for rows in self.groups(among))

    def groups(self, among: Bools) -> list[Ints]:
        """These decisions, grouped by their cones."""
        return self._by_cone(np.flatnonzero(among))

    def _by_cone(self, decisions: Ints) -> list[Ints]:
        if not len(decisions):
            return []
        decisions = decisions[np.argsort(self.leader[decisions], kind="stable")]
        return np.split(decisions, np.flatnonzero(np.diff(self.leader[decisions])) + 1)

    def bases(self, among: Bools) -> Iterator[Bases]:
        """For these decisions, which must be `simple`."""
        return bases(self.constraints, self.active, np.flatnonzero(among))

    def list_facets(self, decisions: Ints, most: int) -> Facets:
        """The facets of these decisions' cones. A degenerate one with over `most` is unlisted.

        Decisions that share a cone each get its rows, so pass only `leads` for distinct cones.
        """
        none = Facets.of(csr_array((0, self.n)), decisions[:0])
        return Facets.joined([none, *self.facet_batches(decisions, most)])

    def facet_batches(self, decisions: Ints, most: int) -> Iterator[Facets]:
        """`list_facets` in parts of a modest size, the cheapest first."""
        is_simple = self.simple[decisions]
        for batch in bases(self.constraints, self.active, decisions[is_simple]):
            normals, sizes = batch.facets()
            yield Facets.of(normals, batch.decisions.repeat(sizes))
        for group in self._by_cone(decisions[~is_simple]):
            key = self.leader[group[0]], most
            if key not in self._listed:
                self._listed[key] = self._enumerate(*key)
            if (one := self._listed[key]) is None:
                yield Facets.of(csr_array((0, self.n)), group[:0])._replace(unlisted=group)
                continue
            rows = np.tile(np.arange(len(one.owner)), len(group))
            yield Facets(one.normals[rows], group.repeat(len(one.owner)), one.equality[rows])

    def _enumerate(self, t: int, most: int) -> Facets | None:
        cone = self.cone(t)
        if (normals := cone.facets(most)) is None:
            return None
        face = normals[:0] if cone.is_solid else cone.face
        equality = np.array([1, -1, 0], np.int8).repeat([len(face), len(face), len(normals)])
        normals = sparse_normals(np.vstack([face, -face, normals]))
        return Facets(normals, np.full(len(equality), t), equality)

    @cached_property
    def inside(self) -> Floats:
        """(T, n) A point in each cone's relative interior: the sum of its unit active normals."""
        A_ub = self.constraints.A_ub
        rows, lower, upper = np.split(self.active, [-2 * self.n, -self.n], axis=1)
        columns = A_ub.T if issparse(A_ub) else A_ub.mT
        return matrices.times(columns, rows / matrices.lengths(A_ub)) + upper - lower

    @cached_property
    def leader(self) -> Ints:
        """(T,) The first decision with the same cone."""
        A_ub, _, A_eq, *_ = self.constraints
        keys = [row.tobytes() for row in np.packbits(self.active, axis=1)]
        if not is_shared(A_ub):
            tight = self.active[:, : A_ub.shape[1]]
            keys = [key + A[rows].tobytes() for key, A, rows in zip(keys, A_ub, tight, strict=True)]
        if not is_shared(A_eq):
            keys = [key + A.tobytes() for key, A in zip(keys, A_eq, strict=True)]
        return first_alike(keys)

    @property
    def leads(self) -> Bools:
        return self.leader == np.arange(len(self.leader))

    @cached_property
    def simple(self) -> Bools:
        """(T,) The non-degenerate vertices."""
        rows, free = counts(self.constraints, self.active)
        square = (rows == free) & (free * self.n <= 10 * matrices.BLOCK)
        return pinned(self.constraints, self.active, square, WELL_POSED)

    @property
    def outcomes(self) -> int:
        """How many different decisions there are."""
        return len(np.unique(self.active, axis=0))

    @property
    def has_one_matrix(self) -> bool:
        """Does each outcome have one cone, whatever the program?"""
        return _never_changes(self.constraints.A_ub) and _never_changes(self.constraints.A_eq)

    @property
    def has_one_program(self) -> bool:
        return all(map(_never_changes, self.constraints))

    @property
    def fixed(self) -> Bools:
        """(T, n) The items at both their bounds."""
        return self.active[:, -2 * self.n : -self.n] & self.active[:, -self.n :]

    @property
    def always_at_bounds(self) -> tuple[Bools, Bools]:
        """(n,) The items at their lower bound in every decision, and those at their upper."""
        always = np.asarray(self.active[:, -2 * self.n :].all(axis=0))
        return always[: self.n], always[self.n :]

    def stated_lineality(self, t: int, fixed: Bools | None = None) -> Floats:
        """An orthonormal basis for decision t's equalities and fixed items, found once if shared.

        A degenerate cone can have further lines, where inequalities are opposed.
        """
        if fixed is None:
            fixed = self.active[t, -2 * self.n : -self.n] & self.active[t, -self.n :]
        if not is_shared(self.constraints.A_eq):
            return lineality_basis(self.constraints.A_eq[t], fixed)
        if (key := fixed.tobytes()) not in self._lines:
            if sum(lines.size for lines in self._lines.values()) > 10 * matrices.BLOCK:
                self._lines.clear()
            self._lines[key] = lineality_basis(dense(self.constraints.take(t).A_eq), fixed)
        return self._lines[key]

    @cached_property
    def units(self) -> Floats:
        """(n,) A size for each item's quantity at which the rows' entries are alike."""
        some = self.constraints.take(slice(None, None, -(-len(self.active) // FEW_PROGRAMS)))
        parts = (abs(once(A)) for A in (some.A_ub, some.A_eq))
        return matrices.even_columns(
            matrices.stacked(*(A.max(0) if A.ndim == 3 else A for A in parts))
        )

    def hold_in_any_units(self, points: Floats) -> Bools:
        """`hold`, where a coefficient that is tiny only through its unit is not a tie."""
        if (units := self.units).max() < ORDINARY * units.min():
            return self.hold(unit(points))
        A_ub, b_ub, A_eq, b_eq, lower, upper = self.constraints
        A_ub, A_eq = (A.multiply(units).tocsr() if issparse(A) else A * units for A in (A_ub, A_eq))
        even = Constraints(A_ub, b_ub, A_eq, b_eq, lower / units, upper / units)
        return Cones(even, self.active, self.names).hold(unit(points * units))

    def hold(self, points: Floats, margin: float = 0.0) -> Bools:
        """(T,) Is each unit point (T, n) in its decision's closed cone, and by this margin?"""
        held = np.ones(len(points), dtype=bool)
        for batch in self.bases(self.simple):
            normals, sizes = batch.facets()
            owner = batch.decisions.repeat(sizes)
            terms = normals.data * points[owner.repeat(np.diff(normals.indptr)), normals.indices]
            held[owner[~reaches(np.add.reduceat(terms, normals.indptr[:-1]), margin)]] = False
        for rows in self.groups(~self.simple):
            own = points[rows]
            own = own[:1] if np.all(own == own[0]) else own
            is_wide = self.n > (WIDE if len(own) <= FEW_POINTS else TOO_WIDE)
            if margin == 0 and is_wide:
                held[rows] = ~self.ways_up(rows[0], own).any(axis=1)
            elif margin == 0:
                held[rows] = self.cone(rows[0]).contains(own)
            else:
                try:
                    held[rows] = reaches(self.cone(rows[0]).margins(own), margin)
                except InputError as error:
                    place = self.names.place(rows[0])
                    raise InputError(f"No margin for {place}. {error}") from None
        return held

    def ways_up(self, t: int, points: Floats) -> Floats:
        """For unit points: a feasible direction that gains under each, or zero if it has none.

        By Farkas' lemma, it has none exactly when it is in the cone.
        """
        A_ub, _, A_eq, b_eq, _, _ = self.constraints.take(t)
        rows, lower, upper = np.split(self.active[t], [-2 * self.n, -self.n])
        ways = Constraints(
            A_ub, np.where(rows, 0, np.inf), A_eq, 0 * b_eq, lower - 1.0, 1.0 - upper
        )
        (highs := Highs()).load(ways, self.names.place(t))
        found = unit(np.array([highs.solve(c) for c in points]))
        return found * (np.sum(found * points, axis=1, keepdims=True) > TIE_TOLERANCE)

    def cuts(self, rows: Ints, gains: Floats) -> tuple[Ints, Floats]:
        """Which unit gains lie outside these decisions' cones, and an inward normal that each
        breaks, which is called a cut."""
        ways = np.zeros(gains.shape)
        for t in np.unique(rows).tolist():
            ways[rows == t] = self.ways_up(t, gains[rows == t])
        beaten = np.flatnonzero(ways.any(axis=1))
        return beaten, -ways[beaten]

    def facets(self, rows: Ints, inner: Floats, outer: Floats, cuts: Floats) -> Floats:
        """The wall that each segment leaves its cone by, given a cut that its outer end breaks.

        The solver's own cut is often a sum of several walls, and so says less than any of them.
        """
        cuts, open_ = cuts.copy(), np.arange(len(rows))
        for _ in range(MOST_SHOTS):
            near, far = (
                np.sum(cuts[open_] * end[open_], 1, keepdims=True) for end in (inner, outer)
            )
            crossing = near.clip(min=0) * outer[open_] - far * inner[open_]
            beaten, nearer = self.cuts(rows[open_], unit(crossing))
            cuts[open_ := open_[beaten]] = nearer
            if not len(open_):
                break
        return cuts

    def generators(self, t: int) -> tuple[Bools, Floats, Floats]:
        """What settles decision t's cone: its active bounds, active rows and equalities."""
        A_ub, _, A_eq, *_ = self.constraints.take(t)
        rows, bounds = self.active[t, : -2 * self.n], self.active[t, -2 * self.n :]
        return bounds, dense(A_ub)[rows], dense(A_eq)

    def cone(self, t: int) -> Cone:
        return Cone.at(
            self.constraints.take(t).densified(), self.active[t], self.stated_lineality(t)
        )
