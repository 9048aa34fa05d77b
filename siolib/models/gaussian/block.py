"""A block of the Gaussian family's chain: some parameters, their prior, and their updates.

Everything is in the k seen coordinates: natural units, less the null space. The scale is one that
no decision can show. Each draw is divided by its own afterwards, as McCulloch and Rossi (1994) do.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.models.gaussian.normal import lower_half, prior_df, wishart


class Updater(ABC):
    """One block in one chain."""

    def shift(self) -> Floats | float:
        """(k, T) What it adds to the objectives' means."""
        return 0.0

    @abstractmethod
    def move(self, residual: Floats, residual_precision: Floats) -> None:
        """A step given the objectives less all other blocks' shifts, and their precision."""

    def move_prior(self) -> None:  # noqa: B027
        """Steps that keep each decision's law, such as those of its prior's own parameters."""

    @abstractmethod
    def log_prior_change(self, log_factor: float) -> float:
        """If the objectives' scale grew by this factor. It includes the Jacobian."""

    @abstractmethod
    def rescale(self, factor: float) -> None: ...

    @abstractmethod
    def row(self) -> Floats:
        """Its numbers in a draw."""


class Covariance(Updater):
    """A covariance, which is the residuals' unless a subclass gives it other vectors to describe.

    Its `precision` has a Wishart prior, about a covariance with typical variances along some
    `axes`. Those are `sizes @ pools`, and each size has a gamma prior with this `shape` and `rate`.
    """

    def __init__(self, rng: Rng, axes: Floats, pools: Floats, shape: float, rate: float) -> None:
        self.rng = rng
        self.axes = axes
        self.pools = pools
        self.shape = shape
        self.rate = rate
        self.precision = np.eye(axes.shape[1])
        self.sizes = np.ones(len(pools))
        self.df = prior_df(axes.shape[1])
        self._shapes = self.df * pools @ np.vecdot(axes, axes) / 2 + shape

    @property
    def scatter(self) -> Floats:
        """The prior is Wishart(df, scatter⁻¹)."""
        return self.df * self.axes.T * (self.sizes @ self.pools) @ self.axes

    def move(self, residual: Floats, residual_precision: Floats) -> None:
        self.describe(residual)

    def describe(self, vectors: Floats) -> None:
        """Gibbs steps, given columns that have this covariance and the mean 0."""
        scatter = vectors @ vectors.T + self.scatter
        self.precision = wishart(self.rng, scatter, self.df + vectors.shape[1])
        squares = self.pools @ np.vecdot(self.axes @ self.precision, self.axes)
        self.sizes = self.rng.standard_gamma(self._shapes) / (self.df * squares / 2 + self.rate)

    def log_prior_change(self, log_factor: float) -> float:
        growth = self.rate * self.sizes.sum() * math.expm1(2 * log_factor)
        return 2 * log_factor * self.shape * len(self.sizes) - growth

    def rescale(self, factor: float) -> None:
        self.precision /= factor**2
        self.sizes *= factor**2

    def row(self) -> Floats:
        """The covariance's lower triangle."""
        return np.linalg.inv(self.precision)[lower_half(len(self.precision))].astype(float)
