"""A request for real units: checked before a fit, and answered after it without ever losing it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from siolib.base.errors import InputError, recorded
from siolib.decisions.decisions import Decisions
from siolib.decisions.unseen import fixed_items, unseen_directions
from siolib.posterior.real_units import Table, _anchored, _anchors
from siolib.posterior.result import Posterior
from siolib.robust.result import RobustFit


class RealUnits(NamedTuple):
    meaning: str
    table: pd.DataFrame
    notes: list[str]
    problem: str = ""  # why there is no table


class Units(NamedTuple):
    """The arguments of `Posterior.coefficients`."""

    per: str | None
    known: Mapping[str, float] | None

    def check(self, data: Decisions, is_robust: bool) -> None:
        if self.per is None and self.known is None:
            return
        if is_robust:
            raise InputError("Real units (--per, --known) need the model vmf or gaussian.")
        # Draws that equal the anchors can fail only by their names, or for lack of an anchor.
        n, features, unseen = len(data.items), data.feature_names, unseen_directions(data)
        labels = [*data.items, *(f"feature_{name}" for name in features)]
        table = Table(np.zeros((1, len(labels))), labels, n, tuple(features))
        anchors = _anchors(table, self.per, self.known, data.programs.sense)
        table.values[0, list(anchors)] = list(anchors.values())
        shifts = np.pad(unseen.T, ((0, len(features)), (0, 0)))
        _anchored(table, shifts, anchors, fixed_items(unseen))

    def of(self, fit: Posterior | RobustFit) -> RealUnits | None:
        if isinstance(fit, RobustFit) or (self.per is None and self.known is None):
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
        parts = [f"in units of {self.per}"] * (self.per is not None)
        parts += [f"with {given} taken as known"] * bool(given)
        meaning = f"{'Values' if fit.sense == 'max' else 'Costs'} {', '.join(parts)}."
        return RealUnits(meaning, table, notes)
