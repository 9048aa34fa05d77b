"""The exact counterparts of EP's moments, by Gibbs sampling. They measure EP's bias.

An objective moves along axes that are independent under its own law, and under EP's too, so a few
sweeps forget the start. Each step adds its conditional moments, and not its draw's
(Rao-Blackwellisation). An axis that meets no facet then adds no error at all.

A group's u moves twice: with its objectives held, and then with its residual held. One or the other
goes far, however much the decisions say of it (Yu and Meng 2011).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums, compiled_into_callers
from siolib.ep.propagation import EXACT, Cases, Moments, Normal, propagate
from siolib.sampling.truncated_normal import quantile_between

WARM_UP = 6  # sweeps
FAR = 1e3  # standard deviations
TOUCHING = 1e-12  # the least slack


class Walk(NamedTuple):
    """Vectors that would be standard normal but for the facets: T residuals, or G cases' u."""

    position: Floats
    rates: Floats  # (axes, facets) at which each axis changes the facets' slacks
    held: Ints  # the first so many axes cross an equality
    first: Floats  # the moments so far
    second: Floats  # their lower triangles


def gibbs_moments(
    rng: Rng, cases: Cases, law: Normal, start: Moments, sweeps: Ints, visits: int = 0
) -> tuple[Moments, Floats]:
    """For one parameter vector, under which EP gave `start`. Each case has its own `sweeps`.

    Also returns some draws of each decision's objective, (T, visits, k).
    """
    means, centre, covariance = (part[0] for part in law)
    T, k, r = cases.loads.shape
    firsts = cases.start[:-1]
    case_of = np.arange(len(sweeps)).repeat(np.diff(cases.start))
    decision_of = np.arange(T).repeat(np.diff(cases.first_facet))
    chol = np.linalg.cholesky(covariance)
    whiten = np.linalg.inv(chol)

    # u starts at a draw from EP's law, and each residual at its mean given that u.
    offset = start.offset[0]
    spread = np.linalg.cholesky(start.offset_excess[0] + covariance[:r, :r] - outer(offset))
    offset = offset + times(spread, rng.standard_normal(offset.shape))
    offset = np.where(cases.sides, cases.sides * np.abs(centre + offset) - centre, offset)
    u = (centre + offset)[case_of]
    given = start
    if r:
        pinned = covariance * np.where(np.arange(r + k) < r, EXACT, 1.0)
        law = Normal((means + times(cases.loads, u))[None], 0 * law.centres, pinned[None])
        given = propagate(cases._replace(start=np.arange(T + 1)), law)
    residual = given.residual[0]

    # The axes. Those of u are also independent given the objectives, with this information.
    shrinkage = whiten[r:, r:] @ (given.residual_excess[0] - outer(residual)) @ whiten[r:, r:].T
    rotation = np.linalg.eigh(shrinkage)[1]
    loads = rotation.mT @ whiten[r:, r:] @ cases.loads @ chol[:r, :r]
    information, u_rotation = np.linalg.eigh(np.add.reduceat(loads.mT @ loads, firsts))
    axes = chol[r:, r:] @ rotation
    u_axes = chol[:r, :r] @ u_rotation
    loads = loads @ u_rotation[case_of]

    # Each facet is moved to columns of its own decision, so that one product serves them all.
    entries, item, value = cases.facets
    facet = np.arange(len(decision_of)).repeat(np.diff(entries))
    parts = value * ~cases.is_equality[facet], decision_of[facet] * (r + k) + item, entries
    facets = csr_array(parts, (len(decision_of), T * (r + k)))
    slack = facets @ np.hstack([u, means + times(cases.loads, u) + residual]).ravel()
    held = np.bincount(decision_of[cases.is_equality], minlength=T)

    def start_walk(position: Floats, of_u: Floats, of_c: Floats, held: Ints) -> Walk:
        count, size = position.shape
        rates = facets @ np.hstack([of_u, of_c]).reshape(T * (r + k), size)
        moments = np.zeros((count, size)), np.zeros((count, size, size))
        return Walk(position, np.ascontiguousarray(rates.T), held, *moments)

    position = times(rotation.mT, residual @ whiten[r:, r:].T)
    residuals = start_walk(position, np.zeros((T, r, k)), axes, held)
    position = times(u_rotation.mT, offset @ whiten[:r, :r].T)
    of_u = u_axes[case_of]
    offsets = start_walk(position, of_u, cases.loads @ of_u, r * np.add.reduceat(held, firsts))
    visited = np.zeros((T, visits, k))
    _run(rng, cases, sweeps, residuals, offsets, slack, loads, 1 + information, visited)

    # The slope of the log density in u has the mean 0, so it serves as a control variate.
    slope = np.add.reduceat(times(loads.mT, residuals.first), firsts) - offsets.first
    step = slope / (1 + information) * ~cases.sides.any(axis=1, keepdims=True)
    moments = [start.log_probability]
    for walk, basis, shift, prior in (
        (residuals, axes, -times(loads, step[case_of]), covariance[r:, r:]),
        (offsets, u_axes, step, covariance[:r, :r]),
    ):
        second = basis @ (walk.second + np.tril(walk.second, -1).mT) @ basis.mT
        moments += [times(basis, walk.first + shift)[None], (second - prior)[None]]
    return Moments(*moments), (means + cases.loads @ centre)[:, None] + visited @ axes.mT


def outer(vectors: Floats) -> Floats:
    return vectors[..., None] * vectors[..., None, :]


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)


@compiled_for_sums
def _run(
    rng: Rng,
    cases: Cases,
    sweeps: Ints,
    residuals: Walk,
    offsets: Walk,
    slack: Floats,
    loads: Floats,
    precisions: Floats,
    visited: Floats,
) -> None:
    """`loads` (T, k, r) is what u's axes add to an objective, in the axes of its residual."""
    _, k, r = loads.shape
    first = cases.first_facet
    residual = residuals.position
    for g in range(len(sweeps)):
        u = offsets.position[g]
        start = cases.start[g]
        stop = cases.start[g + 1]
        sides = 0  # the case's first facets, which hold u to its sides of 0
        for j in range(r):
            sides += cases.sides[g, j] != 0

        for sweep in range(-WARM_UP, sweeps[g]):
            share = (sweep >= 0) / sweeps[g]
            # Each residual. In this order, neighbouring steps do not wait for each other.
            for i in range(k):
                for t in range(start, stop):
                    _move(rng, residuals, t, i, slack, first[t], first[t + 1], share, np.True_)
            for t in range(start, stop if 0 <= sweep < visited.shape[1] else start):
                for i in range(k):
                    visited[t, sweep, i] = residual[t, i]
                    for j in range(r):
                        visited[t, sweep, i] += loads[t, i, j] * u[j]

            # u with the objectives held, so that only the facets at its sides feel a step.
            for j in range(r):
                slope = -u[j]
                for t in range(start, stop):
                    for i in range(k):
                        slope += loads[t, i, j] * residual[t, i]
                sd = precisions[g, j] ** -0.5
                at_sides = slack[first[start] : first[start] + sides]
                step = _step(rng, -slope * sd, sd, offsets.rates[j, first[start] :], at_sides)[0]
                u[j] += step
                for t in range(start, stop):
                    for i in range(k):
                        residual[t, i] -= step * loads[t, i, j]

            # u with the residuals held.
            for j in range(r):
                _move(rng, offsets, g, j, slack, first[start], first[stop], share, np.False_)


@compiled_into_callers
def _move(
    rng: Rng,
    walk: Walk,
    t: int,
    i: int,
    slack: Floats,
    first: int,
    stop: int,
    share: float,
    is_conditional: np.bool_,
) -> None:
    """Move vector t along axis i, and add a `share` of its conditional moments, or its draw's."""
    position = walk.position[t]
    mean = position[i]
    variance = 0.0
    if i >= walk.held[t]:
        step, mean, variance = _step(rng, mean, 1.0, walk.rates[i, first:], slack[first:stop])
        position[i] += step
        if not is_conditional:
            mean = position[i]
            variance = 0.0
    # Later axes are the less confined, so theirs are the better estimates of the products.
    walk.first[t, i] += share * mean
    walk.second[t, i, i] += share * (variance + mean * mean)
    for j in range(i):
        walk.second[t, i, j] += share * mean * position[j]


@compiled_into_callers
def _step(
    rng: Rng, now: float, sd: float, rates: Floats, slack: Floats
) -> tuple[float, float, float]:
    """From `now` standard deviations above the mean: the step, and the moments of its end."""
    fastest = 1 / FAR
    slowest = -1 / FAR
    for j in range(len(slack)):
        speed = sd * rates[j] / max(slack[j], TOUCHING)
        fastest = max(fastest, speed)
        slowest = min(slowest, speed)
    end, mean, variance = quantile_between(now - 1 / fastest, now - 1 / slowest, rng.random())
    step = sd * (end - now)
    for j in range(len(slack)):
        slack[j] += step * rates[j]
    return step, mean, variance
