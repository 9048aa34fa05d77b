"""A user's file as bytes and as lines of text, within the size limits."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator

import chardet

from siolib.base import limits
from siolib.base.errors import InputError
from siolib.io.files import FilePath

GZIP = b"\x1f\x8b"
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
OTHER_FORMAT = "Save it as CSV, or read it with pandas and pass the DataFrame."


def read_bytes(path: FilePath, most: int) -> bytes:
    """The file's content, unpacked if it is gzipped. It may have at most `most` bytes."""
    try:
        with open(path, "rb") as file:
            require_size(os.fstat(file.fileno()).st_size, most, path)
            gathered = io.BytesIO()
            while block := file.read(limits.MB):  # a pipe does not tell its size
                gathered.write(block)
                require_size(gathered.tell(), most, path)
        content = gathered.getvalue()
        if content.startswith(GZIP):
            with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
                require_size(packed.seek(most + 1), most, f"{path}, unpacked,")  # keeps nothing
            content = gzip.decompress(content)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged gzip file: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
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
