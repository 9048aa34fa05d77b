"""The programs that a table states by itself, in columns such as price and use_NAME."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, first
from siolib.base.errors import InputError
from siolib.base.names import counted
from siolib.io.tables.fields import Fields
from siolib.programs.linear import LinearPrograms

RELATIONS = {"limit_": "<=", "atleast_": ">=", "equal_": "="}


class Row(NamedTuple):
    """One constraint of every decision, as use·x <= amount or use·x = amount."""

    name: str
    use: Floats
    amount: Floats
    is_equality: bool = False


def table_programs(table: Fields, x: Floats | None, sense: str) -> LinearPrograms:
    """Amounts that the table does not state are read off the quantities x."""
    rows = [*_budget(table, x), *_resources(table)]
    if choosing := "choose" in table or not rows:
        rows.append(_choice(table, x))
    bounds = _bound(table, "lower", 0.0), _bound(table, "upper", 1.0 if choosing else np.inf)
    parts: list[Floats | None] = []
    names = []
    for is_equality in (False, True):
        kind = [row for row in rows if row.is_equality == is_equality]
        names.append([row.name for row in kind])
        parts.append(np.stack([row.use for row in kind], axis=1) if kind else None)
        parts.append(np.stack([row.amount for row in kind], axis=1) if kind else None)
    return assemble(table, tuple(parts), bounds, sense, *names)


def assemble(
    table: Fields,
    rows: tuple[Floats | None, ...],
    bounds: tuple[Floats, Floats],
    sense: str,
    inequalities: list[str],
    equalities: list[str],
) -> LinearPrograms:
    """One named program for each decision of the table, from A_ub, b_ub, A_eq and b_eq."""
    lower, upper = np.broadcast_arrays(*bounds)
    if (empty := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        t, i = first(empty)
        raise InputError(
            f"The program is infeasible at {table.names.place(t, i)}: no quantity lies between "
            f"the lower bound {lower[t, i]:g} and the upper bound {upper[t, i]:g}."
        )
    programs = LinearPrograms(*rows, bounds=bounds, sense=sense)
    names = replace(table.names, inequalities=tuple(inequalities), equalities=tuple(equalities))
    T, n = table.offered.shape
    return programs._sized(T, n, "The table")._named(names)


def has_resources(table: Fields) -> bool:
    return "price" in table or bool(table.named("use_"))


def _bound(table: Fields, role: str, default: float) -> Floats:
    given = table.bound(role)
    blank = np.isnan(given) & table.offered
    if role in table and blank.any():
        table.notes.append(
            f"{role!r} is missing in {counted(blank.sum(), 'row')}, and was taken as "
            f"{default:g}; the first is {table.names.place(*first(blank))}."
        )
    return np.where(blank, default, np.where(table.offered, given, 0.0))


def _budget(table: Fields, x: Floats | None) -> list[Row]:
    if "price" not in table:
        if "budget" in table:
            raise InputError("The table has a column 'budget', but no column 'price' to spend it.")
        return []
    prices = table.per_item("price")
    if "budget" in table:
        budgets = table.per_decision("budget", off=np.inf)
        return [Row("the budget (price·x <= budget)", prices, budgets)]
    if x is None:
        raise InputError("The table has prices, but no column 'budget' and no amount spent.")
    table.notes.append("With no 'budget' column, the amount spent is taken to be the whole budget.")
    return [Row("the budget (price·x <= the amount spent)", prices, (prices * x).sum(axis=1))]


def _resources(table: Fields) -> list[Row]:
    used, rows = table.named("use_"), []
    for name in used:
        if not any(prefix + name in table for prefix in RELATIONS):
            wanted = ", ".join(repr(prefix + name) for prefix in RELATIONS)
            raise InputError(f"The column 'use_{name}' needs one of {wanted} beside it.")
    for prefix, relation in RELATIONS.items():
        sign = -1.0 if relation == ">=" else 1.0
        for name in table.named(prefix):
            if name not in used:
                raise InputError(f"The column '{prefix}{name}' needs 'use_{name}' beside it.")
            amount = table.per_decision(prefix + name, np.nan if relation == "=" else sign * np.inf)
            use, rule = table.per_item(f"use_{name}"), f"use_{name}·x {relation} {prefix}{name}"
            rows.append(Row(rule, sign * use, sign * amount, is_equality=relation == "="))
    return rows


def _choice(table: Fields, x: Floats | None) -> Row:
    ones = np.ones(table.offered.shape)
    if "choose" in table:
        return Row("the count (sum x = choose)", ones, table.per_decision("choose"), True)
    if x is None:
        table.cautions.append("There is no 'choose' column, so one item is taken to be chosen.")
        return Row("the count (sum x = 1)", ones, ones[:, 0], True)
    if (fractional := ~np.isin(x, (0, 1))).any():
        t, i = first(fractional)
        raise InputError(
            f"The quantity of {table.names.place(t, i)} is {x[t, i]:g}, but a table without "
            "resource columns holds choices, 0 or 1. Add 'price', or 'use_NAME' with 'limit_NAME'."
        )
    return Row("the count (sum x = the number chosen)", ones, x.sum(axis=1), True)
