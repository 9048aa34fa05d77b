"""The law of one new program's decision under diminishing returns."""

from dataclasses import dataclass, replace

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.cone import Cone
from siolib.models.diminishing.solver import concave_optima
from siolib.models.gaussian.predictive import NormalPredictive, Spread
from siolib.models.predictive import Predictive
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs
from siolib.sampling.ghk import Estimate, log_mean
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

WHAT = "A fit with diminishing returns"
CURVE = "q", "gamma"
LEAST_RESAMPLED = 1024  # fewer would round the draws' weights, by more than the error shows


def above_the_floor(x: Floats, lower: Floats, origin: Floats) -> Floats:
    """Amounts as the curve counts them. An item without a lower bound is linear, and has 0."""
    return np.where(np.isfinite(lower), np.maximum(x - np.minimum(lower, origin), 0.0), 0.0)


@dataclass(eq=False)
class CurvedPredictive(NormalPredictive):
    """For each draw a normal law, with its curves."""

    normal: Predictive
    q: Floats  # (S, n)
    gamma: Floats
    origin: Floats  # (n,) from which amounts count
    amounts: Floats | float = 0.0  # one decision's

    def __post_init__(self) -> None:
        assert isinstance(self.normal, NormalPredictive)
        super().__init__(self.normal.means, self.normal.spread, self.normal.newcomer)

    def optima(self, programs: Programs, t: int | None, gains: Floats, chosen: Ints) -> Floats:
        """Without t, `chosen` and `gains` have a second axis, for all programs."""
        return concave_optima(linear(programs.problem), t, gains, *self._curves(programs, chosen))

    def values(self, programs: Programs, gains: Floats, chosen: Ints, x: Floats) -> Floats:
        """Of decisions x in all programs: the integral of the margins."""
        q, gamma, origin = self._curves(programs, chosen)
        amounts = above_the_floor(x, programs.problem.bounds[0], origin)
        losses = (gamma + amounts) * np.log1p(amounts / gamma) - amounts
        return np.vecdot(gains, x) - np.vecdot(q, losses)

    def _curves(self, programs: Programs, chosen: Ints) -> tuple[Floats, Floats, Floats]:
        index = chosen[..., None], programs.columns
        return self.q[index], self.gamma[index], self.origin[programs.columns]

    def at(self, programs: Programs, t: int, x: Floats) -> Predictive:
        lower = programs.problem.bounds[0][t]
        amounts, has_floor = np.zeros((2, self.n))
        amounts[programs.columns] = above_the_floor(x, lower, self.origin[programs.columns])
        has_floor[programs.columns] = np.isfinite(lower)
        return replace(self, q=self.q * has_floor, amounts=amounts)

    def estimate(self, rng: Rng, cone: Cone, target: float) -> Estimate:
        """The density across the face is exact. Draws are resampled by it for the cone's share."""
        log_densities, means, covariances = self._on_face(rng, cone)
        totals = np.cumsum(np.exp(log_densities - log_densities.max()))
        count = max(self.count, LEAST_RESAMPLED)
        chosen = np.searchsorted(totals, (np.arange(count) + rng.random()) / count * totals[-1])
        given = NormalPredictive(means[chosen], Spread(covariances[chosen]))
        log_share, error = given.estimate(rng, cone, target)
        return float(log_mean(log_densities)) + log_share, error

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        log_densities, means, covariances = self._on_face(np.random.default_rng(0), cone)
        given = NormalPredictive(means, Spread(covariances))
        return log_densities[:, None] + (given.each(cone, uniforms) if cone.rank else 0.0)

    def _on_face(self, rng: Rng, cone: Cone) -> tuple[Floats, Floats, Floats]:
        """At the optimum, the margin has no part along the decision's face.

        Returns each draw's log density of that, per unit of the face's area, and the margin's mean
        and covariance given it.
        """
        face = cone.face
        means, covariances, _ = self.normals(rng, np.arange(self.count))
        means -= self.q * np.log1p(self.amounts / self.gamma)
        cross = covariances @ face.T
        precisions = np.linalg.inv(face @ cross)
        gaps = means @ face.T
        pulls = np.einsum("sij,sj->si", precisions, gaps)
        jacobians = face * (self.q / (self.gamma + self.amounts))[:, None] @ face.T
        log_densities = np.linalg.slogdet(jacobians)[1] + np.linalg.slogdet(precisions)[1] / 2
        log_densities -= np.vecdot(gaps, pulls) / 2 + len(face) * LOG_ROOT_2_PI
        means -= np.einsum("sij,sj->si", cross, pulls)
        return log_densities, means, covariances - cross @ precisions @ cross.mT
