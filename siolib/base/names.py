"""What decisions, items and constraints are called in results and in error messages."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Literal, SupportsIndex

import pandas as pd

from siolib.base.arrays import Ints
from siolib.base.errors import InputError

RowKind = Literal["budget", "count", "limit", "atleast", "equal"]
NO_LINE = -1
RELATIONS = {
    "limit": ("<=", "the limit on"),
    "atleast": (">=", "the floor on"),
    "equal": ("=", "the equation"),
}


@dataclass(frozen=True)
class Row:
    """What a constraint row stands for. `str` puts it into words."""

    kind: RowKind
    name: str = ""  # of the resource, for the last three kinds
    amount: str = ""  # where a budget or a count comes from
    from_model: bool = False  # named by a model file, and not by a table's columns

    @property
    def sign(self) -> float:
        """A floor is stored as a limit, with both sides negated."""
        return -1.0 if self.kind == "atleast" else 1.0

    def __str__(self) -> str:
        if self.kind == "budget":
            return f"the budget (price·x <= {self.amount})" if self.amount else "the budget"
        if self.kind == "count":
            return f"the count (sum x = {self.amount})"
        relation, phrase = RELATIONS[self.kind]
        if self.from_model:
            return f"{phrase} {self.name!r}"
        return f"use_{self.name}·x {relation} {self.kind}_{self.name}"


@dataclass(frozen=True, eq=False)
class Names:
    """Names where the user gave them; positions stand in for the rest."""

    items: tuple[str, ...] | None = None
    labels: tuple[str, ...] | None = None  # of pandas input: perhaps the items, perhaps 'price_a'
    decisions: tuple[str, ...] | None = None
    inequalities: tuple[Row, ...] | None = None
    equalities: tuple[Row, ...] | None = None
    lines: Ints | None = None  # (T, n) where each item stands in its table, or NO_LINE
    line_word: str = "line"

    def decision(self, t: int) -> str:
        return repr(self.decisions[t]) if self.decisions else str(t)

    def item(self, i: int) -> str:
        return f"item {self.items[i]!r}" if self.items else f"item {i}"

    def inequality(self, row: int) -> str:
        return str(self.inequalities[row]) if self.inequalities else f"row {row} of A_ub x <= b_ub"

    def equality(self, row: int) -> str:
        return str(self.equalities[row]) if self.equalities else f"row {row} of A_eq x = b_eq"

    def place(self, t: int, i: int | None = None) -> str:
        """Decision t, or item i within it, with its place in the file when there is one."""
        text = f"decision {self.decision(t)}"
        if i is not None:
            text += f", {self.item(i)}"
        if self.lines is not None:
            lines, present = self.lines[t], self.lines[t] != NO_LINE
            line = lines[i] if i is not None and present[i] else lines[present].min()
            text += f" ({self.line_word} {line})"
        return text

    def take(self, rows: Ints) -> "Names":
        return replace(
            self,
            decisions=tuple(self.decisions[t] for t in rows) if self.decisions else None,
            lines=None if self.lines is None else self.lines[rows],
        )


def as_names(names: Iterable[Any], count: int, what: str) -> tuple[str, ...]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"{what} must be a list of {count} names, not {names!r}.")
    checked = tuple(str(name) for name in names)
    if len(checked) != count:
        raise InputError(f"{what} has {len(checked)} names for {count} columns.")
    if repeated := [name for name, times in Counter(checked).items() if times > 1]:
        raise InputError(f"{what} has the name {repeated[0]!r} more than once.")
    return checked


def item_labels(value: Any) -> tuple[str, ...] | None:
    """The labels of a DataFrame's columns or a Series' entries, when they are distinct strings."""
    if not isinstance(value, pd.DataFrame | pd.Series):
        return None
    labels = tuple(value.axes[-1])
    named = all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)
    return labels if named else None


def require_one_order(labelled: dict[str, tuple[str, ...] | None]) -> None:
    """Arrays are matched by position, so refuse the same labels in two orders."""
    for (name, ours), (other, theirs) in combinations(labelled.items(), 2):
        if ours and theirs and ours != theirs and set(ours) == set(theirs):
            raise InputError(
                f"The items are in different orders: {name} has {listed(ours)}, and {other} has "
                f"{listed(theirs)}. Put them in one order."
            )


def folded(name: str) -> str:
    """A column's name as tables are read: letter case, and space, hyphen or underscore, are one."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{i}" for i in range(count))


def listed(names: Iterable[Any], most: int = 6) -> str:
    """The first few names, quoted, for a message."""
    quoted = [repr(str(name)) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more


def bulleted(notes: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(f"- {note}", 96, subsequent_indent="  ") for note in notes)


def counted(count: SupportsIndex, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
