"""A comparison's summary as the paper lays out its tables."""

from itertools import product

import pandas as pd


def lay_out(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Text cells, with a row for each design and estimator and a column for each n."""
    rows = summary[summary["measure"] == measure]
    form = "{:.4f}".format if measure == "loss" else lambda share: f"{100 * share:.1f}"
    text = rows["mean"].map(form) + (" ± " + rows["se"].map(form)).where(rows["se"].notna(), "")
    table = rows.assign(text=text).pivot(index=["design", "estimator"], columns="n", values="text")
    order = product(rows["design"].unique(), rows["estimator"].unique())
    return table.loc[[row for row in order if row in table.index]].fillna("")
