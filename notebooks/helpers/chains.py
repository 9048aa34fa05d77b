"""ArviZ's plots of chains, as matplotlib figures under both its 0.x and its 1.x interface.

Import ArviZ by `from helpers.chains import az`, which spares the reader 0.23's notice about 1.x.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from helpers.plots import panels
from siolib.io.inference_data import import_arviz
from siolib.plots.style import COLOURS

az = import_arviz()
IS_OLD = az.__version__.startswith("0.")
ACROSS, ROW_HEIGHT = 3, 2.3
CYCLE = plt.cycler(color=COLOURS)  # type: ignore[attr-defined]


def from_draws(draws: Mapping[str, ArrayLike]) -> Any:
    """ArviZ's data from arrays of shape (chain, draw, ...), by the parameters' names."""
    groups = {"posterior": {name: np.asarray(values) for name, values in draws.items()}}
    return az.from_dict(**groups) if IS_OLD else az.from_dict(groups)


def rank_plot(data: Any, var_names: Sequence[str] | None = None) -> Figure:
    """Each chain's ranks among all the draws. They are uniform when the chains agree.

    ArviZ 0.x draws their histograms, and 1.x the gap between their distribution and the uniform.
    """
    if not IS_OLD:
        return _drawn_by(az.plot_rank, data, var_names)
    count = _scalars(data, var_names)
    rows, columns = _grid(count)
    figure, axes = panels(columns, nrows=rows, height=0.4 + ROW_HEIGHT * rows, squeeze=False)
    with plt.rc_context({"axes.prop_cycle": CYCLE}):
        az.plot_rank(data, var_names=var_names, ax=axes.ravel()[:count])
    for spare in axes.ravel()[count:]:
        spare.remove()
    return _in_plain_type(figure)


def trace_plot(data: Any, var_names: Sequence[str] | None = None) -> Figure:
    """Each chain's draws in order, beside their density."""
    if not IS_OLD:
        return _drawn_by(az.plot_trace_dist, data, var_names)
    count = len(var_names or data.posterior.data_vars)
    figure, axes = panels(2, nrows=count, height=0.4 + ROW_HEIGHT * count, squeeze=False)
    with plt.rc_context({"axes.prop_cycle": CYCLE}):
        az.plot_trace(data, var_names=var_names, axes=axes)
    return _in_plain_type(figure)


def _drawn_by(plot: Any, data: Any, var_names: Sequence[str] | None) -> Figure:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Dataset.to_array")  # of ArviZ's own use of xarray
        figure = plot(data, var_names=var_names, backend="matplotlib").viz["figure"].item()
    figure.set_layout_engine("constrained")
    return figure


def _scalars(data: Any, var_names: Sequence[str] | None) -> int:
    return sum(data.posterior[name][0, 0].size for name in var_names or data.posterior.data_vars)


def _grid(count: int) -> tuple[int, int]:
    rows = -(-count // ACROSS)
    return rows, -(-count // rows)


def _in_plain_type(figure: Figure) -> Figure:
    """ArviZ sizes its text for a much larger figure."""
    for axes in figure.axes:
        axes.tick_params(labelsize=9)
        axes.set_title(axes.get_title().replace("\n", " "), fontsize=11)
        plt.setp([axes.xaxis.label, axes.yaxis.label], fontsize=10)
    return figure
