"""The Gaussian family as an analyst meets it: scores, forecasts, findings and odd data."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import quietly, vertices
from scipy import stats
from scipy.special import log_ndtr, logsumexp

import siolib as sio
from siolib.sampling import rare_cones

ITEMS, MEAN = ["tea", "jam", "oats"], np.array([1.0, 0.6, 0.2])
OWN = np.array([[1.0, 0.6, -0.3], [0.6, 1.5, 0.2], [-0.3, 0.2, 0.5]])
BETWEEN, EFFECT = np.diag([4.0, 0.3, 2.0]), np.array([-1.5, 0.5, 1.0])


def fit(data, draws=30, **options):
    return quietly(
        sio.fit_posterior, data, family="gaussian", chains=1, draws=draws, seed=0, **options
    )


def shoppers(T=60, n=3, seed=0, **given):
    rng = np.random.default_rng(seed)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (T, n)), rng.uniform(1, n, T), upper=1)
    return sio.Decisions(programs, programs.solve(rng.normal(1, 1, (T, n))), **given)


def with_draws(post, **values):
    draws = {name: np.tile(x, (1, 4, *[1] * np.ndim(x))) for name, x in values.items()}
    return replace(post, draws=draws)


def basket(sense="max"):
    return sio.LinearPrograms([[1, 1, 1.5]], [2], bounds=(0, 1), sense=sense)


@cache
def panel(sense="max"):
    """A fit whose law is known exactly. Group 0 has EFFECT."""
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms(rng.uniform(1, 2, (60, 1, 3)), [2], bounds=(0, 1), sense=sense)
    x = programs.solve(rng.normal(0, 1, (60, 3)))
    post = fit(sio.Decisions(programs, x, items=ITEMS, groups=np.arange(60) % 2))
    effects = {"group_effect": [EFFECT, -EFFECT], "group_covariance": BETWEEN}
    return with_draws(post, intercept=MEAN, covariance=OWN, **effects)


def shares(corners, mean, covariance, sense="max"):
    c = np.random.default_rng(1).multivariate_normal(mean, covariance, 200_000)
    best = np.argmax((1 if sense == "max" else -1) * c @ corners.T, axis=1)
    return np.bincount(best, minlength=len(corners)) / len(c)


@pytest.mark.parametrize("sense", ["max", "min"])
@pytest.mark.parametrize(
    ("group", "law"), [(0, (MEAN + EFFECT, OWN)), ("x", (MEAN, OWN + BETWEEN))]
)
def test_scores_and_forecasts_match_brute_force(sense, group, law):
    corners = vertices(basket(sense), 0)  # (1, 1, 0) is degenerate
    expected = shares(corners, *law, sense)
    data = sio.Decisions(basket(sense), corners, groups=[group] * len(corners))
    found = np.exp(panel(sense).log_score(data))
    assert found == pytest.approx(expected, rel=0.12, abs=3e-4)
    assert found.sum() == pytest.approx(1, abs=0.05)
    draws = panel(sense).predict(basket(sense), groups=group, draws=5000, seed=0).draws
    assert np.isclose(draws, corners).all(axis=2).mean(axis=0) == pytest.approx(expected, abs=0.025)


def test_items_may_be_left_out_and_reordered():
    box = sio.LinearPrograms(np.ones((1, 2)), [5], bounds=(0, 1))
    data = sio.Decisions(box, [[1, 0]], items=["oats", "tea"], groups=[0])
    flip, at = np.diag([-1, 1]), [2, 0]
    law = stats.multivariate_normal(flip @ (MEAN + EFFECT)[at], flip @ OWN[at][:, at] @ flip)
    assert panel().log_score(data)[0] == pytest.approx(np.log(law.cdf([0, 0])), abs=0.1)


@cache
def wide():
    return fit(shoppers(n=8))


@pytest.mark.parametrize("kind", ["orthant", "choice"])
@pytest.mark.parametrize(
    "rho", [0.9, *(pytest.param(x, marks=pytest.mark.full) for x in (0, 0.9999))]
)
@pytest.mark.parametrize(("depth", "own_tilts"), [(3, False), (7, False), (5, True)])
def test_very_rare_decisions_match_quadrature(kind, rho, depth, own_tilts, monkeypatch):
    """Equicorrelated laws, whose draws differ so much that a few carry the probability."""
    if own_tilts:  # the last resort, which these laws would not need
        monkeypatch.setattr(rare_cones, "TARGET_ERROR", 0)
    rng, n, S, sd = np.random.default_rng(0), 8, 40, np.sqrt(1 - rho)
    u, jitter = np.linspace(-40, 40, 8001)[:, None, None], rng.normal(0, 0.3, (S, n))
    if kind == "orthant":
        x, programs = np.arange(n) % 2, sio.LinearPrograms(np.ones((1, n)), [99], bounds=(0, 1))
        means = sd * (jitter - depth * (2 * x - 1))
        u = u * min(1, 5 * sd)
        inner = log_ndtr((2 * x - 1) * (means + np.sqrt(rho) * u) / sd).sum(axis=2)
    else:
        x, programs = np.eye(n)[0], sio.LinearPrograms(A_eq=np.ones((1, n)), b_eq=[1])
        means = sd * (jitter - 3 * depth * x)
        inner = log_ndtr(u + (means[:, :1] - means[:, 1:]) / sd).sum(axis=2)
    exact = logsumexp(inner + stats.norm.logpdf(u[:, 0])) + np.log((u[1] - u[0]).item() / S)
    covariance = np.tile(rho + (1 - rho) * np.eye(n), (1, S, 1, 1))
    post = replace(wide(), draws={"intercept": means[None], "covariance": covariance})
    rare = sio.Decisions(programs, [x])
    errors = [quietly(post.log_score, rare, seed=s)[0] - exact for s in range(4)]
    assert exact < -20
    assert np.sqrt(np.mean(np.square(errors))) < 0.07


@pytest.mark.full
def test_a_noisy_score_matches_brute_force():
    corners, x = vertices(basket(), 0), np.array([[0.6, 0.5, 0.4], [0.1, 0.9, 0.7]])
    density = stats.norm.pdf(x[:, None], corners, 0.3).prod(axis=2)
    expected = np.log(density @ shares(corners, MEAN + EFFECT, OWN))
    data = sio.Decisions(basket(), x, noise=0.3, groups=[0, 0])
    assert panel().log_score(data) == pytest.approx(expected, abs=0.25)


def test_one_new_label_shares_its_effect():
    post = with_draws(
        panel(),
        intercept=0 * MEAN,
        covariance=1e-12 * OWN,
        group_effect=np.zeros((2, 3)),
        group_covariance=BETWEEN,
    )
    x = post.predict(basket(), groups=["a", "a", "b", None, None], seed=0).draws
    alike = np.isclose(x[:, 1:], x[:, :-1]).all(axis=2).mean(axis=0)
    assert alike[0] > 0.99
    assert alike[1:].max() < 0.5


KNOWN = [1, 1.0, "1", np.float32(1), [np.float32(1)], pd.Series([1], dtype="Int64")]


@pytest.mark.parametrize("label", [*KNOWN, pd.Categorical(["1"])])
def test_labels_are_compared_as_text(label):
    def forecast(groups):
        return panel().predict(basket(), groups=groups, draws=50, seed=0).draws

    assert np.array_equal(forecast(label), forecast("1"))
    assert not np.array_equal(forecast(label), forecast(None))


def test_mixed_and_missing_labels():
    found = panel().predict(basket(), groups=[0, "1", np.nan, pd.NA], draws=50, seed=0)
    same = panel().predict(basket(), groups=["0", 1.0, None, None], draws=50, seed=0)
    assert np.array_equal(found.draws, same.draws)


@pytest.mark.parametrize("groups", [{0, 1}, {"a": 0}, iter([0]), [], [[0, 1]], [[0], [0, 1]]])
def test_what_is_no_label_is_refused(groups):
    with pytest.raises(sio.InputError, match="groups must be"):
        panel().predict(basket(), groups=groups)


def dispatch(costs, low, high, T=150):
    rng, n = np.random.default_rng(0), len(costs)
    demand = rng.uniform(low, high, (T, 1))
    programs = sio.LinearPrograms(A_eq=np.ones((1, n)), b_eq=demand, bounds=(0, 1), sense="min")
    return sio.Decisions(programs, programs.solve(rng.normal(costs, 1, (T, n))), items=[*"ABCDEF"])


@pytest.mark.parametrize(
    ("costs", "named"),
    [
        ([1, 1, 20, 20, 20, 20], "AB"),
        ([1, 1, 1, 1, 20, 20], "EF"),
        ([-20, 1, 1, 20, 20, 20], "BC"),
        ([1, 1.5, 2, 2.5, 3, 3.5], ""),
    ],
)
def test_items_that_are_one_sided_together_are_named(costs, named):
    post = fit(dispatch(costs, 1.05 if costs[0] < 0 else 0, 6))
    caveats = post.summary().caveat[:6]
    assert "".join(caveats.index[caveats.str.contains("of a set")]) == named
    assert sum("as a set" in note for note in post.notes) == bool(named)


@pytest.mark.parametrize("n", [2, 5, 12])
def test_ordinary_data_has_no_one_sided_set(n):
    assert not any("as a set" in note for note in fit(shoppers(100, n, seed=n)).notes)


def odd_data(name):
    rng, T = np.random.default_rng(0), 40
    prices, c, given = rng.uniform(1, 2, (T, 3)), rng.normal(1, 1, (T, 3)), {}
    programs = sio.LinearPrograms.budget(prices, 2, upper=1)
    match name:
        case "one decision":
            return shoppers(1)
        case "one dimension":
            programs, c = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=np.ones((T, 1))), c[:, :2]
        case "alike":
            c[:] = [1, -1, -1]
            programs = sio.LinearPrograms.budget(prices, 2, upper=1, integrality=0)
        case "never chosen":
            c[:, 2] = -1
        case "never on offer":
            programs = sio.LinearPrograms.budget(prices, 2, upper=[1, 1, 0])
        case "constant":
            given = {"context": np.ones(T)}
        case "repeated":
            given = {"features": np.dstack([prices, prices])}
        case "singletons":
            given = {"groups": np.maximum(np.arange(T), 30)}
        case "free":
            A = np.vstack([np.eye(3), -np.eye(3)])
            programs = sio.LinearPrograms(A, np.ones((T, 6)), bounds=(None, None))
        case "diet":
            programs, c = sio.LinearPrograms(-prices[:, None], [-1], sense="min"), np.abs(c)
        case "paths":
            arcs = np.array(np.triu_indices(7, 1))
            A, b = np.eye(7)[:, arcs[0]] - np.eye(7)[:, arcs[1]], np.eye(7)[0] - np.eye(7)[6]
            programs = sio.LinearPrograms(A_eq=A, b_eq=np.tile(b, (T, 1)), sense="min")
            c = rng.normal(arcs[1] - arcs[0], 1, (T, 21))
        case "noisy":
            x = programs.solve(c) + rng.normal(0, 0.05, c.shape)
            return sio.Decisions(programs, x, noise="estimate")
    return sio.Decisions(programs, programs.solve(c), **given)


NOTES = {
    "one decision": "only one decision",
    "one dimension": "differences from their average",
    "alike": "Never chosen",
    "never chosen": "Never chosen",
    "never on offer": "Never free to vary",
    "constant": "constant or repeats",
    "repeated": "constant or repeats",
    "singletons": "10 groups",
    "free": "too few",
    "diet": "unbounded",
    "paths": "too few",
    "noisy": "noise",
}


@pytest.mark.parametrize("name", NOTES)
def test_odd_data_is_fitted_scored_and_saved(name, tmp_path):
    post = fit(data := quietly(odd_data, name))
    assert NOTES[name] in repr(post)
    assert np.isfinite(post.summary()[["mean", "lower", "upper"]]).all(axis=None)
    assert np.isfinite(post.log_score(data[:2])).all()
    assert np.isfinite(quietly(post.predict, data[:2], draws=50, seed=0).mean).all()
    post.save(tmp_path / "fit.nc")
    assert repr(sio.load(tmp_path / "fit.nc")) == repr(post)


def test_an_opened_trade_off_warns_at_the_callers_line():
    with pytest.warns(sio.SiolibWarning, match="open a trade-off") as caught:
        fit(odd_data("never on offer")).predict(basket(), draws=10)
    assert caught.pop(sio.SiolibWarning).filename == __file__


def test_grams_beside_tonnes_give_the_same_forecast():
    data, units = shoppers(150), np.array([1e-3, 1, 1e3])
    one = data.programs
    other = sio.LinearPrograms(one.A_ub * units, one.b_ub, bounds=(0, 1 / units))
    first = fit(data, 300).predict(one[:3], draws=4000, seed=0).mean
    post = fit(sio.Decisions(other, data.x / units), 300)
    assert post.predict(other[:3], draws=4000, seed=0).mean * units == pytest.approx(
        first, abs=0.06
    )


def test_a_single_draw_serves():
    post = fit(data := shoppers(), 1)
    assert not post.converged
    assert "NOT CONVERGED" in repr(post)
    assert np.isfinite(post.log_score(data[:2])).all()


def test_too_many_items_are_refused():
    with pytest.raises(sio.InputError, match="up to 200"):
        fit(shoppers(2, 201))


@pytest.mark.full
@pytest.mark.parametrize("name", ["never chosen", "repeated"])
def test_an_unidentified_coefficient_lets_the_chains_stop(name):
    options = {"family": "gaussian", "seed": 0, "max_sweeps": 30_000}
    assert quietly(sio.fit_posterior, odd_data(name), **options).converged


def test_a_stored_fit_opens():
    post = sio.load(Path(__file__).parents[2] / "stored/format-1-gaussian.nc")
    assert (post.family, post.items, post.groups) == ("gaussian", ITEMS, ["ann", "bo", "cy"])
    assert post.to_arviz().posterior["group_effect"].shape == (1, 20, 3, 3)
    assert np.einsum("csii->cs", post.draws["covariance"]) == pytest.approx(3)
    assert np.isfinite(post.predict(basket(), groups=["bo", "new"], seed=0).mean).all()
