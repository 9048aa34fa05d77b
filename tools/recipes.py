"""A recipe lists all that a folder of results depends on: parameters, code and data."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from tools import NOTEBOOKS, ROOT
from tools.fingerprints import dependencies, digest, fingerprint, names_in
from tools.parameters import Notebook

CHECKSUMS = ROOT / "siolib/studies/checksums.json"  # of data that the repository does not hold
LOCK = ROOT / "constraints.txt"


class Recipe(NamedTuple):
    made_by: dict[str, Any]  # the "notebook", or patterns that match the "scripts"
    parameters: dict[str, Any]
    code: dict[str, str]  # hashes, by path
    data: dict[str, str]  # hashes, by path or by the data set's name
    libraries: set[str]  # all that could be one, since some are imported by a string

    @classmethod
    def of_notebook(cls, path: Path, quick: bool, given: Mapping[str, Any]) -> "Recipe":
        notebook = Notebook.read(path.with_suffix(".py"))
        parameters = json.loads(json.dumps(notebook.parameters(quick, given)))  # as stored
        return cls._of({"notebook": _name(path)}, parameters, {path: notebook.code})

    @classmethod
    def of_scripts(cls, *patterns: str) -> "Recipe":
        paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
        sources = {path: path.read_text("utf-8") for path in paths}
        return cls._of({"scripts": list(patterns)}, {}, sources)

    @classmethod
    def _of(
        cls, made_by: dict[str, Any], parameters: dict[str, Any], own: Mapping[Path, str]
    ) -> "Recipe":
        sources = {**own, **dependencies(list(own.values()))}
        recorded = json.loads(CHECKSUMS.read_text("utf-8"))
        data, libraries = {}, set()
        for source in sources.values():
            names = names_in(source)
            libraries |= {name.split(".")[0] for name in (*names.aliases.values(), *names.strings)}
            for text in names.strings | {str(value) for value in parameters.values()}:
                if text in recorded:
                    data[text] = recorded[text]
                for file in _files_named(text):
                    data[_name(file)] = digest(file.read_bytes())
        code = {_name(path): fingerprint(source) for path, source in sources.items()}
        return cls(made_by, parameters, code, dict(sorted(data.items())), libraries)

    def kept_at(self, folder: Path, *about: object) -> Path:
        """A result's file, whose name changes with the code, the data, the versions and `about`."""
        key = self.code, self.data, installed(self.libraries), about
        return folder / f"{digest(repr(key).encode())}.json"


def locked() -> dict[str, list[str]]:
    """Each library's versions in the lock. It has more than one where Pythons need that."""
    pins: dict[str, list[str]] = {}
    for name, version in re.findall(r"^([\w.-]+)==([^\s;]+)", LOCK.read_text("utf-8"), re.M):
        pins.setdefault(name, []).append(version)
    return pins


def installed(libraries: Iterable[str]) -> dict[str, str]:
    """The versions here of those that the lock has."""
    found = {each.name.lower(): each.version for each in metadata.distributions()}
    return {name: found[name] for name in sorted(found.keys() & locked().keys() & set(libraries))}


def is_out_of_step(path: Path) -> bool:
    """Do a notebook and its script differ in more than their comments and prose?"""
    if not path.exists():
        return True
    stored, script = Notebook.read(path), Notebook.read(path.with_suffix(".py"))
    return (fingerprint(stored.code), stored[1:]) != (fingerprint(script.code), script[1:])


def _files_named(text: str) -> list[Path]:
    """The data that a string of code names, by a path from the root or from notebooks/."""
    if os.path.isabs(text) or text.endswith(".py"):
        return []
    return [folder / text for folder in (ROOT, NOTEBOOKS) if os.path.isfile(folder / text)]


def _name(path: Path) -> str:
    return Path(os.path.relpath(path.resolve(), ROOT)).as_posix()
