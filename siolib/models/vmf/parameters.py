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

MIRROR_SHARE = 0.85  # the other steps of κ are slice steps, which change its distance from the mode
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


@compiled_in_place
def next_kappa(rng: Rng, prior: Prior, kappa: float, n: int, T: int, length: float) -> float:
    """A step of κ with μ integrated out, given the length |S|."""
    current = math.log(kappa)
    level = _log_conditional(current, prior, n, T, length) - rng.standard_exponential()
    mode = _log_mode(prior, n, T, length)
    if rng.random() < MIRROR_SHARE and not math.isnan(mode):
        mirrored = 2 * mode - current
        accepted = _log_conditional(mirrored, prior, n, T, length) > level
        return math.exp(mirrored) if accepted else kappa

    # Slice sampling in log κ (Neal 2003).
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


@compiled_in_place
def move_mu(rng: Rng, mu: Floats, axis: Floats, concentration: float) -> None:
    """A step of μ, in place, under vMF(axis, concentration).

    Its angle from the axis is drawn afresh. Its bearing about the axis is uniform and independent
    of that angle, so any rule that treats all bearings alike will do: this one nearly reverses it.
    """
    along, squares = 0.0, 1e-300
    for i in range(len(mu)):
        along += mu[i] * axis[i]
    for i in range(len(mu)):
        mu[i] -= along * axis[i]
        squares += mu[i] * mu[i]
    for i in range(len(mu)):
        mu[i] *= -LEAN * math.sqrt(len(mu) / squares)
    vmf.draw(rng, axis, concentration, mu)


@compiled_in_place
def _log_conditional(log_kappa: float, prior: Prior, n: int, T: int, length: float) -> float:
    """log p(log κ | S), up to a constant: the prior times C_n(κ)^T / C_n(κ|S|)."""
    kappa = math.exp(log_kappa)
    if not prior.low <= kappa <= prior.high:
        return -np.inf
    evidence = T * vmf.log_peak(n, kappa) - vmf.log_peak(n, kappa * length) - kappa * (T - length)
    return evidence + (log_kappa if prior.uniform else 0.0)


@compiled_in_place
def _log_mode(prior: Prior, n: int, T: int, length: float) -> float:
    """Where the conditional of log κ peaks, by bisection; NaN at an end of the prior."""
    low, high = math.log(max(prior.low, 1e-6 * prior.high)), math.log(prior.high)
    left, right = low, high
    while right - left > 1e-4:
        middle = (left + right) / 2
        ahead = _log_conditional(middle + 1e-5, prior, n, T, length)
        if ahead > _log_conditional(middle, prior, n, T, length):
            left = middle
        else:
            right = middle
    return (left + right) / 2 if low < left and right < high else np.nan
