"""Which kind of hidden objectives some decisions have."""

from collections.abc import Callable
from functools import partial

from siolib.base.arrays import Rng
from siolib.cones.packing import PackedCones, pack
from siolib.cones.solved import SolvedCones
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE
from siolib.hidden.cuts import WithinCuts
from siolib.hidden.facets import WithinFacets, find_ways, list_rates
from siolib.hidden.generators import InCones
from siolib.hidden.move import Hidden as Hidden
from siolib.hidden.move import axes_and
from siolib.hidden.noisy import NearObservations as NearObservations
from siolib.problems.polyhedra import linear
from siolib.solvers.simplex import Boxed

MOST_ROWS = 8  # along which an objective steps, if only a solver knows its cone


class Starter:
    """Call it with a generator for one chain's objectives. What chains share is made once.

    Parameters
    ----------
    data : Decisions
    most_facets : int, optional
        Asks for `Faceted` objectives, and lists the facets of cones with at most this many.

    Attributes
    ----------
    packed : PackedCones or None
        The cones that are held by their generators.
    """

    def __init__(self, data: Decisions, most_facets: int | None = None) -> None:
        cones = data._cones
        self.packed: PackedCones | None = None
        self._start: Callable[[Rng], Hidden]
        if isinstance(cones, SolvedCones):
            ways = find_ways(cones, cones.x, min(cones.constraints.row_count, MOST_ROWS))
            self._start = partial(WithinCuts, cones, ways)
        elif data.measured:
            boxed = Boxed.of(linear(data.problem).dense)
            noise = data.measured, data.noise_sd, data.noise == ESTIMATE
            self._start = partial(NearObservations, boxed, *noise)
        elif most_facets is None:
            self.packed = pack(cones, len(data))
            self._start = partial(InCones, self.packed)
        else:
            active_rows, _ = cones.counts
            ways = find_ways(cones, data.located.x, int(active_rows.max()))
            facets = list_rates(cones, ways, most_facets)
            if not facets.is_listed.all():
                packed = pack(cones.each(~facets.is_listed), len(data))
                self.packed = packed._replace(cone_of=packed.cone_of[~facets.is_listed])
            self._start = partial(WithinFacets, facets, axes_and(ways), cones.inside, self.packed)

    def __call__(self, rng: Rng) -> Hidden:
        return self._start(rng)


def extra_work(data: Decisions) -> int:
    """What noise, or a solver's check, adds to the move of one item."""
    cones = data._cones
    if isinstance(cones, SolvedCones):
        return 2 if data.problem.is_quick else 2 + 400 // cones.n
    return 4 + (cones.constraints.row_count + 1) * cones.n // 10 if data.noise else 0
