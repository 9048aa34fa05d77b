"""Comparisons and their cache."""

import functools

import numpy as np
import pytest

import siolib as sio
from siolib.experiments import DESIGNS, ESTIMATORS, cache, compare
from siolib.experiments.trials import same

SMALL = {"designs": {"i": DESIGNS["i"]}, "sizes": [3], "trials": 2, "T": 60, "fresh": 100}


@pytest.mark.full
def test_a_reader_adds_a_design_and_an_estimator():
    def top_two(n, T):
        return sio.LinearPrograms(A_eq=np.ones((1, n)), b_eq=[2], bounds=(0, 1), sense="min")

    designs = {"i": DESIGNS["i"], "top two": top_two}
    estimators = {**ESTIMATORS["corrupted"], "mean": lambda data: data.x.mean(axis=0)}
    options = {"sizes": [5], "trials": 3, "fresh": 200}
    result = compare("corrupted", designs=designs, estimators=estimators, **options)
    table = result.table()[5]
    assert list(table["i"].index) == ["printed", "Algorithm 4", "siolib", "mean"]
    assert (table["i", "printed"], table["top two", "siolib"]) == ("96.7", "100.0 ± 0.0")
    assert "printed" not in table["top two"]
    matches = (
        result.summary().query("measure == 'same decision'").set_index(["design", "estimator"])
    )
    assert matches.loc[("top two", "mean"), "mean"] == 0  # it maximises what is a cost

    # A trial does not depend on what else is run.
    alone = compare("corrupted", designs={"i": DESIGNS["i"]}, **options).trials
    beside = result.trials.query("design == 'i' and estimator != 'mean'")
    assert alone["score"].tolist() == beside["score"].tolist()


@pytest.mark.parametrize("setting", ["gaussian", "online"])
def test_the_other_settings(setting):
    result = compare(setting, **SMALL)
    ours = result.summary().query("estimator == 'siolib' and measure != 'loss'")
    assert ours["mean"].between(0.6, 1.1).all()
    assert "printed" not in repr(result)  # T is not the paper's


def test_value_falls_short_of_one_when_minimising_too():
    def cover(n, T, seed):
        A = -seed.uniform(1, 2, (T, 1, n))
        return sio.LinearPrograms(A, [-1], bounds=(0, 1), sense="min")

    options = {"designs": {"cover": cover}, "estimators": {"wrong": lambda data: [1, -1, -1]}}
    summary = compare("gaussian", **SMALL | options, m=2).summary().set_index("measure")
    assert summary.loc["value", "mean"] < 0.5


def test_one_large_decision_does_not_hide_the_others():
    x = np.array([[1e8, 0], [1, 0], [1, 0], [0, 0]])
    assert same(x, x * [[1], [1], [0], [1]] + 1e-15).tolist() == [True, True, False, True]


def test_trials_are_pooled_as_a_ratio_of_sums():
    trials = compare("corrupted", **SMALL).trials.query("measure == 'accuracy'").head(2)
    trials = trials.assign(estimator="e", score=[0.0, 3], out_of=[1.0, 3])
    summary = sio.experiments.Comparison(trials, []).summary()
    assert summary[["mean", "se"]].to_numpy().tolist() == [[0.75, pytest.approx(0.375)]]


def test_the_cache_resumes_and_is_never_stale(tmp_path, monkeypatch):
    def files_after(**options):
        compare("corrupted", **SMALL | options, cache=tmp_path)
        return {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}

    first = files_after()
    assert len(first) == 4
    assert files_after() == first
    more = files_after(trials=3)
    assert len(more) == 6
    assert first.items() <= more.items()
    next(iter(first)).write_text('{"scor')
    cached, computed = (compare("corrupted", **SMALL, cache=c).trials for c in (tmp_path, None))
    assert cached.equals(computed)
    assert len(files_after(delta=0.2)) == 10
    assert len(files_after(estimators={"own": lambda data: data.x.sum(axis=0)})) == 10
    monkeypatch.setattr(cache, "code_key", lambda: "edited")
    assert len(files_after()) == 14


def test_only_siolib_s_own_code_is_cached():
    fit, partial = sio.paper.algorithm4, functools.partial
    assert cache.identity(partial(fit, gamma=0.1)) != cache.identity(partial(fit, gamma=0.2))
    assert cache.identity(functools.wraps(fit)(lambda data: None)) is None
    assert cache.identity(partial(sio.online.GradientDescent, domain=np.abs)) is None


def test_bad_entries_are_named():
    with pytest.raises(sio.InputError, match=r"(?s)3 finite numbers.*Scoring 'zero' on design 'i'"):
        compare("corrupted", **SMALL, estimators={"zero": lambda data: np.zeros(3)})
    with pytest.raises(sio.InputError, match="setting must be"):
        compare("table 1")
