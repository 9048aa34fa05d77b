"""The Gaussian family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import number_names
from siolib.cones.packing import pack
from siolib.decisions.identification import (
    Identification,
    are_alike,
    count_outcomes,
    has_one_matrix,
)
from siolib.decisions.observations import Observations
from siolib.decisions.unseen import fixed_items
from siolib.families.family import Draws, Family, Law, Model
from siolib.families.gaussian.chain import Exact, GaussianChain
from siolib.families.gaussian.law import GaussianLaw
from siolib.families.gaussian.parameters import Design, Space, natural_units
from siolib.families.gaussian.walls import list_walls
from siolib.families.linear import Predictors, far_context
from siolib.programs.problems import group_names
from siolib.sampling.hidden import NearObservations, Starter, noise_work

MOST_ITEMS = 200
MOST_EFFECTS = 200_000  # groups times items


class GaussianModel(Model):
    law: GaussianLaw
    about = "the scale makes its variances average one"

    def __init__(self, data: Observations, unseen: Floats) -> None:
        self.data, (T, n) = data, data.x.shape
        group_of, groups, self.ignored = _groups(data)
        _require_room(n, len(groups))
        self._units = natural_units(data)
        self.predictors = predictors = Predictors.of(data, unseen, self._units)
        self.space = Space.of(predictors.seen, self._units)
        self.design = Design(predictors, group_of)
        names = data.covariates.features.names, data.covariates.context.names
        means = predictors.feature_means * self._units[:, None], predictors.context_means
        self.law = GaussianLaw(unseen, *names, *means, np.empty(0), groups)
        self._listed = list_walls(data, self.space.inward)
        self._source = Starter(data) if data.noise else self._exact()

        size = self.design.features.shape[1] + len(self.design.constants)
        self.work = 5000 + int(T * n * (0.8 + size / 40 + noise_work(data) / 4))
        if isinstance(self._source, Exact):
            self.work += len(self._source.unlisted) * n * n // 20
        self.width = len(self.law.item_of()) + n * (n + bool(groups) * n + len(groups))

    def chain(self, rng: Rng) -> GaussianChain:
        source = self._source if isinstance(self._source, Exact) else self._source(rng)
        assert isinstance(source, Exact | NearObservations)
        return GaussianChain(self.space, self.design, source, rng)

    def fitted_law(self, draws: Draws) -> Law:
        mean = self.law.typical(draws).mean(axis=(0, 1))
        if self.law.groups:
            mean += self.design.counts @ draws["group_effect"].mean(axis=(0, 1)) / len(self.data)
        return replace(self.law, mean_direction=unit(mean))

    def _exact(self) -> Exact:
        walls, inside, unlisted = self._listed
        rows, packed = np.flatnonzero(walls.cone_of < 0), None
        if unlisted:
            cones = ((cone, np.searchsorted(rows, own)) for cone, own in unlisted)
            packed = pack(cones, len(rows), len(self.data.items))
        return Exact(walls, inside, rows, packed)

    def _natural(self, rows: Floats) -> tuple[Draws, Floats]:
        """The coefficients of the objective in natural units, and the rest of the rows."""
        seen, c, p = self.predictors.seen, len(self.design.constants), len(self.design.features)
        own, slopes, rest = np.split(rows, np.cumsum([c * seen.shape[1], p]), axis=-1)
        own = (own.reshape(*rows.shape[:2], c, -1) @ seen.T).reshape(*rows.shape[:2], -1)
        theta = self.data.programs.sign * np.concatenate([own, slopes], axis=-1)
        return self.predictors.in_own_units(theta), rest

    def draws(self, rows: Floats) -> Draws:
        (found, rest), unseen, k = self._natural(rows), self.law.unseen, self.space.inward.shape[1]
        project = np.eye(len(self._units)) - unseen.T @ unseen
        project[fixed_items(unseen)] = 0.0  # exactly
        outward, size = project @ self.space.outward, k * (k + 1) // 2

        def covariance(lower: Floats) -> Floats:
            half = np.zeros((*lower.shape[:2], k, k))
            half[..., np.tri(k, dtype=bool)] = lower
            return outward @ (half + np.tril(half, -1).mT) @ outward.T

        found["intercept"] = found["intercept"] * self._units @ project.T
        if "context_coef" in found:
            found["context_coef"] = project * self._units @ found["context_coef"]
        found["covariance"] = covariance(rest[..., :size])
        if self.law.groups:
            effects = rest[..., 2 * size :].reshape(*rows.shape[:2], -1, k)
            found["group_effect"] = effects @ (self.data.programs.sign * outward.T)
            found["group_covariance"] = covariance(rest[..., size : 2 * size])
        scale = np.sqrt(np.einsum("...ii", found["covariance"]) / k)
        for name, values in found.items():
            values.T[:] /= scale.T ** (2 if name.endswith("covariance") else 1)
        return found

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        data, found = account.data, far_context(self.predictors)
        k, outcomes = self.space.inward.shape[1], count_outcomes(data)
        unknowns, row = k * (k + 3) // 2 - 1, np.arange(len(self.law.item_of()))
        is_varied = data.covariates.labels or not has_one_matrix(data) or are_alike(data)
        if outcomes <= unknowns and not is_varied:
            note = (
                f"These programs show {outcomes} different decisions, too few for the {unknowns} "
                "numbers in a mean and a covariance. The prior settles the rest, and the means "
                "depend on it. Vary the constraints' coefficients, or add features."
            )
            start = len(data.items) if outcomes > k + 1 else 0  # enough for the means
            found.append(Finding(Limit(note), row >= start, Caveat.LEFT_TO_THE_PRIOR))
        return found


def _groups(data: Observations) -> tuple[Ints, tuple[str, ...], tuple[str, ...]]:
    """Each decision's group, their names, and a note if their effects cannot be told apart."""
    if data.problems.groups is None:
        return np.arange(0), (), ()
    group_of, names, notes = number_names(group_names(data.problems.groups))
    if 1 < len(names) < len(data):
        return group_of, names, tuple(notes)
    cause = "there is only one" if len(names) == 1 else "none has a second decision"
    return np.arange(0), (), (f"Groups are not fitted, since {cause}.",)


def _require_room(n: int, groups: int) -> None:
    if n > MOST_ITEMS:
        raise InputError(
            f"A full covariance of {n:,} items is too large: the Gaussian family takes up to "
            f"{MOST_ITEMS}. Merge items, or use the vmf family."
        )
    if n * groups > MOST_EFFECTS:
        raise InputError(
            f"{groups:,} groups of {n} items have {n * groups:,} effects, and the limit is "
            f"{MOST_EFFECTS:,}. Fit a sample of the groups, or merge them."
        )


FAMILY = Family(
    name="gaussian",
    title="Gaussian",
    assumption="Each decision has a c of its own, from a normal law in which items can be "
    "correlated.",
    model=GaussianModel,
    restore=GaussianLaw.restore,
    takes=("noise", "covariates", "groups"),
    format_version=1,
)
