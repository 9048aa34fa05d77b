"""`fit_robust` beside InvOpt and the paper's Algorithm 4, each in a process of its own."""

import time

import numpy as np
import pandas as pd
from measuring import apart, keep_to_cores, peak_memory
from robust import _invopt, _siolib

import siolib as sio
from siolib.experiments.trials import same


def _algorithm4(programs, x, rng):
    return sio.paper.algorithm4(sio.Decisions(programs, x), seed=rng)


METHODS = {"InvOpt": _invopt, "Algorithm 4": _algorithm4, "siolib": _siolib}


def measure(quick):
    sizes = (10, 300, 2) if quick else (25, 1000, 10)
    apart(_trials, "siolib", *sizes[:2], 0)  # a compiler's memory would count as the fit's
    return pd.DataFrame([row for name in METHODS for row in apart(_trials, name, *sizes)])


def _trials(name, n, T, trials):
    keep_to_cores(1)
    rows = []
    for seed in range(trials + 1):
        rng = np.random.default_rng([2026, seed])
        c, seen = rng.standard_normal(n), sio.paper.design("i", n, T, seed=rng)
        x, fresh = (
            sio.paper.corrupt(seen, c, 0.1, seed=rng)[0].x,
            sio.paper.design("i", n, 5000, seed=rng),
        )
        start = time.process_time()
        estimate = METHODS[name](seen, x, rng)
        row = {"n": n, "T": T, "seed": seed, "method": name, "CPU s": time.process_time() - start}
        missed = ~same(fresh.solve(estimate), fresh.solve(c))
        rows.append(row | {"peak MB": peak_memory(), "errors, %": 100 * missed.mean()})
    return rows[1:]  # the first pays for imports and compilation
