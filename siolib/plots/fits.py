"""The figure of a posterior."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from siolib.base.arrays import Floats
from siolib.base.fits import Caveat
from siolib.fits.posterior import Posterior, fitted
from siolib.models.law import Law, pooled
from siolib.plots.style import BLUE, GREY, as_labels, height_for, label_rows, matrix, panels
from siolib.questions.real_units import varies_per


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
        figure.set_figwidth(5.5 * len(grid.T))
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
        names = fit.law.axes.get(fit.dimensions[name][0], post.items)
        if names is post.items and is_centred(fit.law):
            title = f"{title}, as gaps from the average"
        _correlations(bottom.pop(0), pooled(post.draws[name]), names, title)
    for axes in top + bottom:
        axes.remove()
    if not post.converged:
        figure.suptitle("The chains have not converged")
    return figure


def in_units(post: Posterior, per: str, level: float) -> Figure:
    """The coefficients in units of `per`, and how they differ between people."""
    table, is_spread = post.coefficients(per=per, level=level), varies_per(post, per)
    table = table[table["sd"] > 1e-9 * table["median"].abs()]  # not the anchor, nor what is held
    figure, grid = panels(1 + is_spread, height=height_for(2 * len(table)), squeeze=False)
    (unit,), style = as_labels([per])
    what = f"{'Value' if post.sense == 'max' else 'Cost'} in units of {unit}"
    is_doubtful = [Caveat(caveat).is_unidentified for caveat in table["caveat"]]
    rows = table.assign(mean=table["median"], caveat=table["caveat"].where(is_doubtful, ""))
    _intervals(
        grid[0, 0],
        rows,
        f"{what}, at the mean coefficients\nMedians and {100 * level:g} % intervals",
    )
    grid[0, 0].xaxis.label.set(**style)
    if is_spread:
        _people(grid[0, 1], post.tastes(per=per, level=level))
        grid[0, 1].set_xlabel(f"{what}, over people", **style)
    if not post.converged:
        figure.suptitle("The chains have not converged")
    return figure


def _people(axes: Axes, tastes: pd.DataFrame) -> None:
    names = tastes.index.unique("feature")
    middle, lower, upper = (
        tastes[own].to_numpy().reshape(len(names), -1)[:, :-1] for own in tastes
    )
    places = np.arange(len(names))
    axes.axvline(0, color=GREY, linewidth=0.6)
    for outer, label, alpha in (0, "80 % of people", 0.25), (1, "50 %", 0.6):
        low, high = middle[:, outer], middle[:, -1 - outer]
        axes.barh(places, high - low, 0.5, low, color=BLUE, alpha=alpha, label=label)
    for column in 0, 2, 4:
        label = "Interval of a quantile" if column == 2 else "_"
        axes.hlines(places, lower[:, column], upper[:, column], "black", label=label)
    axes.plot(middle[:, 2], places, "o", color="black", markersize=4, label="The median person")
    label_rows(axes, names)
    axes.use_sticky_edges = False
    axes.legend(frameon=False, fontsize=8, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))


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
    return bool(np.isclose(np.sum(law.null_space.sum(axis=1) ** 2), law.null_space.shape[1]))


def _intervals(axes: Axes, rows: pd.DataFrame, label: str) -> None:
    """Rows of a summary, hollow where they are not identified."""
    doubtful, places = (rows["caveat"] != "").to_numpy(), range(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    fill = np.where(doubtful, "white", BLUE)
    axes.scatter(rows["mean"], places, c=fill, edgecolors=BLUE, zorder=3)
    label_rows(axes, rows.index)
    axes.set_xlabel(label + ("\nHollow: not identified" if doubtful.any() else ""))
