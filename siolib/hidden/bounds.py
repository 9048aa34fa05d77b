"""How far an objective may step before it meets a facet of its cone.

A facet with the inward normal v gives an objective z the *slack* v·z >= 0. A direction g changes
that slack at the *rate* v·g.
"""

from collections.abc import Iterator
from typing import NamedTuple

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.compute import compiled_inline, compiled_without_nan

TINY = 1e-200  # stands for a slack that rounding has taken to 0 or below


class FacetRates(NamedTuple):
    """The facets of T decisions' cones. Decisions with one cone share its columns."""

    rates: Floats  # (directions, facets); the first n directions are the items' axes
    start: Ints  # (T,) each decision's first facet
    size: Ints  # (T,) how many it has
    is_listed: Bools  # (T,) False where the facets are not known


ItemFacets = Iterator[tuple[Ints, FacetRates]]  # some items, and the facets that bound them


@compiled_inline
def rates_along(facets: FacetRates, direction: int, t: int) -> Floats:
    return facets.rates[direction, facets.start[t] :][: facets.size[t]]


@compiled_without_nan
def step_bounds(slack: Floats, rates: Floats) -> tuple[float, float]:
    """The least and the greatest step that leave no slack negative."""
    fastest = slowest = 0.0
    for k in range(len(rates)):
        speed = rates[k] / (slack[k] if slack[k] > TINY else TINY)
        fastest = speed if speed > fastest else fastest
        slowest = speed if speed < slowest else slowest
    return -1 / abs(fastest), 1 / abs(slowest)
