"""Colours, panels, bands and labels.

The palette is Okabe and Ito's, which colour-blind readers can tell apart. Users' names are never
drawn as mathematics or as empty boxes, and are short enough to fit.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler  # type: ignore[attr-defined]
from numpy.typing import ArrayLike

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
BLUE, ORANGE, RED, GREY = COLOURS[0], COLOURS[1], COLOURS[5], COLOURS[-1]
LONGEST = 40
_for_a_browser = ContextVar("for_a_browser", default=False)


def panels(columns: int = 1, *, height: float = 3.4, **options: Any) -> tuple[Figure, Any]:
    """A row of styled axes. `options` go to `plt.subplots`."""
    style = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with plt.style.context(style):
        size = (min(2.5 + 3.3 * columns, 10), height)
        return plt.subplots(ncols=columns, figsize=size, layout="constrained", **options)


def show(figure: Figure, folder: str = "", name: str = "") -> None:
    """Show the figure, and save it as NAME.png when there is a folder."""
    if folder:
        figure.savefig(Path(folder, f"{name}.png"), dpi=120, metadata={"Software": None})
    plt.show()


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def label_rows(axes: Axes, names: Iterable[str], longest: int = LONGEST) -> None:
    """Name the rows 0, 1, ... from the top."""
    labels, style = as_labels(names, longest)
    axes.set_yticks(range(len(labels)), labels, **style)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def matrix(axes: Axes, table: pd.DataFrame, limit: float, label: str) -> None:
    """A table as colours from -limit to limit, with its numbers where they fit."""
    values = table.to_numpy(dtype=float)
    image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label=label)
    if max(values.shape) <= 40:
        label_rows(axes, table.index, 24)
        labels, style = as_labels(table.columns, 24)
        style |= {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(labels)), labels, **style)
    if max(values.shape) <= 12:
        for i, j in np.argwhere(np.isfinite(values)):
            ink = "white" if abs(values[i, j]) > 0.6 * limit else "black"
            text = f"{round(values[i, j], 2) + 0.0:.2f}"
            axes.text(j, i, text, ha="center", va="center", color=ink, fontsize=8)


def band(axes: Axes, x: ArrayLike, trials: ArrayLike, label: str, **style: Any) -> None:
    """The mean of `trials` (trial, x), shaded one standard error either way."""
    table = pd.DataFrame(np.asarray(trials, dtype=float))
    mean, error = table.mean().to_numpy(), table.sem().to_numpy()
    (line,) = axes.plot(x, mean, label=label, **style)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.25, lw=0)


def label_sizes(axes: Axes, sizes: Iterable[int]) -> None:
    """Mark only these values on a logarithmic x axis, whose own labels would overlap."""
    ticks = list(sizes)
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)


def height_for(rows: int) -> float:
    return min(max(3.0, 1.2 + 0.2 * rows), 200.0)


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
