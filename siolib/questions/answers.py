"""What-if tables, demand curves and elasticities."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Bools, Floats, as_floats, fraction
from siolib.base.errors import InputError
from siolib.base.findings import Caveat
from siolib.data.null_space import opens
from siolib.fits.fit import Fit
from siolib.fits.leaning import LEANS
from siolib.problems.programs import Programs
from siolib.questions.changes import Change, targets, weights_of
from siolib.questions.crowd import Crowd
from siolib.questions.scenarios import BASELINE, Scenario, named, settings_of
from siolib.questions.simulation import Estimate, Measure, Simulation

UNBOUNDED = "unbounded under some objectives"
FORCED = "forced choice: nobody could decline, so the total cannot respond"
ROUGH = "rough interval: raise simulations"


def what_if(
    post: Fit,
    baseline: Programs,
    scenarios: Scenario | Mapping[str, Scenario] | None = None,
    *,
    weight: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each item's expected quantity per decision under each scenario, and its paired change.

    Parameters
    ----------
    post : Posterior or MomentFit
    baseline : LinearPrograms, SolverPrograms or Decisions
        Quantities are averaged over these, by their counts and weights if they have any.
    scenarios : Change, list of Change, programs, or a dict of these by name, optional
        A list's changes are made together. New programs keep the baseline's covariates unless
        they have their own.
    weight : str, optional
        Multiply quantities by this column in each scenario: "price" gives spending.
    level : float, default 0.9
        The probability of the intervals. They show how well the expectation is known, and not how
        single decisions scatter.
    features, context, groups : array_like, optional
        The baseline's, as for `Posterior.predict`.
    simulations : int, optional
        The cap on simulated decisions for each scenario. The default is 2,000,000, or 100,000 for
        programs that need HiGHS. Each program gets 400 in any case.
    seed : int or Generator, optional
    progress : bool, default True
        Show a progress bar on standard error.

    Returns
    -------
    DataFrame
        A row for each scenario and item, the baseline first: `scenario`, `item`, `mean`, `lower`,
        `upper`, `change`, `change_lower`, `change_upper`, `unbounded` and `caveat`.

    Notes
    -----
    New programs number as many as the baseline's, or one for all. They are matched by position, or
    by id when two tables have the same ids. An item that they leave out has quantity 0.

    An infeasible program is an error. Where some objectives are unbounded, the quantities describe
    the others. An interval is marked as rough when simulation still accounts for over 60 % of its
    variance, and it then errs on the wide side. The intervals come from 200 of the fit's draws, so
    their ends have a standard error of about 5 % of their width.

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> dearer = {"dearer": sio.Change("price", "milk", times=2)}
    >>> table = sio.what_if(post, data[:10], dearer, simulations=10_000, seed=0)
    >>> print(table.set_index(["scenario", "item"]).loc[("dearer", "milk"), "change_upper"] < 0)
    True
    """
    simulation = Simulation(post, baseline, **options)
    settings = settings_of(post, simulation.baseline, scenarios)
    items = list(dict.fromkeys(item for programs in settings.values() for item in programs.items))

    def quantities(_: Crowd, crowd: Crowd) -> Floats:
        programs = crowd.programs
        x = np.zeros((*crowd.chosen.shape, len(items)))
        x[..., list(map(items.index, programs.items))] = crowd.x * (
            1.0 if weight is None else weights_of(programs, weight)
        )
        return x

    return paired_table(simulation, settings, "item", items, quantities)


def paired_table(
    simulation: Simulation,
    settings: Mapping[str, Programs],
    axis: str,
    labels: list[str],
    measure: Measure,
) -> pd.DataFrame:
    """`what_if`'s table, for any quantities."""

    def wanted(halves: Floats) -> list[Estimate]:
        return [Estimate.of(halves), Estimate.of(halves - halves[:, :, :1])]

    (quantity, change), _, unbounded = simulation.run(settings, len(labels), measure, wanted)
    caveats = {
        UNBOUNDED: unbounded[:, None] > 0,
        "not known: see the warning": np.isnan(quantity.draws[0]),
        LEANS: _leans(simulation.fit, settings)[:, None],
        FORCED: _is_forced(settings)[:, None],
        Caveat.UNCONVERGED.value: not simulation.fit.converged,
        "no demand in any simulation": ~quantity.draws.any(axis=0) & (axis == "item"),
        ROUGH: quantity.is_rough | change.is_rough,
    }
    names = "mean", "lower", "upper", "change", "change_lower", "change_upper", "unbounded"
    level = simulation.level
    columns = *quantity.summary(level), *change.summary(level), unbounded.repeat(len(labels))
    return _tidy({"scenario": list(settings), axis: labels}, names, columns, caveats)


def demand_curve(
    post: Fit,
    baseline: Programs,
    what: str = "price",
    item: str | Iterable[str] | None = None,
    *,
    times: ArrayLike | None = None,
    plus: ArrayLike | None = None,
    to: ArrayLike | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`what_if` along a range of one `Change`.

    Parameters
    ----------
    post : Posterior or MomentFit
    baseline : LinearPrograms, SolverPrograms or Decisions
    what : str, default "price"
    item : str or list of str, optional
        What changes, as for `Change`.
    times, plus, to : array_like, optional
        The range, in one of the three. The default is from 0.7 to 1.3 times.
    **options
        Those of `what_if`, from `weight` on.

    Returns
    -------
    DataFrame
        The first column is `times`, `plus` or `to`, and the rest are those of `what_if`, without
        the baseline's rows. `plots.demand` draws it.

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> curve = sio.demand_curve(post, data[:5], "price", "milk", times=[1, 2], simulations=5000)
    >>> curve[curve["item"] == "milk"]["mean"].is_monotonic_decreasing
    True
    """
    given = {k: x for k, x in {"times": times, "plus": plus, "to": to}.items() if x is not None}
    if len(given) > 1:
        raise InputError("A curve takes one of times=, plus= and to=.")
    how, points = given.popitem() if given else ("times", np.arange(7, 14) / 10)
    points = as_floats(points, how)
    if points.ndim != 1 or not len(points):
        raise InputError(f"{how} must be a list of numbers.")
    points = np.unique(points)
    change = Change(what, item, times=1)
    scenarios = named(Change(what, change.item, **{how: point}) for point in points.tolist())
    table = what_if(post, baseline, scenarios, **options)
    table = table[table["scenario"] != BASELINE].reset_index(drop=True)
    table.insert(0, how, points.repeat(len(table) // len(points)))
    table.attrs = {  # for the plot
        "what": change._subject,
        "weight": options.get("weight"),
        "level": options.get("level", Simulation.level),
    }
    return table


def elasticities(
    post: Fit,
    baseline: Programs,
    what: str = "price",
    items: Sequence[str] | str | None = None,
    *,
    step: float = 0.05,
    **options: Any,
) -> pd.DataFrame:
    """The percentage change in each expected quantity for 1 % more of `what`, own and cross.

    Each is (q(1 + step) - q(1 - step)) / (2 step q(1)), where q(f) is the mean quantity over the
    baseline's programs with `what` times f.

    Parameters
    ----------
    post : Posterior or MomentFit
    baseline : LinearPrograms, SolverPrograms or Decisions
    what : str, default "price"
        What changes, as for `Change`.
    items : str or list of str, optional
        `what` is changed for each of these in turn, all by default, or once if it belongs to the
        whole decision.
    step : float, default 0.05
    **options
        Those of `what_if`, from `level` on.

    Returns
    -------
    DataFrame
        The columns are `changed`, `item`, `mean`, `lower`, `upper` and `caveat`.

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> table = sio.elasticities(post, data[:10], "price", "milk", simulations=10_000, seed=0)
    >>> print(table.set_index("item").loc["milk", "mean"] < 0)
    True
    """
    simulation = Simulation(post, baseline, **options)
    fraction(step, "step", 0.05)
    baseline = simulation.baseline
    changed: list[Any] = list(dict.fromkeys(Change(what, items, times=1)._items))
    if items is None and targets(baseline, what)[0].is_by_item:
        changed = np.compress(baseline.problem.offered.any(axis=0), baseline.items).tolist()
    elif items is not None and not changed:
        raise InputError("items is empty. Name some, or leave it out for all of them.")
    changes = [Change(what, i, times=f) for i in changed or [None] for f in (1 + step, 1 - step)]
    settings = settings_of(post, baseline, named(changes))

    def wanted(halves: Floats) -> list[Estimate]:
        slope = (halves[:, :, 1::2] - halves[:, :, 2::2]) / (2 * step)
        return [_ratio(Estimate.of(slope), Estimate.of(halves[:, :, :1]))]

    (ratio,), halves, unbounded = simulation.run(
        settings, len(baseline.items), lambda _, crowd: crowd.x, wanted
    )
    demand = halves[:, :, 0].mean(axis=0)
    caveats = {
        UNBOUNDED: unbounded.any(),
        LEANS: _leans(post, settings)[1:].reshape(-1, 2).any(axis=1, keepdims=True),
        Caveat.UNCONVERGED.value: not post.converged,
        "no demand": ~demand.any(axis=0),
        "demand near zero": ~_has_one_sign(demand),
        ROUGH: ratio.is_rough,
    }
    axes = {"changed": changed or [what], "item": baseline.items}
    return _tidy(axes, ("mean", "lower", "upper"), ratio.summary(simulation.level), caveats)


def _leans(fit: Fit, settings: Mapping[str, Programs]) -> Bools:
    """For each scenario. Where the baseline leans on the prior, so does every change from it."""
    names = fit._leaning(settings)
    return np.array([name in names or BASELINE in names for name in settings])


def _is_forced(settings: Mapping[str, Programs]) -> Bools:
    """For each scenario: does it move a feature of all items one way, where their total is fixed?

    People would then take more or less in all, and the decisions never showed how much.
    """
    baseline = settings[BASELINE]
    before = baseline.covariates.features.values
    is_held = ~baseline.problem.varies[..., None]

    def moves_all(programs: Programs) -> bool:
        after = programs.covariates.features.values
        if programs.items != baseline.items or after.shape != before.shape:
            return False
        ways = np.array([after > before, after < before]) | is_held
        return bool(np.any(ways.all(axis=2).mean(axis=1) > 0.5))

    total = np.ones((1, baseline.problem.n))
    return np.array([moves_all(x) and not opens(x.problem, total) for x in settings.values()])


def _has_one_sign(draws: Floats) -> Bools:
    return (draws.min(axis=0) > 0) | (draws.max(axis=0) < 0)


def _ratio(above: Estimate, below: Estimate) -> Estimate:
    """Draw by draw, or to first order about the means where some draws would divide by zero."""
    mean = below.draws.mean(axis=0)
    is_safe = _has_one_sign(below.draws)
    divisor = np.where(is_safe, below.draws, np.where(mean == 0, np.nan, mean))
    centre = np.where(is_safe, above.draws, above.draws.mean(axis=0)) / divisor
    return Estimate(
        centre + (above.draws - centre * below.draws) / divisor,
        (above.errors - centre * below.errors) / divisor,
    )


def _tidy(
    axes: dict[str, list[str]],
    names: Sequence[str],
    columns: Sequence[Floats],
    caveats: dict[str, Any],
) -> pd.DataFrame:
    """A row for each pair of labels, which ends with the first of the caveats that holds."""
    table = pd.MultiIndex.from_product(axes.values(), names=list(axes)).to_frame(index=False)
    table[list(names)] = np.column_stack(list(map(np.ravel, columns)))
    return table.assign(caveat=np.select(list(caveats.values()), list(caveats), "").ravel())
