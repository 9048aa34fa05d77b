"""`make numbers`: fill in the README's and the manual's numbers from figures/.

A measured number is followed by a comment that says where it comes from, in the names of
quoted.py: `33.8 ± 0.4<!--=table_2("i", "Algorithm 2")-->`. The number as it stands sets the
form: its decimals, and whether it has an error.
"""

import re
import sys
from pathlib import Path

from tools import ROOT, quoted
from tools.columns import Column, Number

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MINUS = "\N{MINUS SIGN}"
DIGITS = r"\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?"
MARKED = re.compile(
    rf"(?P<code>`[^`\n]*`)|(?:(?P<value>{MINUS}?{DIGITS})(?: ± (?P<se>{DIGITS}))?)?"
    r"(?P<mark><!--=(?P<source>.*?)-->)"
)


def filled(page: Path) -> str:
    text = page.read_text("utf-8")

    def fill(found: re.Match[str]) -> str:
        try:
            return found["code"] or _written(found) + found["mark"]
        except (LookupError, NameError, OSError, SyntaxError, ValueError) as error:
            line = text.count("\n", 0, found.start()) + 1
            sys.exit(f"{page.relative_to(ROOT)}, line {line}, {found['source']}: {error}")

    return MARKED.sub(fill, text)


def _written(found: re.Match[str]) -> str:
    if not found["value"]:
        raise ValueError("no number stands before it")
    result = eval(found["source"], vars(quoted))
    if isinstance(result, Column):
        result = result.only
    value, se = result if isinstance(result, Number) else Number(result)
    if not found["se"]:
        return _like(found["value"], value)
    if se is None:
        raise ValueError("it has no standard error")
    return f"{_like(found['value'], value)} ± {_like(found['se'], se)}"


def _like(example: str, value: float) -> str:
    digits, is_small, _ = example.partition("e")
    decimals = len(digits.partition(".")[2])
    text = f"{value:z,.{decimals}{'e' if is_small else 'f'}}"
    return MINUS + text[1:] if text.startswith("-") else text


def main() -> None:
    for page, text in {page: filled(page) for page in PAGES}.items():
        if text != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print(f"Numbers changed in {page.relative_to(ROOT)}. Check the words around them.")


if __name__ == "__main__":
    main()
