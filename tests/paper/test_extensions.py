"""EM, sign queries, blocks, proposals, and joining their batches."""

import numpy as np
import pytest
from oracles import even_points, leads_to, quietly, unit, vertices
from scipy.optimize import minimize

import siolib as sio
from helpers.blocks import fit_in_blocks
from helpers.formulas import positive_probability
from siolib import vmf
from siolib.paper.adaptive import informations
from siolib.problems.forward import sign_of

MU = unit(np.array([3, 2, -1.0]))
POINTS = even_points(3, 20_000)


@pytest.mark.parametrize(("name", "m", "sense"), [("i", 1, "max"), ("ii", 5, "min")])
def test_em_finds_the_maximum_and_curvature_of_quadrature(name, m, sense):
    drawn = sio.paper.design(name, 3, 150, m=m, seed=0)
    programs = sio.LinearPrograms(drawn.A_ub, drawn.b_ub, bounds=(0, 1), sense=sense)
    data = sio.paper.simulate(programs, sign_of(programs.sense) * MU, 5, seed=0)[0]
    inside = leads_to(data, POINTS).astype(float)

    def loss(eta):
        density = np.exp(POINTS @ eta)
        return -np.log(inside @ density / density.sum()).sum()

    best, steps = minimize(loss, np.zeros(3)).x, 0.01 * np.eye(3)
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    curvature = [
        [sum(s * t * loss(best + s * u + t * v) for s, t in signs) / 0.02**2 for u in steps]
        for v in steps
    ]
    errors = np.diag(np.linalg.inv(curvature)) ** 0.5
    fit = sio.paper.maximum_likelihood(data, seed=0)
    assert np.all(np.abs(fit.kappa * fit.direction - best) < 0.35 * errors)
    assert np.diag(fit.covariance) ** 0.5 == pytest.approx(errors, rel=0.15)
    assert "Converged" in repr(fit)


def test_em_says_when_there_is_no_maximum():
    programs = sio.paper.design("i", 3, 60, seed=0)
    data = sio.Decisions(programs, programs.solve(MU))
    with pytest.warns(sio.SiolibWarning):
        fit = sio.paper.maximum_likelihood(data, max_sweeps=3000, seed=0)
    assert not fit.converged
    assert "no maximum" in fit.notes[0]


@pytest.mark.parametrize(("n", "kappa"), [(2, 5), (3, 0.5), (25, 10), (200, 900)])
def test_equation_45_matches_simulation(n, kappa):
    mu = unit(np.append([0.3, -0.02], np.ones(n - 2)))
    simulated = np.mean(vmf.sample(np.random.default_rng(0), mu, kappa, 40_000) > 0, axis=0)
    assert positive_probability(mu, kappa, n) == pytest.approx(simulated, abs=0.012)
    ends = positive_probability([-1, 0, 1], kappa, n)
    assert (ends[1], ends[0] + ends[2]) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("kappa", [None, 4])
def test_signs_give_the_direction_in_blocks(kappa):
    pairs = sio.LinearPrograms.budget([1, 1], np.full(6000, 1.2), upper=1)
    data = sio.paper.simulate(sio.paper.in_blocks(pairs, 3), MU, 4, seed=0)[0]
    found = sio.paper.match_signs(data, kappa=kappa)
    assert found.direction == pytest.approx(MU, abs=0.05)
    assert found.kappa == pytest.approx(4, rel=0.1)


def test_signs_that_are_hidden_or_saturated_are_reported():
    tight = sio.paper.simulate(sio.paper.design("i", 3, 20, seed=0), MU, 4, seed=0)[0]
    with pytest.raises(sio.InputError, match=r"budget of decision \d+ can run out"):
        sio.paper.match_signs(tight)
    ample = sio.LinearPrograms.budget([1, 1, 1], np.full(50, 3), upper=1)
    with pytest.warns(sio.SiolibWarning, match="Always or never taken"):
        sio.paper.match_signs(sio.paper.simulate(ample, MU, 500, seed=0)[0], kappa=500)


def test_separate_fits_to_blocks_share_one_scale():
    mu = unit(np.array([4, 3, 3, 1, -1, 0.5, 2]))
    programs = sio.paper.in_blocks(sio.paper.design("i", 3, 3000, seed=0), 7)
    data = sio.paper.simulate(programs, mu, 8, seed=0)[0]
    found = fit_in_blocks(
        data,
        lambda part: quietly(sio.fit_posterior, part, family="vmf", chains=1, draws=200, seed=0),
    )
    assert found == pytest.approx(mu, abs=0.06)


def exact_information(programs, eta):
    """The covariance of E[c | decision], by quadrature, averaged over the programs."""
    weights = np.exp(POINTS @ eta) / np.exp(POINTS @ eta).sum()
    scores, total = weights[:, None] * (POINTS - weights @ POINTS), 0
    for t in range(len(programs)):
        best = np.argmax(POINTS @ vertices(programs, t).T, axis=1)
        cells = np.unique(best)[:, None] == best
        total += (cells @ scores).T / (cells @ weights) @ (cells @ scores)
    return total / len(programs)


def test_the_information_is_close_to_quadrature():
    programs = sio.paper.design("ii", 3, 12, m=2, seed=0)
    c = vmf.sample(np.random.default_rng(0), MU, 5, 30_000)
    ours = informations(programs.problem, c, c - c.mean(axis=0)).mean(axis=0)
    ratios = np.linalg.eigvals(np.linalg.solve(exact_information(programs, 5 * MU), ours)).real
    assert np.all((ratios > 0.85) & (ratios < 1.05))


@pytest.mark.parametrize(("among", "most"), [("budget", 0.95), ("any", 0.7), ("own", 0.9)])
def test_proposals_leave_less_variance_than_design_i(among, most):
    random = sio.paper.design("i", 3, 300, seed=0)
    data = sio.paper.simulate(random, MU, 10, seed=0)[0]
    post = quietly(sio.fit_posterior, data, family="vmf", draws=500, seed=0)
    asked = sio.paper.propose(post, 1000, among=random[:60] if among == "own" else among, seed=0)
    ours, theirs = (
        np.trace(np.linalg.inv(exact_information(programs, 10 * MU)))
        for programs in (asked[::50], random[:60])
    )
    assert len(asked) == 1000
    assert ours < most * theirs


def test_what_needs_the_papers_model_says_to_name_it():
    data = sio.paper.simulate(sio.paper.design("i", 3, 30, seed=0), MU, 5, seed=0)[0]
    post = quietly(sio.fit_posterior, data, family="gaussian", chains=1, draws=20, seed=0)
    with pytest.raises(sio.InputError, match='Name family="vmf"'):
        sio.paper.propose(post, 1)
    with pytest.raises(sio.InputError, match='Name family="vmf"'):
        fit_in_blocks(data, lambda _: post)


def test_batches_with_different_rows_are_joined():
    first = sio.paper.simulate(sio.paper.design("ii", 3, 20, m=3, seed=0), MU, 3, seed=0)
    choice = sio.LinearPrograms(A_eq=np.ones((10, 1, 3)), b_eq=[1])
    second = sio.paper.simulate(choice, MU, 3, seed=0)
    joined = sio.concatenate([first[0], second[0]])
    assert joined.explained_by(np.vstack([first[1], second[1]])).all()
    for c in np.random.default_rng(0).standard_normal((20, 3)):
        separately = [*first[0].explained_by(c), *second[0].explained_by(c)]
        assert list(joined.explained_by(c)) == separately
    with pytest.raises(sio.InputError, match="Batches 0 and 1 differ in noise"):
        sio.concatenate([joined, sio.Decisions(joined.programs, joined.x, noise=0.1)])


def test_joined_batches_keep_their_names_and_their_rounding(shoppers):
    joined = sio.concatenate([shoppers[:5], shoppers[5:9]])
    assert (repr(joined), joined.labels) == (repr(shoppers[:9]), shoppers.labels[:9])
    assert (joined.resolution, joined.notes) == (shoppers.resolution, shoppers[:9].notes)
    noisy = sio.Decisions(joined.programs, joined.x + 0.01, noise=0.05, context=range(9))
    again = sio.concatenate([noisy[:4], noisy[4:]])
    assert np.array_equal(again.context, noisy.context)
    assert again.nearest == pytest.approx(noisy.nearest)


def test_blocks_of_choices_are_not_joined():
    choices = sio.paper.in_blocks(sio.LinearPrograms(A_eq=np.ones((40, 1, 2)), b_eq=[1]), 3)
    data = sio.paper.simulate(choices, MU, 2, seed=0)[0]
    with pytest.raises(sio.InputError, match="hides the level"):
        fit_in_blocks(data, sio.fit_posterior)
