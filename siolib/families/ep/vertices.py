"""The vertices that noisy decisions may have been, as a short exact chain finds them."""

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.families.gaussian.model import GaussianModel
from siolib.sampling.hidden import NearObservations

SWEEPS, LAST = 400, 50  # the last ones show how much is still missing
MOST_MISSED = 0.01  # the share of their visits that may be to new vertices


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
