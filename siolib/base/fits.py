"""What a fit offers, whichever estimator made it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import pandas as pd

from siolib.base.arrays import Bools
from siolib.base.names import bulleted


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
    """An estimate of the objective. Each kind also has its unit `direction`, (n,)."""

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
