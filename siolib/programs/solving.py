"""Solve many linear programs, by the cheapest method that suits them."""

from collections.abc import Callable

import numpy as np

from siolib.base.arrays import Floats, first, unit
from siolib.cones.cone import Cone
from siolib.programs.vertices import numerical_error, within_reach
from siolib.solvers.highs import Highs
from siolib.solvers.knapsack import is_knapsack, solve_knapsacks
from siolib.solvers.matrices import Constraints, blocks, infeasible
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
