"""Numbers and names as people write them in cells."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.base.errors import InputError

Cells = NDArray[Any]

MISSING = ("", "na", "n/a", "nan", "null", "none", "-", ".")
WORDS = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0, "inf": np.inf, "-inf": -np.inf}
CURRENCIES = "$€£¥₹"
UNREADABLE = float(np.finfo(float).max)  # stands for a cell that is neither a number nor missing
NO_NAME = re.compile(r"|nan|#?n/a|#[a-z/0 ]+[!?].*", re.I)  # 'None' and 'NA' can be real names
OPTING_OUT = re.compile(r"none.*|neither|nothing|no.?(choice|buy|purchase)|opt.?out", re.I)
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)([1-9]\d?\d?(?P<gap>[{other} '’])\d{{3}}((?P=gap)\d{{3}})*|\d*)"
        rf"([{mark}]\d*)?(e[+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# Most numbers are written like this, and need none of the work that the others do.
SIMPLE = {mark: re.compile(rf"-?\d+([{mark}]\d+)?") for mark in NUMBERS}


def each(read: Callable[[Any], Any], cells: Cells, kind: type = object) -> Cells:
    """What `read` makes of the cells. Only the distinct ones need reading."""
    try:
        codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    except TypeError as error:
        raise InputError(f"Each cell must hold one value: {error}.") from None
    return np.array(list(map(read, distinct)), kind)[codes].reshape(cells.shape)


def number(cell: Any, mark: str) -> float:
    """The cell's value under this decimal mark: NaN when it is missing, or UNREADABLE."""
    if not isinstance(cell, str):
        return float(cell) if isinstance(cell, Real | np.bool_) else number(label(cell), ".")
    if SIMPLE[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = label(cell).translate(FULL_WIDTH).casefold().replace("−", "-")
    if text in MISSING:
        return np.nan
    text = re.sub(rf"^([+-]?)[{CURRENCIES}] ?| ?[{CURRENCIES}]$", r"\1", text, count=1)
    if found := NUMBERS[mark].fullmatch(text):
        return float(text.replace(found["gap"] or " ", "").replace(mark, "."))
    return WORDS.get(text.replace("infinity", "inf").removeprefix("+"), UNREADABLE)


def label(cell: Any) -> str:
    """A cell as a name, empty when it is missing. The id 3.0 is 3, as pandas had it at first."""
    if not isinstance(cell, str):
        if pd.isna(cell) is True:
            return ""
        if isinstance(cell, datetime):
            return str(cell).removesuffix(" 00:00:00")
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())
