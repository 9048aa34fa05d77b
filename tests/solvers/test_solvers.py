"""Each method of solving, against scipy's HiGHS."""

import numpy as np
import pytest
from oracles import KINDS, gain, highs_gain, quietly, random_program, unit
from scipy.optimize import linprog

import siolib as sio
from siolib.problems import polyhedra


@pytest.fixture
def no_highs(monkeypatch):
    monkeypatch.setattr(polyhedra, "Highs", lambda *_: pytest.fail("HiGHS was called"))


@pytest.mark.parametrize("method", ["simplex", "HiGHS"])
@pytest.mark.parametrize("kind", KINDS)
def test_solve_reaches_the_optimal_value(kind, method, request, monkeypatch):
    if method == "HiGHS":
        monkeypatch.setattr(polyhedra, "MOST_ENTRIES", 0)
    else:
        request.getfixturevalue("no_highs")
    rng = np.random.default_rng(0)
    for _ in range(30):
        programs, c = random_program(rng, kind, 5), rng.normal(size=5)
        assert gain(programs, c, programs.solve(c)[0]) == pytest.approx(highs_gain(programs, c))


@pytest.mark.parametrize("sense", ["max", "min"])
@pytest.mark.parametrize("row", ["ub", "eq"])
def test_the_greedy_rule_agrees_with_highs(row, sense):
    rng = np.random.default_rng(1)
    prices, lower = rng.uniform(0.5, 3, (150, 1, 6)), rng.integers(-1, 2, (150, 6))
    upper = lower + rng.choice([0, 1, 2, np.inf], (150, 6))
    amount = np.sum(prices[:, 0] * np.minimum(upper, lower + rng.random((150, 6))), axis=1)
    rows = {f"A_{row}": prices, f"b_{row}": amount[:, None]}
    programs = sio.LinearPrograms(**rows, bounds=(lower, upper), sense=sense)
    c = rng.normal(size=(150, 6))
    x = sio.Decisions(programs, programs.solve(c)).x  # which checks feasibility
    for t in range(150):
        assert gain(programs, c[t], x[t]) == pytest.approx(highs_gain(programs, c[t], t))


@pytest.mark.parametrize("kind", ["generic", "degenerate", "wide"])
def test_the_compiled_simplex_method_agrees_with_highs(kind, no_highs):
    rng, T, m, n = np.random.default_rng(3), 150, 6, 12
    A, b, lower = rng.normal(size=(T, m, n)), rng.uniform(0, 3, (T, m)), np.zeros(n)
    A, upper = np.where(np.abs(A) < 0.05, 0, A), rng.integers(0, 4, (T, n))
    if kind == "degenerate":
        A, b = A.round(), np.where(b < 2.8, b.round(), np.inf)
    elif kind == "wide":
        scale = 10.0 ** rng.integers(-5, 6, (T, m))
        A, lower = A * scale[..., None], rng.normal(size=n)
        b, upper = b * scale + A @ lower, lower + upper + 0.5
    programs = sio.LinearPrograms(A, b, bounds=(lower, upper))
    c = unit(rng.normal(size=(T, n)).round(1))
    x = programs.solve(c)
    assert sio.Decisions(programs, x).located.is_vertex.all()
    off = sio.LinearPrograms(A, np.minimum(b, 1e9), bounds=(lower, upper))
    assert np.sum(c * x, axis=1) == pytest.approx([highs_gain(off, c[t], t) for t in range(T)])


def test_tiny_units_beside_an_item_that_is_not_on_offer():
    s = 1e-9
    programs = sio.LinearPrograms([[1, 0, 1]], [s / 2], [[1, 1, 1]], [s], bounds=(0, [s, s, 0]))
    assert programs.solve([2, 1, 1])[0] / s == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("whole", [False, True], ids=["generic", "degenerate"])
def test_programs_of_every_outcome_agree_with_highs(whole):
    """Free items, floors, equalities, and programs that are infeasible or unbounded."""
    rng, outcomes = np.random.default_rng(4), []
    for _ in range(300):
        n, m, e = rng.integers([2, 1, 0], [8, 7, 4])
        A, b, E, d, c = (rng.normal(size=size) for size in ((m, n), m, (e, n), e, n))
        if whole:
            A, b, E, d = A.round(), b.round(), E.round(), d.round()
        lower, upper = rng.choice([-np.inf, -1, 0], n), rng.choice([0, 2, np.inf], n)
        bounds = np.column_stack([lower, upper])
        feasible = linprog(0 * c, A, b, E, d, bounds=bounds).success
        best = linprog(-c, A, b, E, d, bounds=bounds)
        programs = sio.LinearPrograms(A, b, E, d, bounds=(lower, upper))
        outcomes.append("solved" if best.success else "unbounded" if feasible else "infeasible")
        if best.success:
            x = quietly(sio.Decisions, programs, programs.solve(c)).x  # which checks feasibility
            assert x[0] @ c == pytest.approx(-best.fun, abs=1e-7)
        else:
            with pytest.raises(sio.InputError, match=outcomes[-1]):
                programs.solve(c)
    assert min(map(outcomes.count, ["solved", "unbounded", "infeasible"])) > 20


def test_one_program_and_many_take_the_same_route(no_highs):
    rows = np.vstack([np.kron(np.eye(4), np.ones(4)), np.kron(np.ones(4), np.eye(4))])
    programs = sio.LinearPrograms(A_eq=rows, b_eq=np.ones(8))
    c = np.random.default_rng(0).normal(size=(200, 16))
    x = programs.solve(c)
    assert np.array_equal(x, programs.problem.optima(c, 0))
    assert np.isin(x, (0, 1)).all()


def test_only_the_badly_scaled_programs_of_a_batch_go_to_highs(monkeypatch):
    places, highs = [], polyhedra.Highs
    monkeypatch.setattr(polyhedra, "Highs", lambda one, at: places.append(at) or highs(one, at))
    A = np.tile([[1.0, 2], [2, 1]], (3, 1, 1))
    A[1, :, 1] *= 1e-9
    x = sio.LinearPrograms(A, [3, 3]).solve([[1, 1], [1, 1e-9], [1, 1]])
    assert x == pytest.approx(np.array([[1, 1], [1, 1e9], [1, 1]]))
    assert places == ["decision 1"]
