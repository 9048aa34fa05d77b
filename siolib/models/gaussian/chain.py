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
from siolib.models.gaussian.tastes import RandomCoefficients


class GaussianChain(Chain):
    """Its `updaters`, one for each block, are in the order of their numbers in a row."""

    hidden: Faceted

    def __init__(self, hidden: Faceted, space: Space, design: Regressors) -> None:
        super().__init__(hidden)
        self.space = space
        self.design = design
        self.regression = Regression(self.rng, design)
        identity = np.eye(len(space.inward))
        self.covariance = Covariance(self.rng, design.row_space, identity, SIZE_SHAPE, SIZE_SHAPE)
        self.effects = Effects(self.regression) if len(design.counts) else None
        tastes = RandomCoefficients(self.regression) if len(design.random) else None
        self.updaters: list[Updater] = [self.regression, self.covariance]
        self.updaters += filter(None, [self.effects, tastes])
        self._angles = 0.5 * (np.vecdot(*space) > 1e-10)
        self._sweeps = 0

    def row(self) -> Floats:
        return np.concatenate([updater.row() for updater in self.updaters])

    def sweep(self) -> None:
        inward, outward = self.space
        means = self.regression.shift()
        for updater in self.updaters[1:]:
            means += updater.shift()
        pull = self.covariance.precision @ inward.T
        z = self.hidden.move(means.T @ pull, np.zeros(1), inward @ pull)
        residual = inward.T @ z.T - means
        self._move_items(residual)
        for updater in self.updaters:
            residual += updater.shift()
            updater.move(residual, self.covariance.precision)
            residual -= updater.shift()
        for updater in self.updaters:
            updater.move_prior()
        # The projection keeps the objectives from drifting along the null space.
        self.hidden.place(z @ inward @ outward.T, self._move_scale())

    def _move_items(self, residual: Floats) -> None:
        """The collapsed steps, which change the objectives and `residual` in place."""
        self._sweeps += 1
        k = len(residual)
        prior = np.diag(np.append(np.zeros(k), self.regression.prior_precision))
        prior[:k, :k] = self.covariance.scatter
        no_effects = np.empty((0, k))
        state = State(
            residual,
            self.covariance.precision,
            self.regression.coefficients,
            self.effects.values if self.effects else no_effects,
            self.effects.precision if self.effects else no_effects,
            self._angles,
            self.space.inward,
            self.design.constants,
            self.design.group_of,
            self.design.counts,
            self.covariance.df,
            prior,
            (self._sweeps + 4) ** -0.7,  # the adaptation dies out
        )
        for items, facets in self.hidden.item_facets():
            move_items(self.rng, state, facets, items, self.hidden.c)

    def _move_scale(self) -> float:
        """A random-walk step of the scale, which only the prior sees. Returns its factor."""
        log_factor = self.rng.standard_normal() / math.sqrt(len(self._angles) * SIZE_SHAPE + 4)
        gain = sum(updater.log_prior_change(log_factor) for updater in self.updaters)
        if gain < -self.rng.standard_exponential():
            return 1.0
        for updater in self.updaters:
            updater.rescale(math.exp(log_factor))
        return math.exp(log_factor)
