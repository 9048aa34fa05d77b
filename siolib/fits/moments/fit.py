"""Run the search until it settles, and give its estimate a covariance and caveats."""

from dataclasses import replace

import numpy as np
import pandas as pd

from siolib.base.arrays import Bools, Floats, Ints, Seed, generator, unit, whole_number
from siolib.base.compute import one_blas_thread, progress_bar
from siolib.base.errors import InputError
from siolib.base.findings import Alarm, Caveat, Finding, Limit, warn_of
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.base.names import listed
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import fixed_items, how_to_read
from siolib.data.requirements import checked_decisions
from siolib.data.weights import unweighted
from siolib.fits.estimate import around
from siolib.fits.moments.matching import SD_RANGE, Matching, Stage
from siolib.fits.moments.result import MomentFit
from siolib.models.independent import IndependentLaw, objectives
from siolib.models.law import Draws
from siolib.models.linear import Terms
from siolib.problems.routes import require_acyclic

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

    Parameters
    ----------
    data : Decisions
        They need not be at vertices.
    family : {"gaussian", "lognormal"}, default "gaussian"
        "gaussian": each coefficient is its mean plus standard normal noise. "lognormal", for
        coefficients that must be positive: each one's log is its mean plus normal noise, whose sd
        is fitted. Features, context and an effect per item make up the mean. The lognormal family
        shrinks the effects towards 0, by an amount that it fits.
    intercepts : bool, default True
        False leaves out the effect per item.
    solves : int, default 100
        About how many times to solve each decision's program. Few decisions get more, and a fit
        that has not settled takes up to twice as many.
    seed : int or Generator, default 0
        The same seed gives the same fit.
    progress : bool, default True
        Show a progress bar on standard error.

    Returns
    -------
    MomentFit

    Warns
    -----
    SiolibWarning
        When the fit has not converged, and when the data cannot identify something.

    Examples
    --------
    >>> import siolib as sio
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> data = sio.Decisions(choice, [[1, 0], [0, 1]], items=["tea", "jam"], counts=[150, 50])
    >>> sio.fit_moments(data).direction.round(1)
    array([ 0.7, -0.7])
    """
    data = unweighted(checked_decisions(data), "fit_moments")
    solves = whole_number(solves, "solves")
    if family not in ("gaussian", "lognormal"):
        raise InputError(f"family must be one of 'gaussian', 'lognormal', not {family!r}.")
    if family == "gaussian":
        require_acyclic(data.problem)
    with one_blas_thread, progress_bar("Matching", 2 * STEPS, " steps", progress) as bar:
        search = Matching(
            data, Terms.of(data, intercepts, compact=True), family == "lognormal", generator(seed)
        )
        passes = max(solves // (2 * (2 + search.fits_sd)), -(-STEPS * LEAST_BATCH // len(data)))
        search.run(STEPS, passes, bar.update)
        law = _law(search, family)
        for stages in range(2, MOST_STAGES + 1):
            bar.total = stages * STEPS
            solution = Solution(search, law, search.run(STEPS, passes, bar.update))
            if solution.converged:
                break
        return solution.fit()


def _law(search: Matching, family: str) -> IndependentLaw:
    """Its null space comes from the search, which needs no cones."""
    if not search.all_jacobians.any():
        raise InputError(
            f"Every {'positive ' if search.is_log else ''}objective that was tried gave each "
            "program the same decision, so the decisions reveal nothing."
        )
    n = search.data.problem.n
    null_space = np.empty((0, n))
    if search.is_log:  # only a common factor, and the items that are fixed
        varies = np.asarray(search.varies.any(axis=0))
        fixed = np.flatnonzero(~varies)[:, None] == np.arange(n)
        null_space = np.vstack([varies / varies.sum() ** 0.5, fixed])
    elif search.effects.size:
        sizes, axes = np.linalg.eigh(search.all_jacobians[:n, :n])
        null_space = axes.T[sizes <= 1e-13 * sizes[-1]]
    features, context = search.data.covariates
    means = search.predictors.feature_means, search.predictors.context_means
    return IndependentLaw(
        null_space, features.names, context.names, *means, np.empty(0), search.fits_sd, family
    )


class Solution:
    """A stage's estimate, with a sandwich covariance that includes the simulation's own error."""

    def __init__(self, search: Matching, law: IndependentLaw, stage: Stage) -> None:
        self.search = search
        self.law = law
        self.stage = stage
        self.predictors = replace(search.predictors, null_space=law.null_space)
        moments = stage.moments - stage.moments.mean(axis=0)
        self.clusters = _clusters(search.data)
        if self.clusters is not None:
            moments = pd.DataFrame(moments).groupby(self.clusters).sum().to_numpy()
        self.meat = moments.T @ moments

        # The rest is about the summary's rows, with the sd as its log.
        responses = self._rows(stage.inverse.T)  # to each moment
        by_prior = (stage.prior_root @ responses) ** 2
        from_data = np.sum(responses * (self.meat @ responses), axis=0).clip(min=0)
        variances = from_data + by_prior.sum(axis=0)
        self.se = np.sqrt(variances)
        self.is_shrunk = (law.item_of() >= 0) & law.is_log
        # Doubt that a feature inherits from shrunk effects is part of the model, and no caveat.
        by_prior[: search.effects.size * law.is_log, ~self.is_shrunk] = 0
        self.is_from_prior = by_prior.sum(axis=0) >= variances / 2
        # A moment that never changed sign asks for a coefficient without end.
        self.was_above = self._as_rows(search.was_above)
        self.was_below = self._as_rows(search.was_below)

        # Some of very many effects are always far out, so they are judged together.
        steps = np.abs(self._rows(stage.last_step[None])[0]) / np.maximum(self.se, 1e-9)
        shrunk = steps[self.is_shrunk & (self.se > 0)]
        together = np.linalg.norm(shrunk) / max(len(shrunk), 1) ** 0.5
        has_root = (self.was_above == self.was_below) & ~self.is_shrunk
        self.distance = float(steps[has_root].max(initial=together))
        self.converged = self.distance <= 1

    def fit(self) -> MomentFit:
        search, law = self.search, self.law
        data = search.data
        estimate, _, _, inverse, prior_root = self.stage
        intercepts = self.predictors.terms.intercepts
        identification = None
        if _has_cheap_cones(data) and not law.is_log:
            identification = Identification(data, law.null_space, intercepts)
        findings = self._doubts() + self._limits(identification)
        warn_of(findings)

        # Where the decisions bound a coefficient on one side, a normal law would run across that
        # bound. So the draws then stay within the noise's own size.
        is_open = any(finding.caveat and finding.from_data for finding in findings)
        covariance = inverse @ (self.meat + prior_root.T @ prior_root) @ inverse.T
        thetas = around(search.rng, estimate, covariance, 1.0 if is_open else np.inf)
        draws = self._draws(thetas) | ({"sd": search.sd(thetas)} if law.fits_sd else {})
        self.se[-1] *= search.sd(estimate)
        centre = objectives(law.typical(draws)[0, 0], law.is_log)
        return MomentFit._of(
            data,
            replace(law, mean_direction=unit(centre)),
            draws,
            identification,
            [],
            findings,
            f"{law.family.capitalize()} objective from {data._how_many()}, by matching mean "
            "decisions",
            f"{'Converged' if self.converged else 'NOT CONVERGED'} after {search.solves:,} solves: "
            f"the last step was {self.distance:.2f} standard errors.",
            converged=self.converged,
            _se=self.se,
            _intercepts=intercepts,
        )

    def _draws(self, thetas: Floats) -> Draws:
        return self.predictors.in_own_units(thetas[..., : self.search.size])

    def _rows(self, thetas: Floats) -> Floats:
        """The linear map from vectors of the search, (·, size), to the summary's rows."""
        return self.law.rows(self._draws(thetas[None]) | {"sd": thetas[None, :, -1]})[0]

    def _as_rows(self, flags: Bools) -> Bools:
        """A flag for each moment, in the order of the summary's rows."""
        effects = list(flags[self.search.effects])
        first = effects.pop(0) if self.predictors.terms.intercepts else np.zeros(self.law.n, bool)
        _, slopes, sd = np.split(flags, [self.search.effects.size, self.search.size])
        return np.concatenate([first, slopes, *effects, sd])

    def _doubts(self) -> list[Finding]:
        findings = []
        sd = self.search.sd(self.stage.estimate)
        if not self.converged:
            note = (
                f"The fit has not converged: its last step was {self.distance:.2g} standard "
                "errors, and should be at most 1. Raise solves= (--solves). If that does not help, "
                "no objective of this family may give these decisions on average: check the "
                "constraints and the sense."
            )
            findings.append(Finding(Alarm(note)))
        if not 1.5 * SD_RANGE[0] < sd < SD_RANGE[1] / 1.5:
            cause = "show almost no noise" if sd < 1 else "may not come from positive coefficients"
            note = f"The sd of logs ran to {sd:.2g}, near its limit: the decisions {cause}."
            findings.append(Finding(Alarm(note)))
        if self.search.data.groups is not None:
            are_few = self.clusters is None
            note = "The standard errors allow for dependence within a group."
            if are_few:
                note = f"With fewer than {LEAST_GROUPS}, the standard errors ignore them too."
            note = f"Groups have no effects of their own. {note}"
            findings.append(Finding(note, from_data=are_few))
        return findings

    def _limits(self, identification: Identification | None) -> list[Finding]:
        """What the cones show not to be identified, and then what else the search does."""
        law = self.law
        item_of = law.item_of()
        labels = np.array(law.labels(self.search.data.items))
        is_left = np.arange(len(labels)) >= law.n * (not self.predictors.terms.intercepts)
        if identification:
            findings = identification.findings(item_of)
            is_left &= identification.identified(item_of)
        else:
            logs = Limit("Coefficients are of the log objective, whose level is not identified.")
            findings = [
                Finding(logs if law.is_log else how_to_read(law.null_space), from_data=False)
            ]
        if not law.fits_sd:
            order = "Only the items' order matters here. " if law.is_log else ""
            note = f"{order}The noise has sd 1, which sets the scale."
            findings.append(Finding(Limit(note), from_data=False))

        is_free = ~self.is_shrunk
        for caveat, rows, cause in (
            (
                Caveat.UNIDENTIFIED,
                fixed_items(law.null_space)[item_of] & (item_of >= 0),
                "No objective moves these items",
            ),
            (
                Caveat.ONLY_FROM_ABOVE,
                is_free & self.was_below & ~self.was_above,
                "Any lower value would fit as well",
            ),
            (
                Caveat.ONLY_FROM_BELOW,
                is_free & self.was_above & ~self.was_below,
                "Any higher value would fit as well",
            ),
            (
                Caveat.LEFT_TO_THE_PRIOR,
                is_free & self.is_from_prior,
                "The prior settles them, as when a covariate is constant or repeats others, or one "
                "objective explains every decision",
            ),
        ):
            rows = rows & is_left
            is_left &= ~rows
            if rows.any():
                note = f"Not identified: {listed(labels[rows])}. {cause}."
                findings.append(Finding(Limit(note), rows, caveat))
        if law.is_log and self.search.effects.size:
            rows = is_left & self.is_from_prior
            note = (
                "The items' effects are shrunk towards 0, by a prior whose fitted sd is "
                f"{self.search.spreads[0]:.2g}. It settles {rows.sum():,} of them more than the "
                "data do."
            )
            findings.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR, from_data=False))
        return findings


def _clusters(data: Decisions) -> Ints | None:
    if data.groups is None:
        return None
    numbers, groups = pd.factorize(data.groups)
    return numbers if len(groups) >= LEAST_GROUPS else None


def _has_cheap_cones(data: Decisions) -> bool:
    """Are they known exactly and without a solver, among few enough items to list their facets?

    A Gaussian fit's loss recedes along d exactly when every decision is optimal under X_t d, at a
    vertex or not. So the posterior's account of what is identified holds for it too.
    """
    is_small = len(data.items) <= MOST_GAUSSIAN_ITEMS
    return is_small and not data.noise and not data._is_solved
