"""Section 5.1's three laws of the constraints, and decisions simulated under them."""

import numpy as np
from numpy.typing import ArrayLike

from siolib import vmf
from siolib.base.arrays import Floats, Rng, Seed, as_floats, generator, streams, unit, whole_number
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs

DESIGN_NAMES = ("i", "ii", "iii")


def design(name: str, n: int, T: int, *, m: int = 1, seed: Seed = None) -> LinearPrograms:
    """T programs max c·x subject to A x <= b and 0 <= x <= 1, with m rows and n items.

    "i": A is uniform on [1, 2] and b on [1, n]. "ii": A is uniform on {1, 2} and b on
    {1, ..., n}. "iii": A is all ones, and b is as in "ii".
    """
    if name not in DESIGN_NAMES:
        raise InputError(f"The designs are 'i', 'ii' and 'iii', not {name!r}.")
    n, T, m = whole_number(n, "n", 2), whole_number(T, "T"), whole_number(m, "m")
    rng = generator(seed)
    if name == "i":
        return LinearPrograms(
            rng.uniform(1, 2, (T, m, n)), rng.uniform(1, n, (T, m)), bounds=(0, 1)
        )
    A = rng.integers(1, 3, (T, m, n)) if name == "ii" else np.ones((m, n))
    return LinearPrograms(A, rng.integers(1, n + 1, (T, m)), bounds=(0, 1))


def _unit_objective(value: ArrayLike, name: str) -> Floats:
    vector = as_floats(value, name)
    if vector.ndim != 1 or not np.isfinite(vector).all() or not vector.any():
        raise InputError(f"{name} must be a finite vector of shape (n,) that is not zero.")
    return unit(vector)


def corrupt(
    programs: LinearPrograms,
    c: ArrayLike,
    delta: float,
    *,
    corruption: str | ArrayLike = "sphere",
    seed: Seed = None,
) -> tuple[Decisions, Floats]:
    """Equation (4): solve each program under c or, with probability δ, a corrupted objective.

    `corruption` is "sphere" or "simplex", for a uniform draw from that set, or one rival vector.
    Returns the decisions, and the (T, n) hidden objectives at unit length.
    """
    truth, share = _unit_objective(c, "c"), as_floats(delta, "delta")
    if share.ndim or not 0 <= share <= 1:
        raise InputError(f"delta must be a number from 0 to 1, not {delta!r}.")
    checked_programs(programs).problem.sized(len(programs), len(truth), "c")
    (rng,) = streams(seed, 1)
    if isinstance(corruption, str):
        others = uniform_on(corruption, (len(programs), len(truth)), rng)
    elif len(others := _unit_objective(corruption, "corruption")) != len(truth):
        raise InputError(f"corruption has {len(others)} items, but c has {len(truth)}.")
    objectives = np.where(rng.random((len(programs), 1)) < share, others, truth)
    return Decisions(programs, programs.solve(objectives)), objectives


def uniform_on(where: str, shape: tuple[int, ...], rng: Rng) -> Floats:
    """The directions of uniform points of the "sphere" or the "simplex", along the last axis."""
    if where not in ("sphere", "simplex"):
        raise InputError(f"Objectives are drawn from 'sphere' or 'simplex', not {where!r}.")
    return unit(rng.standard_normal(shape) if where == "sphere" else rng.exponential(size=shape))


def simulate(
    programs: LinearPrograms, mu: ArrayLike, kappa: float, *, seed: Seed = None
) -> tuple[Decisions, Floats]:
    """Solve each program under its own von Mises-Fisher objective, centred on mu's direction.

    Returns the decisions, and the (T, n) hidden objectives that an observer would not see.
    """
    direction, concentration = _unit_objective(mu, "mu"), as_floats(kappa, "kappa")
    if concentration.ndim or not 0 <= concentration < np.inf:
        raise InputError(f"kappa must be a finite number, 0 or more, not {kappa!r}.")
    checked_programs(programs).problem.sized(len(programs), len(direction), "mu")
    # A stream of its own, so that a seed shared with `design` does not tie c to the constraints.
    (rng,) = streams(seed, 1)
    objectives = vmf.sample(rng, direction, concentration, len(programs))
    return Decisions(programs, programs.solve(objectives)), objectives
