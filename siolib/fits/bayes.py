"""`fit_posterior`: choose a family and a method, fit, and say what the decisions leave open."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from siolib.base.arrays import Seed, streams, whole_number
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError
from siolib.base.executors import checked
from siolib.base.findings import Alarm, Finding, warn_of
from siolib.base.limits import MOST_GAUSSIAN_ITEMS
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.noise import misfits
from siolib.data.null_space import require_trade_offs
from siolib.data.requirements import checked_decisions
from siolib.data.suitability import (
    require_suited,
    revealing_nothing,
    warn_if_slow,
)
from siolib.data.weights import counted_rows, repeated, unweighted
from siolib.ep.fit import by_ep
from siolib.fits.mcmc import by_mcmc
from siolib.fits.posterior import Posterior
from siolib.hidden.objectives import Hidden, NearObservations
from siolib.models.family import VMF, Family, family_named
from siolib.models.gaussian.model import checked_width
from siolib.models.law import LINEAR
from siolib.models.linear import Terms
from siolib.models.model import Length, Model
from siolib.problems.covariates import Covariates
from siolib.problems.routes import require_acyclic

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
    types: int | str = 1,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    seed: Seed = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Posterior:
    """Sample the posterior of the law of the hidden objective.

    Ctrl-C returns the draws so far, with a warning and `interrupted` set, once there are enough.

    Parameters
    ----------
    data : Decisions
        Each at a vertex, unless they have `noise` or returns diminish.
    family : {"gaussian", "vmf"}, optional
        "gaussian": the objective is normal, with a covariance, and features, context and groups
        shift its mean. "vmf", the paper's model: it is von Mises-Fisher, with direction μ and
        concentration κ, and features and context shift κμ. The default is "gaussian", unless
        `kappa_bounds` is given or there are over 200 items. docs/models.md has more.
    method : {"ep", "mcmc"}, optional
        "ep" integrates the objectives out by expectation propagation, and corrects its bias.
        "mcmc" samples them, which is exact and far slower. The default is "ep" wherever that
        serves, which is for the Gaussian family. docs/method.md has both.
    returns : {"linear", "diminishing"}, default "linear"
        "diminishing" lets an item's marginal value fall by q log(1 + x/γ), so decisions may lie
        anywhere in the feasible set. Only for "gaussian"; see docs/models.md.
    kappa_bounds : (float, float), optional
        Gives κ the paper's uniform prior. The default is log-uniform on (0.1, 1000 n). μ is uniform
        on the sphere. With covariates, the bounds hold at their averages. Only for "vmf".
    intercepts : bool, default True
        False holds the items' own means at 0, and gives groups no effect on them. It suits items
        that are only slots for offers, which their features describe.
    random : list of str, optional
        Features whose coefficients vary, together: by group, or else by decision. Only for
        "gaussian".
    signs : dict, optional
        Features whose coefficients have a known sign, as in {"price": -1}. If one is random,
        everybody's has that sign. Only for "gaussian".
    types : int or "auto", default 1
        The number of types of people (latent classes), up to 12. Each group, or else each decision,
        is of one type, which has its own coefficients. "auto" adds types while they lower the
        Bayesian information criterion (BIC). Only for "gaussian", by "ep".
    chains : int, default 4
        Separate sequences of draws, which the diagnostics compare.
    draws : int, optional
        Draws to keep from each chain, after any warm-up. By default the chains run until
        R-hat <= 1.01 and ESS >= 400.
    max_sweeps : int, optional
        The cap on each chain's steps, its warm-up included, when `draws` is None. The default
        allows some minutes of work.
    seed : int or Generator, optional
        The same seed gives the same draws, on any number of cores and any executor.
    executor : concurrent.futures.Executor, optional
        Takes batches of decisions under "ep", and chains under "mcmc", and is left open. The
        default uses all of this machine's cores.
    progress : bool, default True
        Show a progress bar on standard error.

    Returns
    -------
    Posterior

    Warns
    -----
    SiolibWarning
        When the fit has not converged, and when the data cannot identify something.

    Notes
    -----
    The Gaussian family takes up to 200,000 groups times items. Groups are left out, with a warning,
    if there is only one or none decides twice. Single groups' effects are not checked for
    convergence.

    Whatever lies along an equality that all decisions share is projected out of the means and the
    covariances. Under a fixed sum of x, coefficients and features are therefore differences from
    their average over the items. The features of an item that is not on offer are replaced by their
    means.

    With diminishing returns, `resolution` only decides which constraints are met. An item that is
    seen at fewer than three amounts leaves its q and γ to the prior, and when γ is far above every
    amount only q/γ is well known. An item with no lower bound stays linear. Where nothing limits an
    item, its quantity has a heavy tail, so trust a forecast's interval and not its mean.

    MCMC uses at most one core for each chain. With noise, covariates or the Gaussian family its
    sweeps are partly Python, so a `ProcessPoolExecutor` can be quicker than the default threads. A
    fit inside a trial, or inside the thread pool that it names, ignores its `executor`, so that a
    full pool never waits for itself.

    Examples
    --------
    >>> import siolib as sio
    >>> post = sio.fit_posterior(sio.read_decisions(sio.example("shoppers")), seed=0)
    >>> post.converged, post.items[post.direction.argmin()]
    (True, 'liquorice')
    """
    data = counted_rows(checked_decisions(data))
    require_acyclic(data.problem)
    require_suited(data)
    executor = checked(executor)
    length = _length(chains, draws, max_sweeps)
    rngs = streams(seed, length.chains)
    terms = Terms.of(data, intercepts, random, signs, types)
    options = {} if kappa_bounds is None else {"kappa_bounds": kappa_bounds}
    chosen = _family(data, family, returns, terms, bool(options))
    data, uses_ep = _for_method(data, terms, method, _why_not_ep(chosen, data, terms))
    # The limits come before any work on the cones.
    width = 0 if chosen is VMF else checked_width(data, terms)
    length.require_room(width + len(data.items) * (1 + len(data.context_names)))
    warn_if_slow(data, *((1, None, None, EP_SOLVES) if uses_ep else (*length, chosen.solves)))
    chosen.require(data)

    with one_blas_thread:
        null_space = require_trade_offs(data)
        identification = Identification(data, null_space, terms.intercepts, returns == LINEAR)
        model = _model(chosen, identification, terms, options)
        is_by_size = chosen is VMF and family is None and not options
        if is_by_size and (doubts := model.doubts(identification)):
            raise InputError(f'{doubts[0]} To fit them as they are, name family="vmf".')
        findings = _first_findings(model, identification)
        warn_of(findings)  # nobody should wait for the fit to hear these

        task = model, identification, length, rngs, executor, progress
        outcome = by_ep(*task) if uses_ep else None
        if uses_ep and not outcome:
            _for_method(data, terms, method, TOO_NOISY)  # refuses what only EP can do
        outcome = outcome or by_mcmc(*task)

        late: list[Finding] = []
        if data.noise:
            identification, late = _at_true_decisions(identification, model, outcome.hidden)
        late += model.findings(identification, outcome.draws)
        warn_of(late)
        law = model.fitted_law(outcome.draws)
        return Posterior._of_chains(
            data, law, outcome, identification, findings + late, model.about
        )


def _length(chains: int, draws: int | None, max_sweeps: int | None) -> Length:
    if draws is not None and max_sweeps is not None:
        raise InputError("Give draws or max_sweeps, not both: draws fixes the length.")
    return Length(
        whole_number(chains, "chains"),
        None if draws is None else whole_number(draws, "draws"),
        None if max_sweeps is None else whole_number(max_sweeps, "max_sweeps"),
    )


def _family(
    data: Decisions, name: str | None, returns: str, terms: Terms, has_kappa: bool
) -> Family:
    """The one that was named or else the default, which must model all that was given."""
    is_large = len(data.items) > MOST_GAUSSIAN_ITEMS
    if name is None:
        name = "vmf" if returns == LINEAR and (has_kappa or is_large) else "gaussian"
    family = family_named(name, returns)
    if family is not VMF:
        if has_kappa:
            raise InputError("kappa_bounds is for the vmf family: the Gaussian one has no kappa.")
        return family
    remedy = 'Use family="gaussian" (--model gaussian)'
    if is_large:
        remedy = f"The Gaussian family does, for up to {MOST_GAUSSIAN_ITEMS} items, so merge items"
    if terms.is_random.any() or terms.signs.any():
        option = "random" if terms.is_random.any() else "signs"
        raise InputError(f"The von Mises-Fisher family does not take {option}=. {remedy}.")
    if data.groups is not None:
        raise InputError(
            "The decisions have groups, and the von Mises-Fisher family does not model them, so "
            f"its intervals would be too narrow. {remedy}. To treat each decision as a stranger's, "
            "set data.groups = None (--column group=)."
        )
    return family


def _why_not_ep(family: Family, data: Decisions, terms: Terms) -> str:
    if family is VMF:
        return "the von Mises-Fisher family"
    if data.noise and data.groups is not None:
        return "noise together with groups"
    if np.count_nonzero(terms.signs[terms.is_random]) > MOST_FOLDED:
        return f"over {MOST_FOLDED} random coefficients with signs"
    return ""


def _for_method(
    data: Decisions, terms: Terms, method: str | None, obstacle: str
) -> tuple[Decisions, bool]:
    """The decisions as the method takes them, and whether it is EP, given any `obstacle` to it."""
    if method not in (None, "ep", "mcmc"):
        raise InputError(f"method must be 'ep' or 'mcmc', not {method!r}.")
    if method == "ep" and obstacle:
        raise InputError(f'method="ep" does not serve {obstacle}. Leave out method= (--method).')
    if method == "mcmc" or obstacle:
        who = f"MCMC, which is needed for {obstacle}," if obstacle else "MCMC"
        if terms.types[-1] > 1:
            raise InputError(
                f"{who} does not fit types, and only the default method does. Leave out types= "
                "(--types), or what calls for MCMC."
            )
        return unweighted(data, who), False
    needs_rows = data.groups is not None or data.noise or data._sizes.sum() <= FEW_COUNTS
    return repeated(data) if needs_rows else data, True


def _model(
    family: Family, identification: Identification, terms: Terms, options: dict[str, Any]
) -> Model:
    """The family's model, in which features that change no decision are held at zero."""
    data = identification.data
    idle = identification.idle
    if idle.any():
        features, context = data.covariates
        features = features._replace(values=features.values * ~idle)
        data = data._replace(covariates=Covariates(features, context))
    return family.model(data, identification.null_space, terms=terms.without(idle), **options)


def _first_findings(model: Model, identification: Identification) -> list[Finding]:
    """All that the decisions show without a fit."""
    data = identification.data
    doubts = map(Alarm, model.doubts(identification))
    findings = list(map(Finding, [*doubts, *model.ignored]))
    findings += [finding for finding in revealing_nothing(data) if finding.note not in data.notes]
    return findings if data.noise else findings + identification.findings(model.law.item_of())


def _at_true_decisions(
    identification: Identification, model: Model, hidden: Hidden | None
) -> tuple[Identification, list[Finding]]:
    """Noise hides the cones, so what is identified is judged on one draw of the true decisions."""
    data = identification.data
    item_of = model.law.item_of()
    assert isinstance(hidden, NearObservations)
    assert data.measured is not None
    walker = hidden.walker
    identification = replace(identification, data=data._at(walker.vertex))
    notes = misfits(data.measured, data.problem.names, walker.vertex, walker.sd)
    return identification, [*map(Finding, notes), *identification.findings(item_of)]
