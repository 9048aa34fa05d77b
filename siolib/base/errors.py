"""The one error and the one warning that siolib raises on purpose."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that siolib cannot use. The message names the place and the cause."""


class SiolibWarning(UserWarning):
    """A result that needs care: unconverged chains, or something the data cannot identify."""


def warn(message: str, stacklevel: int = 2) -> None:
    """Warn; `stacklevel` counts from the caller, as in `warnings.warn`."""
    warnings.warn(message, SiolibWarning, stacklevel=stacklevel + 1)


@contextmanager
def silenced() -> Iterator[None]:
    """Without siolib's own warnings."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SiolibWarning)
        yield


@contextmanager
def recorded() -> Iterator[list[str]]:
    """A list that holds the block's siolib warnings once it ends. Others pass through."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SiolibWarning)
        yield notes
    for each in caught:
        if each.category is not SiolibWarning:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        elif str(each.message) not in notes:
            notes.append(str(each.message))
