"""Random coefficients: each owner, a group or else a decision, has its own for some features.

They are centre + offset, with correlated normal offsets. One whose sign is known is *folded*: it
is that sign times the absolute value. Unlike truncation, folding leaves the normal law conjugate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from siolib.base.arrays import Floats, Ints
from siolib.models.gaussian.block import Covariance
from siolib.models.gaussian.normal import folded as folded
from siolib.models.gaussian.normal import within_signs
from siolib.models.gaussian.parameters import GROUP_SCALE as GROUP_SCALE
from siolib.models.gaussian.parameters import Regression
from siolib.models.law import sd_of
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

# For this many steps all owners stay on one side of the fold. A chain that began with half on each
# would lose the correlations, and could not find them again.
UNFOLDED = 60


@dataclass(frozen=True, eq=False)
class Population:
    """Draws (..., r) of the law of the random coefficients."""

    centre: Floats
    covariance: Floats
    signs: Floats  # (r,)

    @cached_property
    def mean(self) -> Floats:
        """After folding, as is `sd`."""
        spread = sd_of(self.covariance)
        depth = np.abs(self.centre) / spread
        excess = np.exp(-(depth**2) / 2 - LOG_ROOT_2_PI) - depth * ndtr(-depth)
        return self.centre + 2 * self.signs * spread * excess

    @property
    def sd(self) -> Floats:
        return np.sqrt(sd_of(self.covariance) ** 2 + self.centre**2 - self.mean**2)

    @cached_property
    def root(self) -> Floats:
        """A root of the covariance in which the signed coefficients depend only on each other."""
        order = np.argsort(self.signs == 0, kind="stable")
        chol = np.linalg.cholesky(self.covariance[..., order[:, None], order])
        back = order.argsort()
        return chol[..., back[:, None], back].astype(float)

    def offsets(self, chosen: Ints, white: Floats) -> Floats:
        """From the mean, for an owner under each chosen draw, given standard normal numbers."""
        values = self.centre[chosen] + np.einsum("...ij,...j->...i", self.root[chosen], white)
        return folded(values, self.signs) - self.mean[chosen]


class RandomCoefficients(Covariance):
    """Their block: each owner's `offsets`, and their covariance. The regression has the centre."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        design = self.design = regression.design
        self.features = design.features[design.random]
        self.signs = design.signs[design.random]
        identity = np.eye(len(self.signs))
        super().__init__(regression.rng, identity, identity, 0.5, 0.5 / GROUP_SCALE**2)
        self.offsets = self.rng.standard_normal((design.owner.max() + 1, len(identity)))
        self.rescale(0.5)
        self._steps = 0

    @property
    def centre(self) -> Floats:
        return self.regression.slopes[self.design.random]

    def values(self) -> Floats:
        """(owners, r) Each owner's coefficients."""
        return folded(self.centre + self.offsets, self.signs)

    def shift(self) -> Floats:
        gaps = (self.values() - self.centre).T.take(self.design.owner, axis=1)
        return np.einsum("rt,rkt->kt", gaps, self.features)

    def move(self, residual: Floats, residual_precision: Floats) -> None:
        """Each owner's Bayesian regression, on its own side of 0."""
        members = self.design.members
        centre = self.centre
        r = len(centre)
        pulls = residual_precision @ self.features
        squares = np.einsum("rkt,skt->trs", pulls, self.features).reshape(-1, r * r)
        information = (members @ squares).reshape(-1, r, r)
        score = members @ np.einsum("rkt,kt->tr", pulls, residual) + information @ centre
        values = centre + self.offsets
        sides = np.abs(self.signs) * np.sign(values)
        folds = np.where(self.signs, self.signs * sides, 1.0)
        information = information * folds[:, None] * folds[..., None] + self.precision
        within_signs(self.rng, information, score * folds + self.precision @ centre, values, sides)
        self.offsets = values - centre

    def move_prior(self) -> None:
        """The population given its members."""
        centre = self.centre
        values = centre + self.offsets
        for j in np.flatnonzero(self.signs):  # the decisions cannot tell the two sides apart
            step = -2 * values[:, j]
            loss = step * ((values - centre) @ self.precision[j] + step * self.precision[j, j] / 2)
            values[:, j] += step * (loss < self.rng.logistic(size=len(step)))
        self._steps += 1
        if self._steps <= UNFOLDED:
            values = folded(values, self.signs)
        prior = np.eye(len(centre)) / self.regression.variances[2]
        information = len(values) * self.precision + prior
        score = self.precision @ values.sum(axis=0)
        within_signs(self.rng, information[None], score[None], centre[None], self.signs[None])
        self.regression.slopes[self.design.random] = centre
        self.offsets = values - centre
        self.describe(self.offsets.T)

    def rescale(self, factor: float) -> None:
        super().rescale(factor)
        self.offsets *= factor

    def row(self) -> Floats:
        has_groups = len(self.offsets) < len(self.design.owner)  # a decision's own are of no use
        return np.append(super().row(), self.values() if has_groups else [])
