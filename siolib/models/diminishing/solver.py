"""Concave programs, whose objective is separable.

Under one row of positive prices, such as a budget, all amounts follow from that row's multiplier.
Any other program takes a primal-dual interior-point method. Its variables are the n items and then
the m rows' activities, each between its bounds, so a Newton step takes one m by m factorisation.
"""

import math
from typing import Any

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled
from siolib.problems.polyhedra import Polyhedra
from siolib.sampling.linalg import add_scaled, back_substitute, dot, factorise, substitute
from siolib.solvers.matrices import Constraints, lengths
from siolib.solvers.simplex import Boxed

MOST_STEPS = 200
UNSPENT = 1e-12  # the share of a budget by which spending may miss it
GAP, RESIDUAL = 1e-15, 1e-9  # at which to stop, in units that make everything about 1
DAMPING = 1e-9  # the least curvature of a variable
GIVE = 1e-13  # of each row, which keeps prices finite where the feasible set has no interior
TO_THE_BOUND = 0.995  # the longest step, as a share of the way
Barrier = tuple[Ints, Floats, Floats]  # each finite bound's variable, sign and first slack


def concave_optima(
    problem: Polyhedra,
    t: int | None,
    gains: Floats,
    q: Floats,
    gamma: Floats,
    origin: Floats | float = np.inf,
) -> Floats:
    """The optima under the margins gains - q log(1 + (x - origin)/γ), or NaN where unbounded.

    Those arrays are (S, n) for program t, or (S, T, n) for all programs. Items without a lower
    bound are linear. Where the origin is above the lower bound, the bound serves.
    """
    chosen = problem if t is None else problem.take(np.array([t]))
    constraints = chosen.dense
    # Feasible points, or an error that says why there are none.
    corners = problem.optima(np.zeros(constraints.lower.shape), t)

    # From the lower bound on, a curve has the same form.
    head = np.maximum(constraints.lower - origin, 0)
    curves = np.stack([gains - q * np.log1p(head / gamma), q, gamma + head], axis=-2)
    curves = curves.reshape(-1, len(chosen), 3, problem.n)
    if problem.is_knapsack and q.all():  # a linear item's amount does not follow from it
        return _by_multiplier(constraints, curves).reshape(gains.shape)
    x = [_by_barrier(constraints.take(k), curves[:, k], at) for k, at in enumerate(corners)]
    return np.hstack(x).reshape(gains.shape)


def _by_multiplier(constraints: Constraints, curves: Floats) -> Floats:
    """Each item is bought until its margin for money falls to one rate, the row's multiplier."""
    *_, b_eq, lower, upper = constraints
    A, b = constraints.rows()
    prices = np.where(lower < upper, A[:, 0], 1.0)
    rooms = np.maximum(b[:, 0] - np.vecdot(A[:, 0], lower), 0)
    upper = np.minimum(upper, lower + rooms[:, None] / prices)
    most = upper - lower
    amounts = _spend_all(prices, rooms, most, curves, b_eq.size > 0)
    near = UNSPENT * np.vecdot(amounts, prices)[..., None] / prices  # to a bound, to be on it
    return np.select([amounts <= near, amounts >= most - near], [lower, upper], lower + amounts)


@compiled
def _spend_all(
    prices: Floats, rooms: Floats, most: Floats, curves: Floats, must_spend: bool
) -> Floats:
    """By Newton's method for the rate, which bisects wherever a step would leave its bracket."""
    amounts = np.empty_like(curves[:, :, 0])
    for s, t in np.ndindex(amounts.shape[:2]):
        gain, q, gamma = curves[s, t]
        low, high = np.inf, -np.inf  # the rates at which all is bought, and nothing
        for j, price in enumerate(prices[t]):
            low = min(low, (gain[j] - q[j] * math.log1p(most[t, j] / gamma[j])) / price)
            high = max(high, gain[j] / price)
        rate = low = low if must_spend else 0.0
        for _ in range(MOST_STEPS):
            excess = -float(rooms[t])
            slope = 0.0
            for j, price in enumerate(prices[t]):
                wanted = gamma[j] * math.expm1(max(gain[j] - rate * price, 0.0) / q[j])
                amounts[s, t, j] = min(wanted, most[t, j])
                excess += price * amounts[s, t, j]
                if 0 < wanted < most[t, j]:
                    slope += price**2 * (gamma[j] + wanted) / q[j]
            low, high = (rate, high) if excess > 0 else (low, rate)
            rate += excess / slope
            if not low < rate < high:
                rate = (low + high) / 2
            if abs(excess) <= UNSPENT * rooms[t] or not low < rate < high:
                break
    return amounts


def _by_barrier(constraints: Constraints, curves: Floats, corner: Floats) -> Floats:
    """For one program, and a feasible point of it."""
    *_, lower, upper = constraints
    gains, q, gamma = curves.swapaxes(0, 1)
    n = len(corner)
    (rows,), low, high = Boxed.of(Constraints(*(part[None] for part in constraints)))

    # Quantities are measured from that point, each in a unit near its γ.
    usual = np.exp(np.log(gamma).mean(axis=0))
    sizes = np.where(lower < upper, np.minimum(usual, upper - lower), usual)
    units = np.append(sizes, lengths(rows * sizes))
    bounds = (np.vstack([low, high]) - np.append(corner, rows @ corner)) / units
    balance = np.hstack([rows * sizes / units[n:, None], -np.eye(len(rows))])
    ranges = bounds[1] - bounds[0]
    is_free = ranges > RESIDUAL
    q = q * np.isfinite(lower) * sizes
    scale = np.maximum(np.abs(gains * sizes), q).mean(axis=1, keepdims=True)
    curves = np.stack([gains * sizes / scale, q * is_free[:n] / scale, gamma / sizes], axis=1)

    # Each finite bound has a slack, signs * (value - bound), and all start well inside.
    margins = np.minimum(1.0, ranges / 2)
    start = np.clip(0.0, bounds[0] + margins, bounds[1] - margins)
    ends, variables = np.nonzero(np.isfinite(bounds) & is_free)
    barrier: Any = variables.copy(), 1.0 - 2 * ends, np.abs(start - bounds)[ends, variables]
    x, sides = _solve_all(balance, bounds[0], is_free, start, barrier, curves.copy())
    x = np.clip(corner + x * sizes, lower, upper)
    return np.select([sides[:, :n] > 0, sides[:, :n] < 0], [lower, upper], x)


@compiled
def _solve_all(
    balance: Floats,
    floors: Floats,
    is_free: Bools,
    start: Floats,
    barrier: Barrier,
    curves: Floats,
) -> tuple[Floats, Floats]:
    """The optima with balance @ value = 0, and the sign of the bound that each variable is at."""
    variables, signs, first_slacks = barrier
    m, size = balance.shape
    count, _, n = curves.shape
    x = np.full((count, n), np.nan)
    sides = np.zeros((count, size))
    margin, imbalance, curvature, step = np.empty((4, size))
    slack_step, dual_step = np.empty((2, len(signs)))
    change = np.empty(m)
    matrix = np.empty((m, m))
    for s, (gain, q, gamma) in enumerate(curves):
        value = start.copy()
        slack = first_slacks.copy()
        dual = 1 / slack
        prices = np.zeros(m)
        length = 0.5
        for _ in range(MOST_STEPS):
            gap = dot(slack, dual) / size
            target = max(gap * max((1 - length) ** 2, 0.01), GAP / 10)

            # 1. Each variable's net margin under the barrier, and its curvature.
            for j in range(size):
                margin[j] = gain[j] if j < n else 0.0
                for r in range(m):
                    margin[j] -= prices[r] * balance[r, j]
                curvature[j] = DAMPING if is_free[j] else np.inf
                if j < n and q[j] > 0:
                    margin[j] -= q[j] * math.log1p((value[j] - floors[j]) / gamma[j])
                    curvature[j] = q[j] / (gamma[j] + value[j] - floors[j])
                imbalance[j] = margin[j] * is_free[j]
            for b, j in enumerate(variables):
                margin[j] += signs[b] * target / slack[b]
                imbalance[j] += signs[b] * dual[b]
                curvature[j] += dual[b] / slack[b]

            # 2. The change in prices that brings the rows into balance.
            error = math.sqrt(dot(imbalance, imbalance) / size)
            for r in range(m):
                extent = 1.0
                for j in range(size):
                    step[j] = balance[r, j] / curvature[j]
                    extent += abs(balance[r, j] * value[j])
                excess = dot(balance[r], value)
                error = max(error, abs(excess) / extent)
                change[r] = excess + dot(step, margin)
                for other in range(r + 1):
                    matrix[r, other] = dot(step, balance[other]) + GIVE * (other == r)
            if gap < GAP and error < RESIDUAL:
                for j in range(n):
                    x[s, j] = value[j]
                for b, j in enumerate(variables):
                    if slack[b] < min(dual[b], 1e-6):
                        sides[s, j] = signs[b]
                break
            factorise(matrix, np.inf)  # a row that repeats others gets no change
            substitute(matrix, change)
            back_substitute(matrix, change)

            # 3. As much of the step as keeps the slacks and their multipliers positive.
            for r in range(m):
                add_scaled(margin, balance[r], -change[r])
            for j in range(size):
                step[j] = margin[j] / curvature[j]
            fastest = TO_THE_BOUND
            for b, j in enumerate(variables):
                slack_step[b] = signs[b] * step[j]
                dual_step[b] = (target - dual[b] * slack_step[b]) / slack[b] - dual[b]
                fastest = max(fastest, -slack_step[b] / slack[b], -dual_step[b] / dual[b])
            length = TO_THE_BOUND / fastest
            add_scaled(prices, change, length)
            add_scaled(value, step, length)
            add_scaled(slack, slack_step, length)
            add_scaled(dual, dual_step, length)
    return x, sides
