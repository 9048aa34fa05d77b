"""The coordinates in which the Gaussian family is sampled: natural units, less what is unseen."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats
from siolib.decisions.observations import Observations

PROGRAMS_AVERAGED, ENTRIES_AVERAGED = 2000, 10_000_000


class Space(NamedTuple):
    """An objective z (n) has the k coordinates z @ inward, and y has the objective outward @ y."""

    inward: Floats  # (n, k)
    outward: Floats  # (n, k)

    @classmethod
    def of(cls, seen: Floats, units: Floats) -> "Space":
        """`seen` is a basis for z / units."""
        return cls(seen / units[:, None], seen * units[:, None])


def natural_units(data: Observations) -> Floats:
    """(n,) Each item's typical use of the resources that all items use, such as its price.

    The prior is on c / units, so it makes no difference whether an item is in grams or tonnes.
    A shared equality comes first: under one balance of megawatts, all items have one unit.
    """
    constraints, (T, n) = data.cones().constraints, data.x.shape
    fitting = 1 + ENTRIES_AVERAGED // (1 + constraints.row_count * n)
    some = slice(None, None, -(-T // min(PROGRAMS_AVERAGED, fitting)))
    varies = data.programs.varies[some, None]
    A_ub, _, A_eq, *_ = constraints.densified().repeated(T, n).take(some)
    for A in (A_eq, A_ub):
        is_resource = np.all((A > 0) | ~varies, axis=2) | np.all((A < 0) | ~varies, axis=2)
        if (used := is_resource[..., None] & varies).any():
            logs, units = np.log(np.abs(np.where(used, A, 1.0))), np.zeros(A.shape[2])
            for _ in range(20):  # with items missing, a row's size depends on the units
                sizes = _mean(logs - units, used, 2)
                units = _mean(logs - sizes[..., None], used, (0, 1))
            return np.exp(units - units.mean())
    return np.ones(n)


def _mean(values: Floats, where: np.ndarray, axis: int | tuple[int, int]) -> Floats:
    return np.sum(values, axis=axis, where=where) / np.maximum(where.sum(axis=axis), 1)
