"""One program's objective under the Gaussian family: a normal law for each posterior draw."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import logsumexp, softmax

from siolib.arrays import Floats, Ints
from siolib.compute import compiled
from siolib.cones import Cone
from siolib.posterior.gaussian.latent import move_objective
from siolib.posterior.ghk import (
    BATCH,
    MOST_BATCHES,
    TARGET_ERROR,
    log_probability,
    relative_error,
    truncated_in_turn,
)
from siolib.posterior.noisy_moves import Walker
from siolib.simplex import new_basis

FIRST_DRAWS, REPEATS = 250, 6  # factorising a covariance costs more than a sample from it
AIMS = 10


class Spread:
    """Draws (S, n, n) of a covariance, with the factors that many programs share."""

    def __init__(self, covariance: Floats) -> None:
        self.covariance = covariance

    @cached_property
    def root(self) -> Floats:
        """The symmetric one, which exists for a singular covariance too."""
        sizes, axes = np.linalg.eigh(self.covariance)
        return axes * np.sqrt(np.maximum(sizes, 0.0))[:, None] @ axes.mT

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.covariance).astype(float)

    @cached_property
    def log_normaliser(self) -> Floats:
        return -np.linalg.slogdet(self.covariance)[1] / 2

    def sample(self, rng: np.random.Generator, chosen: Ints) -> Floats:
        """For `chosen` that repeats itself after S entries, as a forecast's does."""
        count, n, _ = self.covariance.shape
        white = rng.standard_normal((len(chosen), n))
        root = self.root[chosen[:count]]
        blocks = np.split(white, range(count, len(chosen), count))
        return np.vstack([np.einsum("sij,sj->si", root[: len(b)], b) for b in blocks])


class Newcomer(NamedTuple):
    """A group that the fit has not met. Its programs share one draw of its effect."""

    number: int
    own: Spread
    effect: Spread


class Frames(NamedTuple):
    """For each draw, the coordinates of a cone's basis in which the law is N(mean, I)."""

    triangles: Floats
    means: Floats


class NormalMixture:
    def __init__(self, means: Floats, spread: Spread, newcomer: Newcomer | None = None) -> None:
        self.count, self.n = means.shape
        self.means, self.spread, self.newcomer = means, spread, newcomer

    def sample(self, rng: np.random.Generator, chosen: Ints, shared_seed: int) -> Floats:
        if self.newcomer is None:
            return self.means[chosen] + self.spread.sample(rng, chosen)
        number, own, effect = self.newcomer
        shared = np.random.default_rng([shared_seed, number])
        return self.means[chosen] + own.sample(rng, chosen) + effect.sample(shared, chosen)

    def visit(self, rng: np.random.Generator, walker: Walker, steps: int) -> Floats:
        law = self.means, self.spread.precision, self.spread.log_normaliser
        return _visit(rng, walker, *law, steps)

    def estimate(self, rng: np.random.Generator, cone: Cone, target: float) -> tuple[float, float]:
        if not cone.rank:
            return 0.0, 0.0
        frames = self._frames(cone, np.resize(rng.permutation(self.count), FIRST_DRAWS))
        which, tilt = np.repeat(np.arange(FIRST_DRAWS), REPEATS), np.zeros(cone.rank)
        first = _weigh(rng, cone, frames, which, tilt)[0].reshape(FIRST_DRAWS, REPEATS)
        estimate, error = log_probability(logsumexp(first, axis=1) - np.log(REPEATS))
        if error <= target:
            return estimate, error

        frames, chances = self._frames(cone, np.arange(self.count)), np.full(self.count, 1.0)
        chances /= self.count
        if error > 2 * TARGET_ERROR:
            chances, tilt = _aim(rng, cone, frames)
        weights = np.empty(0)
        for _ in range(MOST_BATCHES):
            which = rng.choice(self.count, BATCH, p=chances)
            found = _weigh(rng, cone, frames, which, tilt)[0] - np.log(self.count * chances[which])
            if relative_error(weights := np.append(weights, found)) <= target:
                break
        return log_probability(weights)

    def _frames(self, cone: Cone, draws: Ints) -> Frames:
        covariance = cone.inverse @ self.spread.covariance[draws] @ cone.inverse.T
        triangles = np.ascontiguousarray(np.linalg.cholesky(np.linalg.inv(covariance)).mT)
        means = np.einsum("sij,sj->si", triangles, self.means[draws] @ cone.inverse.T)
        return Frames(triangles, means)


def _weigh(
    rng: np.random.Generator, cone: Cone, frames: Frames, which: Ints, tilt: Floats
) -> tuple[Floats, Floats]:
    """Log weights of samples around mean + tilt, and the samples' offsets from the mean."""
    u = frames.means[which] + tilt
    gain = truncated_in_turn(rng, cone, frames.triangles, which, u)
    offsets = u - frames.means[which]
    return tilt @ tilt / 2 - offsets @ tilt - gain, offsets


def _aim(rng: np.random.Generator, cone: Cone, frames: Frames) -> tuple[Floats, Floats]:
    """For a rare cone: how often to use each draw, and a tilt towards the mass, by cross-entropy.

    The tilt starts towards the cone's nearest point, less what truncation will do by itself.
    """
    triangle, mean = frames.triangles.mean(axis=0), frames.means.mean(axis=0)
    rays = triangle @ np.hstack([np.eye(cone.rank), cone.tableau])
    tilt = rays @ nnls(rays, mean, maxiter=100 * rays.shape[1])[0] - mean
    if not cone.tableau.size:
        tilt -= triangle.T @ tilt / triangle.diagonal()
    count = len(frames.means)
    which = np.resize(np.arange(count), count * -(-BATCH // count))
    mass = np.zeros(count)
    for _ in range(AIMS):
        weights, offsets = _weigh(rng, cone, frames, which, tilt)
        # Tempered, so that a few samples do not decide alone.
        shares = softmax(weights * min(1.0, 2 / max(weights.std(), 1e-9)))
        tilt += shares @ offsets - offsets.mean(axis=0)
        mass = mass / 2 + np.bincount(which, softmax(weights))
    return 0.7 * mass / mass.sum() + 0.3 / count, tilt


@compiled
def _visit(
    rng: np.random.Generator,
    walker: Walker,
    means: Floats,
    precisions: Floats,
    log_normalisers: Floats,
    steps: int,
) -> Floats:
    boxed, x, sd, z, side, draw = walker
    basis, path = new_basis(boxed), np.empty((steps, len(z)))
    for step in range(steps):
        old, new = draw[0], int(rng.random() * len(means))
        here, there = z - means[old], z - means[new]
        pull, other = np.dot(precisions[old], here), np.dot(precisions[new], there)
        gain = log_normalisers[new] - log_normalisers[old]
        if gain + (np.dot(pull, here) - np.dot(other, there)) / 2 > -rng.standard_exponential():
            draw[0], pull = new, other
        move_objective(rng, boxed, 0 * step, x, sd, precisions[draw[0]], pull, z, side, basis)
        for i in range(len(z)):
            path[step, i] = basis.value[i]
    return path
