"""Tables that contradict their program, and forecasts that read a table as the fit did."""

import io
import json
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from oracles import quietly
from scipy.stats import norm

import siolib as sio
from siolib.cli import main

QUIET = {"seed": 0, "progress": False}
ITEMS = ["ale", "bun", "cod"]


def long(x, **columns):
    T, n = x.shape
    table = {"decision": np.arange(T).repeat(n), "item": ITEMS[:n] * T, "quantity": x.ravel()}
    return pd.DataFrame(
        table | {k: np.broadcast_to(v, x.shape).ravel() for k, v in columns.items()}
    )


def fit(data, **options):
    return quietly(sio.fit_posterior, data, **QUIET, **options)


@cache
def knapsacks():
    """The table, and the values under which each basket is the best of all eight."""
    rng = np.random.default_rng(0)
    baskets = np.array(list(product([0, 1], repeat=3)))
    prices, values = rng.uniform(1, 3, (40, 3)), rng.normal([3, 2, 1], 0.4, (40, 3))
    x = baskets[np.where(prices @ baskets.T <= 4, values @ baskets.T, -np.inf).argmax(axis=1)]
    return long(x, price=prices, budget=4, upper=1), values


def test_whole_items_need_no_mark():
    table, values = knapsacks()
    assert sio.read_decisions(table).explained_by(values).all()
    for divisible in (
        sio.read_decisions(table, resolution=0),
        sio.read_decisions(table.assign(integer=0)),
    ):
        assert not divisible.explained_by(values).all()


def test_a_fit_on_whole_items_forecasts_whole_items_unless_told_otherwise():
    post = quietly(sio.fit_robust, sio.read_decisions(knapsacks()[0]), seed=0)
    new = long(np.zeros((1, 3)), price=2, budget=3, upper=1).drop(columns="quantity")
    taken = {
        1: [sio.read_programs(new), sio.LinearPrograms.budget([2, 2, 2], 3, upper=1)],
        1.5: [
            sio.read_programs(new.assign(integer=0)),
            sio.LinearPrograms.budget([2, 2, 2], 3, upper=1, integrality=0),
        ],
    }
    for total, programs in taken.items():
        assert [quietly(post.predict, x, draws=1).mean.sum() for x in programs] == [total] * 2
    with pytest.raises(sio.InputError, match="had a budget, and this table has none"):
        sio.read_programs(new.drop(columns="budget"), like=post)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop(columns="budget"), "money was left over.*Add a column 'budget'"),
        (lambda table: table.query("quantity > 0"), "as on a receipt.*quantity 0"),
        (lambda table: table.drop(columns="upper"), "ever taken twice.*'upper'"),
    ],
)
def test_what_the_table_leaves_out_is_asked_for(spoil, message):
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(spoil(knapsacks()[0]))


def test_a_table_can_say_that_it_is_no_receipt():
    table = sio.example("shoppers").query("quantity > 0").head(50)
    assert quietly(sio.read_decisions, table.assign(available=1)).x.sum() > 0


def test_money_that_is_never_spent_buys_an_outside_good():
    rng = np.random.default_rng(0)
    prices = rng.uniform(1, 3, (2000, 2))
    x = 1.0 * (rng.normal([2, 2.5], 0.5, (2000, 2)) > prices)
    data = sio.read_decisions(long(x, price=prices, budget=50, upper=1))
    assert data.items == ["ale", "bun", "outside good"]
    assert data.x[:, 2] == pytest.approx(50 - np.sum(prices * x, axis=1))
    new = long(np.zeros((1, 2)), price=[2.5, 2], budget=50, upper=1).drop(columns="quantity")
    dearer = {"dearer": sio.Change("price", plus=0.5)}  # the outside good stays at 1
    rows = quietly(
        sio.what_if,
        fit(data, chains=1, draws=100),
        sio.read_programs(new),
        dearer,
        simulations=4000,
        **QUIET,
    )
    found = rows.query("item != 'outside good'")["mean"].tolist()
    assert found == pytest.approx(norm.cdf([-1, 1, -2, 0]), abs=0.08)


def test_people_who_chose_nothing_could():
    rng = np.random.default_rng(0)
    fees = rng.uniform(0, 2, (600, 2))
    gains = rng.normal(0.5 - fees)
    x = np.eye(2)[gains.argmax(axis=1)] * (gains.max(axis=1, keepdims=True) > 0)
    data = sio.read_decisions(long(x, feature_fee=fees))
    assert data.explained_by(gains).all()
    post = fit(data)
    new = long(np.zeros((1, 2)), feature_fee=1.5).drop(columns="quantity")
    forecast = post.predict(quietly(sio.read_programs, new), **QUIET)
    assert forecast.mean.sum() == pytest.approx(1 - norm.cdf(1) ** 2, abs=0.1)
    assert post.predict(
        sio.read_programs(new.assign(choose=1)), **QUIET
    ).mean.sum() == pytest.approx(1)

    buyers = sio.read_decisions(long(x[x.any(axis=1)], feature_fee=fees[x.any(axis=1)]))
    assert post.log_score(buyers[:5]) == pytest.approx(post.log_score(data[x.any(axis=1)][:5]))
    assert sio.concatenate([buyers, data]).programs.A_eq.size == 0


def test_pairs_beside_empty_decisions_are_refused():
    with pytest.raises(sio.InputError, match=r"Nothing was chosen in 1 decision.*missing answers"):
        sio.read_decisions(long(np.array([[1, 1, 0], [0, 0, 0], [0, 1, 1]])))


WORTH = {"linen": 0, "silk": 1.5, "wool": -1}
OPTIONS = {"choice": "took", "columns": {"Shopper": "group", "Sun": "context_sun"}}


@cache
def shirts():
    rng = np.random.default_rng(0)
    fabric, price = rng.choice(list(WORTH), (300, 2)), rng.uniform(1, 3, (300, 2)).round(2)
    gains = np.vectorize(WORTH.get, [float])(fabric) - price + rng.normal(size=(300, 2))
    table = pd.DataFrame({"Shopper": range(300), "Sun": rng.choice(["high", "low"], 300)})
    for k, side in enumerate(["left", "right"]):
        table[f"fabric_{side}"], table[f"price_{side}"] = fabric[:, k], price[:, k]
    table["took"] = np.array(["left", "right"])[gains.argmax(axis=1)]
    return table, fit(sio.read_decisions(table, **OPTIONS))


def shares(post, programs):
    return quietly(post.predict, programs, **QUIET).mean


@pytest.mark.parametrize("fabrics", [("silk", "wool"), ("wool", "wool"), ("linen", "silk")])
def test_one_decision_is_read_as_it_was_among_the_fitted_ones(fabrics, tmp_path):
    table, post = shirts()
    new = table.head(1).assign(
        fabric_left=fabrics[0], fabric_right=fabrics[1], price_left=2, price_right=2
    )
    expected = shares(post, sio.read_decisions(pd.concat([new, table]), **OPTIONS)[0])
    assert expected[0, 0] == pytest.approx(
        norm.cdf((WORTH[fabrics[0]] - WORTH[fabrics[1]]) / 2**0.5), abs=0.15
    )
    new = new.drop(columns="took")
    rows = long(np.zeros((1, 2)), fabric=fabrics, price=2, context_sun=new["Sun"][0])
    rows = rows.drop(columns="quantity").assign(item=["left", "right"])
    post.save(tmp_path / "fit.nc")
    for programs in (
        sio.read_programs(new, like=sio.load(tmp_path / "fit.nc")),
        sio.read_programs(new, items=["left", "right"], **OPTIONS),
        sio.read_programs(rows, choice="took"),
    ):
        assert shares(post, programs) == pytest.approx(expected)


def test_an_attribute_that_is_equal_for_all_items_is_still_found():
    table, _ = shirts()
    x = 1.0 * (table[["took"]].to_numpy() == ["left", "right"])
    post = fit(sio.read_decisions(long(x, fee=table[["price_left", "price_right"]])))
    equal = long(np.zeros((1, 2)), fee=3).drop(columns="quantity")
    stated = sio.read_programs(equal.rename(columns={"fee": "feature_fee"}), like=post)
    assert shares(post, quietly(sio.read_programs, equal)) == pytest.approx(shares(post, stated))


def test_what_the_fit_cannot_forecast_is_refused():
    table, post = shirts()
    with pytest.raises(sio.InputError, match="has not seen 'denim' in 'feature_fabric'"):
        sio.read_programs(table.head(2).assign(fabric_left="denim"), like=post)
    with pytest.raises(sio.InputError, match="no 'feature_price' for 'right', though the fitted"):
        sio.read_programs(table.head(2).drop(columns="price_right"), like=post)


def test_a_blank_way_out_stays_on_offer_in_a_forecast():
    rng = np.random.default_rng(0)
    fees = rng.uniform(0, 2, (300, 3)) * [1, 1, np.nan]
    x = np.eye(3)[rng.normal(np.nan_to_num(1 - fees)).argmax(axis=1)]
    post = fit(sio.read_decisions(long(x, fee=fees)))
    new = long(np.zeros((1, 3)), fee=[1, 1, np.nan]).drop(columns="quantity")
    programs = quietly(sio.read_programs, new)
    assert shares(post, programs)[0] == pytest.approx([1 / 3] * 3, abs=0.1)
    dearer = {"dearer": sio.Change("fee", plus=1)}  # staying away costs no more
    rows = quietly(sio.what_if, post, programs, dearer, simulations=4000, **QUIET)
    assert rows["mean"].iloc[-1] == pytest.approx(0.634, abs=0.1)  # P(z + 1 > two other normals)


def test_the_command_line_needs_no_options_to_predict(tmp_path, capsys):
    table, post = shirts()
    post.save(saved := tmp_path / "fit.nc")
    new = table.head(2).drop(columns=["took", "Shopper"])
    new.to_csv(path := tmp_path / "new.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    assert (
        main(["predict", str(saved), str(path), "--json", "--seed", "0", "--encoding", "utf-16"])
        == 0
    )
    means = [row["mean"] for row in json.loads(capsys.readouterr().out)["predictions"]]
    assert means == pytest.approx(shares(post, sio.read_programs(new, like=post)).ravel())


def test_tables_are_joined_by_their_names_and_levels():
    header = "decision,item,choice,fee,cloth\n"
    parts = ["1,a,1,2,silk\n1,b,0,3,wool\n", "2,c,0,4,linen\n2,b,1,5,silk\n2,a,0,6,wool\n"]
    joined = sio.concatenate(sio.read_decisions(io.StringIO(header + part)) for part in parts)
    assert (joined.items, joined.x.tolist()) == (["a", "b", "c"], [[1, 0, 0], [0, 1, 0]])
    assert joined.feature_names == ["fee", "cloth=wool", "cloth=linen"]
    assert joined.features[1].tolist() == [[6, 1, 0], [5, 0, 0], [4, 0, 1]]
    assert joined.explained_by([[2, 1, 9], [1, 3, 2]]).all()
    assert not joined.explained_by([[1, 2, 0], [1, 3, 4]]).any()


def test_groups_that_differ_in_letter_case_are_two_people():
    x = np.eye(2)[np.arange(40) % 2]
    post = fit(sio.read_decisions(long(x, group=np.resize(["xY", "Xy"], (40, 1)))))
    choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    first = quietly(post.predict, choice, groups=["xY", "Xy"], **QUIET).mean[:, 0]
    assert first[1] < 0.3 < 0.7 < first[0]


def test_arrays_that_contradict_their_programs_are_refused_by_the_fit():
    table, _ = knapsacks()
    prices, x = (table[name].to_numpy().reshape(-1, 3) for name in ("price", "quantity"))
    unmarked = quietly(sio.Decisions, sio.LinearPrograms.budget(prices, 4, upper=1), x)
    for estimator in fit, sio.fit_moments, sio.fit_robust:
        with pytest.raises(sio.InputError, match="integrality=1 if the items are indivisible"):
            estimator(unmarked)
    with pytest.raises(sio.InputError, match="Add an outside good"):
        fit(
            sio.Decisions(sio.LinearPrograms.budget(prices, 900), 5 / prices), returns="diminishing"
        )


def test_levels_that_look_like_no_words_are_read_as_the_fits():
    rng = np.random.default_rng(0)
    extra = rng.choice(["none", "wifi"], (100, 2))
    x = np.eye(2)[rng.normal(1.0 * (extra == "wifi")).argmax(axis=1)]
    post = fit(sio.read_decisions(long(x, extra=extra)))
    plain = sio.read_programs(long(x[:1], extra="none").drop(columns="quantity"), like=post)
    assert sio.Decisions(plain, x[:1]).features.tolist() == [[[0], [0]]]
