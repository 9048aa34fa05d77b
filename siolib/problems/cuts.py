"""Cones that are known only through a solver.

If the solver's optimum y beats the decision x, then c·(x - y) >= 0 holds throughout x's cone, and
not at the c that was tried. That inequality is a *cut*, and x - y its inward normal.
"""

import time
from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import nnls

from siolib.base.arrays import Bools, Floats, Ints, Rng, first_alike, unit
from siolib.base.errors import InputError
from siolib.cones.cone import TIE_TOLERANCE, independent
from siolib.cones.solved import SolvedCone, SolvedCones, WithinCuts
from siolib.hidden.cuts import Pools
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.polyhedra import Polyhedra
from siolib.sampling.solved_probability import cone_probability
from siolib.solvers.matrices import Constraints, lengths

EXACT = 1e-6  # how far a solver may leave a quantity from its optimum
THINNEST = 1e-7  # the angle below which a cone has no interior
PROBE = 1e-6  # a step out of a cone that shows a tie
MOST_ROWS = 8
MOST_PLANES = 100  # for each item


@dataclass(frozen=True, eq=False)
class Solved(ForwardProblem):
    """A forward problem that can be solved, but has no list of the constraints at a vertex."""

    @abstractmethod
    def rivals(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        """For each row of gains, an optimum of that problem, in which that x is feasible.

        Where it is unbounded, this is x plus a direction that gains for ever.
        """

    @property
    @abstractmethod
    def kinds(self) -> Ints:
        """(T,) The first problem that is the same."""

    @property
    @abstractmethod
    def compact(self) -> Constraints:
        """The constraints that are known. They may allow more than the solver does."""

    def cones(self, located: Located) -> "Oracle":
        return Oracle(self, located)


class Oracle(SolvedCones):
    """The cones of T decisions. Methods that take `rows` work on several of them at once."""

    def __init__(self, programs: Solved, located: Located) -> None:
        super().__init__(programs.compact, located.active, programs.names)
        self.programs, self.x = programs, located.x
        self.is_quick_and_binary = programs.is_quick and bool(
            np.isin(programs.bounds, (0, 1)).all()
        )
        self._exact = EXACT * ((min(np.abs(self.x).max(), 1.0) or 1.0) + 0.1 * np.abs(self.x))
        if isinstance(programs, Polyhedra):  # one whole unit is no rounding error, even in millions
            self._exact[programs.integrality & (self._exact > 0.5)] = 0.5

    def differences(self, rows: Ints, gains: Floats) -> Floats:
        """Each decision less the solver's optimum, without rounding error."""
        found = (x := self.x[rows]) - self.programs.rivals(rows, gains, x)
        return found * (np.abs(found) > self._exact[rows])

    def cuts(self, rows: Ints, gains: Floats) -> tuple[Ints, Floats]:
        """Which gains lie outside their closed cones, and a unit cut for each."""
        normals = self.differences(rows, gains)
        other = np.flatnonzero(normals.any(axis=1))
        terms = unit(normals[other]) * unit(gains[other])
        beaten = other[terms.sum(axis=1) < -TIE_TOLERANCE * (np.abs(terms).sum(axis=1) + 1e-3)]
        return beaten, unit(normals[beaten])

    @cached_property
    def inside(self) -> Floats:
        """(T, n) A unit gain under which each decision is the only optimum, or NaN if none is."""
        rng, leaders = np.random.default_rng(0), np.flatnonzero(self.leads)
        # This is right for every 0/1 decision, and its uneven sizes make no ties.
        found = unit(np.where(self.x > 0.5, 1.0, -1.0) * rng.uniform(1, 2, self.x.shape))
        normals = self.differences(leaders, found[leaders])
        for t, normal in zip(leaders.tolist(), normals, strict=True):
            if normal.any():
                found[t] = self._by_cutting_planes(rng, t, unit(normal))
        return found[self.leader]

    def _by_cutting_planes(self, rng: Rng, t: int, normal: Floats) -> Floats | float:
        """Try the gain that is deepest inside the cuts so far, until it holds or none is left."""
        cuts, target = normal[None], np.eye(1, self.n + 1, self.n)[0]
        for _ in range(MOST_PLANES * self.n):
            # That gain points at the nearest point of the cuts' convex hull.
            weights, _ = nnls(np.vstack([cuts.T, np.ones(len(cuts))]), target, maxiter=10**5)
            nearest: Floats = weights @ cuts / weights.sum()
            if (depth := float(np.linalg.norm(nearest))) < THINNEST:
                break
            jitter = unit(rng.standard_normal(nearest.shape))  # against ties
            gain = unit(nearest / depth + jitter * depth / 2)
            if not (normal := self.differences(np.array([t]), gain[None])).any():
                return gain
            cuts = np.vstack([cuts, unit(normal)])
        return np.nan

    @cached_property
    def ways(self) -> Floats:
        """(T, ·, n) Directions in which a cone is long: its inside, and its tightest rows."""
        found = np.empty((len(self.x), 1 + min(self.constraints.row_count, MOST_ROWS), self.n))
        for t in np.flatnonzero(self.leads).tolist():
            A_ub, b_ub, A_eq, b_eq, *_ = self.constraints.take(t).densified()
            A, b = np.vstack([A_eq, A_ub]), np.append(b_eq, b_ub)
            slack = (b - A @ self.x[t]) / lengths(A)
            found[t] = [self.inside[t], *unit(A[np.argsort(slack)[:MOST_ROWS]])]
        return found[self.leader]

    def explainable(self) -> Bools:
        return ~np.isnan(self.inside[:, 0])

    def seconds_per_solve(self) -> float:
        rng = np.random.default_rng(0)
        for turn, count in enumerate((1, 1, 10, 100)):  # the first may compile
            rows, start = rng.integers(len(self.x), size=count), time.perf_counter()
            self.differences(rows, unit(rng.standard_normal((count, self.n)) + self.x[rows]))
            if (seconds := time.perf_counter() - start) > 0.02 and turn:
                break
        return seconds / count

    def start(self, rng: Rng) -> WithinCuts:
        return Pools(self, rng)

    @cached_property
    def leader(self) -> Ints:
        return first_alike(zip(self.programs.kinds, map(np.ndarray.tobytes, self.x), strict=True))

    @cached_property
    def simple(self) -> Bools:
        return np.zeros(len(self.x), dtype=bool)

    @property
    def outcomes(self) -> int:
        return len(np.unique(self.x, axis=0))

    @property
    def has_one_program(self) -> bool:
        return not self.programs.kinds.any()

    @property
    def has_one_matrix(self) -> bool:
        """Here the right-hand sides shape the cones too."""
        return self.has_one_program

    def hold_in_any_units(self, points: Floats) -> Bools:
        rows = np.arange(len(points))
        return ~np.isin(rows, self.cuts(rows, points)[0])

    def hold(self, points: Floats, margin: float = 0.0) -> Bools:
        if margin:
            raise InputError(
                "A margin is measured against a cone's facets, and these cones are known only "
                "through a solver. margin=0 needs no facets."
            )
        return self.hold_in_any_units(points)

    def ways_up(self, t: int, points: Floats) -> Floats:
        ways, asked = np.zeros(points.shape), np.flatnonzero(points.any(axis=1))
        beaten, cuts = self.cuts(np.full(len(asked), t), points[asked])
        ways[asked[beaten]] = -cuts
        return ways

    def cone(self, t: int) -> "OracleCone":
        return OracleCone(self, int(t), np.eye(self.n))


class OracleCone(SolvedCone):
    """Decision t's cone, for gains that `embedding` takes to its own items."""

    def __init__(self, oracle: Oracle, t: int, embedding: Floats) -> None:
        self._oracle, self._t, self._embedding = oracle, t, embedding

    @property
    def inside(self) -> Floats:
        return self._embedding @ self._oracle.inside[self._t]

    def contains(self, points: Floats) -> Bools:
        return np.count_nonzero(self._oracle.ways_up(self._t, points @ self._embedding), 1) == 0

    def facets(self, most: int = 0) -> None:
        return None

    def within(self, n: int, columns: Ints) -> "OracleCone":
        return OracleCone(self._oracle, self._t, np.eye(n)[:, columns] @ self._embedding)

    def facets_towards(self, points: Floats) -> Floats:
        """The distinct walls between the inside and those points that lie outside."""
        oracle, points = self._oracle, points @ self._embedding
        beaten, cuts = oracle.cuts(rows := np.full(len(points), self._t), points)
        found = oracle.facets(rows[beaten], oracle.inside[rows[beaten]], points[beaten], cuts)
        return np.unique(found, axis=0) @ self._embedding.T

    def some_facets(self) -> Floats:
        """Those that a change of one coefficient meets first."""
        axes = self._embedding.T
        return self.facets_towards(np.vstack([axes, -axes]) + 0.01 * self.inside)

    def cut(self, c: Floats) -> Floats:
        found = self.facets_towards((c - PROBE * self.inside)[None])
        return found[0] if len(found) else c

    def estimate(self, rng: Rng, law: Any, target: float) -> tuple[float, float]:
        return cone_probability(rng, self, law, target)

    @cached_property
    def lineality(self) -> Floats:  # type: ignore[override]
        """What no feasible point changes. A random gain finds any change that is still unseen."""
        rng, rows, (size, n) = np.random.default_rng(0), np.full(2, self._t), self._embedding.shape
        span = np.empty((0, n))
        while len(span) < n:
            gain = unit(rng.standard_normal((1, n)) @ (np.eye(n) - span.T @ span))[0]
            if not len(cuts := self._oracle.cuts(rows, np.array([gain, -gain]))[1]):
                break
            span = independent(np.vstack([span, cuts]))[0]
        span = span @ self._embedding.T
        return np.linalg.svd(span)[2][len(span) :] if len(span) else np.eye(size)
