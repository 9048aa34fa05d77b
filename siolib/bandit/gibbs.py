"""The Gibbs sweep of GCL-PSMC: the three conditionals of Lemma 2.

Arm a has the mean m = x·θ + y·ϑ. Its n rewards bear on m as one would, their average, with
variance σ²/n. No step inverts a prior covariance, so any part of the model may be known.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.bandit.collapsed import move_collapsed
from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.bandit.weights import draw_regression, set_weights
from siolib.base.arrays import Floats
from siolib.base.compute import compiled, compiled_in_place

MOST_VARIANCE = 1e100  # a vague inverse gamma prior draws beyond any float


class State(NamedTuple):
    """Where a chain stands. `mean` follows from the rest."""

    v: Floats  # (d + l,) the weights, whitened by their prior
    y: Floats  # (K, l)
    variance: Floats  # (K,) σ²
    mean: Floats  # (K,) m

    @classmethod
    def from_prior(cls, rng: np.random.Generator, model: Model) -> "State":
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
    rng: np.random.Generator,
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
            move_collapsed(rng, model, history, state.v, state.variance, prior_sd, w, work)
        set_weights(model, state.v, w)
        _draw_latent(rng, model, history, state, w)
        draw_regression(rng, model, history, state.y, state.variance, prior_sd, state.v, w, work)
        _draw_noise(rng, model, history, state, w)
        if sweep >= 0 and (sweep + 1) % thin == 0:
            row = sweep // thin
            for a in range(K):
                kept[0, row, a], kept[1, row, a] = state.mean[a], math.sqrt(state.variance[a])


@compiled_in_place
def _draw_latent(
    rng: np.random.Generator, model: Model, history: History, state: State, w: Floats
) -> None:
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
def _draw_noise(
    rng: np.random.Generator, model: Model, history: History, state: State, w: Floats
) -> None:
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
