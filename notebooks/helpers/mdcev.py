"""MDCEV, the usual model of amounts that lie off the vertices, as a baseline."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammaln, log_softmax

from siolib.base.arrays import Floats
from siolib.base.errors import warn
from siolib.data.decisions import Decisions


class MDCEV(NamedTuple):
    """Bhat's (2008) model with the gamma profile, for amounts x >= 0 that have a fixed sum.

    The log of item i's marginal utility is (1, context) · effects_i - log(1 + x_i/γ_i), plus
    `scale` times independent Gumbel noise. An outside good is the limit of a small γ_i.
    """

    effects: Floats  # (1 + context, n)
    gamma: Floats  # (n,)
    scale: float

    def margins(self, data: Decisions) -> Floats:
        """(T, n) The logs of the marginal utilities without their noise, in units of `scale`."""
        return (_design(data) @ self.effects - np.log1p(data.x / self.gamma)) / self.scale

    def log_score(self, data: Decisions) -> Floats:
        """(T,) Log densities per unit of the face's own area, as `Posterior.log_score` gives."""
        used = data.x > 0
        M, widths = used.sum(axis=1), data.x + self.gamma
        # The M margins in use tie, and the others lie below them.
        ties = np.sum(used * log_softmax(self.margins(data), axis=1), axis=1)
        ties += gammaln(M) - (M - 1) * np.log(self.scale)
        jacobian = np.log(np.sum(used * widths, axis=1)) - np.sum(used * np.log(widths), axis=1)
        # That is a density of M - 1 of the amounts. The face is √M times as large as their range.
        return ties + jacobian - np.log(M) / 2

    def gradient(self, data: Decisions) -> Floats:
        """Of the total log score, in the effects, log γ and log scale."""
        used, margins = data.x > 0, self.margins(data)
        M, widths = used.sum(axis=1, keepdims=True), data.x + self.gamma
        by_margin = used - M * np.exp(log_softmax(margins, axis=1))
        by_width = used * (1 / np.sum(used * widths, axis=1, keepdims=True) - 1 / widths)
        by_effect = _design(data).T @ by_margin / self.scale
        by_gamma = by_margin * data.x / widths / self.scale + by_width * self.gamma
        by_scale = -np.sum(by_margin * margins) - np.sum(M - 1)
        return np.r_[by_effect.ravel(), by_gamma.sum(axis=0), by_scale]


def _design(data: Decisions) -> Floats:
    ones = np.ones((len(data), 1))
    return ones if data.context is None else np.hstack([ones, data.context])


def fit_mdcev(data: Decisions) -> MDCEV:
    """Maximum likelihood, with a free scale. Only differences between items' effects matter."""
    k, n = _design(data).shape[1], len(data.items)

    def model(point: Floats) -> MDCEV:
        effects, logs = np.split(point, [k * n])
        return MDCEV(effects.reshape(k, n), np.exp(logs[:-1]), np.exp(logs[-1]))

    def loss(point: Floats) -> tuple[float, Floats]:
        own = model(point)
        return -own.log_score(data).mean(), -own.gradient(data) / len(data)

    found = minimize(loss, np.zeros(k * n + n + 1), jac=True, method="BFGS")
    if not found.success:
        warn(f"MDCEV's likelihood may not be at its maximum. {found.message}")
    return model(found.x)
