"""What nbval does not check: that notebooks are current, and that the book keeps its promises."""

import itertools
import json
import re
import shutil
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import jupytext
import numpy as np
import papermill
import pytest

import siolib as sio

FOLDER = Path(__file__).parents[2] / "notebooks"
NAMES = sorted({path.stem for path in FOLDER.iterdir() if path.suffix in (".py", ".ipynb")})
WITH_EXERCISES = [name for name in NAMES if name[0] in "12345" and name != "2_explorer"]
EXERCISE = re.compile(r"^### Exercise (\d+): ", re.MULTILINE)


@cache
def cells_of(name):
    return jupytext.read(FOLDER / f"{name}.ipynb").cells


def text_of(kind, names=NAMES):
    cells = (cell for name in names for cell in cells_of(name))
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == kind)


def tags(cell):
    return set(cell.metadata.get("tags", []))


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_is_paired_parameterized_and_run(name):
    path = FOLDER / f"{name}.ipynb"
    notebook, script = jupytext.read(path), jupytext.read(path.with_suffix(".py"))
    for ours, theirs in zip(notebook.cells, script.cells, strict=True):
        assert ours.source == theirs.source, "run `make notebooks`"
        assert ours.metadata.get("tags") == theirs.metadata.get("tags")
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert "seed" in papermill.inspect_notebook(path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not re.search(r"\.py:\d+: ", "".join(output.get("text", "") for output in outputs))


@pytest.mark.parametrize("name", NAMES)
def test_solutions_checks_and_drawing_code_are_folded_in_jupyter(name):
    for cell in cells_of(name):
        if cell.cell_type == "code" and tags(cell) & {"solution", "check", "drawing"}:
            assert cell.metadata.get("jupyter", {}).get("source_hidden"), cell.source


@pytest.mark.parametrize("name", [name for name in NAMES if name != "8_benchmarks"])
def test_a_caption_under_each_saved_figure_says_its_size(name):
    linked = []
    for cell, caption in itertools.pairwise(cells_of(name)):
        if caption.source.startswith(("*Rehearsal", "*Full size")):
            assert cell.cell_type == "code", caption.source
            linked += re.findall(rf"\]\(\.\./figures/{name}/(.+?)\)", caption.source)
    assert sorted(linked) == sorted(p.name for p in FOLDER.parent.glob(f"figures/{name}/*.png"))


@pytest.mark.parametrize("name", WITH_EXERCISES)
def test_a_chapter_has_two_or_three_exercises_with_folded_solutions_that_assert(name):
    assert EXERCISE.findall(text_of("markdown", [name])) in (["1", "2"], ["1", "2", "3"])
    cells = cells_of(name)
    for k, cell in enumerate(cells):
        if cell.cell_type == "markdown" and EXERCISE.search(cell.source):
            reasoning, *code = itertools.takewhile(lambda c: "solution" in tags(c), cells[k + 1 :])
            folded = r"<details><summary>Solution</summary>\n\n.+\n\n</details>"
            assert re.fullmatch(folded, reasoning.source.strip(), re.DOTALL), cell.source
            assert any(re.search(r"^ *assert ", c.source, re.MULTILINE) for c in code), cell.source
            assert all(c.cell_type == "code" and not c.outputs for c in code), cell.source


def test_the_book_has_twenty_exercises():
    assert len(EXERCISE.findall(text_of("markdown"))) >= 20


def test_the_algorithms_are_written_out_in_plain_view():
    code = (c for name in NAMES for c in cells_of(name) if c.cell_type == "code")
    shown = "\n".join(cell.source for cell in code if "jupyter" not in cell.metadata)
    plain = {f"algorithm_{k}" for k in range(1, 5)} | {"gibbs_sweep", "robust_search", "gcl_ps"}
    assert plain <= set(re.findall(r"^def (\w+)", shown, re.MULTILINE))


def test_each_numbered_statement_is_made_once():
    stated = Counter(re.findall(r"^> \*\*([A-Z][A-Za-z ]+ \d+)\b", text_of("markdown"), re.M))
    kinds = "Assumption", "Proposition", "Theorem"
    assert {f"{kind} {k}" for kind in kinds for k in range(1, 6)} <= set(stated)
    assert [name for name, count in stated.items() if count > 1] == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs node, to run JavaScript")
def test_the_explorers_javascript_agrees_with_its_python_and_with_the_solver():
    scope = {}
    for cell in cells_of("2_explorer"):
        if cell.cell_type == "code" and not tags(cell) and re.match("import |def ", cell.source):
            exec(cell.source, scope)
    # These budgets buy nothing, exactly one item, exactly both (0.1 + 0.2 rounds), and more.
    grid = itertools.product(
        [0.1, 1, 3], [0.2, 1], [0, 0.1, 0.3, 1, 1.5, 2, 6], [-180, 45], [0, 30]
    )
    settings = [dict(zip(scope["start"], values, strict=True)) for values in grid]
    script = (FOLDER / "2_explorer.js").read_text("utf-8")
    script += f"console.log(JSON.stringify({json.dumps(settings)}.map(explore)))"
    run = subprocess.run(["node"], input=script, capture_output=True, encoding="utf-8", check=True)
    for setting, cones in zip(settings, json.loads(run.stdout), strict=True):
        found = np.array([[*c["x"], c["from"], c["to"], c["probability"]] for c in cones])
        assert found == pytest.approx(scope["explore"](**setting).values, abs=1e-8), setting
        phi = np.radians(found[:, 2:4] @ [[0.99, 0.01], [0.01, 0.99]])  # just inside each edge
        program = sio.LinearPrograms(
            [[setting["a1"], setting["a2"]]], [setting["b"]], bounds=(0, 1)
        )
        for edge in phi.T:
            x = program.solve(np.column_stack([np.cos(edge), np.sin(edge)]))
            assert x == pytest.approx(found[:, :2]), setting
