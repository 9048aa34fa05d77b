"""The posterior-predictive probability of a cone, by importance sampling inside it.

Counting simulated hits gives log 0 for most decisions once n passes 15. Here a normal vector is
built one coordinate at a time, each truncated to what keeps it in the cone (the GHK simulator),
and weighted to the von Mises-Fisher law. Every sample is a hit.
"""

import math

import numpy as np
from scipy.special import gammaln, logsumexp

from siolib import vmf
from siolib.arrays import Floats, Ints, unit
from siolib.compute import compiled_in_place
from siolib.cones import Cone
from siolib.multipliers import raise_multiplier, reset
from siolib.posterior.moves import sweep
from siolib.posterior.packing import pack, starting_multipliers
from siolib.posterior.scalars import log_normal_tail, normal_between

BATCH = 2000
MOST_BATCHES = 30
TARGET_ERROR = 0.03
FAR = 1e3  # standard deviations: a bound this distant is no bound


class ConeProbability:
    """Estimates P(c in a cone), averaged over draws (S, n) of μ and (S,) of κ."""

    def __init__(self, mu: Floats, kappa: Floats) -> None:
        self.n = n = mu.shape[1]
        self.kappa, self.eta = kappa, kappa[:, None] * mu
        self.rho = kappa * vmf.mean_lengths(n, kappa)
        self.log_normaliser = vmf.log_peaks(n, kappa) - kappa

    def estimate(self, rng: np.random.Generator, cone: Cone, target: float) -> tuple[float, float]:
        """The log probability and its standard error, which is sampled down to `target`."""
        if not cone.rank:
            return 0.0, 0.0
        rho, tilt = self.rho, np.zeros(self.n)
        weights, _ = self._sample(rng, cone, rho, tilt, BATCH)
        if _relative_error(weights) > TARGET_ERROR:
            rho, tilt = self._aim(rng, cone)
            weights = weights[:0]
        for _ in range(MOST_BATCHES):
            weights = np.append(weights, self._sample(rng, cone, rho, tilt, BATCH)[0])
            if _relative_error(weights) <= target:
                break
        estimate = float(logsumexp(weights)) - math.log(len(weights))
        return min(estimate, 0.0), _relative_error(weights)

    def _aim(self, rng: np.random.Generator, cone: Cone) -> tuple[Floats, Floats]:
        """A precision and a shift that put the samples where a short MCMC run finds the mass."""
        walkers, sweeps = 32, 40
        packed = pack([(cone, np.arange(walkers))], walkers, self.n)
        lam, eta = starting_multipliers(rng, packed), self.eta.mean(axis=0)
        centres, total = [unit(cone.rays.sum(axis=0))], np.empty((1, self.n))
        # Walkers would stick if the pull towards μ came all at once.
        for pull in np.append(np.geomspace(1e-2, 1, sweeps), np.ones(sweeps)):
            rho = max(float(pull * eta @ centres[-1]), 0.0)
            sweep(rng, packed, lam, pull * eta[None], np.array([rho]), total)
            centres.append(total[0] / walkers)
        centre = np.mean(centres[-sweeps:], axis=0)
        rhos, tilt = np.maximum(self.eta @ centre, 0.0), np.zeros(self.n)
        for _ in range(12):
            _, z = self._sample(rng, cone, rhos, tilt, BATCH // 4)
            tilt += centre * np.sqrt(rhos + self.n - 1).mean() - z.mean(axis=0)
        return rhos, tilt

    def _sample(
        self,
        rng: np.random.Generator,
        cone: Cone,
        rhos: Floats,
        tilt: Floats,
        size: int,
    ) -> tuple[Floats, Floats]:
        """Log weights and points z, drawn from N(η/√s + tilt, I) with s = ρ + n - 1."""
        n = self.n
        chosen = np.resize(rng.permutation(len(self.eta)), size)
        eta, s = self.eta[chosen], rhos[chosen] + n - 1
        basis = np.vstack([cone.axes, cone.lines])
        mean = (eta / np.sqrt(s)[:, None] + tilt) @ basis.T
        u = mean.copy()
        log_proposal = _truncated_in_turn(rng, cone, u)
        log_proposal -= (np.sum((u - mean) ** 2, axis=1) + n * math.log(2 * math.pi)) / 2
        z = u @ basis
        # The target's length is ours to choose: this gamma law of |z|² matches the proposal's.
        r2, shape = np.sum(z**2, axis=1), (s + n + 1) / 4
        rate = (shape - 0.5) / s
        log_target = self.log_normaliser[chosen] + np.sum(eta * z, axis=1) / np.sqrt(r2)
        log_target += math.log(2) + shape * np.log(rate) - gammaln(shape)
        log_target += (shape - n / 2) * np.log(r2) - rate * r2
        return log_target - log_proposal, z


def _relative_error(log_weights: Floats) -> float:
    weights = np.exp(log_weights - log_weights.max())
    return float(weights.std() / weights.mean() / math.sqrt(len(weights)))


def _truncated_in_turn(rng: np.random.Generator, cone: Cone, u: Floats) -> Floats:
    """Replace each row of means by a draw in the cone; return the log of the density's gain."""
    triangle = cone.axes @ cone.rays[: cone.rank].T
    count, gain = len(cone.rays), np.zeros(len(u))
    lam, basic = np.empty((2, count))
    scratch = np.empty_like(cone.tableau), np.empty(count, np.int64), lam, basic
    _truncate(rng, triangle, cone.tableau.ravel(), u, gain, *scratch)
    return gain


@compiled_in_place
def _truncate(
    rng: np.random.Generator,
    triangle: Floats,
    original: Floats,
    u: Floats,
    gain: Floats,
    tableau: Floats,
    order: Ints,
    lam: Floats,
    basic: Floats,
) -> None:
    """Column j of `triangle` is basic ray j in the coordinates of u.

    So coordinate j fixes basic multiplier j once the later ones are known. Coordinates past the
    rank run along lines, and are free.
    """
    rank, extra = tableau.shape
    for s in range(len(u)):
        reset(tableau, order, original)
        lam[:] = 0.0
        for j in range(rank, u.shape[1]):
            u[s, j] += rng.standard_normal()
        for j in range(rank - 1, -1, -1):
            origin = 0.0  # the coordinate at which basic multiplier j is zero
            for later in range(j + 1, rank):
                origin += triangle[j, later] * basic[later]
            # The extra rays can make up for a negative multiplier, as far as its peak.
            if extra and lam[j] < FAR / triangle[j, j]:
                raise_multiplier(tableau, order, lam, j, FAR / triangle[j, j], j)
            low = origin - triangle[j, j] * lam[j] - u[s, j]
            gain[s] -= log_normal_tail(low)
            u[s, j] += normal_between(rng, low, np.inf)
            basic[j] = (u[s, j] - origin) / triangle[j, j]
            lam[j] += basic[j]
