"""Diminishing returns beside calculations that share none of the sampler's or the score's code."""

import itertools
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from oracles import (
    KINDS,
    SIZES,
    quietly,
    random_program,
    rank_of_first,
    sized,
    slow,
    uniformity,
    vertices,
)
from scipy import stats
from scipy.linalg import null_space
from scipy.optimize import linprog, minimize
from scipy.spatial import Delaunay
from test_gaussian_exactness import EXACT, Case, gap_between, statistics

import siolib as sio
from siolib.data.null_space import find_null_space
from siolib.models.diminishing import model
from siolib.models.diminishing.solver import concave_optima
from siolib.models.linear import Terms

OPTIONS = EXACT | {"returns": "diminishing"}
PRIOR_SD, TYPICAL = 1.5, 0.5
FACES = "siolib.models.diminishing.faces"


def solve(programs, gains, q, gamma, t=0):
    parts = np.broadcast_arrays(np.atleast_2d(gains), q, gamma)
    return concave_optima(programs.problem, t, *parts)


def inequalities(programs, t=0):
    """Every constraint as a row of A x <= b."""
    identity, A_eq, b_eq = np.eye(len(programs.items)), programs.A_eq[t], programs.b_eq[t]
    A = np.vstack([programs.A_ub[t], A_eq, -A_eq, identity, -identity])
    b = np.concatenate([programs.b_ub[t], b_eq, -b_eq, programs.upper[t], -programs.lower[t]])
    return A[np.isfinite(b)], b[np.isfinite(b)]


@pytest.mark.parametrize(("kind", "size"), sized(KINDS, []))
def test_no_feasible_point_gains_on_the_solver_s_optimum(kind, size):
    """For a concave objective, that is so exactly when HiGHS finds none along the margin."""
    rng = np.random.default_rng(KINDS.index(kind))
    for _ in range({"small": 4, "full": 100}[size]):
        programs, spread = random_program(rng, kind, n := rng.integers(2, 8)), rng.uniform(0, 2)
        (A, b), lower = inequalities(programs), programs.lower[0]
        gains, (q, gamma) = rng.normal(1, 2, (200, n)), rng.lognormal(0, spread, (2, 200, n))
        x = solve(programs, gains, q, gamma)
        assert np.all((x @ A.T - b) / np.maximum(np.abs(A).max(axis=1), 1e-9) < 1e-6)
        margins = gains - q * np.log1p(np.where(np.isfinite(lower), x - lower, 0) / gamma)
        for own, margin in zip(x[:5], margins, strict=False):
            assert -linprog(-margin, A, b, bounds=(None, None)).fun < margin @ own + 1e-6


def test_the_solver_agrees_with_slsqp_in_any_units():
    rng, units = np.random.default_rng(0), np.array([1e-3, 1, 1, 1e4])
    A, lower, upper = rng.uniform(0.5, 1, (2, 4)), np.array([0, -1, 0.2, 0]), np.full(4, 1.5)
    programs = sio.LinearPrograms(A / units, [1, 1.2], bounds=(lower * units, upper * units))
    for gains, q, gamma in rng.lognormal(0, 0.7, (10, 3, 4)):

        def loss(x, gains=gains, q=q, gamma=gamma):
            amount = x - lower
            return q @ ((gamma + amount) * np.log1p(amount / gamma) - amount) - gains @ x

        rows = {"type": "ineq", "fun": lambda x: [1, 1.2] - A @ x}
        best = minimize(loss, lower, bounds=np.c_[lower, upper], constraints=rows, tol=1e-13).x
        x = solve(programs, gains / units, q / units, gamma * units)[0]
        assert x / units == pytest.approx(best, abs=1e-5)
        assert np.array_equal(x == lower * units, best < lower + 1e-7)


@pytest.mark.parametrize("side", ["ub", "eq"])
def test_one_row_s_multiplier_gives_the_interior_point_method_s_optima(side):
    """A repeated row changes only the method. Equal prices put optima on degenerate vertices."""
    rng = np.random.default_rng(0)
    prices = np.vstack([np.ones((2, 4)), rng.lognormal(0, 1, (3, 4)), [1, 2, 0, 1]])[:, None]
    lower = np.repeat([[0, 0, 0, 0], [0.3, -1, 0, 0]], 3, axis=0)
    upper = lower + np.tile([[1, 1, 1, 1], [np.inf] * 4, [2, np.inf, 0, 0.1]], (2, 1))
    budgets = np.vecdot(prices, lower[:, None]) + np.c_[[2, 1, 0, 0.1, 30, 3]]
    gains, (q, gamma) = rng.normal(1, 2, (300, 6, 4)), rng.lognormal(0, 1.5, (2, 300, 6, 4))
    origin = np.array([0, -2, np.inf, 0])
    optima = []
    for times in 1, 2:
        rows = {f"A_{side}": prices.repeat(times, 1), f"b_{side}": budgets.repeat(times, 1)}
        problem = sio.LinearPrograms(**rows, bounds=(lower, upper)).problem
        assert problem.is_knapsack == (times == 1)
        optima.append(concave_optima(problem, None, gains, q, gamma, origin))
        alone = concave_optima(problem, 4, gains[:, 4], q[:, 4], gamma[:, 4], origin)
        assert alone == pytest.approx(optima[-1][:, 4])
    x, expected = optima
    assert x == pytest.approx(expected, abs=1e-6)
    for bound in lower, upper:
        assert np.array_equal(x == bound, abs(expected - bound) < 1e-7)


def test_a_linear_item_takes_what_is_left_of_a_budget():
    """Its margin for money is 1, so the others are bought until theirs falls to that."""
    problem = sio.LinearPrograms.budget([[1, 2, 1.5]], [4]).problem
    x = concave_optima(problem, 0, np.array([[1, 2.5, 2]]), np.array([[0, 1, 1]]), np.ones((1, 3)))
    each = np.expm1(0.5)
    assert x[0] == pytest.approx([4 - 3.5 * each, each, each], abs=1e-6)


def test_only_a_linear_item_makes_a_program_unbounded():
    programs = sio.LinearPrograms(bounds=([0, -np.inf], [np.inf, 1]))
    x = solve(programs, [[20, 1], [-1, 1], [1, -1]], 2.0, 3.0)
    assert x[:2] == pytest.approx(np.array([[3 * math.expm1(10), 1], [0, 1]]))
    assert np.isnan(x[2]).all()


def rule_on(corners, order):
    """Points and weights that integrate over the corners' hull, by Gauss-Legendre on simplices."""
    if not (size := np.linalg.matrix_rank(corners - corners[0], 1e-7)):
        return corners[:1], np.ones(1)
    flat = (corners - corners[0]) @ np.linalg.svd(corners - corners[0])[2][:size].T
    simplices = Delaunay(flat).simplices if size > 1 else [[flat.argmin(), flat.argmax()]]
    nodes, weights = np.polynomial.legendre.leggauss(order)
    cube = np.array(list(itertools.product((nodes + 1) / 2, repeat=size)))
    mass = np.prod(list(itertools.product(weights / 2, repeat=size)), axis=1)
    mass *= np.prod(cube ** np.arange(size)[::-1], axis=1)
    points = [corners[s[0]] + cube.cumprod(axis=1) @ np.diff(corners[s], axis=0) for s in simplices]
    volumes = [abs(np.linalg.det(np.diff(flat[s], axis=0))) for s in simplices]
    return np.vstack(points), np.outer(volumes, mass).ravel()


@pytest.mark.parametrize(("sense", "size"), [("max", "small"), slow("min", "full")])
def test_the_density_sums_to_one_over_all_faces_and_matches_simulation(sense, size, record):
    programs = sio.LinearPrograms([[1, 2, 2], [2, 0.5, 1.5]], [3, 2.2], bounds=(0, 1), sense=sense)
    rng, sign = np.random.default_rng(0), 1 if sense == "max" else -1
    roots = np.eye(3) + 0.3 * rng.standard_normal((1, 2, 3, 3))
    draws = {"intercept": sign * rng.uniform(0.5, 1.5, (1, 2, 3)), "covariance": roots @ roots.mT}
    draws |= {"q": rng.uniform(1, 2, (1, 2, 3)), "gamma": rng.uniform(0.5, 2, (1, 2, 3))}
    some = sio.Decisions(programs, rng.uniform(0, 0.4, (5, 3)))
    post = replace(quietly(sio.fit_posterior, some, draws=1, seed=0, **OPTIONS), draws=draws)

    (A, b), corners = inequalities(programs), vertices(programs, 0)
    touches = np.abs(corners @ A.T - b) < 1e-7
    sets = (rows for count in range(4) for rows in itertools.combinations(range(len(b)), count))
    faces = {tuple(np.flatnonzero(touches[:, rows].all(axis=1))) for rows in sets} - {()}
    order, count, allowed = {"small": (4, 40_000, 0.01), "full": (7, 600_000, 0.003)}[size]
    simulated = post.predict(programs, draws=count, seed=0, progress=False).draws[:, 0]
    active, total, gaps = np.abs(simulated @ A.T - b) < 1e-7, 0.0, []
    for face in map(list, faces):
        points, weights = rule_on(corners[face], order)
        times = -(-(order**2) // len(points))  # each score has its own sampling error
        points, weights = np.tile(points, (times, 1)), np.tile(weights / times, times)
        data = quietly(sio.Decisions, programs, points)
        mass = weights * np.exp(quietly(post.log_score, data, progress=False))
        on = simulated[np.all(active == touches[face].all(axis=0), axis=1)]
        gaps += [mass.sum() - len(on) / count, *(mass @ points - on.sum(axis=0) / count)]
        total += mass.sum()
    record("diminishing density", sense, total=total, gap=np.abs(gaps).max(), faces=len(faces))
    assert total == pytest.approx(1, abs=allowed)
    assert np.abs(gaps).max() < allowed


class Curved(Case):
    """The Gaussian family's cases, with q and γ drawn as docs/models.md states."""

    def __init__(self, rng, name, T, monkeypatch):
        super().__init__(rng, name, T)
        self.sign = 1 if self.programs.sense == "max" else -1
        # A prior that looks at the decisions cannot be drawn from first.
        monkeypatch.setattr("siolib.models.gaussian.model.natural_units", lambda _: self.units)
        monkeypatch.setattr(FACES + ".typical_amounts", lambda _, own: np.full(len(own), TYPICAL))

    def prior(self, rng, S):
        means, root, found = super().prior(rng, S)
        q, gamma = rng.lognormal(0, PRIOR_SD, (2, S, len(self.units)))
        scale = np.sqrt(np.sum(root**2, axis=(1, 2)) / root.shape[2])[:, None]
        found |= {"q": q * self.units / scale, "gamma": TYPICAL * gamma}
        return means / scale[..., None], root / scale[..., None], found

    def data(self, rng, means, root, q, gamma):
        gains = self.sign * (means + rng.standard_normal((self.T, root.shape[1])) @ root.T)
        x = [solve(self.programs, own, q, gamma, t)[0] for t, own in enumerate(gains)]
        return quietly(sio.Decisions, self.programs, x, **self.given)


@pytest.mark.parametrize("name", ["diet", "top", "budget"])
def test_the_curves_are_weighed_by_their_jacobian_and_their_prior(name, monkeypatch):
    rng = np.random.default_rng(0)
    case = Curved(rng, name, 30, monkeypatch)
    plain = case.sign * case.units / 2, case.units[:, None] * case.seen, 2 * case.units, TYPICAL
    seen = data = case.data(rng, *plain)
    chain = model.DiminishingModel(seen, find_null_space(seen), Terms.of(seen)).chain(rng)
    own = chain.updaters[-1]
    (q, gamma), expected = np.split(own.faces.values(own.offsets), 2), []
    for t, x in enumerate(data.x):
        A, b = inequalities(case.programs, t)
        Z = null_space(A[np.abs(A @ x - b) < 1e-6])
        expected.append(np.linalg.slogdet(Z.T * q / (gamma + x) @ Z)[1])
    assert np.count_nonzero(expected) > 5
    assert own.faces.log_jacobians(own.offsets[None])[0][0] == pytest.approx(expected, abs=1e-6)
    grown = (stats.norm.logpdf(np.log(q / case.units) + x, 0, PRIOR_SD).sum() for x in (0, 1))
    assert own.log_prior_change(1.0) == pytest.approx(np.diff(list(grown))[0])


def spending_likelihood(prices, x, means, root, q, gamma):
    """For each draw, but for a constant. Three items share a budget, and the first two are bought.

    Their margins for money are equal, and so is the third's, or else it is less.
    """
    total = np.zeros(len(means))
    for t, (p, own) in enumerate(zip(prices, x, strict=True)):
        contrasts = np.array([[-1, 1, 0], [-1, 0, 1]]) / p
        centre = (means[:, t] - q * np.log1p(own / gamma)) @ contrasts.T
        lower = np.linalg.cholesky(contrasts @ root @ root.mT @ contrasts.T)
        first, second = -np.linalg.solve(lower, centre[..., None])[..., 0].T
        total += stats.norm.logpdf(first) - np.log(lower[:, 0, 0])
        if own[2]:
            total += stats.norm.logpdf(second) - np.log(lower[:, 1, 1])
        else:
            total += stats.norm.logcdf(second)
        slopes = (q / (gamma + own) / p**2)[:, own > 0]  # of the margins, in spending
        total += np.log(slopes.prod(axis=1) * np.sum(1 / slopes, axis=1))
    return np.exp(total - total.max())


@pytest.mark.parametrize("size", SIZES)
def test_the_posterior_equals_the_weighted_prior_and_needs_its_jacobian(size, monkeypatch):
    """On few decisions, since each one more shortens the steps of q and γ."""
    draws, samples = {"small": (6000, 150_000), "full": (60_000, 800_000)}[size]
    case = Curved(rng := np.random.default_rng(0), "budget", 4, monkeypatch)
    prices = case.programs.A_ub[:, 0]
    x = np.array([[0.2, 0.9, 0.1], [1.1, 0.3, 0], [0.6, 0.5, 0.4], [0.4, 1.5, 0]])
    programs = sio.LinearPrograms(A_eq=prices[:, None], b_eq=np.sum(prices * x, 1, keepdims=True))
    means, root, prior = case.prior(rng, samples)
    weights = spending_likelihood(prices, x, means, root, prior["q"], prior["gamma"])

    def gap():
        data = sio.Decisions(programs, x)
        post = quietly(sio.fit_posterior, data, draws=draws, seed=0, **OPTIONS)
        return gap_between(post, prior, weights)

    assert gap() < 4.2
    drop_the_jacobian(monkeypatch)
    assert gap() > 6


def drop_the_jacobian(monkeypatch):
    monkeypatch.setattr(FACES + ".Faces.log_jacobians", lambda *_: [np.zeros(1)])


def calibration(replications, draws, monkeypatch):
    rng, ranks = np.random.default_rng(replications), []
    case = Curved(rng, "budget", 20, monkeypatch)
    # Every draw from the prior must be fitted, even one whose people never spend their budgets.
    monkeypatch.setattr("siolib.fits.bayes.require_suited", lambda _: None)
    means, roots, truths = case.prior(rng, replications)
    for s, truth in enumerate(statistics(truths)):
        data = case.data(rng, means[s], roots[s], truths["q"][s], truths["gamma"][s])
        post = quietly(sio.fit_posterior, data, draws=draws, seed=s, **OPTIONS)
        both = np.vstack([truth, statistics(post.draws)[0, :: draws // 40]])
        ranks.append(rank_of_first(rng, both[:, : len(truth) // 2].T))
    return uniformity(ranks)


def calibration_without_the_jacobian(replications, draws, monkeypatch):
    """Its chains can diverge, as no exact sampler's do. That is a failure with p = 0."""
    drop_the_jacobian(monkeypatch)
    try:
        return calibration(replications, draws, monkeypatch)
    except (RuntimeWarning, sio.InputError) as error:
        if not re.search("overflow|became singular", str(error)):
            raise
        return 0.0


@pytest.mark.full
def test_calibration_passes_and_fails_without_the_jacobian(monkeypatch, record):
    replications, controls, draws = 60, 100, 4000
    p = calibration(replications, draws, monkeypatch)
    control = calibration_without_the_jacobian(controls, draws, monkeypatch)
    record("diminishing calibration", "budget", p=p, replications=replications)
    record("diminishing calibration", "no Jacobian", p=control, replications=controls)
    assert p > 0.005 > control
