"""The exact counterparts of EP's moments, by Gibbs sampling. They measure EP's bias.

An objective moves along axes that are independent under its own law, and under EP's too, so a few
sweeps forget the start. Each step adds its conditional moments, and not its draw's
(Rao-Blackwellisation). An axis that meets no facet then adds no error at all.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums, compiled_into_callers
from siolib.families.ep.propagation import EXACT, Cases, Moments, Normal, propagate
from siolib.sampling.truncated_normal import censored, normal_between

WARM_UP = 6  # sweeps
FAR = 1e3  # standard deviations
TOUCHING = 1e-12  # the least slack


class Objectives(NamedTuple):
    """T objectives, each in its own axes."""

    position: Floats  # (T, k)
    loads: Floats  # (T, k, r) what u's coordinates add to the position's mean
    held: Ints  # (T,) the first so many axes cross an equality
    rates: Floats  # (k, facets) at which each axis changes the slacks
    slack: Floats
    first: Floats  # (T, k) the noise's moments so far
    second: Floats  # (T, k, k) their lower triangles
    visits: Floats  # (T, ·, k) the last positions


class Offsets(NamedTuple):
    """Each case's u, in axes that are white given its objectives."""

    position: Floats  # (G, r)
    rates: Floats  # (G, r, r) at which each axis changes the slack of each side
    slack: Floats  # (G, r) at the position 0
    first: Floats
    second: Floats


def exact_moments(
    rng: Rng, cases: Cases, law: Normal, start: Moments, sweeps: Ints, visits: int = 0
) -> tuple[Moments, Floats]:
    """For one parameter vector, under which EP gave `start`. Each case has its own `sweeps`.

    Also returns each decision's last objectives, (T, visits, k).
    """
    means, centre, covariance = (part[0] for part in law)
    T, k, r = cases.loads.shape
    case_of = np.arange(len(sweeps)).repeat(np.diff(cases.start))
    decision_of = np.arange(T).repeat(np.diff(cases.first_facet))
    population, noise = covariance[:r, :r], covariance[r:, r:]

    # u starts at a draw from EP's law, and each objective at its mean given that u.
    offset = start.offset[0]
    spread = np.linalg.cholesky(start.offset_excess[0] + population - outer(offset))
    offset = offset + times(spread, rng.standard_normal(offset.shape))
    origin, pushed = means + cases.loads @ centre, times(cases.loads, offset[case_of])
    if r:
        pinned = covariance * np.where(np.arange(r + k) < r, EXACT, 1.0)
        given = Normal((origin + pushed)[None], np.zeros((1, r)), pinned[None])
        start = propagate(cases._replace(start=np.arange(T + 1)), given)._replace(
            log_probability=start.log_probability
        )

    root = np.linalg.cholesky(noise)
    whiten = np.linalg.inv(root)
    _, turn = np.linalg.eigh(whiten @ (start.noise_excess[0] - outer(start.noise[0])) @ whiten.T)
    axes, to_axes = root @ turn, turn.mT @ whiten
    loads = to_axes @ cases.loads
    precision = np.add.reduceat(loads.mT @ loads, cases.start[:-1]) + np.linalg.inv(population)
    from_u = np.linalg.cholesky(precision).mT
    u_axes = np.linalg.inv(from_u)

    # Each facet is moved to the columns of its own decision, and those of u alone are emptied.
    entries, item, value = cases.facets
    facet = np.arange(len(decision_of)).repeat(np.diff(entries))
    item = item.astype(int) - r
    value = value * (item >= 0) * ~cases.is_equality[facet]
    facets = csr_array(
        (value, decision_of[facet] * k + item % k, entries), (len(decision_of), T * k)
    )
    objectives = Objectives(
        times(to_axes, pushed + start.noise[0]),
        loads @ u_axes[case_of],
        np.bincount(decision_of[cases.is_equality], minlength=T),
        np.ascontiguousarray((facets @ axes.reshape(-1, k)).T),
        facets @ (origin + pushed + start.noise[0]).ravel(),
        *(np.zeros(shape) for shape in ((T, k), (T, k, k), (T, visits, k))),
    )
    offsets = Offsets(
        times(from_u, offset),
        cases.sides[..., None] * u_axes,
        cases.sides * centre,
        np.zeros(offset.shape),
        np.zeros(u_axes.shape),
    )
    _run(rng, cases.start, cases.first_facet, sweeps, objectives, offsets, np.empty((3, r + k)))

    # The slope of the log density in u has the mean 0, so it serves as a control variate.
    pulls = np.add.reduceat(times(objectives.loads.mT, objectives.first), cases.start[:-1])
    pulls -= times(u_axes.mT @ np.linalg.inv(population) @ u_axes, offsets.first)
    pulls *= ~cases.sides.any(axis=1, keepdims=True)
    second = objectives.second + np.tril(objectives.second, -1).mT
    found = (
        times(axes, objectives.first - times(objectives.loads, pulls[case_of])),
        axes @ second @ axes.mT - noise,
        times(u_axes, offsets.first + pulls),
        u_axes @ offsets.second @ u_axes.mT - population,
    )
    moments = Moments(start.log_probability, *(part[None] for part in found))
    return moments, origin[:, None] + objectives.visits @ axes.mT


def outer(vectors: Floats) -> Floats:
    return vectors[..., None] * vectors[..., None, :]


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)


@compiled_for_sums
def _run(
    rng: Rng,
    start: Ints,
    first_facet: Ints,
    sweeps: Ints,
    objectives: Objectives,
    offsets: Offsets,
    scratch: Floats,
) -> None:
    (_, k, r), noise, proposal = objectives.loads.shape, scratch[0], scratch[1]
    for g in range(len(sweeps)):
        u = offsets.position[g]
        for sweep in range(-WARM_UP, sweeps[g]):
            share = (sweep >= 0) / sweeps[g]
            for j in range(r):
                proposal[j] = rng.standard_normal()
            for t in range(start[g], start[g + 1]):
                position, loads = objectives.position[t], objectives.loads[t]
                for i in range(k):
                    noise[i] = position[i]
                    for j in range(r):
                        noise[i] -= loads[i, j] * u[j]
                _sweep(rng, objectives, t, first_facet[t], first_facet[t + 1], noise, share)
                for i in range(k):
                    for j in range(r):
                        proposal[j] += loads[i, j] * position[i]
                    if 0 <= sweep < objectives.visits.shape[1]:
                        objectives.visits[t, sweep, i] = position[i]

            is_inside = True
            for i in range(r):
                slack = offsets.slack[g, i]
                offsets.first[g, i] += share * u[i]
                for j in range(r):
                    slack += offsets.rates[g, i, j] * proposal[j]
                    offsets.second[g, i, j] += share * u[i] * u[j]
                is_inside &= slack >= 0
            for i in range(r if is_inside else 0):
                u[i] = proposal[i]


@compiled_into_callers
def _sweep(
    rng: Rng, objectives: Objectives, t: int, first: int, stop: int, noise: Floats, share: float
) -> None:
    """A step along each axis of decision t, whose `noise` is standard normal but for the cone."""
    slack = objectives.slack[first:stop]
    for i in range(objectives.position.shape[1]):
        mean, variance = noise[i], 0.0
        if i >= objectives.held[t]:
            rates, fastest, slowest = objectives.rates[i, first:stop], 1 / FAR, -1 / FAR
            for j in range(len(slack)):
                speed = rates[j] / max(slack[j], TOUCHING)
                fastest, slowest = max(fastest, speed), min(slowest, speed)
            low, high = noise[i] - 1 / fastest, noise[i] - 1 / slowest
            _, slope, curvature, _ = censored(low, high - low)
            mean, variance = -slope, 1 - curvature
            step = normal_between(rng, low, high) - noise[i]
            for j in range(len(slack)):
                slack[j] += step * rates[j]
            noise[i] += step
            objectives.position[t, i] += step
        # Later axes are the less confined, so theirs are the better estimates of the products.
        objectives.first[t, i] += share * mean
        objectives.second[t, i, i] += share * (variance + mean * mean)
        for j in range(i):
            objectives.second[t, i, j] += share * mean * noise[j]
