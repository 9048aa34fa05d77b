"""Known choices, written in many layouts, are read back exactly or refused with their cause."""

import io
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import siolib as sio

PEOPLE, TASKS = ["aB3", "Ab3", "c"], 5
T = len(PEOPLE) * TASKS
NAMES = [["car", "bus", "rail"], ["air", "air taxi", "coach"], ["1", "2", "3"], ["A", "B", "C"]]
FABRICS = ["linen", "silk", "wool"]
HEADINGS = [
    "{attribute}_{item}",
    "{item}_{attribute}",
    "{attribute}.{item}",
    "{item} {attribute}",
    "{attribute} ({item})",
    "{attribute}[{item}]",
]
NUMBERED_HEADINGS = ["{attribute}{item}", "alt{item}_{attribute}", "Option {item}: {attribute}"]
CHOICES = ["choice", "picked", "Mode"]


class Survey(NamedTuple):
    items: list[str]
    attributes: dict[str, np.ndarray]  # (T, n)
    offered: np.ndarray
    chosen: np.ndarray
    counts: np.ndarray


def one_of(rng, options):
    return options[rng.integers(len(options))]


def survey(rng):
    chosen = rng.permutation(np.arange(T) % 3)
    offered = (rng.random((T, 3)) < one_of(rng, [0.7, 1])) | np.eye(3, dtype=bool)[chosen]
    offered[np.arange(T), (chosen + 1) % 3] = True
    attributes = {
        "price": rng.integers(100, 900, (T, 3)) / 100,
        "time": rng.integers(9, 60, (T, 3)),
    }
    if rng.random() < 0.5:
        attributes["fabric"] = rng.choice(FABRICS, (T, 3))
        attributes["fabric"][range(3), chosen[:3]] = FABRICS
    return Survey(one_of(rng, NAMES), attributes, offered, chosen, rng.integers(1, 9, T))


def by_decision(rng, truth):
    """The columns that belong to whole decisions, and their roles."""
    ids = one_of(rng, [np.arange(T) + 101, np.arange(T) % TASKS + 1])
    table = {"Person": np.repeat(PEOPLE, TASKS), "task": ids, "freq": truth.counts}
    table |= one_of(rng, [{}, {"GROUP": np.arange(T) // 8, "age": np.arange(T) // TASKS + 30}])
    return pd.DataFrame(table), {"Person": "group", "task": "decision"}


def long(rng, truth):
    table, columns = by_decision(rng, truth)
    table = table.loc[table.index.repeat(3)].reset_index(drop=True)
    table = table.assign(alt=truth.items * T, **{k: v.ravel() for k, v in truth.attributes.items()})
    is_chosen = np.eye(3, dtype=bool)[truth.chosen].ravel()
    named = np.array(truth.items)[truth.chosen].repeat(3)
    marks = [
        is_chosen,
        1 * is_chosen,
        *(np.where(is_chosen, *x) for x in (("yes", "no"), ("Y", "N"), ("x", ""))),
    ]
    table[choice := one_of(rng, CHOICES)] = one_of(rng, [*marks, named])
    offered = truth.offered.ravel()
    match one_of(rng, ["no row", "a flag", "blank"]):
        case "no row":
            table = table[offered]
        case "a flag":
            table[one_of(rng, ["av", "Available"])] = 1 * offered
        case "blank":
            table[list(truth.attributes)] = table[list(truth.attributes)][offered]
    if rng.random() < 0.3:
        table = table.sample(frac=1, random_state=rng)
    return table, {"choice": choice, "columns": columns | {"alt": "item"}}


def wide(rng, truth):
    table, columns = by_decision(rng, truth)
    heading = one_of(rng, HEADINGS + NUMBERED_HEADINGS * truth.items[0].isdigit())
    case = one_of(rng, [str, str.upper])
    has_flags = rng.random() < 0.5
    for i, item in enumerate(truth.items):
        own = {k: pd.Series(v[:, i]) for k, v in truth.attributes.items()}
        if not has_flags or rng.random() < 0.5:
            own = {k: v.where(truth.offered[:, i]) for k, v in own.items()}
        own |= {"av": 1 * truth.offered[:, i]} if has_flags else {}
        for attribute, values in own.items():
            table[case(heading.format(attribute=attribute, item=item))] = values
    options = {"columns": columns}
    match one_of(rng, ["names", "codes", "a column each"]):
        case "names":
            options["choice"] = one_of(rng, CHOICES)
            table[options["choice"]] = np.array(truth.items)[truth.chosen]
        case "codes":
            options |= {"choice": one_of(rng, CHOICES), "items": dict(enumerate(truth.items))}
            table[options["choice"]] = truth.chosen
        case "a column each":
            table[[f"chosen_{item}" for item in truth.items]] = np.eye(3, dtype=int)[truth.chosen]
    return table, options


def saved(rng, table):
    """As a frame, a workbook or some dialect of text."""
    table = table[rng.permutation(table.columns)]
    kind = rng.choice(["frame", "workbook", "text"], p=[0.2, 0.1, 0.7])
    if kind == "frame":
        return table
    if kind == "workbook":
        table.to_excel(file := io.BytesIO(), index=False, startrow=2, startcol=1)
        return io.BytesIO(file.getvalue())
    sep, decimal = one_of(rng, [",.", ";,", ";.", "\t.", "\t,", "|."])
    na_rep = one_of(rng, ["", "NA"])
    lines = table.to_csv(
        sep=sep, decimal=decimal, na_rep=na_rep, index=rng.random() < 0.3
    ).splitlines()
    lines.insert(rng.integers(1, len(lines)), one_of(rng, ["", sep * 3, "# checked", lines[0]]))
    title = one_of(rng, [[], ["Travel survey, wave 2", ""], [f"Exported{sep}2024-03-01"]])
    text = one_of(rng, ["\n", "\r\n", "\r"]).join(title + lines)
    return io.BytesIO(text.encode(one_of(rng, ["utf-8", "utf-8-sig", "utf-16"])))


def assert_is_read_back(data, truth):
    order = [[item.lower() for item in data.items].index(item.lower()) for item in truth.items]
    tasks = [int(label.rpartition("/")[2]) for label in data.labels]
    people = [PEOPLE.index(group) for group in data.groups]
    rows = np.lexsort((tasks, people))
    assert sorted(people) == list(np.arange(T) // TASKS)
    assert len(data.items) == 3
    assert data.counts[rows].tolist() == truth.counts.tolist()
    assert data.x[rows][:, order].tolist() == np.eye(3)[truth.chosen].tolist()
    assert (data.programs.upper[rows][:, order] == 1).tolist() == truth.offered.tolist()
    assert data.programs.b_eq.tolist() == [[1]] * T
    expected = dict(truth.attributes)
    if "fabric" in expected:
        fabric = expected.pop("fabric")
        expected |= {f"fabric={level}": fabric == level for level in FABRICS[1:]}
    assert sorted(data.feature_names) == sorted(expected)
    for name, values in expected.items():
        found = data.features[rows][:, order, data.feature_names.index(name)]
        assert found[truth.offered].tolist() == values[truth.offered].tolist(), name


@pytest.mark.parametrize("layout", [long, wide])
@pytest.mark.parametrize("seed", range(4))
def test_every_layout_is_read_back_exactly(layout, seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        truth = survey(rng)
        table, options = layout(rng, truth)
        assert_is_read_back(sio.read_decisions(saved(rng, table), **options), truth)


def without(role):
    def spoil(options):
        options["columns"] = {own: x for own, x in options["columns"].items() if x != role}

    return spoil


@pytest.mark.parametrize(
    ("layout", "spoil", "remedy"),
    [
        (long, without("item"), "columns=.*'(item|group)'"),
        (long, without("decision"), "columns=.*'decision'|items="),
        (long, lambda options: options.pop("choice"), "choice="),
        (wide, lambda options: options.pop("items", None), "items="),
        (wide, lambda options: options.pop("choice", None), "choice="),
    ],
)
def test_with_an_option_left_out_it_is_read_back_or_refused(layout, spoil, remedy):
    rng = np.random.default_rng(0)
    refusals = []
    for _ in range(30):
        truth = survey(rng)
        table, options = layout(rng, truth)
        spoil(options)
        try:
            assert_is_read_back(sio.read_decisions(saved(rng, table), **options), truth)
        except sio.InputError as error:
            refusals.append(str(error))
    assert refusals
    assert [message for message in refusals if not re.search(remedy, message)] == []


def read(text, **options):
    return sio.read_decisions(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("alt1_q1,alt1_q2,alt2_q1,alt2_q2", ["q_1", "q_2"]),
        ("q1_1,q2_1,q1_2,q2_2", ["q_1", "q_2"]),
        ("fee_1_eur,wait_1,fee_2_eur,wait_2", ["fee_eur", "wait"]),
    ],
)
def test_an_item_is_found_anywhere_in_a_heading(header, names):
    data = read(f"choice,{header}\n2,5,6,7,8\n1,0,0,0,9\n")
    assert (data.feature_names, data.features[0].tolist()) == (names, [[5, 6], [7, 8]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("choice,a1_b2,a2_b1\n1,5,6\n2,7,8", "'a1_b2' names an item in more than one place"),
        ("choice,t_a,t_b,a_av_sp\na,5,6,1\nb,7,8,0", "'a_av_sp' may say what was on offer"),
        ("decision,quantity,price,budget\n1,1,2,2\n1,0,3,2", "no column 'item'"),
        ("choice,t1,t2\n0,5,6\n1,7,8", "no column: '0'. Columns of no choice: 't2'.*items="),
        ("choice,t_a,c_a,t_b,c_b,t_d\na,1,2,3,4,5\nb,1,2,3,4,5", "Columns of no choice: 't_d'"),
        ("choice,t_bus,t_car\nbus,1,2\ncar,1,2\nbuss,1,2\ncra,1,2", "no column: 'buss', 'cra'"),
        ("choice,t_a,t_b,a\na,1,2,3\nb,1,2,3", "'a' names an item, but no attribute"),
        ("choice,t_a,t_b,T a\na,1,2,3\nb,1,2,3", "Two columns give 'feature_t'"),
        ("choice,t_a,t_b\na,1,2\nb,1,soon\na,1,2", r"'t_b' of .* \(line 3\) is 'soon'"),
        ("decision,choice,t\n1,1,5\n1,0,6\n1,1,7\n1,0,9", "hold several choices.*'group'"),
        ("decision,item,choice,t\n1,a,1,5 kg\n1,b,0,6 kg", "Write amounts as plain numbers"),
        ("decision,item,choice,t\n1,a,1,\n1,b,0,red\n2,a,0,red\n2,b,1,tan", "'t' of .* is missing"),
    ],
)
def test_what_can_be_read_in_two_ways_is_refused(text, message):
    with pytest.raises(sio.InputError, match=message):
        read(text)


def test_codes_may_be_written_as_decimals_and_a_second_code_is_no_feature():
    assert read("choice,t.1,t.2\n2.0,5,6\n1.0,7,8").x.tolist() == [[0, 1], [1, 0]]
    data = read("decision,item,altID,t,choice\n1,a,1,5,1\n1,b,2,6,0\n2,a,1,7,0\n2,b,2,3,1")
    assert data.feature_names == ["t"]


def test_items_may_be_an_array_of_decimals():
    table = io.StringIO("t1,t2\n5,6")
    assert sio.read_programs(table, items=np.array([2.0, 1.0])).items == ["2", "1"]


def test_offers_without_names_are_numbered():
    data = read("decision,choice,fee\n7,0,4\n7,0,9\n7,1,2\n8,1,3\n8,0,5\n")
    assert (data.items, data.x.tolist()) == (["1", "2", "3"], [[0, 0, 1], [1, 0, 0]])
    assert data.features[..., 0].tolist() == [[4, 9, 2], [3, 5, 0]]
    assert data.programs.upper[1].tolist() == [1, 1, 0]


def test_an_item_that_is_always_blank_is_a_way_to_opt_out():
    rows = "1,tea,2,red,0\n1,jam,3,tan,0\n1,home,,,1\n2,tea,4,tan,1\n2,jam,1,red,0\n2,home,,,0\n"
    data = read("decision,item,fee,colour,choice\n" + rows)
    assert data.programs.upper.all()
    assert data.features[1].tolist() == [[4, 1], [1, 0], [0, 0]]


def test_an_attribute_that_one_item_never_has_is_0_for_it():
    data = read("decision,item,t,wait,choice\n1,car,5,NA,1\n1,bus,7,2,0\n2,car,9,NA,0\n2,bus,6,3,1")
    assert data.features[..., 1].tolist() == [[0, 2], [0, 3]]


def test_text_becomes_context_too():
    data = read(
        "choice,t_a,t_b,Day\na,1,2,wet\nb,2,1,dry\na,1,1,Wet\n", columns={"Day": "context_day"}
    )
    assert (data.context_names, data.context[:, 0].tolist()) == (["day=wet"], [1, 0, 1])
    data = read("decision,item,choice,context_day\n1,a,1,wet\n1,b,0,WET\n2,a,0,dry\n2,b,1,dry")
    assert data.context.tolist() == [[1], [0]]


def test_a_column_that_gives_the_choice_away_is_refused():
    table = pd.DataFrame({"decision": np.arange(60) // 6, "item": [*"abcdef"] * 10})
    table["quantity"] = np.eye(6)[np.arange(10) % 6].ravel()
    with pytest.raises(sio.InputError, match="'paid': None"):
        sio.read_decisions(table.assign(paid=table["quantity"] * np.arange(1, 61)))


def test_a_wide_table_of_very_many_items_is_read():
    prices = np.random.default_rng(0).random((3, 3000))
    table = pd.DataFrame(prices).add_prefix("fee").assign(choice=[5, 2999, 0])
    data = sio.read_decisions(table, items=range(3000))
    assert data.x.argmax(axis=1).tolist() == [5, 2999, 0]
    assert np.array_equal(data.features[..., 0], prices)


@pytest.mark.parametrize(
    "text",
    [
        "picked,t_a,t_b,choice\na,1,2,b\nb,2,1,b",
        "decision,item,picked,t,choice\n1,a,1,1,0\n1,b,0,2,1\n2,a,0,2,0\n2,b,1,1,1",
    ],
)
def test_the_named_choice_wins_over_a_column_headed_choice(text):
    data = read(text, choice="picked")
    assert data.x.tolist() == [[1, 0], [0, 1]]
    assert "Ignored the column 'choice', since 'picked' was given its role." in data.notes


@pytest.mark.parametrize(
    ("text", "dropped"),
    [
        ("quantity_a,quantity_b,price_a,price_b,budget,upper,upper_a\n1,2,1,1,3,2,1", "upper"),
        ("decision,item,quantity,choice\n1,a,1,b\n1,b,0,b", "quantity"),
    ],
)
def test_a_second_column_for_a_role_is_not_dropped_in_silence(text, dropped):
    with pytest.raises(sio.InputError, match=f"Two columns give.*'{dropped}': None"):
        read(text)
    read(text, columns={dropped: None})
