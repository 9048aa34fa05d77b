"""One Markov chain: a sweep of the hidden objectives, then κ and μ given their sum."""

import math
from typing import NamedTuple

import numpy as np

from siolib import vmf
from siolib.arrays import Floats, as_floats, unit
from siolib.compute import compiled
from siolib.errors import InputError
from siolib.posterior.moves import sweep
from siolib.posterior.packing import PackedCones, starting_multipliers


class Prior(NamedTuple):
    """μ is uniform on the sphere. κ is uniform on (low, high), or log κ is."""

    low: float
    high: float
    uniform: bool

    @classmethod
    def of(cls, kappa_bounds: tuple[float, float] | None, n: int) -> "Prior":
        if kappa_bounds is None:
            return cls(0.1, 1000.0 * n, False)  # c strays about sqrt(n/κ) radians from μ
        bounds = as_floats(kappa_bounds, "kappa_bounds")
        if bounds.shape != (2,) or not 0 <= bounds[0] < bounds[1] < np.inf:
            raise InputError(
                f"kappa_bounds must be (low, high) with 0 <= low < high, not {kappa_bounds!r}."
            )
        return cls(float(bounds[0]), float(bounds[1]), True)

    def cdf(self, kappa: Floats) -> Floats:
        if self.uniform:
            return (kappa - self.low) / (self.high - self.low)
        return np.log(kappa / self.low) / math.log(self.high / self.low)

    def __str__(self) -> str:
        law = "uniform" if self.uniform else "log-uniform"
        return f"{law} on ({self.low:g}, {self.high:g})"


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
            state[n] = draw_kappa(rng, prior, kappa, n, len(lam), length)
            vmf.draw(rng, total, state[n] * length, mu)
        for i in range(n + 1):
            out[kept, i] = state[i]


@compiled
def _log_conditional(log_kappa: float, prior: Prior, n: int, T: int, length: float) -> float:
    """log p(log κ | the objectives) with μ integrated out: prior times C_n(κ)^T / C_n(κ|S|)."""
    kappa = math.exp(log_kappa)
    if not prior.low <= kappa <= prior.high:
        return -np.inf
    evidence = T * vmf.log_peak(n, kappa) - vmf.log_peak(n, kappa * length) - kappa * (T - length)
    return evidence + (log_kappa if prior.uniform else 0.0)


@compiled
def draw_kappa(
    rng: np.random.Generator, prior: Prior, kappa: float, n: int, T: int, length: float
) -> float:
    """A slice-sampling step in log κ (Neal 2003), given the length |S| of the objectives' sum."""
    current = math.log(kappa)
    level = _log_conditional(current, prior, n, T, length) - rng.standard_exponential()
    width = min(4 * math.sqrt(n / T), 2.0)
    left = current - width * rng.random()
    right = left + width
    while _log_conditional(left, prior, n, T, length) > level:
        left -= width
    while _log_conditional(right, prior, n, T, length) > level:
        right += width
    while right - left > 1e-15 * (1 + abs(current)):
        proposal = left + (right - left) * rng.random()
        if _log_conditional(proposal, prior, n, T, length) > level:
            return math.exp(proposal)
        if proposal < current:
            left = proposal
        else:
            right = proposal
    return kappa
