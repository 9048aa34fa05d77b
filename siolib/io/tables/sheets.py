"""From a user's file, within the size limits, or a DataFrame to columns of cells."""

import gzip
import io
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from typing import Any, NamedTuple

import chardet
import numpy as np
import pandas as pd
from pandas.io.common import get_handle

from siolib.base import limits
from siolib.base.arrays import Index, Ints
from siolib.base.errors import InputError
from siolib.io.tables import note
from siolib.io.tables.cells import Cells, each, label

GZIP = b"\x1f\x8b"
ASCII_LINES = re.compile(rb"\A[\x01-\x7f]*[\r\n]")
OTHER_FORMAT = "Save it as CSV, or read it with pandas and pass the DataFrame."
HEADER_WITHIN = 100  # lines

# Of a row to a header: how many of its cells are headings that we know, and words at all.
Likeness = Callable[[Iterable[str]], tuple[int, int]]


class Sheet(NamedTuple):
    header: list[str]
    columns: Iterable[Cells]
    lines: Ints
    line_word: str
    delimiter: str = ""

    def line(self, row: Index) -> str:
        return f"{self.line_word} {self.lines[row]}"


@contextmanager
def refusing(message: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file. {} in the message stands for them."""
    try:
        with warnings.catch_warnings(action="ignore"):  # as about the styles that openpyxl drops
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", "") or str(error)
        raise InputError(message.replace("{}", cause)) from None


@refusing("The file cannot be read: {}.")
def read_bytes(source: Any, most: int, encoding: str | None = None) -> bytes:
    """The content of what pandas can open, unpacked. It may have at most `most` bytes."""
    with suppress(TypeError, OSError):  # it need not be a local path
        require_size(os.path.getsize(source), most, "The file")
    packing = None if str(source).lower().endswith(".gz") else "infer"  # known by its content
    with get_handle(source, "rb", encoding=encoding, compression=packing, is_text=False) as file:
        gathered = io.BytesIO()
        while block := file.handle.read(limits.MB):  # a pipe does not tell its size
            gathered.write(block)
            require_size(gathered.tell(), most, "The file")
    content = gathered.getvalue()
    if not content.startswith(GZIP):
        return content
    with gzip.open(io.BytesIO(content)) as packed:
        require_size(packed.seek(most + 1), most, "The file, unpacked,")  # keeps nothing
    return gzip.decompress(content)


def require_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise InputError(
            f"{what} is too large: the limit for a file of this kind is {most / limits.MB:,g} MB."
        )


def decoded(content: bytes, encoding: str | None) -> str:
    # chardet weighs only the start of what it is given, and takes DOS's end of file for binary.
    telling = ASCII_LINES.sub(b"", content).replace(b"\x1a", b" ")
    # Among all encodings, a lone ’ from Windows would pass for one of DOS or of an old Mac.
    era = chardet.EncodingEra.MODERN_WEB
    most = len(content) + 1
    found = encoding or chardet.detect(telling, encoding_era=era, max_bytes=most)["encoding"]
    advice = "Give its encoding as encoding= (--encoding)"
    with refusing(f"The file cannot be read as {found}: {{}}. {advice}."):
        text = io.TextIOWrapper(io.BytesIO(content), found).read() if found else "\0"
    if "\0" in text:
        raise InputError(f"This is not a text file. {OTHER_FORMAT}")
    if not encoding and not re.match("utf|ascii", str(found), re.I):
        note(f"The file was read as {found}: check the names. {advice} if they are wrong.")
    return text.replace("\ufeff", "").rstrip("\x1a")


def from_text(content: bytes, encoding: str | None, likeness: Likeness) -> Sheet:
    count = max(content.count(b"\n"), content.count(b"\r"))
    limits.require_at_most(count, limits.MOST_LINES, "The file", "lines")
    lines = decoded(content, encoding).rstrip("\n").split("\n")
    limits.require_at_most(max(map(len, lines)), limits.MOST_LINE_LENGTH, "A line", "characters")
    start, delimiter = _header(lines[:HEADER_WITHIN], likeness)
    del lines[:start]  # titles need not be well-formed
    fields = np.array([line.count(delimiter) + 1 for line in lines])
    limits.require_at_most(len(lines) * fields[0], limits.MOST_CELLS, "The file", "cells")
    grid = _tokens(lines, delimiter, start)

    spans = np.ones(len(grid), int)
    if len(grid) < len(lines):  # quotes hold line breaks
        spans += each(lambda cell: cell.count("\n"), grid, int).sum(axis=1)
    offsets = spans.cumsum() - spans
    header = list(map(label, grid[0]))
    width = np.flatnonzero(header).max(initial=0) + 1
    rows = data_rows(grid, header)
    # R's row names have no heading. Between commas they are quoted, as a decimal comma is not.
    is_quoted = delimiter != "," or lines[-1].startswith('"')
    if is_quoted and any(grid[rows, width]) and len(set(grid[rows, 0])) == len(rows):
        header = ["", *header[:-1]]
        width += 1
    fields = np.add.reduceat(fields, offsets)[rows]
    numbers = start + 1 + offsets[rows]
    if (uneven := (fields < width) | (grid[rows, width:] != "").any(axis=1)).any():
        row = uneven.argmax()
        raise InputError(
            f"Line {numbers[row]} has {fields[row]} fields, and the header {width}. Complete it or "
            "remove it, and put quotes around a name or a number that holds the delimiter."
        )
    return Sheet(header, grid[rows].T, numbers, "line", delimiter)


def _header(lines: list[str], likeness: Likeness) -> tuple[int, str]:
    """The line that looks most like a header, and its delimiter."""

    def merit(place: tuple[int, str]) -> tuple[int, ...]:
        k, delimiter = place
        known, words = likeness(cell.strip(' "') for cell in lines[k].split(delimiter))
        is_split = delimiter != " " and (known > 0 or words > 1)  # titles have spaces too
        return known > 0, is_split, known, words

    best = max(product(range(len(lines)), "|;,\t "), key=merit)
    if not any(merit(best)):
        raise InputError(f"The file is empty, or has no header in its first {HEADER_WITHIN} lines.")
    return best


def _tokens(lines: list[str], delimiter: str, start: int) -> Cells:
    """With two columns more than the header, which catch the rows that are too long."""
    width = lines[0].count(delimiter) + 3
    padded = [lines[0] + f'{delimiter}""' * width, *lines[1:], ""]
    try:
        return pd.read_csv(
            io.BytesIO("\n".join(padded).encode()),
            sep=delimiter,
            header=None,
            usecols=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).to_numpy()
    except pd.errors.ParserError as error:
        line = start + 1 + int(re.findall(r"\d+", f"0 {error}")[-1])
        raise InputError(f"Line {line} cannot be read: is a quote open?") from None


def data_rows(grid: Cells, header: list[str]) -> Ints:
    """The rows that are not empty, not comments, and not the header, which joined files repeat."""
    void = np.arange(len(grid))
    for k, heading in enumerate(header):  # few rows are left after the first column
        written = each(label, grid[void, k])
        is_comment = (k == 0) & (written.astype("U1") == "#")
        void = void[(written == "") | (written == heading) | is_comment]
    return np.delete(np.arange(len(grid)), void)


def from_frame(frame: pd.DataFrame) -> Sheet:
    limits.require_at_most(len(frame), limits.MOST_LINES, "The table", "rows")
    limits.require_at_most(frame.size, limits.MOST_CELLS, "The table", "cells")
    index = frame.index
    is_numbered = pd.api.types.is_integer_dtype(index) and index.is_unique and index.min() >= 0
    frame = frame.reset_index([name for name in index.names if name and name not in frame])
    frame = frame.set_axis(index if is_numbered else range(len(frame))).dropna(how="all")
    columns = [x.to_numpy(None if x.dtype.kind in "biuf" else object) for _, x in frame.items()]
    header = [label(" ".join(map(str, x)) if isinstance(x, tuple) else x) for x in frame]
    return Sheet(header, columns, frame.index.to_numpy(int), "row")
