"""How time and memory grow with the problem. Each function returns a dict of numbers.

Times are CPU seconds after compilation. Each case runs in a fresh process, whose peak resident
memory includes Python, the libraries and the simulated data.
"""

import time

import numpy as np

import siolib as sio
from benchmarks.grids import paths
from benchmarks.measuring import apart, memory, peak_memory, set_up
from siolib.experiments.trials import same

DELTA, KAPPA = 0.1, 5
FRESH = 5000  # programs in a batch that scores an estimate


def sweeps(n=25, T=1000, m=1, design="i", seed=2026):
    """Checking the data, setting up the sampler, one sweep, and the memory that all these add."""
    return apart(_sweeps, n, T, m, design, seed)


def robust(n=1000, T=10_000, seed=2026):
    """`fit_robust` on design (i), and the share of fresh decisions that it matches."""
    return apart(_robust, "i", n, T, seed)


def robust_on_paths(side=10, T=1000, seed=2026):
    return apart(_robust, "paths", side, T, seed)


def problem(kind, size, T, rng):
    """Programs, the true objective, and where corrupted ones come from."""
    if kind == "paths":
        return paths(size, T, rng), rng.uniform(1, 2, 2 * size * (size - 1)), "simplex"
    return sio.paper.design(kind, size, T, seed=rng), rng.standard_normal(size), "sphere"


def _sweeps(n, T, m, design, seed):
    for count in (20, T):  # the first compiles
        rng, found, before = np.random.default_rng(seed), {}, memory("VmRSS")
        programs = sio.paper.design(design, n, count, m=m, seed=rng)
        x = sio.paper.simulate(programs, rng.standard_normal(n), KAPPA, seed=rng)[0].x
        data = _timed(found, "checking", sio.Decisions, programs, x)
        model = _timed(found, "set-up", set_up, data)
        chain, length = model.chain(rng), max(10, 1_000_000 // (T * n) * 10)
        chain.advance(5, model.steps)
        _timed(found, "sweep", chain.advance, length, model.steps)
    return found | {"sweep": found["sweep"] / length, "added MB": peak_memory() - before}


def _robust(kind, size, T, seed):
    for shape in ((4, 50), (size, T)):
        rng, found = np.random.default_rng(seed), {}
        programs, truth, corruption = problem(kind, *shape, rng)
        x = sio.paper.corrupt(programs, truth, DELTA, corruption=corruption, seed=rng)[0].x
        data = _timed(found, "checking", sio.Decisions, programs, x)
        fit = _timed(found, "fit", sio.fit_robust, data, seed=rng)
        fit.summary()  # for its memory
    # On design (i) solving is quick, and eight batches bring the standard error below 0.1 %.
    batches = (problem(kind, size, FRESH, rng)[0] for _ in range(8 if kind == "i" else 1))
    matched = np.mean([same(own.solve(fit.direction), own.solve(truth)) for own in batches])
    return found | {"matched": float(matched), "peak MB": peak_memory()}


def _timed(found, name, function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    found[name] = time.process_time() - start
    return result
