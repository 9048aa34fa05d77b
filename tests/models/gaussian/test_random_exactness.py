"""Random coefficients, signs and absent intercepts, beside brute force and under calibration.

The prior is drawn here as docs/models.md states it. A case's name says what it has.
"""

import numpy as np
import pytest
from oracles import noise_scales, quietly, rank_of_first, sized, uniformity, vertices
from scipy import stats
from scipy.linalg import null_space
from test_gaussian_exactness import EXACT

import siolib as sio
from siolib.sampling.diagnostics import diagnose

NAMES = ["price", "time", "brand"]


class Case:
    """Three items and three features, of which the first two are random."""

    def __init__(self, rng, name, T, size):
        self.T, self.seen, sense = T, np.eye(3), "min" if "costs" in name else "max"
        self.programs = sio.LinearPrograms(
            np.ones((1, 3)), rng.uniform(0.5, 2.5, (T, 1)), bounds=(0, 1)
        )
        if "choice" in name:
            self.programs = sio.LinearPrograms(A_eq=np.ones((T, 1, 3)), b_eq=[1], sense=sense)
            self.seen = null_space(np.ones((1, 3)))
        self.sign, self.corners = (
            (sense == "max") * 2 - 1,
            [vertices(self.programs, t) for t in range(T)],
        )
        self.features = rng.normal(1, 2, (T, 3, 3))
        self.groups = np.arange(T) // size if "groups" in name else None
        self.signs = np.array([-1, 0, 1]) * ("signs" in name)
        self.options = EXACT | {"intercepts": "intercepts" in name, "random": NAMES[:2]}
        self.options["signs"] = {"price": -1, "brand": 1} if "signs" in name else None

    def prior(self, rng, S):
        """Draws of the means (S, T, n), of a root of the covariance, and of named parameters."""
        seen, k, has_intercepts = self.seen, len(self.seen.T), self.options["intercepts"]
        owner = np.arange(self.T) if self.groups is None else self.groups

        def student(size):
            return 2 * rng.standard_normal((S, size)) / np.sqrt(rng.chisquare(3, (S, 1)) / 3)

        def root_of(scale):
            prior_df = 3 * (size := scale.shape[-1]) // 2 + 3
            white = stats.invwishart(prior_df, np.eye(size)).rvs(S, rng)
            return np.linalg.cholesky(prior_df * scale) @ np.linalg.cholesky(white)

        def fold(values, signs):
            return np.where(signs, signs * np.abs(values), values)

        raw = seen @ seen.T @ self.features
        origin = raw.mean(axis=0) * [0, 0, has_intercepts]
        units = np.sqrt(np.mean((raw - origin) ** 2, axis=(0, 1)))
        root = seen @ root_of(noise_scales(rng, seen, S))
        centre = fold(student(3), self.signs) / units
        spread = root_of(rng.normal(0, 2, (S, 1, 2)) ** 2 * np.eye(2)) / units[:2, None]
        offsets = rng.standard_normal((S, owner.max() + 1, 2)) @ spread.mT
        own = fold(centre[:, None, :2] + offsets, self.signs[:2])
        intercept = has_intercepts * (student(k) @ seen.T - centre @ origin.T)
        means = intercept[:, None] + centre[:, None, None, 2] * raw[..., 2]
        means += np.einsum("tnr,str->stn", raw[..., :2], own[:, owner])
        found = {"brand": centre[:, 2:], "random_centre": centre[:, :2]}
        found |= {"covariance": root @ root.mT, "random_covariance": spread @ spread.mT}
        found |= {"intercept": intercept} if has_intercepts else {}
        if self.groups is not None:
            found["group_coef"] = own
            if has_intercepts:
                between = seen @ root_of(rng.normal(0, 2, (S, 1, 1)) ** 2 * np.eye(k))
                means += (rng.standard_normal((S, owner.max() + 1, k)) @ between.mT)[:, owner]
                found["group_covariance"] = between @ between.mT
        scale = np.sqrt(np.trace(found["covariance"], axis1=1, axis2=2) / k)
        return means, root, {x: (v.T / scale ** (1 + ("cov" in x))).T for x, v in found.items()}

    def decide(self, t, objectives):
        return np.argmax(self.sign * objectives @ self.corners[t].T, axis=-1)

    def data(self, rng, means, root):
        objectives = means + rng.standard_normal((self.T, root.shape[1])) @ root.T
        made = [self.decide(t, c) for t, c in enumerate(objectives)]
        x = [corners[j] for corners, j in zip(self.corners, made, strict=True)]
        given = {"features": self.features, "feature_names": NAMES, "groups": self.groups}
        return sio.Decisions(self.programs, x, **given), made

    def likelihood(self, rng, made, means, root):
        """An unbiased estimate for each draw, by counting."""
        total, alive = np.ones(len(means)), np.arange(len(means))
        for t, j in enumerate(made):
            noise = rng.standard_normal((len(alive), 8, root.shape[2])) @ root[alive].mT
            total[alive] *= np.mean(self.decide(t, means[alive, t, None] + noise) == j, axis=1)
            alive = np.flatnonzero(total)
        return total

    def fit(self, data, names, draws, seed):
        found = quietly(sio.fit_posterior, data, draws=draws, seed=seed, **self.options).draws
        found = found | {"brand": found["feature_coef"][..., 2:]}
        return statistics({name: found[name][0] for name in names})


def statistics(draws):
    """Bounded functions of every parameter, as (draw, statistic)."""
    values = np.arctan(np.hstack([x.reshape(len(x), -1) for x in draws.values()]))
    return np.hstack([values, values**2])


def worst_gap(name, draws, samples, fitted=lambda data: data):
    """Between the sampler and weighted draws from the prior, in standard errors."""
    rng = np.random.default_rng(list(name.encode()))
    case = Case(rng, name, *((6, 3) if "choice" in name else (4, 2)))  # baskets have more outcomes
    means, root, prior = case.prior(rng, samples)
    # Any draw would do. In this one the control's people differ enough for it to notice.
    data, made = case.data(rng, means[5], root[5])
    weights, values = case.likelihood(rng, made, means, root), statistics(prior)
    weights /= weights.sum()
    assert 1 / np.sum(weights**2) > 100
    found = case.fit(fitted(data), prior, draws, 1)
    squares = (values - weights @ values) ** 2
    error = np.maximum(weights**2 @ squares, weights @ squares * np.sum(weights**2))
    error += found.var(axis=0) / diagnose(found[None]).ess
    return np.max(np.abs(found.mean(axis=0) - weights @ values) / np.sqrt(error))


CASES = sized(
    ["choice groups signs intercepts"],
    [
        "choice costs signs",
        "choice groups",
        "basket intercepts",
        "basket groups signs intercepts",
        "basket groups",
    ],
)


@pytest.mark.parametrize(("name", "size"), CASES)
def test_the_posterior_equals_the_prior_weighted_by_brute_force(name, size, record):
    gap = worst_gap(name, *{"small": (10_000, 300_000), "full": (40_000, 600_000)}[size])
    record("random brute force", name, gap=gap)
    assert gap < 4.2


def regrouped(data):
    """With each decision given to the wrong person."""
    groups = np.arange(len(data)) % (data.groups.max() + 1)
    given = {"features": data.features, "feature_names": NAMES, "groups": groups}
    return sio.Decisions(data.programs, data.x, **given)


def test_that_comparison_notices_decisions_given_to_the_wrong_people():
    assert worst_gap("choice groups", 2000, 100_000, regrouped) > 6


def calibration(name, replications, fitted=lambda data: data):
    rng = np.random.default_rng([*name.encode(), replications])
    case, ranks = Case(rng, name, 60, 10), []
    means, roots, truths = case.prior(rng, replications)
    thin = 24 if "groups" in name else 96  # one decision says little, so the spreads mix slowly
    for s, truth in enumerate(statistics(truths)):
        data, _ = case.data(rng, means[s], roots[s])
        both = np.vstack([truth, case.fit(fitted(data), truths, 50 * thin, s)[::thin]])
        ranks.append(rank_of_first(rng, both[:, : len(truth) // 2].T))
    return uniformity(ranks)


@pytest.mark.full
@pytest.mark.parametrize(
    "name", ["choice groups signs intercepts", "choice costs", "basket groups signs"]
)
def test_simulation_based_calibration(name, record):
    record("random calibration", name, p=(p := calibration(name, 150)), replications=150)
    assert p > 0.005


@pytest.mark.full
def test_calibration_notices_them_too():
    assert calibration("choice groups signs", 60, regrouped) < 0.001
