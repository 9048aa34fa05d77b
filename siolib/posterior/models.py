"""The model that a set of decisions calls for: how its chains start, and what their rows mean."""

from dataclasses import replace

import numpy as np

from siolib import vmf
from siolib.arrays import Floats, unit
from siolib.decisions import Decisions
from siolib.noise import ESTIMATE
from siolib.posterior.chain import Chain, Direction
from siolib.posterior.hidden import starter
from siolib.posterior.laws import Common, Draws, Law, Shifted
from siolib.posterior.parameters import Prior
from siolib.posterior.predictors import Predictors
from siolib.posterior.regression import Regression
from siolib.unseen import seen_part

TERMS_IN_MEAN = 200_000  # pairs of a draw and a decision that the mean objective averages


class Model:
    def __init__(self, data: Decisions, prior: Prior, unseen: Floats) -> None:
        self.data, self.prior = data, prior
        self.predictors = Predictors.of(data, unseen) if data._covariates.labels else None
        self.law: Law = Common(unseen)
        if self.predictors:
            names = tuple(data.feature_names), tuple(data.context_names)
            means = self.predictors.feature_means, self.predictors.context_means
            self.law = Shifted(unseen, *names, *means, np.empty(0))
        self._start = starter(data)

    @property
    def work(self) -> int:
        """The cost of a sweep, in moves of the plain model."""
        (T, n), m = self.data.x.shape, sum(b.shape[1] for b in self.data.programs._parts[1:4:2])
        shifting = 1 + len(self.data._covariates.labels) // 2 if self.predictors else 0
        return T * n * (1 + shifting + (4 + (m + 1) * n // 10 if self.data.noise else 0))

    def chain(self, rng: np.random.Generator) -> Chain:
        hidden = self._start(rng)
        if self.predictors:
            return Chain(hidden, Regression(self.predictors, self.prior, rng))
        return Chain(hidden, Direction(len(self.data.items), self.prior, rng))

    def draws(self, rows: Floats) -> Draws:
        """Chains' rows by name, and in the problem's own sense: the chains maximise."""
        sign, noise = self.data.programs._sign, {}
        if self.data.noise == ESTIMATE:
            rows, noise = rows[..., :-1], {"noise": rows[..., -1]}
        if self.predictors:
            return self.predictors.in_own_units(sign * rows) | noise
        return {"mu": sign * rows[..., :-1], "kappa": rows[..., -1]} | noise

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        if isinstance(self.law, Common):
            return self.law
        (T, n), programs = self.data.x.shape, self.data.programs
        every = max(1, draws["intercept"][..., 0].size // max(TERMS_IN_MEAN // T, 50))
        few = {name: values[:, ::every] for name, values in draws.items()}
        laws = map(self.law.of(few, programs, np.arange(n), self.data._covariates), range(T))
        mean = np.mean([vmf.mean_lengths(n, kappa) @ mu for mu, kappa in laws], axis=0)
        direction = unit(seen_part(unit(programs._sign * mean), self.law.unseen))
        return replace(self.law, mean_direction=direction)
