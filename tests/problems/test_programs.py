import numpy as np
import pytest

import siolib as sio


def test_shared_parts_broadcast():
    programs = sio.LinearPrograms([[1, 2]], [[1], [2], [3]], bounds=(0, [1, 5]))
    assert programs.solve([1, 1]).tolist() == [[1, 0], [1, 0.5], [1, 1]]
    assert programs[1:].solve([[1, 1], [1, 3]]).tolist() == [[1, 0.5], [0, 1.5]]
    assert sio.LinearPrograms(bounds=(0, 1)).solve([[1, -1], [-1, 1]]).tolist() == [[1, 0], [0, 1]]


def test_later_changes_to_the_arguments_change_nothing():
    prices = np.array([[1.0, 2.0]])
    programs = sio.LinearPrograms.budget(prices, [2])
    prices[0, 0] = 100
    assert programs.solve([1, 1]).tolist() == [[2, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"bounds": ([0, 3], [1, 2])}, "lower bound of item 1 exceeds"),
        ({"A_ub": np.ones((1, 3))}, "one of them is missing"),
        ({"A_ub": [[[1, 1]], [[1, np.nan]]], "b_ub": [1]}, "nan for decision 1, row 0, item 1"),
        ({"A_ub": np.ones((2, 1, 3)), "b_ub": np.ones((3, 1))}, "number of decisions"),
        ({"A_ub": [[1, 1]], "b_ub": [1], "bounds": (0, [1, 1, 1])}, "number of items"),
        ({"A_ub": [[1, 1], [1]], "b_ub": [1, 1]}, "rectangular"),
        ({"sense": "maximum"}, "'max' or 'min'"),
    ],
)
def test_bad_programs_are_refused(arguments, message):
    with pytest.raises(sio.InputError, match=message):
        sio.LinearPrograms(**arguments)
