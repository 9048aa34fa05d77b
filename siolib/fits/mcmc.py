"""The exact method: run Markov chains until their diagnostics pass, or until Ctrl-C."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
from tqdm import tqdm

from siolib.base.arrays import Floats, Rng
from siolib.base.compute import progress_bar
from siolib.base.executors import needs_whole_fits
from siolib.data.identification import Identification
from siolib.models.law import Draws
from siolib.models.model import LEAST_KEPT, Length, Model, Outcome
from siolib.sampling.diagnostics import Verdict
from siolib.sampling.runner import Run

FIRST_CHECK, GROWTH = 1000, 1.3  # sweeps a chain, and how they grow until the next
MOST_STORED = 2500  # draws a chain, beyond which they are thinned
WARM_UP_SHARE = 0.2  # of each chain, which is dropped
MOVES_PER_CHAIN = 1_500_000_000  # the default cap, a few minutes' work
FAIR_CHANCE = 10_000  # sweeps, towards which a large model gets up to four times that work


def by_mcmc(
    model: Model,
    account: Identification,
    length: Length,
    rngs: list[Rng],
    executor: Executor | None,
    progress: bool,
) -> Outcome:
    draws, stored = length.draws, model.room_for(length, MOST_STORED * max(1, model.steps // 2))
    run = Run(model, [model.chain(rng) for rng in rngs], executor)
    usual = MOVES_PER_CHAIN // model.work
    cap = length.max_sweeps or int(np.clip(max(usual, min(4 * usual, FAIR_CHANCE)), 1000, 10**6))
    interrupted = False
    try:
        with run.started(), progress_bar("Sampling", 0, " sweeps", progress) as bar:
            if draws is None:
                found, verdict = _until_converged(run, model, account, cap, stored, bar)
            else:
                run.lengthen(draws + max(200, 150 * model.steps, draws // 4), bar)
                found, verdict = model.diagnosed(account, _kept(run, draws))
    except KeyboardInterrupt:
        if needs_whole_fits() or _kept(run, draws).shape[1] < LEAST_KEPT:
            raise
        found, verdict = model.diagnosed(account, _kept(run, draws))
        interrupted = True
    hidden = run.first_chain().hidden if model.data.noise else None
    how = f"{run.sweeps:,} sweeps of exact MCMC"
    return Outcome(found, verdict, how, length.advice(cap), interrupted, hidden=hidden)


def _until_converged(
    run: Run, model: Model, account: Identification, cap: int, most: int, bar: "tqdm[Any]"
) -> tuple[Draws, Verdict]:
    """Lengthen the chains until they pass or reach the cap, and give the last check's findings.

    They are thinned whenever they hold more than `most` draws each.
    """
    first, cap = min(FIRST_CHECK, cap) * model.steps, cap * model.steps
    run.thin_by(-(-first // most))
    run.lengthen(first // run.thin, bar)
    while True:
        found, verdict = model.diagnosed(account, _kept(run, None))
        bar.set_postfix_str(str(verdict.main), refresh=False)
        # An even total lets thinning keep the spacing regular.
        total = min(2 * int(GROWTH * run.length / 2), cap // run.thin)
        if verdict.passed or total <= run.length:
            return found, verdict
        run.lengthen(total, bar)
        if total > most and total % 2 == 0:
            run.thin_by(2)


def _kept(run: Run, draws: int | None) -> Floats:
    """The rows after the warm-up, and no more than the last `draws` of them."""
    rows = run.rows()
    rows = rows[:, int(WARM_UP_SHARE * rows.shape[1]) :]
    return rows if draws is None else rows[:, -draws:]
