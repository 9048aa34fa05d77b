"""The log score of decisions, on all cores."""

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from siolib.base.arrays import Floats, Ints, Rng, Seed, first_alike, grouped, streams
from siolib.base.compute import all_cores, progress_bar
from siolib.base.errors import InputError, silenced, warn
from siolib.base.names import counted
from siolib.cones.cone import Cone
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE
from siolib.data.requirements import require_vertices
from siolib.fits.alignment import aligned
from siolib.fits.forecast import tally
from siolib.hidden.noisy import Walker, visit
from siolib.models.diminishing.model import require_density
from siolib.models.law import LINEAR
from siolib.models.predictive import Predictive
from siolib.problems.polyhedra import linear
from siolib.problems.programs import Programs
from siolib.problems.vertices import numerical_error, within_reach
from siolib.sampling.ghk import TARGET_ERROR, Estimate
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI
from siolib.solvers.simplex import Boxed

if TYPE_CHECKING:
    from siolib.fits.fit import Fit

WARNING_ERROR = 0.2
CONES_AT_ONCE = 64
BATCH, MOST_BATCHES, PARTS = 1000, 10, 20  # of a noisy decision's chain
WARM_UP = 100
RARE = -8.0  # a log score
RECHECKED = 5  # of the rarest decisions get a second look


def log_scores(fit: "Fit", data: Decisions, seed: Seed, progress: bool) -> Floats:
    """See `Fit.log_score`."""
    (require_vertices if fit._law.returns == LINEAR else require_density)(data)
    programs = aligned(fit, data)
    law_of = fit._law.predictive(fit.draws, programs)
    fit._leaning({"": programs})
    if data.noise == ESTIMATE and "noise" not in fit.draws:
        raise InputError("This fit did not estimate the noise, so give it as a number.")
    sd = fit._noise_sd(data)
    rngs = streams(seed, len(data))
    sizes = data._sizes.clip(min=1)
    scores, errors = np.empty((2, len(data)))

    def score(job: tuple[Cone, Ints]) -> int:
        cone, rows = job
        t = int(rows[0])
        law = law_of(t).at(programs, t, data.x[t])
        if data.noise:
            estimate = _log_density(rngs[t], data, t, sd, law, programs.columns)
        else:
            # Decisions that share an estimate share its error too, so it must be smaller.
            estimate = law.estimate(rngs[t], cone, TARGET_ERROR / math.sqrt(sizes[rows].sum()))
        scores[rows], errors[rows] = estimate
        return len(rows)

    with all_cores() as pool, progress_bar("Scoring", len(data), " decisions", progress) as bar:
        for batch in distinct_jobs(fit, data, programs):
            bar.update(sum(pool.map(score, batch)))
        for t in np.argsort(scores)[:RECHECKED]:
            if scores[t] < RARE and not data.noise:
                errors[t] = max(errors[t], _error_from_the_draws(rngs[t], fit, data, programs, t))
    warn_if_rough(data, errors, "Fit with more draws, and do not compare fits by such decisions.")
    return scores


def warn_if_rough(data: Decisions, errors: Floats, advice: str) -> None:
    if rough := np.count_nonzero(errors > WARNING_ERROR):
        warn(
            f"The log score of {counted(rough, 'decision')} is rough: its standard error reaches "
            f"{errors.max():.1f}, for {data.problem.names.place(errors.argmax())}. {advice}"
        )


def distinct_jobs(
    fit: "Fit", data: Decisions, programs: Programs
) -> Iterator[list[tuple[Cone, Ints]]]:
    """Batches of cones among the fit's items, each with decisions that share one probability."""
    kinds = np.zeros(len(data), int)  # decisions of one kind have one law
    if data.noise or fit._law.returns != LINEAR:
        kinds = np.arange(len(data))
    elif fit._law.axes:
        keys = [map(np.ndarray.tobytes, columns.values) for columns in programs.covariates]
        groups = kinds if programs.groups is None else programs.groups
        kinds = first_alike(zip(*keys, groups, strict=True))
    n = max(len(fit.items), int(programs.columns.max()) + 1)  # with any new roads
    batch = []
    for cone, rows in data._cones:
        if not np.array_equal(programs.columns, np.arange(n)):
            cone = cone.within(n, programs.columns)
        for alike in grouped(rows, kinds[rows]):
            batch.append((cone, alike))
            if len(batch) == CONES_AT_ONCE:
                yield batch
                batch = []
    yield batch


def _error_from_the_draws(
    rng: Rng, fit: "Fit", data: Decisions, programs: Programs, t: int
) -> float:
    """A rare decision's probability can rest on a few posterior draws, which sampling hides."""
    one = programs._take(np.array([t]))
    cone = data._cones.cone(t)
    scores = []
    for quarter in np.array_split(np.arange(max(fit._count, 4)) % fit._count, 4):
        with silenced():
            law = fit._law.predictive(fit._take(quarter).draws, one)(0).at(one, 0, data.x[t])
            scores.append(law.estimate(rng, cone.within(law.n, one.columns), WARNING_ERROR / 2)[0])
    return float(np.std(scores, ddof=1)) / 2


def _log_density(
    rng: Rng, data: Decisions, t: int, sd: float, law: Predictive, columns: Ints
) -> Estimate:
    """The log density of noisy decision t, over the items that can vary, and its standard error.

    By Chib's (1995) identity, p(x) = P(v) p(x | v) / P(v | x) for any vertex v. A short chain finds
    the likeliest v and P(v | x), and P(v) is the probability of a cone. Averaging p(x | v) over
    simulated decisions would miss the few vertices that matter when the noise is small.
    """
    problem = linear(data.problem)
    measured = data.measured
    assert measured is not None
    rows, low, high = Boxed.of(problem.take(np.array([t])).dense)

    # The chain is among all the fit's items, and holds those that are not on offer at zero.
    def widened(values: NDArray[Any]) -> NDArray[Any]:
        items, rest = np.split(values, [len(columns)], axis=-1)
        wide = np.zeros((*items.shape[:-1], law.n), values.dtype)
        wide[..., columns] = items
        return np.concatenate([wide, rest], axis=-1)

    boxed = Boxed(widened(rows), widened(low), widened(high))
    side = widened(measured.side[[t]] + 1) - 1
    walker = Walker.at(rng, boxed, widened(measured.x[[t]]), sd, side)
    chain = partial(visit, rng, walker, rng.integers(law.count, size=1), *law.densities(rng))

    vertex = tally(chain(WARM_UP + BATCH // 2)[WARM_UP:, columns])[0][0]
    program = problem.one(t)
    tolerance = 1e-2 * numerical_error(program, vertex)
    hits = np.empty(0)
    for _ in range(MOST_BATCHES):
        is_at_vertex = np.abs(chain(BATCH)[:, columns] - vertex) <= tolerance
        hits = np.append(hits, is_at_vertex.all(axis=1))
        share = max(hits.mean(), 0.5 / len(hits))
        spread = hits.reshape(PARTS, -1).mean(axis=1).std(ddof=1)
        error = spread / PARTS**0.5 / share if hits.any() else 1.0
        if error <= 2 * TARGET_ERROR:
            break
    cone = Cone.at(program, within_reach(program, vertex, tolerance)).within(law.n, columns)
    log_prior, prior_error = law.estimate(rng, cone, TARGET_ERROR)
    errors = ((measured.x[t] - vertex) / sd)[measured.varies[t]]
    log_noise = -np.sum(errors**2 / 2 + math.log(sd) + LOG_ROOT_2_PI)
    return log_prior + log_noise - math.log(share), math.hypot(error, prior_error)
