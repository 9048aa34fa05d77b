"""Choice data as other packages keep them: every layout gives the standard table's decisions."""

import numpy as np
import pandas as pd
import pytest

import siolib as sio
from siolib.base.errors import recorded, silenced
from siolib.cli import main

T, MODES = 300, ["CAR", "BUS", "RAIL"]
RNG = np.random.default_rng(0)
FEATURES = RNG.uniform(1, 3, (T, 3, 2)).round(2)
OFFERED = np.column_stack([RNG.random(T) < 0.4, np.ones((T, 2), dtype=bool)])
UTILITY = [2, 0, -0.5] + FEATURES @ [-1, -0.5] + RNG.normal(size=(T, 3))
CHOSEN = np.where(OFFERED, UTILITY, -np.inf).argmax(axis=1)
X = np.eye(3)[CHOSEN]


def long(**columns):
    table = {"decision": np.arange(T).repeat(3), "item": MODES * T, "quantity": X.ravel()}
    table |= {"feature_tt": FEATURES[..., 0].ravel(), "feature_co": FEATURES[..., 1].ravel()}
    return pd.DataFrame(table | columns)


def wide(spell, labels=MODES, available="AV", blanks=False):
    table = {"CHOICE": np.array(labels)[CHOSEN]}
    for i, label in enumerate(labels):
        for k, attribute in enumerate(["TT", "CO"]):
            values = FEATURES[:, i, k]
            table[spell(attribute, label)] = np.where(OFFERED[:, i] | (not blanks), values, np.nan)
    if available:
        table[spell(available, labels[0])] = OFFERED[:, 0].astype(int)
    return pd.DataFrame(table)


def assert_is_the_survey(data, items=MODES):
    assert data.items == items
    assert data.x.tolist() == X.tolist()
    assert (data.programs.upper == 1).tolist() == OFFERED.tolist()
    assert data.feature_names == ["tt", "co"]
    assert data.features[OFFERED].tolist() == FEATURES[OFFERED].tolist()


@pytest.mark.parametrize("name", ["available", "avail", "av", "availability", "AV"])
@pytest.mark.parametrize("kind", [int, bool])
def test_an_availability_column_is_used(name, kind):
    assert_is_the_survey(sio.read_decisions(long(**{name: OFFERED.ravel().astype(kind)})))


def test_the_best_item_is_ranked_first_though_it_is_seldom_on_offer():
    data = sio.read_decisions(long(av=OFFERED.ravel()))
    with silenced():
        post = sio.fit_posterior(data, chains=1, draws=100, seed=0, progress=False)
    assert post.summary()["mean"][MODES].idxmax() == "CAR"


@pytest.mark.parametrize("said", [{"av": OFFERED.ravel()}, {"upper": 1 * OFFERED.ravel()}, {}])
def test_what_is_not_on_offer_needs_no_features(said, tmp_path):
    table = long(**said)
    table.loc[~OFFERED.ravel(), ["feature_tt", "feature_co"]] = np.nan
    table.to_csv(tmp_path / "a.csv", index=False, na_rep="NA")
    assert_is_the_survey(sio.read_decisions(tmp_path / "a.csv"))


def test_availability_that_cannot_be_right_names_its_place():
    with pytest.raises(
        sio.InputError, match=r"Chosen, but not available: decision '\d+', item 'CAR'"
    ):
        sio.read_decisions(long(av=np.tile([0, 1, 1], T)))
    with pytest.raises(
        sio.InputError, match=r"'feature_tt' of decision '0', item 'BUS'.* is missing"
    ):
        sio.read_decisions(long(av=1, feature_tt=np.r_[1, np.nan, np.ones(3 * T - 2)]))
    with pytest.raises(sio.InputError, match=r"is '12', not 0 or 1.*'available': 'upper'"):
        sio.read_decisions(long(available=12))


SPELLINGS = {
    "Biogeme": "{1}_{0}".format,
    "mlogit": "{0}.{1}".format,
    "Apollo": lambda attribute, item: f"{attribute}_{item}".lower(),
    "spaces": "{1} {0}".format,
    "camel case": lambda attribute, item: attribute.lower() + item.title(),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
@pytest.mark.parametrize("offers", [{}, {"blanks": True}, {"blanks": True, "available": None}])
def test_a_wide_table_is_read(spell, offers, tmp_path):
    table = wide(spell, **offers).rename(columns={"CHOICE": "Mode"})
    table.to_csv(tmp_path / "a.dat", index=False, sep="\t")
    for source in (table, tmp_path / "a.dat"):
        assert_is_the_survey(sio.read_decisions(source, choice="mode"))


@pytest.mark.parametrize("start", range(3))
def test_the_order_in_which_items_are_first_chosen_makes_no_difference(start):
    order = np.argsort((CHOSEN - start) % 3, kind="stable")
    data = sio.read_decisions(wide(SPELLINGS["mlogit"]).iloc[order])
    assert (data.items, data.x.tolist()) == (MODES, X[order].tolist())


def test_numbered_items_are_read_and_can_be_named():
    table = wide("{0}{1}".format, [1, 2, 3]).assign(wave2=7, ID=np.arange(T) // 10)
    with pytest.raises(sio.InputError, match=r"'wave2' names an item.*{'wave2': None}"):
        sio.read_decisions(table)
    table = table.drop(columns="wave2")
    data = sio.read_decisions(table, columns={"ID": "group"})
    assert_is_the_survey(data, ["1", "2", "3"])
    assert len(set(data.groups)) == 30
    assert_is_the_survey(sio.read_decisions(table, items=dict(enumerate(MODES, 1))))


def test_codes_are_asked_for_and_never_guessed(tmp_path, capsys):
    table = wide(SPELLINGS["Biogeme"]).assign(CHOICE=np.array([3, 1, 2])[CHOSEN])
    with pytest.raises(sio.InputError, match="say what each stands for"):
        sio.read_decisions(table, choice="CHOICE")
    assert_is_the_survey(sio.read_decisions(table, items={3: "CAR", 1: "BUS", 2: "RAIL"}))
    with pytest.raises(sio.InputError, match=r"'2' in 'CHOICE' \(row \d+\) is none of '3', '1'"):
        sio.read_decisions(table, items={3: "CAR", 1: "BUS"})

    table.to_csv(path := tmp_path / "a.csv", index=False)
    table.drop(columns="CHOICE")[:2].to_csv(new := tmp_path / "new.csv", index=False)
    codes = ["--item", "3=CAR", "--item", "1=BUS", "--item", "2=RAIL"]
    out = str(tmp_path / "out")
    options = ["--choice", "CHOICE", "--max-sweeps", "50", "--out", out]
    assert main(["fit", str(path), *codes, *options]) == 3
    capsys.readouterr()
    assert main(["predict", out, str(new)]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + OFFERED[:2].sum()


def test_a_wide_table_without_a_named_choice_asks_for_it():
    with pytest.raises(sio.InputError, match="name the column of what was chosen with choice="):
        sio.read_decisions(wide(SPELLINGS["mlogit"]).rename(columns={"CHOICE": "depvar"}))


def test_an_item_never_chosen_and_an_option_without_columns_are_kept_with_a_warning():
    table = wide(SPELLINGS["Biogeme"]).assign(TAXI_TT=1.0, TAXI_CO=9.0)
    table.loc[0, "CHOICE"] = "none"
    with recorded() as notes:
        data = sio.read_decisions(table)
    assert data.items == [*MODES, "taxi", "none"]
    assert data.x[0].tolist() == [0, 0, 0, 0, 1]
    assert "Never chosen, but read as items" in notes[0]
    table.loc[0, "CHOICE"] = "walk"
    with pytest.warns(sio.SiolibWarning, match="'walk', so it was read as opting out"):
        sio.read_decisions(table.drop(columns=["TAXI_TT", "TAXI_CO"]))
    with pytest.raises(sio.InputError, match=r"no column: 'walk'. Columns of no choice: 'TAXI_TT'"):
        sio.read_decisions(table)


def test_a_missing_choice_names_its_row():
    table = wide(SPELLINGS["Biogeme"])
    table.loc[7, "CHOICE"] = None
    with pytest.raises(sio.InputError, match="'CHOICE' is missing in row 7"):
        sio.read_decisions(table)


def test_wide_quantities_and_one_hot_choices_are_read():
    table = wide(SPELLINGS["mlogit"]).drop(columns="CHOICE")
    assert_is_the_survey(
        sio.read_decisions(table.join(pd.DataFrame(X, columns=MODES).add_prefix("choice.")))
    )
    shop = {"quantity_tea": [1, 0], "quantity_jam": [0, 2], "price_tea": 2, "price_jam": 1}
    data = sio.read_decisions(pd.DataFrame(shop | {"budget": 2}))
    assert data.programs.A_ub.tolist() == [[[2, 1]]] * 2
    assert data.x.tolist() == [[1, 0], [0, 2]]


@pytest.mark.parametrize("choice", [X.ravel() > 0, np.array(MODES)[CHOSEN].repeat(3)])
def test_a_long_table_with_a_choice_column_is_read(choice):
    table = long(quantity=choice, av=OFFERED.ravel(), income=np.arange(T).repeat(3) * 1.5)
    table.columns = ["chid", "alt", "mode", "tt", "co", "av", "income"]
    table["line"] = np.arange(3 * T)
    data = sio.read_decisions(table, choice="mode", columns={"chid": "decision", "alt": "item"})
    assert_is_the_survey(data)
    assert "Ignored 2 columns: 'income', 'line'." in data.notes


def test_one_bad_cell_does_not_lose_an_attribute():
    table = long(remark=[None] * (3 * T - 1) + ["late"], empty=None)
    table = table.rename(columns={"quantity": "mode", "feature_co": "co"})
    assert "Ignored 2 columns: 'remark', 'empty'." in sio.read_decisions(table, choice="mode").notes
    table["co"] = ["#DIV/0!", *table["co"][1:]]
    with pytest.raises(sio.InputError, match=r"'co' of .* not a number"):
        sio.read_decisions(table, choice="mode")


def test_a_wide_table_with_no_rows_says_so():
    with pytest.raises(sio.InputError, match="a header and no rows"):
        sio.read_decisions(wide("{1}_{0}".format)[:0], choice="CHOICE")


@pytest.mark.parametrize("name", ["Sample weight", "WGT"])
def test_weights_are_not_dropped_in_silence(name):
    with pytest.raises(sio.InputError, match=f"{name!r}: 'weight'"):
        sio.read_decisions(long(**{name: 2.0}))


def test_a_column_called_weight_holds_survey_weights():
    weights = 1.0 + np.arange(T) % 3
    found = sio.read_decisions(long(weight=weights.repeat(3))).weights
    assert found / found[0] == pytest.approx(weights)


def test_na_as_a_group_warns():
    with pytest.warns(sio.SiolibWarning, match="group 'NA' was read as one group"):
        sio.read_decisions(long(group=np.resize(["NA", "ann", "bo"], T).repeat(3)))


def test_read_programs_gives_the_notes_of_read_decisions():
    table = long(upper=np.r_[np.nan, np.ones(3 * T - 1)], colour="red", choose=1)
    assert sio.read_programs(table).notes == sio.read_decisions(table).notes
    assert len(sio.read_programs(table).notes) == 2
