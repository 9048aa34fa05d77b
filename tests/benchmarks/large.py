"""Both estimators on a thousand items, and on shortest paths in a grid.

The posterior's four chains are cut short, since converging would outlast the rest of the benchmark.
"""

import time

import numpy as np
import pandas as pd
import size
from measuring import apart, peak_memory

import siolib as sio

SWEEPS = 30


def measure(quick):
    (n, T), (side, trips) = ((50, 500), (4, 100)) if quick else ((1000, 10_000), (10, 1000))
    cases = {
        "design (i)": (("i", n, T), n, size.robust),
        "grid": (("paths", side, trips), 2 * side * (side - 1), size.robust_on_paths),
    }
    rows = []
    for case, (problem, items, robust) in cases.items():
        row, found = {"case": case, "n": items, "T": problem[2]}, robust(*problem[1:])
        rows.append(row | {"estimator": "posterior"} | apart(_posterior, *problem))
        row |= {"estimator": "robust", "CPU s": found["checking"] + found["fit"]}
        rows.append(row | {"peak MB": found["peak MB"], "matched, %": 100 * found["matched"]})
    return pd.DataFrame(rows)


def _posterior(kind, extent, T):
    for shape in ((3, 20), (extent, T)):  # the first compiles
        programs, mu, _ = size._problem(kind, *shape, rng := np.random.default_rng(2026))
        x = sio.paper.simulate(programs, mu, len(mu), seed=rng)[0].x
        start, own = time.process_time(), time.thread_time()
        sio.fit_posterior(sio.Decisions(programs, x), max_sweeps=SWEEPS, seed=rng, progress=False)
        seconds, serial = time.process_time() - start, time.thread_time() - own
    return {"CPU s": seconds, "set-up s": serial, "sweeps": SWEEPS, "peak MB": peak_memory()}
