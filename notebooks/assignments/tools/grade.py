"""Score a folder of submissions into a CSV file: `make grade`. This runs the students' code."""

import argparse
import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from runner import run
from sources import Assignment, read_all
from submissions import Submission, find

from siolib import InputError
from siolib.io.files import make_folder, replacing

COLUMNS = (
    *("student", "assignment", "visible", "hidden", "total", "out_of"),
    *("open_points", "open_out_of", "open_answer", "failed", "notes", "file"),
)
THEIR_WORDS = ("student", "open_answer", "failed", "notes", "file")
Row = dict[str, Any]


def grade(folder: Path, seed: int, seconds: float) -> Iterator[Row]:
    """A row for each student, and each assignment that anyone handed in."""
    assignments = read_all(seed)
    students = find(folder, assignments)
    due = {file.assignment for own in students.values() for file in own}
    for assignment in filter(due.__contains__, assignments):
        _try_the_solution(assignment, seconds)
        for student, own in students.items():
            files = [file for file in own if file.assignment is assignment]
            marked = [_mark(assignment, file, folder, seconds) for file in files]
            missing = {"visible": 0, "hidden": 0, "total": 0, "notes": ["not handed in"]}
            row: Row = max(marked, key=lambda row: row["total"], default=missing)
            if len(files) > 1:
                row["notes"].append(f"the best of {len(files)} notebooks")
            row["notes"] += [note for file in own if not file.assignment for note in file.notes]
            yield row | {
                "student": student,
                "assignment": assignment.name,
                "out_of": assignment.points("visible", "hidden"),
                "open_out_of": assignment.points("open"),
                "notes": "; ".join(row["notes"]),
            }


def _try_the_solution(assignment: Assignment, seconds: float) -> None:
    """A broken installation, or too little time, must not give a whole class zeros."""
    for name, failure in run(assignment, assignment.having("answer"), seconds).items():
        if failure:
            raise InputError(
                f"Nothing was graded, since the solution of {assignment.name} itself fails here. "
                f"{name}: {failure}"
            )


def _mark(assignment: Assignment, file: Submission, folder: Path, seconds: float) -> Row:
    row: Row = {"visible": 0, "hidden": 0}
    failed, notes = [], list(file.notes)
    if file.cells:
        outcomes = run(assignment, file.cells, seconds)
        for check in assignment.having("visible", "hidden"):
            if failure := outcomes.pop(check.name):
                failed.append(f"{check.name}: {failure}")
            else:
                row[check.role] += check.points
        notes += [f"{name}: {failure}" for name, failure in outcomes.items() if failure]
    return row | {
        "total": row["visible"] + row["hidden"],
        "open_answer": file.answer,
        "failed": "; ".join(failed),
        "notes": notes,
        "file": str(file.path.relative_to(folder)),
    }


def _as_text(words: str) -> str:
    """Keep a spreadsheet from running =1+1, or from reading 007 as a number."""
    words = words.replace("\0", "")[:30_000]  # a spreadsheet's cell holds no more
    return f"'{words}" if words and not words[0].isalpha() else words


def write(rows: list[Row], path: Path) -> None:
    # The byte order mark tells Excel the encoding.
    with (
        replacing(path) as scratch,
        scratch.open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for row in rows:
            writer.writerow(row | {name: _as_text(row.get(name, "")) for name in THEIR_WORDS})


def _require_no_marks(path: Path) -> None:
    """Marks entered by hand exist nowhere else."""
    if not path.exists():
        return
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        reader = csv.DictReader(file)
        if tuple(reader.fieldnames or COLUMNS) != COLUMNS or any(r["open_points"] for r in reader):
            raise InputError(f"{path} holds marks or columns of yours. Move it, or set GRADES=.")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make grade", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a subfolder for each student")
    parser.add_argument("--seed", type=int, default=0, help="the class's seed")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each cell")
    parser.add_argument("--into", type=Path, default=Path("build/grades.csv"))
    options = parser.parse_args(arguments)
    if not options.timeout > 0:
        parser.error("the timeout must be a positive number of seconds")
    try:
        _require_no_marks(options.into)
        make_folder(options.into.parent)
        rows = []
        for row in grade(options.folder, options.seed, options.timeout):
            print("{assignment} {student!r}: {total}/{out_of}".format(**row), file=sys.stderr)
            rows.append(row)
        write(rows, options.into)
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        return 130
    print(f"Wrote {options.into}. Its column open_points is yours to fill.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
