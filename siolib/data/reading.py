"""What a table leaves unsaid, and how other programs are brought to say it as a fit's did.

A *reading* is a dict that JSON can hold, and a fit keeps that of its decisions:

columns, items    the options under which the table was read
levels            those of each text column, by its label
bare              the items that never had an attribute
unstated          those that were on offer without a feature, which is 0 for them, by its label
at_most           the most items that one could take, where one could also take none
has_outside       that an item was added for the money left over
states_offers     that a column said what was on offer
labels, whole     the covariates, and the items that came in whole numbers
has_budget        that the decisions had one
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.base.arrays import Floats, read_only
from siolib.base.errors import InputError
from siolib.base.names import NO_LINE, Row, label_order, listed, matches, name_key, new_names
from siolib.data.decisions import Decisions
from siolib.problems.covariates import Covariates, require_finite
from siolib.problems.integer import IntegerPolyhedra, with_integrality
from siolib.problems.linear import checked_constraints
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints, is_shared

Reading = dict[str, Any]
Batch = TypeVar("Batch", bound=Programs)
OUTSIDE_GOOD = "outside good"
# The rows of a table that does not state their amounts.
SPENT = Row("budget", amount="the amount spent")
CHOSEN = Row("count", amount="the number chosen")
ONE = Row("count", amount="1")
AT_MOST = Row("limit", "choices", from_model=True)
TABULAR = Polyhedra, IntegerPolyhedra  # the kinds of problem that a table can state


def remembered(data: Decisions) -> Reading:
    """What a fit of these decisions keeps."""
    problem = data.problem
    whole = {}
    if isinstance(problem, IntegerPolyhedra):
        is_whole = np.all(problem.integrality | ~problem.offered, axis=0)
        whole = dict(zip(data.items, is_whole.tolist(), strict=True))
    return data.reading | {
        "labels": data.covariates.labels,
        "whole": whole,
        "has_budget": "budget" in problem.names.kinds,
    }


def as_fitted(reading: Reading, programs: Batch) -> Batch:
    """With the whole items, the ways to take nothing and the text levels of a fit's decisions."""
    if type(programs.problem) not in TABULAR:
        return programs
    programs = _with_whole(programs, reading.get("whole", {}))
    if not programs.reading:  # programs that no table gave say all that they mean
        return programs
    has_new_price = "feature_price" in {*programs.covariates.labels} - {*reading.get("labels", ())}
    if ONE in programs.problem.names.rows and has_new_price and reading.get("has_budget"):
        raise InputError(
            "The fitted decisions had a budget, and this table has none. Add a column 'budget', or "
            "'choose' if a number of items is chosen instead."
        )
    for label, items in programs.reading["unstated"].items():
        if odd := new_names(items, reading.get("unstated", {}).get(label, items)):
            raise InputError(
                f"The table gives no {label!r} for {listed(odd)}, though the fitted one did. Add "
                "it, or say in a column of availability that the item is not on offer."
            )
    # Such an item is blank here, but so it was when people took it.
    bare = list(set(programs.reading["bare"]) & set(reading.get("bare", ())))
    if bare and not programs.reading["states_offers"]:
        programs = _with_on_offer(programs, bare)
    if reading.get("at_most"):
        programs = with_at_most(programs, reading["at_most"])
    if reading.get("has_outside"):
        programs = with_outside_good(programs)
    return recoded(programs, reading)


def _with_whole(programs: Batch, whole: dict[str, bool]) -> Batch:
    problem: Any = programs.problem
    if not whole or problem.names.says_whole:
        return programs
    names = label_order(problem.names.items or problem.names.labels or (), list(whole), False)
    places: Any = matches(names, whole) or range(len(whole))  # without names, by position
    if None in places or problem.n not in (1, len(places)):  # the fit will say what is wrong
        return programs
    marks = np.take(list(whole.values()), places)
    if isinstance(programs, Decisions) and np.any(programs.x[:, marks] % 1):
        return programs
    return _with_problem(programs, with_integrality(problem, marks))


def indicators(label: str, written: NDArray[Any], levels: list[str]) -> dict[str, Floats]:
    """A covariate LABEL=LEVEL for each level but the first. A blank is 0 in all."""
    codes, distinct = pd.factorize(written.ravel())
    found = np.array(matches(map(str, distinct), levels), float)
    if new := listed(filter(None, distinct[np.isnan(found)])):
        raise InputError(f"The fit has not seen {new} in {label!r}, only {listed(levels, 20)}.")
    numbers = found[codes].reshape(written.shape)
    return {f"{label}={level}": 1.0 * (numbers == k) for k, level in enumerate(levels) if k}


def recoded(programs: Batch, reading: Reading) -> Batch:
    """With the reading's levels, and those of its features that this table did not vary."""
    if not programs.written or "labels" not in reading:
        return programs
    values = programs.covariates.by_label
    levels = {name_key(label): (label, own) for label, own in reading.get("levels", {}).items()}
    for label, written in programs.written.items():
        if name_key(label) in levels:
            values = {own: x for own, x in values.items() if not own.startswith(f"{label}=")}
            fitted, known = levels[name_key(label)]
            values |= indicators(fitted, written, known)
        elif written.dtype != object and not new_names([label], reading["labels"]):
            values[label] = np.where(programs.problem.offered, written, 0.0)
            require_finite(values[label], f"The {label!r}", programs.problem.names)
    ordered = {label: values[label] for label in reading["labels"] if label in values} | values
    covariates = Covariates.of(ordered, len(programs), programs.problem.n)
    own = programs.reading | {"levels": reading.get("levels", {})}
    return programs._replace(covariates=covariates, reading=own)


def over_items(programs: Batch, items: list[str]) -> Batch:
    """The same programs over these items, of which the new ones are not on offer."""
    problem: Any = programs.problem
    n = problem.n
    places = [n if k is None else k for k in matches(items, programs.items)]

    def moved(values: NDArray[Any], axis: int = -1, new: int = 0) -> NDArray[Any]:
        return read_only(np.insert(values, n, new, axis).take(places, axis))

    parts = {
        name: moved(x[:1] if is_shared(x) else x)
        for name, x in problem.dense._asdict().items()
        if name not in ("b_ub", "b_eq")
    }
    lines = problem.names.lines
    changed = replace(problem, n=len(items), stored=problem.stored._replace(**parts)).with_names(
        items=tuple(items), lines=lines if lines is None else moved(lines, new=NO_LINE)
    )
    if isinstance(problem, IntegerPolyhedra):
        changed = replace(changed, whole=moved(problem.integrality))
    features, context = programs.covariates
    programs = programs._replace(
        problem=changed,
        columns=np.arange(len(items)),
        covariates=Covariates(features._replace(values=moved(features.values, 1)), context),
        written={label: moved(x) if x.ndim > 1 else x for label, x in programs.written.items()},
    )
    if not isinstance(programs, Decisions):
        return programs
    x = moved(programs.x)
    if programs.noise:
        return programs._at(x, noise=programs.noise)
    rows, *ends = np.split(programs.located.active, [-2 * n, -n], axis=1)
    active = np.hstack([rows, *(moved(end, new=True) for end in ends)])
    return programs._replace(located=programs.located._replace(x=x, active=active))


def _with_on_offer(programs: Batch, items: list[str]) -> Batch:
    problem: Any = programs.problem
    is_back = np.isin(problem.items, items) & (problem.names.lines != NO_LINE) & ~problem.offered
    stored = problem.stored._replace(upper=np.where(is_back, 1.0, problem.stored.upper))
    return _with_problem(programs, replace(problem, stored=stored)) if is_back.any() else programs


def with_at_most(programs: Batch, most: int) -> Batch:
    """Where no column said how many items are chosen: anything from none to `most`."""
    problem: Any = programs.problem
    if problem.names.rows not in [(ONE,), (CHOSEN,), (AT_MOST,)]:
        return programs
    if isinstance(programs, Decisions):
        most = max(most, int(programs.x.sum(axis=1).max()))
    stored = checked_constraints(np.ones((1, problem.n)), [most], None, None, problem.bounds)
    problem = replace(problem, stored=stored).with_names(inequalities=(AT_MOST,), equalities=())
    return _with_problem(programs, problem, at_most=most)


def with_outside_good(programs: Batch) -> Batch:
    """With an item at a price of 1, which takes up the rest of the budget."""
    if "budget" not in programs.problem.names.kinds or OUTSIDE_GOOD in programs.items:
        return programs
    programs = over_items(programs, [*programs.items, OUTSIDE_GOOD])
    problem: Any = programs.problem
    stored = Constraints(*map(np.array, problem.dense))
    prices = stored.A_ub[:, 0]  # a budget is always the first row
    prices[:, -1] = 1
    stored.upper[:, -1] = np.inf
    x = None
    if isinstance(programs, Decisions):
        x = programs.x.copy()
        x[:, -1] = np.maximum(stored.b_ub[:, 0] - np.sum(prices * x, axis=1), 0)
    return _with_problem(programs, replace(problem, stored=stored), x, has_outside=True)


def _with_problem(
    programs: Batch, problem: Polyhedra, x: Floats | None = None, **said: int
) -> Batch:
    """Decisions are located anew, perhaps at another x. What is `said` joins the reading."""
    changed = programs._replace(problem=problem, reading=programs.reading | said)
    if not isinstance(changed, Decisions):
        return changed
    return changed._at(changed.x if x is None else x, changed.resolution, changed.noise)
