"""The coefficients that the decisions cannot reveal, by name and with the reason."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from siolib.base.fits import Caveat
from siolib.decisions.observations import Observations

MEANINGS = {
    Caveat.LEFT_TO_THE_PRIOR: "The decisions say too little, so the prior sets the interval.",
    Caveat.ONLY_FROM_ABOVE: "Any lower value would explain the decisions as well.",
    Caveat.ONLY_FROM_BELOW: "Any higher value would explain the decisions as well.",
    Caveat.ONLY_ITS_SIGN: (
        "With one trade-off open, the decisions show its direction but not its size."
    ),
}
INHERITED = "It belongs to an item whose own coefficient is bounded on one side only."
OTHERWISE = "Other values would explain the decisions as well. The notes below say why."


class Unrevealed(NamedTuple):
    names: list[str]
    caveat: str
    reason: str


def unrevealed(
    data: Observations, summary: pd.DataFrame, real: pd.DataFrame | None
) -> list[Unrevealed]:
    """Every row with a caveat, gathered by cause. The items are the summary's first rows."""
    facts = _facts(data) + [""] * (len(summary) - len(data.items))
    found: dict[tuple[str, str], list[str]] = {}

    def add(name: str, caveat: Caveat, fact: str = "", prefix: str = "") -> None:
        reason = f"{fact} {MEANINGS.get(caveat, '')}".strip() or OTHERWISE
        found.setdefault((f"{prefix}{caveat}", reason), []).append(name)

    for row, (name, caveat) in enumerate(
        zip(summary.index, map(Caveat, summary["caveat"]), strict=True)
    ):
        if row >= len(data.items) and caveat.is_one_sided:  # true of its item, not of a slope
            add(name, Caveat.UNIDENTIFIED, INHERITED)
        elif caveat.is_unidentified:
            add(name, caveat, facts[row])
    if real is not None and len(real):
        named = {name for names in found.values() for name in names}
        for name, caveat in zip(real.index, map(Caveat, real["caveat"]), strict=True):
            if caveat.is_unidentified and name not in named:
                add(name, caveat, prefix="in real units, ")
    return [Unrevealed(names, *cause) for cause, names in found.items()]


def _facts(data: Observations) -> list[str]:
    """For each item, what its quantities never did."""
    programs, (at_lower, at_upper) = data.programs, data.cones().always_at_bounds
    cases = {
        "Its quantity was never free to vary.": ~programs.varies.any(axis=0),
        "It was never chosen.": at_lower & ~programs.bounds[0].any(axis=0),
        "It was always at its lower bound.": at_lower,
        "It was always at its upper bound.": at_upper,
    }
    return np.select(list(cases.values()), list(cases), "").tolist()
