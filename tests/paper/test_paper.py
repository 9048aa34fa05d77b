import numpy as np
import pytest
from oracles import quietly, unit

import siolib as sio
from helpers.formulas import margin_objective

C = np.array([3, 2, 2.5, -1])


def test_the_designs_have_the_printed_laws():
    first, second, third = (
        sio.paper.design(name, 4, 3000, m=2, seed=0) for name in ("i", "ii", "iii")
    )
    assert np.quantile(first.A_ub, [0, 0.5, 1]) == pytest.approx([1, 1.5, 2], abs=0.02)
    assert np.quantile(first.b_ub, [0, 0.5, 1]) == pytest.approx([1, 2.5, 4], abs=0.06)
    assert (set(second.A_ub.ravel()), set(third.A_ub.ravel())) == ({1, 2}, {1})
    assert set(second.b_ub.ravel()) == set(third.b_ub.ravel()) == {1, 2, 3, 4}


def test_a_design_s_whole_decisions_are_not_taken_for_knapsacks():
    """Only one item is wanted, so budgets are left over."""
    programs = sio.paper.design("i", 10, 30, seed=0)
    data = sio.Decisions(programs, programs.solve([2] + [-1] * 9))
    assert np.array_equal(data.x, data.x.round())
    assert quietly(sio.fit_robust, data, seed=0).explained.all()


@pytest.mark.parametrize(
    ("corruption", "mean"), [("sphere", 0), ("simplex", 0.4), ([1, 1, 1, 1], 0.5)]
)
def test_corruption(corruption, mean):
    programs = sio.paper.design("i", 4, 3000, seed=0)
    data, hidden = sio.paper.corrupt(programs, C, 0.3, corruption=corruption, seed=0)
    corrupted = ~np.isclose(hidden, unit(C)).all(axis=1)
    assert corrupted.mean() == pytest.approx(0.3, abs=0.03)
    assert hidden[corrupted].mean() == pytest.approx(mean, abs=0.03)
    assert data.explained_by(hidden).all()


@pytest.mark.parametrize("name", ["i", "ii", "iii"])
def test_the_margin_objective_counts_what_explained_by_does(name):
    data, _ = sio.paper.corrupt(sio.paper.design(name, 4, 100, m=2, seed=1), C, 0.3, seed=1)
    objectives, gammas = [C, [0, 0, 0, -1], [1, 2, 3, 4]], [-0.1, 0, 1e-3, 0.1]
    expected = [[data.explained_by(c, gamma).sum() for gamma in gammas] for c in objectives]
    assert margin_objective(data, objectives, gammas).tolist() == expected
    assert margin_objective(data, C, 0.1) == expected[0][3]
    assert expected[1][1] > expected[0][1] > expected[1][2]  # ties win, until there is a margin


def test_algorithm_4_comes_near_the_optimum_for_few_items():
    data, _ = sio.paper.corrupt(sio.paper.design("i", 4, 300, seed=2), C, 0.1, seed=2)
    found = margin_objective(data, [sio.paper.algorithm4(data, seed=s) for s in range(100)], 1e-3)
    shares = found / margin_objective(data, C, 1e-3)
    assert shares.mean() > 0.95 - 3 * shares.std() / 10
    assert shares.std() < 0.04
    assert shares.max() > 0.98
    with pytest.raises(sio.InputError, match="cooling"):
        sio.paper.algorithm4(data, cooling=1)
