"""The usual bandit policies, for comparison. Each plays a whole world, and returns its arms."""

import math
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np

from siolib.arrays import Floats, Ints, Seed, generator
from siolib.bandit.worlds import World
from siolib.compute import compiled


def ucb1(world: World, *, alpha: float = 1.0) -> Ints:
    """Each arm once, and then the largest average + alpha sqrt(2 log t / n). UCB1 has alpha = 1."""
    return _ucb1(world.offers, world.rewards, float(alpha))


def lin_ucb(world: World, features: Floats, *, alpha: float = 1.0, ridge: float = 1.0) -> Ints:
    """The largest ridge estimate + alpha sqrt(f' V⁻¹ f), with V = ridge I + Σ f f'."""
    shocks = np.empty((0, features.shape[1]))
    return _linear(world.offers, world.rewards, _root(features, ridge), float(alpha), shocks)


def lin_thompson(
    world: World, features: Floats, *, alpha: float = 1.0, ridge: float = 1.0, seed: Seed = None
) -> Ints:
    """The best arm under weights drawn around the ridge estimate, with covariance alpha² V⁻¹."""
    shocks = generator(seed).standard_normal((len(world.offers), features.shape[1]))
    return _linear(world.offers, world.rewards, _root(features, ridge), float(alpha), shocks)


def with_indicators(features: Floats) -> Floats:
    """[x; e]: each arm's features, and then a 1 in a column of its own."""
    return np.hstack([features, np.eye(len(features))])


def tune(
    policy: Callable[..., Ints], worlds: Iterable[World], **grid: Iterable[float]
) -> dict[str, float]:
    """The keywords, among all combinations, that give `policy` the least regret in these worlds."""
    settings = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    regrets = [[world.regret(policy(world, **own))[-1] for own in settings] for world in worlds]
    return settings[int(np.argmin(np.sum(regrets, axis=0)))]


def _root(features: Floats, ridge: float) -> Floats:
    return np.array(features / math.sqrt(ridge), order="C")


@compiled
def observe(root: Floats, estimate: Floats, arm: int, reward: float) -> None:
    """A step of ridge regression, in place, on every arm's estimate and on root root' = F V⁻¹ F'.

    This is Potter's square-root form of the rank-one update.
    """
    own, total, miss = root[arm].copy(), 1.0, reward - estimate[arm]
    for i in range(len(own)):
        total += own[i] * own[i]
    for a in range(len(root)):
        along = 0.0
        for i in range(len(own)):
            along += root[a, i] * own[i]
        estimate[a] += along * miss / total
        along /= total + math.sqrt(total)
        for i in range(len(own)):
            root[a, i] -= along * own[i]


@compiled
def _linear(offers: Ints, rewards: Floats, root: Floats, alpha: float, shocks: Floats) -> Ints:
    arms, estimate = np.empty(len(offers), np.int64), np.zeros(len(root))
    for t in range(len(offers)):
        best = -np.inf
        for a in offers[t]:
            bonus = 0.0
            for i in range(root.shape[1]):
                bonus += root[a, i] * (shocks[t, i] if len(shocks) else root[a, i])
            index = estimate[a] + alpha * (bonus if len(shocks) else math.sqrt(bonus))
            if index > best:
                best, arms[t] = index, a
        observe(root, estimate, arms[t], rewards[t, arms[t]])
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
