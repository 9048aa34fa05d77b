"""The policy as a user meets it: choices, links, errors and saved files."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import siolib as sio
from helpers.bandits.worlds import Truth
from siolib.bandit import LatentBandit, Link, Priors

ROOT = Path(__file__).parents[2]
TRUTH = Truth.from_prior(0, arms=6, observed_dim=2)
X = TRUTH.features
CUBE = Link(lambda z: z**3, np.cbrt)
OPTIONS = {
    "default": {},
    "gibbs": {"method": "gibbs", "sweeps": 3, "average": 2, "link": Link.affine(scale=2, shift=1)},
    "exact": {"method": "exact", "priors": Priors(noise_sd=TRUTH.noise), "link": "logistic"},
    "conjugate": {"latent_dim": 0, "priors": Priors(conjugate=True, weight_cov=[[2, 1], [1, 2]])},
    "own link": {"link": CUBE, "priors": Priors(latent_mean=np.ones((6, 3)))},
}


def play(policy, seed=1, rounds=30):
    return TRUTH.world(seed, rounds=rounds, offered=4, link=policy._link).play(policy)


def played(**options):
    policy = LatentBandit(X, seed=0, **options)
    play(policy)
    return policy


@pytest.fixture
def contents(tmp_path):
    """All of a policy's state, the random state included."""

    def saved(policy):
        policy.save(tmp_path / "state.json")
        return (tmp_path / "state.json").read_text()

    return saved


def test_a_seed_fixes_the_choices():
    same, again, other = (play(LatentBandit(X, seed=seed), rounds=100) for seed in (3, 3, 4))
    assert np.array_equal(same, again)
    assert not np.array_equal(same, other)


@pytest.mark.parametrize(
    "offer",
    [
        [4, 1],
        (1, 4),
        {1, 4},
        range(1, 5, 3),
        np.array([1, 4], np.uint8),
        pd.Series([1, 4, 4]),
        [False, True, False, False, True, False],
    ],
    ids=str,
)
def test_only_arms_on_offer_are_chosen(offer):
    policy = LatentBandit(X, seed=0)
    chosen = [policy.choose(offer) for _ in range(50)]
    assert set(chosen) == {1, 4}
    assert type(chosen[0]) is int


@pytest.mark.parametrize("method", ["gibbs", "collapsed", "exact"])
def test_an_arm_is_chosen_as_often_as_it_is_best(method):
    own = {"latent_dim": 0, "priors": Priors(noise_sd=1), "method": method, "seed": 0}
    for average in 1, 4:
        policy = LatentBandit(np.eye(2), average=average, **own)
        policy.update(0, 1.0)  # so m is N(1/2, 1/2) for arm 0, and N(0, 1) for arm 1
        share = np.mean([policy.choose() == 0 for _ in range(3000)])
        assert share == pytest.approx(stats.norm.cdf(0.5 / np.sqrt(1.5 / average)), abs=0.03)


def test_the_chain_catches_up_with_a_log_of_rewards():
    """Only long runs of Lemma 2's steps carry what the played arms say about the other two."""
    x, chosen = np.append(np.linspace(-2, 2, 10), [9, -9])[:, None], []
    for seed in range(30):
        policy = LatentBandit(x, method="gibbs", seed=seed)
        for arm in list(range(10)) * 10:
            policy.update(arm, x[arm, 0])
        chosen.append(policy.choose([10, 11]))
    assert set(chosen) == {10}


def test_a_round_leaves_the_state_at_its_size(contents):
    policy = played()
    before = contents(policy).count(",")
    play(policy, rounds=2000)
    assert contents(policy).count(",") == before
    assert policy.pulls.sum() == 2030


def test_sampling_leaves_the_policy_alone(contents):
    policy = played()
    before, draws = contents(policy), policy.sample(draws=7, chains=3)
    assert draws["mean"].shape == draws["noise"].shape == (3, 7, 6)
    assert contents(policy) == before


@pytest.mark.parametrize("own", [{"noise_shape": 1e-3, "noise_scale": 1e-3}, {"weight_cov": 1e8}])
@pytest.mark.parametrize("conjugate", [False, True])
def test_vague_priors_still_learn(own, conjugate):
    policy = LatentBandit(X, priors=Priors(conjugate=conjugate, **own), seed=0)
    world = TRUTH._replace(noise=np.full(6, 0.5)).world(0, rounds=1000, offered=6)
    assert np.bincount(world.play(policy)).argmax() == TRUTH.mean.argmax()


def test_arms_need_no_observed_features():
    policy = LatentBandit(np.empty((6, 0)), latent_dim=1, seed=0)
    arms = TRUTH.world(0, rounds=1000, offered=6).play(policy)
    assert np.bincount(arms).argmax() == TRUTH.mean.argmax()


@pytest.mark.parametrize(("m", "sd"), [(2, 3), (1.8, 0.1), (-4, 1), (1, 8)])
def test_expected_rewards_match_adaptive_quadrature(m, sd):
    found = Link.logistic()._expected_reward(np.array(m), np.array(sd))
    truth, _ = integrate.quad(lambda e: special.expit(m + sd * e) * stats.norm.pdf(e), -12, 12)
    assert found == pytest.approx(truth, abs=1e-5 if sd > 3 else 1e-9)
    found = Link(np.exp, np.log)._expected_reward(np.array(m), np.array(sd / 4))
    assert found == pytest.approx(np.exp(m + sd**2 / 32), rel=1e-8)


def test_arms_are_ranked_by_expected_reward_under_the_rounds_link():
    known = Priors(weight_mean=[2, 1.8], weight_cov=0, noise_sd=[3, 0.1])
    policy = LatentBandit(np.eye(2), latent_dim=0, priors=known, link="logistic")
    assert policy.choose() == 1
    assert policy.choose(link="identity") == 0
    assert policy.choose(link=Link.logistic(shift=-6)) == 0  # where it is convex, noise pays


def test_links_that_change_by_round_are_undone():
    links = [Link.logistic(low=1, high=5, scale=0.5, shift=1), Link.affine(scale=3, shift=-2), CUBE]
    plain, linked = LatentBandit(X), LatentBandit(X)
    for t, z in enumerate(np.random.default_rng(0).standard_normal(60)):
        plain.update(t % 5, z)
        by_hand = [1 + 4 / (1 + np.exp(-1 - z / 2)), 3 * z - 2, z**3]
        linked.update(t % 5, by_hand[t % 3], link=links[t % 3])
    ours, theirs = (policy.sample(draws=20, seed=0)["mean"] for policy in (linked, plain))
    assert ours == pytest.approx(theirs, abs=1e-6)


ROOTED = Link(lambda z: np.sqrt(z + 2), lambda r: r**2 - 2)  # NaN below -2
BAD_CALLS = [
    ("arm 2 must be one finite number, not NaN", lambda p: p.update(2, np.nan)),
    ("finite number, not inf", lambda p: p.update(2, np.inf)),
    ("finite number, not None", lambda p: p.update(2, None)),
    ("finite number, not '0.5'", lambda p: p.update(2, "0.5")),
    ("finite number", lambda p: p.update(2, [0.5, 0.5])),
    ("finite number", lambda p: p.update(2, np.ma.masked)),
    ("finite number", lambda p: p.update(2, 10**400)),
    ("too large", lambda p: p.update(2, 1e200, link="identity")),
    ("outside the logistic link's range", lambda p: p.update(2, 1.0)),
    ("strictly between 0 and 1", lambda p: p.update(2, -0.2)),
    ("outside the link's range", lambda p: p.update(2, -1.0, link=Link(np.exp, np.log))),
    ("outside the link's range", lambda p: p.update(2, -1.0, link=ROOTED)),
    ("Unknown arm 6: .* from 0 to 5", lambda p: p.update(6, 0.5)),
    ("Unknown arm -1", lambda p: p.update(-1, 0.5)),
    ("Unknown arm 1.5", lambda p: p.update(1.5, 0.5)),
    ("Unknown arm True", lambda p: p.update(True, 0.5)),
    ("Unknown arm 6", lambda p: p.choose([0, 6])),
    ("Unknown arm -1", lambda p: p.choose(np.array([-1, 2]))),
    ("Unknown arm 'a'", lambda p: p.choose(["a"])),
    ("offer is empty", lambda p: p.choose([])),
    ("offer is empty", lambda p: p.choose(np.zeros(6, bool))),
    ("2 entries for 6 arms", lambda p: p.choose([True, False])),
    ("mask as booleans", lambda p: p.choose([0, 0, 1, 1, 0, 1])),
    ("flat list", lambda p: p.choose(3)),
    ("flat list", lambda p: p.choose([[1], [2, 3]])),
    ("link must be", lambda p: p.choose(link="probit")),
    ("NaN at some scores", lambda p: p.choose(link=ROOTED)),
    ("draws must be", lambda p: p.sample(draws=0)),
]


@pytest.mark.parametrize(("message", "call"), BAD_CALLS)
def test_an_error_leaves_the_policy_unchanged(message, call, contents):
    policy = played(link="logistic")
    before = contents(policy)
    with pytest.raises(sio.InputError, match=message):
        call(policy)
    assert contents(policy) == before


BAD_STARTS = [
    (r"arm_features\[1, 0\] is nan", lambda: LatentBandit([[1], [np.nan]])),
    (r"must be \(K, d\)", lambda: LatentBandit([1, 2, 3])),
    (r"must be \(K, d\)", lambda: LatentBandit(np.empty((0, 2)))),
    ("no features", lambda: LatentBandit(np.empty((3, 0)), latent_dim=0)),
    ("latent_dim must", lambda: LatentBandit(X, latent_dim=-1)),
    ("sweeps must", lambda: LatentBandit(X, sweeps=0)),
    ("average must", lambda: LatentBandit(X, average=0.5)),
    ("method must", lambda: LatentBandit(X, method="nuts")),
    ("seed must", lambda: LatentBandit(X, seed=-1)),
    ("priors must be Priors", lambda: LatentBandit(X, priors={"noise_sd": 1})),
    (
        r"weight_mean .* \(5,\), not \(2,\)",
        lambda: LatentBandit(X, priors=Priors(weight_mean=X[0])),
    ),
    ("weight_cov must be symmetric", lambda: LatentBandit(X, priors=Priors(weight_cov=-1))),
    ("latent_cov must be sym", lambda: LatentBandit(X, priors=Priors(latent_cov=np.tri(3)))),
    ("latent_cov must be sym", lambda: LatentBandit(X, priors=Priors(latent_cov=2 - np.eye(3)))),
    ("noise_sd must be positive", lambda: Priors(noise_sd=[1, 0])),
    ("share one unknown noise", lambda: Priors(conjugate=True, noise_scale=[1, 2])),
    ("must increase", lambda: Link(np.negative, np.negative)),
    ("must undo it", lambda: Link(np.exp, np.log2)),
    ("must take an array", lambda: Link(float, float)),
    ("scale must be a positive", lambda: Link.affine(scale=-1)),
    ("low must be below high", lambda: Link.logistic(low=5, high=1)),
]


@pytest.mark.parametrize(("message", "call"), BAD_STARTS)
def test_a_bad_setting_is_refused(message, call):
    with pytest.raises(sio.InputError, match=message):
        call()


@pytest.mark.parametrize(
    "own",
    [
        {"noise_sd": None},
        {"noise_sd": None, "conjugate": True},
        {"latent_mean": 1},
        {"weight_mean": 1},
        {"latent_cov": [1, 2, 3]},
        {"weight_cov": np.eye(5) + 0.1},
    ],
    ids=str,
)
def test_exact_sampling_is_refused_where_it_does_not_exist(own):
    with pytest.raises(sio.InputError, match="no exact sampler"):
        LatentBandit(X, method="exact", priors=Priors(**{"noise_sd": 1} | own))


def test_rewards_on_another_scale_warn_once(contents):
    policy = LatentBandit(X, seed=0)
    before = contents(policy)
    with pytest.raises(sio.SiolibWarning):  # warnings are errors in these tests
        policy.update(0, 500.0)
    assert contents(policy) == before
    with pytest.warns(sio.SiolibWarning, match="Arm 0's scores average 500.*Link.affine"):
        policy.update(0, 500.0)
    policy.update(1, 600.0)
    assert policy.pulls.sum() == 2

    world = TRUTH.world(0, rounds=120, offered=6, link=Link.affine(scale=0.001))
    with pytest.warns(sio.SiolibWarning, match="scores vary by 0.00"):
        world.play(LatentBandit(X, seed=0))
    world.play(LatentBandit(X, link=Link.affine(scale=0.001), seed=0))


@pytest.mark.parametrize("case", OPTIONS)
def test_a_resumed_policy_continues_exactly(case, tmp_path, contents):
    policy = played(**OPTIONS[case])
    for arm in range(3):  # rewards that the chain has yet to catch up with
        policy.update(arm, 0.5)
    policy.save(tmp_path / "policy.json")
    resumed = LatentBandit.load(tmp_path / "policy.json", link=CUBE if case == "own link" else None)
    assert np.array_equal(play(resumed, 2, 60), play(policy, 2, 60))
    assert contents(resumed) == contents(policy)
    assert repr(resumed) == repr(policy)


def test_a_file_of_format_1_still_opens(contents):
    path = ROOT / "tests/stored/format-1-bandit.json"
    policy = LatentBandit.load(path)
    stored, now = (json.loads(text)["policy"] for text in (path.read_text(), contents(policy)))
    assert stored.items() <= now.items()
    assert policy.pulls.tolist() == [20, 20, 0]
    assert [policy.choose([0, 1]) for _ in range(20)] == [1] * 20


def test_a_link_of_ones_own_must_be_given_again(tmp_path):
    played(link=CUBE).save(path := tmp_path / "policy.json")
    with pytest.raises(sio.InputError, match="give that again"):
        LatentBandit.load(path)
    with pytest.raises(sio.InputError, match="not the one"):
        LatentBandit.load(path, link=Link(np.sinh, np.arcsinh))


@pytest.mark.parametrize(
    ("message", "spoil"),
    [
        ("cut short", lambda text: text[:-40]),
        ("not a saved policy", lambda text: "[1, 2]"),
        ("has format 2", lambda text: text.replace('"format": 1', '"format": 2')),
        ("damaged", lambda text: text.replace('"sweeps": 1', '"sweeps": 2')),
    ],
)
def test_a_spoiled_file_is_refused(message, spoil, tmp_path, contents):
    (tmp_path / "policy.json").write_text(spoil(contents(played())))
    with pytest.raises(sio.InputError, match=message):
        LatentBandit.load(tmp_path / "policy.json")


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    policy, path = played(), tmp_path / "policy.json"
    with pytest.raises(sio.InputError, match="Cannot read"):
        LatentBandit.load(path)
    policy.save(path)
    play(policy)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(sio.InputError, match="No space left"):
        policy.save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert LatentBandit.load(path).pulls.sum() == 30
