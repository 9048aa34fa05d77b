"""Colours and panels. The palette is Okabe and Ito's, which colour-blind readers can tell apart."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler  # type: ignore[attr-defined]

from siolib.plots.text import LONGEST, as_labels

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#555555")
BLUE, ORANGE, RED, GREY = COLOURS[0], COLOURS[1], COLOURS[5], COLOURS[-1]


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


def label_sizes(axes: Axes, sizes: Iterable[int]) -> None:
    """Mark only these values on a logarithmic x axis, whose own labels would overlap."""
    ticks = list(sizes)
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)


def height_for(rows: int) -> float:
    return min(max(3.0, 1.2 + 0.2 * rows), 200.0)
