"""A table's cells, laid out by decision and item."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, first
from siolib.base.errors import InputError, warn
from siolib.base.names import (
    NO_LINE,
    Names,
    counted,
    decision_key,
    id_key,
    listed,
    number_names,
)
from siolib.data.reading import Reading
from siolib.io.tables.cells import CURRENCIES, MISSING, UNREADABLE, Cells
from siolib.io.tables.columns import ATTRIBUTES, Column, decimal_mark, paste
from siolib.io.tables.matching import Lookup
from siolib.io.tables.sheets import Sheet

IDS = "decision", "item", "group"
TASKS_HINT = (
    "Each decision needs an id of its own. If they are numbered within each person, name the "
    f"person's column, as with {paste({'ID': 'group'})}."
)


@dataclass
class Table(dict[str, Column]):
    """Columns by role, and the decision `t` and the item `i` of their cells.

    Both broadcast against a column's cells: `t` is (rows,), and `i` is that too in a long table,
    and (items, 1) in a wide one. So what belongs to a wide table's whole row is never repeated.

    Attributes
    ----------
    others : list of Column
        Those that have no role.
    listed, offered : ndarray of bool, of shape (T, n)
        Which items the table has, and which of those were on offer.
    reading : dict
        What another table needs to be read alike: see `data.reading`.
    """

    others: list[Column]
    sheet: Sheet
    decimal: str | None
    reading: Reading

    def lay_out(self, items: tuple[str, ...], variables: Lookup | None) -> None:
        """A wide table's `items` are given. A long one's are its own, or a model's `variables`."""
        self.is_long = not items
        lines = self.sheet.lines
        for role in "decision", "item":
            if (column := self.get(role)) and column.unnamed.any():
                (row,) = first(column.unnamed)
                raise InputError(
                    f"The {role} is missing in {self.sheet.line(row)}, where '{column}' holds "
                    f"{column.labels[row] or 'nothing'}. Fill it in, or remove a row of totals or "
                    "units."
                )
        ids = self._decision_ids() if "decision" in self else np.arange(len(lines)) + 1
        t, decisions = pd.factorize(ids)
        if items:
            i = np.arange(len(items))[:, None]
        elif variables:
            i = variables.positions(self["item"].labels, self.sheet)
            items = variables.names
        else:
            if "item" in self:
                written = self["item"].spelled(others=t)
            else:  # offers that have no names
                written = pd.Series(t).groupby(t).cumcount() + 1
            i, offers = pd.factorize(written)
            items = tuple(map(str, offers))
        if len(items) < 2:
            raise InputError(
                f"The table has one item, {items[0]!r}. Decisions reveal how items trade off "
                "against each other, which takes two or more."
            )
        advice = f"Check that an item has the same name in every decision. {limits.FEWER}"
        limits.require_room(len(decisions), len(items), len(self.attributes) or 1, advice)
        self.t = t
        self.i = i
        where = np.full((len(decisions), len(items)), NO_LINE)
        where[t, i] = lines
        self.names = Names(
            items, decisions=tuple(map(str, decisions)), lines=where, line_word=self.sheet.line_word
        )
        self.listed = where != NO_LINE
        self.offered = self.listed.copy()
        if (hidden := where[t, i] != lines).any():
            *_, row = first(hidden)
            place = self.names.place(t[row], i[row] if self.is_long else None)
            raise InputError(
                f"There are two rows for {place}: see {self.sheet.line(row)} too. {TASKS_HINT}"
            )
        if self.is_long and not variables:
            self._look_for_slips(ids)

    @property
    def attributes(self) -> list[str]:
        return [role for role in self if role.startswith(ATTRIBUTES)]

    def named(self, prefix: str) -> list[str]:
        """The NAME of every column PREFIX_NAME."""
        return [role.removeprefix(prefix) for role in self if role.startswith(prefix)]

    def place(self, where: Bools) -> str:
        """The first of these decisions, or of these items of decisions."""
        return self.names.place(*first(where))

    def spread(self, values: Cells | float, absent: object = np.nan) -> Cells:
        """(T, n) From a value for each cell of a column."""
        laid_out = np.full(self.listed.shape, absent, np.result_type(values))
        laid_out[self.t, self.i] = values
        return laid_out

    def by_decision(self, values: Cells) -> Any:
        """The values of a column that was not melted, in pandas' groups. NaN and None are none."""
        return pd.Series(values).groupby(self.t)

    def blank(self, role: str) -> Bools:
        """(T, n) The items for which the table gives no value."""
        return self.spread(self[role].blank, True)

    def lacks(self, role: str) -> Bools:
        """(T, n) The items that have no row, or no column for this role."""
        return ~self.listed | (np.array(self[role].headings) == "")

    def given(self, role: str) -> Floats:
        """(T, n) Numbers that may be infinite, and NaN wherever the table gives none."""
        return self.spread(self._numbers(role) if role in self else np.nan)

    def per_item(self, role: str, wanted: Bools | bool = True) -> Floats:
        """(T, n) Finite numbers, and zero for an item that needs none."""
        values = np.where(self.offered & ~self.lacks(role) & wanted, self.given(role), 0)
        self.refuse(role, np.isnan(values), "is missing")
        self.refuse(role, np.isinf(values), "is infinite")
        return values

    def per_decision(self, role: str, off: float = np.nan, optional: bool = False) -> Floats:
        """(T,) `off` is the infinity that it may be. An `optional` one may be NaN."""
        values = self._numbers(role)
        self.refuse(role, np.isinf(values) & (values != off), "is infinite")
        return self.one_each(role, values, optional)

    def groups(self) -> Cells:
        groups = self.one_each("group", self._groups).astype(str)
        if odd := listed(x for x in set(groups) if x.casefold() in MISSING):
            warn(
                f"The group {odd} was read as one group of that name. If it means that the group "
                "is unknown, give each such decision a group of its own."
            )
        return groups

    def one_each(self, role: str, values: Cells, optional: bool = False) -> Cells:
        """(T,) The value stands in every row of each decision, or in just one row of each."""
        decisions = self.by_decision(values)
        if not optional and any(decisions.count() != 1):
            self.refuse(role, pd.isna(values), "is missing")
        if (differs := decisions.nunique() > 1).any():
            t = differs.argmax()
            rows = decisions.get_group(t).dropna().drop_duplicates().head(2)
            both = " and ".join(f"{value} in {self.sheet.line(k)}" for k, value in rows.items())
            raise InputError(
                f"Decision {self.names.decision(t)} has two values of '{self[role]}': {both}. It "
                "takes one for all its items."
            )
        return decisions.first().to_numpy(copy=True)

    def refuse(self, role: str, bad: Bools, cause: str) -> None:
        """If any row is bad, or any item of any decision. {} stands for what the cell holds."""
        if bad.any():
            by_row = bad.ndim == 1
            t, i = first(self.spread(bad, False) if by_row else bad)
            place = self.names.place(t, None if by_row and not self.is_long else i)
            said = cause.replace("{}", repr(self.spread(self[role].labels)[t, i]))
            raise InputError(f"The {self[role].heading(i)!r} of {place} {said}.")

    def numbers(self, column: Column) -> Floats:
        """Under the table's decimal mark. Ask only once all columns have their roles."""
        return column.by_comma if self._mark == "," else column.by_point

    @cached_property
    def _mark(self) -> str:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        return self.decimal or decimal_mark([self[x] for x in self if x not in IDS], self.sheet)

    def _numbers(self, role: str) -> Floats:
        values = self.numbers(self[role])
        wanted = "yes or no" if role in ("integer", "available") else "a number"
        self.refuse(role, values.T == UNREADABLE, f"is {{}}, not {wanted}")
        if len(signs := [sign for sign in CURRENCIES if sign in self[role].written]) > 1:
            raise InputError(f"The column '{self[role]}' mixes the currencies {listed(signs)}.")
        return values

    @cached_property
    def _groups(self) -> Cells:
        return self["group"].spelled(id_key)

    def _decision_ids(self) -> Cells:
        """Each row's. Where people share an id, it becomes GROUP/ID."""
        items = self["item"].labels if "item" in self else 0
        ids = self["decision"].spelled(decision_key, items)
        if "group" in self and self._groups.all():
            own = self._groups + "/" + ids
            sizes = pd.Series(own).value_counts()
            repeats = pd.DataFrame({"id": ids, "item": items}).duplicated().any()
            if len(sizes) > len(set(ids)) and (repeats or sizes.min() > 1):  # else it is a slip
                return own
        return ids

    def _look_for_slips(self, ids: Cells) -> None:
        """A mistyped name splits a decision, or makes an item that is in one decision."""
        sizes = self.listed.sum(axis=1)
        joined, *_ = number_names(ids, self.i)  # as if letter case made no difference
        together = np.bincount(joined)[joined]
        self.refuse(
            "decision",
            (together > sizes[self.t]) & (together <= sizes.max() + 1),
            "is {}, which seems to be part of a decision whose id or group has another letter "
            "case. Spell them alike, or give each an id of its own",
        )
        if (alone := sizes == 1).any():
            warn(
                f"Only one item is on offer in {counted(alone.sum(), 'decision')}, such as "
                f"{self.place(alone)}. Check the id, and that every item on offer has a row."
            )
        # Such a slip also leaves a gap: an item that is in every decision but that one.
        times = self.listed.sum(axis=0)
        gaps = np.any(~self.listed & (times == len(sizes) - 1), axis=1, keepdims=True)
        if len(sizes) >= 10 and (rare := self.listed & (times == 1) & gaps).any():
            warn(f"On offer only once: {self.place(rare)}. Check the spelling.")
