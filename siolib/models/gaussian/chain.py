"""One Markov chain of the Gaussian family: the hidden objectives, and then each block in turn."""

import math

import numpy as np

from siolib.base.arrays import Floats
from siolib.hidden.facets import Faceted
from siolib.models.chain import Chain
from siolib.models.gaussian.block import Covariance, Updater
from siolib.models.gaussian.collapsed import State, move_items
from siolib.models.gaussian.design import Regressors, Space
from siolib.models.gaussian.parameters import SIZE_SHAPE, Effects, Regression
from siolib.models.gaussian.tastes import Tastes


class GaussianChain(Chain):
    """Its `blocks` are in the order of their numbers in a row."""

    hidden: Faceted

    def __init__(self, hidden: Faceted, space: Space, design: Regressors) -> None:
        super().__init__(hidden)
        self.space = space
        self.design = design
        self.regression = Regression(self.rng, design)
        identity = np.eye(len(space.inward))
        self.noise = Covariance(self.rng, design.row_space, identity, SIZE_SHAPE, SIZE_SHAPE)
        self.effects = Effects(self.regression) if len(design.counts) else None
        tastes = Tastes(self.regression) if len(design.random) else None
        self.blocks: list[Updater] = [self.regression, self.noise]
        self.blocks += filter(None, [self.effects, tastes])
        self._angles = 0.5 * (np.vecdot(*space) > 1e-10)
        self._sweeps = 0

    def row(self) -> Floats:
        return np.concatenate([block.row() for block in self.blocks])

    def sweep(self) -> None:
        inward, outward = self.space
        means = self.regression.shift()
        for block in self.blocks[1:]:
            means += block.shift()
        pull = self.noise.precision @ inward.T
        z = self.hidden.move(means.T @ pull, np.zeros(1), inward @ pull)
        residual = inward.T @ z.T - means
        self._move_items(residual)
        for block in self.blocks:
            residual += block.shift()
            block.move(residual, self.noise.precision)
            residual -= block.shift()
        for block in self.blocks:
            block.move_prior()
        # The projection keeps the objectives from drifting along the null space.
        self.hidden.place(z @ inward @ outward.T, self._move_scale())

    def _move_items(self, residual: Floats) -> None:
        """The collapsed steps, which change the objectives and `residual` in place."""
        self._sweeps += 1
        k = len(residual)
        prior = np.diag(np.append(np.zeros(k), self.regression.prior_precision))
        prior[:k, :k] = self.noise.scatter
        no_effects = np.empty((0, k))
        state = State(
            residual,
            self.noise.precision,
            self.regression.coefficients,
            self.effects.values if self.effects else no_effects,
            self.effects.precision if self.effects else no_effects,
            self._angles,
            self.space.inward,
            self.design.constants,
            self.design.group_of,
            self.design.counts,
            self.noise.df,
            prior,
            (self._sweeps + 4) ** -0.7,  # the adaptation dies out
        )
        for items, facets in self.hidden.item_facets():
            move_items(self.rng, state, facets, items, self.hidden.c)

    def _move_scale(self) -> float:
        """A random-walk step of the scale, which only the prior sees. Returns its factor."""
        log_factor = self.rng.standard_normal() / math.sqrt(len(self._angles) * SIZE_SHAPE + 4)
        gain = sum(block.log_prior_change(log_factor) for block in self.blocks)
        if gain < -self.rng.standard_exponential():
            return 1.0
        for block in self.blocks:
            block.rescale(math.exp(log_factor))
        return math.exp(log_factor)
