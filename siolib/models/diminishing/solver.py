"""Concave programs, by a primal-dual interior-point method.

The variables are the n items and then the m rows' activities, each between its bounds. The
objective is separable, so a Newton step takes one m by m factorisation.
"""

import math

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.compute import compiled
from siolib.models.gaussian.normal import factorise, substitute
from siolib.problems.polyhedra import Polyhedra
from siolib.solvers.simplex import Boxed

MOST_STEPS = 200
GAP, RESIDUAL = 1e-15, 1e-9  # at which to stop, in units that make everything about 1
DAMPING = 1e-9  # the least curvature of a variable
GIVE = 1e-13  # of each row, which keeps prices finite where the feasible set has no interior
TO_THE_BOUND = 0.995  # the longest step, as a share of the way


def concave_optima(programs: Polyhedra, t: int, gains: Floats, q: Floats, gamma: Floats) -> Floats:
    """Program t's optimum for each row of margins, gains - q log(1 + (x - lower)/γ).

    It is NaN where the program is unbounded. Items without a lower bound are linear.
    """
    one, n = programs.one(t), programs.n
    origin = programs.optima(np.zeros((1, n)), t)[0]  # feasible, or an error that says why not
    # Quantities are measured from there, each in a unit near its γ.
    (rows,), (low,), (high,) = Boxed.of(programs.take(np.array([t])).dense)
    at_origin = np.append(origin, rows @ origin)
    low, high = low - at_origin, high - at_origin
    usual = np.exp(np.log(gamma).mean(axis=0))
    sizes = np.where(one.lower < one.upper, np.minimum(usual, one.upper - one.lower), usual)
    rows = rows * sizes
    lengths = np.linalg.norm(rows, axis=1)
    units = np.append(sizes, np.where(lengths > 0, lengths, 1.0))
    q = q * np.isfinite(one.lower) * sizes
    scale = np.maximum(np.abs(gains * sizes), q).mean(axis=1, keepdims=True)
    curves = (np.ascontiguousarray(a) for a in (gains * sizes / scale, q / scale, gamma / sizes))
    found, sides = _solve_all(rows / units[n:, None], np.array([low, high]) / units, *curves)
    x = np.clip(origin + found * sizes, one.lower, one.upper)
    return np.select([sides < 0, sides > 0], [one.lower, one.upper], x)


@compiled
def _solve_all(
    rows: Floats, bounds: Floats, gains: Floats, q: Floats, gamma: Floats
) -> tuple[Floats, Floats]:
    """The optima, and -1 or 1 for an item at its lower or upper bound. 0 must be feasible."""
    m, n = rows.shape
    size = n + m
    x, sides = np.full(gains.shape, np.nan), np.zeros(gains.shape)
    is_bound = np.isfinite(bounds) & (bounds[1] - bounds[0] > RESIDUAL)
    is_fixed = bounds[1] - bounds[0] <= RESIDUAL
    value, force, yields, step = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    slack, dual, dual_step = np.ones((2, size)), np.zeros((2, size)), np.zeros((2, size))
    prices, change, matrix = np.empty(m), np.empty(m), np.empty((m, m))
    for s in range(len(gains)):
        prices[:], length = 0.0, 0.5
        for j in range(size):
            margin = min(1.0, (bounds[1, j] - bounds[0, j]) / 2)
            value[j] = min(max(0.0, bounds[0, j] + margin), bounds[1, j] - margin)
            for end in range(2):
                if is_bound[end, j]:
                    slack[end, j] = abs(value[j] - bounds[end, j])
                    dual[end, j] = 1 / slack[end, j]
        for _ in range(MOST_STEPS):
            gap = 0.0
            for end in range(2):
                for j in range(size):
                    gap += slack[end, j] * dual[end, j] / size
            target = max(gap * max((1 - length) ** 2, 0.01), GAP / 10)

            # 1. Each variable's net margin under the barrier, and how far it yields to a price.
            error = 0.0
            for j in range(size):
                net, curvature = (prices[j - n] if j >= n else gains[s, j]), DAMPING
                for r in range(m if j < n else 0):
                    net -= prices[r] * rows[r, j]
                if j < n and q[s, j] > 0 and not is_fixed[j]:
                    net -= q[s, j] * math.log1p(slack[0, j] / gamma[s, j])
                    curvature = q[s, j] / (gamma[s, j] + slack[0, j])
                force[j] = net + target * (is_bound[0, j] / slack[0, j])
                force[j] -= target * (is_bound[1, j] / slack[1, j])
                curvature += dual[0, j] / slack[0, j] + dual[1, j] / slack[1, j]
                yields[j] = 0.0 if is_fixed[j] else 1 / curvature
                error = max(error, 0.0 if is_fixed[j] else abs(net + dual[0, j] - dual[1, j]))

            # 2. The change in prices that brings the rows into balance.
            for r in range(m):
                excess, extent = -value[n + r], 1.0
                change[r] = -yields[n + r] * force[n + r]
                for j in range(n):
                    excess += rows[r, j] * value[j]
                    extent += abs(rows[r, j] * value[j])
                    change[r] += rows[r, j] * yields[j] * force[j]
                change[r], error = change[r] + excess, max(error, abs(excess) / extent)
                for other in range(r + 1):
                    total = yields[n + r] + GIVE if other == r else 0.0
                    for j in range(n):
                        total += rows[r, j] * yields[j] * rows[other, j]
                    matrix[r, other] = total
            if gap < GAP and error < RESIDUAL:
                for j in range(n):
                    x[s, j] = value[j]
                    for end in range(2):
                        if slack[end, j] < min(dual[end, j], 1e-6):
                            sides[s, j] = 2 * end - 1
                break
            _solve_in_place(matrix, change)

            # 3. As much of the step as keeps the slacks and their multipliers positive.
            fastest = TO_THE_BOUND
            for j in range(size):
                net = force[j] + (change[j - n] if j >= n else 0.0)
                for r in range(m if j < n else 0):
                    net -= change[r] * rows[r, j]
                step[j] = yields[j] * net
                for end in range(2):
                    if is_bound[end, j]:
                        rate = (1 - 2 * end) * step[j] / slack[end, j]
                        dual_step[end, j] = target / slack[end, j] - dual[end, j] * (1 + rate)
                        fastest = max(fastest, -rate, -dual_step[end, j] / dual[end, j])
            length = TO_THE_BOUND / fastest
            for r in range(m):
                prices[r] += length * change[r]
            for j in range(size):
                value[j] += length * step[j]
                for end in range(2):
                    if is_bound[end, j]:
                        slack[end, j] += (1 - 2 * end) * length * step[j]
                        dual[end, j] += length * dual_step[end, j]
    return x, sides


@compiled
def _solve_in_place(matrix: Floats, vector: Floats) -> None:
    """By Cholesky's method, on the lower half. A row that repeats others gets 0."""
    factorise(matrix, np.inf)
    substitute(matrix, vector)
    for i in range(len(vector) - 1, -1, -1):
        for later in range(i + 1, len(vector)):
            vector[i] -= matrix[later, i] * vector[later]
        vector[i] /= matrix[i, i]
