"""Concave programs, by a primal-dual interior-point method.

The variables are the n items and then the m rows' activities, each between its bounds. The
objective is separable, so a Newton step takes one m by m factorisation.
"""

import math
from typing import Any

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled
from siolib.problems.polyhedra import Polyhedra
from siolib.sampling.linalg import add_scaled, back_substitute, dot, factorise, substitute
from siolib.solvers.matrices import lengths
from siolib.solvers.simplex import Boxed

MOST_STEPS = 200
GAP, RESIDUAL = 1e-15, 1e-9  # at which to stop, in units that make everything about 1
DAMPING = 1e-9  # the least curvature of a variable
GIVE = 1e-13  # of each row, which keeps prices finite where the feasible set has no interior
TO_THE_BOUND = 0.995  # the longest step, as a share of the way
Barrier = tuple[Ints, Floats, Floats]  # each finite bound's variable, sign and first slack


def concave_optima(
    problem: Polyhedra,
    t: int,
    gains: Floats,
    q: Floats,
    gamma: Floats,
    origin: Floats | float = np.inf,
) -> Floats:
    """Program t's optimum for each row of margins, gains - q log(1 + (x - origin)/γ).

    It is NaN where the program is unbounded. Items without a lower bound are linear. The
    origin is at most the lower bound.
    """
    *_, lower, upper = problem.one(t)
    n = problem.n
    corner = problem.optima(np.zeros((1, n)), t)[0]  # feasible, or an error that says why not
    (rows,), low, high = Boxed.of(problem.take(np.array([t])).dense)

    # Quantities are measured from there, each in a unit near its γ.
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
    floors = (np.minimum(lower, origin) - corner) / sizes
    x, sides = _solve_all(balance, floors, is_free, start, barrier, curves.copy())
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
