"""`fit_posterior`: choose a family and a method, fit, and say what the decisions leave open."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from siolib.base.arrays import Bools, Seed, streams, whole_number
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError
from siolib.base.executors import checked
from siolib.base.fits import Alarm, Caveat, Finding, Limit, warn_of
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.noise import misfits
from siolib.data.null_space import require_trade_offs
from siolib.data.requirements import checked_decisions
from siolib.data.suitability import off_the_vertices, revealing_nothing, warn_if_slow
from siolib.data.weights import counted_rows, repeated, unweighted
from siolib.ep.fit import by_ep
from siolib.fits.mcmc import by_mcmc
from siolib.fits.posterior import Posterior, assemble
from siolib.hidden.objectives import Hidden, NearObservations
from siolib.models.family import Family, family_named
from siolib.models.law import LINEAR
from siolib.models.linear import Terms
from siolib.models.model import Length, Model
from siolib.problems.covariates import Covariates

EP, MCMC = "ep", "mcmc"
FEW_COUNTS = 20_000  # decisions. Up to here, counts are exactly repeated rows, priors and all
EP_SOLVES = 1500  # of each decision, at a guess, if only a solver knows its cone
MOST_FOLDED = 3  # each doubles EP's work
TOO_NOISY = "noise so large that a decision may have been any of many vertices"


def fit_posterior(
    data: Decisions,
    *,
    family: str | None = None,
    method: str | None = None,
    returns: str = "linear",
    kappa_bounds: tuple[float, float] | None = None,
    intercepts: bool = True,
    random: Iterable[str] | None = None,
    signs: Mapping[str, float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    seed: Seed = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Posterior:
    """Sample the posterior of the law of the hidden objective.

    Args:
        data: Decisions, each at a vertex unless they have `noise` or returns diminish.
        family: "gaussian": the objective is normal, with a covariance, and features, context and
            groups shift its mean. "vmf", the paper's model: it is von Mises-Fisher, with direction
            μ and concentration κ, and features and context shift κμ. The default is "gaussian",
            unless `kappa_bounds` is given or there are over 200 items. docs/families.md has more.
        method: "ep" integrates the objectives out by expectation propagation, and corrects its
            bias. "mcmc" samples them, which is exact and far slower. The default is "ep" wherever
            that serves, which is for the Gaussian family. docs/method.md has both.
        returns: "diminishing" lets an item's marginal value fall by q log(1 + x/γ), so decisions
            may lie anywhere in the feasible set. Only for "gaussian"; see docs/diminishing.md.
        kappa_bounds: (low, high) gives κ the paper's uniform prior. The default is log-uniform
            on (0.1, 1000 n). μ is uniform on the sphere. With covariates, the bounds hold at their
            averages. Only for "vmf".
        intercepts: False holds the items' own means at 0, and gives groups no effect on them.
            It suits items that are only slots for offers, which their features describe.
        random: Features whose coefficients vary, together: by group, or else by decision. Only
            for "gaussian".
        signs: Features whose coefficients have a known sign, as in {"price": -1}. If one is
            random, everybody's has that sign. Only for "gaussian".
        chains: Separate sequences of draws, which the diagnostics compare.
        draws: Draws to keep from each chain, after any warm-up. By default the chains
            run until R-hat <= 1.01 and ESS >= 400.
        max_sweeps: The cap on each chain's steps, its warm-up included, when `draws` is None. The
            default allows some minutes of work.
        seed: The same seed gives the same draws, on any number of cores and any executor.
        executor: Takes batches of decisions under "ep", and chains under "mcmc", and is left open.
            The default uses all of this machine's cores.
        progress: Show a progress bar on standard error.

    Warns when the fit has not converged, and when the data cannot identify something.
    Ctrl-C returns the draws so far, with a warning and `interrupted` set, once there are enough.
    """
    seen = counted_rows(checked_decisions(data))
    chosen = _family(seen, family, returns, kappa_bounds is not None)
    options: dict[str, Any] = {} if kappa_bounds is None else {"kappa_bounds": kappa_bounds}
    executor = checked(executor)
    length = _length(chains, draws, max_sweeps)
    rngs = streams(seed, length.chains)
    terms = Terms.of(seen, intercepts, random, signs)
    _require_modelled(chosen, seen, terms)
    if method not in (None, EP, MCMC):
        raise InputError(f"method must be {EP!r} or {MCMC!r}, not {method!r}.")
    obstacle = _why_not_ep(chosen, seen, terms)
    is_fast = method != MCMC and not obstacle
    if not is_fast:
        seen = _for_mcmc(seen, method, obstacle)
    elif seen.groups is not None or seen.noise or seen._sizes.sum() <= FEW_COUNTS:
        seen = repeated(seen)
    warn_if_slow(seen, *((1, None, None, EP_SOLVES) if is_fast else (*length, chosen.solves)))
    chosen.require(seen)

    with one_blas_thread:
        null_space = require_trade_offs(seen)
        account = Identification(seen, null_space, terms.intercepts, is_linear=returns == LINEAR)
        if terms.used:
            options["terms"] = terms.without(account.idle)
        model = chosen.model(_without_features(seen, account.idle), account.null_space, **options)
        doubts = [*off_the_vertices(seen), *model.doubts(account)]
        notes = [*map(Alarm, doubts), *model.ignored]
        forced = [finding for finding in revealing_nothing(seen) if finding.note not in seen.notes]
        # Nobody should wait for the fit to hear these.
        early = [] if seen.noise else account.findings(model.law.item_of())
        warn_of([*map(Finding, notes), *forced, *early])

        outcome = by_ep(model, account, length, rngs, executor, progress) if is_fast else None
        if is_fast and not outcome:
            _for_mcmc(seen, method, TOO_NOISY)
        outcome = outcome or by_mcmc(model, account, length, rngs, executor, progress)

        late: list[Finding] = []
        if seen.noise:
            account, late = _at_true_decisions(account, model, outcome.hidden)
        late += model.findings(account, outcome.draws)
        warn_of(late)
        return assemble(
            seen,
            model.fitted_law(outcome.draws),
            outcome,
            about=model.about,
            findings=forced + early + late,
            recession_directions=account.recession_directions,
            notes=notes,
        )


def _family(data: Decisions, name: str | None, returns: str, has_kappa: bool) -> Family:
    if name is None:
        is_papers = returns == LINEAR and (has_kappa or len(data.items) > MOST_GAUSSIAN_ITEMS)
        name = "vmf" if is_papers else "gaussian"
    family = family_named(name, returns)
    if has_kappa and "kappa_bounds" not in family.takes:
        raise InputError(
            f"kappa_bounds is for the vmf family: the {family.title} one has no kappa."
        )
    return family


def _length(chains: int, draws: int | None, max_sweeps: int | None) -> Length:
    if draws is not None and max_sweeps is not None:
        raise InputError("Give draws or max_sweeps, not both: draws fixes the length.")
    return Length(
        whole_number(chains, "chains"),
        None if draws is None else whole_number(draws, "draws"),
        None if max_sweeps is None else whole_number(max_sweeps, "max_sweeps"),
    )


def _require_modelled(family: Family, data: Decisions, terms: Terms) -> None:
    remedy = 'Use family="gaussian" (--model gaussian)'
    if len(data.items) > MOST_GAUSSIAN_ITEMS:
        remedy = f"The Gaussian family does, for up to {MOST_GAUSSIAN_ITEMS} items, so merge items"
    if unknown := [option for option in terms.used if option not in family.takes]:
        raise InputError(f"The {family.title} family does not take {unknown[0]}=. {remedy}.")
    for what, is_given in (("noise", data.noise), ("covariates", data.covariates.labels)):
        if is_given and what not in family.takes:
            raise InputError(
                f"The decisions have {what}, and the {family.title} family takes none."
            )
    if data.groups is not None and "groups" not in family.takes:
        raise InputError(
            f"The decisions have groups, and the {family.title} family does not model them, so its "
            f"intervals would be too narrow. {remedy}. To treat each decision as a stranger's, set "
            "data.groups = None (--column group=)."
        )


def _why_not_ep(family: Family, data: Decisions, terms: Terms) -> str:
    if EP not in family.takes:
        return f"the {family.title} family"
    if data.noise and data.groups is not None:
        return "noise together with groups"
    if np.count_nonzero(terms.signs[terms.is_random]) > MOST_FOLDED:
        return f"over {MOST_FOLDED} random coefficients with signs"
    return ""


def _for_mcmc(data: Decisions, method: str | None, obstacle: str) -> Decisions:
    """The decisions for the exact sampler, given what keeps EP from serving, if anything does."""
    if method == EP:
        raise InputError(f'method="ep" does not serve {obstacle}. Leave out method= (--method).')
    return unweighted(data, f"MCMC, which is needed for {obstacle}," if obstacle else "MCMC")


def _without_features(data: Decisions, which: Bools) -> Decisions:
    """With these features at zero."""
    if not which.any():
        return data
    features, context = data.covariates
    features = features._replace(values=features.values * ~which)
    return data._replace(covariates=Covariates(features, context))


def _at_true_decisions(
    account: Identification, model: Model, hidden: Hidden | None
) -> tuple[Identification, list[Finding]]:
    """Noise hides the cones, so the account is that of one draw of the true decisions."""
    data, item_of = account.data, model.law.item_of()
    assert isinstance(hidden, NearObservations)
    assert data.measured is not None
    if off_the_vertices(data):  # then the vertices say nothing about what was chosen
        everything = np.ones(len(item_of), dtype=bool)
        note = Limit("So far from the vertices, no coefficient is identified.")
        return account, [Finding(note, everything, Caveat.UNIDENTIFIED, from_data=False)]
    walker = hidden.walker
    account = replace(account, data=data._at(walker.vertex))
    scale, *rest = account.findings(item_of)
    notes = misfits(data.measured, data.problem.names, walker.vertex, walker.sd)
    return account, [scale, *map(Finding, notes), *rest]
