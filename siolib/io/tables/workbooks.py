"""From a workbook to named columns of cells: openpyxl for Excel's own format, else pandas."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.errors import InputError
from siolib.base.names import counted, listed, matches
from siolib.io.files import FilePath
from siolib.io.tables import cells
from siolib.io.tables.columns import Roles
from siolib.io.tables.sheets import HEADER_WITHIN, OTHER_FORMAT, Sheet, require_size

ZIP, OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
EXCEL_INDEX, STRICT = "xl/workbook.xml", b"purl.oclc.org/ooxml/spreadsheetml"

Merge = tuple[int, int, int, int]  # left, top, right and bottom, from 1


def from_workbook(content: bytes, path: FilePath, sheet: str | None, roles: Roles) -> Sheet:
    """The table on the sheet of this name, or on the only sheet that holds one."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
            book = _Excel(content) if _is_excel(content, path) else _Other(content)
            name = _named(book, sheet, path) if sheet is not None else _only(book, roles, path)
            table = _table(book, name, roles)
    except (InputError, MemoryError):
        raise
    except ImportError as error:
        raise InputError(
            f"{path} needs another package: {error} Or save it as .xlsx or as CSV."
        ) from None
    except Exception as error:  # each layer below has its own errors for a damaged file
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). It may be damaged, protected by a "
            f"password, or an archive of another kind. {OTHER_FORMAT}"
        ) from None
    if sheet is None and (others := [other for other in book.names if other != name]):
        table.notes.insert(0, f"Read the sheet {name!r}, and not {listed(others)}.")
    return table


def _is_excel(content: bytes, path: FilePath) -> bool:
    require_size(len(content), limits.MOST_WORKBOOK_BYTES, path)
    if not content.startswith(ZIP):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(part.file_size for part in archive.infolist())  # zipfile reads no more
        require_size(size, limits.MOST_WORKBOOK_BYTES, f"{path}, unpacked,")
        is_excel = EXCEL_INDEX in archive.namelist()
        if is_excel and STRICT in archive.read(EXCEL_INDEX):
            raise InputError(
                f"{path} is a Strict Open XML workbook, which cannot be read. Save it as an "
                "ordinary Excel workbook (.xlsx), or as CSV."
            )
        return is_excel


class _Excel:
    """An .xlsx or .xlsm file, read as a stream."""

    def __init__(self, content: bytes) -> None:
        import openpyxl  # it is slow to import

        self._values, self._formulas = (
            openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=data_only, keep_links=False
            )
            for data_only in (True, False)
        )
        self.names: list[str] = [sheet.title for sheet in self._values.worksheets]
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            index = archive.read(EXCEL_INDEX)
        # Programs that write formulas without computing them ask for this, and store 0 or nothing.
        self._is_stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', index))

    def rows(self, name: str) -> Iterator[list[Any]]:
        values, formulas = self._values[name], self._formulas[name]
        for sheet in (values, formulas):
            sheet.reset_dimensions()  # the size that a file states is often wrong
        has_formulas = re.search(rb"<(\w+:)?f[\s>/]", self._xml(name))
        written = formulas.iter_rows() if has_formulas else repeat(None)
        for row, sources in zip(values.iter_rows(), written, strict=False):
            yield [self._value(*pair) for pair in zip(row, sources or row, strict=True)]

    def merges(self, name: str) -> list[Merge]:
        from openpyxl.utils import range_boundaries

        ranges = re.findall(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""", self._xml(name))
        return [range_boundaries(found.decode()) for found in ranges]

    def _xml(self, name: str) -> bytes:
        """openpyxl tells of merged cells only after making an object of every cell."""
        with self._values[name]._get_source() as source:
            return source.read()

    def _value(self, cell: Any, source: Any) -> Any:
        value = cell.value
        if source.data_type == "f" and cell.data_type != "str":  # "str" is a computed ""
            if value is None or (self._is_stale and value == 0):
                return cells.Formula(getattr(source.value, "text", source.value))
        elif type(value) is int and value >= 0 and re.fullmatch("00+", cell.number_format):
            return str(value).zfill(len(cell.number_format))  # an id shown as 007
        return _plain(value)


class _Other:
    """An .xls, .xlsb or .ods file, for which pandas needs an optional package."""

    def __init__(self, content: bytes) -> None:
        self._sheets = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False
        )
        self.names: list[str] = list(self._sheets)

    def rows(self, name: str) -> Iterator[list[Any]]:
        for row in self._sheets[name].itertuples(index=False):
            # Empty cells come as "", and errors as NaN.
            yield ["#N/A" if pd.isna(value) else _plain(value) for value in row]

    def merges(self, name: str) -> list[Merge]:
        return []


def _plain(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).upper()
    return value.strip() if isinstance(value, str) else "" if value is None else value


def _named(book: _Excel | _Other, sheet: str, path: FilePath) -> str:
    if (found := matches([str(sheet)], book.names)[0]) is None:
        raise InputError(f"{path} has no sheet {sheet!r}, only {listed(book.names, 20)}.")
    return book.names[found]


def _only(book: _Excel | _Other, roles: Roles, path: FilePath) -> str:
    headers = {name: _header(book, name, roles)[1] for name in book.names}
    filled = [name for name, header in headers.items() if header]
    tables = [name for name in filled if roles.heads_a_table(headers[name])]
    if not filled:
        raise InputError(f"{path} is empty, or has no header in its first {HEADER_WITHIN} rows.")
    if len(choice := tables or filled) > 1:
        found = "a table on each" if tables else "no header of a decision table on any"
        raise InputError(
            f"{path} has {found} of the sheets {listed(choice, 20)}. "
            "Choose one with sheet= (--sheet)."
        )
    return choice[0]


def _header(book: _Excel | _Other, name: str, roles: Roles) -> tuple[int, list[str]]:
    """The number and the names of the row that looks most like a header."""
    top = ([cells.name(cell) for cell in row] for row in islice(book.rows(name), HEADER_WITHIN))
    filled = [(line, row) for line, row in enumerate(top, 1) if any(row)]
    return max(filled, key=lambda found: roles.recognised(found[1]), default=(0, []))


def _table(book: _Excel | _Other, name: str, roles: Roles) -> Sheet:
    start, names = _header(book, name, roles)
    if not names:
        raise InputError(f"The sheet {name!r} is empty.")
    used = [k for k, own in enumerate(names) if own]  # remarks beside the table have no heading
    header, rows, numbers, seen = [names[k] for k in used], [], [], 0
    for line, row in islice(enumerate(book.rows(name), 1), start, None):
        seen += max(len(row), len(used), 1)
        limits.require_at_most(seen, limits.MOST_CELLS, f"The sheet {name!r}", "cells or more")
        row = [row[k] if k < len(row) else "" for k in used]
        is_comment = str(row[0]).startswith("# ") and all(cell == "" for cell in row[1:])
        if any(cell != "" for cell in row) and not is_comment and row != header:
            rows.append(row)
            numbers.append(line)
    table = np.array(rows, dtype=object).reshape(len(rows), len(used))
    lines, spread = np.array(numbers, dtype=np.int64), 0
    for left, top, right, bottom in book.merges(name):
        down = slice(*np.searchsorted(lines, [top, bottom + 1]))
        across = slice(*np.searchsorted(used, [left - 1, right]))
        if (block := table[down, across]).size > 1 and lines[down][0] == top:
            block[:], spread = block[0, 0], spread + 1
    note = f"Each cell of {counted(spread, 'merged range')} was given its value."
    return Sheet(
        header, list(table.T), lines, f"sheet {name!r}, row", "", [note] if spread else [], []
    )
