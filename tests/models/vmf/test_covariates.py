"""Features and context: recovery, forecasts, scores, files, and what is not identified."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from oracles import quietly, unit

import siolib as sio
from siolib import vmf
from siolib.cli import main
from siolib.problems.forward import sign_of
from siolib.sampling.diagnostics import diagnose

INTERCEPT, SHIFTS, SLOPE = np.array([4, 3, 1.0]), np.array([[0.2, -2], [0, 0], [-0.1, 3]]), 1.5


def simulated(T=600, seed=0, sense="max", programs=None):
    rng = np.random.default_rng(seed)
    if programs is None:
        seen = sio.paper.design("i", 3, T, seed=rng)
        programs = sio.LinearPrograms(seen.A_ub, seen.b_ub, bounds=(0, 1), sense=sense)
    context = pd.DataFrame({"heat": rng.normal(15, 8, T), "rain": rng.integers(0, 2, T)})
    features = rng.normal(size=(T, 3))
    eta = (INTERCEPT + SLOPE * features + context.to_numpy() @ SHIFTS.T) * sign_of(programs.sense)
    c = vmf.sample(rng, unit(eta), np.linalg.norm(eta, axis=1), T)
    options = {"features": features, "feature_names": ["advert"], "context": context}
    return sio.Decisions(programs, programs.solve(c), items=["ice", "tea", "soup"], **options), c


@pytest.fixture(scope="module")
def data():
    return simulated()[0]


@pytest.fixture(scope="module")
def fit(data):
    return sio.fit_posterior(data, family="vmf", seed=0)


def test_the_coefficients_come_back_in_their_own_units(fit):
    table = fit.summary()
    assert list(table.index[2:5]) == ["soup", "feature_advert", "context_heat: ice"]
    truth = [*INTERCEPT, SLOPE, *SHIFTS.T.ravel()]
    assert np.all(np.abs(table["mean"] - truth) < 3.5 * table["sd"])
    assert table.loc["context_heat: ice", "lower"] > 0
    assert fit.draws["context_coef"].shape[2:] == (3, 2)
    assert fit.direction @ unit(simulated()[1].mean(axis=0)) > 0.995


def test_costs_have_the_opposite_signs(fit):
    costs = quietly(
        sio.fit_posterior, simulated(sense="min")[0], family="vmf", chains=1, draws=600, seed=1
    )
    gaps = (costs.summary()["mean"] + fit.summary()["mean"]) / fit.summary()["sd"]
    assert np.abs(gaps).max() < 4
    assert costs.direction @ fit.direction < -0.99


def test_a_forecast_follows_the_context_and_matches_the_score(data, fit):
    one, features = data.programs[0], np.zeros((1, 3))
    days = pd.DataFrame({"rain": [0, 1], "heat": [30, 0]})  # columns align by name
    forecast = fit.predict(one, features=features, context=days, draws=20_000, seed=0)
    assert forecast.mean[0, 0] > forecast.mean[1, 0] + 0.2
    for t in (0, 1):
        best = forecast.outcomes(t).iloc[0]
        options = {"features": features, "context": days.iloc[[t]]}
        (score,) = fit.log_score(sio.Decisions(one, [best.iloc[:3]], **options))
        assert score == pytest.approx(np.log(best["probability"]), abs=0.1)


def test_covariates_improve_the_held_out_score(data, fit):
    fresh = simulated(150, seed=1)[0]
    plain = sio.fit_posterior(sio.Decisions(data.programs, data.x), family="vmf", seed=0)
    with pytest.warns(sio.SiolibWarning, match="no use for 'feature_advert'"):
        gain = fit.log_score(fresh) - plain.log_score(fresh)
    assert gain.mean() > 2 * gain.std() / len(gain) ** 0.5


def test_repeated_decisions_share_a_score_only_under_the_same_covariates(data, fit):
    context = [[0, 0], [30, 1], [0, 0]]
    same = data[[0, 0, 0]]
    days = sio.Decisions(same.programs, same.x, features=same.features, context=context)
    scores = fit.log_score(days)
    assert scores[0] == scores[2] != pytest.approx(scores[1], abs=0.3)
    assert scores[1] == pytest.approx(fit.log_score(days[1:2])[0], abs=0.2)


def test_forecasts_under_nearby_contexts_are_paired(data, fit):
    before = fit.predict(data[:20], seed=0)
    after = fit.predict(data[:20], context=data.context[:20] + np.array([0.05, 0]), seed=0)
    assert 0 < np.mean(np.any(before.draws != after.draws, axis=2)) < 0.01


def test_missing_covariates_are_refused(data, fit):
    programs, features = data.programs, data.features
    with pytest.raises(sio.InputError, match=r"needs the feature 'advert'.*features="):
        fit.predict(programs, context=data.context)
    with pytest.raises(sio.InputError, match=r"needs the context.*got 1 column"):
        fit.predict(programs, features=features, context=data.context[:, 0])
    with pytest.raises(sio.InputError, match="'rain' is not among 'heat', 'wind'"):
        fit.predict(programs, features=features, context=pd.DataFrame({"heat": [1], "wind": [0]}))
    with pytest.raises(sio.InputError, match=r"must be \(600, columns\)"):
        fit.predict(programs, features=features, context=data.context[:7])
    with pytest.raises(sio.InputError, match="needs the feature"):
        fit.log_score(sio.Decisions(programs, data.x))


def test_a_fit_comes_back_whole(data, fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(fit)
    assert np.array_equal(loaded.direction, fit.direction)
    assert np.array_equal(*(f.predict(data[:3], seed=0).draws for f in (loaded, fit)))
    assert list(fit.to_arviz().posterior["context_coef"]["context"]) == ["heat", "rain"]
    assert len(fit.plot().axes[1].get_yticklabels()) == 7


def test_confounded_covariates_are_named(data):
    size = np.broadcast_to([1.0, 2, 5], data.x.shape)
    features = np.dstack([data.features, size])
    confounded = sio.Decisions(data.programs, data.x, features=features, context=data.context)
    with pytest.warns(sio.SiolibWarning) as caught:
        post = sio.fit_posterior(confounded, family="vmf", chains=1, draws=1000, seed=0)
    assert re.search("Not identified apart.*'feature_feature1'", str([w.message for w in caught]))
    assert list(post.summary()["caveat"] != "") == [True] * 3 + [False, True] + [False] * 6


def test_a_choice_shows_only_differences():
    choice = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1], bounds=(0, 1))
    data = simulated(300, programs=choice)[0]
    moved = data.features + 100 * np.arange(300)[:, None, None]
    shifted = sio.Decisions(choice, data.x, features=moved, context=data.context)
    options = {"chains": 1, "draws": 1500, "seed": 0}
    ours, theirs = (quietly(sio.fit_posterior, d, family="vmf", **options) for d in (data, shifted))
    assert ours.draws["intercept"].sum(axis=-1) == pytest.approx(0, abs=1e-9)
    slopes = [post.draws["feature_coef"] for post in (ours, theirs)]
    assert slopes[0].mean() == pytest.approx(slopes[1].mean(), abs=0.3 * slopes[0].std())
    assert slopes[0].mean() > 3 * slopes[0].std()


def test_a_table_carries_covariates_to_the_fit_and_the_forecast(data, fit, tmp_path, capsys):
    T, programs = len(data), data.programs
    by_item = {"quantity": data.x, "price": programs.A_ub, "feature_advert": data.features}
    by_decision = {"decision": np.arange(T), "budget": programs.b_ub[:, 0]}
    by_decision |= {"context_heat": data.context[:, 0], "context_rain": data.context[:, 1]}
    table = pd.DataFrame(
        {"item": data.items * T, "upper": 1}
        | {name: values.ravel() for name, values in by_item.items()}
        | {name: values.repeat(3) for name, values in by_decision.items()}
    )
    problems = sio.read_programs(table.drop(columns="quantity"))
    assert sio.Decisions(problems, data.x).context_names == ["heat", "rain"]
    ours, theirs = (fit.predict(given[5:9], seed=0).mean for given in (problems, data))
    assert ours == pytest.approx(theirs)
    # An item that is not on offer has no features, whether it has a column or not.
    without = table[table["item"] != "tea"]
    narrow, wide = (sio.read_programs(t) for t in (without[:2], table.drop(index=1)[:5]))
    ours, theirs = fit.predict(narrow, seed=0).mean, fit.predict(wide[0], seed=0).mean
    assert ours[0] == pytest.approx(theirs[0, [wide.items.index(i) for i in narrow.items]])

    table.to_csv(tmp_path / "table.csv", index=False)
    assert (
        main(
            [
                "fit",
                str(tmp_path / "table.csv"),
                "--model=vmf",
                "--json",
                "--seed",
                "0",
                "--max-sweeps",
                "300",
            ]
        )
        == 3
    )
    result = json.loads(capsys.readouterr().out)
    assert len(result["coefficients"]) == 3
    assert result["effects"]["feature_advert"]["mean"] == pytest.approx(SLOPE, abs=0.6)


@pytest.mark.full
def test_a_far_intercept_does_not_stop_the_chains_early(data):
    options = {"chains": 2, "draws": 2000, "seed": 0}  # so that each ESS is known to about a tenth
    near, far = (
        quietly(
            sio.fit_posterior,
            sio.Decisions(data.programs, data.x, context=z),
            family="vmf",
            **options,
        )
        for z in (data.context, data.context + 2020)
    )
    typical = [diagnose(post._law.monitored(post.draws)).ess[-4:] for post in (near, far)]
    assert typical[0] == pytest.approx(typical[1], rel=0.5)
    assert any("context of 0" in note for note in far.notes)


def test_coefficients_that_only_the_prior_limits_are_named(data):
    choice, features = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1]), data.features[:60, :, 0]
    separated = sio.Decisions(choice, choice.solve(features), features=features)
    post = quietly(sio.fit_posterior, separated, family="vmf", chains=1, draws=2000, seed=0)
    assert "only from below" in post.summary().loc["feature_feature0", "caveat"]
    rare = np.cumsum(data.x[:, 2] == 0) * (data.x[:, 2] == 0) % 20 == 1
    post = quietly(
        sio.fit_posterior,
        sio.Decisions(data.programs, data.x, context=rare),
        family="vmf",
        chains=2,
        draws=1000,
        seed=0,
    )
    assert "only on one side" in post.summary()["caveat"].iloc[-1]
    assert not post.summary()["caveat"].iloc[:3].any()


def test_narrow_bounds_on_kappa_converge(data):
    assert quietly(
        sio.fit_posterior, data[:200], family="vmf", kappa_bounds=(7, 7.5), max_sweeps=8000, seed=0
    ).converged


def test_a_trade_off_that_was_never_seen_warns():
    narrow, wide = (
        sio.LinearPrograms(A_eq=[[1] * 3], b_eq=[1], bounds=(0, [1, 1, u])) for u in (0, 1)
    )
    data = simulated(100, programs=narrow)[0]
    post = quietly(sio.fit_posterior, data, family="vmf", draws=50, seed=0)
    post.predict(data[:2])
    with pytest.warns(sio.SiolibWarning, match="open a trade-off"):
        post.predict(wide, features=data.features[:1], context=data.context[:1])


def test_covariates_that_could_be_misread_are_refused(data, fit):
    one, features = data.programs[0], data.features[:1]
    row = pd.Series({"Rain": 1, "Heat": 20})
    by_name, by_place = (
        fit.predict(one, features=features, context=z, seed=0) for z in (row, [[20, 1]])
    )
    assert np.array_equal(by_name.draws, by_place.draws)
    with pytest.raises(sio.InputError, match="far too large"):
        fit.predict(one, features=features, context=[[1e300, 0]])
    with pytest.raises(sio.InputError, match="dates"):
        sio.Decisions(one, data.x[:1], context=pd.Series(pd.to_datetime(["2026-01-01"])))
    with pytest.raises(sio.InputError, match="features has the columns"):
        sio.Decisions(
            one, data.x[:1], features=pd.DataFrame([[1, 2, 3]], columns=["tea", "soup", "jam"])
        )
