"""The search for the posterior's mode, which also finds the cuts of cones that are not listed.

In each round, objectives are drawn within a cone's cuts so far, and each one under which the solver
finds a better decision adds a cut. The rounds end when so few are refused that the missing cuts
hardly bias the fit.
"""

import math

import numpy as np
from scipy.linalg import qr
from scipy.optimize import minimize

from siolib.base.arrays import Floats, Rng
from siolib.ep.facets import add_cuts
from siolib.ep.laplace import sqrt_cov_from_scores
from siolib.ep.parameters import MOST_CORRELATED, Parameters
from siolib.ep.target import Target

SEARCHES = 3, 6, 12, 30, 60, 120, 240  # steps, after each of which the curvature is measured again
# The longest gradient, in whitened coordinates, at which the search ends. The check of the normal
# law takes one more Newton step, so a costly search can stop sooner. But it must stay well below 1,
# which is the length that a single decision gives when it fits far worse than all the others.
FLAT_IF_CHEAP = 0.1
FLAT = 0.4

LEAST_ROUNDS = 8  # of cuts
MOST_ROUNDS = 40
FIRST_VISITS = 4  # objectives that each unlisted cone tries in a round
MOST_VISITS = 128
SMALL_LEAK = 0.03  # times √(T/d), which is about the bias in standard deviations
MOST_LEAK = 0.2

MOST_FACTORS = 5
FIRST_LOADING = 0.3
CLEAR = 1.5  # how far a factor's eigenvalue must pass the most negative one


def search(rng: Rng, target: Target) -> tuple[Floats, list[str]]:
    """The mode, and any doubt. The target gains the cuts and the factors that it needs."""
    theta = target.parameters.start
    doubts = []
    if target.sample.is_unlisted.any():
        theta, leak = with_cuts(rng, target, theta)
        if leak > MOST_LEAK:
            doubts.append(
                "The fit has not converged: the solver kept finding new facets of the decisions' "
                'cones, so the estimates may be biased. method="mcmc" needs no list of them.'
            )
    if target.sample.model.space.inward.shape[1] > MOST_CORRELATED:
        theta = _with_factors(target, find_mode(target, theta, SEARCHES[:3]))
    return find_mode(target, theta, SEARCHES), doubts


def find_mode(target: Target, theta: Floats, searches: tuple[int, ...]) -> Floats:
    """By L-BFGS, in coordinates that the scores' outer product whitens."""
    flat = (FLAT_IF_CHEAP if target.is_cheap else FLAT) / len(theta) ** 0.5
    for steps in searches:
        theta, has_settled = _climb(target, theta, steps, flat)
        theta = target.parameters.recentre(theta)
        if has_settled:
            break
    return theta


def _climb(target: Target, theta: Floats, steps: int, flat: float) -> tuple[Floats, bool]:
    sqrt_cov = sqrt_cov_from_scores(target, theta)
    start = target.logp_and_grad(theta[None])
    # The first step of L-BFGS has the length 1, so that is made the length of Newton's.
    length = max(float(np.linalg.norm(sqrt_cov @ start.grad[0])), flat)
    axes = length * sqrt_cov

    def loss_and_grad(z: Floats) -> tuple[float, Floats]:
        logp, grad, _ = target.logp_and_grad((theta + z @ axes)[None]) if z.any() else start
        return min(-logp[0], 1e15), -axes @ grad[0]

    options = {"maxiter": steps, "gtol": flat * length, "ftol": 0.0, "maxcor": 30, "maxls": 8}
    result = minimize(loss_and_grad, 0 * theta, jac=True, method="L-BFGS-B", options=options)
    is_flat = np.abs(result.jac).max() < flat * length
    return theta + result.x @ axes, is_flat or length * np.linalg.norm(result.x) < 0.2


def with_cuts(rng: Rng, target: Target, theta: Floats) -> tuple[Floats, float]:
    """Draw objectives within the cuts so far, and add a cut for each that the solver refuses.

    The *leak* is the share refused. Returns θ near the mode, and the last leak times √(T/d).
    """
    sample = target.sample
    bias_per_leak = math.sqrt(sample.model.data._sizes @ sample.is_unlisted / len(theta))
    leak = 1.0
    for turn in range(MOST_ROUNDS):
        visits = int(min(max(FIRST_VISITS * 1.15**turn, 2 / (leak + 1e-9)), MOST_VISITS))
        rows, gains = target.objectives(rng, theta, visits)
        sample.facets, leak = add_cuts(sample.facets, sample.cones, rows, gains)
        target.make_batches()
        if turn >= LEAST_ROUNDS and leak * bias_per_leak < SMALL_LEAK:
            break
        if turn % 3 == 1:
            theta = find_mode(target, theta, SEARCHES[:1])
    return theta, leak * bias_per_leak


def _with_factors(target: Target, theta: Floats) -> Floats:
    """Give a diagonal covariance the factors that stand out of chance, at the mode θ.

    Under independence, the gradient in the correlations has eigenvalues of both signs alike.
    """
    model = target.sample.model
    n = len(model.units)
    eigenvalues, axes = np.linalg.eigh(target.correlation_grad(theta)[-n:, -n:])
    affordable = (len(model.data) // 2 - len(theta)) // n  # at two decisions to a parameter
    count = min(int(np.sum(eigenvalues > -CLEAR * eigenvalues[0])), affordable, MOST_FACTORS)
    if count < 1:
        return theta
    # A triangle of zeros keeps the factors from turning into each other.
    upper, order = qr(axes[:, -count:].T, mode="r", pivoting=True)
    loadings = FIRST_LOADING * n**0.5 * upper.T[order.argsort()]
    target.parameters = Parameters(model, loadings != 0)
    return np.append(theta, np.arcsinh(loadings[loadings != 0]))
