"""How time and memory grow with the problem. Each function returns a dict of numbers.

Times are CPU seconds after compilation. Each case runs in a fresh process, whose peak resident
memory includes Python, the libraries and the simulated data.
"""

import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from scipy import sparse

import siolib as sio
from siolib.experiments.trials import same
from siolib.posterior.fit import _model
from siolib.posterior.parameters import Prior

DELTA, KAPPA, FRESH = 0.1, 5, 5000


def growth_in_decisions(sizes=(10_000, 100_000), n=25, seed=2026):
    """What the larger number of decisions costs, as a multiple of the smaller."""
    few, many = (sweeps(n, T, seed=seed) for T in sizes)
    return {name: many[name] / few[name] for name in few}


def sweeps(n=25, T=1000, m=1, design="i", seed=2026):
    """Checking the data, setting up the sampler, one sweep, and the memory that all these add."""
    return _apart(_sweeps, n, T, m, design, seed)


def posterior(n=1000, T=10_000, sweeps=10, seed=2026):
    """A posterior fit of four chains on design (i), cut off after a few sweeps."""
    return _apart(_posterior, "i", n, T, sweeps, seed)


def robust(n=1000, T=10_000, seed=2026):
    """`fit_robust` on design (i), and the share of fresh decisions that it matches."""
    return _apart(_robust, "i", n, T, seed)


def posterior_on_paths(side=10, T=1000, sweeps=10, seed=2026):
    return _apart(_posterior, "paths", side, T, sweeps, seed)


def robust_on_paths(side=10, T=1000, seed=2026):
    return _apart(_robust, "paths", side, T, seed)


def network(side=70, T=100, seed=2026):
    """Building, solving and checking shortest paths on a grid with thousands of arcs."""
    return _apart(_network, side, T, seed)


def paths(side, T, rng):
    """Trips between random nodes of a square grid, whose arcs lead east and south."""
    nodes = np.arange(side * side).reshape(side, side)
    tails = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()]
    heads = np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    at = sparse.eye_array(nodes.size, format="csc")
    rows, columns = np.sort(rng.random((2, T, side)).argsort()[..., :2]).transpose(0, 2, 1)
    starts, ends = nodes[rows, columns]
    trips = (at[starts] - at[ends]).toarray()
    return sio.LinearPrograms(A_eq=at[:, tails] - at[:, heads], b_eq=trips, sense="min")


def _problem(kind, size, T, rng):
    """Programs, the true objective, and where corrupted ones come from."""
    if kind == "paths":
        return paths(size, T, rng), rng.uniform(1, 2, 2 * size * (size - 1)), "simplex"
    return sio.paper.design(kind, size, T, seed=rng), rng.standard_normal(size), "sphere"


def _sweeps(n, T, m, design, seed):
    for count in (20, T):  # the first compiles
        rng, found, before = np.random.default_rng(seed), {}, _memory("VmRSS")
        programs = sio.paper.design(design, n, count, m=m, seed=rng)
        x = sio.paper.simulate(programs, rng.standard_normal(n), KAPPA, seed=rng)[0].x
        data = _timed(found, "checking", sio.Decisions, programs, x)
        model = _timed(found, "set-up", _model, data, "vmf", Prior.of(None, n))
        chain, length = model.chain(rng), max(10, 1_000_000 // (T * n) * 10)
        chain.advance(5, 1)
        _timed(found, "sweep", chain.advance, length, 1)
    return found | {"sweep": found["sweep"] / length, "added MB": _memory("VmHWM") - before}


def _posterior(kind, size, T, sweeps, seed):
    for shape in ((3, 20), (size, T)):
        rng, found = np.random.default_rng(seed), {}
        programs, mu, _ = _problem(kind, *shape, rng)
        x = sio.paper.simulate(programs, mu, len(mu), seed=rng)[0].x
        data = _timed(found, "checking", sio.Decisions, programs, x)
        _timed(found, "set-up", _model, data, "vmf", Prior.of(None, len(mu)))
        options = {"max_sweeps": sweeps, "seed": rng, "progress": False}
        post = _timed(found, "fit", sio.fit_posterior, data, **options)  # with its own set-up
        _timed(found, "summary", post.summary)
    return found | {"peak MB": _memory("VmHWM")}


def _robust(kind, size, T, seed):
    for shape in ((4, 50), (size, T)):
        rng, found = np.random.default_rng(seed), {}
        programs, truth, corruption = _problem(kind, *shape, rng)
        x = sio.paper.corrupt(programs, truth, DELTA, corruption=corruption, seed=rng)[0].x
        data = _timed(found, "checking", sio.Decisions, programs, x)
        fit = _timed(found, "fit", sio.fit_robust, data, seed=rng)
        _timed(found, "summary", fit.summary)
        _timed(found, "explained_by", data.explained_by, fit.direction)
    fresh = _problem(kind, size, FRESH, rng)[0]
    matched = same(fresh.solve(fit.direction), fresh.solve(truth)).mean()
    return found | {"matched": float(matched), "peak MB": _memory("VmHWM")}


def _network(side, T, seed):
    rng, found = np.random.default_rng(seed), {}
    programs, costs, _ = _timed(found, "building", _problem, "paths", side, T, rng)
    x = _timed(found, "solving", programs.solve, costs)
    data = _timed(found, "checking", sio.Decisions, programs, x)
    explained = _timed(found, "explained_by", data.explained_by, costs)
    return found | {"explained": float(explained.mean()), "peak MB": _memory("VmHWM")}


def _timed(found, name, function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    found[name] = time.process_time() - start
    return result


def _memory(field):
    """In MB, on Linux. `getrusage` would count the peak of the parent process too."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def _apart(function, *arguments):
    quiet = warnings.simplefilter, ("ignore", sio.SiolibWarning)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), *quiet) as pool:
        return pool.submit(function, *arguments).result()
