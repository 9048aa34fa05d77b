"""Signs that decisions came from an integer program, which siolib does not model."""

import numpy as np

from siolib.base.arrays import Bools, Floats
from siolib.cones.batch import Cones
from siolib.solvers.matrices import Matrix, dense, once

LOOKS_INTEGER = (
    "Every quantity is a whole number and some decisions leave a resource unused, as in a "
    "knapsack. Integer programs are not modelled: the unused amount is read as a sign that "
    "nothing else was worth having, not that nothing else fitted."
)


def looks_integer(cones: Cones, x: Floats) -> bool:
    """Whole quantities, beside a slack resource that a fraction of an item could have used."""
    if np.any(x != np.round(x)):
        return False
    A, b, _, _, _, upper = cones.constraints
    slack = ~cones.active[:, : b.shape[1]] & np.isfinite(b)
    return any(
        _could_bind(once(A), int(row), b[:, row], upper)[slack[:, row]].any()
        for row in np.flatnonzero(slack.any(axis=0))
    )


def _could_bind(A: Matrix, row: int, b: Floats, upper: Floats) -> Bools:
    """(T,) Is this row a resource that can run out, other than a whole limit on a count?"""
    use = dense(A[[row]]) if A.ndim == 2 else A[:, row]
    used = np.flatnonzero(use.any(axis=0))
    use, upper = use[:, used], upper[:, used]
    can_bind = (use * np.where(use > 0, upper, 0.0)).sum(axis=1) > b
    # A whole limit on a count has whole vertices by itself.
    price = use.max(axis=1, initial=0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        is_count = np.all((use == 0) | (price[:, None] == use), axis=1) & (b / price % 1 == 0)
    return can_bind & np.all(use >= 0, axis=1) & ~is_count
