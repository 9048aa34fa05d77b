"""Do the intervals of fits by moments hold the truth as often as they say?"""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import siolib as sio
from siolib.base.errors import silenced

CHOICE = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1])
SIZES = [10, pytest.param(200, marks=pytest.mark.full)]


def knapsacks(rng, family, integrality, *, T=300, copies=1):
    """Effects that lie far apart, so that their errors are mostly those of a lognormal's sd."""
    effects = np.linspace(-1, 1, 5)
    prices, budgets = rng.uniform(1, 4, (T, 5)), rng.uniform(3, 8, T)
    programs = sio.LinearPrograms.budget(prices, budgets, upper=1, integrality=integrality)
    ad, noise = rng.normal(size=(2, T, 5))
    c, truth = 1 + effects + 0.3 * ad + noise, [*(1 + effects), 0.3]
    if family == "lognormal":
        c, truth = np.exp(effects + 0.3 * ad + 0.6 * noise), [*effects, 0.3, 0.6]
    data = sio.Decisions(programs, programs.solve(c), features=ad)
    return data[np.arange(T).repeat(copies)], family, truth


def panel(rng, sizes, *, is_grouped=True):
    """Half of the noise is each person's own, and stays."""
    means = [0.4, 0, -0.4]
    who = np.arange(len(sizes)).repeat(sizes)
    noise = rng.normal(size=(len(sizes), 3))[who] + rng.normal(size=(len(who), 3))
    x = CHOICE.solve(means + noise / np.sqrt(2))
    return sio.Decisions(CHOICE, x, groups=who if is_grouped else None), "gaussian", means


def hits(simulate, repeats):
    """(repeat, row) Does each 90 % interval hold the truth?"""
    rng, rows = np.random.default_rng(26), []
    for seed in range(repeats):
        data, family, truth = simulate(rng)
        with silenced():
            table = sio.fit_moments(data, family=family, seed=seed, progress=False).summary()
        rows.append((table["lower"] < truth) & (truth < table["upper"]))
    return np.array(rows)


def covers(hits):
    """Is every row's count of hits one that a chance of 90 % could give?"""
    return all(stats.binomtest(row.sum(), len(row), 0.9).pvalue > 0.001 for row in hits.T)


def measures(hits):
    shares = hits.mean(axis=1)  # the rows of one fit are not independent
    coverage = shares.mean(), stats.sem(shares)
    return {"coverage": coverage, "worst": hits.mean(axis=0).min(), "replications": len(hits)}


@pytest.mark.parametrize("repeats", SIZES)
@pytest.mark.parametrize("integrality", [0, 1])
@pytest.mark.parametrize("family", ["gaussian", "lognormal"])
def test_intervals_cover_in_every_row(family, integrality, repeats, record):
    found = hits(partial(knapsacks, family=family, integrality=integrality), repeats)
    case = f"{family} {'whole' if integrality else 'fractional'}"
    record("moments coverage", case, **measures(found))
    assert covers(found)


@pytest.mark.parametrize("repeats", SIZES)
@pytest.mark.parametrize("sizes", [[60] * 5, [150, 60, 30, 20, *[5] * 8]], ids=["five", "uneven"])
def test_intervals_cover_with_few_groups(sizes, repeats, record):
    found = hits(partial(panel, sizes=sizes), repeats)
    record("moments coverage", f"{len(sizes)} groups", **measures(found))
    assert covers(found)


@pytest.mark.parametrize("repeats", [10, pytest.param(30, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("case", "simulate"),
    [
        ("copies", partial(knapsacks, family="lognormal", integrality=0, T=100, copies=12)),
        ("hidden groups", partial(panel, sizes=[100] * 5, is_grouped=False)),
    ],
)
def test_that_check_notices_decisions_that_are_not_independent(case, simulate, repeats, record):
    found = hits(simulate, repeats)
    record("moments control", case, **measures(found))
    assert not covers(found)


def test_four_groups_get_the_t_interval_of_their_shares():
    """With two items the gap is a function of one share, whose jackknife has a closed form."""
    shares = np.array([0.35, 0.5, 0.6, 0.75])
    first = np.arange(500) < 500 * shares[:, None]
    x = np.column_stack([first.ravel(), ~first.ravel()])
    pair = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    fit = sio.fit_moments(sio.Decisions(pair, x, groups=np.arange(4).repeat(500)), progress=False)
    left_out = (shares.sum() - shares) / 3
    slope = np.sqrt(0.5) / stats.norm.pdf(stats.norm.ppf(shares.mean()))
    se = slope * np.linalg.norm(left_out - shares.mean())
    row = fit.summary().iloc[0]
    assert row["se"] == pytest.approx(se, rel=0.1)
    assert row["upper"] - row["estimate"] == pytest.approx(stats.t.ppf(0.95, 3) * row["se"])
    # Every other answer comes from the draws.
    draws = fit.draws["intercept"][0, :, 0]
    assert np.mean((row["lower"] < draws) & (draws < row["upper"])) == pytest.approx(0.9, abs=0.035)


def test_people_who_alone_have_a_context_count_as_few():
    data, _, _ = panel(np.random.default_rng(0), [30] * 40)
    is_treated = np.arange(1200) < 90
    data = sio.Decisions(CHOICE, data.x, groups=data.groups, context=1.0 * is_treated)
    row = sio.fit_moments(data, progress=False).summary().iloc[-1]
    assert (row["upper"] - row["estimate"]) / row["se"] > stats.t.ppf(0.95, 12)


def test_lognormal_draws_are_skewed_as_the_intervals_are():
    data, family, _ = knapsacks(np.random.default_rng(0), "lognormal", 1, T=150)
    fit = sio.fit_moments(data, family=family, progress=False)
    row = fit.summary().loc["x4"]
    assert row["upper"] - row["estimate"] > 1.15 * (row["estimate"] - row["lower"])
    ends = np.quantile(fit.draws["intercept"][0, :, 4], [0.05, 0.95])
    assert ends == pytest.approx([row["lower"], row["upper"]], abs=0.3 * row["se"])


@pytest.mark.parametrize("seed", range(4))
def test_values_that_follow_their_prices_are_found(seed):
    rng = np.random.default_rng(seed)
    medians = np.array([1, 2, 4, 8])
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (500, 4)) * medians**1.3, 2)
    data = sio.Decisions(programs, programs.solve(medians * rng.lognormal(0, 0.3, (500, 4))))
    table = sio.fit_moments(data, family="lognormal", progress=False).summary()
    truth = [*np.log(medians / stats.gmean(medians)), 0.3]
    assert table["estimate"].to_numpy() == pytest.approx(truth, abs=0.15)
