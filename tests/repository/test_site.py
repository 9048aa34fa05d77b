"""`make site`: every page is there and needs no network, and a mistake stops the build."""

import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

import siolib as sio
import siolib.bandit

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "docs"))
import build_site  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # within Sphinx


def test_the_site_is_whole_and_offline_and_holds_no_solution(tmp_path):
    site = tmp_path / "site"
    assert build_site.build(ROOT, site)
    pages = {
        path.relative_to(site).as_posix(): BeautifulSoup(path.read_bytes(), "html.parser")
        for path in site.rglob("*.html")
    }
    for name, page in pages.items():
        for tag in page.select("[src], [href]"):
            address = urlsplit(tag.get("src") or tag["href"])
            if address.scheme or address.netloc:
                assert tag.name == "a", f"{name} loads {address.geturl()}"
            elif address.path:
                assert (site / name).parent.joinpath(unquote(address.path)).is_file(), (name, tag)
    for style in site.rglob("*.css"):
        assert not re.search(r"(url\(|@import )['\"]?(https?:)?//", style.read_text("utf-8"))

    menu = {link["href"] for link in pages["index.html"].select(".sidebar-tree a")}
    for path in *ROOT.glob("docs/*.md"), *ROOT.glob("notebooks/*.ipynb"):
        name = path.relative_to(ROOT).with_suffix(".html").as_posix()
        assert name in menu
        if path.suffix == ".ipynb":
            cells, article = nbformat.read(path, as_version=4).cells, pages[name].article
            outputs = [out.get("data", {}) for cell in cells for out in cell.get("outputs", [])]
            assert len(article.select(".cell_output img")) == sum("image/png" in o for o in outputs)
            prose = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
            assert len(article.select(".equation math")) >= prose.count("$$") // 2, name
    for path in ROOT.glob("figures/*/*.csv"):
        assert pages[f"figures/{path.parent.name}/index.html"].select(f"a[href$='{path.name}']")
    for module in sio, sio.online, sio.paper, sio.experiments, siolib.bandit:
        page = pages[f"api/{module.__name__}.html"]
        for name in filter(lambda name: callable(getattr(module, name)), module.__all__):
            assert page.find(id=f"{module.__name__}.{name}"), name

    everything = "".join(page.get_text() for page in pages.values())
    everything += "".join(path.read_text("latin-1") for path in site.glob("_downloads/*/*"))
    for path in ROOT.glob("notebooks/assignments/*.py"):
        (title,) = re.findall(r"^# # (.+)", path.read_text("utf-8"), re.MULTILINE)
        assert title not in everything


@pytest.fixture
def small(tmp_path, monkeypatch):
    """A repository with one assignment and no API."""
    monkeypatch.setattr(build_site, "_reference", lambda source: [])
    for folder in "figures", "docs", "notebooks/assignments":
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "notebooks/assignments/one.py").write_text("the_solution = 42")
    (tmp_path / "docs/teaching.md").write_text("# Teaching")
    return tmp_path


def test_a_link_to_an_assignment_does_not_publish_it(small):
    (small / "README.md").write_text("# Home\n\n[One](notebooks/assignments/one.py)")
    assert build_site.build(small, small / "site")
    files = [path for path in (small / "site").rglob("*") if path.is_file()]
    assert not any(b"the_solution" in path.read_bytes() for path in files)


def test_a_broken_link_or_formula_stops_the_build_and_keeps_the_last_site(small, capsys):
    (small / "README.md").write_text("# Home\n\n[Gone](docs/absent.md) and $\\kapa$")
    (small / "site").mkdir()
    assert not build_site.build(small, small / "site")
    assert (small / "site").exists()
    assert re.search(r"absent.*\\kapa", capsys.readouterr().err, re.DOTALL)
