"""The columns of a table by role, as checked names and numbers. A subclass lays them out."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, first
from siolib.base.errors import InputError
from siolib.base.names import Names, counted, folded, listed, name_key, number_names
from siolib.io.files import FilePath
from siolib.io.tables import cells
from siolib.io.tables.columns import INTEGER, RENAME_HINT, TALLIES, WEIGHTS, Roles
from siolib.io.tables.sheets import Sheet, from_frame, from_text, read_bytes
from siolib.io.tables.workbooks import OLD_EXCEL, ZIP, from_workbook

Source: TypeAlias = FilePath | IO[Any] | pd.DataFrame
NAME_COLUMNS = ("decision", "item", "group")


def read_sheet(source: Source, sheet: str | None, roles: Roles) -> Sheet:
    """A table's content tells its format, whatever its name."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame) and not hasattr(source, "read"):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    content, path = b"", str(source) if isinstance(source, str | os.PathLike) else "The table"
    if path.lower().removesuffix(".gz").endswith((".mps", ".lp")):
        raise InputError(
            f"{path} is a model file: give it as program= (--program), beside a table."
        )
    if not isinstance(source, pd.DataFrame):
        content = read_bytes(source, limits.MOST_TEXT_BYTES)
    if content.startswith((ZIP, OLD_EXCEL)):
        return from_workbook(content, path, sheet, roles)
    if sheet is not None:
        raise InputError(f"The sheet {sheet!r} was asked for, but the table is not a workbook.")
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    return from_text(content, path, roles.recognised)


class Fields(ABC):
    """The columns of a table by role.

    Attributes:
        names: The decisions and the items, and their lines.
        listed, offered: (T, n) which items the table has, and which of those were on offer.
        notes, cautions: What was assumed; the cautions deserve a warning.
        about_file: How many of the notes, at their start, only say how the file was opened.
    """

    names: Names
    offered: Bools
    _t: Ints  # the decision of each row

    def __init__(self, sheet: Sheet, roles: Roles, decimal: str | None, needs_x: bool) -> None:
        positions, self._ignored = roles.assign(sheet.header)
        self._sheet, self._needs_x = sheet, needs_x
        self._cells = {role: sheet.columns[position] for role, position in positions.items()}
        self.notes: list[str] = []
        self.cautions: list[str] = []
        self._require_columns()
        if not len(sheet.lines):
            raise InputError("There are no decisions: the table has a header and no rows.")
        self._lay_out()
        misses = dict(roles.near_misses(self._ignored, positions))
        opening = sheet.notes + self._find_tallies(positions, misses)
        self.about_file = len(opening)
        if ignored := self._ignored:
            opening.append(f"Ignored {counted(len(ignored), 'column')}: {listed(ignored)}.")
        self.notes[:0] = opening
        self.cautions[:0] = sheet.cautions + [
            f"The column {column!r} was ignored. If it is the {role!r} column, say so with "
            f"{RENAME_HINT}; an empty role silences this."
            for column, role in misses.items()
        ]
        self.cautions += [
            f"The column {column!r} was ignored, so its weights are not used. If it has one number "
            f"for each decision, give it the role 'count' or 'weight' with {RENAME_HINT}. If it "
            "describes an item, name it feature_weight."
            for column in ignored
            if WEIGHTS.intersection(name_key(column).split("_"))
        ]
        self._mark = self._decimal_mark(decimal)
        self.listed = self.offered.copy()
        self._withdraw()

    def __contains__(self, role: str) -> bool:
        return role in self._cells

    def named(self, prefix: str) -> list[str]:
        """The NAME of every column PREFIX_NAME."""
        return [role.removeprefix(prefix) for role in self._cells if role.startswith(prefix)]

    @abstractmethod
    def per_item(self, role: str) -> Floats:
        """(T, n) finite numbers, and zero for items that are not listed."""

    @abstractmethod
    def bound(self, role: str) -> Floats:
        """(T, n) numbers that may be infinite, and NaN wherever the table gives none."""

    def per_decision(self, role: str, off: float = np.nan, optional: bool = False) -> Floats:
        """(T,) from a column with one value in each decision.

        `off` is the infinity that it may be. An `optional` one is NaN where a decision has none.
        """
        values = self._numbers(role)
        self._refuse(np.isinf(values) & (values != off), role, "is infinite")
        return self._one_each(role, values, np.isnan(values), optional)

    def labels(self, role: str) -> NDArray[Any]:
        """(T,) from a column with one name in each decision."""
        codes, labels = self._number_names(self._names(role))
        if odd := [label for label in labels if label and label.casefold() in cells.MISSING]:
            self.cautions.append(
                f"The {role} {odd[0]!r} was read as one {role} of that name. If it means that the "
                f"{role} is unknown, give each such decision a {role} of its own."
            )
        written = np.array(labels, dtype=object)[codes]
        return self._one_each(role, written, written == "").astype(str)

    @abstractmethod
    def _require_columns(self) -> None: ...

    @abstractmethod
    def _lay_out(self) -> None:
        """Set `names`, `offered` and `_t`."""

    def _withdraw(self) -> None:  # noqa: B027
        """Take out of `offered` what the table lists, but says was not on offer."""

    def _find_tallies(self, positions: dict[str, int], misses: dict[str, str]) -> list[str]:
        """Take up the columns of counts and weights, and return notes on them.

        A near miss stays ignored: beside a knapsack's model, 'weight' may be meant for its limit.
        """
        found = {role: self._sheet.header[k] for role, k in positions.items() if role in TALLIES}
        for name in list(self._ignored):
            role, column = TALLIES.get(folded(name)), self._sheet.column(name)
            if not role or role in positions or name in misses:
                continue
            if cells.is_number_for_each(column, self._t):
                if role in found:
                    raise InputError(f"Two columns give {role!r}: {found[role]!r} and {name!r}.")
                found[role], self._cells[role] = name, column
                self._ignored.remove(name)
        return [
            f"The column {name!r} was read as each decision's {role}. If it is not, give it "
            f"another role or an empty one, with {RENAME_HINT}."
            for role, name in found.items()
        ]

    def _place(self, row: int) -> str:
        return self.names.place(self._t[row])

    def _line(self, row: int) -> str:
        return f"{self._sheet.line_word} {self._sheet.lines[row]}"

    def _decimal_mark(self, decimal: str | None) -> str:
        if decimal is not None:
            if decimal not in cells.PATTERNS:
                raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
            return decimal
        found: dict[str, str] = {}
        for role, column in self._cells.items():
            if role not in NAME_COLUMNS and column.dtype.kind in "OT":
                codes, distinct = self._distinct(role)
                for kind, k in cells.decimal_evidence(distinct).items():
                    place = self._place(*first(codes == k))
                    found.setdefault(kind, f"{distinct[k]!r} in {role!r} of {place}")
        if "." in found and "," in found:
            raise InputError(
                f"The table mixes decimal points and commas: {found['.']}, but {found[',']}."
            )
        if "." in found or "," in found:
            return "." if "." in found else ","
        # Files with semicolons come from places where 1.234 can be a thousand and more.
        if unclear := found.get("?,") or (self._sheet.delimiter == ";" and found.get("?.")):
            raise InputError(
                f"It is not clear whether {unclear} has decimals or thousands. "
                "Give the decimal mark as decimal= (--decimal)."
            )
        return "."

    def _distinct(self, role: str) -> tuple[Ints, NDArray[Any]]:
        """Which cell each row holds, and the distinct cells, which alone need reading."""
        column = self._cells[role]
        try:
            return pd.factorize(
                column.astype(object) if column.dtype.kind == "T" else column, use_na_sentinel=False
            )
        except TypeError as error:
            raise InputError(f"Each cell of {role!r} must hold one value: {error}.") from None

    def _names(self, role: str, required: bool = False) -> NDArray[Any]:
        codes, distinct = self._distinct(role)
        for k, cell in enumerate(distinct):
            if isinstance(cell, cells.Formula) and not cell.may_be_a_name:
                raise InputError(f"The {role} in {self._line(*first(codes == k))} {cell.problem}.")
        labels = np.array([cells.name(cell) for cell in distinct], dtype=object)
        blank = np.array([cells.is_placeholder(label) for label in labels])
        if required and blank.any():
            (row,) = first(blank[codes])
            held = f", which holds {labels[codes[row]]!r}" if labels[codes[row]] else ""
            raise InputError(f"The {role} is missing in {self._line(row)}{held}.")
        return np.where(blank, "", labels)[codes]

    def _number_names(
        self, labels: NDArray[Any], others: Any = None, key: Callable[[str], str] = name_key
    ) -> tuple[Ints, tuple[str, ...]]:
        codes, names, notes = number_names(labels, others, key)
        self.notes += notes
        return codes, names

    def _numbers(self, role: str) -> Floats:
        column = self._cells[role]
        if column.dtype.kind in "biuf":
            return column.astype(float)
        codes, distinct = self._distinct(role)
        values = [cells.number(cell, self._mark) for cell in distinct]
        if None in values:
            cell = distinct[k := values.index(None)]
            cause = f"is {cells.name(cell)!r}, not {'yes or no' if role == INTEGER else 'a number'}"
            self._refuse(
                codes == k, role, cell.problem if isinstance(cell, cells.Formula) else cause
            )
        text = "".join(cell for cell in distinct if isinstance(cell, str))
        if len(signs := [sign for sign in cells.CURRENCIES if sign in text]) > 1:
            raise InputError(f"The column {role!r} mixes the currencies {listed(signs)}.")
        return np.array(values, dtype=float)[codes]

    def _finite(self, role: str, wanted: Bools | bool = True) -> Floats:
        """Zero in the rows that are not `wanted`."""
        values = np.where(wanted, self._numbers(role), 0.0)
        self._refuse(np.isnan(values), role, "is missing")
        self._refuse(np.isinf(values), role, "is infinite")
        return values

    def _one_each(
        self, role: str, values: NDArray[Any], missing: Bools, optional: bool = False
    ) -> NDArray[Any]:
        """The value stands in every row of each decision, or in just one row of each."""
        T = len(self.offered)
        if not optional and np.any(np.bincount(self._t[~missing], minlength=T) != 1):
            self._refuse(missing, role, "is missing")
        rows, source = np.flatnonzero(~missing), np.zeros(T, dtype=np.int64)
        source[self._t] = np.arange(len(values))  # any row will do where all are blank
        filled, earliest = np.unique(self._t[rows], return_index=True)
        source[filled] = rows[earliest]
        if (differs := ~missing & (values != values[source][self._t])).any():
            (row,) = first(differs)
            other = source[self._t[row]]
            raise InputError(
                f"Decision {self.names.decision(self._t[row])} has two values of {role!r}: "
                f"{values[other]} in {self._line(other)} and {values[row]} in {self._line(row)}. "
                "It takes one for all its items."
            )
        return values[source]

    def _refuse(self, bad: Bools, role: str, cause: str) -> None:
        if bad.any():
            raise InputError(f"The {role!r} of {self._place(*first(bad))} {cause}.")
