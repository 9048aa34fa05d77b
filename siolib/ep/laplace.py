"""The normal law at the posterior's mode (Laplace's approximation), and what corrects it.

Everything here works in *whitened* coordinates z, for which θ = mode + z @ sqrt_cov. Under the
normal law, z is standard normal.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from siolib.base.arrays import Floats, Rng
from siolib.ep.target import Target

HESSIAN_SECONDS = 60
STEP = 0.1  # of a finite difference, in whitened coordinates
LEAST_CURVATURE = 0.05  # as a share of the scores' estimate

PAIRS = 16  # of opposite points, at which the normal law is checked
PAIRS_AT_ONCE = 4
RADIUS = 0.5  # of those points, beside a typical draw's
SMALL_RADIUS = 0.15  # at which the third derivatives alone count
SMALL_ERROR = 0.05  # in the posterior's standard deviations
LARGE_ERROR = 0.2
# Where data are few, a departure from the normal law shows in each quantity's own spread. Where
# they are many it comes from curved ridges, which leave those spreads alone until it is far larger.
MOST_DEPARTURE_OF_FEW = 0.5
MOST_DEPARTURE = 1.3
MOST_SKEWED_MIXTURE = 0.6  # beyond this departure, the skew would lead types away from their mode

LEAST_SWEEPS = 40  # of a Gibbs run
MOST_SWEEPS = 400, 160  # of all runs: at the mode, or at each point around it
SMALL_BIAS = 0.15  # that may be left, at which the runs end
CURVATURES = 0.3, 2.0  # the least and the most that a correction may leave, of EP's
MOST_FALL = 6  # of the log posterior along a correction, as a multiple of the normal law's
BIAS_SIZES = np.geomspace(0.03, 100, 60)  # in the posterior's standard deviations


class Laplace(NamedTuple):
    """The normal law."""

    mode: Floats
    sqrt_cov: Floats  # (d, d)
    group_slopes: Floats | None = None  # of `group_means` in θ, if finite differences were taken


def sqrt_cov_from_scores(target: Target, theta: Floats) -> Floats:
    """From the scores' outer product (the BHHH estimate), which takes one evaluation."""
    precision = target.information(theta)[0] + np.diag(target.parameters.prior_precision)
    return np.linalg.inv(np.linalg.cholesky(precision))


def laplace(target: Target, mode: Floats) -> Laplace:
    """With the Hessian by finite differences, unless the scores' estimate serves for far less."""
    d = len(mode)
    units = len(target.sample.sizes)
    sqrt_cov = sqrt_cov_from_scores(target, mode)
    has_many_scores = units >= 2 * d and not target.sample.model.law.groups
    if has_many_scores and d * target.seconds >= HESSIAN_SECONDS / (6 if units > 100 * d else 1):
        # The inverse of a sample's outer products is too large, as a Wishart matrix's is.
        informed = d - np.sum(sqrt_cov**2 * target.parameters.prior_precision)
        return Laplace(mode, sqrt_cov * np.sqrt(1 - informed / units))

    _, grads, group_means = target.logp_and_grad(np.vstack([mode, mode + STEP * sqrt_cov]))
    hessian = (grads[0] - grads[1:]) @ sqrt_cov.T / STEP
    slopes = np.tensordot(np.linalg.inv(sqrt_cov), (group_means[1:] - group_means[0]) / STEP, 1)
    return Laplace(mode, _power(hessian, -0.5, (LEAST_CURVATURE, np.inf)) @ sqrt_cov, slopes)


class Normality(NamedTuple):
    """How far the posterior is from the normal law."""

    skew: Floats  # the posterior's mean less its mode, or 0 where that is past telling
    departure: float  # NaN if the arithmetic failed at some point
    is_poor: bool


def check_normality(rng: Rng, target: Target, normal: Laplace) -> Normality:
    """Check the normal law against the posterior.

    Under that law the gradients at z and at -z cancel. Their residual comes from the third
    derivatives. Its mean is their first-order effect on the posterior's mean, and the *departure*
    is its typical size. Pairs of points are added until that mean is precise, or they cost too much
    beside the Hessian. If it is still far from precise, as when a rare item's parameters curve
    sharply, it is measured again along all d directions, and nearer to the mode.
    """
    mode, sqrt_cov, slopes = normal
    d = len(mode)
    pairs = d if target.is_cheap else PAIRS // 2 if slopes is None else max(PAIRS, d // 3)
    at_mode = target.logp_and_grad(mode[None]).grad @ sqrt_cov.T

    def residuals_at(radius: float, directions: Floats) -> Floats:
        z = radius * np.vstack([directions, -directions])
        logp, grads, _ = target.logp_and_grad(mode + z @ sqrt_cov)
        grads[~np.isfinite(logp)] = np.nan
        even_part = np.mean(np.split(grads @ sqrt_cov.T, 2), axis=0)
        return at_mode + (even_part - at_mode) / radius**2

    directions = _orthogonal(rng, min(d, pairs), d)
    residuals = np.empty((0, d))
    for some in np.array_split(directions, -(-len(directions) // PAIRS_AT_ONCE)):
        residuals = np.vstack([residuals, residuals_at(RADIUS, some)])
        errors = np.std(residuals @ sqrt_cov, axis=0, ddof=1) * np.sqrt(1 / len(residuals) - 1 / d)
        error = np.max(errors / np.linalg.norm(sqrt_cov, axis=0))
        if not error > SMALL_ERROR:
            break

    departure = np.sqrt(np.mean(residuals**2, axis=1)).mean()
    is_poor = not departure <= (MOST_DEPARTURE_OF_FEW if target.is_cheap else MOST_DEPARTURE)
    if not departure <= (MOST_DEPARTURE if target.parameters.types == 1 else MOST_SKEWED_MIXTURE):
        return Normality(0 * mode, departure, is_poor)
    if error > LARGE_ERROR and slopes is not None:
        residuals = residuals_at(SMALL_RADIUS, _orthogonal(rng, d, d))
    return Normality(residuals.mean(axis=0) @ sqrt_cov, departure, is_poor)


class Bias(NamedTuple):
    """EP's bias. The sizes are root mean squares, in the posterior's standard deviations."""

    correction: Floats  # to add to θ
    stretch: Floats  # of z
    size: float
    left: float  # what Monte Carlo error may leave, or all of it if the step could not be taken


def bias(rng: Rng, target: Target, normal: Laplace, is_curved: bool) -> Bias:
    """One Newton step along the exact gradient, shrunk as far as it may be Monte Carlo error.

    The gradient is taken at the mode, or all around it if `is_curved`. That also shows what EP adds
    to the curvature, which matters where the decisions say little of a covariance.
    """
    mode, sqrt_cov, _ = normal
    d = len(sqrt_cov)  # which may leave some of θ alone
    gaps = np.zeros(d)  # this and the next two are sums over sweeps
    slopes = np.zeros((d, d))
    errors = np.zeros((d, d))
    done = 0
    sweeps = LEAST_SWEEPS
    while sweeps:
        points = np.kron([[1], [-1]], _orthogonal(rng, d, d)) if is_curved else np.zeros((1, d))
        for z in points:
            gap, error = target.exact_less_ep(rng, mode + z @ sqrt_cov, sweeps)
            gaps += sweeps * sqrt_cov @ gap
            slopes += sweeps * np.outer(sqrt_cov @ gap, z)
            errors += sweeps**2 * sqrt_cov @ error @ sqrt_cov.T
            done += sweeps
        share = 1.0 if is_curved else _shrinkage(gaps / done, errors / done**2)
        left = (share * np.trace(errors) / d) ** 0.5 / done
        # A curvature has d times the entries. The next run aims a little beyond what is needed.
        shortfall = (left / SMALL_BIAS) ** 2 * (d if is_curved else 1)
        so_far = done // len(points)
        wanted = max(so_far * (1.2 * shortfall - 1), LEAST_SWEEPS) if shortfall > 1 else 0
        sweeps = int(min(wanted, MOST_SWEEPS[is_curved] - so_far))

    stretch = _power(np.eye(d) - slopes / done, -0.5, CURVATURES)
    step = share * stretch @ stretch @ gaps / done
    size = np.mean(step**2) ** 0.5
    before, after = target.logp_and_grad(np.array([mode, mode + step @ sqrt_cov])).logp
    if before - after > MOST_FALL * (3 + step @ step / 2):  # a straight step left a curved ridge
        return Bias(0 * mode, stretch, 0.0, size)
    return Bias(step @ sqrt_cov, stretch, size, left)


def _shrinkage(step: Floats, mc_covariance: Floats) -> float:
    """The share of a step to believe, given the covariance of its Monte Carlo error.

    A direction that magnifies the sampler's errors magnifies EP's too. So the bias is taken to be
    normal, with an unknown multiple of that covariance.
    """
    d = len(step)
    squares = step @ np.linalg.solve(mc_covariance + 1e-8 * np.eye(d), step)
    ratios = 1 + BIAS_SIZES**2 / (np.trace(mc_covariance) / d + 1e-12)
    return softmax(-(squares / ratios + d * np.log(ratios)) / 2) @ (1 - 1 / ratios)


def sandwich(target: Target, normal: Laplace) -> Floats:
    """The matrix that stretches z to the spread that survey weights give an estimate."""
    mode, sqrt_cov, _ = normal
    prior = np.diag(target.parameters.prior_precision)
    bread, meat = (sqrt_cov @ (part + prior) @ sqrt_cov.T for part in target.information(mode))
    whiten = _power(bread, -0.5)
    return _power(whiten @ meat @ whiten, 0.5)


def _orthogonal(rng: Rng, count: int, d: int) -> Floats:
    """Random rows, each as long as a typical z. All d of them average any quadratic exactly."""
    return d**0.5 * np.linalg.qr(rng.standard_normal((d, count)))[0].T


def _power(matrix: Floats, exponent: float, within: tuple[float, float] = (0, np.inf)) -> Floats:
    """Of its symmetric part, whose eigenvalues are first held `within` these."""
    eigenvalues, axes = np.linalg.eigh((matrix + matrix.T) / 2)
    return axes * np.clip(eigenvalues, *within) ** exponent @ axes.T
