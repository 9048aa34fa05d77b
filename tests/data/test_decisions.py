import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import siolib as sio

SIMPLEX = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])


def test_two_vertices_that_round_alike_both_count():
    programs = sio.LinearPrograms([[1, 1]], [1.9999], bounds=(0, 1))
    data = sio.Decisions(programs, [[1, 1]] * 3, resolution=0.01)
    assert data.explained_by([[2, 1], [1, 2], [1, -1]]).tolist() == [True, True, False]
    assert "Several vertices" in data.notes[-1]


def test_pandas_labels_are_never_matched_in_the_wrong_order():
    prices = pd.DataFrame({"tea": [1.0, 1.0], "jam": [2.0, 4.0]})
    programs, x = sio.LinearPrograms.budget(prices, 1), (1 / prices).assign(jam=0.0)
    data = sio.Decisions(programs, x)
    assert data.items == ["tea", "jam"]
    assert data.explained_by(pd.Series({"jam": 3, "tea": 1})).tolist() == [False, True]
    assert sio.Decisions(programs, x.add_prefix("kg_")).items == ["kg_tea", "kg_jam"]
    with pytest.raises(sio.InputError, match="different orders"):
        sio.Decisions(programs, x[["jam", "tea"]])
    with pytest.raises(sio.InputError, match="different orders"):
        sio.LinearPrograms.budget(prices, 1, upper=pd.Series({"jam": 1, "tea": 2}))


def test_tiny_units():
    data = sio.Decisions(sio.LinearPrograms([[1, 1e6]], [1], bounds=(0, [1, 1e-6])), [[1, 0]] * 2)
    assert data.explained_by([[1, 1e5], [1, 1e7]]).tolist() == [True, False]
    A, b = np.array([[1, 2, 1], [2, 1, 3]]), [1.5, 1.5]
    for upper in (1e-9, None):
        x = sio.LinearPrograms(A * 1e9, b, bounds=(0, upper)).solve([1, 1, 1])
        assert x[0] * 1e9 == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("rows", [slice(1, None), [1, 2], [-2, -1], np.array([False, True, True])])
def test_selection_keeps_everything_in_step(rows):
    programs = sio.LinearPrograms.budget([[1, 2], [2, 4], [4, 8]], 1)
    data = sio.Decisions(
        programs,
        programs.solve([1, 1]),
        items=["a", "b"],
        features=np.arange(6).reshape(3, 2, 1),
        context=[[7], [8], [9]],
        groups=["p", "q", "r"],
    )[rows]
    assert (len(data), data.items, data.groups.tolist()) == (2, ["a", "b"], ["q", "r"])
    assert data.x[:, 0].tolist() == [0.5, 0.25]
    assert data.programs.A_ub[:, 0, 0].tolist() == [2, 4]
    assert (data.features[:, 0, 0].tolist(), data.context[:, 0].tolist()) == ([2, 4], [8, 9])


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([[1, 0], [np.nan, 0]], {"items": ["a", "b"]}, "decision 1, item 'a' is nan"),
        ([[1, 0], [1, 1]], {}, "decision 1 break row 0 of A_eq"),
        ([[1, 0, 0]], {}, "3 items, but the programs have 2"),
        (np.empty((0, 2)), {}, "no decisions"),
        ([[1, 0]], {"items": ["a", "a"]}, "more than once"),
        ([[1, 0]], {"resolution": -1}, "positive"),
        ([[1, 0]], {"noise": -0.1}, "noise must be a positive"),
        ([[1, 0]], {"features": np.ones((1, 3, 1))}, r"must be \(1, 2, columns\)"),
        ([[1, 0]], {"context": [[np.inf]]}, "'context0' of decision 0 is inf"),
        ([[1, 0]], {"groups": [None]}, "group of decision 0 is missing"),
    ],
)
def test_bad_decisions_are_refused(x, options, message):
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions(SIMPLEX, x, **options)


def panel():
    programs = sio.LinearPrograms.budget([[1, 2], [2, 1], [4, 8]], 1)
    extras = {"context": [7, 8, 9], "groups": [*"pqp"], "counts": [1, 0, 3], "weights": [1, 2, 1]}
    return sio.Decisions(programs, programs.solve([1, 1]), **extras)


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_says_the_same_and_has_its_own_groups(copied):
    data = panel()
    explained = data.explained_by([1, 3])
    other = copied(data)
    other.groups = [1, 2, 3]
    assert (repr(other), data.groups.tolist()) == (repr(data), [*"pqp"])
    assert other[::-1].explained_by([1, 3]).tolist() == explained[::-1].tolist()
    assert other[::-1].groups.tolist() == [3, 2, 1]
    with pytest.raises(sio.InputError, match="groups must be"):
        other.groups = [1]
    with pytest.raises(AttributeError, match="cannot be changed"):
        other.counts = None


def test_decisions_serve_as_programs_and_bring_what_their_programs_do_not():
    data = panel()
    x = data.solve([1, 3])
    brought, plain = sio.Decisions(data, x), sio.Decisions(data.programs, x)
    for name in ("context", "groups", "counts", "weights"):
        assert np.array_equal(getattr(brought, name), getattr(data, name))
        assert getattr(plain, name) is None
    assert type(brought.programs) is sio.LinearPrograms
    assert sio.Decisions(data[0], x[[0, 0]]).counts is None
    solved = sio.Decisions(sio.SolverPrograms(lambda c, _: c > 0, [None]), [[1, 0]])
    assert type(solved.programs) is sio.SolverPrograms
