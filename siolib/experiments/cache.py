"""Results on disk, under keys that change whenever anything that made them does."""

import hashlib
import json
import platform
import sys
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from siolib.io.files import replacing

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("highspy", "matplotlib", "numba", "numpy", "pandas", "scipy")


def key_of(*parts: Any) -> str:
    """A key for these parts under the present code of siolib and versions of its libraries."""
    return hashlib.sha256(repr((_code(), parts)).encode()).hexdigest()[:32]


@cache
def _code() -> str:
    versions = [platform.python_version(), *map(metadata.version, LIBRARIES)]
    sources = [path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))]
    return hashlib.sha256(repr((versions, sources)).encode()).hexdigest()


def identity(value: Any) -> str | None:
    """What pins down a plain value or one of siolib's functions; None for anything else.

    Other code can change through a global or an import, so its results are never stored.
    """
    if isinstance(value, partial):
        return identity((value.func, value.args, tuple(sorted(value.keywords.items()))))
    if isinstance(value, tuple):
        parts = [identity(part) for part in value]
        return None if None in parts else repr(parts)
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    module, name = getattr(value, "__module__", ""), getattr(value, "__qualname__", "")
    # A wrapper copies the name of what it wraps, so ask whether this is the thing itself.
    is_ours = str(module).startswith("siolib.") and getattr(sys.modules[module], name, 0) is value
    return f"{module}.{name}" if is_ours else None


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
