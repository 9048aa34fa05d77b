"""The cost of a sweep at degenerate vertices, beside design (i) with as many rows."""

import time
from functools import partial

import numpy as np
import pandas as pd

import siolib as sio
from benchmarks.measuring import apart, set_up, simulated

ROUNDS, SWEEPS = 5, 40


def measure(quick):
    return pd.DataFrame(apart(_sweeps, *((10, 100) if quick else (25, 1000)), 101))


def _sweeps(n, T, seed):
    rng = np.random.default_rng([seed, 2])
    k = rng.integers(1, n, (T, 1))
    designs = {
        "top-k": sio.LinearPrograms(A_eq=np.ones((1, n)), b_eq=k, bounds=(0, 1)),
        "(i), m = 1": sio.paper.design("i", n, T, seed=rng),
        "(ii), m = 5": sio.paper.design("ii", n, T, m=5, seed=rng),
        "(i), m = 5": sio.paper.design("i", n, T, m=5, seed=rng),
    }
    chains, rows = {}, []
    for name, programs in designs.items():
        data = simulated(n, T, seed=seed, programs=programs)[0]
        model = set_up(data)
        chains[name] = partial(model.chain(rng).advance, thin=model.steps)
        chains[name](100)
    for number in range(ROUNDS):  # in turns, so that a slow spell of the machine hits them all
        for name, advance in chains.items():
            start = time.process_time()
            advance(SWEEPS)
            cost = 1000 * (time.process_time() - start) / SWEEPS
            rows.append({"n": n, "T": T, "round": number, "design": name, "ms a sweep": cost})
    return rows
