"""Fits by moments: against closed forms and known laws, and what they warn of or refuse."""

import warnings
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import norm

import siolib as sio
from siolib.fits.moments import matching

FAMILIES = "gaussian", "lognormal"
EFFECTS, SLOPE, SD = np.linspace(-0.5, 0.5, 5), 0.5, 0.6
CHOICE = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1])
STORED = Path(__file__).parents[2] / "stored" / "format-2-moments.nc"


def fit(data, family="gaussian", **options):
    return sio.fit_moments(data, family=family, progress=False, **options)


def knapsacks(family, T, rng, *, integrality=0, copies=1):
    """Decisions with one feature, and the true value of each row of their summary."""
    weights, feature = rng.uniform(0.2, 1, (T, 1, 5)), rng.normal(size=(T, 5, 1))
    noise, centres = rng.normal(size=(T, 5)), EFFECTS + SLOPE * feature[..., 0]
    programs = sio.LinearPrograms(weights, [1.3], bounds=(0, 1), integrality=integrality)
    c, truth = 1 + centres + noise, [*(1 + EFFECTS), SLOPE]
    if family == "lognormal":
        c, truth = np.exp(centres + SD * noise), [*EFFECTS, SLOPE, SD]
    data = sio.Decisions(programs, programs.solve(c), features=feature, feature_names=["ad"])
    return data[np.arange(T).repeat(copies)], np.array(truth)


def assert_finds(found, truth, most_se=0.2):
    table = found.summary()
    assert found.converged
    assert table["se"].max() < most_se
    assert np.all(np.abs(table["estimate"] - truth) < 3.5 * table["se"])


def choices(means, T=400, **covariates):
    noise = np.random.default_rng(0).normal(size=(T, 3))
    return sio.Decisions(CHOICE, CHOICE.solve(means + noise), items=list("abc"), **covariates)


def top_two(c, instance):
    return 1.0 * (c >= np.sort(c)[-2])


@pytest.mark.parametrize("sense", ["max", "min"])
def test_separate_items_give_the_probit_s_estimates_and_errors(sense):
    T, programs = 2000, sio.LinearPrograms([[1, 1, 1]], [9], bounds=(0, 1), sense=sense)
    x = programs.solve(np.random.default_rng(0).normal([-1, 0, 0.5], 1, (T, 3)))
    table, shares = fit(sio.Decisions(programs, x)).summary(), x.mean(axis=0)
    means = ndtri(shares) * (1 if sense == "max" else -1)
    errors = np.sqrt(shares * (1 - shares) / T) / norm.pdf(means)
    assert np.all(np.abs(table["estimate"] - means) < 0.5 * errors)
    assert table["se"].to_numpy() == pytest.approx(errors, rel=0.07)
    assert (table["upper"] - table["lower"]).to_numpy() == pytest.approx(3.29 * errors, rel=0.07)


@pytest.mark.parametrize("integrality", [0, 1])
@pytest.mark.parametrize("family", FAMILIES)
def test_knapsacks_give_back_their_law(family, integrality):
    data, truth = knapsacks(family, 500, np.random.default_rng(0), integrality=integrality)
    assert_finds(found := fit(data, family), truth)
    forecast = found.predict(data, progress=False)
    assert forecast.draws.shape == (40, 500, 5)
    assert forecast.mean.mean(axis=0) == pytest.approx(data.x.mean(axis=0), abs=0.03)


@pytest.mark.parametrize("family", FAMILIES)
def test_rankings_show_neither_a_level_nor_a_spread(family):
    z = np.random.default_rng(0).normal(EFFECTS, 1, (500, 5))
    found = fit(sio.Decisions.from_rankings(1 + np.argsort(np.argsort(-z))), family)
    assert_finds(found, EFFECTS, 0.07)
    assert np.all(np.diff(found.direction) > 0)


def test_routes_need_positive_costs():
    rng, graph = np.random.default_rng(0), nx.grid_2d_graph(4, 4).to_directed()
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "hill")
    paths = []
    for _ in range(600):
        for edge in graph.edges.values():
            edge["cost"] = rng.lognormal(SLOPE * edge["hill"], SD)
        paths.append(nx.shortest_path(graph, (0, rng.integers(4)), (3, rng.integers(4)), "cost"))
    data = sio.Decisions.from_routes(graph, paths, features=["hill"])
    assert_finds(fit(data, "lognormal", intercepts=False), [SLOPE, SD])
    with pytest.raises(sio.InputError, match=r"has a cycle.*lognormal"):
        fit(data)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_solver_is_asked_about_as_often_as_was_said(family):
    asked = []

    def solve(c, instance):
        asked.append(c.min())
        return top_two(c, instance)

    x = [top_two(c, None) for c in np.random.default_rng(0).normal(EFFECTS, 1, (300, 5))]
    found = fit(sio.Decisions(sio.SolverPrograms(solve, [None]), x), family, solves=40)
    assert_finds(found, EFFECTS)
    assert 300 * 35 < len(asked) < 300 * 45
    assert (min(asked) > 0) == (family == "lognormal")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_beaten_solver_is_named_by_its_instance(family):
    x = np.tile([1.0, 1, 0], (20, 1))
    x[13] = 1
    with pytest.raises(sio.InputError, match="beaten on instance 13"):
        fit(sio.Decisions(sio.SolverPrograms(top_two, range(20)), x), family)


def test_covariates_are_reported_and_used_in_their_own_units():
    rng = np.random.default_rng(1)
    price, heat = rng.normal(500, 100, (2000, 3)), rng.normal(20, 5, (2000, 1))
    means = [-2, 0, 2] - 0.01 * price + heat * [0.1, 0, -0.1]
    found = fit(choices(means, 2000, features=price, context=heat))
    assert_finds(found, [-2, 0, 2, -0.01, 0.1, 0, -0.1], 0.3)
    # b is too dear to matter, and a leads c by 2.
    at = {"features": [[500, 5000, 500]], "context": [30], "draws": 4000, "progress": False}
    assert found.predict(CHOICE, **at).mean[0, 0] == pytest.approx(ndtr(2 / np.sqrt(2)), abs=0.03)
    with pytest.raises(sio.InputError, match="needs the"):
        found.predict(CHOICE)


def test_a_forecast_matches_items_by_name():
    found = fit(choices([1.0, 0, -1]))
    pair = sio.Decisions.from_rankings([[1, 2]], ["c", "a"])
    x = found.predict(pair, draws=2000, progress=False).draws[:, 0]
    assert np.mean(x[:, 1] > x[:, 0]) == pytest.approx(ndtr(2 / np.sqrt(2)), abs=0.04)


def test_summed_decisions_are_taken():
    singly = choices([1, 0, -1], 1000)
    summed = sio.Decisions(CHOICE, singly.x.reshape(200, 5, 3).mean(axis=1), items=singly.items)
    assert_finds(fit(summed), fit(singly).summary()["estimate"], 0.1)


def test_copies_within_a_group_add_no_precision():
    data = choices([0.5, 0, -0.5], 200)
    rows = np.arange(200).repeat(4)
    copied = fit(sio.Decisions(CHOICE, data.x[rows], groups=rows), solves=1500).summary()
    once = fit(data, solves=1500).summary()  # fewer solves leave each se about a tenth in doubt
    assert copied["se"].to_numpy() == pytest.approx(once["se"], rel=0.15)


def test_a_seed_fixes_the_fit():
    data = choices([1.0, 0, -1], 100)
    once, again, other = (fit(data, seed=seed).summary() for seed in (1, 1, 2))
    assert once.equals(again)
    assert not once.equals(other)


@pytest.mark.parametrize(("sense", "side"), [("max", "above"), ("min", "below")])
def test_an_item_that_is_never_taken_is_bounded_on_one_side(sense, side):
    programs = sio.LinearPrograms([[1, 1, 1]], [9], bounds=(0, [1, 1, 0]), sense=sense)
    data = sio.Decisions(programs, [[0, 1, 0], [0, 0, 0]] * 50)
    with pytest.warns(sio.SiolibWarning, match="Never (chosen: 'x0'|free to vary: 'x2')"):
        found = fit(data)
    one_sided = f"not identified: bounded only from {side}"
    assert list(found.summary()["caveat"]) == [one_sided, "", "not identified"]
    # The draws must not run across the bound, which would make the item a common choice.
    table = sio.what_if(found, data[:1], simulations=40_000, seed=0, progress=False)
    assert table["mean"][0] < 0.05
    assert found.predict(data, progress=False).caveat == ""
    forced = sio.LinearPrograms(A_eq=[[1, 0, 1]], b_eq=[1], bounds=(0, 1), sense=sense)
    with pytest.warns(sio.SiolibWarning, match="did not identify"):
        assert found.predict(forced, progress=False).caveat


@pytest.mark.parametrize("gap", [0, 12])
def test_whole_items_that_always_come_first_are_flagged(gap):
    flagged = 0
    for seed in range(6):
        rng = np.random.default_rng([seed, 6])
        prices, budgets = rng.uniform(1, 3, (300, 6)), rng.uniform(2, 8, 300)
        programs = sio.LinearPrograms.budget(prices, budgets, upper=1, integrality=1)
        c = np.exp(rng.normal(gap * (np.arange(6) < 2), 0.4, (300, 6)))
        with warnings.catch_warnings(action="ignore"):
            found = fit(sio.Decisions(programs, programs.solve(c)), "lognormal")
        flagged += bool(found.summary()["caveat"].iloc[0])
    assert flagged >= 5 if gap else flagged <= 1


def test_without_cones_the_search_says_what_is_not_identified():
    programs = sio.SolverPrograms(lambda c, _: 1.0 * (c > 0), [None])
    data = sio.Decisions(programs, [[0, 1], [0, 0]] * 50)
    with pytest.warns(sio.SiolibWarning, match="Not identified: 'x0'. They can"):
        found = fit(data)
    with pytest.warns(sio.SiolibWarning, match="did not identify"):
        assert found.predict(data[:1], progress=False).caveat


@pytest.mark.parametrize("family", FAMILIES)
def test_features_that_repeat_each_other_are_flagged(family):
    a, b = np.random.default_rng(1).normal(size=(2, 400, 3))
    data = choices(a + b, features=np.dstack([a, 2 * a, b]), feature_names=["p", "q", "r"])
    with pytest.warns(sio.SiolibWarning, match="'feature_p', 'feature_q'. They can"):
        assert fit(data, family).summary().loc["feature_r", "caveat"] == ""


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(matching, "RATE", 1e-4)
    with pytest.warns(sio.SiolibWarning, match="has not converged"):
        found = fit(choices([1.0, 0, -1]))
    assert not found.converged
    assert "NOT CONVERGED" in repr(found)


def test_decisions_without_noise_are_flagged():
    data, _ = knapsacks("lognormal", 200, np.random.default_rng(0))
    exact = sio.Decisions(data.programs, data.programs.solve(np.exp(EFFECTS)))
    with pytest.warns(sio.SiolibWarning) as caught:
        fit(exact, "lognormal")
    assert any("almost no noise" in str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "vmf"}, "family must be one of"),
        ({"solves": 0}, "solves"),
        ({"intercepts": "no"}, "True or False"),
        ({"intercepts": False}, "nothing is left to fit"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(sio.InputError, match=message):
        fit(choices(0.0, 10), **options)


def test_programs_that_positive_objectives_cannot_move_are_refused():
    data = sio.Decisions(sio.LinearPrograms([[1, 1]], [9], bounds=(0, 1)), [[1, 0], [1, 1]])
    with pytest.raises(sio.InputError, match="Every positive objective"):
        fit(data, "lognormal")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_comes_back_whole_and_holds_no_solver(family, tmp_path):
    rng = np.random.default_rng(0)
    programs = sio.SolverPrograms(lambda c, _: top_two(c, None), [None], items=list("abcd"))
    x = programs.solve(rng.normal(size=(60, 4)))
    data = sio.Decisions(
        programs, x, features=rng.normal(size=(60, 4)), context=rng.normal(size=60)
    )
    (found := fit(data, family, solves=1)).save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(found)
    assert loaded.summary().equals(found.summary())
    assert np.array_equal(*(f.predict(data, progress=False).draws for f in (found, loaded)))
    assert b"top_two" not in (tmp_path / "fit.nc").read_bytes()


def test_few_groups_and_natural_units_come_back_from_a_file(tmp_path):
    data = choices([0.5, 0, -0.5])
    grams = sio.LinearPrograms(A_eq=[[1e-3, 1, 1]], b_eq=[1])
    found = fit(sio.Decisions(grams, data.x * [1e3, 1, 1], groups=np.arange(400) % 4))
    found.save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert loaded.summary().equals(found.summary())
    assert np.array_equal(*(f.predict(grams, progress=False).draws for f in (found, loaded)))


def test_format_2_opens():
    """The file must never be rewritten: it stands for those that users hold."""
    found = sio.load(STORED)
    assert (found.family, found.sense, found.converged) == ("lognormal", "max", True)
    assert list(found.summary().index[-2:]) == ["feature_ad", "sd"]
    data, truth = knapsacks("lognormal", 500, np.random.default_rng(0))
    assert_finds(found, truth)
    assert found.predict(data, progress=False).mean.mean(0) == pytest.approx(
        data.x.mean(0), abs=0.03
    )
    for question in found.log_score, partial(sio.what_if, found), partial(sio.check_fit, found):
        with pytest.raises(sio.InputError, match=r"only its standard errors.*Fit the decisions"):
            question(data)
