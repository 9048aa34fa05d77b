"""Programs with one row of positive prices, which are solved by sorting the items."""

import numpy as np

from siolib.base.arrays import Floats
from siolib.solvers.highs import FEASIBILITY_TOLERANCE
from siolib.solvers.matrices import Constraints


def is_knapsack(constraints: Constraints) -> bool:
    """Is there one finite row, positive on every item that can vary, and a floor on each item?"""
    if constraints.row_count != 1:
        return False
    *_, lower, upper = constraints
    A, b = constraints.rows()
    is_priced = (A[..., 0, :] > 0) | (lower == upper)
    return bool(np.all(is_priced & np.isfinite(lower) & np.isfinite(b)))


def solve_knapsacks(constraints: Constraints, c: Floats) -> Floats:
    """Buy in order of value for money, under each row of c. An infeasible program gives NaN."""
    *_, b_eq, lower, upper = constraints
    A, b = constraints.rows()
    at_floor = A[..., 0, :] * lower
    room = b - at_floor.sum(axis=-1, keepdims=True)
    prices = np.where(lower < upper, A[..., 0, :], 1.0)
    must_spend = b_eq.size > 0
    cost = np.where(must_spend | (c > 0), prices * (upper - lower), 0.0)

    order = np.argsort(-c / prices, kind="stable")
    running = np.take_along_axis(cost, order, axis=1).cumsum(axis=1)
    spent_before = np.zeros_like(cost)
    np.put_along_axis(spent_before, order[:, 1:], running[:, :-1], axis=1)
    spent = np.clip(room - spent_before, 0.0, cost)
    x = np.where((spent == cost) & (cost > 0), upper, lower + spent / prices)

    most = running[:, -1:] * (1 + FEASIBILITY_TOLERANCE) if must_spend else np.inf
    tolerance = FEASIBILITY_TOLERANCE * abs(at_floor).sum(axis=-1, keepdims=True)
    return np.where((room >= -tolerance) & (room <= most + tolerance), x, np.nan)
