"""A model file's program for each decision, with the right-hand sides and bounds of a table."""

import numpy as np

from siolib.base import limits
from siolib.base.arrays import Floats, first
from siolib.base.errors import InputError
from siolib.base.names import Row, counted, listed
from siolib.io.tables.constraints import assemble
from siolib.io.tables.fields import Fields
from siolib.io.tables.matching import SIDES
from siolib.io.tables.models import Model
from siolib.programs.forward import ForwardProblem

# The ends of a row that each column sets, by the kind of row. A table never changes the kind.
ENDS: dict[str, dict[str, tuple[str, ...]]] = {
    "a <= row": {"rhs": ("high",), "limit": ("high",)},
    "a >= row": {"rhs": ("low",), "atleast": ("low",)},
    "an equation": {"rhs": ("low", "high"), "equal": ("low", "high")},
    "a range": {"limit": ("high",), "atleast": ("low",)},
    "a free row": {"limit": ("high",), "atleast": ("low",)},
}
OFF: dict[tuple[str, ...], float] = {("high",): np.inf, ("low",): -np.inf}


def model_programs(table: Fields, model: Model) -> ForwardProblem:
    """The matrix is stored once, and so is every other part that the table does not change."""
    low, high = _right_hand_sides(table, model)
    if (crossed := low > high).any():
        t, row = first(crossed)
        raise InputError(
            f"The program is infeasible at {table.names.place(t)}: the row "
            f"{model.rows.names[row]!r} must be at least {low[t, row]:g} and at most "
            f"{high[t, row]:g}."
        )
    is_equation = model.low == model.high
    limited, floored = (np.flatnonzero(np.isfinite(b).any(0) & ~is_equation) for b in (high, low))
    equations = np.flatnonzero(is_equation)
    T, n = table.offered.shape
    limits.require_room(T, n, shared=len(limited) + len(floored) + len(equations))
    A, names = model.A.toarray(), model.rows.names
    rows = (
        np.vstack([A[limited], 0.0 - A[floored]]),
        np.hstack([high[:, limited], 0.0 - low[:, floored]]),
        A[equations],
        high[:, equations],
    )
    return assemble(
        table,
        rows,
        (_bound(table, "lower", model.lower), _bound(table, "upper", model.upper)),
        model.sense,
        [Row("limit", names[k], from_model=True) for k in limited]
        + [Row("atleast", names[k], from_model=True) for k in floored],
        [Row("equal", names[k], from_model=True) for k in equations],
    )


def _bound(table: Fields, role: str, own: Floats) -> Floats:
    given = table.bound(role)
    blank = np.isnan(given)
    return own[None] if blank.all() else np.where(blank, own, given)


def _right_hand_sides(table: Fields, model: Model) -> tuple[Floats, Floats]:
    """The low and the high end of each row: (T, m), or (1, m) when the table changes none."""
    given = [(side, name) for side in SIDES for name in table.named(f"{side}_")]
    count = len(table.offered) if given else 1
    ends = {"low": np.tile(model.low, (count, 1)), "high": np.tile(model.high, (count, 1))}
    setters: dict[tuple[str, int], str] = {}
    gaps = []
    for side, name in given:
        column, row = f"{side}_{name}", model.rows.position[name]
        kind = _kind(model.low[row], model.high[row])
        if (which := ENDS[kind].get(side)) is None:
            fitting = " or ".join(repr(f"{other}_{name}") for other in ENDS[kind])
            raise InputError(
                f"The column {column!r} does not fit the model, in which {name!r} is {kind}. "
                f"Name it {fitting}."
            )
        values = table.per_decision(column, OFF.get(which, np.nan), optional=True)
        if (blank := np.isnan(values)).any():
            gaps.append((column, blank))
        for end in which:
            if (other := setters.setdefault((end, row), column)) != column:
                raise InputError(f"The columns {other!r} and {column!r} set the same amount.")
            ends[end][~blank, row] = values[~blank]
    if gaps:
        affected = np.any([blank for _, blank in gaps], axis=0)
        table.notes.append(
            f"The model's own amount was used for blanks in {listed(name for name, _ in gaps)}, "
            f"in {counted(affected.sum(), 'decision')}, such as "
            f"{table.names.place(*first(affected))}."
        )
    return ends["low"], ends["high"]


def _kind(low: float, high: float) -> str:
    if low == high:
        return "an equation"
    if np.isfinite(low):
        return "a range" if np.isfinite(high) else "a >= row"
    return "a <= row" if np.isfinite(high) else "a free row"
