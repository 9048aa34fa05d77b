"""Writing files so that they are either whole or untouched."""

import errno
import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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


def require_spared(outputs: Iterable[FilePath], inputs: Iterable[FilePath | None]) -> None:
    """Fail now if an output is an input under any name, or is something other than a file."""
    sources = [path for path in inputs if path is not None and os.path.exists(path)]
    for output in filter(os.path.exists, outputs):
        with _naming(output):
            _target(output)
        for source in sources:
            if os.path.samefile(output, source):
                raise InputError(f"Writing {output} would overwrite {source}. Choose another name.")


def require_own(path: FilePath, what: str, is_own: Callable[[Path], object]) -> None:
    """Fail if writing here would destroy anything but an empty file, or `what` siolib wrote."""
    with _naming(path):
        if not (target := _target(path)).exists() or not target.stat().st_size:
            return
    with suppress(Exception):  # a reader can fail in any way on a file of another kind
        if is_own(target):
            return
    raise InputError(
        f"{path} exists and is not {what} that siolib wrote. Move it, or write somewhere else."
    )


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place only if the block succeeds."""
    with _naming(path), _scratch_for(target := _target(path)) as scratch:
        yield scratch
        _finish(scratch, target)
        os.replace(scratch, target)


def write_together(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Replace all these files or none. Each writer fills the scratch file that it is given."""
    with ExitStack() as scratches:
        moves = []
        for path, write in writers.items():
            with _naming(path):
                scratch = scratches.enter_context(_scratch_for(target := _target(path)))
                write(scratch)
                _finish(scratch, target)
            moves.append((path, scratch, target))
        with _uninterrupted():
            kept = []
            with ExitStack() as undo:
                for path, scratch, target in moves:
                    with _naming(path):
                        if existed := target.exists():
                            os.replace(target, old := scratch.with_suffix(".old"))
                            undo.callback(os.replace, old, target)
                            kept.append(old)
                        os.replace(scratch, target)
                        if not existed:
                            undo.callback(target.unlink)
                undo.pop_all()
            for old in kept:
                with suppress(OSError):
                    old.unlink()


def _target(path: FilePath) -> Path:
    target = Path(os.path.realpath(os.path.expanduser(path)))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "it is a folder or a device, not a file")
    return target


@contextmanager
def _scratch_for(target: Path) -> Iterator[Path]:
    scratch = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        scratch.touch(exist_ok=False)
        yield scratch
    finally:
        with suppress(OSError):
            scratch.unlink()


def _finish(scratch: Path, target: Path) -> None:
    with scratch.open("r+b") as written:
        os.fsync(written.fileno())
    if target.exists():
        scratch.chmod(target.stat().st_mode)


@contextmanager
def _naming(path: FilePath) -> Iterator[None]:
    """Report a failure under the file's own name, and not a scratch file's."""
    try:
        yield
    except (OSError, InputError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        reason = cause.strerror or cause
        if cause.errno and cause.errno != errno.EINVAL:
            reason = os.strerror(cause.errno)  # HDF5's own text runs to several lines
        raise InputError(f"Cannot write {path}: {reason}.") from cause


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C, and requests to stop, until the block ends."""
    held: list[int] = []
    usual = {}
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if (number := getattr(signal, name, None)) and signal.getsignal(number) is not None:
                usual[number] = signal.signal(number, lambda got, _: held.append(got))
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        for got in held[:1]:
            signal.raise_signal(got)
