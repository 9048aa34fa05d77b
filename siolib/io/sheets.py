"""From a delimited text file or a DataFrame to named columns of cells, with their line numbers."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from siolib.arrays import Ints
from siolib.errors import InputError
from siolib.io.files import FilePath

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # lines
OTHER_FORMAT = "Save it as CSV, or read it with pandas and pass the DataFrame."


class Sheet(NamedTuple):
    header: list[str]
    columns: list[NDArray[Any]]
    lines: Ints
    line_word: str
    delimiter: str
    notes: list[str]


def read_sheet(source: FilePath | pd.DataFrame, recognised: Callable[[list[str]], int]) -> Sheet:
    """The table in `source`. Its header is the row in which most names are `recognised`."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    try:
        content = Path(source).read_bytes()
    except TypeError:
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}.") from None
    text, notes = _decode(content, source)
    text_lines = io.StringIO(text, newline=None).readlines()
    # Titles need not be well-formed CSV, so each line is tried alone.
    candidates = [
        (recognised(row), -line, len(row), delimiter)
        for delimiter in DELIMITERS
        for k, alone in enumerate(text_lines[:HEADER_WITHIN])
        for line, row in _records([alone], delimiter, start=k + 1)
    ]
    if not candidates:
        raise InputError(f"{source} is empty.")
    _, minus_line, _, delimiter = max(candidates, key=lambda candidate: candidate[:3])
    header, rows, lines = _table(_records(text_lines[-minus_line - 1 :], delimiter, -minus_line))
    columns = list(np.array(rows, dtype=object).reshape(len(rows), len(header)).T)
    return Sheet(header, columns, np.array(lines, dtype=np.int64), "line", delimiter, notes)


def _from_frame(frame: pd.DataFrame) -> Sheet:
    index = frame.index
    usable = pd.api.types.is_integer_dtype(index) and index.is_unique and bool(np.all(index >= 0))
    lines = np.asarray(index, dtype=np.int64) if usable else np.arange(len(frame))
    if levels := [name for name in index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    filled = frame.notna().any(axis=1).to_numpy()
    columns = [frame.iloc[:, k].to_numpy()[filled] for k in range(frame.shape[1])]
    return Sheet([str(name) for name in frame.columns], columns, lines[filled], "row", "", [])


def _decode(content: bytes, source: FilePath) -> tuple[str, list[str]]:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")):
        raise InputError(f"{source} is a workbook or an archive, not a text table. {OTHER_FORMAT}")
    encoding, notes = "utf-8-sig", []
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in content[:2]:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.decode("cp1252", errors="replace")
        notes.append("The file is not UTF-8, and was read as Windows-1252: check the item names.")
    if "\0" in text:
        raise InputError(f"{source} is not a text table. {OTHER_FORMAT}")
    return text.replace("\ufeff", "").rstrip("\x1a"), notes


def _records(source: list[str], delimiter: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds something, with the line on which it begins."""
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    line = start
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
            if any(cells) and not is_comment:
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}): is a quote open?") from None


def _table(
    records: Iterator[tuple[int, list[str]]],
) -> tuple[list[str], list[list[str]], list[int]]:
    _, header = next(records)
    while not header[-1]:
        header.pop()
    width, rows, lines = len(header), [], []
    for line, row in records:
        if len(row) < width or any(row[width:]):
            cause = (
                "Complete it or remove it, and check that its quotes are closed."
                if len(row) < width
                else "Put quotes around a name or a number that holds the delimiter."
            )
            raise InputError(f"Line {line} has {len(row)} fields, and the header {width}. {cause}")
        if row[:width] != header:  # joined files repeat it
            rows.append(row[:width])
            lines.append(line)
    return header, rows, lines
