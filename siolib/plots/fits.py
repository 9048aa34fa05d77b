"""Figures of posteriors, their chains and their forecasts."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from siolib.base.arrays import Floats, central_interval
from siolib.families.law import pooled
from siolib.plots.style import BLUE, GREY, ORANGE, height_for, label_rows, matrix, panels
from siolib.posterior.forecast import Forecast
from siolib.posterior.result import Posterior


def posterior(post: Posterior, level: float = 0.9) -> Figure:
    """Each item's coefficient, beside κ's draws, the effects of covariates or the correlations."""
    table, n = post.summary(level=level), len(post.items)
    effects = table.iloc[n : len(table) - ("noise" in post.draws)]
    if post.family == "gaussian":
        return _gaussian(post, table.iloc[:n], effects, level)
    figure, (left, right) = panels(2, height=height_for(max(n, len(effects))), width_ratios=[3, 2])
    meaning = "Value" if post.sense == "max" else "Cost"
    where = "per unit in μ" if "mu" in post.draws else "in κμ when all covariates are 0"
    _intervals(left, table.iloc[:n], f"{meaning} {where}, with its {100 * level:g} % interval")
    if "kappa" in post.draws:
        kappa = post.draws["kappa"].ravel()
        if kappa.max() > 20 * kappa.min():
            right.set_xscale("log")
            right.hist(kappa, np.geomspace(kappa.min(), kappa.max(), 31), color=BLUE)
        else:
            right.hist(kappa, 30, color=BLUE)
        doubt = "\nNot identified" if effects["caveat"].iloc[0] else ""
        right.set(xlabel=f"Concentration κ{doubt}", ylabel="Draws")
    else:
        _intervals(right, effects, "Change in κμ per unit")
    if not post.converged:
        figure.suptitle("The chains have not converged")
    return figure


def _gaussian(post: Posterior, own: pd.DataFrame, rest: pd.DataFrame, level: float) -> Figure:
    """Intervals in the first row, and below them the correlations between items."""
    n = len(own)
    laws = {"covariance": "Between decisions", "group_covariance": "Between groups"}
    laws = {name: title for name, title in laws.items() if name in post.draws}
    effects, spreads = rest.iloc[: -n * len(laws)], rest.iloc[-n * len(laws) :]
    heights = [height_for(max(n + len(effects), len(spreads))), min(2.4 + 0.25 * n, 5.5)]
    figure, grid = panels(2, nrows=2, height=sum(heights), height_ratios=heights)
    figure.set_figwidth(11)
    meaning = "Mean value" if post.sense == "max" else "Mean cost"
    if len(effects):
        meaning += " at covariates of 0, and their effects"
    _intervals(grid[0, 0], pd.concat([own, effects]), f"{meaning}\n{100 * level:g} % intervals")
    _intervals(grid[0, 1], spreads, "Standard deviation")
    for axes, (name, title) in zip(grid[1], laws.items(), strict=False):
        draws = pooled(post.draws[name])
        sd = np.sqrt(np.diagonal(draws, axis1=1, axis2=2).clip(0))
        sd = np.where(sd > 1e-6 * sd.max(), sd, np.nan)  # an item that could never vary
        mean = np.einsum("sij,si,sj->ij", draws, 1 / sd, 1 / sd) / len(draws)
        matrix(axes, pd.DataFrame(mean, post.items, post.items), 1.0, "Mean correlation")
        axes.set_title(title + ", as gaps from the average" * is_centred(post), fontsize=10)
    if len(laws) == 1:
        grid[1, 1].remove()
    if not post.converged:
        figure.suptitle("The chains have not converged")
    return figure


def is_centred(post: Posterior) -> bool:
    """Do all decisions fix the total, so that only gaps between items show?"""
    unseen = post._law.unseen
    return bool(np.isclose(np.sum(unseen.sum(axis=1) ** 2), len(post.items)))


def _intervals(axes: Axes, rows: pd.DataFrame, label: str) -> None:
    """Rows of a summary, hollow where they are not identified."""
    doubtful, places = (rows["caveat"] != "").to_numpy(), range(len(rows))
    axes.axvline(0, color=GREY, linewidth=0.6)
    axes.hlines(places, rows["lower"], rows["upper"], color=BLUE)
    fill = np.where(doubtful, "white", BLUE)
    axes.scatter(rows["mean"], places, c=fill, edgecolors=BLUE, zorder=3)
    label_rows(axes, rows.index)
    axes.set_xlabel(label + ("\nHollow: not identified" if doubtful.any() else ""))


def totals(forecast: Forecast, observed: Floats, level: float = 0.9) -> Figure:
    """Each item's mean quantity over the forecast's programs, beside the observed one."""
    means, n = np.nanmean(forecast.draws, axis=1), len(forecast.items)
    figure, axes = panels(height=height_for(n))
    lower, upper = np.quantile(means, central_interval(level), axis=0)
    axes.hlines(range(n), lower, upper, color=BLUE, label=f"Forecast, {100 * level:g} % interval")
    axes.plot(means.mean(axis=0), range(n), "o", color=BLUE)
    axes.plot(observed.mean(axis=0), range(n), "x", color=ORANGE, mew=2, label="Observed")
    label_rows(axes, forecast.items)
    axes.set_xlabel("Mean quantity per decision")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def chains(posts: Mapping[str, Posterior], mu: Floats, kappa: float) -> Figure:
    """A column for each fit: its chains' κ and cosine with the true μ. Dashes mark the true κ."""
    figure, axes = panels(
        len(posts), nrows=2, height=4.6, sharex="col", sharey="row", squeeze=False
    )
    for (top, bottom), (name, post) in zip(axes.T, posts.items(), strict=True):
        top.plot(post.draws["kappa"].T, linewidth=0.6, alpha=0.8)
        top.axhline(kappa, color="black", linestyle="--", linewidth=1)
        top.set_title(name)
        bottom.plot((post.draws["mu"] @ mu).T, linewidth=0.6, alpha=0.8)
        bottom.set_xlabel("Draw")
    axes[0, 0].set_ylabel("κ")
    axes[1, 0].set_ylabel("Cosine with the true μ")
    return figure
