"""`make stale` and `make figures`, in a copy of the repository whose notebooks are toys."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time
from importlib import metadata

import pytest
from samples import ROOT

from tools import book
from tools.fingerprints import fingerprint
from tools.recipes import Recipe

HEAD = """# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# Some prose.

# %% tags=["parameters"]
size = 20  # small: 1
seed = 0  # a remark
figures = ""

# %%
import pathlib, sys, time

sys.path.append("notebooks")

with open(pathlib.Path("build", "runs.txt"), "a") as runs:
    print(pathlib.Path(figures).parent.name, file=runs)
"""
TOYS = {
    "sums": """
import numpy
from helpers.tables import save_table
from siolib.base.limits import MOST_ITEMS

total = size + int(pathlib.Path("notebooks/input.txt").read_text())  # a comment
pathlib.Path(figures, "total.csv").write_text(f"what,total\\nYogurt,{total}\\n")
source = "Yogurt"

# %%
import warnings
from tqdm import tqdm

for _ in tqdm(range(2)):
    print(total)
warnings.warn("careful")
""",
    "bandits/waits": """
while pathlib.Path("build", "wait").exists():
    time.sleep(0.1)
assert not pathlib.Path("build", "fail").exists(), "told to fail"
""",
}


def write(root, name, script):
    (root / f"notebooks/{name}.py").write_text(script)


def command(*options):
    return [sys.executable, "-m", "tools.figures", *options]


def figures(root, *options):
    """What the command said, and which notebooks it ran."""
    (root / "build/runs.txt").write_text("")
    result = subprocess.run(command(*options), cwd=root, capture_output=True, text=True)
    return result, sorted((root / "build/runs.txt").read_text().split())


def stale(root):
    """With -S, no installed package can be imported."""
    run = [sys.executable, "-S", "-m", "tools.stale"]
    result = subprocess.run(run, cwd=root, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (int(bool(result.stdout)), "")
    return result.stdout.splitlines()


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("repository")
    for folder in ("siolib", "tools", "notebooks/helpers"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("*.nb[ic]"))
    (root / "constraints.txt").write_text(f"numpy=={metadata.version('numpy')}\nruff==1.0\n")
    (root / "notebooks/bandits").mkdir()
    (root / "build").mkdir()
    (root / "notebooks/input.txt").write_text("3")
    for name, code in TOYS.items():
        write(root, name, HEAD + code)
    assert stale(root) == [f"{name}: it has no manifest.json that can be read" for name in TOYS]
    result, ran = figures(root)
    assert (result.returncode, ran) == (0, ["sums", "waits"]), result.stderr
    assert "left" in result.stderr
    assert "It warned: UserWarning: careful" in result.stderr
    return root


@pytest.fixture
def root(made, tmp_path):
    return shutil.copytree(made, tmp_path / "elsewhere")


def test_the_manifest_says_what_made_the_folder(root):
    assert (root / "figures/sums/total.csv").read_text().endswith("Yogurt,23\n")
    text = (root / "figures/sums/manifest.json").read_text()
    manifest = json.loads(text)
    assert manifest["notebook"] == "notebooks/sums.ipynb"
    assert manifest["parameters"] == {"size": 20, "seed": 0}
    assert manifest["versions"] == {"numpy": metadata.version("numpy")}
    assert list(manifest["data"]) == ["Yogurt", "notebooks/input.txt"]
    assert {"notebooks/sums.ipynb", "siolib/base/limits.py"} <= set(manifest["code"])
    assert manifest["cpu_seconds"] > 0
    assert '"/' not in text
    assert stale(root) == []


def test_the_notebook_is_stored_with_its_outputs_and_no_trace_of_the_run(root):
    text = (root / "notebooks/sums.ipynb").read_text()
    assert not re.search(r"papermill|injected|execution\b|it/s|/tmp|language_info", text)
    cells = json.loads(text)["cells"][1:]
    assert [cell["execution_count"] for cell in cells] == [1, 2, 3]
    shown = {output["name"]: "".join(output["text"]) for output in cells[-1]["outputs"]}
    assert shown == {"stdout": "23\n23\n", "stderr": "UserWarning: careful\n"}


@pytest.mark.full
@pytest.mark.parametrize(("options", "total"), [(["--quick"], 4), (["--set", "size=5"], 8)])
def test_a_run_with_other_parameters_leaves_the_stored_one(root, options, total):
    assert figures(root, "--only", "sums", *options)[0].returncode == 0
    assert (root / "build/figures/sums/total.csv").read_text().endswith(f",{total}\n")
    assert f'"{total}\\n"' in (root / "build/figures/sums.ipynb").read_text()
    assert stale(root) == []


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("notebooks/sums.py", "size = 20", "size = 21", "the parameter size is 21, and was 20"),
        ("notebooks/sums.py", "seed = 0", "seed = 1", "the parameter seed is 1, and was 0"),
        ("notebooks/sums.py", "size +", "size -", "notebooks/sums.ipynb changed"),
        ("notebooks/sums.ipynb", "size +", "size -", "the notebook and its script differ"),
        ("notebooks/sums.ipynb", '"23', '"4', "the notebook's outputs are not as the run left"),
        ("siolib/base/limits.py", "10_000", "10_001", "siolib/base/limits.py changed"),
        ("siolib/base/errors.py", "level + 1", "level + 2", "siolib/base/errors.py changed"),
        ("notebooks/helpers/tables.py", "%.4g", "%.5g", "notebooks/helpers/tables.py changed"),
        ("notebooks/input.txt", "3", "4", "the data notebooks/input.txt changed"),
        ("siolib/studies/checksums.json", '"Yogurt": "', '"Yogurt": "0', "the data Yogurt changed"),
        ("constraints.txt", "numpy==", "numpy==9", "it was made with numpy "),
        ("figures/sums/total.csv", "23", "24", "total.csv is not as the run left it"),
        ("figures/sums/manifest.json", "{", "", "it has no manifest.json that can be read"),
    ],
)
def test_a_change_is_named(root, file, old, new, cause):
    edit(root / file, old, new)
    (line,) = stale(root)
    assert line.startswith(f"sums: {cause}")


def test_words_and_what_is_not_used_make_nothing_stale(root):
    for file in ("sums.py", "sums.ipynb"):
        edit(root / "notebooks" / file, "small: 1", "small: 2")
    for words in ("Some prose", "a remark", "a comment"):
        edit(root / "notebooks/sums.py", words, "other words")
    edit(root / "siolib/base/limits.py", '"""', '# A comment.\n\n"""Yogurt. ')
    edit(root / "siolib/fits/robust/fit.py", "def fit_robust", "x = 1\ndef fit_robust")
    edit(root / "siolib/studies/checksums.json", '"Caravan": "', '"Caravan": "0')
    edit(root / "constraints.txt", "ruff==1.0", "ruff==2.0\nnumpy==99 ; python_version > '3.99'")
    assert stale(root) == []
    assert figures(root)[1] == []
    assert "other words" in (root / "notebooks/sums.ipynb").read_text()
    assert stale(root) == []


def test_a_folder_made_by_scripts_has_a_manifest_too(root):
    (root / "figures/timed").mkdir()
    (root / "figures/timed/times.csv").touch()
    assert stale(root) == ["figures/timed: it has no notebook, and no manifest of scripts"]
    (root / "timing.py").write_text("import siolib as sio\nsio.paper.design, sio.InputError")
    script = "from tools import ROOT\nfrom tools.manifests import Recipe, write_manifest\n"
    script += "write_manifest(ROOT / 'figures/timed', Recipe.of_scripts('tim*.py'))"
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True)
    assert stale(root) == []
    edit(root / "siolib/bandit/policy.py", "class Latent", "x = 1\nclass Latent")
    assert stale(root) == []
    edit(root / "siolib/paper/designs.py", "def design", "x = 1\ndef design")
    assert stale(root) == ["figures/timed: siolib/paper/designs.py changed"]


@pytest.mark.full
def test_only_what_is_stale_runs_and_a_failure_costs_the_others_nothing(root):
    edit(root / "notebooks/input.txt", "3", "4")
    write(root, "bandits/waits", HEAD + TOYS["bandits/waits"] + "x = 1\n")
    (root / "build/fail").touch()
    result, ran = figures(root)
    assert (result.returncode, ran) == (1, ["sums", "waits"])
    assert "told to fail" in result.stderr
    assert (root / "figures/sums/total.csv").read_text().endswith("24\n")
    assert stale(root) == ["bandits/waits: notebooks/bandits/waits.ipynb changed"]
    assert figures(root, "--only", "sums")[1] == []
    result = figures(root, "--only", "sum")[0]
    assert result.returncode == 2
    assert "no notebook called 'sum'" in result.stderr


@pytest.mark.full
def test_an_interrupted_run_resumes_even_when_forced(root):
    def restore_ctrl_c():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    (root / "build/wait").touch()
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": restore_ctrl_c}
    with subprocess.Popen(command("--force"), cwd=root, **options) as process:
        for line in process.stderr:
            if "sums: done" in line:
                time.sleep(0.1)
                process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert "Run the same command to resume" in line
    (root / "build/wait").unlink()
    assert figures(root, "--force")[1] == ["waits"]
    assert not list(root.glob("build/runs/forced*"))


def test_the_online_learners_are_behind_the_tables_and_not_the_bandits():
    def uses(path, folder):
        return any(name.startswith(folder) for name in Recipe.of_notebook(path, False, {}).code)

    tables, bandits = book()["10_experiments"], list(ROOT.glob("notebooks/bandits/*.ipynb"))
    assert (uses(tables, "siolib/online/"), uses(tables, "siolib/bandit/")) == (True, False)
    assert {(uses(p, "siolib/online/"), uses(p, "siolib/bandit/")) for p in bandits} == {
        (False, True)
    }
    assert uses(book()["case_studies/4_baskets"], "siolib/models/gaussian/chain.py")


def test_a_fingerprint_is_the_same_on_every_python():
    source = (
        'def f(x, *, y=None):\n    return f"{x!r:>{y}} κ {y=}", [], b"", 0.1, ...\nclass C: pass'
    )
    assert fingerprint(source) == "5f57a9955a5b05da"
    variants = ["x = 0", "x = 0.0", "x = False", "x = None", "x = ''", "x = []", "x = [None]"]
    assert len({fingerprint(variant) for variant in variants}) == len(variants)
