"""Run notebooks at their small size, with no network, and compare what they print.

papermill writes a copy of each into build/small, with its small parameters, and nbval runs it.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import jupytext
import nbformat
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from tools import ROOT, book
from tools.parameters import Notebook
from tools.recipes import is_out_of_step

SMALL = ROOT / "build/small"
# The first cell of each copy. It hides earlier downloads too.
OFFLINE = """\
def _go_offline():
    import os, sys

    def refuse(event, details):
        if event == "socket.getaddrinfo":
            raise RuntimeError(f"A small run has no network, and this one asked for {details[0]}.")

    os.environ["SIOLIB_DATA"] = os.path.abspath("no_data")
    sys.addaudithook(refuse)


_go_offline()
"""


def prepare(path: Path, copy: Path) -> Path:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if is_out_of_step(path):
        print(f"{path.name} lags its script, so no output is compared.", file=sys.stderr)
        jupytext.write(jupytext.read(path.with_suffix(".py")), copy)
    else:
        shutil.copy(path, copy)
    notebook, declared = load_notebook_node(str(copy)), Notebook.read(copy)
    if small := {name: v for name, v in declared.small.items() if v != declared.full[name]}:
        notebook = parameterize_notebook(notebook, small)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(OFFLINE))  # type: ignore[no-untyped-call]
    jupytext.write(notebook, copy)
    return copy


def main(arguments: Sequence[str] | None = None) -> int:
    notebooks = book()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--prepare", action="store_true", help="only write the copies")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in notebooks]:
        parser.error(f"There is no notebook called {unknown[0]}: {', '.join(notebooks)}.")
    if not options.names:
        shutil.rmtree(SMALL, ignore_errors=True)
    copies = [
        prepare(notebooks[name], SMALL / f"{name}.ipynb") for name in options.names or notebooks
    ]
    if options.prepare:
        return 0
    nbval = ["pytest", "--quiet", "--nbval", "--nbval-current-env", "--durations=3"]
    nbval += ["--nbval-sanitize-with", "tools/nbval.cfg"]
    return subprocess.call([sys.executable, "-m", *nbval, *copies], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
