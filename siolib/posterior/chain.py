"""One Markov chain: a sweep of the hidden objectives, then κ and μ given their sum."""

import math

import numpy as np

from siolib import vmf
from siolib.arrays import Floats, unit
from siolib.compute import compiled
from siolib.posterior.moves import sweep
from siolib.posterior.packing import PackedCones, starting_multipliers
from siolib.posterior.parameters import Prior, move_mu, next_kappa


class Chain:
    """The state of one chain. It starts at a random μ, with a κ low enough to leave it."""

    def __init__(self, rng: np.random.Generator, cones: PackedCones, prior: Prior) -> None:
        self.rng, self.cones, self.prior = rng, cones, prior
        self.lam = starting_multipliers(rng, cones)
        kappa = np.clip(cones.n * rng.uniform(0.1, 1), prior.low, prior.high)
        self.state = np.append(unit(rng.standard_normal(cones.n)), kappa)

    def advance(self, draws: int, thin: int) -> Floats:
        """(draws, n + 1): μ and then κ, after every `thin` sweeps."""
        out = np.empty((draws, len(self.state)))
        _advance(self.rng, self.cones, self.prior, self.lam, self.state, thin, out)
        return out


@compiled
def _advance(
    rng: np.random.Generator,
    cones: PackedCones,
    prior: Prior,
    lam: Floats,
    state: Floats,
    thin: int,
    out: Floats,
) -> None:
    n = cones.n
    mu, eta = state[:n], np.empty(n)
    for kept in range(len(out)):
        for _ in range(thin):
            kappa = state[n]
            for i in range(n):
                eta[i] = kappa * mu[i]
            total = sweep(rng, cones, lam, eta, kappa * vmf.mean_length(n, kappa))
            length = 0.0
            for i in range(n):
                length += total[i] ** 2
            length = math.sqrt(length)
            for i in range(n):
                total[i] /= length
            state[n] = next_kappa(rng, prior, kappa, n, len(lam), length)
            move_mu(rng, mu, total, state[n] * length)
        for i in range(n + 1):
            out[kept, i] = state[i]
