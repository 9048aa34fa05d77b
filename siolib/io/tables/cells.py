"""Numbers and names as people write them in cells."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from decimal import Context, Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.base.arrays import Floats
from siolib.base.names import name_key

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "."}
WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "inf": np.inf, "-inf": -np.inf}
CURRENCIES = "$€£¥₹"
FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
PLAIN_NUMBER = r"[0-9]+(\.[0-9]*)?(e[+-]?[0-9]{1,2})?"
EXACT = Context(prec=1000)  # long ids must keep every digit


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?P<g>[{grouping} '’])[0-9]{{3}}(?:(?P=g)[0-9]{{3}})*"
    fraction = rf"[{mark}][0-9]"
    return re.compile(
        rf"[+-]?(?:(?:{grouped}|[0-9]+)(?:{fraction}*)?|{fraction}+)(?:e[+-]?[0-9]+)?"
    )


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
# Most numbers are written like this, and need none of the work that the others do.
SIMPLE = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in PATTERNS}


@dataclass(frozen=True)
class Formula:
    """A workbook's formula that was never computed."""

    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def may_be_a_name(self) -> bool:
        """Programs write the name '=x' as a formula. A real one has a cell, a call or a text."""
        return self.text != "=" and not re.search(r'[("!]|\b[A-Z]{1,3}\$?[0-9]', self.text)

    @property
    def problem(self) -> str:
        return (
            f"is the formula {self.text!r}, whose value is not stored: open the workbook in a "
            "spreadsheet program, recalculate it and save it"
        )


def number(cell: Any, mark: str) -> float | None:
    """The cell's value under this decimal mark: NaN when it is missing, None when unreadable."""
    if not isinstance(cell, str):
        if isinstance(cell, Real | np.bool_):
            return float(cell)
        return np.nan if pd.isna(cell) is True else number(str(cell), ".")
    if SIMPLE[mark].fullmatch(cell):
        return float(cell.replace(",", "."))
    text = " ".join(_narrow(cell).casefold().replace("−", "-").split())
    if text in MISSING:
        return np.nan
    if (word := text.replace("infinity", "inf").removeprefix("+")) in WORDS:
        return WORDS[word]
    text = re.sub(rf"^([+-]?)[{CURRENCIES}] ?| ?[{CURRENCIES}]$", r"\1", text, count=1)
    if not (match := PATTERNS[mark].fullmatch(text)):
        return None
    return float(text.replace(match["g"] or " ", "").replace(mark, "."))


def decimal_evidence(cells: NDArray[Any]) -> dict[str, int]:
    """Where each kind first occurs: "." or "," if only that mark reads it, else "?." or "?,"."""
    found: dict[str, int] = {}
    text = "".join(cell for cell in cells if isinstance(cell, str))
    written = {mark for mark in PATTERNS if mark in text}
    for k, cell in enumerate(cells):
        if written <= found.keys():
            break
        if isinstance(cell, str) and ("," in cell or "." in cell):
            marks = [mark for mark in PATTERNS if number(cell, mark) is not None]
            if marks and cell.strip() not in MISSING:
                kind = marks[0] if len(marks) == 1 else "?," if "," in cell else "?."
                found.setdefault(kind, k)
    return found


def name(cell: Any) -> str:
    """A cell as a name, empty when it is missing. The id 3.0 is 3, as pandas had it at first."""
    if not isinstance(cell, str):
        if pd.isna(cell) is True:
            return ""
        if isinstance(cell, datetime | np.datetime64):
            return str(pd.Timestamp(cell)).removesuffix(" 00:00:00")
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def labels(column: NDArray[Any]) -> NDArray[Any]:
    codes, distinct = pd.factorize(column.astype(object), use_na_sentinel=False)
    return np.array([name(cell) for cell in distinct], dtype=object)[codes]


def is_numeric(texts: NDArray[Any]) -> bool:
    """Most of the filled cells decide, so that one bad cell is refused and loses no column."""
    filled = pd.Series(texts[~np.isin(texts, ("", "NA"))]).value_counts()
    is_number = [any(number(x, mark) is not None for mark in ".,") for x in filled.index]
    return bool(2 * filled.to_numpy()[is_number].sum() > filled.sum())


def is_number_for_each(column: NDArray[Any], decisions: NDArray[Any]) -> bool:
    """Does the column hold one number in each decision, blanks aside?"""
    texts = labels(column)
    filled = pd.Series(texts).mask(lambda own: own.str.casefold().isin(MISSING))
    return filled.groupby(decisions).nunique().max() == 1 and is_numeric(texts)


def id_key(label: str) -> str:
    """As `name_key`, and '007' is '7' and '1E3' is '1000', as a spreadsheet would have them."""
    key = name_key(label)
    return str(Decimal(key).normalize(EXACT)) if re.fullmatch(PLAIN_NUMBER, key) else key


def is_placeholder(label: str) -> bool:
    """Is this what a program writes for a missing name? 'None' and 'NA' can be real items."""
    return bool(re.fullmatch(r"|nan|#?n/a|#[a-z/0]+[!?]", label.casefold()))


def _narrow(text: str) -> str:
    """Full-width letters and digits as ordinary ones."""
    return text.translate(FULL_WIDTH)


def rounding_step(values: Floats) -> float | None:
    """The coarsest of 1, 0.1, ..., 1e-6 of which all values are multiples."""
    return next((float(f"1e-{k}") for k in range(7) if _are_whole(values * 10**k)), None)


def significant_step(values: Floats) -> float | None:
    """The last place of the largest value, if all were written with four to eight digits."""
    if not len(values := np.abs(values[values != 0])):
        return None
    places = np.floor(np.log10(values))
    digits = next((k for k in range(1, 9) if _are_whole(values / 10 ** (places + 1 - k), 1e-12)), 0)
    return float(f"1e{places.max() + 1 - digits:.0f}") if digits >= 4 else None


def _are_whole(values: Floats, tolerance: float = 1.2e-7) -> bool:
    """By default to seven digits, because single precision does not hold more."""
    return np.allclose(np.round(values), values, rtol=tolerance, atol=1e-12)
