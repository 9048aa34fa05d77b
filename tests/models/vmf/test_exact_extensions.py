"""The noisy and the contextual posteriors against quadrature and calibration, with controls."""

import numpy as np
import pytest
from exactness import label
from oracles import blocks, even_points, quietly, rank_of_first, sized, uniformity, unit, vertices

import siolib as sio
from siolib import vmf
from siolib.sampling.diagnostics import diagnose

BOUNDS = (1, 10)
REPLICATIONS = {"small": 60, "full": 200}


def fitted(data, **options):
    return quietly(sio.fit_posterior, data, family="vmf", progress=False, **options).draws


def gap(sampled, values, log_weights):
    """The largest gap in a mean or a mean square, in units of its allowance."""
    sampled, values = (np.concatenate([v, v**2], axis=-1) for v in (sampled, values))
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    allowance = sd * (4 * np.sqrt(1 / diagnose(sampled).ess + weights @ weights) + 0.01)
    assert np.all(allowance < 0.3 * sd), "too few effective draws to tell"
    return np.max(np.abs(sampled.mean(axis=(0, 1)) - mean) / allowance)


def noisy_gap(name, m, n, noise, size, assumed=None):
    """The likelihood sums the normal density around each grid objective's best vertex."""
    rng, draws = np.random.default_rng(n), 2500 if size == "small" else 10_000
    programs = sio.paper.design(name, n, 12, m=m, seed=rng)
    if name == "iii":
        programs = sio.LinearPrograms(
            A_eq=np.ones((1, n)), b_eq=programs.b_ub[:, :1] / 2, bounds=(0, 1)
        )
    x = sio.paper.simulate(programs, [3, 1, -1][:n], 4, seed=rng)[0].x
    data = sio.Decisions(programs, x + 0.3 * rng.standard_normal(x.shape), noise=assumed or noise)
    count, c = 12 * draws, even_points(n, 1500 if n == 2 else 3000)
    mu, kappa = unit(rng.standard_normal((count, n))), rng.uniform(*BOUNDS, count)
    sd = np.exp(rng.uniform(np.log(0.1), np.log(0.8), count)) if noise == "estimate" else noise
    options = [vertices(data.programs, t) for t in range(len(x))]
    picks = np.hstack([np.eye(len(v), dtype=np.float32)[np.argmax(c @ v.T, 1)] for v in options])
    chances = np.empty((count, picks.shape[1]))  # of each vertex of each program
    for part in blocks(count, len(c)):
        density = np.exp(np.float32(kappa[part, None] * mu[part]) @ np.float32(c.T))
        chances[part] = density @ picks / density.sum(axis=1, keepdims=True)
    logs, s = np.zeros(count), np.broadcast_to(sd, count)[:, None]
    by_program = np.split(chances, np.cumsum([len(v) for v in options])[:-1], axis=1)
    for seen, corners, chance in zip(data.x, options, by_program, strict=True):
        normal = np.exp(-np.sum((seen - corners) ** 2, axis=1) / (2 * s**2)) / s**n
        logs += np.log(np.sum(chance * normal, axis=1))
    found = fitted(data, kappa_bounds=BOUNDS, draws=draws, seed=0)
    values = np.column_stack([mu, kappa, *([sd] if noise == "estimate" else [])])
    return gap(np.dstack(list(found.values())), values, logs)


@pytest.mark.parametrize(
    ("case", "size"),
    sized([("i", 1, 2, "estimate"), ("ii", 5, 3, 0.3)], [("i", 1, 3, 0.3), ("iii", 1, 3, 0.3)]),
)
def test_the_noisy_posterior_matches_quadrature(case, size, record):
    name, m, n, noise = case
    found = noisy_gap(name, m, n, noise, size)
    record("quadrature noise", f"{label(name, m)} n={n}", gap=found)
    assert found < 1


def test_quadrature_catches_a_wrong_noise():
    assert noisy_gap("i", 1, 3, 0.3, "small", assumed=1.0) > 1.5


def standardised(rng, T, n):
    """A feature and a context that are centred and scaled already, so the prior applies as is."""
    feature, context = rng.standard_normal((T, n)), rng.standard_normal(T)
    feature -= feature.mean(axis=0)
    return feature / np.sqrt(np.mean(feature**2)), (context - context.mean()) / context.std()


def from_the_prior(rng, count, n, bounds):
    """(count, 2n + 1): intercepts, the feature's coefficient, and the context's."""

    def student(size):
        return rng.standard_normal((count, size)) * np.sqrt(3 * n / rng.chisquare(3, (count, 1)))

    intercept = student(n)
    if bounds:
        intercept = unit(intercept) * rng.uniform(*bounds, (count, 1))
    return np.hstack([intercept, student(1), student(n)])


def natural(theta, feature, context):
    n = feature.shape[1]
    parts = (theta[..., None, :n], theta[..., None, n : n + 1], theta[..., None, n + 1 :])
    return parts[0] + parts[1] * feature + parts[2] * context[:, None]


def contextual(rng, programs, theta, noise=None):
    feature, context = standardised(rng, len(programs), len(theta) // 2)
    eta = natural(theta, feature, context)
    x = programs.solve(vmf.sample(rng, unit(eta), np.linalg.norm(eta, axis=1), len(eta)))
    x += (noise or 0) * rng.standard_normal(x.shape)
    return quietly(sio.Decisions, programs, x, features=feature, context=context, noise=noise)


def side_by_side(draws):
    parts = draws["intercept"], draws["feature_coef"], draws["context_coef"][..., 0]
    return np.concatenate(parts, axis=-1)


@pytest.mark.parametrize(("prior", "size"), sized(["default"], ["bounded"]))
def test_the_contextual_posterior_matches_quadrature(prior, size, record):
    bounds = (1, 3) if prior == "bounded" else None
    rng, count = np.random.default_rng(1), 60_000 if size == "small" else 240_000
    data = contextual(rng, sio.paper.design("i", 2, 10, seed=0), np.array([2, 1, 1, -1, 0.5]))
    theta, c = from_the_prior(rng, count, 2, bounds), even_points(2, 180)
    fine, logs = even_points(2, 180 * 50), np.zeros(count)
    for t, x in enumerate(data.x):
        corners = vertices(data.programs, t)
        inside = np.abs(corners[np.argmax(fine @ corners.T, axis=1)] - x).max(axis=1) < 1e-6
        eta = natural(theta, data.features[t : t + 1, :, 0], data.context[t])[:, 0]
        shares = inside.reshape(180, -1).mean(axis=1)
        for part in blocks(count, len(c)):
            density = np.exp(eta[part] @ c.T - np.linalg.norm(eta[part], axis=1, keepdims=True))
            logs[part] += np.log(density @ shares / density.sum(axis=1) + 1e-300)
    found = side_by_side(fitted(data, kappa_bounds=bounds, draws=count // 15, seed=0))
    largest = gap(np.arcsinh(found), np.arcsinh(theta), logs)  # the tails are heavy
    record("quadrature covariates", prior, gap=largest)
    assert largest < 1


def ranks_of_a_trial(model, name, m, size, spoilt, trial):
    n, T, thin = (3, 30, 6) if size == "small" else (5, 40, 15)
    rng = np.random.default_rng([2026, len(name), m, trial])
    programs, options = sio.paper.design(name, n, T, m=m, seed=rng), {"chains": 1, "seed": rng}
    if model == "noise":
        truth = unit(rng.standard_normal(n)) * (kappa := rng.uniform(*BOUNDS))
        x = quietly(sio.paper.simulate, programs, truth, kappa, seed=rng)[0].x
        data = sio.Decisions(programs, x + 0.4 * rng.standard_normal(x.shape), noise=0.4)
        given = quietly(sio.Decisions, programs, data.nearest) if spoilt else data
        found = fitted(given, kappa_bounds=BOUNDS, draws=99 * thin, **options)
        theta = np.vstack([truth, (found["mu"] * found["kappa"][..., None])[0, ::thin]])
        eta = theta[:, None]
    else:
        truth = from_the_prior(rng, 1, n, None)[0]
        given = data = contextual(rng, programs, truth, 0.2 if model == "both" else None)
        if spoilt:
            shuffled = {"features": data.features, "context": rng.permutation(data.context)}
            given = quietly(sio.Decisions, programs, data.x, **shuffled)
        found = side_by_side(fitted(given, draws=99 * thin, **options))
        theta = np.vstack([truth, found[0, ::thin]])
        eta = natural(theta, data.features[..., 0], data.context[:, 0])
    # The last statistic depends on the data, so that the prior itself would fail.
    agreement = np.sum(unit(eta) * (data.x - 0.3), axis=(1, 2))
    statistics = np.array([*theta.T, np.linalg.norm(theta, axis=1), agreement])
    return rank_of_first(rng, statistics)


def calibration(model, name, m, size, spoilt=False):
    trials = range(REPLICATIONS[size])
    return uniformity([ranks_of_a_trial(model, name, m, size, spoilt, k) for k in trials])


@pytest.mark.parametrize(
    ("case", "size"),
    sized(
        [("both", "iii", 1)],
        [("noise", "i", 1), ("noise", "ii", 5), ("context", "i", 1), ("context", "ii", 5)],
    ),
)
def test_calibration(case, size, record):
    model, name, m = case
    p_value = calibration(model, name, m, size)
    title = f"{model} {label(name, m)}"
    record("calibration extended", title, p=p_value, replications=REPLICATIONS[size])
    assert p_value > 1e-3


@pytest.mark.parametrize(("model", "size"), sized(["noise"], ["context"]))
def test_calibration_catches_snapping_and_a_shuffled_context(model, size, record):
    p_value = calibration(model, "i", 1, size, spoilt=True)
    fault = {"noise": "snapping", "context": "shuffled context"}[model]
    record("control", fault, p=p_value, replications=REPLICATIONS[size])
    assert p_value < 1e-3
