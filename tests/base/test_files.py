"""A file changes whole or not at all."""

import os
import subprocess
import sys

import pytest

from siolib import InputError
from siolib.io.files import replacing


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(path, error=None):
    with replacing(path) as scratch:
        scratch.write_text("new")
        if error:
            raise error


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError(28, "full"), InputError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_failure_leaves_the_old_file_and_no_other(tmp_path, error, raised):
    (tmp_path / "a").write_text("old")
    with pytest.raises(raised):
        write(tmp_path / "a", error)
    assert contents(tmp_path) == {"a": "old"}


def test_a_new_file_keeps_the_old_one_s_mode_and_link(tmp_path):
    (tmp_path / "a").touch(0o600)
    (tmp_path / "b").symlink_to(tmp_path / "a")
    write(tmp_path / "b")
    assert contents(tmp_path) == {"a": "new", "b": "new"}
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_folder_in_the_way_is_refused(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        write(tmp_path)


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
