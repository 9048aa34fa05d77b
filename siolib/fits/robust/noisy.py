"""The robust fit when decisions are measured with error.

Section 5.2 takes each decision to its nearest vertex, and counts the wrong ones as corrupted. That
gives the start. With much noise most are wrong, so a random walk then brings the optima closer to
the observations themselves. A decision's misfit is capped, which limits the pull of corrupted ones.
"""

import numpy as np

from siolib.base.arrays import Bools, Floats, Rng, unit
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE
from siolib.problems.polyhedra import linear
from siolib.solvers.simplex import Boxed, optima

STEPS_PER_ITEM, MOST_WORK = 100, 2_000_000_000  # of a round; tableau entries over all its steps
ROUNDS = 3
CAPPED = 0.01  # the share of clean decisions whose misfit reaches the cap
PLAUSIBLE = 4.0  # standard deviations from being tight


class NoisyFit:
    """The objective to maximise, `c`, that was found from these starts, and the noise's `sd`."""

    def __init__(self, rng: Rng, data: Decisions, starts: list[Floats], units: Floats) -> None:
        assert data.measured is not None
        measured = data.measured
        self._data, self._measured, self.sd = data, measured, data.noise_sd
        self._boxed, self._side = Boxed.of(linear(data.problem).dense), measured.side.copy()
        self._caps = measured.reach(self.sd, CAPPED)
        self.c = min(starts, key=self._loss)
        (T, n), m = data.x.shape, self._boxed.rows.shape[1]
        steps = min(STEPS_PER_ITEM * n, MOST_WORK // (T * n * (m + 1) * (min(m, n) + 1)))
        for _ in range(ROUNDS):
            self._walk(rng, units, steps)
            if data.noise == ESTIMATE:
                self._estimate_sd()

    def explained(self, c: Floats) -> Bools:
        return self._misfits(c) <= self._measured.reach(self.sd)

    def widened(self, explained: Bools) -> Decisions:
        """The explained decisions, each with the cone of every constraint that may be active."""
        data, n = self._data._take(np.flatnonzero(explained)), len(self.c)
        best = data._at(optima(self._boxed, self._side, self.c[None])[explained])
        boxed = Boxed.of(constraints := linear(data.problem).dense)
        seen, m = boxed.variables(data.x), constraints.b_ub.shape[1]
        below, above = (gap < PLAUSIBLE * self.sd for gap in (seen - boxed.low, boxed.high - seen))
        near = np.hstack([above[:, n : n + m], below[:, :n], above[:, :n]])
        return best._replace(located=best.located._replace(active=best.located.active | near))

    def _walk(self, rng: Rng, units: Floats, steps: int) -> None:
        """Metropolis on the capped likelihood, one coefficient at a time. The best point stays."""
        c, loss = self.c, self._loss(self.c)
        least = loss
        for i in rng.integers(len(c), size=steps):
            trial, size = c.copy(), abs(c[i]) + units[i] * np.median(np.abs(c / units))
            trial[i] += size * 0.003 ** rng.random() * rng.standard_normal()
            if (new_loss := self._loss(trial := unit(trial))) - loss <= rng.standard_exponential():
                c, loss = trial, new_loss
            if loss < least - 1e-6:
                self.c, least = c, loss

    def _estimate_sd(self) -> None:
        """From the decisions that the fit explains."""
        misfits = self._misfits(self.c)
        for _ in range(5):
            if (within := misfits <= self._measured.reach(self.sd)).any():
                self.sd = self._measured.take(np.flatnonzero(within)).typical_sd(misfits[within])
        self._caps = self._measured.reach(self.sd, CAPPED)

    def _loss(self, c: Floats) -> float:
        return float(np.minimum(self._misfits(c), self._caps).sum() / (2 * self.sd**2))

    def _misfits(self, c: Floats) -> Floats:
        return self._measured.misfit(optima(self._boxed, self._side, c[None]))
