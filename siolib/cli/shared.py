"""What `fit` and `predict` have in common: options for reading a table, and JSON."""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

from siolib.base.errors import InputError

FIT_FILE = "fit.nc"


def declare_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=int, metavar="N", help="the same seed gives the same result")
    add("--json", action="store_true", help="print one JSON object")
    add("--column", action="append", default=[], metavar="OWN=ROLE", help="as in qty=quantity")
    add("--choice", metavar="COLUMN", help="in choice data, the column that says what was chosen")
    add("--item", action="append", metavar="CODE=NAME", help="an item of a wide table, as in 1=CAR")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where unclear")
    add("--program", type=Path, metavar="LP", help="an MPS or LP file with the constraints")
    add("--sheet", metavar="NAME", help="the worksheet, in an Excel file")


def reading(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments that `read_decisions` and `read_programs` share."""
    if unpaired := [pair for pair in options.column if "=" not in pair]:
        raise InputError(f"--column takes OWN=ROLE, as in qty=quantity, not {unpaired[0]!r}.")
    columns = dict(pair.rsplit("=", 1) for pair in options.column)
    items = {pair.partition("=")[0]: pair.split("=", 1)[-1] for pair in options.item or ()}
    own = {name: getattr(options, name) for name in ("choice", "decimal", "program", "sheet")}
    return {"columns": columns, "items": items or None, **own}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    # pandas writes NaN and infinity as null, which the json module does not.
    return json.loads(table.to_json(orient="records", double_precision=15))
