"""Normal vectors built inside a cone, one coordinate at a time: the GHK simulator.

Counting simulated hits gives log 0 for most decisions once n passes 15. Here each coordinate is
truncated to what keeps the vector in the cone, so every sample is a hit, and carries a weight.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled
from siolib.sampling.truncated_normal import log_normal_tail, normal_between
from siolib.solvers.multipliers import raise_multiplier, reset

BATCH = 2000
MOST_BATCHES = 30
TARGET_ERROR = 0.03
FAR = 1e3  # standard deviations: a bound this distant is no bound


def relative_error(log_weights: Floats) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.std() / weights.mean() / math.sqrt(len(weights)))


def log_probability(log_weights: Floats) -> tuple[float, float]:
    """The estimate that independent weights give, and its standard error."""
    estimate = float(logsumexp(log_weights)) - math.log(len(log_weights))
    return min(estimate, 0.0), relative_error(log_weights)


@compiled
def truncated_in_turn(
    rng: Rng, original: Floats, triangles: Floats, which: Ints, u: Floats
) -> tuple[Floats, Floats]:
    """Replace each row of means by a draw in the cone that has the tableau `original`.

    Row s has unit variances in the coordinates of `triangles[which[s]]`, whose column j is basic
    ray j. So coordinate j fixes basic multiplier j once the later ones are known. Coordinates past
    the rank run along lines, and are free. Returns the log of the density's gain, and the floor
    under each coordinate.
    """
    rank, extra = original.shape
    tableau, order = np.empty((rank, extra)), np.empty(rank + extra, np.int64)
    lam, basic, flat = np.empty(rank + extra), np.empty(rank), original.ravel()
    gain, floors = np.zeros(len(u)), np.empty((len(u), rank))
    for s in range(len(u)):
        triangle = triangles[which[s]]
        reset(tableau, order, flat)
        lam[:] = 0.0
        for j in range(rank, u.shape[1]):
            u[s, j] += rng.standard_normal()
        for j in range(rank - 1, -1, -1):
            origin = 0.0  # the coordinate at which basic multiplier j is zero
            for later in range(j + 1, rank):
                origin += triangle[j, later] * basic[later]
            # The extra rays can make up for a negative multiplier, as far as its peak.
            if extra and lam[j] < FAR / triangle[j, j]:
                raise_multiplier(tableau, order, lam, j, FAR / triangle[j, j], j)
            floors[s, j] = origin - triangle[j, j] * lam[j]
            low = floors[s, j] - u[s, j]
            gain[s] -= log_normal_tail(low)
            u[s, j] += normal_between(rng, low, np.inf)
            basic[j] = (u[s, j] - origin) / triangle[j, j]
            lam[j] += basic[j]
    return gain, floors


def weigh_until(
    target: float, sample: Callable[[], Floats], weights: Floats
) -> tuple[float, float]:
    """Add batches of log weights until their `log_probability` has this standard error."""
    for _ in range(MOST_BATCHES):
        weights = np.append(weights, sample())
        if relative_error(weights) <= target:
            break
    return log_probability(weights)
