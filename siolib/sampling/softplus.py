"""A smooth map from the whole line onto the values above a floor, for Hamiltonian Monte Carlo.

A free w gives y = w + push / SHARPNESS, where push = softplus(SHARPNESS (floor - w)), and the log
of its Jacobian is -push. If y is a standard normal that is truncated at the floor, then w is nearly
normal wherever the floor lies. So holding w is much like holding y's quantile, and far cheaper.
"""

from typing import Any

import numpy as np
from numpy import single

from siolib.base.arrays import Floats
from siolib.base.compute import compiled_for_sums

SHARPNESS = single(1.4)
EXP_SERIES = (1 / np.cumprod(np.arange(1, 7)))[::-1].astype(single)
LOG_SERIES = (2 / np.arange(11, 0, -2)).astype(single)


@compiled_for_sums
def softplus(x: Any) -> tuple[Any, Any]:
    """log(1 + exp(x)) and its slope, to 1e-6, by series that vectorise in either precision."""
    u, one = abs(x) * single(1 / 16), single(1)
    total = u * single(0)
    for term in EXP_SERIES:
        total = (total + term) * u
    big = total + one
    for _ in range(4):
        big *= big
    v, small, rest = one / (big + big + one), one / (big + one), total * single(0)
    for term in LOG_SERIES:  # of 2 atanh(v)
        rest = rest * v * v + term
    return max(x, single(0)) + rest * v, one - small if x > 0 else small


def free_of(y: Floats, slack: Floats) -> Floats:
    """The w of a y that is this far above its floor."""
    return y + np.log(-np.expm1(-SHARPNESS * np.maximum(slack, 1e-100))) / SHARPNESS
