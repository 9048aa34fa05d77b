"""What a set of decisions cannot tell about the objective."""

from typing import NamedTuple

import numpy as np

from siolib import vmf
from siolib.arrays import Bools, Floats, unit
from siolib.cones import Cone
from siolib.decisions import Decisions
from siolib.names import listed
from siolib.posterior.parameters import Prior
from siolib.unseen import fixed_items, how_to_read, seen_part

EDGE = 0.05  # the share of the prior that counts as one of its ends
PROGRAMS_TRIED = 50


class Finding(NamedTuple):
    """One limit on what was learned. `rows` are the summary's: the items, then κ."""

    note: str
    rows: Bools
    caveat: str
    from_data: bool = True  # other decisions could lift it, so it deserves a warning


def reported(mu: Floats, kappa: Floats, unseen: Floats) -> Floats:
    """(chain, draw, n + 1): the rows of the summary."""
    direction = np.round(unit(seen_part(mu, unseen)), 12) if len(unseen) else mu
    return np.dstack([direction, kappa])


def monitored(mu: Floats, kappa: Floats, unseen: Floats) -> Floats:
    """The identified quantities, on which chains are diagnosed and stopped."""
    rows = reported(mu, kappa, unseen)
    if not len(unseen):
        return rows
    # κ trades off against the unseen part of μ. The seen part's signal-to-noise ratio does not.
    n = mu.shape[-1]
    precision = kappa * vmf.mean_lengths(n, kappa) + n - 1
    rows[..., -1] = kappa * np.linalg.norm(seen_part(mu, unseen), axis=-1) / np.sqrt(precision)
    return rows[..., np.ptp(rows, axis=(0, 1)) > 0]


def findings(data: Decisions, kappa: Floats, prior: Prior, unseen: Floats) -> list[Finding]:
    """Everything that a reader of this fit should know is not identified."""
    n, items = len(data.items), np.array(data.items)
    is_kappa = np.arange(n + 1) == n
    nothing, everything = np.zeros(n + 1, dtype=bool), np.ones(n + 1, dtype=bool)
    found = [Finding(how_to_read(unseen), nothing, "", from_data=False)]

    def add(note: str, rows: Bools, caveat: str, from_data: bool = True) -> None:
        found.append(Finding(note, rows, caveat, from_data))

    at_lower, at_upper = np.split(data._located.active[:, -2 * n :].all(axis=0), 2)
    fixed = fixed_items(unseen)
    if len(unseen):
        add(
            "With part of the objective hidden, kappa is not identified either. Convergence is "
            "judged on the rest.",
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
            add(note, np.append(mask, False), caveat)

    if n - len(unseen) == 1:
        note = "Only one trade-off is open, so the coefficients give just its sign; see a forecast."
        add(note, ~is_kappa, "not identified: only its sign", from_data=False)
    outcomes = len(np.unique(data._located.active, axis=0))
    if (outcomes == 1 and _one_matrix(data)) or len(np.unique(data.x, axis=0)) == 1:
        fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
        note = f"{fact}, so the objective is not identified beyond a region that explains it."
        add(note, everything, "not identified")
    elif _one_program(data) and outcomes <= n - len(unseen):
        add(
            f"One program with {outcomes} different decisions gives {outcomes - 1} frequencies "
            f"for {n - len(unseen)} unknowns, so the objective is not identified. "
            "Vary the constraints.",
            everything,
            "not identified",
        )

    # An end of the prior matters when the posterior has at least half the prior's mass there.
    position = prior.cdf(kappa)
    if np.mean(position > 1 - EDGE) > EDGE / 2 and not len(unseen):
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
            is_kappa if prior.uniform else everything,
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
