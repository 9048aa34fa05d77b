"""The facets of the decisions' cones: listed where they are few, and otherwise found as cuts.

A cut is an inequality that the solver supplies when an objective leads to another decision.
A noisy decision has a cone for each vertex that it may have been, which a short exact chain finds.
"""

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.cones.batch import Cones
from siolib.cones.facets import Facets, sparse_normals
from siolib.hidden.objectives import NearObservations
from siolib.models.gaussian.model import GaussianModel

SWEEPS = 400
LAST_SWEEPS = 50  # these show how many vertices are still missing
MOST_MISSED = 0.01  # the share of their visits that may be to new ones


def add_cuts(facets: Facets, cones: Cones, rows: Ints, gains: Floats) -> tuple[Facets, float]:
    """Add a facet for each gain that leads away from its row's decision, and give their share."""
    gains = unit(gains)
    beaten, cuts = cones.cuts(rows, gains)
    rows = rows[beaten]
    cuts = cones.facets(rows, cones.inside[rows], gains[beaten], cuts)
    owner = cones.leader[rows]
    _, distinct = np.unique(_keys(owner, cuts, 9), return_index=True)
    new = Facets.of(sparse_normals(cuts[distinct]), owner[distinct])
    return Facets.joined([facets, new]), len(beaten) / len(gains)


def likely_vertices(
    rng: Rng, model: GaussianModel
) -> tuple[tuple[Ints, Floats] | None, NearObservations]:
    """The vertices that noisy decisions may have been, and the sampler's last objectives.

    The vertices come as each one's decision and its quantities, or as None if they are too many.
    """
    chain = model.chain(rng)
    hidden = chain.hidden
    assert isinstance(hidden, NearObservations)
    T = len(model.data)
    sizes = np.abs(model.data.x).max(axis=0) + model.data.noise_sd
    known = np.empty(0, complex)
    decisions = []
    vertices = []
    for _ in range(SWEEPS):
        chain.sweep()
        keys = _keys(np.arange(T), hidden.walker.vertex / sizes, 7)
        new = np.flatnonzero(~np.isin(keys, known))
        known = np.append(known, keys[new])
        decisions.append(new)
        vertices.append(hidden.walker.vertex[new])
    if sum(map(len, decisions[-LAST_SWEEPS:])) > MOST_MISSED * LAST_SWEEPS * T:
        return None, hidden
    owner = np.concatenate(decisions)
    order = np.argsort(owner, kind="stable")
    return (owner[order], np.vstack(vertices)[order]), hidden


def _keys(owner: Ints, vectors: Floats, decimals: int) -> np.ndarray:
    """Equal for one owner's equal vectors, by their products with a vector of unrelated numbers."""
    probe = np.random.default_rng(0).random(vectors.shape[1])
    return owner + 1j * (vectors @ probe).round(decimals)
