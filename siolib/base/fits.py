"""What a fit offers, whichever estimator made it, and its notes and caveats as data."""

from abc import ABC, abstractmethod
from enum import StrEnum
from typing import Any, NamedTuple

import pandas as pd

from siolib.base.arrays import Bools, Floats
from siolib.base.errors import warn
from siolib.base.names import bulleted


class Caveat(StrEnum):
    """Why a row of a summary is no plain estimate. Tables and saved fits hold these values."""

    NONE = ""
    UNIDENTIFIED = "not identified"
    ONLY_FROM_ABOVE = "not identified: bounded only from above"
    ONLY_FROM_BELOW = "not identified: bounded only from below"
    ONE_OF_A_SET = "not identified: bounded only on one side, as one of a set"
    ONLY_ITS_SIGN = "not identified: only its sign"
    LEFT_TO_THE_PRIOR = "not identified: limited by the prior"
    BY_ITS_ANCHOR = "not identified: the anchor is not"
    HELD_FIXED = "held fixed, to set the scale"
    FROM_AVERAGE = "measured from the items' average: another anchor is needed for its own value"
    ALONG_EQUALITY = "measured along an equality: another anchor is needed for its own value"
    RELATIVE = "relative to the other items of its equality"

    @property
    def is_one_sided(self) -> bool:
        return self in (Caveat.ONLY_FROM_ABOVE, Caveat.ONLY_FROM_BELOW, Caveat.ONE_OF_A_SET)

    @property
    def is_unidentified(self) -> bool:
        about_units = Caveat.HELD_FIXED, Caveat.FROM_AVERAGE, Caveat.ALONG_EQUALITY, Caveat.RELATIVE
        return self not in (Caveat.NONE, *about_units)


class Limit(str):
    """A note on what the decisions cannot identify."""


class Alarm(str):
    """A note that casts doubt on a whole fit."""


class Finding(NamedTuple):
    """A note, and the caveat that it puts on some `rows` of a summary."""

    note: str
    rows: Bools | None = None
    caveat: Caveat = Caveat.NONE
    from_data: bool = True  # other decisions could lift it, so it deserves a warning


def warn_of(findings: list[Finding]) -> None:
    for finding in findings:
        if finding.from_data:
            warn(finding.note)


def caveats(findings: list[Finding], rows: int) -> list[Caveat]:
    """For each row of a summary, the first caveat that applies."""
    return [
        next((x.caveat for x in findings if x.rows is not None and x.rows[row]), Caveat.NONE)
        for row in range(rows)
    ]


class Account(NamedTuple):
    """What printing, the command line and the report show of a fit, beside its summary."""

    model: str
    heading: str
    table: str  # the summary as text
    facts: dict[str, Any]  # single values, such as whether it converged
    explained: Bools | None = None  # (T,) for a fit of one objective

    def __str__(self) -> str:
        return f"{self.heading}\n\n{self.table}\n"


class Fit(ABC):
    """An estimate of the objective."""

    direction: Floats
    items: list[str]
    notes: list[str]

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """A row for each item, and then for anything else, with a `caveat` in the last column."""

    @abstractmethod
    def _account(self) -> Account: ...

    def __repr__(self) -> str:
        return f"{self._account()}\n{bulleted(self.notes)}"


def account_of(fit: Fit) -> Account:
    return fit._account()
