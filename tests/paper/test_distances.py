"""Distances between laws, against sums over even points of the circle and the sphere."""

import numpy as np
import pytest
from oracles import even_points, vertices

import siolib as sio
from helpers.formulas import kl_divergence
from siolib.paper import total_variation

P, Q = np.array([3.0, 2.0, -1.0]), np.array([2.0, 3.5, 0.5])


def masses(laws, points):
    """The probability of each point under an equal mixture of the laws."""
    density = np.exp(np.atleast_2d(laws) @ points.T)
    return np.mean(density / density.sum(axis=1, keepdims=True), axis=0)


def by_quadrature(programs, first, second):
    points = even_points(np.shape(first)[-1], 40_000)
    excess = masses(first, points) - masses(second, points)
    sign = 1 if programs.sense == "max" else -1
    best = (np.argmax(sign * points @ vertices(programs, t).T, 1) for t in range(len(programs)))
    return np.mean([np.abs(np.bincount(vertex, excess)).sum() / 2 for vertex in best])


@pytest.mark.parametrize("name", ["i", "ii", "iii"])
@pytest.mark.parametrize("n", [2, 3])
def test_the_designs_match_quadrature(name, n):
    programs = sio.paper.design(name, n, 6, seed=0)
    found = total_variation(programs, P[:n], Q[:n], draws=10_000, seed=0)
    assert found.value == pytest.approx(by_quadrature(programs, P[:n], Q[:n]), abs=0.005)


@pytest.mark.parametrize(
    ("first", "second"),
    [(P, P + 1e-6 * Q), (P, -P), (P, 0 * P), ([P, -Q], Q), ([P, Q], [P, -P, 2 * Q])],
    ids=["near", "far", "uniform", "mixture", "two mixtures"],
)
def test_laws_of_every_kind_match_quadrature(first, second):
    programs = sio.paper.design("i", 3, 4, seed=1)
    found = total_variation(programs, first, second, draws=10_000, seed=0)
    assert found.value == pytest.approx(by_quadrature(programs, first, second), rel=0.03)


def test_costs_are_in_the_programs_own_sense():
    parts = {"A_ub": [[1, 2, 1], [-1, -1, -3]], "b_ub": [2.5, -0.5], "bounds": (0, 1)}
    costs, values = (sio.LinearPrograms(**parts, sense=sense) for sense in ("min", "max"))
    first, second = [3, 3, 3], [3, 1, 4]
    found = total_variation(costs, first, second, draws=5000, seed=0)
    assert abs(found.value - by_quadrature(costs, first, second)) < 4 * found.se
    assert abs(found.value - by_quadrature(values, first, second)) > 8 * found.se


def test_it_measures_decisions_and_not_objectives():
    program, mirrored = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1]), ([3, 2], [-2, -3])
    points = even_points(2, 4000)
    assert np.abs(masses(mirrored[0], points) - masses(mirrored[1], points)).sum() / 2 > 0.9
    assert total_variation(program, *mirrored, draws=20_000, seed=0).value < 0.03
    assert total_variation(program, mirrored[0], mirrored[0], seed=0) == (0, 0, 0, 0)


def test_few_draws_bracket_the_distance_where_frequencies_overshoot():
    program, near, rng = sio.paper.design("i", 3, 1, seed=2), P + 0.05 * Q, np.random.default_rng(0)
    exact = by_quadrature(program, P, near)
    few, more = (total_variation(program[[0] * 1000], P, near, draws=k, seed=0) for k in (10, 300))
    assert few.lower + 4 * few.se < exact < few.upper - 4 * few.se
    assert more.upper - more.lower < (few.upper - few.lower) / 5
    assert more.value == pytest.approx(exact, rel=0.05)

    # The control: two samples' frequencies, from as many draws, are far from passing that check.
    points = even_points(3, 4000)
    best = np.argmax(points @ vertices(program, 0).T, axis=1)
    p, q = (rng.multinomial(300, np.bincount(best, masses(law, points)), 100) for law in (P, near))
    assert np.mean(np.abs(p - q).sum(axis=1) / 600) > 2 * exact


@pytest.mark.parametrize("count", [1, 10])
def test_the_standard_error_is_the_spread_over_repeats(count):
    rng = np.random.default_rng(0)
    designs = [sio.paper.design("i", 3, count, seed=rng if count > 1 else 0) for _ in range(60)]
    found = np.array([total_variation(each, P, Q, draws=500, seed=rng) for each in designs])
    assert found[:, 1].mean() == pytest.approx(found[:, 0].std(), rel=0.3)


def test_a_seed_fixes_the_estimate():
    box = sio.LinearPrograms(bounds=(0, 1))
    one, again, other = (total_variation(box, P, Q, seed=seed) for seed in (0, 0, 1))
    assert one == again != other


@pytest.mark.parametrize("n", [2, 3])
def test_the_divergence_matches_quadrature(n):
    laws, points = np.array([P, Q, 0 * P, 5 * Q])[:, :n], even_points(n, 40_000)
    mass = np.array([masses(law, points) for law in laws])
    exact = np.sum(mass[:, None] * np.log(mass[:, None] / mass), axis=-1)
    assert kl_divergence(laws[:, None], laws) == pytest.approx(exact, rel=1e-4, abs=1e-12)
    assert kl_divergence(laws, laws[:, None]) != pytest.approx(exact, rel=0.1)
    assert kl_divergence(laws[0], laws[1]) == pytest.approx(exact[0, 1], rel=1e-4)


def test_the_divergence_in_many_dimensions_is_nearly_gaussian():
    first, second = 3 * np.eye(1000)[:2]
    assert kl_divergence(first, second) == pytest.approx(18 / 2000, rel=1e-4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"programs": [[1, 1, 1]]}, "Expected LinearPrograms or Decisions, not list"),
        ({"programs": sio.paper.design("i", 3, 2, seed=0)[:0]}, "no programs"),
        ({"programs": sio.paper.design("i", 4, 2, seed=0)}, "3 items, but the programs have 4"),
        ({"programs": sio.LinearPrograms([[1, -1, 0]], [1])}, "unbounded"),
        ({"first": 5.0}, "first must hold κμ"),
        ({"first": np.empty((0, 3))}, "first must hold κμ"),
        ({"first": np.ones((2, 2, 3))}, r"\(n,\) or \(K, n\)"),
        ({"second": [1, np.nan, 0]}, "second must be finite"),
        ({"second": [1, 2]}, "first has 3 items, but second has 2"),
        ({"second": "abc"}, "second must be a rectangular array"),
        ({"draws": 1}, "draws must be a whole number, 2 or more"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_named(changes, cause):
    arguments = {"programs": sio.paper.design("i", 3, 2, seed=0), "first": P, "second": Q}
    with pytest.raises(sio.InputError, match=cause):
        total_variation(**(arguments | changes))


def test_laws_that_do_not_pair_up_are_refused():
    with pytest.raises(sio.InputError, match="do not pair up"):
        kl_divergence(np.ones((2, 3)), np.ones((4, 3)))
