"""Rankings with ties and of some items, beside calculations that only compare values in pairs."""

from itertools import permutations

import numpy as np
import pytest
from oracles import quietly
from planted import in_tiers
from scipy.optimize import nnls

import siolib as sio
from siolib.sampling.ghk import TARGET_ERROR

NA = np.nan
QUIET = {"seed": 0, "progress": False}
MEAN = np.array([1, 0.5, 0, -0.5, -1])


def agrees(ranks, values):
    """(T, S) Is no item that ranks above another worth less?"""
    above = ranks[:, None, :, None] < ranks[:, None, None]
    return ~np.any(above & (values[..., None] < values[:, None]), axis=(2, 3))


def survey(values, tiers, rng, **covariates):
    """Its first person ties all that they see. The best item is seldom shown."""
    shown = (rng.random(values.shape) + np.eye(5)[0] / 3).argsort().argsort() < len(tiers)
    ranks = in_tiers(values, tiers, shown)
    ranks[0, shown[0]] = 1
    return ranks, sio.Decisions.from_rankings(ranks, shown=shown, **covariates)


@pytest.mark.parametrize("tiers", [(1, 2, 2, 2, 5), (1, 1, 3, 3), (1, 1, 2, 3), (1, 2, 3), (1, 2)])
def test_a_cone_is_that_of_the_partial_order_and_has_no_redundant_facet(tiers):
    rng = np.random.default_rng(0)
    ranks, data = survey(rng.normal(size=(12, 5)), tiers, rng)
    values = rng.normal(size=(300, 5))
    expected = agrees(ranks, values)
    assert np.array_equal(
        np.transpose([data.explained_by(c) for c in values[:20]]), expected[:, :20]
    )
    normals, owner, *_ = data._cones.list_facets(np.arange(12), 100)
    for t in range(12):
        facets = normals[owner == t].toarray()
        assert np.array_equal(np.all(facets @ values.T >= 0, axis=0), expected[t])
        for k in range(len(facets) * (len(facets) > 1)):
            assert nnls(np.delete(facets, k, axis=0).T, facets[k])[1] > 0.1


@pytest.mark.parametrize("tiers", [(1, 2, 2, 4), (1, 2)])
@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (sio.fit_posterior, {"chains": 1, "draws": 100}),
        (sio.fit_posterior, {"method": "mcmc", "chains": 1, "draws": 200}),
        (sio.fit_posterior, {"family": "vmf", "chains": 1, "draws": 200}),
        (sio.fit_moments, {}),
    ],
)
def test_every_fit_finds_the_mean(tiers, fit, options):
    rng = np.random.default_rng(0)
    _, data = survey(rng.normal(MEAN, 1, (4000 // len(tiers), 5)), tiers, rng)
    found = quietly(fit, data, **options, **QUIET)
    assert found.direction == pytest.approx(MEAN / np.linalg.norm(MEAN), abs=0.12)


def test_the_robust_fit_explains_exactly_the_answers_that_agree_with_the_majority():
    rng = np.random.default_rng(0)
    values = np.vstack([np.tile(MEAN, (60, 1)), rng.normal(size=(15, 5))])
    ranks, data = survey(values, (1, 2, 2, 4), rng)
    found = quietly(sio.fit_robust, data, seed=0)
    assert found.explained.tolist() == agrees(ranks, MEAN[None])[:, 0].tolist()


@pytest.fixture(scope="module")
def post():
    rng = np.random.default_rng(0)
    _, data = survey(rng.normal(MEAN, [1, 0.6, 1.4, 1, 1], (400, 5)), (1, 2, 2, 4), rng)
    return quietly(sio.fit_posterior, data, **QUIET)


@pytest.mark.parametrize("answer", [(1, 2, 2, 2, 5), (1, 1, NA, 3, 3), (NA, 1, 2, 3, NA), (1,) * 5])
def test_scores_and_forecasts_match_counts_of_normal_draws(post, answer):
    rng = np.random.default_rng(0)
    shown = ~np.isnan(answer)
    orders = sorted(set(permutations(np.compress(shown, answer))))
    every = np.full((len(orders), 5), NA)
    every[:, shown] = orders
    data = sio.Decisions.from_rankings(every, shown=every > 0)
    laws = zip(*(np.concatenate(post.draws[k]) for k in ("intercept", "covariance")), strict=True)
    values = np.vstack([rng.multivariate_normal(*law, 60) for law in laws])
    shares = agrees(every, values).mean(axis=1)
    chances = np.exp(post.log_score(data, **QUIET))
    assert chances.sum() == pytest.approx(1, abs=0.04)
    assert chances == pytest.approx(shares, rel=4 * TARGET_ERROR, abs=0.002)
    forecast = post.predict(data[0], draws=20_000, **QUIET)
    assert forecast.mean[0] == pytest.approx(shares @ data.x, abs=0.05)


def test_the_score_of_a_tie_too_large_for_its_rays_is_exact_among_equal_items():
    ranks = 1 + (np.arange(24) + np.arange(24)[:, None]) % 24
    fit = quietly(sio.fit_moments, sio.Decisions.from_rankings(ranks, counts=[40] * 24), **QUIET)
    answer = sio.Decisions.from_rankings([1, *[2] * 22, 24])
    assert fit.log_score(answer, **QUIET) == pytest.approx(-np.log(24 * 23), abs=0.2)


def test_features_and_groups_are_found_checked_joined_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    price, who = rng.uniform(1, 3, (600, 5)), np.arange(600) % 100
    values = rng.normal(MEAN - price + rng.normal(0, 0.5, (100, 5))[who])
    tied, pairs = (
        survey(values[t], tiers, rng, features=price[t], feature_names=["price"], groups=who[t])[1]
        for t, tiers in ((slice(400), (1, 2, 2, 4)), (slice(400, None), (1, 2)))
    )
    data = sio.concatenate([pairs, tied])
    assert np.array_equal(data.programs.solve(np.roll(values, 200, axis=0)), data.x)
    post = quietly(sio.fit_posterior, data, chains=1, draws=200, **QUIET)
    in_money = post.coefficients(per="price", known={"x2": 0})["median"]
    assert in_money[data.items].tolist() == pytest.approx(MEAN, abs=0.5)
    assert sio.check_fit(post, data, draws=100, **QUIET)["z"].abs().max() < 4
    reversed_ = sio.Decisions(data, data.programs.solve(-np.roll(values, 200, axis=0)))
    assert sio.check_fit(post, reversed_, draws=100, **QUIET)["flagged"].any()
    post.save(tmp_path / "fit.nc")
    scores = post.log_score(tied[:3], **QUIET)
    assert sio.load(tmp_path / "fit.nc").log_score(tied[:3], **QUIET) == pytest.approx(scores)


def test_counts_are_repeated_rows():
    ranks = np.unique([*permutations([1, 2, 2, 4])], axis=0)
    counts = 5 + 3 * np.arange(12)
    counted = sio.Decisions.from_rankings(ranks, counts=counts)
    repeated = sio.Decisions.from_rankings(ranks.repeat(counts, axis=0))
    ours, theirs = (quietly(sio.fit_posterior, x, draws=50, **QUIET) for x in (counted, repeated))
    assert ours.direction == pytest.approx(theirs.direction)
