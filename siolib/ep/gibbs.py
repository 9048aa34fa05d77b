"""The exact counterparts of EP's moments, by Gibbs sampling. They measure EP's bias.

An objective moves along axes that are independent under its own law, and under EP's too, so a few
sweeps forget the start. Each step adds its conditional moments, and not its draw's
(Rao-Blackwellisation). An axis that meets no facet then adds no error at all.

A group's u moves twice: with its objectives held, and then with its noise held. One or the other
goes far, however much the decisions say of it (Yu and Meng 2011).
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums, compiled_into_callers
from siolib.ep.propagation import EXACT, Cases, Moments, Normal, propagate
from siolib.sampling.truncated_normal import censored, normal_between

WARM_UP = 6  # sweeps
FAR = 1e3  # standard deviations
TOUCHING = 1e-12  # the least slack


class Walk(NamedTuple):
    """Vectors that would be standard normal but for the facets: T noises, or G cases' u."""

    position: Floats
    rates: Floats  # (axes, facets) at which each axis changes the facets' slacks
    held: Ints  # the first so many axes cross an equality
    first: Floats  # the moments so far
    second: Floats  # their lower triangles


def exact_moments(
    rng: Rng, cases: Cases, law: Normal, start: Moments, sweeps: Ints, visits: int = 0
) -> tuple[Moments, Floats]:
    """For one parameter vector, under which EP gave `start`. Each case has its own `sweeps`.

    Also returns some draws of each decision's objective, (T, visits, k).
    """
    means, centre, covariance = (part[0] for part in law)
    (T, k, r), firsts = cases.loads.shape, cases.start[:-1]
    case_of = np.arange(len(sweeps)).repeat(np.diff(cases.start))
    decision_of = np.arange(T).repeat(np.diff(cases.first_facet))
    root = np.linalg.cholesky(covariance)
    whiten = np.linalg.inv(root)

    # u starts at a draw from EP's law, and each noise at its mean given that u.
    offset, given = start.offset[0], start
    spread = np.linalg.cholesky(start.offset_excess[0] + covariance[:r, :r] - outer(offset))
    offset = offset + times(spread, rng.standard_normal(offset.shape))
    offset = np.where(cases.sides, cases.sides * np.abs(centre + offset) - centre, offset)
    u = (centre + offset)[case_of]
    if r:
        pinned = covariance * np.where(np.arange(r + k) < r, EXACT, 1.0)
        law = Normal((means + times(cases.loads, u))[None], 0 * law.centres, pinned[None])
        given = propagate(cases._replace(start=np.arange(T + 1)), law)
    noise = given.noise[0]

    # u's axes are also independent given the objectives, with these precisions.
    shrinkage = whiten[r:, r:] @ (given.noise_excess[0] - outer(noise)) @ whiten[r:, r:].T
    turn = np.linalg.eigh(shrinkage)[1]
    loads = turn.mT @ whiten[r:, r:] @ cases.loads @ root[:r, :r]
    information, u_turn = np.linalg.eigh(np.add.reduceat(loads.mT @ loads, firsts))
    axes, u_axes, loads = root[r:, r:] @ turn, root[:r, :r] @ u_turn, loads @ u_turn[case_of]

    # Each facet is moved to columns of its own decision, so that one product serves them all.
    entries, item, value = cases.facets
    facet = np.arange(len(decision_of)).repeat(np.diff(entries))
    parts = value * ~cases.is_equality[facet], decision_of[facet] * (r + k) + item, entries
    facets = csr_array(parts, (len(decision_of), T * (r + k)))
    slack = facets @ np.hstack([u, means + times(cases.loads, u) + noise]).ravel()
    held = np.bincount(decision_of[cases.is_equality], minlength=T)

    def walk(position: Floats, of_u: Floats, of_c: Floats, held: Ints) -> Walk:
        count, size = position.shape
        rates = facets @ np.hstack([of_u, of_c]).reshape(T * (r + k), size)
        moments = np.zeros((count, size)), np.zeros((count, size, size))
        return Walk(position, np.ascontiguousarray(rates.T), held, *moments)

    noises = walk(times(turn.mT, noise @ whiten[r:, r:].T), np.zeros((T, r, k)), axes, held)
    position, each = times(u_turn.mT, offset @ whiten[:r, :r].T), u_axes[case_of]
    offsets = walk(position, each, cases.loads @ each, r * np.add.reduceat(held, firsts))
    visited = np.zeros((T, visits, k))
    _run(rng, cases, sweeps, noises, offsets, slack, loads, 1 + information, visited)

    # The slope of the log density in u has the mean 0, so it serves as a control variate.
    slope = np.add.reduceat(times(loads.mT, noises.first), firsts) - offsets.first
    step = slope / (1 + information) * ~cases.sides.any(axis=1, keepdims=True)
    found = [start.log_probability]
    for own, basis, shift, prior in (
        (noises, axes, -times(loads, step[case_of]), covariance[r:, r:]),
        (offsets, u_axes, step, covariance[:r, :r]),
    ):
        second = basis @ (own.second + np.tril(own.second, -1).mT) @ basis.mT
        found += [times(basis, own.first + shift)[None], (second - prior)[None]]
    return Moments(*found), (means + cases.loads @ centre)[:, None] + visited @ axes.mT


def outer(vectors: Floats) -> Floats:
    return vectors[..., None] * vectors[..., None, :]


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)


@compiled_for_sums
def _run(
    rng: Rng,
    cases: Cases,
    sweeps: Ints,
    noises: Walk,
    offsets: Walk,
    slack: Floats,
    loads: Floats,
    precisions: Floats,
    visited: Floats,
) -> None:
    """`loads` (T, k, r) is what u's axes add to an objective, in the axes of its noise."""
    (_, k, r), first, noise = loads.shape, cases.first_facet, noises.position
    for g in range(len(sweeps)):
        u, start, stop = offsets.position[g], cases.start[g], cases.start[g + 1]
        for sweep in range(-WARM_UP, sweeps[g]):
            share = (sweep >= 0) / sweeps[g]
            for t in range(start, stop):
                _sweep(rng, noises, t, slack, first[t], first[t + 1], share, np.bool_(True))
                for i in range(k if 0 <= sweep < visited.shape[1] else 0):
                    visited[t, sweep, i] = noise[t, i]
                    for j in range(r):
                        visited[t, sweep, i] += loads[t, i, j] * u[j]

            # With the objectives held, only the facets that hold u to its sides feel a step.
            sides = 0
            for j in range(r):
                sides += cases.sides[g, j] != 0
            for j in range(r):
                slope = -u[j]
                for t in range(start, stop):
                    for i in range(k):
                        slope += loads[t, i, j] * noise[t, i]
                sd = precisions[g, j] ** -0.5
                own = slack[first[start] : first[start] + sides]
                step = _step(rng, -slope * sd, sd, offsets.rates[j, first[start] :], own)[0]
                u[j] += step
                for t in range(start, stop):
                    for i in range(k):
                        noise[t, i] -= step * loads[t, i, j]
            _sweep(rng, offsets, g, slack, first[start], first[stop], share, np.bool_(False))


@compiled_into_callers
def _sweep(
    rng: Rng,
    walk: Walk,
    t: int,
    slack: Floats,
    first: int,
    stop: int,
    share: float,
    average: np.bool_,
) -> None:
    """A step of one vector along each axis. `average` adds conditional moments, else the draw's."""
    position = walk.position[t]
    for i in range(len(position)):
        mean, variance = position[i], 0.0
        if i >= walk.held[t]:
            step, low, high = _step(rng, mean, 1.0, walk.rates[i, first:], slack[first:stop])
            position[i] = mean = mean + step
            if average:
                _, slope, curvature, _ = censored(low, high - low)
                mean, variance = -slope, 1 - curvature
        # Later axes are the less confined, so theirs are the better estimates of the products.
        walk.first[t, i] += share * mean
        walk.second[t, i, i] += share * (variance + mean * mean)
        for j in range(i):
            walk.second[t, i, j] += share * mean * position[j]


@compiled_into_callers
def _step(
    rng: Rng, now: float, sd: float, rates: Floats, slack: Floats
) -> tuple[float, float, float]:
    """From `now` standard deviations above the mean: the step, and the ends in the same terms."""
    fastest, slowest = 1 / FAR, -1 / FAR
    for j in range(len(slack)):
        speed = sd * rates[j] / max(slack[j], TOUCHING)
        fastest, slowest = max(fastest, speed), min(slowest, speed)
    low, high = now - 1 / fastest, now - 1 / slowest
    step = sd * (normal_between(rng, low, high) - now)
    for j in range(len(slack)):
        slack[j] += step * rates[j]
    return step, low, high
