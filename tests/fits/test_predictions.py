"""Forecasts and log scores."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import KINDS, quadrature, quietly, random_program, unit
from scipy import integrate, stats
from threadpoolctl import threadpool_info, threadpool_limits

import siolib as sio
from siolib.models.gaussian.predictive import Spread


def known(post, mu, kappa, sense="max"):
    """A posterior that is sure of mu and kappa."""
    draws = {"mu": unit(np.array([[mu]], dtype=float)), "kappa": np.array([[float(kappa)]])}
    items = [f"x{i}" for i in range(len(mu))]
    law = replace(post._law, null_space=np.empty((0, len(mu))))
    return replace(post, draws=draws, items=items, sense=sense, _named=False, _law=law)


@pytest.mark.parametrize(("name", "m"), [("i", 1), ("iii", 1), ("ii", 5)])
def test_scores_and_forecasts_match_quadrature(name, m):
    programs = sio.paper.design(name, 3, 12, m=m, seed=0)
    data, _ = quietly(sio.paper.simulate, programs, [3, 1, -1], 4, seed=0)
    *_, expected = quadrature(data, np.arange(1.25, 10, 0.5), 500, 10_000)
    post = quietly(sio.fit_posterior, data, family="vmf", kappa_bounds=(1, 10), draws=3000, seed=0)
    assert post.log_score(data) == pytest.approx(np.log(expected), abs=0.1)
    forecast = post.predict(data, draws=10_000, seed=0)
    hits = np.all(np.abs(forecast.draws - data.x) < 1e-7, axis=2).mean(axis=0)
    assert hits == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.full
def test_scores_match_the_frequencies_of_solved_programs(vmf_post, kind):
    rng = np.random.default_rng(1)
    for _ in range(3):
        programs, mu = random_program(rng, kind, 5), unit(rng.normal(size=5))
        c = stats.vonmises_fisher(mu, 3).rvs(1500, random_state=rng)
        x, times = np.unique(programs.solve(c).round(9) + 0.0, axis=0, return_counts=True)
        x, share = x[times > 100], times[times > 100] / 1500
        sure = known(vmf_post, mu, 3, programs.sense)
        scores = sure.log_score(quietly(sio.Decisions, programs, x))
        assert np.exp(scores) == pytest.approx(share, abs=0.05)
        forecast = sure.predict(programs, draws=4000, seed=0)
        hits = np.all(np.abs(forecast.draws - x) < 1e-7, axis=2).mean(axis=0)
        assert hits == pytest.approx(share, abs=0.05)


def test_a_rare_basket_has_its_exact_score(vmf_post):
    """A uniform objective makes each of the 5,200,300 baskets of 12 items in 25 as likely."""
    programs = sio.LinearPrograms(A_eq=np.ones((1, 25)), b_eq=[12], bounds=(0, 1))
    score = known(vmf_post, [1] * 25, 1e-9).log_score(sio.Decisions(programs, np.arange(25) < 12))
    assert score[0] == pytest.approx(-np.log(5_200_300), abs=0.12)


def test_a_decision_far_in_the_tail_has_its_exact_score(vmf_post):
    data = sio.Decisions(sio.LinearPrograms(bounds=(0, 1)), [[0, 1]])
    mass, _ = integrate.quad(lambda angle: np.exp(300 * np.cos(angle)), np.pi / 2, np.pi)
    expected = np.log(mass) + stats.vonmises.logpdf(np.pi / 2, 300)
    assert known(vmf_post, [1, 0], 300).log_score(data)[0] == pytest.approx(expected, abs=0.12)


def test_the_parts_of_a_forecast_agree(post, shoppers):
    forecast = post.predict(shoppers[:5], seed=0)
    lower, upper = forecast.interval(0.9)
    assert forecast.draws.shape == (1000, 5, 6)
    assert np.all(np.mean((lower <= forecast.draws) & (forecast.draws <= upper), axis=0) >= 0.9)
    for t in range(5):
        table = forecast.outcomes(t)
        assert table["probability"].sum() == pytest.approx(1)
        assert table["probability"].is_monotonic_decreasing
        assert np.allclose(table["probability"] @ table[post.items], forecast.mean[t])
        assert np.array_equal(table[post.items].iloc[0], forecast.mode[t])


def test_forecasts_with_one_seed_are_paired(post, shoppers):
    prices, budgets = shoppers.programs.A_ub[:5, 0], shoppers.programs.b_ub[:5, 0]
    poor, rich = (
        post.predict(sio.LinearPrograms.budget(prices, budgets + extra, upper=1), seed=3).draws
        for extra in (0, 1)
    )
    assert np.all(rich >= poor)
    assert np.any(rich > poor)


def test_named_items_align_by_name(post):
    table = sio.example("shoppers").head(60)
    reordered = table.sort_values(["decision", "item"])
    forecasts = [post.predict(sio.read_programs(t), seed=0) for t in (table, reordered)]
    order = np.argsort(post.items)
    assert forecasts[1].items == sorted(post.items)
    assert np.allclose(forecasts[0].mean[:, order], forecasts[1].mean)
    scores = [post.log_score(sio.read_decisions(t)) for t in (table, reordered)]
    assert scores[0] == pytest.approx(scores[1], abs=0.15)
    wide = table.pivot(index="decision", columns="item")
    labelled = sio.LinearPrograms.budget(wide["price"], wide["budget", "milk"], upper=1)
    assert np.allclose(post.predict(labelled, seed=0).mean, forecasts[1].mean)
    with pytest.raises(sio.InputError, match="has not seen 'tea'"):
        post.predict(sio.read_programs(table.replace("coffee", "tea")))


def test_items_of_the_fit_may_be_off_offer(post):
    programs = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    data = sio.Decisions(programs, [[1, 0], [0, 1]], items=["coffee", "bread"])
    probabilities = np.exp(post.log_score(data))
    assert probabilities[0] > 0.7
    assert post.predict(data, seed=0).mean[0] == pytest.approx(probabilities, abs=0.05)


def test_unbounded_programs_are_noted_and_their_share_is_forecast(vmf_post):
    diet = sio.LinearPrograms([[-1, -2], [-2, -1]], [-2, -2], sense="min")
    data = sio.Decisions(diet, [[2, 0], [0, 2], [2 / 3, 2 / 3]] * 5)
    assert "unbounded" in " ".join(quietly(sio.fit_posterior, data, draws=50, seed=0).notes)
    with pytest.warns(sio.SiolibWarning, match="unbounded"):
        forecast = known(vmf_post, [1, 1], 1e-9, "min").predict(diet, draws=4000, seed=0)
    assert forecast.unbounded[0] == pytest.approx(3 / 4, abs=0.03)
    assert np.isfinite(forecast.mean).all()


def test_mismatched_programs_are_refused(post):
    with pytest.raises(sio.InputError, match="sense"):
        post.predict(sio.LinearPrograms(bounds=(0, 1), sense="min"))
    with pytest.raises(sio.InputError, match="6 items, but the programs have 2"):
        post.predict(sio.LinearPrograms.budget([1, 2], 1))
    with pytest.raises(sio.InputError, match="decision 1 is infeasible"):
        post.predict(sio.LinearPrograms.budget([1] * 6, [1, -1]))


def test_covariances_are_factorised_on_one_blas_thread(monkeypatch):
    eigh, threads = np.linalg.eigh, set()

    def watched(matrices):
        threads.update(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")
        return eigh(matrices)

    monkeypatch.setattr(np.linalg, "eigh", watched)
    with threadpool_limits(2):
        assert Spread(4 * np.eye(2)[None]).root[0] == pytest.approx(2 * np.eye(2))
    assert threads == {1}
