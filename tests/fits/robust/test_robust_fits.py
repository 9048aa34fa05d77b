"""`fit_robust` and `RobustLeader` on cones that only a solver knows, against brute force."""

from itertools import product

import numpy as np
import pytest
from oracles import quietly
from scipy.optimize import linprog

import siolib as sio

TRUTH = np.array([3.0, 2.0, 1.3, -0.5])


def listed(prices, budgets, most=1):
    """Each problem's feasible points."""
    points = np.array(list(product(range(most + 1), repeat=prices.shape[1])), dtype=float)
    return [points[points @ own <= budget] for own, budget in zip(prices, budgets, strict=True)]


def best(c, points):
    return points[(points @ c).argmax()]


def knapsacks(how, T, n=4, most=1, seed=0):
    rng = np.random.default_rng(seed)
    prices, budgets = rng.uniform(1, 2, (T, n)), rng.uniform(2, n * most + 1, T)
    sets = listed(prices, budgets, most)
    if how == "solver":
        return sio.SolverPrograms(best, sets, items=list("abcd")[:n]), sets
    return sio.LinearPrograms.budget(prices, budgets, most, integrality=1), sets


def corrupted(sets, c, share, seed=1):
    rng = np.random.default_rng(seed)
    others = rng.standard_normal((len(sets), len(c)))
    objectives = np.where(rng.random((len(sets), 1)) < share, others, c)
    return np.array(list(map(best, objectives, sets)))


def walls(x, points):
    return (x - points)[np.any(points != x, axis=1)]


def only_optimum(objectives, x, sets):
    """(T, ...) Does each decision beat every other feasible point?"""
    leads = (walls(own, points) @ objectives.T for own, points in zip(x, sets, strict=True))
    return np.array([np.all(lead > 1e-9, axis=0) for lead in leads])


STATED = pytest.mark.parametrize("how", ["integrality", "solver"])


@STATED
@pytest.mark.parametrize("most", [1, 2])
def test_the_fit_explains_what_it_says_and_no_fewer_than_the_truth(how, most):
    programs, sets = knapsacks(how, 80, most=most)
    x = corrupted(sets, TRUTH, 0.2)
    fit = sio.fit_robust(sio.Decisions(programs, x), seed=0)
    assert fit.explained.tolist() == only_optimum(fit.direction, x, sets).tolist()
    assert only_optimum(TRUTH, x, sets).sum() <= fit.explained.sum() < 75
    # The last item is never worth taking, so only its sign shows.
    assert fit.direction[:3] / fit.direction[0] == pytest.approx(TRUTH[:3] / TRUTH[0], abs=0.2)
    assert fit.direction[3] < 0


@STATED
@pytest.mark.parametrize("seed", range(3))
def test_no_objective_on_a_fine_grid_explains_more(how, seed):
    programs, sets = knapsacks(how, 25, n=3, most=3, seed=seed)
    x = corrupted(sets, TRUTH[:3], 0.7, seed)
    grid = np.random.default_rng(0).standard_normal((20_000, 3))
    fit = quietly(sio.fit_robust, sio.Decisions(programs, x), seed=0)
    most = only_optimum(grid, x, sets).sum(axis=0).max()
    assert only_optimum(fit.direction, x, sets).sum() == fit.explained.sum() >= most


@STATED
def test_the_ranges_hold_every_objective_that_explains_the_same(how):
    programs, sets = knapsacks(how, 40, most=2)
    x = corrupted(sets, np.abs(TRUTH), 0)
    fit = sio.fit_robust(sio.Decisions(programs, x), seed=0)
    table, rows = fit.summary(), np.vstack(list(map(walls, x, sets)))
    held = table["lower"] == table["upper"]
    bounds = [
        (c, c) if fixed else (None, None) for c, fixed in zip(fit.direction, held, strict=True)
    ]
    for i, axis in enumerate(np.eye(4)):
        low, high = (linprog(s * axis, -rows, 0 * rows[:, 0], bounds=bounds).x[i] for s in (1, -1))
        assert table[["lower", "upper"]].iloc[i].tolist() == pytest.approx([low, high], abs=1e-6)


def test_a_divisible_item_beside_whole_ones_is_fitted_through_highs():
    rng, c = np.random.default_rng(0), TRUTH[:3]
    prices, budgets = rng.uniform(1, 3, (12, 3)), rng.uniform(2, 5, 12)
    sets = []
    for price, budget, points in zip(prices, budgets, listed(prices, budgets), strict=True):
        without = points[points[:, 2] == 0]
        most = np.minimum((budget - without @ price) / price[2], 1)
        sets.append(np.vstack([without, without + np.outer(most, [0, 0, 1])]))
    x = corrupted(sets, c, 0.3)
    programs = sio.LinearPrograms.budget(prices, budgets, 1, integrality=[1, 1, 0])
    fit = quietly(sio.fit_robust, sio.Decisions(programs, x), seed=0)
    assert fit.explained.tolist() == only_optimum(fit.direction, x, sets).tolist()
    assert only_optimum(c, x, sets).sum() <= fit.explained.sum() < 12


def test_costs_are_learnt_from_a_solver_that_minimises():
    _, sets = knapsacks("solver", 60)
    x = corrupted(sets, TRUTH, 0.1)
    programs = sio.SolverPrograms(lambda c, points: best(-c, points), sets, sense="min")
    fit = sio.fit_robust(sio.Decisions(programs, x), seed=0)
    assert fit.explained.tolist() == only_optimum(-fit.direction, x, sets).tolist()
    assert fit.explained.sum() >= only_optimum(TRUTH, x, sets).sum()


def test_a_tie_explains_neither_decision():
    """On the closed cones, equal values would explain all."""
    programs = sio.LinearPrograms.budget([1, 1], 1.5, 1, integrality=1)
    fit = quietly(sio.fit_robust, sio.Decisions(programs, [[1, 0]] * 6 + [[0, 1]] * 4), seed=0)
    assert fit.explained.tolist() == [True] * 6 + [False] * 4


def test_forced_decisions_are_explained_and_those_inside_the_hull_are_not():
    programs = sio.LinearPrograms.budget([1, 1], [0.5, 3.5, 3.5, 2.5, 3.5], integrality=1)
    data = sio.Decisions(programs, [[0, 0], [3, 0], [3, 0], [2, 0], [1, 1]])
    with pytest.warns(sio.SiolibWarning) as caught:
        fit = sio.fit_robust(data, seed=0)
    assert any("Not at a vertex" in str(warning.message) for warning in caught)
    assert fit.explained.tolist() == [True, True, True, True, False]
    assert fit.delta == 0.25
    with pytest.raises(sio.InputError, match="reveal nothing"):
        sio.fit_robust(data[:1])


def test_what_a_solver_never_trades_is_not_identified():
    """Two of four are always chosen, so a constant added to all values changes nothing."""
    pairs = np.array([p for p in product([0.0, 1.0], repeat=4) if sum(p) == 2])
    sets = [np.delete(pairs, [t % 6, t // 6 % 6], axis=0) for t in range(72)]
    x = corrupted(sets, TRUTH, 0.1)
    fit = sio.fit_robust(sio.Decisions(sio.SolverPrograms(best, sets), x), seed=0)
    assert fit.direction.sum() == pytest.approx(0, abs=1e-9)
    assert fit.explained.sum() >= only_optimum(TRUTH, x, sets).sum()


@STATED
def test_the_online_learner_ends_near_the_truth(how):
    programs, sets = knapsacks(how, 70)
    x = corrupted(sets, TRUTH, 0.1)
    directions = sio.online.RobustLeader(4).replay(sio.Decisions(programs, x))
    first, last = only_optimum(directions[[0, -1]], x, sets).sum(axis=0)
    assert last >= 0.95 * only_optimum(TRUTH, x, sets).sum() > first


@STATED
def test_the_papers_leader_needs_linear_programs(how):
    programs, sets = knapsacks(how, 5)
    with pytest.raises(sio.InputError, match="needs linear programs"):
        sio.online.FollowTheLeader(4).update(sio.Decisions(programs, corrupted(sets, TRUTH, 0)))
