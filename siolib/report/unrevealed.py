"""The coefficients that the decisions cannot reveal, by name and with the reason."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from siolib.decisions.decisions import Decisions

MEANINGS = {
    "limited by the prior": "The decisions say too little, so the prior sets the interval.",
    "bounded only from above": "Any lower value would explain the decisions as well.",
    "bounded only from below": "Any higher value would explain the decisions as well.",
    "only its sign": "With one trade-off open, the decisions show its direction but not its size.",
}
INHERITED = "It belongs to an item whose own coefficient is bounded on one side only."
OTHERWISE = "Other values would explain the decisions as well. The notes below say why."


class Unrevealed(NamedTuple):
    names: list[str]
    caveat: str
    reason: str


def unrevealed(
    data: Decisions, summary: pd.DataFrame, real: pd.DataFrame | None
) -> list[Unrevealed]:
    """Every row with a caveat, gathered by cause. The items are the summary's first rows."""
    facts = _facts(data) + [""] * (len(summary) - len(data.items))
    rows = list(zip(summary.index, summary["caveat"], facts, strict=True))
    for k in range(len(data.items), len(rows)):
        if "bounded only" in rows[k][1]:  # that is true of its item, and not of a spread or a slope
            rows[k] = rows[k][0], "not identified", INHERITED
    rows = [row for row in rows if row[1] and not row[1].startswith("held fixed")]
    if real is not None and len(real):
        named = {name for name, _, _ in rows}
        doubts = real["caveat"][real["caveat"].str.contains("not identified")]
        rows += [
            (name, f"in real units, {x}", "") for name, x in doubts.items() if name not in named
        ]
    found: dict[tuple[str, str], list[str]] = {}
    for name, caveat, fact in rows:
        meaning = next((text for key, text in MEANINGS.items() if key in caveat), "")
        found.setdefault((caveat, f"{fact} {meaning}".strip() or OTHERWISE), []).append(name)
    return [Unrevealed(names, *cause) for cause, names in found.items()]


def _facts(data: Decisions) -> list[str]:
    """For each item, what its quantities never did."""
    programs, n = data.programs, len(data.items)
    at_lower, at_upper = np.split(data._located.active[:, -2 * n :].all(axis=0), 2)
    cases = {
        "Its quantity was never free to vary.": ~programs._varies.any(axis=0),
        "It was never chosen.": at_lower & ~programs.lower.any(axis=0),
        "It was always at its lower bound.": at_lower,
        "It was always at its upper bound.": at_upper,
    }
    return np.select(list(cases.values()), list(cases), "").tolist()
