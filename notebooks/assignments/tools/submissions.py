"""Find the notebooks in a folder of submissions, and read what the students wrote in them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sources import DEFINED, SEED, UNANSWERED, Assignment, Cell

from siolib import InputError

QUESTION_HEADING, ANSWER_HEADING = "## Open question", "**Your answer**"


@dataclass(frozen=True)
class Submission:
    path: Path
    assignment: Assignment | None
    cells: tuple[Cell, ...] = ()  # the code that the student wrote or changed
    answer: str = ""  # to the open question
    notes: tuple[str, ...] = ()


def find(folder: Path, assignments: list[Assignment]) -> dict[str, list[Submission]]:
    """Each student's files. A student is a subfolder, or a notebook such as ada_1_cones.ipynb."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one: make grade SUBMISSIONS=folder")
    students: dict[str, list[Submission]] = {}
    handed_out = "|".join(re.escape(assignment.name) for assignment in assignments)
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if any(part.startswith((".", "__MACOSX", "__pycache__")) for part in parts):
            continue
        if len(parts) > 1 or path.is_dir():
            own = students.setdefault(parts[0], [])
        elif path.suffix.lower() == ".ipynb":
            name = re.sub(rf"[-_ ]*({handed_out})[-_ ]*", "", path.stem)
            own = students.setdefault(name or folder.resolve().name, [])
        else:
            continue
        if path.is_file():
            own.append(read(path, assignments))
    if not any(file.assignment for own in students.values() for file in own):
        raise InputError(f"{folder} holds no assignment. Expected STUDENT/NOTEBOOK.ipynb in it.")
    return students


def read(path: Path, assignments: list[Assignment]) -> Submission:
    """Neither the file's name nor its metadata are needed, since students and editors lose both."""
    if path.suffix.lower() != ".ipynb":
        return Submission(path, None, notes=(f"{path.name} is not a notebook",))
    named = next((one for one in assignments if one.name in path.stem), None)
    try:
        nodes = json.loads(path.read_bytes())["cells"]
        code = {k: _text(node) for k, node in enumerate(nodes, 1) if node["cell_type"] == "code"}
        answer = _answer(nodes)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Submission(path, named, notes=(f"{path.name} is damaged, and cannot be read",))
    script = "\n".join(code.values())
    defined = set(DEFINED.findall(script))

    def likeness(one: Assignment) -> tuple[int, bool]:
        return sum(cell.name in defined for cell in one.having("answer")), one is named

    assignment = max(assignments, key=likeness)
    if not any(likeness(assignment)):
        return Submission(path, None, notes=(f"{path.name} is none of the assignments",))
    given = {_bare(cell.source) for cell in assignment.cells if cell.role != "answer"}
    cells = [
        Cell("answer", text, f"cell {k}")
        for k, text in code.items()
        if _bare(text) not in {"", *given}
    ]
    notes = []
    if (seed := SEED.search(script)) and seed[1] != str(assignment.seed):
        notes.append(f"it has seed {seed[1]}, and was graded with {assignment.seed}")
    return Submission(path, assignment, tuple(cells), answer, tuple(notes))


def _text(node: Any) -> str:
    return "".join(node.get("source") or "")  # a string, or a list of lines


def _bare(code: str) -> str:
    return re.sub(r"^#.*", "", code, flags=re.MULTILINE).strip()


def _answer(nodes: list[Any]) -> str:
    """All the prose after the open question, since students add cells and delete headings."""
    parts, reached = [], False
    for node in nodes:
        text = _text(node).strip()
        reached = reached or node.get("id") == "open" or text.startswith(ANSWER_HEADING)
        if reached and node["cell_type"] != "code":
            parts.append(text.removeprefix(ANSWER_HEADING).replace(UNANSWERED, "").strip())
        reached = reached or text.startswith(QUESTION_HEADING)
    return "\n\n".join(filter(None, parts))
