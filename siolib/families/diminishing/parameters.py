"""The Gaussian family's parameters with q and γ, whose priors are lognormal."""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Bools, Floats, Rng
from siolib.families.gaussian.normal import inverse
from siolib.families.gaussian.parameters import Design, Parameters

PRIOR_SD = 1.5  # of log q and of log γ


class Faces(NamedTuple):
    """Where the decisions lie, which all chains share."""

    amounts: Floats  # (n, T) above the lower bound, and 0 for a linear item
    moves: Bools  # (n, T) can the item change within the face?
    rows: Floats  # (T, r, n) a basis of what holds those items to the face, padded with zeros
    centres: Floats  # (2, n) of the priors on log q and log γ


class CurvedParameters(Parameters):
    """Their `means` are those of the gain less the drop."""

    def __init__(self, design: Design, rng: Rng, inward: Floats, faces: Faces) -> None:
        super().__init__(design, rng)
        self.inward, self.faces = inward, faces
        self.q, self.gamma = np.exp(faces.centres + 0.5 * rng.standard_normal(faces.centres.shape))
        self.logs = np.log1p(faces.amounts / self.gamma[:, None])

    def drops(self) -> Floats:
        """(k, T)"""
        return self.inward.T * self.q @ self.logs

    def of_features(self) -> Floats | float:
        if not len(self.slopes):
            return 0.0
        return np.tensordot(self.slopes, self.design.features, 1) + self._of_tastes()

    def means(self) -> Floats:
        return super().means() - self.drops()

    def row(self) -> Floats:
        scale = math.sqrt(inverse(self.precision).trace() / len(self.precision))
        return np.concatenate([super().row(), self.q / scale, self.gamma])

    def move(self, z: Floats) -> float:
        factor = super().move(z + self.drops())
        self.q *= factor
        return factor

    def gain_of_others(self, log_factor: float) -> float:
        gaps = np.log(self.q) - self.faces.centres[0]
        return -log_factor * np.sum(gaps + log_factor / 2) / PRIOR_SD**2

    def draw_from_the_prior(self, items: Bools) -> None:
        white = self.rng.standard_normal((2, items.sum()))
        self.q[items], self.gamma[items] = np.exp(self.faces.centres[:, items] + PRIOR_SD * white)
