"""The model that a set of decisions calls for: how its chains start, and what their rows mean."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Protocol

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, unit
from siolib.decisions.decisions import Decisions
from siolib.decisions.identification import Finding, findings
from siolib.decisions.misfit import misfits
from siolib.decisions.noise import ESTIMATE
from siolib.decisions.unseen import seen_part
from siolib.families.law import Common, Draws, Law, Shifted, pooled
from siolib.families.predictors import Predictors
from siolib.families.vmf.chain import Chain, Direction, PlainChain, steps_of
from siolib.families.vmf.identification import at_the_priors_ends, of_coefficients, of_one_direction
from siolib.families.vmf.parameters import Prior
from siolib.families.vmf.regression import Regression
from siolib.posterior.matching import Given
from siolib.sampling.gibbs import sweep_work
from siolib.sampling.hidden import InCones, NearObservations, Starter

TERMS_IN_MEAN = 200_000  # pairs of a draw and a decision that the mean objective averages
GROUPS_IGNORED = (
    'Groups are not fitted by the von Mises-Fisher family. family="gaussian" (--model gaussian) '
    "gives each an effect."
)


class Sampler(Protocol):
    @property
    def hidden(self) -> object: ...

    def advance(self, draws: int, thin: int) -> Floats:
        """A row after every `thin` steps: the parameters, and then the noise if it is unknown."""


class Model(ABC):
    data: Decisions
    law: Law
    about: str  # its prior or its scale, for a fit's heading
    ignored: list[str]  # notes on what in the data it does not use
    work: int  # the cost of a sweep, in moves of the plain model
    width: int  # the numbers in one draw
    in_python = True  # is a sweep partly Python?
    steps = 1  # in a sweep; each moves the parameters, and can give a draw

    @abstractmethod
    def chain(self, rng: np.random.Generator) -> Sampler: ...

    @abstractmethod
    def _named(self, rows: Floats) -> Draws: ...

    @abstractmethod
    def _limits(self, data: Decisions, rows: Floats, draws: Draws) -> list[Finding]: ...

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        return self.law

    def draws(self, rows: Floats) -> Draws:
        """Chains' rows by name, and in the problem's own sense: the chains maximise."""
        if self.data.noise == ESTIMATE:
            return self._named(rows[..., :-1]) | {"noise": rows[..., -1]}
        return self._named(rows)

    def findings(self, rows: Floats, draws: Draws, chain: Sampler) -> list[Finding]:
        """Everything that a reader of this fit should know is not identified, or does not fit."""
        data, notes, hidden = self.data, [], chain.hidden
        if isinstance(hidden, NearObservations):
            notes = misfits(data, hidden.measured, hidden.vertex, hidden.sd)
            data = Decisions._exact(data.programs, hidden.vertex)  # one draw of the true decisions
            data._covariates, data.groups = self.data._covariates, self.data.groups
        scale, *rest = findings(data, self.law) + self._limits(data, rows, draws)
        return [scale, *(Finding(note, scale.rows, "") for note in notes), *rest]

    def _noise_work(self) -> int:
        """What noise adds to the move of one item."""
        m = self.data.programs._row_count
        return 4 + (m + 1) * len(self.data.items) // 10 if self.data.noise else 0


class Plain(Model):
    """One von Mises-Fisher law for all decisions."""

    def __init__(self, data: Decisions, prior: Prior, unseen: Floats) -> None:
        self.data, self.prior, self.law = data, prior, Common(unseen)
        self.about, self.ignored = prior.about, [GROUPS_IGNORED] * (data.groups is not None)
        self._start, self.width = Starter(data), len(data.items) + 1
        cones = self._start.cones
        self.work = sweep_work(cones) if cones else data.x.size * (1 + self._noise_work())
        self.in_python = bool(data.noise or data._covariates.labels)
        if cones and not self.in_python:
            self.steps = steps_of(cones)

    def chain(self, rng: np.random.Generator) -> Sampler:
        hidden = self._start(rng)
        direction = Direction(len(self.data.items), self.prior, rng)
        return (
            PlainChain(hidden, direction)
            if isinstance(hidden, InCones)
            else Chain(hidden, direction)
        )

    def _named(self, rows: Floats) -> Draws:
        return {"mu": self.data.programs._sign * rows[..., :-1], "kappa": rows[..., -1]}

    def _limits(self, data: Decisions, rows: Floats, draws: Draws) -> list[Finding]:
        return of_one_direction(data, self.law.unseen, draws["kappa"], self.prior)


class WithCovariates(Plain):
    """A von Mises-Fisher law whose κμ is linear in features and context."""

    law: Shifted

    def __init__(self, data: Decisions, prior: Prior, unseen: Floats) -> None:
        self.predictors = predictors = Predictors.of(data, unseen)
        super().__init__(data, prior, unseen)
        names = tuple(data.feature_names), tuple(data.context_names)
        means = predictors.feature_means, predictors.context_means
        self.law = Shifted(unseen, *names, *means, np.empty(0))
        self.about = "the coefficients sum to kappa times mu, and have a Student prior"
        self.about += f"; at the average covariates, {prior.about}" * prior.uniform
        self.work += data.x.size * (1 + len(data._covariates.labels) // 2)
        self.width = len(self.law.item_of())

    def chain(self, rng: np.random.Generator) -> Sampler:
        hidden = self._start(rng)
        return Chain(hidden, Regression(self.predictors, self.prior, rng))

    def fitted_law(self, draws: Draws) -> Law:
        (T, n), sign = self.data.x.shape, self.data.programs._sign
        every = max(1, draws["intercept"][..., 0].size // max(TERMS_IN_MEAN // T, 50))
        few = {name: pooled(values[:, ::every]) for name, values in draws.items()}
        etas = map(self.law.centres(few, Given.of(self.data)), range(T))
        mean = sum(vmf.mean_lengths(n, np.linalg.norm(eta, axis=1)) @ unit(eta) for eta in etas)
        direction = unit(seen_part(unit(sign * np.asarray(mean)), self.law.unseen))
        return replace(self.law, mean_direction=direction)

    def _named(self, rows: Floats) -> Draws:
        return self.predictors.in_own_units(self.data.programs._sign * rows)

    def _limits(self, data: Decisions, rows: Floats, draws: Draws) -> list[Finding]:
        n = len(data.items)
        weak = self.predictors.led_by_the_prior(draws, math.sqrt(n))
        weak["intercept"] &= not self.prior.uniform
        found = of_coefficients(data, self.law, draws, self.predictors, weak)
        if self.prior.uniform:
            kappa = np.linalg.norm(self.law.typical(draws), axis=-1)
            found += at_the_priors_ends(kappa, self.prior, np.arange(self.width) < n)
        return found
