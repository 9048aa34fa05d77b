"""What the decisions leave open about κ, and about the effects of covariates."""

import numpy as np

from siolib.base.arrays import Bools, Floats
from siolib.base.names import listed
from siolib.decisions.decisions import Decisions
from siolib.decisions.identification import Finding, are_alike, count_outcomes, has_one_program
from siolib.families.law import Draws, Linear, pooled
from siolib.families.predictors import Predictors
from siolib.families.vmf.parameters import Prior
from siolib.posterior.matching import Given

EDGE = 0.05  # the share of the prior that counts as one of its ends
NEARLY_ALL = 0.98
FAR = 5  # standard deviations
LIMITED = "not identified: limited by the prior"


def of_one_direction(
    data: Decisions, unseen: Floats, kappa: Floats | None = None, prior: Prior | None = None
) -> list[Finding]:
    """For the plain model, whose rows are the items and κ."""
    n, outcomes, found = len(data.items), count_outcomes(data), []
    is_kappa, k = np.arange(n + 1) == n, n - len(unseen)
    if len(unseen):
        note = "With part of the objective hidden, kappa is not identified either."
        found.append(Finding(note, is_kappa, "not identified", from_data=False))
    if k == 1:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        found.append(Finding(note, ~is_kappa, "not identified: only its sign", from_data=False))
    if has_one_program(data) and outcomes <= k and not are_alike(data):
        note = (
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {k} unknowns, so the objective is not identified. Vary the constraints."
        )
        found.append(Finding(note, np.ones(n + 1, dtype=bool), "not identified"))
    if kappa is not None and prior:
        found += at_the_priors_ends(kappa, prior, is_kappa, has_top=not len(unseen))
    return found


def at_the_priors_ends(
    kappa: Floats, prior: Prior, rows: Bools, has_top: bool = True
) -> list[Finding]:
    """An end of the prior matters when the posterior has at least half the prior's mass there."""
    position, found = prior.cdf(kappa), []
    if has_top and np.mean(position > 1 - EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from above: it reaches the top of its prior, {prior}. "
            "The objective may vary less than shown, or not at all."
        )
        found.append(Finding(note, rows, LIMITED))
    if np.mean(position < EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from below: it reaches the bottom of its prior, {prior}. "
            "The objective may vary more than shown, or have no preferred direction."
        )
        found.append(Finding(note, rows | (not prior.uniform), LIMITED))
    return found


def of_coefficients(
    data: Decisions, law: Linear, draws: Draws, predictors: Predictors, led_by_the_prior: Draws
) -> list[Finding]:
    """For a law that is linear in covariates. `led_by_the_prior` masks its coefficients."""
    labels, found = np.array(law.labels(data.items)), []

    def marked(masks: Draws) -> Bools:
        rows = law.side_by_side(masks) > 0
        return np.pad(rows, (0, len(labels) - len(rows)))

    if (tied := marked(predictors.confounded())).any():
        note = (
            "Not identified apart from each other, as a covariate is constant or repeats others: "
            f"{listed(labels[tied])}. Forecasts hold only where the covariates keep that relation."
        )
        found.append(Finding(note, tied, "not identified"))

    names = law.axes.keys() & {"feature", "context"}
    mean = {
        name: pooled(draws[name]).mean(axis=0, keepdims=True)
        for name in ("intercept", *(f"{kind}_coef" for kind in names))
    }
    centre = law.centres(mean, Given.of(data))
    centres = data.programs._sign * np.vstack([centre(t) for t in range(len(data))])
    if centres.any(axis=1).all() and data.explained_by(centres).mean() > NEARLY_ALL:
        cause = "The covariates alone explain" if names else "One fixed objective explains"
        note = (
            f"{cause} the decisions, so the coefficients' common size is not identified from "
            "above. The objective may vary less than shown, or not at all."
        )
        found.append(Finding(note, np.ones(len(labels), dtype=bool), LIMITED))
    elif (weak := marked(led_by_the_prior) & ~tied).any():
        note = (
            f"The decisions leave these to the prior, on one side or both: {listed(labels[weak])}."
        )
        found.append(Finding(note, weak, LIMITED))

    if np.any(np.abs(predictors.context_means) > FAR * predictors.context_scales):
        note = (
            "The intercepts are for a context of 0, which is far from the data. Centre the context "
            "to make them readable; `direction` and forecasts are not affected."
        )
        found.append(Finding(note, np.zeros(len(labels), dtype=bool), "", from_data=False))
    return found
