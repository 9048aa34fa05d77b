"""Simulated decisions for a few posterior draws, in batches that bound the memory."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import Floats, streams
from siolib.base.errors import InputError, warn
from siolib.base.names import numbered
from siolib.decisions.decisions import Decisions
from siolib.families.law import pooled
from siolib.posterior.result import Posterior
from siolib.programs.linear import LinearPrograms
from siolib.programs.problems import Covariates

NUMBERS_AT_ONCE = 2_000_000
Problems = LinearPrograms | Decisions


class Setting(NamedTuple):
    """T programs with all that a forecast needs, under the fit's names."""

    programs: LinearPrograms
    covariates: Covariates
    groups: NDArray[Any] | None

    @classmethod
    def of(
        cls,
        post: Posterior,
        problems: Problems,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "Setting":
        require_posterior(post)
        if not isinstance(problems, Problems):
            raise InputError(
                f"Expected LinearPrograms or Decisions, not {type(problems).__name__}."
            )
        if groups is not None and not post.groups:
            warn("This fit has no groups, so those given change nothing.", stacklevel=3)
            groups = None
        programs, _, given, labels = post._given(problems, features, context, groups)
        for field, kind in (("features", "feature"), ("context", "context")):
            own, names = getattr(given, field), tuple(post._law.axes.get(kind, ()))
            if not own.is_named and len(own.names) == len(names):
                given = given._replace(**{field: own._replace(names=names)})
        if not programs._names.decisions:  # so that a batch's errors name the right one
            programs = programs._named(
                replace(programs._names, decisions=numbered("", len(programs)))
            )
        return cls(programs, given, None if labels is None else np.array(labels, dtype=object))


def require_posterior(post: Posterior) -> None:
    if not isinstance(post, Posterior):
        raise InputError(
            f"Expected a fit from fit_posterior, not {type(post).__name__}. A robust fit has one "
            "objective and no probabilities: use programs.solve(fit.direction)."
        )


def thinned(post: Posterior, count: int) -> tuple[Posterior, int]:
    """The fit with at most `count` evenly spaced draws, and their number."""
    total = len(pooled(next(iter(post.draws.values()))))
    kept = np.linspace(0, total - 1, min(count, total)).astype(int)
    draws = {name: pooled(values)[None, kept] for name, values in post.draws.items()}
    return replace(post, draws=draws), len(kept)


def batches(
    post: Posterior, setting: Setting, replicates: int, seed: int, width: int
) -> Iterator[tuple[slice, Floats]]:
    """Rows of programs, and decisions (replicate, posterior draw, program, item) for them.

    `post` is thinned. Each batch has an even number of replicates if `replicates` is even. Settings
    with as many programs are paired by one seed and one `width`, their greatest number of items.
    """
    size, count = next(iter(post.draws.values())).shape[1], len(setting.programs)
    room = max(1, NUMBERS_AT_ONCE // (size * width))
    at_once = min(replicates, max(2, room - room % 2))
    step, rng = max(1, room // at_once), np.random.default_rng(seed)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        programs = setting.programs[rows]
        programs._covariates = setting.covariates.take(np.arange(count)[rows])
        programs._groups = None
        groups = None if setting.groups is None else setting.groups[rows]
        for done in range(0, replicates, at_once):
            own, times = int(rng.integers(2**63)), min(at_once, replicates - done)
            x = post.predict(programs, groups=groups, draws=times * size, seed=own, progress=False)
            # Each seed shuffles the posterior draws in its own way, and sums need one order.
            order = np.argsort(streams(own, 1)[0].permutation(size))
            yield rows, x.draws.reshape(times, size, *x.draws.shape[1:])[:, order]


@contextmanager
def warning_once() -> Iterator[None]:
    """Pass on each of the batches' warnings once. Callers report unbounded programs themselves."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.filterwarnings("ignore", "Under some objectives a program is unbounded")
        yield
    for text, category in dict.fromkeys((str(each.message), each.category) for each in caught):
        warnings.warn(text, category, stacklevel=4)
