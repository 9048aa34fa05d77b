"""One batch's log likelihood, and its gradient.

The gradient needs only the hidden objectives' first two moments (Fisher's identity). So the same
steps turn EP's moments into EP's gradient, and the Gibbs sampler's into the exact one.
`propagation` defines u and the residual, and `sample` the units and cases.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints
from siolib.ep.gibbs import gibbs_moments, outer
from siolib.ep.parameters import Parameters, Point, Values
from siolib.ep.propagation import Moments, Normal, propagate
from siolib.ep.sample import Batch

MOST_SIZE = 1000  # times the usual length, of one Gibbs chain


class Likelihood:
    """At each of a point's B parameter vectors. `logp` is (B,)."""

    def __init__(self, batch: Batch, parameters: Parameters, point: Point) -> None:
        self.batch = batch
        self.parameters = parameters
        self.point = point
        coefficients, covariance, others = point.values
        _, p, k = batch.features.shape
        B = len(others)
        r = batch.folds.shape[1]

        intercepts, slopes = np.split(coefficients, [coefficients.shape[1] - p], axis=1)
        means = batch.constants @ (intercepts.reshape(B, -1, k) @ batch.frame[r:, r:].T)
        if p:
            means += np.einsum("bp,tpk->btk", slopes, batch.features)
        centres = np.hstack([np.zeros((B, r - len(batch.random))), coefficients[:, batch.random]])

        # Diminishing returns add a Jacobian to each case, and noise the density of its errors.
        log_factors: Floats | float = 0.0
        if batch.faces:
            self._drops = batch.faces.drops(others)
            log_jacobians, *self._jacobian_grads = batch.faces.log_jacobians(others)
            means -= self._drops[0] @ batch.inward
            log_factors = np.add.reduceat(log_jacobians, batch.cases.start[:-1], axis=1)
        if batch.misfits:
            log_sd = others.sum(axis=1, keepdims=True)  # 0 where the sd was given
            self._squares = batch.misfits.squares * np.exp(-2 * log_sd)
            log_factors = -self._squares / 2 - batch.misfits.counts * log_sd

        basis = batch.frame @ parameters.basis
        self.law = Normal(means, centres, basis @ covariance @ basis.T)
        self.moments = propagate(batch.cases, self.law)

        self._unit_of = np.arange(len(batch.weights)).repeat(np.diff(batch.unit_start))
        by_case = self.moments.log_probability + log_factors
        by_unit = np.logaddexp.reduceat(by_case, batch.unit_start[:-1], axis=1)
        self.shares = np.exp(by_case - by_unit[:, self._unit_of])  # each case's, of its unit
        self.logp = by_unit @ batch.weights

    def grad(self) -> Values:
        """Of `logp`, in the parameters' values."""
        shares = self.shares * self.batch.weights[self._unit_of]
        return self._grad(self.moments, shares, self.batch.unit_start[[0, -1]])

    def scores(self, moments: Moments) -> Floats:
        """(units, d) Each unit's gradient, without its weight, at one θ."""
        grad = self._grad(moments, self.shares, self.batch.unit_start)
        return self.parameters.chain_rule(self.point, grad)

    def exact_moments(self, seed: int, sweeps: int, visits: int = 0) -> tuple[Moments, Floats]:
        """`gibbs_moments` at one θ, with about these `sweeps` for each decision."""
        sizes = np.minimum(self.batch.sizes, MOST_SIZE)[self._unit_of]
        by_case = np.ceil(sweeps * sizes * self.shares[0]).astype(int).clip(min=max(visits, 1))
        rng = np.random.default_rng(seed)
        return gibbs_moments(rng, self.batch.cases, self.law, self.moments, by_case, visits)

    @cached_property
    def u_means(self) -> Floats:
        """(B, units, r) Of each unit's effects and random coefficients."""
        return self._mix(self._case_means)

    def u_covariances(self) -> Floats:
        """(B, units, r, r) The covariance within its cases, plus that between them."""
        r = self.batch.folds.shape[1]
        prior = self.law.covariances[:, None, :r, :r]
        within = self.moments.offset_excess + prior - outer(self.moments.offset)
        between = outer(self._case_means - self.u_means[:, self._unit_of])
        return self._mix(within * outer(self.batch.folds) + between)

    @property
    def _case_means(self) -> Floats:
        return (self.law.centres[:, None] + self.moments.offset) * self.batch.folds

    def _mix(self, values: Floats) -> Floats:
        """The average over each unit's cases."""
        shares = self.shares.reshape(*self.shares.shape, *[1] * (values.ndim - 2))
        return np.add.reduceat(shares * values, self.batch.unit_start[:-1], axis=1)

    def _grad(self, moments: Moments, shares: Floats, start: Ints) -> Values:
        """For each θ, and each run of cases that `start` cuts."""
        batch = self.batch
        r = batch.folds.shape[1]
        over_cases = Sums(shares, start)
        row_shares = shares.repeat(np.diff(batch.cases.start), axis=1)
        over_rows = Sums(row_shares, batch.cases.start[start])
        precision = np.linalg.inv(self.law.covariances)

        by_mean = moments.residual @ precision[:, r:, r:]
        by_intercept = over_rows(batch.constants[..., None] * by_mean[:, :, None])
        count = len(by_intercept)
        by_intercept = (by_intercept @ batch.frame[r:, r:]).reshape(count, -1)
        by_slope = over_rows(np.einsum("tpk,btk->btp", batch.features, by_mean))
        by_coefficient = np.hstack([by_intercept, by_slope])

        excess = np.zeros((count, *batch.frame.shape))
        excess[:, r:, r:] = over_rows(moments.residual_excess)
        if r:
            by_centre = over_cases(moments.offset @ precision[:, :r, :r])
            by_coefficient[:, batch.random] = by_centre[:, r - len(batch.random) :]
            excess[:, :r, :r] = over_cases(moments.offset_excess)
        projection = precision @ batch.frame @ self.parameters.basis
        by_covariance = projection.mT @ excess @ projection / 2

        by_other = np.zeros((count, self.point.values.others.shape[1]))
        if batch.faces:
            by_drop = -by_mean @ batch.inward.T
            pairs = zip(self._drops, self._jacobian_grads, strict=True)
            by_other = np.hstack([over_rows(by_drop * drop + grad) for drop, grad in pairs])
        if batch.misfits:
            by_other += over_cases(self._squares - batch.misfits.counts)[:, None]
        return Values(by_coefficient, by_covariance, by_other)


class Sums:
    """Weighted sums of (B, count, ...) values over the runs that `start` cuts, B by B."""

    def __init__(self, weights: Floats, start: Ints) -> None:
        B, count = weights.shape
        ends = np.append(0, start[1:] + count * np.arange(B)[:, None])
        self._matrix = csr_array((weights.ravel(), np.arange(B * count), ends))

    def __call__(self, values: Floats) -> Floats:
        sums, count = self._matrix.shape
        flat = values.reshape(count, values.size // count)
        return (self._matrix @ flat).reshape(sums, *values.shape[2:])
