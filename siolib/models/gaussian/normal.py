"""Draws from normal and Wishart laws, given their precisions.

Single matrices go straight to LAPACK: scipy's checks would take several times as long as the
arithmetic.
"""

from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from siolib.base.arrays import Bools, Floats, Rng
from siolib.base.compute import compiled_in_place
from siolib.sampling.truncated_normal import normals_above


def prior_df(k: int) -> int:
    """Of the Wishart prior on each precision."""
    return 3 * k // 2 + 3


def root_of(matrix: Floats) -> Floats:
    """The lower Cholesky root. Only the lower half is read."""
    root, failed = dpotrf(matrix, lower=True)
    if failed:
        raise ArithmeticError("A covariance became singular; rescale the items or the covariates.")
    return root


def solved(root: Floats, values: Floats, transposed: bool = False) -> Floats:
    return dtrtrs(root, values, lower=True, trans=transposed)[0]


@compiled_in_place
def factorise(matrix: Floats, if_singular: float) -> None:
    """`root_of` in place, for kernels, which must not raise.

    A row that repeats earlier ones gets the pivot `if_singular`. NaN spoils all that follows, so
    that a proposal is rejected. Infinity leaves the row out.
    """
    for i in range(len(matrix)):
        for j in range(i + 1):
            total = matrix[i, j]
            for earlier in range(j):
                total -= matrix[i, earlier] * matrix[j, earlier]
            if j < i:
                matrix[i, j], matrix[j, i] = total / matrix[j, j], 0.0
            else:
                matrix[i, i] = np.sqrt(total) if total > 1e-15 * matrix[i, i] else if_singular


@compiled_in_place
def substitute(root: Floats, vector: Floats) -> None:
    """`solved` in place, for kernels."""
    for i in range(len(vector)):
        for earlier in range(i):
            vector[i] -= root[i, earlier] * vector[earlier]
        vector[i] /= root[i, i]


def inverse(matrix: Floats) -> Floats:
    half = solved(root_of(matrix), np.eye(len(matrix)))
    return half.T @ half


@cache
def lower_half(k: int) -> Bools:
    return np.tri(k, dtype=bool)


def normal(rng: Rng, information: Floats, force: Floats) -> Floats:
    """A draw from N(information⁻¹ force, information⁻¹)."""
    root = root_of(information)
    return solved(root, solved(root, force) + rng.standard_normal(len(force)), transposed=True)


def within_signs(rng: Rng, information: Floats, force: Floats, now: Floats, signs: Floats) -> None:
    """Gibbs steps of each row of `now`, in place, under its `normal` law truncated to its `signs`.

    A column of signs is 0 for a free coordinate, and NaN for one that is held. Each signed
    coordinate moves together with all the free ones.
    """
    if len(now) == 1 and not signs.any():
        now[0] = normal(rng, information[0], force[0])
        return
    free, above = np.flatnonzero(signs[0] == 0), np.empty(len(now))
    for moved in [np.append(free, j) for j in np.flatnonzero(np.abs(signs[0]) == 1)] or [free]:
        now[:, moved] = 0.0
        rest = force[..., None] - information @ now[..., None]
        root = np.linalg.cholesky(information[:, moved[:, None], moved])
        centre = np.linalg.solve(root, rest[:, moved])[..., 0]
        noise = rng.standard_normal(centre.shape)
        if len(moved) > len(free):  # the last coordinate depends on the last noise alone
            normals_above(rng, -signs[:, moved[-1]] * centre[:, -1], above)
            noise[:, -1] = signs[:, moved[-1]] * above
        now[:, moved] = np.linalg.solve(root.mT, (centre + noise)[..., None])[..., 0]


def wishart(rng: Rng, scatter: Floats, count: int) -> Floats:
    """A draw from Wishart(count, scatter⁻¹), by Bartlett's decomposition."""
    k = len(scatter)
    bartlett = rng.standard_normal((k, k)) * lower_half(k)
    bartlett.flat[:: k + 1] = [rng.chisquare(count - j) ** 0.5 for j in range(k)]
    root = solved(root_of(scatter), bartlett, transposed=True)
    return root @ root.T
