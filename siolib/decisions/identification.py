"""What a set of decisions cannot tell about the objective."""

import numpy as np
from scipy.sparse import issparse

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.errors import InputError
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.decisions.observations import Observations
from siolib.decisions.unseen import PROGRAMS_TRIED, fixed_items, how_to_read, unseen_directions
from siolib.solvers.knapsack import is_knapsack
from siolib.solvers.matrices import Matrix


def findings(data: Observations, unseen: Floats, item_of: Ints) -> list[Finding]:
    """What these decisions leave open under any family, in a summary with these `item_of` rows."""
    items, found = np.array(data.items), [Finding(how_to_read(unseen), from_data=False)]
    can_fall, can_rise = _one_sided(data)
    at_lower, at_upper = data.cones().always_at_bounds
    sides = Caveat.ONLY_FROM_ABOVE, Caveat.ONLY_FROM_BELOW
    low, high = sides if data.programs.sense == "max" else sides[::-1]
    has_floor = data.programs.bounds[0][:, at_lower].any()
    left = np.ones(len(items), dtype=bool)
    for mask, fact, caveat in (
        (fixed_items(unseen), "Never free to vary", Caveat.UNIDENTIFIED),
        (at_lower, "Always at the lower bound" if has_floor else "Never chosen", low),
        (at_upper, "Always at the upper bound", high),
        (can_fall, "Always as low as the constraints allow", low),
        (can_rise, "Always as high as the constraints allow", high),
    ):
        if (mask := mask & left).any():
            note = f"{fact}: {listed(items[mask])}. Such a coefficient is {caveat}."
            found.append(Finding(Limit(note), np.append(mask, False)[item_of], caveat))
            left &= ~mask

    if are_alike(data):
        fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
        note = f"{fact}, so the objective is not identified beyond a region that explains it."
        found.append(Finding(Limit(note), np.ones(len(item_of), dtype=bool), Caveat.UNIDENTIFIED))
    if _has_unbounded_program(data):
        note = (
            "Some feasible sets are unbounded, so some objectives lead to no decision. The fit "
            "acts as if a distant bound existed, and forecasts report the share that is unbounded."
        )
        found.append(Finding(note, from_data=False))
    return found


def require_trade_offs(data: Observations) -> Floats:
    """The directions that no decision shows, which must not be all of them."""
    unseen = unseen_directions(data)
    if len(unseen) == len(data.items):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    return unseen


def count_outcomes(data: Observations) -> int:
    return len(np.unique(data.located.active, axis=0))


def are_alike(data: Observations) -> bool:
    return (count_outcomes(data) == 1 and has_one_matrix(data)) or not np.ptp(data.x, axis=0).any()


def _one_sided(data: Observations) -> tuple[Bools, Bools]:
    """The items whose gain could fall, and those whose gain could rise, and change no decision."""
    n = len(data.items)
    cones, is_open = data.cones(), np.ones(2 * n, dtype=bool)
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


def has_one_matrix(data: Observations) -> bool:
    A_ub, _, A_eq, *_ = data.cones().constraints
    return _never_changes(A_ub) and _never_changes(A_eq)


def has_one_program(data: Observations) -> bool:
    return all(map(_never_changes, data.cones().constraints))


def _never_changes(part: Matrix) -> bool:
    return issparse(part) or part.strides[0] == 0 or bool(np.all(part == part[0]))


def _has_unbounded_program(data: Observations) -> bool:
    """A feasible set is bounded when the normals of all its constraints span every direction."""
    if all(np.isfinite(bound).all() for bound in data.programs.bounds):
        return False
    tried = 1 if has_one_program(data) else min(len(data), PROGRAMS_TRIED)
    for t in np.linspace(0, len(data) - 1, tried, dtype=int):
        one = data.cones().constraints.take(t).densified()
        if is_knapsack(one):  # bounded, and common enough to spare an n by n cone
            continue
        cone = Cone.at(one, np.isfinite(np.concatenate([one.b_ub, one.lower, one.upper])))
        if len(cone.lines) < len(data.items):
            return True
    return False
