"""The contest of corrupted.py on 0/1 knapsacks, whose cones are known only through a solver."""

import siolib as sio
from benchmarks.corrupted import by_siolib, contest, descend, divisible

STEP, MARGIN = 0.12, 0.003  # the best of 50 settings, on five other data sets


def _invopt(programs, x, rng):
    """On its augmented loss, by which a decision must beat another by a margin for each item that
    differs. It gets siolib's compiled solver."""
    optima = programs.problem.optima

    def solve(costs, t, decision):
        return optima(MARGIN * (1 - 2 * decision[None]) - costs, t)[0]

    return descend(range(len(x)), x, solve, STEP, rng)


def whole(n, T, rng):
    relaxed = divisible(n, T, rng)
    return sio.LinearPrograms(relaxed.A_ub, relaxed.b_ub, bounds=(0, 1), integrality=1)


def measure(quick):
    methods = {"InvOpt": _invopt, "siolib": by_siolib}
    return contest(methods, whole, *((8, 200, 2) if quick else (15, 1000, 20)))
