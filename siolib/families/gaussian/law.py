"""What the Gaussian family's draws mean."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.names import folded
from siolib.decisions.identification import fixed_items
from siolib.families.gaussian.predictive import Newcomer, NormalPredictive, Spread
from siolib.families.law import Draws, Law, Panels, Predictive, Stored, varying
from siolib.families.linear import LinearLaw
from siolib.programs.problems import Problems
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
    }
    groups: tuple[str, ...] = ()

    @property
    def axes(self) -> dict[str, list[str]]:
        return super().axes | ({"group": list(self.groups)} if self.groups else {})

    def labels(self, items: list[str]) -> list[str]:
        spreads = [f"{kind}: {item}" for kind in self._spreads.values() for item in items]
        return super().labels(items) + spreads

    def item_of(self) -> Ints:
        items = np.arange(self.unseen.shape[1])
        return np.concatenate([super().item_of(), *[items] * len(self._spreads)])

    def rows(self, draws: Draws) -> Floats:
        return np.dstack([self.coefficients(draws), *(_sd(draws[name]) for name in self._spreads)])

    def verdict(self, draws: Draws) -> Verdict:
        main, free = super().verdict(draws).main, np.flatnonzero(~fixed_items(self.unseen))
        i, j = free[np.array(np.triu_indices(len(free), 1))]
        every = max(1, -(-len(i) // MOST_CORRELATIONS))
        i, j, sds = i[::every], j[::every], {name: _sd(draws[name]) for name in self._spreads}
        found = [draws[name][..., i, j] / (sd[..., i] * sd[..., j]) for name, sd in sds.items()]
        correlations = varying(np.dstack(found).round(9)) if len(i) else np.empty(0)
        return Verdict(main, diagnose(correlations) if correlations.size else None)

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        kept = self._for_forecasts(draws, problems)
        centre = self.centres(kept, problems)
        # Along what no decision showed, the objective is given the average variance.
        own = Spread(kept["covariance"] + self.unseen.T @ self.unseen)
        if not self.groups:
            return lambda t: NormalPredictive(centre(t), own)
        effect = Spread(kept["group_covariance"])
        total, numbers = Spread(own.covariance + effect.covariance), self._numbers(problems)

        def law(t: int) -> NormalPredictive:
            if (number := int(numbers[t])) >= len(self.groups):
                return NormalPredictive(centre(t), total, Newcomer(number, own, effect))
            shift = problems.programs.sign * kept["group_effect"][:, number]
            return NormalPredictive(centre(t) + shift, own)

        return law

    def with_groups(
        self, rng: np.random.Generator, draws: Draws, groups: list[str]
    ) -> tuple[Law, Draws]:
        known = set(map(folded, self.groups))
        new = [name for name in groups if folded(name) not in known]
        root = Spread(draws["group_covariance"][0]).root
        effects = rng.standard_normal((len(root), len(new), root.shape[1])) @ root
        joined = np.concatenate([draws["group_effect"], effects[None]], axis=2)
        return replace(self, groups=(*self.groups, *new)), draws | {"group_effect": joined}

    def panels(self, meaning: str, level: str) -> Panels:
        count, means = len(self.item_of()), len(super().item_of())
        label = f"Mean {meaning}"
        if means > self.unseen.shape[1]:
            label += " at covariates of 0, and their effects"
        label += f"\n{level} intervals"
        titles = {"covariance": "Between decisions", "group_covariance": "Between groups"}
        intervals = {label: slice(means), "Standard deviation": slice(means, count)}
        return Panels(intervals, {}, {name: titles[name] for name in self._spreads})

    def legend(self, meaning: str) -> str:
        groups = ", and “group sd” how much between groups" if self.groups else ""
        return f"A row “sd” says how much that {meaning} varies between decisions{groups}."

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        return replace(super().restore(stored), groups=tuple(stored.axes.get("group", ())))

    @property
    def _spreads(self) -> dict[str, str]:
        return {"covariance": "sd"} | ({"group_covariance": "group sd"} if self.groups else {})

    def _numbers(self, problems: Problems) -> Ints:
        """Each program's group: its place in `groups`, or a number beyond them if it is new."""
        spellings = Counter(map(folded, self.groups))
        loose = {
            folded(name): g for g, name in enumerate(self.groups) if spellings[folded(name)] == 1
        }
        places = {name: g for g, name in enumerate(self.groups)}
        numbers = len(self.groups) + np.arange(len(problems))
        for t, name in enumerate(() if problems.groups is None else problems.groups):
            if name is not None:
                numbers[t] = places.setdefault(name, loose.get(folded(name), numbers[t]))
        return numbers


def _sd(covariance: Floats) -> Floats:
    return np.sqrt(np.einsum("...ii->...i", covariance))
