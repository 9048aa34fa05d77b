"""What the data cannot tell reaches every answer, and so does a model that does not suit them."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from oracles import slow

import siolib as sio
from siolib.base.errors import recorded
from siolib.data.identification import Identification
from siolib.fits.alignment import aligned
from siolib.fits.leaning import LEANS, with_edge

FAMILIES = ["vmf", "gaussian"]
CONVERGING = ["vmf", pytest.param("gaussian", marks=pytest.mark.full)]
QUIET = {"seed": 0, "progress": False}
SHORT = {"chains": 2, "draws": 150, **QUIET}
COSTS = np.array([10, 12, 13, 300, 302, 303])


def said(call, *arguments, **options):
    with recorded() as notes:
        result = call(*arguments, **options)
    return result, " ".join(notes)


def briefly(data, **options):
    """A short fit that counts as converged, so that only its other caveats show."""
    post, warned = said(sio.fit_posterior, data, **SHORT | options)
    return replace(post, converged=True), warned


@cache
def generators(family):
    rng = np.random.default_rng(0)
    demand = rng.uniform(0.1, 5.9, (400, 1))
    programs = sio.LinearPrograms(A_eq=np.ones((1, 6)), b_eq=demand, bounds=(0, 1), sense="min")
    x = programs.solve(rng.normal(COSTS, 2, (400, 6)))
    data = sio.Decisions(programs, x, items=[f"G{i}" for i in range(6)])
    return data, *briefly(data, family=family)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_gap_between_two_sets_is_bounded_on_one_side(family, tmp_path):
    _, post, warned = generators(family)
    assert "Bounded on one side only, as a set" in warned
    post.save(tmp_path / "fit.nc")
    for fit in (post, sio.load(tmp_path / "fit.nc")):
        table = fit.coefficients(known={"G0": 10, "G2": 13})
        assert table["caveat"].str.contains("only on one side").tolist() == [False] * 3 + [True] * 3
        assert table.loc["G1", "median"] == pytest.approx(12, abs=0.6)
    across, warned = said(post.coefficients, known={"G0": 10, "G3": 300})
    assert "left to the prior" in warned
    assert across["caveat"].str.startswith("not identified").all()


@pytest.mark.parametrize("family", CONVERGING)
def test_chains_are_judged_on_the_gaps_that_are_identified(family):
    assert said(sio.fit_posterior, generators(family)[0], family=family, **QUIET)[0].converged


@pytest.mark.parametrize("family", FAMILIES)
def test_a_forecast_leans_on_that_gap_only_when_it_matters(family):
    data, post, _ = generators(family)
    assert post.predict(data, draws=5, **QUIET).caveat == ""
    # Here a unit of the dear set meets far more demand, so the size of the gap decides.
    programs = sio.LinearPrograms(
        A_eq=[[1, -1, 0, 1, 0, 0]], b_eq=[0.5], bounds=(0, 1), sense="min"
    )
    forecast, warned = said(post.predict, programs, draws=5, **QUIET)
    assert forecast.caveat == LEANS
    assert "did not identify" in warned


@pytest.mark.parametrize("family", FAMILIES)
def test_tolls_that_never_varied_cannot_be_changed_in_silence(family, tmp_path):
    rng, roads = np.random.default_rng(0), np.array([[10, 3], [16, 1], [20, 0]])
    programs = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1], bounds=(0, 1), sense="min")
    x = programs.solve(rng.normal(roads @ [0.1, 0.35], 0.5, (300, 3)))
    given = {"features": np.tile(roads, (300, 1, 1)), "feature_names": ["time", "toll"]}
    data = sio.Decisions(programs, x, **given)
    briefly(data, family=family)[0].save(tmp_path / "fit.nc")
    post, few = sio.load(tmp_path / "fit.nc"), {"simulations": 1, **QUIET}
    assert post.predict(data[:5], **QUIET).caveat == ""

    table, warned = said(sio.what_if, post, data[:5], sio.Change("toll", times=1.5), **few)
    assert (table["caveat"] == LEANS).tolist() == [False] * 3 + [True] * 3
    assert "Under 'toll × 1.5', the programs open a trade-off" in warned
    forecast, warned = said(post.predict, programs, features=[roads * [1, 1.5]], **QUIET)
    assert forecast.caveat == LEANS
    assert "open a trade-off" in warned
    assert LEANS in said(sio.elasticities, post, data[:5], "toll", **few)[0]["caveat"].tolist()
    # The same rise for every road changes no choice, whatever the toll's coefficient is.
    assert (
        LEANS
        not in sio.what_if(post, data[:5], sio.Change("toll", plus=1), **few)["caveat"].tolist()
    )


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 4))])
@pytest.mark.parametrize("family", FAMILIES)
def test_a_rarely_wanted_item_at_a_new_price_leans_on_the_prior(family, seed, tmp_path):
    rng = np.random.default_rng(1)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (300, 3)) * [1, 1, 8], 1)
    data = sio.Decisions(programs, programs.solve(rng.normal(3, 0.5, (300, 3))))
    post, warned = briefly(data, family=family, seed=seed)
    assert "Never chosen: 'x2'" in warned
    post.save(tmp_path / "fit.nc")
    post = sio.load(tmp_path / "fit.nc")
    alike = sio.LinearPrograms.budget(rng.uniform(1, 2, (100, 3)) * [1, 1, 8], 1)
    assert post.predict(alike, draws=5, **QUIET).caveat == ""
    assert post.predict(data, draws=5, **QUIET).caveat == ""
    cheap = sio.LinearPrograms.budget([1.5, 1.5, 0.5], 1)
    assert said(post.predict, cheap, **QUIET)[0].caveat == LEANS


def test_the_caveat_holds_wherever_the_chains_have_wandered():
    rng = np.random.default_rng(1)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (300, 3)) * [1, 1, 8], 1)
    data = sio.Decisions(programs, programs.solve(rng.normal(3, 0.5, (300, 3))))
    far = {"mu": np.tile([0.3, 0.3, -(0.82**0.5)], (1, 50, 1)), "kappa": np.full((1, 50), 400.0)}
    fit = replace(said(sio.fit_posterior, data, family="vmf", **SHORT)[0], draws=far)
    cheap = sio.LinearPrograms.budget([1.5, 1.5, 0.5], 1)
    settings = {"old": aligned(fit, programs), "new": aligned(fit, cheap)}
    directions = with_edge(fit, programs)
    assert said(replace(fit, _recession_directions=directions)._leaning, settings)[0] == ["new"]
    control = replace(fit, _recession_directions=directions._replace(back=0))
    assert control._leaning(settings) == []


def test_grams_beside_kilos_give_the_rate_or_a_warning_to_rescale():
    rng, grams = np.random.default_rng(0), np.array([1e-3, 1, 1])
    programs = sio.LinearPrograms.budget(rng.uniform(1, 3, (500, 3)) * grams, 3, upper=1 / grams)
    data = sio.Decisions(programs, programs.solve(rng.normal([3, 2, 1], 0.6, (500, 3)) * grams))
    assert "Rescale the items" in said(sio.fit_posterior, data, family="vmf", **SHORT)[1]
    post, warned = said(sio.fit_posterior, data, family="gaussian", **SHORT)
    assert "Rescale" not in warned
    assert 1000 * post.coefficients(per="x1").loc["x0", "median"] == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize("family", CONVERGING)
def test_a_feature_of_the_whole_decision_points_to_context(family):
    rng, T = np.random.default_rng(0), 300
    offers = 1 - np.eye(5)[rng.integers(5, size=T), :4]
    programs = sio.LinearPrograms(A_eq=np.ones((1, 4)), b_eq=[1], bounds=(0, offers))
    income = rng.normal(50, 10, (T, 1)).repeat(4, axis=1)
    x = programs.solve(rng.normal([0.5, 0, 0, -0.5], 1, (T, 4)))
    data = sio.Decisions(programs, x, features=income, feature_names=["income"])
    with pytest.raises(sio.SiolibWarning, match=r"'feature_income'.*context_NAME"):
        sio.fit_posterior(data, family=family, draws=200_000, **QUIET)  # so before any is drawn
    post, warned = said(sio.fit_posterior, data, family=family, **QUIET)
    assert post.converged
    assert "max_sweeps" not in warned
    assert not post.draws["feature_coef"].any()
    with pytest.raises(sio.InputError, match="cannot be an anchor"):
        post.coefficients(per="income")


@pytest.mark.parametrize("family", FAMILIES)
def test_budget_shares_are_not_noisy_vertices(family):
    x = np.random.default_rng(0).dirichlet(200 * np.array([0.45, 0.13, 0.13, 0.07, 0.2]), 100)
    programs = sio.LinearPrograms.budget(np.ones(5), 1)
    data = sio.Decisions(programs, x, noise="estimate")
    for fit in partial(sio.fit_posterior, family=family), sio.fit_robust, sio.fit_moments:
        with pytest.raises(sio.InputError, match=r"not near vertices.*diminishing returns"):
            fit(data, seed=0)
    with pytest.raises(sio.InputError, match="diminishing returns"):
        sio.fit_posterior(sio.Decisions(programs, x), family=family)


@pytest.mark.parametrize("sd", [0.02, 0.2, 0.6])
def test_real_noise_is_not_taken_for_diminishing_returns(sd):
    rng = np.random.default_rng(0)
    exact, _ = sio.paper.simulate(sio.paper.design("i", 5, 300, seed=0), np.ones(5), 5, seed=0)
    data = sio.Decisions(exact.programs, rng.normal(exact.x, sd), noise="estimate")
    assert "vertices" not in said(sio.fit_posterior, data, chains=1, draws=20, **QUIET)[1]


def test_a_robust_fit_takes_corruption_inside_the_bounds():
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (200, 4)), 1)
    x = programs.solve([4, 3.5, 3, 2.5])
    x[140:] = 0.12
    fit = said(sio.fit_robust, sio.Decisions(programs, rng.normal(x, 0.01), noise=0.01), seed=0)[0]
    assert fit.explained[:140].mean() > 0.9
    assert not fit.explained[140:].any()


def baskets_of_201(units):
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (60, 201)) * units, 1)
    return sio.Decisions(programs, programs.solve(rng.normal(1, 0.2, (60, 201)) * units))


def test_many_items_in_like_units_get_the_papers_model():
    post, warned = said(sio.fit_posterior, baskets_of_201(1), chains=1, draws=10, **QUIET)
    assert post.family == "vmf"
    assert "unequal units" not in warned


def test_many_items_in_unequal_units_are_refused_unless_the_papers_model_is_named():
    data = baskets_of_201(np.where(np.arange(201) < 100, 1, 1000))
    with pytest.raises(sio.InputError, match=r"unequal units.*Rescale.*name family=.vmf"):
        sio.fit_posterior(data, **QUIET)
    _, warned = said(sio.fit_posterior, data, family="vmf", chains=1, draws=10, **QUIET)
    assert "unequal units" in warned


def test_decisions_without_an_alternative_are_counted():
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (100, 3)), np.arange(100) >= 30, upper=1)
    data = sio.Decisions(programs, programs.solve(rng.normal(1, 1, (100, 3))))
    assert "30 of the 100 decisions had no alternative" in said(sio.fit_posterior, data, **SHORT)[1]


def test_a_score_that_rests_on_a_few_draws_is_called_rough():
    programs = sio.paper.design("i", 3, 60, seed=0)
    data, _ = sio.paper.simulate(programs, [1, 1, 1], 200, seed=0)
    post, _ = briefly(data, family="vmf")
    assert said(post.log_score, data, progress=False)[1] == ""
    odd, _ = said(sio.Decisions, programs[:1], programs[:1].solve([1, -1, 1]))
    assert "1 decision is rough" in said(post.log_score, odd, progress=False)[1]


def test_every_answer_of_an_unconverged_fit_says_so(post, shoppers):
    few = shoppers[:3]
    for fit, expected in (post, ""), (replace(post, converged=False), "the fit has not converged"):
        answers = [
            said(fit.predict, few, **QUIET),
            said(sio.what_if, fit, few, simulations=200_000, **QUIET),
            said(fit.log_score, few, progress=False),
            said(sio.check_fit, fit, shoppers[:50], draws=100, **QUIET),
        ]
        assert {"had not converged" in warned for _, warned in answers} == {bool(expected)}
        assert answers[0][0].caveat == answers[1][0]["caveat"][0] == expected
        assert set(fit.coefficients(per="bread")["caveat"]) == {expected}


def test_a_converged_fit_has_no_unmixed_row_without_a_caveat():
    """The gap between the sets is left out of the verdict, and an identified row is not."""
    one_sided = sio.Decisions.from_rankings([[1, 2, 3], [2, 1, 3]] * 20, items=list("abc"))
    post, _ = said(sio.fit_posterior, one_sided, family="vmf", draws=20, **QUIET)
    identification = Identification(one_sided, post._law.null_space)
    assert identification.contrasts is not None
    assert post.summary().loc["a", "caveat"] == ""
    # The chains agree on a - b, and differ in how far below them c lies.
    rng = np.random.default_rng(0)
    mu = rng.normal([0.02, 0, 0], 0.1, (4, 2000, 3))
    for apart, has_passed in (0.0, True), (0.5, False):
        draws = {"mu": mu - np.outer(1 + apart * np.arange(4), [0, 0, 1])[:, None]}
        draws["kappa"] = np.ones((4, 2000))
        assert post._law.verdict(draws, identification).passed == has_passed


@pytest.mark.parametrize("may_decline", [False, True])
def test_raising_every_price_rests_on_a_forced_choice_unless_people_could_decline(may_decline):
    rng = np.random.default_rng(0)
    prices = rng.uniform(1, 2, (400, 3)) * [1, 1, not may_decline]
    one = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])
    x = one.solve(rng.normal(2 * (prices > 0) - 1.5 * prices))
    data = sio.Decisions(one, x, features=prices, feature_names=["price"])
    post, _ = said(sio.fit_posterior, data, **QUIET)
    scenarios = {"all": sio.Change("price", times=1.5), "one": sio.Change("price", "x0", times=1.5)}
    table = sio.what_if(post, data[:10], scenarios, simulations=20_000, **QUIET)
    forced = table.loc[table["caveat"].str.startswith("forced choice"), "scenario"]
    assert forced.tolist() == ([] if may_decline else ["all"] * 3)
