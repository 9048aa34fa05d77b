"""From observed quantities to active constraints, allowing for floating point and rounding.

Constraints are numbered as inequality rows, then lower bounds, then upper bounds.
"""

from typing import NoReturn

import numpy as np

from siolib.base.arrays import Bools, Floats, first, unit
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.cones.active import ActiveSets
from siolib.cones.cone import RANK_TOLERANCE
from siolib.problems.forward import Located
from siolib.solvers.highs import add_rows, maximise, new_highs
from siolib.solvers.matrices import (
    Constraints,
    blocks,
    combined,
    dense,
    is_shared,
    largest,
    lengths,
    once,
    times,
)

BUDGET_HINT = (
    "If each row of A_ub holds one decision's prices, use LinearPrograms.budget(prices, budgets)."
)
ROUNDING_HINT = (
    "If the quantities were rounded, give the step as resolution= (--resolution). If they were "
    "measured with error, give its standard deviation, or 'estimate', as noise= (--noise)."
)
DIMINISHING_HINT = (
    "Quantities spread over many items suggest diminishing returns, which a linear objective does "
    'not have. Fit a posterior with returns="diminishing" (--returns diminishing), and no noise.'
)


def locate(constraints: Constraints, names: Names, x: Floats, resolution: float | None) -> Located:
    """Check that each x is feasible, find its active constraints, and undo its rounding."""
    rounding = np.where(constraints.lower < constraints.upper, (resolution or 0) / 2, 0)
    cause = f"Rounding to {resolution:g} does not explain it. " if resolution else ""
    active = checked_active(constraints, names, x, rounding, cause + ROUNDING_HINT)
    is_vertex = ActiveSets(constraints, active).is_pinned(RANK_TOLERANCE)
    snapped = x.copy()
    ambiguous = np.zeros_like(is_vertex)
    for t in np.flatnonzero(is_vertex) if resolution else ():
        one = constraints.take(t).densified()
        error = numerical_error(one, x[t]) + rounding[t]
        vertices, active[t] = _vertices_near(one, active[t], x[t], error, names.place(t))
        is_vertex[t] = len(vertices) > 0
        ambiguous[t] = len(vertices) > 1
        snapped[t] = min(vertices, key=lambda vertex: np.sum((vertex - x[t]) ** 2), default=x[t])
    return Located(snapped, active, is_vertex, abs(snapped - x).max(axis=1), ambiguous)


def checked_active(
    constraints: Constraints, names: Names, x: Floats, slip: Floats, hint: str
) -> Bools:
    """The constraints within reach of each x, whose quantities may be off by `slip`, (T, n).

    An x that breaks a constraint by more is refused, with the hint.
    """
    statuses = []
    for part in blocks(len(x), x.shape[1] + constraints.row_count):
        some = constraints.take(part)
        statuses.append(_status(some, x[part], numerical_error(some, x[part]) + slip[part]))
    active, broken = map(np.vstack, zip(*statuses, strict=True))
    if broken.any():
        _refuse(constraints, names, x, broken, hint)
    return active


def numerical_error(constraints: Constraints, x: Floats) -> Floats:
    """How far a solver may leave each quantity from its vertex: 1e-6, or less in tiny units."""
    A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
    sizes = [x, lower, upper]
    amount = use = np.zeros(1)
    for A, b in (A_ub, b_ub), (A_eq, b_eq):
        if b.size:
            A = abs(once(A))
            weights = (np.isfinite(b) & (b != 0) & (A.sum(axis=-1) > 0)) / largest(A)
            sizes.append(weights * abs(np.nan_to_num(b)))
            amount = amount + sizes[-1].sum(axis=-1, keepdims=True)
            use = use + combined(A, weights)
    every = abs(np.concatenate(sizes, axis=-1))
    scale = every.max(axis=-1, keepdims=True, where=every < np.inf, initial=0.0)
    error = np.minimum(1e-6, 1e-4 * scale)
    # An item in far larger units than the rest comes in amounts that 1e-6 would swallow.
    is_scarce = amount < 1e-3 * scale * use
    affordable = amount / np.where(is_scarce, use, 1.0)
    error = np.where(is_scarce, np.minimum(error, 1e-6 * affordable), error) + 1e-7 * abs(x)
    width = upper - lower
    return np.where(width > 0, np.minimum(error, 0.1 * width), error)  # never at both bounds


def within_reach(constraints: Constraints, x: Floats, error: Floats) -> Bools:
    """The constraints that would be active if each quantity moved by at most `error`."""
    return _status(constraints, x, error)[0]


def _status(constraints: Constraints, x: Floats, error: Floats) -> tuple[Bools, Bools]:
    """The constraints within reach, and those that are broken, which the equalities follow."""
    A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
    slack = np.concatenate([b_ub - times(A_ub, x), x - lower, upper - x], axis=-1)
    reach = np.concatenate([times(abs(once(A_ub)), error), error, error], axis=-1)
    is_unbalanced = abs(times(A_eq, x) - b_eq) > times(abs(once(A_eq)), error)
    return slack <= reach, np.concatenate([slack < -reach, is_unbalanced], axis=-1)


def _refuse(
    constraints: Constraints, names: Names, x: Floats, broken: Bools, hint: str
) -> NoReturn:
    """Name the first decision that breaks a constraint, and a bound in preference to a row."""
    T, n = x.shape
    m = constraints.b_ub.shape[1]
    t, j = first(broken)
    bounds = broken[t, m : m + 2 * n].reshape(2, n)
    if bounds.any():
        is_above, i = first(bounds)
        bound = (constraints.upper if is_above else constraints.lower)[t, i]
        rule = f"x {'<=' if is_above else '>='} {bound:g}"
        cause = f"The quantity {x[t, i]:.10g} of {names.place(t, i)} breaks the bound {rule}."
        if not is_above and bound == 0:
            hint += " For free variables, set bounds=(None, None), or lower to -inf in a file."
    else:
        row = j if j < m else j - 2 * n
        name = names.inequality(row) if j < m else names.equality(row - m)
        sign = names.inequalities[row].sign if j < m and names.inequalities else 1
        A, b = constraints.take(t).rows()
        terms = dense(A[[row]])[0] * x[t]
        # The term that is largest is the likeliest to be the slip.
        cause = (
            f"The quantities of {names.place(t)} break {name}: they come to "
            f"{sign * terms.sum() + 0:.10g} against {sign * b[row] + 0:.10g}. "
            f"The largest term is that of {names.place(t, abs(terms).argmax())}."
        )
        if m == T > 1 and is_shared(constraints.A_ub) and not names.inequalities:
            hint = f"A_ub was read as {m} rows that every decision must meet. {BUDGET_HINT}"
    others = broken.any(axis=1).sum() - 1
    also = f" Infeasible decisions besides this one: {others:,}." if others else ""
    raise InputError(f"{cause}{also} {hint}")


def _vertex(
    constraints: Constraints, tight: Bools, x: Floats, error: Floats
) -> tuple[Floats, Bools] | None:
    """Where the tight constraints meet, and all that are active there.

    It is None unless they meet in one point, which is feasible and within `error` of x.
    """
    A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
    rows, at_lower, at_upper = np.split(tight, [len(b_ub), -len(x)])
    vertex = np.where(at_lower, lower, np.where(at_upper, upper, x))
    free = ~(at_lower | at_upper)
    A = np.vstack([A_ub[rows], A_eq])
    size = lengths(A)
    residual = (np.append(b_ub[rows], b_eq) - A @ vertex) / size
    step, _, _, singular_values = np.linalg.lstsq(A[:, free] / size[:, None], residual)
    vertex[free] += step
    active, broken = _status(constraints, vertex, numerical_error(constraints, vertex))
    is_point = np.sum(singular_values > RANK_TOLERANCE) == free.sum() and active[tight].all()
    is_near = np.all(abs(vertex - x) <= error)
    return (vertex, active) if is_point and is_near and not broken.any() else None


def _vertices_near(
    constraints: Constraints, candidates: Bools, x: Floats, error: Floats, place: str
) -> tuple[list[Floats], Bools]:
    """Vertices within `error` of x, enough to show every constraint that one can have, and those.

    `candidates` are the constraints within reach. If there is no vertex, they are returned.
    """
    # When they all meet in one point, no other vertex is within reach.
    if only := _vertex(constraints, candidates, x, error):
        return [only[0]], only[1]

    # A small MILP makes as many of them tight as it can. Its unknowns are the move, in units of
    # `error`, and then a switch for each candidate.
    A_ub, b_ub, A_eq, b_eq, lower, upper = constraints
    n = len(x)
    k = int(candidates.sum())
    normals = np.vstack([A_ub, -np.eye(n), np.eye(n)])[candidates]
    reach = (abs(normals) @ error).clip(1e-300)
    rows = normals * error / reach[:, None]
    room = (np.hstack([b_ub, -lower, upper])[candidates] - normals @ x) / reach
    balance = unit(np.column_stack([A_eq * error, b_eq - A_eq @ x]))
    is_switch = np.arange(n + k) >= n
    highs = new_highs(is_switch - 1.0, np.ones(n + k), is_switch)
    add_rows(highs, rows, -np.inf, room)
    add_rows(highs, np.hstack([rows, -2 * np.eye(k)]), room - 2, np.inf)
    add_rows(highs, balance[:, :n], balance[:, n], balance[:, n])
    if maximise(highs, 0.0 * is_switch) is None:
        raise InputError(f"No feasible point rounds to the quantities of {place}.")

    vertices = []
    shown = np.zeros_like(candidates)
    for forced in range(-1, k):  # each candidate that no vertex has shown yet, but first none
        if forced >= 0 and shown[candidates][forced]:
            continue
        highs.changeColsBounds(k, n + np.arange(k), 1.0 * (np.arange(k) == forced), np.ones(k))
        if (solution := maximise(highs, 1.0 * is_switch)) is None:
            continue
        tight = candidates.copy()
        tight[candidates] = solution[n:] > 0.5
        if (near := _vertex(constraints, tight, x, error)) and np.any(near[1] & ~shown):
            vertices.append(near[0])
            shown |= near[1]
    return vertices, shown if vertices else candidates
