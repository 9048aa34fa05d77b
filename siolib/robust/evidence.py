"""The cones of the decisions seen so far, as facets: all of a cone's, or those found to matter."""

import hashlib
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.arrays import Bools, Floats, Ints, first, unit
from siolib.cones import TIE_TOLERANCE, Cone
from siolib.decisions import Decisions
from siolib.errors import InputError
from siolib.names import counted
from siolib.robust.facets import Facets
from siolib.solvers import Constraints, Highs
from siolib.vertices import ROUNDING_HINT

OFF_VERTEX, FORCED = -1, -2  # no objective picks it alone; every objective does
MOST_LISTED = 3000  # facets of one cone
MOST_EXTRA_RAYS = 12  # with more, finding that there are too many would itself be slow
NOISE = 1e-13


def off_vertex_notes(data: Decisions) -> list[str]:
    if not (off := ~data._located.is_vertex).any():
        return []
    return [
        f"Not at a vertex, and so counted as unexplained: {counted(off.sum(), 'decision')}, such "
        f"as {data.programs._names.place(*first(off))}. {ROUNDING_HINT}"
    ]


class SparseRows(NamedTuple):
    sizes: Ints
    items: Ints
    values: Floats

    @classmethod
    def of(cls, normals: Floats) -> "SparseRows":
        kept = np.abs(normals) > NOISE
        return cls(kept.sum(axis=1), np.nonzero(kept)[1], normals[kept])

    @classmethod
    def joined(cls, parts: list["SparseRows"]) -> "SparseRows":
        return cls._make(np.concatenate(field) for field in zip(*parts, strict=True))


class Unlisted:
    """A cone with too many facets to list. A small LP finds the one that is worst for a given c."""

    def __init__(self, cone: Cone) -> None:
        self._inverse, self._tableau = (
            csr_array(np.where(np.abs(part) > NOISE, part, 0.0))
            for part in (cone.inverse, cone.tableau)
        )

    def worst_facet(self, c: Floats, highs: Highs) -> Floats:
        """Inward normals are y'·inverse with y >= 0 and y'·tableau >= 0; facets are extreme y."""
        rank, extra = self._tableau.shape
        rows = -self._tableau.T.toarray(), np.zeros(extra), np.ones((1, rank)), np.ones(1)
        highs.load(Constraints(*rows, np.zeros(rank), np.full(rank, np.inf)), "a decision's cone")
        return unit(highs.solve(-(self._inverse @ c)) @ self._inverse)


class Evidence:
    """Decisions as cones of objectives to maximise. Equal cones are stored once."""

    def __init__(self, n: int) -> None:
        self.n = n
        self.cone_of: list[int] = []  # for each decision: a cone's number, OFF_VERTEX or FORCED
        self.unlisted: dict[int, Unlisted] = {}
        self._rows: list[SparseRows] = []
        self._numbers: dict[bytes, int] = {}

    def __len__(self) -> int:
        """The number of distinct cones that some objectives explain and others do not."""
        return len(self._rows)

    def add(self, data: Decisions) -> None:
        cone_of = np.empty(len(data), dtype=np.int64)
        for cone, rows in data._cones():
            on_vertex = data._located.is_vertex[rows]
            cone_of[rows] = np.where(
                on_vertex, self._number(cone) if on_vertex.any() else 0, OFF_VERTEX
            )
        self.cone_of += cone_of.tolist()

    def facets(self) -> Facets:
        sizes, items, values = SparseRows.joined(self._rows)
        normals = csr_array((values, items, np.append(0, sizes.cumsum())), (len(sizes), self.n))
        start = np.cumsum([0, *(len(rows.sizes) for rows in self._rows)])
        cone_of = np.array(self.cone_of)
        return Facets(normals, start, np.bincount(cone_of[cone_of >= 0], minlength=len(self)))

    def tighten(self, c: Floats) -> bool:
        """Add a facet to each unlisted cone that only seems to hold c. Was there any?"""
        if not self.unlisted:
            return False
        seems, highs, added = self.facets().explained(c), Highs(), False
        for k, cone in self.unlisted.items():
            if seems[k] and (normal := cone.worst_facet(c, highs)) @ c <= TIE_TOLERANCE:
                self._rows[k] = SparseRows.joined([self._rows[k], SparseRows.of(normal[None])])
                added = True
        return added

    def explained(self, c: Floats) -> Bools:
        """(T,) Is each decision the only optimum under the unit vector c?"""
        self.tighten(c)
        by_cone = self.facets().explained_in_any_units(c) if len(self) else np.empty(0, dtype=bool)
        return np.append(by_cone, [True, False])[self.cone_of]  # FORCED and OFF_VERTEX

    def _number(self, cone: Cone) -> int:
        if not cone.rank:
            return FORCED
        key = hashlib.blake2b(cone.rays.tobytes() + b"|" + cone.lines.tobytes()).digest()
        if key not in self._numbers:
            normals = self._listed(cone)
            if normals is None:
                self.unlisted[len(self)] = unlisted = Unlisted(cone)
                normals = unlisted.worst_facet(cone.rays.sum(axis=0), Highs())[None]
            self._numbers[key] = len(self)
            self._rows.append(SparseRows.of(normals))
        return self._numbers[key]

    @staticmethod
    def _listed(cone: Cone) -> Floats | None:
        try:
            return cone.facets(MOST_LISTED) if cone.tableau.shape[1] <= MOST_EXTRA_RAYS else None
        except InputError:
            return None
