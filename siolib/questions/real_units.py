"""Coefficients in real units.

An *anchor* is a coefficient whose real value is given. Anchors settle the scale, and the shift
along the null space that equalities hide.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from siolib.base.arrays import Bools, Floats, as_floats
from siolib.base.errors import InputError, warn
from siolib.base.findings import Caveat, Limit
from siolib.base.names import counted, folded, listed, matches
from siolib.data.null_space import fixed_items
from siolib.fits.fit import Fit, described
from siolib.models.law import Law, pooled
from siolib.problems.forward import sign_of

DOUBT = 0.025  # the share of draws, or of people, in which a unit may have the wrong sign
HOPELESS = 0.75
SLACK = 0.02  # of the anchors' spread: how closely spare anchors need agree

Known = Mapping[str, float] | None


class Anchors:
    """A request for real units. It needs no draws, so it can be checked before a fit.

    Its vectors hold the coefficients: the items', the features', and then `others`. The lognormal
    family has no equality to hide its values, and no feature that adds to them.
    """

    def __init__(
        self,
        per: str | None,
        known: Known,
        sense: str,
        items: list[str],
        features: list[str],
        null_space: Floats,
        others: int = 0,
        is_log: bool = False,
    ) -> None:
        self.items = items
        self.features = features
        self.labels = np.array([*items, *(f"feature_{name}" for name in features)], object)
        values = self._values(per, known, sense)
        self.rows = list(values)
        self.values = np.array(list(values.values()))
        self.names = listed(self.labels[self.rows])
        self.are_items = max(self.rows) < len(items)
        if is_log and not self.are_items:
            raise InputError(
                "In the lognormal family a feature multiplies a coefficient and adds no amount to "
                "it, so it has no rate of exchange and cannot be an anchor. Name an item."
            )
        is_fixed = np.pad(fixed_items(null_space), (0, len(features)))
        self.require_free(is_fixed)

        # A column for each direction of the null space, and the map from the anchors to a shift.
        self.shifts = np.pad(null_space.T * (not is_log), ((0, len(features) + others), (0, 0)))
        self.carry = self.shifts @ np.linalg.pinv(self.shifts[self.rows], 1e-8)
        # Only the part of the anchors that no shift changes can set the scale.
        self.gaps = self.values - self.carry[self.rows] @ self.values
        if not np.linalg.norm(self.gaps) > 1e-9 * np.abs(self.values).max():
            spare = [x for row, x in enumerate(items) if row not in values and not is_fixed[row]]
            cause = "A value of 0 is the same on every scale"
            if self.carry.any():
                cause = (
                    "All decisions share an equality, so they show only differences between items"
                )
            raise InputError(
                f"{cause}, and {self.names} cannot set the scale. Another anchor is needed: give "
                f"known= (--known) a different value for one of {listed(spare)}."
            )

    def require_free(self, is_fixed: Any) -> None:
        if unfit := [self.labels[row] for row in self.rows if is_fixed[row]]:
            raise InputError(f"{listed(unfit)} was never free to vary, so it cannot be an anchor.")

    def relative(self, vectors: Floats) -> Floats:
        """Shifted along the null space, to bring the anchors as near 0 as they can be."""
        return vectors - vectors[..., self.rows] @ self.carry.T

    def scales(self, draws: Floats) -> Floats:
        """A real unit, in each draw. The draws are the noisy side, so they are the regressand."""
        return draws[:, self.rows] @ self.gaps / (self.gaps @ self.gaps)

    def apply(self, draws: Floats) -> Floats:
        """Each draw, scaled and shifted to meet the anchors."""
        self.require_free(~draws.any(axis=0))
        slopes = self.scales(draws)
        wrong = np.mean(slopes <= 0)
        if wrong > HOPELESS:
            raise InputError(
                f"The decisions contradict the values given for {self.names}: {wrong:.0%} of the "
                "draws have the opposite sign or order. Check the sense, and that per= is "
                "something paid."
            )
        if wrong > DOUBT:
            warn(
                f"The decisions hardly fix the scale through {self.names}: {wrong:.0%} of the "
                "draws have the opposite sign or order, so the values have no finite bounds at "
                "that level. Choose anchors that lie further apart."
            )
        real = self.relative(draws) / slopes[:, None] + self.carry @ self.values
        low, high = np.quantile(real[:, self.rows] - self.values, [0.005, 0.995], axis=0)
        if missed := np.count_nonzero(np.maximum(low, -high) > SLACK * np.linalg.norm(self.gaps)):
            warn(
                f"No one scale fits all of {self.names}: {counted(missed, 'anchor')} lie outside "
                "their 99 % intervals. The table shows the least-squares compromise."
            )
        return real

    def _values(self, per: str | None, known: Known, sense: str) -> dict[int, float]:
        """The real values, by row."""
        if not isinstance(known, Mapping | pd.Series | None):
            raise InputError(
                f"known must map names to values, as in {{'tea': 2.5}}, not {known!r}."
            )
        pairs = [] if known is None else [(self._row(k, "known"), x) for k, x in known.items()]
        if per is not None:
            row = self._row(per, "per")
            pairs.append((row, 1.0 if row < len(self.items) else -sign_of(sense)))
        if not pairs:
            raise InputError(
                "Decisions do not show the objective's scale, so real units need an anchor: per= a "
                "feature such as the price, or known= the values of some items. summary() has the "
                "coefficients on the fit's own scale."
            )
        values: dict[int, float] = {}
        for row, given in pairs:
            what = f"The known value of {self.labels[row]!r}"
            value = as_floats(given, what)
            if value.ndim or not np.isfinite(value):
                raise InputError(f"{what} is {given!r}, not a number.")
            if values.setdefault(row, float(value)) != value:
                raise InputError(f"{self.labels[row]!r} is given two different values.")
        return values

    def _row(self, name: Any, argument: str) -> int:
        """Where an item or a feature stands. Its exact name comes first."""
        n = len(self.items)
        (row,) = matches([str(name)], self.labels)
        (feature,) = matches([str(name)], self.features)
        rows: set[Any] = {row, None if feature is None else n + feature} - {None}
        if len(rows) > 1:
            rows = {k for k in rows if [*self.items, *self.features][k] == name}
            if len(rows) != 1:
                raise InputError(
                    f"{argument} names {name!r}, which is both an item and a feature. Rename "
                    f"the item, or write 'feature_{name}' for the feature."
                )
        if rows:
            return rows.pop()
        hint = ""
        if folded(str(name)) == "price" and not self.features:
            hint = (
                " A price that is a budget row has no coefficient. Name an item for rates of "
                "exchange, or give known= its value in money."
            )
        raise InputError(
            f"{argument} names {name!r}, but the fit has {listed(self.labels, 12)}.{hint}"
        )


def anchored(fit: Fit, law: Law, per: str | None, known: Known) -> tuple[Anchors, Floats]:
    """The anchors, and this law's draws of the coefficients as the anchors mean them."""
    null_space = fit._law.null_space
    is_log = fit.family == "lognormal"
    if is_log and "sd" not in fit.draws:
        raise InputError(
            "Only the items' order matters in these programs, and any power of a lognormal "
            "objective keeps that order. So the ratios of coefficients are not identified."
        )
    draws = pooled(law.coefficients(fit.draws)).copy()
    features = law.axes.get("feature", [])
    others = draws.shape[1] - law.n - len(features)
    anchors = Anchors(per, known, fit.sense, fit.items, features, null_space, others, is_log)
    if anchors.are_items:  # a known value of an item is its average, with its covariates' share
        typical = pooled(law.typical(fit.draws))
        draws[:, : law.n] = np.exp(typical) if is_log else typical
    return anchors, draws


def in_real_units(fit: Fit, per: str | None, known: Known, level: float) -> pd.DataFrame:
    """See `Fit.coefficients`."""
    anchors, draws = anchored(fit, fit._law, per, known)
    real = anchors.apply(draws)
    caveats = [caveat or fit._convergence for caveat in _caveats(fit, anchors)]
    table = described(real, fit._law.labels(fit.items)[: len(caveats)], caveats, level)
    table.insert(2, "median", np.median(real, axis=0))
    table.loc[table["sd"] < 1e-9 * table["median"].abs(), "sd"] = 0.0  # an anchor's is rounding
    return table[: len(fit.items)] if fit.family == "lognormal" else table


def _caveats(fit: Fit, anchors: Anchors) -> list[Caveat]:
    """The fit's caveats as they are beside the anchors."""
    n = len(fit.items)
    rows = anchors.rows
    count = len(anchors.shifts)
    caveats = np.array(fit._caveats[:count], object)
    free, open_, *_ = fit._recession_directions
    directions = np.array([free, open_])[:, :count]
    if anchors.are_items:
        directions[:, :n] = [fit._law.shifts(direction)[0] for direction in directions]
    least = 1e-6 * np.abs(directions).max(axis=1, keepdims=True)
    is_free, moves = np.abs(anchors.relative(directions)) > least
    can_shift = np.linalg.norm(anchors.relative(anchors.shifts.T), axis=0) > 1e-6
    takes_anchors = np.arange(count) < len(anchors.labels)  # unlike the context's rows

    def mark(mask: Bools, caveat: Caveat, over: Caveat = Caveat.NONE) -> None:
        caveats[mask & (caveats == over)] = caveat

    if moves[rows].any():
        one_sided = [anchors.labels[row] for row in rows if caveats[row].is_one_sided]
        fact = f"do not identify {anchors.names}"
        if one_sided:
            fact = f"bound {listed(one_sided)} on one side only"
        note = (
            f"The decisions {fact}, so the scale and every other value are left to the prior. "
            "Choose anchors without a caveat."
        )
        warn(Limit(note))
        return [caveat or Caveat.BY_ITS_ANCHOR for caveat in caveats]
    # The anchors decide which side of a gap is the unknown one.
    is_settled = takes_anchors & ~can_shift
    mark(is_settled & moves & is_free, Caveat.UNIDENTIFIED)
    mark(is_settled & moves, Caveat.ONE_OF_A_SET)
    mark(is_settled & ~moves, Caveat.NONE, Caveat.ONE_OF_A_SET)
    mark(can_shift, Caveat.FROM_AVERAGE if can_shift[:n].all() else Caveat.ALONG_EQUALITY)
    in_equality = np.abs(anchors.shifts).max(axis=1, initial=0.0) > 1e-8
    mark(~takes_anchors & in_equality[fit._law.item_of()[:count]], Caveat.RELATIVE)
    return list(caveats)
