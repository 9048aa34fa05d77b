"""Figures of what-if answers and of model checks."""

from collections.abc import Sequence
from itertools import compress

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from siolib.base.errors import InputError
from siolib.base.names import listed
from siolib.plots.style import BLUE, PLAIN, RED, as_labels, height_for, label_rows, matrix, subplots
from siolib.questions.checks import GROUPS, LOWER, MEAN, TOGETHER, UPPER

MOST_ROWS = 15
MOST_CURVES = 8
CHANGES = {"times": "Multiple of the", "plus": "Added to the", "to": "The"}
AXIS_LABELS = {
    MEAN: "Mean quantity\nper decision",
    LOWER: "Share of decisions\nat the lower bound",
    UPPER: "Share of decisions\nat the upper bound",
    TOGETHER: "Share taken together,\nbeyond chance",
    GROUPS: "Sd between groups\nof the share taken",
}


def demand(curve: pd.DataFrame, items: Sequence[str] | None = None) -> Figure:
    """Draw demand curves, with their intervals as bands.

    Parameters
    ----------
    curve : DataFrame
        From `demand_curve`.
    items : str or list of str, optional
        Those to draw. The default is the eight that respond most.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> curve = sio.demand_curve(post, data[:5], "price", "milk", times=[1, 2], simulations=5000)
    >>> sio.plots.demand(curve).axes[0].get_xlabel()
    'Multiple of the price of milk'
    """
    how = curve.columns[0]
    if how not in CHANGES:
        raise InputError("Expected the table that demand_curve returns.")
    by_item = curve.groupby("item", sort=False)
    ranges = by_item["mean"].max() - by_item["mean"].min()
    if items is None:
        items = list(ranges.index[_is_among_largest(ranges.fillna(0), MOST_CURVES)])
    items = [items] if isinstance(items, str) else items
    if unknown := [item for item in items if item not in ranges]:
        raise InputError(f"The curve has no item {listed(unknown)}.")

    figure, axes = subplots(7.5, 3.4)
    for rows in map(by_item.get_group, items):
        (line,) = axes.plot(rows[how], rows["mean"], "o-", markersize=3, label="item")
        axes.fill_between(
            rows[how], rows["lower"], rows["upper"], color=line.get_color(), alpha=0.2, lw=0
        )
    # A legend drops a label that starts with an underscore, so the names go in afterwards.
    legend = figure.legend(loc="outside right upper", frameon=False)
    for text, label in zip(legend.get_texts(), as_labels(items, 28), strict=True):
        text.set(text=label, **PLAIN)
    what, weight = as_labels(curve.attrs.get(key) or "" for key in ("what", "weight"))
    axes.set_xlabel(f"{CHANGES[how]} {what or 'changed value'}", **PLAIN)
    measure = f"quantity × {weight}" if weight else "quantity"
    axes.set_ylabel(f"Expected {measure} per decision\nBands: {_interval(curve)}", **PLAIN)
    return figure


def elasticities(table: pd.DataFrame) -> Figure:
    """Draw elasticities, as a matrix of their means.

    Parameters
    ----------
    table : DataFrame
        From `siolib.elasticities`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> table = sio.elasticities(post, data[:5], "price", "milk", simulations=5000)
    >>> sio.plots.elasticities(table).axes[0].images[0].get_array().shape
    (1, 6)
    """
    means = table.pivot(index="changed", columns="item", values="mean")
    means = means.loc[table["changed"].unique(), table["item"].unique()]
    width = min(3.5 + 0.6 * means.shape[1], 12)
    figure, axes = subplots(width, height_for(2 * min(len(means), 25) + 4))
    matrix(axes, means, table["mean"].fillna(0).abs().max() or 1.0, "Elasticity")
    axes.set(xlabel="Response of", ylabel="To a change in")
    return figure


def checks(table: pd.DataFrame) -> Figure:
    """Draw a panel for each predictive check, with its 15 largest gaps at most.

    Parameters
    ----------
    table : DataFrame
        From `check_fit`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> post = sio.fit_posterior(data, seed=0)
    >>> len(sio.plots.checks(sio.check_fit(post, data[:50], draws=100, seed=0)).axes)
    4
    """
    by_check = table.groupby("check", sort=False)
    nrows = -(-len(by_check) // 2)
    height = 0.4 + nrows * height_for(min(by_check.size().max(), MOST_ROWS))
    figure, grid = subplots(10, height, nrows, min(len(by_check), 2), squeeze=False)
    for axes, (check, rows) in zip(grid.flat, by_check, strict=False):
        keys = _check(axes, check, rows)
    for axes in grid.flat[len(by_check) :]:
        axes.remove()
    labels = [f"Simulated, {_interval(table)}", "Observed", "Observed, and flagged"]
    figure.legend(keys, labels, loc="outside upper center", ncols=3, frameon=False)
    return figure


def _check(axes: Axes, check: str, table: pd.DataFrame) -> list[Line2D]:
    """Draw one panel, and return the markers for the legend."""
    rows = table[_is_among_largest(table["z"].abs(), MOST_ROWS)]
    places = range(len(rows))
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    keys = axes.plot(rows["expected"], places, "o", color=BLUE, markersize=4)
    keys += axes.plot(rows["observed"].mask(rows["flagged"]), places, "kx", mew=1.5)
    keys += axes.plot(rows["observed"].where(rows["flagged"]), places, "D", color=RED)
    if check == TOGETHER:
        pairs = map("{} + {}".format, as_labels(rows["item"], 20), as_labels(rows["other"], 20))
        label_rows(axes, pairs, 52)
    else:
        label_rows(axes, rows["item"], 28)
    for label in compress(axes.get_yticklabels(), rows["flagged"]):
        label.set_color(RED)
    if len(rows) < len(table):
        axes.set_title(f"Top {len(rows)} gaps of {len(table)}", fontsize=9, loc="right")
    axes.set_xlabel(AXIS_LABELS[check])
    axes.locator_params(axis="x", nbins=5)
    return keys


def _is_among_largest(values: pd.Series, count: int) -> pd.Series:
    return values.rank(method="first", ascending=False) <= count


def _interval(table: pd.DataFrame) -> str:
    return f"{100 * table.attrs['level']:g} % interval" if "level" in table.attrs else "interval"
