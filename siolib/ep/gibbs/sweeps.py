"""The compiled sweeps, in axes along which every vector would be standard normal.

A group's u moves twice: with its objectives held, and then with its residuals held. One or the
other goes far, however much the decisions say of it (Yu and Meng 2011).
"""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums, compiled_into_callers
from siolib.ep.propagation import Cases
from siolib.sampling.truncated_normal import quantile_between

WARM_UP = 6  # sweeps
FAR = 1e3  # standard deviations
TOUCHING = 1e-12  # the least slack
SIDE_BY_SIDE = 32  # cases, whose steps the processor can overlap


class Walk(NamedTuple):
    """Vectors that would be standard normal but for the facets: T residuals, or G cases' u."""

    position: Floats
    first_facet: Ints  # of each vector
    rates: Floats  # (axes, facets) at which each axis changes the facets' slacks
    held: Ints  # the first so many axes cross an equality
    steps: Floats  # (axes, vectors, 3) each one's last draw, and the mean and variance of its law


class Averages(NamedTuple):
    """Over the sweeps. The slope is that of the log density in u, with the objectives held."""

    residual: Floats  # (T, k)
    residual_square: Floats  # (T, k, k) the lower triangle of e eᵀ
    u: Floats  # (G, r)
    u_square: Floats
    slope_by_u: Floats  # (G, r, r) their outer product


@compiled_for_sums
def run(
    rng: Rng,
    cases: Cases,
    sweeps: Ints,
    residuals: Walk,
    offsets: Walk,
    slack: Floats,
    loads: Floats,
    sds: Floats,
    averages: Averages,
    visited: Floats,
) -> None:
    """`loads` (T, k, r) is what u's axes add to an objective, in the axes of its residual.

    `sds` (G, r) are those of u, given its objectives.
    """
    _, k, r = loads.shape
    start = cases.start
    a = 0
    while a < len(sweeps):
        b = a + 1  # the cases from a to b take their sweeps together
        while b < min(a + SIDE_BY_SIDE, len(sweeps)) and sweeps[b] == sweeps[a]:
            b += 1

        for sweep in range(-WARM_UP, sweeps[a]):
            for j in range(r):
                for g in range(a, b):
                    _move_u_alone(rng, cases, residuals, offsets, g, j, slack, loads, sds[g, j])
            for j in range(r):
                _move(rng, offsets, a, b, j, slack)
            for i in range(k):
                _move(rng, residuals, start[a], start[b], i, slack)

            for g in range(a, b if sweep >= 0 else a):
                _add(cases, residuals, offsets.position, g, loads, 1 / sweeps[a], averages)
                for t in range(start[g], start[g + 1] if sweep < visited.shape[1] else 0):
                    for i in range(k):
                        visited[t, sweep, i] = residuals.position[t, i]
                        for j in range(r):
                            visited[t, sweep, i] += loads[t, i, j] * offsets.position[g, j]
        a = b


@compiled_into_callers
def _move(rng: Rng, walk: Walk, start: int, stop: int, i: int, slack: Floats) -> None:
    """Move some vectors along axis i. In three short loops, no step waits for the one before."""
    position = walk.position[:, i]
    first = walk.first_facet
    end = first[1:]
    rates = walk.rates[i]
    steps = walk.steps[i]
    for t in _between(start, stop):
        steps[t, 0], steps[t, 1] = _room(rates, slack, first[t], end[t])
    for t in _between(start, stop):
        low, high = position[t] + steps[t, 0], position[t] + steps[t, 1]
        steps[t, 0], steps[t, 1], steps[t, 2] = quantile_between(low, high, rng.random())
    for t in _between(start, stop):
        if i < walk.held[t]:
            steps[t, 1], steps[t, 2] = position[t], 0.0
        else:
            _shift(rates, slack, first[t], end[t], steps[t, 0] - position[t])
            position[t] = steps[t, 0]


@compiled_into_callers
def _move_u_alone(
    rng: Rng,
    cases: Cases,
    residuals: Walk,
    offsets: Walk,
    g: int,
    j: int,
    slack: Floats,
    loads: Floats,
    sd: float,
) -> None:
    """Along axis j with the objectives held, so that only the facets at its sides feel a step."""
    _, k, r = loads.shape
    first = end = offsets.first_facet[g]
    for side in range(r):
        end += cases.sides[g, side] != 0
    slope = -offsets.position[g, j]
    for t in _between(cases.start[g], cases.start[g + 1]):
        for i in range(k):
            slope += loads[t, i, j] * residuals.position[t, i]

    back, forth = _room(offsets.rates[j], slack, first, end)
    now = -slope * sd
    step = sd * (quantile_between(now + back / sd, now + forth / sd, rng.random())[0] - now)
    _shift(offsets.rates[j], slack, first, end, step)
    offsets.position[g, j] += step
    for t in _between(cases.start[g], cases.start[g + 1]):
        for i in range(k):
            residuals.position[t, i] -= step * loads[t, i, j]


@compiled_into_callers
def _add(
    cases: Cases, residuals: Walk, u: Floats, g: int, loads: Floats, share: float, sums: Averages
) -> None:
    """A `share` of case g's last sweep: its draw of u, and its residuals' conditional moments."""
    _, k, r = loads.shape
    steps = residuals.steps
    for t in _between(cases.start[g], cases.start[g + 1]):
        for i in range(k):
            mean = steps[i, t, 1]
            sums.residual[t, i] += share * mean
            sums.residual_square[t, i, i] += share * (steps[i, t, 2] + mean * mean)
            # Later axes are the less confined, so theirs are the better estimates of the products.
            for j in range(i):
                sums.residual_square[t, i, j] += share * mean * residuals.position[t, j]
    for j in range(r):
        slope = -u[g, j]
        for t in _between(cases.start[g], cases.start[g + 1]):
            for i in range(k):
                slope += loads[t, i, j] * steps[i, t, 1]
        sums.u[g, j] += share * u[g, j]
        for other in range(r):
            sums.u_square[g, j, other] += share * u[g, j] * u[g, other]
            sums.slope_by_u[g, j, other] += share * slope * u[g, other]


@compiled_into_callers
def _room(rates: Floats, slack: Floats, first: int, end: int) -> tuple[float, float]:
    """The longest steps back and forth that these facets allow."""
    fastest = 1 / FAR
    slowest = -1 / FAR
    for j in _between(first, end):
        speed = rates[j] / max(slack[j], TOUCHING)
        fastest = max(fastest, speed)
        slowest = min(slowest, speed)
    return -1 / fastest, -1 / slowest


@compiled_into_callers
def _shift(rates: Floats, slack: Floats, first: int, end: int, step: float) -> None:
    for j in _between(first, end):
        slack[j] += step * rates[j]


@compiled_into_callers
def _between(start: int, stop: int) -> range:
    """Unsigned indices spare each look-up a check."""
    return range(np.uint64(start), np.uint64(stop))
