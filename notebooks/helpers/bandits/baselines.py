"""The usual bandit policies, for comparison. Each plays a whole world, and returns its arms.

The linear ones fit a ridge regression on features f, with V = ridge I + Σ f f'.
"""

import math

import numpy as np

from helpers.bandits.worlds import World
from siolib.base.arrays import Floats, Ints, Seed, generator
from siolib.base.compute import compiled


def ucb1(world: World, *, alpha: float = 1.0) -> Ints:
    """Each arm once, and then the largest average + alpha sqrt(2 log t / n). UCB1 has alpha = 1."""
    return _ucb1(world.offers, world.rewards, float(alpha))


def lin_ucb(world: World, *, alpha: float = 1.0, ridge: float = 1.0, own: float = 0.0) -> Ints:
    """The largest estimate + alpha sqrt(f'V⁻¹f), on f = [x; own e], where e marks the arm."""
    cov = indicator_covariance(world.features, own) / ridge
    return _lin_ucb(world.offers, world.rewards, cov, float(alpha))


def lin_thompson(
    world: World, *, alpha: float = 1.0, ridge: float = 1.0, seed: Seed = None
) -> Ints:
    """The best arm under weights on x drawn around their estimate, with covariance alpha² V⁻¹."""
    shocks = alpha * generator(seed).standard_normal((len(world.offers), world.features.shape[1]))
    root = np.array(world.features / math.sqrt(ridge), order="C")
    return _lin_thompson(world.offers, world.rewards, root, shocks)


def indicator_covariance(x: Floats, own: float = 1.0) -> Floats:
    """(K, K) F F' for F = [x; own e]."""
    return x @ x.T + own**2 * np.eye(len(x))


@compiled
def observe(cov: Floats, estimate: Floats, arm: int, reward: float) -> None:
    """A step of ridge regression, in place, on every arm's estimate and on cov = F V⁻¹ F'."""
    row, total, miss = cov[arm].copy(), 1 + cov[arm, arm], reward - estimate[arm]
    for a in range(len(row)):
        gain = row[a] / total
        estimate[a] += gain * miss
        for b in range(len(row)):
            cov[a, b] -= gain * row[b]


@compiled
def _lin_ucb(offers: Ints, rewards: Floats, cov: Floats, alpha: float) -> Ints:
    arms, estimate = np.empty(len(offers), np.int64), np.zeros(len(cov))
    for t in range(len(offers)):
        best = -np.inf
        for a in offers[t]:
            index = estimate[a] + alpha * math.sqrt(abs(cov[a, a]))
            if index > best:
                best, arms[t] = index, a
        observe(cov, estimate, arms[t], rewards[t, arms[t]])
    return arms


@compiled
def _lin_thompson(offers: Ints, rewards: Floats, root: Floats, shocks: Floats) -> Ints:
    """`root` keeps root root' = F V⁻¹ F', by Potter's square-root form of the same step."""
    arms, estimate = np.empty(len(offers), np.int64), np.zeros(len(root))
    for t in range(len(offers)):
        best = -np.inf
        for a in offers[t]:
            index = estimate[a]
            for i in range(root.shape[1]):
                index += root[a, i] * shocks[t, i]
            if index > best:
                best, arms[t] = index, a
        row, total, miss = root[arms[t]].copy(), 1.0, rewards[t, arms[t]] - estimate[arms[t]]
        for i in range(len(row)):
            total += row[i] * row[i]
        shrink = 1 / (total + math.sqrt(total))
        for a in range(len(root)):
            along = 0.0
            for i in range(len(row)):
                along += root[a, i] * row[i]
            estimate[a] += along * (miss / total)
            for i in range(len(row)):
                root[a, i] -= along * shrink * row[i]
    return arms


@compiled
def _ucb1(offers: Ints, rewards: Floats, alpha: float) -> Ints:
    arms = np.empty(len(offers), np.int64)
    pulls, total = np.zeros(rewards.shape[1]), np.zeros(rewards.shape[1])
    for t in range(len(offers)):
        best, reach = -np.inf, alpha * math.sqrt(2 * math.log(t + 1))
        for a in offers[t]:
            index = total[a] / pulls[a] + reach / math.sqrt(pulls[a]) if pulls[a] else np.inf
            if index > best:
                best, arms[t] = index, a
        pulls[arms[t]] += 1
        total[arms[t]] += rewards[t, arms[t]]
    return arms
