"""The normal law at the posterior's mode (Laplace's approximation), and what corrects it.

Everything here works in *white* coordinates z, for which θ = mode + z @ root.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from siolib.base.arrays import Floats, Rng
from siolib.ep.target import Target

STEP = 0.1  # of a finite difference, in white coordinates
LEAST_CURVATURE = 0.05  # as a share of the scores' estimate
PAIRS, PAIRS_AT_ONCE = 16, 4
SMALL_ERROR = 0.05  # in the posterior's standard deviations
# Where data are few, a departure from the normal law shows in each quantity's own spread. Where
# they are many it comes from curved ridges, which leave those spreads alone until it is far larger.
MOST_DEPARTURE_OF_FEW, MOST_DEPARTURE = 0.5, 1.3
RADIUS = 0.5  # of the points at which the normal law is checked, beside a typical draw's
GIBBS_SWEEPS = 40, 80, 160, 120  # each run is added, until so little of the bias may be left:
SMALL_BIAS = 0.15
CURVATURES = 0.3, 2.0  # the least and the most that a correction may leave, of EP's
BIAS_SIZES = np.geomspace(0.03, 100, 60)  # in the posterior's standard deviations


class Laplace(NamedTuple):
    mode: Floats
    root: Floats  # (d, d)
    own_slopes: Floats  # (d, groups, r) of the groups' means in θ


def rough_root(target: Target, theta: Floats) -> Floats:
    """From the scores' outer product, which takes one evaluation."""
    precision = target.information(theta)[0] + np.diag(target.parameters.prior_precision)
    return np.linalg.inv(np.linalg.cholesky(precision))


def laplace(target: Target, mode: Floats, is_exact: bool) -> Laplace:
    """With the Hessian by finite differences if `is_exact`, and else with the scores' estimate."""
    root = rough_root(target, mode)
    if not is_exact:
        # The inverse of a sample's outer products is too large, as a Wishart matrix's is.
        informed = len(mode) - np.sum(root**2 * target.parameters.prior_precision)
        root *= np.sqrt(1 - informed / len(target.sample.sizes))
        return Laplace(mode, root, np.empty((len(mode), 0, 0)))
    _, gradients, own = target.density(np.vstack([mode, mode + STEP * root]))
    hessian = (gradients[0] - gradients[1:]) @ root.T / STEP
    slopes = np.tensordot(np.linalg.inv(root), (own[1:] - own[0]) / STEP, 1)
    return Laplace(mode, _power(hessian, -0.5, (LEAST_CURVATURE, np.inf)) @ root, slopes)


class Survey(NamedTuple):
    skew: Floats  # the posterior's mean less its mode, or 0 where that is past telling
    departure: float
    is_poor: bool


def survey(rng: Rng, target: Target, normal: Laplace, is_exact: bool) -> Survey:
    """Check the normal law against the posterior.

    Under that law the gradients at z and at -z cancel. What is left of them comes from the third
    derivatives. Its mean is their first-order effect on the posterior's mean, and the *departure*
    is its typical size. Pairs of points are added until that mean is precise, or they cost too much
    beside the Hessian, which took d evaluations if it `is_exact`.
    """
    (mode, root, _), d = normal, len(normal.mode)
    pairs = d if target.is_cheap else max(PAIRS, d // 3) if is_exact else PAIRS // 2
    white = RADIUS * _orthogonal(rng, min(d, pairs), d)
    at_mode, left = target.density(mode[None]).gradient @ root.T, np.empty((0, d))
    for some in np.array_split(white, -(-len(white) // PAIRS_AT_ONCE)):
        logp, gradients, _ = target.density(mode + np.vstack([some, -some]) @ root)
        if not np.isfinite(logp).all():
            return Survey(0 * mode, np.inf, True)
        even = np.mean(np.split(gradients @ root.T, 2), axis=0)
        left = np.vstack([left, at_mode + (even - at_mode) / RADIUS**2])
        errors = np.std(left @ root, axis=0, ddof=1) * np.sqrt(1 / len(left) - 1 / d)
        if np.all(errors < SMALL_ERROR * np.linalg.norm(root, axis=0)):
            break
    departure = np.sqrt(np.mean(left**2, axis=1)).mean()
    is_poor = departure > (MOST_DEPARTURE_OF_FEW if target.is_cheap else MOST_DEPARTURE)
    return Survey(left.mean(axis=0) @ root * (departure <= MOST_DEPARTURE), departure, is_poor)


class Bias(NamedTuple):
    """The sizes are root mean squares, in the posterior's standard deviations."""

    correction: Floats  # to add to θ
    stretch: Floats  # of z
    size: float
    left: float


def bias(rng: Rng, target: Target, normal: Laplace) -> Bias:
    """One Newton step along the exact gradient, shrunk as far as it may be Monte Carlo error."""
    root, d = normal.root, len(normal.root)
    total, errors, done = np.zeros(d), np.zeros((d, d)), 0
    for sweeps in GIBBS_SWEEPS:
        gap, error = target.bias(rng, normal.mode, sweeps)
        total += sweeps * root @ gap
        errors += sweeps**2 * root @ error @ root.T
        done += sweeps
        # A direction that magnifies the sampler's errors magnifies EP's too. So the bias is taken
        # to be normal, with an unknown multiple of their covariance.
        step, noise = total / done, errors / done**2
        squares = step @ np.linalg.solve(noise + 1e-8 * np.eye(d), step)
        ratios = 1 + BIAS_SIZES**2 / (np.trace(noise) / d + 1e-12)
        share = softmax(-(squares / ratios + d * np.log(ratios)) / 2) @ (1 - 1 / ratios)
        if (left := (share * np.trace(noise) / d) ** 0.5) < SMALL_BIAS:
            break
    return Bias(share * step @ root, np.eye(d), share * np.mean(step**2) ** 0.5, left)


def curved_bias(rng: Rng, target: Target, normal: Laplace) -> Bias:
    """The same from all around the mode, which also shows what EP adds to the curvature.

    That matters where the decisions say little of a covariance.
    """
    (mode, root, _), d = normal, len(normal.root)
    total, slopes, errors, done = np.zeros(d), np.zeros((d, d)), 0.0, 0
    for sweeps in GIBBS_SWEEPS[:-1]:
        white = _orthogonal(rng, d, d)
        for z in np.vstack([white, -white]):
            gap, error = target.bias(rng, mode + z @ root, sweeps)
            total += sweeps * root @ gap / (2 * d)
            slopes += sweeps * np.outer(root @ gap, z) / (2 * d)
            errors += sweeps**2 * np.trace(root @ error @ root.T) / (2 * d) ** 2
        done += sweeps
        if (noise := errors**0.5 / done) < SMALL_BIAS:
            break
    stretch = _power(np.eye(d) - slopes / done, -0.5, CURVATURES)
    step = stretch @ stretch @ total / done
    return Bias(step @ root, stretch, np.mean(step**2) ** 0.5, noise / d**0.5)


def sandwich(target: Target, normal: Laplace) -> Floats:
    """The matrix that stretches z to the spread that survey weights give an estimate."""
    root, prior = normal.root, np.diag(target.parameters.prior_precision)
    plain, squared = (root @ (part + prior) @ root.T for part in target.information(normal.mode))
    whiten = _power(plain, -0.5)
    return _power(whiten @ squared @ whiten, 0.5)


def _orthogonal(rng: Rng, count: int, d: int) -> Floats:
    """Random rows, each as long as a typical z. All d of them average any quadratic exactly."""
    return d**0.5 * np.linalg.qr(rng.standard_normal((d, count)))[0].T


def _power(matrix: Floats, exponent: float, within: tuple[float, float] = (0, np.inf)) -> Floats:
    """Of its symmetric part, whose eigenvalues are first held `within` these."""
    sizes, axes = np.linalg.eigh((matrix + matrix.T) / 2)
    return axes * np.clip(sizes, *within) ** exponent @ axes.T
