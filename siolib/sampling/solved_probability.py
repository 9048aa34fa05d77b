"""The probability of a cone that is known only through a solver.

A normal vector is built one coordinate at a time, as in the GHK simulator, and each cut bounds the
last coordinate that it holds. The solver then checks the sample, so a missing cut wastes samples
and biases nothing. Trial batches find the cuts, and tilt the coordinates towards the mass.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import nnls
from scipy.special import softmax

from siolib.base.arrays import Bools, Floats, Ints, Rng, unit
from siolib.base.compute import compiled
from siolib.models.predictive import Predictive
from siolib.sampling.ghk import FAR, even_uniforms, spaced, weigh_until
from siolib.sampling.truncated_normal import exact_tail, quantile_above

DRAWS, EACH = 128, 8  # a batch's posterior draws, and the samples under each
MOST_TRIALS, SHOTS = 10, 200  # the second are samples from which a trial seeks cuts
LEAST_SAMPLES, GOOD_SAMPLES = 100, 300  # effective ones, to fit a tilt on, and to stop at
NEVER = -1e9  # the log weight of a sample outside the cone


class Cone(Protocol):
    """What the simulator asks of `cuts.OracleCone`."""

    @property
    def inside(self) -> Floats: ...
    def contains(self, points: Floats) -> Bools: ...
    def some_facets(self) -> Floats: ...
    def facets_towards(self, points: Floats) -> Floats: ...


class Batch(NamedTuple):
    log_weights: Floats  # (S,)
    z: Floats  # (S, n)
    surprise: Floats  # (S, n) each white coordinate, less its mean as it was drawn
    variance: Floats  # (S, n) and its variance


def cone_probability(rng: Rng, cone: Cone, law: Predictive, target: float) -> tuple[float, float]:
    if not len(cuts := cone.some_facets()):
        return 0.0, 0.0
    simulator = Simulator(rng, cone, law, cuts)
    for _ in range(MOST_TRIALS):
        if simulator.improve() >= GOOD_SAMPLES:
            break
    return weigh_until(target, lambda: simulator.checked(simulator.sample()))


class Simulator:
    def __init__(self, rng: Rng, cone: Cone, law: Predictive, cuts: Floats) -> None:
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


@compiled
def _between(lows: Floats, highs: Floats, uniforms: Floats) -> Floats:
    """(4, S) Standard normal draws in these intervals, and their log masses, means, variances."""
    found = np.zeros((4, len(lows)))
    for s in range(len(lows)):
        sign = 1.0 if lows[s] > -highs[s] else -1.0  # the upper tail keeps its digits
        low, high = (lows[s], highs[s]) if sign > 0 else (-highs[s], -lows[s])
        low, high = max(low, -FAR), min(high, FAR)
        (log_low, slope_low), (log_high, slope_high) = exact_tail(low), exact_tail(high)
        share = -math.expm1(log_high - log_low)  # of the tail above low
        if not share > 0:
            found[1, s] = NEVER
            continue
        draw = min(quantile_above(low, 1 - share * (1 - uniforms[s]))[0], high)
        at_low, at_high = -slope_low / share, -slope_high * (1 - share) / share
        mean = min(max(at_low - at_high, low), high)
        variance = min(max(1 + low * at_low - high * at_high - mean**2, 0.0), 1.0)
        found[:, s] = sign * draw, log_low + math.log(share), sign * mean, variance
    return found
