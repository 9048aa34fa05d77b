"""Each method of solving, against scipy's HiGHS."""

import numpy as np
import pytest
from oracles import KINDS, gain, highs_gain, random_program, unit

import siolib as sio
from siolib.solvers.simplex import solve_from_the_floor


@pytest.mark.parametrize("kind", KINDS)
def test_solve_reaches_the_optimal_value(kind):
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
def test_the_compiled_simplex_method_agrees_with_highs(kind):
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
    x = solve_from_the_floor(programs.problem.dense, c)
    assert sio.Decisions(programs, x).located.is_vertex.all()
    off = sio.LinearPrograms(A, np.minimum(b, 1e9), bounds=(lower, upper))
    assert np.sum(c * x, axis=1) == pytest.approx([highs_gain(off, c[t], t) for t in range(T)])


def test_tiny_units_beside_an_item_that_is_not_on_offer():
    s = 1e-9
    programs = sio.LinearPrograms([[1, 0, 1]], [s / 2], [[1, 1, 1]], [s], bounds=(0, [s, s, 0]))
    assert programs.solve([2, 1, 1])[0] / s == pytest.approx([0.5, 0.5, 0])
