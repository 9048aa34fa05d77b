"""The cones of many decisions, each by the cheapest route that serves it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.cones.bases import Bases, bases, counts, pinned
from siolib.cones.cone import TIE_TOLERANCE, Cone, line_basis, reaches
from siolib.solvers.highs import Highs
from siolib.solvers.matrices import BLOCK, Constraints, dense, is_shared

WELL_POSED = 1e-8  # the least singular value of a basis that is inverted as it stands
WIDE, TOO_WIDE = 100, 1000  # items, from which an LP beats a dense cone: for a few points, for any
FEW_POINTS = 10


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

    def __iter__(self) -> Iterator[tuple[Cone, Ints]]:
        return self.each(np.ones(len(self.active), dtype=bool))

    def each(self, among: Bools) -> Iterator[tuple[Cone, Ints]]:
        return ((self._cone(rows[0]), rows) for rows in self.groups(among))

    def groups(self, among: Bools) -> list[Ints]:
        """These decisions, grouped by their cones."""
        if not len(decisions := np.flatnonzero(among)):
            return []
        decisions = decisions[np.argsort(self.leader[decisions], kind="stable")]
        return np.split(decisions, np.flatnonzero(np.diff(self.leader[decisions])) + 1)

    def bases(self, among: Bools) -> Iterator[Bases]:
        """For these decisions, which must be `simple`."""
        return bases(self.constraints, self.active, np.flatnonzero(among))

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
        first: dict[bytes, int] = {}
        return np.array([first.setdefault(key, t) for t, key in enumerate(keys)], dtype=np.int64)

    @property
    def leads(self) -> Bools:
        return self.leader == np.arange(len(self.leader))

    @cached_property
    def simple(self) -> Bools:
        """(T,) The non-degenerate vertices."""
        rows, free = counts(self.constraints, self.active)
        square = (rows == free) & (free * self.n <= 10 * BLOCK)
        return pinned(self.constraints, self.active, square, WELL_POSED)

    @property
    def fixed(self) -> Bools:
        """(T, n) The items at both their bounds."""
        return self.active[:, -2 * self.n : -self.n] & self.active[:, -self.n :]

    @property
    def always_at_bounds(self) -> tuple[Bools, Bools]:
        """(n,) The items at their lower bound in every decision, and those at their upper."""
        always = np.asarray(self.active[:, -2 * self.n :].all(axis=0))
        return always[: self.n], always[self.n :]

    def stated_lines(self, t: int, fixed: Bools | None = None) -> Floats:
        """An orthonormal basis for decision t's equalities and fixed items, found once if shared.

        A degenerate cone can have further lines, where inequalities are opposed.
        """
        if fixed is None:
            fixed = self.active[t, -2 * self.n : -self.n] & self.active[t, -self.n :]
        if not is_shared(self.constraints.A_eq):
            return line_basis(self.constraints.A_eq[t], fixed)
        if (key := fixed.tobytes()) not in self._lines:
            if sum(lines.size for lines in self._lines.values()) > 10 * BLOCK:
                self._lines.clear()
            self._lines[key] = line_basis(dense(self.constraints.take(t).A_eq), fixed)
        return self._lines[key]

    def hold(self, points: Floats, margin: float = 0.0) -> Bools:
        """(T,) Is each unit point (T, n) in its decision's closed cone, and by this margin?"""
        held, highs = np.empty(len(points), dtype=bool), None
        for batch in self.bases(self.simple):
            held[batch.decisions] = reaches(batch.margins(points[batch.decisions]), margin)
        for rows in self.groups(~self.simple):
            own = points[rows]
            own = own[:1] if np.all(own == own[0]) else own
            is_wide = self.n > (WIDE if len(own) <= FEW_POINTS else TOO_WIDE)
            if margin == 0 and is_wide:
                held[rows] = self._no_way_up(highs := highs or Highs(), rows[0], own)
            elif margin == 0:
                held[rows] = self._cone(rows[0]).contains(own)
            else:
                try:
                    held[rows] = reaches(self._cone(rows[0]).margins(own), margin)
                except InputError as error:
                    place = self.names.place(rows[0])
                    raise InputError(f"No margin for {place}. {error}") from None
        return held

    def _no_way_up(self, highs: Highs, t: int, points: Floats) -> list[bool]:
        """By Farkas' lemma, a point is in the cone when no feasible direction gains under it."""
        A_ub, _, A_eq, b_eq, _, _ = self.constraints.take(t)
        rows, lower, upper = np.split(self.active[t], [-2 * self.n, -self.n])
        ways = Constraints(
            A_ub, np.where(rows, 0, np.inf), A_eq, 0 * b_eq, lower - 1.0, 1.0 - upper
        )
        highs.load(ways, self.names.place(t))
        return [
            (way := highs.solve(c)) is not None and c @ unit(way) <= TIE_TOLERANCE for c in points
        ]

    def _cone(self, t: int) -> Cone:
        return Cone.at(self.constraints.take(t).densified(), self.active[t], self.stated_lines(t))
