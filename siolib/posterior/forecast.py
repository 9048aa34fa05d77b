"""Forecasts: draw objectives from the posterior predictive law, and solve for each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from siolib.base.arrays import (
    Floats,
    Ints,
    Seed,
    central_interval,
    read_only,
    streams,
    unit,
    whole_number,
)
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warn
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.base.names import counted
from siolib.cones.cone import Cone
from siolib.families.law import LawOf
from siolib.programs.linear import LinearPrograms
from siolib.programs.vertices import numerical_error, within_reach
from siolib.solvers.highs import Constraints, Highs, infeasible, is_knapsack, solve_knapsacks
from siolib.solvers.simplex import solve_from_the_floor


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast:
    """Predicted decisions for T programs.

    Attributes:
        draws: (draws, T, n) simulated decisions; NaN where the program was unbounded.
        items: The n names.

    `mean`, `mode` and `interval` describe the draws that had a decision.
    """

    draws: Floats
    items: list[str]

    @cached_property
    def unbounded(self) -> Floats:
        """(T,) The probability that the program is unbounded, and so has no decision."""
        return np.isnan(self.draws[..., 0]).mean(axis=0)

    @cached_property
    def mean(self) -> Floats:
        """(T, n) The expected quantities."""
        return np.array([self._decided(t).mean(axis=0) for t in range(self.draws.shape[1])])

    @cached_property
    def mode(self) -> Floats:
        """(T, n) The most frequent decision."""
        return np.array([tally(self._decided(t))[0][0] for t in range(self.draws.shape[1])])

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper ends, each (T, n), of a central interval for every quantity."""
        ends = central_interval(level)
        lower, upper = np.stack(
            [
                np.quantile(self._decided(t), ends, axis=0, method="inverted_cdf")
                for t in range(self.draws.shape[1])
            ],
            axis=1,
        )
        return lower, upper

    def outcomes(self, t: int) -> pd.DataFrame:
        """The decisions drawn for program t, likeliest first, with a last column `probability`."""
        draws, count, _ = self.draws.shape
        if not isinstance(t, int | np.integer) or not -count <= t < count:
            raise InputError(f"t must be a position from 0 to {count - 1}, not {t!r}.")
        decisions, times = tally(self._decided(t))
        table = np.column_stack([decisions, times / draws * (self.unbounded[t] < 1)])
        return pd.DataFrame(table, columns=[*self.items, "probability"])

    def __repr__(self) -> str:
        draws, count, n = self.draws.shape
        return f"<Forecast: {counted(count, 'program')} over {n} items, {draws:,} draws each>"

    def _decided(self, t: int) -> Floats:
        """The draws for program t that had a decision, or one row of NaN if none had."""
        draws = self.draws[:, t]
        decided = ~np.isnan(draws[:, 0])
        return draws[decided] if decided.any() else draws[:1]


def simulate(
    programs: LinearPrograms,
    law_of: LawOf,
    columns: Ints,
    draws: int,
    seed: Seed,
    progress: bool,
) -> Forecast:
    """Forecast from the laws of an objective whose `columns` are on offer."""
    shape = (whole_number(draws, "draws"), len(programs), len(columns))
    if (size := 8.0 * shape[0] * shape[1] * shape[2]) > MOST_DRAW_BYTES:
        raise InputError(
            f"This forecast would take {size / 1e9:.0f} GB. Lower draws=, or predict in slices."
        )
    rng, *rngs = streams(seed, 1 + len(programs))
    # One posterior draw serves all programs, so totals over programs carry its uncertainty.
    chosen = np.resize(rng.permutation(law_of(0).count), draws)
    x, shared_seed = np.empty(shape), int(rng.integers(2**63))
    with progress_bar("Predicting", len(programs), " programs", progress) as bar:
        for t in range(len(programs)):
            objectives = law_of(t).sample(rngs[t], chosen, shared_seed)[:, columns]
            x[:, t] = _solve_each(programs._one(t), unit(objectives), programs._names.place(t))
            bar.update()
    forecast = Forecast(draws=read_only(x), items=programs.items)
    if forecast.unbounded.any():
        t = int(forecast.unbounded.argmax())
        warn(
            f"Under some objectives a program is unbounded and has no decision: up to "
            f"{forecast.unbounded[t]:.1%} of them, for {programs._names.place(t)}. The forecast "
            "describes the others, and its `unbounded` gives each share.",
            stacklevel=3,
        )
    return forecast


def _solve_each(constraints: Constraints, objectives: Floats, place: str) -> Floats:
    """The decision under each unit objective; NaN where there is none."""
    if is_knapsack(constraints):
        x, feasible = solve_knapsacks(constraints, objectives)
        if not feasible.all():
            raise infeasible(place)
        return x
    copies = (np.broadcast_to(part, (len(objectives), *part.shape)) for part in constraints)
    if (easy := solve_from_the_floor(Constraints(*copies), objectives)) is not None:
        return easy
    highs = Highs()
    highs.load(constraints, place)
    x = np.full(objectives.shape, np.nan)
    pending, met = np.ones(len(x), dtype=bool), set()
    for s, objective in enumerate(objectives):
        if not pending[s] or (vertex := highs.solve(objective)) is None:
            pending[s] = False
            continue
        x[s], pending[s] = vertex, False
        # A vertex that comes up twice is common: its cone settles its other draws without solves.
        active = within_reach(constraints, vertex, 1e-4 * numerical_error(constraints, vertex))
        if active.tobytes() in met:
            rest = np.flatnonzero(pending)
            same = rest[Cone.at(constraints, active).contains(objectives[rest])]
            x[same], pending[same] = vertex, False
        met.add(active.tobytes())
    return x


def tally(decisions: Floats) -> tuple[Floats, Ints]:
    """The distinct decisions and their counts, commonest first; rounding error is no difference."""
    # Rounding would split some near-equal values; sorting finds the gaps wherever they lie.
    order = np.argsort(decisions, axis=0)
    ordered = np.take_along_axis(decisions, order, axis=0)
    tolerance = 1e-9 * np.abs(decisions).max(axis=0) + 1e-13 * np.abs(decisions).max()
    levels = np.empty(decisions.shape, dtype=np.int64)
    gaps = np.diff(ordered, axis=0, prepend=ordered[:1]) > tolerance
    np.put_along_axis(levels, order, gaps.cumsum(axis=0), axis=0)
    _, example, times = np.unique(levels, axis=0, return_index=True, return_counts=True)
    commonest = np.argsort(-times, kind="stable")
    return decisions[example[commonest]], times[commonest]
