"""The part of an objective that changes no decision, because equalities hold it constant."""

import numpy as np
import scipy.linalg

from siolib.arrays import Bools, Floats
from siolib.decisions import Decisions


def unseen_directions(data: Decisions, among: Floats | None = None) -> Floats:
    """An orthonormal basis of what all decisions' equalities share, with those `among` earlier."""
    shared = np.eye(len(data.items)) if among is None else among
    if not len(shared):
        return shared
    for cone, _ in data._cones():
        outside = shared - shared @ cone.lines.T @ cone.lines
        mix, size, _ = np.linalg.svd(outside, full_matrices=False)
        shared = mix.T[size < 1e-8] @ shared
        if not len(shared):
            break
    return shared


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


def how_to_read(unseen: Floats) -> str:
    if fixed_items(unseen).sum() == len(unseen):
        return "The scale of the objective is not identified: only ratios of coefficients matter."
    return (
        "The scale of the objective is not identified, nor is its part along the equalities that "
        "all decisions share. Coefficients are shown with that part removed. Under sum x = k they "
        "are differences from their average, so compare gaps between items, not their ratios."
    )
