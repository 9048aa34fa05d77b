"""From a workbook to columns of cells."""

import io
import re
import zipfile
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.errors import InputError
from siolib.base.names import listed, matches
from siolib.io.tables import note
from siolib.io.tables.cells import Cells, each, label
from siolib.io.tables.sheets import (
    HEADER_WITHIN,
    OTHER_FORMAT,
    Likeness,
    Sheet,
    data_rows,
    refusing,
    require_size,
)

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
EXCEL_INDEX, STRICT = "xl/workbook.xml", b"purl.oclc.org/ooxml/spreadsheetml"
ENOUGH_ROLES = 3  # in a header, for its sheet to hold a table
AS_STORED = {"header": None, "dtype": object, "na_filter": False}  # errors still come as NaN


@refusing(
    "The file cannot be read as a workbook ({}). It may need another package, be damaged, have a "
    f"password, or be an archive of another kind. {OTHER_FORMAT}"
)
def from_workbook(content: bytes, sheet: str | None, likeness: Likeness) -> Sheet:
    """The table on the sheet of this name, or on the only sheet that holds one."""
    require_size(len(content), limits.MOST_WORKBOOK_BYTES, "The file")
    index = _excel_index(content) if content.startswith(ZIP) else b""
    book = pd.ExcelFile(io.BytesIO(content), "openpyxl" if index else None)
    names = book.sheet_names
    if sheet is not None:
        (found,) = matches([str(sheet)], names)
        if found is None:
            raise InputError(f"There is no sheet {sheet!r}, only {listed(names, 20)}.")
        names = [names[found]]
    tops = pd.read_excel(book, names, nrows=HEADER_WITHIN, **AS_STORED)

    def scores(grid: Cells) -> list[tuple[int, int]]:
        return [likeness(map(label, row)) for row in grid[:HEADER_WITHIN]]

    name = _only_table({name: scores(top.to_numpy()) for name, top in tops.items()})
    if index:
        grid = _cells(content, index, book.book[name], tops[name].shape[1])
    else:
        grid = pd.read_excel(book, name, **AS_STORED).fillna("#N/A").to_numpy()
    own = scores(grid)  # merged cells may complete a header of two rows
    start = own.index(max(own))
    grid = grid[:, each(label, grid[start], bool)]  # remarks beside the table have no heading
    header = list(map(label, grid[start]))
    rows = start + data_rows(grid[start:], header)
    return Sheet(header, grid[rows].T, rows + 1, f"sheet {name!r}, row")


def _only_table(scores: dict[str, list[tuple[int, int]]]) -> str:
    """The name of the sheet that has a header, given the likeness of each one's first rows."""
    roles = {name: max(own)[0] for name, own in scores.items() if any(map(any, own))}
    if not roles:
        raise InputError(f"The sheet is empty, or has no header in its first {HEADER_WITHIN} rows.")
    enough = min(ENOUGH_ROLES, max(roles.values()))
    name, *rivals = [name for name in roles if roles[name] >= enough]
    if rivals:
        raise InputError(
            f"The table could be on any of the sheets {listed([name, *rivals], 20)}. Choose one "
            "with sheet= (--sheet)."
        )
    if others := listed(other for other in scores if other != name):
        note(f"Read the sheet {name!r}, and not {others}.")
    return name


def _excel_index(content: bytes) -> bytes:
    """The part that describes an .xlsx file. Other archives have none."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    size = sum(part.file_size for part in archive.infolist())  # zipfile reads no more
    require_size(size, limits.MOST_WORKBOOK_BYTES, "The file, unpacked,")
    index = archive.read(EXCEL_INDEX) if EXCEL_INDEX in archive.namelist() else b""
    if STRICT in index:
        raise InputError(
            "This is a Strict Open XML workbook, which cannot be read. Save it as an ordinary "
            "Excel workbook (.xlsx), or as CSV."
        )
    return index


def _cells(content: bytes, index: bytes, values: Any, width: int) -> Cells:
    """An .xlsx sheet, with what pandas loses: merged cells, leading zeros, errors and formulas."""
    import openpyxl  # it is slow to import

    with values._get_source() as source:  # openpyxl itself would make an object of every cell
        xml = source.read().decode(errors="replace")
    values.reset_dimensions()  # the size that a file states is often wrong
    written = repeat(None)
    if re.search(r"<(\w+:)?f[\s>/]", xml):
        formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True)[values.title]
        formulas.reset_dimensions()
        written = formulas.iter_rows(max_col=width)
    # Programs that write formulas without computing them ask for this, and store 0 or nothing.
    unstored = (None, 0) if re.search(rb'fullCalcOnLoad="(1|true)"', index) else (None,)
    rows = []
    for stored, sources in zip(values.iter_rows(max_col=width), written, strict=False):
        rows.append(list(map(_value, stored, sources or stored, repeat(unstored))))
        limits.require_at_most(len(rows) * width, limits.MOST_CELLS, "The sheet", "cells")
    grid = np.array(rows, object)
    for merged in re.findall(r"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""", xml):
        left, top, right, bottom = openpyxl.utils.range_boundaries(merged)
        area = grid[top - 1 : bottom, left - 1 : right]
        area[:] = area[:1, :1]
    return grid


def _value(cell: Any, source: Any, unstored: tuple[Any, ...]) -> Any:
    value = cell.value
    if source.data_type == "f" and cell.data_type != "str" and value in unstored:  # "str" is a ""
        text = getattr(source.value, "text", source.value)
        # Programs write the name '=x' as a formula. A real one has a cell, a call or a text.
        is_real = re.search(r'^=$|[("!]|\b[A-Z]{1,3}\$?\d', text)
        return (
            f"#FORMULA! {text}, whose value is not stored: recalculate and save the workbook"
            if is_real
            else text
        )
    if type(value) is int and value >= 0 and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # an id shown as 007
    return str(value).upper() if isinstance(value, bool) else value
