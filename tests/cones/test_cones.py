import numpy as np
import pytest
from oracles import KINDS, gain, highs_gain, quietly, random_program, unit, vertices
from scipy.optimize import linprog

import siolib as sio


def decided(programs, x, **options):
    return quietly(sio.Decisions, programs, x, **options)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [50, pytest.param(1000, marks=pytest.mark.full)])
def test_explained_by_agrees_with_the_optimal_value(kind, count, record):
    rng, answers, degenerate = np.random.default_rng([count, KINDS.index(kind)]), [], 0
    for _ in range(count):
        n = int(rng.integers(2, 9))
        programs, truth = random_program(rng, kind, n), rng.normal(size=n)
        x = programs.solve(truth)
        if rng.random() < 0.2:  # often not a vertex
            x = (x + programs.solve(truth + rng.normal(size=n))) / 2
        data = decided(programs, x)
        degenerate += next(iter(data._cones))[0].tableau.size > 0
        near = truth + rng.normal(size=(4, n)) * [[0], [0.2], [0.6], [2]]
        for c in [*near, np.round(truth) + np.eye(n)[0] * 0.5]:  # the last makes ties
            optimal = gain(programs, c, x[0]) >= highs_gain(programs, c) - 1e-8
            assert data.explained_by(c)[0] == optimal
            answers.append(optimal)
    record("explained_by", kind, programs=count, objectives=len(answers) / count)
    assert 0.3 < np.mean(answers) < 0.9
    assert kind == "generic" or degenerate > count / 20


@pytest.mark.parametrize("name", ["i", "ii", "iii"])
@pytest.mark.parametrize("m", [1, 5])
def test_explained_by_agrees_with_solve_on_the_designs(name, m):
    programs = sio.paper.design(name, 25, 100, m=m, seed=2)
    data, truth = quietly(sio.paper.simulate, programs, np.ones(25), 5, seed=2)
    c = truth + np.random.default_rng(3).normal(0, 0.01, truth.shape)
    same = np.abs(programs.solve(c) - data.x).max(axis=1) < 1e-7
    assert data.explained_by(truth).all()
    assert 10 < same.sum() < 90
    assert np.array_equal(data.explained_by(c), same)


@pytest.mark.parametrize("kind", ["generic", "degenerate", "equality", "flow"])
def test_the_margin_is_the_distance_to_the_nearest_tie(kind):
    """Inside the cone, each rival vertex's half-space is a facet or lies beyond one."""
    rng, checked = np.random.default_rng(4), 0
    for _ in range(40):
        programs, c = random_program(rng, kind, 4), unit(rng.normal(size=4))
        x = programs.solve(c)[0]
        edges = x - vertices(programs, 0)
        if len(edges := edges[np.abs(edges).max(axis=1) > 1e-6]):
            margin = min(gain(programs, c, edge) for edge in unit(edges))
            data = decided(programs, x)
            assert data.explained_by(c, margin=margin - 1e-6)[0]
            assert not data.explained_by(c, margin=margin + 1e-6)[0]
            checked += 1
    assert checked > 10


@pytest.mark.parametrize("kind", KINDS)
def test_the_listed_facets_hold_what_the_cones_do(kind):
    rng, held = np.random.default_rng(KINDS.index(kind)), []
    for _ in range(6):
        programs, c = random_program(rng, kind, 5), rng.normal(size=(5, 5))
        x = programs.solve(c)
        cones = decided(programs, np.vstack([x, x[:2], (x[0] + x[1]) / 2]))._cones
        asked = np.array([7, 0, 2, 3, 5, 6])
        facets = cones.list_facets(asked, 1000)
        assert set(facets.owner) <= set(asked)
        assert not len(facets.unlisted)
        slacks = facets.slacks(cones.inside)
        assert np.all(slacks[facets.equality == 0] > 1e-9)
        assert slacks[facets.equality != 0] == pytest.approx(0, abs=1e-9)
        points = unit(np.vstack([c, rng.normal(size=(20, 5))]))
        for t in asked:
            inside = np.all(facets.normals[facets.owner == t] @ points.T > -1e-9, axis=0)
            assert inside.tolist() == cones.cone(t).contains(points).tolist()
            held += inside.tolist()
    assert 0 < np.mean(held) < 1


@pytest.mark.parametrize("kind", KINDS)
def test_evenness_agrees_with_an_lp_over_all_vertices(kind):
    rng, found = np.random.default_rng(KINDS.index(kind)), []
    for sign in (1, -1) * 6:
        programs = random_program(rng, kind, 4)
        (x,) = programs.solve(rng.normal(sign if programs.sense == "max" else -sign, 1, (1, 4)))
        # The unknowns are the sizes of the gains, and the least of them.
        losses = sign * (vertices(programs, 0) - x)
        rows = np.block([[losses, np.zeros((len(losses), 1))], [-np.eye(4), np.ones((4, 1))]])
        best = linprog(-np.eye(5)[4], rows, np.zeros(len(rows)), bounds=(0, 1))
        found.append(decided(programs, [x])._cones.evenness(0, sign))
        assert found[-1] == pytest.approx(-best.fun, abs=1e-6)
    assert np.ptp(found) > 0.3


def test_a_cone_with_too_many_facets_is_unlisted():
    programs = sio.LinearPrograms(A_eq=np.ones((1, 8)), b_eq=[[1], [4], [4]], bounds=(0, 1))
    cones = decided(programs, programs.solve(np.arange(8.0)))._cones
    facets = cones.list_facets(np.arange(3), 10)
    assert facets.owner.tolist() == [0] * 7
    assert facets.unlisted.tolist() == [1, 2]
    assert cones.list_facets(np.arange(0), 10).normals.shape == (0, 8)
