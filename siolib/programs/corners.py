"""Some vertex of each program, for work that needs a place to start."""

import numpy as np

from siolib.base.arrays import Floats, Ints, first
from siolib.base.errors import InputError
from siolib.cones.cone import independent
from siolib.programs.linear import LinearPrograms
from siolib.programs.vertices import numerical_error, within_reach
from siolib.solvers.simplex import Boxed


def any_vertices(programs: LinearPrograms, boxed: Boxed) -> Floats:
    # An objective that the constraints' normals span has an optimum, and uneven weights no ties.
    up, down = np.random.default_rng(0).uniform(1, 2, (2, boxed.low.shape[1]))
    start = boxed.objective(up * np.isfinite(boxed.high) - down * np.isfinite(boxed.low))
    return programs.solve(programs._sign * start)


def first_vertices(programs: LinearPrograms, boxed: Boxed) -> Ints:
    """(T, n + m): some vertex of each program, as n independent active constraints."""
    vertices = any_vertices(programs, boxed)
    constraints, n = programs._all, vertices.shape[1]
    active = within_reach(constraints, vertices, 1e-2 * numerical_error(constraints, vertices))
    rows, lower, upper = np.split(active, [-2 * n, -n], axis=1)
    tight = np.hstack([np.where(lower, -1, upper), rows, np.ones(constraints.b_eq.shape, int)])
    has_free = np.any(np.isinf(constraints.lower) & np.isinf(constraints.upper), axis=1)
    for t in np.flatnonzero(has_free | (np.count_nonzero(tight, axis=1) != n)):
        candidates = np.flatnonzero(tight[t])
        normals = np.vstack([np.eye(n), boxed.rows[t if len(boxed.rows) > 1 else 0]])
        axes, order = independent(normals[candidates])
        tight[t, candidates[order[len(axes) :]]] = 0
    if (flat := np.count_nonzero(tight, axis=1) < n).any():
        raise InputError(
            f"The feasible set of {programs._names.place(*first(flat))} has no vertex: it holds a "
            "whole line. Add a bound or a constraint."
        )
    return tight
