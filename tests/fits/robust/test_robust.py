import pickle

import numpy as np
import pytest
from oracles import KINDS, quietly, random_program, unit, vertices
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from threadpoolctl import threadpool_info, threadpool_limits

import siolib as sio
from siolib.cones.cone import Cone
from siolib.experiments.trials import same
from siolib.fits.robust import evidence
from siolib.fits.robust.region import centre

TRUTH = np.array([3, 2, 2.6, -1, 1.7])


def corrupted(delta=0.2, T=300, name="i", **options):
    programs = sio.paper.design(name, 5, T, seed=0)
    return sio.paper.corrupt(programs, TRUTH, delta, seed=0, **options)


def edges(data):
    """For each decision, the unit vectors to it from every other vertex, signed for its sense."""
    sign = 1 if data.programs.sense == "max" else -1
    found = [sign * (x - vertices(data.programs, t)) for t, x in enumerate(data.x)]
    return [unit(each[np.abs(each).max(axis=1) > 1e-6]) for each in found]


def most_explained(data, margin=1e-4):
    """By a MILP with a switch for each decision, which uses none of siolib's cones."""
    rows, (T, n) = edges(data), data.x.shape
    owner, big = np.repeat(np.eye(T), list(map(len, rows)), axis=0), n**0.5 + margin
    rule = LinearConstraint(np.hstack([np.vstack(rows), -big * owner]), lb=margin - big)
    switches = np.r_[np.zeros(n), np.ones(T)]
    result = milp(-switches, integrality=switches, bounds=Bounds(switches - 1, 1), constraints=rule)
    return round(-result.fun)


@pytest.mark.parametrize("kind", ["i", "ii", "iii", *KINDS])
@pytest.mark.parametrize("count", [2, pytest.param(40, marks=pytest.mark.full)])
def test_it_explains_as_many_as_an_exact_milp(kind, count, record):
    rng, compared = np.random.default_rng([count, len(kind)]), 0
    for _ in range(count):
        n, T, delta = int(rng.integers(2, 6)), int(rng.integers(8, 31)), rng.choice([0.2, 0.5, 1])
        if kind in KINDS:
            programs = random_program(rng, kind, min(n, 4))[[0] * T]
        else:
            programs = sio.paper.design(kind, n, T, m=int(rng.integers(1, 3)), seed=rng)
        c = rng.normal(size=len(programs.items))
        data, _ = quietly(sio.paper.corrupt, programs, c, delta, seed=rng)
        if not any(map(len, rows := edges(data))):
            continue
        fit = quietly(sio.fit_robust, data, seed=rng)
        assert fit.explained.tolist() == [bool(np.all(r @ fit.direction > 1e-10)) for r in rows]
        assert fit.explained.sum() >= most_explained(data)
        compared += 1
    record("milp", kind, cases=compared)


@pytest.mark.parametrize(("name", "m"), [("i", 1), ("ii", 1), ("iii", 1), ("i", 5)])
def test_it_recovers_the_decisions_of_the_truth(name, m):
    c = np.random.default_rng(1).normal(m / 3, 1, 12)
    seen, fresh = (sio.paper.design(name, 12, 500, m=m, seed=seed) for seed in (1, 2))
    data, hidden = sio.paper.corrupt(seen, c, 0.2, seed=1)
    fit, clean = sio.fit_robust(data, seed=0), np.isclose(hidden, unit(c)).all(axis=1)
    assert same(fresh.solve(fit.direction), fresh.solve(c)).mean() > 0.96
    assert fit.explained[clean].mean() > 0.99
    assert fit.delta == pytest.approx(1 - clean.mean(), abs=0.02)
    assert np.array_equal(fit.explained, data.explained_by(fit.direction, margin=1e-9))


def test_units_and_sense_make_no_difference():
    data, _ = corrupted()
    units, programs = np.array([1e3, 1, 1e-2, 1, 10]), data.programs
    other = sio.LinearPrograms(
        programs.A_ub * units, programs.b_ub, bounds=(0, 1 / units), sense="min"
    )
    fit, scaled = (sio.fit_robust(d, seed=0) for d in (data, sio.Decisions(other, data.x / units)))
    assert np.array_equal(fit.explained, scaled.explained)
    assert unit(-scaled.direction / units) == pytest.approx(fit.direction, abs=0.03)


def test_the_ranges_are_those_of_a_direct_calculation():
    data, _ = corrupted(T=80)
    fit = sio.fit_robust(data, seed=0)
    table, rows = fit.summary(), np.vstack(edges(data[fit.explained]))
    fixed = table["caveat"].str.contains("held fixed").to_numpy()
    for i, axis in enumerate(np.eye(5)):
        for suffix, held in (("", fixed), ("_alone", axis == 0)):
            bounds = [
                (c, c) if h else (None, None) for c, h in zip(fit.direction, held, strict=True)
            ]
            for end, sign in (("lower", 1), ("upper", -1)):
                result = linprog(sign * axis, -rows, np.zeros(len(rows)), bounds=bounds)
                expected = result.x[i] if result.status == 0 else -sign * np.inf
                assert table[end + suffix].iloc[i] == pytest.approx(expected, abs=1e-6)
    truth = TRUTH * (fit.direction / TRUTH)[fixed]
    assert np.all((table["lower"] - 1e-9 <= truth) & (truth <= table["upper"] + 1e-9))
    assert table["caveat"].iloc[3] == "not identified: bounded only from above"


def test_a_large_rival_is_noted_and_an_equal_one_warns():
    fit = sio.fit_robust(corrupted(0.3, corruption=TRUTH[::-1])[0], seed=0)
    assert "A rival objective exists" in fit.notes[0]
    with pytest.warns(sio.SiolibWarning) as caught:
        sio.fit_robust(corrupted(0.5, corruption=TRUTH[::-1])[0], seed=0)
    assert any("comes close" in str(warning.message) for warning in caught)


def test_a_rival_that_differs_on_few_decisions_warns_too():
    programs, c = sio.paper.design("iii", 10, 1000, seed=0), np.arange(1, 11)
    data = sio.Decisions(programs, programs.solve([c, c[[1, 0, *range(2, 10)]]] * 500))
    with pytest.warns(sio.SiolibWarning, match="comes close"):
        assert sio.fit_robust(data, seed=0).delta < 0.06


def test_one_stray_choice_is_no_rival():
    data = sio.Decisions(sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1]), [[1, 0]] * 9 + [[0, 1]])
    assert "rival" not in repr(sio.fit_robust(data, seed=0))


def test_huge_units_and_an_item_never_on_offer():
    units = np.array([1, 1e8, 1, 1])
    prices = np.random.default_rng(0).uniform(1, 2, (200, 4)) * units
    programs = sio.LinearPrograms.budget(prices, 1, upper=[np.inf, np.inf, np.inf, 0])
    fit = sio.fit_robust(sio.Decisions(programs, programs.solve([1, 1.2, 0.9, 1] * units)), seed=0)
    assert fit.delta == 0
    assert fit.summary()["caveat"].iloc[3] == "not identified"
    assert "only ratios" in fit.notes[-1]


def test_shortest_paths_with_too_many_facets_to_list(monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EXTRA_RAYS", 1)
    rng, nodes = np.random.default_rng(2), np.arange(16).reshape(4, 4)
    tails = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()]
    heads = np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    starts, ends = rng.choice([0, 1, 4, 5], 120), rng.choice([10, 11, 14, 15], 120)
    flow, trips = (
        (np.eye(16)[:, tails] - np.eye(16)[:, heads]),
        np.eye(16)[starts] - np.eye(16)[ends],
    )
    programs, costs = sio.LinearPrograms(A_eq=flow, b_eq=trips, sense="min"), rng.uniform(1, 2, 24)
    data, _ = sio.paper.corrupt(programs, costs, 0.2, corruption="simplex", seed=2)
    fit = sio.fit_robust(data, seed=0)
    assert "too many facets" in repr(fit)
    assert np.array_equal(fit.explained, same(programs.solve(fit.direction), data.x))
    assert same(programs.solve(fit.direction), programs.solve(costs)).all()
    assert np.allclose(flow @ fit.direction, 0)


def test_a_fit_is_repeatable_and_can_be_saved_and_pickled(tmp_path):
    data, _ = corrupted()
    fit = sio.fit_robust(data, seed=5)
    copies = [pickle.loads(pickle.dumps(fit)), sio.fit_robust(data, seed=5)]
    fit.save(tmp_path / "fit.nc")
    for other in [*copies, sio.load(tmp_path / "fit.nc")]:
        assert repr(other) == repr(fit)
        assert np.array_equal(data[other.explained].x, data[fit.explained].x)


def test_what_it_cannot_use_is_refused():
    data, _ = corrupted(T=10)
    with pytest.raises(sio.InputError, match=r"cannot use 'context_rain'.*--column"):
        sio.fit_robust(
            sio.Decisions(data.programs, data.x, context=range(10), context_names=["rain"])
        )
    with pytest.raises(sio.InputError, match=r"reveal nothing.*resolution"):
        sio.fit_robust(sio.Decisions(sio.LinearPrograms(bounds=(0, 1)), [[0.5, 0.5]]))


def test_the_centre_does_not_depend_on_where_its_search_starts():
    rng = np.random.default_rng(0)
    truth, programs = rng.standard_normal(25), sio.paper.design("i", 25, 1000, seed=rng)
    seen = evidence.Evidence()
    seen.add(sio.Decisions(programs, programs.solve(truth)))
    facets = seen.facets()
    rows = facets.essential_rows(facets.explained(start := unit(truth)))
    first = centre(rows, start)
    assert np.abs(rows @ centre(rows, first) / (rows @ first) - 1).max() < 0.2


def test_cones_are_factorised_on_one_blas_thread(monkeypatch):
    """On a busy machine, BLAS's threads spin for many times as long as they work."""
    factorise, threads = Cone._factorise, set()

    def watched(cone, normals):
        threads.update(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")
        factorise(cone, normals)

    degenerate = sio.LinearPrograms(A_eq=[[1, 1, 1, 1]], b_eq=[2], bounds=(0, 1))
    data = sio.Decisions(degenerate, [[1, 1, 0, 0]] * 9 + [[0, 1, 1, 0]])
    monkeypatch.setattr(Cone, "_factorise", watched)
    with threadpool_limits(2):
        sio.fit_robust(data, seed=0)
    assert threads == {1}
