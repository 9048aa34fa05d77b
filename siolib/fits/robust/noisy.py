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
from siolib.solvers.simplex import Boxed

STEPS_PER_ITEM = 100  # in a round
MOST_WORK = 2_000_000_000  # tableau entries over all the steps of a round
ROUNDS = 3
CAPPED = 0.01  # the share of clean decisions whose misfit reaches the cap
PLAUSIBLE = 4.0  # standard deviations from being tight


class NoisyFit:
    """The objective to maximise, `c`, that was found from these starts, and the noise's `sd`."""

    def __init__(self, rng: Rng, data: Decisions, starts: list[Floats], units: Floats) -> None:
        assert data.measured is not None
        self._data = data
        self._measured = data.measured
        self._boxed = Boxed.of(linear(data.problem).dense)
        self._side = data.measured.side.copy()  # each solve starts from the last
        self._set_sd(data.noise_sd)
        self.c = min(starts, key=self._loss)
        _, m, n = self._boxed.rows.shape
        steps = min(STEPS_PER_ITEM * n, MOST_WORK // (data.x.size * (m + 1) * (min(m, n) + 1)))
        for _ in range(ROUNDS):
            self._walk(rng, units, steps)
            if data.noise == ESTIMATE:
                self._estimate_sd()

    def explained(self, c: Floats) -> Bools:
        return self._misfits(c) <= self._measured.reach(self.sd)

    def widened(self, explained: Bools) -> Decisions:
        """The explained decisions, each with the cone of every constraint that may be active."""
        _, low, high = self._boxed
        values = self._boxed.variables(self._data.x)
        near_low, near_high = (gap < PLAUSIBLE * self.sd for gap in (values - low, high - values))
        best = self._data[explained]._at(self._boxed.optima(self._side, self.c[None])[explained])
        n = len(self.c)
        m = best._cones.tight.shape[1]
        near = np.hstack([near_high[:, n : n + m], near_low[:, :n], near_high[:, :n]])[explained]
        return best._replace(located=best.located._replace(active=best.located.active | near))

    def _walk(self, rng: Rng, units: Floats, steps: int) -> None:
        """Metropolis on the capped likelihood, one coefficient at a time. The best point stays."""
        c = self.c
        least = loss = self._loss(c)
        for i in rng.integers(len(c), size=steps):
            size = abs(c[i]) + units[i] * np.median(abs(c / units))
            trial = c.copy()
            trial[i] += size * 0.003 ** rng.random() * rng.standard_normal()
            trial_loss = self._loss(unit(trial))
            if trial_loss - loss <= rng.standard_exponential():
                c, loss = unit(trial), trial_loss
            if loss < least - 1e-6:
                self.c, least = c, loss

    def _estimate_sd(self) -> None:
        """From the decisions that the fit explains."""
        misfits = self._misfits(self.c)
        for _ in range(5):
            within = np.flatnonzero(misfits <= self._measured.reach(self.sd))
            if len(within):
                self._set_sd(self._measured.take(within).typical_sd(misfits[within]))

    def _set_sd(self, sd: float) -> None:
        self.sd = sd
        self._caps = self._measured.reach(sd, CAPPED)

    def _loss(self, c: Floats) -> float:
        return np.minimum(self._misfits(c), self._caps).sum() / (2 * self.sd**2)

    def _misfits(self, c: Floats) -> Floats:
        return self._measured.misfit(self._boxed.optima(self._side, c[None]))
