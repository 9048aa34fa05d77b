"""Expectation propagation (EP): the probability of a cone, and the objective's moments within it.

A decision's objective is c = mean + loads @ u + e. The residual e is its own, and u holds its
group's effects and random coefficients. Each facet v says that v·c >= 0. EP replaces that step by
a normal *site*, exp(constant + shift v·c - precision (v·c)² / 2), and refits the sites in turn, so
that each gives v·c the mean and the variance that the step would (Minka 2001).

The kernels hold the normal law of (u, c) for one decision at a time, in `mean` and `cov`.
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


def propagate(cases: Cases, law: Normal) -> Moments:
    """The moments of every case, under each parameter vector."""
    B, T, k = law.means.shape
    G = len(cases.start) - 1
    r = cases.loads.shape[2]
    shapes = (G,), (T, k), (T, k, k), (G, r), (G, r, r)
    moments = Moments(*(np.empty((B, *shape)) for shape in shapes))
    scratch = np.empty(r + k), np.empty((r + k, r + k)), np.empty(r + k)
    sites = np.empty((len(cases.is_equality), 3))
    _propagate(cases, Normal._make(map(np.ascontiguousarray, law)), sites, *scratch, moments)
    return moments


@compiled_for_sums
def _propagate(
    cases: Cases,
    law: Normal,
    sites: Floats,
    mean: Floats,
    cov: Floats,
    column: Floats,
    moments: Moments,
) -> None:
    """The sites always start flat, so the result depends on the parameters alone."""
    start, first, end, _, is_equality, loads, _ = cases
    means, centres, priors = law
    r = loads.shape[2]
    for b in range(len(means)):
        prior = priors[b]
        for g in range(len(start) - 1):
            for t in range(start[g], start[g + 1]):
                for j in range(first[t], end[t]):
                    sites[j, 0] = sites[j, 1] = sites[j, 2] = 0.0
            for i in range(r):
                mean[i] = centres[b, i]
                for j in range(r):
                    cov[i, j] = prior[i, j]

            # The last sweep refits nothing, and writes each decision's moments.
            logp = 0.0
            largest = np.inf  # of the last sweep's changes
            for sweep in range(MOST_SWEEPS + 1):
                is_last = sweep == MOST_SWEEPS or not largest > TOLERANCE
                largest = 0.0
                for t in range(start[g], start[g + 1]):
                    if sweep == 0 or start[g + 1] > start[g] + 1 or (is_last and r):
                        _enter(cases, t, means[b, t], prior, sites, mean, cov, column, is_last)
                    if is_last:
                        excess = moments.residual_excess[b, t]
                        _write(mean, cov, r, means[b, t], prior, moments.residual[b, t], excess)
                        continue
                    for j in range(first[t], end[t]):
                        if sweep == 0 or not is_equality[j]:
                            gain, change = _refit(cases, j, sites, mean, cov, column)
                            logp += gain
                            largest = max(largest, change)
                if is_last:
                    break
            moments.log_probability[b, g] = logp
            excess = moments.offset_excess[b, g]
            # With a literal 0 for `0 * r`, numba would compile the function a second time.
            _write(mean, cov, 0 * r, centres[b], prior, moments.offset[b, g], excess)


@compiled_into_callers
def _refit(
    cases: Cases,
    j: int,
    sites: Floats,
    mean: Floats,
    cov: Floats,
    column: Floats,
) -> tuple[float, float]:
    """Refit facet j's site. Returns the gain in log probability, and the size of the change."""
    centre, variance = _along(cases.facets, j, mean, cov, column)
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
    _update(mean, cov, column, 0 * j, step / variance, (1 - ratio) / variance)
    old_mass = constant + (centre * centre / variance - z * z - math.log(widening)) / 2
    return log_mass - old_mass, change


@compiled_into_callers
def _enter(
    cases: Cases,
    t: int,
    own_mean: Floats,
    prior: Floats,
    sites: Floats,
    mean: Floats,
    cov: Floats,
    column: Floats,
    less_loads: bool,
) -> None:
    """Keep the law of u, which has all the sites, and join decision t's c to it.

    With `less_loads`, it joins mean + e instead.
    """
    loads = cases.loads[t]
    k, r = loads.shape
    # The law of c given u: its rows of `cov` hold the regression on u, and then the covariance.
    for i in range(k):
        mean[r + i] = own_mean[i]
        for j in range(r):
            cov[r + i, j] = loads[i, j]
        for j in range(k):
            cov[r + i, r + j] = prior[r + i, r + j]
    for j in range(cases.first_facet[t], cases.end_of_sites[t]):
        precision, shift = sites[j, 0], sites[j, 1]
        if precision > 0 and cases.facets.item[cases.facets.entries[j]] >= r:
            centre, variance = _along(cases.facets, j, mean, cov, column)
            scale = 1 / (1 + precision * variance)
            _update(mean, cov, column, r, (shift - precision * centre) * scale, precision * scale)

    for i in range(r, r + k if r else 0):
        for j in range(r):
            column[j] = cov[i, j] - less_loads * loads[i - r, j]
            mean[i] += column[j] * mean[j]
        for j in range(r):
            total = 0.0
            for other in range(r):
                total += cov[j, other] * column[other]
            cov[i, j] = cov[j, i] = total
        for j in range(r, i + 1):
            total = cov[i, j]
            for other in range(r):
                total += cov[j, other] * column[other]
            cov[i, j] = cov[j, i] = total


@compiled_into_callers
def _along(
    facets: SparseRows, j: int, mean: Floats, cov: Floats, column: Floats
) -> tuple[float, float]:
    """The mean and the variance along facet j. Its covariances are left in `column`."""
    centre = variance = 0.0
    for i in range(len(column)):
        column[i] = 0.0
    for e in range(facets.entries[j], facets.entries[j + 1]):
        item = facets.item[e]
        value = facets.value[e]
        centre += value * mean[item]
        for i in range(len(column)):
            column[i] += value * cov[item, i]
    for e in range(facets.entries[j], facets.entries[j + 1]):
        variance += facets.value[e] * column[facets.item[e]]
    return centre, variance


@compiled_into_callers
def _update(
    mean: Floats, cov: Floats, column: Floats, first: int, step: float, shrinkage: float
) -> None:
    """A rank-one update of the rows from `first` on."""
    for i in range(np.uint64(first), np.uint64(len(mean))):
        mean[i] += step * column[i]
        factor = shrinkage * column[i]
        for j in range(len(mean)):
            cov[i, j] -= factor * column[j]


@compiled_into_callers
def _write(
    mean: Floats,
    cov: Floats,
    first: int,
    origin: Floats,
    prior: Floats,
    offset: Floats,
    excess: Floats,
) -> None:
    """The moments about `origin` of the coordinates from `first` on."""
    for i in range(len(origin)):
        offset[i] = mean[first + i] - origin[i]
    for i in range(len(origin)):
        for j in range(len(origin)):
            change = cov[first + i, first + j] - prior[first + i, first + j]
            excess[i, j] = change + offset[i] * offset[j]
