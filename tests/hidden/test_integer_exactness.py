"""The posterior for cones that only a solver knows, beside calculations that list the points."""

import numpy as np
import pytest
from exactness import calibration_on, exact, other_programs, worst_moment
from oracles import SIZES, by_solver, quietly, relaxed, sized, unit, vertices
from scipy import stats

import siolib as sio
from siolib.hidden import cuts as sampler
from siolib.hidden.objectives import Starter
from siolib.sampling.ghk import TARGET_ERROR

STATED = {"integrality": lambda data: data, "solver": by_solver, "relaxation": relaxed}
QUIET = {"seed": 0, "progress": False}


def stated_by(way, most_draws=20_000):
    def fit(data, draws, **options):
        return exact(STATED[way](data), draws=min(draws, most_draws), **options)

    return fit


CASES = sized(
    [("integer knapsack", "integrality"), ("0/1 knapsack", "solver")],
    [("0/1 knapsack", "integrality"), ("integer knapsack", "solver")],
)


@pytest.mark.parametrize(("case", "size"), CASES)
def test_the_posterior_equals_quadrature(case, size, record):
    name, way = case
    gap = worst_moment(stated_by(way, 1500 if size == "small" else 12_000), name, 0, 3, size)
    record("integer quadrature", f"{name} by {way}", gap=gap)
    assert gap < 1


@pytest.mark.parametrize("size", SIZES)
def test_the_cones_of_the_relaxation_fail_that(size, record):
    gap = worst_moment(stated_by("relaxation"), "0/1 knapsack", 0, 3, size)
    record("integer quadrature", "0/1 knapsack by relaxation", gap=gap)
    assert gap > 3


@pytest.mark.full
def test_pools_that_are_full_cost_no_exactness(monkeypatch):
    monkeypatch.setattr(sampler, "FIRST_ROOM", 1)
    monkeypatch.setattr(sampler, "MOST_CUTS", 1)
    assert worst_moment(stated_by("integrality", 10_000), "integer knapsack", 0, 3, "full") < 1


@pytest.mark.full
@pytest.mark.parametrize("way", ["integrality", "relaxation"])
def test_simulation_based_calibration_with_eight_items(way, record):
    programs, rng = other_programs("0/1 knapsack", 8, 40), np.random.default_rng(8)
    p = calibration_on(stated_by(way), lambda: programs, 8, rng, replications=150, thin=10)
    record("integer calibration", way, p=p, replications=150)
    assert p > 0.005 if way == "integrality" else p < 1e-6


@pytest.mark.parametrize("family", ["vmf", "gaussian"])
def test_scores_match_how_often_each_point_is_best(family):
    programs = other_programs("integer knapsack", 4, 40)
    data, _ = sio.paper.simulate(programs, [2, 1, 1, 0], 5, seed=0)
    post = quietly(sio.fit_posterior, data, family=family, chains=1, draws=100, **QUIET)
    draws, rng = {name: own[0] for name, own in post.draws.items()}, np.random.default_rng(0)
    if family == "vmf":
        laws = map(stats.vonmises_fisher, draws["mu"], draws["kappa"])
    else:
        laws = map(stats.multivariate_normal, draws["intercept"], draws["covariance"])
    objectives = np.vstack([law.rvs(1000, random_state=rng) for law in laws])
    points = vertices(programs, 0)
    counts = np.bincount((objectives @ points.T).argmax(axis=1), minlength=len(points))
    common = counts > 100
    assert common.sum() > 10
    scores = quietly(post.log_score, sio.Decisions(programs[0], points[common]), **QUIET)
    errors = np.sqrt(TARGET_ERROR**2 + 1 / counts[common])
    assert np.all(np.abs(scores - np.log(counts[common] / len(objectives))) < 4 * errors)


def test_no_objective_sticks_after_a_start_far_from_the_truth():
    mu = unit(np.linspace(1, 0, 8))
    data, _ = sio.paper.simulate(other_programs("0/1 knapsack", 8, 200), mu, 20, seed=0)
    pools = Starter(data)(np.random.default_rng(0))
    moves = []
    for sweep in range(300):
        old, eta = pools.c, 20 * mu[None] * (1 if sweep > 30 else -1)
        moves.append(np.abs(pools.move(eta, np.array([17.0])) - old).max(axis=1) > 1e-9)
    assert np.mean(moves[200:], axis=0).min() > 0.4
