"""What a table sets beside a model file: the quantities, right-hand sides and bounds."""

import numpy as np

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, first
from siolib.base.errors import InputError
from siolib.base.names import Row, counted, listed
from siolib.io.tables import note
from siolib.io.tables.columns import paste
from siolib.io.tables.constraints import KINDS, assemble
from siolib.io.tables.matching import SIDES
from siolib.io.tables.models import ModelFile
from siolib.io.tables.table import Table
from siolib.problems.integer import with_integrality
from siolib.problems.polyhedra import Polyhedra

# A model's row, by the amounts that it has. A table never changes its shape.
SHAPES = {
    ("limit",): "a <= row",
    ("atleast",): "a >= row",
    ("equal",): "an equation",
    ("limit", "atleast"): "a range",
    (): "a free row",
}


def constants_for(table: Table, model: ModelFile, lacking: Bools) -> Floats:
    """(T, n) The quantities of the variables that the table lacks, which the model must fix."""
    constants = np.where(model.lower == model.upper, model.lower, np.nan)
    equal = model.amounts["equal"]
    alone = np.isfinite(equal) & (np.diff(model.A.indptr) == 1)  # equations in one variable
    constants[model.A[alone].indices] = equal[alone] / model.A[alone].data
    is_freed = ~np.isnan(table.given("lower")) | ~np.isnan(table.given("upper"))
    if (absent := lacking & (np.isnan(constants) | is_freed)).any():
        t, i = first(absent)
        raise InputError(
            f"There is no row or column for {table.names.place(t, i)}. Beside a model, that could "
            "mean none taken, not on offer or not recorded. Give quantity 0 if none was taken, and "
            "also upper 0 if it was not on offer. If a column has another name for it, say so with "
            f"{paste({'HEADING': model.items.names[i]})}."
        )
    return np.where(lacking, constants, 0.0)


def model_programs(table: Table, model: ModelFile) -> Polyhedra:
    """The matrix is stored once, and so is every other part that the table does not change."""
    limits.require_room(*table.listed.shape, shared=len(model.rows.names))
    amounts = _amounts(table, model)
    low, high = amounts["atleast"], amounts["limit"]
    if (crossed := low > high).any():
        t, k = first(crossed)
        raise InputError(
            f"The program is infeasible at {table.names.place(t)}: the row "
            f"{model.rows.names[k]!r} must be at least {low[t, k]:g} and at most {high[t, k]:g}."
        )
    A = model.A.toarray()
    rows = [
        (Row(kind, name, from_model=True), use, amount)
        for kind in KINDS
        for name, use, amount in zip(model.rows.names, A, amounts[kind].T, strict=True)
        if np.isfinite(amount).any()
    ]
    table.offered |= ~table.listed  # the model fixes a variable that has no row
    problem = assemble(table, rows, model.lower, model.upper, model.sense)
    return with_integrality(problem, model.integrality) if model.integrality.any() else problem


def _amounts(table: Table, model: ModelFile) -> dict[str, Floats]:
    """Those of each kind: (T, m), or (1, m) when the table changes none."""
    given = [(side, name) for side in SIDES for name in table.named(f"{side}_")]
    count = len(table.listed) if given else 1
    amounts = {kind: np.tile(model.amounts[kind], (count, 1)) for kind in KINDS}
    gaps = {}
    for side, name in given:
        role = f"{side}_{name}"
        k = model.rows.position[name]
        shape = tuple(kind for kind in KINDS if np.isfinite(model.amounts[kind][k]))
        sides = ("rhs", *shape) if len(shape) == 1 else ("limit", "atleast")
        if side not in sides:
            fitting = " or ".join(f"'{other}_{name}'" for other in sides)
            raise InputError(
                f"The column {role!r} does not fit the model, in which {name!r} is "
                f"{SHAPES[shape]}. Name it {fitting}."
            )
        if side != "rhs" and f"rhs_{name}" in table:
            raise InputError(f"The columns 'rhs_{name}' and {role!r} set the same amount.")
        kind = shape[0] if side == "rhs" else side
        values = table.per_decision(role, KINDS[kind], optional=True)
        blank = np.isnan(values)
        amounts[kind][~blank, k] = values[~blank]
        if blank.any():
            gaps[role] = blank
    if gaps:
        affected = np.any(list(gaps.values()), axis=0)
        note(
            f"The model's own amount was used for blanks in {listed(gaps)}, in "
            f"{counted(affected.sum(), 'decision')}, such as {table.place(affected)}."
        )
    return amounts
