"""Tables for spreadsheets, in which names stay text."""

import io
import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from siolib.base.errors import InputError

MOST_ROWS = 1_048_575  # that a worksheet holds below its header
FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n']")
# What XML cannot hold is written as _xHHHH_, so text that looks like that is escaped too.
UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that could run as a formula, or that starts with an apostrophe, gets one before it."""

    def guarded(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    table.map(guarded).to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def write_xlsx(table: pd.DataFrame, path: Path) -> None:
    """Every name is a text cell, exactly as given."""
    from openpyxl import Workbook  # slow to import

    if len(table) > MOST_ROWS:
        raise InputError(f"{len(table):,} rows do not fit in a worksheet. Write a .csv file.")
    book = Workbook()
    sheet = book.active
    sheet.freeze_panes = "A2"
    for row, cells in enumerate([table.columns, *table.itertuples(index=False)], start=1):
        for column, value in enumerate(cells, start=1):
            if isinstance(value, float) and math.isinf(value):
                value = str(value)
            if pd.isna(value) or value == "":
                continue
            cell = sheet.cell(row, column)
            if isinstance(value, str):
                cell.value = UNSTORABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
                cell.data_type, cell.number_format = "s", "@"  # even after the cell is edited
            else:
                cell.value = value
    for column in sheet.iter_cols(max_row=200):
        longest = max(len(cell.value) if cell.data_type == "s" else 0 for cell in column)
        sheet.column_dimensions[column[0].column_letter].width = min(max(longest, 10) + 2, 50)
    book.save(content := io.BytesIO())
    path.write_bytes(content.getvalue())


WRITERS = {".csv": write_csv, ".xlsx": write_xlsx}
