"""Small positive definite matrices, straight through LAPACK.

The checks in numpy's and scipy's wrappers would take several times as long as the arithmetic.
"""

from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from siolib.base.arrays import Bools, Floats


def root_of(matrix: Floats) -> Floats:
    """The lower Cholesky root. Only the lower half is read."""
    root, failed = dpotrf(matrix, lower=True)
    if failed:
        raise ArithmeticError("A covariance became singular; rescale the items or the covariates.")
    return root


def solved(root: Floats, values: Floats, transposed: bool = False) -> Floats:
    return dtrtrs(root, values, lower=True, trans=transposed)[0]


def inverse(matrix: Floats) -> Floats:
    half = solved(root_of(matrix), np.eye(len(matrix)))
    return half.T @ half


@cache
def lower_half(k: int) -> Bools:
    return np.tri(k, dtype=bool)


def normal(rng: np.random.Generator, information: Floats, force: Floats) -> Floats:
    """A draw from N(information⁻¹ force, information⁻¹)."""
    root = root_of(information)
    return solved(root, solved(root, force) + rng.standard_normal(len(force)), transposed=True)


def wishart(rng: np.random.Generator, scatter: Floats, count: int) -> Floats:
    """A draw from Wishart(count, scatter⁻¹), by Bartlett's decomposition."""
    k = len(scatter)
    bartlett = rng.standard_normal((k, k)) * lower_half(k)
    bartlett.flat[:: k + 1] = [rng.chisquare(count - j) ** 0.5 for j in range(k)]
    root = solved(root_of(scatter), bartlett, transposed=True)
    return root @ root.T
