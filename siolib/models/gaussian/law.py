"""What the Gaussian family's draws mean: for each of them, a normal law of the objective."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.names import matches, name_key
from siolib.data.identification import Identification
from siolib.data.null_space import fixed_items
from siolib.models.gaussian.predictive import Newcomer, NormalPredictive, Spread
from siolib.models.gaussian.tastes import Population, folded
from siolib.models.law import OF_TASTES, Draws, Law, Panels, Stored, pooled, varying
from siolib.models.linear import LinearLaw
from siolib.models.predictive import Predictive
from siolib.problems.programs import Programs
from siolib.sampling.diagnostics import Verdict, diagnose

MOST_CORRELATIONS = 200  # that are diagnosed


@dataclass(frozen=True, eq=False)
class GaussianLaw(LinearLaw):
    """The objective is N(centre + group_effect, covariance), and an effect N(0, group_covariance).

    Every draw is scaled so that the covariance's trace is the number of seen dimensions.
    """

    family = "gaussian"
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = LinearLaw.dimensions | {
        "covariance": ("item", "other_item"),
        "group_effect": ("group", "item"),
        "group_covariance": ("item", "other_item"),
        "random_centre": ("random",),
        "random_covariance": ("random", "other_random"),
        "group_coef": ("group", "random"),
    }
    groups: tuple[str, ...] = ()
    has_effects: bool = False
    random: Mapping[str, float] = field(default_factory=dict)  # each one's sign, or 0

    @property
    def axes(self) -> dict[str, list[str]]:
        own = {"group": self.groups, "random": self.random, "other_random": self.random}
        return super().axes | {axis: list(names) for axis, names in own.items() if names}

    def population(self, draws: Draws) -> "Population":
        signs = np.array(list(self.random.values()))
        return Population(draws["random_centre"], draws["random_covariance"], signs)

    def labels(self, items: list[str]) -> list[str]:
        spreads = [f"{kind}: {item}" for kind in self._spreads.values() for item in items]
        return super().labels(items) + spreads + [f"sd: feature_{name}" for name in self.random]

    def item_of(self) -> Ints:
        items = np.arange(self.null_space.shape[1])
        return np.concatenate(
            [super().item_of(), *[items] * len(self._spreads), np.full(len(self.random), OF_TASTES)]
        )

    def rows(self, draws: Draws) -> Floats:
        sds = [_sd(draws[name]) for name in self._spreads]
        sds += [self.population(draws).sd] if self.random else []
        return np.dstack([self.coefficients(draws), *sds])

    def verdict(self, draws: Draws, account: Identification) -> Verdict:
        main, is_judged = super().verdict(draws, account).main, ~fixed_items(self.null_space)
        if account.contrasts is not None:
            is_judged = account.identified(self.item_of())[: len(is_judged)]
        found = [_correlations(draws[name], np.flatnonzero(is_judged)) for name in self._spreads]
        if self.random:
            found.append(_correlations(draws["random_covariance"], np.arange(len(self.random))))
        correlations = varying(np.dstack(found).round(9))
        return Verdict(main, diagnose(correlations) if correlations.size else None)

    def predictive(self, draws: Draws, problems: Programs) -> Callable[[int], Predictive]:
        kept, sign = self._for_forecasts(draws), problems.problem.sign
        centre, features = self.centres(kept, problems), self.features(problems)
        # Along what no decision showed, the objective is given the average variance.
        own = Spread(kept["covariance"] + self.null_space.T @ self.null_space)
        effect = Spread(kept["group_covariance"]) if self.has_effects else None
        tastes = self.population(kept) if self.random else None
        numbers, random = self._numbers(problems), list(map(self.feature_names.index, self.random))

        def law(t: int) -> NormalPredictive:
            means, number, loads = centre(t), int(numbers[t]), sign * features[t][:, random]
            if (effect or tastes) and number >= len(self.groups):
                return NormalPredictive(means, own, Newcomer(number, effect, tastes, loads))
            if effect:
                means += sign * kept["group_effect"][:, number]
            if tastes:
                means += (kept["group_coef"][:, number] - tastes.mean) @ loads.T
            return NormalPredictive(means, own)

        return law

    def with_groups(self, rng: Rng, draws: Draws, groups: list[str]) -> tuple[Law, Draws]:
        pairs = zip(groups, matches(groups, self.groups), strict=True)
        new, found = [name for name, known in pairs if known is None], {}
        if self.has_effects:
            root = Spread(draws["group_covariance"][0]).root
            found["group_effect"] = rng.standard_normal((len(root), len(new), root.shape[1])) @ root
        if self.random:
            shape = draws["intercept"].shape[1], len(new), len(self.random)
            found["group_coef"] = self.people(draws, rng.standard_normal(shape))
        joined = {name: np.concatenate([draws[name], own[None]], 2) for name, own in found.items()}
        return replace(self, groups=(*self.groups, *new)), draws | joined

    def people(self, draws: Draws, white: Floats) -> Floats:
        centre, covariance = pooled(draws["random_centre"]), pooled(draws["random_covariance"])
        own = Population(centre, covariance, np.array(list(self.random.values())))
        return folded(centre[:, None] + white @ own.root.mT, own.signs)

    def panels(self, meaning: str, level: str) -> Panels:
        count, means = len(self.item_of()), len(super().item_of())
        label = f"Mean {meaning}"
        if means > self.null_space.shape[1]:
            label += " at covariates of 0, and their effects"
        label += f"\n{level} intervals"
        titles = {"covariance": "Between decisions", "group_covariance": "Between groups"}
        titles = {name: titles[name] for name in self._spreads}
        if len(self.random) > 1:
            titles["random_covariance"] = "Between random coefficients"
        return Panels({label: slice(means), "Standard deviation": slice(means, count)}, {}, titles)

    def legend(self, meaning: str) -> str:
        groups = ", and “group sd” how much between groups" if self.has_effects else ""
        text = f"A row “sd” says how much that {meaning} varies between decisions{groups}."
        if self.random:
            owners = "groups" if self.groups else "decisions"
            text += f" A random coefficient's row is its mean, and its “sd” is between {owners}."
        return text

    def stored(self) -> Stored:
        stored = super().stored()
        if not self.random:
            return stored
        about = stored.about | {"random": dict(self.random), "effects": self.has_effects}
        return stored._replace(about=about, format_version=2)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        groups, about = tuple(stored.axes.get("group", ())), stored.about
        has_effects, random = about.get("effects", bool(groups)), about.get("random", {})
        return replace(
            super().restore(stored), groups=groups, has_effects=has_effects, random=random
        )

    @property
    def _spreads(self) -> dict[str, str]:
        return {"covariance": "sd"} | ({"group_covariance": "group sd"} if self.has_effects else {})

    def _numbers(self, problems: Programs) -> Ints:
        """Each program's group: its place in `groups`, or a number beyond them if it is new."""
        numbers = len(self.groups) + np.arange(len(problems))
        names = [] if problems.groups is None else problems.groups.tolist()
        known, newcomers = matches(map(str, names), self.groups), dict[str, int]()
        for t, (name, g) in enumerate(zip(names, known, strict=True)):
            if name is not None:
                numbers[t] = newcomers.setdefault(name_key(name), numbers[t]) if g is None else g
        return numbers


def _correlations(covariance: Floats, among: Ints) -> Floats:
    i, j = among[np.array(np.triu_indices(len(among), 1))]
    every, sd = max(1, -(-len(i) // MOST_CORRELATIONS)), _sd(covariance)
    i, j = i[::every], j[::every]
    return covariance[..., i, j] / (sd[..., i] * sd[..., j])


def _sd(covariance: Floats) -> Floats:
    return np.sqrt(np.einsum("...ii->...i", covariance))
