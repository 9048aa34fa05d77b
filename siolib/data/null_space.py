"""The null space: the part of an objective that equalities hold constant in every decision."""

from itertools import chain

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats, first_alike
from siolib.base.errors import InputError
from siolib.base.findings import Limit
from siolib.data.decisions import Decisions
from siolib.problems.forward import ForwardProblem
from siolib.problems.polyhedra import Polyhedra
from siolib.solvers.matrices import blocks, is_shared

PROGRAMS_TRIED = 50


def find_null_space(data: Decisions, among: Floats | None = None) -> Floats:
    """An orthonormal basis of what all decisions' equalities share, with those `among` earlier."""
    if among is not None and not len(among):
        return among
    cones = data._cones
    linealities = chain(
        (cones.stated_lineality(t, cones.fixed[t]) for t in np.flatnonzero(cones.simple)),
        (cone.lineality for cone, _ in cones.each(~cones.simple)),
    )
    shared = next(linealities) if among is None else among
    # What is plainly common to all decisions, and so ends the search when nothing else is left.
    least = shared[:0]
    if is_shared(cones.constraints.A_eq):
        least = cones.stated_lineality(0, cones.fixed.all(axis=0))
    while np.any(abs(off_null_space(shared, least)) > 1e-10):
        if (lineality := next(linealities, None)) is None:
            break
        mix, size, _ = np.linalg.svd(off_null_space(shared, lineality), full_matrices=False)
        shared = mix.T[size < 1e-8] @ shared
    return shared


def opens(problem: ForwardProblem, directions: Floats) -> bool:
    """Could adding its row of `directions`, (T, n) or (1, n), change any program's decision?

    It could if the best decision under the direction gains more than that under its opposite.
    """
    gains = directions * problem.varies
    if directions.any() and isinstance(problem, Polyhedra):
        _remove_equalities(problem, gains)
    least = 1e-6 * abs(directions).max(initial=0)
    suspects = np.flatnonzero(abs(gains).max(axis=1) > least)
    if not len(suspects):
        return False
    tried = suspects[:: 1 + len(suspects) // PROGRAMS_TRIED]
    gains = gains[tried]
    best, worst = map(problem.take(tried).optima, (gains, -gains))
    rounding = least + 1e-6 * np.vecdot(abs(gains), abs(best))
    return not np.all(np.vecdot(gains, best - worst) <= rounding)


def _remove_equalities(problem: Polyhedra, gains: Floats) -> None:
    """Project each program's gain, in place, off the rows that its equalities hold constant."""
    A = problem.dense.A_eq
    varies = problem.varies
    # With shared rows, only the items on offer differ.
    kinds = first_alike(map(np.ndarray.tobytes, varies) if is_shared(A) else range(len(A)))
    for part in blocks(len(gains), A[0].size + problem.n):
        distinct, which = np.unique(kinds[part], return_inverse=True)
        rows = A[distinct] * varies[distinct, None]
        gains[part] -= (gains[part, None] @ np.linalg.pinv(rows)[which] @ rows[which])[:, 0]


def row_space_basis(null_space: Floats) -> Floats:
    """(n, k) An orthonormal basis, in columns, of what decisions can show."""
    return np.ascontiguousarray(scipy.linalg.null_space(null_space))


def off_null_space(vectors: Floats, null_space: Floats) -> Floats:
    """`vectors` projected off the null space, with rounding error cleared."""
    return (
        np.round(vectors - vectors @ null_space.T @ null_space, 14) if len(null_space) else vectors
    )


def fixed_items(null_space: Floats) -> Bools:
    """(n,) The items that were never free to vary."""
    return np.sum(null_space**2, axis=0) > 1 - 1e-8


def how_to_read(null_space: Floats) -> Limit:
    if fixed_items(null_space).sum() == len(null_space):
        return Limit(
            "The scale of the objective is not identified: only ratios of coefficients matter."
        )
    return Limit(
        "The scale of the objective is not identified, nor is its part along the equalities that "
        "all decisions share. Coefficients are shown with that part removed. Under sum x = k they "
        "are differences from their average, so compare gaps between items, not their ratios."
    )


def require_trade_offs(data: Decisions) -> Floats:
    """The directions that no decision shows, which must not be all of them."""
    null_space = find_null_space(data)
    if len(null_space) == len(data.items):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    return null_space
