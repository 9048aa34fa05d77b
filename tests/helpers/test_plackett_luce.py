"""The Plackett-Luce baseline. The notebook 6_sushi asserts the result on the real rankings."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

import siolib as sio
from helpers.rankings import plackett_luce

ORDERS = np.array(list(permutations(range(1, 5))))
WORTHS = np.array([8.0, 4, 2, 1])


def top(depth, ranks):
    return sio.Decisions.from_rankings(np.where(ranks <= depth, ranks, np.nan))


def simulated(worths):
    """Gumbel noise on the logs of the worths gives Plackett-Luce's rankings."""
    return stats.rankdata(-np.random.default_rng(0).gumbel(np.log(worths)), axis=1)


def chances(worths):
    """Of each of ORDERS."""
    best_first = worths[ORDERS.argsort(axis=1)]
    return np.prod(best_first / best_first[:, ::-1].cumsum(axis=1)[:, ::-1], axis=1)


@pytest.mark.parametrize("depth", [2, 4])
def test_one_class_is_recovered_from_full_and_partial_rankings(depth):
    train = top(depth, simulated(np.tile(WORTHS, (5000, 1))))
    assert np.exp(plackett_luce(train, top(4, ORDERS))) == pytest.approx(chances(WORTHS), rel=0.15)
    favourites = top(1, np.where(np.eye(4), 1, 4))
    assert np.exp(plackett_luce(train, favourites)) == pytest.approx(WORTHS / 15, abs=0.02)


def test_opposite_tastes_take_two_classes():
    train = top(4, simulated(np.repeat([WORTHS, WORTHS[::-1]], [2000, 1000], axis=0)))
    truth = (2 * chances(WORTHS) + chances(WORTHS[::-1])) / 3
    one, two = (
        np.exp(plackett_luce(train, top(4, ORDERS), classes=k, restarts=2, seed=0)) for k in (1, 2)
    )
    assert two.sum() == pytest.approx(1)
    assert np.abs(two - truth).sum() < 0.06 < 0.2 < np.abs(one - truth).sum()
