"""The default's intervals beside the truth, and its posterior beside the exact sampler's."""

import numpy as np
import planted
import pytest
from oracles import quietly, sized
from scipy.stats import sem

import siolib as sio
from siolib.ep import draws, laplace
from siolib.experiments import DESIGNS, ESTIMATORS, compare

KINDS = ["plan", "baskets", "knapsacks", "diminishing", "survey", "best_worst", "pairs"]
KINDS += ["uneven_panel"]


def fits(kind):
    for seed in range(1000, 1100):
        case = getattr(planted, kind)(np.random.default_rng(seed))
        yield case, case.fit(seed=seed)


def covered(table):
    return table["truth"].between(table["lower"], table["upper"]).mean()


@pytest.mark.full
@pytest.mark.parametrize("kind", KINDS)
def test_intervals_cover(kind, record):
    rows = np.array([(covered(case.table(post)), post.converged) for case, post in fits(kind)])
    (share, converged), (se, _) = rows.mean(axis=0), sem(rows)
    record("default coverage", kind, covered=(share, se), converged=converged)
    assert 0.85 - 2 * se < share < 0.95 + 2 * se
    assert converged > 0.9


@pytest.mark.full
def test_a_panel_s_intervals_cover(record):
    tastes = np.random.default_rng(0).normal(planted.PANEL_MEAN, 2**0.5, (10**6, 4))
    truth = np.bincount(tastes.argmax(axis=1)) / len(tastes)

    def of_shares(case, post):
        options = {"simulations": 200_000, "seed": 0, "progress": False}
        table = quietly(sio.what_if, post, case.data.programs[:1], **options)
        return covered(table.assign(truth=truth))

    panels = list(fits("panel"))
    rows = [(of_shares(*pair), covered(pair[0].table(pair[1]))) for pair in panels]
    (shares, intercepts), (se, intercept_se) = np.mean(rows, axis=0), sem(rows)
    converged = np.mean([post.converged for _, post in panels])
    record("default coverage", "panel's shares", covered=(shares, se))
    record("default coverage", "panel", covered=(intercepts, intercept_se), converged=converged)
    assert 0.85 - 2 * se < shares < 0.95 + 2 * se
    # The choices hardly show the residuals' covariance, and the planted one is the prior's centre.
    # So the intercepts' intervals cover more often, and the exact sampler's are as wide.
    assert intercepts > 0.85 - 2 * intercept_se
    assert converged > 0.9

    def without_groups(case):
        return case._replace(data=sio.Decisions(case.data.programs, case.data.x)).fit(seed=0)

    assert np.mean([of_shares(case, without_groups(case)) for case, _ in panels[:20]]) < 0.7


AGREEMENT = ["baskets", "panel", "choices", "knapsacks", "metered", "tastes", "best_worst"]


@pytest.mark.parametrize(("kind", "size"), sized(["best_two", "rankings"], AGREEMENT))
def test_both_methods_agree(kind, size, record):
    case = getattr(planted, kind)(np.random.default_rng(1000))
    if kind == "tastes":  # the exact sampler is slow to mix across a fold
        case = case._replace(options=case.options | {"signs": {}})
    draws = 4000 if kind == "panel" else None  # at the default, chance alone nears the bound
    fast, exact = (case.fit(seed=0, method=name, draws=draws).summary() for name in ("ep", "mcmc"))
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
