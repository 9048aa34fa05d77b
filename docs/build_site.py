"""Build the README, the book, the manual, figures/ and the API as HTML: `make site`.

The book's parts and their order are read from docs/reading.md.

Sphinx sees only a copy of these pages and of the files that they link to. So the assignments,
which hold solutions, cannot reach the site.
"""

import csv
import html
import os
import re
import shutil
import sys
import tempfile
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from inspect import ismodule
from pathlib import Path

import nbformat
from sphinx.cmd.build import build_main

import siolib

DOCS = Path(__file__).resolve().parent
LINK = re.compile(r"(?<=\]\()[^()#:\s]+(?=[#)])")  # to a file, and not to the web
PART = re.compile(r"^### (.+)((?:\n(?!#).*)*)", re.MULTILINE)
STATEMENT = re.compile(  # a blockquote that starts with a bold name, such as **Theorem 1
    r"^> \*\*(?P<name>(?:Bandit )?"
    r"(?P<kind>Assumption|Proposition|Theorem|Corollary|Lemma|Algorithm) \d+)\b.*\n?(?:>.*\n?)*",
    re.MULTILINE,
)
FOLDED = {"solution": "the solution's code", "check": "the check", "drawing": "the drawing code"}
LOADERS = [
    "sushi.sushi_ranks",
    "ballots.amsterdam",
    "taxis.shanghai",
    "time_use.diaries",
    "time_use.as_days",
    "time_use.budget_lines",
]
INDEX = "index.md"
GUIDE = Path("docs/reading.md")
STATEMENTS = Path("docs/statements.md")


def gather(root: Path, source: Path) -> None:
    """Fill `source` with the site's pages, laid out as in the repository."""
    shutil.copytree(root / "figures", source / "figures")
    parts = parts_of(root)
    book = {page: name for pages in parts.values() for page, name in pages.items()}
    stated = {page: _chapter(root / page, root, source) for page in book if page.suffix == ".ipynb"}
    _write(source / STATEMENTS, _statements(stated, book))
    docs = [path.relative_to(root) for path in root.glob("docs/*.md")]
    for page in docs:
        _write(
            source / page, _relinked((root / page).read_text("utf-8"), root / page, root, source)
        )
    readme = (root / "README.md").read_text("utf-8")
    # In the order of the README's table of pages, which is its last link to each.
    order = {link: k for k, link in enumerate(re.findall(r"\(docs/([^#)]+)\)", readme))}
    manual = sorted({*docs} - {GUIDE, *book}, key=lambda p: (order.get(p.name, len(readme)), p))
    contents = {
        "The book": [GUIDE, STATEMENTS],
        **{part: [f"{book[p]} <{p.as_posix()}>" for p in pages] for part, pages in parts.items()},
        "Manual": [*manual, _figures(source)],
        "API reference": _reference(source),
    }
    trees = (_tree(pages, ":hidden:", f":caption: {name}") for name, pages in contents.items())
    _write(source / INDEX, "\n".join([_relinked(readme, root / "README.md", root, source), *trees]))


def parts_of(root: Path) -> dict[str, dict[Path, str]]:
    """Each part's pages and their short names, from the guide's tables under `###` headings."""
    parts, listed = {}, Counter()
    for part, table in PART.findall((root / GUIDE).read_text("utf-8")):
        rows = re.findall(r"^\| \[(.+?)\]\((.+?)\)", table, re.MULTILINE)
        pages = [(Path(os.path.normpath(GUIDE.parent / link)), name) for name, link in rows]
        listed.update(page for page, _ in pages if page.suffix == ".ipynb")
        parts[part] = dict(pages)
    present = Counter(path.relative_to(root) for path in root.glob("notebooks/*.ipynb"))
    if wrong := sorted(map(str, (listed - present) + (present - listed))):
        sys.exit(f"{GUIDE} must list each notebook in one part, and no other: {', '.join(wrong)}")
    return parts


def _chapter(path: Path, root: Path, source: Path) -> list[tuple[str, str]]:
    """Write a notebook's page, and return the names and subjects of its numbered statements."""
    notebook, stated = nbformat.read(path, as_version=4), []

    def box(found: re.Match[str]) -> str:
        text = re.sub(r"^> ?", "", found[0], flags=re.MULTILINE)
        stated.append((found["name"], " ".join(text.split("**")[1].split())))
        options = f"statement {found['kind'].lower()}\n:name: {_anchor(found['name'])}"
        return f"`````{{container}} {options}\n\n{text.rstrip()}\n`````\n"

    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "markdown":
            cell.source = STATEMENT.sub(box, _relinked(cell.source, path, root, source))
            cell.source += _full_size(cell.source)
        elif folded := [FOLDED[tag] for tag in tags if tag in FOLDED]:
            tags.append("hide-input")
            labels = {f"code_prompt_{do}": f"{do.title()} {folded[0]}" for do in ("show", "hide")}
            cell.metadata["mystnb"] = labels
    title = next(cell for cell in notebook.cells if cell.cell_type == "markdown")
    link = f'<a class="notebook" download="{path.name}">Download this notebook</a>'
    title.source = title.source.replace("\n", f"\n\n{link}\n\n", 1)
    _write(source / path.relative_to(root), nbformat.writes(notebook))
    return stated


def _full_size(caption: str) -> str:
    """The figures that a rehearsal's caption links to, to be shown below it."""
    links = LINK.findall(caption) if caption.startswith("*Rehearsal") else []
    return "".join(f"\n\n![At full size]({link})\n\n*The full experiment.*" for link in links)


def _statements(stated: dict[Path, list[tuple[str, str]]], book: dict[Path, str]) -> str:
    """The index of numbered statements, by kind and number."""
    rows = sorted(
        (name.rpartition(" ")[0], int(name.rpartition(" ")[2]), name, title.rstrip("."), page)
        for page, statements in stated.items()
        for name, title in statements
    )
    lines = ["# Index of statements", "", "The numbers are those of the two papers.", ""]
    lines += ["| Statement | Chapter |", "|---|---|"]
    for *_, name, title, page in rows:
        lines.append(f"| [{title}](#{_anchor(name)}) | [{book[page]}](../{page.as_posix()}) |")
    return "\n".join(lines)


def _anchor(name: str) -> str:
    return "stated-" + name.lower().replace(" ", "-")  # a heading may have the bare name


def _relinked(text: str, page: Path, root: Path, source: Path) -> str:
    """Point links at the site's pages, and bring along the other files that they name."""

    def relink(link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve()
        if not (target.exists() and target.is_relative_to(root)):
            return link[0]  # Sphinx reports it
        if target.is_relative_to(root / "notebooks/assignments"):
            target = root / "docs/teaching.md"
        elif target.is_dir() and target.is_relative_to(root / "figures"):
            target /= INDEX
        elif target.is_dir() or target == root / "README.md":
            target = root / INDEX
        elif target.suffix not in (".md", ".ipynb"):
            (copy := source / target.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(target, copy)
        return os.path.relpath(target, page.parent)

    return LINK.sub(relink, text)


def _figures(source: Path) -> Path:
    """A page for each notebook's folder in figures/, and one that lists them."""
    folders = sorted(path for path in (source / "figures").iterdir() if path.is_dir())
    for folder in folders:
        parts = [f"# {folder.name}"]
        if (source / f"notebooks/{folder.name}.ipynb").exists():
            parts.append(f"From [](../../notebooks/{folder.name}.ipynb), at full size.")
        if pages := sorted(path.relative_to(folder) for path in folder.glob("*.md")):
            parts.append(_tree(pages, ":maxdepth: 1"))
        for path in sorted(folder.glob("*.png")):
            parts += [f"## `{path.name}`", f"![{path.stem.replace('_', ' ')}]({path.name})"]
        for path in sorted(folder.glob("*.csv")):
            parts += [f"## `{path.name}`", f"[Download]({path.name})", _table(path)]
        _write(folder / INDEX, "\n\n".join(parts))
    pages = [Path(folder.name, INDEX) for folder in folders]
    _write(source / "figures" / INDEX, f"# Figures and tables\n\n{_tree(pages, ':maxdepth: 1')}")
    return Path("figures", INDEX)


def _table(path: Path) -> str:
    """As raw HTML, which Sphinx passes through many times faster than it lays out a table."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    body = ""
    for k, row in enumerate(rows):
        tag = "td" if k else "th"
        body += f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in row)}</tr>"
    return f'<div class="table-wrapper stored"><table class="docutils">{body}</table></div>'


def _reference(source: Path) -> list[Path]:
    """A page for siolib, one for each package among its public names, and one for the loaders."""
    inner = [f"siolib.{name}" for name in siolib.__all__ if ismodule(getattr(siolib, name))]
    texts = {name: f".. automodule:: {name}\n" for name in ("siolib", *inner)}
    texts["siolib.studies"] = "\n".join(f".. autofunction:: siolib.studies.{f}\n" for f in LOADERS)
    for name, text in texts.items():
        _write(source / f"api/{name}.rst", f"{name}\n{'=' * len(name)}\n\n{text}")
    return [Path(f"api/{name}.rst") for name in texts]


def _tree(pages: Iterable[Path | str], *options: str) -> str:
    entries = (page if isinstance(page, str) else page.as_posix() for page in pages)
    return "\n".join(["\n```{toctree}", *options, "", *entries, "```"])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _attach(notebook: Path, page: Path) -> None:
    """Put the notebook inside its link: under file://, a browser shows a linked one as text."""
    link = f'download="{notebook.name}"'
    data = f"data:application/x-ipynb+json;base64,{b64encode(notebook.read_bytes()).decode()}"
    _write(page, page.read_text("utf-8").replace(link, f'{link} href="{data}"'))


def build(root: Path, site: Path) -> bool:
    """Replace the site, unless there is a warning."""
    with tempfile.TemporaryDirectory() as scratch:
        source, pages, cache = (Path(scratch, name) for name in ("source", "pages", "cache"))
        gather(root.resolve(), source)
        options = ["--quiet", "--fail-on-warning", "--conf-dir", DOCS, "--doctree-dir", cache]
        if build_main(list(map(str, [*options, source, pages]))):
            return False
        for path in root.glob("notebooks/*.ipynb"):
            _attach(path, pages / f"notebooks/{path.stem}.html")
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(pages, site)
    return True


if __name__ == "__main__":
    if not build(DOCS.parent, DOCS.parent / "build/site"):
        sys.exit("The site was not built, because of the warnings above.")
    print("Open build/site/index.html")
