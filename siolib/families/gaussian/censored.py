"""The likelihood of a standard normal draw of which only an interval is known."""

import math

import numpy as np

from siolib.base.compute import compiled_in_place
from siolib.sampling.truncated_normal import EDGE, LOG_ROOT_2_PI, exact_tail, tail

FREE = -1.0  # the width that stands for the whole line
THIN = 1e-4  # a narrower interval counts as its middle, with a relative error below 1e-8
NARROW = 0.05


@compiled_in_place
def censored(start: float, width: float) -> tuple[float, float, float, float]:
    """For the interval from `start`, of this width: the log probability, its slope and minus its
    curvature in `start`, and the density at the far end over the probability.

    A thin interval gives its log density instead, without the width, and the last value is NaN.
    """
    if width == np.inf:
        log_mass, slope = tail(start)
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
        log_mass, slope = tail(start)
        return log_mass, slope, slope * (slope + start), 0.0
    near, far = (start, end) if start + end > 0 else (-end, -start)
    if width < NARROW:  # the table's error would show
        (log_near, near_slope), (log_far, far_slope) = exact_tail(near), exact_tail(far)
    else:
        (log_near, near_slope), (log_far, far_slope) = tail(near), tail(far)
    share = -math.expm1(log_far - log_near)
    at_near, at_far = -near_slope / share, -far_slope * (1 - share) / share
    at_start, at_end = (at_near, at_far) if start + end > 0 else (at_far, at_near)
    slope = at_end - at_start
    curvature = min(max(slope**2 + end * at_end - start * at_start, 0.0), 1.0)
    return log_near + math.log(share), slope, curvature, at_end
