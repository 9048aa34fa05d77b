"""From a user's table to decisions. `read` joins these steps:

1. `sheets` and `workbooks` turn a file into columns of `cells`.
2. `columns` reads each heading as a role. `wide` melts the columns that belong to single items.
3. `table` lays the cells out by decision and item.
4. `roles` settles what only the cells can, and `attributes` reads the offers and the covariates.
5. `constraints` builds the programs that the table states.

Beside an MPS or LP file, which `models` reads, `matching` does step 2 and `beside_models` step 5.
Any step may `note` what it assumed or ignored, as it may `warn`.
"""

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
