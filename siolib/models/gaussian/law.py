"""What the Gaussian family's draws mean: for each of them, a normal law of the objective."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.findings import Caveat, Finding
from siolib.base.names import id_key, matches
from siolib.data.identification import Identification
from siolib.data.null_space import fixed_items
from siolib.models.blocks import (
    COVARIANCE,
    CURVATURE,
    GROUPS,
    REGRESSION,
    TASTES,
    TYPES,
    Block,
    Parameter,
)
from siolib.models.gaussian.predictive import Newcomer, NormalPredictive, Spread
from siolib.models.gaussian.tastes import Population
from siolib.models.gaussian.types import Types, average, by_type
from siolib.models.law import DIMINISHING, Draws, sd_of, varying
from siolib.models.predictive import Predictive
from siolib.models.regression import LinearLaw, for_forecasts, labelled
from siolib.problems.programs import Programs
from siolib.sampling.diagnostics import Verdict, diagnose

MOST_CORRELATIONS = 200  # that are diagnosed


@dataclass(frozen=True, eq=False)
class GaussianLaw(LinearLaw):
    """The objective is N(centre + group_effect, covariance), and an effect N(0, group_covariance).

    Every draw is scaled so that the covariance's trace is the dimension of the row space.
    """

    family = "gaussian"
    assumption = (
        "Each decision has a c of its own, from a normal law in which items can be correlated."
    )

    groups: tuple[str, ...]
    has_effects: bool
    random: Mapping[str, float]  # the features with random coefficients, and their signs or 0
    types: int = field(default=1, kw_only=True)

    @property
    def blocks(self) -> list[Block]:
        """The types come last, so that their number moves no other row."""
        return [
            REGRESSION,
            COVARIANCE,
            GROUPS if self.has_effects else (),
            TASTES,
            CURVATURE if self.returns == DIMINISHING else (),
            TYPES if self.types > 1 else (),
        ]

    def caveats(self, findings: list[Finding]) -> list[Caveat]:
        """A type's coefficient also has any caveat of the average one."""
        rows = [(parameter.name, labels) for parameter, labels in self.summary_rows(range(self.n))]
        marks = dict(zip(rows, super().caveats(findings), strict=True))
        return [
            marks.get((name.removeprefix("type_"), labels[1:])) or mark
            for (name, labels), mark in marks.items()
        ]

    @property
    def axes(self) -> dict[str, list[str]]:
        axes = {"group": self.groups, "random": self.random, "other_random": self.random}
        types = [str(1 + k) for k in range(self.types) if self.types > 1]
        return super().axes | labelled(axes | {"type": types})

    def shown(self, parameter: Parameter, draws: Draws) -> Floats:
        if parameter not in TASTES:
            return super().shown(parameter, draws)
        # Within a type. Folding changes a random coefficient's standard deviation.
        typed = by_type(draws)
        return np.sqrt(average(self.population(typed).sd ** 2, typed["share"]))

    def population(self, draws: Draws) -> Population:
        """The law of the random coefficients."""
        signs = np.array(list(self.random.values()))
        centre = draws["random_centre"]
        covariance = np.broadcast_to(draws["random_covariance"], (*centre.shape, len(signs)))
        return Population(centre, covariance, signs)

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        draws = for_forecasts(draws)
        sign = programs.problem.sign
        types = Types.of(draws)
        centres = self.centres(types.draws, programs)
        features = self.features(programs)
        numbers = self._group_numbers(programs)
        random = list(map(self.feature_names.index, self.random))
        # Along the null space, the objective is given the average variance.
        spread = Spread(draws["covariance"] + self.null_space.T @ self.null_space)
        effect = Spread(draws["group_covariance"]) if self.has_effects else None
        tastes = self.population(types.draws) if self.random else None

        def of_program(t: int) -> NormalPredictive:
            means = centres(t)
            group = int(numbers[t])
            loadings = sign * features(t)[random]
            if (effect or tastes or self.types > 1) and group >= len(self.groups):
                newcomer = Newcomer(group, types, effect, tastes, loadings.T)
                return NormalPredictive(means, spread, newcomer)
            rows = types.of_group(group)
            means = means[rows]
            if effect:
                means += sign * draws["group_effect"][:, group]
            if tastes:
                means += (draws["group_coef"][:, group] - tastes.mean[rows]) @ loadings
            return NormalPredictive(means, spread)

        return of_program

    def verdict(self, draws: Draws, identification: Identification) -> Verdict:
        """With the correlations, which have looser targets."""
        items = ~fixed_items(self.null_space)
        if identification.contrasts is not None:
            items = identification.identified(self.item_of())[: self.n]
        is_judged = {"item": items, "random": np.ones(len(self.random), bool)}
        parts = [
            _correlations(draws[parameter.name], is_judged[parameter.axes[0]])
            for parameter in self.parameters
            if parameter.correlations
        ]
        correlations = varying(np.dstack(parts).round(9))
        main = super().verdict(draws, identification).main
        return Verdict(main, diagnose(correlations) if correlations.size else None)

    def _group_numbers(self, programs: Programs) -> Ints:
        """Each program's group: its place in `groups`, or a number beyond them if it is new."""
        numbers = len(self.groups) + np.arange(len(programs))
        names = [] if programs.groups is None else programs.groups.tolist()
        newcomers: dict[str, int] = {}
        for t, place in enumerate(matches(map(str, names), self.groups, id_key)):
            if names[t] is None:
                continue
            if place is None:
                place = newcomers.setdefault(id_key(names[t]), numbers[t])
            numbers[t] = place
        return numbers


def _correlations(covariance: Floats, among: Bools) -> Floats:
    pairs = np.argwhere(np.triu(np.outer(among, among), 1))
    i, j = pairs[:: max(1, -(-len(pairs) // MOST_CORRELATIONS))].T
    sd = sd_of(covariance)
    return covariance[..., i, j] / (sd[..., i] * sd[..., j])
