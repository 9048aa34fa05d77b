"""The part of an objective that changes no decision, because equalities hold it constant."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats
from siolib.base.findings import Limit
from siolib.cones.batch import Cones
from siolib.decisions.observations import Observations
from siolib.programs.polyhedra import Polyhedra, any_vertices
from siolib.programs.problems import Problems
from siolib.solvers.matrices import blocks, is_shared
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
