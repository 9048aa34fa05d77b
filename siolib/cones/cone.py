"""The normal cone at a decision: every objective to maximise under which it is optimal."""

from functools import cached_property

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.compute import compiled
from siolib.base.errors import InputError
from siolib.solvers.matrices import Constraints
from siolib.solvers.multipliers import reachable, two_sided

RANK_TOLERANCE = 1e-10
TIE_TOLERANCE = 1e-9  # a unit objective this close to the cone counts as inside
MOST_FACETS = 5000


class Cone:
    """Non-negative combinations of rays, plus any combination of lines (Proposition 1).

    Attributes:
        lineality: (l, n) an orthonormal basis of the largest subspace within the cone.
        rays: (k, n) unit vectors orthogonal to the lines. The first `rank` are a basis of them.
        normals: (k, n) the rays before they were projected off the lines, and so often sparse.
        axes: (rank, n) that basis after Gram-Schmidt.
        tableau: (rank, k - rank) the other rays in that basis; empty unless degenerate.
        interior: The items at neither bound.
    """

    def __init__(
        self, rays: Floats, lines: Floats, interior: Ints, *, orthonormal: bool = False
    ) -> None:
        """`orthonormal` says that the lines already are."""
        self.interior = interior
        self.lineality = lines if orthonormal else independent(unit(lines))[0]
        self._factorise(unit(rays))
        # Opposed inequalities are an equality in disguise.
        if self.tableau.size and (hidden := two_sided(self.tableau)).any():
            self.lineality = np.vstack([self.lineality, independent(self.rays[hidden])[0]])
            self._factorise(self.normals[~hidden])

    @classmethod
    def at(cls, constraints: Constraints, active: Bools, lines: Floats | None = None) -> "Cone":
        """The cone of the active constraints: a mask over rows, lower bounds and upper bounds.

        Cones with the same equalities and fixed items can share their `line_basis`, as `lines`.
        """
        m, n = constraints.A_ub.shape
        rows, lower, upper = active[:m], active[m : m + n], active[m + n :]
        sides = -_axes(lower & ~upper), _axes(upper & ~lower)
        # Alternating the two sides steadies the log score, which takes the rays in order.
        turn = np.concatenate([(np.arange(len(side)) + 0.5) / max(len(side), 1) for side in sides])
        rays = [np.concatenate(sides)[np.argsort(turn, kind="stable")], constraints.A_ub[rows]]
        lines = lineality_basis(constraints.A_eq, lower & upper) if lines is None else lines
        return cls(np.concatenate(rays), lines, np.flatnonzero(~(lower | upper)), orthonormal=True)

    def _factorise(self, normals: Floats) -> None:
        rays = normals
        if len(self.lineality):
            rays = normals - normals @ self.lineality.T @ self.lineality
            left = (length := np.linalg.norm(rays, axis=1)) > RANK_TOLERANCE
            rays, normals = rays[left] / length[left, None], normals[left] / length[left, None]
        self.axes, order = independent(rays)
        self.rays, self.normals, self.rank = rays[order], normals[order], len(self.axes)
        self.tableau = np.empty((self.rank, 0))
        self.__dict__.pop("inverse", None)
        if len(rays) > self.rank:
            self.tableau = self.inverse @ self.rays[self.rank :].T

    @cached_property
    def inverse(self) -> Floats:
        """(rank, n): maps a point to its coordinates in the basis."""
        return np.linalg.solve(self.axes @ self.rays[: self.rank].T, self.axes).astype(float)

    @property
    def inside(self) -> Floats:
        """A point in its relative interior."""
        return self.rays.sum(axis=0)

    @property
    def is_solid(self) -> bool:
        """Does the cone have an interior? It does exactly when the decision is a vertex."""
        return self.rank + len(self.lineality) == self.rays.shape[1]

    def contains(self, points: Floats) -> Bools:
        """For unit points (S, n): which lie in the closed cone?"""
        allowance = TIE_TOLERANCE * np.linalg.norm(self.inverse, axis=1)
        if self.tableau.size:
            inside = reachable(self.tableau, points @ self.inverse.T + allowance)
        else:
            inside = np.all(self.inverse @ points.T >= -allowance[:, None], axis=0)
        if not self.is_solid:
            span = np.vstack([self.lineality, self.axes])
            inside &= np.linalg.norm(points - points @ span.T @ span, axis=1) <= TIE_TOLERANCE
        return inside

    def margins(self, points: Floats) -> Floats:
        """For unit points (S, n): the least v·c over the unit inward facet normals v.

        A flat cone has no interior, so no point has a positive margin in it.
        """
        if (facets := self.facets(MOST_FACETS)) is None:
            raise InputError(
                f"Its cone has more than {MOST_FACETS:,} facets, too many to measure "
                "a margin against. margin=0 needs no facets."
            )
        least = (points @ facets.T).min(axis=1, initial=np.inf)
        if self.is_solid:
            return least
        span = np.vstack([self.lineality, self.axes])
        return np.minimum(least, -np.linalg.norm(points - points @ span.T @ span, axis=1))

    def facets(self, most: int = MOST_FACETS) -> Floats | None:
        """Unit inward normals, by the double description method; None if there are over `most`."""
        normals = unit(self.inverse)
        for j in range(self.rank, len(self.rays)):
            side = normals @ self.rays[j]
            touches = np.abs(normals @ self.rays[:j].T) <= RANK_TOLERANCE
            cut, kept = _ridges(touches, side, self.rank, most)
            keep = side >= -RANK_TOLERANCE
            if not keep.all() and len(cut) + keep.sum() > most:
                return None
            new = side[kept, None] * normals[cut] - side[cut, None] * normals[kept]
            normals = np.concatenate([normals[keep], unit(new)])
        return normals

    @property
    def face(self) -> Floats:
        """(f, n) An orthonormal basis of the decision's face, across which the cone is flat."""
        return scipy.linalg.null_space(np.vstack([self.lineality, self.axes])).T

    def walls(self, most: int) -> Floats | None:
        """The `facets`, and two opposed ones for each direction in which the cone is flat."""
        facets = self.facets(most)
        return facets if facets is None or self.is_solid else np.r_[facets, self.face, -self.face]

    def within(self, n: int, columns: Ints) -> "Cone":
        """This cone among n items, of which it constrains only `columns`."""
        identity = np.eye(n)
        others = np.delete(identity, columns, axis=0)
        lines = np.vstack([others, self.lineality @ identity[columns]])
        return Cone(self.rays @ identity[columns], lines, columns[self.interior])


def lineality_basis(A_eq: Floats, fixed: Bools) -> Floats:
    """An orthonormal basis of what equalities and fixed items hold constant."""
    return np.vstack([_axes(fixed), independent(unit(A_eq) * ~fixed)[0]])


def _axes(items: Bools) -> Floats:
    return (np.flatnonzero(items)[:, None] == np.arange(len(items))).astype(float)


def reaches(margins: Floats, least: Floats | float) -> Bools:
    """margins >= least, up to a rounding error that never lets a tie reach a positive margin."""
    allowance = np.where(least > 0, np.minimum(TIE_TOLERANCE, least / 2), TIE_TOLERANCE)
    return margins >= least - allowance


def independent(vectors: Floats) -> tuple[Floats, Ints]:
    """An orthonormal basis of unit vectors' span, and their order with independent ones first."""
    if not len(vectors):
        return vectors, np.arange(0)
    # Ties go to earlier vectors, the bounds, which keeps the basis sparse.
    preference = 1 - 1e-9 * np.arange(len(vectors))
    q, r, order = scipy.linalg.qr(
        vectors.T * preference, mode="economic", pivoting=True, check_finite=False
    )
    diagonal = r.diagonal()
    rank = np.count_nonzero(np.abs(diagonal) > RANK_TOLERANCE)
    return np.ascontiguousarray((q * np.sign(diagonal))[:, :rank].T), order


@compiled
def _ridges(touches: Bools, side: Floats, rank: int, most: int) -> Ints:
    """(2, ·) Facets on opposite sides that share a ridge: no third holds their common rays.

    It stops once there are over `most`.
    """
    count, rays = touches.shape
    pairs, found, shared = np.empty((2, most + 1), np.int64), 0, np.empty(count, np.int64)
    close = np.empty(count, np.int64)
    for cut in range(count):
        if side[cut] >= -RANK_TOLERANCE:
            continue
        near = 0
        for k in range(count):
            total = 0
            for ray in range(rays):
                total += touches[cut, ray] & touches[k, ray]
            if total >= rank - 2:
                close[near], shared[k], near = k, total, near + 1
        for kept in close[:near]:
            if side[kept] > RANK_TOLERANCE and found <= most:
                holders = 0
                for k in close[:near]:
                    total = 0
                    for ray in range(rays):
                        total += touches[cut, ray] & touches[kept, ray] & touches[k, ray]
                    if (holders := holders + (total == shared[kept])) > 2:
                        break
                if holders == 2:
                    pairs[0, found], pairs[1, found], found = cut, kept, found + 1
    return pairs[:, :found]
