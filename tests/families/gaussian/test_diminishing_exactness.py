"""Diminishing returns beside calculations that share none of the sampler's or the score's code."""

import copy
import itertools
import math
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
from scipy.stats import multivariate_normal as normal
from test_gaussian_exactness import SIZE_SHAPE, Case, statistics

import siolib as sio
from siolib.decisions.decisions import observations
from siolib.decisions.unseen import unseen_directions
from siolib.families.diminishing import model, stretch
from siolib.families.diminishing.effects import move_effects
from siolib.families.diminishing.solver import concave_optima
from siolib.families.gaussian.parameters import Parameters
from siolib.families.gaussian.walls import measure_slacks
from siolib.programs.linear import problems_of

OPTIONS = {"family": "gaussian", "returns": "diminishing", "chains": 1, "progress": False}
PRIOR_SD, TYPICAL = 1.5, 0.5


def solve(programs, gains, q, gamma, t=0):
    parts = np.broadcast_arrays(np.atleast_2d(gains), q, gamma)
    return concave_optima(problems_of(programs).programs, t, *parts)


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
    """The Gaussian family's cases, with q and γ drawn as docs/diminishing.md states."""

    def __init__(self, rng, name, T, monkeypatch):
        super().__init__(rng, name, T)
        self.sign = 1 if self.programs.sense == "max" else -1
        # A prior that looks at the decisions cannot be drawn from first.
        monkeypatch.setattr(model, "typical_amounts", lambda x: np.full(len(x), TYPICAL))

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


MOVED = "precision", "effect_precision", "coefficients", "effects", "sizes", "q", "gamma"


def log_posterior(case, data, own, gains, item):
    """Given the other items' gains, (T, n), with this item's integrated out."""
    (n, k), inward, axis = case.seen.shape, own.inward, np.eye(len(own.q))[item]
    scatter = own.freedom * own.design.seen.T * own.sizes @ own.design.seen
    total = stats.wishart(own.freedom, np.linalg.inv(scatter)).logpdf(own.precision)
    total += stats.gamma.logpdf(own.sizes, SIZE_SHAPE, scale=1 / SIZE_SHAPE).sum()
    total += stats.norm.logpdf(own.coefficients.T, scale=own.stiffness**-0.5).sum()
    total += stats.lognorm.logpdf(
        [own.q, own.gamma], PRIOR_SD, 0, [case.units, [TYPICAL] * n]
    ).sum()
    between = stats.wishart(own.freedom, np.eye(k) / own.freedom / own.effect_size)
    total += between.logpdf(own.effect_precision)
    total += normal(cov=np.linalg.inv(own.effect_precision)).logpdf(own.effects).sum()
    precision, means = inward @ own.precision @ inward.T, Parameters.means(own).T
    sd = precision[item, item] ** -0.5
    for t, x in enumerate(data.x):
        A, b = inequalities(case.programs, t)
        Z = null_space(A[np.abs(A @ x - b) < 1e-6])
        total += np.linalg.slogdet(Z.T * own.q / (own.gamma + x) @ Z)[1]
        step = sd**2 * inward[item] @ own.precision @ (means[t] - gains[t] @ inward)
        at_centre = (gains[t] + step * axis) @ inward
        total += normal(means[t], np.linalg.inv(own.precision)).logpdf(at_centre) + np.log(sd)
        # The steps from the conditional mean under which no corner is better than x.
        margin = gains[t] + step * axis - own.q * np.log1p(x / own.gamma)
        ways = case.corners[t] - x
        rates, walls = ways[:, item], -ways @ margin / np.where(ways[:, item], ways[:, item], 1)
        low, high = (
            walls[rates < -1e-7].max(initial=-np.inf),
            walls[rates > 1e-7].min(initial=np.inf),
        )
        if high - low < 1e-6:
            total += stats.norm.logpdf(low, scale=sd)
        else:
            total += np.log(stats.norm.cdf(high / sd) - stats.norm.cdf(low / sd))
    return total


@pytest.mark.parametrize("name", ["diet", "top", "budget"])
def test_a_stretch_is_weighed_by_the_posterior_and_its_own_jacobian(name, monkeypatch):
    rng = np.random.default_rng(0)
    case = Curved(rng, f"{name} covariates groups", 30, monkeypatch)
    plain = case.sign * case.units / 2, case.units[:, None] * case.seen, 2 * case.units, TYPICAL
    seen = observations(data := case.data(rng, *plain))
    chain = model.DiminishingModel(seen, unseen_directions(seen)).chain(rng)
    chain.advance(1, 30)
    (inward, outward), point = chain.space, np.array([0.2, -0.1, 0.3])
    y = chain.y + chain.parameters.drops()

    def stretched(own, y, item, point):
        own, slack = copy.deepcopy(own), chain._slack.copy()
        margins = (y - own.drops()).T @ outward.T
        measure_slacks(chain.walls, margins, slack)
        design = np.vstack([y - own.of_features(), own.design.constants])
        scratch = np.array([design, design])
        move = stretch.Stretch(own, item, chain.walls, slack, scratch, chain._weights[item])
        gain = (new := move.propose(point)).height - move.propose(0 * point).height
        move.apply(new)
        move.own = copy.deepcopy(own)  # the effects' own step is not part of the stretch
        move.draw(new)
        return own, scratch[0, : len(chain.y)] + own.of_features(), gain

    def flat(own):
        return np.concatenate([getattr(own, name).ravel() for name in MOVED])

    old = chain.parameters
    for item in range(len(inward)):
        new, redrawn, gain = stretched(old, y, item, point)
        assert flat(stretched(new, redrawn, item, -point)[0]) == pytest.approx(flat(old), rel=1e-5)
        # The map is triangular by blocks, and linear within each, but for q and γ.
        undo = np.linalg.lstsq(new.effects, old.effects)[0]
        size = -np.linalg.slogdet(undo)[1]
        jacobian = size * (len(old.effects) + len(old.coefficients) - 2 * (len(undo) + 1))
        jacobian += np.log(new.sizes * new.q * new.gamma / (old.sizes * old.q * old.gamma)).sum()
        before, after = (
            log_posterior(case, data, own, y.T @ outward.T, item) for own in (old, new)
        )
        assert gain == pytest.approx(after - before + jacobian, abs=1e-3)
    grown = (stats.norm.logpdf(np.log(old.q / case.units) + x, 0, PRIOR_SD).sum() for x in (0, 1))
    assert old.gain_of_others(1.0) == pytest.approx(np.diff(list(grown))[0])


def test_the_effects_step_keeps_the_posterior(monkeypatch):
    """Parameters from the prior are an exact posterior draw for the values that they then make."""
    rng, gaps, kept = np.random.default_rng(0), [], 0
    case = Curved(rng, "budget groups", 24, monkeypatch)
    seen = observations(case.data(rng, case.units, np.eye(3), case.units, TYPICAL))
    own = model.DiminishingModel(seen, np.empty((0, 3))).chain(rng).parameters
    d, group, size = np.array([0.6, 0, 0.8]), own.design.group_of, own.effect_size
    precisions = stats.wishart(own.freedom, np.eye(3) / own.freedom / size).rvs(1500, rng)

    def state(start):
        pull, means = own.effect_precision @ d, own.coefficients[0] @ d + own.effects[group] @ d
        assert start == pytest.approx(ends - means)
        spread = np.sum(own.effects @ own.effect_precision * own.effects)
        found = np.array([np.log(pull @ d), pull[1], own.coefficients[0] @ d, means[0], spread])
        return np.append(found, found**2)

    for own.effect_precision in precisions:
        root = np.linalg.cholesky(np.linalg.inv(own.effect_precision))
        own.effects = rng.standard_normal(own.effects.shape) @ root.T
        own.coefficients[0] = rng.standard_normal(3) / own.stiffness[0] ** 0.5
        means = own.coefficients[0] @ d + own.effects[group] @ d
        # Values above 1 are censored.
        ends = np.minimum(means + rng.standard_normal(len(group)), 1.0)
        start, width, ones = ends - means, np.where(ends < 1, 0, np.inf), np.ones(len(group))
        before = state(start)
        for _ in range(3):
            start = move_effects(own, d, start, ones, width, ones / 2)
        gaps.append(state(start) - before)
        kept += abs(gaps[-1][0]) > 0
    assert kept > 0.7 * len(gaps)
    assert np.all(np.abs(np.mean(gaps, axis=0)) < 1e-9 + 3.7 * stats.sem(gaps))


def calibration(replications, draws, monkeypatch):
    rng, ranks = np.random.default_rng(replications), []
    case = Curved(rng, "budget", 40, monkeypatch)
    means, roots, truths = case.prior(rng, replications)
    for s, truth in enumerate(statistics(truths)):
        data = case.data(rng, means[s], roots[s], truths["q"][s], truths["gamma"][s])
        post = quietly(sio.fit_posterior, data, draws=draws, seed=s, **OPTIONS)
        both = np.vstack([truth, statistics(post.draws)[0, ::10]])
        ranks.append(rank_of_first(rng, both[:, : len(truth) // 2].T))
    return uniformity(ranks)


@pytest.mark.parametrize("size", SIZES)
def test_calibration_passes_and_fails_without_the_jacobian(size, monkeypatch, record):
    replications, controls, draws = {"small": (8, 6, 100), "full": (60, 25, 250)}[size]
    p = calibration(replications, draws, monkeypatch)
    monkeypatch.setattr(stretch, "_leverage", lambda *given: np.zeros(len(given[-1])))
    control = calibration(controls, draws, monkeypatch)
    record("diminishing calibration", "budget", p=p, replications=replications)
    record("diminishing calibration", "no Jacobian", p=control, replications=controls)
    assert p > 0.005 > control
