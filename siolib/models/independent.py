"""The laws that `fit_moments` fits, whose items are independent given their centres.

An objective is z, or exp(z) in the lognormal family, where z = centre + sd · units · ε and ε is
standard normal. Nothing here is n by n until a cone's probability is wanted, so the items may be
very many.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.errors import InputError
from siolib.base.limits import MOST_NUMBERS, require_at_most
from siolib.models.blocks import LOG_SPREAD, REGRESSION, Block
from siolib.models.gaussian.predictive import NormalPredictive, Spread
from siolib.models.law import Draws
from siolib.models.predictive import Predictive
from siolib.models.regression import LinearLaw, for_forecasts
from siolib.problems.programs import Programs


@dataclass(frozen=True, eq=False)
class IndependentLaw(LinearLaw):
    assumption = (
        "Each decision has a c of its own. Each item's coefficient is its centre plus independent "
        "normal noise. In the lognormal model that holds for the coefficient's log, and the rows "
        "below are about that log."
    )

    fits_sd: bool  # or is it 1?
    family: str = "gaussian"
    units: Floats | float = 1.0  # the items' natural ones. Logs have none.

    @property
    def is_log(self) -> bool:
        return self.family == "lognormal"

    @property
    def blocks(self) -> list[Block]:
        return [REGRESSION, LOG_SPREAD if self.fits_sd else ()]

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        if programs.columns.max() >= self.n:
            law, draws = self._widened(draws, int(programs.columns.max()) + 1 - self.n)
            return law.predictive(draws, programs)
        draws = for_forecasts(draws)
        centres = self.centres(draws, programs)
        sd = draws.get("sd", np.ones(len(draws["intercept"])))
        spread = DiagonalSpread(np.outer(sd, np.resize(self.units, self.n)))
        if not self.is_log:
            return lambda t: NormalPredictive(centres(t), spread)
        return lambda t: LognormalPredictive(programs.problem.sign * centres(t), spread)

    def _widened(self, draws: Draws, count: int) -> tuple["IndependentLaw", Draws]:
        """With so many new items, whose effects are 0 in the estimate, which is the first draw.

        In each other draw they are those of a random item, and so follow the law of all effects.
        """
        draws = dict(draws)
        length = draws["intercept"].shape[1]
        donors = np.random.default_rng(0).integers(self.n, size=(length, count))
        for name in draws.keys() & {"intercept", "context_coef"}:
            effects = draws[name][:, np.arange(length)[:, None], donors]
            effects[:, 0] = 0.0
            draws[name] = np.concatenate([draws[name], effects], axis=2)
        means = np.pad(self.feature_means, [(0, count), (0, 0)])
        return replace(self, null_space=np.empty((0, len(means))), feature_means=means), draws


class DiagonalSpread(Spread):
    """Draws of a diagonal covariance, from those (S, n) of its standard deviations."""

    def __init__(self, sds: Floats) -> None:
        self.sds = sds

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        _, n = self.sds.shape
        advice = "The probability of a cone takes n by n matrices. Compare forecasts instead."
        require_at_most(self.sds.size * n, MOST_NUMBERS, "The score", "numbers", advice)
        return self.sds[:, None] ** 2 * np.eye(n)

    def sample(self, rng: Rng, chosen: Ints) -> Floats:
        # Drawn item by item, so that forecasts stay paired when one has further items.
        return rng.normal(0, self.sds[chosen].T).T


class LognormalPredictive(NormalPredictive):
    """Its normal law, and so its samples, are of the log of the objective in its own sense."""

    def optima(self, programs: Programs, t: int, logs: Floats, chosen: Ints) -> Floats:
        return programs.problem.optima(programs.problem.sign * objectives(logs, True), t)

    def at(self, programs: Programs, t: int, x: Floats) -> Predictive:
        raise InputError(
            "The lognormal family has no likelihood for each draw: in logs a cone's facets are "
            "curved, and only counting simulated decisions gives its probability. Use log_score "
            "or compare_fits."
        )


def objectives(z: Floats, is_log: bool) -> Floats:
    """In the problem's own sense. From logs, the largest is 1 and none is rounded to 0."""
    return np.exp(np.maximum(z - z.max(axis=-1, keepdims=True), -100)) if is_log else z
