"""Decision tables: one row per decision and item. docs/tables.md describes the columns."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from siolib.arrays import Floats, first, read_only
from siolib.covariates import Columns, Covariates
from siolib.decisions import Decisions
from siolib.errors import InputError, warn
from siolib.io.cells import rounding_step
from siolib.io.columns import Renaming
from siolib.io.files import FilePath
from siolib.io.grid import Grid
from siolib.names import counted
from siolib.noise import checked_noise
from siolib.programs import LinearPrograms
from siolib.vertices import locate

RELATIONS = {"limit_": "<=", "atleast_": ">=", "equal_": "="}


class Row(NamedTuple):
    """One constraint of every decision, as use·x <= amount or use·x = amount."""

    name: str
    use: Floats
    amount: Floats
    is_equality: bool = False


def read_decisions(
    source: FilePath | pd.DataFrame,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    resolution: float | None = None,
    noise: float | str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
) -> Decisions:
    """Read decisions from a delimited text file or a DataFrame.

    Args:
        source: A table with the columns decision, item and quantity, and those of its constraints.
        columns: Your own column names and their roles, as {"qty": "quantity"}. None drops one.
        sense: "max" or "min".
        resolution: The step to which quantities were rounded; 0 when they are exact. By default
            they are exact if all decisions are vertices, and else rounded at their last decimal.
        noise: The standard deviation of the error on each quantity, or "estimate".
        decimal: The decimal mark, "." or ",". It is needed only where the numbers leave it open.
    """
    _require_text(program, sheet)
    grid = Grid(source, columns, decimal, required=("decision", "item", "quantity"))
    x = grid.per_item("quantity")
    try:
        if checked_noise(noise):
            _require_stated_amounts(grid)
        data = _decisions(grid, x, _programs(grid, x, sense or "max"), resolution, noise)
    except InputError as error:  # what was ignored or assumed is often the cause
        raise InputError(" ".join([str(error), *grid.notes, *grid.cautions])) from None
    data._notes.extend(grid.notes)
    for caution in grid.cautions + _likely_misreadings(grid, data.programs, x):
        data._caution(caution)
    return data


def read_programs(
    source: FilePath | pd.DataFrame,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
) -> LinearPrograms:
    """Read problems to predict: a table as for `read_decisions`, which needs no quantity.

    Its features, context and groups go with the programs to `Posterior.predict`.
    """
    _require_text(program, sheet)
    grid = Grid(source, columns, decimal, required=("decision", "item"))
    implied = "budget" not in grid if "price" in grid else not _has_resources(grid)
    needs_x = implied and "quantity" in grid and ("price" in grid or "choose" not in grid)
    programs = _programs(grid, grid.per_item("quantity") if needs_x else None, sense or "max")
    programs._covariates = _covariates(grid)
    programs._groups = read_only(grid.labels("group")) if "group" in grid else None
    for caution in grid.cautions:
        warn(caution)
    return programs


def _require_text(program: FilePath | None, sheet: str | None) -> None:
    if program is not None or sheet is not None:
        raise InputError("Model files and workbooks are not read: give a delimited text file.")


def _decisions(
    grid: Grid,
    x: Floats,
    programs: LinearPrograms,
    resolution: float | None,
    noise: float | str | None,
) -> Decisions:
    if resolution is None and not checked_noise(noise) and not _all_at_vertices(programs, x):
        resolution = rounding_step(x)
        if resolution == 1 and not _has_resources(grid):
            resolution = None  # choices are not rounded
        elif resolution == 1:
            grid.cautions.append(
                "The quantities are whole numbers off their vertices, and were read as rounded "
                "to 1. If the items are indivisible, that is wrong: integer programs are not "
                "modelled. resolution=1 (--resolution 1) confirms the rounding."
            )
    data = Decisions(
        programs,
        x,
        resolution=None if resolution == 0 else resolution,
        noise=noise,
        groups=grid.labels("group") if "group" in grid else None,
    )
    data._covariates = _covariates(grid)
    return data


def _covariates(grid: Grid) -> Covariates:
    def columns(kind: str, read: Callable[[str], Floats], leading: tuple[int, ...]) -> Columns:
        names = grid.named(f"{kind}_")
        values = np.stack([read(f"{kind}_{name}") for name in names], axis=-1) if names else None
        return Columns.of(kind, values, names or None, leading, grid.names)

    shape = grid.offered.shape
    return Covariates(
        columns("feature", grid.per_item, shape), columns("context", grid.per_decision, shape[:1])
    )


def _likely_misreadings(grid: Grid, programs: LinearPrograms, x: Floats) -> list[str]:
    """Tables that are valid, but probably do not mean what they say."""
    found = []
    if "price" in grid and np.isin(x, (0, 1)).all() and np.all(x.sum(axis=1) == 1):
        found.append(
            "Each decision takes one unit of one item, and 'price' was read as a budget row: "
            "price·x <= budget. If price is an attribute of the items, name it feature_price."
        )
    if "lower" not in grid and not grid.offered.all() and np.all(x[grid.offered] > 0):
        found.append(
            "Every item with a row was taken, as on a receipt, and the others were read as not on "
            "offer. If they were on offer, the fit will be wrong: add their rows, with quantity 0."
        )
    at_bounds = np.all((x == programs.lower) | (x == programs.upper), axis=1)
    if "price" in grid and "budget" not in grid and at_bounds.any():
        found.append(
            f"In {counted(at_bounds.sum(), 'decision')} every item is at a bound, which suggests "
            "money left over. Taking the amount spent as the budget then biases the fit: add a "
            "'budget' column."
        )
    return found


def _require_stated_amounts(grid: Grid) -> None:
    """A budget or a count cannot be read off quantities that have errors."""
    if "price" in grid and "budget" not in grid:
        raise InputError("With noise, the amount spent is uncertain: add a column 'budget'.")
    if not _has_resources(grid) and "choose" not in grid:
        raise InputError("With noise, the number chosen is uncertain: add a column 'choose'.")


def _has_resources(grid: Grid) -> bool:
    return "price" in grid or bool(grid.named("use_"))


def _all_at_vertices(programs: LinearPrograms, x: Floats) -> bool:
    try:
        return bool(locate(programs, x, None).is_vertex.all())
    except InputError:
        return False


def _programs(grid: Grid, x: Floats | None, sense: str) -> LinearPrograms:
    rows = [*_budget(grid, x), *_resources(grid)]
    if choosing := "choose" in grid or not rows:
        rows.append(_choice(grid, x))
    most = 1.0 if choosing else np.inf
    lower = grid.per_item("lower", blank=0.0) if "lower" in grid else np.zeros(grid.offered.shape)
    upper = grid.per_item("upper", most) if "upper" in grid else np.where(grid.offered, most, 0.0)
    if (empty := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        t, i = first(empty)
        raise InputError(
            f"The program is infeasible at {grid.names.place(t, i)}: no quantity lies between "
            f"the lower bound {lower[t, i]:g} and the upper bound {upper[t, i]:g}."
        )
    parts: list[Floats | None] = []
    names = []
    for is_equality in (False, True):
        kind = [row for row in rows if row.is_equality == is_equality]
        names.append(tuple(row.name for row in kind))
        parts.append(np.stack([row.use for row in kind], axis=1) if kind else None)
        parts.append(np.stack([row.amount for row in kind], axis=1) if kind else None)
    programs = LinearPrograms(*parts, bounds=(lower, upper), sense=sense)
    return programs._named(replace(grid.names, inequalities=names[0], equalities=names[1]))


def _budget(grid: Grid, x: Floats | None) -> list[Row]:
    if "price" not in grid:
        if "budget" in grid:
            raise InputError("The table has a column 'budget', but no column 'price' to spend it.")
        return []
    prices = grid.per_item("price")
    if "budget" in grid:
        budgets = grid.per_decision("budget", off=np.inf)
        return [Row("the budget (price·x <= budget)", prices, budgets)]
    if x is None:
        raise InputError("The table has prices, but no column 'budget' and no amount spent.")
    grid.notes.append("With no 'budget' column, the amount spent is taken to be the whole budget.")
    return [Row("the budget (price·x <= the amount spent)", prices, (prices * x).sum(axis=1))]


def _resources(grid: Grid) -> list[Row]:
    used, rows = grid.named("use_"), []
    for name in used:
        if not any(prefix + name in grid for prefix in RELATIONS):
            wanted = ", ".join(repr(prefix + name) for prefix in RELATIONS)
            raise InputError(f"The column 'use_{name}' needs one of {wanted} beside it.")
    for prefix, relation in RELATIONS.items():
        sign = -1.0 if relation == ">=" else 1.0
        for name in grid.named(prefix):
            if name not in used:
                raise InputError(f"The column '{prefix}{name}' needs 'use_{name}' beside it.")
            amount = grid.per_decision(prefix + name, np.nan if relation == "=" else sign * np.inf)
            use, rule = grid.per_item(f"use_{name}"), f"use_{name}·x {relation} {prefix}{name}"
            rows.append(Row(rule, sign * use, sign * amount, is_equality=relation == "="))
    return rows


def _choice(grid: Grid, x: Floats | None) -> Row:
    ones = np.ones(grid.offered.shape)
    if "choose" in grid:
        return Row("the count (sum x = choose)", ones, grid.per_decision("choose"), True)
    if x is None:
        grid.cautions.append("There is no 'choose' column, so one item is taken to be chosen.")
        return Row("the count (sum x = 1)", ones, ones[:, 0], True)
    if (fractional := ~np.isin(x, (0, 1))).any():
        t, i = first(fractional)
        raise InputError(
            f"The quantity of {grid.names.place(t, i)} is {x[t, i]:g}, but a table without "
            "resource columns holds choices, 0 or 1. Add 'price', or 'use_NAME' with 'limit_NAME'."
        )
    return Row("the count (sum x = the number chosen)", ones, x.sum(axis=1), True)
