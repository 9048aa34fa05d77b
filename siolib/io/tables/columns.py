"""A table's columns, and the roles that their headings give them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from siolib.base.arrays import Bools, Floats, first
from siolib.base.errors import InputError
from siolib.base.names import folded, listed, name_key, number_names
from siolib.io.tables import note
from siolib.io.tables.cells import NO_NAME, UNREADABLE, Cells, each, label, number
from siolib.io.tables.sheets import Sheet

Renaming = Mapping[str, str | None]

OF_ITEMS = "quantity", "choice", "price", "lower", "upper", "integer", "available"
PLAIN = "decision", "item", *OF_ITEMS, "budget", "choose", "group"
ROLES = {role: role for role in PLAIN} | dict.fromkeys(("availability", "avail", "av"), "available")
# These have a role only where each decision has one number. Otherwise they may describe items.
TALLIES = {
    "count": "count",
    "freq": "count",
    "frequency": "count",
    "weight": "weight",
    "weights": "weight",
}
PREFIXED = re.compile(r"(use|limit|atleast|equal|feature|context|rhs)[\s_.:-]+(.+)", re.I)
ATTRIBUTES = "price", "use_", "feature_"  # how the roles start that describe an item


@dataclass(eq=False)
class Column:
    """Its cells are (rows,), or (items, rows) once a wide table's columns are melted into it."""

    headings: list[str]  # as written. If melted, one for each item, and empty where it has none
    cells: Cells
    name: str = ""  # the heading, unless columns= gives another
    role: str = ""
    is_given: bool = False  # by columns=
    item: str | None = None  # to which a wide table's column belongs

    def __str__(self) -> str:
        return max(self.headings)

    def heading(self, i: int) -> str:
        """That of item i."""
        return self.headings[i % len(self.headings)]

    def spelled(self, key: Callable[[str], str] = name_key, others: Any = None) -> Cells:
        """Each name in its commonest spelling, as `number_names` finds it, and None for no name."""
        codes, names, notes = number_names(self.labels.ravel(), others, key)
        note(*notes)
        alike: Cells = np.array(names, object)[codes].reshape(self.cells.shape)
        alike[self.unnamed] = None
        return alike

    @cached_property
    def labels(self) -> Cells:
        return each(label, self.cells)

    @cached_property
    def unnamed(self) -> Bools:
        return each(NO_NAME.fullmatch, self.labels, bool)

    @cached_property
    def written(self) -> str:
        """All its distinct cells in one text, unless they are numbers already."""
        return "".join(map(str, set(self.cells.flat))) if self.cells.dtype == object else ""

    @cached_property
    def by_point(self) -> Floats:
        """Its numbers, if the decimal mark is a point."""
        if self.cells.dtype != object:
            return self.cells.astype(float)
        return each(partial(number, mark="."), self.cells, float)

    @cached_property
    def by_comma(self) -> Floats:
        return each(partial(number, mark=","), self.cells, float)

    @cached_property
    def rough(self) -> Floats:
        """Its numbers under whichever mark reads them, before the table's is known."""
        unread = self.by_point == UNREADABLE
        return np.where(unread, self.by_comma, self.by_point) if unread.any() else self.by_point

    @cached_property
    def is_text(self) -> bool:
        """Among numbers most cells decide, so that a few bad ones are refused."""
        unread = self.rough == UNREADABLE
        words = unread.any() and np.sum(unread & ~self.unnamed)
        is_mixed = re.search(r"\d", self.written)
        return bool(words and not (is_mixed and 2 * words < np.sum(~np.isnan(self.rough))))

    @cached_property
    def blank(self) -> Bools:
        """Among words, 'none' is a level."""
        return self.unnamed | (self.labels == "NA") if self.is_text else np.isnan(self.rough)


def role_of(name: str) -> str:
    """Empty if the heading is no role's."""
    found = PREFIXED.fullmatch(name.strip())
    return f"{found[1].lower()}_{folded(found[2])}" if found else ROLES.get(folded(name), "")


def named_columns(sheet: Sheet, given: dict[str, str], needed: list[str]) -> list[Column]:
    """Under the names that are `given`. Those with no heading, or given no name, are left out."""
    spelled = {folded(own): own for own in given if own not in sheet.header}
    header = [spelled.get(folded(heading), heading) for heading in sheet.header]
    if missing := listed(own for own in needed if own not in header):
        raise InputError(
            f"There is no column {missing}, only {listed(filter(None, sheet.header), 20)}. "
            "columns= maps your own headings to roles, as in {'qty': 'quantity'}."
        )
    columns = []
    for own, heading, cells in zip(header, sheet.header, sheet.columns, strict=True):
        name = given.get(own, heading)
        role = (own in given and TALLIES.get(name)) or role_of(name)
        if not re.fullmatch(r"|Unnamed: \d+", name):  # pandas' words for no heading
            columns.append(Column([heading], cells, name, role, own in given))
    return columns


def claim(found: dict[Any, Column], key: object, column: Column) -> None:
    """Put the column under this key. If two want it, what columns= says wins over a heading."""
    rival = found.setdefault(key, column)
    if rival is column:
        return
    if rival.is_given == column.is_given:
        raise InputError(
            f"Two columns give {rival.role!r}: '{rival}' and '{column}'. Drop one, as with "
            f"{paste({rival: None})}."
        )
    loser, found[key] = (column, rival) if rival.is_given else (rival, column)
    note(f"Ignored the column '{loser}', since '{found[key]}' was given its role.")


def paste(meanings: Mapping[Any, str | None], flag: str = "column") -> str:
    """The option columns= or items=, for Python and for the command line."""
    option = {str(own): meaning for own, meaning in meanings.items()}
    flags = " ".join(f"--{flag} '{own}={meaning or ''}'" for own, meaning in option.items())
    return f"{flag}s={option!r} ({flags})"[:2000]


def decimal_mark(columns: list[Column], sheet: Sheet) -> str:
    """One for the whole table. Files with semicolons come from where 1.234 can be a thousand."""
    if sheet.delimiter != ";" and not any("," in column.written for column in columns):
        return "."
    found: dict[str, str] = {}
    for column in columns:
        point, comma = column.by_point, column.by_comma
        differ = (point != comma) & ~np.isnan(point) & (not column.is_text)
        # Only a point reads it, only a comma, or both, as they do 1,234.
        is_open = (sheet.delimiter == ";") | (abs(point) > abs(comma))
        for kind, where in (".", comma == UNREADABLE), (",", point == UNREADABLE), ("?", is_open):
            if (where & differ).any():
                at = first(where & differ)
                cell = f"{column.cells[at]!r} in {column.heading(at[0])!r} ({sheet.line(at[-1])})"
                found.setdefault(kind, cell)
    if "." in found and "," in found:
        raise InputError(
            f"The table mixes decimal points and commas: {found['.']}, but {found[',']}."
        )
    if list(found) == ["?"]:
        raise InputError(
            f"It is not clear whether {found['?']} has decimals or thousands. Give the decimal "
            "mark as decimal= (--decimal)."
        )
    return "," if "," in found else "."
