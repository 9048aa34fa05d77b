"""The account of what decisions identify, against planted directions and a dense calculation."""

import numpy as np
import pytest
from scipy.optimize import linprog

import siolib as sio
from siolib.base.errors import recorded, silenced
from siolib.data import recession
from siolib.data.identification import Identification
from siolib.data.null_space import find_null_space

FAMILIES = ["vmf", "gaussian"]
KINDS = ["budget", "resources", "choice", "top two", "dispatch"]
PLANTS = ["item", "set", "apart", "dummy", "constant", "repeated", "level", "context"]


def programs_of(kind, rng, T, n, upper):
    ones = np.ones((1, n))
    match kind:
        case "budget":
            return sio.LinearPrograms.budget(rng.uniform(1, 2, (T, n)), rng.uniform(1, n, T), upper)
        case "resources":
            A, b = rng.uniform(0.5, 2, (T, 2, n)), rng.uniform(1, n, (T, 2))
            return sio.LinearPrograms(A, b, bounds=(0, upper))
        case "dispatch":
            demand = rng.uniform(0.02, 0.98, (T, 1)) * upper.sum(axis=1, keepdims=True)
        case _:
            demand = np.full((T, 1), 1 if kind == "choice" else 2)
    return sio.LinearPrograms(A_eq=ones, b_eq=demand, bounds=(0, upper))


def design(seed, plant=None, kind=None, T=200, scales=1.0, order=slice(None)):
    """Decisions with two features and a context, and the rows that `plant` leaves open."""
    rng = np.random.default_rng([15, seed])
    kind, n = kind or KINDS[seed % len(KINDS)], 6
    features, context = rng.normal(size=(T, n, 2)), 1.0 * (rng.random((T, 1)) < 0.5)
    mean, upper, rows = rng.normal(1, 0.2, (1, n)).repeat(T, axis=0), np.ones((T, n)), set()
    match plant:
        case "item":
            mean[:, 0], rows = -50, {"a"}
        case "set":  # at a budget they would be one-sided singly
            kind, mean[:, :2], rows = "dispatch", 50, {"a", "b"}
        case "apart":
            kind, rows = "choice", {"a", "b"}
            upper[: T // 2, :2] = upper[T // 2 :, 2:] = 0
        case "dummy":
            kind, rows = "choice", {"feature_g"}
            features[..., 1] = np.eye(n)[rng.integers(n, size=T)] * (rng.random((T, 1)) < 0.2)
            mean += 50 * features[..., 1]
        case "constant":
            features[..., 1], rows = rng.normal(size=n), {"feature_g"}
        case "repeated":
            features[..., 1], rows = 3 * features[..., 0], {"feature_f", "feature_g"}
        case "level":
            kind, features[..., 1], rows = "choice", rng.normal(size=(T, 1)), {"feature_g"}
            upper[np.arange(T), rng.integers(n, size=T)] = 0
        case "context":
            mean[:, 0], rows = mean[:, 0] - 50 * context[:, 0], {"context_z: a"}
    programs = programs_of(kind, rng, T, n, upper)
    x = programs.solve(mean + features @ [0.3, -0.2] + rng.normal(size=(T, n)))
    A, E = (part[..., order] * scales for part in (programs.A_ub, programs.A_eq))
    sides = [A, programs.b_ub] if A.size else [None, None]
    sides += [E, programs.b_eq] if E.size else [None, None]
    data = sio.Decisions(
        sio.LinearPrograms(*sides, bounds=(0, programs.upper[:, order] / scales)),
        x[:, order] / scales,
        items=np.array(list("abcdef"))[order],
        features=features[:, order] * np.reshape(scales, (-1, 1)),
        feature_names=["f", "g"],
        context=context,
        context_names=["z"],
    )
    return data, rows


def account_of(data):
    return Identification(seen := data, find_null_space(seen))


def flagged(data):
    n = len(data.items)
    names = [*data.items, "feature_f", "feature_g", *(f"context_z: {x}" for x in data.items)]
    return set(np.array(names)[~account_of(data).identified(np.r_[:n, -1, -1, :n])])


@pytest.mark.parametrize("plant", PLANTS)
def test_a_planted_direction_is_flagged(plant):
    for seed in range(10):
        data, rows = design(seed, plant)
        found = flagged(data)
        assert rows <= found
        assert "feature_f" not in found - rows


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("plant", PLANTS)
def test_every_family_reports_it(plant, family):
    data, rows = design(PLANTS.index(plant), plant)
    with recorded() as notes:
        post = sio.fit_posterior(data, family=family, chains=1, max_sweeps=30, seed=0)
    for row in rows:
        assert post.summary().loc[row, "caveat"].startswith("not identified")
        assert any(repr(row) in note for note in notes)


@pytest.mark.full
def test_well_identified_designs_are_not_flagged():
    assert sum(bool(flagged(design(seed)[0])) for seed in range(200)) <= 2


@pytest.mark.parametrize("plant", [None, *PLANTS])
def test_units_and_order_change_no_verdict(plant):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        other = design(
            seed, plant, scales=10 ** rng.uniform(-2.5, 2.5, 6), order=rng.permutation(6)
        )
        assert flagged(other[0]) == flagged(design(seed, plant)[0])


def open_by_brute_force(data):
    """The coefficients that some direction of recession moves: two LPs each, over all facets."""
    n, rows = len(data.items), []
    for cone, decisions in data._cones:
        for t in decisions:
            V = cone.facets()
            rows.append(np.hstack([V, V @ data.features[t], V * data.context[t]]))
    rows, k = np.vstack(rows), 2 * n + 2
    ends = [
        linprog(sign * axis, -rows, np.zeros(len(rows)), bounds=(-1, 1)).fun
        for axis in np.eye(k)
        for sign in (1, -1)
    ]
    return np.reshape(ends, (k, 2)).min(axis=1) < -1e-6


@pytest.mark.parametrize("listed", [True, False], ids=["facets", "cuts"])
def test_few_decisions_leave_open_what_brute_force_finds(listed, monkeypatch):
    monkeypatch.setattr(recession, "MORE_FACETS", 200 if listed else -6)
    monkeypatch.setattr(recession, "DECISIONS_SAMPLED", 3)
    shares = []
    for seed in range(12):
        data, _ = design(seed, kind="resources", T=6 + seed)
        if not listed:  # whole amounts make vertices degenerate
            rows = np.array([[1, 1, 1, 0, 0, 1], [0, 0, 1, 1, 1, 1]])
            programs = sio.LinearPrograms(rows, [2, 2], bounds=(0, 1))
            x = programs.solve(np.random.default_rng(seed).normal(0.5, 1, data.x.shape))
            with silenced():
                data = sio.Decisions(programs, x, features=data.features, context=data.context)
        expected = open_by_brute_force(data)
        assert (account_of(data).recession_directions.open != 0).tolist() == expected.tolist()
        shares.append(expected.mean())
    assert min(shares) < 0.3 < max(shares)
