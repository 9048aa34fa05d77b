"""The log score of decisions, on all cores."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from siolib.base.arrays import Floats, Ints, Seed, streams
from siolib.base.compute import all_cores, progress_bar
from siolib.base.errors import warn
from siolib.base.names import counted
from siolib.cones.cone import Cone
from siolib.decisions.decisions import Decisions
from siolib.families.law import LawOf
from siolib.posterior.matching import Given
from siolib.posterior.noisy_score import log_density
from siolib.sampling.ghk import TARGET_ERROR

WARNING_ERROR = 0.2
CONES_AT_ONCE = 64


def log_scores(
    data: Decisions,
    law_of: LawOf,
    is_common: bool,
    given: Given,
    noise: float,
    seed: Seed,
    progress: bool,
) -> Floats:
    """(T,) under the laws of an objective whose `given.columns` the data has."""
    common, columns = law_of(0) if is_common else None, given.columns
    rngs = streams(seed, len(data))
    scores, errors = np.empty((2, len(data)))

    def jobs() -> Iterator[tuple[Cone, Ints]]:
        for cone, rows in data._cones():
            if data.noise:
                yield from ((cone, own) for own in rows[:, None])
            else:
                yield from ((cone, own) for own in ([rows] if is_common else given.alike(rows)))

    def score(job: tuple[Cone, Ints]) -> int:
        cone, rows = job
        t = int(rows[0])
        law = common or law_of(t)
        if data._measured is not None:
            found = log_density(rngs[t], data, data._measured, t, noise, law, columns)
        else:
            is_aligned = np.array_equal(columns, np.arange(law.n))
            # Decisions that share an estimate share its error too, so it must be smaller.
            target = TARGET_ERROR / math.sqrt(len(rows))
            found = law.estimate(
                rngs[t], cone if is_aligned else cone.within(law.n, columns), target
            )
        scores[rows], errors[rows] = found
        return len(rows)

    with all_cores() as pool, progress_bar("Scoring", len(data), " decisions", progress) as bar:
        waiting = jobs()
        while batch := list(islice(waiting, CONES_AT_ONCE)):
            bar.update(sum(pool.map(score, batch)))
    if rough := np.count_nonzero(errors > WARNING_ERROR):
        worst = int(errors.argmax())
        warn(
            f"The log score of {counted(rough, 'decision')} is rough: its standard error reaches "
            f"{errors[worst]:.1f}, for {data.programs._names.place(worst)}.",
            stacklevel=3,
        )
    return scores
