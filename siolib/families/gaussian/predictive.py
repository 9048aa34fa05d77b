"""One program's objective under the Gaussian family: a normal law for each posterior draw."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled
from siolib.cones.cone import Cone
from siolib.families.gaussian.latent import move_objective
from siolib.families.gaussian.probability import cone_probability
from siolib.families.law import Predictive
from siolib.sampling.elliptical_slice import Walker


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


class NormalPredictive(Predictive):
    def __init__(self, means: Floats, spread: Spread, newcomer: Newcomer | None = None) -> None:
        self.count, self.n = means.shape
        self.means, self.spread, self.newcomer = means, spread, newcomer

    def sample(self, rng: np.random.Generator, chosen: Ints, shared_seed: int) -> Floats:
        if self.newcomer is None:
            return self.means[chosen] + self.spread.sample(rng, chosen)
        number, own, effect = self.newcomer
        shared = np.random.default_rng([shared_seed, number])
        return self.means[chosen] + own.sample(rng, chosen) + effect.sample(shared, chosen)

    def visit(self, rng: np.random.Generator, walker: Walker, draw: Ints, steps: int) -> Floats:
        laws = self.means, self.spread.precision, self.spread.log_normaliser
        return _visit(rng, walker, draw, laws, steps)

    def estimate(self, rng: np.random.Generator, cone: Cone, target: float) -> tuple[float, float]:
        return cone_probability(rng, cone, self.means, self.spread.covariance, target)


@compiled
def _visit(
    rng: np.random.Generator, walker: Walker, draw: Ints, laws: tuple[Floats, ...], steps: int
) -> Floats:
    (means, precisions, log_normalisers), z = laws, walker.c[0]
    path = np.empty((steps, len(z)))
    for step in range(steps):
        old, new = draw[0], int(rng.random() * len(means))
        here, there = z - means[old], z - means[new]
        pull, other = np.dot(precisions[old], here), np.dot(precisions[new], there)
        gain = log_normalisers[new] - log_normalisers[old]
        if gain + (np.dot(pull, here) - np.dot(other, there)) / 2 > -rng.standard_exponential():
            draw[0], pull = new, other
        move_objective(rng, walker, 0 * step, precisions[draw[0]], pull)
        for i in range(len(z)):
            path[step, i] = walker.vertex[0, i]
    return path
