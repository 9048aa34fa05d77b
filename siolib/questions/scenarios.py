"""A baseline and its scenarios, as problems for the same T decisions."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from siolib.base.errors import InputError, warn
from siolib.base.names import counted, listed
from siolib.fits.fitted import Fitted
from siolib.problems.covariates import Columns
from siolib.problems.programs import Programs
from siolib.questions.changes import Change, changed, require_ordered_bounds
from siolib.questions.simulation import matched

BASELINE = "baseline"
Scenario = Change | Sequence[Change] | Programs


def named(changes: Iterable[Change]) -> dict[str, Change]:
    """Changes by their descriptions, which rounding must not merge."""
    found: dict[str, Change] = {}
    for k, change in enumerate(changes):
        found[f"{change} ({k + 1})" if str(change) in found else str(change)] = change
    return found


def settings_of(
    fit: Fitted, base: Programs, scenarios: Scenario | Mapping[str, Scenario] | None
) -> dict[str, Programs]:
    """The baseline, and then each scenario."""
    if scenarios is None:
        scenarios = {}
    elif not isinstance(scenarios, Mapping):
        is_new = isinstance(scenarios, Programs)
        scenarios = {
            "new programs" if is_new else "; ".join(map(str, _changes(scenarios))): scenarios
        }
    settings = {BASELINE: base}
    for name, scenario in scenarios.items():
        if str(name) in settings:
            raise InputError(f"The name {str(name)!r} is taken. Give that scenario another.")
        try:
            if isinstance(scenario, Programs):
                setting = _like(base, matched(fit, scenario))
            else:
                setting = base
                for change in _changes(scenario):
                    setting = changed(setting, change)
                require_ordered_bounds(setting.problem)
        except InputError as error:
            raise InputError(f"Under '{name}': {error}") from None
        settings[str(name)] = setting
    # A row that counts for nothing must not make a scenario infeasible.
    kept = np.flatnonzero(sum(setting._mass for setting in settings.values()))
    if len(kept) == len(base):
        return settings
    return {name: setting._take(kept) for name, setting in settings.items()}


def _changes(scenario: object) -> list[Change]:
    changes: list[Any] = list(scenario) if isinstance(scenario, list | tuple) else [scenario]
    if not changes or not all(isinstance(change, Change) for change in changes):
        raise InputError(
            "A scenario is a Change, such as Change('price', 'tea', times=1.1), a list of changes "
            f"made together, or new programs, and not {scenario!r:.60}."
        )
    return changes


def _like(base: Programs, new: Programs) -> Programs:
    """New programs for the baseline's decisions. It supplies what they lack, such as covariates."""
    count, own = len(base), len(new)
    if own not in (1, count):
        raise InputError(
            f"There are {counted(own, 'program')}, and the baseline has {count:,}. A scenario "
            "needs one for each of the baseline's, or one for all."
        )
    rows = np.arange(count) % own
    theirs, ours = (_ids(setting) for setting in (base, new))
    if ours and ours != theirs and sorted(ours) == sorted(theirs):
        rows = np.argsort(ours)[np.argsort(np.argsort(theirs))]  # two tables may differ in order
    elif own > 1 and ours and theirs and ours != theirs:
        warn("The new programs have other ids than the baseline's, and were paired by position.")
    covariates = new.covariates.take(rows)
    if not covariates.context.names:
        covariates = covariates._replace(context=base.covariates.context)
    if not covariates.features.names and base.covariates.features.names:
        covariates = covariates._replace(features=_features(base, new.problem.items))
    groups = base.groups if new.groups is None else new.groups[rows]
    new = new._take(rows)
    if own != count:
        new = new._replace(counts=None, weights=None)
    counts = base.counts if new.counts is None else new.counts
    weights = base.weights if new.weights is None else new.weights
    return new._replace(covariates=covariates, groups=groups, counts=counts, weights=weights)


def _ids(setting: Programs) -> tuple[str, ...]:
    """The decisions' names, if a table gave them."""
    names = setting.problem.names
    return names.decisions if names.decisions and names.lines is not None else ()


def _features(base: Programs, items: list[str]) -> Columns:
    known, features = base.problem.items, base.covariates.features
    if added := [item for item in items if item not in known]:
        raise InputError(f"The baseline has no features for {listed(added)}, so give them.")
    return features._replace(values=features.values[:, [known.index(item) for item in items]])
