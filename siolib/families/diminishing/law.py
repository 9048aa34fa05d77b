"""What the draws mean under diminishing returns: forecasts, and the density of a decision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.cone import Cone
from siolib.families.diminishing.solver import concave_optima
from siolib.families.family import DIMINISHING, Draws, Panels, Predictive, Stored
from siolib.families.gaussian.law import GaussianLaw
from siolib.families.gaussian.predictive import NormalPredictive
from siolib.families.gaussian.probability import Frames, cone_probability
from siolib.programs.polyhedra import linear
from siolib.programs.problems import Problems
from siolib.sampling.ghk import log_mean
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

WHAT = "A fit with diminishing returns"
CURVE = "q", "gamma"
LEAST_RESAMPLED = 1024  # fewer would round the draws' weights, by more than the error shows


def above_the_floor(x: Floats, lower: Floats) -> Floats:
    """Amounts as the curve counts them. An item without a lower bound is linear, and has 0."""
    return np.where(np.isfinite(lower), np.maximum(x - lower, 0.0), 0.0)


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
        return np.append(super().item_of(), np.tile(np.arange(self.unseen.shape[1]), len(CURVE)))

    def rows(self, draws: Draws) -> Floats:
        return np.dstack([super().rows(draws), draws["q"], draws["gamma"]])

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        linear(problems.programs, WHAT)
        normal, kept = super().predictive(draws, problems), self._for_forecasts(draws)
        return lambda t: CurvedPredictive(normal(t), kept["q"], kept["gamma"])

    def panels(self, meaning: str, level: str) -> Panels:
        panels, n, end = super().panels(meaning, level), self.unseen.shape[1], len(self.item_of())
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


class CurvedPredictive(NormalPredictive):
    """For each draw a normal law, with its q and γ, (S, n)."""

    def __init__(
        self, normal: Predictive, q: Floats, gamma: Floats, amounts: Floats | None = None
    ) -> None:
        assert isinstance(normal, NormalPredictive)
        super().__init__(normal.means, normal.spread, normal.newcomer)
        self.q, self.gamma, self.amounts = q, gamma, amounts

    def optima(self, problems: Problems, t: int, gains: Floats, chosen: Ints) -> Floats:
        q, gamma = (own[chosen][:, problems.columns] for own in (self.q, self.gamma))
        return concave_optima(linear(problems.programs), t, gains, q, gamma)

    def at(self, problems: Problems, t: int, x: Floats) -> Predictive:
        lower, (amounts, has_floor) = problems.programs.bounds[0][t], np.zeros((2, self.n))
        amounts[problems.columns] = above_the_floor(x, lower)
        has_floor[problems.columns] = np.isfinite(lower)
        return CurvedPredictive(self, self.q * has_floor, self.gamma, amounts)

    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        """The density across the face is exact. Draws are resampled by it for the cone's share."""
        heights, laws = self._on_face(cone, rng)
        totals = np.cumsum(np.exp(heights - heights.max()))
        count = max(self.count, LEAST_RESAMPLED)
        places = (np.arange(count) + rng.random()) / count
        chosen = np.searchsorted(totals, places * totals[-1])
        share, error = cone_probability(rng, cone, lambda s: laws(chosen[s]), count, target)
        return float(log_mean(heights)) + share, error

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        heights, laws = self._on_face(cone, np.random.default_rng(0))
        if not cone.rank:
            return heights[:, None]
        frames = Frames.of(cone, *laws(np.arange(self.count)))
        return heights[:, None] + frames.plain(np.tile(uniforms[:, : cone.rank], (self.count, 1)))

    def _on_face(
        self, cone: Cone, rng: Rng
    ) -> tuple[Floats, Callable[[Ints], tuple[Floats, Floats]]]:
        """At the optimum the margin has no part along the face. Returns each draw's log density
        of that, per unit of the face's area, and the normal laws of the margin given it."""
        assert self.amounts is not None
        (means, covariances), face = self._laws(np.arange(self.count), rng), cone.face
        means = means - self.q * np.log1p(self.amounts / self.gamma)
        cross, gaps = covariances @ face.T, means @ face.T
        precisions = np.linalg.inv(face @ cross)
        pulls = np.einsum("sij,sj->si", precisions, gaps)
        jacobians = face * (self.q / (self.gamma + self.amounts))[:, None] @ face.T
        heights = np.linalg.slogdet(jacobians)[1] + np.linalg.slogdet(precisions)[1] / 2
        heights -= np.sum(gaps * pulls, axis=1) / 2 + len(face) * LOG_ROOT_2_PI

        def laws(some: Ints) -> tuple[Floats, Floats]:
            own = cross[some]
            given = means[some] - np.einsum("sij,sj->si", own, pulls[some])
            return given, covariances[some] - own @ precisions[some] @ own.mT

        return heights, laws
