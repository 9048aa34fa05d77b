"""Default fits to data that are hard to mix on, each beside kappa = 5 at the same n and T."""

import time

import numpy as np
import pandas as pd

import siolib as sio
from benchmarks.measuring import apart, keep_to_cores, peak_memory, simulated, sweeps_of

PATIENCE = 15  # a hard fit is stopped at this many times the easy one's sweeps


def measure(quick):
    return pd.DataFrame(apart(_cases, *((150, [101]) if quick else (None, range(101, 109)))))


def unequal_prices(n, T, seed):
    """Each price and each budget is log-uniform between 1 and 1,000."""
    drawn = 10 ** np.random.default_rng([seed, 2]).uniform(0, 3, (T, n + 1))
    return sio.LinearPrograms.budget(drawn[:, :n], drawn[:, n], upper=1)


def _cases(most, seeds):
    keep_to_cores(1)
    yogurt, T, rows = sio.read_decisions(sio.example("yogurt"))[:most], most or 1000, []
    for seed in seeds:
        cases = {
            "kappa = 500": simulated(10, T, 500, seed=seed)[0],
            "unequal prices": simulated(10, T, seed=seed, programs=unequal_prices(10, T, seed))[0],
            "Yogurt": yogurt,
        }
        easy = {}
        for name, data in list(cases.items())[: 3 if seed < 103 else 1]:
            if (shape := data.x.shape) not in easy:
                easy[shape] = _fit(simulated(*shape[::-1], seed=seed)[0], seed, None)
            row = {"n": shape[1], "T": shape[0], "seed": seed, "case": name}
            row |= _fit(data, seed, PATIENCE * easy[shape]["sweeps"])
            rows.append(row | {"CPU s at kappa = 5": easy[shape]["CPU s"]})
    return rows


def _fit(data, seed, cap):
    sio.fit_posterior(data, family="vmf", draws=100, chains=1, progress=False)  # to compile
    start = time.process_time()
    post = sio.fit_posterior(data, family="vmf", max_sweeps=cap, seed=seed, progress=False)
    row = {"CPU s": time.process_time() - start, "peak MB": peak_memory()}
    ess = post.summary()["ess"].min()
    return row | {"sweeps": sweeps_of(post), "smallest ESS": ess, "converged": post.converged}
