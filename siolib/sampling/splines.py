"""Tables of cubics, from which compiled kernels read a smooth function and its slope."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from siolib.base.arrays import Floats
from siolib.base.compute import compiled_for_sums

KNOTS_PER_UNIT = 64


def cubic_table(
    low: float, high: float, curve: Callable[[Floats], tuple[Floats, Floats]]
) -> Floats:
    """From a function's values and slopes at the knots."""
    x = np.arange(low * KNOTS_PER_UNIT, high * KNOTS_PER_UNIT + 2) / KNOTS_PER_UNIT
    return CubicHermiteSpline(x, *curve(x)).c.T.copy()


@compiled_for_sums
def look_up(cubics: Floats, offset: float) -> tuple[float, float]:
    """The value and the slope, at this offset from the table's low end."""
    whole = int(offset * KNOTS_PER_UNIT)  # converting to and from a signed integer is quicker
    knot = np.uint64(whole)
    x = offset - whole / KNOTS_PER_UNIT
    cubic, square, line = cubics[knot, 0], cubics[knot, 1], cubics[knot, 2]
    value = ((cubic * x + square) * x + line) * x + cubics[knot, 3]
    return value, (3 * cubic * x + 2 * square) * x + line
