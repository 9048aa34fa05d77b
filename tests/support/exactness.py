"""Any sampler of the vMF posterior beside quadrature, and under simulation-based calibration."""

from functools import cache, partial

import numpy as np
from oracles import quadrature, quietly, rank_of_first, uniformity, unit

import siolib as sio
from siolib.sampling.diagnostics import diagnose

BOUNDS = (1, 10)
DESIGNS = [(name, m) for name in ("i", "ii", "iii") for m in (1, 5)]
MOST_OF_EACH = {"0/1 knapsack": 1, "integer knapsack": 3}
REPLICATIONS = {"small": 60, "full": 500}


def exact(data, **options):
    post = quietly(sio.fit_posterior, data, family="vmf", progress=False, **options)
    return post.draws["mu"], post.draws["kappa"]


def other_programs(name, n, T):
    rng = np.random.default_rng(0)
    if name == "equality":
        A, b = rng.uniform(1, 2, (T, 1, n)), rng.uniform(1, n, (T, 1))
        return sio.LinearPrograms(A_eq=A, b_eq=b, bounds=(0, 1), sense="min")
    if name in MOST_OF_EACH:
        prices, most = rng.uniform(1, 3, (T, n)), MOST_OF_EACH[name]
        budgets = most * rng.uniform(0.25, 0.7, T) * prices.sum(axis=1)
        return sio.LinearPrograms.budget(prices, budgets, upper=most, integrality=1)
    if name == "choice":
        return sio.LinearPrograms(A_eq=np.ones((T, 1, n)), b_eq=[1], bounds=(0, 1))
    A = np.concatenate([rng.normal(size=(T, 2, n)), [[*np.eye(n), *-np.eye(n)]] * T], axis=1)
    return sio.LinearPrograms(A, np.ones(2 + 2 * n), bounds=(None, None))


def label(name, m):
    return f"{name} m={m}" if m else name


def moments(mu, kappa):
    first = np.concatenate([mu, np.log(kappa)[..., None]], axis=-1)
    i, j = np.triu_indices(first.shape[-1])
    return np.concatenate([first, first[..., i] * first[..., j]], axis=-1)


@cache
def by_quadrature(name, m, n, fine, kappa_bounds):
    """Some decisions, and the posterior mean and sd of each moment."""
    programs = sio.paper.design(name, n, 15, m=m, seed=n) if m else other_programs(name, n, 15)
    data, _ = quietly(sio.paper.simulate, programs, [3, 1, -1][:n], 4, seed=n)
    steps = (np.arange(18 * fine) + 0.5) / (18 * fine)
    kappas = 1 + 9 * steps if kappa_bounds else 0.1 * (1e4 * n) ** steps
    grid = (90 * fine, 7200 * fine) if n == 2 else (500 * fine, 10_000 * fine)
    mu, kappa, weight, _ = quadrature(data, kappas, *grid)
    values = moments(mu, kappa)
    mean = weight @ values
    return data, mean, np.sqrt(weight @ (values - mean) ** 2)


def worst_moment(sampler, name, m, n, size, kappa_bounds=BOUNDS):
    """The largest gap to quadrature among first and second moments, in units of its allowance."""
    fine, draws = (1, 4000) if size == "small" else (3, 100_000)
    draws *= 10 if name == "choice" else 1  # the part of mu that no decision shows mixes slowly
    data, mean, sd = by_quadrature(name, m, n, fine, kappa_bounds)
    sampled = moments(*sampler(data, kappa_bounds=kappa_bounds, chains=4, draws=draws, seed=1))
    # Four Monte Carlo errors, and a little for the grid.
    allowance = sd * (4 / np.sqrt(diagnose(sampled).ess) + 0.02 / fine)
    assert np.all(allowance < 0.25 * sd), "too few effective draws to tell"
    return np.max(np.abs(sampled.mean(axis=(0, 1)) - mean) / allowance)


def calibration(sampler, name, m, size):
    """A p-value for uniform ranks of the truth among posterior draws (Talts et al. 2018).

    The prior itself gives uniform ranks to any function of the parameters alone, so two of the
    statistics also depend on the data.
    """
    n, T = (4, 30) if size == "small" else (6, 60)
    # With one row, a chain makes an effective draw in under ten sweeps. Five rows can take more.
    replications, thin = REPLICATIONS[size], 30 if size == "full" and m > 1 else 10
    rng = np.random.default_rng([DESIGNS.index((name, m)), replications])
    design = partial(sio.paper.design, name, n, T, m=m, seed=rng)
    return calibration_on(sampler, design, n, rng, replications, thin)


def calibration_on(sampler, design, n, rng, replications, thin):
    ranks = []
    for _ in range(replications):
        mu, kappa = unit(rng.standard_normal(n)), rng.uniform(*BOUNDS)
        data, _ = quietly(sio.paper.simulate, design(), mu, kappa, seed=rng)
        mus, kappas = sampler(data, kappa_bounds=BOUNDS, chains=1, draws=99 * thin, seed=rng)
        mus, kappas = np.vstack([mu, mus[0, ::thin]]), np.append(kappa, kappas[0, ::thin])
        basket = data.x.mean(axis=0)
        of_data = mus @ (basket - basket.mean()), kappas * (mus @ (basket - 0.3))
        statistics = np.array([*mus.T, mus.sum(axis=1), kappas, *of_data])
        ranks.append(rank_of_first(rng, statistics))
    return uniformity(ranks)
