"""Counts give what repeated rows give, and weights weight every average."""

import numpy as np
import pandas as pd
import pytest

import siolib as sio
from siolib import Change, online, paper
from siolib.report import page

pytestmark = pytest.mark.filterwarnings("ignore::siolib.SiolibWarning")
QUIET = {"seed": 0, "progress": False}
RNG = np.random.default_rng(0)
PRICES, BUDGETS = RNG.uniform(1, 3, (12, 3)), np.linspace(0.5, 4, 12)
PROGRAMS = sio.LinearPrograms.budget(PRICES, BUDGETS, upper=1)
X = PROGRAMS.solve(RNG.normal([3, 2, 2], 0.7, (12, 3)))
COUNTS = np.array([20, 9, 0, 4, 1, 1, 2, 1, 0, 1, 1, 1])
ROWS = np.arange(12).repeat(COUNTS)


def decisions(rows=slice(None), **options):
    return sio.Decisions(PROGRAMS[rows], X[rows], **options)


COUNTED, WEIGHTED = decisions(counts=COUNTS), decisions(weights=COUNTS / 700)
REPEATED = decisions(ROWS)


@pytest.fixture(scope="module")
def post():
    return sio.fit_posterior(REPEATED, family="vmf", draws=200, chains=2, **QUIET)


@pytest.mark.parametrize("data", [COUNTED, WEIGHTED], ids=["counts", "weights"])
def test_what_if_averages_as_repeated_rows_do(post, data):
    def table(baseline, rows):
        richer = sio.LinearPrograms.budget(PRICES, 1.5 * BUDGETS, upper=1)[rows]
        scenarios = {"dearer": Change("price", "x0", times=1.5), "richer": richer}
        found = sio.what_if(post, baseline, scenarios, simulations=100_000, **QUIET)
        return found[["mean", "change"]].to_numpy()

    expected = table(REPEATED, ROWS)
    np.testing.assert_allclose(table(data, slice(None)), expected, atol=0.02)
    assert np.abs(table(decisions(), slice(None)) - expected).max() > 0.1


def test_spending_is_the_weighted_budget(post):
    budgets = np.array([1.0, 2, 3])
    spent = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=budgets[:, None])

    def data(**options):
        return sio.Decisions(spent, np.diag(budgets), **options)

    base = data(counts=[3, 1, 1], weights=[1e200, 2e200, 5e200])
    table = sio.what_if(post, base, {"older": data(weights=[0, 1, 1])}, simulations=1, **QUIET)
    totals = table.groupby("scenario")["mean"].sum()
    assert totals["baseline"] == pytest.approx((3 * 1 + 2 * 2 + 5 * 3) / 10)
    assert totals["older"] == pytest.approx(2.5)
    assert not table["unbounded"].any()


def test_rows_that_count_for_nothing_change_no_answer(post):
    poorer = Change("budget", plus=-0.6)  # which makes the first program infeasible
    data, rest = decisions(weights=np.arange(12)), decisions(slice(1, None), weights=range(1, 12))
    for ask in (
        lambda own: sio.what_if(post, own, poorer, simulations=1, **QUIET),
        lambda own: sio.elasticities(post, own, "budget", simulations=1, **QUIET),
        lambda own: sio.check_fit(post, own, draws=100, **QUIET),
        lambda own: sio.compare_fits({"fit": post}, own, **QUIET),
    ):
        pd.testing.assert_frame_equal(ask(data), ask(rest))


def test_checks_of_counts_are_those_of_repeated_rows(post):
    groups = np.arange(12) % 3
    pair = decisions(counts=COUNTS, groups=groups), decisions(ROWS, groups=groups[ROWS])
    counted, repeated = (sio.check_fit(post, own, draws=100, **QUIET) for own in pair)
    pd.testing.assert_frame_equal(counted, repeated)
    weighted = sio.check_fit(post, decisions(weights=COUNTS / 9, groups=groups), **QUIET)
    both = weighted.merge(repeated, on=["check", "item", "other"])
    assert {"together", "between groups"} <= set(both["check"])
    np.testing.assert_allclose(both["observed_x"], both["observed_y"], atol=1e-12)


def test_uneven_weights_widen_a_check():
    choice, x = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1]), np.tile(np.eye(2), (200, 1))
    post = sio.fit_posterior(sio.Decisions(choice, x), family="vmf", draws=200, chains=2, **QUIET)
    weights = np.where(np.arange(400) < 20, 100, 1)
    table = sio.check_fit(post, sio.Decisions(choice, x, weights=weights), **QUIET)
    # The variance of a weighted share of coin tosses, and that of the coin's fitted chance.
    variance = np.sum(weights**2) / weights.sum() ** 2 / 4 + 1 / 4 / 400
    width = table.at[0, "upper"] - table.at[0, "lower"]
    assert width == pytest.approx(2 * 1.645 * np.sqrt(variance), rel=0.25)


def test_a_distance_refuses_uneven_programs():
    table = pd.DataFrame({"decision": [1, 1, 2, 2], "item": list("abab"), "choose": 1})
    programs = sio.read_programs(table.assign(count=[3, 3, 1, 1]))
    with pytest.raises(sio.InputError, match="Each program counts once"):
        paper.total_variation(programs, [1, 0], [0, 1])


@pytest.mark.parametrize("groups", [None, np.array([0, 1, 9, 2, 0, 1, 2, 3, 3, 3, 0, 1])])
@pytest.mark.parametrize("weights", [None, np.linspace(1, 30, 12)])
def test_scores_of_counts_are_those_of_repeated_rows(groups, weights):
    a, b = -np.random.default_rng(1).exponential(size=(2, 12))
    a[2] = -np.inf  # in a row that was never seen
    given = {k: v for k, v in {"groups": groups, "weights": weights}.items() if v is not None}
    found = sio.compare_fits({"a": a, "b": b}, decisions(counts=COUNTS, **given))
    repeated = decisions(ROWS, **{name: own[ROWS] for name, own in given.items()})
    pd.testing.assert_frame_equal(found, sio.compare_fits({"a": a[ROWS], "b": b[ROWS]}, repeated))
    assert found.at["b", "score"] == pytest.approx(np.average(b[ROWS], weights=repeated.weights))


def test_the_error_of_a_weighted_score_is_its_scatter():
    rng, programs = np.random.default_rng(2), sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    weights = rng.lognormal(0, 0.8, 2000)
    data = sio.Decisions(programs, np.tile([1, 0], (2000, 1)), weights=weights)
    table = sio.compare_fits({str(k): rng.normal(-9, 1, 2000) for k in range(50)}, data)
    assert table["se"].mean() == pytest.approx(np.linalg.norm(weights) / weights.sum(), rel=0.05)


def test_log_scores_stay_one_for_each_row(post):
    scores = post.log_score(COUNTED, progress=False)
    np.testing.assert_allclose(scores, post.log_score(decisions(), progress=False), atol=0.3)


def test_arviz_gets_each_decision(post):
    found, expected = (post.to_arviz(own, progress=False) for own in (COUNTED, REPEATED))
    np.testing.assert_array_equal(found["log_likelihood"]["x"], expected["log_likelihood"]["x"])
    assert len(set(found["observed_data"]["decision"].values)) == len(ROWS)
    with pytest.raises(sio.InputError, match="ArviZ cannot use survey weights"):
        post.to_arviz(WEIGHTED)


def test_the_report_counts_decisions_and_samples_among_them(post, tmp_path, monkeypatch):
    checked, check = [], page.check_fit
    monkeypatch.setattr(page, "MOST_CHECKED", 200)
    monkeypatch.setattr(page, "check_fit", lambda p, x, **o: checked.append(x) or check(p, x, **o))
    data = decisions(counts=COUNTS * 10**8, weights=np.arange(1, 13))
    sio.write_report(post, data, tmp_path / "r.html", **QUIET)
    text = (tmp_path / "r.html").read_text("utf-8")
    assert "4,100,000,000 weighted decisions" in text
    assert "a random 200 programs" in text
    assert checked[0].counts is None
    assert np.mean(checked[0].weights == 1) == pytest.approx(20 / 41, abs=0.17)


def test_a_robust_fit_follows_the_counts_and_answers_by_row():
    choice = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])
    data = sio.Decisions(choice, np.eye(3)[[0, 0, 2, 1]], counts=[1, 1, 0, 18])
    fit = sio.fit_robust(data, seed=0)
    assert fit.explained.tolist() == [False, False, True, True]
    assert fit.delta == pytest.approx(0.1)


ESTIMATORS = {
    "robust": lambda data: sio.fit_robust(data, seed=0),
    "moments": lambda data: sio.fit_moments(data, solves=4, **QUIET),
    "em": lambda data: paper.maximum_likelihood(data, max_sweeps=200, seed=0),
    "algorithm 3": lambda data: paper.algorithm3(data, iterations=100, points=500, seed=0),
}


@pytest.mark.parametrize("fit", ESTIMATORS.values(), ids=ESTIMATORS)
def test_other_estimators_repeat_rows_and_refuse_weights(fit):
    np.testing.assert_array_equal(fit(COUNTED).direction, fit(REPEATED).direction)
    with pytest.raises(sio.InputError, match=r"cannot use survey weights.*leave out weights="):
        fit(WEIGHTED)


@pytest.mark.parametrize("learner", [online.GradientDescent, online.RobustLeader])
@pytest.mark.parametrize("data", [COUNTED, WEIGHTED], ids=["counts", "weights"])
def test_learners_refuse_both(learner, data):
    for method in learner(3).update, learner(3).replay:
        with pytest.raises(sio.InputError, match="cannot use counts or weights"):
            method(data)
