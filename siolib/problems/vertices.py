"""From observed quantities to active constraints, allowing for floating point and rounding.

Constraints are numbered as inequality rows, then lower bounds, then upper bounds.
"""

import numpy as np

from siolib.base.arrays import Bools, Floats, first, unit
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.cones.batch import pinned
from siolib.cones.cone import RANK_TOLERANCE
from siolib.problems.forward import Located
from siolib.solvers.highs import add_rows, is_solved, new_highs
from siolib.solvers.matrices import Constraints, blocks, dense, is_shared, largest, once, times

BUDGET_HINT = (
    "If each row of A_ub holds one decision's prices, use LinearPrograms.budget(prices, budgets)."
)
ROUNDING_HINT = (
    "If the quantities were rounded, give the step as resolution= (--resolution). If they were "
    "measured with error, give its standard deviation, or 'estimate', as noise= (--noise)."
)
DIMINISHING_HINT = (
    "Quantities spread over many items suggest diminishing returns, which a linear objective does "
    'not have. Fit with family="gaussian", returns="diminishing" (--model gaussian --returns '
    "diminishing), and without noise."
)


def locate(constraints: Constraints, names: Names, x: Floats, resolution: float | None) -> Located:
    """Check that each x is feasible, and find its active constraints."""
    (T, n), found_in_parts = x.shape, []
    for part in blocks(T, n + constraints.row_count):
        some = constraints.take(part)
        error = _with_rounding(some, numerical_error(some, x[part]), resolution)
        found_in_parts.append(_active_and_broken(some, x[part], error))
    active, broken = map(np.vstack, zip(*found_in_parts, strict=True))
    rounding = f"Rounding to {resolution:g} does not explain it. " if resolution else ""
    _refuse_broken(constraints, names, x, broken, rounding + ROUNDING_HINT)
    is_vertex = pinned(constraints, active, np.ones(T, dtype=bool), RANK_TOLERANCE)
    snapped, ambiguous, moved = x.copy(), np.zeros(T, dtype=bool), np.zeros(T)
    for t in np.flatnonzero(is_vertex).tolist() if resolution else ():
        one = constraints.take(t).densified()
        error = _with_rounding(one, exact := numerical_error(one, x[t]), resolution)
        if (vertex := _intersection(one, active[t], x[t])) is None:
            is_vertex[t] = False
            continue
        # When all constraints within reach meet in one point, no other vertex is within reach.
        found = [vertex]
        if not _rounds_to(one, vertex, active[t], x[t], error):
            found = _vertices_near(one, active[t], x[t], error, names.place(t))
        is_vertex[t], ambiguous[t] = len(found) > 0, len(found) > 1
        if found:
            snapped[t] = min(found, key=lambda v: float(np.linalg.norm(v - x[t])))
            active[t] = np.any([within_reach(one, v, exact) for v in found], axis=0)
            moved[t] = np.abs(snapped[t] - x[t]).max()
    return Located(snapped, active, is_vertex, moved, ambiguous)


def _with_rounding(constraints: Constraints, error: Floats, resolution: float | None) -> Floats:
    return error + resolution / 2 * (constraints.lower < constraints.upper) if resolution else error


def numerical_error(constraints: Constraints, x: Floats) -> Floats:
    """How far a solver may leave each quantity from its vertex: 1e-6, or less in tiny units."""
    scale = np.abs(x).max(axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        for size in (
            constraints.b_ub / largest(abs(once(constraints.A_ub))),
            constraints.b_eq / largest(abs(once(constraints.A_eq))),
            constraints.lower,
            constraints.upper,
        ):
            most = np.abs(size).max(axis=-1, initial=0.0, where=np.isfinite(size))
            scale = np.maximum(scale, most)
    error = np.minimum(1e-6, 1e-4 * scale)[..., None] + 1e-7 * np.abs(x)
    # An item in far larger units than the rest comes in amounts that 1e-6 would swallow.
    size = _affordable(constraints)
    error = np.where(
        size < 1e-3 * scale[..., None], np.minimum(error, 1e-6 * size + 1e-7 * np.abs(x)), error
    )
    width = constraints.upper - constraints.lower
    return np.where(width > 0, np.minimum(error, 0.1 * width), error)  # never at both bounds


def _affordable(constraints: Constraints) -> Floats:
    """About how much of each item the rows' amounts come to, or infinity."""
    amount, use = 0.0, 0.0
    for A, b in (constraints[:2], constraints[2:4]):
        if b.shape[-1]:
            A = abs(once(A))
            weights = 1 / np.maximum(largest(A), 1e-300) * (np.isfinite(b) & (b != 0))
            amount += np.sum(weights * np.abs(np.nan_to_num(b)), axis=-1, keepdims=True)
            use += weights @ A if A.ndim == 2 else np.einsum("tm,tmn->tn", weights, A)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(np.greater(use, 0), np.divide(amount, use), np.inf)


def within_reach(constraints: Constraints, x: Floats, error: Floats) -> Bools:
    """The constraints that would be active if each quantity moved by at most `error`."""
    slack, reach = _slack_and_reach(constraints, x, error)
    return slack <= reach


def _slack_and_reach(constraints: Constraints, x: Floats, error: Floats) -> tuple[Floats, Floats]:
    A, b, _, _, lower, upper = constraints
    return (
        np.concatenate([b - times(A, x), x - lower, upper - x], axis=-1),
        np.concatenate([times(abs(once(A)), error), error, error], axis=-1),
    )


def _unbalanced(constraints: Constraints, x: Floats, error: Floats) -> Bools:
    _, _, A, b, _, _ = constraints
    return np.abs(times(A, x) - b) > times(abs(once(A)), error)


def _active_and_broken(constraints: Constraints, x: Floats, error: Floats) -> tuple[Bools, Bools]:
    """The broken constraints are followed by the equalities."""
    slack, reach = _slack_and_reach(constraints, x, error)
    return slack <= reach, np.hstack([slack < -reach, _unbalanced(constraints, x, error)])


def check_feasible(
    constraints: Constraints, names: Names, x: Floats, error: Floats, hint: str
) -> None:
    """Refuse an x that breaks a constraint by more than `error` in each quantity could."""
    _refuse_broken(constraints, names, x, _active_and_broken(constraints, x, error)[1], hint)


def _refuse_broken(
    constraints: Constraints, names: Names, x: Floats, broken: Bools, hint: str
) -> None:
    (T, n), m = x.shape, constraints.b_ub.shape[1]
    if not broken.any():
        return
    t = first(broken)[0]
    if broken[t, m : m + 2 * n].any():
        above, i = divmod(first(broken[t, m : m + 2 * n])[0], n)
        low, high = constraints.lower[t, i], constraints.upper[t, i]
        rule = f"x <= {high:g}" if above else f"x >= {low:g}"
        problem = f"The quantity {x[t, i]:.10g} of {names.place(t, i)} breaks the bound {rule}."
        if not above and low == 0:
            hint = "For free variables, set bounds=(None, None), or lower to -inf in a file."
    else:
        j = first(broken[t])[0]
        row = j if j < m else j - 2 * n
        A, b = constraints.take(t).rows()
        terms = dense(A[[row]])[0] * x[t]
        name = names.inequality(row) if j < m else names.equality(row - m)
        # The term that is largest is the likeliest to be the slip.
        i = int(np.argmax(np.abs(terms)))
        sign = names.inequalities[row].sign if j < m and names.inequalities else 1
        problem = (
            f"The quantities of {names.place(t)} break {name}: they come to "
            f"{sign * terms.sum() + 0:.10g} against {sign * b[row] + 0:.10g}. "
            f"The largest term is that of {names.place(t, i)}."
        )
        if m == T > 1 and is_shared(constraints.A_ub) and not names.inequalities:
            hint = f"A_ub was read as {m} rows that every decision must meet. {BUDGET_HINT}"
    others = np.count_nonzero(broken.any(axis=1)) - 1
    also = f"Infeasible decisions besides this one: {others:,}." if others else ""
    raise InputError(" ".join(filter(None, [problem, also, hint])))


def _intersection(constraints: Constraints, active: Bools, x: Floats) -> Floats | None:
    """Where the active constraints meet, by least squares; None if they leave x room to move."""
    m, n = constraints.A_ub.shape
    at_lower, at_upper = active[m : m + n], active[m + n :]
    vertex = np.where(at_lower, constraints.lower, np.where(at_upper, constraints.upper, x))
    free = ~(at_lower | at_upper)
    if not free.any():
        return vertex
    A = np.vstack([constraints.A_ub[active[:m]], constraints.A_eq])
    b = np.concatenate([constraints.b_ub[active[:m]], constraints.b_eq])
    if len(A) < free.sum():
        return None
    size = np.maximum(np.linalg.norm(A, axis=1), np.finfo(float).tiny)
    step, _, _, spread = np.linalg.lstsq(A[:, free] / size[:, None], (b - A @ vertex) / size)
    vertex[free] += step
    return vertex if spread[-1] > RANK_TOLERANCE else None


def _rounds_to(
    constraints: Constraints, vertex: Floats, active: Bools, x: Floats, error: Floats
) -> bool:
    """Is `vertex` feasible, on all the active constraints, and within `error` of x?"""
    exact = numerical_error(constraints, vertex)
    slack, reach = _slack_and_reach(constraints, vertex, exact)
    return bool(
        np.all(np.abs(vertex - x) <= error)
        and np.all(slack >= -reach)
        and np.all(slack[active] <= reach[active])
        and not _unbalanced(constraints, vertex, exact).any()
    )


def _vertices_near(
    constraints: Constraints, candidates: Bools, x: Floats, error: Floats, place: str
) -> list[Floats]:
    """Vertices within `error` of x: enough of them to show every constraint that one can have.

    Each is found by a small MILP that makes as many candidates tight as it can.
    """
    n, k = len(x), int(candidates.sum())
    slack, reach = (a[candidates] for a in _slack_and_reach(constraints, x, error))
    reach = np.maximum(reach, np.finfo(float).tiny)
    # The unknowns are the move in units of `error`, then one switch per candidate.
    normals = np.vstack([constraints.A_ub, -np.eye(n), np.eye(n)])[candidates]
    rows, room = normals * error / reach[:, None], slack / reach
    balance = np.column_stack([constraints.A_eq * error, constraints.b_eq - constraints.A_eq @ x])
    balance = unit(balance)
    highs, switches = new_highs(), np.arange(n, n + k, dtype=np.int32)
    highs.setOptionValue("solver", "choose")
    highs.addVars(n + k, np.r_[-np.ones(n), np.zeros(k)], np.ones(n + k))
    highs.changeColsCost(k, switches, np.ones(k))
    highs.changeColsIntegrality(k, switches, np.ones(k, dtype=np.uint8))
    add_rows(highs, rows, -np.inf, room)
    add_rows(highs, np.hstack([rows, -2 * np.eye(k)]), room - 2, np.inf)
    add_rows(highs, balance[:, :n], balance[:, n], balance[:, n])
    found: list[Floats] = []
    seen = np.zeros(k, dtype=bool)
    for forced in range(-1, k):  # the first search forces nothing
        if forced >= 0 and seen[forced]:
            continue
        highs.changeColsBounds(k, switches, 1.0 * (np.arange(k) == forced), np.ones(k))
        highs.run()
        if not is_solved(highs):
            if forced < 0:
                raise InputError(f"No feasible point rounds to the quantities of {place}.")
            continue
        tight = candidates.copy()
        tight[candidates] = np.array(highs.getSolution().col_value[n:]) > 0.5
        vertex = _intersection(constraints, tight, x)
        if vertex is not None and _rounds_to(constraints, vertex, tight, x, error):
            on = within_reach(constraints, vertex, numerical_error(constraints, vertex))
            if not found or (on[candidates] & ~seen).any():
                found.append(vertex)
            seen |= on[candidates]
    return found
