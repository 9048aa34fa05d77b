"""Run the search until it settles, and give its estimate standard errors and caveats."""

import numpy as np
import pandas as pd

from siolib.base.arrays import Bools, Floats, Ints, Seed, generator, read_only, whole_number
from siolib.base.compute import one_blas_thread, progress_bar
from siolib.base.errors import InputError
from siolib.base.fits import Alarm, Caveat, Finding, Limit, caveats, warn_of
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.null_space import fixed_items, how_to_read
from siolib.data.requirements import checked_decisions
from siolib.data.weights import unweighted
from siolib.fits.moments.design import Design
from siolib.fits.moments.matching import SD_RANGE, Matching, Stage
from siolib.fits.moments.result import FAMILIES, MomentFit, labels_of

STEPS = 25  # of each stage
MOST_STAGES = 4  # the first only searches
LEAST_BATCH = 40  # decisions a step, among which some must cross a boundary
LEAST_GROUPS = 30  # for standard errors that allow for dependence within one


def fit_moments(
    data: Decisions,
    *,
    family: str = "gaussian",
    intercepts: bool = True,
    solves: int = 100,
    seed: Seed = 0,
    progress: bool = True,
) -> MomentFit:
    """Fit the law of the objective, so that simulated decisions match the real ones on average.

    It is for solvers too slow, or data too large, for `fit_posterior`. docs/moments.md explains it.

    Args:
        data: Decisions. They need not be at vertices.
        family: "gaussian": each coefficient is its mean plus standard normal noise. "lognormal",
            for coefficients that must be positive: each one's log is its mean plus normal noise,
            whose sd is fitted. Features, context and an effect per item make up the mean. The
            lognormal family shrinks the effects towards 0, by an amount that it fits.
        intercepts: False leaves out the effect per item.
        solves: About how many times to solve each decision's program. Few decisions get more,
            and a fit that has not settled takes up to twice as many.
        seed: The same seed gives the same fit.
        progress: Show a progress bar on standard error.

    Warns when the fit has not converged, and when the data cannot identify something.
    """
    seen, solves = (
        unweighted(checked_decisions(data), "fit_moments"),
        whole_number(solves, "solves"),
    )
    if family not in FAMILIES:
        raise InputError(f"family must be one of {listed(FAMILIES)}, not {family!r}.")
    if not isinstance(intercepts, bool | np.bool_):
        raise InputError(f"intercepts must be True or False, not {intercepts!r}.")
    if not intercepts and not seen.covariates.labels:
        raise InputError(
            "With intercepts=False and no features or context, nothing is left to fit."
        )
    design = Design(seen, bool(intercepts), family == "lognormal")
    with one_blas_thread, progress_bar("Matching", 2 * STEPS, " steps", progress) as bar:
        search = Matching(seen, design, generator(seed))
        passes = max(solves // (2 * (2 + search.fits_sd)), -(-STEPS * LEAST_BATCH // len(seen)))
        search.run(STEPS, passes, bar.update)
        null_space = _unseen(search)
        for stages in range(2, MOST_STAGES + 1):
            bar.total = stages * STEPS
            stage = search.run(STEPS, passes, bar.update)
            errors = _Errors(search, stage, null_space)
            if errors.distance <= 1:
                break
    return _assemble(search, stage, errors, null_space, family)


def _unseen(search: Matching) -> Floats:
    """An orthonormal basis of the changes to the items' effects that alter no decision."""
    design = search.design
    if not search.has_crossed:
        raise InputError(
            f"Every {'positive ' if design.is_log else ''}objective that was tried gave each "
            "program the same decision, so the decisions reveal nothing."
        )
    if design.is_log:  # only a common factor, and the items that are fixed
        varies = np.asarray(design.varies.any(axis=0))
        fixed = np.equal.outer(np.flatnonzero(~varies), np.arange(len(varies)))
        return np.vstack([varies / np.sqrt(varies.sum()), fixed])
    if not len(design.blocks):
        return np.empty((0, search.data.problem.n))
    sizes, axes = np.linalg.eigh(search.all_slopes[np.ix_(design.blocks[0], design.blocks[0])])
    return axes.T[sizes <= 1e-13 * sizes[-1]]


class _Errors:
    """Sandwich standard errors of a summary's rows. They include the simulation's own error."""

    def __init__(self, search: Matching, stage: Stage, null_space: Floats) -> None:
        design, moments, groups = search.design, stage.moments, _clusters(search.data)
        moments = moments - moments.mean(axis=0)
        if groups is not None:
            moments = pd.DataFrame(moments).groupby(groups).sum().to_numpy()
        answers = design.in_own_units(stage.inverse.T, null_space)  # of the rows, to each moment
        from_data = np.sum(answers * (moments.T @ moments @ answers), axis=0)
        by_prior = (stage.prior_root @ answers) ** 2
        from_prior = by_prior.sum(axis=0)
        self.se = np.sqrt(np.maximum(from_data, 0) + from_prior)
        self.is_shrunk = np.isin(np.arange(len(self.se)), design.blocks) & design.is_log
        # Doubt that a feature inherits from shrunk effects is part of the model, and no caveat.
        from_wide_prior = by_prior[~self.is_shrunk].sum(axis=0)
        self.is_from_prior = np.where(self.is_shrunk, from_prior, from_wide_prior) > self.se**2 / 2

        # Some of very many effects are always far out, so they are judged together.
        steps = np.abs(design.in_own_units(stage.last_step, null_space)) / np.maximum(self.se, 1e-9)
        together = np.sqrt(np.sum(steps[self.is_shrunk] ** 2) / max(self.is_shrunk.sum(), 1))
        has_root = (search.was_above == search.was_below) & ~self.is_shrunk
        self.distance = float(steps[has_root].max(initial=together))


def _clusters(data: Decisions) -> Ints | None:
    if data.groups is None:
        return None
    numbers, groups = pd.factorize(data.groups)
    return numbers if len(groups) >= LEAST_GROUPS else None


def _assemble(
    search: Matching, stage: Stage, errors: _Errors, null_space: Floats, family: str
) -> MomentFit:
    data, design, sd = search.data, search.design, search.sd(stage.estimate)
    names = data.covariates.features.names, data.covariates.context.names
    labels = labels_of(data.items, *names, design.intercepts, search.fits_sd)
    estimate = design.in_own_units(stage.estimate, null_space)
    if search.fits_sd:
        estimate[-1], errors.se[-1] = sd, sd * errors.se[-1]
    findings = [*_doubts(search, errors, sd), *_limits(search, errors, null_space, labels)]
    warn_of(findings)

    converged = errors.distance <= 1
    heading = (
        f"{family.capitalize()} objective from {counted(len(data), 'decision')}, by matching mean "
        f"decisions.\nEach decision was taken to {data._describe()}.\n"
        f"{'Converged' if converged else 'NOT CONVERGED'} after {search.solves:,} solves: the last "
        f"step was {errors.distance:.2f} standard errors."
    )
    centre = design.typical(stage.estimate, null_space)
    return MomentFit(
        family=family,
        items=data.items,
        sense=data.problem.sense,
        direction=read_only(centre),
        converged=converged,
        notes=[*data.notes, *(finding.note for finding in findings)],
        _estimate=estimate,
        _se=errors.se,
        _caveats=caveats(findings, len(labels)),
        _features=list(names[0]),
        _context=list(names[1]),
        _intercepts=design.intercepts,
        _fits_sd=search.fits_sd,
        _named=data.problem.names.items is not None,
        _heading=heading,
    )


def _doubts(search: Matching, errors: _Errors, sd: float) -> list[Finding]:
    notes: list[str] = []
    if not errors.distance <= 1:
        notes.append(
            f"The fit has not converged: its last step was {errors.distance:.2g} standard errors, "
            "and should be at most 1. Raise solves=. If that does not help, no objective of this "
            "family may give these decisions on average: check the constraints and the sense."
        )
    if search.fits_sd and not 1.5 * SD_RANGE[0] < sd < SD_RANGE[1] / 1.5:
        cause = "show almost no noise" if sd < 1 else "may not come from positive coefficients"
        notes.append(f"The sd of logs ran to {sd:.2g}, near its limit: the decisions {cause}.")
    found = [Finding(Alarm(note)) for note in notes]
    if search.data.groups is not None:
        is_few = _clusters(search.data) is None
        effect = "The standard errors allow for dependence within a group."
        if is_few:
            effect = f"With fewer than {LEAST_GROUPS}, the standard errors ignore them too."
        found.append(Finding(f"Groups have no effects of their own. {effect}", from_data=is_few))
    return found


def _limits(
    search: Matching, errors: _Errors, null_space: Floats, labels: list[str]
) -> list[Finding]:
    design, is_free = search.design, ~errors.is_shrunk
    is_fixed = np.zeros(len(labels), bool)
    is_fixed[design.blocks] = fixed_items(null_space)
    # A moment that never changed sign asks for a coefficient without end.
    above, below = search.was_above, search.was_below
    causes: dict[Caveat, tuple[Bools, str]] = {
        Caveat.UNIDENTIFIED: (is_fixed, "No objective moves these items"),
        Caveat.ONLY_FROM_ABOVE: (is_free & below & ~above, "Any lower value would fit as well"),
        Caveat.ONLY_FROM_BELOW: (is_free & above & ~below, "Any higher value would fit as well"),
        Caveat.LEFT_TO_THE_PRIOR: (
            is_free & errors.is_from_prior,
            "The prior settles them, as when a covariate is constant or repeats others, or one "
            "objective explains every decision",
        ),
    }
    found, named = [], np.zeros(len(labels), bool)
    for caveat, (rows, cause) in causes.items():
        if (rows := rows & ~named).any():
            note = f"Not identified: {listed(np.array(labels)[rows].tolist())}. {cause}."
            found.append(Finding(Limit(note), rows, caveat))
            named |= rows
    if errors.is_shrunk.any():
        rows = errors.is_shrunk & errors.is_from_prior
        note = (
            f"The items' effects are shrunk towards 0, by a prior whose fitted sd is "
            f"{search.spreads[0]:.2g}. It settles {rows.sum():,} of them more than the data do."
        )
        found.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR, from_data=False))
    scale = "The noise has sd 1, which sets the scale."
    if design.is_log:
        logs = "Coefficients are of the log objective, whose level is not identified."
        reading = logs if search.fits_sd else f"{logs} Only the items' order matters here. {scale}"
    else:
        reading = f"{how_to_read(null_space)} {scale}"
    return [*found, Finding(Limit(reading), from_data=False)]
