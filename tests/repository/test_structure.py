"""The limits that keep siolib readable. pyproject.toml lists its layers."""

import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import grimp
import numpy as np
from samples import ROOT
from scipy.sparse.csgraph import connected_components

PACKAGE = ROOT / "siolib"
FILES = sorted(PACKAGE.rglob("*.py"))
SETTINGS = (ROOT / "pyproject.toml").read_text("utf-8")
LAYERS = tomllib.loads(SETTINGS)["tool"]["importlinter"]["contracts"][0]["layers"]
ABOVE_A_FIT = [f"siolib.{name}" for name in LAYERS[: LAYERS.index("fits")]]


def is_within(module, packages):
    return any(f"{module}.".startswith(f"{name}.") for name in packages)


def lint(settings, tmp_path):
    (path := tmp_path / "pyproject.toml").write_text(settings, "utf-8")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", path]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_each_layer_imports_only_from_those_below(tmp_path):
    result = lint(SETTINGS, tmp_path)
    assert result.returncode == 0, result.stdout
    swapped = SETTINGS.replace('"problems",\n    "cones",', '"cones",\n    "problems",')
    assert "siolib.problems is not allowed to import siolib.cones" in lint(swapped, tmp_path).stdout


def test_a_default_fit_loads_nothing_from_the_layers_above():
    script = """
import sys, warnings
import siolib as sio
warnings.simplefilter("ignore")
data = sio.Decisions.from_rankings([[1, 2, 3], [2, 3, 1], [3, 1, 2], [1, 3, 2]])
repr(sio.fit_posterior(data, draws=5, seed=0))
print(*sys.modules)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = run.stdout.split()
    assert {"siolib.models.gaussian.model", "siolib.ep.fit"} <= set(loaded)
    assert not [name for name in loaded if is_within(name, (*ABOVE_A_FIT, "matplotlib", "xarray"))]


def test_the_folders_are_small():
    assert [path.name for path in PACKAGE.glob("[!_]*.py")] == ["vmf.py"]
    assert max(Counter(path.parent for path in FILES).values()) <= 14


def test_the_tests_mirror_the_package():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders <= {
        path.relative_to(ROOT).parts[1] for path in ROOT.glob("tests/*/**/test_*.py")
    }


def test_the_one_import_cycle_is_that_of_a_fit_s_conveniences():
    graph = grimp.build_graph("siolib", cache_dir=None)
    modules = sorted(graph.modules)
    imports = [[b in graph.find_modules_directly_imported_by(a) for b in modules] for a in modules]
    _, component = connected_components(np.array(imports), connection="strong")
    (cycle,) = np.flatnonzero(np.bincount(component) > 1)
    assert component[modules.index("siolib.fits.posterior")] == cycle
