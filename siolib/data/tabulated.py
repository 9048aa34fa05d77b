"""Decisions from a table, whose quantities may contradict the programs that it seems to state.

The programs are mended where the quantities tell how, and otherwise the table is refused.
"""

import numpy as np

from siolib.base.arrays import Floats, first
from siolib.base.errors import InputError, silenced, warn
from siolib.base.names import NO_LINE, counted
from siolib.data.decisions import LOOKS_INTEGER, Decisions
from siolib.data.noise import checked_noise
from siolib.data.reading import CHOSEN, OUTSIDE_GOOD, SPENT, with_at_most, with_outside_good
from siolib.data.suitability import FEWEST, MANY, leaves_money
from siolib.problems.integer import with_integrality
from siolib.problems.linear import LinearPrograms
from siolib.solvers.matrices import times

FEW_ZEROS = 0.01  # of a receipt's rows, such as those of returned goods


def tabulated(
    programs: LinearPrograms, x: Floats, resolution: float | None, noise: float | str | None
) -> Decisions:
    """The decisions x, in the programs that explain them."""
    problem = programs.problem
    rows = problem.names.rows
    is_noisy = checked_noise(noise)
    has_outside = leaves_money(problem, x)
    if is_noisy and (has_outside or SPENT in rows or CHOSEN in rows):
        raise InputError(
            "With noise, amounts cannot be read off the quantities: add a column 'budget' or "
            "'choose', and a row for any outside good that takes the money left over."
        )
    _refuse_receipts(programs, x)
    if SPENT in rows:
        _require_spent(programs, x)
    _require_upper(programs, x)
    if resolution == 0 or has_outside:  # then whole numbers are no sign of whole items
        programs = programs._replace(problem=problem.with_names(says_whole=True))
    if resolution is None and not is_noisy:
        data = _as_rounded(programs, x, has_outside)
    else:
        data = Decisions(programs, x, resolution=resolution or None, noise=noise)
    if has_outside:
        return with_outside_good(data)._with_notes(
            f"The budgets are seldom spent, so the rest buys an item {OUTSIDE_GOOD!r} at a price "
            "of 1. If it is worth nothing, name the columns use_money and limit_money instead."
        )
    return _with_nothing(data) if CHOSEN in rows else data


def _refuse_receipts(programs: LinearPrograms, x: Floats) -> None:
    names = programs.problem.names
    unlisted = np.array(names.lines) == NO_LINE
    is_stated = programs.reading["states_offers"] or programs.lower.any()
    if unlisted.any() and np.mean(x[~unlisted] == 0) < FEW_ZEROS and not is_stated:
        raise InputError(
            "Every item with a row was taken, as on a receipt, and there is no row for "
            f"{names.place(*first(unlisted))}. Add one with quantity 0 for each item that was on "
            "offer and not taken. If there was none, add a column 'available' with 1."
        )


def _require_spent(programs: LinearPrograms, x: Floats) -> None:
    """A budget that runs out leaves some divisible item between its bounds."""
    is_unspent = np.all((x == programs.lower) | (x == programs.upper) | programs.integrality, 1)
    if is_unspent.mean() > MANY:
        raise InputError(
            f"In {counted(is_unspent.sum(), 'decision')}, such as "
            f"{programs.problem.names.place(*first(is_unspent))}, every item is whole or at a "
            "bound, so money was left over and the amount spent is not the budget. Add a column "
            "'budget'. If the price is only an attribute of the items, say so with "
            "columns={'price': 'feature_price'} (--column price=feature_price)."
        )


def _require_upper(programs: LinearPrograms, x: Floats) -> None:
    """Nobody takes two of anything, though some could have."""
    is_open = np.isinf(programs.upper[x == 1]).all() and not programs.b_eq.size
    if len(x) < FEWEST or not np.isin(x, (0, 1)).all() or not is_open:
        return
    A, b, *_ = programs.problem.compact
    if np.any(x.any(axis=1) & np.all(times(A, 2 * x) <= b, axis=1)):
        raise InputError(
            "No item is ever taken twice, and none has an upper bound. Add a column 'upper' with "
            "the most that one could take of each, such as 1, or 'choose' with how many items "
            "had to be chosen."
        )


def _with_nothing(data: Decisions) -> Decisions:
    """With the freedom to choose nothing, if anyone did, and no item stands for that."""
    chosen = data.x.sum(axis=1).astype(int)
    if chosen.all() or not chosen.any() or "none" in map(str.casefold, data.items):
        return data
    place = data.problem.names.place(*first(chosen == 0))
    nothing = f"Nothing was chosen in {counted(np.sum(chosen == 0), 'decision')}, such as {place}"
    if 1 not in chosen:
        raise InputError(
            f"{nothing}, and several items in each of the others. If those are missing answers, "
            "remove them. If anyone could take up to k items, add the columns 'upper' and "
            "'use_items' with 1, and 'limit_items' with k."
        )
    return with_at_most(data, 1)._with_notes(
        f"{nothing}, so anyone could take from none to {counted(chosen.max(), 'item')}. If those "
        "are missing answers, remove them."
    )


def _as_rounded(programs: LinearPrograms, x: Floats, has_outside: bool) -> Decisions:
    """Exact if they can be, perhaps as whole items, and otherwise rounded at their last digit."""
    exact = _feasible(programs, x)
    is_exact = exact and (has_outside or exact.located.is_vertex.all())
    if exact and LOOKS_INTEGER not in exact.notes:
        if is_exact:
            return exact
    elif exact and len(x) >= FEWEST:
        whole = with_integrality(programs.problem, 1)
        return Decisions(programs._replace(problem=whole), x)._with_notes(
            "Every quantity is whole and some decisions leave a resource unused, so the items were "
            "read as indivisible. If they are not, give resolution=0 (--resolution 0)."
        )
    step = None if is_exact else _step(programs, x)
    data = Decisions(programs, x, resolution=step)
    if step == 1:
        warn(
            "The quantities are whole numbers off their vertices, and were read as rounded to 1. "
            "If the items are indivisible, that is wrong: mark them in a column 'integer', or in "
            "the model. resolution=1 (--resolution 1) confirms the rounding."
        )
    return data


def _feasible(programs: LinearPrograms, x: Floats, step: float | None = None) -> Decisions | None:
    try:
        with silenced():
            return Decisions(programs, x, resolution=step)
    except InputError:
        return None


def _step(programs: LinearPrograms, x: Floats) -> float | None:
    """To which quantities that are off their vertices were rounded."""

    def explains(step: float | None) -> bool:
        data = _feasible(programs, x, step)
        return bool(data and data.located.is_vertex.all())

    problem = programs.problem
    if np.all(programs.integrality | ~problem.varies):  # then rounding explains nothing
        return None
    step = next((float(f"1e-{k}") for k in range(7) if _are_whole(x * 10**k)), None)
    last = _significant_step(x[x != programs.upper])
    if last and last != step:
        # Prices and limits that were written to as few digits move the vertices too.
        steps = [own for own in (last, 10 * last, 100 * last) if own <= 1e-3 * np.abs(x).max()]
        step = next(filter(explains, [step, *steps]), step)
    return None if step == 1 and "count" in problem.names.kinds else step


def _significant_step(values: Floats) -> float | None:
    """The last place of the largest value, if all were written with four to eight digits."""
    if not len(values := np.abs(values[values != 0])):
        return None
    places = np.floor(np.log10(values))
    digits = next((k for k in range(1, 9) if _are_whole(values / 10 ** (places + 1 - k), 1e-12)), 0)
    return float(f"1e{places.max() + 1 - digits:.0f}") if digits >= 4 else None


def _are_whole(values: Floats, tolerance: float = 1.2e-7) -> bool:
    """By default to seven digits, because single precision does not hold more."""
    return np.allclose(np.round(values), values, rtol=tolerance, atol=1e-12)
