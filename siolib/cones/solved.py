"""Cones that are known only through a solver.

If the solver's optimum y beats the decision x, then c·(x - y) >= 0 holds throughout x's cone, and
not at the c that was tried. That inequality is a *cut*, and x - y its inward normal.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import nnls

from siolib.base.arrays import Bools, Floats, Ints, Rng, first_alike, unit
from siolib.base.errors import InputError
from siolib.cones.batch import Cones
from siolib.cones.cone import TIE_TOLERANCE, Cone, independent

THINNEST = 1e-7  # the angle below which a cone has no interior
MOST_PLANES = 100  # for each item


@dataclass(eq=False)
class SolvedCones(Cones):
    """The cones of T decisions. Methods that take `rows` work on several of them at once.

    Parameters
    ----------
    constraints, active, names
        As for `Cones`. The constraints may allow more than the solver does.
    x : ndarray of shape (T, n)
        The decisions.
    differences : callable
        From `rows` and a gain for each: those decisions less the solver's optima, with exact zeros.
    kinds : ndarray of shape (T,)
        The first program that is the same.
    is_quick_and_binary : bool
        Are all items 0 or 1, under a compiled solver?
    """

    x: Floats
    differences: Callable[[Ints, Floats], Floats]
    kinds: Ints
    is_quick_and_binary: bool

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
        rng = np.random.default_rng(0)
        leaders = np.flatnonzero(self.leads)
        # This is right for every 0/1 decision, and its uneven sizes make no ties.
        gains = unit(np.where(self.x > 0.5, 1.0, -1.0) * rng.uniform(1, 2, self.x.shape))
        for t, normal in zip(
            leaders.tolist(), self.differences(leaders, gains[leaders]), strict=True
        ):
            if normal.any():
                gains[t] = self._by_cutting_planes(rng, t, unit(normal))
        return gains[self.leader]

    def _by_cutting_planes(self, rng: Rng, t: int, normal: Floats) -> Floats | float:
        """Try the gain that is deepest inside the cuts so far, until it holds or none is left."""
        cuts = normal[None]
        target = np.eye(1, self.n + 1, self.n)[0]
        for _ in range(MOST_PLANES * self.n):
            # That gain points at the nearest point of the cuts' convex hull.
            weights, _ = nnls(np.vstack([cuts.T, np.ones(len(cuts))]), target, maxiter=10**5)
            nearest: Floats = weights @ cuts / weights.sum()
            depth = np.linalg.norm(nearest)
            if depth < THINNEST:
                break
            jitter = unit(rng.standard_normal(nearest.shape))  # against ties
            gain = unit(nearest / depth + jitter * depth / 2)
            normal = self.differences(np.array([t]), gain[None])
            if not normal.any():
                return gain
            cuts = np.vstack([cuts, unit(normal)])
        return np.nan

    def seconds_per_solve(self) -> float:
        rng = np.random.default_rng(0)
        for turn, count in enumerate((1, 1, 10, 100)):  # the first may compile
            rows = rng.integers(len(self.x), size=count)
            start = time.perf_counter()
            self.differences(rows, unit(rng.normal(self.x[rows])))
            seconds = time.perf_counter() - start
            if turn and seconds > 0.02:
                break
        return seconds / count

    @cached_property
    def leader(self) -> Ints:
        return first_alike(zip(self.kinds, map(np.ndarray.tobytes, self.x), strict=True))

    @cached_property
    def simple(self) -> Bools:
        return np.zeros(len(self.x), dtype=bool)

    @property
    def outcomes(self) -> int:
        return len(np.unique(self.x, axis=0))

    @property
    def has_one_program(self) -> bool:
        return not self.kinds.any()

    @property
    def has_one_matrix(self) -> bool:
        """Here the right-hand sides shape the cones too."""
        return self.has_one_program

    def hold(self, points: Floats, margin: float = 0.0) -> Bools:
        if margin:
            raise InputError(
                "A margin is measured against a cone's facets, and these cones are known only "
                "through a solver. margin=0 needs no facets."
            )
        rows = np.arange(len(points))
        return ~np.isin(rows, self.cuts(rows, points)[0])

    def cone(self, t: int) -> "SolvedCone":
        return SolvedCone(self, t, np.eye(self.n))


@dataclass(eq=False)
class SolvedCone(Cone):
    """Decision t's cone, for gains that `embedding` takes to its own items.

    It has no rays, and its `facets` are None.
    """

    cones: SolvedCones
    t: int
    embedding: Floats

    @property
    def inside(self) -> Floats:
        return self.embedding @ self.cones.inside[self.t]

    def contains(self, points: Floats) -> Bools:
        beaten, _ = self._cuts(points @ self.embedding)
        return np.bincount(beaten, minlength=len(points)) == 0

    def facets(self, most: int = 0) -> None:
        return None

    def within(self, n: int, columns: Ints) -> "SolvedCone":
        return SolvedCone(self.cones, self.t, np.eye(n)[:, columns] @ self.embedding)

    def facets_towards(self, points: Floats) -> Floats:
        """The distinct facets between the inside and those points that lie outside."""
        _, facets = self.cones.facets_towards(np.full(len(points), self.t), points @ self.embedding)
        return np.unique(facets, axis=0) @ self.embedding.T

    def some_facets(self) -> Floats:
        """Those that a change of one coefficient meets first, as unit inward normals.

        There are none if every objective gives the decision.
        """
        axes = self.embedding.T
        return self.facets_towards(np.vstack([axes, -axes]) + 0.01 * self.inside)

    @cached_property
    def lineality(self) -> Floats:  # type: ignore[override]
        """What no feasible point changes. A random gain finds any change that is still unseen."""
        rng = np.random.default_rng(0)
        n = self.cones.n
        span = np.empty((0, n))
        while len(span) < n:
            gain = unit(rng.standard_normal((1, n)) @ (np.eye(n) - span.T @ span))
            _, cuts = self._cuts(np.vstack([gain, -gain]))
            if not len(cuts):
                break
            span, _ = independent(np.vstack([span, cuts]))
        return null_space(span @ self.embedding.T).T

    def _cuts(self, gains: Floats) -> tuple[Ints, Floats]:
        return self.cones.cuts(np.full(len(gains), self.t), gains)
