"""What a set of decisions cannot tell about the objective."""

from typing import NamedTuple

import numpy as np

from siolib.arrays import Bools, Floats
from siolib.cones import Cone
from siolib.decisions import Decisions
from siolib.errors import InputError
from siolib.names import listed
from siolib.posterior.hidden import Hidden, NearObservations
from siolib.posterior.laws import PROGRAMS_TRIED, Draws, Law, Shifted
from siolib.posterior.misfit import misfits
from siolib.posterior.parameters import Prior
from siolib.posterior.predictors import Predictors
from siolib.unseen import fixed_items, how_to_read, unseen_directions

EDGE = 0.05  # the share of the prior that counts as one of its ends
NEARLY_ALL = 0.98
FAR = 5  # standard deviations


class Finding(NamedTuple):
    """One limit on what was learned. `rows` are the summary's: the items, and then the rest."""

    note: str
    rows: Bools
    caveat: str
    from_data: bool = True  # other decisions could lift it, so it deserves a warning


def findings(
    data: Decisions,
    law: Law,
    draws: Draws | None = None,
    prior: Prior | None = None,
    predictors: Predictors | None = None,
    hidden: Hidden | None = None,
) -> list[Finding]:
    """Everything that a reader of this fit should know is not identified, or does not fit."""
    n, items, unseen = len(data.items), np.array(data.items), law.unseen
    row = np.arange(len(law.labels(data.items)))
    is_kappa, nothing, everything = row == n, row < 0, row >= 0
    # Each item has a row of its own, and then one for each column of context.
    item_of = np.append(row[:n], np.full(len(row) - n * (1 + len(data.context_names)), -1))
    item_of = np.append(item_of, np.tile(row[:n], len(data.context_names)))
    found = [Finding(how_to_read(unseen), nothing, "", from_data=False)]

    def add(note: str, rows: Bools, caveat: str, from_data: bool = True) -> None:
        found.append(Finding(note, rows, caveat, from_data))

    if isinstance(hidden, NearObservations):
        for note in misfits(data, hidden.measured, hidden.vertex, hidden.sd):
            add(note, nothing, "")
        given = data._covariates
        data = Decisions._exact(data.programs, hidden.vertex)  # one draw of the true decisions
        data._covariates = given
    at_lower, at_upper = np.split(data._located.active[:, -2 * n :].all(axis=0), 2)
    fixed = fixed_items(unseen)
    if len(unseen) and not predictors:
        add(
            "With part of the objective hidden, kappa is not identified either.",
            is_kappa,
            "not identified",
            from_data=False,
        )
    better, worse = ("above", "below") if data.programs.sense == "max" else ("below", "above")
    never = (
        "Always at the lower bound" if data.programs.lower[:, at_lower].any() else "Never chosen"
    )
    for mask, fact, caveat in (
        (fixed, "Never free to vary", "not identified"),
        (at_lower & ~fixed, never, f"not identified: bounded only from {better}"),
        (
            at_upper & ~fixed,
            "Always at the upper bound",
            f"not identified: bounded only from {worse}",
        ),
    ):
        if mask.any():
            note = f"{fact}: {listed(items[mask])}. Such a coefficient is {caveat}."
            add(note, np.append(mask, False)[item_of], caveat)

    if predictors and draws and isinstance(law, Shifted):
        found += _of_covariates(data, law, draws, predictors, bool(prior and prior.uniform))
    if n - len(unseen) == 1 and not predictors:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        add(note, ~is_kappa, "not identified: only its sign", from_data=False)
    outcomes = len(np.unique(data._located.active, axis=0))
    if (outcomes == 1 and _one_matrix(data)) or len(np.unique(data.x, axis=0)) == 1:
        fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
        note = f"{fact}, so the objective is not identified beyond a region that explains it."
        add(note, everything, "not identified")
    elif _one_program(data) and outcomes <= n - len(unseen) and not predictors:
        add(
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {n - len(unseen)} unknowns, so the objective is not identified. "
            "Vary the constraints.",
            everything,
            "not identified",
        )

    # An end of the prior matters when the posterior has at least half the prior's mass there.
    position = np.array(0.5)
    if draws and prior and not predictors:
        position = prior.cdf(draws["kappa"])
    elif draws and prior and prior.uniform and isinstance(law, Shifted):
        position, is_kappa = prior.cdf(np.linalg.norm(law.typical(draws), axis=-1)), row < n
    if np.mean(position > 1 - EDGE) > EDGE / 2 and (predictors or not len(unseen)):
        add(
            f"kappa is not identified from above: it reaches the top of its prior, {prior}. "
            "The objective may vary less than shown, or not at all.",
            is_kappa,
            "not identified: limited by the prior",
        )
    if np.mean(position < EDGE) > EDGE / 2:
        add(
            f"kappa is not identified from below: it reaches the bottom of its prior, {prior}. "
            "The objective may vary more than shown, or have no preferred direction.",
            is_kappa if prior and prior.uniform else everything,
            "not identified: limited by the prior",
        )
    if _has_unbounded_program(data):
        add(
            "Some feasible sets are unbounded, so some objectives lead to no decision. The fit "
            "acts as if a distant bound existed, and forecasts report the share that is unbounded.",
            nothing,
            "",
            from_data=False,
        )
    return found


def _of_covariates(
    data: Decisions, law: Shifted, draws: Draws, predictors: Predictors, has_bounds: bool
) -> list[Finding]:
    labels, n, found = np.array(law.labels(data.items)), len(data.items), []
    if (tied := law.rows(predictors.confounded()) > 0).any():
        note = (
            "Not identified apart from each other, as a covariate is constant or repeats others: "
            f"{listed(labels[tied])}. Forecasts hold only where the covariates keep that relation."
        )
        found.append(Finding(note, tied, "not identified"))

    weak = (law.rows(predictors.led_by_the_prior(law.typical(draws), draws)) > 0) & ~tied
    weak[:n] &= not has_bounds
    mean = {name: values.mean(axis=(0, 1), keepdims=True) for name, values in draws.items()}
    law_of = law.of(mean, data.programs, np.arange(n), data._covariates)
    centres = data.programs._sign * np.vstack([law_of(t)[0] for t in range(len(data))])
    limited = "not identified: limited by the prior"
    if centres.any(axis=1).all() and data.explained_by(centres).mean() > NEARLY_ALL:
        note = (
            "The covariates alone explain the decisions, so the coefficients' common size is not "
            "identified from above. The objective may vary less than shown, or not at all."
        )
        found.append(Finding(note, np.ones(len(labels), dtype=bool), limited))
    elif weak.any():
        note = (
            f"The decisions leave these to the prior, on one side or both: {listed(labels[weak])}."
        )
        found.append(Finding(note, weak, limited))

    if np.any(np.abs(predictors.context_means) > FAR * predictors.context_scales):
        note = (
            "The intercepts are for a context of 0, which is far from the data. Centre the context "
            "to make them readable; `direction` and forecasts are not affected."
        )
        found.append(Finding(note, np.zeros(len(labels), dtype=bool), "", from_data=False))
    return found


def caveats(limits: list[Finding], rows: int) -> list[str]:
    """For each row of a summary, the first caveat that applies."""
    return [next((x.caveat for x in limits if x.rows[row]), "") for row in range(rows)]


def require_trade_offs(data: Decisions) -> Floats:
    """The directions that no decision shows, which must not be all of them."""
    unseen = unseen_directions(data)
    if len(unseen) == len(data.items):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    return unseen


def _one_matrix(data: Decisions) -> bool:
    A_ub, _, A_eq, *_ = data.programs._parts
    return bool(np.all(A_ub[0] == A_ub) and np.all(A_eq[0] == A_eq))


def _one_program(data: Decisions) -> bool:
    return all(np.all(part == part[0]) for part in data.programs._parts)


def _has_unbounded_program(data: Decisions) -> bool:
    """A feasible set is bounded when the normals of all its constraints span every direction."""
    if np.isfinite(data.programs.lower).all() and np.isfinite(data.programs.upper).all():
        return False
    tried = 1 if _one_program(data) else min(len(data), PROGRAMS_TRIED)
    for t in np.linspace(0, len(data) - 1, tried, dtype=int):
        one = data.programs._one(t)
        cone = Cone.at(one, np.isfinite(np.concatenate([one.b_ub, one.lower, one.upper])))
        if len(cone.lines) < len(data.items):
            return True
    return False
