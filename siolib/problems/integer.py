"""Integer programs. A decision's cone is that of the integer hull, which only a solver knows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from siolib.base.arrays import Bools, Floats, Ints, as_floats, first, first_alike
from siolib.base.errors import InputError
from siolib.base.names import item_labels, listed, require_one_order
from siolib.problems.cuts import EXACT, Solved
from siolib.problems.forward import Located, programs_for
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.vertices import locate, numerical_error, within_reach
from siolib.solvers.branching import Knapsacks, branch_and_bound
from siolib.solvers.highs import IntegerHighs, ascents
from siolib.solvers.matrices import blocks

MOST_SEARCHED = 20_000_000  # coefficients of all distinct programs


@dataclass(frozen=True, eq=False)
class IntegerPolyhedra(Solved, Polyhedra):
    """Linear programs in which some items come in whole numbers."""

    whole: Bools  # (T, n), or (T, 1) for all items alike

    compact = Polyhedra.compact

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        return self._improved(programs_for(gains, t), gains, np.full(gains.shape, np.nan))

    def rivals(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        best = self._improved(rows, gains, x.copy())
        for s in np.flatnonzero(np.isnan(best[:, 0])):
            best[s] = x[s] + self._ray(rows[s], gains[s])
        return best

    def describe(self) -> str:
        some = "" if self.whole.all() else f" of {listed(np.array(self.items)[self.whole.any(0)])}"
        return f"{super().describe()}, in whole numbers{some}"

    def locate(self, x: Floats, resolution: float | None) -> Located:
        if (broken := self.whole & (abs(x - x.round()) > 10 * EXACT)).any():
            raise InputError(
                f"The quantity {x[broken][0]:.10g} of {self.names.place(*first(broken))} is "
                "not a whole number, as its integrality demands."
            )
        x = np.where(self.whole, x.round() + 0.0, x)
        # With the whole items held, the rest must be at a vertex of what is left.
        lower, upper = (np.where(self.whole, x.clip(*self.bounds), bound) for bound in self.bounds)
        located = locate(self.compact._replace(lower=lower, upper=upper), self.names, x, resolution)
        if located.ambiguous.any():
            place = self.names.place(*first(located.ambiguous))
            raise InputError(
                f"Several optima round to the quantities of {place}. Give more digits."
            )
        error = numerical_error(self.compact, located.x)
        return located._replace(active=within_reach(self.compact, located.x, error))

    @property
    def integrality(self) -> Bools:
        return self._spread(self.whole)

    @property
    def is_quick(self) -> bool:
        return self._knapsacks is not None

    @cached_property
    def kinds(self) -> Ints:
        parts = [
            part for part in (*self.stored, self.whole) if not issparse(part) and len(part) > 1
        ]
        return first_alike(tuple(part[t].tobytes() for part in parts) for t in range(self.count))

    @cached_property
    def _knapsacks(self) -> tuple[Knapsacks, Ints] | None:
        """The distinct programs, and which of them each one is, if all items are whole."""
        leaders, which = np.unique(self.kinds, return_inverse=True)
        size = len(leaders) * self.n * self.stored.row_count
        if size > MOST_SEARCHED or np.any(self.offered & ~self.whole):
            return None
        knapsacks = Knapsacks.of(self.take(leaders).dense)
        return knapsacks and (knapsacks, which)

    @cached_property
    def _points(self) -> Floats | None:
        """The feasible set, if it is small and the same in all programs."""
        return self._knapsacks[0].listed() if self._knapsacks and not self.kinds.any() else None

    def _improved(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        """Each feasible x, or NaN, to an optimum.

        By trying every point, or else by branch and bound. HiGHS solves what they leave.
        """
        if (points := self._points) is not None:
            for part in blocks(len(x), len(points)):
                x[part] = points[(gains[part] @ points.T).argmax(axis=1)]
        elif self._knapsacks:
            knapsacks, which = self._knapsacks
            branch_and_bound(knapsacks, which[rows], gains.copy(), x)
        else:
            x[:] = np.nan
        for s in np.flatnonzero(np.isnan(x[:, 0])):
            t = rows[s]
            highs = IntegerHighs(self.compact.take(t), self.names.place(t), self.integrality[t])
            if self._ray(t, gains[s]).any():
                highs.solve(0 * gains[s])  # the program is unbounded, unless it is infeasible
            else:
                x[s] = highs.solve(gains[s])
        return x

    def _ray(self, t: int, gain: Floats) -> Floats:
        """A direction that gains and is never stopped, or zero. Whole numbers stop none."""
        constraints = self.compact.take(t)
        return ascents(constraints, constraints.finite, gain[None], self.names.place(t))[0]


def with_integrality(problem: Polyhedra, integrality: ArrayLike) -> Polyhedra:
    """These programs, in which the items that are marked 1 come in whole numbers."""
    items = problem.names.items or problem.names.labels
    require_one_order({"integrality": item_labels(integrality), "the programs": items})
    marks = np.atleast_2d(as_floats(integrality, "integrality"))
    count, n, *rest = marks.shape
    if rest or not marks.size or n == 1 < count:
        raise InputError(f"integrality must be a scalar, (n,) or (T, n), not {marks.shape}.")
    if (odd := ~np.isin(marks, (0, 1))).any():
        raise InputError(
            f"integrality must be 0 or 1, not {marks[odd][0]:g}. For a semi-continuous item, add a "
            "0/1 item that switches it on, or give your own solver to SolverPrograms."
        )
    if n > 1:
        problem = problem.sized(count if count > 1 else len(problem), n, "integrality")
    problem = problem.with_names(says_whole=True)
    parts = problem.count, problem.n, problem.sense, problem.names, problem.stored
    whole = np.broadcast_to(marks == 1, (len(problem), n))
    return IntegerPolyhedra(*parts, whole) if marks.any() else Polyhedra(*parts)
