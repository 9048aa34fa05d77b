"""What the Gaussian family's draws mean: for each of them, a normal law of the objective."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled
from siolib.base.names import matches, name_key
from siolib.cones.cone import Cone
from siolib.decisions.identification import Identification
from siolib.decisions.unseen import fixed_items
from siolib.families.family import OF_TASTES, Draws, Law, Panels, Predictive, Stored, varying
from siolib.families.gaussian.chain import move_objective
from siolib.families.gaussian.probability import cone_probability
from siolib.families.gaussian.tastes import Population
from siolib.families.linear import LinearLaw
from siolib.programs.problems import Problems
from siolib.sampling.diagnostics import Verdict, diagnose
from siolib.sampling.elliptical_slice import Walker

MOST_CORRELATIONS = 200  # that are diagnosed


class Spread:
    """Draws (S, n, n) of a covariance, with the factors that many programs share."""

    def __init__(self, covariance: Floats) -> None:
        self.covariance = covariance

    @cached_property
    def root(self) -> Floats:
        """The symmetric one, which exists for a singular covariance too."""
        sizes, axes = np.linalg.eigh(self.covariance)
        return axes * np.sqrt(np.maximum(sizes, 0.0))[:, None] @ axes.mT

    @cached_property
    def precision(self) -> Floats:
        return np.linalg.inv(self.covariance).astype(float)

    @cached_property
    def log_normaliser(self) -> Floats:
        return -np.linalg.slogdet(self.covariance)[1] / 2

    def sample(self, rng: Rng, chosen: Ints) -> Floats:
        """For `chosen` that repeats itself after S entries, as a forecast's does."""
        count, n, _ = self.covariance.shape
        white = rng.standard_normal((len(chosen), n))
        root = self.root[chosen[:count]]
        blocks = np.split(white, range(count, len(chosen), count))
        return np.vstack([np.einsum("sij,sj->si", root[: len(b)], b) for b in blocks])


class Newcomer(NamedTuple):
    """A group that the fit has not met. Its programs share one draw of its effect."""

    number: int
    own: Spread
    effect: Spread


class NormalPredictive(Predictive):
    def __init__(self, means: Floats, spread: Spread, newcomer: Newcomer | None = None) -> None:
        self.count, self.n = means.shape
        self.means, self.spread, self.newcomer = means, spread, newcomer

    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        if self.newcomer is None:
            return self.means[chosen] + self.spread.sample(rng, chosen)
        number, own, effect = self.newcomer
        shared = np.random.default_rng([shared_seed, number])
        return self.means[chosen] + own.sample(rng, chosen) + effect.sample(shared, chosen)

    def visit(self, rng: Rng, walker: Walker, draw: Ints, steps: int) -> Floats:
        laws = self.means, self.spread.precision, self.spread.log_normaliser
        return _visit(rng, walker, draw, laws, steps)

    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        return cone_probability(rng, cone, self.means, self.spread.covariance, target)


@compiled
def _visit(rng: Rng, walker: Walker, draw: Ints, laws: tuple[Floats, ...], steps: int) -> Floats:
    (means, precisions, log_normalisers), z = laws, walker.c[0]
    path = np.empty((steps, len(z)))
    for step in range(steps):
        old, new = draw[0], int(rng.random() * len(means))
        here, there = z - means[old], z - means[new]
        pull, other = np.dot(precisions[old], here), np.dot(precisions[new], there)
        gain = log_normalisers[new] - log_normalisers[old]
        if gain + (np.dot(pull, here) - np.dot(other, there)) / 2 > -rng.standard_exponential():
            draw[0], pull = new, other
        move_objective(rng, walker, 0 * step, precisions[draw[0]], pull)
        for i in range(len(z)):
            path[step, i] = walker.vertex[0, i]
    return path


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
        items = np.arange(self.unseen.shape[1])
        return np.concatenate([super().item_of(), *[items] * len(self._spreads), np.full(len(self.random), OF_TASTES)])

    def rows(self, draws: Draws) -> Floats:
        sds = [_sd(draws[name]) for name in self._spreads]
        sds += [self.population(draws).moments()[1]] if self.random else []
        return np.dstack([self.coefficients(draws), *sds])

    def verdict(self, draws: Draws, account: Identification) -> Verdict:
        main, is_judged = super().verdict(draws, account).main, ~fixed_items(self.unseen)
        if account.contrasts is not None:
            is_judged = account.identified(self.item_of())[: len(is_judged)]
        found = [_correlations(draws[name], np.flatnonzero(is_judged)) for name in self._spreads]
        if self.random:
            found.append(_correlations(draws["random_covariance"], np.arange(len(self.random))))
        correlations = varying(np.dstack(found).round(9))
        return Verdict(main, diagnose(correlations) if correlations.size else None)

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        kept = self._for_forecasts(draws)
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

    def with_groups(self, rng: Rng, draws: Draws, groups: list[str]) -> tuple[Law, Draws]:
        pairs = zip(groups, matches(groups, self.groups), strict=True)
        new = [name for name, known in pairs if known is None]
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
        return {"covariance": "sd"} | ({"group_covariance": "group sd"} if self.has_effects else {})

    def _numbers(self, problems: Problems) -> Ints:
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
