"""Run the search until it settles, and give its estimate a covariance and caveats."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import orth
from scipy.special import exprel

from siolib.base.arrays import Floats, Seed, generator, unit, whole_number
from siolib.base.compute import one_blas_thread, progress_bar
from siolib.base.errors import InputError
from siolib.base.findings import Alarm, Caveat, Finding, Limit, warn_of
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.base.names import listed
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import how_to_read, off_null_space
from siolib.data.requirements import checked_decisions
from siolib.data.suitability import require_suited
from siolib.data.weights import unweighted
from siolib.fits.estimate import DRAWS, around
from siolib.fits.moments.matching import SD_RANGE, STEPS, Matching, Stage
from siolib.fits.moments.result import MomentFit
from siolib.models.independent import IndependentLaw, objectives
from siolib.models.law import Draws
from siolib.models.linear import Terms
from siolib.problems.routes import require_acyclic
from siolib.problems.user_solver import UserSolved

MOST_STAGES = 4  # the first only searches
LEAST_BATCH = 40  # decisions a step, among which some must cross a boundary
FEW = 0.3  # decisions that go against a direction, below which it is not identified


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

    It is for solvers too slow, or data too large, for `fit_posterior`. docs/models.md explains it.

    Parameters
    ----------
    data : Decisions
        They need not be at vertices.
    family : {"gaussian", "lognormal"}, default "gaussian"
        "gaussian": each coefficient is its mean plus normal noise, whose sd is one natural unit of
        its item. "lognormal", for coefficients that must be positive: each one's log is its mean
        plus normal noise, whose sd is fitted. Features, context and an effect per item make up the
        mean. On a graph the lognormal family shrinks the effects, by an amount that it fits.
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

    Notes
    -----
    The standard errors include the simulation's own. With groups they are a jackknife's, and the
    intervals use Student's t. With a fitted sd, intervals reach further on the side where it is
    larger, since every coefficient's error grows with it. For rankings and single choices only the
    items' order matters, so the sd is held at 1.

    Free effects could stand in for a feature that is the same in every decision. So a lognormal fit
    to routes, or to over 20 items with such a feature, gives the effects a normal prior. Their
    intervals then hold on average over the items, and not for each.

    A fit that has not converged needs more `solves`, or has the wrong constraints or sense. If the
    lognormal sd runs to its limit, the decisions have no noise, or no positive coefficients give
    them. Where a row is not identified, the draws' standard deviation is held to at most 1 for
    standardised covariates, and the summary's errors are not.

    Examples
    --------
    >>> import siolib as sio
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> data = sio.Decisions(choice, [[1, 0], [0, 1]], items=["tea", "jam"], counts=[150, 50])
    >>> sio.fit_moments(data).direction.round(1)
    array([ 0.7, -0.7])
    """
    data = unweighted(checked_decisions(data), "fit_moments")
    require_suited(data)
    solves = whole_number(solves, "solves")
    if family not in ("gaussian", "lognormal"):
        raise InputError(f"family must be one of 'gaussian', 'lognormal', not {family!r}.")
    if family == "gaussian":
        require_acyclic(data.problem)
    with one_blas_thread, progress_bar("Matching", 2 * STEPS, " steps", progress) as bar:
        search = Matching(
            data, Terms.of(data, intercepts, compact=True), family == "lognormal", generator(seed)
        )
        passes = max(solves // 4, -(-STEPS * LEAST_BATCH // len(data)))
        search.run(passes, bar.update, is_first=True)
        law = _law(search, family)
        is_unbeaten = law.is_log and intercepts and not search.shrinks and search.has_unbeaten_set()
        for stages in range(2, MOST_STAGES + 1):
            bar.total = stages * STEPS
            solution = Solution(search, law, search.run(passes, bar.update), is_unbeaten)
            if solution.converged:
                break
        return solution.fit()


def _law(search: Matching, family: str) -> IndependentLaw:
    """Its null space comes from the search, which needs no cones."""
    if not search.jacobian.any():
        raise InputError(
            f"Every {'positive ' if search.is_log else ''}objective that was tried gave each "
            "program the same decision, so the decisions reveal nothing."
        )
    n = search.data.problem.n
    null_space = np.empty((0, n))
    sizes = search.sizes[:, None]
    if search.is_log:  # only a common factor, and the items that are fixed
        varies = np.asarray(search.varies.any(axis=0))
        fixed = np.diag(~varies)[~varies]
        null_space = np.vstack([varies / varies.sum() ** 0.5, fixed])
    elif search.effects.size:
        curvatures, axes = np.linalg.eigh(search.jacobian[:n, :n])
        null_space = np.linalg.qr(sizes * axes[:, curvatures <= 1e-13 * curvatures[-1]]).Q.T
    features, context = search.data.covariates
    means = search.predictors.feature_means * sizes, search.predictors.context_means
    names = features.names, context.names
    return IndependentLaw(
        null_space, *names, *means, np.empty(0), search.fits_sd, family, search.sizes
    )


class Solution:
    """A stage's estimate, with a sandwich covariance that includes the simulation's own error."""

    def __init__(
        self, search: Matching, law: IndependentLaw, stage: Stage, is_unbeaten: bool
    ) -> None:
        """Where some set of items `is_unbeaten`, no item's effect is identified."""
        self.search = search
        self.law = law
        self.estimate = stage.estimate
        self.intercepts = search.predictors.terms.intercepts
        moments = stage.moments - stage.moments.mean(axis=0)
        by_group, self.df = _by_group(moments, search)
        prior_variances = search.prior * search.temperature
        meat = by_group.T @ by_group + np.diag(prior_variances)
        self.covariance = stage.inverse @ meat @ stage.inverse.T

        # The rest is about the summary's rows. Among them the sd is at first its log.
        covariance = self._rows(self._rows(self.covariance).T)
        self.se = np.sqrt(np.diag(covariance).clip(min=0))
        self.skew = law.fits_sd * covariance[-1] / (self.se + 1e-300)
        self.sd = search.sd(self.estimate)
        self.se[-1] *= self.sd

        # What follows judges the search, so it takes the decisions singly, whatever their groups.
        responses = self._rows(stage.inverse.T)  # to each moment
        from_data = np.sum((moments @ responses) ** 2, axis=0)
        errors = np.sqrt(from_data + prior_variances @ responses**2) + 1e-300
        is_shrunk = (law.item_of() >= 0) & search.shrinks

        # Along a direction that is free or one-sided, no decision goes against the simulations.
        # So the moments vary less than a fraction of one such decision would make them.
        least = np.full(len(meat), FEW * search.temperature**2)
        least[: search.size] /= self.sd**2
        least[search.effects] *= not search.shrinks
        self.is_open = ~is_shrunk & (from_data <= least @ responses**2)
        if law.is_log and not search.shrinks:  # an error of a factor e reaches where all is flat
            self.is_open |= errors > np.linalg.norm(self._rows(np.eye(len(meat))), axis=0)
        self.is_open[: law.n] |= is_unbeaten
        self.is_open[: law.n] &= self.intercepts

        # Some of very many effects are always far out, so they are judged together.
        steps = np.abs(self._rows(stage.last_step[None])[0]) / errors
        together = np.linalg.norm(steps[is_shrunk]) / max(int(is_shrunk.sum()), 1) ** 0.5
        self.distance = float(steps[~self.is_open & ~is_shrunk].max(initial=together))
        self.converged = self.distance <= 1

    def fit(self) -> MomentFit:
        search, law = self.search, self.law
        data = search.data
        # A Gaussian fit's loss recedes along d exactly when every decision is optimal under X_t d,
        # at a vertex or not. So the posterior's account of what is identified holds for it too. It
        # tries objectives with ties, which a user's solver need not handle.
        identification = None
        if not (law.is_log or law.n > MOST_GAUSSIAN_ITEMS or isinstance(data.problem, UserSolved)):
            identification = Identification(data, law.null_space, self.intercepts)
        findings = self._doubts() + self._limits(identification)
        warn_of(findings)

        draws = self._draws()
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
            _skew=self.skew,
            _df=self.df,
            _intercepts=self.intercepts,
        )

    def _draws(self) -> Draws:
        """The estimate, and then draws from Student's t, skewed as the summary's intervals are."""
        search, law = self.search, self.law
        # Where the decisions bound a coefficient on one side, draws would run across that bound.
        # So they then stay within the noise's own size.
        most_sd = 1.0 if self.is_open.any() else np.inf
        errors = around(search.rng, 0 * self.estimate, self.covariance, most_sd)
        errors /= np.sqrt(search.rng.chisquare(self.df, (DRAWS, 1)) / self.df)
        if law.fits_sd:  # every coefficient's error grows with the sd
            errors[..., :-1] *= exprel(errors[..., -1:])
        thetas = self.estimate + errors
        draws = self._coefficients(thetas)
        if law.is_log:
            origin = np.log(search.units) + search.offset
            draws["intercept"] += off_null_space(origin, law.null_space)
        return draws | ({"sd": search.sd(thetas)} if law.fits_sd else {})

    def _coefficients(self, thetas: Floats) -> Draws:
        """A linear map from vectors of the search to the user's units."""
        predictors = replace(self.search.predictors, null_space=self.law.null_space)
        return predictors.in_own_units(thetas[..., : self.search.size], self.law.units)

    def _rows(self, thetas: Floats) -> Floats:
        """The linear map from vectors of the search, (·, size), to the summary's rows."""
        return self.law.rows(self._coefficients(thetas[None]) | {"sd": thetas[None, :, -1]})[0]

    def _doubts(self) -> list[Finding]:
        findings = []
        sd = self.sd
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
        return findings

    def _limits(self, identification: Identification | None) -> list[Finding]:
        """What the cones show not to be identified, and then what else the search does."""
        law = self.law
        item_of = law.item_of()
        is_open = self.is_open
        if identification:
            findings = identification.findings(item_of)
            is_open = is_open & identification.identified(item_of)
        else:
            logs = Limit("Coefficients are of the log objective, whose level is not identified.")
            findings = [
                Finding(logs if law.is_log else how_to_read(law.null_space), from_data=False)
            ]
        if not law.fits_sd:
            order = "Only the items' order matters here. " if law.is_log else ""
            note = f"{order}The noise has sd 1, in each item's natural unit. That sets the scale."
            findings.append(Finding(Limit(note), from_data=False))
        if is_open.any():
            labels = np.array(law.labels(self.search.data.items))
            note = (
                f"Not identified: {listed(labels[is_open])}. They can go far, alone or together, "
                "with no decision against it, as when an item is never chosen, some items never "
                "meet the rest, a covariate repeats others, or one objective explains everything."
            )
            caveat = Caveat.ONE_OF_A_SET if identification else Caveat.UNIDENTIFIED
            findings.append(Finding(Limit(note), is_open, caveat))
        if self.search.shrinks and self.search.effects.size:
            note = (
                "The items' effects are shrunk towards 0, by a prior whose fitted sd is "
                f"{self.search.prior_sds[0]:.2g}. Their intervals hold on average over the items."
            )
            caveat = Caveat.LEFT_TO_THE_PRIOR
            findings.append(Finding(Limit(note), item_of >= 0, caveat, from_data=False))
        return findings


def _by_group(moments: Floats, search: Matching) -> tuple[Floats, float]:
    """Independent sums of the moments, and the degrees of freedom of their squares.

    A group pulls the fit towards itself by its leverage, which its sum must make up for, as in
    a jackknife. Uneven leverages count as fewer groups.
    """
    groups = search.data.groups
    if groups is None or len(set(groups)) == 1:
        groups = np.arange(len(moments))
    basis = orth(np.column_stack([np.ones(len(moments)), search.predictors.constants]))
    by_group = pd.DataFrame(basis).groupby(groups)
    leverages = np.vecdot(by_group.sum().to_numpy(), by_group.mean().to_numpy()).clip(max=0.99)
    sums = pd.DataFrame(moments).groupby(groups).sum().to_numpy()
    df = leverages.sum() ** 2 / np.sum(leverages**2) - leverages.sum()
    return sums / (1 - leverages)[:, None], max(df, 1.0)
