"""A comparison's summary as the paper lays out its tables."""

from itertools import product
from pathlib import Path

import pandas as pd


def lay_out(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Text cells, with a row for each design and estimator and a column for each n."""
    rows = summary[summary["measure"] == measure]
    form = "{:.4f}".format if measure == "loss" else lambda share: f"{100 * share:.1f}"
    text = rows["mean"].map(form) + (" ± " + rows["se"].map(form)).where(rows["se"].notna(), "")
    table = rows.assign(text=text).pivot(index=["design", "estimator"], columns="n", values="text")
    order = product(rows["design"].unique(), rows["estimator"].unique())
    return table.loc[[row for row in order if row in table.index]].fillna("")


def write_tables(summary: pd.DataFrame, folder: str, name: str) -> None:
    """NAME.csv holds the summary, and NAME.md a table for each of its measures."""
    summary.to_csv(Path(folder, f"{name}.csv"), index=False, float_format="%.6g")
    lines = [f"# {name.replace('_', ' ').capitalize()}", "", "Written by `make figures`."]
    for measure in summary["measure"].unique():
        table = lay_out(summary, measure)
        header = ["Design", "Estimator", *(f"n = {n}" for n in table.columns)]
        rows = [header, ["---"] * len(header), *table.reset_index().to_numpy()]
        unit = "" if measure == "loss" else ", %"
        lines += ["", f"## {measure.capitalize()}{unit}", ""]
        lines += [f"| {' | '.join(row)} |" for row in rows]
    Path(folder, f"{name}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def save_table(table: pd.DataFrame, folder: str, name: str) -> None:
    """Write NAME.csv when there is a folder."""
    if folder:
        table.to_csv(Path(folder, f"{name}.csv"), float_format="%.4g")
