"""The regression block, the groups' effects, and the constants of the family's priors.

docs/models.md states the priors, which hold before the draws are scaled. In general, let the rows
u_i of an (n, k) orthonormal basis span what decisions can show. With the items' typical variances
integrated out, the precision Λ in that basis has a density proportional to det(Λ)^((ν - k - 1)/2) Π
(ν u_iᵀ Λ u_i + 2)^-(ν |u_i|²/2 + 1).
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.models.gaussian.block import Covariance, Updater
from siolib.models.gaussian.design import Regressors
from siolib.models.gaussian.normal import cholesky, folded, normal, solved, within_signs
from siolib.models.linear import STUDENT_DF

MEAN_SCALE = 2.0  # of the Student prior on each kind of coefficient
GROUP_SCALE = 2.0  # of the half-normal prior on each typical sd between groups
CURVE_SD = 1.5  # of the normal priors on log q and log γ, under diminishing returns
SIZE_SHAPE = 1.0  # of the gamma prior on each item's typical variance, which keeps it off 0


class Regression(Updater):
    """The intercepts, the context's coefficients and the features'.

    Each of those kinds has a normal prior, whose unknown variance makes it a Student prior.

    Attributes
    ----------
    theta : ndarray
        All coefficients.
    variances : ndarray of shape (3,)
    """

    def __init__(self, rng: Rng, design: Regressors) -> None:
        self.rng = rng
        self.design = design
        p, k, _ = design.features.shape
        self._size = k * len(design.constants)
        self._kind = np.repeat(range(3), [k, self._size - k, p])
        self._signs = np.append(np.zeros(self._size), design.signs)
        self.theta = folded(rng.normal(0, 0.5, len(self._kind)), self._signs)
        self.variances = np.ones(3)
        # A folded random coefficient is not linear in its centre, so its own block moves that.
        self._signs[self._size + design.random[design.signs[design.random] != 0]] = np.nan

    @property
    def coefficients(self) -> Floats:
        """(1 + q, k) A view of the intercepts, and then the context's."""
        return self.theta[: self._size].reshape(len(self.design.constants), -1)

    @property
    def slopes(self) -> Floats:
        """(p,) A view of the features'."""
        return self.theta[self._size :]

    @property
    def prior_precision(self) -> Floats:
        """Of each row of `coefficients`."""
        return 1 / self.variances[self._kind[: self._size : self.coefficients.shape[1]]]

    def shift(self) -> Floats:
        by_features = np.einsum("p,pkt->kt", self.slopes, self.design.features)
        return self.coefficients.T @ self.design.constants + by_features

    def move(self, residual: Floats, residual_precision: Floats) -> None:
        design = self.design
        of_constants = np.kron(design.gram, residual_precision)
        cross = np.vstack(residual_precision @ design.cross)
        of_features = np.einsum("pqkl,kl", design.squares, residual_precision)
        information = np.block([[of_constants, cross], [cross.T, of_features]])
        information += np.diag(1 / self.variances[self._kind])
        pulls = residual_precision @ residual
        score = np.append(design.constants @ pulls.T, np.einsum("pkt,kt", design.features, pulls))
        within_signs(self.rng, information[None], score[None], self.theta[None], self._signs[None])

    def move_prior(self) -> None:
        squares = STUDENT_DF * MEAN_SCALE**2 + np.bincount(self._kind, self.theta**2, 3)
        counts = np.bincount(self._kind, minlength=3)
        self.variances = squares / self.rng.chisquare(STUDENT_DF + counts)

    def log_prior_change(self, log_factor: float) -> float:
        loss = MEAN_SCALE**2 / 2 * np.sum(1 / self.variances) * math.expm1(-2 * log_factor)
        return -STUDENT_DF * (3 * log_factor + loss)

    def rescale(self, factor: float) -> None:
        self.theta *= factor
        self.variances *= factor**2

    def row(self) -> Floats:
        return self.theta


class Effects(Covariance):
    """What each group adds to its objectives, `values` (groups, k), and the covariance of that."""

    def __init__(self, regression: Regression) -> None:
        self.regression = regression
        design = self.design = regression.design
        k = design.features.shape[1]
        super().__init__(regression.rng, np.eye(k), np.ones((1, k)), 0.5, 0.5 / GROUP_SCALE**2)
        self.values = np.zeros((len(design.counts), k))
        # The constants that never change within a group, and their values there.
        means = design.members @ design.constants.T / design.counts[:, None]
        self._is_trait = np.abs(means[design.owner].T - design.constants).max(axis=1) < 1e-9
        self._traits = means[:, self._is_trait]

    def shift(self) -> Floats:
        return self.values.T.take(self.design.owner, axis=1)

    def move(self, residual: Floats, residual_precision: Floats) -> None:
        # In these axes the residuals are white and the effects are independent.
        chol = cholesky(residual_precision)
        undo = solved(chol, np.eye(len(chol)))
        precisions, axes = np.linalg.eigh(undo @ self.precision @ undo.T)
        sums = self.design.members @ residual.T @ (chol @ axes)
        information = self.design.counts[:, None] + precisions
        white = (sums + np.sqrt(information) * self.rng.standard_normal(sums.shape)) / information

        # Their common size, with their shape held: the step that still moves when they are small.
        weight = self.design.counts @ np.vecdot(white, white) + 2 * self.rate * self.sizes[0]
        self.values = white @ axes.T @ undo
        self.rescale(self.rng.normal(np.vdot(white, sums) / weight, weight**-0.5))

    def move_prior(self) -> None:
        """What the groups share can pass between their effects and the coefficients."""
        traits = self._traits
        coefficients = self.regression.coefficients
        prior = self.regression.prior_precision[self._is_trait]
        information = np.kron(traits.T @ traits, self.precision)
        information += np.diag(prior.repeat(len(self.precision)))
        score = traits.T @ self.values @ self.precision
        score -= prior[:, None] * coefficients[self._is_trait]
        passed = normal(self.rng, information, score.ravel()).reshape(score.shape)
        coefficients[self._is_trait] += passed
        self.values -= traits @ passed
        self.describe(self.values.T)

    def rescale(self, factor: float) -> None:
        super().rescale(factor)
        self.values *= factor

    def row(self) -> Floats:
        return np.append(super().row(), self.values)
