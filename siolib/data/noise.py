"""Quantities measured with error: the vertices nearest to them, and how near is near enough.

Each quantity is its vertex's plus an independent normal error. Items that cannot vary are left out.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri

from siolib.base.arrays import Bools, Floats, Ints, Rng, positive_number, read_only
from siolib.base.compute import compiled, compiled_in_place
from siolib.base.errors import InputError
from siolib.base.names import Names, counted
from siolib.problems.polyhedra import Polyhedra, first_vertices
from siolib.problems.vertices import checked_active
from siolib.solvers.simplex import Basis, Boxed, add_to_objective, new_basis, optimise, stand_at

ESTIMATE = "estimate"
IMPOSSIBLE = 7.0  # standard deviations outside the feasible set
MISSED = 1e-3  # the share of true vertices that count as too far from their measurements
RESTARTS = 60
Noise = float | str | None  # a standard deviation, ESTIMATE, or none
FALSE_ALARMS = 1e-4  # for a whole fit
NOTABLE = 0.1  # a relative error in the sd


class Measured(NamedTuple):
    """T noisy decisions, each with the nearest vertex that was found."""

    x: Floats  # (T, n) as observed
    vertex: Floats  # (T, n)
    side: Ints  # (T, n + m) the vertex, as the simplex method has it
    varies: Bools  # (T, n) the programs' `varies`

    def take(self, rows: Ints) -> "Measured":
        return Measured(*(read_only(part[rows]) for part in self))

    def misfit(self, x: Floats) -> Floats:
        """(T,) The squared distance of each observation from these decisions."""
        return np.sum((self.x - x) ** 2, axis=1, where=self.varies)

    def reach(self, sd: float, missed: float = MISSED) -> Floats:
        """(T,) The misfit that noise of this sd exceeds with probability `missed`."""
        return sd**2 * chdtri(np.maximum(self.varies.sum(axis=1), 1), missed)

    @property
    def least_sd(self) -> float:
        """A floor on estimates of the sd, which keeps exact quantities from giving zero."""
        return 1e-7 * (float(np.abs(self.x).mean()) or 1.0)

    @property
    def errors(self) -> int:
        """How many quantities have an error, counted as one if none has."""
        return max(int(self.varies.sum()), 1)

    def typical_sd(self, misfits: Floats) -> float:
        """The sd of the noise, from the median misfit, which outliers barely move."""
        counts = self.varies.sum(axis=1)
        ratios = misfits[counts > 0] / chdtri(counts[counts > 0], 0.5)
        return max(math.sqrt(np.median(ratios)) if len(ratios) else 0.0, self.least_sd)


def checked_noise(noise: Noise) -> Noise:
    if isinstance(noise, str):
        if noise != ESTIMATE:
            raise InputError(f"noise must be a standard deviation or 'estimate', not {noise!r}.")
        return noise
    is_zero = isinstance(noise, int | float) and noise == 0
    return None if noise is None or is_zero else positive_number(noise, "noise")


def measure(problem: Polyhedra, x: Floats, noise: float | str) -> Measured:
    """Refuse quantities that noise cannot have carried so far out, and find nearest vertices."""
    if not isinstance(noise, str):
        hint = f"Noise of {noise:g} does not explain it."
        checked_active(problem.compact, problem.names, x, np.full_like(x, IMPOSSIBLE * noise), hint)
    boxed = Boxed.of(problem.dense)
    side = first_vertices(problem, boxed)
    observed = boxed.variables(x)
    # n constraints are tight, so the noise is about as large as the n-th smallest gap.
    gaps = np.sort(np.minimum(abs(observed - boxed.low), abs(boxed.high - observed)))
    _approach(np.random.default_rng(0), boxed, observed, gaps[:, problem.n - 1].copy(), side)
    vertex = boxed.optima(side, 0 * x)
    return Measured(*map(read_only, (x, vertex, side, problem.varies)))


@compiled_in_place
def squared_distance(boxed: Boxed, t: int, x: Floats, basis: Basis) -> float:
    """From x to the basis's vertex, over the items that can vary."""
    total = 0.0
    for i in range(boxed.rows.shape[2]):
        if boxed.low[t, i] < boxed.high[t, i]:
            total += (x[i] - basis.value[i]) ** 2
    return total


@compiled
def _approach(rng: Rng, boxed: Boxed, observed: Floats, gaps: Floats, side: Ints) -> None:
    """Move each vertex, in place, to the nearest that a local search with restarts finds.

    A restart pulls towards each bound, the harder the closer the observation lies to it. The search
    then follows edges for as long as they lead closer.
    """
    basis = new_basis(boxed)
    n = boxed.rows.shape[2]
    count = side.shape[1]
    for t in range(len(side)):
        best = side[t]
        trial = best.copy()
        stand_at(boxed, t, trial, np.zeros(n), basis)
        least = squared_distance(boxed, t, observed[t], basis)
        last = RESTARTS + count
        for attempt in range(RESTARTS + count * count):
            if attempt == last or least == 0:
                break
            edge = (attempt - RESTARTS) % count if attempt >= RESTARTS else -1
            if edge >= 0 and not best[edge]:
                continue
            scale = math.sqrt(least / n)
            scale *= min(max(0.1 * gaps[t] / scale, 1e-9), 0.03) ** rng.random()
            basis.tableau[-1] = 0.0
            for k in range(count):
                weight = best[k] * (-1e-7 if k == edge else 1.0)
                if edge < 0:
                    weight = _pull((boxed.high[t, k] - observed[t, k]) / scale)
                    weight -= _pull((observed[t, k] - boxed.low[t, k]) / scale)
                    weight *= 0.5 + rng.random()
                add_to_objective(basis, k, weight)
            optimise(boxed, t, trial, basis)
            distance = squared_distance(boxed, t, observed[t], basis)
            if distance < least * (1 - 1e-9):
                least = distance
                last = max(attempt + 1, RESTARTS) + count
                for k in range(count):
                    best[k] = trial[k]


@compiled_in_place
def _pull(gap: float) -> float:
    return 1 / (1 + max(gap, 0.0)) ** 2


def misfits(measured: Measured, names: Names, vertices: Floats, sd: float) -> list[str]:
    """Notes on errors that noise of this sd would not make, given a draw of the true decisions.

    Under the model, the errors of any one posterior draw are plain normal.
    """
    notes = []
    squares = measured.misfit(vertices)
    actual_sd = max(math.sqrt(squares.sum() / measured.errors), measured.least_sd)
    below = chdtr(measured.varies.sum(), squares.sum() / sd**2)
    if abs(actual_sd / sd - 1) > NOTABLE and min(below, 1 - below) < FALSE_ALARMS:
        notes.append(
            f"The quantities lie about {actual_sd:.2g} from their vertices, which does not fit "
            f"noise of sd {sd:g}, so the intervals may be wrong. Try noise='estimate' (--noise "
            "estimate)."
        )
    excess = squares / measured.reach(max(sd, actual_sd), FALSE_ALARMS / len(vertices))
    if count := np.count_nonzero(excess > 1):
        notes.append(
            f"Further from any vertex found than the noise explains: {counted(count, 'decision')}, "
            f"most of all {names.place(int(excess.argmax()))}. Check the "
            "quantities and the constraints there, since such decisions distort the fit."
        )
    return notes
