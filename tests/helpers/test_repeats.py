"""The notebooks' trials, on workers that do not have the notebooks' helpers."""

import pickle
import subprocess
import sys
from concurrent.futures import Executor, Future

import pytest
from samples import ROOT

from helpers.formulas import kl_divergence
from helpers.repeats import repeat

WORKER = """
import importlib.util, pickle, sys
assert not importlib.util.find_spec("helpers")
function, arguments = pickle.load(sys.stdin.buffer)
pickle.dump(function(*arguments), sys.stdout.buffer)
"""


class Elsewhere(Executor):
    def submit(self, function, *arguments):
        call = pickle.dumps((function, arguments))
        command = [sys.executable, "-E", "-c", WORKER]
        worker = subprocess.run(command, input=call, cwd=ROOT, stdout=subprocess.PIPE, check=True)
        future = Future()
        future.set_result(pickle.loads(worker.stdout))
        return future


def test_a_trial_takes_its_helpers_along():
    def trial(kappa):
        return {"kl": kl_divergence([kappa, 0], [0, kappa])}

    table = repeat(trial, kappa=[2.0], executor=Elsewhere())
    assert table.to_dict("records") == [pytest.approx({"kappa": 2.0} | trial(2.0))]
