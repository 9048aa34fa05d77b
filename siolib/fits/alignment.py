"""New programs, put under a fit's names for its items, covariates and groups."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Ints, as_floats
from siolib.base.errors import InputError, warn
from siolib.base.names import item_labels, label_order, listed, require_matches
from siolib.data.reading import OUTSIDE_GOOD, as_fitted
from siolib.problems.covariates import Columns, Covariates
from siolib.problems.forward import ForwardProblem
from siolib.problems.programs import Programs, checked_programs, group_names
from siolib.problems.routes import Routes, require_acyclic

if TYPE_CHECKING:
    from siolib.fits.fit import Fit


def aligned(
    fit: "Fit",
    programs: Programs,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Programs:
    """The programs, with `columns` that say where their items stand in the fit.

    Covariates and groups that are given here replace their own. One program, one row of covariates
    or one group serves any number of decisions.
    """
    programs = as_fitted(fit._reading, checked_programs(programs))
    problem, columns = _with_items(fit, programs.problem)
    if not fit.groups:
        if groups is not None:
            warn("This fit has no groups, so those given change nothing.")
        groups = None
    elif groups is None:
        groups = programs.groups
    if groups is not None:
        groups = _checked_groups(groups, len(problem))
        if len(groups) > 1:
            problem = problem.sized(len(groups), problem.n, "groups")

    kinds = []
    for kind, values in zip(programs.covariates, (features, context), strict=True):
        if values is not None:
            problem, kind = _with_covariate(problem, kind.kind, values)
        kinds.append(kind)
    rows = np.arange(len(problem))
    # The count of a program that now serves many decisions is not that of each.
    amounts = {"counts": programs.counts, "weights": programs.weights}
    return Programs(
        problem,
        covariates=Covariates(*(kind.take(rows % len(kind.values)) for kind in kinds)),
        groups=None if groups is None else np.resize(groups, len(problem)),
        columns=columns,
        ways_out=(OUTSIDE_GOOD, *fit._reading.get("bare", ())),
        **(amounts if len(problem) == len(programs) else {}),
    )


def _with_items(fit: "Fit", problem: ForwardProblem) -> tuple[ForwardProblem, Ints]:
    """The problem with named items, and where each stands in the fit."""
    if problem.sense != fit.sense:
        raise InputError(
            f"The fit has sense={fit.sense!r}, but the programs have {problem.sense!r}."
        )
    if not len(problem):
        raise InputError("There are no programs: the selection is empty.")
    if fit.family in ("gaussian", "vmf"):
        require_acyclic(problem)
    names = problem.names
    written = names.items if fit._named else None
    written = written or (names.labels and tuple(label_order(names.labels, fit.items, fit._named)))
    if written:
        items = fit.items + _new_roads(fit, problem)
        columns = require_matches(written, items)
        return problem.with_names(items=tuple(items[i] for i in columns)), columns
    problem = problem.sized(len(problem), len(fit.items), "The fit")
    return problem.with_names(items=names.items or tuple(fit.items)), np.arange(problem.n)


def _new_roads(fit: "Fit", problem: ForwardProblem) -> list[str]:
    """The edges that the fit has not seen. Their columns follow its own."""
    seen = set(fit.items)
    new = [item for item in problem.items if item not in seen and isinstance(problem, Routes)]
    if new and not fit._describes_new_items:
        raise InputError(
            f"The fit has not seen the road {listed(new)}, and its features alone do not give a "
            "road's cost: each has an effect or a spread of its own. To forecast a new road, give "
            "from_routes the features that describe it, and use fit_moments(data, "
            'family="lognormal").'
        )
    return new


def _checked_groups(groups: ArrayLike, count: int) -> np.ndarray:
    labels = np.atleast_1d(np.array(groups, dtype=object))
    if labels.ndim > 1 or not len(labels):
        raise InputError(f"groups must be one label, or ({count},), not {labels.shape}.")
    for label in labels:
        if np.iterable(label) and not isinstance(label, str | bytes | tuple):
            raise InputError(
                f"groups must be one label, or a list of labels, but has a {type(label).__name__}."
            )
    return np.array(group_names(labels), dtype=object)


def _with_covariate(
    problem: ForwardProblem, kind: str, values: ArrayLike
) -> tuple[ForwardProblem, Columns]:
    """The problem for as many decisions as `values` has rows, and those values checked."""
    if isinstance(values, pd.Series) and item_labels(values):
        values = values.to_frame().T  # one row of a table
    if np.isscalar(values):
        values = np.reshape(values, 1)
    count = len(np.atleast_1d(as_floats(values, kind)))
    if len(problem) == 1 and count:
        problem = problem.sized(count, problem.n, kind)
    count = 1 if count == 1 else len(problem)
    if kind == "context":
        return problem, Columns.of(kind, values, None, (count,), problem.names)
    matter = problem.varies if count == len(problem) else None
    return problem, Columns.of(kind, values, None, (count, problem.n), problem.names, matter)
