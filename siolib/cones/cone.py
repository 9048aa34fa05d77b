"""The normal cone at a decision: every objective to maximise under which it is optimal."""

from functools import cached_property

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.compute import compiled, compiled_inline
from siolib.solvers.matrices import Constraints
from siolib.solvers.multipliers import reachable, two_sided

RANK_TOLERANCE = 1e-10
TIE_TOLERANCE = 1e-9  # a unit objective this close to the cone counts as inside
MOST_FACETS = 5000


class Cone:
    """Non-negative combinations of rays, plus any combination of lines (Proposition 1).

    Attributes
    ----------
    lineality : ndarray of shape (l, n)
        An orthonormal basis of the largest subspace within the cone: its lines.
    rays : ndarray of shape (k, n)
        Unit vectors orthogonal to the lines. The first `rank` are a basis of them.
    normals : ndarray of shape (k, n)
        The rays before they were projected off the lines, and so often sparse.
    axes : ndarray of shape (rank, n)
        That basis after Gram-Schmidt.
    tableau : ndarray of shape (rank, k - rank)
        The other rays in that basis. It is empty unless the vertex is degenerate.
    interior : ndarray
        The items at neither bound.
    """

    tableau: Floats = np.empty((0, 0))

    def __init__(self, rays: Floats, lines: Floats, interior: Ints) -> None:
        """The lines must be orthonormal."""
        self.interior = interior
        self.lineality = lines
        self._factorise(rays)
        # Opposed inequalities are an equality in disguise.
        if self.tableau.size and (hidden := two_sided(self.tableau)).any():
            self.lineality, _ = independent(np.vstack([self.lineality, unit(self.normals[hidden])]))
            self._factorise(self.normals[~hidden])

    @classmethod
    def at(cls, constraints: Constraints, active: Bools, lines: Floats | None = None) -> "Cone":
        """The cone of the active constraints: a mask over rows, lower bounds and upper bounds.

        Cones with the same equalities and fixed items can share `lines`, their `lineality_basis`.
        """
        m, n = constraints.A_ub.shape
        rows, lower, upper = np.split(active, [m, m + n])
        sides = -_axes(lower & ~upper), _axes(upper & ~lower)
        # Alternating the two sides steadies the log score, which takes the rays in order.
        turn = np.concatenate([(np.arange(len(side)) + 0.5) / max(len(side), 1) for side in sides])
        rays = np.vstack([np.vstack(sides)[turn.argsort(kind="stable")], constraints.A_ub[rows]])
        lines = lineality_basis(constraints.A_eq, lower & upper) if lines is None else lines
        return cls(rays, lines, np.flatnonzero(~(lower | upper)))

    def _factorise(self, normals: Floats) -> None:
        rays = normals = unit(normals)
        for _ in range(2):  # what one projection leaves is not small beside a short ray
            rays = rays - rays @ self.lineality.T @ self.lineality
        length = np.linalg.norm(rays, axis=1, keepdims=True)
        left = length[:, 0] > RANK_TOLERANCE
        rays = rays[left] / length[left]
        self.axes, order = independent(rays)
        self.rank = len(self.axes)
        self.rays = rays[order]
        self.normals = (normals[left] / length[left])[order]
        self.tableau = np.empty((self.rank, 0))
        vars(self).pop("inverse", None)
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
            inside &= np.linalg.norm(points @ self.face.T, axis=1) <= TIE_TOLERANCE
        return inside

    def facets(self, most: int = MOST_FACETS) -> Floats | None:
        """Unit inward normals, by the double description method; None if there are over `most`."""
        normals = unit(self.inverse)
        for j in range(self.rank, len(self.rays)):
            side = normals @ self.rays[j]
            misses = np.zeros((len(normals), 64 * (1 + j // 64)), bool)
            misses[:, :j] = np.abs(normals @ self.rays[:j].T) > RANK_TOLERANCE
            words = np.packbits(misses, axis=1).view(np.int64)
            cut, kept = _ridges(words, side, j - self.rank + 2, most)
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

    def within(self, n: int, columns: Ints) -> "Cone":
        """This cone among n items, of which it constrains only `columns`."""
        identity = np.eye(n)
        others = np.delete(identity, columns, axis=0)
        lines, _ = independent(np.vstack([others, self.lineality @ identity[columns]]))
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
    # Ties go to earlier vectors, the bounds, which keeps the basis sparse.
    preference = 1 - 1e-9 * np.arange(len(vectors))
    q, r, order = scipy.linalg.qr(
        vectors.T * preference, mode="economic", pivoting=True, check_finite=False
    )
    diagonal = r.diagonal()
    rank = np.count_nonzero(np.abs(diagonal) > RANK_TOLERANCE)
    return np.ascontiguousarray((q * np.sign(diagonal))[:, :rank].T), order


@compiled
def _ridges(misses: Ints, side: Floats, most_missed: int, most: int) -> Ints:
    """(2, ·) Facets on opposite sides that share a ridge: no third holds their common rays.

    `misses` has a bit for each ray that is off a facet. It stops once there are over `most`.
    """
    pairs = np.empty((2, most + 1), np.int64)
    count = 0
    for cut in range(len(side)):
        if side[cut] >= -RANK_TOLERANCE:
            continue
        near = [k for k in range(len(side)) if _missed(misses, cut, k, k) <= most_missed]
        for kept in near:
            if side[kept] > RANK_TOLERANCE and count <= most:
                missed = _missed(misses, cut, kept, kept)
                for k in near:
                    if k != cut and k != kept and _missed(misses, cut, kept, k) == missed:
                        break
                else:
                    pairs[0, count], pairs[1, count] = cut, kept
                    count += 1
    return pairs[:, :count]


@compiled_inline
def _missed(misses: Ints, a: int, b: int, c: int) -> int:
    """How many rays lie off any of three facets."""
    total = 0
    for word in range(misses.shape[1]):
        bits = misses[a, word] | misses[b, word] | misses[c, word]
        while bits:
            bits &= bits - 1
            total += 1
    return total
