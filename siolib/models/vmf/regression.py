"""The chain of a von Mises-Fisher law whose η_t = κ_t μ_t is linear in coefficients θ.

Given the hidden objectives, the law of θ is close to normal, so Hamiltonian Monte Carlo with its
information as the metric needs only a few leapfrogs. Nearly half an orbit lands on the far side,
which over-relaxes.
"""

import math
from functools import partial

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, unit
from siolib.base.compute import compiled_for_sums
from siolib.hidden.move import Hidden
from siolib.models.chain import Chain
from siolib.models.linear import STUDENT_DF, Predictors
from siolib.models.vmf.parameters import Prior
from siolib.sampling.hmc import Phase, hmc_step
from siolib.sampling.linalg import dot
from siolib.sampling.splines import cubic_table, look_up

ORBIT = (2.0, 2.9)  # radians
LEAPFROGS = 3
CAUTIOUS_SHARE = 0.2  # of the steps are shorter, for where the metric is out of date
LARGEST = 25.0  # log(1 + κ)


class RegressionChain(Chain):
    """The metric is refreshed after ever longer stretches of the chain.

    The intercepts, the context's coefficients and the features' each have a Student prior. The
    paper's prior, if given, replaces the first: it makes the intercepts' length uniform.
    """

    def __init__(self, hidden: Hidden, predictors: Predictors, prior: Prior) -> None:
        super().__init__(hidden)
        self.predictors = predictors
        self.prior = prior
        n, k = predictors.row_space.shape
        q = predictors.constants.shape[1] - 1
        T, p, _ = predictors.features.shape
        self._features = predictors.features.swapaxes(0, 1).reshape(p, T * n)
        self._log_peaks = cubic_table(0, LARGEST, partial(_log_peak, n))
        self._block = np.repeat(range(3), [n, n * q, p])
        self._powers = STUDENT_DF + np.array([k, k * q, p])
        self._spreads = np.full(3, STUDENT_DF * n)
        length = n * self.rng.uniform(0.1, 0.5)
        if prior.uniform:
            self._powers[0] = k - 1
            self._spreads[0] = 0.0
            length = np.clip(length, *np.interp([0.01, 0.99], [0, 1], prior[:2]))
        self.theta = np.zeros(len(self._block))
        direction = unit(predictors.row_space @ self.rng.standard_normal(k))
        self.theta[:n] = direction * length * predictors.terms.intercepts
        self._sweeps = self._refreshed = 0
        self._total = 0 * self.theta  # since the last refresh

    def row(self) -> Floats:
        return self.theta

    def sweep(self) -> None:
        rng = self.rng
        n, k = self.predictors.row_space.shape
        etas = self._etas(self.theta)
        # Any ρ is valid, and this is near E[η·c].
        self.hidden.move(etas, np.sqrt(np.vecdot(etas, etas) + (n / 2) ** 2) - n / 2)
        self._refresh()
        start = self._evaluate(self.theta)
        if k == 1 and self.prior.uniform:  # on a line, that prior has two parts that no step joins
            flipped = self._evaluate(self.theta * np.where(self._block, 1, -1))
            start = flipped if flipped.logp - start.logp > rng.logistic() else start
        step = rng.uniform(*ORBIT) / LEAPFROGS
        if rng.random() < CAUTIOUS_SHARE:
            step *= 0.03 ** rng.random()
        end, _ = hmc_step(rng, self._evaluate, start, self._root, step, LEAPFROGS, self._outward)
        self.theta = end.position

    def _outward(self, theta: Floats) -> Floats:
        """The direction in which the intercepts' length grows."""
        return unit(theta * (self._block == 0))

    def _etas(self, theta: Floats) -> Floats:
        """(T, n) Each η_t."""
        constants = self.predictors.constants
        etas = constants @ theta[self._block < 2].reshape(constants.shape[1], -1)
        etas += (theta[self._block == 2] @ self._features).reshape(etas.shape)
        return etas

    def _log_prior(self, theta: Floats) -> tuple[float, Floats]:
        """With the precisions that make its gradient -precisions * θ."""
        spreads = self._spreads + np.bincount(self._block, theta**2, 3)
        logp = -self._powers @ np.log(spreads) / 2
        if self.prior.uniform and not self.prior.low**2 <= spreads[0] <= self.prior.high**2:
            logp = -np.inf
        return logp, (self._powers / spreads)[self._block]

    def _evaluate(self, theta: Floats) -> Phase:
        """The log density of θ given the objectives, and its gradient."""
        logp, precisions = self._log_prior(theta)
        if logp == -np.inf:
            return Phase(theta, np.float64(logp), 0 * theta)
        residuals = self._etas(theta)
        logp += _to_residuals(self._log_peaks, self.hidden.c, residuals)
        grad = np.append(
            self.predictors.constants.T @ residuals, self._features @ residuals.ravel()
        )
        return Phase(theta, logp, grad - precisions * theta)

    def _refresh(self) -> None:
        """When due, find rows that span the free θ, and whiten its law near its recent mean."""
        self._sweeps += 1
        self._total += self.theta
        if self._sweeps < (1.2 if self._sweeps < 200 else 2) * self._refreshed:
            return
        theta = self._total / (self._sweeps - self._refreshed)
        self._refreshed = self._sweeps
        self._total[:] = 0.0

        etas = self._etas(theta)
        n = etas.shape[1]
        across, along = vmf.variances(n, np.linalg.norm(etas, axis=1))
        radial = self.predictors.pulled_back(unit(etas))
        information = self.predictors.gram(across) + radial.T * (along - across) @ radial
        information += np.diag(self._log_prior(theta)[1])
        if self.prior.uniform:  # steps must fit between its ends
            outward = self._outward(theta)[:n] * 6 / (self.prior.high - self.prior.low)
            information[:n, :n] += np.outer(outward, outward) + np.eye(n) / self.prior.high**2
        free = self.predictors.free
        sizes, axes = np.linalg.eigh(free.T @ information @ free)
        self._root = (free @ axes / np.sqrt(np.abs(sizes))).T


def _log_peak(n: int, s: Floats) -> tuple[Floats, Floats]:
    """`vmf.log_peaks` at s = log(1 + κ), and its slope in s."""
    kappa = np.expm1(s)
    return vmf.log_peaks(n, kappa), (1 - vmf.mean_lengths(n, kappa)) * (1 + kappa)


@compiled_for_sums
def _to_residuals(log_peaks: Floats, c: Floats, etas: Floats) -> float:
    """Replace each η by c - E[c], and return the objectives' log density."""
    logp = 0.0
    for t, eta in enumerate(etas):
        kappa = math.sqrt(dot(eta, eta)) + 1e-9
        log_peak, slope = look_up(log_peaks, min(LARGEST, math.log1p(kappa)))
        logp += log_peak - kappa + dot(eta, c[t])
        shrinkage = (1 - slope / (1 + kappa)) / kappa
        for i in range(len(eta)):
            eta[i] = c[t, i] - shrinkage * eta[i]
    return logp
