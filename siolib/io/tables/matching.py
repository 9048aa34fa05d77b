"""From the names in a table to the variables and rows of a model file."""

import difflib
import re
from collections import defaultdict

from siolib.base.errors import InputError
from siolib.base.names import folded, listed, name_key, own_row_name
from siolib.io.tables import cells
from siolib.io.tables.columns import AVAILABLE, INTEGER, PLAIN, Renaming, Roles

SIDES = ("rhs", "limit", "atleast", "equal")
PER_ITEM = ("quantity", "lower", "upper")
OWN_CONSTRAINTS = ("price", "budget", "choose")


def words(name: str) -> tuple[str, ...]:
    """What 'Flow[a, 1]' and 'flow_a_1' have in common. Writers of model files replace any sign."""
    return tuple(re.findall(r"[^\W_]+", cells.id_key(cells.name(name))))


class Lookup:
    """A model's names. One that is not written exactly is found if only one is like it."""

    def __init__(self, names: tuple[str, ...], kind: str) -> None:
        self.names, self._kind = names, kind
        self.position = {name: k for k, name in enumerate(names)}
        self._alike = defaultdict(list)
        for name in names:
            for spelling in {words(name), words(own_row_name(name))}:
                self._alike[spelling].append(name)

    def find(self, written: str) -> str | None:
        if written in self.position:
            return written
        alike = self._alike.get(words(written), [])
        if len(alike) > 1:
            same = [name for name in alike if name.casefold() == written.casefold()]
            alike = same or [name for name in alike if name_key(name) == name_key(written)]
        return alike[0] if len(alike) == 1 else None

    def require(self, written: str, where: str) -> str:
        if (found := self.find(written)) is not None:
            return found
        if alike := self._alike.get(words(written)):
            raise InputError(f"{written!r} in {where} could be {listed(alike)}: write it exactly.")
        spelled = {name.casefold(): name for name in self.names}
        close = [spelled[name] for name in difflib.get_close_matches(written.casefold(), spelled)]
        hint = (
            f"The closest: {listed(close)}" if close else f"It has {listed(self.names) or 'none'}"
        )
        raise InputError(f"The model has no {self._kind} {written!r}, as in {where}. {hint}.")

    def within(self, text: str) -> str | None:
        """The longest name that is part of this text."""
        parts = words(text)[:12]
        spans = [parts[a:b] for b in range(len(parts) + 1) for a in range(b)]
        found = [span for span in spans if span in self._alike]
        return self._alike[max(found, key=len)][0] if found else None


class ModelRoles(Roles):
    """The roles beside a model, such as rhs_ROW, with ROW and ITEM as the model spells them.

    A wide table has no column 'item', and has quantity_ITEM, lower_ITEM, upper_ITEM and
    feature_NAME ITEM, with a space, which a folded NAME never holds.
    """

    def __init__(self, columns: Renaming | None, items: Lookup, rows: Lookup) -> None:
        super().__init__(columns)
        self.items, self.rows = items, rows

    def is_wide(self, header: list[str]) -> bool:
        return "item" not in map(folded, self._renamed(header))

    def heads_a_table(self, row: list[str]) -> bool:
        if not self.is_wide(row):
            return super().heads_a_table(row)
        prefixes = (*SIDES, "lower", "upper", "feature", "context")
        names = [name for name in self._renamed(row) if name]
        return sum(self.items.find(name) is not None for name in names) > 1 or any(
            kind in prefixes and rest for kind, rest in map(_split, names)
        )

    def near_misses(self, ignored: list[str], present: dict[str, int]) -> list[tuple[str, str]]:
        """A column that is overlooked leaves the model's own value in force, so look closely."""
        usual = super().near_misses(ignored, present | dict.fromkeys(OWN_CONSTRAINTS, 0))
        found = dict(usual)
        for column in ignored:
            if row := self.rows.within(column):
                found[column] = f"rhs_{row}"
            elif item := self.items.within(column):
                side = "lower" if {"lower", "min", "lb"} & set(words(column)) else "upper"
                found[column] = side if "item" in present else f"{side}_{item}"
        return [(column, role) for column, role in found.items() if role not in present]

    def _is_known(self, name: str) -> bool:
        kind, rest = _split(name)
        has_prefix = bool(rest) and kind in (*SIDES, *PER_ITEM)
        return super()._is_known(name) or has_prefix or self.items.find(name) is not None

    def _roles(self, names: list[str]) -> list[str]:
        is_wide = "item" not in map(folded, names)
        return [self._role(name, is_wide) if name else "" for name in names]

    def _role(self, name: str, is_wide: bool) -> str:
        (kind, rest), where = _split(name), f"the column {name!r}"
        if folded(name) in ("decision", "item", "group"):
            return folded(name)
        if is_wide and (item := self.items.find(name)) is not None:
            if rest and kind in SIDES and self.rows.find(rest) is not None:
                raise InputError(
                    f"The column {name!r} could be the variable {item!r} or a right-hand side. "
                    f"Name it quantity_{item}, or give the row another of {listed(SIDES)}."
                )
            return f"quantity_{item}"
        if rest and kind in SIDES:
            return f"{kind}_{self.rows.require(rest, where)}"
        if is_wide and rest and kind in PER_ITEM:
            return f"{kind}_{self.items.require(rest, where)}"
        if is_wide and rest and kind == "feature":
            return self._feature(rest, where)
        if folded(name) in OWN_CONSTRAINTS or (rest and kind == "use"):
            raise InputError(
                f"The constraints come from the model, so {where} cannot add one. Name a "
                "right-hand side rhs_ROW and an attribute feature_NAME, or drop the column with "
                f"columns={{{name!r}: None}} (--column '{name}=')."
            )
        if is_wide and folded(name) == INTEGER:
            raise InputError(
                f"With one row for each decision, {where} cannot say which variables it means. "
                "Mark them in the model, and drop the column."
            )
        if is_wide and folded(name) in PLAIN:
            raise InputError(
                f"The table has {where}, but no column 'item'. Map yours with columns= (--column), "
                "or give each decision one row, with the columns ITEM, lower_ITEM and upper_ITEM."
            )
        role = super()._roles([name, "quantity"])[0]
        return "" if is_wide and role in AVAILABLE else role

    def _feature(self, rest: str, where: str) -> str:
        for cut in re.finditer(r"[\s_.-]+", rest):  # the longest item's name wins
            if cut.start() and (item := self.items.find(rest[cut.end() :])) is not None:
                return f"feature_{folded(rest[: cut.start()])} {item}"
        raise InputError(
            f"With one row for each decision, {where} must be named feature_NAME_ITEM, for an item "
            f"among {listed(self.items.names)}. An attribute of the decision is context_NAME."
        )


def _split(name: str) -> tuple[str, str]:
    """'RHS Wood' as 'rhs' and 'Wood'."""
    kind, *rest = re.split(r"[\s_-]+", name.strip(), maxsplit=1)
    return kind.casefold(), "".join(rest)
