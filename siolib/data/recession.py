"""Directions of recession: changes to the coefficients that make no decision less likely.

The coefficients θ are the items', then the features', and then each context's for every item. They
add X_t θ to the objective of decision t. A direction d recedes when X_t d lies in decision t's cone
for every t, which is separation in a probit model. Such directions form a cone, and a
combination of coefficients is identified exactly when it is zero on that cone.

Each facet v of a decision gives the row v·X_t d >= 0. A few rows usually leave only d = 0, so they
are added in rounds, for as long as the answer so far breaks any.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.linalg import splu

from siolib.base.arrays import Floats, Ints, unit
from siolib.cones.batch import Cones
from siolib.cones.facets import sparse_normals
from siolib.data.decisions import Decisions
from siolib.solvers.matrices import Matrix, even_columns, lengths, scaled

MORE_FACETS = 200  # than items. A cone with more is not listed, and gives one cut at a time
DECISIONS_SAMPLED, MOST_PARTS = 100, 100
FIRST_ROWS, MOST_ROUNDS = 300, 200
TOLERANCE = 1e-7
SINGULAR = 1e-12  # an eigenvalue of the rows' Gram matrix, as a share of its largest entry


class Recession(NamedTuple):
    """Random directions (k,) stand for whole subspaces: what is zero on one is zero on all."""

    free: Floats  # changes no decision's probability, either way
    open: Floats  # in the span of the cone
    way: Floats  # in the cone, and strictly inside every row that any direction is
    binding: Matrix  # the rows that no direction is strictly inside, which are what is identified
    scales: Floats  # all of these are for θ / scales
    is_separated: bool  # does one θ explain every decision?


def shifts(theta: Floats, features: Floats, context: Floats, columns: Ints | slice) -> Floats:
    """X_t θ for the items in `columns`: (T, n), or (1, n) without covariates."""
    p, q = features.shape[-1], context.shape[-1]
    n = (len(theta) - p) // (1 + q)
    items, slopes, by_context = np.split(theta, [n, n + p])
    if not p + q:
        return items[None, columns]
    return (items + context @ by_context.reshape(q, n))[:, columns] + features @ slopes


def null_part(rows: Matrix, vectors: Floats) -> Floats:
    """The part of each column of `vectors` on which all rows are zero, by inverse iteration."""
    gram = rows.T @ rows
    damping = SINGULAR * max(gram.diagonal().max(), 1.0)
    solve = splu(sparse.csc_array(gram / damping + sparse.eye_array(len(vectors)))).solve
    return solve(solve(solve(vectors)))


def recession(data: Decisions, null_space: Floats, intercepts: bool) -> Recession:
    """Leaving out the `unseen` directions, along which every θ may move, and absent intercepts."""
    design, rng = Design(data, intercepts), np.random.default_rng(0)
    k, n = len(design.scales), len(data.items)
    blocks = np.delete(np.arange(k), slice(n, n + design.features.shape[1]))
    hidden = sparse.kron(sparse.eye_array(len(blocks) // n), unit(null_space / design.units))
    hidden = sparse.csr_array(hidden @ sparse.eye_array(k, format="csr")[blocks])
    hidden = sparse.vstack([hidden, sparse.eye_array(0 if intercepts else n, k)])
    rows, new = sparse.csr_array((0, k)), design.first_rows
    for _ in range(MOST_ROUNDS):
        most = max(FIRST_ROWS, 4 * k, rows.shape[0])
        rows = sparse.vstack([rows, new[rng.permutation(new.shape[0])[:most]]], format="csr")
        way = _furthest_inside(rows)
        binding, random = rows[rows @ way < 0.5], rng.standard_normal(k)
        free, open_ = (
            _cleared(null_part(sparse.vstack([A, hidden]), random)) for A in (rows, binding)
        )
        way = way if binding.shape[0] < rows.shape[0] else np.zeros(k)
        step = unit(open_) / 2  # the rows that `way` is inside have a slack of 1 or more
        new = design.broken_rows([way + step, way - step, free, -free], most, rng)
        if not new.shape[0]:
            break
    way = way + step if way.any() else way
    return Recession(free, open_, way, binding, design.scales, not binding.shape[0])


def _cleared(direction: Floats) -> Floats:
    return direction if np.abs(direction).max() > 1e-4 else np.zeros_like(direction)


def _furthest_inside(rows: Matrix) -> Floats:
    """A d with rows @ d >= 0, and >= 1 in every row where any such d is positive.

    It is the dual of the LP that gives as many rows as it can a weight of 1 or more in a zero sum.
    """
    count, k = rows.shape
    if not count:
        return np.zeros(k)
    costs, bounds = np.repeat([-1, 0], count), np.repeat([(0, 1), (0, np.inf)], count, axis=0)
    best = linprog(costs, A_eq=sparse.vstack([rows, rows]).T, b_eq=np.zeros(k), bounds=bounds)
    return -best.eqlin.marginals if best.success else np.zeros(k)


class Design:
    """The decisions' facets as rows, for coefficients in units that make them alike in size."""

    def __init__(self, data: Decisions, intercepts: bool) -> None:
        self._intercepts = intercepts
        (_, features, _), (_, self.context, _) = data.covariates
        self.features = (features * data.problem.varies[..., None]).mT  # (T, p, n)
        self._cones: Cones = data._cones
        self._listed: dict[int, Matrix | None] = {}
        distinct = np.flatnonzero(self._cones.leads | bool(data.covariates.labels))
        count = min(-(-len(distinct) // DECISIONS_SAMPLED), MOST_PARTS)
        self._parts = [distinct[j::count] for j in range(count)]
        normals, owners = self._facets(self._parts[0], [])
        self.units = even_columns(normals[np.diff(normals.indptr) > 1])
        sizes = _sizes(self.features / self.units, (0, 2)), _sizes(self.context, 0)
        by_context = np.outer(1 / sizes[1], self.units).ravel()
        self.scales = np.concatenate([self.units, 1 / sizes[0], by_context])
        self.first_rows = self._rows(normals, owners)

    def broken_rows(self, directions: list[Floats], most: int, rng: np.random.Generator) -> Matrix:
        """Rows on which any of these is negative. The search ends once it has `most`."""
        (T, _, n), points = self.features.shape, []
        for d in directions:
            if size := np.linalg.norm(d):
                c = shifts(d * self.scales, self.features.mT, self.context, slice(n))
                points.append((np.broadcast_to(c, (T, n)), size))
        found = [sparse.csr_array((0, len(self.scales)))]
        for j in rng.permutation(len(self._parts)) if points else ():
            normals, owners = self._facets(self._parts[j], [c for c, _ in points])
            normals = scaled(normals, lengths(scaled(normals, columns=self.units)))
            facet = np.arange(len(owners)).repeat(np.diff(normals.indptr))
            broken = np.zeros(len(owners), dtype=bool)
            for c, size in points:
                terms = normals.data * c[owners[facet], normals.indices]
                broken |= np.bincount(facet, terms, len(owners)) < -TOLERANCE * size
            found.append(self._rows(normals[broken], owners[broken]))
            if sum(rows.shape[0] for rows in found) >= most:
                break
        return sparse.vstack(found, format="csr")

    def _rows(self, normals: Matrix, owners: Ints) -> Matrix:
        facet = np.arange(len(owners)).repeat(np.diff(normals.indptr))
        terms = normals.data * self.features[owners[facet], :, normals.indices].T
        slopes = [np.bincount(facet, own, len(owners))[:, None] for own in terms]
        by_context = [normals.multiply(own[:, None]) for own in self.context[owners].T]
        parts = self._intercepts * normals, *map(sparse.csr_array, slopes), *by_context
        rows = sparse.hstack(parts, format="csr")
        rows = scaled(rows, columns=self.scales)
        return scaled(rows, lengths(rows))

    def _facets(self, decisions: Ints, points: list[Floats]) -> tuple[Matrix, Ints]:
        """Inward normals, and the decision of each."""
        found = [(sparse.csr_array((0, self._cones.n)), decisions[:0])]
        found += self._each(decisions, points)
        normals, owners = zip(*found, strict=True)
        return sparse.vstack(normals, format="csr"), np.concatenate(owners)

    def _each(self, decisions: Ints, points: list[Floats]) -> Iterator[tuple[Matrix, Ints]]:
        cones = self._cones
        among = np.bincount(decisions, minlength=len(cones.active)) > 0
        for batch in cones.bases(among & cones.simple):
            normals, sizes = batch.facets()
            yield normals, batch.decisions.repeat(sizes)
        for own in cones.groups(among & ~cones.simple):
            if (leader := cones.leader[own[0]]) not in self._listed:
                dense = cones.cone(leader).walls(cones.n + MORE_FACETS)
                self._listed[leader] = None if dense is None else sparse_normals(dense)
            if (normals := self._listed[leader]) is not None:
                count = normals.shape[0]
                yield normals[np.tile(np.arange(count), len(own))], own.repeat(count)
            elif points:
                cuts = -cones.ways_up(leader, unit(np.vstack([c[own] for c in points])))
                is_cut = cuts.any(axis=1)
                yield sparse_normals(cuts[is_cut]), np.tile(own, len(points))[is_cut]


def _sizes(values: Floats, axis: int | tuple[int, int]) -> Floats:
    size = np.sqrt(np.mean(values**2, axis=axis))
    return np.where(size > 0, size, 1.0)
