"""Linear programs as a forward problem, each solved by the cheapest method that suits it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
from scipy.sparse import issparse

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, first, unit
from siolib.base.errors import InputError
from siolib.base.names import counted
from siolib.cones.batch import Cones
from siolib.cones.cone import independent
from siolib.problems.forward import ForwardProblem, Located, programs_for
from siolib.problems.vertices import locate
from siolib.solvers import simplex
from siolib.solvers.greedy import is_knapsack, solve_knapsacks
from siolib.solvers.highs import Highs
from siolib.solvers.matrices import Constraints, blocks, is_shared
from siolib.solvers.simplex import Boxed

MOST_ROWS_DESCRIBED = 6
MOST_ENTRIES = 5000  # of a matrix that the compiled simplex method takes


@dataclass(frozen=True, eq=False)
class Polyhedra(ForwardProblem):
    """T feasible sets. A part that all share is `stored` once, with a leading axis of length 1."""

    stored: Constraints

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        """By sorting, or else by the compiled simplex method. HiGHS solves what they leave."""
        rows = programs_for(gains, t)
        programs = rows % self._distinct_count
        x = np.full(gains.shape, np.nan)
        if self.is_knapsack:
            for part in blocks(*gains.shape):
                x[part] = solve_knapsacks(self.compact.take(part if t is None else t), gains[part])
        elif self._simplex_start:
            boxed, side = self._simplex_start
            x = simplex.optima(boxed, programs, side[programs], unit(gains))
        for program, (*left,) in groupby(np.isnan(x[:, 0]).nonzero()[0], programs.item):
            highs = Highs(self.compact.take(program), self.names.place(rows[left[0]]))
            x[left] = [highs.solve(gain) for gain in gains[left]]
        x[np.isinf(x)] = np.nan
        return x

    def cones(self, located: Located) -> Cones:
        return Cones(self.compact, located.active, self.names)

    def describe(self) -> str:
        _, b_ub, _, b_eq, *bounds = self.stored
        rules: list[str] = []
        for names, count, kind in (
            (self.names.inequalities, b_ub.shape[1], "inequality row"),
            (self.names.equalities, b_eq.shape[1], "equality row"),
        ):
            if names and count <= MOST_ROWS_DESCRIBED:
                rules += map(str, names)
            elif count:
                rules.append(counted(count, kind))
        offered = np.logical_or(*bounds)
        match [np.unique(bound[offered]).tolist() for bound in np.broadcast_arrays(*bounds)]:
            case [lower], [np.inf]:
                rules.append(f"x >= {lower:g}" if lower > -np.inf else "no bounds on x")
            case [lower], [upper]:
                rules.append(f"{lower:g} <= x <= {upper:g}")
            case _:
                rules.append("each item's own bounds")
        return f"{self.sense}imise c·x subject to {' and '.join(rules)}"

    def locate(self, x: Floats, resolution: float | None) -> Located:
        return locate(self.compact, self.names, x, resolution)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self._spread(self.stored.lower), self._spread(self.stored.upper)

    @property
    def is_quick(self) -> bool:
        """Few pivots are needed in a box whose lowest corner is feasible."""
        if self.is_knapsack or not self._simplex_start:
            return self.is_knapsack
        _, side = self._simplex_start
        return bool(np.all(side[0, : self.n] < 0) and np.isfinite(self.stored.upper).all())

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        shared = sum(A.shape[-2] for A in (self.stored.A_ub, self.stored.A_eq) if is_shared(A))
        limits.require_room(count, n, self.stored.row_count - shared + features, shared=shared)

    def take(self, rows: Ints) -> Self:
        parts = (part if issparse(part) or len(part) == 1 else part[rows] for part in self.stored)
        return replace(super().take(rows), stored=Constraints(*parts))

    @property
    def integrality(self) -> Bools:
        """(T, n) The items that come in whole numbers."""
        return self._spread(False)

    @property
    def compact(self) -> Constraints:
        """Read-only views of every part, repeated T times. A sparse matrix stays as it is."""
        return self.stored.repeated(self.count, self.n)

    @property
    def dense(self) -> Constraints:
        return self.stored.densified().repeated(self.count, self.n)

    def one(self, t: int) -> Constraints:
        """Program t, dense."""
        return self.dense.take(t)

    @cached_property
    def is_knapsack(self) -> bool:
        return is_knapsack(self.stored.repeated(self._distinct_count, self.n))

    @cached_property
    def _distinct_count(self) -> int:
        """1 if all programs share all their parts, and otherwise T."""
        return max(len(part) for part in self.stored if not issparse(part))

    @cached_property
    def _simplex_start(self) -> tuple[Boxed, Ints] | None:
        """The distinct programs, if they are small, and a vertex of each that is well scaled."""
        if self.stored.row_count * self.n > MOST_ENTRIES:
            return None
        # Dividing rows by their largest entries keeps the vertices of a network exact.
        boxed = Boxed.of(self.dense.take(slice(self._distinct_count)), norm=np.inf)
        return boxed, _vertices(boxed, boxed.is_well_scaled())


def linear(problem: ForwardProblem, what: str = "This", or_integer: bool = False) -> Polyhedra:
    """For work that reads the constraints themselves."""
    if not isinstance(problem, Polyhedra) or (problem.integrality.any() and not or_integer):
        raise InputError(f"{what} needs linear programs, and these {problem.describe()}.")
    return problem


def first_vertices(problem: Polyhedra, boxed: Boxed) -> Ints:
    """(T, n + m): some vertex of each program, as the simplex method's sides."""
    side = _vertices(boxed, np.ones(len(problem), bool))
    if (has_none := ~side.any(axis=1)).any():
        (t,) = first(has_none)
        problem.optima(np.zeros((1, problem.n)), t)  # it raises if the program is infeasible
        raise InputError(
            f"The feasible set of {problem.names.place(t)} has no vertex: it holds a "
            "whole line. Add a bound or a constraint."
        )
    return side


def _vertices(boxed: Boxed, wanted: Bools) -> Ints:
    """A vertex of each wanted program that has one, and zeros for the others."""
    rows, low, high = boxed
    n = rows.shape[2]
    # Start with every item at a bound. Rows stand in for the items that have none.
    side = np.where(np.isfinite(low), -1, np.isfinite(high)) * wanted[:, None]
    has_free_items = wanted & ~side[:, :n].all(axis=1)
    side[~has_free_items, n:] = 0
    for t in np.flatnonzero(has_free_items):
        bounded = np.flatnonzero(side[t])
        axes, order = independent(np.vstack([np.eye(n), rows[t % len(rows)]])[bounded])
        side[t, bounded[order[n if len(axes) == n else 0 :]]] = 0
    simplex.make_feasible(boxed, side)
    return side
