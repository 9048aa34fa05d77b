"""The von Mises-Fisher family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace

import numpy as np

from siolib import vmf
from siolib.base.arrays import Bools, Floats, Rng, unit
from siolib.base.errors import InputError
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification, are_alike
from siolib.data.null_space import off_null_space
from siolib.hidden.generators import InCones, sweep_work
from siolib.hidden.objectives import Starter, extra_work
from siolib.models.chain import Chain
from siolib.models.law import Draws, Law, pooled
from siolib.models.linear import Predictors, Terms, far_context
from siolib.models.model import Model
from siolib.models.vmf.chain import CompiledChain, DirectionChain, parts_of
from siolib.models.vmf.law import VmfLaw, VmfRegressionLaw
from siolib.models.vmf.parameters import Prior
from siolib.models.vmf.regression import RegressionChain

UNEQUAL = 20  # a ratio of two items' units
EVEN = 0.2  # a ratio of two coefficients
EDGE = 0.05  # the share of the prior that counts as one of its ends


class VmfModel(Model):
    """One von Mises-Fisher law for all decisions."""

    law: Law

    def __init__(self, data: Decisions, prior: Prior, null_space: Floats) -> None:
        self.data = data
        self.prior = prior
        self.law = VmfLaw(null_space)
        self.about = prior.about
        self.width = len(data.items) + 1
        self._start = Starter(data)
        packed = self._start.packed
        self.work = sweep_work(packed) if packed else data.x.size * (1 + extra_work(data))
        if packed and not data.covariates.labels:
            self.steps = parts_of(packed)

    def chain(self, rng: Rng) -> Chain:
        hidden = self._start(rng)
        if isinstance(hidden, InCones):
            return CompiledChain(hidden, self.prior)
        return DirectionChain(hidden, self.prior)

    def draws(self, rows: Floats) -> Draws:
        return {"mu": self.data.problem.sign * rows[..., :-1], "kappa": rows[..., -1]}

    def doubts(self, identification: Identification) -> list[str]:
        units = identification.units
        items = self.data.items
        ratio = units.max() / units.min()
        if ratio < UNEQUAL or self.data._is_solved:  # a whole item has no other unit
            return []
        # In a sparse plant, the uneven trade-offs may all be far from the objective.
        cones = self.data._cones
        for sign in 1, -1:
            if all(cones.evenness(t, sign) > EVEN for t in np.flatnonzero(cones.leads).tolist()):
                return []
        return [
            f"The items are in very unequal units: one of {items[units.argmax()]!r} trades against "
            f"about {float(f'{ratio:.2g}'):,.0f} of {items[units.argmin()]!r}. The von "
            "Mises-Fisher family lets all coefficients vary by the same amount, so the small ones "
            "may be far off. Rescale the items to like sizes, or for up to "
            f'{MOST_GAUSSIAN_ITEMS} items use family="gaussian" (--model gaussian).'
        ]

    def findings(self, identification: Identification, draws: Draws) -> list[Finding]:
        return of_one_direction(identification, draws["kappa"], self.prior)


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

    def chain(self, rng: Rng) -> Chain:
        return RegressionChain(self._start(rng), self.predictors, self.prior)

    def fitted_law(self, draws: Draws) -> Law:
        """Its direction is the objectives' mean over these decisions, at the mean coefficients."""
        means = {name: pooled(values).mean(axis=0, keepdims=True) for name, values in draws.items()}
        etas = np.vstack(list(map(self.law.centres(means, self.data), range(len(self.data)))))
        mean = vmf.mean_lengths(self.law.n, np.linalg.norm(etas, axis=1)) @ unit(etas)
        mean = off_null_space(self.data.problem.sign * unit(mean), self.law.null_space)
        return replace(self.law, mean_direction=unit(mean))

    def draws(self, rows: Floats) -> Draws:
        return self.predictors.in_own_units(self.data.problem.sign * rows)

    def findings(self, identification: Identification, draws: Draws) -> list[Finding]:
        findings = far_context(self.predictors)
        if self.prior.uniform:
            kappa = np.linalg.norm(self.law.typical(draws), axis=-1)
            findings += at_the_priors_ends(
                kappa, self.prior, np.arange(self.width) < len(self.data.items)
            )
        return findings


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
    identification: Identification, kappa: Floats | None = None, prior: Prior | None = None
) -> list[Finding]:
    """For the plain model, whose rows are the items and κ."""
    data = identification.data
    n = len(data.items)
    k = n - len(identification.null_space)
    outcomes = data._cones.outcomes
    is_kappa = np.arange(n + 1) == n
    is_hidden = k < n or identification.contrasts is not None
    findings = []
    if is_hidden:
        note = "With part of the objective hidden, kappa is not identified either."
        findings.append(Finding(Limit(note), is_kappa, Caveat.UNIDENTIFIED, from_data=False))
    if k == 1:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        findings.append(Finding(note, ~is_kappa, Caveat.ONLY_ITS_SIGN, from_data=False))
    if data._cones.has_one_program and outcomes <= k and not are_alike(data):
        note = (
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {k} unknowns, so the objective is not identified. Vary the constraints."
        )
        findings.append(Finding(Limit(note), np.ones(n + 1, dtype=bool), Caveat.UNIDENTIFIED))
    if kappa is not None and prior:
        findings += at_the_priors_ends(kappa, prior, is_kappa, has_top=not is_hidden)
    return findings


def at_the_priors_ends(
    kappa: Floats, prior: Prior, rows: Bools, has_top: bool = True
) -> list[Finding]:
    """An end of the prior matters when the posterior has at least half the prior's mass there."""
    position = prior.cdf(kappa)
    findings = []
    if has_top and np.mean(position > 1 - EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from above: it reaches the top of its prior, {prior}. "
            "The objective may vary less than shown, or not at all."
        )
        findings.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
    if np.mean(position < EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from below: it reaches the bottom of its prior, {prior}. "
            "The objective may vary more than shown, or have no preferred direction."
        )
        findings.append(Finding(Limit(note), rows | (not prior.uniform), Caveat.LEFT_TO_THE_PRIOR))
    return findings
