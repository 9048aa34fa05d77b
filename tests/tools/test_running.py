"""One notebook through papermill, and the small copies that nbval runs."""

import subprocess
import sys

import jupytext
import nbformat
from samples import write_notebook

from tools import notebooks, small

SCRIPT = """# %% tags=["parameters"]
size = 20  # small: 2

# %%
assert size == 2

# %%
print(size)

# %%
import socket

socket.getaddrinfo("localhost", 0)
"""


def test_a_misspelled_parameter_is_refused(tmp_path, capsys):
    assert notebooks.main([*write_notebook(tmp_path / "toy.ipynb", ""), "sise=3"]) == 2
    assert "no parameter 'sise'" in capsys.readouterr().err


def test_a_small_copy_is_small_has_no_network_and_is_compared_with_the_stored_run(tmp_path):
    notebook = jupytext.reads(SCRIPT, "py:percent")
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    notebook.cells[2].execution_count = 3
    notebook.cells[2].outputs = [nbformat.v4.new_output("stream", text="20\n")]
    jupytext.write(notebook, tmp_path / "toy.ipynb")
    (tmp_path / "toy.py").write_text(SCRIPT)
    copy = small.prepare(tmp_path / "toy.ipynb", tmp_path / "small/toy.ipynb")
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", copy]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert said.startswith("....FF"), said
    assert "Cell outputs differ" in said
    assert "this one asked for localhost" in said
