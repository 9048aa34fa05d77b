"""The probability of a cone that is known only through a solver.

A normal vector is built one coordinate at a time, as in the GHK simulator, and each cut bounds the
last coordinate that it holds. The solver then checks the sample, so a missing cut wastes samples
and biases nothing. Trial batches find the cuts, and tilt the coordinates towards the mass.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_ndtr, ndtri_exp, softmax

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.families.family import Predictive
from siolib.sampling.ghk import even_uniforms, spaced, weigh_until
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

if TYPE_CHECKING:
    from siolib.discrete.cuts import OracleCone

DRAWS, EACH = 128, 8  # a batch's posterior draws, and the samples under each
MOST_TRIALS, SHOTS = 15, 200  # the second are samples from which a trial seeks cuts
LEAST_SAMPLES, GOOD_SAMPLES = 100, 300  # effective ones, to fit a tilt on, and to stop at
NEVER = -1e9  # the log weight of a sample outside the cone


class Batch(NamedTuple):
    log_weights: Floats  # (S,)
    z: Floats  # (S, n)
    surprise: Floats  # (S, n) each white coordinate, less its mean as it was drawn
    variance: Floats  # (S, n) and its variance


def cone_probability(
    rng: Rng, cone: "OracleCone", law: Predictive, target: float
) -> tuple[float, float]:
    if not len(cuts := cone.some_facets()):
        return 0.0, 0.0
    simulator = Simulator(rng, cone, law, cuts)
    for _ in range(MOST_TRIALS):
        if simulator.improve() >= GOOD_SAMPLES:
            break
    return weigh_until(target, lambda: simulator.checked(simulator.sample()))


class Simulator:
    def __init__(self, rng: Rng, cone: "OracleCone", law: Predictive, cuts: Floats) -> None:
        self.rng, self.cone, self.law, self.cuts = rng, cone, law, cuts
        # With the chosen items last, the cuts of a 0/1 decision can always be met.
        self.order, self.centre = np.argsort(cone.inside), cone.inside
        self.tilt = self._first_tilt()

    def improve(self) -> float:
        """Learn from a batch, and give its effective number of samples."""
        batch = self.sample()
        weights = self.checked(batch)
        outside = batch.z[weights < batch.log_weights][:SHOTS]
        self.cuts = np.unique(np.vstack([self.cuts, self.cone.facets_towards(outside)]), axis=0)
        shares = softmax(weights)
        if np.count_nonzero(weights > NEVER) < 2 * LEAST_SAMPLES:
            self.tilt = self._first_tilt()
            return 0.0
        found = 1 / (shares @ shares)
        while shares @ shares > 1 / LEAST_SAMPLES:
            shares = softmax(weights := np.where(weights > NEVER, 0.7 * weights, NEVER))
        # A Newton step towards the least cross-entropy.
        self.tilt += shares @ batch.surprise / np.maximum(shares @ batch.variance, 0.3)
        self.centre = shares @ unit(batch.z)
        return float(found)

    def checked(self, batch: Batch) -> Floats:
        return np.where(self.cone.contains(batch.z), batch.log_weights, NEVER)

    def sample(self) -> Batch:
        n, chosen = self.law.n, spaced(self.rng, DRAWS, self.law.count)
        normals = self.law.normals(self.rng, chosen, self.centre)
        means, roots = self._in_order(normals.means, normals.covariances)
        cuts, uniforms = self.cuts[:, self.order], even_uniforms(self.rng, DRAWS * EACH, n)
        last, weights = _last(cuts), np.zeros(DRAWS * EACH)
        white, z, surprise, variance = np.zeros((4, DRAWS * EACH, n))
        for j, tilt in enumerate(self.tilt):
            given = white.reshape(DRAWS, EACH, n)[..., :j] @ roots[:, j, :j, None]
            sd = roots[:, j, j].repeat(EACH)
            mean = given.ravel() + means[:, j].repeat(EACH) + sd * tilt
            own = cuts[last == j]
            walls, is_floor = -(own[:, :j] / own[:, j, None]) @ z[:, :j].T, own[:, j] > 0
            low = walls[is_floor].max(axis=0, initial=-np.inf)
            high = walls[~is_floor].min(axis=0, initial=np.inf)
            step, log_mass, centre, variance[:, j] = _between(
                (low - mean) / sd, (high - mean) / sd, uniforms[:, j]
            )
            white[:, j], z[:, j], surprise[:, j] = tilt + step, mean + sd * step, step - centre
            weights += log_mass - tilt * (tilt / 2 + step)
        z = z[:, np.argsort(self.order)]
        weights += normals.log_ratio(z.reshape(DRAWS, EACH, n)).ravel()
        return Batch(np.maximum(weights, NEVER), z, surprise, variance)

    def _in_order(self, means: Floats, covariances: Floats) -> tuple[Floats, Floats]:
        roots = np.linalg.cholesky(covariances[:, self.order][..., self.order])
        return means[:, self.order], roots.astype(float)

    def _first_tilt(self) -> Floats:
        """Towards the likeliest point within the cuts, but for the part that truncation does."""
        normals = self.law.normals(self.rng, spaced(self.rng, DRAWS, self.law.count), self.centre)
        means, roots = self._in_order(normals.means, normals.covariances)
        cuts, root = self.cuts[:, self.order], roots.mean(axis=0)
        pulls = cuts @ root
        forces, _ = nnls(pulls.T, -np.linalg.solve(root, means.mean(axis=0)), maxiter=10**5)
        pulls[np.arange(len(cuts)), _last(cuts)] = 0.0
        return forces @ pulls


def _last(cuts: Floats) -> Ints:
    return np.max((cuts != 0) * np.arange(cuts.shape[1]), axis=1)


def _between(low: Floats, high: Floats, uniforms: Floats) -> tuple[Floats, ...]:
    """Standard normal draws in these intervals, with their log masses, means and variances."""
    sign = np.where(low > -high, -1.0, 1.0)  # the lower tail keeps its digits
    is_empty = low >= high
    low, high = np.sort([sign * low, sign * np.where(is_empty, low + 1, high)], axis=0)
    low, high = low.clip(min=-1e4), high.clip(-9e3, 1e4)
    below, top = log_ndtr(low), log_ndtr(high)
    log_mass = top + np.log(np.maximum(-np.expm1(below - top), 1e-300))
    draws = ndtri_exp(np.logaddexp(below, np.log(uniforms) + log_mass)).clip(low, high)
    at_low, at_high = (np.exp(-(x**2) / 2 - LOG_ROOT_2_PI - log_mass) for x in (low, high))
    mean = (at_low - at_high).clip(low, high)
    variance = (1 + low * at_low - high * at_high - mean**2).clip(0, 1)
    return sign * draws, np.where(is_empty, NEVER, log_mass), sign * mean, variance
