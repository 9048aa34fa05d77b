"""The priors that a user states, and the checked arrays that the samplers read."""

from dataclasses import dataclass, fields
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

    Attributes:
        weight_mean, weight_cov: Of the d + l normal weights, those of observed features first.
        latent_mean: (l,) or (K, l), of each arm's normal latent features.
        latent_cov: Their covariance, or (K, l, l) for one an arm.
        noise_shape, noise_scale: Numbers or (K,), of the inverse gamma law of each arm's σ².
        noise_sd: A number or (K,): σ itself, when it is known.
        conjugate: All arms share one unknown σ, and the weights' covariance is σ² weight_cov.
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
        for name in (field.name for field in fields(self) if field.name != "conjugate"):
            if name == "noise_sd" and self.noise_sd is None:
                continue
            value = moderate(getattr(self, name), name)
            if name.startswith("noise") and np.any(value < 1 / LARGEST):
                raise InputError(f"{name} must be positive (1e-30 or more), not {value.min():g}.")
            object.__setattr__(self, name, read_only(value) if value.ndim else float(value))
        if not isinstance(self.conjugate, bool):
            raise InputError(f"conjugate must be True or False, not {self.conjugate!r}.")
        if self.conjugate and (
            self.noise_sd is not None or np.ndim(self.noise_shape) or np.ndim(self.noise_scale)
        ):
            raise InputError(
                "With conjugate=True all arms share one unknown noise, so noise_shape and "
                "noise_scale must be single numbers, and noise_sd cannot be given."
            )


class Model(NamedTuple):
    """Features and priors at their full shapes. A root R is upper triangular, and R R' = cov.

    The weights are `weight_mean + weight_root @ v` for a standard normal v, so those of the
    latent features depend on the last l entries of v alone.
    """

    x: Floats  # (K, d)
    weight_mean: Floats  # (d + l,)
    weight_root: Floats
    latent_mean: Floats  # (K, l)
    latent_root: Floats  # (K, l, l)
    noise_shape: Floats  # (K,)
    noise_scale: Floats
    known_variance: Floats  # (K,), or empty when the noise is unknown
    conjugate: bool

    @classmethod
    def of(cls, x: Floats, latent_dim: int, priors: Priors) -> "Model":
        K, size = len(x), x.shape[1] + latent_dim
        known = priors.noise_sd
        return cls(
            x,
            _filled(priors.weight_mean, (size,), "weight_mean"),
            _roots(priors.weight_cov, (size, size), "weight_cov"),
            _filled(priors.latent_mean, (K, latent_dim), "latent_mean"),
            _roots(priors.latent_cov, (K, latent_dim, latent_dim), "latent_cov"),
            _filled(priors.noise_shape, (K,), "noise_shape"),
            _filled(priors.noise_scale, (K,), "noise_scale"),
            np.empty(0) if known is None else _filled(known, (K,), "noise_sd") ** 2,
            priors.conjugate,
        )

    def expectations(self) -> tuple[Floats, Floats, Floats]:
        """For each arm, before any reward: the mean and the sd of m, and a typical σ."""
        d, features = self.x.shape[1], np.hstack([self.x, self.latent_mean])
        noise = self.noise_scale / self.noise_shape
        noise = self.known_variance if len(self.known_variance) else noise
        root = self.weight_root * (np.sqrt(noise[0]) if self.conjugate else 1.0)
        latent_weights = np.column_stack([self.weight_mean[d:], root[d:]])
        variance = ((features @ root) ** 2).sum(axis=1)
        variance += ((self.latent_root.mT @ latent_weights) ** 2).sum(axis=(1, 2))
        return features @ self.weight_mean, np.sqrt(variance), np.sqrt(noise)


def moderate(value: ArrayLike, name: str) -> Floats:
    """A float copy, with every entry finite and far from overflow."""
    array = as_floats(value, name)
    if (bad := ~(np.abs(array) <= LARGEST)).any():
        place = f"{name}{list(first(bad))}" if array.ndim else name
        raise InputError(f"{place} is {array[bad][0]:g}. It must be finite, and within ±1e30.")
    return array


def _filled(value: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    given = np.shape(value)
    if given and given != shape[-len(given) :]:
        shapes = " or ".join(str(shape[k:]) for k in reversed(range(len(shape))))
        raise InputError(f"{name} must be a number or have shape {shapes}, not {given}.")
    return np.full(shape, value, dtype=float)


def _roots(value: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    """Cholesky's method from the last row up, passing over what has no variance left."""
    size = shape[-1]
    if np.ndim(value) < 2:
        value = np.diag(_filled(value, (size,), name))
    cov = _filled(value, shape, name)
    own = np.abs(np.diagonal(cov, axis1=-2, axis2=-1))
    left, root = cov.copy(), np.zeros(shape)
    for j in reversed(range(size)):
        pivot = left[..., j, j]
        pivot = np.where(pivot > 1e-13 * own[..., j], pivot, np.inf)
        root[..., : j + 1, j] = left[..., : j + 1, j] / np.sqrt(pivot)[..., None]
        left -= root[..., :, None, j] * root[..., None, :, j]
    if np.any(np.abs(left) > 1e-6 * np.sqrt(own[..., :, None] * own[..., None, :])):
        raise InputError(f"{name} must be symmetric, with no negative variance in any direction.")
    return root
