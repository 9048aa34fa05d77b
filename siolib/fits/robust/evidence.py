"""The cones of the decisions seen so far, as facets: all of a cone's, or those found to matter."""

import hashlib
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, first, unit
from siolib.base.names import counted
from siolib.cones.batch import NOISE, counts
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.cones.solved import SolvedCone, SolvedCones
from siolib.data.decisions import Decisions
from siolib.data.requirements import off_vertex_hint
from siolib.fits.robust.tally import Tally
from siolib.solvers.highs import Highs
from siolib.solvers.matrices import Constraints

OFF_VERTEX, FORCED = -1, -2  # no objective picks it alone; every objective does
MOST_LISTED = 3000  # facets of one cone
MOST_EXTRA_RAYS = 12  # with more, finding that there are too many would itself be slow


def off_vertex_notes(data: Decisions) -> list[str]:
    if not (off := ~data._is_vertex).any():
        return []
    return [
        f"Not at a vertex, and so counted as unexplained: {counted(off.sum(), 'decision')}, such "
        f"as {data.problem.names.place(*first(off))}. {off_vertex_hint(data)}"
    ]


def _sparse(rows: Floats) -> csr_array:
    kept = np.abs(rows) > NOISE
    entries = np.append(0, kept.sum(axis=1).cumsum())
    items = np.nonzero(kept)[1]
    return csr_array((rows[kept], items.astype(np.int32), entries.astype(np.int32)), rows.shape)


def _digest(*arrays: np.ndarray) -> bytes:
    return hashlib.blake2b(b"|".join(array.tobytes() for array in arrays)).digest()


class Unlisted:
    """A cone with too many facets to list. A small LP finds the one that is worst for a given c."""

    def __init__(self, cone: Cone) -> None:
        self._inverse, self._tableau = _sparse(cone.inverse), _sparse(cone.tableau)

    def worst_facet(self, c: Floats) -> Floats:
        """Inward normals are y'·inverse with y >= 0 and y'·tableau >= 0; facets are extreme y."""
        rank, extra = self._tableau.shape
        rows = -self._tableau.T.toarray(), np.zeros(extra), np.ones((1, rank)), np.ones(1)
        highs = Highs()
        highs.load(Constraints(*rows, np.zeros(rank), np.full(rank, np.inf)), "a decision's cone")
        return unit(highs.solve(-(self._inverse @ c)) @ self._inverse)


class Evidence:
    """Decisions as cones of objectives to maximise. Equal cones are stored once."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.cone_of: list[int] = []  # for each decision: a cone's number, OFF_VERTEX or FORCED
        self.unlisted: dict[int, Callable[[Floats], Floats]] = {}  # each gives a facet against c
        self._numbers: dict[bytes, int] = {}
        self._blocks: list[csr_array] = []  # facets, cone by cone
        self._sizes: list[int] = []
        self._facets: Tally | None = None

    def __len__(self) -> int:
        """The number of distinct cones that some objectives explain and others do not."""
        return len(self._sizes)

    def add(self, data: Decisions) -> None:
        cones, on_vertex = data._cones, data._is_vertex
        cone_of, simple = np.full(len(data), OFF_VERTEX), cones.simple & on_vertex
        leaders = np.isin(np.arange(len(data)), cones.leader[simple])
        entries = self.n * int(np.sum(counts(cones.constraints, cones.active[leaders])[1] + 1))
        limits.require_at_most(entries, limits.MOST_NUMBERS, "The set of cones", "numbers")
        for batch in cones.bases(leaders):
            cone_of[batch.decisions] = self._store(*batch.facets())
        cone_of[simple] = cone_of[cones.leader[simple]]
        for rows in cones.groups(on_vertex & ~simple):
            if isinstance(cones, SolvedCones):
                cone_of[rows] = self._number_solved(cones.cone(rows[0]))
                continue
            # Building a cone is slow, and a learner meets the same ones again and again.
            if (key := _digest(*cones.generators(rows[0]))) not in self._numbers:
                self._numbers[key] = self._number(cones.cone(rows[0]))
            cone_of[rows] = self._numbers[key]
        self.cone_of += np.where(on_vertex, cone_of, OFF_VERTEX).tolist()
        self._facets = None

    def facets(self) -> Tally:
        if self._facets is None:
            if len(self._blocks) > 1:
                self._blocks = [vstack(self._blocks, format="csr")]
            cone_of = np.array(self.cone_of)
            weight = np.bincount(cone_of[cone_of >= 0], minlength=len(self))
            self._facets = Tally(self._blocks[0], np.cumsum([0, *self._sizes]), weight)
        return self._facets

    def tighten(self, c: Floats) -> bool:
        """Add a facet to each unlisted cone that only seems to hold c. Was there any?"""
        if not self.unlisted:
            return False
        facets = self.facets()
        seems, cuts = facets.explained(c), {}
        for k, cut in self.unlisted.items():
            if seems[k] and (normal := cut(c)) @ c <= TIE_TOLERANCE:
                cuts[k] = normal
                self._sizes[k] += 1
        if cuts:
            count = facets.start[-1]
            order = np.insert(
                np.arange(count), facets.start[list(cuts)], count + np.arange(len(cuts))
            )
            added = _sparse(np.array(list(cuts.values())))
            self._blocks = [vstack([facets.normals, added], format="csr")[order]]
            self._facets = None
        return bool(cuts)

    def explained(self, c: Floats) -> Bools:
        """(T,) Is each decision the only optimum under the unit vector c?"""
        self.tighten(c)
        by_cone = self.facets().explained_in_any_units(c) if len(self) else np.empty(0, dtype=bool)
        return np.append(by_cone, [True, False])[self.cone_of]  # FORCED and OFF_VERTEX

    def _store(self, normals: csr_array, sizes: Ints) -> list[int]:
        """Number cones that have these many rows each, and keep those that are new."""
        numbers, is_new = [], np.zeros(len(sizes), dtype=bool)
        ends = normals.indptr[np.append(0, sizes.cumsum())]
        for k, (size, start, end) in enumerate(zip(sizes.tolist(), ends, ends[1:], strict=False)):
            key = _digest(normals.data[start:end], normals.indices[start:end])
            if size and key not in self._numbers:
                self._numbers[key], is_new[k] = len(self), True
                self._sizes.append(size)
            numbers.append(self._numbers[key] if size else FORCED)
        if is_new.any():
            self._blocks.append(normals if is_new.all() else normals[np.repeat(is_new, sizes)])
        return numbers

    def _number(self, cone: Cone) -> int:
        if not cone.rank:
            return FORCED
        if (key := _digest(cone.rays, cone.lineality)) not in self._numbers:
            is_worth_trying = cone.tableau.shape[1] <= MOST_EXTRA_RAYS
            normals = cone.facets(MOST_LISTED) if is_worth_trying else None
            if normals is None:
                self.unlisted[len(self)] = cut = Unlisted(cone).worst_facet
                normals = cut(cone.rays.sum(axis=0))[None]
            self._numbers[key] = self._append(normals)
        return self._numbers[key]

    def _number_solved(self, cone: SolvedCone) -> int:
        if not len(normals := cone.some_facets()):
            return FORCED
        self.unlisted[len(self)] = cone.cut
        return self._append(normals)

    def _append(self, normals: Floats) -> int:
        self._blocks.append(_sparse(normals))
        self._sizes.append(len(normals))
        return len(self) - 1
