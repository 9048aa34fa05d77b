"""What the Gaussian family's draws mean."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.names import folded
from siolib.decisions.unseen import fixed_items
from siolib.families.gaussian.predictive import Newcomer, NormalMixture, Spread
from siolib.families.law import Draws, LawOf, Linear, varying
from siolib.posterior.matching import Given
from siolib.sampling.diagnostics import Verdict, diagnose

MOST_CORRELATIONS = 200  # that are diagnosed


@dataclass(frozen=True, eq=False)
class Gaussian(Linear):
    """The objective is N(centre + group_effect, covariance), and an effect N(0, group_covariance).

    Every draw is scaled so that the covariance's trace is the number of seen dimensions.
    """

    family: ClassVar[str] = "gaussian"
    title: ClassVar[str] = "Gaussian"
    groups: tuple[str, ...]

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
        return np.dstack([self.side_by_side(draws), *(_sd(draws[name]) for name in self._spreads)])

    def verdict(self, draws: Draws) -> Verdict:
        main, free = super().verdict(draws).main, np.flatnonzero(~fixed_items(self.unseen))
        i, j = free[np.array(np.triu_indices(len(free), 1))]
        every = max(1, -(-len(i) // MOST_CORRELATIONS))
        i, j, sds = i[::every], j[::every], {name: _sd(draws[name]) for name in self._spreads}
        found = [draws[name][..., i, j] / (sd[..., i] * sd[..., j]) for name, sd in sds.items()]
        correlations = varying(np.dstack(found).round(9)) if len(i) else np.empty(0)
        return Verdict(main, diagnose(correlations) if correlations.size else None)

    def of(self, draws: Draws, given: Given) -> LawOf:
        kept = self._for_forecasts(draws, given)
        centre = self.centres(kept, given)
        # Along what no decision showed, the objective is given the average variance.
        own = Spread(kept["covariance"] + self.unseen.T @ self.unseen)
        if not self.groups:
            return lambda t: NormalMixture(centre(t), own)
        effect = Spread(kept["group_covariance"])
        total, numbers = Spread(own.covariance + effect.covariance), self._numbers(given)

        def law(t: int) -> NormalMixture:
            if (number := int(numbers[t])) >= len(self.groups):
                return NormalMixture(centre(t), total, Newcomer(number, own, effect))
            shift = given.programs._sign * kept["group_effect"][:, number]
            return NormalMixture(centre(t) + shift, own)

        return law

    @property
    def _spreads(self) -> dict[str, str]:
        return {"covariance": "sd"} | ({"group_covariance": "group sd"} if self.groups else {})

    def _numbers(self, given: Given) -> Ints:
        """Each program's group: its place in `groups`, or a number beyond them if it is new."""
        spellings = Counter(map(folded, self.groups))
        loose = {
            folded(name): g for g, name in enumerate(self.groups) if spellings[folded(name)] == 1
        }
        places = {name: g for g, name in enumerate(self.groups)}
        numbers = len(self.groups) + np.arange(len(given.programs))
        for t, name in enumerate(given.groups or ()):
            if name is not None:
                numbers[t] = places.setdefault(name, loose.get(folded(name), numbers[t]))
        return numbers


def _sd(covariance: Floats) -> Floats:
    return np.sqrt(np.einsum("...ii->...i", covariance))
