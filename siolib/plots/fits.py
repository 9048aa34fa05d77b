"""The figures of a fit."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from siolib.base.arrays import Floats
from siolib.base.findings import Caveat
from siolib.fits.fit import Fit
from siolib.models.law import pooled, sd_of
from siolib.plots.style import (
    BLUE,
    GREY,
    PLAIN,
    as_labels,
    height_for,
    label_rows,
    matrix,
    subplots,
)
from siolib.questions.ranking import in_order
from siolib.questions.tastes import tastes, varies_per


def parameters(fit: Fit, level: float, is_sorted: bool = False) -> Figure:
    """The panels that its blocks declare: intervals, and below them correlations."""
    law = fit._law
    titles = [parameter.panel for parameter, _ in law.summary_rows(fit.items)]
    table = fit._intervals(level)[: len(titles)].assign(panel=titles)
    if is_sorted:
        table = in_order(table, fit)
    # Intercepts that are all held at 0 get no panel.
    parts = table[table.groupby("panel")["mean"].transform("any")].groupby("panel", sort=False)
    covariances = [
        parameter
        for parameter in law.parameters
        if parameter.correlations and fit.draws[parameter.name].shape[-1] > 1
    ]
    heights = [height_for(parts.size().max())]
    if covariances:
        heights.append(min(2.4 + 0.25 * law.n, 5.5))
    columns = max(len(parts), len(covariances))
    figure, grid = _grid(fit, columns, heights)

    for axes, (panel, rows) in zip(grid[0], parts, strict=False):
        label = panel.format(meaning="value" if fit.sense == "max" else "cost")
        _intervals(axes, rows, f"{label}\n{100 * level:g} % intervals")
    for axes, (name, (axis, _), *_, title, _) in zip(grid[-1], covariances, strict=False):
        if axis == "item" and is_centred(fit):
            title += ", as gaps from the average"
        _correlations(axes, pooled(fit.draws[name]), law.axes.get(axis, fit.items))
        axes.set_title(title, fontsize=10)
    for axes in grid.flat:
        if not axes.has_data():
            axes.remove()
    return figure


def in_units(fit: Fit, per: str, level: float) -> Figure:
    """The coefficients in units of `per`, and how they differ between people."""
    table = fit.coefficients(per=per, level=level)
    table = table[table["sd"] > 0]  # not the anchor, nor what is held
    is_doubtful = [Caveat(caveat).is_unidentified for caveat in table["caveat"]]
    figure, ((left, *right),) = _grid(fit, 1 + varies_per(fit, per), [height_for(2 * len(table))])
    (unit,) = as_labels([per])
    what = f"{'Value' if fit.sense == 'max' else 'Cost'} in units of {unit}"
    label = f"{what}, at the mean coefficients\nMedians and {100 * level:g} % intervals"
    _intervals(left, table.assign(mean=table["median"], caveat=is_doubtful), label)
    left.xaxis.label.set(**PLAIN)
    for axes in right:
        _people(axes, tastes(fit, per, level=level))
        axes.set_xlabel(f"{what}, over people", **PLAIN)
    return figure


def is_centred(fit: Fit) -> bool:
    """Do all decisions fix the total, so that only gaps between items show?"""
    return bool(np.isclose(np.sum(fit._law.null_space.sum(axis=1) ** 2), len(fit.items)))


def _grid(fit: Fit, columns: int, heights: list[float]) -> tuple[Figure, np.ndarray]:
    size = 5.5 * columns, sum(heights)
    figure, grid = subplots(*size, len(heights), columns, height_ratios=heights, squeeze=False)
    if not fit.converged:
        figure.suptitle("The fit has not converged")
    return figure, grid


def _intervals(axes: Axes, rows: pd.DataFrame, label: str) -> None:
    """Rows of a summary, hollow where they have a caveat."""
    is_doubtful = rows["caveat"].astype(bool)
    places = range(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    fill = np.where(is_doubtful, "white", BLUE)
    axes.scatter(rows["mean"], places, c=fill, edgecolors=BLUE, zorder=3)
    label_rows(axes, rows.index)
    axes.set_xlabel(label + ("\nHollow: not identified" if is_doubtful.any() else ""))


def _correlations(axes: Axes, covariances: Floats, names: list[str]) -> None:
    sd = sd_of(covariances.clip(0))
    sd[sd <= 1e-6 * sd.max()] = np.nan  # an item that could never vary
    mean = np.einsum("sij,si,sj->ij", covariances, 1 / sd, 1 / sd) / len(sd)
    matrix(axes, pd.DataFrame(mean, names, names), 1.0, "Mean correlation")


def _people(axes: Axes, table: pd.DataFrame) -> None:
    """From the table of `tastes`."""
    names = table.index.unique("feature")
    middle, lower, upper = table.to_numpy().reshape(len(names), -1, 3)[:, :-1].T  # (quantile, name)
    places = np.arange(len(names))
    axes.axvline(0, color=GREY, linewidth=0.6)
    for k, label, alpha in (0, "80 % of people", 0.25), (1, "50 %", 0.6):
        width = middle[-1 - k] - middle[k]
        axes.barh(places, width, 0.5, middle[k], color=BLUE, alpha=alpha, label=label)
    ends = lower[::2].ravel(), upper[::2].ravel()
    axes.hlines(np.tile(places, 3), *ends, "black", label="Interval of a quantile")
    axes.plot(middle[2], places, "ko", markersize=4, label="The median person")
    label_rows(axes, names)
    axes.use_sticky_edges = False
    axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
