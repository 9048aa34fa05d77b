"""Running out of memory, and Ctrl-C while the library loads."""

import resource
import subprocess
import sys

import pytest

import siolib as sio
from siolib.base.errors import silenced

# The signal comes from within an import, so that the test does not depend on a machine's speed.
INTERRUPTED_AT = """
import os, runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
module, sys.argv = sys.argv[1], ["siolib", "--version"]
sys.addaudithook(lambda event, details: event == "import" and details[0] == module
    and os.kill(os.getpid(), signal.SIGINT))
runpy.run_module("siolib", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["numpy", "pandas", "numba"])
def test_ctrl_c_while_the_library_loads(module):
    run = subprocess.run([sys.executable, "-c", INTERRUPTED_AT, module], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"siolib: interrupted\n")


def test_running_out_of_memory_gives_one_message(tmp_path):
    table = sio.example("shoppers")
    with silenced():
        post = sio.fit_posterior(sio.read_decisions(table), draws=5, seed=0, progress=False)
    post.save(tmp_path / "fit.nc")
    table[table["decision"] == table["decision"][0]][:3].to_csv(tmp_path / "a.csv", index=False)
    run = subprocess.run(
        [sys.executable, "-m", "siolib", "predict", "fit.nc", "a.csv", "--draws", "100000000"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)),
    )
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith("siolib: there is not enough memory")
    assert "Traceback" not in run.stderr
