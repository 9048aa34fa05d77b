"""What the draws mean under diminishing returns: forecasts, and the density of a decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.models.diminishing.predictive import CURVE, WHAT, CurvedPredictive
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.law import DIMINISHING, Draws, Panels, Stored
from siolib.models.predictive import Predictive
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs


@dataclass(frozen=True, eq=False)
class DiminishingLaw(GaussianLaw):
    """The normal objective is the margin at the lower bounds. q has its scale, and γ has x's."""

    returns = DIMINISHING
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = GaussianLaw.dimensions | dict.fromkeys(
        CURVE, ("item",)
    )

    def labels(self, items: list[str]) -> list[str]:
        return super().labels(items) + [f"{name}: {item}" for name in CURVE for item in items]

    def item_of(self) -> Ints:
        return np.append(
            super().item_of(), np.tile(np.arange(self.null_space.shape[1]), len(CURVE))
        )

    def rows(self, draws: Draws) -> Floats:
        return np.dstack([super().rows(draws), draws["q"], draws["gamma"]])

    def predictive(self, draws: Draws, problems: Programs) -> Callable[[int], Predictive]:
        linear(problems.problem, WHAT)
        normal, kept = super().predictive(draws, problems), self._for_forecasts(draws)
        return lambda t: CurvedPredictive(normal(t), kept["q"], kept["gamma"])

    def panels(self, meaning: str, level: str) -> Panels:
        panels, n, end = (
            super().panels(meaning, level),
            self.null_space.shape[1],
            len(self.item_of()),
        )
        (label, means), (spread, sds) = panels.intervals.items()
        intervals = {label: means, spread: slice(sds.start, end - 2 * n)}
        intervals["q, in the objective's units"] = slice(end - 2 * n, end - n)
        intervals["γ, in the item's units"] = slice(end - n, end)
        return panels._replace(intervals=intervals)

    def legend(self, meaning: str) -> str:
        return (
            f"{super().legend(meaning)} A row “q” says how fast the {meaning} of one more unit "
            "changes with the amount, and “gamma” beyond what amount that change slows down."
        )

    def describe(self, program: str) -> str:
        program = program.replace("maximise c·x", "maximise c·x with diminishing returns,")
        return program.replace("minimise c·x", "minimise c·x with rising marginal costs,")

    def stored(self) -> Stored:
        stored = super().stored()
        return stored._replace(about=stored.about | {"returns": self.returns})
