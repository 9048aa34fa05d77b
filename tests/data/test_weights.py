"""Counts and survey weights stay with their rows."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import siolib as sio
from siolib.data.weights import counted_rows, repeated

CHOICE = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])


def choices(**options):
    return sio.Decisions(CHOICE, np.eye(3), **options)


def test_there_are_none_unless_given():
    data = choices()
    assert data.counts is None
    assert data.weights is None
    assert repeated(data) is counted_rows(data) is data


def test_they_survive_slices_and_pickles():
    data = pickle.loads(pickle.dumps(choices(counts=[9.0, 0, 2], weights=[0.5, 1, 7])))[[2, 0]]
    assert data.counts.tolist() == [2, 9]
    assert data.counts.dtype == np.int64
    assert data.weights.tolist() == [7, 0.5]


def test_rankings_and_routes_take_them():
    options = {"counts": [3, 1], "weights": [1, 2]}
    graph = nx.DiGraph([(0, 1), (1, 2), (0, 2)])
    ranked = sio.Decisions.from_rankings([[1, 2, 3], [2, 1, 3]], **options)
    for data in ranked, sio.Decisions.from_routes(graph, [[0, 2], [0, 1, 2]], **options):
        assert data.weights.tolist() == [1, 2]
        np.testing.assert_array_equal(repeated(data).x, data.x[[0, 0, 0, 1]])


def test_joining():
    joined = sio.concatenate([choices(), choices(counts=[4, 5, 6])])
    assert joined.counts.tolist() == [1, 1, 1, 4, 5, 6]
    assert joined.weights is None
    weighted = choices(weights=[1, 2, 3])
    assert sio.concatenate([weighted[1:], weighted[0]]).weights.tolist() == [2, 3, 1]
    with pytest.raises(sio.InputError, match="differ in having weights"):
        sio.concatenate([choices(), weighted])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"counts": [1, 2.5, 1]}, r"count of decision 1 is 2.5, but must be a whole.*as weights"),
        ({"counts": [1, 1, -1]}, "count of decision 2 is -1"),
        ({"counts": [1, 1e30, 1]}, "count of decision 1 is 1e"),
        ({"counts": [0, 0, 0]}, "every count is 0"),
        ({"counts": 3}, r"counts must be \(3,\)"),
        ({"weights": [1, np.nan, 1]}, "weight of decision 1 is nan"),
        ({"weights": [np.inf, 1, 1]}, "weight of decision 0 is inf"),
        ({"weights": [1, -0.1, 1]}, "weight of decision 1 is -0.1, but must be 0 or more"),
        ({"weights": ["a", 1, 1]}, "weights must be a rectangular array of numbers"),
    ],
)
def test_bad_values_are_named(options, message):
    with pytest.raises(sio.InputError, match=message):
        choices(**options)


def test_a_series_in_another_order_is_refused():
    with pytest.raises(sio.InputError, match="x and weights have the same index"):
        sio.Decisions(CHOICE, pd.DataFrame(np.eye(3)), weights=pd.Series([1, 2, 3], [2, 1, 0]))


def test_repeating_and_leaving_out():
    seen = choices(counts=[2, 0, 1], weights=[5, 6, 0], groups=list("abc"))
    each = repeated(seen)
    assert each.counts is None
    assert each.groups.tolist() == list("aac")
    assert each.weights.tolist() == [5, 5, 0]
    assert each.problem.names.place(2) == "decision '2'"
    assert counted_rows(seen).groups.tolist() == ["a"]
    with pytest.raises(sio.InputError, match="every row has a count or a weight of 0"):
        counted_rows(seen[1:])


def test_the_first_estimate_of_noise_is_that_of_repeated_rows():
    x, counts = np.eye(3) + np.array([[0.01], [0.05], [0.2]]), [5, 1, 0]
    counted = sio.Decisions(CHOICE, x, noise="estimate", counts=counts)
    each = sio.Decisions(CHOICE, x.repeat(counts, axis=0), noise="estimate")
    assert repeated(counted).noise_sd == pytest.approx(each.noise_sd)


def test_too_many_to_repeat():
    with pytest.raises(sio.InputError, match=r"add up to 10,000,000,002 decisions.*default method"):
        repeated(choices(counts=[10**10, 1, 1]))
