"""Write a notebook's tables to its folder of figures."""

from pathlib import Path

import pandas as pd

from siolib.experiments.results import lay_out


def save_table(table: pd.DataFrame, folder: str, name: str) -> None:
    """Write NAME.csv when there is a folder."""
    if folder:
        table.to_csv(Path(folder, f"{name}.csv"), float_format="%.4g")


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
