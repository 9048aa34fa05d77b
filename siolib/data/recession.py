"""Directions of recession: changes to the coefficients that make no decision less likely.

The coefficients θ are the items', then the features', and then each context's for every item. They
add X_t θ to the objective of decision t. A direction d recedes when X_t d lies in decision t's cone
for every t, which is separation in a probit model. Such directions form a cone, and a
combination of coefficients is identified exactly when it is zero on that cone.

Each facet v of a decision gives the row v·X_t d >= 0. A few rows usually leave only d = 0, so they
are added in rounds, for as long as the answer so far breaks any.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.cones.facets import Facets, sparse_normals
from siolib.data.decisions import Decisions
from siolib.solvers.interior import furthest_inside, null_part
from siolib.solvers.matrices import Matrix, as_matrix, lengths, scaled, stacked

MORE_FACETS = 200  # than items. A cone with more is not listed, and gives one cut at a time
DECISIONS_SAMPLED = 100  # in each part of the decisions that is searched for broken rows
MOST_PARTS = 100
FIRST_ROWS = 300
MOST_ROUNDS = 200
TOLERANCE = 1e-7


class Recession(NamedTuple):
    """Random directions (k,) stand for whole subspaces: what is zero on one is zero on all."""

    free: Floats  # changes no decision's probability, either way
    open: Floats  # in the span of the cone
    way: Floats  # in the cone, and strictly inside every row that any direction is
    binding: Matrix  # the rows that no direction is strictly inside, which are what is identified
    scales: Floats  # all of these are for θ / scales

    @property
    def is_separated(self) -> bool:
        """Does one θ explain every decision?"""
        return not self.binding.shape[0]


def shifts(theta: Floats, features: Floats, context: Floats, columns: Ints | slice) -> Floats:
    """X_t θ for the items in `columns`: (T, n), or (1, n) without covariates."""
    p = features.shape[-1]
    q = context.shape[-1]
    n = (len(theta) - p) // (1 + q)
    items, slopes, by_context = np.split(theta, [n, n + p])
    if not p + q:
        return items[None, columns]
    return (items + context @ by_context.reshape(q, n))[:, columns] + features @ slopes


def recession(data: Decisions, null_space: Floats, intercepts: bool) -> Recession:
    """Leaving out the null space, along which every θ may move, and absent intercepts."""
    rng = np.random.default_rng(0)
    inequalities = Inequalities(data, intercepts)
    k = len(inequalities.scales)
    lines = sparse.csr_array(unit(null_space / inequalities.units))
    p, q = (len(kind.names) for kind in data.covariates)
    left_out = stacked(
        sparse.block_diag([lines, sparse.csr_array((0, p)), *[lines] * q]),
        sparse.eye_array(0 if intercepts else data.problem.n, k),
    )

    rows = sparse.csr_array((0, k))
    new = inequalities.first_rows
    for _ in range(MOST_ROUNDS):
        most = max(FIRST_ROWS, 4 * k, rows.shape[0])
        rows = stacked(rows, new[rng.permutation(new.shape[0])[:most]])
        way, is_binding = furthest_inside(as_matrix(rows, "The facets"))
        way /= np.min(rows[~is_binding] @ way, initial=np.inf)
        random = rng.standard_normal(k)
        parts = (null_part(stacked(A, left_out), random) for A in (rows, rows[is_binding]))
        free, open_ = (part * (abs(part).max() > 1e-4) for part in parts)
        step = unit(open_) / 2  # the rows that `way` is inside have a slack of 1 or more
        tried = unit(np.array([way + step, way - step, free, -free]))
        # Only what is worse than the error on the known rows counts as broken.
        errors = np.max(-2 * rows @ tried.T, axis=0, initial=TOLERANCE)
        new = inequalities.broken_by(tried / errors[:, None], most, rng)
        if not new.shape[0]:
            break
    return Recession(free, open_, way + step * way.any(), rows[is_binding], inequalities.scales)


class Inequalities:
    """The rows v·X_t of the decisions' facets, made only for those that are wanted.

    They have unit length, and are for θ / `scales`, whose entries are then alike in size. The
    items' own scales are the `units`.
    """

    def __init__(self, data: Decisions, intercepts: bool) -> None:
        self._intercepts = intercepts
        self._cones = data._cones
        self._features = data.covariates.features.values * data.problem.varies[..., None]
        self._context = data.covariates.context.values
        distinct = np.flatnonzero(self._cones.leads | bool(data.covariates.labels))
        count = min(-(-len(distinct) // DECISIONS_SAMPLED), MOST_PARTS)
        self._parts = [distinct[j::count] for j in range(count)]

        self.units = 1 / self._cones.units
        by_feature = 1 / _sizes(self._features / self.units[:, None])
        by_context = np.kron(1 / _sizes(self._context[:, None]), self.units)
        self.scales: Floats = np.concatenate([self.units, by_feature, by_context])
        self.first_rows = self._rows(self._facets(self._parts[0], []))

    def broken_by(self, directions: Floats, most: int, rng: Rng) -> Matrix:
        """Rows on which any of these is below -1. The search ends once it has `most`."""
        points = [
            shifts(d * self.scales, self._features, self._context, slice(None))
            for d in directions
            if d.any()
        ]
        points = [np.broadcast_to(c, self._features.shape[:2]) for c in points]
        rows = self.first_rows[:0]
        for j in rng.permutation(len(self._parts)) if points else ():
            facets = self._facets(self._parts[j], points)
            least = np.min([facets.slacks(c) for c in points], axis=0)
            is_broken = least < -lengths(scaled(facets.normals, 1, self.units))
            broken = Facets.of(facets.normals[is_broken], facets.owner[is_broken])
            rows = stacked(rows, self._rows(broken))
            if rows.shape[0] >= most:
                break
        return rows

    def _facets(self, decisions: Ints, points: list[Floats]) -> Facets:
        """The listed facets of these decisions, and the cuts that each (T, n) of `points` gives."""
        listed = self._cones.list_facets(decisions, self._cones.n + MORE_FACETS)
        if not points or not len(listed.unlisted):
            return listed
        gains = np.vstack([c[listed.unlisted] for c in points])
        asked = gains.any(axis=1)
        owners = np.tile(listed.unlisted, len(points))[asked]
        beaten, cuts = self._cones.cuts(owners, unit(gains[asked]))
        return Facets.joined([listed, Facets.of(sparse_normals(cuts), owners[beaten])])

    def _rows(self, facets: Facets) -> Matrix:
        normals, owner, *_ = facets
        slopes = [facets.slacks(x)[:, None] for x in self._features.transpose(2, 0, 1)]
        by_context = [normals * x[:, None] for x in self._context[owner].T]
        parts = map(sparse.csr_array, [self._intercepts * normals, *slopes, *by_context])
        rows = scaled(sparse.hstack(list(parts), format="csr"), columns=self.scales)
        return scaled(rows, lengths(rows))


def _sizes(values: Floats) -> Floats:
    """The root mean square of each covariate, (T, n, ·), or one where it is zero."""
    size = np.sqrt(np.mean(values**2, axis=(0, 1)))
    return size + (size == 0)
