"""Figures of what-if answers and of model checks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from siolib.base.errors import InputError
from siolib.base.names import listed
from siolib.plots.style import BLUE, RED, as_labels, colour, height_for, label_rows, matrix, panels
from siolib.questions.checks import GROUPS, LOWER, MEAN, TOGETHER, UPPER

MOST_ROWS, MOST_CURVES = 15, 8
AXIS_LABELS = {
    MEAN: "Mean quantity\nper decision",
    LOWER: "Share of decisions\nat the lower bound",
    UPPER: "Share of decisions\nat the upper bound",
    TOGETHER: "Share taken together,\nbeyond chance",
    GROUPS: "Sd between groups\nof the share taken",
}


def demand(curve: pd.DataFrame, items: Sequence[str] | None = None) -> Figure:
    """The table from `demand_curve`, for these items or else the eight that respond most."""
    how, by_item = curve.columns[0], curve.groupby("item", sort=False)
    if how not in ("times", "plus", "to"):
        raise InputError("Expected the table that demand_curve returns.")
    ranges = (by_item["mean"].max() - by_item["mean"].min()).fillna(0)
    if items is None:
        items = list(ranges.index[ranges.rank(method="first", ascending=False) <= MOST_CURVES])
    items = [items] if isinstance(items, str) else items
    if unknown := [item for item in items if item not in ranges]:
        raise InputError(f"The curve has no item {listed(unknown)}.")
    figure, axes = panels()
    figure.set_figwidth(7.5)
    lines = []
    for k, item in enumerate(items):
        rows = by_item.get_group(item)
        lines += axes.plot(rows[how], rows["mean"], "o-", color=colour(k), markersize=3)
        axes.fill_between(rows[how], rows["lower"], rows["upper"], color=colour(k), alpha=0.2, lw=0)
    labels, style = as_labels(items, 28)
    # A legend drops a label that starts with an underscore, so the names go in afterwards.
    legend = figure.legend(lines, ["x"] * len(lines), loc="outside right upper", frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **style)
    (what, weight), style = as_labels([curve.attrs.get(key) or "" for key in ("what", "weight")])
    change = {"times": "Multiple of the", "plus": "Added to the", "to": "The"}[how]
    axes.set_xlabel(f"{change} {what or 'changed value'}", **style)
    measure = f"quantity × {weight}" if weight else "quantity"
    axes.set_ylabel(f"Expected {measure} per decision\nBands: {_interval(curve)}", **style)
    return figure


def elasticities(table: pd.DataFrame) -> Figure:
    """The table from `elasticities`, as a matrix of means."""
    rows, columns = (list(table[name].unique()) for name in ("changed", "item"))
    means = table.pivot(index="changed", columns="item", values="mean").loc[rows, columns]
    figure, axes = panels(height=height_for(2 * min(len(rows), 25) + 4))
    figure.set_figwidth(min(3.5 + 0.6 * len(columns), 12))
    matrix(axes, means, np.abs(means.fillna(0).to_numpy()).max() or 1.0, "Elasticity")
    axes.set(xlabel="Response of", ylabel="To a change in")
    return figure


def checks(table: pd.DataFrame) -> Figure:
    """The table from `check_fit`: a panel for each check, with its 15 largest gaps at most."""
    kinds = list(table.groupby("check", sort=False))
    rows = -(-len(kinds) // 2)
    height = 0.4 + rows * (height_for(min(max(len(own) for _, own in kinds), MOST_ROWS)))
    figure, grid = panels(min(len(kinds), 2), nrows=rows, height=height, squeeze=False)
    figure.set_figwidth(10)
    for axes, (kind, own) in zip(grid.flat, kinds, strict=False):
        _check(axes, kind, own)
    for axes in grid.flat[len(kinds) :]:
        axes.remove()
    keys = [
        Line2D([], [], color=BLUE, marker="o", label=f"Simulated, {_interval(table)}"),
        Line2D([], [], color="black", marker="x", mew=1.5, ls="", label="Observed"),
        Line2D([], [], color=RED, marker="D", ls="", label="Observed, and flagged"),
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _check(axes: Axes, kind: str, own: pd.DataFrame) -> None:
    rows = own[own["z"].abs().rank(method="first", ascending=False) <= MOST_ROWS]
    places, flagged = np.arange(len(rows)), rows["flagged"].to_numpy()
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    axes.plot(rows["expected"], places, "o", color=BLUE, markersize=4)
    axes.plot(rows["observed"][~flagged], places[~flagged], "x", color="black", mew=1.5)
    axes.plot(rows["observed"][flagged], places[flagged], "D", color=RED)
    names = list(rows["item"])
    if kind == TOGETHER:
        both, _ = as_labels([*names, *rows["other"]], 20)
        names = [f"{a} + {b}" for a, b in zip(both, both[len(names) :], strict=False)]
    label_rows(axes, names, 52 if kind == TOGETHER else 28)
    for label, is_flagged in zip(axes.get_yticklabels(), flagged, strict=True):
        label.set_color(RED if is_flagged else "black")
    some = f"Top {len(rows)} gaps of {len(own)}" if len(rows) < len(own) else ""
    axes.set_title(some, fontsize=9, loc="right")
    axes.set_xlabel(AXIS_LABELS[kind])
    axes.locator_params(axis="x", nbins=5)


def _interval(table: pd.DataFrame) -> str:
    return f"{100 * table.attrs['level']:g} % interval" if "level" in table.attrs else "interval"
