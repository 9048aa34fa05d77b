"""Colours, panels, bands and labels.

The palette is Okabe and Ito's, which colour-blind readers can tell apart. Users' names are never
drawn as mathematics or as empty boxes, and are short enough to fit.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.rcsetup import cycler  # type: ignore[attr-defined]

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
BLUE, ORANGE, _, _, _, RED, _, GREY = COLOURS
LONGEST = 40
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # for text with a user's names


def subplots(width: float, height: float, *grid: int, **options: Any) -> tuple[Figure, Any]:
    """`plt.subplots` in siolib's style."""
    style = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with plt.style.context(style):
        return plt.subplots(*grid, figsize=(width, height), layout="constrained", **options)


def label_rows(axes: Axes, names: Iterable[str], longest: int = LONGEST) -> None:
    """Name the rows 0, 1, ... from the top."""
    labels = as_labels(names, longest)
    axes.set_yticks(range(len(labels)), labels, **PLAIN)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def matrix(axes: Axes, table: pd.DataFrame, limit: float, label: str) -> None:
    """A table as colours from -limit to limit, with its numbers where they fit."""
    values = table.to_numpy(dtype=float)
    image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label=label)
    if max(values.shape) <= 40:
        label_rows(axes, table.index, 24)
        labels = as_labels(table.columns, 24)
        slanted: dict[str, Any] = PLAIN | {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(len(labels)), labels, **slanted)
    if max(values.shape) <= 12:
        for i, j in np.argwhere(np.isfinite(values)):
            ink = "white" if abs(values[i, j]) > 0.6 * limit else "black"
            text = f"{round(values[i, j], 2) + 0.0:.2f}"
            axes.text(j, i, text, ha="center", va="center", color=ink, fontsize=8)


def height_for(rows: int) -> float:
    return min(max(3.0, 1.2 + 0.2 * rows), 200.0)


def as_labels(names: Iterable[str], longest: int = LONGEST) -> list[str]:
    """Distinct labels, to be drawn as PLAIN text.

    A character that matplotlib's font lacks is shown by its code, such as <8336>, unless SVG text
    is left for the reader's own fonts to draw.
    """
    families = matplotlib.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    is_for_a_browser = matplotlib.rcParams["svg.fonttype"] == "none"

    def drawn(character: str) -> str:
        code = ord(character)
        has_glyph = is_for_a_browser or any(font.get_char_index(code) for font in fonts)
        if has_glyph and unicodedata.category(character) not in ("Cc", "Cs", "Cn"):
            return character
        return " " if character.isspace() else f"<{code:04X}>"

    given = list(map(str, names))
    labels = {name: _shortened(list(map(drawn, name)), longest) for name in given}
    meanings = Counter(labels.values())
    for name, label in labels.items():
        if meanings[label] > 1:
            labels[name] += f" ({given.index(name) + 1})"
    return [labels[name] for name in given]


def _shortened(pieces: list[str], longest: int) -> str:
    """Long names often differ at their ends, so the middle goes."""

    def width() -> int:
        return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in "".join(pieces))

    if width() > longest:
        del pieces[longest:-longest]
        while width() >= longest:
            del pieces[len(pieces) // 2]
        pieces.insert((len(pieces) + 1) // 2, "…")
    return "".join(pieces)
