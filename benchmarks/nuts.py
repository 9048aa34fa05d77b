"""Effective draws per CPU second beside NumPyro's NUTS and the paper's Algorithm 3.

All sample one posterior: design (i) with kappa = 5, under the paper's prior. Each runs in a fresh
process on one core. NUTS's time includes its compilation, which it repeats in every process.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from numba.core.caching import Cache

import siolib as sio
from benchmarks.measuring import CORES, apart, keep_to_cores, peak_memory, simulated
from siolib.base.arrays import unit
from siolib.sampling.diagnostics import diagnose

BOUNDS = (1, 10)


def measure(quick):
    """Two data sets at a time, each on its own core."""
    n, T, seeds = (5, 200, [101]) if quick else (25, 1000, list(range(101, 109)))
    lanes = min(2, len(CORES))

    def lane(core):
        return [row for seed in seeds[core::lanes] for row in _rows(n, T, seed, core)]

    apart(ours, simulated(3, 20, seed=0)[0], 0)  # a compiler's memory would count as the fit's
    with ThreadPoolExecutor(lanes) as pool:
        return pd.concat(map(pd.DataFrame, pool.map(lane, range(lanes))))


def _rows(n, T, seed, core):
    (data, mu), reference = simulated(n, T, seed=seed), None
    samplers = {"NUTS": nuts, "Algorithm 3": algorithm3, "siolib": ours}
    samplers["siolib, draws=2000"] = partial(ours, draws=2000)
    samplers |= {"siolib, compiling": ours_compiling} if seed == 101 else {}
    for name, sampler in samplers.items():
        draws, seconds, memory = apart(_on_one_core, core, sampler, data, seed)
        reference = draws if reference is None else reference
        mean, ess = draws.mean(axis=(0, 1)), diagnose(draws).ess.min()
        gap = np.abs(mean - reference.mean(axis=(0, 1))) / reference.std(axis=(0, 1))
        row = {"n": n, "T": T, "seed": seed, "method": name, "CPU s": seconds}
        row |= {"peak MB": memory, "smallest ESS": ess, "ESS per CPU s": ess / seconds}
        yield row | {"gap to NUTS, sd": gap.max(), "cosine": unit(mean[:-1]) @ mu}


def _on_one_core(core, sampler, data, seed):
    keep_to_cores(1, core)  # JAX's idle threads would add to NUTS's CPU time
    return *sampler(data, seed), peak_memory()


def ours(data, seed, **options):
    sio.fit_posterior(data[:20], family="vmf", kappa_bounds=BOUNDS, draws=1, progress=False)
    return _timed(sio.fit_posterior, data, family="vmf", seed=seed, progress=False, **options)


def ours_compiling(data, seed):
    """The first fit after installing."""
    with mock.patch.multiple(Cache, load_overload=_nothing, save_overload=_nothing):
        return _timed(sio.fit_posterior, data, family="vmf", seed=seed, progress=False)


def _nothing(*_):
    return None


def algorithm3(data, seed):
    sio.paper.algorithm3(data[:20], iterations=10)
    return _timed(sio.paper.algorithm3, data, seed=seed)


def _timed(fit, data, **options):
    start = time.process_time()
    post = fit(data, kappa_bounds=BOUNDS, **options)
    return np.dstack([post.draws["mu"], post.draws["kappa"]]), time.process_time() - start


def nuts(data, seed):
    """The latents are log cone coordinates, and a gradient costs O(T n), as our sweep does."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import gammaln, logsumexp
    from numpyro.infer import MCMC, NUTS

    T, N = data.x.shape
    prices = data.programs.A_ub[:, 0]
    sign = (data.x == 1) * 1.0 - (data.x == 0)
    fractional = sign == 0  # its coordinate is the budget's multiplier
    terms = np.arange(40)

    def potential(state):
        # Sampling kappa * mu spares NUTS the funnel that a normalised vector would make.
        eta, u = state["eta"], state["u"]
        kappa, lam = jnp.linalg.norm(eta), jnp.exp(u)
        z = sign * lam + (lam * fractional).sum(axis=1, keepdims=True) * prices / 1.5
        squares = (z**2).sum(axis=1)
        log_series = 2 * terms * jnp.log(kappa / 2) - gammaln(terms + 1) - gammaln(terms + N / 2)
        log_density = (z @ eta / jnp.sqrt(squares) - squares / 2).sum() + u.sum()
        # The prior's bounds lie many standard deviations from this posterior.
        return -(log_density - T * logsumexp(log_series) - (N - 1) * jnp.log(kappa))

    start = time.process_time()
    run = MCMC(NUTS(potential_fn=potential), num_warmup=400, num_samples=1000, progress_bar=False)
    first = {"eta": jnp.ones(N), "u": jnp.full((T, N), -0.5)}
    run.run(jax.random.PRNGKey(seed), init_params=first)
    eta = np.asarray(run.get_samples()["eta"], dtype=float)[None]
    seconds = time.process_time() - start
    kappa = np.linalg.norm(eta, axis=-1, keepdims=True)
    return np.dstack([eta / kappa, kappa]), seconds
