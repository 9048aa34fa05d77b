"""The Gaussian family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.base.names import counted, id_key, listed, number_names
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification, are_alike
from siolib.hidden.facets import Faceted
from siolib.hidden.objectives import Starter, extra_work
from siolib.models.gaussian.chain import GaussianChain
from siolib.models.gaussian.design import Regressors, Space, natural_units
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.types import averaged
from siolib.models.law import Draws, Law, pooled
from siolib.models.linear import Predictors, Terms, far_context, projected
from siolib.models.model import Model
from siolib.problems.programs import group_names

if TYPE_CHECKING:
    from siolib.models.diminishing.faces import Faces

MOST_EFFECTS = 200_000  # groups times items
MOST_RANDOM = 30
FACETS_PER_ITEM = 12  # a cone with more is not listed


class GaussianModel(Model):
    """A normal law of the objective, made of blocks.

    It always has a regression and a covariance, and may have effects and random coefficients.

    Attributes
    ----------
    units : ndarray of shape (n,)
        The prior is on the objective divided by these.
    space : Space
        The k coordinates that decisions can show.
    predictors : Predictors
    design : Regressors
        The predictors in those coordinates.
    """

    law: GaussianLaw
    about = "the scale makes its variances average one"
    faces: "Faces | None" = None  # under diminishing returns

    def __init__(self, data: Decisions, null_space: Floats, terms: Terms) -> None:
        T, n = data.x.shape
        r = int(terms.is_random.sum())
        owner, groups, self.ignored = _groups(data, terms)
        has_effects = terms.intercepts and bool(groups)

        self.data = data
        self.units = natural_units(data)
        units = self.units[:, None]
        self.predictors = predictors = Predictors.of(data, null_space, terms, self.units)
        self.space = Space(predictors.row_space / units, predictors.row_space * units)
        self.design = Regressors(predictors, owner, has_effects, data.problem.sign)
        names = data.covariates.features.names, data.covariates.context.names
        means = predictors.feature_means * units, predictors.context_means
        random = {names[0][j]: float(terms.signs[j]) for j in self.design.random}
        self.law = GaussianLaw(null_space, *names, *means, np.empty(0), groups, has_effects, random)
        self.about += terms.describe(names[0])

        k = self.space.inward.shape[1]
        columns = len(self.design.constants)
        self.work = 5000 + int(T * n * (0.8 + (k + columns + r * r) / 40 + extra_work(data) / 4))
        self.most_facets = FACETS_PER_ITEM * n
        self._best_types = 1

    def set_types(self, criteria: list[float]) -> None:
        """Have as many types as there are values of BIC, which are for one type, two, and so on."""
        self.law = replace(self.law, types=len(criteria))
        self._best_types = 1 + int(np.argmin(criteria))
        self.about += f"; {counted(len(criteria), 'type')} of people"
        if len(self.predictors.terms.types) > 1:
            self.about += ", chosen by BIC"

    @property
    def layout(self) -> dict[str, int]:
        """The numbers that each parameter takes in a row, in their order there.

        A covariance has its lower triangle. All are in the k coordinates, and at any scale.
        """
        law = self.law
        p, k, _ = self.design.features.shape
        r = len(law.random)
        groups = len(law.groups)
        triangle = k * (k + 1) // 2
        return {
            "coef": law.types * (len(self.design.constants) * k + p),
            "covariance": triangle,
            "group_covariance": triangle * law.has_effects,
            "group_effect": groups * k * law.has_effects,
            "random_covariance": r * (r + 1) // 2,
            "group_coef": groups * r,
            "type_share": law.types * (law.types > 1),
            "group_type": groups * (law.types > 1),
        }

    @property
    def width(self) -> int:  # type: ignore[override]
        layout = self.layout
        return sum(layout.values()) + layout["covariance"] + layout["group_covariance"]

    def chain(self, rng: Rng) -> GaussianChain:
        hidden = self._start(rng)
        assert isinstance(hidden, Faceted)
        return GaussianChain(hidden, self.space, self.design)

    @cached_property
    def _start(self) -> Starter:
        start = Starter(self.data, self.most_facets)
        if start.packed:
            self.work += len(start.packed.cone_of) * start.packed.n**2 // 20
        return start

    def require_listed(self, unlisted: Ints) -> None:
        """These decisions' cones have over `most_facets`, which a linear objective can do with."""

    def fitted_law(self, draws: Draws) -> Law:
        mean = self.law.typical(draws).mean(axis=(0, 1))
        if self.law.has_effects:
            mean += self.design.counts @ draws["group_effect"].mean(axis=(0, 1)) / len(self.data)
        return replace(self.law, mean_direction=unit(mean))

    def draws(self, rows: Floats) -> Draws:
        """Each at the scale that makes its variances average one."""
        ends = np.cumsum(list(self.layout.values()))
        draws = self._unscaled(dict(zip(self.layout, np.split(rows, ends, axis=2), strict=False)))
        scale = np.sqrt(np.einsum("...ii", draws["covariance"]) / self.space.inward.shape[1])
        for parameter in self.law.parameters:
            draws[parameter.name].T[:] /= scale.T**parameter.power
        return draws

    def _unscaled(self, parts: Draws) -> Draws:
        """From the parts of rows to the parameters, in the items' own units."""
        sign = self.data.problem.sign
        null_space = self.law.null_space
        outward = projected(self.space.outward.T, null_space).T

        # The coefficients have a first axis for the types, until they are averaged.
        coef = np.array(np.dsplit(parts["coef"], self.law.types))
        constants, slopes = np.split(coef, [coef.shape[-1] - len(self.design.features)], axis=-1)
        constants = _vectors(constants, self.design.row_space).reshape(*coef.shape[:-1], -1)
        theta = np.concatenate([constants, slopes], axis=-1)
        predictors = replace(self.predictors, null_space=null_space)
        draws = predictors.in_own_units(sign * theta, self.units)
        draws["covariance"] = _covariance(parts["covariance"], outward)
        if self.law.has_effects:
            draws["group_effect"] = _vectors(parts["group_effect"], sign * outward)
            draws["group_covariance"] = _covariance(parts["group_covariance"], outward)
        if len(random := self.design.random):
            per_unit = np.diag(sign / self.predictors.feature_scales[random])
            draws["random_centre"] = draws["feature_coef"][..., random]
            draws["random_covariance"] = _covariance(parts["random_covariance"], per_unit)
            draws["feature_coef"][..., random] = self.law.population(draws).mean
            if self.law.groups:
                draws["group_coef"] = _vectors(parts["group_coef"], per_unit)
        return averaged(draws, parts["type_share"], parts["group_type"])

    def findings(self, identification: Identification, draws: Draws) -> list[Finding]:
        data = identification.data
        findings = far_context(self.predictors)
        findings += _against_their_signs(self.law.feature_names, self.predictors.terms, draws)
        if self._best_types < self.law.types:
            note = (
                f"The decisions do not bear out {self.law.types} types: BIC prefers "
                f"{self._best_types}. Other types would explain them about as well, so read only "
                "the averages and the forecasts, or fit with types='auto' (--types auto)."
            )
            rows = np.array(["type" in each.axes for each, _ in self.law.summary_rows(data.items)])
            findings.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
        k = self.space.inward.shape[1]
        unknowns = k * (k + 3) // 2 - 1
        outcomes = data._cones.outcomes
        is_varied = data.covariates.labels or not data._cones.has_one_matrix or are_alike(data)
        if outcomes <= unknowns and not is_varied:
            note = (
                f"These programs show {outcomes} different decisions, too few for the {unknowns} "
                "numbers in a mean and a covariance. The prior settles the rest, and the means "
                "depend on it. Vary the constraints' coefficients, or add features."
            )
            start = len(data.items) if outcomes > k + 1 else 0  # enough for the means
            rows = np.arange(len(self.law.item_of())) >= start
            findings.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
        return findings


def _vectors(numbers: Floats, basis: Floats) -> Floats:
    """(chain, draw, ·, n) From their coordinates in the basis, one vector after another."""
    return numbers.reshape(*numbers.shape[:-1], -1, basis.shape[1]) @ basis.T


def _covariance(triangles: Floats, basis: Floats) -> Floats:
    """(chain, draw, n, n) From its lower triangle in the basis."""
    k = basis.shape[1]
    half = np.zeros((*triangles.shape[:2], k, k))
    half[..., np.tri(k, dtype=bool)] = triangles
    return basis @ (half + np.tril(half, -1).mT) @ basis.T


def _against_their_signs(names: tuple[str, ...], terms: Terms, draws: Draws) -> list[Finding]:
    if not terms.signs.any():
        return []
    slopes = pooled(draws["feature_coef"])
    is_near = (terms.signs != 0) & (np.abs(slopes.mean(axis=0)) < 2 * slopes.std(axis=0))
    note = (
        f"The decisions do not bear out the sign given for {listed(np.array(names)[is_near])}: "
        "only the prior keeps the coefficient from 0. Fit without that sign, to see if they "
        "contradict it."
    )
    return [Finding(Limit(note))] if is_near.any() else []


def _groups(data: Decisions, terms: Terms) -> tuple[Ints, tuple[str, ...], tuple[str, ...]]:
    """Each decision's group, their names, and notes. Without groups, a decision is its own."""
    if data.groups is None:
        return np.arange(len(data)), (), ()
    group_of, names, notes = number_names(group_names(data.groups), key=id_key)
    if not terms.intercepts and not terms.is_random.any() and terms.types[-1] == 1:
        cause = "there are no intercepts, and no coefficient is random"
    elif 1 < len(names) < len(data) or terms.are_known:
        return group_of, names, tuple(notes)
    else:
        cause = "there is only one" if len(names) == 1 else "none has a second decision"
    instead = " Random coefficients vary by decision." if terms.is_random.any() else ""
    return np.arange(len(data)), (), (f"Groups are not fitted, since {cause}.{instead}",)


def checked_width(data: Decisions, terms: Terms) -> int:
    """The numbers in a draw's covariances and groups, if the model is within its limits."""
    n = data.problem.n
    groups = len(_groups(data, terms)[1])
    random = int(terms.is_random.sum())
    effects = n * groups * terms.intercepts
    if random > MOST_RANDOM:
        raise InputError(f"random names {random} features, and the limit is {MOST_RANDOM}.")
    if n > MOST_GAUSSIAN_ITEMS:
        raise InputError(
            f"A full covariance of {n:,} items is too large: the Gaussian family takes up to "
            f'{MOST_GAUSSIAN_ITEMS}. Merge items, or use family="vmf" (--model vmf).'
        )
    if effects > MOST_EFFECTS:
        raise InputError(
            f"{groups:,} groups of {n} items have {effects:,} effects, and the limit is "
            f"{MOST_EFFECTS:,}. Fit a sample of the groups, or merge them."
        )
    return n**2 * (1 + bool(effects)) + effects + groups * random
