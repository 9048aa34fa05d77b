"""Writing a file so that it is either whole or untouched."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from siolib.errors import InputError

FilePath = str | os.PathLike[str]


def make_folder(path: FilePath) -> Path:
    """Create the folder if need be, and fail now if nothing can be written to it."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path):
            return Path(path).resolve()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place only if the block succeeds."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        scratch.touch(exist_ok=False)
        try:
            yield scratch
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                scratch.chmod(target.stat().st_mode)
            os.replace(scratch, target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
