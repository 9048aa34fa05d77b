"""Effective draws per CPU second beside NumPyro's NUTS, on one posterior: `make bench`.

Design (i) with n = 25, T = 1000 and kappa = 5, under the paper's prior. Each sampler runs in a
fresh process, and its time includes compilation but not imports.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

N, T, KAPPA, BOUNDS = 25, 1000, 5.0, (1, 10)


def ours(data, seed):
    import siolib as sio

    start = time.process_time()
    post = sio.fit_posterior(data, kappa_bounds=BOUNDS, seed=seed, progress=False)
    return np.dstack([post.draws["mu"], post.draws["kappa"]]), time.process_time() - start


def nuts(data, seed):
    """The latents are log cone coordinates, and a gradient costs O(T n), as our sweep does."""
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import gammaln, logsumexp
    from numpyro.infer import MCMC, NUTS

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


def in_fresh_process(sampler, data, seed):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(sampler, data, seed).result()


def compare(seed):
    import siolib as sio
    from siolib.posterior.diagnostics import diagnose

    mu = np.random.default_rng([seed, 1]).standard_normal(N)
    data, _ = sio.paper.simulate(sio.paper.design("i", N, T, seed=seed), mu, KAPPA, seed=seed)
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        samplers = {"NUTS": nuts, "siolib, first fit ever": ours, "siolib": ours}
        runs = {name: in_fresh_process(run, data, seed) for name, run in samplers.items()}
    reference = runs["NUTS"][0]
    for name, (draws, seconds) in runs.items():
        ess = diagnose(draws).ess.min()
        gap = np.abs(draws.mean(axis=(0, 1)) - reference.mean(axis=(0, 1)))
        yield {
            "seed": seed,
            "sampler": name,
            "CPU s": seconds,
            "smallest ESS": ess,
            "ESS per CPU s": ess / seconds,
            "largest gap to NUTS, in sd": np.max(gap / reference.std(axis=(0, 1))),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=[101, 102, 103, 104, 105])
    table = pd.DataFrame([row for seed in parser.parse_args().seeds for row in compare(seed)])
    speed = table["ESS per CPU s"]
    table["ratio to NUTS"] = speed / speed.groupby(table["seed"]).transform("first")
    print(table.round(2).to_string(index=False), end="\n\n")
    by_sampler = table.drop(columns="seed").groupby("sampler")
    print(by_sampler.agg(["mean", "sem"]).round(2).T.to_string())
