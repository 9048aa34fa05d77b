"""The objective in one new program: for each posterior draw, a normal law."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import one_blas_thread
from siolib.cones.cone import Cone
from siolib.hidden.move import Laws
from siolib.models.gaussian.tastes import Population
from siolib.models.gaussian.types import Types
from siolib.models.predictive import Predictive
from siolib.sampling.ghk import Normals, Simulator

GOLDEN = 0.5 + 5**0.5 / 2  # its multiples spread evenly over (0, 1)


class Spread:
    """Draws (S, n, n) of a covariance, with the factors that many programs share."""

    def __init__(self, covariance: Floats) -> None:
        self.covariance = covariance

    @cached_property
    def root(self) -> Floats:
        """The symmetric one, which exists for a singular covariance too."""
        with one_blas_thread:  # on a busy machine, BLAS's threads mostly wait for each other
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
    types: Types
    effect: Spread | None
    tastes: Population | None
    features: Floats  # (n, r) what each random coefficient adds to this program's gains


class NormalPredictive(Predictive):
    """From S draws of the mean and the covariance. A newcomer has a mean for each type and draw."""

    def __init__(self, means: Floats, spread: Spread, newcomer: Newcomer | None = None) -> None:
        self.count = len(newcomer.types.ends if newcomer else means)
        self.n = means.shape[1]
        self.means = means
        self.spread = spread
        self.newcomer = newcomer

    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        gains = self.spread.sample(rng, chosen)
        rows = chosen
        if self.newcomer:
            number, types, effect, tastes, features = self.newcomer
            shared = np.random.default_rng([shared_seed, number])
            rows = types.drawn(chosen, shared.random(len(chosen)))
            if effect:
                gains += effect.sample(shared, chosen)
            if tastes:
                white = shared.standard_normal((len(chosen), features.shape[1]))
                gains += tastes.offsets(rows, white) @ features.T
        return gains + self.means.take(rows, axis=0)

    def normals(self, rng: Rng, chosen: Ints, centre: Floats | None = None) -> Normals:
        r = self.newcomer.features.shape[1] if self.newcomer else 0
        for_type = (rng.random() + GOLDEN * np.arange(len(chosen))) % 1
        return self._given(chosen, for_type, rng.standard_normal((len(chosen), r)))

    def densities(self, rng: Rng) -> tuple[Laws, Floats]:
        means, covariances, _ = self.normals(rng, np.arange(self.count))
        spread = Spread(covariances) if self.newcomer else self.spread
        etas = np.einsum("sij,sj->si", spread.precision, means)
        log_normalisers = spread.log_normaliser - np.vecdot(etas, means) / 2
        return (etas, np.zeros(self.count), spread.precision), log_normalisers

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        """A newcomer's type and signed coefficients come from the uniforms after the first n."""
        new = self.newcomer
        if not (new and (new.types.ends.size or (new.tastes and new.tastes.signs.any()))):
            return super().each(cone, uniforms)
        columns = []
        for row in uniforms:
            normals = self._given(np.arange(self.count), row[self.n], ndtri(row[self.n + 1 :]))
            columns.append(Simulator(cone, normals).plain(np.tile(row, (self.count, 1))))
        return np.hstack(columns)

    def _given(self, chosen: Ints, for_type: Floats, white: Floats) -> Normals:
        """A newcomer's type and signed coefficients are not normal. These numbers settle them."""
        rows = self.newcomer.types.drawn(chosen, for_type) if self.newcomer else chosen
        means = self.means.take(rows, axis=0)
        covariances = self.spread.covariance.take(chosen, axis=0)
        if self.newcomer:
            _, _, effect, tastes, features = self.newcomer
            if effect:
                covariances += effect.covariance[chosen]
            if tastes:
                is_signed = tastes.signs != 0
                means += tastes.offsets(rows, white * is_signed) @ features.T
                loadings = features @ tastes.root[chosen][..., ~is_signed]
                covariances += loadings @ loadings.mT
        return Normals(means, covariances)
