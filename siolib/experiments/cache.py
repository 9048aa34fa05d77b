"""Results on disk, under keys that change whenever anything that made them does."""

import json
import platform
import sys
from functools import cache, partial
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any

from siolib.io.files import replacing

LIBRARIES = ("highspy", "numba", "numpy", "pandas", "scipy")


@cache
def code_key() -> str:
    """A hash of siolib's source, and of the versions of Python and the numerical libraries."""
    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    return _digest(sources, platform.python_version(), *map(metadata.version, LIBRARIES))


def cache_path(folder: Path | None, *inputs: Any) -> Path | None:
    """Where the result of these inputs is kept, if they can be pinned down."""
    if folder and (key := identity(inputs)):
        return folder / f"{_digest(key, code_key())}.json"
    return None


def identity(value: Any) -> str | None:
    """What pins down a plain value or one of siolib's functions; None for anything else.

    Other code can change through a global or an import, so its results are never stored.
    """
    if isinstance(value, partial):
        return identity((value.func, value.args, *sorted(value.keywords.items())))
    if isinstance(value, tuple):
        parts = [identity(part) for part in value]
        return None if None in parts else repr(parts)
    if isinstance(value, str | int | float | None):
        return repr(value)
    module = str(getattr(value, "__module__", ""))
    name = getattr(value, "__qualname__", "")
    # A wrapper copies the name of what it wraps, so ask whether this is the thing itself.
    if module.startswith("siolib.") and vars(sys.modules[module]).get(name) is value:
        return f"{module}.{name}"
    return None


def stored(path: Path | None) -> Any:
    """What `store` wrote there, or None."""
    try:
        return path and json.loads(path.read_text())
    except (OSError, ValueError):
        return None


def store(path: Path | None, result: Any) -> None:
    if path:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(result))


def _digest(*values: Any) -> str:
    return sha256(repr(values).encode()).hexdigest()[:16]
