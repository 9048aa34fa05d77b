"""The step of the coefficients θ given the hidden objectives, when covariates shift their law.

Their conditional law is close to normal, so Hamiltonian Monte Carlo with its information as the
metric needs only a few leapfrogs. Nearly half an orbit lands on the far side, which over-relaxes.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Rng, unit
from siolib.base.compute import compiled, compiled_in_place
from siolib.models.linear import STUDENT_DF, Predictors
from siolib.models.vmf.parameters import Prior

ORBIT = (2.0, 2.9)  # radians
CAUTIOUS_SHARE = 0.2  # of the steps are shorter, for where the metric is out of date
KNOTS = 2048
Now = tuple[float, Floats, Floats]  # at the state: Σ log C_n(κ_t), and each η_t and ρ_t


class Conditional(NamedTuple):
    """What the conditional law of θ depends on, besides the objectives."""

    constants: Floats
    features: Floats
    seen: int  # the dimension of each row of G
    low: float  # with the paper's prior, the ends of |η| at average covariates
    high: float  # infinite without it
    table: Floats  # A_n(κ)(κ + n)/κ at even steps of κ/(κ + n)


class Regression:
    """θ, as `state`. The metric is refreshed after ever longer stretches of the chain."""

    def __init__(self, predictors: Predictors, prior: Prior, rng: Rng) -> None:
        self.rng, self.predictors, self._free = rng, predictors, predictors.free
        n, seen = predictors.row_space.shape
        kappa = n / (1 - np.arange(KNOTS) / KNOTS) - n
        table = np.append(vmf.variances(n, kappa)[0] * (kappa + n), 1.0)
        ends = (prior.low, prior.high) if prior.uniform else (0.0, np.inf)
        self.target = Conditional(predictors.constants, predictors.features, seen, *ends, table)
        size = np.clip(n * rng.uniform(0.1, 0.5), *np.interp([0.01, 0.99], [0, 1], prior[:2]))
        self.state = np.zeros(len(self._free))
        start = unit(predictors.row_space @ rng.standard_normal(seen))
        self.state[:n] = start * (size if prior.uniform else n * rng.uniform(0.1, 0.5))
        self.state[:n] *= predictors.terms.intercepts
        self._etas = np.empty((len(predictors.constants), n))
        self._rhos = np.empty(len(self._etas))
        self._normaliser = _set_law(self.target, self.state, self._etas, self._rhos)
        self._sweeps, self._refreshed, self._total = 0, 0, np.zeros_like(self.state)

    def law(self) -> tuple[Floats, Floats]:
        return self._etas, self._rhos

    def move(self, c: Floats) -> None:
        self._sweeps += 1
        self._total += self.state
        if self._sweeps >= (1.2 if self._sweeps < 200 else 2) * self._refreshed:
            self._root = self._inverse_root(self._total / (self._sweeps - self._refreshed))
            self._refreshed, self._total = self._sweeps, np.zeros_like(self.state)
        now = self._normaliser, self._etas, self._rhos
        self._normaliser = _move(self.rng, self.target, self._root, c, self.state, now)

    def _inverse_root(self, theta: Floats) -> Floats:
        """Rows that span the free values of θ, and whiten its conditional law near `theta`."""
        etas, n = np.empty_like(self._etas), self._etas.shape[1]
        _set_law(self.target, theta, etas, np.empty_like(self._rhos))
        across, along = vmf.variances(n, np.linalg.norm(etas, axis=1))
        radial = self.predictors.pulled_back(unit(etas))
        information = self.predictors.gram(across) + radial.T * (along - across) @ radial
        stiffness = np.zeros_like(theta)
        _log_prior(self.target, theta, stiffness)
        if self.target.high < np.inf:
            stiffness[:n] += 1 / self.target.high**2
            outward = unit(theta[:n]) * 6 / (self.target.high - self.target.low)
            information[:n, :n] += np.outer(outward, outward)  # steps must fit between the ends
        sizes, axes = np.linalg.eigh(self._free.T @ (information + np.diag(stiffness)) @ self._free)
        return np.ascontiguousarray((self._free @ axes / np.sqrt(np.abs(sizes))).T)


@compiled
def _move(rng: Rng, target: Conditional, root: Floats, c: Floats, state: Floats, now: Now) -> float:
    """One step, in place. Returns the new Σ log C_n(κ_t)."""
    normaliser, etas, rhos = now
    n, leapfrogs = c.shape[1], math.ceil(2.2 * len(root) ** 0.25)
    length = (ORBIT[0] + (ORBIT[1] - ORBIT[0]) * rng.random()) / leapfrogs
    if rng.random() < CAUTIOUS_SHARE:
        length *= 0.03 ** rng.random()
    momentum, theta, force = np.empty(len(root)), state.copy(), np.empty(len(state))
    for j in range(len(root)):
        momentum[j] = rng.standard_normal()
    before = normaliser + _climb(target, c, theta, force) - _dot(momentum, momentum) / 2
    after = before
    if target.seen == 1 and target.high < np.inf and rng.random() < 0.1:
        # On a line, the paper's prior has two parts that no leapfrog could join.
        for i in range(n):
            theta[i] = -theta[i]
        after, leapfrogs = _climb(target, c, theta, force), -1
    for leapfrog in range(leapfrogs + 1):
        kick = length if 0 < leapfrog < leapfrogs else length / 2
        for j in range(len(root)):
            momentum[j] += kick * _dot(root[j], force)
        if leapfrog == leapfrogs:
            break
        for j in range(len(root)):
            for k in range(len(theta)):
                theta[k] += length * momentum[j] * root[j, k]
        after = _climb(target, c, theta, force)
        if after == -np.inf:  # beyond an end of the paper's prior: bounce (Neal 2003, Section 7)
            force[:] = 0.0
            normal = np.empty(len(root))
            for j in range(len(root)):
                normal[j] = _dot(root[j, :n], theta[:n])
            overlap = 2 * _dot(normal, momentum) / _dot(normal, normal)
            for j in range(len(root)):
                momentum[j] -= overlap * normal[j]
    if not math.isfinite(after):
        return normaliser
    new_etas, new_rhos = np.empty(etas.shape), np.empty(len(rhos))
    proposed = _set_law(target, theta, new_etas, new_rhos)
    if before - (proposed + after - _dot(momentum, momentum) / 2) < rng.standard_exponential():
        for k in range(len(theta)):
            state[k] = theta[k]
        for t in range(len(etas)):
            rhos[t] = new_rhos[t]
            for i in range(n):
                etas[t, i] = new_etas[t, i]
        return proposed
    return normaliser


@compiled
def _climb(target: Conditional, c: Floats, theta: Floats, force: Floats) -> float:
    """The log prior plus Σ η_t·c_t. `force` gets the gradient of the whole log conditional.

    The gradient reads A_n from a table. It only guides the proposal, so its error costs nothing.
    """
    (T, n), columns = c.shape, target.constants.shape[1]
    total, eta = _log_prior(target, theta, force), np.empty(n)
    for k in range(len(theta)):
        force[k] *= -theta[k]
    for t in range(T):
        across = _across(target, n, _set_eta(target, t, theta, eta))
        total += _dot(eta, c[t])
        for i in range(n):
            eta[i] = c[t, i] - across * eta[i]
        for j in range(columns):
            for i in range(n):
                force[j * n + i] += target.constants[t, j] * eta[i]
        for k in range(target.features.shape[1]):
            force[columns * n + k] += _dot(target.features[t, k], eta)
    return total


@compiled_in_place
def _log_prior(target: Conditional, theta: Floats, stiffness: Floats) -> float:
    """Its gradient is -stiffness · θ, entry by entry."""
    (_, p, n), q = target.features.shape, target.constants.shape[1] - 1
    total, start = 0.0, 0
    for stop, dimension in ((n, target.seen), (n * (1 + q), target.seen * q), (len(theta), p)):
        squares = _dot(theta[start:stop], theta[start:stop])
        spread, power = STUDENT_DF * n + squares, STUDENT_DF + dimension
        if start == 0 and target.high < np.inf:
            spread, power = squares, dimension - 1.0
            total += 0.0 if target.low**2 <= squares <= target.high**2 else -np.inf
        total -= power / 2 * math.log(spread)
        stiffness[start:stop] = power / spread
        start = stop
    return total


@compiled_in_place
def _set_law(target: Conditional, theta: Floats, etas: Floats, rhos: Floats) -> float:
    """Fill in each η_t and ρ_t, and return Σ log C_n(κ_t)."""
    n, total = etas.shape[1], 0.0
    for t in range(len(etas)):
        kappa = _set_eta(target, t, theta, etas[t])
        rhos[t] = kappa * kappa * _across(target, n, kappa)
        total += vmf.log_peak(n, kappa) - kappa
    return total


@compiled_in_place
def _set_eta(target: Conditional, t: int, theta: Floats, eta: Floats) -> float:
    """Fill in η_t, and return its length."""
    n, columns = len(eta), target.constants.shape[1]
    for i in range(n):
        eta[i] = theta[i]
    for j in range(1, columns):
        for i in range(n):
            eta[i] += target.constants[t, j] * theta[j * n + i]
    for k in range(target.features.shape[1]):
        for i in range(n):
            eta[i] += target.features[t, k, i] * theta[columns * n + k]
    return math.sqrt(_dot(eta, eta))


@compiled_in_place
def _across(target: Conditional, n: int, kappa: float) -> float:
    """A_n(κ)/κ."""
    position = KNOTS * kappa / (kappa + n)
    knot = int(position) if position < KNOTS else KNOTS - 1
    below, above = target.table[knot], target.table[knot + 1]
    return (below + (position - knot) * (above - below)) / (kappa + n)


@compiled_in_place
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
