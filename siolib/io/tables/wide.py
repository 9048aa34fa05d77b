"""Wide tables: a row for each decision, and a column for each attribute of each item.

A heading such as CAR_TT, price.a, pf1 or time_car_min holds an item's name, and the rest of it
names the attribute.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations, filterfalse
from typing import Any

import numpy as np

from siolib.base import limits
from siolib.base.arrays import first
from siolib.base.errors import InputError, warn
from siolib.base.names import as_names, listed, matches, name_key, number_names
from siolib.io.tables.cells import OPTING_OUT, label
from siolib.io.tables.columns import ATTRIBUTES, OF_ITEMS, PLAIN, Column, claim, paste, role_of
from siolib.io.tables.sheets import Sheet

Items = Mapping[Any, str] | Iterable[Any]
Codes = dict[str, str]  # what the choice column may hold, and the item that each stands for
Places = dict[Column, tuple[str, str]]  # the attribute and the item of each column that has one

TAKEN = re.compile(r"(?:quantity|choice|chosen)[\s_.:-]+(.+)", re.I)
# In alt1_x2 the first number is the item's, whatever follows.
NUMBERED = re.compile(r"(?:alt|alternative|opt|option|item|product)[\W_]?(\d+)[\W_]*(\D.*)", re.I)
MOST_WORDS = 20  # of a heading, among which a name is sought


def item_codes(items: Items) -> Codes:
    """Names that have no codes stand for themselves, and 3.0 for 3."""
    if isinstance(items, Mapping):
        return dict(zip(map(label, items), as_names(items.values(), "items"), strict=True))
    names = [name.removesuffix(".0") for name in as_names(items, "items")]
    return {name: name for name in names}


def items_taken(columns: list[Column]) -> Codes:
    """The items of columns such as quantity_tea, if there are several."""
    codes = {found[1]: found[1] for column in columns if (found := TAKEN.fullmatch(column.name))}
    return codes if len(codes) > 1 else {}


def with_items(sheet: Sheet, columns: list[Column], choice: Column | None, stated: Codes) -> Codes:
    """Give each item's columns their role and their item, and return all the items.

    The cells of the choice become the positions of its items.
    """
    spare = [
        column for column in columns if column.role.startswith(ATTRIBUTES[1:]) or not column.role
    ]
    rows, written, _ = number_names(choice.labels if choice else [])
    codes = stated or item_codes(written)
    if choice and (blank := choice.unnamed | (choice.labels == "NA")).any():
        raise InputError(
            f"The choice '{choice}' is missing in {sheet.line(blank.argmax())}. Remove such rows, "
            "as a total's, or name what was chosen, such as 'none'."
        )
    places = max(_places(spare, item_codes(codes.values())), _places(spare, codes), key=len)
    if not places:
        raise InputError(
            f"No column among {listed(spare, 12)} belongs to the items {listed(codes.values())}. "
            "If the choices are codes, say what each stands for in the headings, with "
            f"{paste(dict.fromkeys(sorted(codes), 'NAME'), 'item')}. If the table has a row for "
            f"each item, name those columns, as with {paste({'task': 'decision', 'alt': 'item'})}."
        )
    unchosen = _unchosen(spare, places, codes, bool(stated))
    if not stated:  # in the header's order, and not in that in which they were first chosen
        places = _places(spare, codes | unchosen)
        codes = {item: item for _, item in places.values()} | codes
    _assign(places, are_numbers=all(map(str.isdigit, codes.values())))
    if choice:
        found = matches(written, [*codes.values(), *codes])  # a code wins over an equal name
        if None in found:
            k = found.index(None)
            raise InputError(
                f"The choice {written[k]!r} in '{choice}' ({sheet.line(*first(rows == k))}) is "
                f"none of {listed(codes, 12)}. Add it to items= (--item), or remove such rows."
            )
        choice.cells = np.array(found)[rows] % len(codes)
    return codes


def melted(columns: list[Column], items: tuple[str, ...]) -> dict[str, Column]:
    """One column for each role, in which those of single items stand side by side."""
    roles: dict[str, Column] = {}
    groups: dict[str, dict[str, Column]] = defaultdict(dict)
    for column in columns:
        if column.item:
            claim(groups[column.role], column.item, column)
        elif column.role:
            claim(roles, column.role, column)
        elif column.is_given:
            raise InputError(
                f"'{column}' cannot become {column.name!r}. The roles are {', '.join(PLAIN)}, "
                "count, weight, feature_NAME, context_NAME, use_NAME, limit_NAME, atleast_NAME and "
                "equal_NAME, and beside a model file rhs_ROW and the names of its variables."
            )
    rows = len(columns[0].cells)
    limits.require_room(rows, len(items), len(groups))
    for role, group in groups.items():
        absent = Column([""], np.full(rows, 1 if role == "available" else np.nan))
        own = [group.get(item, absent) for item in items]
        cells = np.stack([column.cells for column in own])
        claim(roles, role, Column(list(map(str, own)), cells, role, role))
    return roles


def _words(name: str) -> tuple[str, ...]:
    """'TrainTT', 'train.tt' and 'pf1' have two words each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)", "_", name)
    return tuple(re.split("[_.]", name_key(spaced)))


def _places(columns: list[Column], codes: Codes) -> Places:
    """The longest name in a heading wins, and then one that stands apart, as 2 does in x1_2."""
    items = {_words(code): item for code, item in codes.items()}
    places = {}
    for column in columns:
        found = NUMBERED.fullmatch(column.name)
        if found and (found[1],) in items:
            places[column] = "_".join(_words(found[2])), items[found[1],]
            continue
        words = _words(column.name)
        apart = re.split(r"[\W_]+", column.name.casefold())
        readings = defaultdict(set)
        for a, b in combinations(range(min(len(words), MOST_WORDS) + 1), 2):
            if words[a:b] in items:
                rest = "_".join(words[:a] + words[b:])
                readings[b - a, words[a] in apart].add((rest, items[words[a:b]]))
        if readings:
            places[column], *rivals = readings[max(readings)]
            if rivals:
                raise InputError(
                    f"The heading '{column}' names an item in more than one place. Give it a name "
                    f"that does so once, as with {paste({column: 'ATTRIBUTE_ITEM'})}, or name the "
                    "items as the headings do, with items= (--item)."
                )
    return places


def _unchosen(spare: list[Column], places: Places, codes: Codes, is_stated: bool) -> Codes:
    """Items that only the header names. They were never chosen, unless a choice was misread."""
    described = {item for _, item in places.values()}
    bare = [item for item in codes.values() if item not in described]
    owners = Counter(attribute for attribute, _ in places.values())
    shared = {name: name for name in owners if owners[name] == len(described)}
    left = _places([column for column in spare if column not in places], shared)
    counts = Counter(name for name, _ in left.values() if name)
    unchosen = {name: name for name in counts if counts[name] == len(shared)}
    odd = list(filterfalse(OPTING_OUT.fullmatch, bare))
    if (odd and unchosen) or (not is_stated and (len(odd) > 1 or len(counts) > len(unchosen))):
        raise InputError(
            f"The items are unclear. Choices with no column: {listed(bare) or 'none'}. Columns of "
            f"no choice: {listed(left) or 'none'}. Say what each choice stands for in the "
            f"headings, by mending {paste(codes | item_codes(list(counts)), 'item')}."
        )
    if unchosen and not is_stated:
        warn(
            f"Never chosen, but read as items since they have the others' columns: "
            f"{listed(unchosen)}. If they are not, name the items with {paste(codes, 'item')}."
        )
    if odd and not is_stated:
        warn(
            f"No column belongs to the choice {listed(odd)}, so it was read as opting out, with "
            "attributes of 0. If it is not, check its spelling or remove its rows."
        )
    return unchosen


def _assign(places: Places, are_numbers: bool) -> None:
    owners = Counter(attribute for attribute, _ in places.values())
    # Under numbers, a heading such as 'wave2' looks like an item's, but no other item has one.
    fewest = min(2, max(owners.values())) if are_numbers else 1
    for column, (attribute, item) in places.items():
        role = "choice" if attribute == "chosen" else role_of(attribute)
        has_role = role in OF_ITEMS or role.startswith(ATTRIBUTES)
        if not attribute or (owners[attribute] < fewest and not has_role):
            raise InputError(
                f"The heading '{column}' names an item, but no attribute that the others have. If "
                f"it is that item's, say so with {paste({column: f'feature_{column}'})}, and if "
                f"not, drop it with {paste({column: None})}."
            )
        if not has_role and "available" in map(role_of, attribute.split("_")):
            raise InputError(
                f"The heading '{column}' may say what was on offer. Name it, as with "
                f"{paste({column: 'av_ITEM'})}, or as feature_NAME_ITEM, or drop it with None."
            )
        column.role = role if has_role else f"feature_{attribute}"
        column.item = item
