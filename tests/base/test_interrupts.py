"""Ctrl-C, as a real signal to a process that the test starts."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from samples import ROOT, write_notebook

import siolib as sio
from siolib.base.errors import silenced

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")

# `announce(rows)` makes the next fit say "ready" once every chain has that many rows. No fit here
# can pass its checks in time, so each would run for minutes.
PRELUDE = """
import os, signal, sys, time, warnings
from concurrent.futures import ThreadPoolExecutor
import siolib as sio
from helpers.repeats import repeat
from siolib.ep.draws import Drawer
from siolib.models import runner as run
from siolib.sampling import diagnostics

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
data, _ = sio.paper.simulate(sio.paper.design("i", 4, 300, seed=0), [3, 2, 1, -1], 5, seed=0)
lengthen, wanted = run.Run.lengthen, []
announce = wanted.append

def watched(self, steps):
    def report(_):
        if wanted and self.length >= wanted[0]:
            wanted.clear()
            print("ready", file=sys.stderr, flush=True)

    self._report = report
    lengthen(self, steps)

run.Run.lengthen = watched

def slowly(self, size, draws=Drawer._thetas):
    if wanted and self.count >= wanted[0]:
        wanted.clear()
        print("ready", file=sys.stderr, flush=True)
        for _ in range(6000):  # a normal law's draws would all be made before the signal came
            time.sleep(0.01)
    return draws(self, size)

Drawer._thetas = slowly

def endless(**options):
    return sio.fit_posterior(data, family="vmf", draws=10**6, seed=0, progress=False, **options)
"""


@contextmanager
def started(arguments, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    paths = os.pathsep.join(map(str, [ROOT, ROOT / "notebooks"]))
    options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": paths}, **pipes}
    with subprocess.Popen([sys.executable, *arguments], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def interrupt(process):
    said = []
    while "ready" not in (line := process.stderr.readline()):
        said.append(line)
        assert line, "".join(said)
    process.send_signal(signal.SIGINT)


def test_a_fit_keeps_its_draws_and_a_loop_keeps_nothing(tmp_path, unshifted):
    script = """
from siolib.experiments import DESIGNS, compare

class Distant(ThreadPoolExecutor):
    pass

def outcome(function, *arguments, **options):
    announce(100)
    try:
        function(*arguments, **options)
    except KeyboardInterrupt:
        print("raised")

run.DISTANT_TURN = 0.05
for name, executor in {"here": None, "away": Distant(1)}.items():
    announce(100)
    with warnings.catch_warnings(record=True) as caught:
        endless(executor=executor).save(name)
    print(caught[0].message)

with ThreadPoolExecutor(1) as pool:  # leaving it waits for the trial that was running
    entries = {"designs": {"i": DESIGNS["i"]}, "estimators": {"slow": lambda _: endless()}}
    outcome(compare, "gaussian", **entries, T=10, fresh=10, executor=pool)

import joblib
with joblib.parallel_config("sequential"):  # the signal then lands inside the fit
    outcome(repeat, lambda k: {"kappa": endless().draws["kappa"].mean()}, k=range(3))

sio.models.model.LEAST_KEPT = 10**5
outcome(endless)
"""
    with started(["-c", PRELUDE + script], tmp_path) as process:
        for _ in range(5):
            interrupt(process)
        said = process.communicate(timeout=120)[0].splitlines()
    assert process.returncode == 0
    assert [line[:23] for line in said] == ["The fit was interrupted"] * 2 + ["raised"] * 3

    data, _ = sio.paper.simulate(sio.paper.design("i", 4, 300, seed=0), [3, 2, 1, -1], 5, seed=0)
    for name in ("here", "away"):
        post = sio.load(tmp_path / name)
        assert post.interrupted
        assert "INTERRUPTED" in repr(post)
        assert post.converged != any("have not converged" in note for note in post.notes)
        # They are the last four fifths of the same chains, run without a break.
        sweeps = int(post.notes[0].split()[5].replace(",", ""))
        kappa = post.draws["kappa"]
        assert kappa.shape == (4, sweeps - sweeps // 5)
        with silenced():
            whole = sio.fit_posterior(data, family="vmf", max_sweeps=min(sweeps, 1000), seed=0)
        assert not whole.interrupted
        assert np.isin(
            kappa[:, min(sweeps, 1000) - sweeps // 5 - 1], whole.draws["kappa"][:, -1]
        ).all()


def test_a_default_fit_keeps_its_draws_once_it_has_enough(tmp_path):
    script = """
announce(100)
with warnings.catch_warnings(record=True) as caught:
    sio.fit_posterior(data, seed=0, progress=False).save("fit.nc")
print(caught[0].message)

announce(0)
try:
    sio.fit_posterior(data, seed=0, progress=False)
except KeyboardInterrupt:
    print("raised")
"""
    with started(["-c", PRELUDE + script], tmp_path) as process:
        for _ in range(2):
            interrupt(process)
        said = process.communicate(timeout=120)[0].splitlines()
    assert [line[:23] for line in said] == ["The fit was interrupted", "raised"]
    post = sio.load(tmp_path / "fit.nc")
    assert post.interrupted
    assert "INTERRUPTED" in repr(post)
    assert "expectation propagation" in repr(post)
    assert post.draws["intercept"].shape == (4, 100, 4)


@pytest.mark.full
def test_the_command_prints_and_writes_what_it_has(tmp_path):
    script = """
import siolib.cli
sio.example("shoppers").head(60).to_csv("s.csv", index=False)
diagnostics.LEAST_ESS = 10**9
announce(100)
sys.exit(siolib.cli.main(["fit", "s.csv", "--model=vmf", "--json", "--seed=0", "--out=out"]))
"""
    with started(["-c", PRELUDE + script], tmp_path) as process:
        interrupt(process)
        printed, errors = process.communicate(timeout=120)
    assert process.returncode == 130, errors
    assert (json.loads(printed)["interrupted"], json.loads(printed)["converged"]) == (True, False)
    assert "The fit was interrupted" in errors
    assert "Traceback" not in errors
    assert sio.load(tmp_path / "out/fit.nc").interrupted


@pytest.mark.full
def test_make_figures_stops_and_keeps_nothing(tmp_path):
    code = f"{PRELUDE}\nannounce(100)\nendless().save(figures + '/partial')"
    runner = "import signal, sys, tools.notebooks as runner\n"
    runner += "signal.signal(signal.SIGINT, signal.default_int_handler)\nsys.exit(runner.main())"
    with started(
        ["-c", runner, *write_notebook(tmp_path / "toy.ipynb", code)], tmp_path
    ) as process:
        interrupt(process)
        errors = process.communicate(timeout=120)[1]
    assert process.returncode == 130, errors
    assert "Run the same command to resume" in errors
    assert not (tmp_path / "figures/partial").exists()
