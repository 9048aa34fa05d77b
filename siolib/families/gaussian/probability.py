"""The probability of a cone under a mixture of normal laws, by importance sampling inside it."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_ndtr, logsumexp, softmax

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.cone import Cone
from siolib.sampling.ghk import BATCH, TARGET_ERROR, log_probability, truncated_in_turn, weigh_until
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

FIRST_DRAWS, REPEATS = 250, 6  # factorising a covariance costs more than a sample from it
ORDERS, AIMS = 8, 6  # that are tried for a rare cone
PLAIN_SHARE = 0.25
LEAST_SAMPLES = 100  # effective ones, on which a tilt is fitted


class Frames(NamedTuple):
    """For each draw, coordinates in which the law is N(mean, I) and a cone's basis a triangle."""

    tableau: Floats
    triangles: Floats
    means: Floats

    @classmethod
    def of(cls, cone: Cone, order: Ints, means: Floats, covariances: Floats) -> "Frames":
        inverse = cone.inverse[order]
        triangles = np.linalg.cholesky(np.linalg.inv(inverse @ covariances @ inverse.T)).mT
        centres = np.einsum("sij,sj->si", triangles, means @ inverse.T)
        return cls(cone.tableau[order], np.ascontiguousarray(triangles), centres)

    def plain(self, rng: Rng, which: Ints) -> Floats:
        """Log weights of samples from these draws."""
        return -truncated_in_turn(rng, self.tableau, self.triangles, which, self.means[which])[0]

    def tilted(self, rng: Rng, which: Ints, tilt: Floats) -> tuple[Floats, Floats, Floats]:
        """Log weights, and the samples and their floors as offsets from the means."""
        means, tilt = self.means[which], tilt[which]
        u = means + tilt * (rng.random((len(which), 1)) > PLAIN_SHARE)
        floors = truncated_in_turn(rng, self.tableau, self.triangles, which, u)[1] - means
        plain = np.log(PLAIN_SHARE) - log_ndtr(-floors).sum(axis=1)
        shifted = np.log(1 - PLAIN_SHARE) - log_ndtr(tilt - floors).sum(axis=1)
        shifted += np.sum((u - means - tilt / 2) * tilt, axis=1)
        return -np.logaddexp(plain, shifted), u - means, floors


def cone_probability(
    rng: Rng, cone: Cone, means: Floats, covariances: Floats, target: float
) -> tuple[float, float]:
    """The log probability and its standard error, which is sampled down to `target`.

    Plain GHK samples have weights of at most one, and serve common cones. For a rare one they are
    also tilted towards the mass. Some always stay plain, which keeps a poor tilt from doing harm.
    """
    if not cone.rank:
        return 0.0, 0.0
    count, order = len(means), np.arange(cone.rank)
    few = np.resize(rng.permutation(count), FIRST_DRAWS)
    which = np.repeat(np.arange(FIRST_DRAWS), REPEATS)
    first = Frames.of(cone, order, means[few], covariances[few]).plain(rng, which)
    estimate, error = log_probability(logsumexp(first.reshape(-1, REPEATS), 1) - np.log(REPEATS))
    if error <= target:
        return estimate, error

    if error <= 2 * TARGET_ERROR:
        frames = Frames.of(cone, order, means, covariances)
        return _sampled(rng, frames, np.full(count, 1 / count), None, target)
    order = _best_order(rng, cone, means.mean(axis=0), covariances.mean(axis=0))
    frames = Frames.of(cone, order, means, covariances)
    shared = _to_nearest(frames.tableau, frames.triangles.mean(axis=0), frames.means.mean(axis=0))
    found = _sampled(rng, frames, *_aim(rng, frames, np.tile(shared, (count, 1))), target)
    if found[1] <= 2 * TARGET_ERROR:
        return found
    # Far out, the draws disagree on where the mass is. A tilt for each costs more, so comes last.
    own = [_to_nearest(frames.tableau, *law) for law in zip(*frames[1:], strict=True)]
    return _sampled(rng, frames, *_aim(rng, frames, np.array(own)), target)


def _sampled(
    rng: Rng, frames: Frames, chances: Floats, tilt: Floats | None, target: float
) -> tuple[float, float]:
    def batch() -> Floats:
        which = rng.choice(len(chances), BATCH, p=chances)
        found = frames.plain(rng, which) if tilt is None else frames.tilted(rng, which, tilt)[0]
        return found - np.log(len(chances) * chances[which])

    return weigh_until(target, batch, np.empty(0))


def _to_nearest(tableau: Floats, triangle: Floats, mean: Floats) -> Floats:
    """The step from the mean to the cone's nearest point."""
    rays = triangle @ np.hstack([np.eye(len(mean)), tableau])
    return rays @ nnls(rays, mean, maxiter=100 * rays.shape[1])[0] - mean


def _best_order(rng: Rng, cone: Cone, mean: Floats, covariance: Floats) -> Ints:
    """Of the basis, for the average law: the one whose log weights are highest, and so most even.

    The last is drawn first. One candidate puts the walls that are hardest to meet there.
    """
    spread = np.sqrt(np.sum(cone.inverse @ covariance * cone.inverse, axis=1))
    orders = [np.argsort(-cone.inverse @ mean / spread), np.argsort(spread), np.argsort(-spread)]
    orders += [rng.permutation(cone.rank) for _ in range(ORDERS - len(orders))]
    which = np.zeros(BATCH // 8, np.int64)
    frames = (Frames.of(cone, order, mean[None], covariance[None]) for order in orders)
    return orders[np.argmax([np.quantile(own.plain(rng, which), 0.75) for own in frames])]


def _aim(rng: Rng, frames: Frames, tilt: Floats) -> tuple[Floats, Floats]:
    """How often to use each draw, and their tilts, which cross-entropy moves all alike."""
    count, mass = len(frames.means), np.zeros(len(frames.means))
    which = np.resize(np.arange(count), count * -(-BATCH // count))
    for _ in range(AIMS):
        weights, offsets, floors = frames.tilted(rng, which, tilt)
        mass = mass / 2 + np.bincount(which, shares := softmax(weights))
        while shares @ shares > 1 / LEAST_SAMPLES:
            shares = softmax(weights := weights * 0.7)
        for _ in range(3):  # Newton's method, for each coordinate's truncated normal
            low = floors - tilt[which]
            hazard = np.exp(-(low**2) / 2 - LOG_ROOT_2_PI - log_ndtr(-low))
            variance = np.maximum(shares @ (1 - hazard * (hazard - low)), 0.05)
            tilt = tilt + shares @ (offsets - tilt[which] - hazard) / variance
    return (1 - PLAIN_SHARE) * mass / mass.sum() + PLAIN_SHARE / count, tilt
