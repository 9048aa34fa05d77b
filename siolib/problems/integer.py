"""Integer programs. A decision's cone is that of the integer hull, which only a solver knows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import find, issparse

from siolib.base.arrays import Bools, Floats, Ints, as_floats, first, first_alike, read_only, unit
from siolib.base.errors import InputError
from siolib.base.names import item_labels, listed, require_one_order
from siolib.problems.cuts import EXACT, Solved
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.vertices import locate, numerical_error, within_reach
from siolib.solvers.branching import Knapsacks, branch_and_bound
from siolib.solvers.highs import (
    CHECKED,
    FEASIBILITY_TOLERANCE,
    Highs,
    add_rows,
    infeasible,
    is_solved,
    item_units,
    new_highs,
    unreliable,
)
from siolib.solvers.matrices import Constraints, blocks, lengths, scaled

MOST_SEARCHED = 20_000_000  # coefficients of all distinct programs
DROPPED = 1e-9  # HiGHS takes an entry up to this for zero. At a lower setting it can hang
MANY = 1e6  # units of an item. An entry too small to matter over so many is rounding error


@dataclass(frozen=True, eq=False)
class IntegerPolyhedra(Solved, Polyhedra):
    whole: Bools  # (T, n), or with an axis of length 1

    compact = Polyhedra.compact

    @property
    def integrality(self) -> Bools:
        return np.broadcast_to(self.whole, (self.count, self.n))

    def take(self, rows: Ints) -> Self:
        whole = self.whole if len(self.whole) == 1 else self.whole[rows]
        return replace(super().take(rows), whole=whole)

    def describe(self) -> str:
        some = "" if self.whole.all() else f" of {listed(np.array(self.items)[self.whole.any(0)])}"
        return f"{super().describe()}, in whole numbers{some}"

    def locate(self, x: Floats, resolution: float | None) -> Located:
        whole, parts = self.integrality, self.compact
        if (broken := whole & (np.abs(x - x.round()) > 10 * EXACT)).any():
            raise InputError(
                f"The quantity {x[first(broken)]:.10g} of {self.names.place(*first(broken))} is "
                "not a whole number, as its integrality demands."
            )
        x = np.where(whole, x.round() + 0.0, x)
        # With the whole items held, the rest must be at a vertex of what is left.
        held = np.clip(x, parts.lower, parts.upper)
        lower, upper = (np.where(whole, held, bound) for bound in (parts.lower, parts.upper))
        found = locate(parts._replace(lower=lower, upper=upper), self.names, x, resolution)
        if found.ambiguous.any():
            place = self.names.place(*first(found.ambiguous))
            raise InputError(
                f"Several optima round to the quantities of {place}. Give more digits."
            )
        return found._replace(active=within_reach(parts, found.x, numerical_error(parts, found.x)))

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        rows = np.arange(len(gains)) if t is None else np.full(len(gains), t)
        return self._improved(rows, gains, np.full(gains.shape, np.nan))

    def rivals(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        found = self._improved(rows, gains, x.copy())
        for s in np.flatnonzero(np.isnan(found[:, 0])):
            found[s] = x[s] + self._ray(rows[s], gains[s])
        return found

    def solver(self) -> Callable[[int, Floats], Floats]:
        return ForwardProblem.solver(self)

    @property
    def is_quick(self) -> bool:
        return self._knapsacks is not None

    @cached_property
    def kinds(self) -> Ints:
        own = [part for part in (*self.stored, self.whole) if not issparse(part) and len(part) > 1]
        return first_alike(tuple(part[t].tobytes() for part in own) for t in range(self.count))

    @cached_property
    def _knapsacks(self) -> tuple[Knapsacks, Ints] | None:
        """The distinct programs, and which of them each one is."""
        leaders, which = np.unique(self.kinds, return_inverse=True)
        size = len(leaders) * self.n * self.stored.row_count
        if size > MOST_SEARCHED or not np.all(self.integrality | ~self.offered):
            return None
        knapsacks = Knapsacks.of(self.take(leaders).dense)
        return knapsacks and (knapsacks, which)

    @cached_property
    def _points(self) -> Floats | None:
        """The feasible set, if it is small and the same in all programs."""
        return self._knapsacks[0].listed() if self._knapsacks and not self.kinds.any() else None

    def _improved(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        """Each feasible x, or NaN, to an optimum, by the quickest method that serves."""
        if (points := self._points) is not None:
            for part in blocks(len(x), len(points)):
                x[part] = points[(gains[part] @ points.T).argmax(axis=1)]
            return x
        if self._knapsacks:
            knapsacks, which = self._knapsacks
            branch_and_bound(knapsacks, which[rows], np.array(gains, order="C"), x)
        else:
            x[:] = np.nan
        for s in np.flatnonzero(np.isnan(x[:, 0])):
            x[s] = self._by_highs(rows[s], gains[s])
        return x

    def _by_highs(self, t: int, gain: Floats) -> Floats | float:
        one, highs, items = self.compact.take(t), new_highs(), np.arange(self.n, dtype=np.int32)
        for option, value in {
            "solver": "choose",
            "mip_rel_gap": 0.0,
            "mip_abs_gap": 0.0,
            "mip_feasibility_tolerance": FEASIBILITY_TOLERANCE,
            "mip_heuristic_run_feasibility_jump": False,  # it takes longer than a small solve
        }.items():
            highs.setOptionValue(option, value)
        (A, b), whole, place = one.rows(), self.integrality[t], self.names.place(t)
        reach = np.maximum(np.abs(one.lower), np.abs(one.upper))
        units = np.where(whole, 1.0, item_units(A, b, reach))
        size = lengths(A := scaled(A, columns=units))
        A, b = scaled(A, size), b / size
        floor = np.where(np.arange(len(b)) < len(one.b_ub), -np.inf, b)
        _, column, entry = find(abs(A))
        most = entry * np.minimum(reach / units, MANY)[column]
        if np.any((entry <= DROPPED) & (most > FEASIBILITY_TOLERANCE)):
            raise unreliable(place)
        highs.addVars(self.n, one.lower / units, one.upper / units)
        highs.changeColsIntegrality(self.n, items, whole.astype(np.uint8))
        add_rows(highs, A, floor, b)
        # A program that has a ray to gain along is unbounded as soon as it is feasible.
        is_unbounded = self._ray(t, gain).any()
        highs.changeColsCost(self.n, items, 0 * gain if is_unbounded else unit(gain * units))
        highs.run()
        if not is_solved(highs):
            raise (infeasible if "Infeasible" in highs.getModelStatus().name else unreliable)(place)
        x = np.array(highs.getSolution().col_value)
        x = np.where(whole, x.round(), x)
        # A switch that HiGHS takes for 0 can still let much through a large coefficient.
        room = CHECKED * (abs(A) @ (np.abs(x) + ~whole))
        if np.any(np.maximum(A @ x - b, floor - A @ x) > room):
            raise unreliable(place)
        return np.nan if is_unbounded else units * x + 0.0

    def _ray(self, t: int, gain: Floats) -> Floats:
        """A direction that gains and is never stopped, or zero. Whole numbers stop none."""
        A_ub, b_ub, A_eq, b_eq, lower, upper = self.compact.take(t)
        reach = 0.0 - np.isinf(lower), 1.0 * np.isinf(upper)
        if not np.any(reach):
            return 0 * gain
        rays = Constraints(A_ub, np.where(np.isinf(b_ub), b_ub, 0), A_eq, 0 * b_eq, *reach)
        (highs := Highs()).load(rays, self.names.place(t))
        ray = np.asarray(highs.solve(gain))
        return ray * (unit(gain) @ ray > FEASIBILITY_TOLERANCE)


def with_integrality(programs: Polyhedra, integrality: ArrayLike) -> Polyhedra:
    """These programs, in which the items that are marked 1 come in whole numbers."""
    ours = programs.names.items or programs.names.labels
    require_one_order({"integrality": item_labels(integrality), "the programs": ours})
    marks = np.atleast_2d(as_floats(integrality, "integrality"))
    if marks.ndim > 2 or not marks.size:
        raise InputError(f"integrality must be a scalar, (n,) or (T, n), not {marks.shape}.")
    if (odd := ~np.isin(marks, (0, 1))).any():
        raise InputError(
            f"integrality must be 0 or 1, not {marks[odd][0]:g}. For a semi-continuous item, add a "
            "0/1 item that switches it on, or give your own solver to SolverPrograms."
        )
    if marks.shape[1] > 1:
        count = len(marks) if len(marks) > 1 else len(programs)
        programs = programs.sized(count, marks.shape[1], "integrality")
    elif len(marks) > 1:
        raise InputError(f"integrality must be a scalar, (n,) or (T, n), not {marks.shape}.")
    parts = programs.count, programs.n, programs.sense, programs.names, programs.stored
    return IntegerPolyhedra(*parts, read_only(marks == 1)) if marks.any() else Polyhedra(*parts)
