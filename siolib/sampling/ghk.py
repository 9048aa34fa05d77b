"""The probability of a cone under a mixture of normal laws, by the GHK simulator.

Counting simulated hits gives log 0 for most decisions once n passes 15. Here a normal vector is
built one coordinate at a time, each truncated to what keeps it in the cone. So every sample is a
hit, and carries a weight.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax
from scipy.stats import qmc

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums
from siolib.cones.cone import Cone
from siolib.sampling.linalg import dot
from siolib.sampling.truncated_normal import quantile_above
from siolib.solvers.multipliers import raise_multiplier, reset

MOST_WEIGHTS = 60_000
TARGET_ERROR = 0.03
LEAST_SAMPLES = 100  # effective ones, on which a tilt is fitted
FAR = 1e3  # standard deviations: a bound this distant is no bound
BITS = 30  # of a Sobol point
AT_ONCE = 16  # samples that advance together, so that none waits on its own last coordinate
JITTER = 1e-13  # keeps rounding from making a covariance indefinite
Estimate = tuple[float, float]  # a log probability, and its standard error


class Normals(NamedTuple):
    """S normal laws of an objective, which may have a weight.

    `log_weight(which, z)` turns points z (·, n) from the laws `which` into samples of other laws.
    Laws with a weight share the identity as their one covariance.
    """

    means: Floats  # (S, n)
    covariances: Floats  # (S, n, n), or (1, n, n)
    log_weight: Callable[[Ints, Floats], Floats] | None = None


class Simulator:
    """Samples in one cone, whose basic multipliers have the laws means + roots @ white.

    The roots are upper triangles. So the last white coordinate fixes the last multiplier, and so
    on. `order` is that of the cone's basis.
    """

    def __init__(self, cone: Cone, normals: Normals, order: Ints | slice = slice(None)) -> None:
        self.cone = cone
        self.normals = normals
        self.tableau = cone.tableau[order]
        self.means = normals.means @ cone.inverse[order].T
        rows = cone.inverse[order][::-1].copy()
        if normals.log_weight:
            q, r = np.linalg.qr(rows.T)
            signs = np.sign(r.diagonal())
            self._axes = (q * signs).T[::-1]  # of the white coordinates
            chol = r.T[None] * signs
        else:
            covariances = rows @ normals.covariances @ rows.T
            chol = np.linalg.cholesky(covariances * (1 + JITTER * np.eye(cone.rank)))
        self.roots = chol[:, ::-1, ::-1].copy()

    def plain(self, uniforms: Floats) -> Floats:
        """(S, ·) Log weights of samples, which the laws take in runs of equal length."""
        count = len(self.means)
        which = np.arange(count).repeat(len(uniforms) // count)
        log_masses, white, _ = self.truncated(which, self.means[which], uniforms)
        return (log_masses + self.log_weight(which, white, uniforms)).reshape(count, -1)

    def truncated(
        self, which: Ints, means: Floats, uniforms: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """A sample for each row of `uniforms`: its log mass, white coordinates and their floors."""
        rank, extra = self.tableau.shape
        samples = np.zeros(len(means)), np.empty(means.shape), np.empty(means.shape)
        lam = np.empty((AT_ONCE, rank + extra))
        scratch = np.empty((AT_ONCE, rank, extra)), np.empty(lam.shape, int), lam
        which = which % len(self.roots)
        _in_turn(self.tableau.ravel(), self.roots, which, means, uniforms, scratch, samples)
        return samples

    def log_weight(self, which: Ints, white: Floats, uniforms: Floats) -> Floats | float:
        """The laws' own. It depends on the lines too, for which the spare `uniforms` serve."""
        if not self.normals.log_weight:
            return 0.0
        lines = ndtri(uniforms[:, self.cone.rank : self._axes.shape[1]]) @ self.cone.lineality
        return self.normals.log_weight(
            which, self.normals.means[which] + white @ self._axes + lines
        )


def even_uniforms(rng: Rng, count: int, n: int) -> Floats:
    """(count, n) Sobol points, each uniform. They give a few times less error than random ones."""
    return ((_sobol(count, n) ^ rng.integers(2**BITS, size=n)) + 0.5) / 2**BITS


def spaced(rng: Rng, count: int, total: int) -> Ints:
    """Evenly spaced numbers below `total`, each uniform."""
    return (np.arange(count) * total + rng.integers(count * total)) // count % total


def log_mean(log_weights: Floats) -> Floats:
    """Along the last axis."""
    top = log_weights.max(axis=-1)
    return top + np.log(np.exp(log_weights - top[..., None]).mean(axis=-1))


def tempered(log_weights: Floats) -> Floats:
    """Shares of the weight, evened out until they amount to LEAST_SAMPLES."""
    shares = softmax(log_weights)
    return tempered(0.7 * log_weights) if shares @ shares > 1 / LEAST_SAMPLES else shares


def weigh_until(
    target: float, sample: Callable[[], Floats], patience: float = math.inf
) -> Estimate:
    """Add batches of log weights until the log of their mean has this standard error.

    It gives up once `patience` weights would not be enough for TARGET_ERROR.
    """
    log_weights = sample()
    while True:
        count = len(log_weights)
        estimate = float(log_mean(log_weights))
        error = float(np.exp(log_weights - estimate).std()) / math.sqrt(count)
        is_hopeless = count >= MOST_WEIGHTS or count * error**2 > patience * TARGET_ERROR**2
        if is_hopeless or not error > target:
            return min(estimate, 0.0), error
        log_weights = np.concatenate([log_weights, *(sample() for _ in range(1 + count // 4096))])


@cache
def _sobol(count: int, n: int) -> Ints:
    points = qmc.Sobol(n, bits=BITS, seed=0).random_base2(math.ceil(math.log2(count)))
    return (points[:count] * 2**BITS).astype(int)


@compiled_for_sums
def _in_turn(
    tableau: Floats,
    roots: Floats,
    which: Ints,
    means: Floats,
    uniforms: Floats,
    scratch: tuple[Floats, Ints, Floats],
    samples: tuple[Floats, Floats, Floats],
) -> None:
    tableaux, orders, lam = scratch
    log_masses, white, floors = samples
    _, rank, extra = tableaux.shape
    for start in range(0, len(means), AT_ONCE):
        batch = range(start, min(start + AT_ONCE, len(means)))
        lam[:] = 0.0
        for b in range(AT_ONCE if extra else 0):
            reset(tableaux[b], orders[b], tableau)
        for j in range(rank - 1, -1, -1):
            for b, s in enumerate(batch):
                root = roots[which[s], j, j:]
                # The extra rays can make up for a negative multiplier, as far as its peak.
                if extra and lam[b, j] < FAR * root[0]:
                    raise_multiplier(tableaux[b], orders[b], lam[b], j, FAR * root[0], j)
                centre = means[s, j] + dot(root[1:], white[s, j + 1 :])
                floors[s, j] = -(centre + lam[b, j]) / root[0]
            for b, s in enumerate(batch):
                white[s, j], log_mass = quantile_above(floors[s, j], uniforms[s, j])
                log_masses[s] += log_mass
                lam[b, j] = roots[which[s], j, j] * (white[s, j] - floors[s, j])
