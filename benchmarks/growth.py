"""Both estimators as T, n and m grow in turn, from the paper's largest size."""

import pandas as pd

from benchmarks import size

CENTRE = {"T": 1000, "n": 25, "m": 1}
SWEEPS = {"T": [100, 1000, 10_000, 100_000], "n": [5, 25, 100, 400], "m": [1, 3, 10]}
ROBUST = {"T": [100, 1000, 10_000], "n": [5, 25, 100]}
QUICK = {"T": [1000, 4000], "n": [5, 25], "m": [1, 3]}


def measure(quick):
    rows, done = [], {}
    for estimator, axes in {"posterior": SWEEPS, "robust": ROBUST}.items():
        for axis in axes:
            for value in (QUICK if quick else axes)[axis]:
                shape = CENTRE | {axis: value}
                if (key := (estimator, *shape.values())) not in done:
                    done[key] = (_sweeps if estimator == "posterior" else _robust)(**shape)
                rows.append({"estimator": estimator, "varied": axis} | shape | done[key])
    return pd.DataFrame(rows)


def _sweeps(T, n, m):
    found = size.sweeps(n, T, m)
    row = {"set-up s": found["checking"] + found["set-up"], "ms a sweep": 1000 * found["sweep"]}
    return row | {"added MB": found["added MB"]}


def _robust(T, n, m):
    found = size.robust(n, T)
    row = {"CPU s": found["checking"] + found["fit"], "peak MB": found["peak MB"]}
    return row | {"matched, %": 100 * found["matched"]}
