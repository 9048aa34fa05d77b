"""The supplement's confidence bounds and regret bounds, as corrected. They serve its proofs."""

import math

import numpy as np

from helpers.bandits.baselines import indicator_covariance, observe
from helpers.bandits.worlds import Truth
from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled


def radius(truth: Truth, rounds: int, xi: Floats | float | None = None) -> Floats:
    """b = ξ sqrt(D log(T + T²(L + 1))) + |(θ, Yϑ)|. By default ξ is the largest σ."""
    D, L = _sizes(truth)
    xi = truth.noise.max() if xi is None else xi
    weights = np.append(truth.theta, truth.mean - truth.features @ truth.theta)
    root = math.sqrt(D * math.log(rounds + rounds**2 * (L + 1)))
    return np.asarray(xi * root + np.linalg.norm(weights))


def needed_radii(truth: Truth, arms: Ints, scores: Floats) -> Floats:
    """(K,) the least b with which each arm's bounds would have held in every round."""
    return _needed(indicator_covariance(truth.features), truth.mean, arms, scores)


def upper_bound(truth: Truth, rounds: int, *, zeta: float, reward_range: float) -> float:
    """Theorem 1's bound for one truth; its average over the prior bounds the Bayesian regret."""
    D, L = _sizes(truth)
    widths = math.sqrt(2 * rounds * D * math.log(1 + rounds * (L + 1) / D))
    return (2 * zeta * float(radius(truth, rounds)) + reward_range) * widths + reward_range


def hard_gap(arms: int, rounds: int) -> float:
    """How far one unknown arm should lead the rest, under unit noise, to be hardest to find."""
    return (1 - 1 / arms) * math.sqrt(arms / rounds)


def lower_bound(arms: int, rounds: int) -> float:
    """The least Bayesian regret of any policy, when a uniformly random arm leads by `hard_gap`.

    By Pinsker's inequality the leader gets at most 1/K + (gap/2) sqrt(T/K) of the rounds.
    """
    return (1 - 1 / arms) ** 2 / 2 * math.sqrt(arms * rounds)


def _sizes(truth: Truth) -> tuple[int, float]:
    return sum(truth.features.shape), float((truth.features**2).sum(axis=1).max())


@compiled
def _needed(cov: Floats, mean: Floats, arms: Ints, scores: Floats) -> Floats:
    estimate, needed = np.zeros(len(cov)), np.zeros(len(cov))
    for t in range(len(arms)):
        for a in range(len(cov)):
            needed[a] = max(needed[a], abs(estimate[a] - mean[a]) / math.sqrt(cov[a, a]))
        observe(cov, estimate, arms[t], scores[t])
    return needed
