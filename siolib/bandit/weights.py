"""The draw of the shared weights: a Bayesian regression of the arms' averages on their features."""

import math

import numpy as np

from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.base.arrays import Floats
from siolib.base.compute import compiled_in_place


@compiled_in_place
def set_weights(model: Model, v: Floats, w: Floats) -> None:
    for i in range(len(v)):
        w[i] = model.weight_mean[i]
        for j in range(i, len(v)):
            w[i] += model.weight_root[i, j] * v[j]


@compiled_in_place
def draw_regression(
    rng: np.random.Generator,
    model: Model,
    history: History,
    y: Floats,
    variance: Floats,
    prior_sd: float,
    v: Floats,
    w: Floats,
    work: Floats,
) -> None:
    """Redraw v and w given the latent features y, and the variance of each arm's rewards."""
    (K, d), size, rows = model.x.shape, len(v), 0
    for a in range(K):
        if history.pulls[a] == 0:
            continue
        weight, miss = math.sqrt(history.pulls[a] / variance[a]), history.average[a]
        for i in range(size):
            w[i] = model.x[a, i] if i < d else y[a, i - d]
            miss -= w[i] * model.weight_mean[i]
            loading = 0.0
            for k in range(i + 1):
                loading += w[k] * model.weight_root[k, i]
            work[i, rows] = weight * loading
        work[size, rows] = weight * miss
        rows += 1
    draw_coefficients(rng, work, rows, size, prior_sd, v)
    set_weights(model, v, w)


@compiled_in_place
def draw_coefficients(
    rng: np.random.Generator, work: Floats, rows: int, size: int, prior_sd: float, v: Floats
) -> None:
    """Draw v[:size] given b = A v + standard noise, where work[:size + 1, :rows] is [A b]'.

    Gram-Schmidt on A stacked over the prior never forms A'A, whose factorisation fails when
    features are large and collinear. Column `end` onwards receives the triangular factor.
    """
    end = rows + size
    for i in range(size + 1):
        for k in range(size):
            work[i, rows + k] = (i == k) / prior_sd
    for i in range(size):
        used, squares = rows + i + 1, 0.0
        for k in range(used):
            squares += work[i, k] * work[i, k]
        work[i, end + i] = squares
        for j in range(i + 1, size + 1):
            along = 0.0
            for k in range(used):
                along += work[i, k] * work[j, k]
            along /= squares
            work[i, end + j] = along
            for k in range(used):
                work[j, k] -= along * work[i, k]
    for i in range(size - 1, -1, -1):
        v[i] = work[i, end + size] + rng.standard_normal() / math.sqrt(work[i, end + i])
        for j in range(i + 1, size):
            v[i] -= work[i, end + j] * v[j]
