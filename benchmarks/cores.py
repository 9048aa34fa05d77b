"""The wall time of one fit on one core, on two, and on two dask workers, and what each draws."""

import hashlib
import logging
import os
import tempfile
import time

import pandas as pd

import siolib as sio
from benchmarks.measuring import CORES, keep_to_cores, simulated
from siolib.base.errors import silenced

# The Gaussian fits have fixed lengths, since converging can take minutes. They move to processes,
# whose start weighs on the shorter one.
FITS = {"vmf, n = 25": (25, {"family": "vmf"}), "vmf, n = 10": (10, {"family": "vmf"})}
SAMPLED = {"family": "gaussian", "method": "mcmc"}
FITS |= {f"gaussian, {k:,} draws": (10, SAMPLED | {"draws": k}) for k in (2500, 8000)}


def measure(quick):
    """Not in a process apart, since a fit inside a worker starts no processes of its own."""
    try:
        with silenced():
            return pd.DataFrame(_fits(*((100, 1) if quick else (1000, 7))))
    finally:
        os.sched_setaffinity(0, CORES)


def _fits(T, rounds):
    from distributed import Client, LocalCluster

    rows = []
    _warm_up()
    for turn in range(rounds):  # only the short fits need repeating
        for count, where in enumerate(["one core", "two cores"], 1):
            keep_to_cores(count)
            rows += [_fit(name, T, where, None) for name in FITS if not turn or "vmf" in name]
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **local) as cluster,
        Client(cluster) as client,
    ):
        client.run(_warm_up)
        return rows + [_fit(name, T, "dask", client.get_executor(pure=False)) for name in FITS]


def _warm_up():
    with silenced():
        for options in ({"family": "vmf"}, SAMPLED):
            sio.fit_posterior(
                simulated(4, 30, seed=0)[0], **options, chains=1, draws=1, progress=False
            )


def _fit(name, T, where, executor):
    n, options = FITS[name]
    data, start = simulated(n, T, seed=101)[0], time.perf_counter()
    post = sio.fit_posterior(data, **options, seed=0, executor=executor, progress=False)
    row = {"fit": name, "T": T, "where": where, "wall s": time.perf_counter() - start}
    digest = hashlib.sha256(b"".join(values.tobytes() for values in post.draws.values()))
    return row | {"draws": f"#{digest.hexdigest()[:12]}"}
