"""Tables beside a model file: long, or wide with one row for each decision."""

import difflib

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, first
from siolib.base.errors import InputError
from siolib.base.names import Names, counted, listed, numbered
from siolib.io.tables.columns import RENAME_HINT, Roles
from siolib.io.tables.fields import Fields
from siolib.io.tables.long import LongTable
from siolib.io.tables.models import Model
from siolib.io.tables.sheets import Sheet


class ModelLongTable(LongTable):
    """One row for each decision and variable. Only a variable that the model fixes needs none."""

    def __init__(
        self, sheet: Sheet, roles: Roles, decimal: str | None, needs_x: bool, model: Model
    ) -> None:
        self._model = model
        super().__init__(sheet, roles, decimal, needs_x)

    def _number_items(self, labels: np.ndarray) -> tuple[Ints, tuple[str, ...]]:
        items, (codes, distinct) = self._model.items, pd.factorize(labels)
        rows = np.unique(codes, return_index=True)[1]
        pairs = zip(distinct, rows, strict=True)
        found = [items.require(label, self._line(row)) for label, row in pairs]
        if other := [label for label in distinct if label not in items.position]:
            self.notes.append(f"Read as other spellings of the model's names: {listed(other)}.")
        return np.array([items.position[item] for item in found])[codes], items.names

    def _layers(self) -> int:
        return self._model.sides + len(self.named("feature_"))

    def _look_for_slips(self) -> None:
        if (absent := ~self.offered & (self._model.lower != self._model.upper)).any():
            raise InputError(
                f"There is no row for {self.names.place(*first(absent))}; the table lacks "
                f"{counted(absent.sum(), 'row')} in all. Beside a model, that could mean none "
                "taken, not on offer or not recorded. Add a row for every variable: with quantity "
                "0 if none was taken, and also upper 0 if it was not on offer."
            )


class ModelWideTable(Fields):
    """One row for each decision, and a column for each variable that the model does not fix."""

    def __init__(
        self, sheet: Sheet, roles: Roles, decimal: str | None, needs_x: bool, model: Model
    ) -> None:
        self._model, self._needs_x, self._items = model, needs_x, model.items.names
        super().__init__(sheet, roles, decimal)

    def named(self, prefix: str) -> list[str]:
        names = super().named(prefix)
        return list(dict.fromkeys(n.split()[0] for n in names)) if prefix == "feature_" else names

    def per_item(self, role: str) -> Floats:
        values = np.zeros(self.offered.shape)
        for i, item in enumerate(self._items):
            if (column := f"{role}_{item}" if role == "quantity" else f"{role} {item}") in self:
                values[:, i] = self._finite(column)
            elif self._varies[i]:
                raise InputError(f"There is no column '{role}_{item}': every item needs one.")
        return values

    def bound(self, role: str) -> Floats:
        values = np.full(self.offered.shape, np.nan)
        for item in self.named(f"{role}_"):
            values[:, self._model.items.position[item]] = self._numbers(f"{role}_{item}")
        return values

    def _require_columns(self) -> None:
        self._listed = np.array([f"quantity_{item}" in self for item in self._items])
        freed = [f"lower_{item}" in self or f"upper_{item}" in self for item in self._items]
        self._varies = (self._model.lower != self._model.upper) | freed
        absent = ~self._listed & self._varies
        if self._needs_x and absent.any():
            missing = [self._items[i] for i in np.flatnonzero(absent)]
            close = difflib.get_close_matches(missing[0], self._ignored, n=1)
            raise InputError(
                f"The table has no column 'item', and none for the model's {listed(missing)}; it "
                f"has {listed(self._sheet.header, 12)}. "
                + (f"Is {close[0]!r} meant for {missing[0]!r}? " if close else "")
                + f"Map your own names with {RENAME_HINT}."
            )
        if not self._cells:
            raise InputError(
                f"None of the columns {listed(self._sheet.header, 12)} has a role, such as rhs_ROW "
                f"or upper_ITEM. Map your own names with {RENAME_HINT}."
            )

    def _lay_out(self) -> None:
        lines, word = self._sheet.lines, self._sheet.line_word
        shape = len(lines), len(self._items)
        limits.require_room(*shape, len(self.named("feature_")), shared=self._model.sides)
        self._t, decisions = np.arange(len(lines)), numbered("", len(lines) + 1)[1:]
        if "decision" in self:
            labels = self._names("decision", required=True)
            if (repeats := pd.Series(labels).duplicated().to_numpy()).any():
                label = labels[first(repeats)]
                one, other = lines[labels == label][:2]
                raise InputError(
                    f"Decision {label!r} appears twice ({word}s {one} and {other}). Without a "
                    "column 'item', each decision has one row."
                )
            decisions = tuple(labels)
        where = np.broadcast_to(lines[:, None], shape)
        self.names = Names(items=self._items, decisions=decisions, lines=where, line_word=word)
        self.offered = np.broadcast_to(self._listed, shape)
