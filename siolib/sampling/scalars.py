"""The one-dimensional laws that the cone moves draw from."""

import math

import numpy as np

from siolib.base.compute import compiled_in_place


@compiled_in_place
def normal_between(rng: np.random.Generator, low: float, high: float) -> float:
    """A standard normal draw within [low, high], by Robert's (1995) rejection rules."""
    sign = 1.0
    if -low > high:
        sign, low, high = -1.0, -high, -low
    nearest = max(low, 0.0)
    if (high - low) * max(nearest, 0.5) < 1.0:
        while True:
            t = low + (high - low) * rng.random()
            if (t - nearest) * (t + nearest) <= 2 * rng.standard_exponential():
                return sign * t
    if low < 0.3:
        while True:
            t = rng.standard_normal() if low < 0 else abs(rng.standard_normal())
            if low <= t <= high:
                return sign * t
    rate = (low + math.sqrt(low * low + 4)) / 2
    while True:
        t = low + rng.standard_exponential() / rate
        if t <= high and (t - rate) ** 2 <= 2 * rng.standard_exponential():
            return sign * t


@compiled_in_place
def log_normal_tail(low: float) -> float:
    """log P(N(0, 1) > low)."""
    if low < 35.0:
        return math.log(math.erfc(low / math.sqrt(2)) / 2)
    correction = math.log1p(-1 / low**2 + 3 / low**4)
    return -low * low / 2 - math.log(low * math.sqrt(2 * math.pi)) + correction


@compiled_in_place
def radius(rng: np.random.Generator, n: int, s: float) -> float:
    """A draw from r^(n-1) exp(ρr - sr²/2), where s = ρ + n - 1 puts the mode at 1."""
    while True:
        r = 1 + rng.standard_normal() / math.sqrt(s)
        if r > 0 and (n - 1) * (r - 1 - math.log(r)) <= rng.standard_exponential():
            return r
