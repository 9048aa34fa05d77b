"""A table's columns, and the roles that their headings give them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from siolib.base.arrays import Bools, Floats, first
from siolib.base.errors import InputError
from siolib.base.names import folded, listed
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
    """Its cells are (rows, 1), or (rows, items) once a wide table's columns are melted into it."""

    headings: list[str]  # as written. If melted, one for each item, and empty where it has none
    cells: Cells
    name: str = ""  # the heading, unless columns= gives another
    role: str = ""
    is_given: bool = False  # by columns=
    item: int | None = None  # to which a wide table's column belongs

    def __str__(self) -> str:
        return max(self.headings)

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


def named_columns(
    sheet: Sheet, given: dict[str, str], is_needed: Callable[[str], bool]
) -> list[Column]:
    """Under the names that are `given`. Those with no heading, or given no name, are left out."""
    spelled = {folded(own): own for own in given if own not in sheet.header}
    columns = []
    absent = set(given)
    for heading, cells in zip(sheet.header, sheet.columns, strict=True):
        own = spelled.get(folded(heading), heading)
        absent.discard(own)
        name = given.get(own, heading)
        if not re.fullmatch(r"|Unnamed: \d+", name):  # pandas' words for no heading
            tally = TALLIES.get(given.get(own, ""))
            columns.append(
                Column([heading], cells[:, None], name, tally or role_of(name), own in given)
            )
    if missing := listed(filter(is_needed, absent)):
        raise InputError(
            f"There is no column {missing}, only {listed(filter(None, sheet.header), 20)}. "
            "columns= maps your own headings to roles, as in {'qty': 'quantity'}."
        )
    return columns


def without_rivals(columns: list[Column], notes: list[str]) -> list[Column]:
    """What columns= says wins over a heading, and so a named choice wins over 'quantity'."""
    found: dict[object, Column] = {}
    for column in sorted(columns, key=lambda column: not column.is_given):
        if column.is_given and not column.role:
            raise InputError(
                f"'{column}' cannot become {column.name!r}. The roles are {', '.join(PLAIN)}, "
                "count, weight, feature_NAME, context_NAME, use_NAME, limit_NAME, atleast_NAME and "
                "equal_NAME, and beside a model file rhs_ROW and the names of its variables."
            )
        role = "quantity" if column.role == "choice" and column.is_given else column.role
        rival = found.setdefault((role, column.item) if role else column, column)
        if rival.is_given > column.is_given:
            notes.append(f"Ignored the column '{column}', since '{rival}' was given its role.")
        elif rival is not column:
            raise two_columns(rival, column)
    kept = set(found.values())
    return [column for column in columns if column in kept]


def two_columns(one: Column, other: Column) -> InputError:
    return InputError(
        f"Two columns give {one.role!r}: '{one}' and '{other}'. Drop one, as with "
        f"{paste({other: None})}."
    )


def paste(roles: Mapping[object, str | None]) -> str:
    """The option columns=, for Python and for the command line."""
    columns = {str(own): role for own, role in roles.items()}
    flags = " ".join(f"--column '{own}={role or ''}'" for own, role in columns.items())
    return f"columns={columns!r} ({flags})"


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
                row, k = first(where & differ)
                cell = f"{column.cells[row, k]!r} in {column.headings[k]!r} ({sheet.line(row)})"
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
