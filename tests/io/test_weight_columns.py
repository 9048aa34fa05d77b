"""The columns count and weight, and what else may bear their names."""

import io

import numpy as np
import pandas as pd
import pytest

import siolib as sio

COUNTS = [90, 0, 2]
MODEL = "Maximize\n v: a + b\nSubject To\n {row}: a + 2 b <= 2\nEnd\n"


def long(taken="quantity", **columns):
    own = {name: np.broadcast_to(v, (3, 3)).ravel() for name, v in columns.items()}
    rows = {"decision": np.repeat(list("uvw"), 3), "item": list("abc") * 3}
    return pd.DataFrame({**rows, taken: np.eye(3).ravel(), **own})


def wide(**columns):
    return pd.DataFrame({"choice": list("aba"), "tt_a": [1, 2, 3], "tt_b": [2, 1, 5], **columns})


def each(values):
    return np.array(values, dtype=object)[:, None]


@pytest.mark.parametrize("taken", ["quantity", "choice"])
@pytest.mark.parametrize("name", ["count", "Freq", "FREQUENCY"])
def test_long_tables(name, taken):
    data = sio.read_decisions(long(taken, **{name: each(COUNTS)}, Weights=each([0.5, 1, 2])))
    assert data.counts.tolist() == COUNTS
    assert data.weights.tolist() == [0.5, 1, 2]
    assert not data.feature_names
    assert f"{name!r} was read as each decision's count" in data.notes[0]
    assert "Ignored" not in " ".join(data.notes)


def test_wide_tables_keep_attributes_of_those_names():
    data = sio.read_decisions(wide(Freq=COUNTS, weight=[1, 2, 3], weight_a=4, weight_b=5))
    assert data.counts.tolist() == COUNTS
    assert data.weights.tolist() == [1, 2, 3]
    assert data.feature_names == ["tt", "weight"]


def test_files(tmp_path):
    table = long(count=each(COUNTS), weight=each([0.5, 1.25, 2])).infer_objects()
    table.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    table.to_excel(tmp_path / "t.xlsx", index=False)
    for name in "t.csv", "t.xlsx":
        data = sio.read_decisions(tmp_path / name)
        assert data.counts.tolist() == COUNTS
        assert data.weights.tolist() == [0.5, 1.25, 2]


@pytest.mark.parametrize("taken", ["quantity", "choice"])
def test_a_value_may_stand_in_one_row_of_each_decision(taken):
    values = np.where([True, False, False], each(COUNTS), np.nan)
    assert sio.read_decisions(long(taken, count=values)).counts.tolist() == COUNTS


def test_programs_hand_them_to_decisions():
    programs = sio.read_programs(long(count=each(COUNTS), weight=each([1, 2, 3])))
    data = sio.Decisions(programs, np.eye(3), weights=[4, 5, 6])
    assert data.counts.tolist() == COUNTS
    assert data.weights.tolist() == [4, 5, 6]
    assert sio.Decisions(programs[0], np.eye(3)).counts is None


def test_a_column_that_varies_keeps_its_meaning():
    choices = sio.read_decisions(long("choice", weight=[1, 2, 3], freq=[5, 5, 6]))
    assert choices.feature_names == ["weight", "freq"]
    assert choices.weights is choices.counts is None
    assert sio.read_decisions(long(weight=[1, 2, 3])).feature_names == ["weight"]
    data = sio.read_decisions(long("count"), columns={"count": "quantity"})
    assert data.counts is None
    np.testing.assert_array_equal(data.x, np.eye(3))


def test_words_are_no_counts():
    with pytest.raises(sio.InputError, match=r"names a role.*'frequency'.*context_NAME"):
        sio.read_decisions(long(frequency=each(["daily", "weekly", "daily"])))


@pytest.mark.parametrize(
    "table",
    [
        long(n=each(COUNTS), weight=2),
        long("choice", n=each(COUNTS), weight=2),
        wide(n=COUNTS, weight=2),
    ],
)
def test_columns_can_be_named_and_dropped(table):
    data = sio.read_decisions(table, columns={"n": "count", "weight": None})
    assert data.counts.tolist() == COUNTS
    assert data.weights is None
    data = sio.read_decisions(table, columns={"n": "weight", "weight": "context_kg"})
    assert data.weights.tolist() == COUNTS
    assert data.context_names == ["kg"]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        (long(n=[1, 2, 3]), {"n": "count"}, "Decision 'u' has two values of 'n'"),
        (long("choice", n=[1, 2, 3]), {"n": "weight"}, "two values of 'n'"),
        (long(count=1, freq=2), None, "Two columns give 'count': 'count' and 'freq'"),
        (long(freq=each([1, 0.5, 1])), None, r"count of decision 'v' \(row 3\) is 0.5.*'freq'"),
        (long(weight=each([1, None, 1])), None, "'weight' of decision 'v'.* is missing"),
        (wide(count=[1, "many", 3]), None, "is 'many', not a number"),
    ],
)
def test_refusals(table, columns, message):
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(table, columns=columns)


def test_beside_a_model(tmp_path):
    def read(row):
        (tmp_path / "m.lp").write_text(MODEL.format(row=row))
        table = io.StringIO("a,b,weight,freq\n2,0,3,7\n0,1,4,8\n")
        return sio.read_decisions(table, program=tmp_path / "m.lp")

    assert read("room").weights.tolist() == [3, 4]
    with pytest.raises(sio.InputError, match="'weight': 'rhs_weight'"):
        read("weight")
