"""The chain of a von Mises-Fisher law whose η_t = κ_t μ_t is linear in coefficients θ.

Given the hidden objectives, the law of θ is close to normal, so Hamiltonian Monte Carlo with its
information as the metric needs only a few leapfrogs. Nearly half an orbit lands on the far side,
which over-relaxes.
"""

import math

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, unit
from siolib.hidden.move import Hidden
from siolib.models.chain import Chain
from siolib.models.linear import STUDENT_DF, Predictors
from siolib.models.vmf.parameters import Prior
from siolib.sampling.hmc import Phase, hmc_step

ORBIT = (2.0, 2.9)  # radians
LEAPFROGS = 3
CAUTIOUS_SHARE = 0.2  # of the steps are shorter, for where the metric is out of date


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
        etas, kappas = self._etas(self.theta)
        self.hidden.move(etas, kappas * vmf.mean_lengths(n, kappas))
        self._refresh()
        start = self._evaluate(self.theta)
        if k == 1 and self.prior.uniform:  # on a line, that prior has two parts that no step joins
            flipped = self._evaluate(self.theta * np.where(self._block, 1, -1))
            start = flipped if flipped.logp - start.logp > rng.logistic() else start
        step = rng.uniform(*ORBIT) / LEAPFROGS
        if rng.random() < CAUTIOUS_SHARE:
            step *= 0.03 ** rng.random()
        self.theta = hmc_step(rng, self._evaluate, start, self._root, step, LEAPFROGS)[0].position

    def _etas(self, theta: Floats) -> tuple[Floats, Floats]:
        """Each η_t, and its length κ_t."""
        constants = self.predictors.constants
        etas = constants @ theta[self._block < 2].reshape(constants.shape[1], -1)
        etas += (theta[self._block == 2] @ self._features).reshape(etas.shape)
        return etas, np.sqrt(np.einsum("tn,tn->t", etas, etas))

    def _log_prior(self, theta: Floats) -> tuple[float, Floats]:
        """With the precisions that make its gradient -precisions * θ."""
        spreads = self._spreads + np.bincount(self._block, theta**2, 3)
        logp = -self._powers @ np.log(spreads) / 2
        if self.prior.uniform and not self.prior.low**2 <= spreads[0] <= self.prior.high**2:
            logp = -np.inf
        return logp, (self._powers / spreads)[self._block]

    def _evaluate(self, theta: Floats) -> Phase:
        """The log density of θ given the objectives, and its gradient."""
        c = self.hidden.c
        n = c.shape[1]
        etas, kappas = self._etas(theta)
        log_peaks = vmf.log_peaks(n, kappas)
        shrinkage = np.exp(log_peaks - vmf.log_peaks(n + 2, kappas)) / (2 * math.pi)
        residuals = c - shrinkage[:, None] * etas  # less E[c]
        grad = np.append(
            self.predictors.constants.T @ residuals, self._features @ residuals.ravel()
        )
        logp, precisions = self._log_prior(theta)
        logp += np.vdot(etas, c) + np.sum(log_peaks - kappas)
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

        etas, kappas = self._etas(theta)
        n = etas.shape[1]
        across, along = vmf.variances(n, kappas)
        radial = self.predictors.pulled_back(unit(etas))
        information = self.predictors.gram(across) + radial.T * (along - across) @ radial
        information += np.diag(self._log_prior(theta)[1])
        if self.prior.uniform:  # steps must fit between its ends
            outward = unit(theta[:n]) * 6 / (self.prior.high - self.prior.low)
            information[:n, :n] += np.outer(outward, outward) + np.eye(n) / self.prior.high**2
        free = self.predictors.free
        sizes, axes = np.linalg.eigh(free.T @ information @ free)
        self._root = (free @ axes / np.sqrt(np.abs(sizes))).T
