"""What the draws mean under diminishing returns."""

from collections.abc import Callable

from siolib.models.blocks import CURVATURE, Block
from siolib.models.diminishing.predictive import WHAT, CurvedPredictive
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.law import DIMINISHING, Draws
from siolib.models.predictive import Predictive
from siolib.models.regression import for_forecasts
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs


class DiminishingLaw(GaussianLaw):
    """The normal objective is the margin at the lower bounds. q has its scale, and γ has x's."""

    returns = DIMINISHING
    assumption = (
        f"{GaussianLaw.assumption} It holds for an item's first unit. At x above the lower bound, "
        "a value is less by q log(1 + x/gamma), and a cost is more by as much."
    )

    @property
    def blocks(self) -> list[Block]:
        return [*super().blocks, CURVATURE]

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        linear(programs.problem, WHAT)
        normal = super().predictive(draws, programs)
        draws = for_forecasts(draws)
        return lambda t: CurvedPredictive(normal(t), draws["q"], draws["gamma"])

    def describe(self, sense: str) -> str:
        return ", with diminishing returns" if sense == "max" else ", with rising marginal costs"
