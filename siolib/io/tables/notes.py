"""What the reader assumed or ignored. Any step may `note` that, as it may `warn`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from siolib.base.errors import InputError

NOTES: ContextVar[list[str]] = ContextVar("notes")  # each reading sets a new list


def note(*texts: str) -> None:
    NOTES.get().extend(texts)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """An error names its file, and gives the notes so far, which often show its cause."""
    try:
        yield
    except InputError as error:
        file = [f"{source}:"] if isinstance(source, str | os.PathLike) else []
        raise InputError(" ".join([*file, str(error), *NOTES.get()])) from None
