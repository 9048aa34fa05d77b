"""Objectives whose decisions are measured with error (Section 5.2).

An objective is no longer held in one cone: its law is also weighted by the normal density of the
observation around its optimum. It takes an elliptical slice step (Murray, Adams and MacKay 2010)
along each item's axis and each row, while the simplex method follows its optimum. These directions
include every edge of every cone.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled, compiled_in_place, compiled_into_callers
from siolib.cones.facets import SparseRows
from siolib.data.noise import Measured, squared_distance
from siolib.hidden import move
from siolib.hidden.bounds import FacetRates, ItemFacets
from siolib.hidden.facets import Faceted
from siolib.hidden.move import LIFTED, Laws, WeightedNormal
from siolib.sampling.linalg import dot
from siolib.solvers.multipliers import PIVOT_TOLERANCE
from siolib.solvers.simplex import Basis, Boxed, add_to_objective, new_basis, optimise, stand_at

MOST_SHRINKS = 100


class Walker(NamedTuple):
    """T noisy decisions, each with an objective and its optimum. The moves work in place."""

    boxed: Boxed
    directions: SparseRows
    x: Floats  # (T, n) as observed
    sd: float
    c: Floats  # (T, n)
    side: Ints  # (T, n + m) the optimum, as the simplex method has it
    vertex: Floats  # (T, n) the optimum
    basis: Basis  # of the decision that is being moved

    @classmethod
    def at(cls, rng: Rng, boxed: Boxed, x: Floats, sd: float, side: Ints) -> "Walker":
        """Start from a random unit objective under which each of these vertices is optimal."""
        c = unit(boxed.objective(rng.exponential(size=side.shape) * side))
        directions = move.axes_and(boxed.rows)
        return cls(boxed, directions, x.copy(), float(sd), c, side, x.copy(), new_basis(boxed))


class NearObservations(Faceted):
    """The objectives behind noisy decisions, and the sd of the noise if that is `estimated`."""

    def __init__(
        self, boxed: Boxed, measured: Measured, sd: float, estimated: bool, rng: Rng
    ) -> None:
        self.rng = rng
        self.measured = measured
        self.estimated = estimated
        self.walker = Walker.at(rng, boxed, measured.x, sd, measured.side.copy())
        self.c = self.walker.c

    @property
    def unknowns(self) -> Floats:
        return np.full(int(self.estimated), self.walker.sd)

    def move(self, etas: Floats, rhos: Floats, precision: Floats = LIFTED) -> Floats:
        # With new room for the vertices, whoever reads `walker` after Ctrl-C finds them whole.
        walker = self.walker._replace(vertex=np.empty(self.c.shape))
        _sweep(self.rng, walker, (etas, rhos, precision))
        if self.estimated:  # the prior is flat in log sd, down to a floor
            errors = self.measured.errors
            squares = self.measured.misfit(walker.vertex).sum() + errors * self.measured.least_sd**2
            walker = walker._replace(sd=math.sqrt(squares / self.rng.chisquare(errors)))
        self.walker = walker
        return self.c

    def item_facets(self) -> ItemFacets:
        """Those of the optima as they are now."""
        T, n = self.c.shape
        facets = FacetRates(np.zeros((n, T * n)), n * np.arange(T), np.full(T, n), np.ones(T, bool))
        _write_facets(self.walker, facets)
        yield np.arange(n), facets


@compiled
def visit(
    rng: Rng, walker: Walker, draw: Ints, laws: Laws, log_normalisers: Floats, steps: int
) -> Floats:
    """(steps, n) The vertices of a chain over one objective and its law, which is number `draw[0]`.

    Here `laws` has a precision for each law.
    """
    etas, rhos, precisions = laws
    z = walker.c[0]

    def log_density(s: int) -> float:
        total = log_normalisers[s] + dot(etas[s], z)
        for i, row in enumerate(precisions[s]):
            total -= z[i] * dot(row, z) / 2
        return total

    path = np.empty((steps, len(z)))
    for step in range(steps):
        other = int(rng.random() * len(etas))
        if log_density(draw[0]) - log_density(other) < rng.standard_exponential():
            draw[0] = other
        s = draw[0]
        _sweep(rng, walker, (etas[s:], rhos[s:], precisions[s]))
        for i in range(len(z)):
            path[step, i] = walker.vertex[0, i]
    return path


@compiled_in_place
def _sweep(rng: Rng, walker: Walker, laws: Laws) -> None:
    for t in range(len(walker.c)):
        _move_objective(rng, walker, t, move.law_at(laws, t))


@compiled_into_callers
def _move_objective(rng: Rng, walker: Walker, t: int, law: WeightedNormal) -> None:
    """Move objective t, and with it its optimum."""
    boxed, directions, _, _, c, side, vertex, basis = walker
    programs, m, n = boxed.rows.shape
    z = c[t]
    lift, _ = move.lift_up(rng, law, z)
    stand_at(boxed, t, side[t], z, basis)
    misfit = _misfit(walker, t)
    for k in range(n + m):
        direction = k if k < n else k + t % programs * m
        line = move.line_along(law, z, directions, direction)
        if not line.sd or (k >= n and boxed.high[t, k] == np.inf):
            continue

        # The bracket of angles shrinks towards 0, where the ellipse passes through z.
        partner = line.sd * rng.standard_normal()
        level = move.log_weight(law, lift) - misfit - rng.standard_exponential()
        angle = right = 2 * math.pi * rng.random()
        left = right - 2 * math.pi
        step = 0.0
        for shrinks in range(MOST_SHRINKS + 1):
            wanted = line.mean * (1 - math.cos(angle)) + partner * math.sin(angle)
            if add_to_objective(basis, k, wanted - step) or misfit == np.inf:
                # An objective with no optimum would have shown as a decision at a distant bound.
                misfit = _misfit(walker, t) if optimise(boxed, t, side[t], basis) else np.inf
            step = wanted
            if move.log_weight(law, move.after_step(lift, line, step)) - misfit >= level:
                break
            left, right = (angle, right) if angle < 0 else (left, angle)
            angle = left + (right - left) * rng.random() if shrinks < MOST_SHRINKS - 1 else 0.0
        lift = move.after_step(lift, line, step)
        move.add_row(directions, direction, step, z)
    move.put_down(law, z)
    for i in range(n):
        vertex[t, i] = basis.value[i]


@compiled_into_callers
def _misfit(walker: Walker, t: int) -> float:
    """Minus the log density of observation t around the basis's vertex, up to a constant."""
    return 0.5 / walker.sd**2 * squared_distance(walker.boxed, t, walker.x[t], walker.basis)


@compiled_in_place
def _write_facets(walker: Walker, facets: FacetRates) -> None:
    """The n facets of each basis's cone. At a degenerate vertex that is only a part, so none."""
    tableau, order, value = walker.basis
    rows, lows, highs = walker.boxed
    _, m, n = rows.shape
    for t, side in enumerate(walker.side):
        stand_at(walker.boxed, t, side, walker.c[t], walker.basis)
        for k in order[:m]:
            if min(value[k] - lows[t, k], highs[t, k] - value[k]) <= 1e-9 * (1 + abs(value[k])):
                facets.is_listed[t] = False
        for q, k in enumerate(order[m + 1 :]):
            sign = side[k] * (lows[t, k] < highs[t, k])
            if k < n:
                facets.rates[k, t * n + q] = sign
            for j in range(m):
                if order[j] < n and abs(tableau[j, q]) > PIVOT_TOLERANCE:
                    facets.rates[order[j], t * n + q] = -sign * tableau[j, q]
