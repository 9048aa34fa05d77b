"""A forecast: simulated decisions, and what they say."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, Ints, Rng, Seed, generator, interval_ends
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError
from siolib.base.names import counted
from siolib.models.law import Draws, Law
from siolib.models.predictive import Predictive
from siolib.problems.programs import Programs

if TYPE_CHECKING:
    from siolib.fits.fit import Fit


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast:
    """Predicted decisions for T programs, from a fit's `predict`.

    `mean`, `mode` and `interval` describe the draws that had a decision.

    Attributes
    ----------
    draws : ndarray, shape (draws, T, n)
        Simulated decisions. They are NaN where the program was unbounded.
    items : list of str
        The n names.
    caveat : str
        Empty, unless the forecast leans on what the fit could not identify, or the fit has not
        converged.

    Examples
    --------
    >>> import numpy as np
    >>> import siolib as sio
    >>> draws = np.array([[[1.0, 0]], [[1, 0]], [[1, 0]], [[0, 1]]])
    >>> sio.Forecast(draws=draws, items=["tea", "jam"]).mean
    array([[0.75, 0.25]])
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
        return np.array([x.mean(axis=0) for x in map(_decided, self.draws.swapaxes(0, 1))])

    @cached_property
    def mode(self) -> Floats:
        """(T, n) The most frequent decision."""
        return np.array([tally(x)[0][0] for x in map(_decided, self.draws.swapaxes(0, 1))])

    def interval(self, level: float = 0.9) -> tuple[Floats, Floats]:
        """A central interval for every quantity.

        Parameters
        ----------
        level : float, default 0.9
            The least probability that it holds.

        Returns
        -------
        lower, upper : ndarray, shape (T, n)

        Examples
        --------
        >>> import numpy as np
        >>> import siolib as sio
        >>> sio.Forecast(draws=np.arange(11.0).reshape(11, 1, 1), items=["tea"]).interval(0.8)
        (array([[1.]]), array([[9.]]))
        """
        ends = [
            np.quantile(_decided(x), interval_ends(level), axis=0, method="inverted_cdf")
            for x in self.draws.swapaxes(0, 1)
        ]
        lower, upper = np.stack(ends, axis=1)
        return lower, upper

    def outcomes(self, t: int) -> pd.DataFrame:
        """The decisions that were drawn for one program, likeliest first.

        Parameters
        ----------
        t : int
            The program's position.

        Returns
        -------
        DataFrame
            A column for each item, and then `probability`.

        Examples
        --------
        >>> import numpy as np
        >>> import siolib as sio
        >>> draws = np.array([[[1.0, 0]], [[1, 0]], [[1, 0]], [[0, 1]]])
        >>> sio.Forecast(draws=draws, items=["tea", "jam"]).outcomes(0)
           tea  jam  probability
        0  1.0  0.0         0.75
        1  0.0  1.0         0.25
        """
        draws, count, _ = self.draws.shape
        if not isinstance(t, int | np.integer) or not -count <= t < count:
            raise InputError(f"t must be a position from 0 to {count - 1}, not {t!r}.")
        decisions, times = tally(_decided(self.draws[:, t]))
        table = np.column_stack([decisions, times / draws * (self.unbounded[t] < 1)])
        return pd.DataFrame(table, columns=[*self.items, "probability"])

    def __repr__(self) -> str:
        draws, count, n = self.draws.shape
        return f"<Forecast: {counted(count, 'program')} over {n} items, {draws:,} draws each>"


def simulate(
    fit: "Fit", programs: Programs, order: Ints, seed: Seed, progress: bool = False
) -> Iterator[Floats]:
    """For each aligned program in turn: draw objectives from the fit's law, and solve for each.

    `order` says under which of the fit's draws, and repeats itself once it has named them all. A
    draw serves all programs, so totals over programs carry its uncertainty. Two sets of programs
    are paired by one seed, since each program has its own random numbers.
    """
    seeds = two_seeds(generator(seed))
    orders = np.broadcast_to(order, (len(programs), len(order)))
    with progress_bar("Simulating", len(programs), " programs", progress) as bar:
        for t, (law, gains) in enumerate(drawn_gains(fit._law, fit.draws, programs, orders, seeds)):
            yield law.optima(programs, t, gains, order)
            bar.update()


def two_seeds(rng: Rng) -> list[int]:
    """For what is each decision's own, and for what a group shares."""
    return rng.integers(2**63, size=2).tolist()


def drawn_gains(
    law: Law, draws: Draws, programs: Programs, orders: Ints, seeds: list[int]
) -> Iterator[tuple[Predictive, Floats]]:
    """Each program's law, and an objective to maximise under each draw in its row of `orders`."""
    law_of = law.predictive(draws, programs)
    own, shared = seeds
    for t, order in enumerate(orders):
        predictive = law_of(t)
        gains = predictive.sample(np.random.default_rng([own, t]), order, shared)
        yield predictive, gains[:, programs.columns]


def tally(decisions: Floats) -> tuple[Floats, Ints]:
    """The distinct decisions and their counts, commonest first."""
    _, firsts, times = np.unique(numbers_of(decisions), return_index=True, return_counts=True)
    commonest = np.argsort(-times, kind="stable")
    return decisions[firsts[commonest]], times[commonest]


def numbers_of(decisions: Floats) -> Ints:
    """Equal decisions get equal numbers. Rounding error is no difference."""
    sizes = np.abs(decisions).max(axis=0)
    tolerance = 1e-9 * sizes + 1e-13 * sizes.max() + 1e-300
    # Rounding would split some near-equal values. Sorting by an uneven sum makes them neighbours.
    weights = np.random.default_rng(0).uniform(1, 2, len(sizes))
    order = np.argsort((decisions / tolerance) @ weights)
    is_new = (np.abs(np.diff(decisions[order], axis=0)) > tolerance).any(axis=1)
    return np.append(0, is_new.cumsum())[order.argsort()]


def _decided(x: Floats) -> Floats:
    """One program's draws that had a decision, or one row of NaN if none had."""
    is_decided = ~np.isnan(x[:, 0])
    return x[is_decided] if is_decided.any() else x[:1]
