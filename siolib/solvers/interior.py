"""The cone {d: rows @ d >= 0}: which of its rows can be positive, and what they leave free.

A simplex method takes minutes over this for a thousand columns, and fails on rows of many scales.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import eye_array, issparse
from scipy.sparse.linalg import splu

from siolib.base.arrays import Bools, Floats
from siolib.solvers.matrices import Matrix, as_matrix, scaled

SINGULAR = 1e-12  # an eigenvalue of the rows' Gram matrix, as a share of its largest entry
MOST_STEPS = 60
CENTRING = 0.1  # the share of the gap at which each step aims
CLOSED = 1e-8  # a gap
STALLED = 0.01  # a step's length, once rounding error has taken over


def null_part(rows: Matrix, vectors: Floats) -> Floats:
    """The part of each column of `vectors` on which all rows are zero, by inverse iteration."""
    solve, _ = _damped_inverse(rows)
    return solve(solve(solve(vectors)))


def furthest_inside(rows: Matrix) -> tuple[Floats, Bools]:
    """A d with rows @ d >= 0, and the rows that are zero for all such d. The others are positive.

    Each row either has a positive slack at some d, or a positive weight in a sum of rows that is
    zero, and never both (Tucker's theorem). A primal-dual interior point method finds both.
    """
    count, k = rows.shape
    d = np.zeros(k)
    slack, weight = np.ones((2, count))
    for _ in range(MOST_STEPS if count else 0):
        gap = weight @ slack / count
        solve, damping = _damped_inverse(scaled(rows, np.sqrt(slack / weight)))
        wanted = CENTRING * gap / slack
        step = solve((wanted + weight - weight / slack * (rows @ d)) @ rows) / damping
        new_slack = rows @ (d + step)
        new_weight = wanted + weight - weight / slack * new_slack
        if new_slack.min() > CLOSED:
            return d + step, new_slack < 0
        if abs(new_weight @ rows).max() < SINGULAR**0.5 * new_weight.min():
            return d, new_weight > 0
        length = _step_length(slack, new_slack)
        d += length * step
        slack += length * (new_slack - slack)
        weight += _step_length(weight, new_weight) * (new_weight - weight)
        if gap < CLOSED or length < STALLED:
            break
    return d, weight > rows @ d


def _step_length(old: Floats, new: Floats) -> float:
    """The share of the way from old to new after which each entry keeps a twentieth or more."""
    return 0.95 / np.max(1 - new / old, initial=0.95)


def _damped_inverse(rows: Matrix) -> tuple[Callable[[Floats], Floats], float]:
    """The inverse of I + rows' rows / damping, as a function, and that damping."""
    gram = rows.T @ rows
    damping = SINGULAR * max(gram.diagonal().max(), 1.0)
    gram = as_matrix(gram / damping + eye_array(rows.shape[1]), "The model")
    if issparse(gram):
        # The order for a symmetric matrix, which needs no pivots, keeps the factors sparse.
        return splu(gram.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0).solve, damping
    return partial(cho_solve, cho_factor(gram)), damping
