"""Hamiltonian Monte Carlo (HMC) on EP's likelihood, for a posterior that is far from normal.

All chains move in step, so one evaluation serves them all, and they share what the warm-up learns.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.ep.laplace import Laplace
from siolib.ep.target import Target

WINDOWS = 10, 15, 25, 40  # of the warm-up, after each of which the metric is made afresh
SETTLING = 10  # trajectories after the last
WARM_UP = sum(WINDOWS) + SETTLING
ACCEPTANCE = 0.9  # with longer steps, a chain would stick where the posterior narrows
MOST_LEAPFROGS, LONGEST_STEP = 32, 1.2
LENGTH = 2.5  # of a trajectory, in standard deviations


class Hamiltonian:
    """The chains, after their warm-up."""

    def __init__(self, rng: Rng, target: Target, normal: Laplace, chains: int) -> None:
        self.rng, self.target, self.root = rng, target, normal.root
        d = len(normal.mode)
        self.theta = normal.mode + 0.3 * rng.standard_normal((chains, d)) @ self.root
        self.logp, self.gradient, _ = target.density(self.theta)
        self.step, self.length = 0.3, LENGTH
        for window in WINDOWS:
            thetas, gradients = [], []
            for turn in range(window):
                self._adapt(turn)
                thetas.append(self.theta)
                gradients.append(self.gradient)
            self._reshape(np.vstack(thetas), np.vstack(gradients))
        for turn in range(10, 10 + SETTLING):
            self._adapt(turn)

    def draws(self, count: int) -> Floats:
        """(chains, count, d)"""
        found = []
        for _ in range(count):
            self._move()
            found.append(self.theta)
        return np.stack(found, axis=1)

    def _adapt(self, turn: int) -> None:
        self.step *= math.exp((self._move() - ACCEPTANCE) * 1.5 / (turn + 2) ** 0.6)
        self.step = min(self.step, LONGEST_STEP)

    def _move(self) -> float:
        """One trajectory of each chain. Returns the mean chance of acceptance."""
        rng, root = self.rng, self.root
        step = self.step * rng.uniform(0.6, 1.2)
        leapfrogs = min(math.ceil(self.length * rng.uniform(0.6, 1.2) / step), MOST_LEAPFROGS)
        theta, gradient, momentum = self.theta, self.gradient, rng.standard_normal(self.theta.shape)
        energy = np.sum(momentum**2, axis=1) / 2 - self.logp
        # With these in place of the step, a trajectory under the normal law itself is exact.
        kick, drift = math.tan(step / 2), math.sin(step)
        for _ in range(leapfrogs):
            momentum = momentum + kick * gradient @ root.T
            theta = theta + drift * momentum @ root
            logp, gradient, _ = self.target.density(theta)
            momentum = momentum + kick * gradient @ root.T
        chances = np.exp(np.minimum(energy + logp - np.sum(momentum**2, axis=1) / 2, 0.0))
        is_kept = rng.random(len(theta)) < chances
        self.logp = np.where(is_kept, logp, self.logp)
        self.theta = np.where(is_kept[:, None], theta, self.theta)
        self.gradient = np.where(is_kept[:, None], gradient, self.gradient)
        return float(chances.mean())

    def _reshape(self, thetas: Floats, gradients: Floats) -> None:
        """To the metric under which the draws and their gradients scatter alike."""
        d = len(self.root)
        white = np.linalg.solve(self.root.T, (thetas - thetas.mean(axis=0)).T)
        pulls = self.root @ (gradients - gradients.mean(axis=0)).T
        weight = 5 + d / 2  # of the old metric, in draws
        spread, stiffness = (
            (x @ x.T + weight * np.eye(d)) / (len(thetas) + weight) for x in (white, pulls)
        )
        lower = np.linalg.cholesky(spread)
        sizes, axes = np.linalg.eigh(lower.T @ stiffness @ lower)
        self.root = (lower @ axes * sizes**-0.25).T @ self.root
        self.length = LENGTH * np.quantile(sizes, 0.9) ** 0.25
