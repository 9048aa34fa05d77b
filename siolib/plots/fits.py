"""The figure of a posterior."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from siolib.base.arrays import Floats
from siolib.families.family import Law, pooled
from siolib.plots.style import BLUE, GREY, height_for, label_rows, matrix, panels
from siolib.posterior.result import Posterior, fitted


def posterior(post: Posterior, level: float = 0.9) -> Figure:
    """The panels that its law asks for: intervals and histograms, and below them correlations."""
    fit, table = fitted(post), post.summary(level=level)
    own = fit.law.panels("value" if post.sense == "max" else "cost", f"{100 * level:g} %")
    height = height_for(max(len(table.iloc[rows]) for rows in own.intervals.values()))
    count = len(own.intervals) + len(own.histograms)
    if own.correlations:
        heights = [height, min(2.4 + 0.25 * len(post.items), 5.5)]
        shape = {"nrows": 2, "height_ratios": heights, "squeeze": False}
        figure, grid = panels(max(count, len(own.correlations)), height=sum(heights), **shape)
        figure.set_figwidth(11)
    else:
        widths = [3] + [2] * (count - 1)
        figure, grid = panels(count, height=height, width_ratios=widths, squeeze=False)
    top, bottom = list(grid[0]), list(grid[1:].flat)
    for label, rows in own.intervals.items():
        _intervals(top.pop(0), table.iloc[rows], label)
    for name, label in own.histograms.items():
        is_doubtful = table.loc[[name], "caveat"].iloc[-1]  # an item may have the same name
        _histogram(
            top.pop(0), post.draws[name], f"{label}\nNot identified" if is_doubtful else label
        )
    for name, title in own.correlations.items():
        title = f"{title}, as gaps from the average" if is_centred(fit.law) else title
        _correlations(bottom.pop(0), pooled(post.draws[name]), post.items, title)
    for axes in top + bottom:
        axes.remove()
    if not post.converged:
        figure.suptitle("The chains have not converged")
    return figure


def _histogram(axes: Axes, draws: Floats, label: str) -> None:
    low, high = draws.min(), draws.max()
    if 0 < 20 * low < high:
        axes.set_xscale("log")
        axes.hist(draws.ravel(), np.geomspace(low, high, 31).tolist(), color=BLUE)
    else:
        axes.hist(draws.ravel(), 30, color=BLUE)
    axes.set(xlabel=label, ylabel="Draws")


def _correlations(axes: Axes, covariances: Floats, items: list[str], title: str) -> None:
    sd = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2).clip(0))
    sd = np.where(sd > 1e-6 * sd.max(), sd, np.nan)  # an item that could never vary
    mean = np.einsum("sij,si,sj->ij", covariances, 1 / sd, 1 / sd) / len(covariances)
    matrix(axes, pd.DataFrame(mean, items, items), 1.0, "Mean correlation")
    axes.set_title(title, fontsize=10)


def is_centred(law: Law) -> bool:
    """Do all decisions fix the total, so that only gaps between items show?"""
    return bool(np.isclose(np.sum(law.unseen.sum(axis=1) ** 2), law.unseen.shape[1]))


def _intervals(axes: Axes, rows: pd.DataFrame, label: str) -> None:
    """Rows of a summary, hollow where they are not identified."""
    doubtful, places = (rows["caveat"] != "").to_numpy(), range(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    fill = np.where(doubtful, "white", BLUE)
    axes.scatter(rows["mean"], places, c=fill, edgecolors=BLUE, zorder=3)
    label_rows(axes, rows.index)
    axes.set_xlabel(label + ("\nHollow: not identified" if doubtful.any() else ""))
