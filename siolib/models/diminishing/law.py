"""What the draws mean under diminishing returns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from siolib.base.arrays import Floats, first
from siolib.base.errors import InputError
from siolib.models.diminishing.predictive import WHAT, CurvedPredictive
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.law import DIMINISHING, Draws
from siolib.models.predictive import Predictive
from siolib.models.regression import for_forecasts
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs


@dataclass(frozen=True, eq=False)
class DiminishingLaw(GaussianLaw):
    """The normal objective is the margin at the `origin`. q has its scale, and γ has x's."""

    returns = DIMINISHING
    assumption = (
        f"{GaussianLaw.assumption} It holds for an item's first unit. At x above its least amount, "
        "a value is less by q log(1 + x/gamma), and a cost is more by as much."
    )

    # (n,) Each item's least lower bound in the fitted programs, from which its amounts count. So a
    # new bound moves no curve. Where it is infinite, each program's own lower bound serves.
    origin: Floats

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        problem = linear(programs.problem, WHAT)
        origin = self.origin[programs.columns]
        shortfall = origin - problem.bounds[0]
        is_below = problem.varies & np.isfinite(shortfall) & (shortfall > 0)
        if is_below.any():
            t, i = first(is_below)
            raise InputError(
                f"The lower bound of {problem.names.place(t, i)} is below {origin[i]:g}, the least "
                "in the fitted programs, where its curve of returns starts. Raise it to that."
            )
        normal = super().predictive(draws, programs)
        draws = for_forecasts(draws)
        return lambda t: CurvedPredictive(normal(t), draws["q"], draws["gamma"], self.origin)

    def describe(self, sense: str) -> str:
        return ", with diminishing returns" if sense == "max" else ", with rising marginal costs"
