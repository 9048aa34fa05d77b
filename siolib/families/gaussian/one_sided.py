"""Sets of items whose coefficients could move together, without end, and change no decision."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from siolib.base.arrays import Bools, Floats, unit
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.families.gaussian.walls import Walls

CUTS = 300  # facets that join the LP in each round
TOLERANCE = 1e-6


def one_sided_sets(
    walls: Walls, unlisted: list[Cone], units: Floats, items: list[str], item_of: np.ndarray
) -> list[Finding]:
    """Those that a search along single items' axes misses."""
    V, found = _facets(walls, units), []
    rises, falls = ((sign * V > TIE_TOLERANCE).sum(axis=0) > 0 for sign in (1, -1))
    # An item that is one-sided alone can always make room at its facets, so they bound nothing.
    V = V[abs(V) @ (rises != falls) <= TIE_TOLERANCE]
    named: Bools = rises != falls
    while V.shape[0] and (way := _sparsest_way(V)) is not None:
        if not all(cone.contains(unit(way * units)[None])[0] for cone in unlisted):
            break
        moved = np.abs(way) > TOLERANCE
        if (moved & ~named).any():
            note = (
                f"Bounded on one side only, as a set: {listed(np.array(items)[moved])}. These "
                "could move together, with any other one-sided items, and change no decision, so "
                "the prior settles how far."
            )
            found.append(
                Finding(Limit(note), np.append(moved, False)[item_of], Caveat.ONE_OF_A_SET)
            )
        V, named = V[V @ way <= TOLERANCE], named | moved
    return found


def _facets(walls: Walls, units: Floats) -> sparse.csr_array:
    """The unit inward normals of all listed facets, in natural units."""
    n, sizes = len(units), len(units) + np.diff(walls.row_start)
    direction = np.repeat(np.arange(sizes.sum()), np.diff(walls.entry_start))
    cone = np.repeat(np.arange(len(sizes)), sizes)[direction]
    item = direction - cone * n - walls.row_start[cone]
    cone, facet, rate, item = (x[item < n] for x in (cone, walls.facet, walls.rate, item))
    distinct, row = np.unique(cone * walls.most + facet, return_inverse=True)
    rate = rate * units[item]
    rate = rate / np.sqrt(np.bincount(row, rate**2))[row]
    return sparse.csr_array((rate, (row, item)), shape=(len(distinct), n))


def _sparsest_way(V: sparse.csr_array) -> Floats | None:
    """The unit d with V d >= 0, and not all zero, that is least in the 1-norm. By cutting planes.

    That norm names the smaller side of a gap, when an equality lets either side be the one to move.
    """
    (count, n), total = V.shape, V.sum(axis=0)
    if np.linalg.norm(total) <= TOLERANCE:
        return None
    used = np.arange(count) % -(-count // CUTS) == 0
    while True:
        A = -np.vstack([unit(total), V[used].toarray()])
        best = linprog(np.ones(2 * n), np.hstack([A, -A]), -np.eye(1, len(A))[0])
        if not best.success:
            return None
        slack = V @ (way := unit(best.x[:n] - best.x[n:]))
        if not (broken := (slack < -TOLERANCE) & ~used).any():
            return way if slack.max() > TOLERANCE else None
        worst = np.argsort(np.where(broken, slack, 0.0))[:CUTS]
        used[worst[broken[worst]]] = True
