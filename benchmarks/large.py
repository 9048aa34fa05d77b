"""Both estimators on a thousand items, and on shortest paths in a grid.

On a thousand items the posterior's chains are cut short, which is enough to measure memory.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

import siolib as sio
from benchmarks import size
from benchmarks.measuring import apart, peak_memory, sweeps_of
from siolib.base.arrays import unit
from siolib.data.null_space import off_null_space

FEW_SWEEPS, SEEDS = 30, (2026, 2027)


def measure(quick):
    (n, T), (side, trips) = ((50, 500), (4, 100)) if quick else ((1000, 10_000), (10, 1000))
    cases = {
        "design (i)": (("i", n, T), n, size.robust, FEW_SWEEPS),
        "grid": (("paths", side, trips), 2 * side * (side - 1), size.robust_on_paths, None),
    }
    rows = []
    for case, (problem, items, robust, cap) in cases.items():
        row = {"case": case, "n": items, "T": problem[2], "seed": SEEDS[0]}
        rows.append(row | {"estimator": "posterior"} | apart(_posterior, *problem, cap))
        with ThreadPoolExecutor(len(SEEDS)) as pool:
            fits = list(pool.map(partial(robust, *problem[1:]), SEEDS))
        for seed, found in zip(SEEDS, fits, strict=True):
            own = {"seed": seed, "estimator": "robust", "CPU s": found["checking"] + found["fit"]}
            own |= {"peak MB": found["peak MB"], "matched, %": 100 * found["matched"]}
            rows.append(row | own)
    return pd.DataFrame(rows)


def _posterior(kind, extent, T, cap):
    for shape, most in (((3, 20), FEW_SWEEPS), ((extent, T), cap)):  # the first compiles
        programs, mu, _ = size.problem(kind, *shape, rng := np.random.default_rng(SEEDS[0]))
        x = sio.paper.simulate(programs, mu, len(mu), seed=rng)[0].x
        cpu, wall = time.process_time(), time.perf_counter()
        data = sio.Decisions(programs, x)
        post = sio.fit_posterior(data, family="vmf", max_sweeps=most, seed=rng, progress=False)
        row = {"CPU s": time.process_time() - cpu, "wall s": time.perf_counter() - wall}
    table, truth = post.summary()[: len(mu)], unit(off_null_space(mu, post._law.null_space))
    row |= {"sweeps": sweeps_of(post), "converged": float(post.converged)}
    row |= {"largest R-hat": table["r_hat"].max(), "cosine": post.direction @ truth}
    return row | {"peak MB": peak_memory()}
