"""The table that `make verify` stores, from a toy suite."""

import os
import subprocess
import sys

import pytest
from samples import ROOT

from tools.manifests import read_manifest

pytestmark = pytest.mark.full  # each starts pytest afresh, and only `make verify` needs the plugin

SUITE = """
import pytest

@pytest.mark.full
@pytest.mark.parametrize("case", ["b", "a"])
def test_full(case, record):
    record("toy", case, trials=30_000, share=(2 / 3, 0.25))
    open("runs", "a").write("full ")

def test_small(record):
    record("toy", "small", trials=3)
    open("runs", "a").write("small ")
    {last_line}
"""
TABLE = """check,case,measure,value,se
toy,a,share,0.666667,0.25
toy,a,trials,30000,
toy,b,share,0.666667,0.25
toy,b,trials,30000,
"""


def run(folder, last_line, *options):
    (folder / "pytest.ini").write_text("[pytest]\nmarkers = full")
    (folder / "test_toy.py").write_text(SUITE.format(last_line=last_line))
    path = os.pathsep.join(map(str, [ROOT, ROOT / "tests/support"]))
    own = {"PYTHONPATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-p", "results", "--results=out", *options]
    done = subprocess.run(command, cwd=folder, env=os.environ | own, capture_output=True, text=True)
    return done.stdout


def test_the_full_size_numbers_of_all_workers_are_stored_in_order(tmp_path):
    run(tmp_path, "pass", "-p", "xdist.plugin", "-n", "2")
    assert (tmp_path / "out/results.csv").read_text() == TABLE
    manifest = read_manifest(tmp_path / "out")
    assert (manifest["scripts"][0], list(manifest["files"])) == ("test_toy.py", ["results.csv"])


@pytest.mark.parametrize("last_line", ["assert False", "pytest.skip()"])
def test_an_incomplete_run_shows_its_numbers_and_stores_none(last_line, tmp_path):
    assert f"{TABLE}Nothing was written" in run(tmp_path, last_line)
    assert not (tmp_path / "out").exists()


def test_a_second_run_repeats_only_what_failed_or_changed(tmp_path):
    def runs():
        return (tmp_path / "runs").read_text().split()

    for _ in range(2):
        run(tmp_path, "assert open('runs').read().count('small') > 1")
    assert runs() == ["full", "full", "small", "small"]
    assert (tmp_path / "out/results.csv").read_text() == TABLE
    run(tmp_path, "pass")
    assert runs()[4:] == ["full", "full", "small"]
