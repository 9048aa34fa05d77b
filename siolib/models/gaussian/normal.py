"""Draws from normal and Wishart laws, given their precisions.

Single matrices go straight to LAPACK: scipy's checks would take several times as long as the
arithmetic.
"""

from functools import cache

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from siolib.base.arrays import Bools, Floats, Rng
from siolib.base.errors import InputError
from siolib.sampling.truncated_normal import normals_above


def prior_df(k: int) -> int:
    """Of the Wishart prior on each precision."""
    return 3 * k // 2 + 3


def folded(values: Floats, signs: Floats) -> Floats:
    """With these signs, where they are not 0."""
    return np.where(signs, signs * np.abs(values), values)


def cholesky(matrix: Floats) -> Floats:
    """The lower factor. Only the lower half is read."""
    chol, failed = dpotrf(matrix, lower=True)
    if failed:
        raise InputError("A covariance became singular; rescale the items or the covariates.")
    return chol


def solved(chol: Floats, values: Floats, transposed: bool = False) -> Floats:
    return dtrtrs(chol, values, lower=True, trans=transposed)[0]


@cache
def lower_half(k: int) -> Bools:
    return np.tri(k, dtype=bool)


def normal(rng: Rng, information: Floats, score: Floats) -> Floats:
    """A draw from N(information⁻¹ score, information⁻¹)."""
    chol = cholesky(information)
    return solved(chol, solved(chol, score) + rng.standard_normal(len(score)), transposed=True)


def within_signs(rng: Rng, information: Floats, score: Floats, now: Floats, signs: Floats) -> None:
    """Gibbs steps of each row of `now`, in place, under its `normal` law truncated to its `signs`.

    A column of signs is 0 for a free coordinate, and NaN for one that is held. Each signed
    coordinate moves together with all the free ones.
    """
    if len(now) == 1 and not signs.any():
        now[0] = normal(rng, information[0], score[0])
        return
    free = np.flatnonzero(signs[0] == 0)
    above = np.empty(len(now))
    for moved in [np.append(free, j) for j in np.flatnonzero(np.abs(signs[0]) == 1)] or [free]:
        now[:, moved] = 0.0
        rest = score[..., None] - information @ now[..., None]
        chol = np.linalg.cholesky(information[:, moved[:, None], moved])
        centre = np.linalg.solve(chol, rest[:, moved])[..., 0]
        white = rng.standard_normal(centre.shape)
        if len(moved) > len(free):  # the last coordinate depends on the last white alone
            normals_above(rng, -signs[:, moved[-1]] * centre[:, -1], above)
            white[:, -1] = signs[:, moved[-1]] * above
        now[:, moved] = np.linalg.solve(chol.mT, (centre + white)[..., None])[..., 0]


def wishart(rng: Rng, scatter: Floats, df: int) -> Floats:
    """A draw from Wishart(df, scatter⁻¹), by Bartlett's decomposition."""
    k = len(scatter)
    bartlett = rng.standard_normal((k, k)) * lower_half(k)
    bartlett.flat[:: k + 1] = [rng.chisquare(df - j) ** 0.5 for j in range(k)]
    root = solved(cholesky(scatter), bartlett, transposed=True)
    return root @ root.T
