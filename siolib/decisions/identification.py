"""What a set of decisions cannot tell about the objective, under any family of laws.

The `unseen` part of an objective changes no decision, because equalities hold it constant.
"""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
from scipy.sparse import issparse

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.batch import Cones
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.decisions.observations import Observations
from siolib.programs.polyhedra import Polyhedra, any_vertices, is_knapsack
from siolib.programs.problems import Problems
from siolib.solvers.matrices import Matrix, blocks, is_shared
from siolib.solvers.simplex import Boxed

PROGRAMS_TRIED = 50


def unseen_directions(data: Observations, among: Floats | None = None) -> Floats:
    """An orthonormal basis of what all decisions' equalities share, with those `among` earlier."""
    if among is not None and not len(among):
        return among
    cones, shared = data.cones(), among
    has_one = is_shared(cones.constraints.A_eq)
    # What is plainly common to all decisions, and so ends the search when nothing else is left.
    fixed = np.asarray(cones.fixed.all(axis=0))
    least = cones.stated_lines(0, fixed) if has_one else np.empty((0, cones.n))
    for lines in _lines(cones):
        if shared is None:
            shared = lines
        else:
            mix, size, _ = np.linalg.svd(shared - shared @ lines.T @ lines, full_matrices=False)
            shared = mix.T[size < 1e-8] @ shared
        if np.abs(shared - shared @ least.T @ least).max(initial=0.0) < 1e-10:
            break
    return np.eye(cones.n) if shared is None else shared


def _lines(cones: Cones) -> Iterator[Floats]:
    yield from map(cones.stated_lines, np.flatnonzero(cones.simple).tolist())
    yield from (cone.lines for cone, _ in cones.each(~cones.simple))


def opens(problems: Problems, unseen: Floats) -> bool:
    """Could any of these directions change a decision in these programs?"""
    programs, directions = problems.programs, unseen[:, problems.columns]
    if not len(unseen) or not isinstance(programs, Polyhedra):
        return False
    varies, A, kinds = programs.varies, programs.dense.A_eq, np.arange(len(programs))
    if is_shared(A):  # then only the items on offer differ
        varies, kinds = np.unique(varies, axis=0, return_inverse=True)
    is_open = np.empty(len(varies), dtype=bool)
    for part in blocks(len(varies), A[0].size + directions.size):
        own = varies[part, None]
        rows, left = A[: len(varies)][part] * own, directions * own
        is_open[part] = np.abs(left - left @ np.linalg.pinv(rows) @ rows).max(axis=(1, 2)) > 1e-6
    # Opposed inequalities may yet close what the equalities leave open.
    suspects = np.flatnonzero(is_open[kinds.ravel()])[:PROGRAMS_TRIED]
    if not len(suspects):
        return False
    few = programs.take(suspects)
    data = Observations.of(Problems.of(few), any_vertices(few, Boxed.of(few.dense)))
    return bool(np.abs(seen_part(directions, unseen_directions(data))).max() > 1e-6)


def seen_basis(unseen: Floats) -> Floats:
    """(n, k) An orthonormal basis, in columns, of what decisions can show."""
    basis = scipy.linalg.null_space(unseen) if len(unseen) else np.eye(unseen.shape[1])
    return np.ascontiguousarray(basis)


def seen_part(vectors: Floats, unseen: Floats) -> Floats:
    """`vectors` projected off the unseen directions, with rounding error cleared."""
    return np.round(vectors - vectors @ unseen.T @ unseen, 14) if len(unseen) else vectors


def fixed_items(unseen: Floats) -> Bools:
    """(n,) The items that were never free to vary."""
    return np.sum(unseen**2, axis=0) > 1 - 1e-8


def how_to_read(unseen: Floats) -> Limit:
    if fixed_items(unseen).sum() == len(unseen):
        return Limit(
            "The scale of the objective is not identified: only ratios of coefficients matter."
        )
    return Limit(
        "The scale of the objective is not identified, nor is its part along the equalities that "
        "all decisions share. Coefficients are shown with that part removed. Under sum x = k they "
        "are differences from their average, so compare gaps between items, not their ratios."
    )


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
