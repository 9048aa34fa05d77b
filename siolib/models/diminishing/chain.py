"""The exact sampler under diminishing returns, which is plain and slow, and checks the fast fit.

The Gaussian family's moves serve as they are, with the drop taken off the means. Each q and γ then
takes a Metropolis step, given the objectives less their drops.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.models.diminishing.faces import Faces
from siolib.models.gaussian.chain import Exact, GaussianChain, ItemSteps
from siolib.models.gaussian.normal import inverse
from siolib.models.gaussian.parameters import CURVE_SD, Design, Parameters, Space


class DiminishingChain(GaussianChain):
    def __init__(self, space: Space, design: Design, cones: Exact, faces: Faces, rng: Rng) -> None:
        super().__init__(space, design, cones, rng)
        self.parameters = CurvedParameters(design, rng, space.inward, faces)
        self._items = ItemSteps(space, self.parameters)


class CurvedParameters(Parameters):
    """Their `means` are those of the gain less the drop."""

    def __init__(self, design: Design, rng: Rng, inward: Floats, faces: Faces) -> None:
        super().__init__(design, rng)
        self.inward, self.faces = inward, faces
        self.offsets = 0.5 * rng.standard_normal(faces.centres.size)  # of log q and log γ

    def drops(self) -> Floats:
        """(k, T)"""
        return (self.faces.drops(self.offsets[None])[0][0] @ self.inward).T

    def means(self) -> Floats:
        return super().means() - self.drops()

    def row(self) -> Floats:
        scale = math.sqrt(inverse(self.precision).trace() / len(self.precision))
        q, gamma = np.split(self.faces.values(self.offsets), 2)
        return np.concatenate([super().row(), q / scale, gamma])

    def move(self, z: Floats) -> float:
        self._move_curves((z - super().means()).T)
        factor = super().move(z + self.drops())
        self.offsets[: len(self.inward)] += math.log(factor)
        return factor

    def gain_of_others(self, log_factor: float) -> float:
        gaps = self.offsets[: len(self.inward)]
        return -log_factor * np.sum(gaps + log_factor / 2) / CURVE_SD**2

    def _move_curves(self, gaps: Floats) -> None:
        """`gaps` (T, k) are the residuals, less the drops."""

        def logp(offsets: Floats) -> float:
            residuals = gaps + self.faces.drops(offsets[None])[0][0] @ self.inward
            prior = offsets @ offsets / CURVE_SD**2
            squares = np.vdot(residuals @ self.precision, residuals) + prior
            return self.faces.log_jacobians(offsets[None])[0].sum() - squares / 2

        now, n = logp(self.offsets), len(self.inward)
        for item, count in enumerate(np.count_nonzero(self.faces.amounts, axis=0)):
            # Decisions show q / γ best, so the step that keeps it is the longer.
            ratio, both = self.rng.standard_normal(2) * [1, 3] / math.sqrt(1 + count)
            proposal = self.offsets.copy()
            proposal[[item, n + item]] += both + ratio, both
            new = logp(proposal)
            if new - now > -self.rng.standard_exponential():
                self.offsets, now = proposal, new
