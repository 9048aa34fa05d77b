"""Section 5.1's three laws of the constraints, and decisions simulated under them."""

import numpy as np
from numpy.typing import ArrayLike

from siolib import vmf
from siolib.arrays import Floats, Seed, as_floats, generator, streams, unit, whole_number
from siolib.decisions import Decisions
from siolib.errors import InputError
from siolib.programs import LinearPrograms

DESIGNS = ("i", "ii", "iii")


def design(name: str, n: int, T: int, *, m: int = 1, seed: Seed = None) -> LinearPrograms:
    """T programs max c·x subject to A x <= b and 0 <= x <= 1, with m rows and n items.

    "i": A is uniform on [1, 2] and b on [1, n]. "ii": A is uniform on {1, 2} and b on
    {1, ..., n}. "iii": A is all ones, and b is as in "ii".
    """
    if name not in DESIGNS:
        raise InputError(f"The designs are 'i', 'ii' and 'iii', not {name!r}.")
    n, T, m = whole_number(n, "n", 2), whole_number(T, "T"), whole_number(m, "m")
    rng = generator(seed)
    if name == "i":
        return LinearPrograms(
            rng.uniform(1, 2, (T, m, n)), rng.uniform(1, n, (T, m)), bounds=(0, 1)
        )
    A = rng.integers(1, 3, (T, m, n)) if name == "ii" else np.ones((m, n))
    return LinearPrograms(A, rng.integers(1, n + 1, (T, m)), bounds=(0, 1))


def simulate(
    programs: LinearPrograms, mu: ArrayLike, kappa: float, *, seed: Seed = None
) -> tuple[Decisions, Floats]:
    """Solve each program under its own von Mises-Fisher objective, centred on mu's direction.

    Returns the decisions, and the (T, n) hidden objectives that an observer would not see.
    """
    direction, concentration = as_floats(mu, "mu"), as_floats(kappa, "kappa")
    if direction.ndim != 1 or not np.isfinite(direction).all() or not direction.any():
        raise InputError("mu must be a finite vector of shape (n,) that is not zero.")
    if concentration.ndim or not 0 <= concentration < np.inf:
        raise InputError(f"kappa must be a finite number, 0 or more, not {kappa!r}.")
    programs = programs._sized(len(programs), len(direction), "mu")
    # A stream of its own, so that a seed shared with `design` does not tie c to the constraints.
    (rng,) = streams(seed, 1)
    objectives = vmf.sample(rng, unit(direction), concentration, len(programs))
    return Decisions(programs, programs.solve(objectives)), objectives
