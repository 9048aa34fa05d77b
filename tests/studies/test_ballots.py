from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax

from helpers.ballots import FeasibleBallots, ballot_logit
from siolib.studies import ballots

COSTS = np.array([5.0, 1, 4, 2, 8, 3, 7])
EVERY = np.array(list(product((0.0, 1.0), repeat=7)))
FEASIBLE = EVERY[(EVERY @ COSTS <= 13) & (EVERY.sum(axis=1) >= 3)]
ELECTION = ballots.Election(pd.DataFrame({"cost": COSTS}), pd.DataFrame(), 13, 3)


def test_the_sums_over_ballots_equal_brute_force():
    values = np.random.default_rng(0).normal(size=(7, 3))
    log_totals, means = FeasibleBallots(ELECTION).totals(values)
    assert log_totals == pytest.approx(logsumexp(FEASIBLE @ values, axis=0))
    assert means == pytest.approx(FEASIBLE.T @ softmax(FEASIBLE @ values, axis=0))


def test_two_classes_recover_a_mixture_that_one_cannot():
    rng, values = np.random.default_rng(0), 2 * (-1.0) ** np.arange(7)
    truth = (softmax(FEASIBLE @ values) + softmax(FEASIBLE @ -values)) / 2
    train = rng.choice(FEASIBLE, 3000, p=truth)
    one, two = (ballot_logit(ELECTION, train, FEASIBLE, classes=k, seed=0) for k in (1, 2))
    assert np.exp(two).sum() == pytest.approx(1)
    assert truth @ (np.log(truth) - two) < 0.01 < 0.2 < truth @ (np.log(truth) - one)


def test_an_election_is_read_from_its_three_tables(tmp_path, monkeypatch):
    (path := tmp_path / "town.pb").write_text(
        "META\nkey;value\nmin_length;1\nmax_sum_cost;9\nPROJECTS\nproject_id;cost;name;category\n"
        "12;5;pond;green\n3;4;swing;play\nVOTES\nvoter_id;vote\n1;3,12\n2;3\n",
        "utf-8",
    )
    monkeypatch.setattr(ballots, "download", lambda _: path)
    election = ballots.amsterdam()
    assert election.ballots.to_dict("list") == {"pond": [1, 0], "swing": [1, 1]}
    assert (election.budget, election.least, election.projects["cost"]["pond"]) == (9, 1, 5)
