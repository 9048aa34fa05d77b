"""The normal law's log tail and its inverse, from tables of cubics. Their errors are below 1e-9.

That is several times quicker than erfc and log, which would take most of a step's time.
"""

import math

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.special import log_ndtr, ndtri_exp

from siolib.arrays import Floats
from siolib.compute import compiled_in_place
from siolib.posterior.scalars import log_normal_tail

LOG_ROOT_2_PI = math.log(2 * math.pi) / 2
EDGE = 8.5  # further below, the tail is 1 to the last digit
DEEPEST = 40.0  # the largest √(-2 log tail) that is inverted
KNOTS_PER_UNIT = 64


def _cubics() -> tuple[Floats, Floats]:
    def hazard(x: Floats) -> Floats:
        return np.exp(-(x**2) / 2 - LOG_ROOT_2_PI - log_ndtr(-x))

    def knots(low: float, high: float) -> Floats:
        return np.arange(low * KNOTS_PER_UNIT, high * KNOTS_PER_UNIT + 2) / KNOTS_PER_UNIT

    x, depth = knots(-EDGE, EDGE), knots(1, DEEPEST)
    point = -ndtri_exp(-(depth**2) / 2)
    tail = CubicHermiteSpline(x, log_ndtr(-x), -hazard(x))
    return tail.c.T.copy(), CubicHermiteSpline(depth, point, depth / hazard(point)).c.T.copy()


TAIL, POINT = _cubics()


@compiled_in_place
def exact_tail(x: float) -> tuple[float, float]:
    """log P(N(0, 1) > x), and its slope."""
    log_mass = log_normal_tail(x)
    return log_mass, -math.exp(-(x**2) / 2 - LOG_ROOT_2_PI - log_mass)


@compiled_in_place
def tail(x: float) -> tuple[float, float]:
    return _look_up(TAIL, max(x, -EDGE) + EDGE) if x < EDGE else exact_tail(x)


@compiled_in_place
def point_with_tail(log_mass: float) -> tuple[float, float]:
    """The inverse of `tail`, with the log tail's slope there. NaN beyond the table."""
    is_below = log_mass > -math.log(2)
    rest = -math.expm1(log_mass) if is_below else 0.0
    depth = math.sqrt(-2 * (math.log(rest) if rest > 0 else log_mass))
    if not 1 <= depth < DEEPEST:
        return np.nan, np.nan
    x, rate = _look_up(POINT, depth - 1)
    return (-x, -depth / rate * rest / (1 - rest)) if is_below else (x, -depth / rate)


@compiled_in_place
def _look_up(cubics: Floats, offset: float) -> tuple[float, float]:
    knot = np.uint64(offset * KNOTS_PER_UNIT)
    x = offset - knot / KNOTS_PER_UNIT
    cubic, square, line = cubics[knot, 0], cubics[knot, 1], cubics[knot, 2]
    value = ((cubic * x + square) * x + line) * x + cubics[knot, 3]
    return value, (3 * cubic * x + 2 * square) * x + line
