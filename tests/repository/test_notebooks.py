"""What nbval does not check: it passes a notebook that was never run, or has left its script."""

import re
from pathlib import Path

import jupytext
import papermill
import pytest

FOLDER = Path(__file__).parents[2] / "notebooks"
NAMES = sorted({path.stem for path in FOLDER.iterdir() if path.suffix in (".py", ".ipynb")})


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
