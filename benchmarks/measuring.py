"""What the parts of the benchmark share."""

import multiprocessing
import os
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import siolib as sio
from siolib.base.arrays import unit
from siolib.data.null_space import require_trade_offs
from siolib.models.family import family_named

CORES = sorted(os.sched_getaffinity(0))


def memory(field):
    """In MB, on Linux. `getrusage` would count the peak of the parent process too."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def apart(function, *arguments):
    """Call in a fresh process."""
    quiet = warnings.simplefilter, ("ignore", sio.SiolibWarning)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), *quiet) as pool:
        return pool.submit(function, *arguments).result()


def peak_memory():
    """In MB, with Python and the libraries."""
    return memory("VmHWM")


def keep_to_cores(count, first=0):
    """For this thread, and those that it starts."""
    os.sched_setaffinity(0, CORES[first : first + count])
    threadpool_limits(1)


def sweeps_of(post):
    return int(re.search(r"of ([\d,]+) sweeps", post._heading)[1].replace(",", ""))


def simulated(n, T, kappa=5, *, seed, programs=None):
    """Decisions under a random mean direction, and that direction. The default is design (i)."""
    mu = unit(np.random.default_rng([seed, 1]).standard_normal(n))
    programs = sio.paper.design("i", n, T, seed=seed) if programs is None else programs
    return sio.paper.simulate(programs, mu, kappa, seed=seed)[0], mu


def set_up(data):
    """The vMF model of these decisions, as a fit makes it before its chains start."""
    return family_named("vmf").model(data, require_trade_offs(data))
