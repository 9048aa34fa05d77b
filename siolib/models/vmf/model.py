"""The von Mises-Fisher family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace

import numpy as np

from siolib import vmf
from siolib.base.arrays import Bools, Floats, Rng, unit
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification, are_alike
from siolib.data.null_space import off_null_space
from siolib.hidden.gibbs import sweep_work
from siolib.hidden.objectives import InCones, Starter, extra_work
from siolib.models.law import Draws, Law, pooled
from siolib.models.linear import Predictors, Terms, far_context
from siolib.models.model import Model
from siolib.models.vmf.chain import Chain, Direction, PlainChain, steps_of
from siolib.models.vmf.law import VmfLaw, VmfRegressionLaw
from siolib.models.vmf.parameters import Prior
from siolib.models.vmf.regression import Regression
from siolib.sampling.sampler import Sampler

TERMS_IN_MEAN = 200_000  # pairs of a draw and a decision that the mean objective averages
UNEQUAL = 20  # a ratio of two items' units
EDGE = 0.05  # the share of the prior that counts as one of its ends


class VmfModel(Model):
    """One von Mises-Fisher law for all decisions."""

    law: Law

    def __init__(self, data: Decisions, prior: Prior, null_space: Floats) -> None:
        self.data, self.prior, self.law = data, prior, VmfLaw(null_space)
        self.about = prior.about
        self._start, self.width = Starter(data), len(data.items) + 1
        cones = self._start.cones
        self.work = sweep_work(cones) if cones else data.x.size * (1 + extra_work(data))
        self.in_python = bool(data.noise or (cones and data.covariates.labels))
        if cones and not self.in_python:
            self.steps = steps_of(cones)

    def chain(self, rng: Rng) -> Sampler:
        hidden = self._start(rng)
        direction = Direction(len(self.data.items), self.prior, rng)
        if isinstance(hidden, InCones):
            return PlainChain(hidden, direction)
        return Chain(hidden, direction)

    def draws(self, rows: Floats) -> Draws:
        return {"mu": self.data.problem.sign * rows[..., :-1], "kappa": rows[..., -1]}

    def doubts(self, account: Identification) -> list[str]:
        units, items = account.units, self.data.items
        if (ratio := units.max() / units.min()) < UNEQUAL:
            return []
        return [
            f"The items are in very unequal units: one of {items[units.argmax()]!r} trades against "
            f"about {float(f'{ratio:.2g}'):,.0f} of {items[units.argmin()]!r}. The von "
            "Mises-Fisher family lets all coefficients vary by the same amount, so the small ones "
            'may be far off. Rescale the items to like sizes, or use family="gaussian" (--model '
            "gaussian)."
        ]

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        return of_one_direction(account, draws["kappa"], self.prior)


class VmfRegressionModel(VmfModel):
    """A von Mises-Fisher law whose κμ is linear in features and context."""

    law: VmfRegressionLaw

    def __init__(self, data: Decisions, prior: Prior, null_space: Floats, terms: Terms) -> None:
        if prior.uniform and not terms.intercepts:
            raise InputError("kappa_bounds is a prior on the intercepts, so it needs them.")
        self.predictors = predictors = Predictors.of(data, null_space, terms)
        super().__init__(data, prior, null_space)
        names = data.covariates.features.names, data.covariates.context.names
        means = predictors.feature_means, predictors.context_means
        self.law = VmfRegressionLaw(null_space, *names, *means, np.empty(0))
        self.about = "the coefficients sum to kappa times mu, and have a Student prior"
        self.about += terms.describe(names[0])
        if prior.uniform:
            self.about += f"; at the average covariates, {prior.about}"
        self.work += data.x.size * (1 + len(data.covariates.labels) // 2)
        self.width = len(self.law.item_of())

    def chain(self, rng: Rng) -> Sampler:
        hidden = self._start(rng)
        return Chain(hidden, Regression(self.predictors, self.prior, rng))

    def fitted_law(self, draws: Draws) -> Law:
        (T, n), sign = self.data.x.shape, self.data.problem.sign
        every = max(1, draws["intercept"][..., 0].size // max(TERMS_IN_MEAN // T, 50))
        few = {name: pooled(values[:, ::every]) for name, values in draws.items()}
        etas = map(self.law.centres(few, self.data), range(T))
        mean = sum(vmf.mean_lengths(n, np.linalg.norm(eta, axis=1)) @ unit(eta) for eta in etas)
        direction = unit(off_null_space(unit(sign * np.asarray(mean)), self.law.null_space))
        return replace(self.law, mean_direction=direction)

    def draws(self, rows: Floats) -> Draws:
        return self.predictors.in_own_units(self.data.problem.sign * rows)

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        n, found = len(self.data.items), far_context(self.predictors)
        if self.prior.uniform:
            kappa = np.linalg.norm(self.law.typical(draws), axis=-1)
            found += at_the_priors_ends(kappa, self.prior, np.arange(self.width) < n)
        return found


def vmf_model(
    data: Decisions,
    null_space: Floats,
    kappa_bounds: tuple[float, float] | None = None,
    terms: Terms | None = None,
) -> Model:
    prior = Prior.of(kappa_bounds, len(data.items))
    if data.covariates.labels:
        return VmfRegressionModel(data, prior, null_space, terms or Terms.of(data))
    return VmfModel(data, prior, null_space)


def of_one_direction(
    account: Identification, kappa: Floats | None = None, prior: Prior | None = None
) -> list[Finding]:
    """For the plain model, whose rows are the items and κ."""
    data, null_space = account.data, account.null_space
    n, outcomes, found = len(data.items), data._cones.outcomes, []
    is_kappa, k = np.arange(n + 1) == n, n - len(null_space)
    if is_hidden := len(null_space) or account.contrasts is not None:
        note = "With part of the objective hidden, kappa is not identified either."
        found.append(Finding(Limit(note), is_kappa, Caveat.UNIDENTIFIED, from_data=False))
    if k == 1:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        found.append(Finding(note, ~is_kappa, Caveat.ONLY_ITS_SIGN, from_data=False))
    if data._cones.has_one_program and outcomes <= k and not are_alike(data):
        note = (
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {k} unknowns, so the objective is not identified. Vary the constraints."
        )
        found.append(Finding(Limit(note), np.ones(n + 1, dtype=bool), Caveat.UNIDENTIFIED))
    if kappa is not None and prior:
        found += at_the_priors_ends(kappa, prior, is_kappa, has_top=not is_hidden)
    return found


def at_the_priors_ends(
    kappa: Floats, prior: Prior, rows: Bools, has_top: bool = True
) -> list[Finding]:
    """An end of the prior matters when the posterior has at least half the prior's mass there."""
    position, found = prior.cdf(kappa), []
    if has_top and np.mean(position > 1 - EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from above: it reaches the top of its prior, {prior}. "
            "The objective may vary less than shown, or not at all."
        )
        found.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
    if np.mean(position < EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from below: it reaches the bottom of its prior, {prior}. "
            "The objective may vary more than shown, or have no preferred direction."
        )
        found.append(Finding(Limit(note), rows | (not prior.uniform), Caveat.LEFT_TO_THE_PRIOR))
    return found
