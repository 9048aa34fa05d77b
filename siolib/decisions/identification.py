"""What a set of decisions cannot tell about the objective."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Bools, Floats
from siolib.base.errors import InputError
from siolib.base.names import listed
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.decisions.decisions import Decisions
from siolib.decisions.unseen import fixed_items, how_to_read, unseen_directions
from siolib.families.law import Law
from siolib.posterior.matching import PROGRAMS_TRIED
from siolib.solvers.highs import is_knapsack


class Finding(NamedTuple):
    """One limit on what was learned. `rows` are the summary's: the items, and then the rest."""

    note: str
    rows: Bools
    caveat: str
    from_data: bool = True  # other decisions could lift it, so it deserves a warning


def findings(data: Decisions, law: Law) -> list[Finding]:
    """What these decisions leave open under any family. `unresolved` has each family's own."""
    items, unseen, item_of = np.array(data.items), law.unseen, law.item_of()
    nothing = np.zeros(len(item_of), dtype=bool)
    found = [Finding(how_to_read(unseen), nothing, "", from_data=False)]

    fixed, (can_fall, can_rise) = fixed_items(unseen), _one_sided(data)
    at_lower, at_upper = np.split(data._located.active[:, -2 * len(items) :].all(axis=0), 2)
    sides = ("above", "below") if data.programs.sense == "max" else ("below", "above")
    low, high = (f"not identified: bounded only from {side}" for side in sides)
    never = (
        "Always at the lower bound" if data.programs.lower[:, at_lower].any() else "Never chosen"
    )
    left = np.ones(len(items), dtype=bool)
    for mask, fact, caveat in (
        (fixed, "Never free to vary", "not identified"),
        (at_lower, never, low),
        (at_upper, "Always at the upper bound", high),
        (can_fall, "Always as low as the constraints allow", low),
        (can_rise, "Always as high as the constraints allow", high),
    ):
        if (mask := mask & left).any():
            note = f"{fact}: {listed(items[mask])}. Such a coefficient is {caveat}."
            found.append(Finding(note, np.append(mask, False)[item_of], caveat))
            left &= ~mask

    if are_alike(data):
        fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
        note = f"{fact}, so the objective is not identified beyond a region that explains it."
        found.append(Finding(note, ~nothing, "not identified"))
    if _has_unbounded_program(data):
        note = (
            "Some feasible sets are unbounded, so some objectives lead to no decision. The fit "
            "acts as if a distant bound existed, and forecasts report the share that is unbounded."
        )
        found.append(Finding(note, nothing, "", from_data=False))
    return found


def caveats(limits: list[Finding], rows: int) -> list[str]:
    """For each row of a summary, the first caveat that applies."""
    return [next((x.caveat for x in limits if x.rows[row]), "") for row in range(rows)]


def require_trade_offs(data: Decisions) -> Floats:
    """The directions that no decision shows, which must not be all of them."""
    unseen = unseen_directions(data)
    if len(unseen) == len(data.items):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    return unseen


def count_outcomes(data: Decisions) -> int:
    return len(np.unique(data._located.active, axis=0))


def are_alike(data: Decisions) -> bool:
    return (count_outcomes(data) == 1 and has_one_matrix(data)) or not np.ptp(data.x, axis=0).any()


def _one_sided(data: Decisions) -> tuple[Bools, Bools]:
    """The items whose gain could fall, and those whose gain could rise, and change no decision."""
    n = len(data.items)
    cones, is_open = data._cones(), np.ones(2 * n, dtype=bool)
    for batch in cones.bases(cones.simple):
        normals, _ = batch.facets()
        is_open[normals.indices[normals.data > TIE_TOLERANCE]] = False
        is_open[n + normals.indices[normals.data < -TIE_TOLERANCE]] = False
        if not is_open.any():
            break
    if is_open.any() and not cones.simple.all():
        ways = np.vstack([-np.eye(n), np.eye(n)])
        for cone, _ in cones.each(~cones.simple):
            is_open[is_open] = cone.contains(ways[is_open])
            if not is_open.any():
                break
    return is_open[:n], is_open[n:]


def has_one_matrix(data: Decisions) -> bool:
    A_ub, _, A_eq, *_ = data.programs._parts
    return bool(np.all(A_ub[0] == A_ub) and np.all(A_eq[0] == A_eq))


def has_one_program(data: Decisions) -> bool:
    return all(np.all(part == part[0]) for part in data.programs._parts)


def _has_unbounded_program(data: Decisions) -> bool:
    """A feasible set is bounded when the normals of all its constraints span every direction."""
    if np.isfinite(data.programs.lower).all() and np.isfinite(data.programs.upper).all():
        return False
    tried = 1 if has_one_program(data) else min(len(data), PROGRAMS_TRIED)
    for t in np.linspace(0, len(data) - 1, tried, dtype=int):
        one = data.programs._one(t)
        if is_knapsack(one):  # bounded, and common enough to spare an n by n cone
            continue
        cone = Cone.at(one, np.isfinite(np.concatenate([one.b_ub, one.lower, one.upper])))
        if len(cone.lines) < len(data.items):
            return True
    return False
