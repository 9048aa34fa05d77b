"""One rule says when two spellings are one name, and nothing is matched by position in silence."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import siolib as sio
from siolib.base.errors import silenced
from siolib.base.names import matches, name_key

ITEMS = ["tea", "jam", "oats"]
QUIET = {"seed": 0, "progress": False}
PRICES = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=ITEMS)
TASTES = np.random.default_rng(1).normal([3, 2, 1], 1, (60, 3))


def budget(prices):
    return sio.LinearPrograms.budget(prices, 2, upper=1)


X = pd.DataFrame(budget(PRICES).solve(TASTES), columns=ITEMS)


@cache
def fit():
    with silenced():
        return sio.fit_posterior(sio.Decisions(budget(PRICES), X), chains=1, draws=100, **QUIET)


@pytest.mark.parametrize(
    "spellings",
    [
        ["Green tea", "green_tea", "GREEN-TEA", " green  tea.", "green.tea", "ｇｒｅｅｎ tea"],
        ["7", "7.0", "7."],
        ["flow[a,1]", "flow(a_1)", "Flow[a, 1]"],
        ["café", "cafe\u0301"],
    ],
)
def test_spellings_of_one_name(spellings):
    assert len(set(map(name_key, spellings))) == 1


def test_names_that_stay_apart():
    names = ["A", "A+", "A-", "C", "C#", "C++", "1", "-1", "1.5", "1-5", "15", "007", "7", "-", "/"]
    assert len(set(map(name_key, names))) == len(names)


def test_an_exact_spelling_comes_first_and_an_unclear_one_finds_nothing():
    assert matches(["a b", "A B", "a_b", "C"], ["A B", "a b", "c"]) == [1, 0, None, 2]


@pytest.mark.parametrize("spell", [str, str.title, "price_{}".format, "{} (EUR)".format])
def test_a_forecast_matches_a_frames_columns_by_name(spell):
    order = ["oats", "tea", "jam"]
    forecast = fit().predict(budget(PRICES[order].rename(columns=spell)), draws=50, **QUIET)
    usual = fit().predict(budget(PRICES), draws=50, **QUIET)
    assert forecast.items == order
    assert forecast.mean == pytest.approx(usual.mean[:, [2, 0, 1]])


def test_a_new_name_is_refused_and_unrelated_ones_warn():
    with pytest.raises(sio.InputError, match="has not seen 'rice'"):
        fit().predict(budget(PRICES.set_axis(["tea", "jam", "rice"], axis=1)), **QUIET)
    with pytest.raises(sio.InputError, match="spellings of one item"):
        fit().predict(budget(PRICES.set_axis(["tea", "Tea", "jam"], axis=1)), **QUIET)
    with pytest.warns(sio.SiolibWarning, match="by position"):
        fit().predict(budget(PRICES.set_axis(["p1", "p2", "p3"], axis=1)), draws=1, **QUIET)


def test_quantities_and_programs_must_agree():
    assert sio.Decisions(budget(PRICES.add_prefix("p_")), X.add_prefix("q_")).x == pytest.approx(X)
    for labels in (["Jam", "Tea", "Oats"], ["q_jam", "q_tea", "q_oats"], ["jam", "rice", "oats"]):
        with pytest.raises(sio.InputError, match="different orders"):
            sio.Decisions(budget(PRICES), X.set_axis(labels, axis=1))
    with pytest.warns(sio.SiolibWarning, match="by position"):
        sio.Decisions(budget(PRICES), X.set_axis(["tea", "jam", "rice"], axis=1))


def test_rows_in_another_order_are_refused():
    with pytest.raises(sio.InputError, match=r"(x|programs) and context have the same index"):
        sio.Decisions(budget(PRICES), X, context=PRICES["tea"][::-1])
    with pytest.raises(sio.InputError, match="prices and budgets have the same index"):
        sio.LinearPrograms.budget(PRICES, PRICES["tea"][::-1])
    uses = PRICES[:2].set_axis(["wood", "labour"])
    with pytest.raises(sio.InputError, match="A_ub and b_ub have the same index"):
        sio.LinearPrograms(uses, pd.Series({"labour": 1, "wood": 2}))


def test_an_objective_a_change_and_an_anchor_are_matched_by_name():
    c = pd.Series({"Oats": 1.0, "TEA": 3.0, "jam": 2.0})
    assert budget(PRICES).solve(c) == pytest.approx(budget(PRICES).solve([3, 2, 1]))
    with pytest.raises(sio.InputError, match="c has 'Oats', 'TEA', 'rice'"):
        budget(PRICES).solve(c.rename({"jam": "rice"}))
    ours, theirs = (
        sio.what_if(fit(), budget(PRICES[:3]), sio.Change(*names, times=2), simulations=1, **QUIET)
        for names in (("price", "tea"), ("Price", "Tea."))
    )
    assert ours["mean"].tolist() == theirs["mean"].tolist()
    assert fit().coefficients(per="JAM").loc["jam", "median"] == pytest.approx(1)


def test_groups_and_context_follow_the_rule_in_a_fit_and_a_forecast():
    groups = np.resize(["Ann Lee", "Bo", "Ann_Lee", "Ann Lee"], 60)
    context = pd.DataFrame({"Day temp": PRICES["tea"], "rain": PRICES["jam"]})
    data = sio.Decisions(budget(PRICES), X, groups=groups, context=context)
    with silenced():
        post = sio.fit_posterior(data, family="gaussian", chains=1, draws=20, **QUIET)
    assert post.groups == ["Ann Lee", "Bo"]
    other = context.rename(columns={"Day temp": "day.temp"}).iloc[:, ::-1]
    ours, theirs = (
        post.predict(budget(PRICES), groups=group, context=own, draws=20, **QUIET).mean
        for group, own in (("Ann Lee", context), ("Ann-Lee.", other))
    )
    assert ours.tolist() == theirs.tolist()
