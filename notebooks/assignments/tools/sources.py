"""An assignment's source: a Jupytext script whose cells have a tag for their role.

`setup` cells hold the seed, imports and helpers. An `answer` cell defines one function, and the
`visible` and `hidden` cells after it check that function. `open` is the answer to the open
question. The last three have `points`. A cell with no tag explains or illustrates.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from siolib import InputError

FOLDER = Path(__file__).resolve().parents[1]
ROLES = ("setup", "answer", "visible", "hidden", "open")
SEED = re.compile(r"^seed = (\d+)\b", re.MULTILINE)
DEFINED = re.compile(r"^def (\w+)", re.MULTILINE)
UNANSWERED = "YOUR ANSWER HERE"


@dataclass(frozen=True)
class Cell:
    role: str  # one of ROLES, "text" or "example"
    source: str
    name: str  # unique in its assignment: an answer's is its function's
    points: int = 0


@dataclass(frozen=True)
class Assignment:
    name: str
    seed: int
    cells: tuple[Cell, ...]

    def having(self, *roles: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.role in roles]

    def points(self, *roles: str) -> int:
        return sum(cell.points for cell in self.having(*roles))


def read_all(seed: int) -> list[Assignment]:
    if seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed}.")
    return [read(path, seed) for path in sorted(FOLDER.glob("*.py"))]


def read(path: Path, seed: int) -> Assignment:
    import jupytext  # here, since every process that runs a submission imports this module

    cells: list[Cell] = []
    function = ""
    for k, node in enumerate(jupytext.read(path, fmt="py:percent").cells, 1):
        place, source, points = f"{path.name}, cell {k}", node.source, node.metadata.get("points")
        role = _role(node, place)
        if role == "setup":
            source = SEED.sub(f"seed = {seed}", source)
        if role == "answer":
            if len(defined := DEFINED.findall(source)) != 1 or "BEGIN SOLUTION" not in source:
                raise InputError(f"{place} must define one function, with a BEGIN SOLUTION in it.")
            (function,) = defined
        elif role != "open" and "BEGIN SOLUTION" in source:
            raise InputError(f"{place} holds a solution, so it needs the tag answer or open.")
        graded = role in ("visible", "hidden", "open")
        if graded != (isinstance(points, int) and points > 0):
            raise InputError(f"{place}: visible, hidden and open cells have whole points, only.")
        names = {"answer": function, "open": "open"}
        name = names.get(role, f"{function}-{role}" if graded else f"{role}-{k}")
        if any(cell.name == name for cell in cells):
            raise InputError(f"{place} is a second {name}.")
        cells.append(Cell(role, source, name, points or 0))
    return Assignment(path.stem, seed, tuple(cells))


def _role(node: Any, place: str) -> str:
    tags = node.metadata.get("tags", [])
    if len(tags) > 1 or not set(tags) <= set(ROLES):  # a mistyped "hidden" would be handed out
        raise InputError(f"{place} has the tags {tags}. It may have one of {', '.join(ROLES)}.")
    return tags[0] if tags else "example" if node.cell_type == "code" else "text"
