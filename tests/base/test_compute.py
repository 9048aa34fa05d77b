"""Compiling, for a user who can write to no cache folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import siolib as sio

SCRIPT = """
import siolib.bandit.gibbs
from joblib.externals import loky
from siolib import vmf

with loky.ProcessPoolExecutor(1) as pool:
    there = pool.submit(lambda: vmf.mean_length(3, 2.0)).result()
print(there == vmf.mean_length(3, 2.0), vmf.mean_length.signatures != [])
"""


@pytest.fixture
def run(tmp_path):
    """Python on a copy of siolib. Files stand where the caches would go, which stops even root."""
    package = tmp_path / "siolib"
    shutil.copytree(
        Path(sio.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    usual = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    usual |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(tmp_path)}

    def run(*arguments, **variables):
        command, env = [sys.executable, *arguments], usual | variables
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.skipif(os.name != "posix", reason="moves the user's cache folder through HOME")
@pytest.mark.full
def test_without_a_cache_folder_kernels_compile_in_memory_with_one_note(run, tmp_path):
    done = run("-c", SCRIPT)
    assert done.stdout == "True True\n"
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1
    assert not list(tmp_path.rglob("*.nbi"))

    command = "-m", "siolib", "--version"
    done = run(*command)
    assert (done.stdout.strip(), done.stderr.count("NUMBA_CACHE_DIR")) == (sio.__version__, 1)
    assert "NUMBA_CACHE_DIR" not in run(*command, NUMBA_CACHE_DIR=str(tmp_path / "own")).stderr
