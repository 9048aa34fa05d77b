"""A robust fit, and the ranges of its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from siolib.base.arrays import Bools, Floats
from siolib.base.files import FilePath
from siolib.base.findings import Caveat
from siolib.base.fits import Account, Fit

RANGES = ["lower", "upper", "lower_alone", "upper_alone"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustFit(Fit):
    """The objective behind most decisions, from `fit_robust` or `load`. Print it to read it.

    Attributes:
        direction: (n,) The objective at unit length, in the problem's own sense.
        explained: (T,) Is each decision the only optimum under `direction`?
        delta: The share left unexplained, among decisions that had an alternative. It estimates
            δ from below, since a corrupted objective can happen to make the same decision.
        noise: The sd of the noise, as given or estimated, or None. With noise, a decision is
            explained when the optimum lies within the noise's reach of it.
        items: The n names.
        sense: "max" or "min".
        notes: What was assumed, what went wrong and what is not identified.
    """

    direction: Floats
    explained: Bools
    delta: float
    noise: float | None
    items: list[str]
    sense: str
    notes: list[str]
    _heading: str
    _anchor: int
    _find_ranges: Callable[[], Floats]  # 2n linear programs, so they wait until they are wanted

    def summary(self) -> pd.DataFrame:
        """Each coefficient, and the open ranges in which it keeps the same decisions explained.

        From `lower` to `upper` the other coefficients may adjust, but for the one that sets the
        scale. From `lower_alone` to `upper_alone` they all stay as they are.
        """
        columns = {"coefficient": self.direction, **dict(zip(RANGES, self._ranges, strict=True))}
        no_floor, no_ceiling = np.isinf(self._ranges[:2])
        cases = {
            Caveat.HELD_FIXED: np.arange(len(self.items)) == self._anchor,
            Caveat.UNIDENTIFIED: no_floor & no_ceiling,
            Caveat.ONLY_FROM_ABOVE: no_floor,
            Caveat.ONLY_FROM_BELOW: no_ceiling,
        }
        caveats = np.select(list(cases.values()), list(map(str, cases)), "")
        return pd.DataFrame(columns, index=self.items).assign(caveat=caveats)

    def save(self, path: FilePath) -> None:
        """Write a netCDF file that `siolib.load` reads. An existing one is never half replaced."""
        from siolib.io.saved import save_robust

        save_robust(self, path, self._heading, self._anchor, self._ranges)

    def _account(self) -> Account:
        table = self.summary().to_string(float_format="{:.4g}".format)
        facts = {"delta": self.delta, "unexplained": np.flatnonzero(~self.explained).tolist()}
        if self.noise:
            facts["noise"] = self.noise
        return Account("robust", self._heading, table, facts, self.explained)

    @cached_property
    def _ranges(self) -> Floats:
        return self._find_ranges()
