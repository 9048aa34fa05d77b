"""Section 5.1's three laws of the constraints, and decisions simulated under them."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from siolib import vmf
from siolib.base.arrays import (
    Floats,
    Rng,
    Seed,
    as_floats,
    generator,
    real_number,
    streams,
    unit,
    whole_number,
)
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs

DESIGN_NAMES = ("i", "ii", "iii")


def design(name: str, n: int, T: int, *, m: int = 1, seed: Seed = None) -> LinearPrograms:
    """Draw programs max c·x subject to A x <= b and 0 <= x <= 1, from one of the paper's designs.

    Parameters
    ----------
    name : {"i", "ii", "iii"}
        "i": A is uniform on [1, 2] and b on [1, n]. "ii": A is uniform on {1, 2} and b on
        {1, ..., n}. "iii": A is all ones, and b is as in "ii".
    n, T : int
        The numbers of items and of programs.
    m : int, default 1
        The number of rows of A.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same result.

    Returns
    -------
    LinearPrograms

    Examples
    --------
    >>> import siolib as sio
    >>> sio.paper.design("i", 4, 100, m=2, seed=0).A_ub.shape
    (100, 2, 4)
    """
    if name not in DESIGN_NAMES:
        raise InputError(f"The designs are 'i', 'ii' and 'iii', not {name!r}.")
    shape = whole_number(T, "T"), whole_number(m, "m"), whole_number(n, "n", 2)
    rng = generator(seed)
    divisible = partial(LinearPrograms, bounds=(0, 1), integrality=0)
    if name == "i":
        return divisible(rng.uniform(1, 2, shape), rng.uniform(1, n, (T, m)))
    A = rng.integers(1, 3, shape) if name == "ii" else np.ones((m, n))
    return divisible(A, rng.integers(1, n + 1, (T, m)))


def simulate(
    programs: LinearPrograms, mu: ArrayLike, kappa: float, *, seed: Seed = None
) -> tuple[Decisions, Floats]:
    """Solve each program under its own von Mises-Fisher objective.

    Parameters
    ----------
    programs : LinearPrograms
        T programs over n items.
    mu : array_like, shape (n,)
        The objectives' mean direction, at any length.
    kappa : float
        Their concentration. At 0 they are uniform on the sphere.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same result.

    Returns
    -------
    data : Decisions
        What an observer sees.
    objectives : ndarray, shape (T, n)
        The hidden objectives, at unit length.

    Examples
    --------
    >>> import siolib as sio
    >>> programs = sio.paper.design("i", 3, 100, seed=0)
    >>> data, objectives = sio.paper.simulate(programs, [3, 2, 1], kappa=5, seed=0)
    >>> data.x.shape, objectives.shape
    ((100, 3), (100, 3))
    """
    direction = _unit_objective(programs, mu, "mu")
    if real_number(kappa, "kappa") < 0:
        raise InputError(f"kappa must be a finite number, 0 or more, not {kappa!r}.")
    # A stream of its own, so that a seed shared with `design` does not tie c to the constraints.
    (rng,) = streams(seed, 1)
    objectives = vmf.sample(rng, direction, kappa, len(programs))
    return Decisions(programs, programs.solve(objectives)), objectives


def corrupt(
    programs: LinearPrograms,
    c: ArrayLike,
    delta: float,
    *,
    corruption: str | ArrayLike = "sphere",
    seed: Seed = None,
) -> tuple[Decisions, Floats]:
    """Equation (4): solve each program under c or, with probability δ, a corrupted objective.

    Parameters
    ----------
    programs : LinearPrograms
        T programs over n items.
    c : array_like, shape (n,)
        The true objective.
    delta : float
        The chance that a decision is corrupted, from 0 to 1.
    corruption : {"sphere", "simplex"} or array_like of shape (n,), default "sphere"
        The set from which a corrupted objective is drawn uniformly, or one rival objective.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same result.

    Returns
    -------
    data : Decisions
        What an observer sees.
    objectives : ndarray, shape (T, n)
        The hidden objectives, at unit length.

    Examples
    --------
    >>> import siolib as sio
    >>> programs = sio.paper.design("i", 3, 500, seed=0)
    >>> data, _ = sio.paper.corrupt(programs, [3, 2, 1], delta=0.2, seed=0)
    >>> print(0.7 < data.explained_by([3, 2, 1]).mean() < 1)
    True
    """
    truth = _unit_objective(programs, c, "c")
    if not 0 <= real_number(delta, "delta") <= 1:
        raise InputError(f"delta must be a number from 0 to 1, not {delta!r}.")
    (rng,) = streams(seed, 1)
    if isinstance(corruption, str):
        others = uniform_on(corruption, (len(programs), len(truth)), rng)
    else:
        others = _unit_objective(programs, corruption, "corruption")
    objectives = np.where(rng.random((len(programs), 1)) < delta, others, truth)
    return Decisions(programs, programs.solve(objectives)), objectives


def uniform_on(where: str, shape: tuple[int, ...], rng: Rng) -> Floats:
    """The directions of uniform points of the "sphere" or the "simplex", along the last axis."""
    if where not in ("sphere", "simplex"):
        raise InputError(f"Objectives are drawn from 'sphere' or 'simplex', not {where!r}.")
    return unit(rng.standard_normal(shape) if where == "sphere" else rng.exponential(size=shape))


def _unit_objective(programs: LinearPrograms, value: ArrayLike, name: str) -> Floats:
    vector = as_floats(value, name)
    if vector.ndim != 1 or not np.isfinite(vector).all() or not vector.any():
        raise InputError(f"{name} must be a finite vector of shape (n,) that is not zero.")
    checked_programs(programs).problem.sized(len(programs), len(vector), name)
    return unit(vector)
