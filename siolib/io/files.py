"""Writing a file so that it is either whole or untouched, and destroys nothing of a user's."""

import os
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siolib.base.errors import InputError

FilePath = str | os.PathLike[str]


def make_folder(path: FilePath) -> Path:
    """Create the folder if need be, and fail now if nothing can be written to it."""
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path):
            return Path(path).resolve()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {path}: {error.strerror}.") from None


def require_spared(output: FilePath, inputs: Iterable[FilePath | None]) -> None:
    """Fail now if the output is an input under any name, or is something other than a file."""
    target = _target(output)
    for source in filter(None, inputs):
        with suppress(OSError):  # one of them does not exist
            if target.samefile(source):
                raise InputError(f"Writing {output} would overwrite {source}. Choose another name.")


def require_own(path: FilePath, what: str, is_own: Callable[[Path], object]) -> None:
    """Fail if writing here would destroy anything but an empty file, or `what` siolib wrote."""
    target = _target(path)
    with suppress(Exception):  # a reader can fail in any way on a file of another kind
        if not os.path.exists(target) or not target.stat().st_size or is_own(target):
            return
    raise InputError(
        f"{path} exists and is not {what} that siolib wrote. Move it, or write somewhere else."
    )


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place only if the block succeeds."""
    target = _target(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        scratch.touch()
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        os.replace(scratch, target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _target(path: FilePath) -> Path:
    """The file itself, behind any link or tilde."""
    target = os.path.realpath(os.path.expanduser(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise InputError(f"Cannot write {path}: it is a folder or a device, not a file.")
    return Path(target)
