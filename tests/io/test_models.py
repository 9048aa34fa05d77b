"""Programs from MPS and LP files, against HiGHS solving the same file."""

import gzip

import highspy
import numpy as np
import pandas as pd
import pytest
from samples import PLAN

import siolib as sio

MPS = """NAME plant
ROWS
 N profit
 N remark
 L Wood
 G pay
 E crew
 L band
 L unused
COLUMNS
 Chair profit 1 Wood 2
 Chair pay 1 remark 3
 Chair band 1
 stool Wood 1 crew 1
 stool band -1
 loan crew 1 pay 1
 x(1,2) Wood 1.5 pay 0.5
 one Wood 1
RHS
 RHS Wood 9.5 pay 0.25
 RHS crew 2 band 2.25
RANGES
 RNG band 3.5
BOUNDS
 UP BND Chair 4
 FR BND loan
 LO BND x(1,2) -1
 FX BND one 1
ENDATA
"""
LP = """Maximize
 profit: 3 a + 2 b
Subject To
 wood: 2 a + b <= 8.5
 spare: a - b <= inf
Bounds
 a <= 3
End
"""
ITEMS = ["Chair", "stool", "loan", "x(1,2)", "one"]
LONG = PLAN.melt("decision", var_name="item", value_name="quantity")


@pytest.fixture
def model(tmp_path):
    def model(text=LP, name=None):
        path = tmp_path / (name or ("plant.mps" if "ROWS" in text else "plant.lp"))
        content = text if isinstance(text, bytes) else text.encode()
        path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
        return path

    return model


def history(path, T=40):
    """A wide table of the optima that HiGHS finds in the file as it is changed, and their costs."""
    rng, highs = np.random.default_rng(0), highspy.Highs()
    highs.setOptionValue("output_flag", False)
    ranges = {
        "rhs_Wood": (8, 12, 9.5),
        "atleast_pay": (-1, 1, 0.25),
        "equal_crew": (1, 3, 2),
        "limit_band": (1, 3, 2.25),
        "atleast_band": (-3, 0, -1.25),
        "upper_Chair": (2, 5, 4),
        "lower_loan": (-2, 0, -np.inf),
    }
    table = pd.DataFrame({name: rng.uniform(*ends[:2], T) for name, ends in ranges.items()})
    table = table.mask(rng.random(table.shape) < 0.3)
    filled = table.fillna({name: ends[2] for name, ends in ranges.items()})
    costs, x = rng.normal(size=(T, 5)), []
    for c, (wood, pay, crew, high, low, most, least) in zip(costs, filled.to_numpy(), strict=True):
        highs.readModel(str(path))
        for row, ends in enumerate([(-np.inf, wood), (pay, np.inf), (crew, crew), (low, high)]):
            highs.changeRowBounds(row, *ends)
        highs.changeColBounds(0, 0, most)
        highs.changeColBounds(2, least, np.inf)
        highs.changeColsCost(5, np.arange(5), c)
        highs.run()
        assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        x.append(highs.getSolution().col_value)
    table[ITEMS] = x
    return table.assign(decision=range(1, T + 1)), costs


def lengthened(wide):
    own = ["upper_Chair", "lower_loan"]
    long = wide.melt([c for c in wide if c not in ITEMS], var_name="item", value_name="quantity")
    for column in own:
        side, item = column.split("_")
        long[side] = long[column].where(long["item"] == item)
    return long.drop(columns=own)


@pytest.mark.parametrize("shape", ["wide", "long"])
@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx"])
def test_the_programs_are_those_that_highs_solves(model, tmp_path, shape, kind, capfd):
    wide, costs = history(path := model(MPS))
    x = wide[ITEMS].to_numpy()
    table = wide.drop(columns="one") if shape == "wide" else lengthened(wide).query("item != 'one'")
    if kind == "csv":
        table.to_csv(table := tmp_path / "table.csv", index=False, sep=";", decimal=",")
    elif kind == "xlsx":
        table.to_excel(table := tmp_path / "table.xlsx", index=False, startrow=2)
    data = sio.read_decisions(table, program=path)
    assert (data.items, data.labels[:2], data.programs.sense) == (ITEMS, ["1", "2"], "min")
    assert data.x == pytest.approx(x)
    assert data.explained_by(costs).all()
    assert not data.explained_by(-costs).any()
    assert sio.read_programs(table, program=path).solve(costs) == pytest.approx(x)
    assert "own amount was used for blanks in 'rhs_Wood'" in data.notes[-1]
    assert capfd.readouterr() == ("", "")


def test_rounded_decisions_reveal_a_fixed_objective(model):
    wide, _ = history(path := model(MPS), T=60)
    programs, c = sio.read_programs(wide, program=path), [-3.3, -1, 0.5, -1.2, 0]
    wide[ITEMS] = programs.solve(c).round(3)
    data = sio.read_decisions(wide, program=path)
    assert data.resolution == 0.001
    assert data.explained_by(c).all()
    assert sio.fit_robust(data, seed=0).explained.all()


def test_what_is_shared_is_stored_once(model):
    data = sio.read_decisions(PLAN.assign(rhs_wood=8.5), program=model())
    assert [len(part) for part in data.programs.problem.stored if part.size] == [
        1,
        2,
        1,
        1,
    ]
    joined = sio.concatenate([data, data[1]])
    assert len(joined.programs.problem.stored.A_ub) == 1
    assert joined.explained_by([3, 1]).tolist() == [True, False, False]
    assert sio.read_decisions(PLAN, program=model())[1].labels == ["tue"]


@pytest.mark.parametrize(
    ("text", "asked", "sense", "note"),
    [
        (MPS, None, "min", "states no sense"),
        (MPS, "max", "max", "objective in"),
        (MPS.replace("ROWS", "OBJSENSE\n MAX\nROWS"), None, "max", "objective in"),
        (MPS.replace("ROWS", "OBJSENSE MAXIMIZE\nROWS"), None, "max", "objective in"),
        ("*SENSE:Maximize\n" + MPS, None, "max", "objective in"),
        (MPS.replace("ROWS", "OBJSENSE\n MAX\nROWS"), "min", "min", "maximises, but"),
    ],
    ids=range(6),
)
def test_the_sense(model, text, asked, sense, note):
    table = history(model(MPS), T=2)[0].fillna({"rhs_Wood": 9.5})
    data = sio.read_decisions(table, program=model(text), sense=asked)
    assert data.programs.sense == sense
    assert note in [own for own in data.notes if "plant.mps" in own][-1]


@pytest.mark.parametrize(
    ("content", "name"),
    [(LP, "A.LP"), (LP, "a.lp.gz"), (LP.replace("\n", "\r\n").encode("utf-16"), "é.lp")],
    ids=range(3),
)
def test_the_model_s_name_and_encoding_make_no_difference(model, content, name):
    programs = sio.read_decisions(PLAN, program=model(content, name)).programs
    assert (programs.sense, programs.A_ub[0].tolist()) == ("max", [[2, 1]])
    assert (programs.b_ub[0].tolist(), programs.upper[0].tolist()) == ([8.5], [3, np.inf])


def test_names_in_another_case_or_punctuation(model):
    wide, _ = history(path := model(MPS), T=5)
    clean = sio.read_decisions(wide, program=path)
    other = {"x(1,2)": "X[1, 2]", "Chair": "chair", "rhs_Wood": "RHS wood"}
    for table in (wide, lengthened(wide).replace({"item": other})):
        data = sio.read_decisions(table.rename(columns=other), program=path)
        assert np.array_equal(data.x, clean.x)
        assert np.array_equal(data.programs.b_ub, clean.programs.b_ub)
    own = wide.rename(columns={"stool": "Seats", "rhs_Wood": "stock"})
    data = sio.read_decisions(own, program=path, columns={"Seats": "stool", "stock": "rhs_wood"})
    assert np.array_equal(data.programs.b_ub, clean.programs.b_ub)


def test_names_that_differ_only_in_case_or_are_roles(model):
    path = model("Max\n x\nst\n r_1: x + X <= 1\n R_1: X + price <= 1\nEnd")
    table = pd.DataFrame({"X": [0], "x": 2.5, "price": 3.5, "rhs_R_1": 3.5, "rhs_r_1": 2.5})
    data = sio.read_decisions(table, program=path)
    assert (data.x.tolist(), data.programs.b_ub.tolist()) == ([[2.5, 0, 3.5]], [[2.5, 3.5]])
    with pytest.raises(sio.InputError, match="could be 'r_1', 'R_1'"):
        sio.read_decisions(table.rename(columns={"rhs_r_1": "rhs r-1"}), program=path)


def test_a_fixed_variable_needs_its_column_once_the_table_frees_it(model):
    table = history(path := model(MPS), T=2)[0].drop(columns="one").assign(upper_one=2)
    with pytest.raises(sio.InputError, match="no row or column for decision '1', item 'one'"):
        sio.read_decisions(table, program=path)


def test_rows_are_switched_on_and_off(model):
    table = pd.DataFrame({"limit_spare": [1, None], "rhs_wood": [np.inf, 4], "upper_b": [1, None]})
    assert sio.read_programs(table, program=model()).solve([3, 1]).tolist() == [[2, 1], [2, 0]]


def test_covariates_and_groups_in_both_shapes(model):
    wide = PLAN.assign(group=["p", "q"], context_rain=[1, 0])
    long = wide.melt(["decision", "group", "context_rain"], var_name="item", value_name="quantity")
    wide = wide.assign(feature_unit_cost_b=[3, 4], feature_unit_cost_a=[1, 2])
    for table in (wide, long.assign(feature_unit_cost=[1, 2, 3, 4])):
        programs = sio.read_programs(table, program=model())
        for data in (
            sio.read_decisions(table, program=model()),
            sio.Decisions(programs, PLAN[["a", "b"]]),
        ):
            assert (data.feature_names, data.groups.tolist()) == (["unit_cost"], ["p", "q"])
            assert data.features[..., 0].tolist() == [[1, 3], [2, 4]]
            assert data.context.tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("column", "role"), [("Wood", "rhs_wood"), ("wood limit", "rhs_wood"), ("min_b", "lower_b")]
)
def test_a_column_that_seems_meant_for_the_model_is_refused(model, column, role):
    with pytest.raises(sio.InputError, match=f"'{column}': '{role}'"):
        sio.read_programs(PLAN.assign(**{column: 1}), program=model())


BAD_TABLES = [
    (LONG.head(3), r"no row or column for decision 'tue', item 'b' \(row 1\).*upper 0"),
    (LONG.replace("b", "bb"), "no variable 'bb', as in row 2. The closest: 'b'"),
    (pd.concat([LONG, LONG.head(1).assign(item="A")]), "two rows for decision 'mon', item 'a'"),
    (LONG.assign(rhs_wood=[9, 9, 8, 9]), "two values of 'rhs_wood'"),
    (LONG.assign(price=1), "constraints come from the model"),
    (LONG.rename(columns={"item": "name"}), "no column 'item'"),
    (PLAN.rename(columns={"b": "bb"}), "no row or column for .* item 'b'.*columns="),
    (PLAN.assign(rhs_wod=1), "no row 'wod'.*closest: 'wood'"),
    (PLAN.assign(upper_c=1), "no variable 'c'"),
    (PLAN.assign(rhs_wood=[8.5, 1]), r"'tue' \(row 1\) break the limit on 'wood'.*8.5 against 1"),
    (PLAN.assign(rhs_wood=-np.inf), "is infinite"),
    (PLAN.assign(atleast_wood=1), "'wood' is a <= row. Name it 'rhs_wood' or 'limit_wood'"),
    (PLAN.assign(rhs_spare=1), "'spare' is a free row"),
    (PLAN.assign(rhs_wood=9, limit_wood=9), "set the same amount"),
    (PLAN.assign(limit_spare=[5, 1], atleast_spare=2), "infeasible at decision 'tue'.*'spare'"),
    (PLAN.assign(lower_a=[0, 4]), "infeasible at decision 'tue', item 'a'"),
    (PLAN.assign(a=[3, None]), r"'a' of decision 'tue', item 'a' \(row 1\) is missing"),
    (PLAN.assign(decision=1), "two rows for decision '1'"),
    (PLAN.assign(feature_size=1), "feature_NAME_ITEM"),
]


@pytest.mark.parametrize(("table", "message"), BAD_TABLES, ids=range(len(BAD_TABLES)))
def test_a_table_that_does_not_fit_the_model_is_refused(model, table, message):
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(table, program=model())


BAD_MODELS = [
    (LP.replace("End", "Semi-continuous\n a\nEnd"), None, "semi-integer variables, 'a', "),
    (LP.replace("End", "General\n a\nSemis\n a\nEnd"), None, "semi-integer variables, 'a', "),
    (MPS.replace("UP BND Chair 4", "SC BND Chair 4"), None, "semi-continuous .* 'Chair', "),
    (LP.replace("End", "SOS\n either: S1:: a:1 b:2\nEnd"), None, "cannot be read"),
    (LP.replace("2 b", "2 b + [ a^2 ] / 2"), None, "quadratic objective"),
    (LP.replace("+ b <=", "+ [ b^2 ] <="), None, "cannot be read"),
    (LP.replace("8.5", "8,5"), None, r"cannot be read.*plant\.lp"),
    (LP.replace("+ b <=", "+ b + 1 <="), None, "constant.*ignored"),
    (LP.replace("spare", "wood"), None, "same name 'wood'"),
    (LP[: LP.index("Bounds")], None, "cannot be read"),
    (MPS[: MPS.index("RANGES")], None, "cannot be read"),
    (MPS.replace("RHS Wood", "RHS Wod"), None, "Wod.*not defined"),
    (MPS.replace("L unused", "L pay"), None, "same name"),
    ("Max\n a\nst\n a <= 1\nEnd", None, "has 1 variable"),
    (" \n", None, "is empty"),
    (LP, "plant.txt", "must end in .mps"),
]


@pytest.mark.parametrize(("text", "name", "message"), BAD_MODELS, ids=range(len(BAD_MODELS)))
def test_a_bad_model_is_refused_quietly(model, text, name, message, capfd):
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(PLAN, program=model(text, name))
    assert capfd.readouterr() == ("", "")


def test_a_missing_or_damaged_file(model, tmp_path):
    with pytest.raises(sio.InputError, match=r"absent\.mps: The file cannot be read"):
        sio.read_decisions(PLAN, program=tmp_path / "absent.mps")
    with pytest.raises(sio.InputError, match="give it as program="):
        sio.read_decisions(model())
    with pytest.raises(sio.InputError, match="cannot be read: Compressed file ended"):
        sio.read_decisions(PLAN, program=model(gzip.compress(LP.encode())[:-9], "cut.lp"))
