"""Moves of the weights with the latent features integrated out.

Many rewards pin an arm's x·θ + y·ϑ, so in Lemma 2's steps the weights and y hold each other in
place. Without y, the arm's average is normal around x·θ + ν·ϑ, with variance ϑ'Λϑ + σ²/n, and the
weights move freely. The next step must redraw y, as a sweep's first one does.
"""

import math

import numpy as np

from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.bandit.weights import draw_coefficients, set_weights
from siolib.base.arrays import Floats
from siolib.base.compute import compiled_in_place

PROPOSALS = 2
STEP_RANGE = 3.0  # steps of ϑ are log-uniform, from its prior sd down by this many factors of e


@compiled_in_place
def move_collapsed(
    rng: np.random.Generator,
    model: Model,
    history: History,
    v: Floats,
    variance: Floats,
    prior_sd: float,
    w: Floats,
    work: Floats,
) -> None:
    """Metropolis steps of ϑ, and then a Gibbs step of θ."""
    (K, d), size, rows = model.x.shape, len(v), 0
    current, saved = _log_density(model, history, v, variance, prior_sd, w), work[0]
    for _ in range(PROPOSALS):
        step = prior_sd * math.exp(-STEP_RANGE * rng.random())
        for i in range(d, size):
            saved[i] = v[i]
            v[i] += step * rng.standard_normal()
        proposed = _log_density(model, history, v, variance, prior_sd, w)
        if rng.random() < math.exp(proposed - current):
            current = proposed
        else:
            for i in range(d, size):
                v[i] = saved[i]

    for i in range(d):
        v[i] = 0.0
    set_weights(model, v, w)
    for a in range(K):
        if history.pulls[a] == 0:
            continue
        miss, total = _miss(model, history, variance, w, a)
        weight = 1 / math.sqrt(total)
        for i in range(d):
            loading = 0.0
            for k in range(i + 1):
                loading += model.x[a, k] * model.weight_root[k, i]
            work[i, rows] = weight * loading
        work[d, rows] = weight * miss
        rows += 1
    draw_coefficients(rng, work, rows, d, prior_sd, v)


@compiled_in_place
def _log_density(
    model: Model, history: History, v: Floats, variance: Floats, prior_sd: float, w: Floats
) -> float:
    set_weights(model, v, w)
    deviance = 0.0
    for i in range(len(v)):
        deviance += v[i] * v[i] / (prior_sd * prior_sd)
    for a in range(len(variance)):
        if history.pulls[a] > 0:
            miss, total = _miss(model, history, variance, w, a)
            deviance += miss * miss / total + math.log(total)
    return -deviance / 2


@compiled_in_place
def _miss(
    model: Model, history: History, variance: Floats, w: Floats, a: int
) -> tuple[float, float]:
    """How far arm a's average lies from what the weights expect, and the variance of that."""
    d = model.x.shape[1]
    miss, total = history.average[a], variance[a] / history.pulls[a]
    for i in range(d):
        miss -= model.x[a, i] * w[i]
    for j in range(len(w) - d):
        miss -= model.latent_mean[a, j] * w[d + j]
        along = 0.0
        for i in range(j + 1):
            along += model.latent_root[a, i, j] * w[d + i]
        total += along * along
    return miss, total
