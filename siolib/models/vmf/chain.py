"""One Markov chain: a sweep of the hidden objectives, then their law's parameters given them."""

import math

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled_in_place
from siolib.cones.packing import PackedCones
from siolib.hidden.gibbs import scratch_for, sweep_in, sweep_work
from siolib.hidden.objectives import Hidden, InCones
from siolib.models.vmf.hmc import Hmc, is_network, suits_hmc
from siolib.models.vmf.parameters import Prior, move_mu, next_kappa
from siolib.models.vmf.regression import Regression
from siolib.sampling.sampler import Sampler

REVIEWS, LAG = (150, 400, 800, 1600), 10  # in sweeps
BETWEEN_HMC, WORK_BETWEEN_HMC = 2, 10_000  # at least; even a small HMC step costs that many moves
WORK_IN_A_PART, MOST_PARTS, MIRRORED = 2500, 4, 0.85


class Direction:
    """μ and then κ, as one `state`. It starts at a random μ, with a κ low enough to leave it."""

    def __init__(self, n: int, prior: Prior, rng: Rng) -> None:
        self.rng, self.prior = rng, prior
        kappa = np.clip(n * rng.uniform(0.1, 1), prior.low, prior.high)
        self.state = np.append(unit(rng.standard_normal(n)), kappa)

    def law(self) -> tuple[Floats, Floats]:
        """η = κμ and ρ = E[η·c], each as one row that serves all decisions."""
        mu, kappa = self.state[:-1], self.state[-1]
        return kappa * mu[None], np.array([kappa * vmf.mean_length(len(mu), kappa)])

    def move(self, c: Floats) -> None:
        total = c.sum(axis=0)
        move_parameters(self.rng, self.prior, self.state, total, math.hypot(*total), len(c))


class Chain(Sampler):
    hidden: Hidden

    def __init__(self, hidden: Hidden, parameters: Direction | Regression) -> None:
        self.hidden, self.parameters = hidden, parameters

    def sweep(self) -> None:
        self.parameters.move(self.hidden.move(*self.parameters.law()))

    def row(self) -> Floats:
        return self.parameters.state


def steps_of(cones: PackedCones) -> int:
    """Moves of the parameters in a `PlainChain`'s sweep. Beside a large one they cost little."""
    return min(max(sweep_work(cones) // WORK_IN_A_PART, 1), MOST_PARTS)


class PlainChain(Chain):
    """For exact decisions with no covariates.

    A large one takes the objectives in parts, and over-relaxes them. Once a chain finds itself
    slow, it stops over-relaxing them, which would hold back their spread, and adds `Hmc`.
    """

    hidden: InCones
    parameters: Direction

    def __init__(self, hidden: InCones, parameters: Direction) -> None:
        self.hidden, self.parameters, cones = hidden, parameters, hidden.cones
        self.hmc: Hmc | None = None
        steps = steps_of(cones)
        self._sums = np.full((steps, cones.n), np.nan)  # of each part's objectives, once known
        self._mirrored = MIRRORED if steps > 1 else 0.0
        self._steps, self._recent = 0, list[Floats]()
        self._reviews = [steps * sweeps for sweeps in REVIEWS]
        least = 1 if is_network(cones) else BETWEEN_HMC
        self._between = steps * max(least, WORK_BETWEEN_HMC // sweep_work(cones))

    def advance(self, draws: int, thin: int) -> Floats:
        if not self.hmc and not self._reviews:
            return self._run(draws, thin)
        blocks, end = [], self._steps + draws * thin
        while self._steps < end:
            stop = self._reviews[0] if self._reviews else end
            if self.hmc:
                if (since := self._steps % self._between) == 0:
                    self.hmc.move(self.hidden.lam, self.parameters.state)
                    self._sums[:] = np.nan
                stop = self._steps + self._between - since
            blocks.append(self._run(min(stop, end) - self._steps, 1))
            if self._reviews:
                self._review(blocks[-1])
        return np.concatenate(blocks)[thin - 1 :: thin]

    def _run(self, draws: int, thin: int) -> Floats:
        hidden, own, plan = self.hidden, self.parameters, (self._steps, thin, self._mirrored)
        out = plain_steps(
            own.rng, hidden.cones, own.prior, hidden.lam, self._sums, own.state, plan, draws
        )
        self._steps += draws * thin
        return out

    def _review(self, rows: Floats) -> None:
        self._recent.append(rows)
        if self._steps < self._reviews[0]:
            return
        recent, lag = np.concatenate(self._recent)[-2 * self._steps // 3 :], LAG * len(self._sums)
        self._reviews, self._recent = self._reviews[1:], []
        jumps = np.mean((recent[lag:] - recent[:-lag]) ** 2, axis=0)
        if np.any(jumps < recent.var(axis=0)):  # a correlation above a half
            self._mirrored, self._reviews = 0.0, []
            if suits_hmc(self.hidden.cones):
                self.hmc = Hmc(self.hidden.cones, self.parameters.prior, self.hidden.rng)


def plain_steps(
    rng: Rng,
    cones: PackedCones,
    prior: Prior,
    lam: Floats,
    sums: Floats,
    state: Floats,
    plan: tuple[int, int, float],
    draws: int,
) -> Floats:
    """The state after each run of steps. `plan` has the steps so far, those in a run, and the share
    of objectives to mirror."""
    out, law = np.empty((draws, len(state))), (np.empty((1, cones.n)), np.empty(1))
    _advance(rng, cones, prior, lam, sums, state, plan, law, scratch_for(cones, lam), out)
    return out


@compiled_in_place
def _advance(
    rng: Rng,
    cones: PackedCones,
    prior: Prior,
    lam: Floats,
    sums: Floats,
    state: Floats,
    plan: tuple[int, int, float],
    law: tuple[Floats, Floats],
    scratch: tuple[Floats, Ints, Floats],
    out: Floats,
) -> None:
    """The loop of the plain model, whose sweeps can be shorter than a call from Python."""
    (step, thin, mirrored), (eta, rho), T, parts, n = plan, law, len(lam), len(sums), cones.n
    for kept in range(len(out)):
        for _ in range(thin):
            part, step = step % parts, step + 1
            start, stop = T * part // parts, T * (part + 1) // parts
            for i in range(n):
                eta[0, i] = state[n] * state[i]
            rho[0] = state[n] * vmf.mean_length(n, state[n])
            own = lam[start:stop], eta, rho, sums[part : part + 1]
            sweep_in(rng, cones, *own, start, mirrored, *scratch)
            total, squares = eta[0], 0.0
            for i in range(n):
                total[i] = 0.0
                for other in range(parts):
                    total[i] += sums[other, i]
                squares += total[i] ** 2
            if not math.isnan(squares):
                move_parameters(rng, prior, state, total, math.sqrt(squares), T)
        for i in range(n + 1):
            out[kept, i] = state[i]


@compiled_in_place
def move_parameters(
    rng: Rng, prior: Prior, state: Floats, total: Floats, length: float, T: int
) -> None:
    """A step of κ and μ given the sum of the T objectives, which is overwritten, and its length."""
    n = len(total)
    for i in range(n):
        total[i] /= length
    state[n] = next_kappa(rng, prior, state[n], n, T, length)
    move_mu(rng, state[:n], total, state[n] * length)
