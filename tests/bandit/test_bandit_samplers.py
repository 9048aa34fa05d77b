"""The bandit's samplers, against calculations that share no code with them."""

import numpy as np
import pytest
from oracles import SIZES, sized
from scipy import stats

from siolib.bandit import LatentBandit, Priors
from siolib.bandit.gibbs import BanditState, advance
from siolib.bandit.history import History
from siolib.bandit.priors import BanditModel
from siolib.base.errors import silenced

X = np.array([[1.0, 0.5], [-0.5, 1.0], [0.3, -1.2], [0.8, 0.9]])
ARMS, Z = np.array([0, 0, 0, 1, 2, 2]), np.array([1.4, 0.6, 2.1, -0.9, 0.2, 1.1])  # 3 is unplayed
SD = np.array([0.8, 1.0, 1.3, 0.6])
NU = np.array([[0.5, -0.2], [0.1, 0.8], [-0.7, 0.3], [0.2, 0.2]])
MU = np.array([0.3, -0.2, 0.7, -0.5])
SIGMA = 0.5 * np.eye(4) + 0.3 * np.outer([1, -1, 1, 0.5], [1, -1, 1, 0.5])
LAMBDA = np.array([[1.0, 0.4], [0.4, 0.5]]) * np.array([1, 0.5, 2, 1])[:, None, None]
THETA_ONLY = SIGMA * np.outer([1, 1, 0, 0], [1, 1, 0, 0])
GENERAL = {"weight_mean": MU, "weight_cov": SIGMA, "latent_mean": NU, "latent_cov": LAMBDA}
LINEAR = {"weight_mean": MU[:2], "weight_cov": SIGMA[:2, :2]}
EXACT = {  # the number of latent features, and the priors
    "no latent features": (0, LINEAR | {"noise_sd": SD}),
    "known features": (2, GENERAL | {"latent_cov": 0, "noise_sd": SD}),
    "known weights": (2, GENERAL | {"weight_cov": THETA_ONLY, "noise_sd": SD}),
    "conjugate": (0, LINEAR | {"conjugate": True, "noise_shape": 5, "noise_scale": 3}),
    "standard": (3, {"noise_sd": SD}),
    "round": (1, {"noise_sd": SD, "weight_cov": [1, 0.5, 2], "latent_cov": LAMBDA[:, 1:, 1:]}),
}
INEXACT = {
    "default": (3, {}),
    "general": (2, GENERAL | {"noise_shape": [3, 4, 5, 6], "noise_scale": [2, 1, 4, 3]}),
    "conjugate and latent": (2, GENERAL | {"conjugate": True, "noise_shape": 5, "noise_scale": 3}),
}
CASES = EXACT | INEXACT


def prior_draws(rng, count, latent_dim, own):
    """m and σ, each (count, K), by numpy's and scipy's own samplers."""

    def normal(mean, cov, size):
        cov = cov * np.eye(size) if np.ndim(cov) < 2 else cov
        return mean + rng.multivariate_normal(np.zeros(size), cov, count) if size else 0

    law = stats.invgamma(own.get("noise_shape", 3), scale=own.get("noise_scale", 2))
    sd = np.sqrt(law.rvs((count, 1 if "conjugate" in own else 4), random_state=rng))
    w = normal(0, own.get("weight_cov", 1), 2 + latent_dim) * (sd if "conjugate" in own else 1)
    w += own.get("weight_mean", 0)
    m, cov = w[:, :2] @ X.T, own.get("latent_cov", 1)
    for a in range(4):
        centre = own["latent_mean"][a] if "latent_mean" in own else 0
        y = normal(centre, cov[a] if np.ndim(cov) == 3 else cov, latent_dim)
        m[:, a] += (y * w[:, 2:]).sum(axis=1)
    return m, np.broadcast_to(own.get("noise_sd", sd), m.shape)


def moments(m, sd):
    """Bounded functions of the identified quantities, joint ones among them."""
    t, s = np.tanh(m / 2), np.tanh(np.log(sd))
    best = m.argmax(axis=-1)[..., None] == np.arange(m.shape[-1])
    return np.concatenate([t, t**2, t * np.roll(t, 1, -1), s, s**2, s * t**2, best], axis=-1)


def estimate(values, batches=50):
    """The mean and its standard error, from batches of a chain."""
    means = values.reshape(batches, -1, values.shape[-1]).mean(axis=1)
    return means.mean(axis=0), stats.sem(means)


def largest_gap(ours, theirs):
    """In standard errors."""
    return np.max(np.abs(ours[0] - theirs[0]) / (np.hypot(ours[1], theirs[1]) + 1e-9))


def fitted(x, arms, z, latent_dim, own, **options):
    policy = LatentBandit(x, latent_dim=latent_dim, priors=Priors(**own), **options)
    for arm, reward in zip(arms, z, strict=True):
        policy.update(arm, reward)
    return policy


def sampled(policy, draws):
    found = policy.sample(draws=draws, chains=1, seed=1)
    return estimate(moments(found["mean"][0], found["noise"][0]))


QUICK = ["known weights", "conjugate", "standard", "general"]


@pytest.mark.parametrize(("case", "size"), sized(QUICK, [c for c in CASES if c not in QUICK]))
def test_every_sampler_matches_the_prior_weighted_by_the_likelihood(case, size):
    rng, count = np.random.default_rng(0), 200_000 if size == "small" else 2_000_000
    m, sd = prior_draws(rng, count, *CASES[case])
    weights = stats.norm.pdf(Z, m[:, ARMS], sd[:, ARMS]).prod(axis=1)
    held = weights > 1e-7 * weights.max()
    weights, values = weights[held] / weights.sum(), moments(m[held], sd[held])
    mean = weights @ values / weights.sum()
    truth = mean, np.sqrt(weights**2 @ (values - mean) ** 2)
    for method in ["gibbs", "collapsed"] + ["exact"] * (case in EXACT):
        policy = fitted(X, ARMS, Z, *CASES[case], method=method)
        assert largest_gap(sampled(policy, count // 5), truth) < 4.5, method
    control = fitted(X, ARMS[1:], Z[1:], *CASES[case])  # it has missed one reward
    assert largest_gap(sampled(control, count // 5), truth) > 8


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", ["gibbs", "collapsed"])
def test_the_chains_match_the_exact_posterior_of_a_long_history(method, size):
    rng = np.random.default_rng(2)
    x, arms = rng.standard_normal((20, 3)), rng.integers(17, size=200)
    z = (x @ [1, -0.5, 0.2] + rng.normal(0, 1.5, 20))[arms] + rng.standard_normal(200)
    own, draws = {"noise_sd": 1}, 10_000 if size == "small" else 100_000
    exact = sampled(fitted(x, arms, z, 3, own, method="exact"), draws)
    ours = sampled(fitted(x, arms, z, 3, own, method=method, sweeps=5), draws)
    assert largest_gap(ours, exact) < 4.5
    assert largest_gap(sampled(fitted(x, arms, z, 1, own | {"latent_cov": 0.1}), draws), exact) > 8


@pytest.mark.parametrize(("latent_dim", "spread"), [(1, 0.0), (1, 3.0), (3, 0.3), (3, 300.0)])
def test_the_grid_for_q_matches_dense_quadrature(latent_dim, spread):
    """An unplayed arm with no features has m ~ N(0, q), so E log m² = E log q + E log χ²."""
    rng = np.random.default_rng(3)
    x, z = np.vstack([rng.standard_normal((12, 2)), [0, 0]]), rng.normal(0, spread, 12)
    with silenced():
        policy = fitted(x, range(12), z, latent_dim, {"noise_sd": 0.1}, method="exact")
    log_q = np.linspace(-45, 10, 11_000)
    values, vectors = np.linalg.eigh(x[:12] @ x[:12].T)
    sd = np.sqrt(values + 0.01 + np.exp(log_q)[:, None])
    log_density = stats.norm.logpdf(z @ vectors, 0, sd).sum(axis=1)
    log_density += stats.chi2.logpdf(np.exp(log_q), latent_dim) + log_q
    expected = np.average(log_q, weights=np.exp(log_density - log_density.max()))
    found = np.log(policy.sample(draws=40_000, chains=1, seed=0)["mean"][0, :, -1] ** 2)
    assert abs(found.mean() + np.euler_gamma + np.log(2) - expected) < 4 * stats.sem(found)


def joint_gap(case, collapse, steps, spoil=lambda history: history):
    """Geweke's test: a chain that alternates a sweep with fresh rewards must keep the prior."""
    latent_dim, own = CASES[case]
    rng, model = np.random.default_rng(4), BanditModel.of(X, latent_dim, Priors(**own))
    state, kept = BanditState.from_prior(rng, model), np.empty((steps, 2, 1, 4))
    for row, shocks in zip(kept, rng.standard_normal((steps, len(ARMS))), strict=True):
        history, z = History.empty(4), state.mean[ARMS] + np.sqrt(state.variance[ARMS]) * shocks
        for arm, reward in zip(ARMS.tolist(), z.tolist(), strict=True):
            history.add(arm, reward)
        advance(rng, model, spoil(history), state, collapse, 0, 1, row)
    prior = estimate(moments(*prior_draws(rng, 5 * steps, latent_dim, own)))
    return largest_gap(estimate(moments(kept[:, 0, 0], kept[:, 1, 0])), prior)


@pytest.mark.parametrize(("case", "size"), sized(["general"], ["default", "conjugate and latent"]))
@pytest.mark.parametrize("collapse", [False, True])
def test_a_sweep_keeps_the_joint_distribution(case, collapse, size):
    assert joint_gap(case, collapse, 20_000 if size == "small" else 200_000) < 4.5


@pytest.mark.parametrize(
    ("wrong", "size"), sized([("squares", 0.7)], [("pulls", 1.3), ("average", 0.9)])
)
def test_the_joint_test_rejects_a_wrong_conditional(wrong, size):
    part, by = wrong

    def spoil(history):
        return history._replace(**{part: getattr(history, part) * by})

    assert joint_gap("general", True, 20_000 if size == "small" else 200_000, spoil) > 6


@pytest.mark.parametrize("case", CASES)
def test_the_priors_expectations_are_those_of_its_draws(case):
    latent_dim, own = CASES[case]
    mean, sd, _ = BanditModel.of(X, latent_dim, Priors(**own)).expectations()
    m, _ = prior_draws(np.random.default_rng(5), 20_000, latent_dim, own)
    assert m.mean(axis=0) == pytest.approx(mean, abs=0.06)
    assert m.std(axis=0) == pytest.approx(sd, rel=0.13 if "conjugate" in own else 0.04)


@pytest.mark.parametrize("method", ["gibbs", "collapsed"])
def test_large_rewards_keep_their_small_noise(method):
    z = 1e9 + np.random.default_rng(6).normal(0, 0.01, 20_000)
    own = {"weight_mean": [1e9, 0], "noise_scale": 1e-4}
    found = fitted([[1.0]], np.zeros(len(z), int), z, 1, own, method=method).sample(seed=0)
    assert found["noise"].mean() == pytest.approx((z - 1e9).std(), rel=0.005)
    assert found["mean"].mean() - 1e9 == pytest.approx((z - 1e9).mean(), abs=2e-5)


@pytest.mark.parametrize("method", ["gibbs", "collapsed", "exact"])
def test_large_collinear_features_are_fitted(method):
    x = np.outer([1, 2, 3], [1e9, 1e9, -2e9])  # X'X + I rounds to a singular matrix
    policy = fitted(x, [0, 1] * 8, [1.0, 2.0] * 8, 0, {"noise_sd": 0.5}, method=method)
    unplayed = policy.sample(seed=0)["mean"][..., 2]
    assert unplayed.mean() == pytest.approx(3, abs=0.02)
    assert unplayed.std() == pytest.approx(3 * 0.5 / np.sqrt(40), rel=0.05)
