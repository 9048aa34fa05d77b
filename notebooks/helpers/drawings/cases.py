"""The case studies' figures."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from helpers.plots import panels
from helpers.power import coverage
from siolib.base.arrays import Floats
from siolib.plots.style import BLUE, GREY, ORANGE, label_rows, matrix

NORMAL_90 = 1.645  # standard errors either side, in a 90 % interval


def willingness_to_pay(population: pd.DataFrame, own: pd.DataFrame) -> Figure:
    """The value of a year of contract, from `tastes`: over the population, and for each person."""
    figure, (left, right) = panels(2, height=3.8, sharey=True)
    quantiles = population.drop("share above 0")
    percent = [int(name.rstrip("%")) for name in quantiles.index]
    left.vlines(percent, quantiles["lower"], quantiles["upper"], linewidth=2)
    left.plot(percent, quantiles["median"], "o:")
    left.set(title="The population", xlabel="Percentile", xticks=percent, xlim=(0, 100))
    left.set(ylabel="Value of a year of contract,\nin cents a kWh", ylim=(-2.5, 1.5))
    ranked = own.sort_values("median").reset_index()
    right.vlines(ranked.index, ranked["lower"], ranked["upper"], alpha=0.3, linewidth=1)
    right.plot(ranked["median"], ".", markersize=3)
    right.set(title="Each customer", xlabel="Customers, in order")
    for axes in left, right:
        axes.axhline(0, color=GREY, linewidth=0.8)
    return figure


def correlations(table: pd.DataFrame) -> Figure:
    figure, axes = panels(height=5.5)
    figure.set_figwidth(7.5)
    matrix(axes, table, 1, "Correlation of tastes")
    return figure


def rare_baskets(chances: Floats, hits: Floats, draws: int) -> Figure:
    """Each basket's probability, beside its share of so many simulated baskets."""
    figure, axes = panels()
    seen = hits > 0
    axes.loglog(chances[seen], hits[seen] / draws, "o", markersize=4, label="Counted")
    axes.loglog(chances[~seen], np.full((~seen).sum(), 0.2 / draws), "v", label="No hit")
    axes.plot([0.5 / draws, 1], [0.5 / draws, 1], color=GREY, linewidth=0.8)
    axes.set(xlabel="A basket's probability, by log_score", ylabel="Share of simulated baskets")
    axes.legend(frameon=False)
    return figure


def costs(table: pd.DataFrame, anchors: pd.Index) -> Figure:
    """Each generator's interval, beside its true mean cost."""
    figure, axes = panels(height=3.8)
    ordered = table.sort_values("truth").reset_index(names="generator")
    kinds = np.where(ordered["caveat"] != "", "Bounded on one side only", "Estimated")
    kinds = np.where(ordered["generator"].isin(anchors), "Known", kinds)
    for kind, rows in ordered.groupby(kinds):
        reach = np.abs(rows[["lower", "upper"]].T - rows["median"])
        axes.errorbar(rows["median"], rows.index, xerr=reach, fmt="o", label=kind)
    axes.plot(ordered["truth"], ordered.index, "kx", label="Truth", zorder=3)
    label_rows(axes, ordered["generator"])
    axes.set(xlabel="Mean cost, in money per MWh")
    axes.legend(frameon=False, loc="lower left")
    return figure


def calibration(trials: pd.DataFrame) -> Figure:
    """Coverage against an interval's stated probability, with one standard error either way."""
    figure, axes = panels()
    levels = [0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95]
    curve = pd.DataFrame([coverage(trials, level=level) for level in levels])
    axes.errorbar(levels, curve["coverage"], curve["se"], fmt="o-", markersize=4)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    axes.set(xlabel="An interval's stated probability", ylabel="Share that hold the true cost")
    return figure


def places_gained(gains: pd.DataFrame, favourite: str) -> Figure:
    """The `forecast` for each kind of sushi, beside the real `gain` and its `se`."""
    figure, axes = panels()
    axes.barh(gains.index, gains["forecast"], alpha=0.5, label="Forecast")
    unseen = "Unseen people,\nwith 90 % intervals"
    axes.errorbar(gains["gain"], gains.index, xerr=NORMAL_90 * gains["se"], fmt="k.", label=unseen)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=f"Places gained, when {favourite} comes first")
    axes.legend(loc="lower right", frameon=False)
    return figure


def ballots(unseen: Floats, simulated: Floats) -> Figure:
    """Real and simulated ballots (T, n): each project's votes, and the lengths of the ballots."""
    figure, (left, right) = panels(2)
    lengths = np.arange(unseen.shape[1] + 1)

    def percent_of_length(x: Floats) -> Floats:
        return 100 * np.mean(x.sum(axis=1).round()[:, None] == lengths, axis=0)

    left.axline((50, 50), slope=1, color=GREY, linewidth=0.8)
    right.bar(lengths, percent_of_length(unseen), color="0.8", label="Unseen ballots")
    left.plot(100 * unseen.mean(axis=0), 100 * simulated.mean(axis=0), "o", markersize=5)
    right.plot(lengths, percent_of_length(simulated), "o-", markersize=4, label="Forecast")
    left.set(xlabel="Votes on unseen ballots, %", ylabel="Forecast, %", title="Each project")
    right.set(xlabel="Projects on the ballot", ylabel="Ballots, %", title="Each ballot's length")
    right.legend(frameon=False, loc="upper left")
    return figure


def hidden_support(support: pd.DataFrame) -> Figure:
    """Each project's `hidden` support against its `cost`."""
    figure, axes = panels()
    axes.plot(support["cost"] / 1000, 100 * support["hidden"], "o")
    axes.set(xlabel="Cost, in thousands of euros", ylabel="Voters who want it\nbut leave it out, %")
    axes.set_ylim(bottom=0)
    return figure


def routes(graph: Any, paths: list[list[Any]], taken: list[Any], forecast: Floats) -> Figure:
    """The traffic of `paths`, and one trip's links beside each turn's chance in its `forecast`."""

    def draw(axes: Axes, widths: Mapping[Any, float], colour: str) -> None:
        lines = [graph.nodes[link]["ends"] for link in widths]
        axes.add_collection(LineCollection(lines, linewidths=list(widths.values()), color=colour))

    traffic = Counter(link for path in paths for link in path)
    chances = {taken[0]: 1.0}
    for (_, link), chance in zip(graph.edges, forecast, strict=True):
        chances[link] = chances.get(link, 0.0) + chance
    figure, (left, right) = panels(2, height=4)
    for axes, title in (left, "Traffic"), (right, "One trip, and its forecast"):
        draw(axes, dict.fromkeys(traffic, 0.5), "0.8")
        axes.set(title=title, aspect="equal")
        axes.set_axis_off()
        axes.autoscale()
    most = max(traffic.values())
    draw(left, {link: 5 * count / most for link, count in traffic.items()}, GREY)
    draw(right, {link: 7 * chance for link, chance in chances.items() if chance}, BLUE)
    ends = np.array([graph.nodes[link]["ends"] for link in taken]).reshape(-1, 2)
    right.plot(*ends.T, "o--", color=ORANGE, markevery=[0], label="Taken, from the dot")
    right.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False)
    return figure
