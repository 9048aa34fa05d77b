"""Inputs that inverse optimisation often gets wrong, each with its right result."""

import numpy as np
import pandas as pd
import pytest
from oracles import quietly, unit
from samples import BASKETS, TRIPS, frame

import siolib as sio
from helpers.formulas import vmf_log_density
from siolib import vmf

SQUARE = sio.LinearPrograms(bounds=(0, 1))
SIMPLEX = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])


def test_a_degenerate_vertex_has_its_whole_cone():
    data = quietly(
        sio.Decisions, sio.LinearPrograms([[1, 1, 1]], [1], bounds=(0, 1)), [[1, 0, 0]] * 3
    )
    assert data.explained_by([[3, 2, 1], [3, 1, 2], [2, 3, 1]]).tolist() == [True, True, False]


def test_the_corner_of_the_unit_square():
    data = sio.Decisions(SQUARE, [[1, 0]] * 5)
    c = [[1, -1], [1, 0], [0, -1], [1, 0.01], [-0.01, -1]]
    assert data.explained_by(c).tolist() == [True, True, True, False, False]
    assert data.explained_by(c, margin=1e-12).tolist() == [True, False, False, False, False]
    assert data.explained_by([3, -4], margin=0.6).all()
    assert not data.explained_by([3, -4], margin=0.61).any()
    with pytest.raises(sio.InputError, match="c is zero"):
        data.explained_by([0, 0])


def test_one_corner_gives_a_direction_inside_its_cone():
    fit = sio.fit_robust(sio.Decisions(SQUARE, [[1, 0]]), seed=0)
    assert fit.direction == pytest.approx(unit(np.array([1, -1])), abs=0.1)
    assert "Not identified" in fit.notes[0]


def learned(learner):
    def estimate(data):
        own = learner(2, sense=data.programs.sense)
        own.update(data)
        return own.direction

    return estimate


ESTIMATORS = {
    "posterior": lambda data: sio.fit_posterior(data, draws=100, seed=0).direction,
    "robust": lambda data: sio.fit_robust(data, seed=0).direction,
    "robust leader": learned(sio.online.RobustLeader),
    "leader": learned(sio.online.FollowTheLeader),
    "gradient": learned(sio.online.GradientDescent),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("sense", ["max", "min"])
def test_no_estimator_returns_zero_at_a_corner(estimator, sense):
    data = sio.Decisions(sio.LinearPrograms(bounds=(0, 1), sense=sense), [[1, 0]] * 30)
    c = quietly(ESTIMATORS[estimator], data)
    assert np.linalg.norm(c) > 0.5
    gain = c if sense == "max" else -c
    assert gain[0] >= -1e-9
    assert gain[1] <= 1e-9


def test_minimising_negates_the_direction(post):
    costs = sio.fit_posterior(sio.read_decisions(sio.example("shoppers"), sense="min"), seed=0)
    assert np.allclose(costs.direction, -post.direction)


@pytest.mark.parametrize("change", ["moved", "scaled up", "scaled down", "repeated"])
def test_the_cone_does_not_depend_on_how_it_is_written(change):
    rng = np.random.default_rng(5)
    programs = sio.paper.design("ii", 5, 200, m=2, seed=5)
    truth = rng.normal(0.5, 1, (200, 5))
    A, b, x = programs.A_ub, programs.b_ub, programs.solve(truth)
    scale = np.array([{"scaled up": 1e4, "scaled down": 1e-4}.get(change, 1), 1])
    rows = [0, 1, 0] if change == "repeated" else [0, 1]
    other = sio.LinearPrograms((A * scale[:, None])[:, rows], (b * scale)[:, rows], bounds=(0, 1))
    moved = x + (change == "moved") * rng.choice([-1e-7, 1e-7], x.shape)
    c = truth + rng.normal(0, 0.4, truth.shape)
    expected = sio.Decisions(programs, x).explained_by(c)
    assert 40 < expected.sum() < 160
    assert np.array_equal(sio.Decisions(other, moved).explained_by(c), expected)


@pytest.mark.parametrize("decimals", [3, 4])
@pytest.mark.parametrize(("name", "m"), [("i", 1), ("ii", 1), ("ii", 5)])
def test_rounded_quantities_return_to_their_vertices(name, m, decimals):
    exact, truth = sio.paper.simulate(
        sio.paper.design(name, 6, 200, m=m, seed=0), [1] * 6, 5, seed=0
    )
    data = sio.Decisions(exact.programs, exact.x.round(decimals), resolution=10.0**-decimals)
    clear = ~data.located.ambiguous
    assert clear.mean() > 0.98
    assert np.allclose(data.x[clear], exact.x[clear], atol=1e-9)
    assert data.explained_by(truth).all()
    assert name != "i" or "moved to a vertex, by at most" in data.notes[0]


def test_free_variables():
    A, b, x = [[-1, 0], [0, -2], [1, 1]], [2, 1, 5], [[-2, -0.5]]
    data = sio.Decisions(sio.LinearPrograms(A, b, bounds=(None, None)), x)
    assert data.explained_by([-1, -1])[0]
    with pytest.raises(sio.InputError, match="x >= 0"):
        sio.Decisions(sio.LinearPrograms(A, b), x)


@pytest.mark.parametrize(
    ("programs", "message"),
    [
        (sio.LinearPrograms([[[1, 1]], [[1, -1]]], [1]), "decision 1 is unbounded"),
        (sio.LinearPrograms([[1, 1]], [[1], [-1]]), "decision 1 is infeasible"),
        (sio.LinearPrograms([[1, -1], [-1, 1]], [[-1, 0]]), "decision 0 is infeasible"),
        (sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[[1], [3]], bounds=(0, 1)), "1 is infeasible"),
    ],
)
def test_a_program_without_an_optimum_says_why(programs, message):
    with pytest.raises(sio.InputError, match=message):
        programs.solve([1, 1])


MISTAKES = [
    (BASKETS.replace("0.333", "NaN"), r"'quantity' of decision 'mon', item 'café' \(line 3\)"),
    (BASKETS.replace("1200.5", "0.02"), r"decision 'tue' \(line 5\) break the budget.*'jam'"),
    (BASKETS.split("\n")[0], "no rows"),
    ("\n".join(BASKETS.split("\n")[:2]), "one item, 'tea'"),
    (BASKETS.replace("mon,jam", "mon,tea"), r"two rows for .*'tea' \(line 4\).* line 2"),
    (BASKETS.replace("2.25,2.5", "2.25,3"), "'budget': 2.5 in line 2 and 3.0 in line 4"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_in_a_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text, "utf-8")
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(tmp_path / "table.csv")


def test_a_decision_off_its_vertices_is_named_by_the_fit():
    data = sio.Decisions(SIMPLEX, [[1, 0], [0.5, 0.5]])
    with pytest.raises(
        sio.InputError, match=r"decision 1 are not at a vertex.*resolution=.*noise="
    ):
        sio.fit_posterior(data)


def test_a_decision_off_its_vertices_is_reported_and_the_fit_goes_on():
    programs = sio.paper.design("i", 5, 300, seed=0)
    data = sio.Decisions(programs, programs.solve([3, 2, 2.6, -1, 1.7]))
    x = data.x * np.where(np.arange(300) == 7, 0.5, 1)[:, None]
    with pytest.warns(sio.SiolibWarning, match="Not at a vertex.*decision 7"):
        fit = sio.fit_robust(sio.Decisions(data.programs, x), seed=0)
    assert np.flatnonzero(~fit.explained).tolist() == [7]


def test_price_rows_given_as_one_matrix_point_to_budget():
    prices, budgets = np.array([[1, 2.0], [4, 1], [2, 2]]), np.ones(3)
    x = sio.LinearPrograms.budget(prices, budgets).solve([1, 1.1])
    with pytest.raises(sio.InputError, match=r"LinearPrograms\.budget"):
        sio.Decisions(sio.LinearPrograms(prices, budgets), x)
    with pytest.raises(sio.InputError, match=r"LinearPrograms\.budget"):
        sio.LinearPrograms(prices, budgets[:, None])


@pytest.mark.parametrize(
    "bounds",
    [[(0, 1), (0, 2)], ((0, 1), (0, 2)), [(0, 1), (0, 2), (0, None)], np.array([[0, 1], [0, 2]])],
)
def test_scipy_s_pairs_are_never_read_as_lower_and_upper(bounds):
    with pytest.raises(sio.InputError, match="list of pairs"):
        sio.LinearPrograms(bounds=bounds)


def test_metered_dispatch_has_its_true_active_constraints():
    rng = np.random.default_rng(1)
    floor, capacity = np.array([10.4, 20.3, 0, 5.6]), np.array([100.3, 80.7, 60.2, 120.4])
    demand = rng.uniform(50, 340, (300, 1))
    programs = sio.LinearPrograms(
        A_eq=[[1] * 4], b_eq=demand, bounds=(floor, capacity), sense="min"
    )
    exact, costs = sio.paper.simulate(programs, [1, 2, 3, 4], 30, seed=1)
    with pytest.raises(sio.InputError, match="resolution="):
        sio.Decisions(programs, exact.x.round())
    data = sio.Decisions(programs, exact.x.round(), resolution=1)
    clear = ~data.located.ambiguous
    assert clear.mean() > 0.95
    assert np.array_equal(data.located.active[clear], exact.located.active[clear])
    assert data.explained_by(costs).all()


def test_a_price_beside_single_choices_is_an_attribute():
    table = frame(TRIPS).head(2).rename(columns={"feature_minutes": "price"})
    assert sio.read_decisions(table).feature_names == ["price"]


@pytest.mark.parametrize("upper", [1, np.inf])
def test_whole_quantities_that_leave_the_budget_slack_warn(upper):
    table = {"item": [*"abc"], "quantity": [1, 1, 0], "price": [2, 3, 4], "budget": 6}
    with pytest.warns(sio.SiolibWarning, match="a column 'integer'"):
        sio.read_decisions(pd.DataFrame(table).assign(decision=1, upper=upper))


def test_a_knapsack_warns_and_a_count_does_not():
    with pytest.warns(sio.SiolibWarning, match="Integer programs are not modelled"):
        sio.Decisions(sio.LinearPrograms.budget([2, 3, 4], 6, upper=1), [[1, 1, 0]])
    assert not sio.Decisions(sio.LinearPrograms.budget([1, 1, 1], 2, upper=1), [[1, 0, 0]]).notes


def test_the_hint_for_a_wide_table_works():
    wide = pd.DataFrame({"price.a": [1, 2], "price.b": [3, 4], "picked": ["b", "a"]})
    with pytest.raises(sio.InputError, match=r"If it is wide.*choice="):
        sio.read_decisions(wide)
    data = sio.read_decisions(wide, choice="picked")
    assert data.x.tolist() == [[0, 1], [1, 0]]


def test_an_item_never_chosen_is_not_identified():
    programs = sio.paper.design("i", 3, 60, seed=0)
    c = np.random.default_rng(0).normal([1, 1, -9], 0.7, (60, 3))
    data = sio.Decisions(programs, programs.solve(c), items=["a", "b", "c"])
    with pytest.warns(sio.SiolibWarning) as caught:
        table = sio.fit_posterior(data, family="vmf", kappa_bounds=(1, 10), seed=0).summary()
    assert any("Never chosen: 'c'" in str(warning.message) for warning in caught)
    assert table["caveat"].iloc[:3].tolist() == ["", "", "not identified: bounded only from above"]


@pytest.mark.parametrize(("count", "fact"), [(1, "only one decision"), (20, "decisions are alike")])
def test_one_outcome_identifies_only_its_cone(count, fact):
    data = sio.Decisions(SQUARE, [[1, 0]] * count)
    post = quietly(sio.fit_posterior, data, draws=100, seed=0)
    assert any(fact in note for note in post.notes)
    assert post.summary()["caveat"].str.startswith("not identified").all()
    assert post.direction[0] > 0 > post.direction[1]
    assert np.linalg.norm(post.direction) == pytest.approx(1)


def test_an_even_split_has_no_majority():
    data = sio.Decisions(SIMPLEX, [[1, 0], [0, 1]] * 10)
    with pytest.warns(sio.SiolibWarning) as caught:
        fit = sio.fit_robust(data, seed=0)
    assert "No majority exists" in str(caught[0].message)
    assert (fit.delta, np.abs(fit.direction).tolist()) == (0.5, pytest.approx([0.5**0.5] * 2))


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kappa", [0.0, 800.0, 1e10])
def test_extreme_parameters_give_finite_draws_and_densities(n, sign, kappa):
    mu = sign * np.eye(n)[0]
    c = vmf.sample(np.random.default_rng(0), mu, kappa, 4000)
    assert np.allclose(np.linalg.norm(c, axis=1), 1)
    assert np.isfinite(vmf_log_density(c, mu, kappa)).all()
    spread = (n - 1) / (kappa or n)
    assert np.sum(c[:, 1:] ** 2, axis=1).mean() == pytest.approx(spread, rel=0.1)
