"""The facets of the decisions' cones: listed where they are few, and otherwise found as cuts.

A cut is an inequality that the solver supplies when an objective leads to another decision.
A noisy decision has a cone for each vertex that it may have been, which a short exact chain finds.
"""

import numpy as np
from scipy import sparse

from siolib.base.arrays import Bools, Floats, Ints, Rng, unit
from siolib.cones.batch import sparse_normals
from siolib.data.decisions import Decisions
from siolib.hidden.objectives import NearObservations
from siolib.models.gaussian.model import GaussianModel

SWEEPS, LAST = 400, 50  # the last ones show how much is still missing
MOST_MISSED = 0.01  # the share of their visits that may be to new vertices


class FacetList:
    """Unit inward normals, in no order. A cone is named by the first decision that has it."""

    def __init__(self, data: Decisions, most: int) -> None:
        """A cone with over `most` facets is open: it starts with none, and gains cuts."""
        cones = data._cones
        self.cone_of, self.is_open = cones.leader, np.zeros(len(data), dtype=bool)
        self._cones, self._inside = cones, np.zeros(data.x.shape)
        none = np.arange(0)
        parts = [(sparse.csr_array((0, cones.n)), none, none > 0)]
        for bases in cones.bases(cones.leads & cones.simple):
            normals, sizes = bases.facets()
            parts.append((normals, bases.decisions.repeat(sizes), np.zeros(sizes.sum(), bool)))
        for cone, decisions in cones.each(~cones.simple):
            if (facets := cone.facets(most)) is None:
                self.is_open[decisions], self._inside[decisions] = True, cone.inside
                continue
            face = facets[:0] if cone.is_solid else cone.face
            is_equality = np.arange(len(face) + len(facets)) < len(face)
            cone_names = np.full(len(is_equality), decisions[0])
            parts.append((sparse_normals(np.vstack([face, facets])), cone_names, is_equality))
        normals, cone_names, is_equality = zip(*parts, strict=True)
        self.normals = sparse.vstack(normals, format="csr")
        self.cone: Ints = np.concatenate(cone_names)
        self.is_equality: Bools = np.concatenate(is_equality)

    def cut(self, rows: Ints, gains: Floats) -> float:
        """Add a facet for each gain that leads to another decision. Returns the share that do."""
        beaten, cuts = self._cones.cuts(rows, gains := unit(gains))
        rows = rows[beaten]
        cuts = self._cones.facets(rows, self._inside[rows], gains[beaten], cuts)
        # Equal cuts have equal products with a vector of unrelated numbers, and others do not.
        probe = np.random.default_rng(0).random(gains.shape[1])
        _, new = np.unique(self.cone_of[rows] + 1j * (cuts @ probe).round(9), return_index=True)
        self.normals = sparse.vstack([self.normals, sparse_normals(cuts[new])], format="csr")
        self.cone = np.append(self.cone, self.cone_of[rows[new]])
        self.is_equality = np.append(self.is_equality, np.zeros(len(new), bool))
        return len(beaten) / len(gains)


def likely_vertices(
    rng: Rng, model: GaussianModel
) -> tuple[tuple[Ints, Floats] | None, NearObservations]:
    """Each vertex's decision and its quantities, or None if they are too many. And the sampler's
    last objectives."""
    chain = model.chain(rng)
    hidden, (T, n) = chain.hidden, model.data.x.shape
    assert isinstance(hidden, NearObservations)
    # Equal vertices have equal products with a vector of unrelated numbers, and others do not.
    probe = rng.random(n) / (np.abs(model.data.x).max(axis=0) + model.data.noise_sd)
    known, decisions, vertices = np.empty(0, complex), [], []
    for _ in range(SWEEPS):
        chain.sweep()
        keys = np.arange(T) + 1j * (hidden.walker.vertex @ probe).round(7)
        new = np.flatnonzero(~np.isin(keys, known))
        known = np.append(known, keys[new])
        decisions.append(new)
        vertices.append(hidden.walker.vertex[new])
    if sum(map(len, decisions[-LAST:])) > MOST_MISSED * LAST * T:
        return None, hidden
    order = np.argsort(np.concatenate(decisions), kind="stable")
    return (np.concatenate(decisions)[order], np.vstack(vertices)[order]), hidden
