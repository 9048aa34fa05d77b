"""What `to_arviz(data)` adds, beside closed forms."""

import numpy as np
import pytest
from oracles import quietly
from scipy import stats

import siolib as sio
from siolib.io.inference_data import import_arviz
from siolib.questions import pointwise


def pairs(T=80):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(T, 2, 1))
    programs = sio.LinearPrograms(A_eq=np.ones((1, 2)), b_eq=[1], sense="min")
    x = programs.solve(1.5 * features[..., 0] + rng.normal([0.5, 0], 1, (T, 2)))
    return sio.Decisions(programs, x, features=features, feature_names=["price"])


def fit(data, **options):
    return quietly(sio.fit_posterior, data, **{"chains": 2, "draws": 150, "seed": 0} | options)


def test_the_likelihood_of_each_draw_is_a_probit_s_and_repeats_follow_their_draws(monkeypatch):
    monkeypatch.setattr(pointwise, "MOST_DRAWS", 100)
    data = pairs()
    post = fit(data, family="gaussian", random=["price"])
    found, draws = post.to_arviz(data), post.draws
    gaps = np.diff(data.features[..., 0])[:, 0]
    mean = np.diff(draws["intercept"]) + draws["feature_coef"] * gaps
    variance = (draws["covariance"] @ [1, -1] @ [1, -1])[..., None]
    first = stats.norm.cdf(mean / np.sqrt(variance + draws["random_covariance"][..., 0] * gaps**2))
    expected = np.log(np.where(data.x[:, 0], first, 1 - first))
    assert found.log_likelihood["x"].dims == ("chain", "draw", "decision")
    assert found.log_likelihood["x"].to_numpy() == pytest.approx(expected, abs=0.06)
    assert np.array_equal(found.observed_data["x"], data.x)
    shares = found.posterior_predictive["x"].to_numpy()[..., 0].mean(axis=2)
    assert np.corrcoef(shares.ravel(), first.mean(axis=2).ravel())[0, 1] > 0.5


def test_under_vmf_it_is_the_score_of_that_draw_alone(shoppers):
    post, few = fit(shoppers[:15], family="vmf", draws=5, chains=1), shoppers[:15]
    found = post.to_arviz(few).log_likelihood["x"].to_numpy()[0]
    for s in 0, 4:
        draws = {name: values[:, s : s + 1] for name, values in post.draws.items()}
        alone = quietly(type(post)(**vars(post) | {"draws": draws}).log_score, few)
        assert np.std(found[s] - alone) < 0.35 * np.std(found.mean(axis=0) - alone)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_arviz_prefers_the_model_that_knows_the_price():
    data, arviz = pairs(), import_arviz()
    blind = sio.Decisions(data.programs, data.x)
    fits = {"blind": quietly(fit(blind).to_arviz, blind), "price": fit(data).to_arviz(data)}
    assert list(arviz.compare(fits).index) == ["price", "blind"]
    assert arviz.loo(fits["price"], pointwise=True).pareto_k.shape == (80,)


def test_large_sets_are_thinned_alike_and_noise_is_refused(monkeypatch):
    monkeypatch.setattr(pointwise, "MOST_NUMBERS", 1)
    post = fit(data := pairs(10), draws=300)
    found = quietly(post.to_arviz, data)
    assert np.array_equal(found.posterior["intercept"], post.draws["intercept"][:, ::3])
    assert found.log_likelihood["x"].shape == (2, 100, 10)
    with pytest.raises(sio.InputError, match="noise have no likelihood"):
        post.to_arviz(sio.Decisions(data.programs, data.x, features=data.features, noise=0.1))
