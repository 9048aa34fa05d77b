"""From the names in a table to the variables and rows of a model file."""

import difflib
import re
from collections import Counter, defaultdict

from siolib.base.arrays import Ints, first
from siolib.base.errors import InputError
from siolib.base.names import decision_key, folded, listed, matches, own_row_name
from siolib.io.tables.cells import Cells, each, label
from siolib.io.tables.columns import OF_ITEMS, Column, paste
from siolib.io.tables.sheets import Sheet

SIDES = ("rhs", "limit", "atleast", "equal")
PER_ITEM = ("quantity", "lower", "upper")


def words(name: str) -> str:
    """What 'Flow[a, 1]' and 'flow_a_1' have in common. Writers of model files replace any sign."""
    return "_".join(re.findall(r"[^\W_]+", decision_key(label(name)).casefold()))


class Lookup:
    """A model's names. One that is not written exactly is found if only one is like it."""

    def __init__(self, names: list[str], kind: str) -> None:
        self.names = tuple(names)
        self.position = {name: k for k, name in enumerate(names)}
        if len(self.position) < len(names):
            repeated = Counter(names) - Counter(set(names))
            raise InputError(f"The model has {kind}s with the same name {listed(repeated)}.")
        self._kind = kind
        self._alike = defaultdict(list)
        for name in names:
            for spelling in {words(name), words(own_row_name(name))}:
                self._alike[spelling].append(name)

    def find(self, written: str) -> str | None:
        alike = self._alike.get(words(written), [])
        (k,) = [0] if len(alike) == 1 else matches([written], alike, str.casefold)
        return None if k is None else alike[k]

    def require(self, written: str, where: str) -> str:
        if found := self.find(written):
            return found
        if alike := self._alike.get(words(written)):
            raise InputError(f"{written!r} in {where} could be {listed(alike)}: write it exactly.")
        close = difflib.get_close_matches(written, self.names) or self.names
        raise InputError(
            f"The model has no {self._kind} {written!r}, as in {where}. The closest: "
            f"{listed(close)}."
        )

    def positions(self, written: Cells, sheet: Sheet) -> Ints:
        """Of the name in each row."""

        def position(name: str) -> int:
            found = self.find(name) or self.require(name, sheet.line(*first(written == name)))
            return self.position[found]

        return each(position, written, int)

    def within(self, text: str) -> str:
        """The longest name that is part of this text, if any is."""
        whole = f"_{words(text)}_"
        found = [part for part in self._alike if f"_{part}_" in whole]
        return self._alike[max(found, key=len)][0] if found else ""


def assign_role(column: Column, items: Lookup, rows: Lookup, is_wide: bool) -> None:
    """Its role beside a model, with ROW as the model spells it, and its item in a wide table."""
    kind, rest = re.split(r"[\s_.-]+|$", column.name.strip(), maxsplit=1)
    kind = kind.casefold() if rest else ""
    where = f"the column '{column}'"
    item = items.find(column.name) if is_wide and column.role not in ("decision", "group") else None
    if item and kind in SIDES and rows.find(rest):
        raise InputError(
            f"The column '{column}' could be the variable {item!r} or a right-hand side. Name it "
            f"quantity_{item}, or give the row another of {listed(SIDES)}."
        )
    if item:
        column.role = "quantity"
    elif kind in SIDES:
        column.role = f"{kind}_{rows.require(rest, where)}"
    elif is_wide and kind in PER_ITEM:
        column.role = kind
        item = items.require(rest, where)
    elif is_wide and kind == "feature":
        column.role, item = _feature(rest, items, where)
    elif column.role in ("price", "budget", "choose") or kind == "use":
        raise InputError(
            f"The constraints come from the model, so {where} cannot add one. Name a right-hand "
            "side rhs_ROW and an attribute feature_NAME, or drop it with "
            f"{paste({column: None})}."
        )
    elif is_wide and column.role in OF_ITEMS:
        raise InputError(
            f"The table has {where}, but no column 'item'. Name yours, as with "
            f"{paste({'name': 'item'})}, or give each decision one row, with the columns ITEM, "
            "lower_ITEM and upper_ITEM. Mark whole numbers in the model."
        )
    column.item = item


def _feature(rest: str, items: Lookup, where: str) -> tuple[str, str]:
    for cut in re.finditer(r"(?<=.)[\s_.-]+", rest):  # the longest item's name wins
        if item := items.find(rest[cut.end() :]):
            return f"feature_{folded(rest[: cut.start()])}", item
    raise InputError(
        f"With one row for each decision, {where} must be named feature_NAME_ITEM, for an item "
        f"among {listed(items.names)}. An attribute of the decision is context_NAME."
    )
