"""The middle of the set of objectives that explain the same decisions.

Any point of that set fits the data equally well, and its middle predicts best. The plain analytic
centre is pushed aside by thousands of redundant rows, so a row's weight grows with its leverage,
which leads towards the centre of the largest ellipsoid within the set.
"""

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.facets import row_arrays

MOST_STEPS = 80
DAMPING = 0.25  # weights that took their whole step would swing to and fro for ever
# For each item, shared evenly by all rows. Leverage, which adds 1, would rest on too few alone.
SPREAD_WEIGHT = 3.0


def centre(rows: csr_array, c: Floats) -> Floats:
    """The centre of {c: rows @ c > 0}, from a unit vector c inside it.

    Newton's method maximises Σ w log(v·c) - |c|²/2, whose last term settles what no row bounds.
    """
    n, count = len(c), rows.shape[0]
    arrays = row_arrays(rows)
    c, weight = c * np.sqrt(n), np.full(count, n / count)
    for _ in range(MOST_STEPS):
        slack, hessian = rows @ c, np.eye(n)
        _add_squares(*arrays, weight / slack**2, hessian)
        hessian += 1e-13 * np.diag(hessian.diagonal())  # a start at the very edge is near singular
        inverse = np.linalg.inv(hessian).astype(float)
        step = inverse @ (rows.T @ (weight / slack) - c)
        change = rows @ step / slack
        c = c + step / max(-2 * change.min(), 1)  # no row loses more than half its slack
        if np.abs(change).max() < 0.02:
            break
        reach = np.zeros(count)
        _add_forms(*arrays, inverse, reach)
        wanted = weight * np.maximum(reach, 0) / slack**2 + SPREAD_WEIGHT * n / count
        weight += DAMPING * (wanted - weight)
    return unit(c)


@compiled_in_place
def _add_squares(entries: Ints, item: Ints, value: Floats, weight: Floats, total: Floats) -> None:
    """total += Σ weight v v'."""
    for row in range(len(weight)):
        for e in range(entries[row], entries[row + 1]):
            for f in range(entries[row], entries[row + 1]):
                total[item[e], item[f]] += weight[row] * value[e] * value[f]


@compiled_in_place
def _add_forms(entries: Ints, item: Ints, value: Floats, matrix: Floats, forms: Floats) -> None:
    """forms += v' matrix v for each row v."""
    for row in range(len(forms)):
        for e in range(entries[row], entries[row + 1]):
            for f in range(entries[row], entries[row + 1]):
                forms[row] += matrix[item[e], item[f]] * value[e] * value[f]
