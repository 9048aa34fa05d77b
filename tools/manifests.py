"""A folder's manifest.json keeps its recipe, with the versions and the files that came out."""

import json
import platform
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tools import FIGURES
from tools.fingerprints import digest
from tools.recipes import Recipe, installed, locked

MANIFEST = "manifest.json"


def write_manifest(folder: Path, recipe: Recipe, **about_the_run: Any) -> None:
    manifest = recipe.made_by | {"parameters": recipe.parameters} | about_the_run
    manifest |= {"python": platform.python_version(), "versions": installed(recipe.libraries)}
    manifest |= {"data": recipe.data, "code": recipe.code, "files": _files(folder)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty, when there is none that can be read."""
    try:
        return json.loads((folder / MANIFEST).read_text("utf-8"))
    except (OSError, ValueError):
        return {}


def folder_of(name: str, top: Path = FIGURES) -> Path:
    """Where a notebook's results go. One that shows the results of scripts has a folder inside."""
    return top / name / ("notebook" if "scripts" in read_manifest(FIGURES / name) else "")


def outputs_of(notebook: Path) -> str:
    """A hash of what its cells show."""
    cells = json.loads(notebook.read_text("utf-8"))["cells"] if notebook.exists() else []
    outputs = [cell["outputs"] for cell in cells if cell.get("outputs")]
    return digest(json.dumps(outputs, sort_keys=True).encode())


def why_stale(folder: Path, recipe: Recipe, notebook: Path | None = None) -> list[str]:
    """The ways in which the folder was not made by this recipe, with the lock's versions."""
    if not (manifest := read_manifest(folder)):
        return [f"it has no {MANIFEST} that can be read"]
    before, now, pins = manifest["parameters"], recipe.parameters, locked()
    causes = [
        f"the parameter {name} is {now.get(name, 'gone')}, and was {before.get(name, 'absent')}"
        for name in _differing(before, now)
    ]
    causes += [f"{name} changed" for name in _differing(manifest["code"], recipe.code)]
    causes += [f"the data {name} changed" for name in _differing(manifest["data"], recipe.data)]
    for name, version in manifest["versions"].items():
        if version not in (allowed := pins.get(name, ["none"])):
            causes.append(
                f"it was made with {name} {version}, not the lock's {' or '.join(allowed)}"
            )
    if notebook and manifest.get("outputs") != outputs_of(notebook):
        causes.append("the notebook's outputs are not as the run left them")
    edited = _differing(manifest["files"], _files(folder))
    return causes + [f"{name} is not as the run left it" for name in edited]


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    """Changed values come first, since they cause the additions and the removals."""
    yield from (name for name in now if name in before and before[name] != now[name])
    yield from sorted(before.keys() ^ now.keys())


def _files(folder: Path) -> dict[str, str]:
    paths = (path for path in sorted(folder.glob("[!.]*")) if path.name != MANIFEST)
    return {path.name: digest(path.read_bytes()) for path in paths if path.is_file()}
