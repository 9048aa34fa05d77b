"""The `unseen` part of an objective changes no decision, because equalities hold it constant."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats
from siolib.base.errors import InputError
from siolib.base.fits import Limit
from siolib.cones.batch import Cones
from siolib.data.decisions import Decisions, located_at
from siolib.problems.forward import ForwardProblem
from siolib.problems.polyhedra import Polyhedra, any_vertices
from siolib.solvers.matrices import blocks, is_shared
from siolib.solvers.simplex import Boxed

PROGRAMS_TRIED = 50


def find_null_space(data: Decisions, among: Floats | None = None) -> Floats:
    """An orthonormal basis of what all decisions' equalities share, with those `among` earlier."""
    if among is not None and not len(among):
        return among
    cones, shared = data._cones, among
    has_one = is_shared(cones.constraints.A_eq)
    # What is plainly common to all decisions, and so ends the search when nothing else is left.
    fixed = np.asarray(cones.fixed.all(axis=0))
    least = cones.stated_lineality(0, fixed) if has_one else np.empty((0, cones.n))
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
    yield from map(cones.stated_lineality, np.flatnonzero(cones.simple).tolist())
    yield from (cone.lineality for cone, _ in cones.each(~cones.simple))


def opens(programs: ForwardProblem, directions: Floats) -> bool:
    """Could adding its row of `directions`, (T, n) or (1, n), change any program's decision?"""
    if not directions.any():
        return False
    if not isinstance(programs, Polyhedra) or programs.integrality.any():
        return _opens_by_solving(programs, directions)
    varies, A, kinds = programs.varies, programs.dense.A_eq, np.arange(len(programs))
    left, least = directions * varies, 1e-6 * np.abs(directions).max()
    if is_shared(A):  # then only the items on offer differ
        kinds = np.unique(varies, axis=0, return_inverse=True)[1].ravel()
    for part in blocks(len(left), A[0].size + programs.n):
        _, one, same = np.unique(kinds[part], return_index=True, return_inverse=True)
        rows = A[part][one] * varies[part][one, None]
        left[part] -= (left[part, None] @ np.linalg.pinv(rows)[same] @ rows[same])[:, 0]
    # Opposed inequalities may yet close what the equalities leave open.
    suspects = np.flatnonzero(np.abs(left).max(axis=1) > least)[:PROGRAMS_TRIED]
    if not len(suspects):
        return False
    few = programs.take(suspects)
    data = located_at(few, any_vertices(few, Boxed.of(few.dense)))
    seen = (off_null_space(left[suspects[rows]], cone.lineality) for cone, rows in data._cones)
    return any(np.abs(part).max() > least for part in seen)


def _opens_by_solving(programs: ForwardProblem, directions: Floats) -> bool:
    """Does the best decision under a direction gain more than that under its opposite?"""
    rows = np.unique(np.linspace(0, len(programs) - 1, PROGRAMS_TRIED, dtype=int))
    few, gains = programs.take(rows), directions[rows % len(directions)]
    best, worst = few.optima(gains), few.optima(-gains)
    gaps, sizes = (np.sum(terms, axis=1) for terms in (gains * (best - worst), abs(gains * best)))
    return not np.all(gaps <= 1e-6 * (sizes + np.abs(gains).max()))


def row_space_basis(null_space: Floats) -> Floats:
    """(n, k) An orthonormal basis, in columns, of what decisions can show."""
    basis = scipy.linalg.null_space(null_space) if len(null_space) else np.eye(null_space.shape[1])
    return np.ascontiguousarray(basis)


def off_null_space(vectors: Floats, null_space: Floats) -> Floats:
    """`vectors` projected off the unseen directions, with rounding error cleared."""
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
