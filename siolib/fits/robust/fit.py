"""Fit one objective to decisions of which some are corrupted, and say how far to trust it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from siolib.base.arrays import Bools, Floats, Rng, Seed, generator, read_only, unit
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError, warn
from siolib.base.fits import Account, Alarm, Caveat, Fit, Limit
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space, how_to_read, off_null_space
from siolib.data.requirements import (
    checked_decisions,
    off_vertex_hint,
    require_matched_units,
    require_no_covariates,
)
from siolib.data.suitability import off_the_vertices
from siolib.data.weights import unweighted
from siolib.fits.robust.evidence import FORCED, OFF_VERTEX, Evidence, off_vertex_notes
from siolib.fits.robust.noisy import NoisyFit
from siolib.fits.robust.region import ranges_alone, ranges_together
from siolib.fits.robust.search import FEWEST, best_objective

RANGES = ["lower", "upper", "lower_alone", "upper_alone"]
NOTABLE = 0.1  # the decisions that only a rival explains, as a share of the fit's
CLOSE = 0.8  # the same, as a share of those that only the fit explains


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustFit(Fit):
    """The objective behind most decisions, from `fit_robust` or `load`. Print it to read it.

    Attributes:
        direction: (n,) The objective at unit length, in the problem's own sense.
        explained: (T,) Is each decision the only optimum under `direction`? A row with a count of
            0 has no decision to explain, and is True.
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

    def save(self, path: str | os.PathLike[str]) -> None:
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


def fit_robust(data: Decisions, *, seed: Seed = None) -> RobustFit:
    """Find the objective under which the most decisions are the only optimum.

    The other decisions may be corrupted in any way. Among the objectives that explain the same
    decisions, the result is the one in the middle. The search is a heuristic with no settings.
    With `noise`, a decision is explained when the optimum lies within the noise's reach of it.

    Warns when no objective explains a majority, when a rival comes close, and about decisions that
    are not at a vertex, which count as unexplained.
    """
    seen = checked_decisions(data)
    fit = _fit(unweighted(seen, "fit_robust"), generator(seed))
    rows = np.arange(len(seen))
    unexplained = rows.repeat(seen._sizes)[~fit.explained]
    return replace(fit, explained=read_only(~np.isin(rows, unexplained)))


def _fit(data: Decisions, rng: Rng) -> RobustFit:
    require_no_covariates(data)
    require_matched_units(data)
    evidence = Evidence(len(data.items))
    evidence.add(data)
    kind = np.array(evidence.cone_of)
    if not len(evidence):
        problem = "No decision is at a vertex that had an alternative, so they reveal nothing."
        raise InputError(f"{problem} {off_vertex_hint(data)}" if OFF_VERTEX in kind else problem)
    with one_blas_thread:
        c, rivals = best_objective(rng, evidence)
    null_space = find_null_space(data)
    c, explains, noisy = unit(off_null_space(c, null_space)), evidence.explained, None
    units, _ = evidence.facets().natural
    if data.measured is not None:
        noisy = NoisyFit(rng, data, [c, *rivals], units)
        c, explains = unit(off_null_space(noisy.c, null_space)), noisy.explained
    explained, free = explains(c), kind != FORCED

    problems = [*map(Alarm, off_the_vertices(data)), *off_vertex_notes(data)]
    notes = list(data.notes)
    if 2 * explained[free].sum() <= free.sum():
        note = (
            f"No majority exists: the best objective found explains only {explained[free].sum():,} "
            f"of {counted(free.sum(), 'decision')} that had an alternative. If the objective "
            "varies from one decision to the next, use fit_posterior (--model gaussian)."
        )
        problems.append(Alarm(note))
    rivalries = [_rivalry(explained[free], explains(rival)[free]) for rival in rivals]
    if any(rivalries):
        is_close, _, note = max(filter(None, rivalries))
        if is_close:
            problems.append(Alarm(note))
        else:
            notes.append(note)
    for problem in problems:
        warn(problem)

    if noisy:
        evidence = Evidence(len(c))
        if explained.any():
            evidence.add(noisy.widened(explained))
        notes.append(
            f"With noise of sd {noisy.sd:.2g}, corruption shows only where it moves a decision "
            "further than that. The ranges rest on what single decisions settle, so they are wide "
            "when the noise is large."
        )
    rows = csr_array((0, len(c)))
    if len(evidence):
        facets = evidence.facets()
        rows = facets.essential_rows(facets.explained_in_any_units(c)) * data.problem.sign
    direction = data.problem.sign * c + 0.0
    alone = ranges_alone(rows, direction)
    if (loose := np.isinf(alone).any(axis=0)).any():
        names = listed(np.array(data.items)[loose])
        note = f"Not identified, having no limit on one side even with the rest held: {names}."
        notes.append(Limit(note))
    if evidence.unlisted:
        notes.append("Some cones have too many facets to list, so the ranges may be too wide.")
    if data.groups is not None:
        notes.append("Groups make no difference to this fit.")
    # The best-determined coefficient sets the scale of the others.
    size = np.abs(direction)
    anchor = int(np.lexsort([-size, -size / (alone[1] - alone[0])])[0])
    delta = float(1 - explained[free].mean())
    return RobustFit(
        direction=read_only(direction),
        explained=read_only(explained),
        delta=delta,
        noise=noisy.sd if noisy else None,
        items=data.items,
        sense=data.problem.sense,
        notes=[*problems, *notes, how_to_read(null_space)],
        _heading=(
            f"One objective explains {explained.sum():,} of {counted(len(data), 'decision')}; "
            f"delta is about {delta:.3f}.\nEach decision was taken to {data._describe()}."
        ),
        _anchor=anchor,
        _find_ranges=partial(_ranges, rows, direction, anchor, null_space, units),
    )


def _ranges(rows: csr_array, c: Floats, anchor: int, null_space: Floats, units: Floats) -> Floats:
    scaled = rows.multiply(units).tocsr()
    scaled = scaled.multiply(1 / abs(scaled).sum(axis=1)[:, None]).tocsr()
    together = units * ranges_together(scaled, c / units, anchor, unit(null_space * units))
    together[:, np.bincount(rows.indices, minlength=len(c)) == 0] = [[-np.inf], [np.inf]]
    return np.vstack([together, ranges_alone(rows, c)]) + 0.0


def _rivalry(ours: Bools, theirs: Bools) -> tuple[bool, int, str] | None:
    """Whether a rival comes close, its own decisions, and a note; None if it is not worth one."""
    won, lost = int(np.sum(ours & ~theirs)), int(np.sum(theirs & ~ours))
    # A sign test: is the lead within what chance gives two equal camps?
    is_close = lost >= CLOSE * won or won - lost < 1.645 * (won + lost) ** 0.5
    if lost < min(FEWEST, 0.4 * len(ours)) or not (is_close or lost >= NOTABLE * ours.sum()):
        return None
    note = (
        f"A rival objective {'comes close' if is_close else 'exists'}: where the two differ, it "
        f"explains {counted(lost, 'decision')} against this one's {won:,}. "
        "To see it, fit data[~fit.explained]."
    )
    return is_close, lost, note
