"""Files as R, Pyomo, Gurobi and Excel write them, and paths as pandas takes them."""

import csv
import io
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import siolib as sio

RNG = np.random.default_rng(0)
PRICES, BUDGETS = RNG.uniform(1, 3, (80, 4)), RNG.uniform(5, 120, 80)
PYOMO = """\\* Source Pyomo model name=unknown *\\
max
profit: +1 make(a) +1 make(b)
s.t.
c_u_cap(labour)_: +2 make(a) +1 make(b) <= 8
c_l_least_: +1 make(a) +1 make(b) >= 1
c_e_ONE_VAR_CONSTANT: ONE_VAR_CONSTANT = 1.0
bounds
   0 <= make(a) <= 3
   0 <= make(b) <= +inf
end
"""
GUROBI = """\\ LP format - for model browsing.
Maximize
  buy[tea] + 2 buy[oat-milk,2]
Subject To
 cap[week,1]: 2 buy[tea] + buy[oat-milk,2] <= 8
Bounds
 buy[tea] <= 3
End
"""


def shop(decimals=2):
    prices, budgets = PRICES.round(decimals), BUDGETS.round(decimals)
    x = sio.LinearPrograms.budget(prices, budgets, upper=40).solve(PRICES[::-1])
    table = {"decision": np.arange(80).repeat(4), "item": ["green tea", "jam", "oats", "rye"] * 80}
    table |= {"quantity": x.ravel(), "price": prices.ravel(), "budget": budgets.repeat(4)}
    return pd.DataFrame(table).assign(upper=40), x


@pytest.mark.parametrize("digits", [5, 6, 7])
@pytest.mark.parametrize("decimals", [2, 12])
def test_significant_digits_are_read_at_their_vertices(digits, decimals):
    table, x = shop(decimals)
    data = sio.read_decisions(io.StringIO(table.to_csv(index=False, float_format=f"%.{digits}g")))
    assert data.x == pytest.approx(
        x, abs=1e-9 if decimals == 2 and digits < 7 else 10.0 ** (3 - digits)
    )
    assert data.explained_by(PRICES[::-1]).all()


def test_a_real_slip_is_not_taken_for_rounding():
    table, _ = shop()
    table.loc[table["quantity"].between(1, 30).idxmax(), "quantity"] += 0.5
    with pytest.raises(sio.InputError, match="break the budget"):
        sio.read_decisions(io.StringIO(table.to_csv(index=False, float_format="%.6g")))


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
@pytest.mark.parametrize("row_names", [True, False])
def test_rs_write_table(separator, row_names):
    table, x = shop()
    options = {"sep": separator, "quoting": csv.QUOTE_NONNUMERIC, "index_label": False}
    text = table.rename(index=lambda k: str(k + 1)).to_csv(index=row_names, **options)
    data = sio.read_decisions(io.StringIO(text))
    assert data.items == ["green tea", "jam", "oats", "rye"]
    assert data.x == pytest.approx(x)


def test_a_decimal_comma_is_not_taken_for_a_row_name():
    with pytest.raises(sio.InputError, match="Line 2 has 4 fields, and the header 3"):
        sio.read_decisions(io.StringIO("decision,item,quantity\n1,a,0,5\n2,b,1,5\n"))


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.zip"])
def test_paths_as_pandas_takes_them(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table, x = shop()
    table.to_csv(tmp_path / name, index=False)
    for source in (f"~/{name}", (tmp_path / name).as_uri()):
        assert sio.read_decisions(source).x == pytest.approx(x)


def test_open_files_and_a_fit_under_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    table, x = shop()
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    for name, mode in (("a.csv", "r"), ("a.csv", "rb"), ("a.xlsx", "rb")):
        with (tmp_path / name).open(mode) as file:
            data = sio.read_decisions(file)
        assert data.x == pytest.approx(x)
    with pytest.warns(sio.SiolibWarning, match="not converged"):
        sio.fit_posterior(data, draws=5, seed=0, progress=False).save("~/fit.nc")
    assert sio.load("~/fit.nc").items == data.items


def test_a_damaged_archive_is_named(tmp_path):
    (tmp_path / "a.csv.xz").write_text("decision,item,quantity")
    with pytest.raises(sio.InputError, match=r"a\.csv\.xz: The file cannot be read"):
        sio.read_decisions(tmp_path / "a.csv.xz")


def test_pyomos_constant_and_row_names(tmp_path):
    (path := tmp_path / "m.lp").write_text(PYOMO)
    wide = pd.DataFrame({"make[a]": [3, 0], "make[b]": [2, 6], "rhs_cap[labour]": [8, 6]})
    long = wide.reset_index(names="decision").melt(["decision", "rhs_cap[labour]"], var_name="item")
    for table in (wide, long.rename(columns={"value": "quantity"})):
        data = sio.read_decisions(table, program=path)
        assert data.x.tolist() == [[3, 2, 1], [0, 6, 1]]
        assert data.programs.b_ub[:, 0].tolist() == [8, 6]


def test_gurobis_brackets(tmp_path):
    (path := tmp_path / "m.lp").write_text(GUROBI)
    table = pd.DataFrame({"buy[tea]": [3, 0], "buy[oat-milk,2]": [2, 6], "rhs_cap[week,1]": [8, 6]})
    data = sio.read_decisions(table, program=path)
    assert data.items == ["buy[tea]", "buy[oat-milk,2]"]
    assert data.programs.A_ub[0].tolist() == [[2, 1]]
    assert data.programs.upper[0].tolist() == [3, np.inf]


def test_a_strict_workbook_is_named_as_one(tmp_path):
    shop()[0].to_excel(tmp_path / "a.xlsx", index=False)
    usual = b"schemas.openxmlformats.org/spreadsheetml/2006/main"
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(usual, b"purl.oclc.org/ooxml/spreadsheetml/main")
            )
    with pytest.raises(sio.InputError, match="Strict Open XML"):
        sio.read_decisions(tmp_path / "b.xlsx")


def test_cbcs_integer_without_a_bound(tmp_path):
    columns = "COLUMNS\n vans cost 1 load 4\n carts cost 1 load 1\nRHS\n RHS load 9\n"
    bounds = "BOUNDS\n UI BND vans 1e+30\n UI BND carts 3\nENDATA\n"
    (path := tmp_path / "m.mps").write_text(f"NAME\nROWS\n N cost\n L load\n{columns}{bounds}")
    programs = sio.read_programs(pd.DataFrame({"rhs_load": [9, 403]}), program=path, sense="max")
    assert programs.solve([9, 1]).tolist() == [[2, 1], [100, 3]]


@pytest.mark.parametrize("other", [pl.DataFrame, pa.table, pa.record_batch])
def test_frames_of_polars_and_arrow_work_by_name(other):
    table, x = shop()
    data = sio.read_decisions(other(table.to_dict("list")))
    assert (data.items, data.x) == (["green tea", "jam", "oats", "rye"], pytest.approx(x))
    with pytest.raises(sio.InputError, match=r"'price' of decision '0', item 'jam' \(row 1\)"):
        sio.read_decisions(other(table[:4].to_dict("list") | {"price": [1, None, 2, 3]}))

    programs = sio.LinearPrograms.budget(other({"tea": [1, 2], "jam": [2, 1]}), 2)
    assert programs.solve(other({"jam": [5, 1], "tea": [1, 5]})).tolist() == [[0, 1], [1, 0]]
    data = sio.Decisions(
        programs, other({"tea": [2, 0], "jam": [0, 2]}), context=other({"sun": [3, 4]})
    )
    assert (data.items, data.context_names) == (["tea", "jam"], ["sun"])
    with pytest.raises(sio.InputError, match="different orders"):
        sio.Decisions(programs, other({"jam": [0, 2], "tea": [2, 0]}))
    own = sio.SolverPrograms(lambda c, row: [row["k"], 0], other({"k": [3, 4]}), items=["a", "b"])
    assert own.solve([1, 1]).tolist() == [[3, 0], [4, 0]]
