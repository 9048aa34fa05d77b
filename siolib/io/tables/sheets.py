"""From a user's file, within the size limits, or a DataFrame to named columns of cells."""

import csv
import gzip
import io
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple

import chardet
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.io.common import get_handle

from siolib.base import limits
from siolib.base.arrays import Ints
from siolib.base.errors import InputError
from siolib.io.files import FilePath

GZIP = b"\x1f\x8b"
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
OTHER_FORMAT = "Save it as CSV, or read it with pandas and pass the DataFrame."
DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # lines
CELLS_AT_ONCE = 20_000

Record = tuple[int, list[str]]


def read_bytes(source: FilePath | IO[Any], most: int) -> bytes:
    """The content of what pandas can open, unpacked. It may have at most `most` bytes."""
    path = source if isinstance(source, str | os.PathLike) else "The table"
    packing = None if str(path).lower().endswith(".gz") else "infer"  # gzip is known by its content
    try:
        if os.path.isfile(path):
            require_size(os.path.getsize(path), most, path)
        with get_handle(source, "rb", compression=packing, is_text=False) as opened:
            gathered = io.BytesIO()
            while block := opened.handle.read(limits.MB):  # a pipe does not tell its size
                gathered.write(block)
                require_size(gathered.tell(), most, path)
        content = gathered.getvalue()
        if content.startswith(GZIP):
            with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
                require_size(packed.seek(most + 1), most, f"{path}, unpacked,")  # keeps nothing
            content = gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}.") from None
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each kind of archive has its own errors
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', '') or error}."
        ) from None
    return content


def require_size(size: int, most: int, what: object) -> None:
    if size > most:
        raise InputError(
            f"{what} is too large: the limit for a file of this kind is {most / limits.MB:,g} MB."
        )


def read_lines(content: bytes, path: FilePath, notes: list[str]) -> Iterator[str]:
    """The lines of a text, one at a time. What was assumed about it is added to `notes`."""
    encoding = chardet.detect(
        content.replace(b"\x1a", b" "),  # DOS's end of file would make a short text look binary
        max_bytes=limits.MOST_TEXT_BYTES,
        include_encodings=ENCODINGS,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a text file. {OTHER_FORMAT}")
    if encoding == "cp1252":
        notes.append(f"{path} is not UTF-8, and was read as Windows-1252: check the item names.")
    text, most = io.TextIOWrapper(io.BytesIO(content), encoding, "replace"), limits.MOST_LINE_LENGTH
    while line := text.readline(most + 1):
        if "\0" in line:
            raise InputError(f"{path} is not a text file. {OTHER_FORMAT}")
        if len(line) > most:
            raise InputError(f"A line of {path} is too large: the limit is {most:,} characters.")
        yield line.replace("\ufeff", "").rstrip("\x1a")


class Sheet(NamedTuple):
    header: list[str]
    columns: list[NDArray[Any]]
    lines: Ints
    line_word: str
    delimiter: str
    notes: list[str]
    cautions: list[str]

    def column(self, name: str) -> NDArray[Any]:
        return self.columns[self.header.index(name)]


def from_text(content: bytes, path: FilePath, recognised: Callable[[list[str]], int]) -> Sheet:
    """The table in a text. Its header is the row in which most names are `recognised`."""
    count = max(content.count(b"\n"), content.count(b"\r"))
    limits.require_at_most(count, limits.MOST_LINES, str(path), "lines")
    notes: list[str] = []
    text = read_lines(content, path, notes)
    top = list(islice(text, HEADER_WITHIN))
    # Titles need not be well-formed CSV, so each line is tried alone.
    candidates = [
        (recognised(row), -line, len(row), delimiter)
        for delimiter in DELIMITERS
        for line, row in _each_alone(top, delimiter)
    ]
    if not candidates:
        raise InputError(f"{path} is empty, or has no header in its first {HEADER_WITHIN} lines.")
    if not any(candidate[0] for candidate in candidates):  # spaces come last: titles have them too
        spaced = [(recognised(row), -line, len(row), " ") for line, row in _each_alone(top, " ")]
        candidates += [candidate for candidate in spaced if candidate[0]]
    _, minus_line, _, delimiter = max(candidates, key=lambda candidate: candidate[:3])
    count += content.count(delimiter.encode())
    limits.require_at_most(count, limits.MOST_CELLS, str(path), "cells")
    records = _records(chain(top[-minus_line - 1 :], text), delimiter, -minus_line)
    _, header = next(records)
    while not header[-1]:
        header.pop()
    if _has_row_names(top[-minus_line:], delimiter, len(header)):
        header.insert(0, "")
        notes.append(
            "The rows have one field more than the header, which was read as R's row name."
        )
    columns, lines = _columns(_rows(records, header), len(header))
    return Sheet(header, columns, lines, "line", delimiter, notes, [])


def _has_row_names(lines: list[str], delimiter: str, width: int) -> bool:
    """Between commas they must be quoted, since a decimal comma adds a field too."""
    rows = [row for _, row in _each_alone(lines, delimiter)]
    if not rows or (delimiter == "," and not lines[0].startswith('"')):
        return False
    is_wider = all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows)
    return is_wider and len({row[0] for row in rows}) == len(rows)


def from_frame(frame: pd.DataFrame) -> Sheet:
    limits.require_at_most(len(frame), limits.MOST_LINES, "The table", "rows")
    limits.require_at_most(frame.size, limits.MOST_CELLS, "The table", "cells")
    index = frame.index
    usable = pd.api.types.is_integer_dtype(index) and index.is_unique and bool(np.all(index >= 0))
    lines = np.asarray(index, dtype=np.int64) if usable else np.arange(len(frame))
    if levels := [name for name in index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(levels)
    filled = frame.notna().any(axis=1).to_numpy()
    columns = [frame.iloc[:, k].to_numpy()[filled] for k in range(frame.shape[1])]
    return Sheet([str(name) for name in frame.columns], columns, lines[filled], "row", "", [], [])


def _each_alone(lines: list[str], delimiter: str) -> Iterator[Record]:
    for k, line in enumerate(lines):
        # The header of a wide table is one overlong field to any delimiter but its own.
        if delimiter in line or len(line) < csv.field_size_limit():
            yield from _records([line], delimiter, start=k + 1)


def _records(source: Iterable[str], delimiter: str, start: int) -> Iterator[Record]:
    """Each row that holds something, with the line on which it begins."""
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    line = start
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(f"Line {line} cannot be read ({error}): is a quote open?") from None


def _rows(records: Iterator[Record], header: list[str]) -> Iterator[Record]:
    width = len(header)
    for line, row in records:
        if len(row) < width or any(row[width:]):
            cause = (
                "Complete it or remove it, and check that its quotes are closed."
                if len(row) < width
                else "Put quotes around a name or a number that holds the delimiter."
            )
            raise InputError(f"Line {line} has {len(row)} fields, and the header {width}. {cause}")
        del row[width:]
        if row != header:  # joined files repeat it
            yield line, row


def _columns(rows: Iterator[Record], width: int) -> tuple[list[NDArray[Any]], Ints]:
    """numpy's strings take a quarter of the memory of Python's, so rows move there in batches."""
    text = np.dtypes.StringDType()
    blocks: list[NDArray[Any]] = [np.empty((0, width), text)]
    lines = [np.empty(0, np.int64)]
    while batch := list(islice(rows, CELLS_AT_ONCE // width + 1)):
        lines.append(np.array([line for line, _ in batch], np.int64))
        blocks.append(np.array([row for _, row in batch], text))
    return list(np.concatenate(blocks).T), np.concatenate(lines)
