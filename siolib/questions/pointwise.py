"""For each posterior draw and each decision: its log likelihood, and a simulated repeat."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Seed, generator
from siolib.base.compute import all_cores, progress_bar
from siolib.base.errors import InputError, silenced
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.cones.cone import Cone
from siolib.cones.solved import SolvedCones
from siolib.data.decisions import Decisions
from siolib.fits.fitted import Fitted
from siolib.fits.score import distinct_jobs, log_scores
from siolib.models.law import pooled
from siolib.models.linear import MOST_DRAWS
from siolib.problems.programs import Programs
from siolib.questions.simulation import batches
from siolib.sampling.ghk import even_uniforms, log_mean

MOST_NUMBERS, LEAST_DRAWS = 2e7, 100  # in the repeats; past it, chains are thinned towards this
SAMPLES = 16


class Pointwise(NamedTuple):
    fit: Fitted  # with the draws that the others are for
    log_likelihood: Floats  # (chain, draw, T)
    repeats: Floats  # (chain, draw, T, n)


def pointwise(fit: Fitted, data: Decisions, seed: Seed, progress: bool) -> Pointwise:
    """A few samples, the same under every draw, show well how a decision's probability changes
    between draws. Its level comes from the log score, which is its mean."""
    if data.noise or isinstance(data._cones, SolvedCones):
        raise InputError(
            f"Decisions {'with noise' if data.noise else 'that only a solver knows'} have no "
            "likelihood for each draw. Compare their fits on held-out decisions, with compare_fits."
        )
    chains, length = next(iter(fit.draws.values())).shape[:2]
    every = -(-length // max(int(MOST_NUMBERS / chains / data.x.size), LEAST_DRAWS))
    fit = replace(fit, draws={name: values[:, ::every] for name, values in fit.draws.items()})
    count, rng = chains * -(-length // every), generator(seed)
    if (size := 8.0 * count * data.x.size) > MOST_DRAW_BYTES:
        raise InputError(
            f"The predictive draws would take {size / 1e9:.0f} GB. Give fewer decisions."
        )
    scores, logs, repeats = log_scores(fit, data, rng, progress), [], []
    with silenced():  # the scores have said it all
        problems, shared = fit.match(data), int(rng.integers(2**63))
        for part in np.array_split(np.arange(count), -(-count // MOST_DRAWS)):
            few = replace(fit, draws={k: pooled(x)[None, part] for k, x in fit.draws.items()})
            logs.append(_log_weights(few, data, problems, shared, progress))
            found = batches(few, problems, 1, int(rng.integers(2**63)), len(data.items))
            repeats.append(np.concatenate([x[0] for _, x in found], axis=1))
    relative = np.hstack(logs)
    likelihood = (relative + (scores - log_mean(relative))[:, None]).T
    likelihood = np.where(data._is_vertex, likelihood.clip(max=0.0), likelihood)  # or a density
    shape = chains, -1, len(data)
    return Pointwise(
        fit, likelihood.reshape(shape), np.vstack(repeats).reshape(*shape, len(data.items))
    )


def _log_weights(
    fit: Fitted, data: Decisions, problems: Programs, seed: int, progress: bool
) -> Floats:
    """(T, draws)"""
    law_of = fit.law.predictive(fit.draws, problems)
    found, width = (
        np.zeros((len(data), law_of(0).count)),
        len(fit.items) + len(fit.law.axes.get("random", ())),
    )

    def weigh(job: tuple[Cone, Ints]) -> int:
        cone, rows = job
        if cone.rank or not cone.is_solid:
            uniforms = even_uniforms(np.random.default_rng([seed, t := rows[0]]), SAMPLES, width)
            found[rows] = log_mean(law_of(int(t)).at(problems, t, data.x[t]).each(cone, uniforms))
        return len(rows)

    with all_cores() as pool, progress_bar("Weighing", len(data), " decisions", progress) as bar:
        for batch in distinct_jobs(fit, data, problems):
            bar.update(sum(pool.map(weigh, batch)))
    return found
