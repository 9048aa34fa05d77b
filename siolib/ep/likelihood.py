"""One batch's log likelihood, and its gradient.

The gradient needs only the hidden objectives' first two moments (Fisher's identity). So the same
steps turn EP's moments into EP's gradient, and the Gibbs sampler's into the exact one.
`propagation` defines u and the residual, and `sample` the units and cases.

With K types, each of the B parameter vectors gives K normal laws, one after another, and a unit's
likelihood is their average by the types' shares.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax

from siolib.base.arrays import Floats, Ints
from siolib.ep.gibbs.moments import gibbs_moments, outer
from siolib.ep.parameters import Parameters, Point, Values
from siolib.ep.propagation import Moments, Normal, propagate
from siolib.ep.sample import Batch

MOST_SIZE = 1000  # times the usual length, of one Gibbs chain


class Likelihood:
    """At each of a point's B parameter vectors.

    `logp` is (B,), and `log_membership` (B, K, units) has each unit's log probability of each type.
    """

    def __init__(self, batch: Batch, parameters: Parameters, point: Point) -> None:
        self.batch = batch
        self.parameters = parameters
        self.point = point
        K = point.values.logits.shape[1]
        coefficients = np.concatenate(point.values.coefficients)
        covariance = point.values.covariance.repeat(K, axis=0)
        others = point.values.others.repeat(K, axis=0)
        _, p, k = batch.features.shape
        B = len(others)
        r = batch.folds.shape[1]

        intercepts, slopes = np.split(coefficients, [coefficients.shape[1] - p], axis=1)
        means = batch.constants @ (intercepts.reshape(B, -1, k) @ batch.frame[r:, r:].T)
        if p:
            means += np.tensordot(slopes, batch.features, (1, 1))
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

        self._log_type_shares = log_softmax(point.values.logits, axis=1)[..., None]
        by_type = by_unit.reshape(B // K, K, -1) + self._log_type_shares
        by_unit = np.logaddexp.reduce(by_type, axis=1)
        self.log_membership = by_type - by_unit[:, None]
        self.logp = by_unit @ batch.weights
        # Each case's probability under each type, given its unit's decisions.
        self._chances = self.shares * np.exp(np.concatenate(self.log_membership))[:, self._unit_of]

    def grad(self) -> Values:
        """Of `logp`, in the parameters' values."""
        shares = self._chances * self.batch.weights[self._unit_of]
        return self._grad(self.moments, shares, self.batch.unit_start[[0, -1]])

    def scores(self, moments: Moments) -> Floats:
        """(units, d) Each unit's gradient, without its weight, at one θ."""
        grad = self._grad(moments, self._chances, self.batch.unit_start)
        return self.parameters.chain_rule(self.point, grad)

    def exact_moments(self, seed: int, sweeps: int, visits: int = 0) -> tuple[Moments, Floats]:
        """`gibbs_moments` at one θ, with about these `sweeps` for each decision."""
        sizes = np.minimum(self.batch.sizes, MOST_SIZE)[self._unit_of]
        by_case = np.ceil(sweeps * sizes * self._chances).astype(int).clip(min=max(visits, 1))
        rng = np.random.default_rng(seed)
        by_type = []
        for k, counts in enumerate(by_case):
            law = Normal._make(part[k, None] for part in self.law)
            start = Moments._make(part[k, None] for part in self.moments)
            moments, visited = gibbs_moments(rng, self.batch.cases, law, start, counts, visits)
            by_type.append(moments)
        return Moments._make(map(np.concatenate, zip(*by_type, strict=True))), visited

    def by_unit(self, values: Floats) -> Floats:
        """From (B × K, units, ...) to (B, units, K, ...)."""
        return values.reshape(*self.log_membership.shape, *values.shape[2:]).swapaxes(1, 2)

    @cached_property
    def u_means(self) -> Floats:
        """(B × K, units, r) Of each unit's effects and random coefficients, given its type."""
        return self._mix(self._case_means)

    def u_covariances(self) -> Floats:
        """(B × K, units, r, r) The covariance within its cases, plus that between them."""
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
        by_slope = over_rows((batch.features @ by_mean.transpose(1, 2, 0)).transpose(2, 0, 1))
        by_coefficient = np.hstack([by_intercept, by_slope])

        excess = np.zeros((count, *batch.frame.shape))
        excess[:, r:, r:] = over_rows(moments.residual_excess)
        if r:
            by_centre = over_cases(moments.offset @ precision[:, :r, :r])
            by_coefficient[:, batch.random] = by_centre[:, r - len(batch.random) :]
            excess[:, :r, :r] = over_cases(moments.offset_excess)
        projection = precision @ batch.frame @ self.parameters.basis
        excess = excess.reshape(len(projection), -1, *batch.frame.shape)
        by_covariance = np.concatenate(projection.mT[:, None] @ excess @ projection[:, None]) / 2

        by_other = np.zeros((count, self.point.values.others.shape[1]))
        if batch.faces:
            by_drop = -by_mean @ batch.inward.T
            pairs = zip(self._drops, self._jacobian_grads, strict=True)
            by_other = np.hstack([over_rows(by_drop * drop + grad) for drop, grad in pairs])
        if batch.misfits:
            by_other += over_cases(self._squares - batch.misfits.counts)[:, None]

        # The types share all but their coefficients.
        B, K, _ = self.log_membership.shape
        by_coefficient, by_covariance, by_other, members = (
            part.reshape(B, K, len(start) - 1, *part.shape[1:]).swapaxes(1, 2)
            for part in (by_coefficient, by_covariance, by_other, over_cases(shares**0))
        )
        by_logit = members - members.sum(axis=2, keepdims=True) * np.exp(self._log_type_shares.mT)
        parts = by_coefficient, by_covariance.sum(axis=2), by_other.sum(axis=2), by_logit
        return Values._make(part.reshape(count // K, *part.shape[2:]) for part in parts)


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
