"""Linear algebra for compiled kernels. It works in place, allocates nothing and never raises."""

import math

from siolib.base.arrays import Floats
from siolib.base.compute import compiled_in_place, compiled_into_callers


@compiled_into_callers
def dot(a: Floats, b: Floats) -> float:
    """Over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@compiled_into_callers
def add_scaled(target: Floats, vector: Floats, amount: float) -> None:
    """target += amount * vector, over the length of `vector`."""
    for i in range(len(vector)):
        target[i] += amount * vector[i]


@compiled_into_callers
def set_length(vector: Floats, length: float) -> float:
    """Scale the vector to this length, and return the factor."""
    factor = length / math.sqrt(dot(vector, vector))
    for i in range(len(vector)):
        vector[i] *= factor
    return factor


@compiled_in_place
def factorise(matrix: Floats, if_singular: float) -> None:
    """Replace a matrix by its lower Cholesky factor. Only the lower half is read.

    A row that repeats earlier ones gets the pivot `if_singular`. NaN spoils all that follows, so
    that a proposal is rejected. Infinity leaves the row out.
    """
    for i, row in enumerate(matrix):
        for j in range(i):
            row[j] = (row[j] - dot(row[:j], matrix[j])) / matrix[j, j]
            matrix[j, i] = 0.0
        rest = row[i] - dot(row[:i], row)
        row[i] = math.sqrt(rest) if rest > 1e-15 * row[i] else if_singular


@compiled_in_place
def substitute(chol: Floats, vector: Floats) -> None:
    """Replace the vector by chol⁻¹ vector."""
    for i, row in enumerate(chol):
        vector[i] = (vector[i] - dot(row[:i], vector)) / row[i]


@compiled_in_place
def back_substitute(chol: Floats, vector: Floats) -> None:
    """Replace the vector by chol⁻ᵀ vector."""
    for i in range(len(vector) - 1, -1, -1):
        vector[i] /= chol[i, i]
        add_scaled(vector, chol[i, :i], -vector[i])
