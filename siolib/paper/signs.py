"""Appendix D.2: learn μ from how often each item is worth having."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from siolib import vmf
from siolib.base.arrays import Floats, first, positive_number, unit
from siolib.base.errors import InputError, warn
from siolib.base.names import listed
from siolib.data.decisions import Decisions
from siolib.data.requirements import plain_decisions
from siolib.problems.polyhedra import Polyhedra, linear

KAPPAS = (1e-2, 1e4)  # searched when κ is unknown
NODES, WEIGHTS = np.polynomial.legendre.leggauss(200)
COSINES = np.sinh(np.linspace(-4, 4, 201)) / np.sinh(4)  # dense at 0, where the curve is steep


class SignMatch(NamedTuple):
    direction: Floats  # (n,) μ, in the problem's own sense
    kappa: float


def sign_log_odds(cosines: Floats, kappa: float, n: int) -> Floats:
    """Of c_i > 0 in n dimensions, for each coordinate μ_i, by quadrature of equation (45).

    Its Bessel function is written as 1/C_(n-1), which has no 0/0 at μ_i = ±1.
    """
    psi = (NODES + 1) * np.pi / 4
    along = kappa * cosines[..., None] * np.cos(psi)
    across = kappa * np.sqrt(1 - cosines[..., None] ** 2) * np.sin(psi)
    rest = (n - 2) * np.log(np.sin(psi)) + across - vmf.log_peaks(n - 1, across) + np.log(WEIGHTS)
    return logsumexp(rest + along, axis=-1) - logsumexp(rest - along, axis=-1)


def match_signs(data: Decisions, *, kappa: float | None = None) -> SignMatch:
    """Invert equation (45) for each item, at the share of decisions that took any of it.

    Each program must have one budget row, ample enough that an item is taken exactly when it is
    worth having.

    Parameters
    ----------
    data : Decisions
        Exact decisions, without covariates.
    kappa : float, optional
        The concentration, if known. By default it is that at which the estimate of μ has length 1.

    Returns
    -------
    direction : ndarray, shape (n,)
        μ, in the problem's own sense.
    kappa : float
        As given, or as estimated.

    Examples
    --------
    >>> import numpy as np
    >>> import siolib as sio
    >>> ample = sio.LinearPrograms.budget(np.ones((500, 3)), 3, upper=1)
    >>> data, _ = sio.paper.simulate(ample, [1, 0, -1], kappa=2, seed=0)
    >>> print(sio.paper.match_signs(data).direction.argsort())
    [2 1 0]
    """
    data = plain_decisions(data)
    problem = linear(data.problem)
    _require_signs(problem)
    items = np.array(data.items)
    n = len(items)
    times = problem.varies.sum(axis=0)  # that each item was on offer
    if not times.all():
        absent = listed(items[times == 0])
        raise InputError(f"Never on offer, so there is no sign to count: {absent}.")
    at_lower_bound = data.located.active[:, 1 : 1 + n]  # after the budget's column
    taken = np.sum(problem.varies & ~at_lower_bound, axis=0)
    saturated = (taken == 0) | (taken == times)
    if saturated.any():
        warn(
            f"Always or never taken, so that only the sign is learned: {listed(items[saturated])}. "
            "The estimate understates such a coefficient."
        )
    taken = np.clip(taken, 0.5, times - 0.5)
    log_odds = np.log(taken / (times - taken))

    def coordinates(kappa: float) -> Floats:
        return np.interp(log_odds, sign_log_odds(COSINES, kappa, n), COSINES)

    def excess(log_kappa: float) -> float:
        # A lone coordinate stops at 1, so a length of exactly 1 counts as too long.
        return float(np.linalg.norm(coordinates(np.exp(log_kappa)))) - 1 + 1e-9

    if not log_odds.any():
        raise InputError("Each item is taken half the time, so the signs give no direction.")
    if kappa is None:
        low, high = np.log(KAPPAS)
        if excess(low) * excess(high) > 0:
            raise InputError(f"No kappa from {KAPPAS[0]:g} to {KAPPAS[1]:g} fits these signs.")
        kappa = float(np.exp(brentq(excess, low, high, xtol=1e-4)))
    kappa = positive_number(kappa, "kappa")
    return SignMatch(problem.sign * unit(coordinates(kappa)), kappa)


def _require_signs(problem: Polyhedra) -> None:
    A, b, A_eq, _, lower, upper = problem.dense
    if A.shape[1] != 1 or A_eq.size or np.any(A < 0) or not np.isfinite(upper - lower).all():
        raise InputError("match_signs needs one budget row, and two bounds on every item.")
    costs = A[:, 0] * (upper - lower)
    # Even the last item in line must find some money left.
    others = costs.sum(axis=1) - costs.min(axis=1, initial=np.inf, where=lower < upper)
    short = others >= b[:, 0] - np.sum(A[:, 0] * lower, axis=1)
    if short.any():
        raise InputError(
            f"The budget of {problem.names.place(*first(short))} can run out before an item "
            "that is worth having. Offer fewer items with in_blocks, or use fit_posterior."
        )
