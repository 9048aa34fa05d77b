"""A forecast: simulated decisions, and what they say."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, Ints, interval_ends, whole_number
from siolib.base.errors import InputError
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.base.names import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast:
    """Predicted decisions for T programs.

    Attributes:
        draws: (draws, T, n) simulated decisions; NaN where the program was unbounded.
        items: The n names.
        caveat: Empty, unless the forecast leans on what the fit could not identify.

    `mean`, `mode` and `interval` describe the draws that had a decision.
    """

    draws: Floats
    items: list[str]
    caveat: str = ""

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
        ends = interval_ends(level)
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


def room_for(draws: int, programs: int, items: int) -> Floats:
    """An empty array for a forecast's decisions, unless it would be too large."""
    if (size := 8.0 * whole_number(draws, "draws") * programs * items) > MOST_DRAW_BYTES:
        raise InputError(
            f"This forecast would take {size / 1e9:.0f} GB. Lower draws=, or predict in slices."
        )
    return np.empty((draws, programs, items))


def tally(decisions: Floats) -> tuple[Floats, Ints]:
    """The distinct decisions and their counts, commonest first; rounding error is no difference."""
    tolerance = 1e-9 * np.abs(decisions).max(axis=0) + 1e-13 * np.abs(decisions).max() + 1e-300
    # Rounding would split some near-equal values. Sorting by an uneven sum makes them neighbours.
    weights = np.random.default_rng(0).uniform(1, 2, len(tolerance))
    ordered = decisions[np.argsort((decisions / tolerance) @ weights)]
    first = np.flatnonzero(
        np.append(True, (np.abs(np.diff(ordered, axis=0)) > tolerance).any(axis=1))
    )
    times = np.diff(first, append=len(ordered))
    commonest = np.argsort(-times, kind="stable")
    return ordered[first[commonest]], times[commonest]
