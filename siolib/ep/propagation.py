"""Expectation propagation (EP): the probability of a cone, and the objective's moments within it.

A decision's objective is c = mean + loads @ u + e. The residual e is its own, and u holds its
group's effects and random coefficients. Each facet v says that v·c >= 0. EP replaces that step by
a normal *site*, exp(constant + shift v·c - precision (v·c)² / 2), and refits the sites in turn, so
that each gives v·c the mean and the variance that the step would (Minka 2001).

With the sites in place of the steps, everything is normal. The kernels hold that law as one of u,
and one of each decision's c given u, so a site's change touches only those two.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled_for_sums, compiled_into_callers
from siolib.cones.facets import SparseRows
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI, tail

TOLERANCE = 0.01  # a sweep that moves no facet's law by more leaves errors a tenth as large
NEGLIGIBLE = 1e-5  # a smaller change is not worth its update
MOST_SWEEPS = 40
EXACT = 1e-10  # the share of its variance that an equality leaves


class Cases(NamedTuple):
    """G sets of decisions that share one u, and their T decisions in that order."""

    start: Ints  # (G + 1,) each case's first decision
    first_facet: Ints  # (T + 1,)
    end_of_sites: Ints  # (T,) later facets have no site, and only the Gibbs sampler meets them
    facets: SparseRows  # of (u, c). One of u alone holds a random coefficient to a side of 0
    is_equality: Bools  # for each facet
    loads: Floats  # (T, k, r)
    sides: Floats  # (G, r) those sides, or 0


class Normal(NamedTuple):
    """The laws before the decisions are known, under each of B parameter vectors."""

    means: Floats  # (B, T, k)
    centres: Floats  # (B, r) of u
    covariances: Floats  # (B, r + k, r + k) of (u, e)


class Moments(NamedTuple):
    """Given the decisions, under each of B parameter vectors. An excess is over the prior's."""

    log_probability: Floats  # (B, G)
    residual: Floats  # (B, T, k) E[e]
    residual_excess: Floats  # (B, T, k, k) of E[e eᵀ]
    offset: Floats  # (B, G, r) E[u] less its prior mean
    offset_excess: Floats  # (B, G, r, r)
    response: Floats  # (B, T, k, r) the slopes of E[e | u] in u


class Laws(NamedTuple):
    """Under one case's sites so far. Given u, each c has the mean intercepts + slopes @ u."""

    mean: Floats  # (r,) of u
    cov: Floats  # (r, r)
    intercepts: Floats  # (·, k)
    rows: Floats  # (·, k, r + k) the slopes, and then c's covariance given u


def propagate(cases: Cases, law: Normal) -> Moments:
    """The moments of every case, under each parameter vector."""
    B, T, k = law.means.shape
    G = len(cases.start) - 1
    r = cases.loads.shape[2]
    longest = np.diff(cases.start).max()
    shapes = (G,), (T, k), (T, k, k), (G, r), (G, r, r), (T, k, r)
    moments = Moments(*(np.empty((B, *shape)) for shape in shapes))
    laws = Laws(*map(np.empty, [r, (r, r), (longest, k), (longest, k, r + k)]))
    sites = np.empty((len(cases.is_equality), 3))
    law = Normal._make(map(np.ascontiguousarray, law))
    _propagate(cases, law, sites, laws, np.empty(r + k), np.empty(r), moments)
    return moments


@compiled_for_sums
def _propagate(
    cases: Cases,
    law: Normal,
    sites: Floats,
    laws: Laws,
    column: Floats,
    with_u: Floats,
    moments: Moments,
) -> None:
    """The sites always start flat, so the result depends on the parameters alone."""
    start, first, end, _, is_equality, _, _ = cases
    for b in range(len(law.means)):
        for g in range(len(start) - 1):
            _start(cases, law, b, g, sites, laws)
            logp = 0.0
            for sweep in range(MOST_SWEEPS):
                largest = 0.0
                for place, t in enumerate(range(start[g], start[g + 1])):
                    for j in range(first[t], end[t]):
                        if sweep == 0 or not is_equality[j]:
                            gain, change = _refit(cases, j, sites, laws, place, column, with_u)
                            logp += gain
                            largest = max(largest, change)
                if not largest > TOLERANCE:
                    break
            moments.log_probability[b, g] = logp
            _write(cases, law, b, g, laws, with_u, moments)


@compiled_into_callers
def _start(cases: Cases, law: Normal, b: int, g: int, sites: Floats, laws: Laws) -> None:
    """Make case g's sites flat, and its laws those of parameter vector b."""
    _, k, r = cases.loads.shape
    for i in range(r):
        laws.mean[i] = law.centres[b, i]
        for j in range(r):
            laws.cov[i, j] = law.covariances[b, i, j]
    for place, t in enumerate(range(cases.start[g], cases.start[g + 1])):
        for j in range(cases.first_facet[t], cases.end_of_sites[t]):
            sites[j, 0] = sites[j, 1] = sites[j, 2] = 0.0
        for i in range(k):
            laws.intercepts[place, i] = law.means[b, t, i]
            for j in range(r):
                laws.rows[place, i, j] = cases.loads[t, i, j]
            for j in range(r, r + k):
                laws.rows[place, i, j] = law.covariances[b, r + i, j]


@compiled_into_callers
def _refit(
    cases: Cases, j: int, sites: Floats, laws: Laws, place: int, column: Floats, with_u: Floats
) -> tuple[float, float]:
    """Refit facet j's site. Returns the gain in log probability, and the size of the change."""
    intercept, own = _given_u(cases.facets, j, laws, place, column)
    from_u, shared = _through_u(laws, column, with_u)
    centre = intercept + from_u
    variance = own + shared
    precision, shift, constant = sites[j, 0], sites[j, 1], sites[j, 2]

    # The cavity is the law without this site, and the tilted law is the cavity times the step.
    widening = 1 / (1 - precision * variance)
    sd = math.sqrt(variance * widening)
    z = (centre - shift * variance) * widening / sd
    if cases.is_equality[j]:
        log_mass = -z * z / 2 - math.log(sd) - LOG_ROOT_2_PI
        tilted = 0.0
        kept = EXACT
    else:
        log_mass, slope = tail(-z)
        tilted = z - slope  # its mean, in the cavity's standard deviations
        kept = max(1 + slope * tilted, EXACT)  # its share of the cavity's variance
    step = tilted * sd - centre
    ratio = kept * widening
    change = max(abs(step) / sd, abs(ratio - 1))
    if change < NEGLIGIBLE and precision == 0:
        return 0.0, 0.0

    sites[j, 0] = (1 / kept - 1) / (sd * sd)
    sites[j, 1] = (tilted / kept - z) / sd
    sites[j, 2] = log_mass + (z * z - tilted * tilted / kept - math.log(kept)) / 2

    # Two rank-one updates, which move v·c by `step` and multiply its variance by `ratio`.
    _update(laws.mean, laws.cov, with_u, step / variance, (1 - ratio) / variance)
    scale = 1 / (own + ratio * shared)
    own_step = (step + (1 - ratio) * from_u) * scale
    _update(laws.intercepts[place], laws.rows[place], column, own_step, (1 - ratio) * scale)
    old_mass = constant + (centre * centre / variance - z * z - math.log(widening)) / 2
    return log_mass - old_mass, change


@compiled_into_callers
def _given_u(
    facets: SparseRows, j: int, laws: Laws, place: int, column: Floats
) -> tuple[float, float]:
    """The intercept and the variance along facet j. Its slopes and covariances go to `column`."""
    r = np.uint64(len(laws.mean))
    intercept = variance = 0.0
    for i in range(len(column)):
        column[i] = 0.0
    for e in range(facets.entries[j], facets.entries[j + 1]):
        item = facets.item[e]
        value = facets.value[e]
        if item < r:  # it holds u to one side of 0
            column[item] = value
            return 0.0, 0.0
        intercept += value * laws.intercepts[place, item - r]
        for i in range(len(column)):
            column[i] += value * laws.rows[place, item - r, i]
    for e in range(facets.entries[j], facets.entries[j + 1]):
        variance += facets.value[e] * column[facets.item[e]]
    return intercept, variance


@compiled_into_callers
def _through_u(laws: Laws, slopes: Floats, with_u: Floats) -> tuple[float, float]:
    """The mean and the variance of slopes·u. Its covariances with u are left in `with_u`."""
    mean = variance = 0.0
    for i in range(len(with_u)):
        total = 0.0
        for j in range(len(with_u)):
            total += laws.cov[i, j] * slopes[j]
        with_u[i] = total
        mean += slopes[i] * laws.mean[i]
        variance += slopes[i] * total
    return mean, variance


@compiled_into_callers
def _update(mean: Floats, rows: Floats, column: Floats, step: float, shrinkage: float) -> None:
    """A rank-one update. The last entries of `column` belong to the `rows`."""
    first = np.uint64(len(column) - len(mean))
    for i in range(np.uint64(len(mean))):
        mean[i] += step * column[first + i]
        factor = shrinkage * column[first + i]
        for j in range(len(column)):
            rows[i, j] -= factor * column[j]


@compiled_into_callers
def _write(
    cases: Cases, law: Normal, b: int, g: int, laws: Laws, with_u: Floats, moments: Moments
) -> None:
    """Case g's moments. Each residual is c less its mean and its loads on u."""
    _, k, r = cases.loads.shape
    prior = law.covariances[b]
    offset = moments.offset[b, g]
    for i in range(r):
        offset[i] = laws.mean[i] - law.centres[b, i]
        for j in range(i + 1):
            excess = laws.cov[i, j] - prior[i, j] + offset[i] * offset[j]
            moments.offset_excess[b, g, i, j] = moments.offset_excess[b, g, j, i] = excess
    for place, t in enumerate(range(cases.start[g], cases.start[g + 1])):
        rows = laws.rows[place]
        residual = moments.residual[b, t]
        for i in range(k):
            for j in range(r):
                rows[i, j] -= cases.loads[t, i, j]
                moments.response[b, t, i, j] = rows[i, j]
            from_u, _ = _through_u(laws, rows[i], with_u)
            residual[i] = laws.intercepts[place, i] + from_u - law.means[b, t, i]
            for j in range(i + 1):
                excess = rows[i, r + j] - prior[r + i, r + j] + residual[i] * residual[j]
                for other in range(r):
                    excess += rows[j, other] * with_u[other]
                moments.residual_excess[b, t, i, j] = moments.residual_excess[b, t, j, i] = excess
