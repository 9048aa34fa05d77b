"""Fit one objective to decisions of which some are corrupted, and say how far to trust it."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Bools, Floats, Seed, generator, read_only, unit
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError, warn
from siolib.base.findings import Alarm, Limit
from siolib.base.names import counted, listed
from siolib.decisions.decisions import Decisions, observations
from siolib.decisions.observations import Observations
from siolib.decisions.unseen import how_to_read, seen_part, unseen_directions
from siolib.programs.vertices import ROUNDING_HINT
from siolib.robust.evidence import FORCED, OFF_VERTEX, Evidence, off_vertex_notes
from siolib.robust.noisy import NoisyFit
from siolib.robust.region import ranges_alone, ranges_together
from siolib.robust.result import RobustFit
from siolib.robust.search import FEWEST, best_objective

NOTABLE = 0.1  # the decisions that only a rival explains, as a share of the fit's
CLOSE = 0.8  # the same, as a share of those that only the fit explains


def fit_robust(data: Decisions, *, seed: Seed = None) -> RobustFit:
    """Find the objective under which the most decisions are the only optimum.

    The other decisions may be corrupted in any way. Among the objectives that explain the same
    decisions, the result is the one in the middle. The search is a heuristic with no settings.
    With `noise`, a decision is explained when the optimum lies within the noise's reach of it.

    Warns when no objective explains a majority, when a rival comes close, and about decisions that
    are not at a vertex, which count as unexplained.
    """
    return _fit(observations(data), generator(seed))


def _fit(data: Observations, rng: np.random.Generator) -> RobustFit:
    data.require_no_covariates()
    evidence = Evidence(len(data.items))
    evidence.add(data)
    kind = np.array(evidence.cone_of)
    if not len(evidence):
        problem = "No decision is at a vertex that had an alternative, so they reveal nothing."
        raise InputError(f"{problem} {ROUNDING_HINT}" if OFF_VERTEX in kind else problem)
    with one_blas_thread:
        c, rivals = best_objective(rng, evidence)
    unseen = unseen_directions(data)
    c, explains, noisy = unit(seen_part(c, unseen)), evidence.explained, None
    units, _ = evidence.facets().natural
    if data.measured is not None:
        noisy = NoisyFit(rng, data, data.measured, [c, *rivals], units)
        c, explains = unit(seen_part(noisy.c, unseen)), noisy.explained
    explained, free = explains(c), kind != FORCED

    problems, notes = off_vertex_notes(data), list(data.notes)
    if 2 * explained[free].sum() <= free.sum():
        note = (
            f"No majority exists: the best objective found explains only {explained[free].sum():,} "
            f"of {counted(free.sum(), 'decision')} that had an alternative. If the objective "
            "varies from one decision to the next, use fit_posterior (--model vmf)."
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
        rows = facets.essential_rows(facets.explained_in_any_units(c)) * data.programs.sign
    direction = data.programs.sign * c + 0.0
    alone = ranges_alone(rows, direction)
    if (loose := np.isinf(alone).any(axis=0)).any():
        names = listed(np.array(data.items)[loose])
        note = f"Not identified, having no limit on one side even with the rest held: {names}."
        notes.append(Limit(note))
    if evidence.unlisted:
        notes.append("Some cones have too many facets to list, so the ranges may be too wide.")
    if data.problems.groups is not None:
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
        sense=data.programs.sense,
        notes=[*problems, *notes, how_to_read(unseen)],
        _heading=(
            f"One objective explains {explained.sum():,} of {counted(len(data), 'decision')}; "
            f"delta is about {delta:.3f}.\nEach decision was taken to {data.describe()}."
        ),
        _anchor=anchor,
        _find_ranges=partial(_ranges, rows, direction, anchor, unseen, units),
    )


def _ranges(rows: csr_array, c: Floats, anchor: int, unseen: Floats, units: Floats) -> Floats:
    scaled = rows.multiply(units).tocsr()
    scaled = scaled.multiply(1 / abs(scaled).sum(axis=1)[:, None]).tocsr()
    together = units * ranges_together(scaled, c / units, anchor, unit(unseen * units))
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
