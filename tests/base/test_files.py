"""Files that change together or not at all."""

import os
import signal
import subprocess
import sys

import pytest

from siolib import InputError
from siolib.io.files import write_together

OLD = {"a": "old", "c": "old", "mine": "old"}
NEW = {"a": "new", "b": "new", "c": "new", "mine": "old"}


@pytest.fixture
def writers(tmp_path):
    for name, text in OLD.items():
        (tmp_path / name).write_text(text)
    return {tmp_path / name: lambda path: path.write_text("new") for name in "abc"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def at_rename(monkeypatch, count, event):
    real, calls = os.replace, iter(range(100))

    def replace(*paths):
        if next(calls) == count:
            event()
        real(*paths)

    monkeypatch.setattr(os, "replace", replace)


@pytest.mark.parametrize("count", range(5))
def test_a_failed_rename_is_undone(writers, tmp_path, monkeypatch, count):
    at_rename(monkeypatch, count, lambda: os.rename(tmp_path / "absent", tmp_path / "x"))
    with pytest.raises(InputError, match=r"Cannot write .*[abc]: No such file"):
        write_together(writers)
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("count", range(5))
def test_ctrl_c_waits_for_the_last_rename(writers, tmp_path, monkeypatch, count):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    at_rename(monkeypatch, count, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write_together(writers)
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert contents(tmp_path) == NEW


def test_a_folder_in_the_way_changes_nothing(writers, tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="it is a folder"):
        write_together(writers)
    (tmp_path / "b").rmdir()
    assert contents(tmp_path) == OLD


def test_a_disk_that_fills_under_a_saved_fit_is_an_error_and_no_crash(post, tmp_path):
    pytest.importorskip("resource")
    post.save(path := tmp_path / "fit.nc")
    before = path.read_bytes()
    script = """
import resource, siolib
fit = siolib.load("fit.nc")
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
fit.save("fit.nc")
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, b"InputError: Cannot write fit.nc" in run.stderr) == (1, True)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["fit.nc"], before)
