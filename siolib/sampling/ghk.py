"""Normal vectors built inside a cone, one coordinate at a time: the GHK simulator.

Counting simulated hits gives log 0 for most decisions once n passes 15. Here each coordinate is
truncated to what keeps the vector in the cone, so every sample is a hit, and carries a weight.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.stats import qmc

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_for_sums
from siolib.sampling.truncated_normal import quantile_above
from siolib.solvers.multipliers import raise_multiplier, reset

MOST_WEIGHTS = 60_000
TARGET_ERROR = 0.03
FAR = 1e3  # standard deviations: a bound this distant is no bound
BITS, AT_ONCE = 30, 16


def even_uniforms(rng: Rng, count: int, n: int) -> Floats:
    """(count, n) Sobol points, each uniform. They give a few times less error than random ones."""
    return ((_sobol(count, n) ^ rng.integers(2**BITS, size=n)) + 0.5) / 2**BITS


def spaced(rng: Rng, count: int, total: int) -> Ints:
    """Evenly spaced numbers below `total`, each uniform."""
    return (np.arange(count) * total + rng.integers(count * total)) // count % total


@cache
def _sobol(count: int, n: int) -> Ints:
    points = qmc.Sobol(n, bits=BITS, seed=0).random_base2(math.ceil(math.log2(count)))
    return (points[:count] * 2**BITS).astype(np.int64)


def log_mean(log_weights: Floats) -> Floats:
    """Along the last axis."""
    top = log_weights.max(axis=-1)
    return top + np.log(np.exp(log_weights - top[..., None]).sum(axis=-1) / log_weights.shape[-1])


def log_probability(log_weights: Floats) -> tuple[float, float]:
    """The estimate that weights give, and the standard error that independent ones would have."""
    top, count = float(log_weights.max()), len(log_weights)
    weights = np.exp(log_weights - top)
    total = float(weights.sum())
    variance = max(float(weights @ weights) / total**2 - 1 / count, 0.0)
    return min(top + math.log(total / count), 0.0), math.sqrt(variance)


def weigh_until(
    target: float, sample: Callable[[], Floats], patience: int = MOST_WEIGHTS
) -> tuple[float, float]:
    """Add batches of log weights until their `log_probability` has this standard error.

    It gives up once `patience` weights would not be enough for TARGET_ERROR.
    """
    weights = sample()
    while (found := log_probability(weights))[1] > target and len(weights) < MOST_WEIGHTS:
        if patience < MOST_WEIGHTS and len(weights) * (found[1] / TARGET_ERROR) ** 2 > patience:
            break
        weights = np.concatenate([weights, *(sample() for _ in range(1 + len(weights) // 4096))])
    return found


@compiled
def truncated_in_turn(
    tableau: Floats, roots: Floats, which: Ints, means: Floats, uniforms: Floats
) -> tuple[Floats, Floats, Floats]:
    """A sample for each row of `uniforms`, in the cone that has this tableau.

    Sample s has the basic multipliers means[s] + roots[which[s]] @ white, with an upper triangle.
    So the last white coordinate fixes the last multiplier, and so on. Coordinates past the rank
    run along lines, and are free. Returns the log weights, the white coordinates and their floors.
    """
    (rank, extra), count = tableau.shape, len(uniforms)
    found = np.zeros(count), np.zeros(uniforms.shape), np.zeros((count, rank))
    orders = np.zeros((AT_ONCE, rank + extra), np.int64)
    state = np.zeros((AT_ONCE, rank, extra)), orders, np.zeros((AT_ONCE, rank + extra))
    _in_turn(tableau.ravel(), roots, which, means, uniforms, state, found)
    return found


@compiled_for_sums
def _in_turn(
    original: Floats,
    roots: Floats,
    which: Ints,
    means: Floats,
    uniforms: Floats,
    state: tuple[Floats, Ints, Floats],
    found: tuple[Floats, Floats, Floats],
) -> None:
    """Several samples advance together, so that none waits on its own last coordinate."""
    (tableaux, orders, lam), (weights, white, floors) = state, found
    (_, rank, extra), (count, n) = tableaux.shape, uniforms.shape
    for start in range(0, count, AT_ONCE):
        size = min(AT_ONCE, count - start)
        for b in range(size if extra else 0):
            reset(tableaux[b], orders[b], original)
            for j in range(rank + extra):
                lam[b, j] = 0.0
        for j in range(n - 1, -1, -1):
            for b in range(size if j < rank else 0):
                s, root = start + b, roots[which[start + b], j]
                centre = means[s, j]
                for later in range(np.uint64(j + 1), np.uint64(rank)):
                    centre += root[later] * white[s, later]
                # The extra rays can make up for a negative multiplier, as far as its peak.
                if extra and lam[b, j] < FAR * root[j]:
                    raise_multiplier(tableaux[b], orders[b], lam[b], j, FAR * root[j], j)
                floors[s, j] = -(centre + lam[b, j]) / root[j]
            for s in range(start, start + size):
                floor = floors[s, j] if j < rank else -np.inf
                white[s, j], log_mass = quantile_above(floor, uniforms[s, j])
                weights[s] += log_mass
                if extra and j < rank:
                    lam[s - start, j] = roots[which[s], j, j] * (white[s, j] - floor)
