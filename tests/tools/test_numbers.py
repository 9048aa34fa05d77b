"""The README's and the manual's numbers are the stored ones."""

import re

import pytest

from tools import ROOT, columns, numbers, quoted
from tools.columns import Column
from tools.numbers import MARKED, MINUS, PAGES, filled

TABLE = (
    "policy,rounds,regret,se,note\nours,10,-1234.56,0.449,2\nours,20,0.25,0.01,4\nrival,10,3,,\n"
)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_the_stored_numbers(page):
    assert filled(page) == page.read_text("utf-8"), "Run make numbers."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_estimate_is_typed_by_hand(page):
    unmarked = MARKED.sub("", page.read_text("utf-8"))
    assert re.findall(r"\d ± \d.*", unmarked) == []


def test_the_results_have_no_other_decimals_than_settings():
    unmarked = MARKED.sub("", (ROOT / "docs" / "results.md").read_text("utf-8"))
    unmarked = re.sub(r"(δ =|Python|noise of) [\d.]+|[\d.]+ or (more|less)", "", unmarked)
    assert re.findall(r"\d\.\d.*", unmarked) == []


@pytest.fixture
def fill(tmp_path, monkeypatch):
    """Fills a page from a small table of its own."""
    monkeypatch.setattr(columns, "FIGURES", tmp_path)
    monkeypatch.setattr(numbers, "ROOT", tmp_path)
    monkeypatch.setattr(quoted, "regret", Column("table", "regret"), raising=False)
    monkeypatch.setattr(quoted, "note", Column("table", "note"), raising=False)

    def fill(text, table=TABLE):
        (tmp_path / "table.csv").write_text(table, "utf-8")
        (tmp_path / "page.md").write_text(text, "utf-8")
        return filled(tmp_path / "page.md")

    return fill


@pytest.mark.parametrize(
    ("typed", "source", "right"),
    [
        ("0.0 ± 0.00", 'regret("ours", 10)', f"{MINUS}1,234.6 ± 0.45"),
        (f"{MINUS}9,999", '-regret("ours", 10)', "1,235"),
        ("7 ± 7", 'regret.percent("ours", 20)', "25 ± 1"),
        ("0.0 ± 0.0", '-regret("ours", 10)', "1,234.6 ± 0.4"),
        ("1e-80", "regret(20)", "2e-01"),
        ("0", "max(regret)", "3"),
        ("0", "len(regret(10))", "2"),
        ("0.0 ± 0.0", 'note("ours").mean', "3.0 ± 1.0"),
    ],
)
def test_a_number_takes_the_stored_value_in_its_own_form(fill, typed, source, right):
    assert fill(f"It is {typed}<!--={source}-->.") == f"It is {right}<!--={source}-->."


def test_a_doctored_table_changes_the_page(fill):
    page = '3.0<!--=regret("rival")-->'
    assert fill(page) == page
    assert fill(page, TABLE.replace("rival,10,3", "rival,10,3.1")) != page


def test_an_example_in_backticks_is_left_alone(fill):
    assert fill("`1<!--=nothing-->`") == "`1<!--=nothing-->`"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('1<!--=regret("ours")-->', "several rows with ours"),
        ('1<!--=regret("nobody")-->', "no row with nobody"),
        ('1 ± 1<!--=regret("rival")-->', "no standard error"),
        ('one<!--=regret("rival")-->', "no number stands before it"),
        ("1<!--=loss-->", "'loss' is not defined"),
    ],
)
def test_a_bad_marker_names_its_line_and_cause(fill, text, cause):
    with pytest.raises(SystemExit, match=f"page.md, line 2, .*{cause}"):
        fill(f"A title\n{text}")
