"""Counts and survey weights, for methods that need one row for each decision."""

import numpy as np

from siolib.base.arrays import Ints
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.data.noise import ESTIMATE


def counted_rows(data: Decisions) -> Decisions:
    """Without the rows whose count or weight is 0."""
    kept = np.flatnonzero(data._mass)
    return data if len(kept) == len(data) else _sample(data, kept)


def repeated(data: Decisions) -> Decisions:
    """With a row for each decision that is counted, and so no counts."""
    if data.counts is None:
        return data
    total = int(data.counts.sum())
    try:
        data.problem.require_room(total, data.problem.n, len(data.feature_names))
    except InputError:
        raise InputError(
            f"The counts add up to {total:,} decisions, too many for a method that needs a row "
            "for each. fit_posterior's default method does not. Or use a sample of them."
        ) from None
    return _sample(data, np.arange(len(data)).repeat(data.counts))._replace(counts=None)


def unweighted(data: Decisions, who: str = "This estimator") -> Decisions:
    """`repeated`, for a method to which all decisions are alike. It refuses weights."""
    if data.weights is not None:
        raise InputError(
            f"{who} cannot use survey weights, and only fit_posterior's default method fits "
            "them. To do without, leave out weights=, or drop their column, as with "
            "columns={'weight': None} (--column weight=)."
        )
    return repeated(data)


def _sample(data: Decisions, rows: Ints) -> Decisions:
    """These rows as if they were all the data, but messages still name the user's rows."""
    problem = data.problem.with_names(decisions=tuple(data.labels))
    sample = data._replace(problem=problem)._take(rows)
    if sample.measured is None or data.noise != ESTIMATE:
        return sample
    misfit = sample.measured.misfit(sample.nearest)
    return sample._replace(noise_sd=sample.measured.typical_sd(misfit))
