"""Items that a table or a model file marks as whole numbers."""

import io
import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from oracles import quietly, slow

import siolib as sio
from siolib.cli import main

PICNICS = """decision,item,quantity,price,budget,upper,integer
mon,pie,1,3,4.5,1,yes
mon,pear,1,1,4.5,2,yes
mon,juice,0.25,2,4.5,1,no
tue,pie,0,3,2.5,1,yes
tue,pear,2,1,2.5,2,yes
tue,juice,0.25,2,2.5,1,no
"""
LP = """Maximize
 joy: pie + pear + juice
Subject To
 money: 3 pie + pear + 2 juice <= 4.5
Bounds
 pear <= 2
 juice <= 1
Binaries
 pie
Generals
 pear
End
"""
MPS = """NAME picnic
OBJSENSE
 MAX
ROWS
 N joy
 L money
COLUMNS
 pie money 3
 M1 'MARKER' 'INTORG'
 pear money 1
 M2 'MARKER' 'INTEND'
 juice money 2
RHS
 RHS money 4.5
BOUNDS
 BV BND pie
 UP BND pear 2
 UP BND juice 1
ENDATA
"""
TABLE = pd.read_csv(io.StringIO(PICNICS))
BESIDE = TABLE[["decision", "item", "quantity"]].assign(rhs_money=TABLE["budget"])
WIDE = pd.DataFrame({"pie": [1, 0], "pear": [1, 2], "juice": 0.25, "rhs_money": [4.5, 2.5]})


def read(text, **options):
    return sio.read_decisions(io.StringIO(text), **options)


def assert_are_the_picnics(programs):
    assert programs.integrality.tolist() == [[True, True, False]] * 2
    # Divisible items would give 0.83 of a pie on both days.
    assert programs.solve([9, 1, 1]) == pytest.approx(np.array([[1, 1, 0.25], [0, 2, 0.25]]))


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("TRUE", "False"), ("1", "0"), (" Yes", "NO"), ("1.0", "")]
)
def test_a_column_marks_whole_items(yes, no):
    text = PICNICS.replace("yes", yes).replace("no", no).replace("integer", "Integer")
    data = read(text)
    assert_are_the_picnics(data.programs)
    assert_are_the_picnics(quietly(sio.read_programs, io.StringIO(text)))
    assert data.notes == ([] if no else ["Taken as divisible where 'integer' is blank: 'juice'."])


def test_the_column_may_have_another_name_or_be_dropped(tmp_path):
    own = TABLE.drop(columns="integer").assign(Whole=TABLE["integer"] == "yes")
    own.to_excel(path := tmp_path / "picnics.xlsx", index=False)
    for source in (own, path):
        assert_are_the_picnics(sio.read_decisions(source, columns={"Whole": "integer"}).programs)
    assert not sio.read_programs(TABLE, columns={"integer": None}).integrality.any()
    with pytest.raises(sio.InputError, match=r"'Is integer\?': 'integer'"):
        read(PICNICS.replace("integer", "Is integer?"), resolution=0)


def test_a_wide_table_marks_each_item():
    wide = TABLE.pivot(index=["decision", "budget"], columns="item").sort_index(axis=1)
    wide = wide.reindex(columns=["pie", "pear", "juice"], level="item")
    wide.columns = wide.columns.map("_".join)
    assert_are_the_picnics(sio.read_decisions(wide.reset_index()).programs)


def test_an_item_that_is_not_on_offer_needs_no_mark():
    marks = ["yes", "yes", "no", "", "yes", "no"]
    data = sio.read_decisions(TABLE.assign(available=[1, 1, 1, 0, 1, 1], integer=marks))
    assert_are_the_picnics(data.programs)
    assert not data.notes


def test_divisible_items_beside_whole_ones_may_be_rounded():
    data = read(PICNICS.replace("0.25,2,", "0.17,3,"))
    assert data.x == pytest.approx(np.array([[1, 1, 1 / 6], [0, 2, 1 / 6]]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5,2,yes", "2.5,2,maybe", r"item 'pear' \(line 6\) is 'maybe', not yes or no"),
        ("2.5,2,yes", "2.5,2,2", r"item 'pear' \(line 6\) is '2'. It takes yes or 1"),
        ("2.5,2,yes", "2.5,2,", r"\(line 6\) is missing, though that item is marked"),
        ("tue,pear,2,", "tue,pear,1.5,", r"item 'pear' \(line 6\) is not a whole number"),
    ],
)
def test_a_bad_mark_is_refused_with_its_line(old, new, message):
    with pytest.raises(sio.InputError, match=message):
        read(PICNICS.replace(old, new))


def test_whole_items_over_the_budget_are_not_read_as_rounded():
    table = TABLE[TABLE["item"] != "juice"].assign(budget=3.9)
    with pytest.raises(sio.InputError, match=r"'mon'.* budget") as refusal:
        sio.read_decisions(table)
    assert "read as rounded" not in str(refusal.value)


def test_whole_items_need_their_budget():
    with pytest.raises(sio.InputError, match="the amount spent is not the budget"):
        sio.read_decisions(TABLE[TABLE["item"] != "juice"].drop(columns="budget"))


@pytest.mark.parametrize("table", [BESIDE, WIDE])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.lp", LP),
        ("a.lp", LP.replace("Binaries", "bin").replace("Generals", "gen")),
        ("a.lp", LP.replace("Generals", "Integers")),
        ("a.mps", MPS),
        ("a.mps", MPS.replace("BV BND pie", "UI BND pie 1")),
    ],
)
def test_a_model_marks_whole_items(table, name, text, tmp_path):
    (path := tmp_path / name).write_text(text)
    data = sio.read_decisions(table, program=path)
    assert_are_the_picnics(data.programs)
    assert data.programs.upper[0].tolist() == [1, 2, 1]


def test_a_long_table_overrides_the_marks_of_a_model(tmp_path):
    (path := tmp_path / "a.lp").write_text(LP)
    table = BESIDE.assign(integer=[None, None, None, "no", None, "yes"])
    marks = sio.read_programs(table, program=path).integrality
    assert marks.tolist() == [[True, True, False], [False, True, True]]
    with pytest.raises(sio.InputError, match="Mark whole numbers in the model"):
        sio.read_programs(WIDE.assign(integer=1), program=path)


def test_a_variable_may_be_named_integer(tmp_path):
    (path := tmp_path / "a.mps").write_text(MPS.replace("juice", "integer"))
    data = sio.read_decisions(WIDE.rename(columns={"juice": "integer"}), program=path)
    assert_are_the_picnics(data.programs)


@pytest.mark.parametrize("model", ["robust", slow("vmf")])
def test_the_command_line_fits_and_predicts_knapsacks(model, tmp_path, capsys):
    rng, baskets = np.random.default_rng(0), np.array(list(product([0, 1], repeat=3)))
    prices, values = rng.uniform(1, 3, (60, 3)), rng.normal([3, 2, 1], 0.5, (60, 3))
    x = baskets[np.where(prices @ baskets.T <= 3.5, values @ baskets.T, -np.inf).argmax(axis=1)]
    table = pd.DataFrame({"decision": np.arange(60).repeat(3), "item": ["a", "b", "c"] * 60})
    table = table.assign(quantity=x.ravel(), price=prices.ravel(), budget=3.5, upper=1, integer=1)
    table.to_csv(past := tmp_path / "past.csv", index=False)
    table.head(3).assign(price=2).drop(columns="quantity").to_csv(new := tmp_path / "new.csv")

    def run(*words):
        assert main([*map(str, words), "--json", "--seed", "0"]) == 0
        return json.loads(capsys.readouterr().out)

    fit = run("fit", past, "--model", model, "--out", tmp_path / "fit")
    assert fit["program"].endswith("in whole numbers")
    assert fit["direction"] == pytest.approx([0.8, 0.53, 0.27], abs=0.2)
    means = [row["mean"] for row in run("predict", tmp_path / "fit", new)["predictions"]]
    assert sum(means) == pytest.approx(1)  # divisible items would come to 1.75
    assert means[0] > 0.7
