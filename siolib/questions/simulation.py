"""Simulated decisions for a few posterior draws, in batches that bound the memory."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, streams
from siolib.base.names import numbered
from siolib.decisions.decisions import Decisions, problems_in
from siolib.families.law import pooled
from siolib.posterior.forecast import Fitted
from siolib.programs.linear import Programs
from siolib.programs.problems import Covariates, Problems

NUMBERS_AT_ONCE = 2_000_000


def matched(
    fit: Fitted,
    source: Programs | Decisions,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Problems:
    """`Fitted.match`, with a name for all that a change or a batch's error may refer to."""
    problems, kinds = fit.match(problems_in(source), features, context, groups), []
    for own in problems.covariates:
        names = tuple(fit.law.axes.get(own.kind, ()))
        takes_the_fits = not own.is_named and len(own.names) == len(names)
        kinds.append(own._replace(names=names) if takes_the_fits else own)
    programs = problems.programs
    if not programs.names.decisions:
        programs = programs.with_names(decisions=numbered("", len(programs)))
    return replace(problems, programs=programs, covariates=Covariates(*kinds))


def thinned(fit: Fitted, count: int) -> tuple[Fitted, int]:
    """The fit with at most `count` evenly spaced draws, and their number."""
    total = len(pooled(next(iter(fit.draws.values()))))
    kept = np.linspace(0, total - 1, min(count, total)).astype(int)
    draws = {name: pooled(values)[None, kept] for name, values in fit.draws.items()}
    return replace(fit, draws=draws), len(kept)


def batches(
    fit: Fitted, problems: Problems, replicates: int, seed: int, width: int
) -> Iterator[tuple[slice, Floats]]:
    """Rows of programs, and decisions (replicate, posterior draw, program, item) for them.

    `fit` is thinned. Each batch has an even number of replicates if `replicates` is even. Sets of
    as many programs are paired by one seed and one `width`, their greatest number of items.
    """
    size, count = next(iter(fit.draws.values())).shape[1], len(problems)
    room = max(1, NUMBERS_AT_ONCE // (size * width))
    at_once = min(replicates, max(2, room - room % 2))
    step, rng = max(1, room // at_once), np.random.default_rng(seed)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        some = problems.take(np.arange(count)[rows])
        for done in range(0, replicates, at_once):
            own, times = int(rng.integers(2**63)), min(at_once, replicates - done)
            x = fit.forecast(some, times * size, own, progress=False).draws
            # Each seed shuffles the posterior draws in its own way, and sums need one order.
            order = np.argsort(streams(own, 1)[0].permutation(size))
            yield rows, x.reshape(times, size, *x.shape[1:])[:, order]
