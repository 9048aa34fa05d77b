"""Any executor gives the same numbers, and a cluster may lose a worker."""

import os
import pickle
import socket
import sys
import threading
import time
import warnings
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import active_children, get_context

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from samples import ROOT, write_notebook
from threadpoolctl import threadpool_info, threadpool_limits

import siolib as sio
from helpers.repeats import repeat
from siolib.base import executors
from siolib.base.errors import silenced
from siolib.experiments import DESIGNS, compare, repeats
from siolib.fits import mcmc
from siolib.models import runner as run
from siolib.sampling import diagnostics
from tools import notebooks

SMALL = {"designs": {"i": DESIGNS["i"]}, "sizes": [3], "trials": 3, "T": 60, "fresh": 50}
CASES = ["plain", "degenerate", "context", "noise", "gaussian", "gaussian groups", "gaussian noise"]


def fitted(case, executor, **options):
    rng, design = np.random.default_rng(0), "ii" if case == "degenerate" else "i"
    programs = sio.paper.design(design, 4, 40, m=1 + (design == "ii"), seed=rng)
    x, more = sio.paper.simulate(programs, [3, 2, 1, -1], 5, seed=rng)[0].x, {}
    if "noise" in case:
        x, more = x + rng.normal(0, 0.1, x.shape), {"noise": "estimate"}
    elif "context" in case:
        more = {"context": rng.normal(size=(40, 1))}
    elif "groups" in case:
        more = {"groups": np.arange(40) % 4}
    options |= {"family": "gaussian", "method": "mcmc"} if "gaussian" in case else {"family": "vmf"}
    with silenced():
        data = sio.Decisions(programs, x, **more)
        post = sio.fit_posterior(data, chains=2, seed=1, executor=executor, **options)
    return {name: values.tobytes() for name, values in post.draws.items()}, post.notes


class Twice(Executor):
    """Runs each task twice on the same objects, as dask may, and keeps the second result."""

    def __init__(self):
        self.calls = []

    def submit(self, function, *arguments):
        self.calls.append(arguments)
        function(*arguments)
        (future := Future()).set_result(function(*arguments))
        return future


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    local = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False}}
    local |= {"local_directory": tmp_path_factory.mktemp("dask")}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **local)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def short_turns(monkeypatch):
    """Every turn is then one short call, so a chain makes many journeys."""
    monkeypatch.setattr(mcmc, "MOVES_PER_CALL", 20_000)
    monkeypatch.setattr(run, "DISTANT_TURN", 0)
    monkeypatch.setattr(run, "BYTES_PER_SECOND", np.inf)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.full
def test_a_chain_survives_travel_and_reruns(case, short_turns):
    twice = Twice()
    assert fitted(case, twice, draws=10) == fitted(case, None, draws=10)
    assert len(twice.calls) > 2


def test_thinned_chains_that_travel_give_the_same_draws(short_turns, monkeypatch):
    monkeypatch.setattr(mcmc, "MOST_STORED", 400)
    twice = Twice()
    assert fitted("plain", twice) == fitted("plain", None)
    assert len(twice.calls) > 8
    assert max(thin for *_, thin in twice.calls) > 1


@pytest.mark.full
def test_serial_threaded_process_and_dask_runs_agree(client):
    def results(executor):
        fits = [fitted(case, executor, draws=10) for case in ("plain", "gaussian")]
        trials = compare("corrupted", **SMALL, executor=executor).trials
        own = repeat(lambda k: {"square": k * k}, k=range(5), executor=executor)
        return fits, trials.to_dict(), own.to_dict()

    dask, processes = client.get_executor(pure=False), ProcessPoolExecutor(1, get_context("spawn"))
    with ThreadPoolExecutor(1) as serial, ThreadPoolExecutor(3) as threads, processes:
        expected = results(serial)
        for executor in (threads, processes, dask):
            assert results(executor) == expected
            assert executor.submit(abs, -1).result() == 1  # it is still open


@pytest.mark.full
def test_the_default_workers_are_kept_until_a_trial_fails(monkeypatch):
    def trial(k):
        if k == 0:
            raise ZeroDivisionError
        time.sleep(600)

    def workers():
        return set(repeat(lambda k: {"pid": os.getpid()}, k=range(4))["pid"])

    parallel = joblib.Parallel  # with two workers, even on one core
    monkeypatch.setattr(joblib, "Parallel", lambda n_jobs, **options: parallel(2, **options))
    used, children = workers(), {child.pid for child in active_children()}
    assert used | workers() <= children
    with pytest.raises(ZeroDivisionError):
        repeat(trial, k=range(50))
    assert not used & {child.pid for child in active_children()}


def die_once(marker, function, *arguments):
    """The work is done, and lost with its worker."""
    result = function(*arguments)
    if not marker.exists():
        marker.touch()
        os._exit(1)
    return result


@pytest.mark.full  # `make figures` loses a worker below
def test_a_fit_outlives_a_worker(client, tmp_path, monkeypatch):
    class Fatal(Executor):
        dask, count = client.get_executor(pure=False), 0

        def submit(self, *call):
            self.count += 1
            return self.dask.submit(*(die_once, tmp_path / "died") * (self.count == 3), *call)

    monkeypatch.setattr(diagnostics, "LEAST_ESS", 10**9)  # so that there are several turns
    assert fitted("plain", Fatal(), max_sweeps=2000) == fitted("plain", None, max_sweeps=2000)
    assert (tmp_path / "died").exists()


@pytest.mark.full
def test_figures_run_on_a_cluster_that_loses_a_worker(client, tmp_path):
    code = f"""
import os, pathlib, sys, distributed
sys.path.append({str(ROOT / "notebooks")!r})
from siolib.experiments import DESIGNS, compare
from helpers.repeats import repeat

def trial(k):
    if k == 2 and not (marker := pathlib.Path({str(tmp_path / "died")!r})).exists():
        marker.touch()
        os._exit(1)
    return {{"worker": distributed.get_worker().address}}

repeat(trial, k=range(4)).to_pickle(figures + "/own")
small = dict(designs={{"i": DESIGNS["i"]}}, sizes=[3], trials=3, T=60, fresh=50)
compare("corrupted", **small, cache=cache).trials.to_pickle(figures + "/compared")
"""
    arguments = write_notebook(tmp_path / "toy.ipynb", code)
    assert notebooks.main([*arguments, "--scheduler", client.scheduler.address]) == 0
    own, compared = (
        pickle.loads((tmp_path / "figures" / name).read_bytes()) for name in ("own", "compared")
    )
    assert (tmp_path / "died").exists()
    assert own["k"].tolist() == [0, 1, 2, 3]
    assert compared.equals(compare("corrupted", **SMALL, executor=Twice()).trials)
    assert len(list((tmp_path / "trials").iterdir())) == 6
    assert not os.environ.get(executors.SCHEDULER)


def test_workers_never_see_the_cache_and_must_have_our_code(client, tmp_path, monkeypatch):
    twice = Twice()
    compare("corrupted", **SMALL, executor=twice, cache=tmp_path)
    assert len(list(tmp_path.iterdir())) == 6
    assert tmp_path.name.encode() not in pickle.dumps(twice.calls)
    monkeypatch.setattr(repeats, "code_key", lambda: "edited")
    with pytest.raises(sio.InputError, match="worker has another version"):
        compare("corrupted", **SMALL, seed=1, executor=client.get_executor(), cache=tmp_path)
    assert len(list(tmp_path.iterdir())) == 6


def test_a_silent_scheduler_and_a_missing_extra_are_explained(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(executors, "PATIENCE", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        arguments = [*write_notebook(tmp_path / "toy.ipynb", ""), "--scheduler", address]
        assert notebooks.main(arguments) == 2
        assert f"No dask scheduler answers at {address}" in capsys.readouterr().err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert notebooks.main(arguments) == 2
        assert "siolib[cluster]" in capsys.readouterr().err


def test_what_cannot_run_is_explained(client):
    with pytest.raises(sio.InputError, match=r"not Client\. .*get_executor"):
        fitted("plain", client)
    with pytest.raises(sio.InputError, match="Executor, not int"):
        compare("corrupted", **SMALL, executor=4)
    with pytest.raises(sio.InputError, match="cannot be sent"):
        repeat(lambda lock: {}, lock=[threading.Lock()], executor=Twice())


def test_work_on_a_full_pool_can_start_fits_on_it():
    def trial(k):
        inner = repeat(lambda j: {"fit": quick()}, j=[0], executor=pool)
        return {"fit": inner["fit"][0]}

    pool, outside = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
    quick = partial(fitted, "plain", pool, draws=10)
    try:
        assert pool.submit(quick).result(timeout=120) == (expected := quick())
        table = outside.submit(repeat, trial, k=range(2), executor=pool).result(timeout=120)
        assert table["fit"].tolist() == [expected] * 2
    finally:
        pool.shutdown(cancel_futures=True)  # this would free a deadlock
        outside.shutdown()


def test_the_first_trial_to_end_leaves_the_others_settings_alone():
    def blas():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    def trial(k):
        both.wait(60)
        if k:
            pool.submit(abs, 0).result()  # by now the other trial has ended
            warnings.warn("silenced", sio.SiolibWarning, stacklevel=1)
        return {"threads": max(blas(), default=1)}

    both, filters = threading.Barrier(2), list(warnings.filters)
    with ThreadPoolExecutor(2) as pool, threadpool_limits(2):
        before = blas()
        assert repeat(trial, k=[0, 1], executor=pool)["threads"].tolist() == [1, 1]
        assert (blas(), warnings.filters) == (before, filters)
