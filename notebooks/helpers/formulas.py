"""Quantities of the paper's proofs, which its chapters compute and draw."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from siolib import vmf
from siolib.base.arrays import Floats, Ints, as_floats, positive_number, unit, whole_number
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.paper.annealing import margin_counter
from siolib.paper.distances import log_normalizer
from siolib.paper.signs import sign_log_odds


def vmf_log_density(c: Floats, mu: Floats, kappa: float) -> Floats:
    """The log density at unit vectors c (..., n), with respect to surface measure."""
    return vmf.log_peak(len(mu), float(kappa)) - kappa * np.sum((c - mu) ** 2, axis=-1) / 2


def kl_divergence(first: ArrayLike, second: ArrayLike) -> Floats:
    """KL(first ‖ second) between laws of the objective, for κμ of shapes (..., n) that broadcast.

    It bounds the divergence between their laws of the decision, whatever the programs.
    """
    p = as_floats(first, "first")
    q = as_floats(second, "second")
    try:
        np.broadcast_shapes(p.shape, q.shape)
    except ValueError:
        raise InputError(f"first is {p.shape} and second {q.shape}: they do not pair up.") from None
    mean = vmf.mean_lengths(p.shape[-1], np.linalg.norm(p, axis=-1))[..., None] * unit(p)
    return np.maximum(log_normalizer(p) - log_normalizer(q) + np.sum((p - q) * mean, axis=-1), 0)


def margin_objective(data: Decisions, c: ArrayLike, gamma: ArrayLike = 0.0) -> Ints:
    """The objective of OPT_δ(γ): how many decisions c explains with a margin of γ.

    The rows of V_t are taken at unit length, so this is `data.explained_by(c, gamma).sum()`, for
    many c (..., n) and γ at once. The result has c's leading axes, then γ's. At γ = 0 ties count.
    """
    count, c, gamma = margin_counter(data), as_floats(c, "c"), as_floats(gamma, "gamma")
    if c.shape[-1:] != (len(data.items),) or not np.isfinite(c).all() or not c.any(axis=-1).all():
        raise InputError(f"Each c must be {len(data.items)} finite numbers, and not all zero.")
    if not np.isfinite(gamma).all():
        raise InputError(f"gamma must be finite, not {gamma}.")
    return np.apply_along_axis(count, -1, unit(c), gamma)


def positive_probability(mu: ArrayLike, kappa: float, n: int) -> Floats:
    """Equation (45): P(c_i > 0) in n dimensions, for each given coordinate μ_i of μ."""
    cosines = as_floats(mu, "mu")
    if not np.all(np.abs(cosines) <= 1):
        raise InputError("Each coordinate of the unit vector mu lies between -1 and 1.")
    return expit(sign_log_odds(cosines, positive_number(kappa, "kappa"), whole_number(n, "n", 2)))
