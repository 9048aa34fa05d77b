"""One step of Hamiltonian Monte Carlo (HMC), for one chain or for several in step."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Rng, unit


class Phase(NamedTuple):
    """A position (..., d), with its log density (...) and the gradient of that."""

    position: Floats
    logp: Any
    grad: Floats


def hmc_step(
    rng: Rng,
    evaluate: Callable[[Floats], Phase],
    start: Phase,
    root: Floats,
    step: float,
    leapfrogs: int,
    wall: Callable[[Floats], Floats] | None = None,
) -> tuple[Phase, Floats]:
    """Follow one trajectory, and accept it by Metropolis.

    Parameters
    ----------
    rng : Generator
    evaluate : callable
        The phase at a position. Its log density may be -inf or NaN, which is then refused.
    start : Phase
    root : ndarray of shape (k, d)
        Directions in which to move. At best, rootᵀ root is the target's covariance.
    step : float
        The length of a leapfrog, in radians of an orbit under that covariance.
    leapfrogs : int
    wall : callable, optional
        For one chain: the normal of the wall that a position with the log density -inf lies
        behind. The gradient must be 0 there. The trajectory bounces off it (Neal 2003, Section 7).

    Returns
    -------
    Phase
        The trajectory's end, or `start` where that is refused.
    ndarray
        The chance of acceptance.
    """
    # With these in place of the step, a trajectory under the normal law itself is exact.
    kick = math.tan(step / 2) * root.T
    drift = math.sin(step) * root
    momentum = rng.standard_normal((*np.shape(start.logp), len(root)))
    energy = np.vecdot(momentum, momentum) / 2 - start.logp
    end = start
    for _ in range(leapfrogs):
        momentum += end.grad @ kick
        end = evaluate(end.position + momentum @ drift)
        if wall and end.logp == -np.inf:
            normal = unit(root @ wall(end.position))
            momentum -= 2 * (normal @ momentum) * normal
        momentum += end.grad @ kick
    gain = energy + end.logp - np.vecdot(momentum, momentum) / 2
    chance = np.fmax(np.exp(np.minimum(gain, 0.0)), 0.0)
    is_kept = rng.random(chance.shape) < chance
    pairs = zip(end, start, strict=True)
    return Phase(*(np.where(is_kept, new.T, old.T).T for new, old in pairs)), chance
