"""EP's likelihood and the Gibbs sampler's moments, beside brute force."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import planted
import pytest
from numba import njit
from oracles import vertices
from scipy.special import log_ndtr
from scipy.stats import sem, truncnorm

import siolib as sio
from siolib.data.null_space import require_trade_offs
from siolib.ep import laplace, mode, parameters, propagation
from siolib.ep.facets import add_cuts, likely_vertices
from siolib.ep.gibbs import moments as gibbs
from siolib.ep.likelihood import Likelihood
from siolib.ep.sample import Sample
from siolib.ep.target import Evaluation, Target
from siolib.models.family import family_named
from siolib.models.linear import Terms
from siolib.sampling.truncated_normal import quantile_between

POOL = ThreadPoolExecutor(1)


def target_of(data, returns="linear", factors=None, **options):
    terms = Terms.of(data, **options)
    model = family_named("gaussian", returns).model(data, require_trade_offs(data), terms=terms)
    near = likely_vertices(np.random.default_rng(0), model)[0] if data.noise else None
    return Target(Sample(model, near), parameters.Parameters(model, factors), POOL, lambda _: None)


def somewhere(target, rng):
    return target.parameters.start + 0.3 * rng.standard_normal(len(target.parameters.start))


def likelihood_at(target, theta):
    (batch,) = target.batches
    return Likelihood(batch, target.parameters, target.parameters.at(theta[None]))


def law_of(target, theta):
    """The mean and the covariance of (effects, noise), in the user's units, without covariates."""
    outward = target.sample.model.space.outward
    (coefficients,), covariance, *_ = (part[0] for part in target.parameters.at(theta[None]).values)
    both = np.kron(np.eye(len(covariance) // outward.shape[1]), outward)
    return outward @ coefficients, both @ covariance @ both.T


def test_facets_at_right_angles_are_exact():
    x = np.array([[1, 0, 1], [0, 0, 1]])
    target = target_of(sio.Decisions(sio.LinearPrograms(bounds=(0, 1)), x))
    theta = np.array([0.3, -0.8, 1.5, 0.2, -0.5, 0.3, 0, 0, 0])
    expected = log_ndtr((2 * x - 1) * theta[:3] / np.exp(theta[3:6])).sum()
    assert likelihood_at(target, theta).logp[0] == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    "ends",
    [(-1e3, 1e3), (-0.3, 2), (-4, -3), (2, 1e3), (-1e3, 5), (0.5, 0.5001), (-1e3, -9), (30, 31)],
)
def test_the_gibbs_sampler_s_truncated_normal(ends):
    shares = (np.arange(4000) + 0.5) / 4000
    draws, means, variances = np.transpose([quantile_of(*ends, share) for share in shares])
    exact = truncnorm(*ends)
    is_far = np.abs(ends).min() > 8 and np.prod(ends) > 0  # there the law is taken as exponential
    allowance = (0.1 if is_far else 1e-3) * (exact.ppf(0.9) - exact.ppf(0.1)) + 1e-4
    assert np.sort(draws)[40:-40] == pytest.approx(exact.ppf(shares[40:-40]), abs=allowance)
    assert means.mean() == pytest.approx(exact.mean(), abs=allowance)
    assert variances.mean() + means.var() == pytest.approx(
        exact.var(), rel=0.1 if is_far else 1e-3, abs=1e-4
    )


@njit
def quantile_of(low, high, share):
    return quantile_between(float(low), float(high), share)


def simulated_hits(data, mean, covariance, rng, count=400_000):
    """Draws of (effects, each decision's noise), and whether they give all the decisions."""
    n, hits = len(mean), np.ones(count, bool)
    effects = np.zeros((count, n))
    if data.groups is not None:
        effects = rng.multivariate_normal(0 * mean, covariance[:n, :n], count)
    noises = rng.multivariate_normal(0 * mean, covariance[-n:, -n:], (len(data), count))
    for t, noise in enumerate(noises):
        corners = vertices(data.programs, t)
        best = corners[((mean + effects + noise) @ corners.T).argmax(axis=1)]
        hits &= np.isclose(best, data.x[t]).all(axis=1)
    return effects, noises, hits


def first_unit(kind, rng):
    """Data, and their first independent part."""
    if kind == "group":
        choice = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])
        data = sio.Decisions(choice, np.eye(3)[[0, 0, 1, 2, 1]], groups=[0, 0, 0, 1, 1])
        return data, data[:3]
    if kind == "degenerate":
        programs = sio.LinearPrograms(A_eq=np.ones((1, 4)), b_eq=[2], bounds=(0, 1))
        data = sio.Decisions(programs, [[1, 1, 0, 0], [0, 1, 1, 0]])
    else:
        data = planted.baskets(rng, 5, whole=kind == "whole").data
    return data, data[:1]


@pytest.mark.parametrize("kind", ["budget", "degenerate", "whole", "group"])
def test_probabilities_and_moments_agree_with_simulation(kind):
    rng = np.random.default_rng(1)
    data, unit = first_unit(kind, rng)
    target = target_of(data)
    theta = somewhere(target, rng)
    for _ in range(10 * (kind == "whole")):
        sample = target.sample
        sample.facets, _ = add_cuts(
            sample.facets, sample.cones, *target.objectives(rng, theta, 200)
        )
        target.make_batches()
    _, noises, hits = simulated_hits(unit, *law_of(target, theta), rng)
    likelihood = likelihood_at(target, theta)
    error = 4 / np.sqrt(hits.sum())
    assert error < 0.15
    found = likelihood.moments.log_probability[0, 0]
    assert found == pytest.approx(np.log(hits.mean()), abs=0.08 + error)

    # EP's moments are close, and the Gibbs sampler's are right.
    kept = noises[0, hits] @ likelihood.batch.inward
    prior = likelihood.law.covariances[0, -kept.shape[1] :, -kept.shape[1] :]
    sd = np.sqrt(prior.diagonal())
    for moments, bias in (
        (likelihood.moments, 0.1),
        (likelihood.exact_moments(0, 50_000)[0], 0.02),
    ):
        assert np.abs((moments.residual[0, 0] - kept.mean(axis=0)) / sd).max() < error + bias
        gaps = moments.residual_excess[0, 0] + prior - kept.T @ kept / len(kept)
        assert np.abs(gaps / np.outer(sd, sd)).max() < 2 * (error + bias)
    assert np.abs(kept.mean(axis=0) / sd).max() > 2 * error  # the control: the prior's would fail


def test_short_runs_with_control_variates_agree_with_simulation_and_scatter_less(monkeypatch):
    rng = np.random.default_rng(1)
    data, unit = first_unit("group", rng)
    target = target_of(data)
    theta = target.parameters.start + np.repeat([0.3, 1.0, 0.0], [2, 2, 4])  # wide effects
    effects, _, hits = simulated_hits(unit, *law_of(target, theta), rng, 2_000_000)
    likelihood = likelihood_at(target, theta)
    u = effects[hits] @ target.sample.model.space.inward
    truth = np.append(u.mean(axis=0), u.T @ u / len(u) - likelihood.law.covariances[0, :2, :2])
    error = np.append(u.std(axis=0), gibbs.outer(u).std(axis=0)) / len(u) ** 0.5

    def runs():
        found = (likelihood.exact_moments(seed, 40)[0] for seed in range(150))
        return np.array([np.append(run.offset[0, 0], run.offset_excess[0, 0]) for run in found])

    controlled = runs()
    monkeypatch.setattr(gibbs, "_control", lambda *_: None)
    assert np.all(np.abs(controlled.mean(axis=0) - truth) < 4 * np.hypot(error, sem(controlled)))
    assert np.all(controlled.var(axis=0) < runs().var(axis=0) / 2)


CASES = ["plan", "panel", "tastes", "diminishing", "metered", "best_two", "survey"]


@pytest.mark.parametrize("types", [1, 3])
@pytest.mark.parametrize("name", [*CASES, "factors", "diminishing groups"])
def test_the_gradient_is_the_slope_of_the_log_posterior(name, types, monkeypatch):
    rng = np.random.default_rng(0)
    data, _, options, _ = getattr(planted, name.split()[0], planted.rankings)(rng, 20)
    if name == "factors":
        monkeypatch.setattr(parameters, "MOST_CORRELATED", 2)
        options = {"factors": np.tri(5, 2, dtype=bool)}
    if "groups" in name:
        data.groups = np.arange(len(data)) % 5
    target = target_of(data, **options)
    for _ in range(types - 1):
        target.parameters, _ = target.parameters.split(target.parameters.start, 0, 0.0, 0.5)
    theta = somewhere(target, rng)
    steps = 1e-6 * np.eye(len(theta))
    logp, gradients, _ = target.logp_and_grad(np.vstack([theta, theta + steps, theta - steps]))
    slopes = np.subtract(*np.split(logp[1:], 2)) / 2e-6
    allowance = propagation.TOLERANCE * np.abs(slopes).max()
    assert gradients[0] == pytest.approx(slopes, abs=allowance)


@pytest.mark.parametrize("name", ["panel", "tastes", "diminishing"])
def test_recentring_changes_the_coordinates_and_not_the_posterior(name):
    rng = np.random.default_rng(0)
    data, _, options, _ = getattr(planted, name)(rng, 20)
    target = target_of(data, **options)
    own, theta = target.parameters, somewhere(target, rng)
    theta -= own.at(theta[None]).log_scale * own.scale_direction
    thetas = np.array([theta, theta])
    thetas[1, 0] += 0.5
    before = target.logp_and_grad(thetas).logp
    covariance = own.basis @ own.at(thetas).values.covariance[0] @ own.basis.T
    thetas[:] = own.recentre(theta)
    thetas[1, 0] += 0.5
    assert own.at(thetas).values.covariance[0] == pytest.approx(np.eye(len(covariance)))
    assert own.basis @ own.basis.T == pytest.approx(covariance)
    assert np.diff(target.logp_and_grad(thetas).logp) == pytest.approx(np.diff(before))


def test_the_order_of_the_types_changes_nothing_and_can_be_restored():
    rng = np.random.default_rng(0)
    target = target_of(planted.panel(rng, 6, 4).data)
    for _ in range(2):
        target.parameters, _ = target.parameters.split(target.parameters.start, 0, 0.0, 0.5)
    theta, pivot = somewhere(target, rng), somewhere(target, rng)
    count = target.parameters.coefficient_count
    pivot[:count] = np.roll(theta[:count], count // 3)
    swapped = target.parameters.relabelled(theta, pivot)
    assert swapped[:count] == pytest.approx(pivot[:count])
    assert np.ptp(target.logp_and_grad(np.array([theta, swapped])).logp) < 1e-8
    assert target.parameters.relabelled(swapped, theta) == pytest.approx(theta)


def test_far_parameters_have_no_density_and_spoil_no_others():
    target = target_of(planted.panel(np.random.default_rng(0), 4, 5).data)
    theta = np.tile(target.parameters.start, (4, 1))
    theta[1], theta[2, -1], theta[3, 4] = np.nan, 1e12, 500
    logp, gradients, _ = target.logp_and_grad(theta)
    assert logp[0] == target.logp_and_grad(theta[:1]).logp[0]
    assert np.isneginf(logp[1:]).all()
    assert np.isfinite(gradients).all()


@pytest.mark.parametrize("loading", [0, 1])
def test_a_large_covariance_gets_the_factors_that_the_decisions_show(loading):
    rng, n, T = np.random.default_rng(0), parameters.MOST_CORRELATED + 2, 400
    liked = loading * np.repeat([1, -1], n // 2)
    programs = sio.LinearPrograms(bounds=(0, np.ones(n)))
    x = programs.solve(rng.normal(size=(T, n)) + np.outer(rng.normal(size=T), liked))
    target = target_of(sio.Decisions(programs, x))
    _, covariance = law_of(target, mode.search(rng, target)[0])
    sd = np.sqrt(covariance.diagonal())
    found = (covariance / np.outer(sd, sd))[np.triu_indices(n, 1)]
    assert np.abs(found - np.outer(liked, liked)[np.triu_indices(n, 1)] / 2).mean() < 0.08


def test_a_few_sharp_curves_do_not_spoil_the_skew(monkeypatch):
    d = 120

    def logp_and_grad(z):
        grad = -z
        grad[:, 0] += 4 * z[:, 1] ** 6  # not a third derivative, and large only now and then
        grad[:, 2] += 0.5 * z[:, 3] ** 2
        return Evaluation(np.zeros(len(z)), grad, None)

    def worst_error():
        target = SimpleNamespace(is_cheap=False, logp_and_grad=logp_and_grad)
        target.parameters = SimpleNamespace(types=1)
        normal = laplace.Laplace(np.zeros(d), np.eye(d), np.empty(0))
        rngs = map(np.random.default_rng, range(5))
        skews = [laplace.check_normality(rng, target, normal).skew for rng in rngs]
        return np.abs(skews - 0.5 * np.eye(d)[2]).max()

    assert worst_error() < 0.2
    monkeypatch.setattr(laplace, "LARGE_ERROR", np.inf)
    assert worst_error() > 1


@pytest.mark.parametrize("curve", [0, 1])
def test_a_correction_that_leaves_the_posterior_is_not_made(curve):
    def logp_and_grad(z):
        return Evaluation(-np.vecdot(z, z) / 2 - curve * z[:, 0] ** 4, None, None)

    target = SimpleNamespace(logp_and_grad=logp_and_grad)
    target.exact_less_ep = lambda *_: (np.array([4.0, 0]), 1e-4 * np.eye(2))
    normal = laplace.Laplace(np.zeros(2), np.eye(2))
    bias = laplace.bias(np.random.default_rng(0), target, normal, False)
    assert bias.correction == pytest.approx([4 * (1 - curve), 0], abs=0.01)
    assert (bias.left > 2) == bool(curve)
