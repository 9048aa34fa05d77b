"""The priors that a user states, and the checked arrays that the samplers read."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, as_floats, first, read_only
from siolib.base.errors import InputError

LARGEST = 1e30  # the samplers square products of three such numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class Priors:
    """Independent priors, for K arms with d observed and l latent features.

    A covariance is a number, a diagonal or a matrix. A variance of zero makes a quantity known.

    Parameters
    ----------
    weight_mean, weight_cov : array_like, default 0 and 1
        The normal law of the d + l weights, those of observed features first.
    latent_mean : array_like, shape (l,) or (K, l), default 0
        The mean of each arm's normal latent features.
    latent_cov : array_like, default 1
        Their covariance, or (K, l, l) for one an arm.
    noise_shape, noise_scale : float or array_like of shape (K,), default 3 and 2
        The inverse gamma law of each arm's σ².
    noise_sd : float or array_like of shape (K,), optional
        σ itself, when it is known.
    conjugate : bool, default False
        Whether all arms share one unknown σ. The weights' covariance is then σ² `weight_cov`.

    Examples
    --------
    With all else known, the arm with the larger feature is the better one.

    >>> from siolib.bandit import LatentBandit, Priors
    >>> priors = Priors(weight_mean=1, weight_cov=0, noise_sd=0.5)
    >>> LatentBandit([[0.0], [1.0]], latent_dim=0, priors=priors, method="exact").choose()
    1
    """

    weight_mean: ArrayLike = 0.0
    weight_cov: ArrayLike = 1.0
    latent_mean: ArrayLike = 0.0
    latent_cov: ArrayLike = 1.0
    noise_shape: ArrayLike = 3.0
    noise_scale: ArrayLike = 2.0
    noise_sd: ArrayLike | None = None
    conjugate: bool = False

    def __post_init__(self) -> None:
        for name, given in vars(self).items():
            if name == "conjugate" or (name == "noise_sd" and given is None):
                continue
            value = moderate(given, name)
            if name.startswith("noise") and np.any(value < 1 / LARGEST):
                raise InputError(f"{name} must be positive (1e-30 or more), not {value.min():g}.")
            vars(self)[name] = read_only(value) if value.ndim else float(value)
        if not isinstance(self.conjugate, bool):
            raise InputError(f"conjugate must be True or False, not {self.conjugate!r}.")
        if self.conjugate and (
            self.noise_sd is not None or np.ndim(self.noise_shape) or np.ndim(self.noise_scale)
        ):
            raise InputError(
                "With conjugate=True all arms share one unknown noise, so noise_shape and "
                "noise_scale must be single numbers, and noise_sd cannot be given."
            )


class BanditModel(NamedTuple):
    """Features and priors at their full shapes. A `chol` R is upper triangular: R R' = cov.

    The weights are `weight_mean + weight_chol @ v` for a standard normal v, so those of the
    latent features depend on the last l entries of v alone.
    """

    x: Floats  # (K, d)
    weight_mean: Floats  # (d + l,)
    weight_chol: Floats
    latent_mean: Floats  # (K, l)
    latent_chol: Floats  # (K, l, l)
    noise_shape: Floats  # (K,)
    noise_scale: Floats
    known_variance: Floats  # (K,), or empty when the noise is unknown
    conjugate: bool

    @classmethod
    def of(cls, x: Floats, latent_dim: int, priors: Priors) -> "BanditModel":
        K, d = x.shape
        size = d + latent_dim
        return cls(
            x,
            _filled(priors.weight_mean, (size,), "weight_mean"),
            _cholesky(priors.weight_cov, (size, size), "weight_cov"),
            _filled(priors.latent_mean, (K, latent_dim), "latent_mean"),
            _cholesky(priors.latent_cov, (K, latent_dim, latent_dim), "latent_cov"),
            _filled(priors.noise_shape, (K,), "noise_shape"),
            _filled(priors.noise_scale, (K,), "noise_scale"),
            np.empty(0)
            if priors.noise_sd is None
            else _filled(priors.noise_sd, (K,), "noise_sd") ** 2,
            priors.conjugate,
        )

    def expectations(self) -> tuple[Floats, Floats, Floats]:
        """For each arm, before any reward: the mean and the sd of m, and a typical σ."""
        d = self.x.shape[1]
        features = np.hstack([self.x, self.latent_mean])
        is_known = len(self.known_variance)
        noise = np.sqrt(self.known_variance if is_known else self.noise_scale / self.noise_shape)
        chol = self.weight_chol * (noise[0] if self.conjugate else 1.0)
        latent_weights = np.column_stack([self.weight_mean[d:], chol[d:]])
        variance = ((features @ chol) ** 2).sum(axis=1)
        variance += ((self.latent_chol.mT @ latent_weights) ** 2).sum(axis=(1, 2))
        return features @ self.weight_mean, np.sqrt(variance), noise


def moderate(value: ArrayLike, name: str) -> Floats:
    """A float copy, with every entry finite and far from overflow."""
    array = as_floats(value, name)
    bad = ~(np.abs(array) <= LARGEST)
    if bad.any():
        place = f"{name}{list(first(bad))}" if array.ndim else name
        raise InputError(f"{place} is {array[bad][0]:g}. It must be finite, and within ±1e30.")
    return array


def _filled(value: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    given = np.shape(value)
    if given and given != shape[-len(given) :]:
        shapes = " or ".join(str(shape[k:]) for k in reversed(range(len(shape))))
        raise InputError(f"{name} must be a number or have shape {shapes}, not {given}.")
    return np.full(shape, value, dtype=float)


def _cholesky(value: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    """Cholesky's method from the last row up, passing over what has no variance left."""
    size = shape[-1]
    if np.ndim(value) < 2:
        value = np.diag(_filled(value, (size,), name))
    remainder = _filled(value, shape, name)
    variances = np.abs(np.linalg.diagonal(remainder))
    chol = np.zeros(shape)
    for j in reversed(range(size)):
        pivot = remainder[..., j, j]
        pivot = np.where(pivot > 1e-13 * variances[..., j], pivot, np.inf)
        chol[..., : j + 1, j] = remainder[..., : j + 1, j] / np.sqrt(pivot)[..., None]
        remainder -= chol[..., :, None, j] * chol[..., None, :, j]
    if np.any(remainder**2 > 1e-12 * variances[..., :, None] * variances[..., None, :]):
        raise InputError(f"{name} must be symmetric, with no negative variance in any direction.")
    return chol
