"""Figures of repeated experiments."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from siolib.plots.style import BLUE, GREY, ORANGE, colour, panels


def band(axes: Axes, x: ArrayLike, trials: ArrayLike, label: str, **style: Any) -> None:
    """The mean of `trials` (trial, x), shaded one standard error either way."""
    table = pd.DataFrame(np.asarray(trials, dtype=float))
    mean, error = table.mean().to_numpy(), table.sem().to_numpy()
    (line,) = axes.plot(x, mean, label=label, **style)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.25, lw=0)


def comparison(summary: pd.DataFrame, measure: str) -> Figure:
    """A panel for each design of a `Comparison.summary()`: the measure against n, ± 1 s.e."""
    rows = summary[summary["measure"] == measure]
    figure, axes = panels(rows["design"].nunique(), sharey=True, squeeze=False)
    others = [name for name in rows["estimator"].unique() if name not in ("printed", "siolib")]
    colours = {name: colour(k + 2) if k else ORANGE for k, name in enumerate(others)}
    colours |= {"printed": GREY, "siolib": BLUE}
    for panel, (design, cell) in zip(axes[0], rows.groupby("design", sort=False), strict=True):
        for name, line in cell.groupby("estimator", sort=False):
            mean, error, form = 100 * line["mean"], 100 * line["se"].fillna(0), "o-"
            form = "s--" if name == "printed" else form
            panel.errorbar(line["n"], mean, error, fmt=form, color=colours[name], label=name, ms=4)
        panel.set(title=f"Design ({design})", xlabel="Items, n", xticks=cell["n"].unique())
    axes[0, 0].set_ylabel(f"{measure.capitalize()}, %")
    axes[0, 0].legend(frameon=False)
    return figure
