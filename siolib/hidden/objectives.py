"""One chain's hidden objectives: held in their cones, or drawn towards noisy observations."""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.cones.packing import PackedCones, pack, starting_multipliers
from siolib.cones.solved import SolvedCones, WithinCuts
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE, Measured
from siolib.hidden.elliptical_slice import Walker, noisy_sweep
from siolib.hidden.gibbs import sweep
from siolib.problems.polyhedra import linear
from siolib.solvers.simplex import Boxed, new_basis


class InCones:
    """The objectives behind exact decisions."""

    def __init__(self, cones: PackedCones, rng: Rng) -> None:
        self.rng, self.cones, self.lam = rng, cones, starting_multipliers(rng, cones)
        self.unknowns = np.empty(0)

    @cached_property
    def c(self) -> Floats:
        """Made on demand, since the plain model needs only their sum."""
        return np.empty((len(self.lam), self.cones.n))

    def move(self, etas: Floats, rhos: Floats) -> Floats:
        """(T, n) the objectives after a sweep under η and ρ = E[η·c], for each decision or all."""
        sweep(self.rng, self.cones, self.lam, etas, rhos, self.c)
        return self.c


class NearObservations:
    """The objectives behind noisy decisions, and the sd of the noise when that is unknown."""

    def __init__(
        self, boxed: Boxed, measured: Measured, sd: float, estimated: bool, rng: Rng
    ) -> None:
        self.rng, self.measured, self.estimated = rng, measured, estimated
        self.walker = walker_at(rng, boxed, measured.x, sd, measured.side.copy())
        self.c = self.walker.c
        self._floor, self._count = measured.least_sd**2, measured.errors

    @property
    def unknowns(self) -> Floats:
        return np.full(int(self.estimated), self.walker.sd)

    def move(self, etas: Floats, rhos: Floats) -> Floats:
        noisy_sweep(self.rng, self.walker, etas, rhos)
        self.move_sd()
        return self.c

    def move_sd(self) -> None:
        if self.estimated:  # the prior is flat in log sd, down to a floor
            squares = self.measured.misfit(self.walker.vertex).sum() + self._count * self._floor
            sd = math.sqrt(squares / self.rng.chisquare(self._count))
            self.walker = self.walker._replace(sd=sd)


Hidden = InCones | NearObservations | WithinCuts


def walker_at(rng: Rng, boxed: Boxed, x: Floats, sd: float, side: Ints) -> Walker:
    """Start from a random unit objective under which each of these vertices is optimal."""
    c = unit(boxed.objective(np.abs(rng.standard_normal(side.shape)) * side.astype(float)))
    return Walker(boxed, x.copy(), float(sd), c, side, np.empty(x.shape), new_basis(boxed))


class Starter:
    """Starts a chain's objectives. The work that chains can share is done here, once."""

    def __init__(self, data: Decisions) -> None:
        self.cones: PackedCones | None = None
        self._start: Callable[[Rng], Hidden]
        if isinstance(cones := data._cones, SolvedCones):
            self._start = cones.start
        elif data.measured is None:
            self.cones = pack(cones, *data.x.shape)
            self._start = partial(InCones, self.cones)
        else:
            noise = data.measured, data.noise_sd, data.noise == ESTIMATE
            self._start = partial(NearObservations, Boxed.of(linear(data.problem).dense), *noise)

    def __call__(self, rng: Rng) -> Hidden:
        return self._start(rng)


def extra_work(data: Decisions) -> int:
    """What noise, or a solver's check, adds to the move of one item."""
    cones, n = data._cones, len(data.items)
    if isinstance(cones, SolvedCones):
        return 2 if data.problem.is_quick else 2 + 400 // n
    return 4 + (cones.constraints.row_count + 1) * n // 10 if data.noise else 0
