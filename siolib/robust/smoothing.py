"""A smooth stand-in for the count of explained decisions, sharpened step by step.

A cone scores log(ε + Π sigmoid(v·c/τ)) over its facets. The floor ε limits the pull of a decision
that c is far from explaining, and as τ falls each score becomes all or nothing.
"""

import math

import numpy as np

from siolib.arrays import Floats, Ints, unit
from siolib.compute import compiled_in_place
from siolib.robust.facets import Facets

FINEST = 1e-8
NEWTON_STEPS = 8
FAR = 18.0  # in units of τ: a sigmoid beyond this is 0 or 1


def anneal(facets: Facets, c: Floats, tau: float, quantile: float, slack: float) -> Floats:
    """Halve τ from the given value, and return the c on the way that explained the most.

    At each τ, log ε lies `slack` below that quantile of the decisions' log products.
    """
    best, most = c, facets.count(c)
    while tau > FINEST:
        logs = _log_products(facets, c, tau)
        floor = np.quantile(logs, quantile, weights=facets.weight, method="inverted_cdf") - slack
        c = _climb(facets, c, tau, float(floor))
        if (count := facets.count(c)) >= most:
            best, most = c, count
        # With no decision left in doubt, a finer τ would change nothing.
        if np.abs(facets.margins(c)).min() > 3 * tau:
            break
        tau /= 2
    return best


def _climb(facets: Facets, c: Floats, tau: float, floor: float) -> Floats:
    """Newton steps on the sphere, with the concave part of the Hessian."""
    n = len(c)
    logs = _log_products(facets, c, tau)
    value = facets.weight @ np.logaddexp(logs, floor)
    for _ in range(NEWTON_STEPS):
        gradient, curvature = np.zeros(n), np.zeros((n, n))
        pull: Floats = np.exp(logs - np.logaddexp(logs, floor)) * facets.weight
        _derivatives(*facets.arrays, c / tau, pull, gradient, curvature)
        curvature += (abs(gradient @ c) * tau + 1e-9 * curvature.trace() / n + 1e-300) * np.eye(n)
        free, radial = np.linalg.solve(curvature, np.column_stack([gradient, c])).T
        radial = unit(radial)
        step = free - radial * (c @ free) / (c @ radial)
        if gradient @ step < 0.02:
            break
        for length in 0.3 ** np.arange(6):
            trial = unit(c + length * tau * step)
            logs = _log_products(facets, trial, tau)
            if (new_value := facets.weight @ np.logaddexp(logs, floor)) > value:
                c, value = trial, new_value
                break
        else:
            break
    return c


def _log_products(facets: Facets, c: Floats, tau: float) -> Floats:
    logs = np.zeros(len(facets.weight))
    _add_log_sigmoids(*facets.arrays, c / tau, logs)
    return logs


@compiled_in_place
def _add_log_sigmoids(
    entries: Ints, item: Ints, value: Floats, start: Ints, w: Floats, logs: Floats
) -> None:
    for k in range(len(logs)):
        product = 1.0  # one logarithm for many facets
        for row in range(start[k], start[k + 1]):
            s = 0.0
            for e in range(entries[row], entries[row + 1]):
                s += value[e] * w[item[e]]
            if s < -FAR:
                logs[k] += s
            elif s < FAR:
                product *= 1 + math.exp(-s)
                if product > 1e250:
                    logs[k] -= math.log(product)
                    product = 1.0
        logs[k] -= math.log(product)


@compiled_in_place
def _derivatives(
    entries: Ints,
    item: Ints,
    value: Floats,
    start: Ints,
    w: Floats,
    pull: Floats,
    gradient: Floats,
    curvature: Floats,
) -> None:
    for k in range(len(pull)):
        if pull[k] < 1e-8:
            continue
        for row in range(start[k], start[k + 1]):
            s = 0.0
            for e in range(entries[row], entries[row + 1]):
                s += value[e] * w[item[e]]
            if s < FAR:
                miss = 1 / (1 + math.exp(s))
                # Far on the wrong side the true curvature vanishes, and a step would have no limit.
                bend = pull[k] * (miss * (1 - miss) if s > -2 else 0.2 / -s)
                for e in range(entries[row], entries[row + 1]):
                    gradient[item[e]] += pull[k] * miss * value[e]
                    for f in range(entries[row], entries[row + 1]):
                        curvature[item[e], item[f]] += bend * value[e] * value[f]
