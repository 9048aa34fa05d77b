"""Hashes of code that ignore its comments and docstrings, and the modules that code depends on."""

import ast
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tools import ROOT

PACKAGES = {
    path.name: path for path in (ROOT / "siolib", ROOT / "notebooks/helpers", ROOT / "benchmarks")
}
MODULE = re.compile(r"siolib(\.\w+)+")  # the registry of families imports by such a name


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def fingerprint(source: str) -> str:
    return digest(ascii(_outline(ast.parse(source))).encode())


def _outline(node: Any) -> Any:
    """The syntax tree without docstrings. Unlike `ast.dump`, it is the same on every Python."""
    match node:
        case ast.Expr(ast.Constant(str())):
            return []
        case ast.JoinedStr(values):  # some Pythons pad an f-string with empty pieces
            return ["f", *(_outline(part) for part in values if getattr(part, "value", 0) != "")]
        case ast.AST():
            fields = [(name, _outline(value)) for name, value in ast.iter_fields(node)]
            return type(node).__name__, [field for field in fields if field[1] not in (None, [])]
        case list():
            return [part for part in map(_outline, node) if part != []]
    return node


class Names(NamedTuple):
    """What a piece of code mentions."""

    aliases: dict[str, str]  # "sio" stands for "siolib"
    imported: set[tuple[str, str]]  # "siolib.paper.design", and the method that imports it or ""
    words: set[str]  # its variables and attributes
    strings: set[str]


@cache
def names_in(source: str) -> Names:
    bound: list[tuple[str, str, str]] = []
    dotted: set[str] = set()
    strings: set[str] = set()

    def visit(node: ast.AST, method: str, attributes: str = "") -> None:
        match node:
            case ast.Expr(ast.Constant(str())):
                return
            case ast.Attribute(value, attribute):
                return visit(value, method, f".{attribute}{attributes}")
            case ast.Constant(str(text)):
                strings.add(text)
            case ast.ImportFrom(module, names, level):
                module = "." * level + (module or "")
                bound.extend((n.asname or n.name, f"{module}.{n.name}", method) for n in names)
            case ast.Import(names):
                for n in names:
                    target = n.name if n.asname else n.name.partition(".")[0]
                    bound.append((n.asname or target, target, method))
        dotted.add((node.id if isinstance(node, ast.Name) else "") + attributes)
        for child in ast.iter_child_nodes(node):
            name = getattr(child, "name", "_")
            is_method = isinstance(node, ast.ClassDef) and not name.startswith("_")
            visit(child, name if is_method else method)

    visit(ast.parse(source), "")
    imported = {(text, "") for text in strings if MODULE.fullmatch(text)}
    for alias, target, method in bound:
        uses = [use for use in dotted if f"{use}.".startswith(f"{alias}.")] or [alias]
        imported |= {(target + use.removeprefix(alias), method) for use in uses}
    words = {word for use in dotted for word in use.split(".")}
    return Names({alias: target for alias, target, _ in bound}, imported, words, strings)


def dependencies(sources: Sequence[str]) -> dict[Path, str]:
    """The source of each module of the `PACKAGES` that this code leads to, however indirectly.

    What a method imports for itself, as a fit's `save` does, counts once any code names the method.
    """
    found: dict[Path, str] = {}
    while True:
        code = [names_in(source) for source in (*sources, *found.values())]
        named = {""}.union(*(names.words for names in code))
        imported = {name for names in code for name, method in names.imported if method in named}
        paths = {path for name in imported for path in _modules(name)}
        if paths == found.keys():
            return found
        found = {path: path.read_text("utf-8") for path in sorted(paths)}


@cache
def _modules(name: str) -> list[Path]:
    """The module that defines a name, past any `__init__` that only passes it on."""
    top, *parts = name.split(".")
    if top not in PACKAGES:
        return []
    folder = PACKAGES[top]
    for k, part in enumerate(parts):
        if (folder / f"{part}.py").exists():
            return [folder / f"{part}.py"]
        if not (folder / part / "__init__.py").exists():
            # A package that loads its names lazily lists them in a stub, by relative imports.
            listing = max(folder.glob("__init__.py*"))
            target = names_in(listing.read_text("utf-8")).aliases.get(part)
            if target is None:
                return [folder / "__init__.py"]
            if target.startswith("."):
                target = ".".join([top, *parts[:k]]) + target
            return _modules(".".join([target, *parts[k + 1 :]]))
        folder /= part
    return list(folder.rglob("*.py"))
