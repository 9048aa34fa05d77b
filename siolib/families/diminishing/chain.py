"""The Gaussian family's chain, with steps for q and γ.

A decision says that its gain, less the drop q log(1 + x/γ), lies in its cone. So the Gaussian
family's moves serve as they are, with the drop taken off the means. The likelihood also has the
Jacobian det(Zᵀ diag(q/(γ + x)) Z), for an orthonormal basis Z of the decision's face.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.families.diminishing.parameters import CurvedParameters, Faces
from siolib.families.diminishing.stretch import Proposal, Stretch
from siolib.families.gaussian.chain import Exact, GaussianChain, ItemSteps
from siolib.families.gaussian.parameters import Design, Space
from siolib.families.gaussian.walls import measure_slacks

ACCEPTANCE = 0.35
JITTER = 0.3  # of a step's length
COORDINATES = 0, 0, 1, 2, 2  # of a stretch, in turn; the first and the last are the slow ones


class DiminishingChain(GaussianChain):
    parameters: CurvedParameters

    def __init__(self, space: Space, design: Design, cones: Exact, faces: Faces, rng: Rng) -> None:
        super().__init__(space, design, cones, rng)
        self.parameters = CurvedParameters(design, rng, space.inward, faces)
        self._items = ItemSteps(space, self.parameters)
        self._strides = np.full((len(space.inward), 3), 0.1)
        self._weights = np.ones(faces.amounts.shape)  # how much each decision says of each item
        # No decision depends on the other items' q and γ.
        self._is_shown = faces.amounts.any(axis=1) & (self._items.angles > 0)

    def sweep(self) -> None:
        super().sweep()
        own, rate = self.parameters, (self._items.sweeps + 4) ** -0.6  # the adaptation dies out
        own.draw_from_the_prior(~self._is_shown)
        measure_slacks(self.walls, self.y.T @ self.space.outward.T, self._slack)
        # The features' part is left out: it is shared, so no one item can stretch it.
        design, shared = self._items.scratch[0], own.of_features()
        gains = design[: len(self.y)]
        gains[:], design[len(gains) :] = self.y + own.drops() - shared, self.design.constants
        for item in np.flatnonzero(self._is_shown).tolist():
            weights = self._weights[item]
            stretch = Stretch(own, item, self.walls, self._slack, self._items.scratch, weights)
            stretch.apply(new := self._walk(stretch, self._strides[item], rate))
            stretch.draw(new)
            weights += rate * (new.weights - weights)
        self.y = gains + shared - own.drops()

    def _walk(self, stretch: Stretch, strides: Floats, rate: float) -> Proposal:
        """Metropolis steps that turn round when refused. None is short, which would be a waste."""
        now, ways = stretch.propose(np.zeros(3)), np.sign(self.rng.standard_normal(3))
        for j in COORDINATES:
            point = now.point.copy()
            point[j] += ways[j] * strides[j] * (1 + JITTER * self.rng.standard_normal())
            new = stretch.propose(point)
            if is_kept := new.height - now.height > -self.rng.standard_exponential():
                now = new
            else:
                ways[j] = -ways[j]
            strides[j] *= math.exp(rate * (is_kept - ACCEPTANCE))
        return now
