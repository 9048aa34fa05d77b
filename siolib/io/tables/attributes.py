"""What a table says of its items besides the constraints: who was on offer, and the covariates."""

import re
from itertools import compress
from typing import Any

import numpy as np

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, read_only
from siolib.base.errors import InputError, warn
from siolib.base.names import counted, listed, name_key
from siolib.data.reading import indicators
from siolib.io.tables import note
from siolib.io.tables.cells import OPTING_OUT, Cells, each
from siolib.io.tables.columns import Column, paste
from siolib.io.tables.table import Table
from siolib.problems.covariates import Covariates
from siolib.problems.linear import LinearPrograms
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import checked_amounts

MOST_LEVELS = 50


def settle_offers(table: Table) -> Bools:
    """Take out of `offered` what was not on offer. Return (n,) the items with no attributes."""
    x = table.given("quantity")
    T, n = x.shape
    is_taken = np.nan_to_num(x) != 0
    if "available" in table:
        flags = table.given("available")
        hint = f"If it limits the quantity, say so with {paste({table['available']: 'upper'})}"
        table.refuse(
            "available", table.listed & ~np.isin(flags, (0, 1)), f"is {{}}, not 0 or 1. {hint}"
        )
        table.offered = flags == 1
    if (wrong := is_taken & ~table.offered).any():
        raise InputError(f"Chosen, but not available: {table.place(wrong)}.")
    roles = table.attributes
    if not roles:
        return np.zeros(n, bool)
    limits.require_room(T, n, len(roles))
    blank = np.array(list(map(table.blank, roles)))
    is_shut = (table.given("upper") == 0) & (np.nan_to_num(table.given("lower")) == 0)
    table.offered &= ~(is_shut & ~is_taken & blank.any(axis=0))

    # A row that is blank throughout says the same, unless its item is a way to opt out.
    is_bare: Any = blank.all(axis=(0, 1))
    is_way_out = each(OPTING_OUT.fullmatch, np.array(table.names.items, object), bool)
    is_way_out |= is_taken.any(axis=0) | np.all(list(map(table.lacks, roles)), axis=(0, 1))
    empty = table.offered & blank.all(axis=0) & ~is_taken & ~(is_bare & is_way_out)
    if not table.named("feature_"):  # then a blank price may be a slip
        empty &= np.isnan(x)
    if empty.any() and "available" not in table:
        table.offered &= ~empty
        say = note if len(roles) > 1 else warn
        say(
            f"Read as not on offer, being blank in {listed(roles)}: "
            f"{counted(empty.sum(), 'item')}, such as {table.place(empty)}."
        )
    return is_bare


def with_covariates(
    table: Table, problem: Polyhedra, spare: dict[str, Column], is_bare: Bools, is_fitted: bool
) -> LinearPrograms:
    """The programs, with all else that the table says of them."""
    written = {
        label: table.spread(column.labels if column.is_text else table.numbers(column), 0)
        for label, column in spare.items()
    }
    values: dict[str, Floats] = {}
    levels = {}
    unstated = {}
    for role, column in table.items():
        if role.startswith("feature_"):
            wanted = _wanted(table, role) & ~is_bare
            unstated[role] = list(
                compress(problem.items, np.any(table.listed & table.offered & ~wanted, 0))
            )
            own = _text(table, role, wanted) if column.is_text else table.per_item(role, wanted)
        elif not role.startswith("context_"):
            continue
        elif column.is_text:
            own = table.one_each(role, column.spelled())
        else:
            own = table.per_decision(role)
        if column.is_text:
            written[role] = own
            levels[role] = _levels(column, own[own != ""], is_fitted)
            problem.require_room(len(problem), problem.n, len(values) + len(levels[role]))
        values |= indicators(role, own, levels[role]) if column.is_text else {role: own}
    tallies = {
        f"{role}s": checked_amounts(table.per_decision(role), role, problem)
        for role in ("count", "weight")
        if role in table
    }
    return LinearPrograms._of(
        problem,
        covariates=Covariates.of(values, len(problem), problem.n),
        groups=read_only(table.groups()) if "group" in table else None,
        **tallies,
        written=written,
        reading=table.reading
        | {
            "levels": levels,
            "unstated": unstated,
            "bare": list(compress(problem.items, is_bare)),
        },
    )


def _wanted(table: Table, role: str) -> Bools:
    """(T, n) An item has no such attribute if it has no column for it, or only blank rows."""
    blank = table.blank(role)
    never = blank.all(axis=0) & (table.listed.sum(axis=0) > 1) & (table.is_long and not blank.all())
    return table.offered & ~table.lacks(role) & ~never


def _text(table: Table, role: str, wanted: Bools) -> Cells:
    table.refuse(role, wanted & table.blank(role), "is missing")
    return np.where(wanted, table.spread(table[role].spelled()), "")


def _levels(column: Column, filled: Cells, is_fitted: bool) -> list[str]:
    """In alphabetical order. The first is the base, from which the others are measured."""
    levels = sorted(set(filled), key=name_key)
    are_amounts = all(re.match(r"\W?\d", x) for x in levels) and 2 * len(levels) > len(filled)
    if len(levels) > MOST_LEVELS or (are_amounts and is_fitted):
        raise InputError(
            f"The column '{column}' holds {len(levels):,} different texts, such as "
            f"{listed(levels, 3)}, too many for levels. Write amounts as plain numbers, or drop it "
            f"with {paste({column: None})}."
        )
    return levels
