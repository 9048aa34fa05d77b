"""The one error and the one warning that siolib raises on purpose."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

INSIDE = ("siolib.", "contextlib")  # modules whose lines a warning is not about


class InputError(ValueError):
    """Input that siolib cannot use. The message names the place and the cause.

    Examples
    --------
    >>> import siolib as sio
    >>> try:
    ...     sio.LinearPrograms(sense="most")
    ... except sio.InputError as error:
    ...     print(error)
    sense must be 'max' or 'min', not 'most'.
    """


class SiolibWarning(UserWarning):
    """A result that needs care: unconverged chains, or something the data cannot identify.

    Examples
    --------
    A script can stop at every such result.

    >>> import warnings
    >>> import siolib as sio
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", sio.SiolibWarning)
    ...     try:
    ...         sio.Decisions(sio.LinearPrograms.budget([2, 3, 4], 6, upper=1), [[1, 1, 0]])
    ...     except sio.SiolibWarning as warning:
    ...         print(str(warning)[:32])
    Every quantity is a whole number
    """


def warn(message: str) -> None:
    """Warn from the line that called into siolib, however deep the cause lies."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(INSIDE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, SiolibWarning, stacklevel=level)


# A block without siolib's own warnings.
silenced = partial(warnings.catch_warnings, action="ignore", category=SiolibWarning)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """A list that holds the block's siolib warnings once it ends. Others pass through."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=SiolibWarning) as caught:
        yield notes
    for each in caught:
        if each.category is not SiolibWarning:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        elif isinstance(each.message, Warning) and each.message.args[0] not in notes:
            notes.append(each.message.args[0])


@contextmanager
def warning_once() -> Iterator[list[str]]:
    """As `recorded`, and then each of those warnings is given once."""
    with recorded() as notes:
        yield notes
    for note in notes:
        warn(note)
