"""Random coefficients: each owner, a group or else a decision, has its own for some features.

They are centre + offset, with correlated normal offsets. One whose sign is known is *folded*: it
is that sign times the absolute value. Unlike truncation, folding leaves the normal law conjugate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from siolib.base.arrays import Floats, Ints, Rng
from siolib.models.gaussian.normal import prior_df, wishart, within_signs
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

# For this many steps all owners stay on one side of the fold. A chain that began with half on each
# would lose the correlations, and could not find them again.
UNFOLDED = 60
GROUP_SCALE = 2.0  # of the half-normal prior on each typical sd between groups


def folded(values: Floats, signs: Floats) -> Floats:
    return np.where(signs, signs * np.abs(values), values)


@dataclass(frozen=True, eq=False)
class Population:
    """Draws (..., r) of the law of the random coefficients."""

    centre: Floats
    covariance: Floats
    signs: Floats  # (r,)

    @cached_property
    def mean(self) -> Floats:
        """After folding, as is `sd`."""
        spread = np.sqrt(np.einsum("...ii->...i", self.covariance))
        depth = np.abs(self.centre) / spread
        excess = np.exp(-(depth**2) / 2 - LOG_ROOT_2_PI) - depth * ndtr(-depth)
        return self.centre + 2 * self.signs * spread * excess

    @property
    def sd(self) -> Floats:
        return np.sqrt(np.einsum("...ii->...i", self.covariance) + self.centre**2 - self.mean**2)

    @cached_property
    def root(self) -> Floats:
        """A root of the covariance in which the signed coefficients depend only on each other."""
        order = np.argsort(self.signs == 0, kind="stable")
        root, back = (
            np.linalg.cholesky(self.covariance[..., order[:, None], order]),
            order.argsort(),
        )
        return root[..., back[:, None], back].astype(float)

    def offsets(self, chosen: Ints, white: Floats) -> Floats:
        """From the mean, for an owner under each chosen draw, given standard normal numbers."""
        values = self.centre[chosen] + np.einsum("...ij,...j->...i", self.root[chosen], white)
        return folded(values, self.signs) - self.mean[chosen]


class Tastes:
    """Their part of a chain. The centre is kept with the other features' coefficients."""

    def __init__(self, rng: Rng, features: Floats, signs: Floats, owner: Ints) -> None:
        self.rng, self.features, self.signs, self.owner = rng, features, signs, owner
        self.offsets = rng.standard_normal((owner.max() + 1, len(signs))) / 2
        self._steps = 0
        self.precision, self.sizes = 4 * np.eye(len(signs)), np.full(len(signs), 1 / 4)

    def own(self, centre: Floats) -> Floats:
        """(owners, r)"""
        return folded(centre + self.offsets, self.signs)

    def shifts(self, centre: Floats) -> Floats:
        """(k, T) What the owners' own coefficients add to the centre's."""
        gaps = (self.own(centre) - centre).T.take(self.owner, axis=1)
        return np.einsum("rt,rkt->kt", gaps, self.features)

    def move_own(self, centre: Floats, residual: Floats, noise: Floats, members: csr_array) -> None:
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
        self._steps += 1
        if self._steps <= UNFOLDED:
            values = folded(values, self.signs)
        information = owners * self.precision + np.eye(r) / variance
        force = self.precision @ values.sum(axis=0)
        within_signs(self.rng, information[None], force[None], centre, self.signs[None])
        self.offsets = values - centre
        scatter = self.offsets.T @ self.offsets + prior_df(r) * np.diag(self.sizes)
        self.precision = wishart(self.rng, scatter, prior_df(r) + owners)
        rates = prior_df(r) * self.precision.diagonal() + 1 / GROUP_SCALE**2
        self.sizes = self.rng.chisquare(prior_df(r) + 1, r) / rates
        return centre[0]
