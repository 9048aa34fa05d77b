"""The normal law at the posterior's mode (Laplace's approximation), and what corrects it.

Everything here works in *white* coordinates z, for which θ = mode + z @ root.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from siolib.base.arrays import Floats, Rng
from siolib.families.ep.target import Target

STEP = 0.03  # of a finite difference, in white coordinates
LEAST_CURVATURE = 0.05  # as a share of the scores' estimate
PAIRS = 12  # of opposite points, at which the normal law is checked
GIBBS_SWEEPS = 40, 80, 160, 320  # each run is added, until so little of the bias may be left:
SMALL_BIAS = 0.12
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
        return Laplace(mode, root, np.empty((len(mode), 0, 0)))
    _, gradients, own = target.density(np.vstack([mode, mode + STEP * root]))
    hessian = (gradients[0] - gradients[1:]) @ root.T / STEP
    sizes, axes = np.linalg.eigh((hessian + hessian.T) / 2)
    turn = axes / np.sqrt(np.maximum(np.abs(sizes), LEAST_CURVATURE))
    slopes = np.tensordot(np.linalg.inv(root), (own[1:] - own[0]) / STEP, 1)
    return Laplace(mode, turn.T @ root, slopes)


def survey(rng: Rng, target: Target, normal: Laplace) -> tuple[Floats, float]:
    """The posterior's mean less its mode, and how far it is from normal.

    Under a normal law the gradient at z is -z. The errors' mean is the first-order effect of
    skewness. What is left, as a root mean square, is near 0 for a posterior that is near normal.
    """
    d = len(normal.mode)
    white = np.linalg.qr(rng.standard_normal((d, min(d, PAIRS))))[0].T * d**0.5
    white = np.vstack([white, -white])
    logp, gradients, _ = target.density(normal.mode + white @ normal.root)
    errors = gradients @ normal.root.T + white
    departure = np.sqrt(np.mean(errors**2)) if np.isfinite(logp).all() else np.inf
    return errors.mean(axis=0) @ normal.root, float(departure)


class Bias(NamedTuple):
    """The sizes are root mean squares, in the posterior's standard deviations."""

    correction: Floats  # to add to θ
    size: float
    left: float


def bias(rng: Rng, target: Target, normal: Laplace) -> Bias:
    """One Newton step along the exact gradient, shrunk as far as it may be Monte Carlo error."""
    root, d = normal.root, len(normal.mode)
    total, errors, done = np.zeros(d), np.zeros((d, d)), 0
    for sweeps in GIBBS_SWEEPS:
        gap, error = target.bias(rng, normal.mode, sweeps)
        total += sweeps * root @ gap
        errors += sweeps**2 * root @ error @ root.T
        done += sweeps
        noises, axes = np.linalg.eigh(errors / done**2)
        noises, step = np.maximum(noises, 1e-6), total / done @ axes
        # The bias is taken to be normal, with one unknown sd in every direction.
        variances = BIAS_SIZES[:, None] ** 2 + noises
        chances = softmax(-np.sum(step**2 / variances + np.log(variances), axis=1) / 2)
        shares = chances @ (1 - noises / variances)
        if (left := np.mean(shares * noises) ** 0.5) < SMALL_BIAS:
            break
    return Bias(axes @ (shares * step) @ root, np.mean((shares * step) ** 2) ** 0.5, left)


def sandwich(target: Target, normal: Laplace) -> Floats:
    """The matrix that stretches θ - mode, to the spread that survey weights give an estimate."""
    root, prior = normal.root, np.diag(target.parameters.prior_precision)
    plain, squared = (root @ (part + prior) @ root.T for part in target.information(normal.mode))
    stretch = _power(_power(plain, -0.5) @ squared @ _power(plain, -0.5), 0.5)
    return np.linalg.solve(root, stretch @ root)


def _power(matrix: Floats, exponent: float) -> Floats:
    sizes, axes = np.linalg.eigh(matrix)
    return axes * sizes**exponent @ axes.T
