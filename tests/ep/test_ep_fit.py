"""What a default fit promises: about counts, weights, units, executors and its own checks."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import planted
import pytest
from distributed import Client, LocalCluster
from oracles import by_solver, quietly, slow

import siolib as sio
from siolib.ep import fit as ep
from siolib.ep import laplace, mode, sample


def fit(data, **options):
    return quietly(sio.fit_posterior, data, **{"seed": 0, "progress": False} | options)


def gaps(one, other):
    """The largest difference of means in standard deviations, and of those as a share."""
    means = np.abs((one["mean"] - other["mean"]) / other["sd"]).max()
    return means, np.abs(one["sd"] / other["sd"] - 1).max()


@pytest.fixture(scope="module")
def rankings():
    return planted.rankings(np.random.default_rng(0), 300).data


@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1, 2, 2]])
def test_counts_give_what_repeated_rows_give(groups):
    ranks = np.array([[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]])
    counts = np.array([9, 3, 0, 1, 4, 2])
    each = None if groups is None else np.repeat(groups, counts)
    counted = fit(sio.Decisions.from_rankings(ranks, counts=counts, groups=groups), draws=20)
    repeated = fit(sio.Decisions.from_rankings(ranks.repeat(counts, 0), groups=each), draws=20)
    assert counted.summary().equals(repeated.summary())
    assert "from 19 decisions" in str(counted)


def test_large_counts_are_not_repeated_and_say_the_same(rankings, monkeypatch):
    data = sio.Decisions(rankings.programs, rankings.x, counts=np.arange(300) % 7)
    repeated = fit(data).summary()
    monkeypatch.setattr("siolib.fits.bayes.FEW_COUNTS", 0)
    means, sds = gaps(fit(data).summary(), repeated)
    assert means < 0.25
    assert sds < 0.15


def test_many_plain_choices_pin_their_shares_and_leave_the_covariance_open():
    choice, shares = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1]), np.array([0.6, 0.3, 0.1])
    few, many = (
        fit(sio.Decisions(choice, np.eye(3), counts=shares * T), draws=150) for T in (30, 10_000)
    )
    forecast = quietly(many.predict, choice, draws=200_000, seed=0, progress=False)
    assert forecast.mean[0] == pytest.approx(shares, abs=0.006)
    assert np.all(many.summary()["sd"][3:] > 0.6 * few.summary()["sd"][3:])


def test_the_scale_of_weights_means_nothing_and_equal_ones_change_nothing(rankings):
    def weighted(weights):
        return fit(sio.Decisions(rankings.programs, rankings.x, weights=weights)).summary()

    assert weighted(np.full(300, 7.0)).equals(fit(rankings).summary())
    uneven = 1 + 9 * (np.arange(300) % 5 == 0)
    assert weighted(uneven).equals(weighted(1024 * uneven))
    # Weights that ignore the decisions cost Kish's design effect.
    effect = np.mean(uneven**2) / np.mean(uneven) ** 2
    ratios = weighted(uneven)["sd"] / fit(rankings).summary()["sd"]
    assert ratios.mean() == pytest.approx(effect**0.5, rel=0.15)


def test_weights_undo_a_skewed_sample():
    case = planted.survey(np.random.default_rng(0), 4000)
    plain = case._replace(data=sio.Decisions(case.data.programs, case.data.x))
    right, wrong = (own.table(own.fit(seed=0)) for own in (case, plain))
    assert np.abs((right["mean"] - right["truth"]) / right["sd"]).max() < 3.5
    assert np.abs((wrong["mean"] - wrong["truth"]) / wrong["sd"]).max() > 8


def test_weights_are_refused_where_they_cannot_be_used():
    data = planted.panel(np.random.default_rng(0), 3, 4).data
    data = sio.Decisions(data.programs, data.x, groups=data.groups, weights=np.arange(1, 13))
    with pytest.raises(sio.InputError, match=r"weight of decision 1.*give it one weight"):
        fit(data)
    with pytest.raises(sio.InputError, match="MCMC cannot use survey weights"):
        fit(data, method="mcmc")


@pytest.mark.parametrize("rows", ["one for all items", "none for all items"])
def test_an_item_s_unit_changes_no_answer(rows):
    rng, T = np.random.default_rng(0), 100
    uses = rng.uniform(1, 2, (T, 2, 3)) * ([[1, 1, 0], [0, 1, 1]] if "none" in rows else 1)
    stocks, values = rng.uniform(1, 2.5, (T, 2)), rng.normal([1.5, 2, 1], 0.8, (T, 3))
    x = sio.LinearPrograms(uses, stocks, bounds=(0, 1)).solve(values)

    def rates(pieces):
        size = np.array([1, pieces, 1])
        programs = sio.LinearPrograms(uses / size, stocks, bounds=(0, size))
        post = fit(sio.Decisions(programs, x * size), draws=200)
        table = quietly(post.coefficients, known={"x0": 1.5})
        return table[["mean", "sd"]].mul(size, axis=0)[1:]

    means, sds = gaps(rates(12), rates(1))
    assert means < 0.25
    assert sds < 0.2


@pytest.fixture(scope="module")
def in_batches():
    case = planted.tastes(np.random.default_rng(0), 400)
    return case, case.fit(seed=0, draws=10).draws


def processes():
    return ProcessPoolExecutor(1, get_context("spawn"))


@pytest.mark.parametrize("pool", [lambda: ThreadPoolExecutor(3), slow(processes)])
def test_any_executor_gives_the_same_draws(in_batches, pool, monkeypatch):
    case, expected = in_batches
    with pool() as executor:
        sizes, submit = [], executor.submit
        monkeypatch.setattr(
            executor, "submit", lambda *x: sizes.append(len(x[2].rows)) or submit(*x)
        )
        found = case.fit(seed=0, draws=10, executor=executor).draws
    assert all(np.array_equal(found[name], expected[name]) for name in expected)
    assert 0 < max(sizes) < 2 * len(case.data)  # each decision is a case for either sign


@pytest.mark.full
def test_a_cluster_gives_the_same_draws(in_batches):
    case, expected = in_batches
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        found = case.fit(seed=0, draws=10, executor=client.get_executor(pure=False)).draws
    assert all(np.array_equal(found[name], expected[name]) for name in expected)


def test_a_poor_normal_law_is_mended_by_hmc_or_else_owned_up_to(rankings):
    assert "independent draws from a normal law" in str(fit(rankings))
    few = sio.Decisions(sio.LinearPrograms(bounds=(0, 1)), [[1, 0], [1, 1], [1, 0]])  # one-sided
    post = fit(few, chains=2, draws=30)
    assert "2 chains of 130 sweeps of HMC" in str(post)
    assert post.draws["intercept"].shape == (2, 30, 2)
    with pytest.warns(sio.SiolibWarning) as caught:
        capped = sio.fit_posterior(few, max_sweeps=110, seed=0, progress=False)
    assert any("far from the normal law" in str(own.message) for own in caught)
    assert not capped.converged
    assert capped.draws["intercept"].shape == (4, 110, 2)


def test_a_bias_that_stays_unknown_is_owned_up_to(rankings, monkeypatch):
    monkeypatch.setattr(ep, "MOST_BIAS", laplace.SMALL_BIAS / 100)
    post = fit(rankings)
    assert not post.converged
    assert "standard deviations may be left" in post.notes[0]


@pytest.mark.parametrize(
    ("source", "T"), [("constraints", 100), slow("constraints", 300), slow("solver", 300)]
)
def test_cuts_give_what_listed_facets_give(source, T, monkeypatch):
    data = planted.best_two(np.random.default_rng(0), T).data
    listed = fit(data).summary()
    if source == "solver":
        data = sio.Decisions(by_solver(data).programs, data.x, features=data.features)
    monkeypatch.setattr("siolib.models.gaussian.model.FACETS_PER_ITEM", 1)
    means, sds = gaps(fit(data).summary(), listed)
    assert means < 0.3
    assert sds < 0.2
    monkeypatch.setattr(mode, "MOST_ROUNDS", 1)
    assert "kept finding new facets" in fit(data, draws=10).notes[0]


def test_cuts_without_a_site_are_made_up_for(monkeypatch):
    """EP then has the wrong cones, and only the correction knows the right ones."""
    data = planted.knapsacks(np.random.default_rng(0), 1500).data
    whole = fit(data).summary()
    sites = sample.Sample._sites
    monkeypatch.setattr(sample.Sample, "_sites", lambda own: sites(own).clip(max=7))
    assert gaps(fit(data).summary(), whole)[0] < 0.5


def test_noise_that_hides_the_vertices_is_left_to_the_exact_sampler():
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms(bounds=(0, np.ones(9)))
    x = programs.solve(rng.normal(size=(10, 9))) + rng.normal(0, 2, (10, 9))
    data = sio.Decisions(programs, x, noise=2)
    assert "exact MCMC" in str(fit(data, chains=1, draws=10))
    with pytest.raises(sio.InputError, match="does not serve noise so large"):
        fit(data, method="ep")
