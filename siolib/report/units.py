"""A request for real units: checked before a fit, and answered after it without ever losing it."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from siolib.base.errors import InputError, recorded
from siolib.base.fits import Fit
from siolib.decisions.decisions import Decisions, observations
from siolib.posterior.real_units import check_anchors
from siolib.posterior.result import Posterior


class RealUnits(NamedTuple):
    meaning: str
    table: pd.DataFrame
    notes: list[str]
    problem: str = ""  # why there is no table


class Units(NamedTuple):
    """The arguments of `Posterior.coefficients`."""

    per: str | None
    known: Mapping[str, float] | None

    @property
    def are_wanted(self) -> bool:
        return self.per is not None or self.known is not None

    def check(self, data: Decisions, has_draws: bool) -> None:
        if self.are_wanted and not has_draws:
            raise InputError("Real units (--per, --known) need the model vmf or gaussian.")
        if self.are_wanted:
            check_anchors(observations(data), self.per, self.known)

    def of(self, fit: Fit) -> RealUnits | None:
        if not (self.are_wanted and isinstance(fit, Posterior)):
            return None
        try:
            with recorded() as notes:
                table = fit.coefficients(per=self.per, known=self.known)
        except InputError as error:
            return RealUnits("", pd.DataFrame(), [], str(error))
        is_anchor = table["sd"] < 1e-9 * table["median"].abs()  # what is left is rounding
        table.loc[is_anchor, "sd"] = 0.0
        known = {} if self.known is None else self.known
        given = ", ".join(f"{item} = {float(value):g}" for item, value in known.items())
        parts = [] if self.per is None else [f"in units of {self.per}"]
        if given:
            parts.append(f"with {given} taken as known")
        meaning = f"{'Values' if fit.sense == 'max' else 'Costs'} {', '.join(parts)}."
        return RealUnits(meaning, table, notes)
