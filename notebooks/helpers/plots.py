"""The notebooks' figures, in siolib's style: sets and cones in 2-D and 3-D, chains, and trials."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from siolib.base.arrays import Bools, Floats, interval_ends, unit
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.fits.forecast import Forecast
from siolib.plots.style import BLUE, COLOURS, GREY, ORANGE, height_for, label_rows, subplots
from siolib.problems.forward import sign_of

__all__ = [
    "BLUE",
    "GREY",
    "ORANGE",
    "arcs",
    "band",
    "colour",
    "comparison",
    "label_sizes",
    "panels",
    "polygon",
    "polytope",
    "show",
    "totals",
]

ANGLES = np.linspace(-np.pi, np.pi, 1441)
OF_THE_PAPER = re.compile(r"(figure|table)_\d")
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def panels(columns: int = 1, *, height: float = 3.4, **options: Any) -> tuple[Figure, Any]:
    """A row of axes, at most as wide as a page. `options` go to `plt.subplots`."""
    return subplots(min(2.5 + 3.3 * columns, 10), height, ncols=columns, **options)


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def show(figure: Figure, folder: str = "", name: str = "") -> None:
    """Show the figure, and save it as NAME.png when there is a folder.

    One of the paper's, such as "figure_1" or "table_2", is also saved as NAME.pdf.
    """
    if folder:
        figure.savefig(Path(folder, f"{name}.png"), dpi=120, metadata={"Software": None})
        if OF_THE_PAPER.match(name):
            undated = dict.fromkeys(["Creator", "Producer", "CreationDate"])
            figure.savefig(Path(folder, f"{name}.pdf"), metadata=undated)
    plt.show()


def band(axes: Axes, x: ArrayLike, trials: ArrayLike, label: str, **style: Any) -> None:
    """The mean of `trials` (trial, x), shaded one standard error either way."""
    table = pd.DataFrame(np.asarray(trials, dtype=float))
    mean, error = table.mean().to_numpy(), table.sem().to_numpy()
    (line,) = axes.plot(x, mean, label=label, **style)
    axes.fill_between(x, mean - error, mean + error, color=line.get_color(), alpha=0.25, lw=0)


def label_sizes(axes: Axes, sizes: Iterable[int]) -> None:
    """Mark only these values on a logarithmic x axis, whose own labels would overlap."""
    ticks = list(sizes)
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xticks([], minor=True)


def polygon(corners: Decisions) -> Figure:
    """A 2-D feasible set with a cone at each of its `corners`, and those cones side by side."""
    figure, (left, right) = panels(2, height=4, subplot_kw={"aspect": "equal"})
    left.fill(*corners.x[ConvexHull(corners.x).vertices].T, color=GREY, alpha=0.15)
    radius = 0.25 * np.ptp(corners.x)
    for k, (x, inside) in enumerate(zip(corners.x, _explains(corners, CIRCLE), strict=True)):
        arc = np.roll(CIRCLE, -np.argmin(inside), axis=0)[np.roll(inside, -np.argmin(inside))]
        wedge = np.vstack([[0, 0], arc])
        left.fill(*(x + radius * wedge).T, color=colour(k))
        left.plot(*x, "o", color="black", markersize=4)
        right.fill(*wedge.T, color=colour(k), edgecolor="white")
        right.text(*1.25 * unit(arc.mean(axis=0)), _label(x), ha="center", va="center")
    left.set(xlabel="$x_1$", ylabel="$x_2$", title="A cone at each vertex")
    right.set(xlabel="$c_1$", ylabel="$c_2$", title="The decision under each objective")
    right.set(xlim=(-1.6, 1.6), ylim=(-1.5, 1.5))
    return figure


def polytope(corners: Decisions) -> Figure:
    """A 3-D feasible set with its `corners`, and the sphere of objectives coloured by decision."""
    figure, (left, right) = panels(2, height=4.4, subplot_kw={"projection": "3d"})
    hull = ConvexHull(corners.x)
    left.add_collection3d(Poly3DCollection(corners.x[hull.simplices], color=GREY, alpha=0.08, lw=0))
    for face, neighbours in enumerate(hull.neighbors):
        for other in neighbours[neighbours > face]:
            if not np.allclose(hull.equations[face], hull.equations[other]):
                edge = np.intersect1d(hull.simplices[face], hull.simplices[other])
                left.plot(*corners.x[edge].T, color=GREY, linewidth=1)
    for k, x in enumerate(corners.x):
        left.plot(*x, "o", color=colour(k), markersize=10, label=_label(x))

    longitude, latitude = np.meshgrid(ANGLES[::6], ANGLES[360:1081:6])
    across = np.cos(latitude)
    sphere = np.dstack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
    centres = unit(sphere[:-1, :-1] + sphere[1:, 1:])
    owner = _explains(corners, centres.reshape(-1, 3)).argmax(axis=0).reshape(centres.shape[:2])
    faces = to_rgba_array([colour(k) for k in range(len(corners))])[owner]
    surface = np.moveaxis(sphere, 2, 0)
    right.plot_surface(*surface, facecolors=faces, rstride=1, cstride=1, shade=False)
    _frame(left, "x", "The feasible set")
    _frame(right, "c", "The decision under each objective")
    figure.legend(loc="outside right center", title="Decision", frameon=False)
    return figure


def arcs(samples: dict[str, Decisions]) -> Figure:
    """A column for each 2-D sample: its cones as arcs, and how many of them hold each direction."""
    figure, axes = panels(
        len(samples), nrows=2, height=4.8, sharex=True, sharey="row", squeeze=False
    )
    degrees = np.degrees(ANGLES[1:] + ANGLES[:-1]) / 2  # between the axes, where cones tie
    for (top, bottom), (name, data) in zip(axes.T, samples.items(), strict=True):
        inside = _explains(data, unit(CIRCLE[1:] + CIRCLE[:-1]))
        rows = np.where(inside, np.arange(1, len(data) + 1)[:, None], np.nan)
        top.plot(degrees, rows.T, color=BLUE, linewidth=2)
        top.set_title(name)
        bottom.fill_between(degrees, inside.sum(axis=0), color=BLUE, alpha=0.5, step="mid")
        bottom.axhline(len(data), color=ORANGE)
        bottom.text(-180, 0.97 * len(data), "All decisions", va="top")
        bottom.set(xlabel="Direction of c, in degrees", xticks=range(-180, 181, 90))
    axes[0, 0].set_ylabel("Decision")
    axes[1, 0].set_ylabel("Decisions explained")
    return figure


def _explains(data: Decisions, objectives: Floats) -> Bools:
    """(T, S): is each unit objective in each decision's cone?"""
    inside = np.empty((len(data), len(objectives)), dtype=bool)
    for cone, rows in checked_decisions(data)._cones:
        inside[rows] = cone.contains(sign_of(data.problem.sense) * objectives)
    return inside


def _label(x: Floats) -> str:
    return f"({', '.join(f'{value + 0:.2g}' for value in x)})"


def _frame(axes: Any, symbol: str, title: str) -> None:
    axes.set(title=title, **{f"{a}label": f"${symbol}_{i}$" for i, a in enumerate("xyz", 1)})
    axes.set_box_aspect((1, 1, 1), zoom=0.85)
    axes.view_init(elev=22, azim=32)
    axes.locator_params(nbins=3)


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


def totals(forecast: Forecast, observed: Floats, level: float = 0.9) -> Figure:
    """Each item's mean quantity over the forecast's programs, beside the observed one."""
    means, n = np.nanmean(forecast.draws, axis=1), len(forecast.items)
    figure, axes = panels(height=height_for(n))
    lower, upper = np.quantile(means, interval_ends(level), axis=0)
    axes.hlines(range(n), lower, upper, color=BLUE, label=f"Forecast, {100 * level:g} % interval")
    axes.plot(means.mean(axis=0), range(n), "o", color=BLUE)
    axes.plot(observed.mean(axis=0), range(n), "x", color=ORANGE, mew=2, label="Observed")
    label_rows(axes, forecast.items)
    axes.set_xlabel("Mean quantity per decision")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
