"""What was written against release b277211 runs, once upgraded. Its files are never edited."""

import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import siolib as sio
from siolib.base.moved import MOVED

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored/b277211"
# Every import of siolib in its notebooks, course and manual, and then the names read from them.
LINES = (STORED / "names.txt").read_text("utf-8").splitlines()


def run(*arguments, folder):
    """In a fresh process, so that nothing is there only because another test imported it."""
    env = os.environ | {"MPLBACKEND": "agg"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.full
def test_released_scripts_run_after_the_changelog_s_upgrade(tmp_path):
    """They write nothing, and one reads ../figures."""
    scripts = [tmp_path / path.name for path in sorted(STORED.glob("*.py"))]
    assert len(scripts) == 3
    for path in scripts:
        source = (STORED / path.name).read_text("utf-8")
        path.write_text(re.sub(r"(fit_posterior\([^,]+),", r'\1, family="vmf",', source), "utf-8")
    code = "import runpy, sys\nfor path in sys.argv[1:]: runpy.run_path(path, run_name='__main__')"
    run("-c", code, *scripts, folder=ROOT / "notebooks")


def test_every_released_import_and_name_resolves(tmp_path):
    assert len(LINES) > 100
    run("-c", "\n".join(LINES), folder=tmp_path)


@pytest.mark.parametrize(("old", "new"), MOVED.items())
def test_an_old_path_gives_the_module_that_does_its_job(old, new):
    found, module = import_module(old), import_module(new)
    if new.startswith(f"{old}."):  # a folder has taken the module's name
        inner = {inner.name for inner in pkgutil.iter_modules(found.__path__)}
        names = [name for name in vars(module) if not name.startswith("_") and name not in inner]
        own = [n for n in names if getattr(vars(module)[n], "__module__", "") == module.__name__]
        assert own
        assert all(getattr(found, name) is getattr(module, name) for name in own)
    else:
        assert found is module
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        path = f"{old}.{inner.name}"
        assert import_module(path) is import_module(f"{new}.{inner.name}")


def test_a_path_that_never_existed_is_not_found():
    for path in ("siolib.nothing", "siolib.experiments.bandits.nothing"):
        with pytest.raises(ModuleNotFoundError):
            import_module(path)
    assert not hasattr(sio, "nothing")
