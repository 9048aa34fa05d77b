"""Coefficients in real units. Anchors settle the scale, and the shift that equalities hide."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.linalg

from siolib.base.arrays import Bools, Floats, as_floats, interval_ends
from siolib.base.errors import InputError, recorded, silenced, warn
from siolib.base.fits import Caveat, Fit, Limit
from siolib.base.names import counted, folded, listed, matches
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space, fixed_items
from siolib.fits.fitted import Fitted
from siolib.fits.posterior import Posterior, fitted
from siolib.models.law import pooled
from siolib.problems.forward import sign_of

DOUBT = 0.025  # the share of draws with a scale of the wrong sign that deserves a warning
HOPELESS = 0.75
SLACK = 0.02  # of the anchors' spread: how closely spare anchors need agree


class Table(NamedTuple):
    """Draws of coefficients, whose first n are the items'."""

    values: Floats  # (S, rows)
    labels: list[str]
    n: int
    features: tuple[str, ...]

    def row(self, name: Any, argument: str) -> int:
        """Where an item or a feature stands. Its exact name comes first."""
        count = self.n + len(self.features)
        (label,), (feature,) = (
            matches([str(name)], x) for x in (self.labels[:count], self.features)
        )
        if label is not None and label < self.n and feature is not None:
            exact = self.labels[label] == name, self.features[feature] == name
            if exact[0] == exact[1]:
                raise InputError(
                    f"{argument} names {name!r}, which is both an item and a feature. Rename "
                    f"the item, or write 'feature_{name}' for the feature."
                )
            label = label if exact[0] else None
        if label is not None:
            return label
        if feature is not None:
            return self.n + feature
        hint = ""
        if folded(str(name)) == "price" and not self.features:
            hint = (
                " A price that is a budget row has no coefficient. Name an item for rates of "
                "exchange, or give known= its value in money."
            )
        raise InputError(
            f"{argument} names {name!r}, but the fit has {listed(self.labels[:count], 12)}.{hint}"
        )


def in_real_units(fit: Fitted, caveats: list[Caveat], units: "Units", level: float) -> pd.DataFrame:
    """See `Posterior.coefficients`."""
    ends, law, n = interval_ends(level), fit.law, len(fit.items)
    values = pooled(law.coefficients(fit.draws)).copy()
    labels = law.labels(fit.items)[: values.shape[-1]]
    table = Table(values, labels, n, tuple(law.axes.get("feature", ())))
    anchors, caveats = _anchors(table, units, fit.sense), caveats[: len(labels)]
    probes = np.array([fit.recession_directions.free, fit.recession_directions.open])
    if max(anchors) < n:  # a known value of an item is its average, with its covariates' share
        table.values[:, :n] = pooled(law.typical(fit.draws))
        probes[:, :n] = [law.shifts(probe)[0] for probe in probes]
    real, is_open = _anchored(table, law.null_space, anchors)

    (is_free, _), (moves, moves_scale) = (_moves(table, law.null_space, anchors, x) for x in probes)
    if moves_scale:
        one_sided = [labels[r] for r in anchors if caveats[r].is_one_sided]
        fact = f"bound {listed(one_sided)} on one side only"
        if not one_sided:
            fact = f"do not identify {listed(labels[r] for r in anchors)}"
        note = (
            f"The decisions {fact}, so the scale and every other value are left to the prior. "
            "Choose anchors without a caveat."
        )
        warn(Limit(note))
        caveats = [caveat or Caveat.BY_ITS_ANCHOR for caveat in caveats]
    elif probes.any():  # the anchors decide which side of a gap is the unknown one
        for r in np.flatnonzero(~is_open[: n + len(table.features)]).tolist():
            if moves[r] and not caveats[r]:
                caveats[r] = Caveat.UNIDENTIFIED if is_free[r] else Caveat.ONE_OF_A_SET
            elif not moves[r] and caveats[r] is Caveat.ONE_OF_A_SET:
                caveats[r] = Caveat.NONE
    shifted = Caveat.FROM_AVERAGE if is_open[:n].all() else Caveat.ALONG_EQUALITY
    caveats = [shifted if is_open[r] and not own else own for r, own in enumerate(caveats)]
    for r in range(n + len(table.features), len(labels)):  # the context's, which take no anchor
        if np.abs(law.null_space[:, law.item_of()[r]]).max(initial=0.0) > 1e-8:
            caveats[r] = caveats[r] or Caveat.RELATIVE
    lower, median, upper = np.quantile(real, [ends[0], 0.5, ends[1]], axis=0)
    columns = {"mean": real.mean(axis=0), "sd": real.std(axis=0), "median": median}
    columns |= {"lower": lower, "upper": upper, "caveat": list(map(str, caveats))}
    return pd.DataFrame(columns, index=labels)


def _moves(
    table: Table, null_space: Floats, anchors: dict[int, float], direction: Floats
) -> tuple[Bools, bool]:
    """Which rows this direction changes in real units, and whether it changes their scale."""
    shifts, rows = np.pad(null_space.T, ((0, len(direction) - table.n), (0, 0))), list(anchors)
    solve = np.linalg.pinv(shifts[rows], 1e-8) if shifts[rows].any() else shifts[rows].T
    moves = np.abs(direction - shifts @ solve @ direction[rows]) > 1e-6 * np.abs(direction).max()
    return moves, bool(moves[rows].any())


def _anchors(table: Table, units: "Units", sense: str) -> dict[int, float]:
    """The rows whose real values are given."""
    per, known = units
    if known is not None and not isinstance(known, Mapping | pd.Series):
        raise InputError(f"known must map names to values, as in {{'tea': 2.5}}, not {known!r}.")
    pairs = [] if known is None else [(table.row(k, "known"), v) for k, v in known.items()]
    if per is not None:
        row = table.row(per, "per")
        pairs.append((row, 1.0 if row < table.n else -sign_of(sense)))
    if not pairs:
        raise InputError(
            "Decisions do not show the objective's scale, so real units need an anchor: per= a "
            "feature such as the price, or known= the values of some items. summary() has the "
            "coefficients on the fit's own scale."
        )
    anchors: dict[int, float] = {}
    for row, given in pairs:
        value = as_floats(given, f"The known value of {table.labels[row]!r}")
        if value.ndim or not np.isfinite(value):
            raise InputError(
                f"The known value of {table.labels[row]!r} is {given!r}, not a number."
            )
        if anchors.setdefault(row, float(value)) != value:
            raise InputError(f"{table.labels[row]!r} is given two different values.")
    return anchors


def _anchored(table: Table, null_space: Floats, anchors: dict[int, float]) -> tuple[Floats, Bools]:
    """Each draw as scale * values + shifts @ amounts, and the rows whose shift is still open."""
    shifts = np.pad(null_space.T, ((0, len(table.labels) - table.n), (0, 0)))  # (rows, unseen)
    fixed = fixed_items(null_space)
    is_held = (np.count_nonzero(table.values, axis=0) == 0) & (len(table.values) > 1)
    rows, wanted = list(anchors), np.array(list(anchors.values()))
    names = listed(table.labels[r] for r in rows)
    if unfit := [table.labels[r] for r in rows if (r < table.n and fixed[r]) or is_held[r]]:
        raise InputError(f"{listed(unfit)} was never free to vary, so it cannot be an anchor.")
    # Only the combinations of anchors that no shift changes can set the scale.
    gaps = (
        scipy.linalg.null_space(shifts[rows].T, 1e-8) if shifts[rows].any() else np.eye(len(rows))
    )
    found, target = table.values[:, rows] @ gaps, wanted @ gaps
    if not np.linalg.norm(target) > 1e-9 * np.abs(wanted).max():
        spare = [x for r, x in enumerate(table.labels[: table.n]) if r not in rows and not fixed[r]]
        cause = (
            "All decisions share an equality, so they show only differences between items"
            if shifts[rows].any()
            else "A value of 0 is the same on every scale"
        )
        raise InputError(
            f"{cause}, and {names} cannot set the scale. Another anchor is needed: give known= "
            f"(--known) a different value for one of {listed(spare)}."
        )
    # The draws are the noisy side, so they are regressed on the anchors.
    slope = found @ target / (target @ target)
    if (wrong := np.mean(slope <= 0)) > HOPELESS:
        raise InputError(
            f"The decisions contradict the values given for {names}: {wrong:.0%} of the draws have "
            "the opposite sign or order. Check the sense, and that per= is something paid."
        )
    if wrong > DOUBT:
        warn(
            f"The decisions hardly fix the scale through {names}: {wrong:.0%} of the draws have "
            "the opposite sign or order, so the values have no finite bounds at that level. "
            "Choose anchors that lie further apart."
        )
    scaled = table.values / slope[:, None]
    solve = np.linalg.pinv(shifts[rows], 1e-8) if shifts[rows].any() else shifts[rows].T
    real = scaled + (wanted - scaled[:, rows]) @ solve.T @ shifts.T
    low, high = np.quantile(real[:, rows] - wanted, [0.005, 0.995], axis=0)
    if count := np.count_nonzero(np.maximum(low, -high) > SLACK * np.linalg.norm(target)):
        warn(
            f"No one scale fits all of {names}: {counted(count, 'anchor')} lie outside their 99 % "
            "intervals. The table shows the least-squares compromise."
        )
    return real, np.linalg.norm(shifts - shifts @ solve @ shifts[rows], axis=1) > 1e-6


def varies_per(post: Posterior, per: str | None) -> bool:
    """Do people differ in what they would pay, in units of this feature?"""
    axes = fitted(post).law.axes
    is_feature = per is not None and matches([per], post.items) == [None]
    return is_feature and "random" in axes and len(axes["feature"]) > 1


def spread_of_tastes(fit: Fit, real: "RealUnits | None") -> tuple[str, pd.DataFrame] | None:
    """For front ends: a caption and the table of a fit with random coefficients."""
    if not (isinstance(fit, Posterior) and "random" in fitted(fit).law.axes):
        return None
    if real and real.tastes is not None:
        return "Willingness to pay over people, each in their own value of money.", real.tastes
    with silenced():  # the fit's notes say what is not identified
        return "The random coefficients over people, on the model's scale.", fit.tastes()


class RealUnits(NamedTuple):
    meaning: str
    table: pd.DataFrame
    notes: list[str]
    problem: str = ""  # why there is no table
    tastes: pd.DataFrame | None = None  # willingness to pay over people, where that varies


class Units(NamedTuple):
    """A request for real units: checked before a fit, and answered without ever losing it."""

    per: str | None
    known: Mapping[str, float] | None

    @property
    def are_wanted(self) -> bool:
        return self.per is not None or self.known is not None

    def check(self, data: Decisions, has_draws: bool) -> None:
        if not self.are_wanted:
            return
        if not has_draws:
            raise InputError("Real units (--per, --known) need the model vmf or gaussian.")
        # Draws that equal the anchors can fail only by their names, or for lack of an anchor.
        features = data.covariates.features.names
        labels = [*data.items, *(f"feature_{name}" for name in features)]
        table = Table(np.zeros((1, len(labels))), labels, len(data.items), features)
        anchors = _anchors(table, self, data.problem.sense)
        table.values[0, list(anchors)] = list(anchors.values())
        _anchored(table, find_null_space(data), anchors)

    def of(self, fit: Fit) -> RealUnits | None:
        if not (self.are_wanted and isinstance(fit, Posterior)):
            return None
        try:
            with recorded() as notes:
                table = fit.coefficients(per=self.per, known=self.known)
                tastes = fit.tastes(per=self.per) if varies_per(fit, self.per) else None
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
        return RealUnits(meaning, table, notes, tastes=tastes)
