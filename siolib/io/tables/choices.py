"""Choice data as other packages keep them, turned into the standard long table.

A wide table has a row for each decision, and a column for each attribute of each item, such as
CAR_TT, price.a or pf1. A long one names the choice in a column of its own.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.base import limits
from siolib.base.arrays import Bools, first
from siolib.base.errors import InputError
from siolib.base.names import folded, listed, matches, name_key, number_names
from siolib.io.tables import cells
from siolib.io.tables.columns import AVAILABLE, CHOICE, RENAME_HINT, TALLIES, Roles, is_role
from siolib.io.tables.sheets import Sheet

Items = Mapping[Any, str] | Iterable[str]
Attributes = dict[str, dict[int, int]]  # each attribute's column for each item that has one
ITEMS_HINT = "items={1: 'CAR', 2: 'BUS'} (--item 1=CAR --item 2=BUS)"
TAKEN = ("quantity", CHOICE, "chosen")


def is_choice_table(header: list[str], roles: Roles, items: Items | None) -> bool:
    named = roles.assign(header)[0]
    if "item" in named:
        return CHOICE in named and "quantity" not in named
    return CHOICE in named or items is not None or len(_items_taken(header)) > 1


def as_long(sheet: Sheet, roles: Roles, items: Items | None) -> Sheet:
    """With the standard names. What was inferred is added to its notes."""
    named, ignored = roles.assign(sheet.header)
    if not len(sheet.lines):
        raise InputError("There are no decisions: the table has a header and no rows.")
    if "item" in named:
        return _from_long(sheet, named, ignored)
    names, spellings, chosen = _items(sheet, named.get(CHOICE), items)
    spare = {k: name for k, name in enumerate(sheet.header) if name in ignored}
    spare |= {k: sheet.header[k] for role, k in named.items() if role == folded(sheet.header[k])}
    spare.pop(named.get(CHOICE, -1), None)
    attributes = max((_attributes(spare, own) for own in spellings), key=lambda x: len(_used(x)))
    if not attributes:
        raise InputError(
            f"No column among {listed(sheet.header, 12)} belongs to the items {listed(names)}. If "
            f"the choices are codes, say what each stands for, as in {ITEMS_HINT}."
        )
    if items is None:
        names, attributes = _with_the_unchosen(spare, names, attributes, sheet.cautions)
    (T, n), used = (len(sheet.lines), len(names)), _used(attributes)
    limits.require_at_most(T * n * (len(attributes) + 3), limits.MOST_CELLS, "The table", "cells")
    long = {"decision": np.arange(1, T + 1).repeat(n), "item": np.tile(np.array(names, object), T)}
    if chosen is not None:
        long["quantity"] = chosen.repeat(n) == long["item"]
    for attribute, columns in attributes.items():
        role = _role(attribute, are_choices="quantity" not in attributes)
        if role in long or (role == "quantity" and len(columns) < n):
            raise InputError(f"Each item needs one column for its {role}, and only one.")
        absent = np.full(T, 1 if role == AVAILABLE[0] else 0)
        own = [sheet.columns[columns[i]] if i in columns else absent for i in range(n)]
        long[role] = np.column_stack([column.astype(object) for column in own]).ravel()
    others = {role: k for role, k in named.items() if k not in used and role != CHOICE}
    long |= {role: sheet.columns[k].repeat(n) for role, k in others.items()}
    if "quantity" not in long and not long.keys() & {"choose", "budget"}:
        long["choose"] = np.ones(T * n)
    sheet.notes.append(
        f"Read as a wide table, with the items {listed(names, 12)} and their "
        f"{listed(attributes, 12)}. An attribute is 0 for an item that has no column for it."
    )
    rest = [name for k, name in spare.items() if k not in used and name in ignored]
    return _sheet(sheet, long, rest, n)


def _sheet(sheet: Sheet, columns: dict[str, NDArray[Any]], ignored: list[str], n: int) -> Sheet:
    """With n rows for each of the sheet's. Of the ignored columns only tallies may yet be read."""
    unread = [sheet.column(name).repeat(n if folded(name) in TALLIES else 0) for name in ignored]
    return sheet._replace(
        header=[*columns, *ignored],
        columns=[*columns.values(), *unread],
        lines=sheet.lines.repeat(n),
    )


def _role(attribute: str, are_choices: bool) -> str:
    if attribute in TAKEN or attribute in AVAILABLE:
        return "quantity" if attribute in TAKEN else AVAILABLE[0]
    is_standard = is_role(attribute) and not (are_choices and attribute == "price")
    return attribute if is_standard else f"feature_{attribute}"


def _items(
    sheet: Sheet, choice: int | None, items: Items | None
) -> tuple[list[str], list[list[str]], NDArray[Any] | None]:
    """The items' names, the ways in which the header may spell them, and each row's choice."""
    if isinstance(items, str):
        raise InputError(f"items must be a list of names, or as in {ITEMS_HINT}, not {items!r}.")
    codes = _items_taken(sheet.header) if items is None else [cells.name(x) for x in items]
    names = [str(name) for name in items.values()] if isinstance(items, Mapping) else codes
    if choice is None:
        return names, [names, codes], None
    written = cells.labels(sheet.columns[choice])
    blank: Bools = np.isin(written, ("", "NA")) | list(map(cells.is_placeholder, written))
    if blank.any():
        line = f"{sheet.line_word} {sheet.lines[first(blank)]}"
        raise InputError(f"The choice is missing in {line}. Remove such rows, or name the item.")
    if items is None:
        chosen, distinct, notes = number_names(written)
        sheet.notes.extend(notes)
        return list(distinct), [list(distinct)], np.array(distinct, object)[chosen]
    pairs = zip(matches(written, codes), matches(written, names), strict=True)
    chosen = np.array([next((k for k in pair if k is not None), -1) for pair in pairs], dtype=int)
    if (chosen < 0).any():
        (row,) = first(chosen < 0)
        raise InputError(
            f"The choice {written[row]!r} in {sheet.line_word} {sheet.lines[row]} is none of "
            f"{listed(codes, 12)}. Add it to items= (--item), or remove such rows."
        )
    return names, [names, codes], np.array(names, object)[chosen]


def _words(name: str) -> list[str]:
    """'TrainTT', 'train.tt' and 'pf1' have two words each."""
    return name_key(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", "_", name)).split("_")


def _items_taken(header: list[str]) -> list[str]:
    """The items of columns such as quantity_tea."""
    pattern = re.compile(rf"(?:{'|'.join(TAKEN)})[\s_.:-]+(.+)", re.IGNORECASE)
    return [found[1] for name in header if (found := pattern.fullmatch(name))]


def _attributes(columns: dict[int, str], items: list[str]) -> Attributes:
    """A column is an item's if it starts or ends with the item's name. The longest name wins."""
    found: Attributes = {}
    spelled = sorted(enumerate(map(_words, items)), key=lambda pair: -len(pair[1]))
    for k, name in columns.items():
        words = _words(name)
        ends = [(i, words[: -len(own)]) for i, own in spelled if words[-len(own) :] == own]
        starts = [(i, words[len(own) :]) for i, own in spelled if words[: len(own)] == own]
        i, rest = min(ends + starts, key=lambda pair: len(pair[1]), default=(0, []))
        if rest and found.setdefault("_".join(rest), {}).setdefault(i, k) != k:
            other = columns[found["_".join(rest)][i]]
            raise InputError(f"The columns {other!r} and {name!r} give the same attribute.")
    # Under codes, a column such as 'wave2' looks like an item's, but no other item has one.
    is_coded = all(item.isdigit() for item in items) and any(len(x) > 1 for x in found.values())
    return {
        name: own
        for name, own in found.items()
        if len(own) > 1 or not is_coded or name in AVAILABLE
    }


def _used(attributes: Attributes) -> set[int]:
    return {k for own in attributes.values() for k in own.values()}


def _with_the_unchosen(
    columns: dict[int, str], items: list[str], attributes: Attributes, cautions: list[str]
) -> tuple[list[str], Attributes]:
    """Add what has the same columns as the chosen items, and put all in the header's order."""
    described = {i for own in attributes.values() for i in own}
    shared = [name for name, own in attributes.items() if own.keys() == described]
    rest = {k: name for k, name in columns.items() if k not in _used(attributes)}
    others = [name for name, own in _attributes(rest, shared).items() if len(own) == len(shared)]
    if others:
        cautions.append(
            f"Never chosen, but read as items since they have the others' columns: "
            f"{listed(others)}. If they are not, name the items with items= (--item)."
        )
    if bare := [item for i, item in enumerate(items) if i not in described]:
        cautions.append(
            f"No column belongs to the choice {listed(bare)}, so it was read as opting out, with "
            "attributes of 0. If it is not, check its spelling or remove its rows."
        )
    found = _attributes(columns, items := items + others)
    place = [min(own.get(i, np.inf) for own in found.values()) for i in range(len(items))]
    items = [items[i] for i in np.argsort(place, kind="stable")]
    return items, _attributes(columns, items)


def _from_long(sheet: Sheet, named: dict[str, int], ignored: list[str]) -> Sheet:
    """The choice marks the chosen row, or names its item. Numbers that vary become features."""
    if "decision" not in named:
        raise InputError(f"Which column numbers the decisions? Map it with {RENAME_HINT}.")
    long = {
        role if role in TALLIES else _role(role, "budget" not in named): sheet.columns[k]
        for role, k in named.items()
    }
    choice, decision = cells.labels(long["quantity"]), cells.labels(long["decision"])

    def varies(values: NDArray[Any]) -> bool:
        return bool(pd.Series(values).groupby(decision).nunique().max() > 1)

    if not varies(choice):
        ours, theirs = (list(map(name_key, own)) for own in (choice, cells.labels(long["item"])))
        long["quantity"] = np.equal(ours, theirs)
        if not (is_made := pd.Series(long["quantity"]).groupby(decision).any()).all():
            raise InputError(f"The choice of decision {is_made.idxmin()!r} is none of its items.")
    rest = []
    for name in ignored:
        own = cells.labels(column := sheet.column(name))
        is_row_number = all(map(str.isdigit, own)) and len(set(own)) == len(own)
        is_tally = folded(name) in TALLIES and cells.is_number_for_each(column, decision)
        if cells.is_numeric(own) and varies(own) and not (is_row_number or is_tally):
            long[f"feature_{folded(name)}"] = column
        else:
            rest.append(name)
    if features := [role for role in long if role.startswith("feature_") and role not in named]:
        sheet.notes.append(f"Read as attributes of the items: {listed(features, 12)}.")
    return _sheet(sheet, long, rest, 1)
