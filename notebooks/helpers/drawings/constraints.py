"""The figures of the chapter on choosing constraints."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from helpers import plots
from helpers.formulas import positive_probability
from siolib.base.arrays import Floats, Rng

ANGLE = "The facet's angle, in degrees"


def quadrants(c: Floats, mu: Floats, rng: Rng) -> Figure:
    """Hidden objectives in the cones of an ample budget, and the share that buys each item."""
    figure, (left, right) = plots.panels(2, width_ratios=[3, 2])
    spread = c * rng.uniform(0.9, 1.1, (len(c), 1))  # off the circle, so that the dots show
    names = {(1, 1): "Both", (1, 0): "First only", (0, 1): "Second only", (0, 0): "Neither"}
    for x, name in names.items():
        left.plot(*spread[((c > 0) == x).all(axis=1)].T, ".", markersize=3)
        left.text(*(np.array(x) - 0.5) * [1.3, 2.4], name, ha="center", va="center")
    left.axhline(0, color="black", linewidth=0.8)
    left.axvline(0, color="black", linewidth=0.8)
    left.annotate("", 0.85 * mu, (0, 0), arrowprops={"arrowstyle": "->"})
    left.text(*0.4 * mu + [0, 0.1], "μ")
    left.set(aspect="equal", xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), xlabel="$c_1$", ylabel="$c_2$")
    right.bar(["First item", "Second item"], (c > 0).mean(axis=0), color=plots.GREY, width=0.5)
    right.set(ylabel="Share of visits that buy it", ylim=(0, 1))
    return figure


def inversion(mu: Floats, kappa: float) -> Figure:
    """The curve from μ_i to its share, and the length of μ's estimate for each assumed κ."""
    n, cosines, assumed = len(mu), np.linspace(-1, 1, 201), np.geomspace(1, 25, 40)
    shares = positive_probability(mu, kappa, n)
    estimates = [np.interp(shares, positive_probability(cosines, k, n), cosines) for k in assumed]
    figure, (left, right) = plots.panels(2)
    for k in (1, 5, 100):
        left.plot(cosines, positive_probability(cosines, k, n), label=f"κ = {k}")
    left.set(xlabel="$μ_i$", ylabel=f"P($c_i$ > 0), with {n} items", xticks=[-1, 0, 1])
    left.legend(frameon=False)
    right.plot(assumed, np.linalg.norm(estimates, axis=1))
    right.plot([1, kappa, kappa], [1, 1, 0], ":", color="black")
    right.set(xscale="log", xlabel="Assumed κ", ylabel="Length of the estimate of μ", ylim=0)
    plots.label_sizes(right, [1, 2, 5, 10, 25])
    return figure


def sign_errors(results: pd.DataFrame) -> Figure:
    """A panel for each κ, with each case's error against the number of decisions."""
    figure, panels = plots.panels(2, sharey=True)
    for axes, (kappa, rows) in zip(panels, results.groupby("kappa"), strict=True):
        by_trial, sizes = rows.pivot(index="number", columns="T"), rows["T"].unique()
        for name in ("First case", "Second case", "First case, κ unknown"):
            plots.band(axes, sizes, by_trial[name], name, marker="o")
        axes.set(xscale="log", yscale="log", xlabel="Decisions, T", title=f"κ = {kappa}")
        plots.label_sizes(axes, sizes)
    panels[0].set_ylabel("Error in μ")
    panels[1].legend(frameon=False, loc="lower left")
    return figure


def information(c: Floats, angles: Floats, shares: Mapping[int, Floats], rng: Rng) -> Figure:
    """Objectives around 30 degrees with a good facet and a poor one, and every facet's worth."""
    figure, (left, right) = plots.panels(2, width_ratios=[2, 3])
    left.plot(*(c * rng.uniform(0.92, 1.08, (len(c), 1))).T, ".", markersize=3, color=plots.ORANGE)
    for degrees, name in ((30, "Good facet"), (75, "Poor facet")):
        end = 1.25 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        left.plot(*np.outer([0, 1], end).T, color="black", linewidth=1)
        left.text(end[0], end[1] + 0.04, name, ha="left" if degrees == 30 else "center")
    left.set(aspect="equal", xlabel="$c_1$", ylabel="$c_2$", xlim=(0, 1.5), ylim=(-0.2, 1.4))
    for kappa, share in shares.items():
        right.plot(np.degrees(angles), share, "o-", markersize=3, label=f"κ = {kappa}")
    right.set(xlabel=ANGLE, ylabel="Information, as a share of seeing c", ylim=(0, 1))
    right.legend(frameon=False)
    return figure


def interviews(asked: Mapping[str, Floats], errors: Mapping[str, Floats], truth: float) -> Figure:
    """The angles asked in one interview of each kind, and the squared errors over all of them."""
    figure, (left, right) = plots.panels(2)
    for name, angles in asked.items():
        visits = np.arange(1, len(angles) + 1)
        left.plot(visits, np.degrees(angles), "o", markersize=4)
        plots.band(right, visits, errors[name], name)
    left.axhline(np.degrees(truth), color="black", linestyle=":")
    left.set(xlabel="Customer", ylabel=ANGLE)
    right.set(xlabel="Customers so far", ylabel="Mean squared error, in degrees²", yscale="log")
    right.legend(frameon=False)
    return figure


def paired_errors(trials: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each experiment, with each trial's squared errors against design (i)'s."""
    figure, panels = plots.panels(len(trials), height=3.8)
    for axes, (title, table) in zip(panels, trials.items(), strict=True):
        for name in ("Adaptive", "Seeing c"):
            axes.loglog(table["Design (i)"], table[name], "o", markersize=4, label=name)
        ends = table["Design (i)"].min(), table["Design (i)"].max()
        axes.plot(ends, ends, color=plots.GREY, linestyle="--", label="As good as design (i)")
        axes.set(title=title, xlabel="Design (i)'s squared error in η", xlim=axes.get_ylim())
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
    panels[0].set_ylabel("Squared error in η")
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=3, frameon=False)
    return figure
