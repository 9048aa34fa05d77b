"""The Gibbs sweep of GCL-PSMC: the three conditionals of Lemma 2.

Arm a has the mean m = x·θ + y·ϑ, and w holds the weights θ and ϑ. Its n rewards bear on m as one
would, their average, with variance σ²/n. No step inverts a prior covariance, so any part of the
model may be known.

Many rewards pin an arm's m, so in Lemma 2's steps the weights and y hold each other in place. The
*collapsed* steps integrate y out, under its prior N(ν, Λ). The arm's average is then normal around
x·θ + ν·ϑ, with variance ϑ'Λϑ + σ²/n, and the weights move freely.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.bandit.history import History
from siolib.bandit.priors import BanditModel
from siolib.base.arrays import Floats, Rng
from siolib.base.compute import compiled, compiled_in_place, compiled_into_callers
from siolib.sampling.linalg import add_scaled, dot

MOST_VARIANCE = 1e100  # a vague inverse gamma prior draws beyond any float
PROPOSALS = 2
STEP_RANGE = 3.0  # steps of ϑ are log-uniform, from its prior sd down by this many factors of e


class BanditState(NamedTuple):
    """Where a chain stands. `mean` follows from the rest."""

    v: Floats  # (d + l,) the weights, whitened by their prior
    y: Floats  # (K, l)
    variance: Floats  # (K,) σ²
    mean: Floats  # (K,) m

    @classmethod
    def from_prior(cls, rng: Rng, model: BanditModel) -> "BanditState":
        variance = model.known_variance.copy()
        if not len(variance):
            gamma = rng.standard_gamma(model.noise_shape[: 1 if model.conjugate else None])
            variance = model.noise_scale / np.maximum(gamma, model.noise_scale / MOST_VARIANCE)
        v = rng.normal(0, variance[0] ** 0.5 if model.conjugate else 1, len(model.weight_mean))
        shocks = rng.standard_normal(model.latent_mean.shape)
        y = model.latent_mean + np.einsum("aij,aj->ai", model.latent_chol, shocks)
        mean = np.hstack([model.x, y]) @ (model.weight_mean + model.weight_chol @ v)
        return cls(v, y, variance, mean)


@compiled
def advance(
    rng: Rng,
    model: BanditModel,
    history: History,
    state: BanditState,
    collapse: bool,
    warm_up: int,
    thin: int,
    kept: Floats,
) -> None:
    """Move `state`. After the warm-up, `kept` (2, rows, K) gets m and σ every `thin` sweeps."""
    K = len(model.x)
    w = np.empty_like(state.v)
    work = np.empty((len(w) + 1, K + len(w)))
    for sweep in range(-warm_up, thin * kept.shape[1]):
        if collapse:
            _walk_latent_weights(rng, model, history, state, w, work[0])
            _draw_weights(rng, model, history, state, w, work, True)
        _draw_latent_features(rng, model, history, state, w)
        _draw_weights(rng, model, history, state, w, work, False)
        _draw_noise(rng, model, history, state, w)
        if sweep >= 0:  # a row's last sweep overwrites its others
            for a in range(K):
                kept[0, sweep // thin, a] = state.mean[a]
                kept[1, sweep // thin, a] = math.sqrt(state.variance[a])


@compiled_in_place
def _draw_latent_features(
    rng: Rng, model: BanditModel, history: History, state: BanditState, w: Floats
) -> None:
    """Each y given the rest: a draw from its prior, moved by what a simulated average misses."""
    _set_weights(model, state.v, w)
    for a, y in enumerate(state.y):
        columns = model.latent_chol[a].T
        y[:] = 0.0
        add_scaled(y, model.latent_mean[a], 1.0)
        for column in columns:
            add_scaled(y, column, rng.standard_normal())
        if history.pulls[a]:
            noise = state.variance[a] / history.pulls[a]
            simulated = rng.normal(_mean(model, state.y, w, a), math.sqrt(noise))
            gain = (history.average[a] - simulated) / (noise + _latent_variance(model, w, a))
            for column in columns:
                add_scaled(y, column, gain * dot(column, w[model.x.shape[1] :]))


@compiled_in_place
def _draw_weights(
    rng: Rng,
    model: BanditModel,
    history: History,
    state: BanditState,
    w: Floats,
    work: Floats,
    collapse: bool,
) -> None:
    """Redraw all weights given y or, in the collapsed step, θ given ϑ.

    The regression is b = A v + standard noise. Gram-Schmidt on A stacked over the prior never forms
    A'A, whose factorisation fails when features are large and collinear. Each row of `work` is a
    column of that stack, and the last is b stacked over zeros.
    """
    K, d = model.x.shape
    v = state.v
    y = model.latent_mean if collapse else state.y
    count = d if collapse else len(v)
    prior_sd = _prior_sd(model, state)
    target = work[count]
    v[:count] = 0.0
    _set_weights(model, v, w)
    work[:] = 0.0
    for i in range(count):
        for k in range(i + 1):
            add_scaled(work[i], model.x[:, k] if k < d else y[:, k - d], model.weight_chol[k, i])
    for a in range(K):
        target[a] = history.average[a] - _mean(model, y, w, a)
        noise = state.variance[a]
        if collapse:
            noise += history.pulls[a] * _latent_variance(model, w, a)
        scale = math.sqrt(history.pulls[a] / noise)
        for column in work:
            column[a] *= scale
    for i in range(count):
        column = work[i]
        column[K + i] = 1 / prior_sd
        squares = dot(column, column)
        for later in work[i + 1 : count + 1]:
            add_scaled(later, column, -dot(later, column) / squares)
    # The target is now the residual at the posterior mean. Noise along the orthogonal columns makes
    # it the residual at a draw, and the prior's part of a residual is -v / prior_sd.
    for column in work[:count][::-1]:
        add_scaled(target, column, -rng.standard_normal() / math.sqrt(dot(column, column)))
    add_scaled(v, target[K : K + count], -prior_sd)
    _set_weights(model, v, w)


@compiled_in_place
def _draw_noise(
    rng: Rng, model: BanditModel, history: History, state: BanditState, w: Floats
) -> None:
    """Each m, and then each σ² given the rest."""
    # A conjugate σ² is that of all arms, and of the weights' prior too.
    all_count = float(len(w))
    all_squares = dot(state.v, state.v)
    for a, n in enumerate(history.pulls):
        state.mean[a] = _mean(model, state.y, w, a)
        squares = history.squares[a] + n * (history.average[a] - state.mean[a]) ** 2
        if model.conjugate:
            all_count += n
            all_squares += squares
        elif not len(model.known_variance):
            state.variance[a] = _draw_variance(rng, model, a, n, squares)
    if model.conjugate:
        state.variance[:] = _draw_variance(rng, model, 0, all_count, all_squares)


@compiled_into_callers
def _draw_variance(rng: Rng, model: BanditModel, a: int, count: float, squares: float) -> float:
    gamma = rng.standard_gamma(model.noise_shape[a] + count / 2)
    return min((model.noise_scale[a] + squares / 2) / gamma, MOST_VARIANCE)


@compiled_in_place
def _walk_latent_weights(
    rng: Rng,
    model: BanditModel,
    history: History,
    state: BanditState,
    w: Floats,
    step: Floats,
) -> None:
    """Collapsed Metropolis steps of ϑ. y must be redrawn before it is next used."""
    latent = state.v[model.x.shape[1] :]
    logp = _collapsed_logp(model, history, state, w)
    for _ in range(PROPOSALS):
        sd = _prior_sd(model, state) * math.exp(-STEP_RANGE * rng.random())
        for i in range(len(latent)):
            step[i] = rng.standard_normal()
        add_scaled(latent, step[: len(latent)], sd)
        proposed = _collapsed_logp(model, history, state, w)
        if rng.random() < math.exp(proposed - logp):
            logp = proposed
        else:
            add_scaled(latent, step[: len(latent)], -sd)


@compiled_in_place
def _collapsed_logp(model: BanditModel, history: History, state: BanditState, w: Floats) -> float:
    _set_weights(model, state.v, w)
    deviance = dot(state.v, state.v) / _prior_sd(model, state) ** 2
    for a, n in enumerate(history.pulls):
        residual = history.average[a] - _mean(model, model.latent_mean, w, a)
        noise = state.variance[a] + n * _latent_variance(model, w, a)
        deviance += n * residual**2 / noise + math.log(noise)
    return -deviance / 2


@compiled_into_callers
def _prior_sd(model: BanditModel, state: BanditState) -> float:
    """Of each entry of v."""
    return math.sqrt(state.variance[0]) if model.conjugate else 1.0


@compiled_into_callers
def _set_weights(model: BanditModel, v: Floats, w: Floats) -> None:
    for i, row in enumerate(model.weight_chol):
        w[i] = model.weight_mean[i] + dot(row, v)


@compiled_into_callers
def _mean(model: BanditModel, y: Floats, w: Floats, a: int) -> float:
    """x·θ + y·ϑ of arm a."""
    return dot(model.x[a], w) + dot(y[a], w[model.x.shape[1] :])


@compiled_into_callers
def _latent_variance(model: BanditModel, w: Floats, a: int) -> float:
    """ϑ'Λϑ of arm a."""
    total = 0.0
    for column in model.latent_chol[a].T:
        total += dot(column, w[model.x.shape[1] :]) ** 2
    return total
