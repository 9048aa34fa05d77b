"""Objectives whose cones are known only through a solver.

Each cone has a *pool* of the cuts found so far, which bounds it from outside. A reversible sweep
inside the pool proposes, and one solve decides: if the decision is beaten, the objective goes back
and the pool gains a cut. That is a Metropolis step for any pool. docs/method.md explains it.
"""

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.solved import SolvedCones
from siolib.hidden.bounds import FacetRates, ItemFacets
from siolib.hidden.facets import Faceted, sweep_within
from siolib.hidden.move import LIFTED, axes_and

FIRST_ROOM, MOST_CUTS = 16, 512  # in a pool
MOST_NUMBERS = 30_000_000  # in a chain's pools


class WithinCuts(Faceted):
    """The objectives behind decisions that a solver checks. `ways` are those of `find_ways`."""

    def __init__(self, cones: SolvedCones, ways: Floats, rng: Rng) -> None:
        self.rng = rng
        self.cones = cones
        self.c = cones.inside.copy()
        self._ways = ways
        self._directions = axes_and(ways)
        self._every = np.arange(len(ways))
        leaders, self._pool_of = np.unique(cones.leader, return_inverse=True)
        self._sizes = np.zeros_like(leaders)
        self._rates = np.zeros((sum(ways.shape[1:]), len(leaders), FIRST_ROOM))

    def move(self, etas: Floats, rhos: Floats, precision: Floats = LIFTED) -> Floats:
        count, _, room = self._rates.shape
        pool = self._pool_of
        pools = FacetRates(
            self._rates.reshape(count, -1), pool * room, self._sizes[pool], pool >= 0
        )
        new = self.c.copy()
        slack = np.empty(self._sizes.max())
        sweep_within(self.rng, pools, self._directions, (etas, rhos, precision), new, slack)
        beaten, cuts = self.cones.cuts(self._every, new)
        if len(beaten):
            self._add(beaten, self.cones.facets(beaten, self.c[beaten], new[beaten], cuts))
            new[beaten] = self.c[beaten]
        self.c = new
        return new

    def item_facets(self) -> ItemFacets:
        """A 0/1 item has one facet: where the best decision with that item flipped catches up."""
        for item in range(self.cones.n * self.cones.is_quick_and_binary):
            pushed = self.c.copy()
            pushed[:, item] = (2 - 4 * self.cones.x[:, item]) * np.abs(self.c).sum(axis=1)
            cuts = self.cones.differences(self._every, pushed).T.copy()
            can_flip = 1 * (cuts[item] != 0)
            yield np.array([item]), FacetRates(cuts, self._every, can_flip, self._every >= 0)

    def _add(self, rows: Ints, cuts: Floats) -> None:
        """One cut for each pool that has room. A full pool costs only refusals."""
        room = self._rates.shape[2]
        if self._sizes.max() == room < MOST_CUTS and 2 * self._rates.size <= MOST_NUMBERS:
            self._rates = np.dstack([self._rates, self._rates])
        pools, first = np.unique(self._pool_of[rows], return_index=True)
        has_room = self._sizes[pools] < self._rates.shape[2]
        pools = pools[has_room]
        first = first[has_room]
        along_ways = np.einsum("swn,sn->sw", self._ways[rows[first]], cuts[first])
        self._rates[:, pools, self._sizes[pools]] = np.hstack([cuts[first], along_ways]).T
        self._sizes[pools] += 1
