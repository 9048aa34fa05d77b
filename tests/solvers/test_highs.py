"""HiGHS is stopped by a time limit and by Ctrl-C, and gets further tries after a bad answer."""

import os
import signal
import threading

import numpy as np
import pytest
from scipy.optimize import linprog

import siolib as sio
from siolib.base import limits
from siolib.problems import polyhedra
from siolib.solvers import highs


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(highs, "BRIEF", 0.02)


def market_split():
    """Cornuéjols and Dawande's equalities, over which branch and bound takes hours."""
    A = np.random.default_rng(0).integers(100, size=(6, 50))
    return A, A.sum(axis=1) // 2


def test_a_solve_that_does_not_end_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_SECONDS", 0.1)
    A, b = market_split()
    programs = sio.LinearPrograms(A_eq=A, b_eq=b, bounds=(0, 1), integrality=np.arange(50) > 0)
    with pytest.raises(sio.InputError, match=r"no optimum .* in 0\.1 seconds.*SolverPrograms"):
        programs.solve(np.ones(50))


def test_a_long_solve_goes_on_in_a_thread_and_can_be_repeated(monkeypatch):
    monkeypatch.setattr(highs, "BRIEF", 1e-9)
    rng = np.random.default_rng(0)
    A = rng.random((60, 100))
    costs = rng.random((3, 100))
    x = sio.LinearPrograms(A, np.ones(60)).solve(costs)
    assert np.vecdot(x, costs) == pytest.approx([-linprog(-c, A, np.ones(60)).fun for c in costs])


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("whole", [True, False])
def test_ctrl_c_ends_a_solve(whole, monkeypatch):
    monkeypatch.setattr(limits, "MOST_SECONDS", 30)
    A, b = market_split()
    if not whole:
        A = np.random.default_rng(0).normal(size=(700, 1400))
        b = A.sum(axis=1) / 2
    n = A.shape[1]
    solver = highs.new_highs(np.zeros(n), np.ones(n), np.full(n, whole))
    highs.add_rows(solver, A, b, b)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            highs.maximise(solver, np.ones(n))
    finally:
        signal.signal(signal.SIGINT, before)
    assert solver.getModelStatus() in (highs.Status.kInterrupt, highs.Status.kTimeLimit)
    assert solver.getRunTime() < limits.MOST_SECONDS


def test_a_whole_program_without_bounds_or_a_solution_is_refused():
    bounds = 0, [np.inf, np.inf, 1]
    odd = sio.LinearPrograms(A_eq=[[9, -12, 1]], b_eq=[2], bounds=bounds, integrality=1)
    with pytest.raises(sio.InputError, match="infeasible"):
        odd.solve([-1, -1, -1])


def test_an_answer_that_fails_its_check_is_sought_in_another_way(monkeypatch):
    def wrong_without_presolve(solver, seconds, run=highs._run):
        is_honest = solver.getOptions().presolve == "on"
        solver.setMaximize() if is_honest else solver.setMinimize()
        return run(solver, seconds)

    monkeypatch.setattr(highs, "_run", wrong_without_presolve)
    monkeypatch.setattr(polyhedra, "MOST_ENTRIES", 0)
    assert sio.LinearPrograms([[1, 2], [2, 1]], [3, 3]).solve([1, 1])[0] == pytest.approx([1, 1])
