"""The probability of a cone that is known only through a solver.

A normal vector is built one item at a time, as in the GHK simulator, and each cut bounds the last
item that it holds. The solver then checks the sample, so a missing cut wastes samples and biases
nothing. Trial batches find the cuts, and tilt the white coordinates towards the mass.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled
from siolib.cones.solved import SolvedCone
from siolib.sampling.ghk import (
    FAR,
    LEAST_SAMPLES,
    Estimate,
    Normals,
    even_uniforms,
    tempered,
    weigh_until,
)
from siolib.sampling.truncated_normal import THIN, censored, quantile_between

DRAWS, EACH = 128, 8  # a batch's laws, and the samples under each
MOST_TRIALS = 10
SHOTS = 200  # samples from which a trial seeks cuts
GOOD_SAMPLES = 300  # effective ones, at which the trials stop
NEVER = -1e9  # the log weight of a sample outside the cone


def solved_probability(
    rng: Rng, cone: SolvedCone, laws: Callable[[int, Floats], Normals], target: float
) -> Estimate:
    """Sampled down to the standard error `target`.

    `laws(count, centre)` picks that many, for a cone whose unit objectives have about this mean.
    """
    cuts = cone.some_facets()
    if not len(cuts):
        return 0.0, 0.0
    centre = cone.inside
    order = np.argsort(centre)  # with the chosen items last, a 0/1 decision's cuts can all be met
    tilt = _first_tilt(laws(DRAWS, centre), cuts, order)

    def batch() -> tuple[Floats, Floats, Floats, Floats, Floats]:
        log_weights, z, surprises, variances = _sample(rng, laws(DRAWS, centre), cuts, order, tilt)
        is_inside = cone.contains(z)
        outside = z[~is_inside & (log_weights > NEVER)]
        return np.where(is_inside, log_weights, NEVER), z, outside, surprises, variances

    for _ in range(MOST_TRIALS):
        log_weights, z, outside, surprises, variances = batch()
        cuts = np.unique(np.vstack([cuts, cone.facets_towards(outside[:SHOTS])]), axis=0)
        is_hit = log_weights > NEVER
        if is_hit.sum() < 2 * LEAST_SAMPLES:
            tilt = _first_tilt(laws(DRAWS, centre), cuts, order)
            continue
        # A Newton step towards the least cross-entropy.
        shares = tempered(log_weights[is_hit])
        tilt += shares @ surprises[is_hit] / np.maximum(shares @ variances[is_hit], 0.3)
        centre = shares @ unit(z[is_hit])
        if np.sum(softmax(log_weights) ** 2) <= 1 / GOOD_SAMPLES:
            break
    return weigh_until(target, lambda: batch()[0])


def _sample(
    rng: Rng, normals: Normals, cuts: Floats, order: Ints, tilt: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Log weights and points within the cuts. Also each white coordinate less its mean as it was
    drawn, and its variance."""
    means, roots, cuts, last = _in_order(normals, cuts, order)
    n = len(order)
    uniforms = even_uniforms(rng, DRAWS * EACH, n)
    log_weights = np.zeros(DRAWS * EACH)
    white, z, surprises, variances = np.zeros((4, DRAWS * EACH, n))
    for j in range(n):
        given = white.reshape(DRAWS, EACH, n) @ roots[:, j, :, None]
        sd = np.resize(roots[:, j, j], DRAWS).repeat(EACH)
        mean = given.ravel() + means[:, j].repeat(EACH) + sd * tilt[j]
        ending = cuts[last == j]
        bounds = (-(ending / ending[:, j, None]) @ z.T - mean) / sd
        low = bounds[ending[:, j] > 0].max(axis=0, initial=-FAR)
        high = bounds[ending[:, j] < 0].min(axis=0, initial=FAR)
        step, log_mass, surprises[:, j], variances[:, j] = _between(low, high, uniforms[:, j])
        white[:, j] = tilt[j] + step
        z[:, j] = mean + sd * step
        log_weights += log_mass - tilt[j] * (tilt[j] / 2 + step)
    z = z[:, np.argsort(order)]
    if normals.log_weight:
        log_weights += normals.log_weight(np.arange(DRAWS).repeat(EACH), z)
    return np.maximum(log_weights, NEVER), z, surprises, variances


def _first_tilt(normals: Normals, cuts: Floats, order: Ints) -> Floats:
    """Towards the likeliest point within the cuts, but for the part that truncation does."""
    means, roots, cuts, last = _in_order(normals, cuts, order)
    root = roots.mean(axis=0)
    pulls = cuts @ root
    forces, _ = nnls(pulls.T, -np.linalg.solve(root, means.mean(axis=0)), maxiter=10**5)
    pulls[np.arange(len(cuts)), last] = 0.0
    return forces @ pulls


def _in_order(normals: Normals, cuts: Floats, order: Ints) -> tuple[Floats, Floats, Floats, Ints]:
    """The means, Cholesky factors and cuts with their items in order, and each cut's last item."""
    roots = np.linalg.cholesky(normals.covariances[:, order[:, None], order]).astype(float)
    cuts = cuts[:, order]
    return normals.means[:, order], roots, cuts, np.max((cuts != 0) * np.arange(len(order)), axis=1)


@compiled
def _between(lows: Floats, highs: Floats, uniforms: Floats) -> Floats:
    """(4, S) Standard normal draws in these intervals, their log masses, the draws less their
    means, and their variances."""
    out = np.zeros((4, len(lows)))
    for s in range(len(lows)):
        if lows[s] < highs[s]:
            draw, mean, variance = quantile_between(lows[s], highs[s], uniforms[s])
            width = highs[s] - lows[s]
            log_mass = censored(lows[s], width)[0] + (math.log(width) if width < THIN else 0.0)
            out[:, s] = draw, log_mass, draw - mean, variance
        else:
            out[1, s] = NEVER
    return out
