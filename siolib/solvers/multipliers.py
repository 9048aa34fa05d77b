"""Multipliers of a cone that has more rays than dimensions, the cone of a degenerate vertex.

A point z = Σ λ_j g_j is in the cone when some λ >= 0 gives it, and λ is not unique. The first
r rays are a basis, and column q of the (r, k - r) tableau expresses ray r + q in that basis.
The primal simplex method trades multipliers at fixed z, so facets are never listed.
"""

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled, compiled_in_place
from siolib.base.errors import InputError
from siolib.solvers.highs import RESCALE_HINT

PIVOT_TOLERANCE = 1e-10
ROUNDING = 1e-13  # what is left of a zero; a network's tableau is mostly those
NUDGE = 1e-14  # added to each multiplier's room, so that ties go to large pivots, and none stalls
CLEARLY_POSITIVE = 1e-2
CYCLED = f"Rounding error kept the simplex method from ending on these programs. {RESCALE_HINT}"


@compiled_in_place
def reset(tableau: Floats, order: Ints, original: Floats) -> None:
    """Refill a working tableau from the flat original. `order` lists basic rays, then the rest."""
    rank, extra = tableau.shape
    for i in range(rank):
        for q in range(extra):
            tableau[i, q] = original[i * extra + q]
    for j in range(rank + extra):
        order[j] = j


@compiled_in_place
def pivot(tableau: Floats, order: Ints, row: int, column: int) -> None:
    """Exchange the basic variable of a row with the nonbasic one of a column."""
    rank, extra = tableau.shape
    scale = 1.0 / tableau[row, column]
    tableau[row, column] = 1.0
    for q in range(extra):
        tableau[row, q] *= scale
    for i in range(rank):
        factor = tableau[i, column]
        if i != row and abs(factor) > ROUNDING:
            own, source = tableau[i], tableau[row]
            own[column] = 0.0
            for q in range(extra):
                own[q] -= factor * source[q]
    order[row], order[rank + column] = order[rank + column], order[row]


@compiled_in_place
def raise_multiplier(
    tableau: Floats, order: Ints, lam: Floats, j: int, wanted: float, first_signed: int
) -> bool:
    """Raise lam[j] to `wanted` at fixed z, or to its peak when that is lower; say which.

    Multipliers before `first_signed` may have any sign. Works in place. It prefers large pivots,
    since a small one magnifies rounding error until it passes for an entry.
    """
    rank, extra = tableau.shape
    place = 0
    while order[place] != j:
        place += 1
    for _ in range(1000 * (rank + extra)):
        column, sign, rate = place - rank, 1.0, 1.0
        if place < rank:
            column, rate = -1, PIVOT_TOLERANCE
            for q in range(extra):
                entry = tableau[place, q]
                if abs(entry) > rate and (entry < 0 or lam[order[rank + q]] > 0):
                    column, rate = q, abs(entry)
            if column < 0:
                return False
            sign = -np.sign(tableau[place, column])

        entering = order[rank + column]
        needed = (wanted - lam[j]) / rate
        step, row = (needed if sign > 0 else min(needed, lam[entering])), -1
        for i in range(rank):
            fall = sign * tableau[i, column]
            if fall > PIVOT_TOLERANCE and order[i] >= first_signed and i != place:
                room = (max(lam[order[i]], 0.0) + NUDGE) / fall
                if room < step:
                    step, row = room, i
        lam[entering] += sign * step
        for i in range(rank if step else 0):
            lam[order[i]] -= sign * step * tableau[i, column]
        if step == needed:
            lam[j] = wanted
            return True
        if row >= 0:
            lam[order[row]] = 0.0
            pivot(tableau, order, row, column)
            if entering == j:
                place = row
    raise InputError(CYCLED)


@compiled_in_place
def minimise(tableau: Floats, order: Ints, lam: Floats, costs: Floats) -> None:
    """Trade multipliers at fixed z until they cost least, which leaves only basic ones.

    `costs` is for the nonbasic rays, and is overwritten. Every z in the cone of the final basis
    would have led to it.
    """
    rank, extra = tableau.shape
    column, settled = 0, 0
    for _ in range(1000 * (rank + extra)):
        column, settled = (column + 1) % extra, settled + 1
        if settled > extra:
            return
        entering = order[rank + column]
        sign = 1.0 if costs[column] < -PIVOT_TOLERANCE else -1.0
        if sign < 0 and lam[entering] == 0:
            continue
        step, row = (np.inf if sign > 0 else lam[entering]), -1
        for i in range(rank):
            fall = sign * tableau[i, column]
            if fall > PIVOT_TOLERANCE and lam[order[i]] < step * fall:
                step, row = lam[order[i]] / fall, i
        if step == np.inf:
            continue
        lam[entering] += sign * step
        for i in range(rank):
            lam[order[i]] = max(lam[order[i]] - sign * step * tableau[i, column], 0.0)
        if row >= 0:
            lam[order[row]], factor, costs[column] = 0.0, costs[column], 0.0
            pivot(tableau, order, row, column)
            for q in range(extra):
                costs[q] -= factor * tableau[row, q]
            settled = 1
    raise InputError(CYCLED)


@compiled
def reachable(original: Floats, coordinates: Floats) -> Bools:
    """For each row of coordinates in the basis: do non-negative multipliers give that point?"""
    rank, extra = original.shape
    tableau, order = np.empty((rank, extra)), np.empty(rank + extra, np.int64)
    lam = np.empty(rank + extra)
    inside = np.ones(len(coordinates), np.bool_)
    for point in range(len(coordinates)):
        reset(tableau, order, original.ravel())
        for j in range(rank + extra):
            lam[j] = coordinates[point, j] if j < rank else 0.0
        for j in range(rank - 1, -1, -1):
            if lam[j] < 0.0 and not raise_multiplier(tableau, order, lam, j, 0.0, j):
                inside[point] = False
                break
    return inside


@compiled
def two_sided(original: Floats) -> Bools:
    """The rays whose opposites are in the cone too: those with a positive multiplier at z = 0."""
    rank, extra = original.shape
    tableau, order = np.empty((rank, extra)), np.empty(rank + extra, np.int64)
    found, lam = np.zeros(rank + extra, np.bool_), np.empty(rank + extra)
    signed = 0 * rank  # not a literal, which would compile the simplex method a second time
    for j in range(rank + extra):
        if not found[j]:
            reset(tableau, order, original.ravel())
            lam[:] = 0.0
            if raise_multiplier(tableau, order, lam, j, 1.0, signed):
                for k in range(rank + extra):  # one such combination settles all its rays
                    found[k] = found[k] or lam[k] > CLEARLY_POSITIVE
    return found
