"""Workbooks give the result of the clean text table, or name the sheet, the row and the cause."""

import datetime
import io
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import BASKETS, assert_baskets, frame

import siolib as sio

ROWS = [list(frame(BASKETS)), *frame(BASKETS).to_numpy().tolist()]


@pytest.fixture
def write(tmp_path):
    def write(rows=ROWS, cells=None, merges=(), others=None, xml=None, name="table.xlsx"):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, content in {**(others or {}), "Data": rows}.items():
            sheet = book.create_sheet(title)
            for row in content:
                sheet.append(row)
        for place, value in (cells or {}).items():
            sheet[place] = value
        for merge in merges:
            sheet.merge_cells(merge)
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / name, "w") as new:
            for part in old.namelist():
                text = old.read(part).decode()
                for pattern, replacement in (xml or {}).items():
                    text = re.sub(pattern, replacement, text)
                new.writestr(part, text)
        return tmp_path / name

    return write


EMPTY_VALUE = r"<v ?/>|<v></v>"
UNTIDY = {
    "clean": {},
    "with macros": {"name": "table.XLSM"},
    "named as text": {"name": "table.csv"},
    "a title": {"rows": [["Sales"], [], *ROWS], "merges": ["A1:F1"]},
    "empty rows and columns": {
        "rows": [r for row in ROWS for r in ([None, *row[:2], None, *row[2:]], [" "])]
    },
    "spaces and text": {"rows": [[f" {cell}\xa0" for cell in row] for row in ROWS]},
    "decimal commas as text": {"cells": {"D2": "1,50", "E5": "1.200,5"}},
    "remarks": {"cells": {"H3": "check this", "H9": "and this", "A10": "# end"}},
    "a repeated header": {"rows": [*ROWS[:4], ROWS[0], *ROWS[4:]]},
    "merged cells": {"merges": ["A2:A4", "A5:A6", "E2:E4", "F2:F6"]},
    "a header of two merged rows": {"rows": [ROWS[0], [], *ROWS[1:]], "merges": ["A1:A2"]},
    "a heading over two others": {
        "rows": [[*ROWS[0][:3], "Money", None, "upper"], *ROWS],
        "merges": ["A1:A2", "B1:B2", "C1:C2", "D1:E1", "F1:F2"],
    },
    "a computed formula": {"cells": {"D3": "=D2*2"}, "xml": {EMPTY_VALUE: "<v>3</v>"}},
    "a computed zero": {
        "cells": {"C4": "=1-C2"},
        "xml": {EMPTY_VALUE: "<v>0</v>", 'fullCalcOnLoad="1"': ""},
    },
    "a formula in another column": {"cells": {"G1": "remark", "G2": "=C2*D2", "G3": "#DIV/0!"}},
    "a wrong stated size": {"xml": {'dimension ref="[^"]*"': 'dimension ref="A1:C3"'}},
    "other sheets": {"others": {"About": [["Prices"], ["item", "price"]], "Empty": []}},
}


@pytest.mark.parametrize("kind", UNTIDY)
def test_untidy_workbooks_give_the_same_result(write, kind):
    assert_baskets(sio.read_decisions(write(**UNTIDY[kind])))


def test_names_stay_text(write):
    names = ["007", "7", "1E3", "1000", "NA", "None", "TRUE", "=x", "Mar-1"]
    rows = [ROWS[0][:3], *([1, name, name == "NA"] for name in names)]
    data = sio.read_decisions(write(rows))
    assert (data.items, data.labels, data.x.argmax()) == (names, ["1"], 4)


def test_typed_cells_are_named_as_they_are_shown(write):
    days = datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1, 9, 30)
    rows = [ROWS[0][:3], *([day, item, k] for day in days for k, item in enumerate([True, 1]))]
    book = openpyxl.load_workbook(path := write(rows))
    book.active["B3"].number_format = book.active["B5"].number_format = "000"
    book.save(path)
    data = sio.read_decisions(path)
    assert (data.labels, data.items) == (["2024-03-01", "2024-03-01 09:30:00"], ["TRUE", "001"])
    assert sio.read_decisions(pd.read_excel(path).assign(item=[*"abab"])).labels == data.labels


def test_the_sheet_is_chosen_or_asked_for(write):
    assert "and not 'About'" in sio.read_decisions(write(others={"About": [["x"]]})).notes[0]
    path = write(others={"Monday": ROWS[:4]})
    with pytest.raises(sio.InputError, match=r"any of the sheets 'Monday', 'Data'.*sheet="):
        sio.read_decisions(path)
    assert_baskets(sio.read_decisions(path, sheet="data"))
    assert np.array_equal(sio.read_programs(path, sheet="Monday").b_ub, [[2.5]])
    with pytest.raises(sio.InputError, match="no sheet 'May', only 'Monday', 'Data'"):
        sio.read_decisions(path, sheet="May")
    with pytest.raises(sio.InputError, match="not a workbook"):
        sio.read_decisions(frame(BASKETS), sheet="Data")


MISTAKES = [
    ({"cells": {"F3": "#N/A"}}, r"'upper' .*'café' \(sheet 'Data', row 3\) is '#N/A'"),
    (
        {"cells": {"B3": "#REF!"}},
        "item is missing in sheet 'Data', row 3, where 'item' holds #REF!",
    ),
    ({"cells": {"F3": "=F2"}}, r"row 3\) is '#FORMULA! =F2, whose value is not stored"),
    ({"cells": {"C4": "=C2"}, "xml": {EMPTY_VALUE: "<v>0</v>"}}, "value is not stored"),
    ({"cells": {"A3": "=A2"}}, "decision is missing in sheet 'Data', row 3.*#FORMULA! =A2"),
    ({"cells": {"D2": datetime.date(2024, 5, 1)}}, "is '2024-05-01', not a number"),
    ({"cells": {"B4": "tea"}}, "two rows for .*'tea' .sheet 'Data', row 4.*row 2"),
    ({"cells": {"A7": "Total", "C7": 2.333}}, "item is missing in sheet 'Data', row 7"),
    ({"cells": {"E5": "1,200"}}, "not clear whether '1,200'"),
    ({"rows": ROWS[:1]}, "no rows"),
    ({"rows": []}, "is empty"),
    ({"rows": [["a", "b"]], "others": {"More": [["c"]]}}, "any of the sheets"),
    ({"xml": {"</sheetData>": ""}}, "cannot be read as a workbook"),
]


@pytest.mark.parametrize(("workbook", "message"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_with_its_sheet_and_row(write, workbook, message):
    with pytest.raises(sio.InputError, match=message):
        sio.read_decisions(write(**workbook))


def test_other_formats_go_through_pandas(write, monkeypatch):
    """pandas reads all its formats into the same cells, so an .xlsx file can stand for them."""
    monkeypatch.setattr("siolib.io.tables.workbooks.EXCEL_INDEX", "absent")
    assert_baskets(sio.read_decisions(write([["Sales"], [], *ROWS], others={"Empty": []})))
    with pytest.raises(sio.InputError, match=r"row 3\) is '#N/A'"):
        sio.read_decisions(write(cells={"F3": "#DIV/0!"}))


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "odf", None)
    with zipfile.ZipFile(tmp_path / "table.ods", "w") as archive:
        archive.writestr("content.xml", "")
    with pytest.raises(sio.InputError, match=r"odfpy.*another package"):
        sio.read_decisions(tmp_path / "table.ods")
