"""The prior, and the step of κ and μ given the sum S of the T hidden objectives.

A plain Gibbs step would land near the values that produced S. These steps are over-relaxed: they
tend to the far side of the conditional law, which they leave exactly invariant.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Rng, as_floats
from siolib.base.compute import compiled_in_place
from siolib.base.errors import InputError
from siolib.sampling.linalg import add_scaled, dot, set_length

MIRROR_SHARE = 0.85  # the other steps of κ are slice steps, which change its distance from the mode
BRACKET = 20.0  # of a slice step, in log κ
LEAN = 2.0  # μ's new bearing from S has a correlation of about -0.9 with its old one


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

    @property
    def about(self) -> str:
        return f"kappa's prior is {self}"

    def __str__(self) -> str:
        law = "uniform" if self.uniform else "log-uniform"
        return f"{law} on ({self.low:g}, {self.high:g})"


Given = tuple[Prior, int, int, float]  # what the law of κ depends on: its prior, n, T and |S|


@compiled_in_place
def move_parameters(rng: Rng, prior: Prior, state: Floats, total: Floats, T: int) -> None:
    """A step of `state`, μ and then κ, in place. `total` is S, and is overwritten."""
    n = len(total)
    length = 1 / set_length(total, 1.0)
    state[n] = math.exp(_next_log_kappa(rng, math.log(state[n]), (prior, n, T, length)))
    move_mu(rng, state[:n], total, state[n] * length)


@compiled_in_place
def move_mu(rng: Rng, mu: Floats, axis: Floats, concentration: float) -> None:
    """A step of μ, in place, under vMF(axis, concentration).

    Its angle from the axis is drawn afresh. Its bearing about the axis is uniform and independent
    of that angle, so any rule that treats all bearings alike will do: this one nearly reverses it.
    """
    add_scaled(mu, axis, -dot(mu, axis))
    if dot(mu, mu):
        set_length(mu, -LEAN * math.sqrt(len(mu)))
    vmf.draw(rng, axis, concentration, mu)


@compiled_in_place
def _next_log_kappa(rng: Rng, current: float, given: Given) -> float:
    """A step with μ integrated out."""
    level = _log_conditional(current, given) - rng.standard_exponential()
    mirrored = 2 * _log_mode(given) - current
    if rng.random() < MIRROR_SHARE and not math.isnan(mirrored):
        return mirrored if _log_conditional(mirrored, given) > level else current

    # Slice sampling (Neal 2003), from a bracket so wide that it needs no stepping out.
    left = current - BRACKET * rng.random()
    right = left + BRACKET
    while right - left > 1e-15 * (1 + abs(current)):
        proposal = left + (right - left) * rng.random()
        if _log_conditional(proposal, given) > level:
            return proposal
        left, right = (proposal, right) if proposal < current else (left, proposal)
    return current


@compiled_in_place
def _log_conditional(log_kappa: float, given: Given) -> float:
    """log p(log κ | S), up to a constant: the prior times C_n(κ)^T / C_n(κ|S|)."""
    prior, n, T, length = given
    kappa = math.exp(log_kappa)
    if not prior.low <= kappa <= prior.high:
        return -np.inf
    evidence = T * vmf.log_peak(n, kappa) - vmf.log_peak(n, kappa * length) - kappa * (T - length)
    return evidence + prior.uniform * log_kappa


@compiled_in_place
def _log_mode(given: Given) -> float:
    """Where the conditional of log κ peaks, by bisection; NaN at an end of the prior."""
    prior = given[0]
    left = low = math.log(max(prior.low, 1e-6 * prior.high))
    right = high = math.log(prior.high)
    while right - left > 1e-4:
        middle = (left + right) / 2
        is_rising = _log_conditional(middle + 1e-5, given) > _log_conditional(middle, given)
        left, right = (middle, right) if is_rising else (left, middle)
    return (left + right) / 2 if low < left and right < high else np.nan
