"""Maximum likelihood by Monte Carlo EM, which Section 5.3 leaves open.

The E-step samples each hidden objective within its cone, and the M-step matches E[c] to their
mean. EM slows as the share of missing information grows, so Newton steps on the same E-step finish.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from siolib import vmf
from siolib.base.arrays import Floats, Seed, read_only, streams, unit, whole_number
from siolib.base.compute import all_cores
from siolib.base.errors import warn
from siolib.base.fits import Account, Fit, caveats
from siolib.base.names import counted
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import require_trade_offs, row_space_basis
from siolib.data.requirements import plain_decisions
from siolib.hidden.objectives import Hidden, Starter
from siolib.models.vmf.law import VmfLaw
from siolib.models.vmf.model import of_one_direction

EM_STEPS, EM_SWEEPS = 20, 5
MOST_NEWTON_STEPS = 60
TOLERANCE = 0.1  # of a standard error, for the last step and for its Monte Carlo error


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MaximumLikelihood(Fit):
    """The result of `maximum_likelihood`. Print it to read it.

    Attributes:
        direction: (n,) μ, in the problem's own sense.
        kappa: κ.
        covariance: (n, n) of κμ, the inverse of the observed information; NaN if that is singular.
        path: (steps, n) κμ after each step.
    """

    direction: Floats
    kappa: float
    covariance: Floats
    path: Floats
    items: list[str]
    converged: bool
    notes: list[str]
    _caveats: list[str]

    def summary(self) -> pd.DataFrame:
        """Each coefficient of μ, and κ, with standard errors by the delta method."""
        mu = self.direction
        jacobian = np.vstack([(np.eye(len(mu)) - np.outer(mu, mu)) / self.kappa, mu])
        variances = np.maximum(np.diag(jacobian @ self.covariance @ jacobian.T), 0)
        columns = {"estimate": [*mu, self.kappa], "se": variances**0.5, "caveat": self._caveats}
        return pd.DataFrame(columns, index=[*self.items, "kappa"])

    def _account(self) -> Account:
        state = "Converged" if self.converged else "NOT CONVERGED"
        heading = f"{state} after {counted(len(self.path), 'step')}."
        table = self.summary().to_string(float_format="{:.3f}".format)
        return Account(VmfLaw.family, heading, table, {"converged": self.converged})


class Moments(NamedTuple):
    """Of one chain's objectives given their decisions."""

    means: Floats  # (T, n)
    squares: Floats  # (n, n) Σ_t E[c_t c_tᵀ]


def maximum_likelihood(
    data: Decisions, *, max_sweeps: int = 100_000, seed: Seed = None
) -> MaximumLikelihood:
    """The von Mises-Fisher law under which the decisions are likeliest, with standard errors.

    It starts from κ = 0, which has no direction to be trapped in. Where all decisions share an
    equality, μ is held orthogonal to it. Warns when it stops at `max_sweeps`, or finds no maximum.
    """
    observed = plain_decisions(data)
    (T, n), budget = observed.x.shape, whole_number(max_sweeps, "max_sweeps")
    null_space = require_trade_offs(observed)
    seen = row_space_basis(null_space)
    chains, eta, path = list(map(Starter(observed), streams(seed, 2))), np.zeros(n), []
    for _ in range(EM_STEPS):
        eta = vmf.natural(_expect(chains[0], eta, EM_SWEEPS).means.mean(axis=0) @ seen @ seen.T)
        path.append(eta)

    sweeps, converged = 4 * EM_SWEEPS, False
    with all_cores() as pool:
        for _ in range(MOST_NEWTON_STEPS):
            one, two = pool.map(_expect, chains, [eta] * 2, [sweeps] * 2)
            # Products of the two chains' means have no bias from Monte Carlo error.
            within = (
                one.squares + two.squares - one.means.T @ two.means - two.means.T @ one.means
            ) / 2
            information = seen.T @ (T * vmf.covariance(eta) - within) @ seen  # Louis (1982)
            step, size, noise = _newton(eta, one.means, two.means, seen)
            converged = max(size / 2, noise) < TOLERANCE
            reach = (np.linalg.norm(eta) + 1) / 2
            eta = eta + step * reach / max(float(np.linalg.norm(step)), reach)
            path.append(eta)
            budget -= sweeps
            sweeps *= 2 if size < 3 * noise else 1
            if converged or budget < sweeps or np.linalg.norm(eta) > 1000 * n:
                break

    problems, covariance = [], np.full((n, n), np.nan)
    if not converged:
        problems.append(
            "EM has not converged. The likelihood may have no maximum, as when one objective "
            "explains every decision. Raise max_sweeps, or use fit_posterior."
        )
    if np.linalg.eigvalsh(information)[0] > 0:
        covariance = seen @ np.linalg.inv(information) @ seen.T
    else:
        problems.append(
            "The likelihood is flat in some direction, so there are no standard errors."
        )
    account = Identification(observed, null_space)
    limits = account.findings(VmfLaw(null_space).item_of()) + of_one_direction(account)
    for problem in problems + [limit.note for limit in limits if limit.from_data]:
        warn(problem)
    return MaximumLikelihood(
        direction=read_only(observed.problem.sign * unit(eta)),
        kappa=float(np.linalg.norm(eta)),
        covariance=read_only(covariance),
        path=read_only(observed.problem.sign * np.array(path)),
        items=data.items,
        converged=converged,
        notes=[*problems, *data.notes, *(limit.note for limit in limits)],
        _caveats=list(map(str, caveats(limits, n + 1))),
    )


def _expect(chain: Hidden, eta: Floats, sweeps: int) -> Moments:
    """The E-step."""
    n, kappa = len(eta), np.linalg.norm(eta[None], axis=1)
    law = eta[None], kappa * vmf.mean_lengths(n, kappa)
    for _ in range(1 + sweeps // 3):
        chain.move(*law)
    total, squares = np.zeros_like(chain.c), np.zeros((n, n))
    for _ in range(sweeps):
        c = chain.move(*law)
        total += c
        squares += c.T @ c
    return Moments(total / sweeps, squares / sweeps)


def _newton(eta: Floats, one: Floats, two: Floats, seen: Floats) -> tuple[Floats, float, float]:
    """A step, its size and its Monte Carlo error, both in standard errors.

    Decision t's score is E[c | decision] - E[c]. The scores' outer products stand in for the
    information, since they are positive even far from the maximum.
    """
    expected = unit(eta) * vmf.mean_length(len(eta), float(np.linalg.norm(eta)))
    scores, errors = ((one + two) / 2 - expected) @ seen, (one - two) / 2 @ seen
    inverse, total = np.linalg.pinv(scores.T @ scores, hermitian=True), scores.sum(axis=0)
    squares = total @ inverse @ total, np.trace(inverse @ errors.T @ errors)
    size, noise = (math.sqrt(max(square, 0.0) / len(total)) for square in squares)
    return seen @ inverse @ total, size, noise
