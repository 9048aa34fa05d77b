"""Random coefficients: each owner, a group or else a decision, has its own for some features.

They are centre + offset, with correlated normal offsets. One whose sign is known is *folded*: it
is that sign times the absolute value. Unlike truncation, folding leaves the normal law conjugate.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import norm

from siolib.base.arrays import Floats, Ints, Rng
from siolib.families.gaussian.normal import freedom, wishart, within_signs

GROUP_SCALE = 2.0  # of the half-normal prior on each typical sd between groups


def folded(values: Floats, signs: Floats) -> Floats:
    return np.where(signs, signs * np.abs(values), values)


class Population(NamedTuple):
    """Draws (..., r) of the law of the random coefficients."""

    centre: Floats
    covariance: Floats
    signs: Floats  # (r,)

    def moments(self) -> tuple[Floats, Floats]:
        """The coefficients' means and standard deviations, after folding."""
        variance = np.einsum("...ii->...i", self.covariance)
        depth = np.abs(self.centre) / np.sqrt(variance)
        excess = 2 * np.sqrt(variance) * (norm.pdf(depth) - depth * norm.sf(depth))
        mean = self.centre + self.signs * excess
        return mean, np.sqrt(variance + self.centre**2 - mean**2)


class Tastes:
    """Their part of a chain. The centre is kept with the other features' coefficients."""

    def __init__(self, rng: Rng, features: Floats, signs: Floats, owner: Ints) -> None:
        self.rng, self.features, self.signs, self.owner = rng, features, signs, owner
        self.offsets = rng.standard_normal((owner.max() + 1, len(signs))) / 2
        self.precision, self.sizes = 4 * np.eye(len(signs)), np.full(len(signs), 1 / 4)

    def own(self, centre: Floats) -> Floats:
        """(owners, r)"""
        return folded(centre + self.offsets, self.signs)

    def shifts(self, centre: Floats) -> Floats:
        """(k, T) What the owners' own coefficients add to the centre's."""
        gaps = (self.own(centre) - centre).T.take(self.owner, axis=1)
        return np.einsum("rt,rkt->kt", gaps, self.features)

    def move_own(
        self, centre: Floats, residual: Floats, noise: Floats, members: csr_array
    ) -> None:
        """Each owner's Bayesian regression, under the noise's precision, and on its side of 0."""
        r, pulls, values = len(centre), noise @ self.features, centre + self.offsets
        squares = np.einsum("rkt,skt->trs", pulls, self.features).reshape(-1, r * r)
        information = (members @ squares).reshape(-1, r, r)
        force = members @ np.einsum("rkt,kt->tr", pulls, residual)
        force += np.einsum("grs,gs->gr", information, self.own(centre))
        sides = np.abs(self.signs) * np.sign(values)
        folds = np.where(self.signs, self.signs * sides, 1.0)
        information = information * folds[:, None] * folds[..., None] + self.precision
        within_signs(self.rng, information, force * folds + self.precision @ centre, values, sides)
        self.offsets = values - centre

    def move_law(self, centre: Floats, variance: float) -> Floats:
        """The population given its members. Returns the centre, whose prior has this variance."""
        (owners, r), values, centre = self.offsets.shape, centre + self.offsets, centre[None].copy()
        for j in np.flatnonzero(self.signs):  # the decisions cannot tell the two sides apart
            step = -2 * values[:, j]
            loss = step * ((values - centre) @ self.precision[j] + step * self.precision[j, j] / 2)
            values[:, j] += step * (loss < self.rng.logistic(size=len(step)))
        information = owners * self.precision + np.eye(r) / variance
        force = self.precision @ values.sum(axis=0)
        within_signs(self.rng, information[None], force[None], centre, self.signs[None])
        self.offsets = values - centre
        scatter = self.offsets.T @ self.offsets + freedom(r) * np.diag(self.sizes)
        self.precision = wishart(self.rng, scatter, freedom(r) + owners)
        rates = freedom(r) * self.precision.diagonal() + 1 / GROUP_SCALE**2
        self.sizes = self.rng.chisquare(freedom(r) + 1, r) / rates
        return centre[0]
