"""A long table laid out as decisions by items, with every cell checked."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.arrays import Bools, Floats, Ints, first
from siolib.errors import InputError
from siolib.io import cells
from siolib.io.columns import RENAME_HINT, Renaming, Roles, missing_columns, near_misses
from siolib.io.files import FilePath
from siolib.io.sheets import read_sheet
from siolib.names import NO_LINE, Names, counted, listed

NAME_COLUMNS = ("decision", "item", "group")
MOST_CELLS = 200_000_000


class Grid:
    """The columns of a table by role.

    Attributes:
        names: The decisions and the items in order of first appearance, and their lines.
        offered: (T, n) which items have a row.
        notes, cautions: What was assumed; the cautions deserve a warning.
    """

    def __init__(
        self,
        source: FilePath | pd.DataFrame,
        columns: Renaming | None,
        decimal: str | None,
        required: tuple[str, ...],
    ) -> None:
        roles = Roles(columns)
        self._sheet = sheet = read_sheet(source, roles.recognised)
        positions, ignored = roles.assign(sheet.header)
        if missing := [role for role in required if role not in positions]:
            raise missing_columns(missing, sheet.header)
        if not len(sheet.lines):
            raise InputError("There are no decisions: the table has a header and no rows.")
        self._cells = {role: sheet.columns[position] for role, position in positions.items()}
        self.notes = list(sheet.notes)
        if ignored:
            self.notes.append(f"Ignored {counted(len(ignored), 'column')}: {listed(ignored)}.")
        self.cautions = [
            f"The column {column!r} was ignored. If it is the {role!r} column, say so with "
            f"{RENAME_HINT}; an empty role silences this."
            for column, role in near_misses(ignored, positions)
        ]
        self._lay_out()
        self._look_for_slips()
        self._mark = self._decimal_mark(decimal)

    def __contains__(self, role: str) -> bool:
        return role in self._cells

    def named(self, prefix: str) -> list[str]:
        """The NAME of every column PREFIX_NAME."""
        return [role.removeprefix(prefix) for role in self._cells if role.startswith(prefix)]

    def per_item(self, role: str, blank: float | None = None) -> Floats:
        """(T, n), zero for items not on offer. Only a column with a `blank` is a bound."""
        values = self._numbers(role)
        if blank is None:
            self._refuse(np.isnan(values), role, "is missing")
            self._refuse(np.isinf(values), role, "is infinite")
        elif (missing := np.isnan(values)).any():
            where = self._place(*first(missing))
            self.notes.append(
                f"{role!r} is missing in {counted(missing.sum(), 'row')}, and was taken as "
                f"{blank:g}; the first is {where}."
            )
            values[missing] = blank
        laid_out = np.zeros(self.offered.shape)
        laid_out[self._t, self._i] = values
        return laid_out

    def per_decision(self, role: str, off: float = np.nan) -> Floats:
        """(T,) from a column with one value in each decision. `off` is the infinity it may be."""
        values = self._numbers(role)
        self._refuse(np.isinf(values) & (values != off), role, "is infinite")
        return self._one_each(role, values, np.isnan(values))

    def labels(self, role: str) -> NDArray[Any]:
        """(T,) from a column with one name in each decision."""
        labels = self._names(role)
        return self._one_each(role, labels, labels == "").astype(str)

    def _lay_out(self) -> None:
        word, lines = self._sheet.line_word, self._sheet.lines
        written = {role: self._names(role) for role in ("decision", "item")}
        for role, labels in written.items():
            if (blank := labels == "").any():
                raise InputError(f"The {role} is missing in {word} {lines[blank][0]}.")
        self._t, decisions = self._number_names(written["decision"], written["item"])
        self._i, items = self._number_names(written["item"], self._t)
        if len(items) < 2:
            raise InputError(
                f"The table has one item, {items[0]!r}. Decisions reveal how items trade off "
                "against each other, which takes two or more."
            )
        if len(decisions) * len(items) * len(self._cells) > MOST_CELLS:
            raise InputError(
                f"{len(decisions):,} decisions over {len(items):,} different items are too many "
                "to hold. Check that an item has the same name in every decision."
            )
        where = np.full((len(decisions), len(items)), NO_LINE)
        where[self._t, self._i] = lines
        self.names = Names(items=items, decisions=decisions, lines=where, line_word=word)
        self.offered: Bools = where != NO_LINE
        if (hidden := where[self._t, self._i] != lines).any():
            (row,) = first(hidden)
            t, i = self._t[row], self._i[row]
            raise InputError(
                f"Item {items[i]!r} appears twice in decision {decisions[t]!r} ({word}s "
                f"{lines[row]} and {where[t, i]}). Each decision needs an id of its own, and one "
                "row for each item on offer."
            )

    def _number_names(
        self, labels: NDArray[Any], others: NDArray[Any]
    ) -> tuple[Ints, tuple[str, ...]]:
        """Number the labels. 'Milk' is 'milk', unless that would give something two rows."""
        codes, distinct = pd.factorize(labels)
        merged, keys = pd.factorize(np.array([cells.spelling_key(d) for d in distinct], object))
        if len(keys) < len(distinct):
            pairs = pd.DataFrame({"as written": codes, "merged": merged[codes], "other": others})
            if not pairs.drop_duplicates().duplicated(["merged", "other"]).any():
                commonest = pd.Series(np.bincount(codes)).groupby(merged).idxmax().to_numpy()
                rest = listed(np.delete(distinct, commonest))
                self.notes.append(f"Read as other spellings of names in the table: {rest}.")
                codes, distinct = merged[codes], distinct[commonest]
        return codes, tuple(distinct)

    def _look_for_slips(self) -> None:
        """A mistyped name makes a decision with one item, or an item in one decision."""
        if (alone := self.offered.sum(axis=1) == 1).any():
            self.cautions.append(
                f"Only one item is on offer in {counted(alone.sum(), 'decision')}, such as "
                f"{self.names.place(*first(alone))}. Check the id, and that every item on offer "
                "has a row, chosen or not."
            )
        rare = self.offered & (self.offered.sum(axis=0) == 1)
        if len(rare) >= 10 and rare.any():
            self.notes.append(
                f"On offer in only one decision: {counted(rare.sum(), 'item')}, such as that of "
                f"{self.names.place(*first(rare))}. Check the spelling."
            )

    def _decimal_mark(self, decimal: str | None) -> str:
        if decimal is not None:
            if decimal not in cells.PATTERNS:
                raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
            return decimal
        found: dict[str, str] = {}
        for role, column in self._cells.items():
            if role not in NAME_COLUMNS and column.dtype == object:
                for kind, cell in cells.decimal_evidence(pd.unique(column)).items():
                    row = next(k for k, other in enumerate(column) if str(other) == cell)
                    found.setdefault(kind, f"{cell!r} in {role!r} of {self._place(row)}")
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

    def _names(self, role: str) -> NDArray[Any]:
        codes, distinct = pd.factorize(self._cells[role], use_na_sentinel=False)
        labels = [cells.name(cell) for cell in distinct]
        return np.array(["" if cells.is_placeholder(a) else a for a in labels], dtype=object)[codes]

    def _numbers(self, role: str) -> Floats:
        column = self._cells[role]
        if column.dtype.kind in "biuf":
            return column.astype(float)
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        values = [cells.number(cell, self._mark) for cell in distinct]
        if None in values:
            unreadable = values.index(None)
            self._refuse(codes == unreadable, role, f"is {distinct[unreadable]!r}, not a number")
        if len(signs := set("".join(map(str, distinct))) & set(cells.CURRENCIES)) > 1:
            raise InputError(f"The column {role!r} mixes the currencies {listed(sorted(signs))}.")
        return np.array(values, dtype=float)[codes]

    def _one_each(self, role: str, values: NDArray[Any], missing: Bools) -> NDArray[Any]:
        """The value stands in every row of each decision, or in just one row of each."""
        if np.any(np.bincount(self._t[~missing], minlength=len(self.offered)) != 1):
            self._refuse(missing, role, "is missing")
        rows = np.flatnonzero(~missing)
        source = rows[np.unique(self._t[rows], return_index=True)[1]]
        if (differs := ~missing & (values != values[source][self._t])).any():
            (row,) = first(differs)
            other, word, lines = source[self._t[row]], self._sheet.line_word, self._sheet.lines
            raise InputError(
                f"Decision {self.names.decision(self._t[row])} has two values of {role!r}: "
                f"{values[other]} in {word} {lines[other]} and {values[row]} in {word} "
                f"{lines[row]}. It takes one for all its items."
            )
        return values[source]

    def _place(self, row: int) -> str:
        return self.names.place(self._t[row], self._i[row])

    def _refuse(self, bad: Bools, role: str, cause: str) -> None:
        if bad.any():
            raise InputError(f"The {role!r} of {self._place(*first(bad))} {cause}.")
