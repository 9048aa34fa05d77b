"""The search for the posterior's mode, which also finds the cuts of open cones."""

import math

import numpy as np
from scipy.linalg import qr
from scipy.optimize import minimize

from siolib.base.arrays import Floats, Rng
from siolib.ep.laplace import rough_root
from siolib.ep.parameters import MOST_CORRELATED, Parameters
from siolib.ep.target import Target

SEARCHES = 4, 12, 30, 60, 120, 240  # steps, after each of which the curvature is measured afresh
FLAT = 0.03  # a gradient, in white coordinates, at which the search ends
LEAST_ROUNDS, MOST_ROUNDS = 8, 40  # of cuts
FIRST_VISITS, MOST_VISITS = 4, 128  # objectives that each open cone tries in a round
SMALL_LEAK, MOST_LEAK = 0.03, 0.2  # times √(T/d), which is about the bias in standard deviations
MOST_FACTORS, FIRST_LOADING = 5, 0.3
CLEAR = 1.5  # how far a factor's eigenvalue must pass the most negative one


def search(rng: Rng, target: Target) -> tuple[Floats, list[str]]:
    """The mode, and any doubt. The target gains the cuts and the factors that it needs."""
    sample, theta, doubts = target.sample, target.parameters.start, []
    if sample.facets.is_open.any():
        theta, leak = _with_cuts(rng, target, theta)
        if leak > MOST_LEAK:
            doubts.append(
                "The fit has not converged: the solver kept finding new facets of the decisions' "
                'cones, so the estimates may be biased. method="mcmc" needs no list of them.'
            )
    if sample.model.space.inward.shape[1] > MOST_CORRELATED:
        theta = _with_factors(target, find_mode(target, theta, SEARCHES[:2]))
    return find_mode(target, theta, SEARCHES), doubts


def _with_factors(target: Target, theta: Floats) -> Floats:
    """Give a diagonal covariance the factors that stand out of the noise, at the mode θ.

    Under independence, the gradient in the correlations has eigenvalues of both signs alike.
    """
    model = target.sample.model
    n = len(model.units)
    sizes, axes = np.linalg.eigh(target.covariance_gradient(theta)[-n:, -n:])
    room = (len(model.data) // 2 - len(theta)) // n  # for two decisions to a parameter
    count = min(int(np.sum(sizes > -CLEAR * sizes[0])), room, MOST_FACTORS)
    if count < 1:
        return theta
    # A triangle of zeros keeps the factors from turning into each other.
    upper, order = qr(axes[:, -count:].T, mode="r", pivoting=True)
    loadings = FIRST_LOADING * n**0.5 * upper.T[order.argsort()]
    target.parameters = Parameters(model, loadings != 0)
    return np.append(theta, loadings[loadings != 0])


def find_mode(target: Target, theta: Floats, searches: tuple[int, ...]) -> Floats:
    """By L-BFGS, in coordinates that the scores' outer product makes white."""

    def objective(z: Floats) -> tuple[float, Floats]:
        logp, gradient, _ = target.density((theta + z @ root)[None])
        return min(-logp[0], 1e15), -root @ gradient[0]

    for steps in searches:
        root = rough_root(target, theta)
        options = {"maxiter": steps, "gtol": FLAT, "ftol": 0.0, "maxcor": 30, "maxls": 8}
        found = minimize(objective, 0 * theta, jac=True, method="L-BFGS-B", options=options)
        theta = theta + found.x @ root
        if np.linalg.norm(found.x) < 0.2 or np.abs(found.jac).max() < FLAT:
            break
    return theta


def _with_cuts(rng: Rng, target: Target, theta: Floats) -> tuple[Floats, float]:
    """Draw objectives within the cuts so far, and add a cut for each that the solver refuses.

    The *leak* is the share refused. Returns θ near the mode, and the last leak times √(T/d).
    """
    sample, leak = target.sample, 1.0
    size = math.sqrt(sample.model.data._sizes @ sample.facets.is_open / len(theta))
    for turn in range(MOST_ROUNDS):
        visits = int(min(max(FIRST_VISITS * 1.15**turn, 2 / (leak + 1e-9)), MOST_VISITS))
        leak = sample.facets.cut(*target.objectives(rng, theta, visits))
        target.divide()
        if turn >= LEAST_ROUNDS and leak * size < SMALL_LEAK:
            break
        if turn % 3 == 1:
            theta = find_mode(target, theta, SEARCHES[:1])
    return theta, leak * size
