"""The Gaussian family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.base.names import listed, number_names
from siolib.cones.packing import pack
from siolib.cones.solved import SolvedCones, WithinCuts
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification, are_alike
from siolib.data.null_space import fixed_items
from siolib.hidden.objectives import NearObservations, Starter, extra_work
from siolib.models.gaussian.chain import Exact, GaussianChain, SolvedChain
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.parameters import Design, Space, natural_units
from siolib.models.gaussian.walls import FACETS_PER_ITEM, list_walls
from siolib.models.law import Draws, Law, pooled
from siolib.models.linear import Predictors, Terms, far_context
from siolib.models.model import Model
from siolib.problems.programs import group_names
from siolib.sampling.sampler import Sampler

if TYPE_CHECKING:
    from siolib.models.diminishing.faces import Faces

MOST_EFFECTS = 200_000  # groups times items
MOST_RANDOM = 30


class GaussianModel(Model):
    law: GaussianLaw
    about = "the scale makes its variances average one"
    faces: "Faces | None" = None  # under diminishing returns

    def __init__(self, data: Decisions, null_space: Floats, terms: Terms | None = None) -> None:
        self.data, (T, n), terms = data, data.x.shape, terms or Terms.of(data)
        owner, groups, self.ignored = _groups(data, terms)
        has_effects, r = terms.intercepts and bool(groups), int(terms.is_random.sum())
        _require_room(n, len(groups) * has_effects, r)
        self.units = natural_units(data)
        self.predictors = predictors = Predictors.of(data, null_space, terms, self.units)
        self.space = Space.of(predictors.row_space, self.units)
        self.design = Design(predictors, owner, has_effects, data.problem.sign)
        names = data.covariates.features.names, data.covariates.context.names
        means = predictors.feature_means * self.units[:, None], predictors.context_means
        random = {names[0][j]: float(terms.signs[j]) for j in self.design.random}
        self.law = GaussianLaw(null_space, *names, *means, np.empty(0), groups, has_effects, random)
        self.about += terms.describe(names[0])

        k, size = len(self.space.inward.T), len(self.design.constants)
        self.work = 5000 + int(T * n * (0.8 + (k + size + r * r) / 40 + extra_work(data) / 4))
        self.in_python = not isinstance(data._cones, SolvedCones)  # a solver stays in this process
        self.most_facets = FACETS_PER_ITEM * n
        own = n * has_effects * (n + len(groups)) + r * (r + len(groups))
        self.width = len(self.law.item_of()) + n * n + own

    def chain(self, rng: Rng) -> Sampler:
        source = self._source if isinstance(self._source, Exact) else self._source(rng)
        if isinstance(source, WithinCuts):
            return SolvedChain(self.space, self.design, source, rng)
        assert isinstance(source, Exact | NearObservations)
        return GaussianChain(self.space, self.design, source, rng)

    def require_listed(self, unlisted: Ints) -> None:
        """These decisions' cones have over `most_facets`, which a linear objective can do with."""

    def fitted_law(self, draws: Draws) -> Law:
        mean = self.law.typical(draws).mean(axis=(0, 1))
        if self.law.has_effects:
            mean += self.design.counts @ draws["group_effect"].mean(axis=(0, 1)) / len(self.data)
        return replace(self.law, mean_direction=unit(mean))

    @cached_property
    def _source(self) -> Exact | Starter:
        """What all chains share."""
        if self.data.noise or not self.in_python:
            return Starter(self.data)
        walls, inside, unlisted = list_walls(self.data, self.space.inward, self.most_facets)
        self.work += sum(len(own) for _, own in unlisted) * len(self.units) ** 2 // 20
        rows, packed = np.flatnonzero(walls.cone_of < 0), None
        if unlisted:
            cones = ((cone, np.searchsorted(rows, own)) for cone, own in unlisted)
            packed = pack(cones, len(rows), len(self.data.items))
        return Exact(walls, inside, rows, packed)

    def _natural(self, rows: Floats) -> tuple[Draws, Floats]:
        """The coefficients of the objective in natural units, and the rest of the rows."""
        seen, c, p = (
            self.predictors.row_space,
            len(self.design.constants),
            len(self.design.features),
        )
        own, slopes, rest = np.split(rows, np.cumsum([c * seen.shape[1], p]), axis=-1)
        own = (own.reshape(*rows.shape[:2], c, -1) @ seen.T).reshape(*rows.shape[:2], -1)
        theta = self.data.problem.sign * np.concatenate([own, slopes], axis=-1)
        return self.predictors.in_own_units(theta), rest

    def draws(self, rows: Floats) -> Draws:
        found = self._unscaled(rows)
        scale = np.sqrt(np.einsum("...ii", found["covariance"]) / self.space.inward.shape[1])
        for name, values in found.items():
            values.T[:] /= scale.T ** (2 if name.endswith("covariance") else 1)
        return found

    def _unscaled(self, rows: Floats) -> Draws:
        (found, rest), null_space = self._natural(rows), self.law.null_space
        project = np.eye(len(self.units)) - null_space.T @ null_space
        project[fixed_items(null_space)] = 0.0  # exactly
        outward, random = project @ self.space.outward, self.design.random

        def take(count: int) -> Floats:
            nonlocal rest
            taken, rest = rest[..., :count], rest[..., count:]
            return taken

        def covariance(basis: Floats) -> Floats:
            size = basis.shape[1]
            half = np.zeros((*rows.shape[:2], size, size))
            half[..., np.tri(size, dtype=bool)] = take(size * (size + 1) // 2)
            return basis @ (half + np.tril(half, -1).mT) @ basis.T

        def by_group(basis: Floats) -> Floats:
            own = take(len(self.law.groups) * basis.shape[1])
            return own.reshape(*rows.shape[:2], -1, basis.shape[1]) @ (
                self.data.problem.sign * basis.T
            )

        found["intercept"] = found["intercept"] * self.units @ project.T
        if "context_coef" in found:
            found["context_coef"] = project * self.units @ found["context_coef"]
        found["covariance"] = covariance(outward)
        if self.law.has_effects:
            between = covariance(outward)
            found |= {"group_effect": by_group(outward), "group_covariance": between}
        if len(random):
            per_unit = np.diag(1 / self.predictors.feature_scales[random])
            found["random_centre"] = found["feature_coef"][..., random]
            found["random_covariance"] = covariance(per_unit)
            found["feature_coef"][..., random] = self.law.population(found).mean
            found |= {"group_coef": by_group(per_unit)} if self.law.groups else {}
        return found

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        data, found = account.data, far_context(self.predictors)
        found += _against_their_signs(self.law.feature_names, self.predictors.terms, draws)
        k, outcomes = self.space.inward.shape[1], data._cones.outcomes
        unknowns, row = k * (k + 3) // 2 - 1, np.arange(len(self.law.item_of()))
        is_varied = data.covariates.labels or not data._cones.has_one_matrix or are_alike(data)
        if outcomes <= unknowns and not is_varied:
            note = (
                f"These programs show {outcomes} different decisions, too few for the {unknowns} "
                "numbers in a mean and a covariance. The prior settles the rest, and the means "
                "depend on it. Vary the constraints' coefficients, or add features."
            )
            start = len(data.items) if outcomes > k + 1 else 0  # enough for the means
            found.append(Finding(Limit(note), row >= start, Caveat.LEFT_TO_THE_PRIOR))
        return found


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
    group_of, names, notes = number_names(group_names(data.groups))
    if not terms.intercepts and not terms.is_random.any():
        cause = "there are no intercepts, and no coefficient is random"
    elif 1 < len(names) < len(data):
        return group_of, names, tuple(notes)
    else:
        cause = "there is only one" if len(names) == 1 else "none has a second decision"
    instead = " Random coefficients vary by decision." if terms.is_random.any() else ""
    return np.arange(len(data)), (), (f"Groups are not fitted, since {cause}.{instead}",)


def _require_room(n: int, groups: int, random: int) -> None:
    if random > MOST_RANDOM:
        raise InputError(f"random names {random} features, and the limit is {MOST_RANDOM}.")
    if n > MOST_GAUSSIAN_ITEMS:
        raise InputError(
            f"A full covariance of {n:,} items is too large: the Gaussian family takes up to "
            f'{MOST_GAUSSIAN_ITEMS}. Merge items, or use family="vmf" (--model vmf).'
        )
    if n * groups > MOST_EFFECTS:
        raise InputError(
            f"{groups:,} groups of {n} items have {n * groups:,} effects, and the limit is "
            f"{MOST_EFFECTS:,}. Fit a sample of the groups, or merge them."
        )
