"""The likelihood of a standard normal draw of which only an interval is known."""

import math

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import log_ndtr

from siolib.arrays import Floats
from siolib.compute import compiled_in_place
from siolib.posterior.scalars import log_normal_tail

FREE = -1.0  # the width that stands for the whole line
THIN = 1e-4  # a narrower interval counts as its middle, with a relative error below 1e-8
NARROW = 0.05
LOG_ROOT_2_PI = math.log(2 * math.pi) / 2
EDGE, KNOTS_PER_UNIT = 8.5, 64


def _tail_cubics() -> Floats:
    """log P(N(0, 1) > x) within 1e-10, as a cubic a step, which is far quicker than erfc."""
    x = np.arange(-EDGE * KNOTS_PER_UNIT, EDGE * KNOTS_PER_UNIT + 2) / KNOTS_PER_UNIT
    slope = -np.exp(-(x**2) / 2 - LOG_ROOT_2_PI - log_ndtr(-x))
    return CubicHermiteSpline(x, log_ndtr(-x), slope).c.T.copy()


CUBICS = _tail_cubics()


@compiled_in_place
def _exact_tail(start: float) -> tuple[float, float]:
    """log P(N(0, 1) > start), and its slope."""
    log_mass = log_normal_tail(start)
    return log_mass, -math.exp(-(start**2) / 2 - LOG_ROOT_2_PI - log_mass)


@compiled_in_place
def _tail(start: float) -> tuple[float, float]:
    if not start < EDGE:
        return _exact_tail(start)
    place = (max(start, -EDGE) + EDGE) * KNOTS_PER_UNIT
    knot = np.uint64(place)
    x = (place - knot) / KNOTS_PER_UNIT
    cubic, square, line = CUBICS[knot, 0], CUBICS[knot, 1], CUBICS[knot, 2]
    value = ((cubic * x + square) * x + line) * x + CUBICS[knot, 3]
    return value, (3 * cubic * x + 2 * square) * x + line


@compiled_in_place
def censored(start: float, width: float) -> tuple[float, float, float, float]:
    """For the interval from `start`, of this width: the log probability, its slope and minus its
    curvature in `start`, and the density at the far end over the probability.

    A thin interval gives its log density instead, without the width, and the last value is NaN.
    """
    if width == np.inf:
        log_mass, slope = _tail(start)
        return log_mass, slope, slope * (slope + start), 0.0
    return _two_sided(start, width)


@compiled_in_place
def _two_sided(start: float, width: float) -> tuple[float, float, float, float]:
    if width == FREE:
        return 0.0, 0.0, 0.0, 0.0
    end = start + width
    if width < THIN:
        middle = (start + end) / 2
        return -(middle**2) / 2 - LOG_ROOT_2_PI, -middle, 1.0, np.nan
    if start < 0 and end > EDGE:  # the far end is out of reach
        log_mass, slope = _tail(start)
        return log_mass, slope, slope * (slope + start), 0.0
    near, far = (start, end) if start + end > 0 else (-end, -start)
    if width < NARROW:  # the table's error would show
        (log_near, near_slope), (log_far, far_slope) = _exact_tail(near), _exact_tail(far)
    else:
        (log_near, near_slope), (log_far, far_slope) = _tail(near), _tail(far)
    share = -math.expm1(log_far - log_near)
    at_near, at_far = -near_slope / share, -far_slope * (1 - share) / share
    at_start, at_end = (at_near, at_far) if start + end > 0 else (at_far, at_near)
    slope = at_end - at_start
    curvature = min(max(slope**2 + end * at_end - start * at_start, 0.0), 1.0)
    return log_near + math.log(share), slope, curvature, at_end
