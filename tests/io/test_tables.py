"""Decision tables: what they mean, their dialects, and their mistakes."""

import bz2
import re

import numpy as np
import pytest
from samples import BASKETS, TRIPS, assert_baskets, frame

import siolib as sio

PLANS = """decision,item,quantity,use_wood,limit_wood,use_pay,atleast_pay,use_crew,equal_crew,lower
1,chair,4,2,8,1,2,1,2,0
1,stool,0,1,8,1,2,0,2,0
1,loan,-2,0,8,0,2,1,2,-inf
"""


@pytest.fixture
def read(tmp_path):
    def read(content, reader=sio.read_decisions, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(path, **options)

    return read


def test_budgets_rounding_and_items_not_on_offer(read):
    data = read(BASKETS)
    assert_baskets(data)
    assert data.resolution == 0.001
    assert data.explained_by([[1, 1, 0], [-1, 99, 1]]).all()


def test_without_a_budget_it_is_the_amount_spent():
    data = sio.read_decisions(frame(BASKETS).drop(columns="budget").replace({"upper": {1: 2}}))
    assert data.programs.b_ub[:, 0] == pytest.approx([2.499, 2])
    assert "amount spent" in " ".join(data.notes)


def test_choices_with_covariates(read):
    data = read(TRIPS)
    assert data.programs.b_eq[:, 0].tolist() == [1, 2]
    assert (data.feature_names, data.context_names) == (["minutes"], ["rain"])
    assert data.features[..., 0].tolist() == [[15, 27, 0], [11, 10, 52]]
    assert (data.context[:, 0].tolist(), data.groups.tolist()) == ([0.5, 0], ["ann", "bo"])
    assert np.array_equal(sio.read_decisions(frame(TRIPS).astype({"quantity": bool})).x, data.x)


def test_named_constraints(read):
    programs = read(PLANS).programs
    assert programs.A_ub[0].tolist() == [[2, 1, 0], [-1, -1, 0]]
    assert programs.b_ub[0].tolist() == [8, -2]
    assert (programs.A_eq[0].tolist(), programs.b_eq[0].tolist()) == ([[1, 0, 1]], [2])
    assert programs.lower[0].tolist() == [0, 0, -np.inf]


def decimal_commas(text):
    return text.replace(",", ";").replace(".", ",")


DIALECTS = {
    "semicolons and decimal commas": decimal_commas(BASKETS),
    "thousands": BASKETS.replace("1200.5", '"1,200.5"'),
    "continental thousands": decimal_commas(BASKETS).replace("1200,5", "1.200,5"),
    "currency": BASKETS.replace(",1.5,", ",$1.50,").replace(",2.25,", ",$2.25,"),
    "tabs": BASKETS.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + BASKETS.replace("\n", "\r\n"),
    "UTF-16": BASKETS.encode("utf-16"),
    "Windows-1252": BASKETS.encode("cp1252"),
    "decomposed accents": BASKETS.replace("é", "e\u0301"),
    "letter case": BASKETS.replace("quantity", "QUANTITY").replace("tue,tea", "tue,TEA"),
    "stray marks": BASKETS.replace("tue,jam,1", "tue,ｊａｍ.,１"),
    "spaces": BASKETS.replace(",", " , "),
    "empty rows and columns": BASKETS.replace("\n", ",\n\n,,,,,\n"),
    "a title": f'"Sales, by item\n\n{BASKETS}# end\n',
    "a repeated header": BASKETS.replace("tue,jam", BASKETS.split("\n")[0] + "\ntue,jam"),
    "the budget given once": re.sub(r"(café.*|n,jam.*|e,tea.*),[\d.]+,1\n", r"\1,,1\n", BASKETS),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_give_the_same_result(read, dialect):
    assert_baskets(read(DIALECTS[dialect]))


UNICODE = ["utf-8", "utf-16-le", "utf-16-be"]
MARKED = [*UNICODE, "utf-32-le", "utf-32-be"]


def tiny(name, before=""):
    return f"{before}decision,item,quantity\n1,tea,0\n1,{name},1\n"


@pytest.mark.parametrize("name", ["jam", "茶", "é", "чай", "🍵", "+AGE-"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", own) for own in UNICODE] + [("\ufeff", own) for own in MARKED]
)
def test_one_name_in_a_tiny_unicode_file(read, name, mark, encoding):
    data = read(tiny(name, mark).encode(encoding))
    assert data.items == ["tea", name]
    assert not any("was read as" in note for note in data.notes)


LEGACY = [
    ("cp1252", "crème brûlée"),
    ("cp1252", "Ben’s tea"),
    ("cp1250", "żółty ser wędzony"),
    ("cp1251", "гречневая каша"),
    ("cp1253", "πορτοκαλάδα"),
    ("shift_jis", "おにぎりと味噌汁"),
    ("euc_kr", "김치찌개와 밥"),
]


@pytest.mark.parametrize(("encoding", "name"), LEGACY)
@pytest.mark.parametrize("padding", [0, 3000])
def test_a_legacy_encoding_is_found_and_noted_however_late_it_shows(read, encoding, name, padding):
    text = tiny(name).replace("\n", "\n" + f"# {'x' * 97}\n" * padding, 1)
    data = read(text.encode(encoding))
    assert data.items == ["tea", name]
    assert "encoding=" in data.notes[0]


def test_a_given_encoding_wins(read):
    content = tiny("é").encode("cp1252")
    data = read(content, encoding="cp1251")
    assert (data.items, data.notes) == (["tea", "й"], [])
    with pytest.raises(sio.InputError, match=r"cannot be read as utf-8.*encoding="):
        read(content, encoding="utf-8")
    with pytest.raises(sio.InputError, match="unknown encoding: utf-9"):
        read(content, encoding="utf-9")


def test_lines_are_counted_through_titles_comments_and_quoted_breaks(read):
    text = 'Sales\n\ndecision,item,quantity\n1,"green\ntea",1\n# so far\n\n1,jam,many\n'
    with pytest.raises(sio.InputError, match=r"item 'jam' \(line 8\) is 'many'"):
        read(text)
    assert read(text.replace("many", "0")).items == ["green tea", "jam"]


@pytest.mark.parametrize("title", ["BMI", "ID3", "MZ", "# coding: latin-1"])
def test_a_title_and_an_end_of_file_mark_are_only_text(read, title):
    for name in ("jam", "é"):
        assert read(tiny(name, f"{title}\n") + "\x1a").items == ["tea", name]


@pytest.mark.parametrize(
    "content",
    [bz2.compress(BASKETS.encode()), np.random.default_rng(0).bytes(5000), BASKETS + "\0"],
    ids=["bzip2", "random", "one null"],
)
def test_a_binary_file_is_refused(read, content):
    with pytest.raises(sio.InputError, match="not a text file"):
        read(content)


def test_data_frames():
    assert_baskets(sio.read_decisions(frame(BASKETS)))
    assert_baskets(sio.read_decisions(frame(BASKETS).set_index(["decision", "item"])))
    assert_baskets(sio.read_decisions(frame(BASKETS).convert_dtypes().astype({"item": "category"})))
    with pytest.raises(sio.InputError, match=r"'price' of decision 'tue', item 'jam' \(row 3\)"):
        sio.read_decisions(frame(BASKETS).replace({"price": {2: np.nan}}).convert_dtypes())


def test_own_column_names(read):
    own = BASKETS.replace("decision", "Day").replace("quantity", "Qty")
    assert_baskets(read(own, columns={"Day": "decision", "qty": "quantity"}))
    with pytest.raises(sio.InputError, match="There is no column 'Quty'"):
        read(own, columns={"Day": "decision", "Quty": "quantity"})
    with pytest.raises(sio.InputError, match="'Qty' cannot become 'amount'"):
        read(own, columns={"Day": "decision", "Qty": "amount"})


def test_what_columns_says_wins_over_a_heading():
    table = frame(BASKETS).rename(columns={"price": "net"}).assign(price=range(5))
    assert_baskets(sio.read_decisions(table, columns={"net": "price"}))
    trips = frame(TRIPS).assign(person=[7, 7, 8, 8, 8])
    assert sio.read_decisions(trips, columns={"person": "group"}).groups.tolist() == ["7", "8"]


@pytest.mark.parametrize("heading", ["feature.minutes", "Feature: minutes", "FEATURE-MINUTES"])
def test_a_prefix_may_end_in_any_separator(read, heading):
    assert read(TRIPS.replace("feature_minutes", heading)).feature_names == ["minutes"]


def test_columns_that_say_nothing_of_the_items_are_noted():
    table = sio.example("shoppers").head(60)
    more = table.assign(shop="x", sku="no. " + table["item"], row=range(60), Notes=[*"abc"] * 20)
    assert "Ignored 4 columns: 'shop', 'sku', 'row', 'Notes'." in sio.read_decisions(more).notes


@pytest.mark.parametrize(
    ("old", "new", "role"),
    [
        ("budget", "Budget (EUR)", "budget"),
        ("budget", "income", "budget"),
        ("upper", "uper", "upper"),
        ("upper", "upperBound", "upper"),
    ],
)
def test_a_column_that_names_a_role_is_refused_with_the_option_to_paste(old, new, role):
    table = frame(BASKETS).rename(columns={old: new})
    with pytest.raises(sio.InputError, match=re.escape(f"columns={ {new: role}!r}")):
        sio.read_decisions(table)
    assert_baskets(sio.read_decisions(table, columns={new: role}))


def test_beside_constraints_a_column_that_differs_between_items_is_refused():
    table = frame(BASKETS).assign(stock=[4, 2, 1, 3, 3])
    with pytest.raises(sio.InputError, match=r"'stock': 'feature_stock'.*'stock': None"):
        sio.read_decisions(table)
    assert_baskets(sio.read_decisions(table, columns={"stock": None}))


def test_an_error_of_the_fit_mentions_the_column_that_was_ignored():
    data = sio.read_decisions(sio.example("shoppers").rename(columns={"upper": "most"}).head(60))
    with pytest.raises(sio.InputError, match=r"not at a vertex.*Ignored 1 column: 'most'"):
        sio.fit_posterior(data)


def test_mistyped_names_are_pointed_out(read):
    assert read(TRIPS.replace("2,bo,bus", "2.0,bo,bus")).labels == ["1", "2"]
    with pytest.warns(sio.SiolibWarning, match=r"Only one item.*decision '22' \(line 4\)"):
        read(TRIPS.replace("2,bo,bus", "22,bo,bus"))
    table = sio.example("shoppers").head(60)
    table.loc[7, "item"] = "mlik"
    with pytest.warns(sio.SiolibWarning, match=r"item 'mlik' \(row 7\). Check the spelling"):
        sio.read_decisions(table)


def test_ids_are_told_apart_by_letter_case_and_items_by_leading_zeros(read):
    assert read(TRIPS.replace("2,bo", "2,Ann")).groups.tolist() == ["ann", "Ann"]
    data = read(
        TRIPS.replace("1,ann", "aB3,ann").replace("2,bo", "Ab3,bo").replace("o,car", "o,Car")
    )
    assert (data.labels, data.items) == (["aB3", "Ab3"], ["car", "bus", "bike"])
    data = read(TRIPS.replace("ann,car", "7,007").replace("ann", "7").replace("bo,car", "bo,7"))
    assert data.items == ["007", "bus", "bike", "7"]


def test_problems_to_predict_need_no_quantity():
    programs = sio.read_programs(frame(BASKETS).drop(columns="quantity"))
    assert programs.items == ["tea", "café", "jam"]
    assert programs.solve([1, 1, -1]) == pytest.approx(np.array([[1, 1 / 3, 0], [1, 0, 0]]))
    trips = frame(TRIPS).drop(columns="quantity")
    assert sio.read_programs(trips.assign(choose=2)).b_eq[:, 0].tolist() == [2, 2]
    with pytest.warns(sio.SiolibWarning, match="one item is taken"):
        assert sio.read_programs(trips).b_eq[:, 0].tolist() == [1, 1]


def test_groups_go_with_the_programs():
    programs = sio.read_programs(frame(TRIPS))
    assert programs[::-1].groups.tolist() == ["bo", "ann"]
    x = programs.solve([1, 2, 3])
    assert sio.Decisions(programs, x).groups.tolist() == ["ann", "bo"]
    assert sio.Decisions(programs, x, groups=[1, 2]).groups.tolist() == [1, 2]
    assert programs.groups.tolist() == ["ann", "bo"]


def test_an_unclear_decimal_mark_is_asked_for(read):
    text = "decision;item;quantity;price\n1;a;2;1.250\n1;b;0;3\n"
    with pytest.raises(sio.InputError, match=r"'1\.250'.*line 2.*decimal="):
        read(text)
    assert [read(text, decimal=mark).programs.b_ub[0, 0] for mark in ".,"] == [2.5, 2500]


MISTAKES = [
    (BASKETS.replace("2.25", "two"), r"table.csv: The 'price' of .*'jam' \(line 4\) is 'two', not"),
    (BASKETS.replace("2.25,2.5", "2.25,"), r"'budget' of .*\(line 4\) is missing"),
    (BASKETS.replace("mon,jam", ",jam"), "decision is missing in line 4"),
    (BASKETS.replace("mon,jam", "#REF!,jam"), "decision is missing in line 4"),
    (BASKETS.replace("tue,tea", "Tue,tea"), r"\(line 5\).* another letter case"),
    (BASKETS.replace("2.25", "2,25"), "Line 4 has 7 fields"),
    (BASKETS.replace("2.25", '"2,25"'), "mixes decimal points and commas"),
    (BASKETS.replace(",1.5,", ",$1.5,").replace("2.25", "€2.25"), "mixes the currencies"),
    (BASKETS.replace("mon,jam", 'mon,"jam'), "Line 4 cannot be read: is a quote open"),
    (BASKETS[:-6], "Line 6 has 5 fields"),
    (BASKETS.replace("upper", "integer"), "is not a whole number"),
    (BASKETS.replace("upper", "Price"), "Two columns give 'price'"),
    (BASKETS.replace("price", "cost"), "no column 'price'.*columns="),
    (BASKETS.replace("quantity", "qty"), "no column 'quantity'.*columns="),
    (BASKETS.replace("2.25,2.5,1", "2.25,2.5,-1"), r"infeasible at .*'jam' \(line 4\)"),
    (TRIPS.replace("car,1", "car,2"), r"'car' \(line 2\) is '2', but"),
    (TRIPS.replace("1,ann,bus", "1,bo,bus"), "two values of 'group'"),
    (PLANS.replace("limit_wood", "limit_wod"), "'use_wood' needs one of"),
    (PLANS.replace("lower", "limit_glue").replace("-inf", "0"), "needs 'use_glue'"),
    (PLANS.replace("1,2,1,2", "1,9,1,2").replace("2,0,2,0", "9,0,2,0").replace("0,2,1", "0,9,1"),
     "break use_pay·x >= atleast_pay: they come to 4 against 9"),
    ("", "is empty"),
    (b"PK\x03\x04", "cannot be read as a workbook.*Save it as CSV"),
    (b"PAR1\x15\0\0", "not a text file"),
    (BASKETS.replace("upper", "rhs_wood"), "give that as program="),
    (BASKETS.replace("2.25,2.5,1", "2.25,2.5,#N/A"), "'#N/A', not a number"),
]  # fmt: skip


@pytest.mark.parametrize(("content", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_place(read, content, message):
    with pytest.raises(sio.InputError, match=message):
        read(content)
