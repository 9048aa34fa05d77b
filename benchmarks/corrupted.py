"""`fit_robust` beside InvOpt and the paper's Algorithm 4, each in a process of its own."""

import time

import numpy as np
import pandas as pd

import siolib as sio
from benchmarks.measuring import apart, keep_to_cores, peak_memory
from siolib.experiments.trials import same


def by_siolib(programs, x, rng):
    return sio.fit_robust(sio.Decisions(programs, x), seed=rng).direction


def descend(signals, x, solve, step, rng):
    """InvOpt's subgradient descent on the suboptimality loss. It minimises, so signs are turned."""
    import invopt

    start = x.mean() - x.mean(axis=0)
    np.random.seed(rng.integers(2**32))  # noqa: NPY002  InvOpt draws its batches from this
    return -invopt.FOM(
        list(zip(signals, x, strict=True)),
        lambda _, decision: decision,
        start / np.linalg.norm(start),
        solve,
        lambda t: step / np.sqrt(t + 1),
        1000,
        batch_type=0.05,
        averaged=2,
    )


def _invopt(programs, x, rng):
    signals = zip(programs.A_ub[:, 0], programs.b_ub[:, 0], strict=True)
    return descend(signals, x, _greedy, 0.06, rng)


def _greedy(costs, signal):
    prices, budget = signal
    order = (costs / prices).argsort()
    sorted_prices, x = prices[order], np.empty(len(costs))
    x[order] = (budget - sorted_prices.cumsum()) / sorted_prices + 1
    return np.minimum(np.maximum(x, 0), costs < 0)


def _algorithm4(programs, x, rng):
    return sio.paper.algorithm4(sio.Decisions(programs, x), seed=rng)


def divisible(n, T, rng):
    return sio.paper.design("i", n, T, seed=rng)


def measure(quick):
    methods = {"InvOpt": _invopt, "Algorithm 4": _algorithm4, "siolib": by_siolib}
    return contest(methods, divisible, *((10, 300, 2) if quick else (25, 1000, 10)))


def contest(methods, design, n, T, trials):
    """A row for each method and data set, in which a tenth of the decisions are corrupted."""
    apart(_trials, "siolib", by_siolib, design, n, T, 0)  # a compiler's memory is not the fit's
    runs = (apart(_trials, *method, design, n, T, trials) for method in methods.items())
    return pd.DataFrame([row for run in runs for row in run])


def _trials(name, method, design, n, T, trials):
    keep_to_cores(1)
    rows = []
    for seed in range(trials + 1):
        rng = np.random.default_rng([2026, seed])
        c, seen = rng.standard_normal(n), design(n, T, rng)
        x, fresh = sio.paper.corrupt(seen, c, 0.1, seed=rng)[0].x, design(n, 5000, rng)
        start = time.process_time()
        estimate = method(seen, x, rng)
        row = {"n": n, "T": T, "seed": seed, "method": name, "CPU s": time.process_time() - start}
        missed = ~same(fresh.solve(estimate), fresh.solve(c))
        rows.append(row | {"peak MB": peak_memory(), "errors, %": 100 * missed.mean()})
    return rows[1:]  # the first pays for imports and compilation
