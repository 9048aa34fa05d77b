"""Solve many linear programs, by the cheapest method that suits them."""

from collections.abc import Callable

import numpy as np

from siolib.base.arrays import Bools, Floats, first, unit
from siolib.cones.cone import Cone
from siolib.programs.vertices import numerical_error, within_reach
from siolib.solvers.highs import Highs
from siolib.solvers.matrices import FEASIBILITY_TOLERANCE, Constraints, blocks, infeasible
from siolib.solvers.simplex import solve_from_the_floor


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


def avoids_highs(constraints: Constraints) -> bool:
    """For T programs, judged by the first. HiGHS takes a hundred times longer."""
    head = constraints.take(slice(1))
    return (
        is_knapsack(constraints)
        or solve_from_the_floor(head, np.zeros(head.lower.shape)) is not None
    )


def _one_by_highs(constraints: Constraints, objectives: Floats, place: str) -> Floats:
    highs = Highs()
    highs.load(constraints, place)
    x = np.full(objectives.shape, np.nan)
    pending, met = np.ones(len(x), dtype=bool), set()
    for s, objective in enumerate(objectives):
        if not pending[s] or (vertex := highs.solve(objective)) is None:
            pending[s] = False
            continue
        x[s], pending[s] = vertex, False
        # A vertex that comes up twice is common: its cone settles its other draws without solves.
        active = within_reach(constraints, vertex, 1e-4 * numerical_error(constraints, vertex))
        if active.tobytes() in met:
            rest = np.flatnonzero(pending)
            same = rest[Cone.at(constraints, active).contains(objectives[rest])]
            x[same], pending[same] = vertex, False
        met.add(active.tobytes())
    return x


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
