"""What `fit` and `predict` have in common: options for reading a table, and JSON."""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

from siolib.base.errors import InputError

Arguments = dict[str, dict[str, Any]]  # the keywords of `add_argument`, by name

FIT_FILE = "fit.nc"
SHARED: Arguments = {
    "--seed": {"type": int, "metavar": "N", "help": "the same seed gives the same result"},
    "--json": {"action": "store_true", "help": "print one JSON object"},
    "--column": {"action": "append", "metavar": "OWN=ROLE", "help": "as in qty=quantity"},
    "--choice": {
        "metavar": "COLUMN",
        "help": "in choice data, the column that says what was chosen",
    },
    "--item": {
        "action": "append",
        "metavar": "CODE=NAME",
        "help": "an item of a wide table, as in 1=CAR",
    },
    "--decimal": {
        "choices": [".", ","],
        "metavar": "MARK",
        "help": "the decimal mark, where unclear",
    },
    "--encoding": {"metavar": "NAME", "help": "that of a text file, if it is misjudged"},
    "--program": {"type": Path, "metavar": "LP", "help": "an MPS or LP file with the constraints"},
    "--sheet": {"metavar": "NAME", "help": "the worksheet, in an Excel file"},
}


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave, as keyword arguments."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def reading(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments that `read_decisions` and `read_programs` share."""
    columns = {}
    for pair in options.column or ():
        name, equals, role = pair.rpartition("=")
        columns[name] = role
        if not equals:
            raise InputError(f"--column takes OWN=ROLE, as in qty=quantity, not {pair!r}.")
    items = {pair.partition("=")[0]: pair.split("=", 1)[-1] for pair in options.item or ()}
    others = given(options, "choice", "decimal", "encoding", "program", "sheet")
    return {"columns": columns, "items": items or None, **others}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    # pandas writes NaN and infinity as null, which the json module does not.
    return json.loads(table.to_json(orient="records", double_precision=15))
