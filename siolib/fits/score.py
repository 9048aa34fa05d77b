"""The log score of decisions, on all cores."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, Seed, streams
from siolib.base.compute import all_cores, progress_bar
from siolib.base.errors import InputError, silenced, warn
from siolib.base.names import counted
from siolib.cones.cone import Cone
from siolib.cones.solved import SolvedCone
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE
from siolib.fits.fitted import Fitted
from siolib.fits.forecast import tally
from siolib.hidden.objectives import walker_at
from siolib.models.law import LINEAR, pooled
from siolib.models.predictive import Predictive
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs
from siolib.problems.vertices import numerical_error, within_reach
from siolib.sampling.ghk import TARGET_ERROR
from siolib.solvers.simplex import Boxed

WARNING_ERROR = 0.2
CONES_AT_ONCE = 64
BATCH, MOST_BATCHES, PARTS = 1000, 10, 20  # of a noisy decision's chain
WARM_UP = 100
RARE, RECHECKED = -8.0, 5  # a log score, and how many of the lowest get a second look


def log_scores(fit: Fitted, data: Decisions, seed: Seed, progress: bool) -> Floats:
    """See `Posterior.log_score`."""
    fit.family.require(data)
    problems = fit.match(data)
    law_of, columns = fit.law.predictive(fit.draws, problems), problems.columns
    fit.leaning({"": problems})
    if data.noise == ESTIMATE and "noise" not in fit.draws:
        raise InputError("This fit did not estimate the noise, so give it as a number.")
    common, sd = None if fit.law.axes else law_of(0), fit.noise_sd(data)
    rngs, sizes = streams(seed, len(data)), data._sizes.clip(min=1)
    scores, errors = np.empty((2, len(data)))

    def score(job: tuple[Cone, Ints]) -> int:
        cone, rows = job
        t = int(rows[0])
        law = (common or law_of(t)).at(problems, t, data.x[t])
        if data.measured is not None:
            found = _log_density(rngs[t], data, t, sd, law, columns)
        else:
            # Decisions that share an estimate share its error too, so it must be smaller.
            found = _estimate(rngs[t], law, cone, TARGET_ERROR / math.sqrt(sizes[rows].sum()))
        scores[rows], errors[rows] = found
        return len(rows)

    with all_cores() as pool, progress_bar("Scoring", len(data), " decisions", progress) as bar:
        for batch in distinct_jobs(fit, data, problems):
            bar.update(sum(pool.map(score, batch)))
    if not data.noise:
        rarest = np.argsort(scores)[:RECHECKED]
        for t in rarest[scores[rarest] < RARE]:
            errors[t] = max(errors[t], _error_from_the_draws(rngs[t], fit, data, problems, t))
    if rough := np.count_nonzero(errors > WARNING_ERROR):
        worst = int(errors.argmax())
        warn(
            f"The log score of {counted(rough, 'decision')} is rough: its standard error reaches "
            f"{errors[worst]:.1f}, for {data.problem.names.place(worst)}. Fit with more draws, "
            "and do not compare fits by such decisions."
        )
    return scores


def _estimate(rng: Rng, law: Predictive, cone: Cone, target: float) -> tuple[float, float]:
    if isinstance(cone, SolvedCone):
        return cone.estimate(rng, law, target)
    return law.estimate(rng, cone, target)


def distinct_jobs(
    fit: Fitted, data: Decisions, problems: Programs
) -> Iterator[list[tuple[Cone, Ints]]]:
    """Batches of cones among the fit's items, each with decisions that share one probability."""
    n, batch, is_each = len(fit.items), [], data.noise or fit.law.returns != LINEAR
    for cone, rows in data._cones:
        if not np.array_equal(problems.columns, np.arange(n)):
            cone = cone.within(n, problems.columns)
        parts = rows[:, None] if is_each else _alike(problems, rows) if fit.law.axes else [rows]
        batch += [(cone, own) for own in parts]
        while len(batch) >= CONES_AT_ONCE:
            yield batch[:CONES_AT_ONCE]
            del batch[:CONES_AT_ONCE]
    yield batch


def _error_from_the_draws(
    rng: Rng, fit: Fitted, data: Decisions, problems: Programs, t: int
) -> float:
    """A rare decision's probability can rest on a few posterior draws, which sampling hides."""
    one, found = problems._take(np.array([t])), []
    cone = data._cones.cone(t).within(len(fit.items), problems.columns)
    count = len(pooled(next(iter(fit.draws.values()))))
    for quarter in np.array_split(np.arange(max(count, 4)) % count, 4):
        draws = {name: pooled(values)[None, quarter] for name, values in fit.draws.items()}
        with silenced():
            law = fit.law.predictive(draws, one)(0).at(one, 0, data.x[t])
            found.append(_estimate(rng, law, cone, WARNING_ERROR / 2)[0])
    return float(np.std(found, ddof=1)) / 2


def _alike(problems: Programs, rows: Ints) -> list[Ints]:
    """These problems, gathered by their covariates and groups."""
    found: dict[tuple[Any, ...], list[int]] = {}
    for t in rows.tolist():
        values = (columns.values[t].tobytes() for columns in problems.covariates)
        group = None if problems.groups is None else problems.groups[t]
        found.setdefault((*values, group), []).append(t)
    return [np.array(own) for own in found.values()]


def _log_density(
    rng: Rng, data: Decisions, t: int, sd: float, law: Predictive, columns: Ints
) -> tuple[float, float]:
    """The log density of decision t, over the items that can vary, and its standard error.

    By Chib's (1995) identity, p(x) = P(v) p(x | v) / P(v | x) for any vertex v. A short chain finds
    the likeliest v and P(v | x), and P(v) is the probability of a cone. Averaging p(x | v) over
    simulated decisions would miss the few vertices that matter when the noise is small.
    """
    programs, measured = linear(data.problem), data.measured
    assert measured is not None
    n, one = law.n, programs.one(t)
    boxed = Boxed.of(programs.take(np.array([t])).dense)
    # The fit's other items are held at zero.
    place = np.append(columns, n + np.arange(boxed.rows.shape[1]))
    size = n + boxed.rows.shape[1]
    low, high, x, side = np.zeros((1, size)), np.zeros((1, size)), np.zeros(n), np.full(size, -1)
    rows = np.zeros((1, size - n, n))
    rows[..., columns], low[:, place], high[:, place] = boxed
    x[columns], side[place] = measured.x[t], measured.side[t]
    walker = walker_at(rng, Boxed(rows, low, high), x[None], sd, side[None])
    draw = rng.integers(law.count, size=1)

    def visit(count: int) -> Floats:
        return law.visit(rng, walker, draw, count)[:, columns]

    vertex = tally(visit(WARM_UP + BATCH // 2)[WARM_UP:])[0][0]
    exact, hits = numerical_error(one, vertex), np.empty(0, dtype=bool)
    for _ in range(MOST_BATCHES):
        hits = np.append(hits, np.all(np.abs(visit(BATCH) - vertex) <= 1e-2 * exact, axis=1))
        share = max(hits.mean(), 0.5 / len(hits))
        error = hits.reshape(PARTS, -1).mean(axis=1).std(ddof=1) / PARTS**0.5 / share
        if (error := error if hits.any() else 1.0) <= 2 * TARGET_ERROR:
            break
    cone = Cone.at(one, within_reach(one, vertex, 1e-2 * exact)).within(n, columns)
    log_prior, prior_error = law.estimate(rng, cone, TARGET_ERROR)
    errors = ((measured.x[t] - vertex) / sd)[measured.varies[t]]
    log_noise = -np.sum(errors**2 / 2 + math.log(sd * math.sqrt(2 * math.pi)))
    return log_prior + log_noise - math.log(share), math.hypot(error, prior_error)
