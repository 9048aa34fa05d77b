"""Results on disk, under keys that change whenever anything that made them does."""

import json
import platform
import sys
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any

from siolib.experiments.fingerprints import dependencies, digest, fingerprint
from siolib.io.files import replacing

LIBRARIES = ("highspy", "numba", "numpy", "pandas", "scipy")


@cache
def code_key(module: str = "siolib") -> str:
    """A key for a module's code, with all that it depends on and the libraries' versions."""
    versions = [platform.python_version(), *map(metadata.version, LIBRARIES)]
    sources = dependencies([f"import {module} as module"]).values()
    return digest(repr((versions, [fingerprint(source) for source in sources])).encode())


def path_of(folder: Path | None, *parts: Any) -> Path | None:
    """Where a result of these parts is kept, if they can be pinned down."""
    if folder and (known := identity(parts)):
        return folder / f"{digest(known.encode())}.json"
    return None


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
    return f"{module}.{name} {code_key(module)}" if is_ours else None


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
