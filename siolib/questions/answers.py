"""What-if tables, demand curves and elasticities."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Bools, Floats, Seed, as_floats, fraction, interval_ends
from siolib.base.errors import InputError
from siolib.fits.fitted import LEANS, Fitted
from siolib.fits.posterior import Posterior, fitted
from siolib.problems.programs import Programs
from siolib.questions.changes import Change, items_of, targets, weights_of
from siolib.questions.scenarios import BASELINE, Scenario, named, settings_of
from siolib.questions.simulation import Estimate, expect, matched

ROUGH_NOTE = "rough interval: raise simulations"


def what_if(
    post: Posterior,
    baseline: Programs,
    scenarios: Scenario | Mapping[str, Scenario] | None = None,
    *,
    weight: str | None = None,
    level: float = 0.9,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    simulations: int | None = None,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Each item's expected quantity per decision under each scenario, and its paired change.

    Args:
        post: A fit from `fit_posterior`.
        baseline: Programs or decisions, over which quantities are averaged, by their counts and
            weights if they have any.
        scenarios: A `Change`, a list of changes made together, or new programs; or a dict of
            these by name. New programs keep the baseline's covariates unless they have their own.
        weight: Multiply quantities by this column in each scenario: "price" gives spending.
        level: The probability of the intervals. They show how well the expectation is known, and
            not how single decisions scatter.
        features, context, groups: The baseline's, as for `Posterior.predict`.
        simulations: The cap on simulated decisions for each scenario. The default is 2,000,000,
            or 100,000 for programs that need HiGHS. Each program gets 400 in any case.

    Returns a row for each scenario and item, the baseline first: `scenario`, `item`, `mean`,
    `lower`, `upper`, `change`, `change_lower`, `change_upper`, `unbounded` and `caveat`.
    """
    interval_ends(level)
    fit = fitted(post)
    settings = settings_of(fit, matched(fit, baseline, features, context, groups), scenarios)
    items = list(dict.fromkeys(item for own in settings.values() for item in own.problem.items))
    weights = {
        name: weights_of(own, weight) for name, own in settings.items() if weight is not None
    }

    def wanted(halves: Floats) -> list[Estimate]:
        return [Estimate.of(halves), Estimate.of(halves - halves[:, :, :1])]

    found = expect(fit, settings, weights, items, wanted, simulations, seed, progress)
    quantity, change = (each.smoothed(found.basis) for each in wanted(found.halves))
    unbounded = np.broadcast_to(found.unbounded[:, None], quantity.draws.shape[1:])
    leans, is_rough = _leans(fit, settings)[:, None], quantity.is_rough | change.is_rough
    caveat = np.select(
        [unbounded > 0, leans, ~quantity.draws.any(axis=0), is_rough],
        ["unbounded under some objectives", LEANS, "no demand in any simulation", ROUGH_NOTE],
        "",
    )
    columns = ("mean", "lower", "upper", "change", "change_lower", "change_upper")
    parts = dict(zip(columns, (*quantity.summary(level), *change.summary(level)), strict=True))
    parts |= {"unbounded": unbounded, "caveat": caveat}
    return _tidy({"scenario": list(settings), "item": items}, parts)


def demand_curve(
    post: Posterior,
    baseline: Programs,
    what: str = "price",
    item: str | Iterable[str] | None = None,
    *,
    times: ArrayLike | None = None,
    plus: ArrayLike | None = None,
    to: ArrayLike | None = None,
    weight: str | None = None,
    level: float = 0.9,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    simulations: int | None = None,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """`what_if` along a range of one `Change`, whose `times`, `plus` or `to` is a list here.

    The default is from 0.7 to 1.3 times. The first column is `times`, `plus` or `to`, and the rest
    are those of `what_if`, without the baseline's rows. `plots.demand` draws the table.
    """
    ranges = {"times": times, "plus": plus, "to": to}
    given = {how: own for how, own in ranges.items() if own is not None}
    if len(given) > 1:
        raise InputError("A curve takes one of times=, plus= and to=.")
    how, own = given.popitem() if given else ("times", np.arange(7, 14) / 10)
    if (points := as_floats(own, how)).ndim != 1 or not len(points):
        raise InputError(f"{how} must be a list of numbers.")
    probe = Change(what, item, times=1)
    changes = {float(v): Change(what, probe.item, **{how: float(v)}) for v in np.unique(points)}
    scenarios = named(changes.values())
    table = what_if(
        post,
        baseline,
        scenarios,
        weight=weight,
        level=level,
        features=features,
        context=context,
        groups=groups,
        simulations=simulations,
        seed=seed,
        progress=progress,
    )
    table = table[table["scenario"] != BASELINE].reset_index(drop=True)
    table.insert(0, how, table["scenario"].map(dict(zip(scenarios, changes, strict=True))))
    whose = f" of {', '.join(items_of(probe))}" if items_of(probe) else ""
    table.attrs = {"what": what + whose, "weight": weight, "level": level}  # for the plot
    return table


def elasticities(
    post: Posterior,
    baseline: Programs,
    what: str = "price",
    items: Sequence[str] | str | None = None,
    *,
    step: float = 0.05,
    level: float = 0.9,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    simulations: int | None = None,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """The percentage change in each expected quantity for 1 % more of `what`, own and cross.

    Each is (q(1 + step) - q(1 - step)) / (2 step q(1)), where q(f) is the mean quantity over the
    baseline's programs with `what` times f. `what` is changed for each of `items` in turn, all by
    default, or once if it belongs to the whole decision. The options are those of `what_if`.

    Returns the columns `changed`, `item`, `mean`, `lower`, `upper` and `caveat`.
    """
    interval_ends(level)
    fraction(step, "step", 0.05)
    base = matched(fit := fitted(post), baseline, features, context, groups)
    own, programs = list(dict.fromkeys(items_of(Change(what, items, times=1)))), base.problem
    if items is None and targets(base, what)[0].is_by_item:
        offered = np.asarray(programs.offered.any(axis=0))
        own = [item for item, is_on in zip(programs.items, offered, strict=True) if is_on]
    elif items is not None and not own:
        raise InputError("items is empty. Name some, or leave it out for all of them.")
    each: Sequence[str | None] = own if own else (None,)
    changes = (Change(what, i, times=f) for i in each for f in (1 + step, 1 - step))
    settings = settings_of(fit, base, named(changes))

    def wanted(halves: Floats) -> list[Estimate]:
        slope = (halves[:, :, 1::2] - halves[:, :, 2::2]) / (2 * step)
        return [_ratio(Estimate.of(slope), Estimate.of(halves[:, :, :1]))]

    found = expect(fit, settings, {}, programs.items, wanted, simulations, seed, progress)
    ratio = wanted(found.halves)[0].smoothed(found.basis)
    demand = found.halves[:, :, 0].mean(axis=0)
    leans = _leans(fit, settings)[1:].reshape(-1, 2).any(axis=1, keepdims=True)
    caveat: Any = np.select(
        np.broadcast_arrays(
            found.unbounded.any(),
            leans,
            ~demand.any(axis=0),
            ~_has_one_sign(demand),
            ratio.is_rough,
        ),
        ["unbounded under some objectives", LEANS, "no demand", "demand near zero", ROUGH_NOTE],
        "",
    )
    parts = dict(zip(("mean", "lower", "upper"), ratio.summary(level), strict=True))
    return _tidy({"changed": own or [what], "item": programs.items}, parts | {"caveat": caveat})


def _leans(fit: Fitted, settings: Mapping[str, Programs]) -> Bools:
    """For each scenario. Where the baseline leans on the prior, so does every change from it."""
    found = fit.leaning(settings)
    return np.array([name in found or BASELINE in found for name in settings])


def _has_one_sign(draws: Floats) -> Bools:
    return (draws.min(axis=0) > 0) | (draws.max(axis=0) < 0)


def _ratio(above: Estimate, below: Estimate) -> Estimate:
    """Draw by draw, or to first order about the means where some draws would divide by zero."""
    mean, is_safe = below.draws.mean(axis=0), _has_one_sign(below.draws)
    divisor = np.where(is_safe, below.draws, np.where(mean == 0, np.nan, mean))
    centre = np.where(is_safe, above.draws, above.draws.mean(axis=0)) / divisor
    return Estimate(
        centre + (above.draws - centre * below.draws) / divisor,
        (above.errors - centre * below.errors) / divisor,
    )


def _tidy(axes: dict[str, list[str]], parts: dict[str, Floats]) -> pd.DataFrame:
    index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
    return pd.DataFrame({name: np.ravel(part) for name, part in parts.items()}, index).reset_index()
