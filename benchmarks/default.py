"""The default fit where it could be impractical, beside the vMF fit where that is practical.

Each fit has a fresh process on one core.
"""

import os
import tempfile
import time
from unittest import mock

import networkx as nx
import numpy as np
import pandas as pd

import siolib as sio
from benchmarks.measuring import apart, keep_to_cores, peak_memory, simulated

FITS = {"default": {}, "vmf": {"family": "vmf"}}
SEED = 101


def measure(quick):
    rows = []
    for case, (make, full, small, has_vmf) in CASES.items():
        for fit in FITS if has_vmf else ["default"]:
            row = apart(timed, make, small if quick else full, fit, quick)
            rows.append({"case": case, "fit": fit} | row)
    for fit in FITS:
        with (
            tempfile.TemporaryDirectory() as empty,
            mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty),
        ):
            row = apart(timed, yogurt, (), fit, quick, False)
        rows.append({"case": "a first fit, compiling", "fit": fit} | row)
    return pd.DataFrame(rows)


def timed(make, size, fit, quick, compile_first=True):
    keep_to_cores(1)
    data, options = make(*size), FITS[fit] | {"seed": SEED, "progress": False}
    if compile_first:
        sio.fit_posterior(make(*SMALLEST[make]), draws=20, chains=1, **options)
    start = time.process_time()
    post = sio.fit_posterior(data, **options, **({"draws": 20, "chains": 1} if quick else {}))
    row = {"T": len(data), "n": len(data.items), "CPU s": time.process_time() - start}
    return row | {"peak MB": peak_memory(), "converged": post.converged}


def baskets(T):
    rng = np.random.default_rng(SEED)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (T, 5)), rng.uniform(1, 5, T), upper=1)
    tastes = rng.normal([1, 0.5, 0, 0.3, 0.8], [1, 0.5, 1.5, 1, 0.7], (T, 5))
    return sio.Decisions(programs, programs.solve(tastes))


def design(n, T):
    return simulated(n, T, seed=SEED)[0]


def noisy(T):
    rng = np.random.default_rng(SEED)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (T, 3)), rng.uniform(1, 3, T), upper=1)
    x = programs.solve(rng.normal([3, 2.5, 2], 1, (T, 3)))
    return sio.Decisions(programs, x + rng.normal(0, 0.05, x.shape), noise="estimate")


def best_two_hours(c, arrival):
    start = arrival + np.argmax(c[arrival:-1] + c[arrival + 1 :])
    return np.isin(np.arange(5), [start, start + 1])


def meetings(T):
    rng = np.random.default_rng(SEED)
    days = sio.SolverPrograms(best_two_hours, rng.integers(3, size=T), items=list("abcde"))
    return sio.Decisions(days, days.solve(rng.normal([0, 1, 0, -1, 0], 1, (T, 5))))


def routes(side, T):
    """Trips east and south on a grid. All of a trip's paths have as many arcs."""
    rng, graph = np.random.default_rng(SEED), nx.DiGraph(nx.grid_2d_graph(side, side).edges)
    means, paths = rng.uniform(6, 7, len(graph.edges)), []
    for _ in range(T):
        start, end = zip(*(sorted(rng.choice(side, 2, replace=False)) for _ in "xy"), strict=True)
        costs = dict(zip(graph.edges, rng.normal(means, 0.4), strict=True))
        paths.append(nx.shortest_path(graph, start, end, lambda u, v, _, own=costs: own[u, v]))
    return sio.Decisions.from_routes(graph, paths)


def yogurt():
    return sio.read_decisions(sio.example("yogurt"))


SMALLEST = {baskets: (100,), design: (5, 100), noisy: (30,), meetings: (80,), routes: (4, 150)}
CASES = {  # the decisions, their full and quick sizes, and whether vMF is fitted too
    "many decisions": (baskets, (100_000,), (500,), True),
    "ten times the decisions": (baskets, (1_000_000,), (5000,), False),
    "many items": (design, (100, 1000), (5, 300), True),
    "most items": (design, (200, 1000), (35, 300), False),
    "noise": (noisy, (400,), (50,), True),
    "a user's solver": (meetings, (80,), (80,), True),
    "acyclic routes": (routes, (5, 300), (4, 150), True),
}
