"""What the parts of the benchmark share."""

import os

import numpy as np
from size import _apart as apart
from size import _memory
from threadpoolctl import threadpool_limits

import siolib as sio
from siolib.arrays import unit

__all__ = ["CORES", "apart", "keep_to_cores", "peak_memory", "simulated"]
CORES = sorted(os.sched_getaffinity(0))


def peak_memory():
    """In MB, with Python and the libraries."""
    return _memory("VmHWM")


def keep_to_cores(count, first=0):
    """For this thread, and those that it starts."""
    os.sched_setaffinity(0, CORES[first : first + count])
    threadpool_limits(1)


def simulated(n, T, kappa=5, *, seed, programs=None):
    """Decisions under a random mean direction, and that direction. The default is design (i)."""
    mu = unit(np.random.default_rng([seed, 1]).standard_normal(n))
    programs = sio.paper.design("i", n, T, seed=seed) if programs is None else programs
    return sio.paper.simulate(programs, mu, kappa, seed=seed)[0], mu
