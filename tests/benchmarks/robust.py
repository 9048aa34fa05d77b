"""`fit_robust` beside InvOpt's best free setting, on design (i) with corrupted decisions."""

import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import siolib as sio
from siolib.experiments.trials import same


def beside_invopt(n=25, T=1000, delta=0.1, trials=10, seed=2026):
    """A row for each trial and method: CPU seconds, and the share of fresh decisions missed."""
    rows = []
    for trial in range(trials + 1):  # the first pays for imports and compilation, and is dropped
        rng = np.random.default_rng([seed, trial])
        truth = rng.standard_normal(n)
        seen, fresh = (sio.paper.design("i", n, count, seed=rng) for count in (T, 5000))
        x = sio.paper.corrupt(seen, truth, delta, seed=rng)[0].x
        for method, fit in {"siolib": _siolib, "InvOpt": _invopt}.items():
            with threadpool_limits(1):
                start = time.process_time()
                estimate = fit(seen, x, rng)
                seconds = time.process_time() - start
            errors = 1 - same(fresh.solve(estimate), fresh.solve(truth)).mean()
            rows.append({"trial": trial, "method": method, "seconds": seconds, "errors": errors})
    return pd.DataFrame(rows).query("trial > 0")


def ratios(trials):
    """siolib's mean time and errors, as shares of InvOpt's."""
    means = trials.groupby("method")[["seconds", "errors"]].mean()
    return (means.loc["siolib"] / means.loc["InvOpt"]).to_dict()


def _siolib(programs, x, rng):
    return sio.fit_robust(sio.Decisions(programs, x), seed=rng).direction


def _invopt(programs, x, rng):
    """Subgradient descent on the suboptimality loss. InvOpt minimises, so signs are turned."""
    import invopt

    signals = zip(programs.A_ub[:, 0], programs.b_ub[:, 0], strict=True)
    start = x.mean() - x.mean(axis=0)
    np.random.seed(rng.integers(2**32))  # noqa: NPY002  InvOpt draws its batches from this
    return -invopt.FOM(
        list(zip(signals, x, strict=True)),
        lambda _, decision: decision,
        start / np.linalg.norm(start),
        _greedy,
        lambda t: 0.06 / np.sqrt(t + 1),
        1000,
        batch_type=0.05,
        averaged=2,
    )


def _greedy(costs, signal):
    prices, budget = signal
    order = (costs / prices).argsort()
    sorted_prices, x = prices[order], np.empty(len(costs))
    x[order] = (budget - sorted_prices.cumsum()) / sorted_prices + 1
    return np.minimum(np.maximum(x, 0), costs < 0)
