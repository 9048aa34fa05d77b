"""Independent calculations and random problems. Nothing here uses siolib's cones or sampler."""

import itertools
import warnings
from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog

import siolib as sio

KINDS = ["generic", "degenerate", "equality", "free", "repeated", "flow"]
SIZES = ["small", pytest.param("full", marks=pytest.mark.full)]


def sized(small, others):
    """Pairs of a case and a size. `make verify` runs all cases, and `make test` the small ones."""

    def param(case, size, *marks):
        parts = case if isinstance(case, tuple) else (case,)
        return pytest.param(case, size, marks=marks, id="-".join(map(str, (*parts, size))))

    full = [param(case, "full", pytest.mark.full) for case in (*small, *others)]
    return [param(case, "small") for case in small] + full


def slow(*case):
    """A case that has one size, and is left to `make verify`."""
    return pytest.param(*case, marks=pytest.mark.full)


def blocks(count, width):
    """Slices of `count` rows of this width, each small enough to stay in the processor's cache."""
    step = max(16, 100_000 // width)
    return [slice(start, start + step) for start in range(0, count, step)]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def quietly(function, *arguments, **options):
    """Call without siolib's warnings, which are errors in these tests."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sio.SiolibWarning)
        return function(*arguments, **options)


def random_program(rng, kind, n):
    """One feasible, bounded program. Small whole numbers make most vertices degenerate."""
    sense, m = str(rng.choice(["max", "min"])), rng.integers(1, 5)
    program = partial(sio.LinearPrograms, sense=sense, integrality=0)
    if kind == "generic":
        A, b = rng.normal(size=(m, n)), rng.uniform(0.2, 2, m)
        return program(A, b, bounds=(0, rng.uniform(0.5, 2, n)))
    if kind == "free":
        A = np.vstack([np.eye(n), -np.eye(n), rng.integers(-1, 2, (m, n))])
        return program(A, rng.integers(1, 3, len(A)), bounds=(None, None))
    if kind == "flow":
        tails = rng.integers(0, 3, n)
        incidence = np.eye(4)[:, tails] - np.eye(4)[:, rng.integers(tails + 1, 4)]
        supply = incidence @ rng.integers(0, 2, n)
        return program(A_eq=incidence, b_eq=supply, bounds=(0, 1))
    A, inside = rng.integers(-1, 3, (m, n)), rng.integers(0, 2, n)
    b = A @ inside + rng.integers(0, 2, m)
    if kind == "repeated":  # scaled copies, and an equality written as two inequalities
        A = np.vstack([A, 1e4 * A[0], 1e-4 * A[-1], -A[0]])
        b = np.concatenate([b, [1e4 * A[0] @ inside, 1e-4 * b[-1], -A[0] @ inside]])
    E = rng.integers(0, 3, (rng.integers(1, 3), n)) if kind == "equality" else None
    return program(A, b, E, E if E is None else E @ inside, bounds=(0, 1))


def highs_gain(programs, c, t=0):
    """The best value of program t, signed so that more is better, from scipy's HiGHS."""
    sign = 1 if programs.sense == "max" else -1
    bounds = np.column_stack([programs.lower[t], programs.upper[t]])
    parts = programs.A_ub[t], programs.b_ub[t], programs.A_eq[t], programs.b_eq[t]
    result = linprog(-sign * c, *parts, bounds=bounds)
    assert result.status == 0
    return -result.fun


def gain(programs, c, x):
    return (1 if programs.sense == "max" else -1) * (c @ x)


def vertices(programs, t):
    """Every vertex of program t, by trying each set of n constraints. Of an integer program, whose
    bounds must be finite, every feasible point."""
    n = len(programs.items)
    A = np.vstack([programs.A_ub[t], programs.A_eq[t], -programs.A_eq[t], np.eye(n), -np.eye(n)])
    sides = programs.b_ub[t], programs.b_eq[t], -programs.b_eq[t]
    b = np.concatenate([*sides, programs.upper[t], -programs.lower[t]])
    A, b = A[np.isfinite(b)], b[np.isfinite(b)]
    if programs.integrality.all():
        ranges = map(np.arange, np.ceil(programs.lower[t]), np.floor(programs.upper[t]) + 1)
        points = np.array(list(itertools.product(*ranges)))
    else:
        sets = np.array(list(itertools.combinations(range(len(b)), n)))
        sets = sets[np.abs(np.linalg.det(A[sets])) > 1e-9]
        points = np.linalg.solve(A[sets], b[sets][..., None])[..., 0]
    return np.unique(points[np.all(points @ A.T <= b + 1e-9, axis=1)].round(9), axis=0)


def by_solver(data):
    """The same decisions, of programs that only a function knows."""
    own = data.programs
    lists, sign = [vertices(own, t) for t in range(len(own))], 1 if own.sense == "max" else -1
    programs = sio.SolverPrograms(
        lambda c, points: points[(points @ (sign * c)).argmax()], lists, sense=own.sense
    )
    return sio.Decisions(programs, data.x)


def relaxed(data):
    """The same decisions, as if their items were divisible."""
    own = data.programs
    programs = sio.LinearPrograms(own.A_ub, own.b_ub, bounds=(own.lower, own.upper), integrality=0)
    return sio.Decisions(programs, data.x)


def leads_to(data, objectives):
    """(T, S): does each objective have decision t as its best vertex?"""
    sign = 1 if data.programs.sense == "max" else -1
    found = []
    for t, x in enumerate(data.x):
        corners = vertices(data.programs, t)
        best = corners[np.argmax(sign * objectives @ corners.T, axis=1)]
        found.append(np.abs(best - x).max(axis=1) < 1e-6)
    return np.array(found)


def even_points(n, count):
    """Points of equal weight on the circle, or on the sphere by the Fibonacci spiral."""
    k = np.arange(count) + 0.5
    if n == 2:
        return np.column_stack([np.cos(2 * np.pi * k / count), np.sin(2 * np.pi * k / count)])
    height, angle = 1 - 2 * k / count, np.pi * (1 + 5**0.5) * k
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


def quadrature(data, kappas, directions, points):
    """The posterior on a grid, flat over `kappas`, by summing the density over each cone.

    Returns the grid's mu, kappa and weight, and each decision's posterior-predictive probability.
    """
    n = len(data.items)
    mu, c = even_points(n, directions), even_points(n, points)
    inside = np.vstack([leads_to(data, c), np.ones(points)]).T.astype(np.float32, order="C")
    sums = np.empty((len(kappas), directions, len(data) + 1))  # the last is over the whole sphere
    for part in blocks(directions, points):
        cosines = (mu[part] @ c.T - 1).astype(np.float32)
        density = np.empty_like(cosines)
        for k, kappa in enumerate(np.float32(kappas)):
            np.multiply(kappa, cosines, out=density)
            sums[k, part] = np.exp(density, out=density) @ inside
    masses = (sums[..., :-1] / sums[..., -1:]).reshape(-1, len(data))
    weight = masses.prod(axis=1) / masses.prod(axis=1).sum()
    return np.tile(mu, (len(kappas), 1)), np.repeat(kappas, directions), weight, weight @ masses


def noise_scales(rng, seen, S):
    """(S, k, k) The scale of the Gaussian family's prior on its covariance, by rejection."""
    (n, k), kept = seen.shape, []
    while sum(map(len, kept)) < S:
        sizes = rng.exponential(size=(S, 1, n))
        scales = seen.T * sizes @ seen
        ratio = np.prod(sizes[:, 0] ** np.sum(seen**2, axis=1), axis=1) / np.linalg.det(scales)
        kept.append(scales[rng.random(S) < ratio ** ((3 * k // 2 + 3) / 2)])
    return np.concatenate(kept)[:S]


def rank_of_first(rng, statistics):
    """For each row, where the truth in column 0 falls among the draws, as a share."""
    below = np.sum(statistics[:, 1:] < statistics[:, :1], axis=1)
    return (below + rng.random(len(below))) / statistics.shape[1]


def uniformity(ranks):
    """One p-value for ranks (replication, statistic). Folded ones test the width of intervals."""
    ranks = np.transpose(ranks)
    p_values = [stats.kstest(u, "uniform").pvalue for u in [*ranks, *np.abs(2 * ranks - 1)]]
    return min(1, min(p_values) * len(p_values))
