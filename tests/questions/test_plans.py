"""Plans against the true law's best, against brute force, and where they must be refused."""

from dataclasses import replace
from functools import partial

import markets
import numpy as np
import pandas as pd
import pytest
from oracles import quietly, sized
from scipy.stats import binom, norm

import siolib as sio

QUIET = {"seed": 0, "progress": False}
QUICK = {"simulations": 50_000, **QUIET}
MARKETS = {
    "single choices": partial(markets.market, decide=markets.single_choice),
    "baskets of two": partial(markets.market, decide=markets.any_two),
    "baskets on a budget": partial(markets.market, decide=markets.on_a_budget),
    "whole items": partial(markets.market, decide=markets.whole_items),
    "households": markets.panel,
    "diminishing returns": partial(markets.market, decide=markets.diminishing),
}
FIRST = list(MARKETS)[:3]


def gain(plan):
    return plan.payoff.set_index(["scenario", "quantity"]).loc[("plan", "profit")]


def with_error(values):
    return np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))


@pytest.mark.parametrize(("case", "size"), sized(FIRST, list(MARKETS)[3:]))
def test_best_prices_earn_nearly_what_the_true_law_s_do(case, size, record):
    """The true law's are sought among some simulated people, and both are judged on others."""
    trials, owned, T, options = 1, 2, 500, {"simulations": 200_000}
    if size == "full":
        trials, owned = (2, 2) if case == "diminishing returns" else (3, 5)
        T, options = 2000, {}
    hits = []
    ratios = []
    for trial in range(trials):
        rng = np.random.default_rng([1, trial])
        market = MARKETS[case](rng, owned=owned, T=T)
        post, data = quietly(market.fit, rng)
        seller = {"costs": market.costs, "bounds": market.bounds}
        plan = quietly(sio.best_prices, post, data, **seller, **options, **QUIET)
        prices = plan.prices.to_numpy()
        best = market.best_prices(market.tastes(rng, 20), [prices, np.full(owned, 2.5)])
        others = market.tastes(rng, 200)
        ratios.append(market.profit(others, prices) / market.profit(others, best))
        true = market.profit(others, prices) - market.profit(others)
        width = gain(plan)["change_upper"] - gain(plan)["change_lower"]
        assert abs(gain(plan)["change"] - true) < 1.3 * width
        hits.append(gain(plan)["change_lower"] < true < gain(plan)["change_upper"])
    if size == "full":
        share = with_error(ratios)
        record("best prices", case, share_of_best=share, least=min(ratios), coverage=np.mean(hits))
    assert min(ratios) > (0.98 if size == "full" else 0.95)


@pytest.mark.full
@pytest.mark.parametrize("case", FIRST)
def test_the_intervals_of_the_gains_cover(case, record):
    trials = 16
    hits = []
    for trial in range(trials):
        rng = np.random.default_rng([2, trial])
        market = MARKETS[case](rng, owned=2)
        post, data = quietly(market.fit, rng)
        seller = {"costs": market.costs, "bounds": market.bounds}
        plan = quietly(sio.best_prices, post, data, **seller, **QUIET)
        others = market.tastes(rng, 400)
        true = market.profit(others, plan.prices.to_numpy()) - market.profit(others)
        hits.append(gain(plan)["change_lower"] < true < gain(plan)["change_upper"])
    record("gains of best prices", case, coverage=with_error(hits))
    assert sum(hits) >= binom.ppf(0.002, trials, 0.9)


@pytest.mark.parametrize(("case", "size"), sized(FIRST[:1], FIRST[1:]))
def test_the_best_assortment_of_eight_is_that_of_brute_force(case, size, record):
    """Brute force is by plain code: under the posterior, and under the true law."""
    trials, T, options = (2, 2000, {}) if size == "full" else (1, 250, {"simulations": 60_000})
    draws = 50 if size == "full" else 160
    ratios = []
    for trial in range(trials):
        rng = np.random.default_rng([3, trial])
        market = MARKETS[case](rng, owned=8, T=T)
        market.costs = dict(zip(market.costs, rng.uniform(0.2, 2.2, 8), strict=True))
        most = (3, 8)[trial % 2]
        post, data = quietly(market.fit, rng)
        seller = {"costs": market.costs, "size": most}
        plan = quietly(sio.best_assortment, post, data, **seller, **options, **QUIET)
        c = quietly(post.objectives, data, draws=draws, seed=1)
        believed = replace(market, worth=0 * market.worth).assortments(c, most)
        true = market.assortments(market.tastes(rng, draws), most) if size == "full" else believed
        ratios.append([x[tuple(plan.items)] / max(x.values()) for x in (believed, true)])
        table = quietly(sio.what_if, post, data[:5], plan.scenario, simulations=1, **QUIET)
        demand = table.tail(len(data.items)).set_index("item")["mean"]
        assert not demand[list(market.costs)].drop(plan.items).any()
    believed, true = np.transpose(ratios)
    assert believed.min() > 0.99
    if size == "full":
        record("best assortment", case, same=np.mean(believed == 1), share_of_best=with_error(true))
        assert true.min() > 0.98


def table_of(prices, slope=-1.0, declines=True):
    """Choices of tea, jam or nothing, as a shop would log them."""
    rng = np.random.default_rng(0)
    values = np.column_stack(
        [[2, 1.5] + slope * prices, np.full(len(prices), 0 if declines else -99)]
    )
    chosen = np.argmax(values + rng.normal(size=values.shape), axis=1)
    table = pd.DataFrame(prices, columns=["cost_tea", "cost_jam"])
    table["choice"] = np.array(["tea", "jam", "none"])[chosen]
    return quietly(sio.read_decisions, table, choice="choice")


PRICES = np.random.default_rng(1).uniform(1, 3, (600, 2))
SHOP = table_of(PRICES)
TEA = {"costs": {"tea": 0.5}, "bounds": {"tea": (1, 3)}, "price": "cost"}
BOTH = {"costs": {"tea": 0.5, "jam": 0.5}, "price": "cost"}


@pytest.fixture(scope="module")
def shop():
    return sio.fit_posterior(SHOP, **QUIET)


@pytest.mark.parametrize("bounds", [(1, 3), (0, 1000)])
def test_one_price_is_the_probit_s_best_however_wide_the_bounds(shop, bounds):
    today = sio.read_programs(
        pd.DataFrame({"decision": 1, "item": ["tea", "none"], "feature_cost": [2, 0], "choose": 1})
    )
    plan = sio.best_prices(shop, today, **TEA | {"bounds": {"Tea": bounds}}, **QUIET)
    gap = np.isin(shop.items, "tea") - 1.0 * np.isin(shop.items, "none")
    draws = shop._thinned(200).draws
    grid = np.append(np.linspace(1, 3, 200), plan.prices["tea"])
    z = (draws["intercept"][0] @ gap)[:, None] + draws["feature_coef"][0] * grid
    shares = norm.cdf(z / np.sqrt(draws["covariance"][0] @ gap @ gap)[:, None])
    profits = shares.mean(axis=0) * (grid - 0.5)
    assert profits[-1] > 0.995 * profits.max()
    assert gain(plan)["mean"] == pytest.approx(profits[-1], rel=0.02)
    assert (plan.items, plan.notes) == (["tea"], [])


def test_one_price_for_two_types_is_the_best_under_their_mixture_of_probits():
    """Each type has its own worth of money. The average person's best price is far from it."""
    rng = np.random.default_rng(0)
    groups = np.arange(1200) // 10
    is_keen = groups % 3 == 0
    prices = rng.uniform(0.5, 6, (1200, 1)) * [1, 0]
    buys = np.where(is_keen, 4 - 0.8 * prices[:, 0], 3 - 2 * prices[:, 0]) > rng.normal(size=1200)
    choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    about = {"items": ["tea", "none"], "features": prices, "feature_names": ["price"]}
    data = sio.Decisions(choice, np.column_stack([buys, ~buys]), groups=groups, **about)
    post = quietly(sio.fit_posterior, data, types=2, **QUIET)._thinned(200)
    seller = {"costs": {"tea": 0.5}, "bounds": {"tea": (1, 6)}, "features": [[2, 0]]}
    plan = quietly(sio.best_prices, post, choice, **seller, **QUIET)

    draws = {name: values[0] for name, values in post.draws.items()}
    grid = np.append(np.linspace(1, 6, 200), [plan.prices["tea"], 2])[:, None, None]
    sd = np.sqrt((draws["covariance"] + draws["group_covariance"]) @ [1, -1] @ [1, -1])[:, None]
    worth = -draws["type_feature_coef"][:, 0]
    z = ([1, -1] @ draws["type_intercept"] - worth * grid) / sd  # (price, draw, type)
    by_type = [norm.cdf(z) * (grid - 0.5), sd * (z * norm.cdf(z) + norm.pdf(z)) / worth]
    profits, surpluses = np.vecdot(by_type, draws["type_share"]).mean(axis=2)
    assert profits[-2] > 0.995 * profits.max()
    changes = plan.payoff["change"].tail(2).tolist()
    assert changes == pytest.approx([x[-2] - x[-1] for x in (profits, surpluses)], abs=0.01)

    average = norm.cdf(np.vecdot(z, draws["type_share"])).mean(axis=1) * (grid.ravel() - 0.5)
    assert profits[average.argmax()] < 0.9 * profits.max()


def test_a_price_on_its_bound_or_beyond_those_seen_is_said_by_a_saved_fit_too(shop, tmp_path):
    shop.save(tmp_path / "fit.nc")
    post = sio.load(tmp_path / "fit.nc")
    with pytest.warns(sio.SiolibWarning, match="on a bound for 'tea'"):
        plan = sio.best_prices(post, SHOP[:1], **TEA | {"bounds": {"tea": (1, 1.2)}}, **QUICK)
    assert plan.prices["tea"] == pytest.approx(1.2, rel=0.01)
    assert gain(plan)["caveat"].endswith("on a bound")
    dear = {"costs": {"tea": 3}, "bounds": {"tea": (1, 9)}}
    with pytest.warns(sio.SiolibWarning, match="outside the prices seen for 'tea'"):
        plan = sio.best_prices(post, SHOP[:50], **TEA | dear, **QUICK)
    assert "on a bound" not in repr(plan)
    assert "outside the prices seen" in repr(plan)


def test_a_plan_carries_its_fit_s_caveats(shop):
    with pytest.warns(sio.SiolibWarning, match="had not converged"):
        plan = sio.best_assortment(replace(shop, converged=False), SHOP[:50], **BOTH, **QUICK)
    assert gain(plan)["caveat"] == "the fit has not converged"
    assert "had not converged" in plan.notes[0]
    assert (plan.items, plan.scenario, gain(plan)["change"]) == (["tea", "jam"], [], 0)


def test_items_that_lose_money_all_go(shop):
    plan = sio.best_assortment(shop, SHOP[:50], costs={"tea": 5, "jam": 5}, price="cost", **QUICK)
    assert (plan.items, gain(plan)["mean"]) == ([], 0)


def test_an_assortment_leaves_every_program_feasible():
    rng = np.random.default_rng(0)
    pairs = sio.LinearPrograms(A_eq=[np.ones(4)], b_eq=[2], bounds=(0, 1))
    prices = rng.uniform(1, 3, (300, 4))
    x = pairs.solve(rng.normal(size=(300, 4)) - prices)
    data = sio.Decisions(pairs, x, features=prices, feature_names=["price"])
    post = sio.fit_posterior(data, **QUIET)
    costs = {"x0": 9, "x1": 5, "x2": 9}
    assert sio.best_assortment(post, data[:20], costs=costs, **QUICK).items == ["x1"]
    three = sio.LinearPrograms(A_eq=[np.ones(4)], b_eq=[3], bounds=(0, 1))
    with pytest.raises(sio.InputError, match=r"some program is infeasible. Raise size="):
        sio.best_assortment(post, three, features=prices[:1], costs=costs, size=1, **QUICK)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (table_of(0 * PRICES + [2, 1.5]), {}, "as when it never varied"),
        (table_of(PRICES - 3, slope=1), {}, "wrong sign.*probability 100%"),
        (SHOP[:100], {"random": ["cost"]}, "random and has no sign.*signs={'cost': -1}"),
        (SHOP[:100], {"family": "vmf"}, 'Fit with family="gaussian"'),
    ],
    ids=["a constant price", "the wrong sign", "no sign", "vmf"],
)
def test_a_price_whose_effect_is_not_known_is_refused(data, options, message):
    post = quietly(sio.fit_posterior, data, draws=20, **options, **QUIET)
    with pytest.raises(sio.InputError, match=message):
        sio.best_prices(post, data, **TEA, **QUICK)


def test_a_market_that_nobody_could_leave_is_refused():
    forced = table_of(PRICES, declines=False)
    programs = sio.LinearPrograms.budget(PRICES, 3)
    tastes = np.random.default_rng(0).normal(5, 1, (600, 2))
    spent = sio.Decisions(programs, programs.solve(tastes), items=["tea", "jam"])
    for data, price, family in (forced, "cost", "gaussian"), (spent, "price", "vmf"):
        post = sio.fit_posterior(data, family=family, **QUIET)
        seller = BOTH | {"price": price} | QUICK
        with pytest.raises(sio.InputError, match=r"Nobody could decline.*every rise"):
            sio.best_prices(post, data, bounds={"tea": (1, 3), "jam": (1, 3)}, **seller)
        plan = quietly(sio.best_prices, post, data[:20], **TEA | {"price": price}, **QUICK)
        assert 1 < plan.prices["tea"] < 3  # beside a rival, one price can be set
    with pytest.raises(sio.InputError, match=r"Nobody could decline.*withdrawing"):
        sio.best_assortment(sio.fit_posterior(forced, **QUIET), forced, **BOTH, **QUICK)


def test_pricing_all_that_a_budget_buys_is_said_to_ignore_saving(post, shoppers):
    seller = {"costs": dict.fromkeys(post.items, 1), "bounds": dict.fromkeys(post.items, (1, 2))}
    plan = quietly(sio.best_prices, post, shoppers[:30], **seller, simulations=1, **QUIET)
    assert "blind to saving" in gain(plan)["caveat"]


def test_a_budget_s_prices_must_have_varied_and_stay_positive():
    programs = sio.LinearPrograms.budget([1, 2, 3], np.linspace(1, 5, 100), upper=1)
    data = sio.Decisions(programs, programs.solve(np.random.default_rng(0).normal(1, 1, (100, 3))))
    post = quietly(sio.fit_posterior, data, draws=100, **QUIET)
    for least, message in (1, "No price varied"), (0, "must be above 0"):
        with pytest.raises(sio.InputError, match=message):
            sio.best_prices(post, data, costs={"x0": 1}, bounds={"x0": (least, 3)}, **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {}}, "costs must name some items"),
        ({"costs": [0.5]}, "costs must name some items"),
        ({"costs": {"tee": 1}}, "has not seen 'tee'"),
        ({"costs": {"tea": np.nan}}, "The cost of 'tea' must be one finite number"),
        ({"bounds": (1, 3)}, "bounds must name some items"),
        ({"bounds": {"jam": (1, 3)}}, "'jam', which has no cost"),
        ({"bounds": {"tea": (3, 1)}}, "its least and its greatest price"),
        ({"bounds": {"tea": (1, None)}}, "its least and its greatest price"),
        ({"bounds": {"tea": 2}}, "its least and its greatest price"),
        ({"price": "price"}, "no 'price'.*'feature_cost'.*in price="),
        ({"price": "upper"}, "a feature or a budget's row"),
        ({"simulations": 0}, "simulations must be a whole number"),
    ],
)
def test_bad_input_is_named(shop, options, message):
    with pytest.raises(sio.InputError, match=message):
        sio.best_prices(shop, SHOP, **TEA | options)
