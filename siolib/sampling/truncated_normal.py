"""Draws from a truncated standard normal, and the normal law's log tail and its inverse.

Tables of cubics are several times quicker than erfc and log, which would take most of a step's
time. Their errors are below 1e-9, and 1e-6 in a draw.
"""

import math

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from siolib.base.arrays import Floats, Rng
from siolib.base.compute import compiled_in_place, compiled_into_callers
from siolib.sampling.splines import cubic_table, look_up

LOG_ROOT_2_PI = math.log(2 * math.pi) / 2
EDGE = 8.5  # further below, the tail is 1 to the last digit
DEEPEST = 40.0  # the largest √(-2 log tail) that is inverted
UNSEEN = 1e-10  # a mass too small for the tables
SPAN, RARE = 32.0, 1 / 128  # probabilities from RARE to 1 - RARE are spread over SPAN units
THIN = 1e-4  # a narrower interval counts as its middle, with a relative error below 1e-8
NARROW = 0.05  # in a narrower interval, the tables' error would show


def _density(x: Floats, log_scale: Floats | float = 0.0) -> Floats:
    return np.exp(-(x**2) / 2 - LOG_ROOT_2_PI - log_scale)


TAIL = cubic_table(-EDGE, EDGE, lambda x: (log_ndtr(-x), -_density(x, log_ndtr(-x))))
POINT = cubic_table(
    1, DEEPEST, lambda d: (x := -ndtri_exp(-d * d / 2), d / _density(x, -d * d / 2))
)
MASS = cubic_table(-EDGE, EDGE, lambda x: (ndtr(-x), -_density(x)))
QUANTILE = cubic_table(
    RARE * SPAN, (1 - RARE) * SPAN, lambda p: (x := -ndtri(p / SPAN), -1 / SPAN / _density(x))
)


@compiled_in_place
def normal_between(rng: Rng, low: float, high: float) -> float:
    """A standard normal draw within [low, high], by Robert's (1995) rejection rules."""
    sign = 1.0
    if -low > high:
        sign = -1.0
        low, high = -high, -low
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
def exact_tail(x: float) -> tuple[float, float]:
    """log P(N(0, 1) > x), and its slope."""
    log_density = -x * x / 2 - LOG_ROOT_2_PI
    if x < 35.0:
        log_mass = math.log(math.erfc(x / math.sqrt(2)) / 2)
    else:
        log_mass = log_density + math.log((1 - 1 / x**2 + 3 / x**4) / x)
    return log_mass, -math.exp(log_density - log_mass)


@compiled_in_place
def tail(x: float) -> tuple[float, float]:
    """`exact_tail`, from a table."""
    return look_up(TAIL, max(x, -EDGE) + EDGE) if x < EDGE else exact_tail(x)


@compiled_in_place
def censored(start: float, width: float) -> tuple[float, float, float, float]:
    """For the interval from `start`, of this width: the log probability, its slope and minus its
    curvature in `start`, and the density at the far end over the probability.

    A thin interval gives its log density instead, without the width, and the last value is NaN.
    """
    if width == np.inf or (start < 0 and start + width > EDGE):  # the far end is out of reach
        log_mass, slope = tail(start)
        return log_mass, slope, slope * (slope + start), 0.0
    return _two_sided(start, width)


@compiled_in_place
def _two_sided(start: float, width: float) -> tuple[float, float, float, float]:
    end = start + width
    if width < THIN:
        middle = (start + end) / 2
        return -(middle**2) / 2 - LOG_ROOT_2_PI, -middle, 1.0, np.nan
    near, far = (start, end) if start + end > 0 else (-end, -start)
    log_near, near_slope = exact_tail(near) if width < NARROW else tail(near)
    log_far, far_slope = exact_tail(far) if width < NARROW else tail(far)
    share = -math.expm1(log_far - log_near)
    at_near = -near_slope / share
    at_far = -far_slope * (1 - share) / share
    at_start, at_end = (at_near, at_far) if start + end > 0 else (at_far, at_near)
    slope = at_end - at_start
    curvature = min(max(slope**2 + end * at_end - start * at_start, 0.0), 1.0)
    return log_near + math.log(share), slope, curvature, at_end


@compiled_in_place
def point_with_tail(log_mass: float) -> float:
    """The inverse of `tail`. It is NaN beyond the table."""
    is_below = log_mass > -math.log(2)
    rest = -math.expm1(log_mass) if is_below else 0.0
    depth = math.sqrt(-2 * (math.log(rest) if rest > 0 else log_mass))
    if not 1 <= depth < DEEPEST:
        return np.nan
    x, _ = look_up(POINT, depth - 1)
    return -x if is_below else x


@compiled_in_place
def quantile_above(low: float, share: float) -> tuple[float, float]:
    """The point that has this share of the mass above `low` above it, and that mass's log."""
    log_mass, _ = tail(low)
    mass = share * _mass_above(low)
    if RARE < mass < 1 - RARE:
        x = look_up(QUANTILE, (mass - RARE) * SPAN)[0]
    else:
        x = point_with_tail(log_mass + math.log(share))
    if math.isnan(x):  # so far out, the tail is exponential
        x = low - math.log(share) / low
    return max(x, low), log_mass


@compiled_into_callers
def quantile_between(low: float, high: float, share: float) -> tuple[float, float, float]:
    """A draw of a standard normal within [low, high], from a uniform `share`, and its moments.

    Inversion takes no longer than rejection, shares its work with the mean and the variance, and
    compiles far sooner. Where the mass is too small for the tables, the draw stands for its mean.
    """
    sign = math.copysign(1.0, low + high)  # the upper tail has the more digits
    near = min(sign * low, sign * high)
    far = max(sign * low, sign * high)
    above_near, near_slope = look_up(MASS, min(max(near, -EDGE), EDGE) + EDGE)
    above_far, far_slope = look_up(MASS, min(far, EDGE) + EDGE)
    mass = above_near - above_far
    if mass < UNSEEN:  # so thin, or so far out, that the density is exponential
        rate = max(near, 1.0)
        draw = sign * (near - math.log1p(share * math.expm1(rate * (near - far))) / rate)
        return draw, draw, 0.0
    above = above_far + share * mass
    if RARE < above < 1 - RARE:
        draw = look_up(QUANTILE, (above - RARE) * SPAN)[0]
    else:
        depth = math.sqrt(-2 * math.log(max(min(above, 1 - above), 1e-300)))
        draw = math.copysign(look_up(POINT, depth - 1)[0], 0.5 - above)
    mean = (far_slope - near_slope) / mass
    variance = 1 + (far * far_slope - near * near_slope) / mass - mean * mean
    return sign * min(max(draw, near), far), sign * mean, variance


@compiled_in_place
def normals_above(rng: Rng, lows: Floats, out: Floats) -> None:
    """A standard normal draw above each low, by inversion.

    Rejection would mispredict branches, and in separate short loops the draws overlap in time.
    """
    for j in range(len(lows)):
        out[j] = 1 - rng.random()
    for j in range(len(lows)):
        out[j] *= _mass_above(lows[j])
    _invert(rng, lows, out)


@compiled_in_place
def mirrored_above(rng: Rng, lows: Floats, now: Floats, out: Floats) -> None:
    """The opposite quantile to each of `now`, in the same laws. Doing it twice changes nothing."""
    for j in range(len(lows)):
        out[j] = min(max(_mass_above(lows[j]) - _mass_above(now[j]), UNSEEN), 1 - UNSEEN)
    _invert(rng, lows, out)


@compiled_in_place
def _invert(rng: Rng, lows: Floats, out: Floats) -> None:
    """Replace each tail's mass by its point. Beyond a low of 3 the point is drawn afresh."""
    for j in range(len(lows)):
        if RARE < out[j] < 1 - RARE:
            x = look_up(QUANTILE, (out[j] - RARE) * SPAN)[0]
        elif lows[j] < 3:
            x = point_with_tail(math.log(out[j]))
        else:
            x = normal_between(rng, lows[j], np.inf)
        out[j] = x if x > lows[j] else lows[j]


@compiled_in_place
def _mass_above(x: float) -> float:
    return look_up(MASS, min(max(x, -EDGE), EDGE) + EDGE)[0]
