"""The law of one new program's decision under diminishing returns."""

from collections.abc import Callable

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.cone import Cone
from siolib.models.diminishing.solver import concave_optima
from siolib.models.gaussian.predictive import NormalPredictive
from siolib.models.gaussian.probability import Frames, cone_probability
from siolib.models.predictive import Predictive
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs
from siolib.sampling.ghk import log_mean
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

WHAT = "A fit with diminishing returns"
CURVE = "q", "gamma"
LEAST_RESAMPLED = 1024  # fewer would round the draws' weights, by more than the error shows


def above_the_floor(x: Floats, lower: Floats) -> Floats:
    """Amounts as the curve counts them. An item without a lower bound is linear, and has 0."""
    return np.where(np.isfinite(lower), np.maximum(x - lower, 0.0), 0.0)


class CurvedPredictive(NormalPredictive):
    """For each draw a normal law, with its q and γ, (S, n)."""

    def __init__(
        self, normal: Predictive, q: Floats, gamma: Floats, amounts: Floats | None = None
    ) -> None:
        assert isinstance(normal, NormalPredictive)
        super().__init__(normal.means, normal.spread, normal.newcomer)
        self.q, self.gamma, self.amounts = q, gamma, amounts

    def optima(self, problems: Programs, t: int, gains: Floats, chosen: Ints) -> Floats:
        q, gamma = (own[chosen][:, problems.columns] for own in (self.q, self.gamma))
        return concave_optima(linear(problems.problem), t, gains, q, gamma)

    def at(self, problems: Programs, t: int, x: Floats) -> Predictive:
        lower, (amounts, has_floor) = problems.problem.bounds[0][t], np.zeros((2, self.n))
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
