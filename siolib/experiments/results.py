"""A comparison's trials, pooled and laid out as the paper's tables are."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from siolib.base.errors import InputError
from siolib.base.names import listed

CELL = ["design", "n", "estimator", "measure"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`.

    Attributes
    ----------
    trials : DataFrame
        A row for each design, n, estimator, measure and trial. A measure is `score` over `out_of`,
        and `converged` is False where an estimator said that it had not.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> from siolib.experiments import compare
    >>> mean = {"mean": lambda data: data.x.mean(axis=0)}
    >>> with ThreadPoolExecutor(1) as pool:
    ...     result = compare("corrupted", estimators=mean, sizes=[3, 5], trials=2, executor=pool)
    >>> list(result.trials.columns)
    ['design', 'n', 'estimator', 'measure', 'trial', 'score', 'out_of', 'converged']
    >>> list(result.summary().columns)
    ['design', 'n', 'estimator', 'measure', 'mean', 'se']
    >>> result.table().loc[("i", "printed")].tolist()
    ['99.9', '96.7']
    """

    trials: pd.DataFrame
    _printed: list[tuple[Any, ...]]  # the paper's rows of the summary

    def summary(self) -> pd.DataFrame:
        """Pool each measure over trials, as a ratio of sums.

        Returns
        -------
        DataFrame
            A row for each design, n, estimator and measure, with its `mean` and its standard error
            `se`. The estimator "printed" is the paper's number, where the experiment is its own.
        """
        rows = [
            (*cell, *ratio_of_means(trials["score"], trials["out_of"]))
            for cell, trials in self.trials.groupby(CELL, sort=False)
        ]
        return pd.DataFrame(self._printed + rows, columns=[*CELL, "mean", "se"])

    def table(self, measure: str | None = None) -> pd.DataFrame:
        """Lay one measure out as the paper does.

        Parameters
        ----------
        measure : str, optional
            One of those in `trials`. The default is that of the paper's table.

        Returns
        -------
        DataFrame
            Of text, with a row for each design and estimator and a column for each n.
        """
        measures = list(self.trials["measure"].unique())
        headlines = "value", "running accuracy", "accuracy"
        measure = measure or next(name for name in headlines if name in measures)
        if measure not in measures:
            raise InputError(f"The measures are {listed(measures)}, not {measure!r}.")
        return lay_out(self.summary(), measure)

    def __repr__(self) -> str:
        return self.table().to_string()


def ratio_of_means(top: pd.Series, bottom: pd.Series) -> tuple[float, float]:
    """For paired trials: the ratio, and its standard error by the delta method."""
    scale = bottom.mean() or np.nan
    ratio = top.mean() / scale
    return ratio, (top - ratio * bottom).sem() / abs(scale)


def lay_out(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Text cells, with a row for each design and estimator and a column for each n."""
    rows = summary[summary["measure"] == measure]
    written = "{:.4f}".format if measure == "loss" else lambda share: f"{100 * share:.1f}"
    text = rows["mean"].map(written) + (" ± " + rows["se"].map(written)).replace(" ± nan", "")
    table = rows.assign(text=text).pivot(index=["design", "estimator"], columns="n", values="text")
    order = product(rows["design"].unique(), rows["estimator"].unique())
    return table.loc[[row for row in order if row in table.index]].fillna("")
