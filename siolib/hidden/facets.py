"""Objectives that lists of facets hold, which say at once how far each may step.

They step along each item's axis, and along their cone's *ways*: the directions in which it is long,
without which a thin cone would be crossed in a zigzag.
"""

from abc import abstractmethod

import numpy as np

from siolib.base import limits
from siolib.base.arrays import Floats, Rng, unit
from siolib.base.compute import compiled_for_sums
from siolib.cones.batch import Cones
from siolib.cones.facets import NOISE, SparseRows
from siolib.cones.packing import PackedCones
from siolib.hidden import move
from siolib.hidden.bounds import (
    FacetRates,
    ItemFacets,
    rates_along,
    step_bounds,
)
from siolib.hidden.generators import InCones
from siolib.hidden.move import LIFTED, Hidden, Laws
from siolib.sampling.linalg import add_scaled
from siolib.solvers.matrices import lengths


class Faceted(Hidden):
    """Objectives whose facets are known well enough for a model to move them item by item."""

    @abstractmethod
    def item_facets(self) -> ItemFacets:
        """Every item that can be moved so, with its facets at `c` as that then stands."""

    def place(self, z: Floats, factor: float) -> None:
        """Put the objectives at z, grown by this factor."""
        self.c[:] = factor * z


class WithinFacets(Faceted):
    """The objectives behind exact decisions. Cones with too many facets are `unlisted`."""

    def __init__(
        self,
        facets: FacetRates,
        directions: SparseRows,
        inside: Floats,
        unlisted: PackedCones | None,
        rng: Rng,
    ) -> None:
        self.rng = rng
        self.facets = facets
        self.directions = directions
        self.c = unit(inside)
        self.unlisted = InCones(unlisted, rng) if unlisted else None

    def move(self, etas: Floats, rhos: Floats, precision: Floats = LIFTED) -> Floats:
        slack = np.empty(self.facets.size.max())
        sweep_within(self.rng, self.facets, self.directions, (etas, rhos, precision), self.c, slack)
        if self.unlisted:
            rows = ~self.facets.is_listed
            self.c[rows] = self.unlisted.move(etas[rows], rhos, precision)
        return self.c

    def item_facets(self) -> ItemFacets:
        yield np.arange(self.c.shape[1]), self.facets

    def place(self, z: Floats, factor: float) -> None:
        super().place(z, factor)
        if self.unlisted:
            self.unlisted.lam *= factor


def find_ways(cones: Cones, x: Floats, rows: int) -> Floats:
    """(T, 1 + rows, n) Each cone's inside, and the normals of the rows that are tightest at x."""
    ways = np.empty((len(x), 1 + rows, cones.n))
    for t in np.flatnonzero(cones.leads).tolist():
        A_ub, b_ub, A_eq, b_eq, *_ = cones.constraints.take(t).densified()
        A = np.vstack([A_eq, A_ub])
        slack = (np.append(b_eq, b_ub) - A @ x[t]) / lengths(A)
        ways[t] = [cones.inside[t], *A[np.argsort(slack)[:rows]]]
    return unit(ways[cones.leader])


def list_rates(cones: Cones, ways: Floats, most: int) -> FacetRates:
    """The facets of the cones that have at most `most`, along the items and the `ways`."""
    facets = cones.list_facets(np.flatnonzero(cones.leads), most)
    owner = facets.owner
    limits.require_at_most(len(owner) * cones.n, limits.MOST_NUMBERS, "The set of cones", "numbers")
    rates = np.vstack([facets.normals.T.toarray("C"), *map(facets.slacks, ways.swapaxes(0, 1))])
    rates[np.abs(rates) < NOISE] = 0.0
    start = np.zeros(len(ways), int)
    start[owner[::-1]] = np.arange(len(owner))[::-1]  # the first of equal owners is written last
    size = np.bincount(owner, minlength=len(ways))
    leader = cones.leader
    return FacetRates(rates, start[leader], size[leader], ~np.isin(leader, facets.unlisted))


@compiled_for_sums
def sweep_within(
    rng: Rng, facets: FacetRates, directions: SparseRows, laws: Laws, c: Floats, slack: Floats
) -> None:
    """A step of each objective along each item and each of its ways, in place.

    A coin chooses between that order and its reverse, which makes the sweep reversible. `slack` is
    room for the facets of any one cone.
    """
    n = c.shape[1]
    count = len(facets.rates)
    for t, z in enumerate(c):
        law = move.law_at(laws, t)
        lift, _ = move.lift_up(rng, law, z)
        slack[: facets.size[t]] = 0.0
        for item in range(n):
            add_scaled(slack, rates_along(facets, item, t), z[item])
        is_reversed = rng.random() < 0.5
        for turn in range(count * facets.is_listed[t]):
            j = count - 1 - turn if is_reversed else turn
            direction = j if j < n else j + t * (count - n)
            line = move.line_along(law, z, directions, direction)
            if not line.sd:
                continue
            rates = rates_along(facets, j, t)
            low, high = step_bounds(slack, rates)
            step, lift = move.try_step(rng, law, lift, line, move.draw_step(rng, line, low, high))
            add_scaled(slack, rates, step)
            move.add_row(directions, direction, step, z)
        move.put_down(law, z)
