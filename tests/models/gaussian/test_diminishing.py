"""Diminishing returns, as a user meets them."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from oracles import quietly
from scipy.special import logsumexp

import siolib as sio
from siolib.base.findings import Alarm, Limit
from siolib.cli import main

STORED = Path(__file__).parents[2] / "stored"
OPTIONS = {"returns": "diminishing", "seed": 0, "progress": False}
SHORT = OPTIONS | {"chains": 1, "max_sweeps": 20}  # too few for HMC, which is slow
ITEMS, Q, GAMMA = ["tea", "jam", "oats"], np.array([1.0, 2.0, 1.5]), np.array([0.5, 1.0, 2.0])


def baskets(prices, budgets, values, floors=0.0):
    """Optima that spend the budget, by bisection on the value of money."""
    low, high = np.full((2, len(prices), 1), [[[-50.0]], [[50.0]]])
    for _ in range(70):
        worth = (low + high) / 2
        x = np.maximum(GAMMA * np.expm1((values - worth * prices) / Q), floors)
        is_over = np.sum(prices * x, axis=1, keepdims=True) > budgets[:, None]
        low, high = np.where(is_over, worth, low), np.where(is_over, high, worth)
    return x


def shoppers(T, sense="max", **given):
    rng, sign = np.random.default_rng(0), 1 if sense == "max" else -1
    prices, budgets, advert = rng.uniform(0.5, 2, (T, 3)), rng.uniform(1, 6, T), rng.random((T, 3))
    x = baskets(prices, budgets, advert + np.array([3, 4, 3]) + rng.standard_normal((T, 3)))
    programs = sio.LinearPrograms(A_eq=prices[:, None], b_eq=budgets[:, None], sense=sense)
    features = {"features": sign * advert, "feature_names": ["advert"]}
    return sio.Decisions(programs, x, items=ITEMS, **features, **given)


@pytest.fixture(scope="module")
def fit():
    data = shoppers(300)
    return data, quietly(sio.fit_posterior, data, chains=1, draws=300, **OPTIONS)


def test_the_truth_is_recovered(fit):
    table = fit[1].summary()
    labels = [*ITEMS, "feature_advert"] + [f"{x}: {i}" for x in ("sd", "q", "gamma") for i in ITEMS]
    assert list(table.index) == labels
    truth = [3, 4, 3, 1, 1, 1, 1, *Q, *GAMMA]
    assert np.all(np.abs(table["mean"] - truth) < 3.5 * table["sd"])
    assert np.all(table["sd"].iloc[:7] < 0.3 * table["mean"].iloc[:7])
    assert not table["caveat"].any()
    assert "with diminishing returns" in repr(fit[1])


def test_a_floor_changes_only_the_decisions_that_were_below_it(fit):
    _, post = fit
    one = {"A_eq": [[1, 1, 1]], "b_eq": [6]}
    options = {"features": np.zeros((1, 3, 1)), "draws": 500, "seed": 0, "progress": False}

    def forecast(floor):
        programs = sio.LinearPrograms(**one, bounds=([0, floor, 0], None))
        return post.predict(programs, **options).draws[:, 0]

    free, floored = forecast(0), forecast(1.5)
    was_above = free[:, 1] > 1.5
    assert 0.2 < was_above.mean() < 0.95
    assert floored[was_above] == pytest.approx(free[was_above], abs=1e-5)
    assert floored[~was_above, 1] == pytest.approx(1.5)
    with pytest.raises(sio.InputError, match="'jam' is below 0, the least in the fitted"):
        forecast(-1)


def test_floors_that_differ_between_decisions_leave_one_curve():
    rng = np.random.default_rng(1)
    T, mean = 400, np.array([3.0, 4, 3])
    floors = rng.choice([0, 1.0], (T, 1)) * [0, 1, 0]
    prices, budgets = rng.uniform(0.5, 2, (T, 3)), rng.uniform(3, 8, T)
    x = baskets(prices, budgets, rng.normal(mean, 1, (T, 3)), floors)
    programs = sio.LinearPrograms(
        A_eq=prices[:, None], b_eq=budgets[:, None], bounds=(floors, None)
    )
    post = quietly(sio.fit_posterior, sio.Decisions(programs, x), chains=1, draws=200, **OPTIONS)
    table = post.summary()
    assert np.all(np.abs(table["mean"] - [*mean, 1, 1, 1, *Q, *GAMMA]) < 3.5 * table["sd"])


def test_costs_mirror_values():
    fits = [quietly(sio.fit_posterior, shoppers(30, sense), **SHORT) for sense in ("max", "min")]
    assert fits[0].draws["q"].mean() == pytest.approx(fits[1].draws["q"].mean(), rel=0.7)
    assert fits[0].direction @ fits[1].direction < -0.8
    assert "rising marginal costs" in repr(fits[1])


def test_items_match_by_name_and_may_be_missing(fit):
    data, post = fit
    some = data[np.flatnonzero(data.x[:, 1] == 0)[:4]]
    A, b, upper = some.programs.A_eq, some.programs.b_eq, [np.inf, 0, np.inf]
    whole = sio.LinearPrograms(A_eq=A, b_eq=b, bounds=(0, upper))
    whole = sio.Decisions(whole, some.x, items=ITEMS, features=some.features)
    part = sio.LinearPrograms(A_eq=A[..., [2, 0]], b_eq=b)
    given = {"items": ["oats", "tea"], "features": some.features[:, [2, 0]]}
    part = sio.Decisions(part, some.x[:, [2, 0]], **given)
    assert post.log_score(part) == pytest.approx(post.log_score(whole), abs=0.1)
    means = [post.predict(own, seed=0, progress=False).mean for own in (whole, part)]
    assert means[1] == pytest.approx(means[0][:, [2, 0]], abs=1e-6)


def test_a_cap_moves_spending_to_the_other_items(fit):
    data, post = fit
    cap, quiet = sio.Change("upper", "jam", to=0.2), {"seed": 0, "progress": False}
    table = sio.what_if(post, data[:10], {"cap": cap}, simulations=8000, **quiet)
    capped = table[table["scenario"] == "cap"].set_index("item")
    assert 0.1 < capped.loc["jam", "mean"] < 0.2
    assert capped["change"].gt(0).tolist() == [True, False, True]


def test_the_likelihood_of_each_draw_is_a_density(fit):
    data, post = fit
    small = sio.LinearPrograms(A_eq=data.programs.A_eq[:20], b_eq=data.programs.b_eq[:20])
    some = sio.Decisions(small, data.x[:20], items=ITEMS, features=data.features[:20])
    each = post.to_arviz(some, progress=False).log_likelihood["x"].to_numpy()[0]
    assert logsumexp(each, axis=0, b=1 / len(each)) == pytest.approx(post.log_score(some), abs=0.15)
    assert np.all(each.std(axis=0) > 1e-3)


def test_a_saved_fit_comes_back_whole_and_is_drawn(fit, tmp_path):
    data, post = fit
    post.save(path := tmp_path / "fit.nc")
    loaded = sio.load(path)
    assert (repr(loaded), loaded.family) == (repr(post), "gaussian")
    assert np.array_equal(loaded.log_score(data[:3]), post.log_score(data[:3]))
    rows = [[x.get_text() for x in axes.get_yticklabels()] for axes in loaded.plot().axes]
    plt.close("all")
    assert all([f"{name}: {item}" for item in ITEMS] in rows for name in ("sd", "q", "gamma"))


def test_a_stored_fit_opens():
    """The file must never be rewritten: it stands for those that users hold."""
    post = sio.load(STORED / "format-2-diminishing.nc")
    assert post.draws["gamma"].shape == (1, 20, 3)
    assert post.log_score(shoppers(30)[:2]) == pytest.approx([-4.28, -3.6], abs=0.1)


def test_groups_context_and_random_coefficients_are_taken():
    data = shoppers(30, groups=np.arange(30) % 5, context=np.arange(30) % 2)
    post = quietly(sio.fit_posterior, data[:25], random=["advert"], signs={"advert": 1}, **SHORT)
    assert {"group sd: tea", "context_context0: jam", "q: oats"} <= set(post.summary().index)
    assert post.draws["group_coef"].min() > 0
    data.groups = np.arange(30)  # newcomers
    assert np.all(quietly(post.log_score, data[25:]) > -15)


def test_what_the_decisions_cannot_show_is_said():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.random((40, 2)), np.zeros(40), np.ones(40), np.arange(40) % 2])
    programs = sio.LinearPrograms(bounds=(0, [np.inf, np.inf, np.inf, 1, 1]))
    with pytest.warns(sio.SiolibWarning) as said:
        post = sio.fit_posterior(sio.Decisions(programs, x, items=list("abcde")), **SHORT)
    warned, caveats = " ".join(str(x.message) for x in said), post.summary()["caveat"]
    assert "Never chosen: 'c'" in warned
    assert "Always at the upper bound: 'd'" in warned
    assert "'e'. The prior settles q and gamma" in warned
    assert caveats[["c", "q: c", "gamma: d", "q: e"]].all()
    assert not caveats[["a", "q: a", "gamma: b", "e"]].any()
    assert "unbounded" not in " ".join(post.notes)


def test_decisions_inside_one_face_are_not_alike_and_vertices_show_no_curve():
    day = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])
    shares = np.random.default_rng(0).dirichlet([4, 3, 2], 40)
    post = quietly(sio.fit_posterior, sio.Decisions(day, shares), **SHORT)
    assert not post.summary()["caveat"].any()
    post = quietly(sio.fit_posterior, sio.Decisions(day, np.eye(3)[shares.argmax(axis=1)]), **SHORT)
    assert "nothing shows that returns diminish" in " ".join(post.notes)


def test_a_saved_fit_keeps_its_alarms(tmp_path):
    data = sio.Decisions(sio.LinearPrograms(bounds=(0, 1)), [[1, 0], [0, 1], [1, 1], [0, 0]] * 3)
    post = quietly(sio.fit_posterior, data, **SHORT)
    post.save(tmp_path / "fit.nc")
    kinds = list(map(type, sio.load(tmp_path / "fit.nc").notes))
    assert kinds == list(map(type, post.notes))
    assert set(kinds) == {Alarm, Limit, str}


def test_small_change_left_over_is_not_silently_read_as_satiety():
    budget = sio.LinearPrograms.budget([1, 1, 1], 1)
    shares = np.random.default_rng(0).dirichlet([4, 3, 2], 40)
    with pytest.raises(sio.InputError, match="within 1% of a limit"):
        sio.fit_posterior(sio.Decisions(budget, 0.999 * shares), **SHORT)
    for spent in 1, 0.8:
        assert (
            "q" in quietly(sio.fit_posterior, sio.Decisions(budget, spent * shares), **SHORT).draws
        )


def test_an_item_without_a_lower_bound_stays_linear():
    x = np.random.default_rng(0).random((30, 2))
    programs = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1], bounds=([0, 0, None], None))
    data = sio.Decisions(programs, np.column_stack([x, 1 - x.sum(axis=1)]))
    post = quietly(sio.fit_posterior, data, **SHORT)
    assert np.all((post.draws["q"] > 0) == [True, True, False])
    forecast = post.predict(programs, seed=0, progress=False)
    assert forecast.mean[0] == pytest.approx(data.x.mean(axis=0), abs=0.25)


def test_what_cannot_work_is_refused(fit):
    budget, x = sio.LinearPrograms.budget([1, 1, 1], 3), [[1, 1, 1], [0, 1, 2], [3, 0, 0]]
    whole = sio.LinearPrograms.budget([1, 1, 1], 3, integrality=1)
    free = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[3], bounds=([0, None, None], None))
    for data, options, cause in [
        (sio.Decisions(budget, x), {"family": "vmf"}, 'needs family="gaussian"'),
        (sio.Decisions(budget, x), {"returns": "falling"}, "'linear' or 'diminishing'"),
        (sio.Decisions(budget, x), {"returns": "linear"}, 'returns="diminishing"'),
        (sio.Decisions(budget, x, noise=0.1), {}, "takes no noise"),
        (sio.Decisions(whole, x), {}, "needs linear programs.*whole numbers"),
        (sio.Decisions.from_rankings([[1, 2, 3], [2, 1, 3]]), {}, "needs linear programs"),
        (sio.Decisions(free, x), {}, "decision 0 could move along .* 'x1'"),
    ]:
        with pytest.raises(sio.InputError, match=cause):
            sio.fit_posterior(data, **SHORT | options)
    with pytest.raises(sio.InputError, match="needs linear programs"):
        fit[1].predict(whole, features=np.zeros((1, 3)))
    with pytest.raises(sio.InputError, match="infeasible"):
        fit[1].predict(sio.LinearPrograms.budget([1, 1, 1], -1), features=np.zeros((1, 3)))


def test_the_command_line_fits_reports_and_predicts(tmp_path, capsys):
    data, file, out = shoppers(30), str(tmp_path / "s.csv"), str(tmp_path / "out")
    index = pd.MultiIndex.from_product([range(30), ITEMS], names=["decision", "item"])
    columns = {"quantity": data.x.round(3), "price": data.programs.A_eq}
    columns["budget"] = data.programs.b_eq.repeat(3)
    pd.DataFrame({name: x.ravel() for name, x in columns.items()}, index).to_csv(file)
    command = ["fit", file, "--returns", "diminishing", "--seed", "0"]
    for model, remedy in ("vmf", "--model gaussian"), ("robust", "--returns is not for"):
        assert main([*command, "--model", model]) == 2
        assert remedy in capsys.readouterr().err
    assert main([*command, "--max-sweeps", "30", "--out", out, "--json"]) == 3
    found = json.loads(capsys.readouterr().out)
    assert found["effects"]["gamma: tea"]["mean"] > 0
    assert "diminishing returns" in found["program"]
    page = Path(out, "report.html").read_text("utf-8")
    assert (page.count("with diminishing returns"), page.count("<img")) == (1, 2)
    assert main(["predict", out, file, "--draws", "50", "--json"]) == 0
    means = [row["mean"] for row in json.loads(capsys.readouterr().out)["predictions"]]
    assert np.corrcoef(means, data.x.ravel())[0, 1] > 0.5
