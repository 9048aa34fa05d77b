"""The Gibbs sweep of GCL-PSMC: the three conditionals of Lemma 2.

Arm a has the mean m = x·θ + y·ϑ. Its n rewards bear on m as one would, their average, with
variance σ²/n. No step inverts a prior covariance, so any part of the model may be known.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.base.arrays import Floats, Rng
from siolib.base.compute import compiled, compiled_in_place

MOST_VARIANCE = 1e100  # a vague inverse gamma prior draws beyond any float
Scratch = tuple[Floats, Floats]  # the weights w, and room for their regression
PROPOSALS = 2
STEP_RANGE = 3.0  # steps of ϑ are log-uniform, from its prior sd down by this many factors of e


class State(NamedTuple):
    """Where a chain stands. `mean` follows from the rest."""

    v: Floats  # (d + l,) the weights, whitened by their prior
    y: Floats  # (K, l)
    variance: Floats  # (K,) σ²
    mean: Floats  # (K,) m

    @classmethod
    def from_prior(cls, rng: Rng, model: Model) -> "State":
        K, variance = len(model.x), model.known_variance.copy()
        if not len(variance):
            gamma = rng.standard_gamma(model.noise_shape[: 1 if model.conjugate else K])
            variance = model.noise_scale / np.maximum(gamma, model.noise_scale / MOST_VARIANCE)
        v = rng.standard_normal(len(model.weight_mean))
        v *= math.sqrt(variance[0]) if model.conjugate else 1.0
        shocks = rng.standard_normal(model.latent_mean.shape)
        y = model.latent_mean + np.einsum("aij,aj->ai", model.latent_root, shocks)
        mean = np.hstack([model.x, y]) @ (model.weight_mean + model.weight_root @ v)
        return cls(v, y, variance, mean)


@compiled
def advance(
    rng: Rng,
    model: Model,
    history: History,
    state: State,
    collapse: bool,
    warm_up: int,
    thin: int,
    kept: Floats,
) -> None:
    """Move `state`. After the warm-up, `kept` (2, rows, K) gets m and σ every `thin` sweeps."""
    K, size = len(model.x), len(state.v)
    w, work = np.empty(size), np.empty((size + 1, K + 2 * size + 1))
    for sweep in range(-warm_up, thin * kept.shape[1]):
        prior_sd = math.sqrt(state.variance[0]) if model.conjugate else 1.0
        if collapse:
            move_collapsed(rng, model, history, state, prior_sd, (w, work))
        set_weights(model, state.v, w)
        _draw_latent(rng, model, history, state, w)
        draw_regression(rng, model, history, state, prior_sd, (w, work))
        _draw_noise(rng, model, history, state, w)
        if sweep >= 0 and (sweep + 1) % thin == 0:
            row = sweep // thin
            for a in range(K):
                kept[0, row, a], kept[1, row, a] = state.mean[a], math.sqrt(state.variance[a])


@compiled_in_place
def _draw_latent(rng: Rng, model: Model, history: History, state: State, w: Floats) -> None:
    """Each y given the rest: a draw from its prior, moved by what a simulated average misses."""
    x, root, y = model.x, model.latent_root, state.y
    d, latent_dim = x.shape[1], y.shape[1]
    for a in range(len(x)):
        miss, total = history.average[a], 0.0
        for i in range(latent_dim):
            y[a, i] = model.latent_mean[a, i]
        for j in range(latent_dim):
            shock = rng.standard_normal()
            for i in range(j + 1):
                y[a, i] += root[a, i, j] * shock
        if history.pulls[a] == 0:
            continue
        for j in range(latent_dim):
            along = 0.0
            for i in range(j + 1):
                along += root[a, i, j] * w[d + i]
            total += along * along
            miss -= y[a, j] * w[d + j]
        for i in range(d):
            miss -= x[a, i] * w[i]
        own = state.variance[a] / history.pulls[a]
        gain = (miss - math.sqrt(own) * rng.standard_normal()) / (total + own)
        for j in range(latent_dim):
            along = 0.0
            for i in range(j + 1):
                along += root[a, i, j] * w[d + i]
            for i in range(j + 1):
                y[a, i] += root[a, i, j] * along * gain


@compiled_in_place
def _draw_noise(rng: Rng, model: Model, history: History, state: State, w: Floats) -> None:
    """Each m, and then each σ² given the rest."""
    (K, d), count, squares = model.x.shape, 0.0, 0.0
    if model.conjugate:  # the weights' prior holds σ too
        for i in range(len(w)):
            count, squares = count + 1, squares + state.v[i] * state.v[i]
    for a in range(K):
        m = 0.0
        for i in range(len(w)):
            m += w[i] * (model.x[a, i] if i < d else state.y[a, i - d])
        state.mean[a], miss = m, history.average[a] - m
        count += history.pulls[a]
        squares += history.squares[a] + history.pulls[a] * miss * miss
        if len(model.known_variance) or (model.conjugate and a < K - 1):
            continue
        scale = model.noise_scale[a] + squares / 2
        variance = scale / rng.standard_gamma(model.noise_shape[a] + count / 2)
        for b in range(0 if model.conjugate else a, a + 1):
            state.variance[b] = variance if variance < MOST_VARIANCE else MOST_VARIANCE
        count, squares = 0.0, 0.0


@compiled_in_place
def set_weights(model: Model, v: Floats, w: Floats) -> None:
    for i in range(len(v)):
        w[i] = model.weight_mean[i]
        for j in range(i, len(v)):
            w[i] += model.weight_root[i, j] * v[j]


@compiled_in_place
def draw_regression(
    rng: Rng, model: Model, history: History, state: State, prior_sd: float, scratch: Scratch
) -> None:
    """Redraw v and w given the latent features y, and the variance of each arm's rewards."""
    (v, y, variance, _), (w, work) = state, scratch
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
    rng: Rng, work: Floats, rows: int, size: int, prior_sd: float, v: Floats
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


@compiled_in_place
def move_collapsed(
    rng: Rng, model: Model, history: History, state: State, prior_sd: float, scratch: Scratch
) -> None:
    """Metropolis steps of ϑ, and then a Gibbs step of θ, with the latent features integrated out.

    Many rewards pin an arm's x·θ + y·ϑ, so in Lemma 2's steps the weights and y hold each other in
    place. Without y, the arm's average is normal around x·θ + ν·ϑ, with variance ϑ'Λϑ + σ²/n, and
    the weights move freely. The next step must redraw y, as a sweep's first one does.
    """
    (v, _, variance, _), (w, work) = state, scratch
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
