"""A smooth stand-in for the count of explained decisions, sharpened step by step.

A cone scores log(ε + Π sigmoid(v·c/τ)) over its facets. The floor ε limits the pull of a decision
that c is far from explaining, and as τ falls each score becomes all or nothing.
"""

import math

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.cone import TIE_TOLERANCE
from siolib.cones.facets import SparseRows, row_times
from siolib.fits.robust.tally import Tally

FINEST = 1e-8
NEWTON_STEPS, LENGTHS = 8, 0.3 ** np.arange(6)
FAR = 18.0  # in units of τ: a sigmoid beyond this is 0 or 1
LARGE = 500_000  # matrix entries


def anneal(facets: Tally, c: Floats, tau: float, quantile: float, slack: float) -> Floats:
    """Halve τ from the given value, and return the c on the way that explained the most.

    At each τ, log ε lies `slack` below that quantile of the decisions' log products.
    """
    best, most = c, -1
    climbed = False
    while True:
        # One pass scores the last climb and prepares the next.
        logs, margins = _measured(facets, c, tau)
        if (count := int(facets.weight @ (margins > TIE_TOLERANCE))) >= most:
            best, most = c, count
        # With no decision left in doubt, a finer τ would change nothing.
        if tau <= FINEST or (climbed and np.abs(margins).min() > 3 * 2 * tau):
            return best
        order = np.argsort(logs)
        shares = facets.weight[order].cumsum()
        floor = logs[order[np.searchsorted(shares, quantile * shares[-1])]] - slack
        if facets.normals.nnz > LARGE:
            c = _climb_nearby(facets, c, tau, floor, logs)
        else:
            c = _climb(facets, c, tau, floor, logs)
        tau, climbed = tau / 2, True


def _climb_nearby(facets: Tally, c: Floats, tau: float, floor: float, logs: Floats) -> Floats:
    """`_climb` on only the rows that are in doubt, in the cones that can pull."""
    close = np.zeros(facets.normals.shape[0], dtype=bool)
    pulls = logs > floor - 2 * FAR
    _mark_close(facets.rows, facets.start, c / tau, pulls, close)
    if np.count_nonzero(close) > len(close) / 3:
        return _climb(facets, c, tau, floor, logs)
    rows = np.flatnonzero(close)
    nearby = Tally(facets.normals[rows], np.searchsorted(rows, facets.start), facets.weight * pulls)
    return _climb(nearby, c, tau, floor, _measured(nearby, c, tau)[0], reach=FAR / 2)


def _climb(
    facets: Tally, c: Floats, tau: float, floor: float, logs: Floats, reach: float = np.inf
) -> Floats:
    """Newton steps on the sphere, with the concave part of the Hessian.

    No coefficient moves by more than `reach` times τ.
    """
    n, low, high = len(c), c - reach * tau, c + reach * tau
    scores = np.logaddexp(logs, floor)
    for _ in range(NEWTON_STEPS):
        gradient, curvature = np.zeros(n), np.zeros((n, n))
        pull: Floats = np.exp(logs - scores) * facets.weight
        _derivatives(facets.rows, facets.start, c / tau, pull, gradient, curvature)
        curvature.flat[:: n + 1] += abs(gradient @ c) * tau + 1e-9 * curvature.trace() / n + 1e-300
        free, radial = np.linalg.solve(curvature, np.array([gradient, c]).T).T
        radial = unit(radial)
        step = free - radial * (c @ free) / (c @ radial)
        if gradient @ step < 0.02:
            break
        for length in LENGTHS:
            trial = c + length * tau * step
            trial = unit(np.minimum(np.maximum(trial, low), high))
            logs, _ = _measured(facets, trial, tau)
            if facets.weight @ (new := np.logaddexp(logs, floor)) > facets.weight @ scores:
                c, scores = trial, new
                break
        else:
            break
    return c


def _measured(facets: Tally, c: Floats, tau: float) -> tuple[Floats, Floats]:
    """Each cone's log product and its margin."""
    logs, least = np.empty((2, len(facets.weight)))
    _measure(facets.rows, facets.start, c / tau, logs, least)
    return logs, least * tau


@compiled_in_place
def _measure(rows: SparseRows, start: Ints, w: Floats, logs: Floats, least: Floats) -> None:
    for k in range(len(logs)):
        total, product, lowest = 0.0, 1.0, np.inf  # one logarithm for many facets
        for row in range(start[k], start[k + 1]):
            s = row_times(rows, row, w)
            lowest = min(lowest, s)
            if s < -FAR:
                total += s
            elif s < FAR:
                product *= 1 + math.exp(-s)
                if product > 1e250:
                    total -= math.log(product)
                    product = 1.0
        logs[k], least[k] = total - math.log(product), lowest


@compiled_in_place
def _mark_close(rows: SparseRows, start: Ints, w: Floats, pulls: Bools, close: Bools) -> None:
    for k in range(len(pulls)):
        if pulls[k]:
            for row in range(start[k], start[k + 1]):
                close[row] = row_times(rows, row, w) < FAR


@compiled_in_place
def _derivatives(
    rows: SparseRows, start: Ints, w: Floats, pull: Floats, gradient: Floats, curvature: Floats
) -> None:
    entries, item, value = rows
    for k in range(len(pull)):
        if pull[k] < 1e-8:
            continue
        for row in range(start[k], start[k + 1]):
            s = row_times(rows, row, w)
            if s < FAR:
                miss = 1 / (1 + math.exp(s))
                # Far on the wrong side the true curvature vanishes, and a step would have no limit.
                bend = pull[k] * (miss * (1 - miss) if s > -2 else 0.2 / -s)
                for e in range(entries[row], entries[row + 1]):
                    gradient[item[e]] += pull[k] * miss * value[e]
                    for f in range(entries[row], entries[row + 1]):
                        curvature[item[e], item[f]] += bend * value[e] * value[f]
