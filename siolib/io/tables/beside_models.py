"""Tables beside a model file, long or wide, and the right-hand sides and bounds that they set."""

import difflib

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, first
from siolib.base.errors import InputError
from siolib.base.names import Names, Row, RowKind, counted, listed, numbered
from siolib.io.tables.columns import RENAME_HINT, Roles
from siolib.io.tables.constraints import assemble, with_marks
from siolib.io.tables.fields import Fields
from siolib.io.tables.long import LongTable
from siolib.io.tables.matching import SIDES
from siolib.io.tables.models import ModelFile
from siolib.io.tables.sheets import Sheet
from siolib.problems.polyhedra import Polyhedra

# The ends of a row that each column sets, by the kind of row. A table never changes the kind.
ENDS: dict[str, dict[str, tuple[str, ...]]] = {
    "a <= row": {"rhs": ("high",), "limit": ("high",)},
    "a >= row": {"rhs": ("low",), "atleast": ("low",)},
    "an equation": {"rhs": ("low", "high"), "equal": ("low", "high")},
    "a range": {"limit": ("high",), "atleast": ("low",)},
    "a free row": {"limit": ("high",), "atleast": ("low",)},
}
OFF: dict[tuple[str, ...], float] = {("high",): np.inf, ("low",): -np.inf}


class BesideModel(Fields):
    def __init__(
        self, sheet: Sheet, roles: Roles, decimal: str | None, needs_x: bool, model: ModelFile
    ) -> None:
        self._model, self._items = model, model.items.names
        super().__init__(sheet, roles, decimal, needs_x)


class ModelLongTable(BesideModel, LongTable):
    """One row for each decision and variable. Only a variable that the model fixes needs none."""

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
        if (absent := ~self.offered & np.isnan(self._model.constants)).any():
            raise InputError(
                f"There is no row for {self.names.place(*first(absent))}; the table lacks "
                f"{counted(absent.sum(), 'row')} in all. Beside a model, that could mean none "
                "taken, not on offer or not recorded. Add a row for every variable: with quantity "
                "0 if none was taken, and also upper 0 if it was not on offer."
            )


class ModelWideTable(BesideModel):
    """One row for each decision, and a column for each variable that the model does not fix."""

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
        self._varies = np.isnan(self._model.constants) | freed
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


def model_programs(table: Fields, model: ModelFile) -> Polyhedra:
    """The matrix is stored once, and so is every other part that the table does not change."""
    low, high = _right_hand_sides(table, model)
    if (crossed := low > high).any():
        t, row = first(crossed)
        raise InputError(
            f"The program is infeasible at {table.names.place(t)}: the row "
            f"{model.rows.names[row]!r} must be at least {low[t, row]:g} and at most "
            f"{high[t, row]:g}."
        )
    is_equation = model.low == model.high
    limited, floored = (np.flatnonzero(np.isfinite(b).any(0) & ~is_equation) for b in (high, low))
    equations = np.flatnonzero(is_equation)
    T, n = table.offered.shape
    limits.require_room(T, n, shared=len(limited) + len(floored) + len(equations))
    A, names = model.A.toarray(), model.rows.names
    rows = (
        np.vstack([A[limited], 0.0 - A[floored]]),
        np.hstack([high[:, limited], 0.0 - low[:, floored]]),
        A[equations],
        high[:, equations],
    )
    bounds = _bound(table, "lower", model.lower), _bound(table, "upper", model.upper)
    kinds: dict[RowKind, Ints] = {"limit": limited, "atleast": floored, "equal": equations}
    above, below, equal = (
        [Row(kind, names[k], from_model=True) for k in kinds[kind]] for kind in kinds
    )
    programs = assemble(table, rows, bounds, model.sense, [above + below, equal])
    return with_marks(table, programs, model.integrality)


def _bound(table: Fields, role: str, own: Floats) -> Floats:
    given = table.bound(role)
    blank = np.isnan(given)
    return own[None] if blank.all() else np.where(blank, own, given)


def _right_hand_sides(table: Fields, model: ModelFile) -> tuple[Floats, Floats]:
    """The low and the high end of each row: (T, m), or (1, m) when the table changes none."""
    given = [(side, name) for side in SIDES for name in table.named(f"{side}_")]
    count = len(table.offered) if given else 1
    ends = {"low": np.tile(model.low, (count, 1)), "high": np.tile(model.high, (count, 1))}
    setters: dict[tuple[str, int], str] = {}
    gaps = []
    for side, name in given:
        column, row = f"{side}_{name}", model.rows.position[name]
        kind = _kind(model.low[row], model.high[row])
        if (which := ENDS[kind].get(side)) is None:
            fitting = " or ".join(repr(f"{other}_{name}") for other in ENDS[kind])
            raise InputError(
                f"The column {column!r} does not fit the model, in which {name!r} is {kind}. "
                f"Name it {fitting}."
            )
        values = table.per_decision(column, OFF.get(which, np.nan), optional=True)
        if (blank := np.isnan(values)).any():
            gaps.append((column, blank))
        for end in which:
            if (other := setters.setdefault((end, row), column)) != column:
                raise InputError(f"The columns {other!r} and {column!r} set the same amount.")
            ends[end][~blank, row] = values[~blank]
    if gaps:
        affected = np.any([blank for _, blank in gaps], axis=0)
        table.notes.append(
            f"The model's own amount was used for blanks in {listed(name for name, _ in gaps)}, "
            f"in {counted(affected.sum(), 'decision')}, such as "
            f"{table.names.place(*first(affected))}."
        )
    return ends["low"], ends["high"]


def _kind(low: float, high: float) -> str:
    if low == high:
        return "an equation"
    if np.isfinite(low):
        return "a range" if np.isfinite(high) else "a >= row"
    return "a <= row" if np.isfinite(high) else "a free row"
