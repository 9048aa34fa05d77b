"""The prior, and Gibbs steps of all parameters given the hidden objectives.

Everything is in the k seen coordinates, and on a scale that no decision can show. Each draw is
divided by its own scale afterwards, as McCulloch and Rossi (1994) do.
"""

import math
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse import csr_array

from siolib.arrays import Floats, Ints
from siolib.posterior.predictors import FREEDOM, Predictors

MEAN_SCALE = 2.0  # of the Student prior on each block of coefficients
GROUP_SCALE = 2.0  # of the half-normal prior on the typical sd of the groups' effects


def freedom(k: int) -> float:
    """Of the Wishart prior on each precision."""
    return 2.0 * k + 2


class Design:
    """The covariates and the groups, with the sums that every step needs."""

    def __init__(self, predictors: Predictors, group_of: Ints) -> None:
        self.constants = np.ascontiguousarray(predictors.constants.T)  # (1 + q, T)
        self.features = np.einsum("tpn,nk->pkt", predictors.features, predictors.seen, order="C")
        self.group_of, self.counts = group_of, np.bincount(group_of)
        self.gram = self.constants @ self.constants.T
        self.cross = np.einsum("ct,pkt->ckp", self.constants, self.features, optimize=True)
        self.squares = np.einsum("pkt,qlt->pqkl", self.features, self.features, optimize=True)

    @cached_property
    def members(self) -> csr_array:
        """(groups, T)"""
        T = len(self.group_of)
        return csr_array((np.ones(T), (self.group_of, np.arange(T))))

    @cached_property
    def traits(self) -> tuple[Ints, Floats]:
        """The constants that never change within a group, and their values (groups, traits)."""
        means = self.members @ self.constants.T / self.counts[:, None]
        steady = np.abs(means[self.group_of].T - self.constants).max(axis=1) < 1e-9
        return np.flatnonzero(steady), means[:, steady]


class Parameters:
    def __init__(self, design: Design, rng: np.random.Generator) -> None:
        self.design, self.rng = design, rng
        p, k, _ = design.features.shape
        self.freedom = freedom(k)
        self.coefficients = 0.5 * rng.standard_normal((len(design.constants), k))
        self.slopes = 0.5 * rng.standard_normal(p)
        self.variances = np.ones(3)  # of the prior on the intercept, the context and the features
        self.precision = self._wishart(4 * k * np.eye(k), 4 * k)
        self.effects = np.zeros((len(design.counts), k))
        self.effect_precision, self.effect_size = np.eye(k), 1.0

    @property
    def stiffness(self) -> Floats:
        """The prior precision of each row of `coefficients`."""
        return 1 / self.variances[np.minimum(np.arange(len(self.coefficients)), 1)]

    def means(self) -> Floats:
        """(k, T)"""
        shifts = self.effects.T.take(self.design.group_of, axis=1) if len(self.effects) else 0.0
        return self._regressed() + shifts

    def row(self) -> Floats:
        """The coefficients, the covariances' lower triangles and the effects, at unit scale."""
        k, covariance = len(self.precision), np.linalg.inv(self.precision)
        scale, lower = math.sqrt(covariance.trace() / k), np.tri(k, dtype=bool)
        parts = [self.coefficients.ravel(), self.slopes, covariance[lower] / scale]
        if len(self.effects):
            parts += [np.linalg.inv(self.effect_precision)[lower] / scale, self.effects.ravel()]
        return np.concatenate(parts) / scale

    def move(self, z: Floats) -> float:
        """One step of everything, given z (k, T). Returns the factor by which z must now grow."""
        if len(self.effects):
            self._move_groups(z - self._regressed())
            z = z - self.effects.T.take(self.design.group_of, axis=1)
        self._move_coefficients(z)
        residual, (k, T) = z - self._regressed(), z.shape
        scatter = residual @ residual.T + self.freedom * np.eye(k)
        self.precision = self._wishart(scatter, self.freedom + T)
        blocks = self.coefficients[0], self.coefficients[1:], self.slopes
        squares, sizes = np.array([(np.vdot(b, b), b.size) for b in blocks]).T
        self.variances = (FREEDOM * MEAN_SCALE**2 + squares) / self.rng.chisquare(FREEDOM + sizes)
        return self._rescale()

    def _regressed(self) -> Floats:
        mean = self.coefficients.T @ self.design.constants
        if len(self.slopes):
            mean += np.einsum("p,pkt->kt", self.slopes, self.design.features)
        return mean

    def _move_coefficients(self, z: Floats) -> None:
        design, (c, k), p = self.design, self.coefficients.shape, len(self.slopes)
        size, pulled = c * k, self.precision @ z
        information = np.empty((size + p, size + p))
        own = design.gram[:, None, :, None] * self.precision[:, None]
        information[:size, :size] = own.reshape(size, size)
        information[size:, :size] = (self.precision @ design.cross).reshape(size, p).T
        information[size:, size:] = (design.squares * self.precision).sum(axis=(2, 3))
        prior = np.append(np.repeat(self.stiffness, k), np.full(p, 1 / self.variances[2]))
        force = design.constants @ pulled.T, design.features.reshape(p, z.size) @ pulled.ravel()
        theta = self._normal(information + np.diag(prior), np.append(*force))
        self.coefficients, self.slopes = theta[:size].reshape(c, k), theta[size:]

    def _move_groups(self, residual: Floats) -> None:
        """`residual` still holds the effects."""
        design, rng, (groups, k) = self.design, self.rng, self.effects.shape
        # In these axes the noise is white and the effects are independent.
        root = np.linalg.cholesky(self.precision)
        inverse = np.linalg.inv(root)
        stiffness, axes = np.linalg.eigh(inverse @ self.effect_precision @ inverse.T)
        sums, back = design.members @ residual.T @ root @ axes, axes.T @ inverse
        information = design.counts[:, None] + stiffness
        white = (sums + np.sqrt(information) * rng.standard_normal((groups, k))) / information

        # Their common size, with their shape held: the step that still moves when they are small.
        information = design.counts @ np.sum(white**2, axis=1) + self.effect_size / GROUP_SCALE**2
        factor = rng.normal(np.vdot(white, sums) / information, information**-0.5)
        self.effects = factor * white @ back
        self.effect_size *= factor**2

        # What the groups share can pass between their effects and the coefficients.
        steady, traits = design.traits
        prior, old = self.stiffness[steady], self.coefficients[steady]
        precision = self.effect_precision / factor**2
        information = np.kron(traits.T @ traits, precision) + np.diag(np.repeat(prior, k))
        force = traits.T @ self.effects @ precision - prior[:, None] * old
        shift = self._normal(information, force.ravel()).reshape(old.shape)
        self.coefficients[steady] += shift
        self.effects -= traits @ shift

        scatter = self.effects.T @ self.effects + self.freedom * self.effect_size * np.eye(k)
        self.effect_precision = self._wishart(scatter, self.freedom + groups)
        rate = self.freedom * self.effect_precision.trace() + 1 / GROUP_SCALE**2
        self.effect_size = rng.chisquare(self.freedom * k + 1) / rate

    def _rescale(self) -> float:
        """A step of the scale, which only the prior sees."""
        has_groups = bool(len(self.effects))
        rate = self.freedom * self.precision.trace()
        rate += FREEDOM * MEAN_SCALE**2 * np.sum(1 / self.variances)
        count = self.freedom * len(self.precision) + 3 * FREEDOM - has_groups
        square = rate / self.rng.chisquare(count)
        cost = has_groups * self.effect_size * (square - 1) / (2 * GROUP_SCALE**2)
        if cost > self.rng.standard_exponential():
            return 1.0
        factor = math.sqrt(square)
        for means in (self.coefficients, self.slopes, self.effects):
            means *= factor
        self.precision /= square
        self.effect_precision /= square
        self.variances *= square
        self.effect_size *= square if has_groups else 1.0
        return factor

    def _normal(self, information: Floats, force: Floats) -> Floats:
        """A draw from N(information⁻¹ force, information⁻¹), of which the lower half is read."""
        root = np.linalg.cholesky(information)
        white = solve_triangular(root, force, lower=True, check_finite=False)
        white += self.rng.standard_normal(len(force))
        return solve_triangular(root, white, lower=True, trans=1, check_finite=False)

    def _wishart(self, scatter: Floats, count: float) -> Floats:
        """A draw from Wishart(count, scatter⁻¹). scipy's takes several times as long."""
        k = len(scatter)
        bartlett = self.rng.standard_normal((k, k)) * np.tri(k, k, -1)
        bartlett.flat[:: k + 1] = np.sqrt(self.rng.chisquare(count - np.arange(k)))
        root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
        return root @ root.T
