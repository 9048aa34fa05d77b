"""The programs that a table states by itself, in columns such as price and use_NAME."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from siolib.base.arrays import Floats, first
from siolib.base.errors import InputError
from siolib.base.names import Row, counted, listed
from siolib.data.reading import CHOSEN, ONE, SPENT
from siolib.io.tables import note
from siolib.io.tables.columns import paste
from siolib.io.tables.table import Table
from siolib.problems.integer import with_integrality
from siolib.problems.linear import checked_constraints
from siolib.problems.polyhedra import Polyhedra

# The kinds of amount, each with the infinity that switches its row off.
KINDS: dict[Any, float] = {"limit": np.inf, "atleast": -np.inf, "equal": np.nan}
FIELDS = {"inequalities": ("budget", "limit", "atleast"), "equalities": ("count", "equal")}
# One constraint of every decision: use·x is at most, at least or exactly the amount. The use is
# (T, n) and the amount (T,), or they are (n,) and (1,) if all decisions share them.
Stated = tuple[Row, Floats, Floats]


def table_programs(table: Table, sense: str) -> Polyhedra:
    """Amounts that the table does not state are read off its quantities."""
    if changed := table.named("rhs_"):
        raise InputError(
            f"The column 'rhs_{changed[0]}' changes a row of a model file: give that as program= "
            "(--program), or drop the column."
        )
    if "budget" in table and "price" not in table:
        raise InputError(
            "The table has a column 'budget', but no column 'price' to spend it. Name it, as "
            f"with {paste({'cost': 'price'})}."
        )
    rows = [_budget(table)] if "price" in table else []
    rows += _resources(table)
    if choosing := "choose" in table or not rows:
        rows.append(_choice(table))
    return assemble(table, rows, 0.0, 1.0 if choosing else np.inf, sense)


def assemble(
    table: Table, stated: list[Stated], lower: Floats | float, upper: Floats | float, sense: str
) -> Polyhedra:
    """One program for each decision, with these bounds wherever the table gives none."""
    bounds = _bound(table, "lower", lower), _bound(table, "upper", upper)
    low, high = np.broadcast_arrays(*bounds)
    if (empty := (low > high) | (low == np.inf) | (high == -np.inf)).any():
        at = first(empty)
        raise InputError(
            f"The program is infeasible at {table.place(empty)}: no quantity lies between "
            f"the lower bound {low[at]:g} and the upper bound {high[at]:g}."
        )
    parts: list[Any] = []  # A_ub, b_ub, A_eq, b_eq and the bounds
    names = {}
    for field, kinds in FIELDS.items():
        own = [each for each in stated if each[0].kind in kinds]
        names[field] = tuple(row for row, _, _ in own)
        parts.append(np.stack([row.sign * use for row, use, _ in own], -2) if own else None)
        parts.append(np.stack([row.sign * amount for row, _, amount in own], -1) if own else None)
    T, n = table.listed.shape
    parts.append(bounds)
    return Polyhedra(T, n, sense, table.names, checked_constraints(*parts)).with_names(**names)


def with_marks(table: Table, problem: Polyhedra, has_model: bool) -> Polyhedra:
    """With the whole-number items that the table marks. A blank leaves a model's own mark."""
    marks = np.where(table.offered, table.given("integer"), np.nan)
    is_blank = np.isnan(marks)
    cause = (
        "is {}. It takes yes or 1 for an item that comes in whole numbers, and otherwise no or 0"
    )
    table.refuse("integer", ~is_blank & ~np.isin(marks, (0, 1)), cause)
    usual = problem.integrality
    if not has_model:
        usual = np.any(marks == 1, axis=0)
        gaps = is_blank & table.offered
        cause = "is missing, though that item is marked in another decision. Give yes or no"
        table.refuse("integer", gaps & usual, cause)
        if unmarked := listed(compress(problem.items, gaps.any(axis=0))):
            note(f"Taken as divisible where 'integer' is blank: {unmarked}.")
    return with_integrality(problem, np.where(is_blank, usual, marks))


def _bound(table: Table, role: str, default: Floats | float) -> Floats:
    """A model's bounds are stored once, unless the table changes them."""
    given = np.where(table.offered, table.given(role), 0.0)
    blank = np.isnan(given)
    if role in table and blank.any() and isinstance(default, float):
        note(
            f"{role!r} is missing in {counted(blank.sum(), 'row')}, and was taken as "
            f"{default:g}; the first is {table.place(blank)}."
        )
    return np.atleast_2d(default) if blank.all() else np.where(blank, default, given)


def _budget(table: Table) -> Stated:
    prices = table.per_item("price")
    if "budget" in table:
        return Row("budget", amount="budget"), prices, table.per_decision("budget", np.inf)
    if "quantity" not in table:
        raise InputError("The table has prices, but no column 'budget' and no amount spent.")
    note("With no 'budget' column, the amount spent is taken to be the whole budget.")
    return SPENT, prices, np.sum(prices * table.per_item("quantity"), axis=1)


def _resources(table: Table) -> Iterator[Stated]:
    for name in table.named("use_"):
        wanted = [f"{kind}_{name}" for kind in KINDS]
        if not table.keys() & wanted:
            raise InputError(f"The column 'use_{name}' needs one of {listed(wanted)} beside it.")
    for kind, off in KINDS.items():
        for name in table.named(f"{kind}_"):
            use = f"use_{name}"
            if use not in table:
                raise InputError(f"The column '{kind}_{name}' needs {use!r} beside it.")
            yield Row(kind, name), table.per_item(use), table.per_decision(f"{kind}_{name}", off)


def _choice(table: Table) -> Stated:
    ones = np.ones(table.offered.shape)
    if "choose" in table:
        return Row("count", amount="choose"), ones, table.per_decision("choose")
    if "quantity" not in table:
        return ONE, ones, ones[:, 0]
    x = table.per_item("quantity")
    cause = (
        "is {}, but a table without resource columns holds choices, 0 or 1. Add 'price', or "
        "'use_NAME' with 'limit_NAME'"
    )
    table.refuse("quantity", ~np.isin(x, (0, 1)), cause)
    return CHOSEN, ones, x.sum(axis=1)
