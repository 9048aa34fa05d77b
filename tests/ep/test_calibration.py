"""The default's intervals beside the truth, and its posterior beside the exact sampler's."""

import numpy as np
import planted
import pytest
from oracles import quietly, sized

import siolib as sio
from siolib.ep import draws, laplace
from siolib.experiments import DESIGNS, ESTIMATORS, compare

KINDS = ["plan", "panel", "baskets", "knapsacks", "diminishing", "survey"]


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover(kind, record):
    hits, converged = [], []
    for seed in range(1000, 1100):
        case = getattr(planted, kind)(np.random.default_rng(seed))
        table = case.table(post := case.fit(seed=seed))
        hits.append(table["truth"].between(table["lower"], table["upper"]).mean())
        converged.append(post.converged)
    share, se = np.mean(hits), np.std(hits, ddof=1) / 10
    record("default coverage", kind, covered=(share, se), converged=np.mean(converged))
    assert share > 0.85 - 2 * se
    # A panel's choices hardly show the noise's covariance, and the planted one is the prior's
    # centre. So its intervals cover more often, and the exact sampler's are as wide.
    assert share < 0.95 + 2 * se or kind == "panel"
    assert np.mean(converged) > 0.9


@pytest.mark.full
def test_a_panel_s_intervals_cover_the_population_s_shares(record):
    """The control leaves the people out."""
    tastes = np.random.default_rng(0).normal(planted.PANEL_MEAN, 2**0.5, (10**6, 4))
    truth = np.bincount(tastes.argmax(axis=1)) / len(tastes)

    def covered(data, seed):
        post = quietly(sio.fit_posterior, data, seed=seed, progress=False)
        options = {"simulations": 200_000, "seed": seed, "progress": False}
        table = quietly(sio.what_if, post, data.programs[:1], **options)
        return np.mean((table["lower"] < truth) & (truth < table["upper"]))

    panels = {seed: planted.panel(np.random.default_rng(seed)).data for seed in range(1000, 1100)}
    hits = [covered(data, seed) for seed, data in panels.items()]
    share, se = np.mean(hits), np.std(hits, ddof=1) / 10
    record("default coverage", "panel's shares", covered=(share, se))
    assert 0.85 - 2 * se < share < 0.95 + 2 * se
    strangers = [sio.Decisions(data.programs, data.x) for data in panels.values()]
    assert np.mean([covered(data, 0) for data in strangers[:20]]) < 0.7


AGREEMENT = ["baskets", "panel", "choices", "knapsacks", "metered", "tastes"]


@pytest.mark.parametrize(("kind", "size"), sized(["best_two", "rankings"], AGREEMENT))
def test_both_methods_agree(kind, size, record):
    case = getattr(planted, kind)(np.random.default_rng(1000))
    if kind == "tastes":  # the exact sampler is slow to mix across a fold
        case = case._replace(options=case.options | {"signs": {}})
    fast, exact = case.fit(seed=0).summary(), case.fit(seed=0, method="mcmc").summary()
    fast, exact = fast[exact["sd"] > 0], exact[exact["sd"] > 0]
    means = np.abs(fast["mean"] - exact["mean"]) / exact["sd"]
    sds = np.abs(fast["sd"] / exact["sd"] - 1)
    record("default agreement", kind, means=means.max(), sds=sds.max())
    error = np.sqrt(1 / fast["ess"] + 1 / exact["ess"])
    assert np.all(means < 0.25 + 2 * error)
    assert np.all(sds < 0.2 + error)


def errors(case):
    """Of the means, the standard deviations and the correlations, in standard errors."""
    found = case.fit(seed=0).draws
    sd = np.sqrt(np.einsum("...ii->...i", found["covariance"]))
    correlations = found["covariance"] / sd[..., None] / sd[..., None, :]
    values = np.dstack([found["intercept"], sd, correlations[..., *np.triu_indices(5, 1)]])
    truth = np.r_[planted.MEAN, planted.SD, np.zeros(10)] / np.sqrt(np.mean(planted.SD**2))
    return (values.mean(axis=(0, 1)) - truth) / values.std(axis=(0, 1))


@pytest.mark.full
def test_the_correction_removes_the_bias_that_many_decisions_show(monkeypatch, record):
    def none(rng, target, normal, is_curved):
        return laplace.Bias(0 * normal.mode, np.eye(len(normal.mode)), 0.0, 0.0)

    cases = [planted.baskets(np.random.default_rng(seed), 100_000) for seed in range(1000, 1005)]
    corrected = np.sqrt(np.mean(np.square([*map(errors, cases)])))
    monkeypatch.setattr(draws, "bias", none)
    control = np.sqrt(np.mean(np.square([*map(errors, cases)])))
    record("default bias", "T = 100,000", corrected=corrected, control=control)
    assert corrected < 1.3 < control


@pytest.mark.full
def test_the_default_s_value_is_near_that_of_the_paper_s_model(record):
    """On the paper's design (i), whose objectives do scatter evenly."""

    def default(data, seed):
        return quietly(sio.fit_posterior, data, seed=seed, progress=False)

    estimators = {"default": default, "vMF": ESTIMATORS["gaussian"]["siolib"]}
    options = {"designs": {"i": DESIGNS["i"]}, "sizes": [25], "trials": 20, "seed": 1000}
    trials = compare("gaussian", estimators=estimators, progress=False, **options).trials
    trials = trials[trials["measure"] == "value"]
    values = trials.pivot(index="trial", columns="estimator", values="score")
    losses = 100 * (values["vMF"] - values["default"]) / trials["out_of"].mean()
    record("default value", "(i)", loss=(losses.mean(), losses.sem()))
    assert losses.mean() < 2
