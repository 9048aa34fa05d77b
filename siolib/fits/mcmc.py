"""The exact method: run Markov chains until their diagnostics pass, or until Ctrl-C."""

from concurrent.futures import Executor

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.base.compute import all_cores, progress_bar
from siolib.data.identification import Identification
from siolib.models.model import Length, Model, Outcome
from siolib.models.runner import Run

FIRST_CHECK = 1000  # sweeps a chain
MOST_STORED = 2500  # draws a chain, beyond which they are thinned
WARM_UP_SHARE = 0.2  # of each chain, which is dropped
MOVES_PER_CALL = 300_000  # between looks at the clock
MOVES_PER_CHAIN = 1_500_000_000  # the default cap, a few minutes' work
FAIR_CHANCE = 10_000  # sweeps, towards which a large model gets up to four times that work


def by_mcmc(
    model: Model,
    identification: Identification,
    length: Length,
    rngs: list[Rng],
    executor: Executor | None,
    progress: bool,
) -> Outcome:
    """Draw from the model's posterior with a chain for each of `rngs`."""
    most = model.room_for(length, MOST_STORED * max(1, model.steps // 2))
    chains = [model.chain(rng) for rng in rngs]
    usual = MOVES_PER_CHAIN // model.work
    cap = length.max_sweeps or int(np.clip(max(usual, min(4 * usual, FAIR_CHANCE)), 1000, 10**6))
    first = min(FIRST_CHECK, cap) * model.steps
    last = cap * model.steps
    if draws := length.draws:
        first = last = most = draws + max(200, 150 * model.steps, draws // 4)

    def lengthen(steps: int) -> None:
        bar.total = steps // model.steps
        run.lengthen(steps)

    def after_warm_up() -> Floats:
        return run.rows()[:, int(WARM_UP_SHARE * run.length) :][:, -(draws or most) :]

    def show(steps: int) -> None:
        bar.update(steps // model.steps - bar.n)

    with all_cores() as pool, progress_bar("Sampling", 0, " sweeps", progress) as bar:
        run = Run(chains, executor or pool, MOVES_PER_CALL * model.steps // model.work, most, show)
        kept, verdict, interrupted = model.draw_until_converged(
            identification, lengthen, after_warm_up, first, last, bar
        )
    how = f"{run.steps // model.steps:,} sweeps of exact MCMC"
    hidden = run.first_chain().hidden if model.data.noise else None
    return Outcome(kept, verdict, how, length.advice(cap), interrupted, hidden=hidden)
