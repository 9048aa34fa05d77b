"""Linear programs as a forward problem, each solved by the cheapest method that suits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import issparse

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, first, unit
from siolib.base.errors import InputError
from siolib.base.names import counted
from siolib.cones.batch import Cones
from siolib.cones.cone import Cone, independent
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.vertices import locate, numerical_error, within_reach
from siolib.solvers.highs import FEASIBILITY_TOLERANCE, Highs, infeasible
from siolib.solvers.matrices import Constraints, blocks, dense, is_shared
from siolib.solvers.simplex import Boxed, floor_of, optima, solve_from_the_floor, suits_restarts

MOST_ROWS_DESCRIBED = 6


@dataclass(frozen=True, eq=False)
class Polyhedra(ForwardProblem):
    """T feasible sets. A part that all share is `stored` once, with a leading axis of length 1."""

    stored: Constraints

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        if t is None:
            return solve_many(self.compact, gains, self.names.place)
        return solve_many(self.one(t), gains, lambda _: self.names.place(t))

    def solver(self) -> Callable[[int, Floats], Floats]:
        constraints = self.compact
        if is_knapsack(constraints) or (floor := floor_of(constraints)) is None:
            return super().solver()
        (rows, low, high), n, sign = Boxed.of(constraints), self.n, self.sign

        def solve(t: int, c: Floats) -> Floats:
            one = Boxed(rows[t, None] if len(rows) > 1 else rows, low[t, None], high[t, None])
            x = optima(one, floor[None].copy(), unit(sign * c)[None])[0]
            return np.minimum(np.maximum(x, low[t, :n]), high[t, :n])

        return solve

    def locate(self, x: Floats, resolution: float | None) -> Located:
        return locate(self.compact, self.names, x, resolution)

    def cones(self, located: Located) -> Cones:
        return Cones(self.compact, located.active, self.names)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        shape = self.count, self.n
        return np.broadcast_to(self.stored.lower, shape), np.broadcast_to(self.stored.upper, shape)

    @property
    def integrality(self) -> Bools:
        """(T, n) The items that come in whole numbers."""
        return np.broadcast_to(False, (self.count, self.n))

    def describe(self) -> str:
        parts, names = self.stored, self.names
        rows: list[str] = []
        for given, count, kind in (
            (names.inequalities, parts.b_ub.shape[1], "inequality row"),
            (names.equalities, parts.b_eq.shape[1], "equality row"),
        ):
            named = given if count <= MOST_ROWS_DESCRIBED else None
            if count:
                rows += map(str, named or [counted(count, kind)])
        offered = (parts.lower != 0) | (parts.upper != 0)
        lower, upper = (
            np.unique(np.broadcast_to(bound, offered.shape)[offered])
            for bound in (parts.lower, parts.upper)
        )
        if len(lower) != 1 or len(upper) != 1:
            rows.append("each item's own bounds")
        elif np.isfinite(upper[0]):
            rows.append(f"{lower[0]:g} <= x <= {upper[0]:g}")
        else:
            rows.append(f"x >= {lower[0]:g}" if np.isfinite(lower[0]) else "no bounds on x")
        return f"{self.sense}imise c·x subject to {' and '.join(rows)}"

    def take(self, rows: Ints) -> Self:
        parts = (p if issparse(p) or len(p) == 1 else p[rows] for p in self.stored)
        return replace(super().take(rows), stored=Constraints(*parts))

    @property
    def is_quick(self) -> bool:
        head, zero = self.compact.take(slice(1)), np.zeros((1, self.n))
        return is_knapsack(self.compact) or solve_from_the_floor(head, zero) is not None

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        shared = sum(A.shape[-2] for A in (self.stored.A_ub, self.stored.A_eq) if is_shared(A))
        limits.require_room(count, n, self.stored.row_count - shared + features, shared=shared)

    @property
    def compact(self) -> Constraints:
        """Read-only views of every part, repeated T times. A sparse matrix stays as it is."""
        return self.stored.repeated(self.count, self.n)

    @property
    def dense(self) -> Constraints:
        return self.stored.densified().repeated(self.count, self.n)

    def one(self, t: int) -> Constraints:
        """Program t, dense."""
        parts = (dense(p) if issparse(p) else p[t if len(p) > 1 else 0] for p in self.stored)
        (A_ub, b_ub, A_eq, b_eq, lower, upper), n = parts, self.n
        lower, upper = np.full(n, lower), np.full(n, upper)
        return Constraints(A_ub.reshape(-1, n), b_ub, A_eq.reshape(-1, n), b_eq, lower, upper)


def linear(programs: ForwardProblem, what: str = "This", or_integer: bool = False) -> Polyhedra:
    """For work that reads the constraints themselves."""
    if not isinstance(programs, Polyhedra) or (programs.integrality.any() and not or_integer):
        raise InputError(f"{what} needs linear programs, and these {programs.describe()}.")
    return programs


def any_vertices(programs: Polyhedra, boxed: Boxed) -> Floats:
    # An objective that the constraints' normals span has an optimum, and uneven weights no ties.
    up, down = np.random.default_rng(0).uniform(1, 2, (2, boxed.low.shape[1]))
    start = boxed.objective(up * np.isfinite(boxed.high) - down * np.isfinite(boxed.low))
    return programs.solve(programs.sign * start)


def first_vertices(programs: Polyhedra, boxed: Boxed) -> Ints:
    """(T, n + m): some vertex of each program, as n independent active constraints."""
    tight = _sides(programs.dense, boxed, any_vertices(programs, boxed))
    if (flat := np.count_nonzero(tight, axis=1) < programs.n).any():
        raise InputError(
            f"The feasible set of {programs.names.place(*first(flat))} has no vertex: it holds a "
            "whole line. Add a bound or a constraint."
        )
    return tight


def _sides(constraints: Constraints, boxed: Boxed, vertices: Floats) -> Ints:
    n = vertices.shape[1]
    active = within_reach(constraints, vertices, 1e-2 * numerical_error(constraints, vertices))
    rows, lower, upper = np.split(active, [-2 * n, -n], axis=1)
    tight = np.hstack([np.where(lower, -1, upper), rows, np.ones(constraints.b_eq.shape, int)])
    has_free = np.any(np.isinf(constraints.lower) & np.isinf(constraints.upper), axis=1)
    for t in np.flatnonzero(has_free | (np.count_nonzero(tight, axis=1) != n)):
        candidates = np.flatnonzero(tight[t])
        normals = np.vstack([np.eye(n), boxed.rows[t if len(boxed.rows) > 1 else 0]])
        axes, order = independent(normals[candidates])
        tight[t, candidates[order[len(axes) :]]] = 0
    return tight


def solve_many(constraints: Constraints, gains: Floats, place: Callable[[int], str]) -> Floats:
    """An optimal vertex for each row of gains, or NaN where the program is unbounded.

    `constraints` has a program for each row, or has no leading axis and is one for all.
    """
    is_one, x = constraints.lower.ndim == 1, np.empty(gains.shape)
    if is_knapsack(constraints):
        for part in blocks(*gains.shape):
            some = constraints if is_one else constraints.take(part)
            x[part], feasible = solve_knapsacks(some, gains[part])
            if not feasible.all():
                raise infeasible(place(part.start + first(~feasible)[0]))
        return x
    each = constraints
    if is_one:
        each = Constraints(*(np.broadcast_to(part, (len(x), *part.shape)) for part in constraints))
    if (easy := solve_from_the_floor(each, unit(gains))) is not None:
        return easy
    if is_one:
        return _one_by_highs(constraints, gains, place(0))
    highs = Highs()
    for t, gain in enumerate(gains):
        highs.load(constraints.take(t), place(t))
        x[t] = np.nan if (vertex := highs.solve(gain)) is None else vertex
    return x


def _one_by_highs(constraints: Constraints, objectives: Floats, place: str) -> Floats:
    highs = Highs()
    highs.load(constraints, place)
    x = np.full(objectives.shape, np.nan)
    pending, met = np.ones(len(x), dtype=bool), set()
    may_restart = len(x) > 1 and suits_restarts(constraints, highs.units)
    for s, objective in enumerate(objectives):
        if not pending[s] or (vertex := highs.solve(objective)) is None:
            pending[s] = False
            continue
        if may_restart and (found := _restarted(constraints, vertex, objectives)) is not None:
            return found
        x[s], pending[s], may_restart = vertex, False, False
        # A vertex that comes up twice is common: its cone settles its other draws without solves.
        active = within_reach(constraints, vertex, 1e-4 * numerical_error(constraints, vertex))
        if active.tobytes() in met and np.all(highs.units == 1):
            rest = np.flatnonzero(pending)
            same = rest[Cone.at(constraints, active).contains(objectives[rest])]
            x[same], pending[same] = vertex, False
        met.add(active.tobytes())
    return x


def _restarted(constraints: Constraints, vertex: Floats, objectives: Floats) -> Floats | None:
    """By the compiled simplex method, since every optimum is a few pivots from this one."""
    one = Constraints(*(part[None] for part in constraints))
    rows, low, high = boxed = Boxed.of(one)
    if np.count_nonzero(side := _sides(one, boxed, vertex[None])) < len(vertex):
        return None
    low, high = (bound.repeat(len(objectives), axis=0) for bound in (low, high))
    x = optima(Boxed(rows, low, high), side.repeat(len(objectives), axis=0), unit(objectives))
    return np.where(np.isfinite(x), np.clip(x, constraints.lower, constraints.upper) + 0.0, np.nan)


def is_knapsack(constraints: Constraints) -> bool:
    """Is there one finite row, positive on every item that can vary, and a floor on each item?"""
    if constraints.row_count != 1:
        return False
    A, b = constraints.rows()
    priced = (A[..., 0, :] > 0) | (constraints.lower == constraints.upper)
    return bool(priced.all() and np.isfinite(constraints.lower).all() and np.isfinite(b).all())


def solve_knapsacks(constraints: Constraints, c: Floats) -> tuple[Floats, Bools]:
    """Buy in order of value for money. Returns x, shaped like c, and which rows are feasible."""
    A, b = constraints.rows()
    prices, lower, upper = A[..., 0, :], constraints.lower, constraints.upper
    must_spend = constraints.b_eq.shape[-1] == 1
    room = b - (prices * lower).sum(axis=-1, keepdims=True)
    tolerance = FEASIBILITY_TOLERANCE * np.abs(prices * lower).sum(axis=-1, keepdims=True)
    prices = np.where(lower < upper, prices, 1.0)
    cost = np.where(must_spend | (c > 0), prices * (upper - lower), 0.0)

    order = np.argsort(-c / prices, axis=-1, kind="stable")
    running = np.cumsum(np.take_along_axis(cost, order, axis=-1), axis=-1)
    spent_before = np.zeros_like(cost)
    np.put_along_axis(spent_before, order[:, 1:], running[:, :-1], axis=-1)
    spent = np.clip(room - spent_before, 0.0, cost)
    x = np.where((spent == cost) & (cost > 0), upper, lower + spent / prices)

    feasible = room >= -tolerance
    if must_spend:
        feasible = feasible & (room <= running[:, -1:] * (1 + FEASIBILITY_TOLERANCE) + tolerance)
    return x, np.broadcast_to(feasible[..., 0], len(c))
