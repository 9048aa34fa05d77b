"""Run chains until their diagnostics pass, or until Ctrl-C."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
from tqdm import tqdm

from siolib.base.arrays import Floats, Seed, streams, whole_number
from siolib.base.compute import one_blas_thread, progress_bar
from siolib.base.errors import InputError
from siolib.base.executors import checked, needs_whole_fits
from siolib.base.fits import Alarm, Caveat, Finding, Limit, warn_of
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.decisions.decisions import Decisions, observations
from siolib.decisions.identification import Identification
from siolib.decisions.noise import ESTIMATE, misfits
from siolib.decisions.observations import Observations
from siolib.decisions.suitability import off_the_vertices, revealing_nothing, warn_if_slow
from siolib.decisions.unseen import require_trade_offs
from siolib.families.family import LINEAR, Draws, Family, Model, Sampler, family_named
from siolib.families.linear import Terms
from siolib.posterior.result import Posterior, assemble
from siolib.posterior.run import Run
from siolib.sampling.diagnostics import Verdict
from siolib.sampling.hidden import NearObservations

GROWTH = 1.3
MOST_STORED, LEAST_STORED = 2500, 300  # draws a chain; the larger they are, the sooner thinned
USUAL_BYTES = 2e8  # of all draws
WARM_UP_SHARE = 0.2  # of each chain, which is dropped
MOVES_PER_CHAIN = 1_500_000_000  # the default cap, a few minutes' work
FAIR_CHANCE = 10_000  # sweeps, towards which a large model gets up to four times that work
LEAST_KEPT = 20  # draws a chain, below which an interrupted fit has nothing to show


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
    """Sample the posterior of the law of the hidden objective, by exact MCMC.

    Args:
        data: Decisions, each at a vertex unless they have `noise` or returns diminish.
        family: "vmf": the objective is von Mises-Fisher, with direction μ and concentration κ,
            and features and context shift κμ. "gaussian": it is normal, with a full covariance,
            and features, context and groups shift its mean. docs/families.md has their priors.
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
        chains: Independent chains, spread over all cores.
        draws: Draws to keep from each chain, after a warm-up. By default the chains
            run until R-hat <= 1.01 and ESS >= 400, and the first fifth is dropped.
        max_sweeps: The cap on each chain when `draws` is None. The default is 1.5e9 / (T n), or
            less for a costlier model. Below 10,000 it is raised towards that, up to four times,
            and it is always from 1,000 to 1,000,000.
        seed: The same seed gives the same draws, on any number of cores and any executor.
        executor: Runs the chains, and is left open. The default is a thread for each core, or
            a process, if the model's sweeps are partly Python and will take over five seconds.
        progress: Show a progress bar on standard error.

    Warns when the chains have not converged, and when the data cannot identify something.
    Ctrl-C returns the draws so far, with a warning and `interrupted` set, once there are enough.
    """
    seen = observations(data)
    chosen = family_named(family or ("vmf" if returns == LINEAR else "gaussian"), returns)
    options: dict[str, Any] = {} if kappa_bounds is None else {"kappa_bounds": kappa_bounds}
    if options and "kappa_bounds" not in chosen.takes:
        raise InputError(
            f"kappa_bounds is for the vmf family: the {chosen.title} one has no kappa."
        )
    executor = checked(executor)
    rngs = streams(seed, whole_number(chains, "chains"))
    if draws is not None:
        draws = whole_number(draws, "draws")
        if max_sweeps is not None:
            raise InputError("Give draws or max_sweeps, not both: draws fixes the length.")
    elif max_sweeps is not None:
        max_sweeps = whole_number(max_sweeps, "max_sweeps")
    warn_if_slow(seen, chains, draws, max_sweeps, chosen.solves)
    chosen.require(seen)
    terms = Terms.of(seen, intercepts, random, signs)
    ignored = _beyond(chosen, seen, terms)
    with one_blas_thread:
        unseen = require_trade_offs(seen)
        account = Identification(seen, unseen, terms.intercepts, is_linear=returns == LINEAR)
        if terms.used:
            options["terms"] = terms.without(account.idle)
        model = chosen.model(seen.without_features(account.idle), account.unseen, **options)
        draw_bytes = 8.0 * chains * model.width
        most = MOST_STORED * max(1, model.steps // 2)
        stored = int(np.clip(USUAL_BYTES // draw_bytes, LEAST_STORED, most))
        if (size := draw_bytes * (draws or stored)) > MOST_DRAW_BYTES:
            raise InputError(f"The draws would take {size / 1e9:.0f} GB. Lower draws= or chains=.")
        doubts = [*off_the_vertices(seen), *model.doubts(account)]
        notes = [*map(Alarm, doubts), *ignored, *model.ignored]
        forced = [finding for finding in revealing_nothing(seen) if finding.note not in seen.notes]
        # Nobody should wait for the chains to hear these.
        early = [] if seen.noise else account.findings(model.law.item_of())
    warn_of([*map(Finding, notes), *forced, *early])

    usual = MOVES_PER_CHAIN // model.work
    cap = max_sweeps or int(np.clip(max(usual, min(4 * usual, FAIR_CHANCE)), 1000, 1_000_000))
    if draws is None:
        advice = f"They stopped at the cap of {cap:,} sweeps; raise max_sweeps (--max-sweeps)."
    else:
        advice = "Ask for more draws, or leave draws=None to run until they do."

    with one_blas_thread:
        run = Run(model, [model.chain(rng) for rng in rngs], executor)
        try:
            with run.started(), progress_bar("Sampling", 0, " sweeps", progress) as bar:
                if draws is None:
                    found, verdict = _until_converged(run, model, account, cap, stored, bar)
                else:
                    run.lengthen(draws + max(200, 150 * model.steps, draws // 4), bar)
                    found, verdict = _diagnosed(model, account, _kept(run, draws))
            interrupted = False
        except KeyboardInterrupt:
            if needs_whole_fits() or _kept(run, draws).shape[1] < LEAST_KEPT:
                raise
            found, verdict = _diagnosed(model, account, _kept(run, draws))
            interrupted, advice = True, "Fit again, and let them finish."
        late: list[Finding] = []
        if seen.noise:
            account, late = _at_true_decisions(account, model, run.first_chain())
        late += model.findings(account, found)
        warn_of(late)
        return assemble(
            seen,
            model.fitted_law(found),
            found,
            about=model.about,
            findings=forced + early + late,
            leeway=account.leeway,
            notes=notes,
            verdict=verdict,
            sweeps=run.sweeps,
            advice=advice,
            interrupted=interrupted,
        )


def _beyond(family: Family, data: Observations, terms: Terms) -> list[str]:
    """Refuse what this family does not model, but for groups, which get a note."""
    if unknown := [option for option in terms.used if option not in family.takes]:
        raise InputError(
            f'The {family.title} family does not take {unknown[0]}=. Use family="gaussian" '
            "(--model gaussian)."
        )
    for what, is_given in (("noise", data.noise), ("covariates", data.covariates.labels)):
        if is_given and what not in family.takes:
            raise InputError(
                f"The decisions have {what}, and the {family.title} family takes none."
            )
    if data.problems.groups is None or "groups" in family.takes:
        return []
    advice = 'family="gaussian" (--model gaussian) gives each an effect.'
    return [f"Groups are not fitted by the {family.title} family. {advice}"]


def _at_true_decisions(
    account: Identification, model: Model, chain: Sampler
) -> tuple[Identification, list[Finding]]:
    """Noise hides the cones, so the account is that of one draw of the true decisions."""
    data, item_of = account.data, model.law.item_of()
    assert isinstance(chain.hidden, NearObservations)
    assert data.measured is not None
    if off_the_vertices(data):  # then the vertices say nothing about what was chosen
        everything = np.ones(len(item_of), dtype=bool)
        note = Limit("So far from the vertices, no coefficient is identified.")
        return account, [Finding(note, everything, Caveat.UNIDENTIFIED, from_data=False)]
    walker = chain.hidden.walker
    account = replace(account, data=Observations.of(data.problems, walker.vertex))
    scale, *rest = account.findings(item_of)
    notes = misfits(data.measured, data.programs.names, walker.vertex, walker.sd)
    return account, [scale, *map(Finding, notes), *rest]


def _until_converged(
    run: Run, model: Model, account: Identification, cap: int, most: int, bar: "tqdm[Any]"
) -> tuple[Draws, Verdict]:
    """Lengthen the chains until they pass or reach the cap, and give the last check's findings.

    They are thinned whenever they hold more than `most` draws each.
    """
    first, cap = min(model.first_check, cap) * model.steps, cap * model.steps
    run.thin_by(-(-first // most))
    run.lengthen(first // run.thin, bar)
    while True:
        found, verdict = _diagnosed(model, account, _kept(run, None))
        bar.set_postfix_str(str(verdict.main), refresh=False)
        # An even total lets thinning keep the spacing regular.
        total = min(2 * int(GROWTH * run.length / 2), cap // run.thin)
        if verdict.passed or total <= run.length:
            return found, verdict
        run.lengthen(total, bar)
        if total > most and total % 2 == 0:
            run.thin_by(2)


def _kept(run: Run, draws: int | None) -> Floats:
    """The rows after the warm-up, and no more than the last `draws` of them."""
    rows = run.rows()
    rows = rows[:, int(WARM_UP_SHARE * rows.shape[1]) :]
    return rows if draws is None else rows[:, -draws:]


def _diagnosed(model: Model, account: Identification, kept: Floats) -> tuple[Draws, Verdict]:
    if model.data.noise == ESTIMATE:
        found = model.draws(kept[..., :-1]) | {"noise": kept[..., -1]}
    else:
        found = model.draws(kept)
    return found, model.law.verdict(found, account)
