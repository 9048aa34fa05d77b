"""A long table laid out as decisions by items."""

from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, first
from siolib.base.errors import InputError
from siolib.base.names import NO_LINE, Names, counted, listed
from siolib.io.tables import cells
from siolib.io.tables.columns import AVAILABLE, missing_columns
from siolib.io.tables.fields import Fields


class LongTable(Fields):
    """One row for each decision and item, both numbered in order of first appearance."""

    def per_item(self, role: str) -> Floats:
        return self._spread(self._finite(role, self.offered[self._t, self._i]), 0.0)

    def bound(self, role: str) -> Floats:
        given = self._spread(self._numbers(role) if role in self else np.nan, np.nan)
        return np.where(self.offered | ~self.listed, given, 0.0)

    def _spread(self, values: Floats | float, absent: float) -> Floats:
        laid_out = np.full(self.offered.shape, absent)
        laid_out[self._t, self._i] = values
        return laid_out

    def _place(self, row: int) -> str:
        return self.names.place(self._t[row], self._i[row])

    def _require_columns(self) -> None:
        required = ["decision", "item", "quantity"] if self._needs_x else ["decision", "item"]
        if missing := [role for role in required if role not in self]:
            raise missing_columns(missing, self._sheet.header)

    def _lay_out(self) -> None:
        word, lines = self._sheet.line_word, self._sheet.lines
        written = {role: self._names(role, required=True) for role in ("decision", "item")}
        self._t, decisions = self._number_names(written["decision"], written["item"], cells.id_key)
        self._i, items = self._number_items(written["item"])
        if len(items) < 2:
            raise InputError(
                f"The table has one item, {items[0]!r}. Decisions reveal how items trade off "
                "against each other, which takes two or more."
            )
        advice = f"Check that an item has the same name in every decision. {limits.FEWER}"
        limits.require_room(len(decisions), len(items), self._layers(), advice)
        where = np.full((len(decisions), len(items)), NO_LINE)
        where[self._t, self._i] = lines
        self.names = Names(items=items, decisions=decisions, lines=where, line_word=word)
        self.offered = where != NO_LINE
        if (hidden := where[self._t, self._i] != lines).any():
            (row,) = first(hidden)
            t, i = self._t[row], self._i[row]
            raise InputError(
                f"Item {items[i]!r} appears twice in decision {decisions[t]!r} ({word}s "
                f"{lines[row]} and {where[t, i]}). Each decision needs an id of its own, and one "
                "row for each item on offer."
            )
        self._look_for_slips()

    def _withdraw(self) -> None:
        absent = np.zeros(len(self._t), dtype=bool)
        taken = self._numbers("quantity") if "quantity" in self else np.zeros(len(absent))
        is_taken = np.nan_to_num(taken) != 0
        for role in filter(self.__contains__, AVAILABLE):
            absent |= self._unavailable(role)
        if (wrong := absent & is_taken).any():
            raise InputError(f"Chosen, but not available: {self._place(*first(wrong))}.")
        roles = [role for role in self._cells if role.startswith(("price", "use_", "feature_"))]
        blank = np.isnan([self._numbers(role) for role in roles]).reshape(len(roles), len(absent))
        if "upper" in self:
            at_zero = np.nan_to_num(self._numbers("lower")) == 0 if "lower" in self else True
            absent |= (self._numbers("upper") == 0) & at_zero & ~is_taken & blank.any(axis=0)
        # A row that is blank throughout says the same, where no column states what was available.
        empty = blank.all(axis=0) & ~is_taken & ~absent
        if not self.named("feature_"):  # then a blank price may be a slip
            empty &= np.isnan(taken) & bool(roles)
        if empty.any() and not any(role in self for role in AVAILABLE):
            absent |= empty
            (self.notes if len(roles) > 1 else self.cautions).append(
                f"Read as not on offer, being blank in {listed(roles)}: "
                f"{counted(empty.sum(), 'item')}, such as {self._place(*first(empty))}."
            )
        self.offered[self._t[absent], self._i[absent]] = False

    def _unavailable(self, role: str) -> Bools:
        values = [cells.number(cell, self._mark) for cell in self._distinct(role)[1]]
        if all(value is not None and (value in (0, 1) or np.isnan(value)) for value in values):
            self._refuse(np.isnan(flags := self._numbers(role)), role, "is missing")
            return flags == 0
        self.cautions.append(
            f"The column {role!r} was ignored, as it holds more than 0 and 1. If it limits the "
            "quantity, name it 'upper'."
        )
        return np.zeros(len(self._t), dtype=bool)

    def _layers(self) -> int:
        """The number of constraints and features."""
        prefixes = "limit_", "atleast_", "equal_", "feature_"
        named = sum(len(self.named(prefix)) for prefix in prefixes)
        stated = sum(role in self for role in ("price", "choose"))
        return named + (stated if self.named("use_") else max(stated, 1))

    def _number_items(self, labels: NDArray[Any]) -> tuple[Ints, tuple[str, ...]]:
        if any(isinstance(cell, date) for cell in self._distinct("item")[1]):
            self.notes.append(
                "Some items are dates. A spreadsheet makes one of a name such as 'Mar-1', unless "
                "its cell is formatted as text."
            )
        return self._number_names(labels, self._t)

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
            # A slip also leaves a gap: an item that is in every decision but that one.
            gaps = ~self.offered & (self.offered.sum(axis=0) == len(rare) - 1)
            slips = rare & gaps.any(axis=1, keepdims=True)
            (self.cautions if slips.any() else self.notes).append(
                f"On offer in only one decision: {counted(rare.sum(), 'item')}, such as that of "
                f"{self.names.place(*first(slips if slips.any() else rare))}. Check the spelling."
            )
