"""Users' names as labels: never mathematics, never empty boxes, and short enough to fit."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager

LONGEST = 40
_for_a_browser = ContextVar("for_a_browser", default=False)


@contextmanager
def for_a_browser() -> Iterator[None]:
    """Keep every character, in SVG text that the reader's own fonts will draw."""
    token = _for_a_browser.set(True)
    try:
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "siolib"}):
            yield
    finally:
        _for_a_browser.reset(token)


def as_labels(names: Iterable[str], longest: int = LONGEST) -> tuple[list[str], dict[str, Any]]:
    """The labels, and the text properties to draw them with.

    A character that no installed font has is shown by its code, such as <8336>.
    """
    families = list(matplotlib.rcParams["font.family"])
    usual = font_manager.findfont(font_manager.FontProperties())

    def drawn(character: str) -> str:
        if unicodedata.category(character) not in ("Cc", "Cs", "Cn"):
            if _for_a_browser.get() or _has(usual, character):
                return character
            if family := _family_with(character):
                if family not in families:
                    families.append(family)
                return character
        return " " if character.isspace() else f"<{ord(character):04X}>"

    given = [str(name) for name in names]
    labels = [_shortened([drawn(character) for character in name], longest) for name in given]
    meanings = Counter(label for label, _ in set(zip(labels, given, strict=True)))
    labels = [
        f"{label} ({given.index(name) + 1})" if meanings[label] > 1 else label
        for label, name in zip(labels, given, strict=True)
    ]
    return labels, {"parse_math": False, "usetex": False, "fontfamily": families}


def _shortened(pieces: list[str], longest: int) -> str:
    """Long names often differ at their ends, so the middle goes."""

    def width() -> int:
        return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in "".join(pieces))

    if width() <= longest:
        return "".join(pieces)
    pieces = pieces[:longest] + pieces[longest:][-longest:]
    while width() >= longest:
        del pieces[len(pieces) // 2]
    half = (len(pieces) + 1) // 2
    return "".join([*pieces[:half], "…", *pieces[half:]])


def _has(font: Any, character: str) -> bool:
    try:
        return bool(font_manager.get_font(font).get_char_index(ord(character)))
    except (OSError, RuntimeError):
        return False


@cache
def _family_with(character: str) -> str | None:
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name):
        # These come with matplotlib, and hold placeholders or private symbols.
        is_special = font.name.startswith(("Last Resort", "cm", "STIXNonUnicode"))
        is_plain = font.style == "normal" and font.weight in (400, "normal")
        if is_plain and not is_special and _has(font.fname, character):
            return font.name
    return None
