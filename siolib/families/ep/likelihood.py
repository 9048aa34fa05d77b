"""One batch's log likelihood, and its gradient.

The gradient needs only the hidden objectives' first two moments (Fisher's identity). So the same
steps turn EP's moments into EP's gradient, and the Gibbs sampler's into the exact one.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.families.ep.gibbs import exact_moments, outer
from siolib.families.ep.parameters import Parameters, Values
from siolib.families.ep.propagation import Moments, Normal, propagate
from siolib.families.ep.sample import Batch


class Likelihood:
    """At each of the B rows of θ."""

    def __init__(self, batch: Batch, parameters: Parameters, theta: Floats) -> None:
        self.batch, self.parameters, self.point = batch, parameters, parameters.at(theta)
        coefficients, covariance, others = self.point.values
        (T, p, k), (_, r), B = batch.features.shape, batch.folds.shape, len(theta)
        own, slopes = np.split(coefficients, [coefficients.shape[1] - p], axis=1)
        means = batch.constants @ (own.reshape(B, -1, k) @ batch.frame[r:, r:].T)
        if p:
            means += np.einsum("bp,tpk->btk", slopes, batch.features)
        centres = np.hstack([np.zeros((B, r - len(batch.random))), coefficients[:, batch.random]])

        extra: Floats | float = 0.0
        if batch.faces:
            self._curves = batch.faces.curves(others)
            means -= self._curves.drops @ batch.inward
            extra = np.add.reduceat(self._curves.log_jacobians, batch.cases.start[:-1], axis=1)
        if batch.misfits:
            log_sd = others.sum(axis=1, keepdims=True)  # 0 where the sd was given
            self._squares = batch.misfits.squares * np.exp(-2 * log_sd)
            extra = -self._squares / 2 - batch.misfits.counts * log_sd

        self.law = Normal(means, centres, batch.frame @ covariance @ batch.frame.T)
        self.moments = propagate(batch.cases, self.law)
        self._unit_of = np.arange(len(batch.weights)).repeat(np.diff(batch.unit_start))
        by_case = self.moments.log_probability + extra
        by_unit = np.logaddexp.reduceat(by_case, batch.unit_start[:-1], axis=1)
        self.shares = np.exp(by_case - by_unit[:, self._unit_of])  # each case's, of its unit
        self.total = by_unit @ batch.weights

    def gradient(self) -> Floats:
        """(B, d)"""
        shares = self.shares * self.batch.weights[self._unit_of]
        return self._gradient(self.moments, shares, self.batch.unit_start[[0, -1]])

    def scores(self, moments: Moments | None = None) -> Floats:
        """(units, d) Each unit's gradient, without its weight, at one θ."""
        return self._gradient(moments or self.moments, self.shares, self.batch.unit_start)

    def exact(self, rng: Rng, sweeps: Floats, visits: int = 0) -> tuple[Moments, Floats]:
        """`exact_moments` at one θ. A unit's cases share out its `sweeps`."""
        own = np.maximum(
            np.ceil(sweeps[self._unit_of] * self.shares[0]).astype(int), max(visits, 1)
        )
        return exact_moments(rng, self.batch.cases, self.law, self.moments, own, visits)

    @cached_property
    def own_means(self) -> Floats:
        """(B, units, r) Of each unit's effects and random coefficients."""
        return self._by_unit(self._own)

    def own_covariances(self) -> Floats:
        r, folds = self._own.shape[2], self.batch.folds
        prior = self.law.covariances[:, None, :r, :r]
        within = (self.moments.offset_excess + prior - outer(self.moments.offset)) * outer(folds)
        return self._by_unit(within + outer(self._own - self.own_means[:, self._unit_of]))

    @property
    def _own(self) -> Floats:
        return (self.law.centres[:, None] + self.moments.offset) * self.batch.folds

    def _by_unit(self, values: Floats) -> Floats:
        shares = self.shares.reshape(*self.shares.shape, *[1] * (values.ndim - 2))
        return np.add.reduceat(shares * values, self.batch.unit_start[:-1], axis=1)

    def _gradient(self, moments: Moments, shares: Floats, start: Ints) -> Floats:
        """For each θ, and each run of cases that `start` cuts."""
        batch, r = self.batch, self.batch.folds.shape[1]
        over_cases = Sums(shares, start)
        shares = shares.repeat(np.diff(batch.cases.start), axis=1)
        over_rows = Sums(shares, batch.cases.start[start])
        precision = np.linalg.inv(self.law.covariances)

        by_mean = moments.noise @ precision[:, r:, r:]
        own = over_rows(batch.constants[..., None] * by_mean[:, :, None]) @ batch.frame[r:, r:]
        slopes = over_rows(np.einsum("tpk,btk->btp", batch.features, by_mean))
        by_coefficient = np.hstack([own.reshape(len(own), -1), slopes])
        excess = np.zeros((len(own), *batch.frame.shape))
        excess[:, r:, r:] = over_rows(moments.noise_excess)
        if r:
            by_centre = over_cases(moments.offset @ precision[:, :r, :r])
            by_coefficient[:, batch.random] = by_centre[:, r - len(batch.random) :]
            excess[:, :r, :r] = over_cases(moments.offset_excess)
        pull = precision @ batch.frame
        by_covariance = pull.mT @ excess @ pull / 2

        others = self.point.values.others
        by_other = np.zeros((len(own), others.shape[1]))
        if batch.faces:
            drops, bends, _, leverages = self._curves
            by_drop = -by_mean @ batch.inward.T
            q = batch.faces.values(others)[:, None, : drops.shape[2]]
            by_log_q = over_rows(by_drop * drops + leverages)
            by_log_gamma = over_rows(by_drop * q * (bends - 1) - leverages * bends)
            by_other = np.hstack([by_log_q, by_log_gamma])
        if batch.misfits:
            by_other += over_cases(self._squares - batch.misfits.counts)[:, None]
        gradient = Values(by_coefficient, by_covariance, by_other)
        return self.parameters.likelihood_gradient(self.point, gradient)


class Sums:
    """Weighted sums of (B, count, ...) values over the runs that `start` cuts, B by B."""

    def __init__(self, weights: Floats, start: Ints) -> None:
        B, count = weights.shape
        ends = np.append(0, start[1:] + count * np.arange(B)[:, None])
        self._matrix = csr_array(
            (weights.ravel(), np.arange(B * count), ends), (len(ends) - 1, B * count)
        )

    def __call__(self, values: Floats) -> Floats:
        sums, count = self._matrix.shape
        flat = values.reshape(count, values.size // count)
        return (self._matrix @ flat).reshape(sums, *values.shape[2:])
