"""Write the students' notebooks and the solutions, through nbgrader: `make assignments`."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nbformat
from nbgrader import preprocessors
from sources import UNANSWERED, Assignment, Cell, read_all

from siolib import InputError

KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def solution(assignment: Assignment) -> Any:
    """The instructor's notebook, in nbgrader's source format."""
    cells = [_node(cell) for cell in assignment.cells]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def student_version(assignment: Assignment) -> Any:
    notebook = solution(assignment)
    resources: dict[str, Any] = {}
    for step in (
        preprocessors.LockCells(),
        preprocessors.ClearSolutions(text_stub=UNANSWERED),
        preprocessors.ClearHiddenTests(),
        preprocessors.ComputeChecksums(),
        preprocessors.CheckCellMetadata(),
    ):
        notebook, resources = step.preprocess(notebook, resources)
    return notebook


def _node(cell: Cell) -> Any:
    source, worth = cell.source, f"{cell.points} point{'s' * (cell.points != 1)}"
    if cell.role == "visible":
        source = f"# Visible checks: {worth}\n{source}"
    if cell.role == "hidden":
        source = f"# Hidden checks: {worth}\n# BEGIN HIDDEN TESTS\n{source}\n# END HIDDEN TESTS"
    written = cell.role in ("answer", "open")
    about = {"grade_id": cell.name, "grade": cell.points > 0, "solution": written}
    about |= {"locked": not written, "task": False, "schema_version": 3}
    about |= {"points": cell.points} if cell.points else {}
    prose = cell.role in ("text", "open")
    new = nbformat.v4.new_markdown_cell if prose else nbformat.v4.new_code_cell
    # Examples stay open to experiment.
    return new(source, id=cell.name, metadata={} if cell.role == "example" else {"nbgrader": about})


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make assignments", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the class's seed")
    parser.add_argument("--into", type=Path, default=Path("build"))
    options = parser.parse_args(arguments)
    versions = {options.into / "assignments": student_version, options.into / "solutions": solution}
    try:
        for assignment in read_all(options.seed):
            for folder, version in versions.items():
                folder.mkdir(parents=True, exist_ok=True)
                nbformat.write(version(assignment), folder / f"{assignment.name}.ipynb")
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    print("Seed {}: hand out {}, and keep {} to yourself.".format(options.seed, *versions))
    return 0


if __name__ == "__main__":
    sys.exit(main())
