"""What the decisions leave open about μ and κ."""

import numpy as np

from siolib.base.arrays import Bools, Floats
from siolib.base.findings import Caveat, Finding, Limit
from siolib.decisions.identification import are_alike, count_outcomes, has_one_program
from siolib.decisions.observations import Observations
from siolib.families.vmf.parameters import Prior

EDGE = 0.05  # the share of the prior that counts as one of its ends


def of_one_direction(
    data: Observations, unseen: Floats, kappa: Floats | None = None, prior: Prior | None = None
) -> list[Finding]:
    """For the plain model, whose rows are the items and κ."""
    n, outcomes, found = len(data.items), count_outcomes(data), []
    is_kappa, k = np.arange(n + 1) == n, n - len(unseen)
    if len(unseen):
        note = "With part of the objective hidden, kappa is not identified either."
        found.append(Finding(Limit(note), is_kappa, Caveat.UNIDENTIFIED, from_data=False))
    if k == 1:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        found.append(Finding(note, ~is_kappa, Caveat.ONLY_ITS_SIGN, from_data=False))
    if has_one_program(data) and outcomes <= k and not are_alike(data):
        note = (
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {k} unknowns, so the objective is not identified. Vary the constraints."
        )
        found.append(Finding(Limit(note), np.ones(n + 1, dtype=bool), Caveat.UNIDENTIFIED))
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
        found.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
    if np.mean(position < EDGE) > EDGE / 2:
        note = (
            f"kappa is not identified from below: it reaches the bottom of its prior, {prior}. "
            "The objective may vary more than shown, or have no preferred direction."
        )
        found.append(Finding(Limit(note), rows | (not prior.uniform), Caveat.LEFT_TO_THE_PRIOR))
    return found
