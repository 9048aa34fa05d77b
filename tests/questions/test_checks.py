import numpy as np
import pytest

import siolib as sio
from siolib import vmf

QUIET = {"seed": 0, "progress": False}
ITEMS = ["tea", "milk", "jam", "oats"]
BOX = sio.LinearPrograms.budget(np.ones(4), 4, upper=1)  # it never binds, and is quick to solve


def baskets(tastes, **options):
    return sio.Decisions(BOX, BOX.solve(tastes), items=ITEMS, **options)


@pytest.fixture(scope="module")
def correlated():
    tastes = np.random.default_rng(0).normal([0.3, 0.2, -0.4, 0.5], size=(400, 4))
    tastes[:, 1] = (tastes[:, 0] + tastes[:, 1]) / 2**0.5
    data = baskets(tastes)
    return data, sio.fit_posterior(data, family="vmf", seed=0)


def test_correlated_tastes_are_flagged_and_nothing_else(correlated):
    data, post = correlated
    table = sio.check_fit(post, data, **QUIET)
    (row,) = table[table["flagged"]].itertuples()
    assert (row.check, row.item, row.other) == ("together", "tea", "milk")
    assert row.observed == pytest.approx(np.cov(data.x.T, ddof=0)[0, 1])


def test_a_right_model_is_not_flagged_and_the_rows_match_a_forecast(shoppers, vmf_post):
    table = sio.check_fit(vmf_post, shoppers, **QUIET).set_index("check")
    assert not table["flagged"].any()
    x = vmf_post.predict(shoppers, seed=1).draws
    for check, own in ("mean quantity", lambda x: x), ("at upper bound", lambda x: x == 1):
        rows = table.loc[[check]]
        kept = np.isin(vmf_post.items, rows["item"])
        assert np.allclose(rows["observed"], own(shoppers.x).mean(axis=0)[kept])
        ends = np.quantile(own(x).mean(axis=1), [0.05, 0.95], axis=0).T
        assert np.allclose(rows[["lower", "upper"]], ends[kept], atol=0.012)


def test_groups_that_differ_are_flagged(correlated):
    rng, (_, post) = np.random.default_rng(1), correlated
    groups = np.arange(400) % 20
    tastes = vmf.sample(rng, post.direction, post.draws["kappa"].mean(), 400)
    assert not sio.check_fit(post, baskets(tastes, groups=groups), **QUIET)["flagged"].any()
    loyal = baskets(tastes[np.argsort(tastes[:, 2])], groups=np.sort(groups))
    flagged = sio.check_fit(post, loyal, **QUIET).query("flagged")
    assert flagged[["check", "item"]].to_numpy().tolist() == [["between groups", "jam"]]


def test_single_choices_get_no_rows_that_repeat_their_means(correlated):
    one = sio.LinearPrograms(A_eq=np.ones((1, 4)), b_eq=[1], bounds=(0, 1))
    data = sio.Decisions(one, np.eye(4)[np.arange(40) % 4], items=ITEMS)
    assert sio.check_fit(correlated[1], data, **QUIET)["check"].tolist() == ["mean quantity"] * 4


def test_noise_is_simulated_too(shoppers, post):
    x = shoppers.x + np.random.default_rng(0).normal(0, 0.2, shoppers.x.shape)
    noisy = sio.Decisions(shoppers.programs, x, noise=0.2)
    assert not sio.check_fit(post, noisy, **QUIET)["flagged"].any()


@pytest.mark.full
def test_false_alarms_are_rare(record):
    rng, fits, T, n, alarms = np.random.default_rng(5), 200, 150, 5, 0
    for seed in range(fits):
        programs = sio.LinearPrograms.budget(rng.uniform(1, 3, (T, n)), 4, upper=1)
        tastes = vmf.sample(rng, np.array([0.6, 0.5, 0.5, 0.3, 0.2236]), 8.0, T)
        data = sio.Decisions(programs, programs.solve(tastes))
        post = sio.fit_posterior(data, family="vmf", seed=seed, progress=False)
        alarms += sio.check_fit(post, data, seed=seed, progress=False)["flagged"].any()
    record("check_fit", "right model", fits=fits, decisions=T, items=n, flagged=alarms)
    assert alarms <= 6


def test_fits_are_compared_in_pairs_and_by_group(correlated):
    data, post = correlated
    ours, coin = post.log_score(data), np.full(400, np.log(1 / 16))
    table = sio.compare_fits({"coin": coin, "vmf": post}, data)
    assert table.index.tolist() == ["vmf", "coin"]
    error = ours.std(ddof=1) / 20
    expected = [[ours.mean(), error, 0, 0], [coin[0], 0, coin[0] - ours.mean(), error]]
    assert np.allclose(table, expected)
    # Ten copies of each decision, in a group of its own, tell no more than one does.
    copies = sio.Decisions(BOX, data.x.repeat(10, axis=0), groups=np.arange(400).repeat(10))
    assert np.allclose(
        sio.compare_fits({"a": ours.repeat(10), "b": coin.repeat(10)}, copies), expected
    )
    with pytest.raises(sio.InputError, match="for each of 400 decisions"):
        sio.compare_fits({"short": ours[:5]}, data)
