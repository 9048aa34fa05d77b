"""Decision tables, alone or beside a model file. docs/tables.md describes the columns."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from siolib.base.arrays import Floats, read_only
from siolib.base.errors import InputError, warn
from siolib.base.names import counted
from siolib.data.decisions import Decisions
from siolib.data.noise import checked_noise
from siolib.data.suitability import revealing_nothing
from siolib.io.files import FilePath
from siolib.io.tables.beside_models import ModelLongTable, ModelWideTable, model_programs
from siolib.io.tables.cells import rounding_step, significant_step
from siolib.io.tables.choices import Items, as_long, is_choice_table
from siolib.io.tables.columns import TALLIES, Renaming, Roles
from siolib.io.tables.constraints import has_resources, table_programs
from siolib.io.tables.fields import Fields, Source, read_sheet
from siolib.io.tables.long import LongTable
from siolib.io.tables.matching import ModelRoles
from siolib.io.tables.models import ModelFile, read_model
from siolib.problems.covariates import Columns, Covariates
from siolib.problems.forward import sign_of
from siolib.problems.linear import LinearPrograms
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import checked_amounts


def read_decisions(
    source: Source,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    resolution: float | None = None,
    noise: float | str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
    choice: str | None = None,
    items: Items | None = None,
) -> Decisions:
    """Read decisions from a delimited text file, a workbook or a DataFrame.

    Args:
        source: A table with the columns decision, item and quantity, and those of its constraints.
        columns: Your own column names and their roles, as {"qty": "quantity"}. None drops one.
        sense: "max" or "min". By default it is that of `program`, and without one "max".
        resolution: The step to which quantities were rounded; 0 when they are exact. By default
            they are exact if all decisions are vertices, and else rounded at their last decimal.
        noise: The standard deviation of the error on each quantity, or "estimate".
        decimal: The decimal mark, "." or ",". It is needed only where the numbers leave it open.
        program: An MPS or LP file with the constraints. The table then changes their right-hand
            sides and bounds, and may have one row for each decision and a column for each variable.
        sheet: The name of the workbook's sheet, where several hold a table.
        choice: In choice data, the column that says what was chosen. The table may then be wide,
            with columns such as CAR_TT, price.a or pf1, and its attributes become features.
        items: The items of a wide table, where the choices do not name them all: a list, or the
            names of codes, as {1: "CAR", 2: "BUS"}.
    """
    table, model = _open(
        source, Roles(columns, choice), items, sense, decimal, program, sheet, needs_x=True
    )
    x = table.per_item("quantity")
    with _with_notes(table):
        if model:
            x = np.where(table.listed, x, model.constants)  # the variables that it fixes
            programs = model_programs(table, model)
        else:
            if checked_noise(noise):
                _require_stated_amounts(table)
            programs = table_programs(table, x, sense or "max")
        if resolution is None and not checked_noise(noise) and not _all_at_vertices(programs, x):
            resolution = _inferred_resolution(
                table, programs, x, not (model or has_resources(table))
            )
        step = None if resolution == 0 else resolution
        data = Decisions(_with_covariates(table, programs), x, resolution=step, noise=noise)
    cautions = table.cautions + ([] if model else _likely_misreadings(table, programs, x))
    for finding in [] if model else revealing_nothing(data):
        (cautions if finding.from_data else table.notes).append(finding.note)
    for caution in cautions:
        warn(caution)
    return data._with_notes(*table.notes, *cautions)


def read_programs(
    source: Source,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
    choice: str | None = None,
    items: Items | None = None,
) -> LinearPrograms:
    """Read problems to predict: a table as for `read_decisions`, which needs no quantity.

    Its features, context and groups go with the programs to `Posterior.predict`, and its counts
    and weights to `what_if`. What was ignored or assumed is in their `notes`.
    """
    table, model = _open(
        source, Roles(columns, choice), items, sense, decimal, program, sheet, needs_x=False
    )
    with _with_notes(table):
        if model:
            programs = model_programs(table, model)
        else:
            implied = "budget" not in table if "price" in table else not has_resources(table)
            needs_x = (
                implied and "quantity" in table and ("price" in table or "choose" not in table)
            )
            x = table.per_item("quantity") if needs_x else None
            programs = table_programs(table, x, sense or "max")
        problems = _with_covariates(table, programs)
    # No fit follows that would print the notes. Beside a model, a blank is a way to write.
    for note in table.cautions if model else [*table.notes[table.about_file :], *table.cautions]:
        warn(note)
    return problems._replace(assumed=(*table.notes, *table.cautions))


def _open(
    source: Source,
    roles: Roles,
    items: Items | None,
    sense: str | None,
    decimal: str | None,
    program: FilePath | None,
    sheet: str | None,
    needs_x: bool,
) -> tuple[Fields, ModelFile | None]:
    if sense is not None:
        sign_of(sense)
    if program is None:
        found = read_sheet(source, sheet, roles)
        if is_choice_table(found.header, roles, items):
            stated = {role: role for role in roles.assign(found.header)[0] if role in TALLIES}
            found, roles = as_long(found, roles, items), Roles(stated)
        return LongTable(found, roles, decimal, needs_x), None
    model = read_model(program, sense)
    roles = ModelRoles(roles.given, model.items, model.rows)
    found = read_sheet(source, sheet, roles)
    layout = ModelWideTable if roles.is_wide(found.header) else ModelLongTable
    table = layout(found, roles, decimal, needs_x, model)
    table.notes += model.notes
    table.cautions += model.cautions
    return table, model


@contextmanager
def _with_notes(table: Fields) -> Iterator[None]:
    """What was ignored or assumed is often the cause of an error."""
    try:
        yield
    except InputError as error:
        raise InputError(" ".join([str(error), *table.notes, *table.cautions])) from None


def _inferred_resolution(
    table: Fields, programs: Polyhedra, x: Floats, are_choices: bool
) -> float | None:
    """For quantities that are off their vertices."""
    if np.all(programs.integrality | ~programs.varies):  # then rounding explains nothing
        return None
    step, last = rounding_step(x), significant_step(x[x != programs.bounds[1]])
    if last and last != step and not (step and _all_at_vertices(programs, x, step)):
        # Prices and limits that were written to as few digits move the vertices too.
        steps = (own for own in (last, 10 * last, 100 * last) if own <= 1e-3 * np.abs(x).max())
        return next((own for own in steps if _all_at_vertices(programs, x, own)), step)
    if step != 1:
        return step
    if are_choices:  # choices are not rounded
        return None
    table.cautions.append(
        "The quantities are whole numbers off their vertices, and were read as rounded "
        "to 1. If the items are indivisible, that is wrong: mark them in a column 'integer', or "
        "in the model. resolution=1 (--resolution 1) confirms the rounding."
    )
    return step


def _with_covariates(table: Fields, programs: Polyhedra) -> LinearPrograms:
    def columns(kind: str, read: Callable[[str], Floats], leading: tuple[int, ...]) -> Columns:
        names = table.named(f"{kind}_")
        values = np.stack([read(f"{kind}_{name}") for name in names], axis=-1) if names else None
        return Columns.of(kind, values, names or None, leading, table.names)

    shape = table.offered.shape
    covariates = Covariates(
        columns("feature", table.per_item, shape), columns("context", table.per_decision, shape[:1])
    )
    groups = read_only(table.labels("group")) if "group" in table else None
    amounts = {
        f"{role}s": checked_amounts(table.per_decision(role), role, programs)
        for role in ("count", "weight")
        if role in table
    }
    return LinearPrograms._of(programs, covariates=covariates, groups=groups, **amounts)


def _likely_misreadings(table: Fields, programs: Polyhedra, x: Floats) -> list[str]:
    """Tables that are valid, but probably do not mean what they say."""
    found = []
    if "price" in table and np.isin(x, (0, 1)).all() and np.all(x.sum(axis=1) == 1):
        found.append(
            "Each decision takes one unit of one item, and 'price' was read as a budget row: "
            "price·x <= budget. If price is an attribute of the items, name it feature_price."
        )
    if "lower" not in table and not table.listed.all() and np.all(x[table.listed] > 0):
        found.append(
            "Every item with a row was taken, as on a receipt, and the others were read as not on "
            "offer. If they were on offer, the fit will be wrong: add their rows, with quantity 0."
        )
    lower, upper = programs.bounds
    at_bounds = np.all((x == lower) | (x == upper), axis=1)
    is_spent = "price" in table and "budget" not in table
    whole = programs.integrality & programs.varies
    if whole.any() and np.isinf(upper[whole]).all() and x[whole].max() == 1:
        found.append(
            "No whole-number item is ever taken twice, and none has an upper bound. If each can be "
            "taken only once, the fit will be wrong: add a column 'upper', with 1."
        )
    if is_spent and whole.any():
        found.append(
            "Whole items seldom use up a budget, so taking the amount spent as the budget biases "
            "the fit: add a 'budget' column."
        )
    elif is_spent and at_bounds.any():
        found.append(
            f"In {counted(at_bounds.sum(), 'decision')} every item is at a bound, which suggests "
            "money left over. Taking the amount spent as the budget then biases the fit: add a "
            "'budget' column."
        )
    return found


def _require_stated_amounts(table: Fields) -> None:
    """A budget or a count cannot be read off quantities that have errors."""
    if "price" in table and "budget" not in table:
        raise InputError("With noise, the amount spent is uncertain: add a column 'budget'.")
    if not has_resources(table) and "choose" not in table:
        raise InputError("With noise, the number chosen is uncertain: add a column 'choose'.")


def _all_at_vertices(programs: Polyhedra, x: Floats, step: float | None = None) -> bool:
    try:
        return bool(programs.locate(x, step).is_vertex.all())
    except InputError:
        return False
