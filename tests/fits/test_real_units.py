"""Coefficients in real units, from draws that hide known values behind a scale and a shift."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from oracles import quietly

import siolib as sio
from siolib.base.findings import Caveat

ITEMS, VALUES = [*"abcd"], np.array([2.0, 3.0, 5.0, 9.0])
LENGTH = {"method": "mcmc", "chains": 1, "draws": 100}  # the quickest, as the draws are replaced
SCALES = np.linspace(0.5, 2, 100)[None, :, None]
BLOCKS = {"none": np.empty((0, 4)), "one": np.ones((1, 4)), "two": np.kron(np.eye(2), [1, 1])}


@cache
def fitted(family="gaussian", sense="max", equalities="none", covariates=False, fixed=False):
    """VALUES and, with covariates, a price that is paid and a heat that adds 0.1 VALUES."""
    rng, A, T = np.random.default_rng(0), BLOCKS[equalities], 80
    equal = {"A_eq": A, "b_eq": np.ones(len(A))} if len(A) else {}
    bounds = 0, [1, 1, 1, 1 - fixed]
    programs = sio.LinearPrograms(np.ones((T, 1, 4)), [9], bounds=bounds, sense=sense, **equal)
    given = {}
    if covariates:
        given = {"features": rng.normal(2, 1, (T, 4, 1)), "feature_names": ["price"]}
        given |= {"context": np.linspace(0, 2, T), "context_names": ["heat"]}
    data = sio.Decisions(programs, programs.solve(rng.normal(size=(T, 4))), items=ITEMS, **given)
    post = quietly(sio.fit_posterior, data, family=family, seed=0, **LENGTH)
    seen = SCALES * (VALUES - np.linalg.pinv(A) @ A @ VALUES)
    draws = {"mu" if "mu" in post.draws else "intercept": seen}
    if covariates:
        draws["feature_coef"] = SCALES * (-1 if sense == "max" else 1)
        draws["context_coef"] = 0.1 * seen[..., None]
    caveats = [Caveat.NONE] * len(post._caveats)
    return replace(post, draws=post.draws | draws, _caveats=caveats, converged=True)


def medians(post, **anchors):
    table = post.coefficients(**anchors)
    assert table.lower.to_numpy() == pytest.approx(table.upper.to_numpy())
    return table["median"].to_numpy()


@pytest.mark.parametrize("family", ["vmf", "gaussian"])
@pytest.mark.parametrize("sense", ["max", "min"])
def test_anchors_recover_the_values(family, sense):
    post = fitted(family, sense)
    assert medians(post, known={"b": 3}) == pytest.approx(VALUES)
    assert medians(post, known=pd.Series({" B": 3, "d": 9})) == pytest.approx(VALUES)
    assert medians(post, per="a") == pytest.approx(VALUES / 2)
    paid = -1 if sense == "max" else 1
    post = fitted(family, sense, covariates=True)
    assert medians(post, per="price") == pytest.approx([*VALUES, paid, *VALUES / 10])
    average = 1.1 * VALUES + paid * post._law.feature_means[:, 0]
    assert medians(post, known={"d": average[3]})[:5] == pytest.approx([*average, paid])


@pytest.mark.parametrize("family", ["vmf", "gaussian"])
def test_each_equality_takes_another_anchor(family):
    one, two = (fitted(family, "min", equalities) for equalities in ("one", "two"))
    with pytest.raises(sio.InputError, match="Another anchor is needed"):
        one.coefficients(known={"a": 2})
    assert medians(one, known={"a": 2, "d": 9}) == pytest.approx(VALUES)
    with pytest.raises(sio.InputError, match="Another anchor is needed"):
        two.coefficients(known={"a": 2, "d": 9})
    assert medians(two, known={"a": 2, "b": 3, "d": 9}) == pytest.approx(VALUES)
    assert list(two.coefficients(known={"a": 2, "b": 3}).caveat != "") == [0, 0, 1, 1]


def test_brands_are_measured_from_their_average_or_a_baseline():
    post = fitted(equalities="one", covariates=True)
    assert medians(post, per="price")[:4] == pytest.approx(VALUES - VALUES.mean())
    assert post.coefficients(per="price").caveat[:4].str.contains("average").all()
    assert medians(post, per="price", known={"a": 0})[:4] == pytest.approx(VALUES - 2)
    caveats = post.coefficients(per="price", known={"a": 0}).caveat
    assert list(caveats.str.contains("relative")) == [False] * 5 + [True] * 4  # the heat's


def test_the_level_sets_the_interval():
    values = np.ones((1, 101, 4))
    values[..., 1] = np.arange(101)
    table = replace(fitted(), draws={"intercept": values}).coefficients(per="a", level=0.8)
    assert list(table.loc["b", ["lower", "median", "upper"]]) == pytest.approx([10, 50, 90])


@pytest.mark.parametrize(
    ("anchors", "message"),
    [
        ({}, "need an anchor"),
        ({"known": {"a": 0}}, "same on every scale"),
        ({"known": {"a": -2}}, "contradict"),
        ({"known": {"z": 1}}, "names 'z'"),
        ({"per": "price"}, "budget row"),
        ({"known": {"a": "dear"}}, "known value of 'a'"),
        ({"known": {"a": None}}, "known value of 'a'"),
        ({"known": {"a": [1, 2]}}, "not a number"),
        ({"known": [1, 2]}, "must map"),
        ({"per": "a", "known": {"a": 2}}, "two different values"),
        ({"per": "d"}, "never free to vary"),
    ],
)
def test_bad_anchors_are_refused(anchors, message):
    with pytest.raises(sio.InputError, match=message):
        fitted(fixed=True).coefficients(**anchors)


def warns_here(post, message, **anchors):
    with pytest.warns(sio.SiolibWarning, match=message) as caught:
        table = post.coefficients(**anchors)
    assert [warning.filename for warning in caught] == [__file__]
    return table


def with_caveat(post, row, caveat):
    caveats = [caveat if k == row else Caveat.NONE for k in range(len(post._caveats))]
    recession_directions = post._recession_directions._replace(
        open=np.eye(len(post._recession_directions.open))[row]
    )
    return replace(post, _caveats=caveats, _recession_directions=recession_directions)


def test_doubtful_anchors_warn_at_the_callers_line():
    post = fitted()
    warns_here(post, "No one scale", known={"a": 2, "b": 30})
    unsure = replace(post, draws={"intercept": (SCALES - 0.7) * VALUES})
    warns_here(unsure, "hardly fix", per="a")
    low = with_caveat(post, 0, Caveat.ONLY_FROM_ABOVE)
    assert all(warns_here(low, "one side only", per="a").caveat)
    tied = with_caveat(fitted(covariates=True), 4, Caveat.UNIDENTIFIED)
    assert all(warns_here(tied, "do not identify", per="price").caveat)
