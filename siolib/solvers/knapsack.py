"""Programs with one positive row, which a greedy rule solves."""

import numpy as np

from siolib.base.arrays import Bools, Floats
from siolib.solvers.matrices import FEASIBILITY_TOLERANCE, Constraints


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
