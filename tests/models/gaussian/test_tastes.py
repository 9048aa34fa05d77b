"""Random coefficients, signs and absent intercepts, as an analyst meets them."""

import json
from dataclasses import replace
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from oracles import quietly, vertices
from samples import ROOT
from scipy import stats

import siolib as sio
from siolib.cli import main

NAMES = ["price", "time", "$comfort$"]
CENTRE, SPREAD = np.array([-0.5, -0.8]), np.array([[0.36, 0.3], [0.3, 0.5]])
OWN, COMFORT, NOISE = np.array([-1.5, 0.4]), 0.7, np.diag([0.5, 1, 1.5])
OFFER = np.array([[1, 2, 1], [2, 0.5, 0], [0.5, 1, 0.5]])


def trips(sense="max", groups=True, basket=False, people=40):
    rng, T = np.random.default_rng(0), 6 * people
    features, who = rng.normal(0, 1.5, (T, 3, 3)), np.arange(T) // 6
    tastes = rng.normal([-1.2, -0.8, COMFORT], [0.3, 0.6, 0], (people, 3))[who]
    gains = np.einsum("tnp,tp->tn", features, tastes) + rng.standard_normal((T, 3))
    programs = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1], sense=sense)
    if basket:
        programs = sio.LinearPrograms(np.ones((1, 3)), [1.5], bounds=(0, 1), sense=sense)
    x = programs.solve(gains if sense == "max" else -gains)
    given = {"features": features, "feature_names": NAMES, "groups": who if groups else None}
    return sio.Decisions(programs, x, **given)


def fit(data, draws=10, **options):
    usual = {"family": "gaussian", "intercepts": False, "random": NAMES[:2], "chains": 1, "seed": 0}
    return quietly(sio.fit_posterior, data, draws=draws, **usual | options)


@cache
def travellers():
    return fit(trips(), 200, signs={"price": -1})


def people(count, is_signed):
    found = np.random.default_rng(1).multivariate_normal(CENTRE, SPREAD, count)
    return np.where([is_signed, False], -np.abs(found), found)


@cache
def known(sense, is_signed):
    """A fit on baskets whose law is known exactly. Every group has OWN."""
    post = fit(trips(sense, basket=True, people=3), signs={"price": -1} if is_signed else None)
    mean = CENTRE.copy()
    if is_signed:
        mean[0] = -stats.foldnorm(0.5 / 0.6, scale=0.6).mean()
    values = {"intercept": np.zeros(3), "feature_coef": [*mean, COMFORT], "covariance": NOISE}
    values |= {"random_centre": CENTRE, "random_covariance": SPREAD, "group_coef": [OWN] * 3}
    draws = {name: np.tile(x, (1, 8, *[1] * np.ndim(x))) for name, x in values.items()}
    return replace(post, draws=draws)


@pytest.mark.parametrize(
    ("sense", "is_signed", "group"),
    [("max", False, "new"), ("max", True, "new"), ("min", True, "new"), ("min", True, 1)],
)
def test_scores_and_forecasts_match_brute_force(sense, is_signed, group):
    basket = sio.LinearPrograms(np.ones((1, 3)), [1.5], bounds=(0, 1), sense=sense)
    tastes = people(200_000, is_signed) if group == "new" else np.tile(OWN, (200_000, 1))
    c = tastes @ OFFER[:, :2].T + COMFORT * OFFER[:, 2]
    c += np.random.default_rng(2).standard_normal(c.shape) @ np.sqrt(NOISE)
    corners = vertices(basket, 0)
    best = np.argmax((1 if sense == "max" else -1) * c @ corners.T, axis=1)
    expected = np.bincount(best, minlength=len(corners)) / len(c)
    given = {"features": [OFFER] * len(corners), "groups": [group] * len(corners)}
    post, data = known(sense, is_signed), sio.Decisions(basket, corners, **given)
    assert np.exp(post.log_score(data)) == pytest.approx(expected, rel=0.12, abs=3e-4)
    draws = post.predict(basket, features=[OFFER], groups=group, draws=5000, seed=0).draws
    assert np.isclose(draws, corners).all(axis=2).mean(axis=0) == pytest.approx(expected, abs=0.025)


def test_a_newcomer_keeps_their_tastes_from_program_to_program():
    post, basket = known("max", False), sio.LinearPrograms(np.ones((1, 3)), [1.5], bounds=(0, 1))
    x = post.predict(basket, features=[1e4 * OFFER], groups=["a", "a", "b"], seed=0).draws
    same, other = np.isclose(x[:, :2], x[:, 1:]).all(axis=2).mean(axis=0)
    assert other < 0.6 < 0.99 < same


def test_the_population_s_table_matches_simulated_people():
    post, tastes = known("max", True), people(400_000, True)
    assert post.summary().loc["sd: feature_price", "mean"] == pytest.approx(
        tastes[:, 0].std(), 0.01
    )
    table = post.tastes(per="price")["median"]
    for name, values in {"time": tastes[:, 1], NAMES[2]: COMFORT}.items():
        paid = values / -tastes[:, 0]
        expected = [*np.quantile(paid, [0.1, 0.25, 0.5, 0.75, 0.9]), np.mean(paid > 0)]
        assert table[name].to_numpy() == pytest.approx(expected, rel=0.05, abs=0.02)
    own = post.tastes(per="price", by_group=True)
    assert own.loc[("time", "2"), "median"] == pytest.approx(OWN[1] / -OWN[0])
    with pytest.warns(sio.SiolibWarning, match="For 20% of people .* 'price' has the wrong sign"):
        known("max", False).tastes(per="price")


def test_a_fit_finds_what_people_pay_and_keeps_their_signs():
    post = travellers()
    paid = post.coefficients(per="price").loc["feature_time"]
    assert paid["lower"] < -0.8 / 1.2 < paid["upper"] < -0.4
    assert post.draws["group_coef"][..., 0].max() < 0
    assert not post.draws["intercept"].any()
    assert "group_effect" not in post.draws
    assert "random coefficients: price, time; negative coefficients: price" in repr(post)
    assert not sio.check_fit(post, trips(people=45), seed=0)["flagged"].any()


def test_tastes_for_a_feature_that_repeats_another_warn():
    data = trips(people=10)
    given = {"features": data.features[..., [0, 1, 1]], "feature_names": NAMES}
    post = fit(sio.Decisions(data.programs, data.x, groups=data.groups, **given))
    with pytest.warns(sio.SiolibWarning, match="do not identify 'time', so"):
        post.tastes()


def test_a_sign_that_the_decisions_contradict_is_named():
    post = fit(trips(groups=False), 200, random=None, signs={"time": 1, "price": -1})
    assert post.draws["feature_coef"][..., 1].min() > 0
    assert any("do not bear out the sign given for 'time':" in note for note in post.notes)


@pytest.mark.parametrize("family", ["vmf", "gaussian"])
def test_without_intercepts_an_item_that_is_never_chosen_is_no_limit(family):
    data = trips(groups=False)
    data = data[data.x[:, 2] == 0]
    held, free = (fit(data, family=family, random=None, intercepts=own) for own in (False, True))
    assert "Never chosen" in repr(free)
    assert not held.summary()["caveat"].any()
    assert not held.draws["intercept"].any()
    assert held.log_score(data[:50]).mean() > -0.8


@pytest.mark.parametrize("noise", [0, 0.1])
def test_tastes_vary_by_decision_without_groups(noise, tmp_path):
    data = trips(groups=False, basket=True, people=10)
    given = {"features": data.features, "feature_names": NAMES, "noise": noise}
    post = fit(data := sio.Decisions(data.programs, data.x, **given), intercepts=True)
    post.save(tmp_path / "fit.nc")
    assert (post.groups, repr(sio.load(tmp_path / "fit.nc"))) == ([], repr(post))
    assert np.isfinite(quietly(post.log_score, data[:2])).all()
    with pytest.raises(sio.InputError, match="vary by decision"):
        post.tastes(by_group=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random": ["cost"]}, "random names 'cost', but the features are 'price'"),
        ({"random": ["time", "Feature_Time"]}, "names 'time' twice"),
        ({"random": {"time": "n"}}, "random must be a list"),
        ({"random": True}, "random must be a list"),
        ({"signs": {"price": -2}}, "signs must give features 1 or -1"),
        ({"signs": ["price"]}, "signs must give"),
        ({"signs": {"x0": 1}}, "signs names 'x0'"),
        ({"intercepts": "no"}, "True or False"),
        ({"family": "vmf"}, "does not take random="),
        ({"family": "vmf", "random": None, "kappa_bounds": (1, 9)}, "prior on the intercepts"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sio.InputError, match=message):
        fit(trips(groups=False, people=2), **options)


def test_what_has_no_tastes_or_no_covariates_says_so(shoppers, post):
    with pytest.raises(sio.InputError, match="need features or a context"):
        sio.fit_posterior(shoppers, intercepts=False)
    with pytest.raises(sio.InputError, match="No coefficient varies"):
        post.tastes()
    with pytest.raises(sio.InputError, match="per names 'x0', but the features are"):
        travellers().tastes(per="x0")


def test_the_figure_in_money_has_the_people_only_where_they_differ(post):
    figures = travellers().plot(per="price"), post.plot(per="bread")
    assert [len(figure.axes) for figure in figures] == [2, 1]
    assert [label.get_text() for label in figures[0].axes[1].get_yticklabels()] == NAMES[1:]
    plt.close("all")


def test_a_saved_fit_scores_as_before(tmp_path):
    for groups, post in (True, travellers()), (False, fit(trips(groups=False), random=None)):
        post.save(path := tmp_path / "fit.nc")
        few = trips(groups=groups)[:3]
        assert np.array_equal(sio.load(path).log_score(few), post.log_score(few))


def test_a_stored_fit_opens():
    """The file must never be rewritten: it stands for those that users hold."""
    post = sio.load(ROOT / "tests/stored/format-2-random.nc")
    assert (post.groups, post.draws["group_coef"].shape) == (["0", "1", "2"], (1, 10, 3, 2))
    assert post.tastes().loc[("price", "share above 0"), "upper"] == 0
    assert np.isfinite(quietly(post.log_score, trips(people=4))).all()


@pytest.mark.filterwarnings("ignore::siolib.SiolibWarning")
def test_the_command_line_fits_and_reports_tastes(tmp_path, capsys):
    data, path = trips(people=10), tmp_path / "trips.csv"
    table = pd.DataFrame(data.features.reshape(-1, 3), columns=NAMES).add_prefix("feature_")
    table = table.assign(decision=np.arange(60).repeat(3), item=[*"abc"] * 60)
    table.assign(quantity=data.x.ravel(), group=data.groups.repeat(3)).to_csv(path, index=False)
    words = ["fit", str(path), "--no-intercepts", "--random", "price", "--sign", "price=-1"]
    assert main([*words, "--model", "vmf"]) == 2
    assert "--model gaussian" in capsys.readouterr().err
    more = ["--max-sweeps", "30", "--per", "price", "--json", "--seed", "0"]
    assert main([*words, *more, "--out", str(tmp_path)]) == 3
    rows = json.loads(capsys.readouterr().out)["tastes"]
    assert [(row["feature"], row["people"]) for row in rows[:2]] == [
        ("time", "10%"),
        ("time", "25%"),
    ]
    assert "Willingness to pay over people" in (tmp_path / "report.html").read_text("utf-8")
    assert main(["predict", str(tmp_path), str(path), "--draws", "5"]) == 0
