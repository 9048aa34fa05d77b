"""Sparse, degenerate and badly scaled programs, against scipy's HiGHS."""

import numpy as np
import pytest
from oracles import highs_gain, quietly, unit
from scipy.optimize import linprog

import siolib as sio
from siolib.cones.cone import Cone
from siolib.cones.packing import pack
from siolib.data.identification import UNBOUNDED, Identification
from siolib.data.null_space import find_null_space
from siolib.hidden.generators import InCones
from siolib.solvers.matrices import scaled


def refinery(rng, n, orders, idle, upper=None):
    """Balances and capacities of four entries each. They hold at a plan with some `idle` items."""
    m = 3 * n // 4
    A = (rng.random((m, n)) < 4 / n) * 10 ** rng.uniform(-orders / 2, orders / 2, (m, n))
    E = A[: m // 2] * rng.choice([-1, 1], n)
    A = A[m // 2 :]
    plan = rng.uniform(1, 4, n) * (rng.random(n) >= idle)
    return sio.LinearPrograms(A, 1.3 * A @ plan, E, E @ plan, bounds=(0, upper), sense="min")


@pytest.mark.parametrize(("orders", "idle"), [(2, 0.7), (4, 0.3), (5, 0.0)])
def test_cones_hold_the_objectives_under_which_a_decision_is_optimal(orders, idle):
    rng = np.random.default_rng(0)
    answers = []
    for n in 40, 80, 120, 160:
        programs = refinery(rng, n, orders, idle)
        cost = rng.uniform(1, 2, n)
        x = programs.solve(cost)
        cone = quietly(sio.Decisions, programs, x)._cones.cone(0)
        assert cone.is_solid
        for spread in 0, 0.01, 0.1, 1, 3:
            c = cost * rng.lognormal(0, spread, n)
            best = -highs_gain(programs, c)
            assert c @ programs.solve(c)[0] == pytest.approx(best, rel=1e-5)
            excess = c @ x[0] / best - 1
            if not 1e-12 < excess < 1e-4:
                answers.append(cone.contains(-unit(c)[None])[0])
                assert answers[-1] == (excess < 1e-4)
    assert 0.2 < np.mean(answers) < 0.9


@pytest.mark.parametrize("upper", [None, 10])
def test_the_account_finds_what_is_open_and_whether_the_program_is_bounded(upper):
    rng = np.random.default_rng(1)
    programs = refinery(rng, 150, 4, 0.3, upper)
    data = quietly(sio.Decisions, programs, programs.solve(rng.uniform(1, 2, (12, 150))))
    account = Identification(data, find_null_space(data))
    rows = programs.A_ub[0], programs.b_ub[0], programs.A_eq[0], programs.b_eq[0]
    is_bounded = linprog(-np.ones(150), *rows, bounds=(0, upper)).success
    notes = [finding.note for finding in account.findings(np.arange(150))]
    assert (UNBOUNDED not in notes) == is_bounded == bool(upper)

    # Some items are never used, so there is a way, and it must leave each decision optimal.
    way = account.recession_directions.way
    assert abs(way).max() > 0.5
    if upper:
        assert data.x @ way == pytest.approx(highs_gain(programs, -way), abs=1e-3)


def test_a_posterior_of_such_a_program():
    rng = np.random.default_rng(2)
    programs = refinery(rng, 210, 4, 0.3)
    cost = rng.uniform(1, 2, 210)
    data = quietly(sio.Decisions, programs, programs.solve(cost * rng.lognormal(0, 0.1, (5, 210))))
    post = quietly(sio.fit_posterior, data, chains=1, draws=20, seed=0, progress=False)
    assert post.family == "vmf"
    assert np.linalg.norm(post.direction) == pytest.approx(1)
    never = ~np.any(data.x > 1e-9, axis=0)
    assert post.summary()["caveat"][:210][never].str.startswith("not identified").all()


def test_the_default_refuses_it_only_where_the_decisions_show_unequal_coefficients():
    rng = np.random.default_rng(2)
    own, units = refinery(rng, 210, 2, 0.3), 10 ** rng.uniform(-1.5, 1.5, 210)
    rows = scaled(own.A_ub, 1, units), own.b_ub, scaled(own.A_eq, 1, units), own.b_eq
    programs = sio.LinearPrograms(*rows, sense="min")
    data = quietly(sio.Decisions, programs, programs.solve(units * rng.uniform(1, 2, (5, 210))))
    with pytest.raises(sio.InputError, match=r"unequal units.*Rescale"):
        sio.fit_posterior(data)


def test_a_robust_fit_of_such_a_program():
    rng = np.random.default_rng(3)
    programs = refinery(rng, 120, 5, 0.2)
    costs = np.vstack([np.tile(rng.uniform(1, 2, 120), (12, 1)), rng.uniform(0.1, 3, (4, 120))])
    data = quietly(sio.Decisions, programs, programs.solve(costs))
    fit = quietly(sio.fit_robust, data, seed=0)
    assert fit.explained[:12].all()
    assert fit.predict(programs).mean[0] == pytest.approx(data.x[0], abs=1e-4)


def test_objectives_cross_a_cone_whose_rays_nearly_cancel():
    """The cone is nearly the half-space z > 0, so a normal law well inside it is hardly cut."""
    rays = np.array([[1, 0, 1e-3], [-1, 0, 1e-3], [0, 1, 1e-3], [0, -1, 1e-3]])
    cones = pack([(Cone(rays, rays[:0], np.arange(0)), np.arange(500))], 500)
    hidden = InCones(cones, np.random.default_rng(0))
    for _ in range(30):
        c = hidden.move(np.array([[0.0, 0.0, 10.0]]), np.zeros(1), np.eye(3))
    assert c.mean(axis=0) == pytest.approx([0, 0, 10], abs=0.2)
    assert c.std(axis=0) == pytest.approx(1, abs=0.15)
