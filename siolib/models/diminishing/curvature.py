"""The block of q and γ in the exact sampler, which is plain and slow, and checks the fast fit.

The Gaussian family's moves serve as they are, with the drop taken off the means. Each q and γ then
takes a Metropolis step, given the objectives less their drops.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.models.diminishing.faces import Faces
from siolib.models.gaussian.block import Updater
from siolib.models.gaussian.parameters import CURVE_SD


class Curvature(Updater):
    """Its `offsets` are log q and then log γ, less their priors' means."""

    def __init__(self, rng: Rng, inward: Floats, faces: Faces) -> None:
        self.rng = rng
        self.inward = inward
        self.faces = faces
        self.offsets = rng.normal(0, 0.5, faces.centres.size)

    def shift(self) -> Floats:
        return -(self.faces.drops(self.offsets[None])[0][0] @ self.inward).T

    def move(self, residual: Floats, residual_precision: Floats) -> None:
        def logp() -> float:
            errors = residual - self.shift()
            squares = float(np.vdot(residual_precision @ errors, errors))
            squares += float(self.offsets @ self.offsets) / CURVE_SD**2
            return self.faces.log_jacobians(self.offsets[None])[0].sum() - squares / 2

        current = logp()
        for item, count in enumerate(np.count_nonzero(self.faces.amounts, axis=0)):
            # Decisions show q / γ best, so the step that keeps it is the longer.
            ratio, both = self.rng.standard_normal(2) * [1, 3] / math.sqrt(1 + count)
            old = self.offsets.copy()
            self.offsets[item :: len(self.inward)] += both + ratio, both
            proposed = logp()
            if proposed - current > -self.rng.standard_exponential():
                current = proposed
            else:
                self.offsets = old

    def log_prior_change(self, log_factor: float) -> float:
        return -log_factor * np.sum(self.offsets[: len(self.inward)] + log_factor / 2) / CURVE_SD**2

    def rescale(self, factor: float) -> None:
        self.offsets[: len(self.inward)] += math.log(factor)

    def row(self) -> Floats:
        return self.faces.values(self.offsets)
