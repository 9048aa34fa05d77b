"""The cones of many decisions, and their facets, each by the cheapest route that serves it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from siolib.base.arrays import Bools, Floats, Index, Ints, first_alike, grouped, unit
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.cones.active import ActiveSets
from siolib.cones.cone import MOST_FACETS, Cone, lineality_basis, reaches
from siolib.cones.facets import Facets, sparse_normals
from siolib.solvers import matrices
from siolib.solvers.highs import ORDINARY, add_rows, ascents, maximise, new_highs
from siolib.solvers.matrices import Matrix, dense, is_shared, once, scaled

MOST_SHOTS = 10
WIDE, TOO_WIDE = 100, 1000  # items, from which an LP beats a dense cone: for a few points, for any
FEW_POINTS = 10
FEW_PROGRAMS = 100


@dataclass(eq=False)
class Cones(ActiveSets):
    """For each of T decisions, the gains under which it is optimal.

    `list_facets` gives cones as sparse inequalities. One with too many is known by its *cuts*:
    inequalities that hold throughout the cone, and are found from a point that breaks them.
    Iterating gives each distinct `Cone` with its decisions, which is dense work in n dimensions.
    """

    names: Names

    def __post_init__(self) -> None:
        super().__post_init__()
        self._linealities: dict[bytes, Floats] = {}  # by the fixed items
        self._enumerated: dict[tuple[int, int, float], Facets | None] = {}

    # Which decisions share a cone.

    @cached_property
    def leader(self) -> Ints:
        """(T,) The first decision with the same cone."""
        A_ub, _, A_eq, *_ = self.constraints
        keys = list(map(np.ndarray.tobytes, np.packbits(self.active, axis=1)))
        if not is_shared(A_ub):
            rows = zip(keys, A_ub, self.tight, strict=True)
            keys = [key + A[tight].tobytes() for key, A, tight in rows]
        if not is_shared(A_eq):
            keys = [key + A.tobytes() for key, A in zip(keys, A_eq, strict=True)]
        return first_alike(keys)

    @property
    def leads(self) -> Bools:
        """(T,) Is each decision the first with its cone?"""
        return self.leader == np.arange(len(self.leader))

    def groups(self, decisions: Ints) -> list[Ints]:
        """These decisions, grouped by their cones."""
        return grouped(decisions, self.leader[decisions])

    @property
    def outcomes(self) -> int:
        """How many different decisions there are."""
        return len(set(map(np.ndarray.tobytes, np.packbits(self.active, axis=1))))

    @property
    def has_one_matrix(self) -> bool:
        """Does each outcome have one cone, whatever the program?"""
        return _never_changes(self.constraints.A_ub) and _never_changes(self.constraints.A_eq)

    @property
    def has_one_program(self) -> bool:
        return all(map(_never_changes, self.constraints))

    # Dense cones.

    def __iter__(self) -> Iterator[tuple[Cone, Ints]]:
        return self.each(np.ones_like(self.simple))

    def each(self, among: Bools) -> Iterator[tuple[Cone, Ints]]:
        return ((self.cone(rows[0]), rows) for rows in self.groups(np.flatnonzero(among)))

    def cone(self, t: int) -> Cone:
        constraints = self.constraints.take(t).densified()
        return Cone.at(constraints, self.active[t], self.stated_lineality(t, self.fixed[t]))

    def stated_lineality(self, t: Index, fixed: Any) -> Floats:
        """An orthonormal basis for decision t's equalities and these items, found once if shared.

        A degenerate cone can have further lines, where inequalities are opposed.
        """
        cache = self._linealities if is_shared(self.constraints.A_eq) else {}
        key = fixed.tobytes()
        if key not in cache:
            if len(cache) * self.n**2 > 10 * matrices.BLOCK:
                cache.clear()
            cache[key] = lineality_basis(dense(self.constraints.take(t).A_eq), fixed)
        return cache[key]

    # Facets.

    def list_facets(self, decisions: Ints, most: int) -> Facets:
        """The facets of these decisions' cones. A degenerate one with over `most` is unlisted.

        Decisions that share a cone each get its rows, so pass only `leads` for distinct cones.
        """
        none = self._unlisted(decisions[:0])
        return Facets.joined([none, *self.facet_batches(decisions, most)])

    def facet_batches(
        self, decisions: Ints, most: int, most_extra_rays: float = np.inf
    ) -> Iterator[Facets]:
        """`list_facets` in parts of a modest size. Each unlisted cone has a part to itself.

        A cone with over `most_extra_rays` beyond its dimension is unlisted without a try.
        """
        is_simple = self.simple[decisions]
        for bases in self.bases(decisions[is_simple]):
            normals, sizes = bases.facets()
            yield Facets.of(normals, bases.decisions.repeat(sizes))
        for group in self.groups(decisions[~is_simple]):
            key = self.leader[group[0]], most, most_extra_rays
            if key not in self._enumerated:
                self._enumerated[key] = self._enumerate(*key)
            if (one := self._enumerated[key]) is None:
                yield self._unlisted(group)
                continue
            size = len(one.owner)
            for part in matrices.blocks(len(group), one.normals.nnz):
                rows = np.tile(np.arange(size), len(group[part]))
                yield Facets(one.normals[rows], group[part].repeat(size), one.equality[rows])

    def _enumerate(self, t: int, most: int, most_extra_rays: float) -> Facets | None:
        cone = self.cone(t)
        if cone.tableau.shape[1] > most_extra_rays or (normals := cone.facets(most)) is None:
            return None
        face = normals[:0] if cone.is_solid else cone.face
        equality = np.array([1, -1, 0], np.int8).repeat([len(face), len(face), len(normals)])
        normals = sparse_normals(np.vstack([face, -face, normals]))
        return Facets(normals, np.full(len(equality), t), equality)

    def _unlisted(self, decisions: Ints) -> Facets:
        return Facets.of(csr_array((0, self.n)), decisions[:0])._replace(unlisted=decisions)

    # Cuts.

    @cached_property
    def inside(self) -> Floats:
        """(T, n) A unit gain in each cone's relative interior, from the sum of its normals."""
        A_ub = self.constraints.A_ub
        rows = matrices.combined(A_ub, self.tight / matrices.lengths(A_ub))
        return unit(rows + self.at_upper - self.at_lower)

    def cuts(self, rows: Ints, gains: Floats) -> tuple[Ints, Floats]:
        """Which gains lie outside the cones of their `rows`, and a unit cut that each breaks."""
        directions = np.zeros(gains.shape)
        leaders = self.leader[rows]
        for t in np.unique(leaders):
            asked = leaders == t
            program = self.constraints.take(t)
            directions[asked] = ascents(program, self.active[t], gains[asked], self.names.place(t))
        beaten = np.flatnonzero(directions.any(axis=1))
        return beaten, -directions[beaten]

    def facets(self, rows: Ints, inner: Floats, outer: Floats, cuts: Floats) -> Floats:
        """The facet by which each segment leaves its cone, given a cut that its outer end breaks.

        The solver's own cut is often a sum of several facets, and so says less than any of them.
        """
        cuts = cuts.copy()
        left = np.arange(len(rows))
        for _ in range(MOST_SHOTS):
            near, far = (np.vecdot(cuts[left], end[left])[:, None] for end in (inner, outer))
            crossing = near.clip(0) * outer[left] - far * inner[left]
            beaten, nearer = self.cuts(rows[left], unit(crossing))
            left = left[beaten]
            cuts[left] = nearer
            if not len(left):
                break
        return cuts

    def facets_towards(self, rows: Ints, gains: Floats) -> tuple[Ints, Floats]:
        """`cuts` that are facets: the first on the way from `inside` to each gain."""
        beaten, cuts = self.cuts(rows, gains)
        rows = rows[beaten]
        return beaten, self.facets(rows, self.inside[rows], gains[beaten], cuts)

    # Whether points lie inside.

    def hold(self, points: Floats, margin: float = 0.0) -> Bools:
        """(T,) Is the direction of each point (T, n) in its decision's closed cone, by this margin?

        Without a margin, a coefficient that is tiny only through its unit is not a tie.
        """
        if margin or self.units.max() < ORDINARY * self.units.min():
            return self._hold(unit(points), margin)
        A_ub, _, A_eq, *_ = self.constraints  # the limits do not shape a cone
        units = self.units
        even = self.constraints._replace(A_ub=scaled(A_ub, 1, units), A_eq=scaled(A_eq, 1, units))
        return replace(self, constraints=even)._hold(unit(points * units), margin)

    def _hold(self, points: Floats, margin: float) -> Bools:
        """For unit points. Only a margin needs the facets of a degenerate cone."""
        held = np.ones(len(points), bool)
        by_facets = self.simple | (margin != 0)
        for facets in self.facet_batches(np.flatnonzero(by_facets), MOST_FACETS):
            for t in facets.unlisted:
                raise InputError(
                    f"No margin for {self.names.place(t)}. Its cone has more than {MOST_FACETS:,} "
                    "facets, too many to measure a margin against. margin=0 needs no facets."
                )
            held[facets.owner[~reaches(facets.slacks(points), margin)]] = False
        for rows in self.groups(np.flatnonzero(~by_facets)):
            asked = points[rows[:1] if np.all(points[rows] == points[rows[0]]) else rows]
            if self.n > (WIDE if len(asked) <= FEW_POINTS else TOO_WIDE):
                beaten, _ = self.cuts(rows[: len(asked)], asked)
                held[rows] = ~np.isin(range(len(asked)), beaten)
            else:
                held[rows] = self.cone(rows[0]).contains(asked)
        return held

    def evenness(self, t: int, sign: float) -> float:
        """The most that the least gain can be of the greatest, in t's cone, if all have this sign.

        The unknowns are that share and the rows' multipliers. An active bound has one of its own,
        which frees its item from the floor or from the ceiling.
        """
        A_ub, _, A_eq, *_ = self.constraints.take(t)
        rows = csr_array(matrices.stacked(A_ub[self.tight[t]], A_eq))
        sizes = csr_array(sign * scaled(rows, matrices.lengths(rows)).T)
        can_fall, can_rise = (self.at_lower[t], self.at_upper[t])[:: int(sign)]
        lower = np.repeat([0, -np.inf], [1 + self.tight[t].sum(), A_eq.shape[0]])
        highs = new_highs(lower, np.append(1.0, np.full(rows.shape[0], np.inf)))
        ones = np.ones((self.n, 1))
        add_rows(highs, hstack([-ones, sizes], "csr")[~can_rise], 0.0, np.inf)
        add_rows(highs, hstack([0 * ones, sizes], "csr")[~can_fall], -np.inf, 1.0)
        solution = maximise(highs, [1.0], self.names.place(t))
        return 0.0 if solution is None else float(solution[0])

    @cached_property
    def units(self) -> Floats:
        """(n,) A size for each item's quantity at which the rows' entries are alike."""
        step = -(-len(self.active) // FEW_PROGRAMS)
        A_ub, _, A_eq, *_ = self.constraints.take(slice(None, None, step))
        sizes = (abs(once(A)) for A in (A_ub, A_eq))
        rows = matrices.stacked(*(A.max(axis=0) if A.ndim == 3 else A for A in sizes))
        return matrices.even_columns(rows)


def _never_changes(part: Matrix) -> bool:
    return is_shared(part) or bool(np.all(part == part[0]))
