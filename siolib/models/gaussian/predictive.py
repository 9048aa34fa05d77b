"""The objective in one new program: for each posterior draw, a normal law."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled
from siolib.cones.cone import Cone
from siolib.hidden.elliptical_slice import Walker
from siolib.models.gaussian.chain import move_objective
from siolib.models.gaussian.probability import Frames, cone_probability
from siolib.models.gaussian.tastes import Population
from siolib.models.predictive import Normals, Predictive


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

    def sample(self, rng: Rng, chosen: Ints) -> Floats:
        """For `chosen` that repeats itself after S entries, as a forecast's does."""
        count, n, _ = self.covariance.shape
        white = rng.standard_normal((len(chosen), n))
        root = self.root[chosen[:count]]
        blocks = np.split(white, range(count, len(chosen), count))
        return np.vstack([np.einsum("sij,sj->si", root[: len(b)], b) for b in blocks])


class Newcomer(NamedTuple):
    """Somebody whom the fit has not met. Their programs share one draw of what is theirs."""

    number: int
    effect: Spread | None
    tastes: Population | None
    features: Floats  # (n, r) what each random coefficient adds to this program's gains


class NormalPredictive(Predictive):
    def __init__(self, means: Floats, spread: Spread, newcomer: Newcomer | None = None) -> None:
        self.count, self.n = means.shape
        self.means, self.spread, self.newcomer = means, spread, newcomer

    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        found = self.means.take(chosen, axis=0) + self.spread.sample(rng, chosen)
        if self.newcomer:
            number, effect, tastes, features = self.newcomer
            shared = np.random.default_rng([shared_seed, number])
            if effect:
                found += effect.sample(shared, chosen)
            if tastes:
                white = shared.standard_normal((len(chosen), features.shape[1]))
                found += tastes.offsets(chosen, white) @ features.T
        return found

    def visit(self, rng: Rng, walker: Walker, draw: Ints, steps: int) -> Floats:
        means, covariances = self._laws(np.arange(self.count), rng)
        spread = Spread(covariances) if self.newcomer else self.spread
        return _visit(rng, walker, draw, (means, spread.precision, spread.log_normaliser), steps)

    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        return cone_probability(rng, cone, lambda some: self._laws(some, rng), self.count, target)

    def normals(self, rng: Rng, chosen: Ints, centre: Floats) -> Normals:
        return Normals(*self._laws(chosen, rng), lambda z: np.zeros(z.shape[:2]))

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        every, found = np.arange(self.count), []
        is_normal = not (
            self.newcomer and self.newcomer.tastes and self.newcomer.tastes.signs.any()
        )
        for part in [uniforms] if is_normal else uniforms[:, None]:
            frames = Frames.of(cone, *self._laws(every, ndtri(part[0, cone.rank :])))
            found.append(frames.plain(np.tile(part[:, : cone.rank], (self.count, 1))))
        return np.hstack(found)

    def _laws(self, some: Ints, source: Rng | Floats) -> tuple[Floats, Floats]:
        """Means and covariances. A newcomer's signed coefficients, which are not normal, are
        drawn, or made from the first of the given standard normal numbers."""
        means, covariances = (
            self.means.take(some, axis=0),
            self.spread.covariance.take(some, axis=0),
        )
        if not self.newcomer:
            return means, covariances
        _, effect, tastes, features = self.newcomer
        if effect:
            covariances += effect.covariance[some]
        if tastes:
            is_signed, r = tastes.signs != 0, len(tastes.signs)
            white = (
                source[:r] if isinstance(source, np.ndarray) else source.normal(size=(len(some), r))
            )
            means += tastes.offsets(some, white * is_signed) @ features.T
            loadings = features @ tastes.root[some][..., ~is_signed]
            covariances += loadings @ loadings.mT
        return means, covariances


@compiled
def _visit(rng: Rng, walker: Walker, draw: Ints, laws: tuple[Floats, ...], steps: int) -> Floats:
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
