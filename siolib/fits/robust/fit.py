"""Fit one objective to decisions of which some are corrupted, and say how far to trust it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from siolib.base.arrays import Bools, Floats, Ints, Rng, Seed, generator, read_only, unit
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError
from siolib.base.findings import Alarm, Caveat, Finding, Limit
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space, how_to_read, off_null_space
from siolib.data.requirements import (
    checked_decisions,
    off_vertex_hint,
    require_matched_units,
    require_no_covariates,
)
from siolib.data.suitability import require_integrality_stated, require_near_vertices
from siolib.data.weights import unweighted
from siolib.fits.fit import Fit
from siolib.fits.forecast import Forecast
from siolib.fits.robust.evidence import FORCED, OFF_VERTEX, Evidence, off_vertex_notes
from siolib.fits.robust.noisy import NoisyFit
from siolib.fits.robust.region import ranges_alone, ranges_together
from siolib.fits.robust.search import FEWEST, best_objective
from siolib.models.plain import PlainLaw
from siolib.problems.programs import Programs
from siolib.solvers.matrices import scaled

RANGES = ["lower", "upper", "lower_alone", "upper_alone"]
NOTABLE = 0.1  # the decisions that only a rival explains, as a share of the fit's
CLOSE = 0.8  # the same, as a share of those that only the fit explains


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RobustFit(Fit):
    """The objective behind most decisions, from `fit_robust` or `load`. Print it to read it.

    Its `predict` gives each program's optimum under that objective. It has no law of how the
    objective varies, so it refuses what needs probabilities or intervals.

    Attributes
    ----------
    direction : ndarray, shape (n,)
        The objective at unit length, in the problem's own sense.
    explained : ndarray of bool, shape (T,)
        Is each decision the only optimum under `direction`? A row with a count of 0 has no
        decision to explain, and is True.
    delta : float
        The share left unexplained, among decisions that had an alternative. It estimates δ from
        below, since a corrupted objective can happen to make the same decision.
    noise : float or None
        The sd of the noise, as given or estimated. With noise, a decision is explained when the
        optimum lies within the noise's reach of it.
    items : list of str
        The n names.
    sense : {"max", "min"}
    notes : list of str
        What was assumed, what went wrong and what is not identified.

    Examples
    --------
    >>> import siolib as sio
    >>> programs = sio.LinearPrograms.budget([[1, 1], [2, 1], [3, 1], [4, 1]], 1)
    >>> fit = sio.fit_robust(sio.Decisions(programs, programs.solve([2.5, 1])), seed=0)
    >>> fit.delta
    0.0
    """

    explained: Bools
    delta: float
    noise: float | None
    _anchor: int
    _find_ranges: Callable[[], Floats]  # 2n linear programs, so they wait until they are wanted
    _refusal = (
        "This needs a fit from fit_posterior or fit_moments. A robust fit has one objective and "
        "says nothing of how mistakes are made, so it has no probabilities and no intervals. Use "
        "its predict() and the ranges in its summary()."
    )

    @property
    def direction(self) -> Floats:
        """(n,) The objective at unit length."""
        return self.draws["direction"][0, 0]

    def summary(self) -> pd.DataFrame:
        """Each coefficient, and the open ranges in which it keeps the same decisions explained.

        Returns
        -------
        DataFrame
            From `lower` to `upper` the other coefficients may adjust, but for the one that sets
            the scale. From `lower_alone` to `upper_alone` they all stay as they are.

        Examples
        --------
        >>> import siolib as sio
        >>> programs = sio.LinearPrograms.budget([[1, 1], [2, 1], [3, 1], [4, 1]], 1)
        >>> fit = sio.fit_robust(sio.Decisions(programs, programs.solve([2.5, 1])), seed=0)
        >>> ends = fit.summary().loc["x0", ["lower_alone", "upper_alone"]] / fit.direction[1]
        >>> [round(float(end), 6) for end in ends]
        [2.0, 3.0]
        """
        no_floor, no_ceiling = np.isinf(self._ranges[:2])
        cases = {
            Caveat.HELD_FIXED: np.arange(len(self.items)) == self._anchor,
            Caveat.UNIDENTIFIED: no_floor & no_ceiling,
            Caveat.ONLY_FROM_ABOVE: no_floor,
            Caveat.ONLY_FROM_BELOW: no_ceiling,
        }
        columns = {"coefficient": self.direction, **dict(zip(RANGES, self._ranges, strict=True))}
        caveats = np.select(list(cases.values()), list(map(str, cases)), "")
        return pd.DataFrame(columns | {"caveat": caveats}, self.items)

    def predict(self, programs: Programs, *, draws: int = 1, **options: Any) -> Forecast:
        """The optimum of each program under `direction`.

        Parameters
        ----------
        programs : LinearPrograms, SolverPrograms or Decisions
            Named items align by name, and items of the fit may be left out.
        draws : int, default 1
        **options
            As for `Posterior.predict`. There is one objective, so all draws are alike.

        Returns
        -------
        Forecast
            Its `mean` holds the optima, and is NaN where a program is unbounded.

        Examples
        --------
        >>> import siolib as sio
        >>> programs = sio.LinearPrograms.budget([[1, 1], [2, 1], [3, 1], [4, 1]], 1)
        >>> fit = sio.fit_robust(sio.Decisions(programs, programs.solve([2.5, 1])), seed=0)
        >>> fit.predict(sio.LinearPrograms.budget([5, 1], 1)).mean
        array([[0., 1.]])
        """
        return super().predict(programs, draws=draws, **options)

    @cached_property
    def _ranges(self) -> Floats:
        return self._find_ranges()

    def _text(self) -> str:
        return self.summary().to_string(float_format="{:.4g}".format)


def fit_robust(data: Decisions, *, seed: Seed = None) -> RobustFit:
    """Find the objective under which the most decisions are the only optimum.

    The other decisions may be corrupted in any way. Among the objectives that explain the same
    decisions, the result is the one in the middle. The search is a heuristic with no settings.

    Parameters
    ----------
    data : Decisions
        Without covariates or weights. With `noise`, a decision is explained when the optimum lies
        within the noise's reach of it.
    seed : int or Generator, optional
        The same seed gives the same fit.

    Returns
    -------
    RobustFit

    Warns
    -----
    SiolibWarning
        When no objective explains a majority, when a rival comes close, and about decisions that
        are not at a vertex, which count as unexplained.

    Notes
    -----
    A rival comes close when, among the decisions on which the two differ, it has 80 % as many, or a
    sign test cannot part them. Two camps whose objectives nearly agree can end in one fit between
    them. With noise, the summary's ranges rest on what single decisions settle, so they are wide
    when the noise is large.

    Examples
    --------
    >>> import siolib as sio
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> sio.fit_robust(sio.Decisions(choice, [[1, 0]] * 9 + [[0, 1]]), seed=0).explained[-2:]
    array([ True, False])
    """
    given = checked_decisions(data)
    data = unweighted(given, "fit_robust")
    require_no_covariates(data)
    require_integrality_stated(data)
    require_matched_units(data)
    with one_blas_thread:
        return _fit(generator(seed), data, given._sizes)


def _fit(rng: Rng, data: Decisions, counts: Ints) -> RobustFit:
    """`data` repeats each of the user's rows as often as `counts` says."""
    evidence = Evidence()
    evidence.add(data)
    kind = np.array(evidence.cone_of)
    if not len(evidence):
        cause = "No decision is at a vertex that had an alternative, so they reveal nothing."
        raise InputError(f"{cause} {off_vertex_hint(data)}" if OFF_VERTEX in kind else cause)

    c, rivals = best_objective(rng, evidence)
    null_space = find_null_space(data)
    c = unit(off_null_space(c, null_space))
    units, _ = evidence.facets().natural
    noisy = None if data.measured is None else NoisyFit(rng, data, [c, *rivals], units)
    if noisy:
        c = unit(off_null_space(noisy.c, null_space))
    explains = (noisy or evidence).explained
    explained = explains(c)
    is_free = kind != FORCED

    problems = off_vertex_notes(data)
    notes: list[str] = []
    for note in _contest(explained[is_free], [explains(rival)[is_free] for rival in rivals]):
        (problems if isinstance(note, Alarm) else notes).append(note)
    if noisy:
        evidence = Evidence()
        if explained.any():
            require_near_vertices(data._take(np.flatnonzero(explained)))  # corruption may be inside
            evidence.add(noisy.widened(explained))
        notes.append(
            f"With noise of sd {noisy.sd:.2g}, corruption shows only where it moves a decision "
            "further than that. The ranges rest on what single decisions settle, so they are wide "
            "when the noise is large."
        )

    rows = csr_array((0, len(c)))  # the facets of the region that explains the same decisions
    if len(evidence):
        facets = evidence.facets()
        rows = facets.essential_rows(facets.explained_in_any_units(c)) * data.problem.sign
    direction = data.problem.sign * c + 0.0
    lower, upper = ranges_alone(rows, direction)
    is_loose = np.isinf(upper - lower)
    if is_loose.any():
        names = listed(np.array(data.items)[is_loose])
        note = f"Not identified, having no limit on one side even with the rest held: {names}."
        notes.append(Limit(note))
    if evidence.unlisted:
        notes.append("Some cones have too many facets to list, so the ranges may be too wide.")
    if data.groups is not None:
        notes.append("Groups make no difference to this fit.")
    # The best-determined coefficient sets the scale of the others.
    anchor = int(np.lexsort([-np.abs(c), -np.abs(c) / (upper - lower)])[0])
    delta = float(1 - explained[is_free].mean())
    positions = np.arange(len(counts))
    unexplained = positions.repeat(counts)[~explained]
    return RobustFit._of(
        data,
        PlainLaw(null_space),
        {"direction": direction[None, None]},
        None,
        problems,
        list(map(Finding, [*notes, how_to_read(null_space)])),
        f"One objective explains {explained.sum():,} of {data._how_many()}; delta is about "
        f"{delta:.3f}",
        explained=read_only(~np.isin(positions, unexplained)),
        delta=delta,
        noise=noisy.sd if noisy else None,
        _anchor=anchor,
        _find_ranges=partial(_ranges, rows, direction, anchor, null_space, units),
    )


def _ranges(rows: csr_array, c: Floats, anchor: int, null_space: Floats, units: Floats) -> Floats:
    natural = scaled(rows, abs(rows) @ units, units)
    together = units * ranges_together(natural, c / units, anchor, unit(null_space * units))
    together[:, np.bincount(rows.indices, minlength=len(c)) == 0] = [[-np.inf], [np.inf]]
    return np.vstack([together, ranges_alone(rows, c)]) + 0.0


def _contest(ours: Bools, rivals: list[Bools]) -> list[str]:
    """Notes on the majority and on the strongest rival, from the decisions that each explains."""
    notes: list[str] = []
    if ours.mean() <= 0.5:
        note = (
            f"No majority exists: the best objective found explains only {ours.sum():,} of "
            f"{counted(len(ours), 'decision')} that had an alternative. If the objective varies "
            "from one decision to the next, use fit_posterior (--model gaussian)."
        )
        notes.append(Alarm(note))
    notable = []
    for theirs in rivals:
        won = int(np.sum(ours & ~theirs))
        lost = int(np.sum(theirs & ~ours))
        # A sign test: is the lead within what chance gives two equal camps?
        is_close = lost >= CLOSE * won or won - lost < 1.645 * (won + lost) ** 0.5
        if lost >= min(FEWEST, 0.4 * len(ours)) and (is_close or lost >= NOTABLE * ours.sum()):
            notable.append((is_close, lost, won))
    if notable:
        is_close, lost, won = max(notable)
        note = (
            f"A rival objective {'comes close' if is_close else 'exists'}: where the two differ, "
            f"it explains {counted(lost, 'decision')} against this one's {won:,}. "
            "To see it, fit data[~fit.explained]."
        )
        notes.append(Alarm(note) if is_close else note)
    return notes
