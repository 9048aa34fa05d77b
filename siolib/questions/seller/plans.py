"""The prices, and the assortment, that earn a seller the most.

A search solves one crowd's programs again under each candidate. It flatters the plan that it
picks, so the gain is measured on fresh people.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, as_floats, whole_number
from siolib.base.errors import InputError, warn, warning_once
from siolib.base.findings import Alarm
from siolib.base.names import bulleted, listed
from siolib.data.null_space import opens
from siolib.fits.fit import Fit, extremes, printed
from siolib.models.law import LINEAR
from siolib.problems.programs import Programs
from siolib.questions.changes import Change, Target, changed, targets
from siolib.questions.crowd import Crowd
from siolib.questions.seller.market import Market
from siolib.questions.simulation import POSTERIOR_DRAWS

SEARCH = 25  # how many times fewer people a search has than `payoff`
PROGRAMS = 2000  # that it samples
SLOWER = 5  # how many times fewer people again, under diminishing returns
GRID = 9  # prices from bound to bound
GRID_FEWER = 4  # how many times fewer people judge the grid, if there are many items
MULTIPLES = 0.3, 0.5, 0.75, 1.5  # of the highest price seen, which a wide grid would miss
FINEST = 0.005  # step, as a share of the price or of its range
NEAR = 0.02  # the share of the range of prices seen by which one may pass it unremarked
BEAM = 70  # assortments of each size, which is all of them for 8 items
FINALISTS = 8
ON_A_BOUND = "on a bound"
OUTSIDE = "outside the prices seen"
NO_SAVING = "blind to saving"
MEANING = {
    ON_A_BOUND: "The bounds chose it, and wider ones may earn more.",
    OUTSIDE: "Demand there follows from the model's form alone, so try it on a small scale first.",
    NO_SAVING: "Money left over is worth nothing here, so no rise of every price deters a buyer.",
}
FORCED = (
    "Nobody could decline to buy {}, or keep their money. So the decisions do not show when people "
    "would walk away, and {} would seem to pay. Fit decisions with an item for buying nothing, or "
    "with a rival's."
)
DEARER = "every rise in their prices"
ALL = 0.99  # the share of the budgets above which nobody keeps their money


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The result of `best_prices` or `best_assortment`. Print it to read it.

    Attributes
    ----------
    prices : Series
        The new price of each item that was repriced.
    items : list of str
        The seller's items that stay on offer.
    scenario : list of Change
        The plan, for `what_if` and `payoff`.
    payoff : DataFrame
        `payoff`'s table for the scenarios "baseline" and "plan", from fresh simulations.
    notes : list of str
        Every reason for care, such as a price on its bound.
    """

    prices: pd.Series
    items: list[str]
    scenario: list[Change]
    payoff: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        table = self.payoff.set_index("quantity").tail(3)
        table = table.drop(columns=["scenario", "lower", "upper", "unbounded"])
        changes = "; ".join(map(str, self.scenario)) or "no change"
        text = f"Plan: {changes}\nOn offer: {', '.join(self.items) or 'nothing'}"
        return f"{text}\n\n{printed(table, '{:.4g}')}\n\n{bulleted(self.notes)}".strip()


def best_prices(
    post: Fit,
    baseline: Programs,
    *,
    costs: Mapping[str, float],
    bounds: Mapping[str, tuple[float, float]],
    **options: Any,
) -> Plan:
    """The prices that maximise a seller's expected profit, over the posterior.

    Rivals keep their prices. The search is on a grid, and then in ever smaller steps.

    Parameters
    ----------
    post : Posterior or MomentFit
    baseline : LinearPrograms, SolverPrograms or Decisions
        The market: profit is averaged over these.
    costs : dict
        What one unit of each of the seller's items costs.
    bounds : dict
        The least and the greatest price of each item to reprice. Each gets one price in all
        programs.
    **options
        Those of `payoff`, from `price` on. The search has one `simulations` in 25.

    Returns
    -------
    Plan
        With `prices`, `items`, `scenario`, `payoff` and `notes`.

    Raises
    ------
    InputError
        If the decisions cannot show how people respond: nobody could decline the repriced items,
        no price varied, or the price's coefficient has the wrong sign or an unknown one.

    Warns
    -----
    SiolibWarning
        When a price is on its bound, or outside those that the fit has seen.

    Examples
    --------
    People buy tea if it is worth more to them than its price, and else nothing.

    >>> import numpy as np
    >>> import siolib as sio
    >>> rng = np.random.default_rng(0)
    >>> prices = rng.uniform(1, 3, (500, 1)) * [1, 0]
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> x = choice.solve(rng.normal([2, 0], [0.5, 0], (500, 2)) - prices)
    >>> about = {"items": ["tea", "none"], "feature_names": ["price"]}
    >>> data = sio.Decisions(choice, x, features=prices, **about)
    >>> post = sio.fit_posterior(data, seed=0)
    >>> plan = sio.best_prices(post, data[:9], costs={"tea": 1}, bounds={"tea": (1, 3)}, seed=0)
    >>> round(plan.prices["tea"])
    2
    """
    market = Market(post, baseline, costs=costs, **options)
    bounds = market.by_item(bounds, "bounds", "{'tea': (0.9, 3)}")
    items = list(bounds)
    low, high = np.transpose([_checked_bounds(market, *pair) for pair in bounds.items()])
    crowd = _sample(market, SEARCH)
    _require_choice(crowd.programs, items, DEARER)
    least, most = _prices_seen(market, items)
    price = market.paid(crowd.programs)[-1]
    is_feature = price.part == "features"
    worth = crowd.worth(price)[..., None] if is_feature else 0.0
    has_all = not is_feature and crowd.programs.problem.offered.any(axis=0).sum() == len(items)
    if has_all and market.takings(crowd)[0].mean() > ALL * price.amount.read(crowd.programs).mean():
        raise InputError(FORCED.format(listed(items), DEARER))

    def scenario(prices: Iterable[float]) -> list[Change]:
        return [Change(market.price, i, to=float(x)) for i, x in zip(items, prices, strict=True)]

    @cache
    def profit(every: int, *prices: float) -> float:
        """From one row of the crowd in `every`."""
        programs = changed(crowd.programs, scenario(prices))
        gains = crowd.gains - worth * (price.read(programs) - price.read(crowd.programs))
        some = replace(crowd, programs=programs, chosen=crowd.chosen[::every], gains=gains[::every])
        return _profit(market, some)

    best = _search(profit, low, high, most.clip(low, high))
    slack = NEAR * np.maximum(most - least, 0)
    doubts = {
        ON_A_BOUND: np.isclose(best, [low, high], 2 * FINEST).any(axis=0) & (low < high),
        OUTSIDE: (best < least - slack) | (best > most + slack),
        NO_SAVING: np.full(len(items), has_all),
    }
    named = {doubt: np.compress(holds, items) for doubt, holds in doubts.items() if holds.any()}
    notes = [
        f"The best price is {doubt} for {listed(x, 20)}. {MEANING[doubt]}"
        for doubt, x in named.items()
    ]
    plan = _plan(market, scenario(best), pd.Series(best, items), market.costs.index, notes)
    plan.payoff.loc[3:, "caveat"] = [
        "; ".join(filter(None, [x, *named])) for x in plan.payoff["caveat"][3:]
    ]
    return plan


def best_assortment(
    post: Fit,
    baseline: Programs,
    *,
    costs: Mapping[str, float],
    size: int | None = None,
    **options: Any,
) -> Plan:
    """The seller's items to keep on offer, to maximise expected profit over the posterior.

    Prices stay as they are, and so do the rivals' items. With up to 8 items of the seller's, every
    assortment is tried. With more, a beam search withdraws one at a time, and may miss the best.

    Parameters
    ----------
    post : Posterior or MomentFit
    baseline : LinearPrograms or Decisions
        The market: profit is averaged over these.
    costs : dict
        What one unit of each of the seller's items costs.
    size : int, optional
        The most of them to keep.
    **options
        Those of `payoff`, from `price` on.

    Returns
    -------
    Plan
        With `items`, `scenario`, `payoff` and `notes`. Its `prices` are empty.

    Raises
    ------
    InputError
        If nobody could decline the seller's items, or no assortment of that size is feasible.

    Examples
    --------
    >>> import warnings
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> costs = {"milk": 1, "coffee": 1, "liquorice": 1}
    >>> with warnings.catch_warnings(action="ignore"):  # of liquorice's fans, who get no substitute
    ...     plan = sio.best_assortment(post, data, costs=costs, size=2, simulations=20_000, seed=0)
    >>> plan.items
    ['milk', 'coffee']
    """
    market = Market(post, baseline, costs=costs, **options)
    items = tuple(market.costs.index)
    size = len(items) if size is None else whole_number(size, "size")
    crowd = _sample(market, SEARCH)
    _require_choice(crowd.programs, items, "withdrawing all but the most profitable")

    def scenario(kept: tuple[str, ...]) -> list[Change]:
        return [Change("upper", item, to=0) for item in items if item not in kept]

    def ranked(crowd: Crowd, assortments: Iterable[tuple[str, ...]]) -> dict[Any, float]:
        """The feasible ones' profits, the best first."""
        profits = {}
        for kept in assortments:
            with suppress(InputError):
                programs = changed(crowd.programs, scenario(kept))
                profits[kept] = _profit(market, replace(crowd, programs=programs))
        return dict(Counter(profits).most_common())

    targets(crowd.programs, "upper")  # it refuses programs that cannot withdraw an item
    width = max(3, int(BEAM * (8 / len(items)) ** 4))
    level = {items: _profit(market, crowd)}
    allowed: Counter[Any] = Counter()
    while level:
        allowed.update({kept: x for kept, x in level.items() if len(kept) <= size})
        beam = list(level)[:width]
        fewer = (kept[:k] + kept[k + 1 :] for kept in beam for k in range(len(kept)))
        level = ranked(crowd, dict.fromkeys(fewer))
    finalists = dict(allowed.most_common(FINALISTS))
    for best in ranked(_sample(market, 2), finalists):
        return _plan(market, scenario(best), pd.Series(dtype=float), best, [])
    raise InputError(
        f"With at most {size} of {listed(items)} on offer, some program is infeasible. Raise size=."
    )


def _checked_bounds(market: Market, item: str, pair: Any) -> Floats:
    if item not in market.costs:
        raise InputError(f"bounds names {item!r}, which has no cost. Add it to costs.")
    ends = as_floats(pair, f"The bounds of {item!r}")
    if ends.shape != (2,) or not -np.inf < ends[0] <= ends[1] < np.inf:
        raise InputError(
            f"The bounds of {item!r} must be its least and its greatest price, both finite, and "
            f"not {pair!r}."
        )
    if ends[0] <= 0 and market.paid(market.baseline)[0].part != "features":
        raise InputError(f"The bounds of {item!r} must be above 0, as its price is in a budget.")
    return ends


def _sample(market: Market, fewer: int) -> Crowd:
    """In programs that are drawn by their weights, and that offer every item somewhere."""
    baseline = market.baseline
    rng = market.rng
    people = market.cap({"": baseline}) // fewer
    count = PROGRAMS
    if market.law.returns != LINEAR:
        people //= SLOWER
        count //= 2 * SLOWER
    ends = baseline._mass.cumsum()
    rows = ends.searchsorted(ends[-1] * (np.arange(count) + rng.random(count)) / count)
    offered = baseline.problem.offered
    rows = np.append(rows, offered.argmax(axis=0)[offered.any(axis=0) & ~offered[rows].any(axis=0)])
    fit = market.fit._thinned(POSTERIOR_DRAWS)
    chosen = np.arange(1 + people // count)[:, None] + rng.integers(fit._count, size=len(rows))
    return Crowd.drawn(fit, market.law, baseline[rows], chosen % fit._count, rng)


def _profit(market: Market, crowd: Crowd) -> float:
    return market.takings(crowd)[1].mean()


def _require_choice(programs: Programs, items: Sequence[str], fault: str) -> None:
    """People must be able to take less of these items in all."""
    offered = np.compress(programs.problem.offered.any(axis=0), programs.items)
    if absent := [item for item in items if item not in offered]:
        raise InputError(f"No program has {listed(absent)} on offer. Give programs that do.")
    if not opens(programs.problem, np.isin([programs.items], items).astype(float)):
        raise InputError(FORCED.format(listed(items), fault))


def _prices_seen(market: Market, items: list[str]) -> Floats:
    """(2, items) The least and the greatest in the fitted decisions, or else in the baseline."""
    programs = market.baseline
    price = market.paid(programs)[-1]
    label = "price" if price == Target("A_ub") else ""
    if price.part == "features":
        label = programs.covariates.labels[price.position]
    seen = pd.DataFrame(
        extremes(price.read(programs), programs.problem.offered), None, programs.items
    )
    if label in market.fit._seen:
        seen = pd.DataFrame(market.fit._seen[label], None, market.fit.items)
    if price.part != "features" and not (seen.loc[0] < seen.loc[1]).any():
        raise InputError(
            "No price varied in the fitted decisions, so they do not show how people respond to "
            "one. Fit decisions that were made at different prices."
        )
    return seen[items].to_numpy()


def _search(profit: Callable[..., float], low: Floats, high: Floats, usual: Floats) -> Floats:
    """Move all prices together and then each alone: over a grid, and then in halving steps."""
    moves = np.vstack([np.ones(len(low)), np.eye(len(low))])

    def improved(prices: Floats, options: Callable[[Floats], Floats], every: int = 1) -> Floats:
        """Until none of the options is better."""
        start = None
        while start is not prices:
            start = prices
            for move in moves:
                candidates = np.where(move, options(prices).clip(low, high), prices)
                prices = max(prices, *candidates, key=lambda x: profit(every, *x))
        return prices

    grid = np.vstack([np.linspace(low, high, GRID), np.outer(MULTIPLES, usual)])
    best = improved(usual, lambda _: grid, min(len(low), GRID_FEWER))
    step = (high - low) / (2 * GRID)
    while np.any(step > FINEST * np.clip(abs(best), FINEST * (high - low), high - low)):
        best = improved(best, partial(np.add, [-step, step]))
        step = step / 2
    return best


def _plan(
    market: Market,
    scenario: list[Change],
    prices: pd.Series,
    items: Iterable[str],
    notes: list[str],
) -> Plan:
    with warning_once() as warnings:
        for note in notes:
            warn(note)
        table = market.payoff({"plan": scenario})
    alarms = [note for note in market.fit.notes if isinstance(note, Alarm)]
    return Plan(prices, list(items), scenario, table, warnings + alarms)
