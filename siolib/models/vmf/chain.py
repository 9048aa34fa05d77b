"""The chain of the paper's model, in which all decisions share one μ and one κ.

Its `state` is μ and then κ.
"""

import math

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Rng, unit
from siolib.base.compute import compiled
from siolib.cones.packing import PackedCones
from siolib.hidden.generators import InCones, Scratch, scratch_for, sweep, sweep_work
from siolib.hidden.move import Hidden, Laws
from siolib.models.chain import Chain
from siolib.models.vmf.hmc import Hmc, is_network, suits_hmc
from siolib.models.vmf.parameters import Prior, move_parameters

REVIEWS, LAG = (150, 400, 800, 1600), 10  # in sweeps
BETWEEN_HMC, WORK_BETWEEN_HMC = 2, 10_000  # at least; even a small HMC step costs that many moves
WORK_IN_A_PART, MOST_PARTS = 2500, 4
MIRRORED = 0.85  # the share of objectives that are over-relaxed, in a sweep with several parts


class DirectionChain(Chain):
    """It starts at a random μ, with a κ low enough to leave it."""

    def __init__(self, hidden: Hidden, prior: Prior) -> None:
        super().__init__(hidden)
        self.prior = prior
        n: int = hidden.c.shape[1]
        kappa = np.clip(n * self.rng.uniform(0.1, 1), prior.low, prior.high)
        self.state = np.append(unit(self.rng.standard_normal(n)), kappa)

    def sweep(self) -> None:
        c = self.hidden.move(*laws_of(self.state))
        move_parameters(self.rng, self.prior, self.state, c.sum(axis=0), len(c))

    def row(self) -> Floats:
        return self.state


class CompiledChain(DirectionChain):
    """For exact decisions, whose sweeps can be shorter than a call from Python.

    A large one takes the objectives in parts, with a *step* of μ and κ after each, and over-relaxes
    them. Once a chain finds itself slow, it stops over-relaxing them, which would hold back their
    spread, and adds `Hmc`.
    """

    hidden: InCones

    def __init__(self, hidden: InCones, prior: Prior) -> None:
        super().__init__(hidden, prior)
        cones = hidden.cones
        parts = parts_of(cones)
        self.hmc: Hmc | None = None
        self._sums = np.full((parts, cones.n), np.nan)  # of each part's objectives, once known
        self._mirrored = MIRRORED * (parts > 1)
        self._steps = 0
        self._recent: list[Floats] = []
        self._reviews = [parts * sweeps for sweeps in REVIEWS]
        least = 1 if is_network(cones) else BETWEEN_HMC
        self._between_hmc = parts * max(least, WORK_BETWEEN_HMC // sweep_work(cones))

    def advance(self, draws: int, thin: int) -> Floats:
        lam = self.hidden.lam
        fixed = self.rng, self.hidden.cones, self.prior, lam, self._sums, self.state
        scratch = scratch_for(self.hidden.cones, lam)
        end = self._steps + draws * thin
        blocks = []
        while self._steps < end:
            count = min([end, *self._reviews]) - self._steps
            if self.hmc:
                since = self._steps % self._between_hmc
                if not since:
                    self.hmc.move(lam, self.state)
                    self._sums[:] = np.nan
                count = min(count, self._between_hmc - since)
            blocks.append(np.empty((count, len(self.state))))
            take_steps(*fixed, self._steps, self._mirrored, scratch, blocks[-1])
            self._steps += count
            if self._reviews:
                self._review(blocks[-1])
        return np.concatenate(blocks)[thin - 1 :: thin]

    def _review(self, rows: Floats) -> None:
        self._recent.append(rows)
        if self._steps < self._reviews[0]:
            return
        recent = np.concatenate(self._recent)[-2 * self._steps // 3 :]
        self._recent = []
        del self._reviews[0]
        lag = LAG * len(self._sums)
        jumps = np.mean((recent[lag:] - recent[:-lag]) ** 2, axis=0)
        if np.any(jumps < recent.var(axis=0)):  # a correlation above a half
            self._mirrored = 0.0
            self._reviews = []
            if suits_hmc(self.hidden.cones):
                self.hmc = Hmc(self.hidden.cones, self.prior, self.rng)


def parts_of(cones: PackedCones) -> int:
    """Of a `CompiledChain`'s sweep. Beside a large one, steps of μ and κ cost little."""
    return min(max(sweep_work(cones) // WORK_IN_A_PART, 1), MOST_PARTS)


@compiled
def take_steps(
    rng: Rng,
    cones: PackedCones,
    prior: Prior,
    lam: Floats,
    sums: Floats,
    state: Floats,
    done: int,
    mirrored: float,
    scratch: Scratch,
    out: Floats,
) -> None:
    """Move `lam` and `state` in place, and write the state after each step into a row of `out`.

    `sums` holds each part's total objective, `done` counts the steps so far, and `mirrored` is the
    share of the objectives to over-relax.
    """
    T = len(lam)
    parts = len(sums)
    for step in range(len(out)):
        part = (done + step) % parts
        start = T * part // parts
        stop = T * (part + 1) // parts
        laws = laws_of(state)
        sweep(rng, cones, laws, lam[start:stop], sums[part : part + 1], start, mirrored, scratch)
        total = np.dot(np.ones(parts), sums)
        if not math.isnan(total[0]):
            move_parameters(rng, prior, state, total, T)
        for i in range(len(state)):
            out[step, i] = state[i]


@compiled
def laws_of(state: Floats) -> Laws:
    """η = κμ and ρ = E[η·c], each as one row that serves all decisions."""
    kappa = state[-1]
    rho = kappa * vmf.mean_length(len(state) - 1, kappa)
    return (kappa * state[:-1]).reshape(1, -1), np.array([rho]), np.empty((0, 0))
