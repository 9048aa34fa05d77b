"""Hamiltonian Monte Carlo (HMC) on EP's likelihood, for a posterior that is far from normal.

All chains move in step, so one evaluation serves them all, and they share what the warm-up learns.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.ep.laplace import Laplace
from siolib.ep.target import Target
from siolib.sampling.hmc import Phase, hmc_step

WINDOWS = 10, 15, 25, 40  # of the warm-up, after each of which the metric is made afresh
SETTLING = 10  # trajectories after the last
WARM_UP = sum(WINDOWS) + SETTLING
ACCEPTANCE = 0.9  # with longer steps, a chain would stick where the posterior narrows
MOST_LEAPFROGS = 32
LONGEST_STEP = 1.2
LENGTH = 2.5  # of a trajectory, in standard deviations


class Hamiltonian:
    """The chains, after their warm-up. They move in coordinates that `sqrt_cov` whitens."""

    def __init__(self, rng: Rng, target: Target, normal: Laplace, chains: int) -> None:
        self.rng = rng
        self.target = target
        self.sqrt_cov = normal.sqrt_cov
        self.step_size = 0.3
        self.length = LENGTH
        white = rng.standard_normal((chains, len(normal.mode)))
        self.phase = self._evaluate(normal.mode + 0.3 * white @ self.sqrt_cov)
        for window in WINDOWS:
            thetas, _, grads = zip(*map(self._adapt_step_size, range(window)), strict=True)
            self._adapt_metric(np.vstack(thetas), np.vstack(grads))
        for turn in range(10, 10 + SETTLING):
            self._adapt_step_size(turn)

    def draws(self, count: int) -> Floats:
        """(chains, count, d)"""
        thetas = []
        for _ in range(count):
            self._move()
            thetas.append(self.phase.position)
        return np.stack(thetas, axis=1)

    def _move(self) -> float:
        """One trajectory of each chain. Returns the mean chance of acceptance."""
        rng = self.rng
        step = self.step_size * rng.uniform(0.6, 1.2)
        leapfrogs = min(math.ceil(self.length * rng.uniform(0.6, 1.2) / step), MOST_LEAPFROGS)
        self.phase, acceptance = hmc_step(
            rng, self._evaluate, self.phase, self.sqrt_cov, step, leapfrogs
        )
        return float(acceptance.mean())

    def _evaluate(self, theta: Floats) -> Phase:
        return Phase(theta, *self.target.logp_and_grad(theta)[:2])

    def _adapt_step_size(self, turn: int) -> Phase:
        """Move, and steer the acceptance towards its target."""
        factor = math.exp((self._move() - ACCEPTANCE) * 1.5 / (turn + 2) ** 0.6)
        self.step_size = min(self.step_size * factor, LONGEST_STEP)
        return self.phase

    def _adapt_metric(self, thetas: Floats, grads: Floats) -> None:
        """To the metric under which the draws and their gradients scatter alike."""
        d = len(self.sqrt_cov)
        white_thetas = np.linalg.solve(self.sqrt_cov.T, (thetas - thetas.mean(axis=0)).T)
        white_grads = self.sqrt_cov @ (grads - grads.mean(axis=0)).T
        weight = 5 + d / 2  # of the old metric, in draws
        covariance, precision = (
            (x @ x.T + weight * np.eye(d)) / (len(thetas) + weight)
            for x in (white_thetas, white_grads)
        )
        chol = np.linalg.cholesky(covariance)
        eigenvalues, axes = np.linalg.eigh(chol.T @ precision @ chol)
        self.sqrt_cov = (chol @ axes * eigenvalues**-0.25).T @ self.sqrt_cov
        self.length = LENGTH * np.quantile(eigenvalues, 0.9) ** 0.25
