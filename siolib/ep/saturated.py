"""Decisions of so few kinds that the coefficients alone explain their shares, like plain choices.

Every covariance then fits alike, and EP's small errors, times the number of decisions, would
choose among them. So the covariance is drawn given a few decisions' worth of the likelihood, and
the coefficients are then drawn again, given that covariance and all of it.
"""

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.ep.gibbs.moments import times
from siolib.ep.sample import Sample
from siolib.ep.target import Target

FEW_DECISIONS = 30
MOST_SECONDS = 0.01  # for one Hessian of the coefficients, of which each draw needs several
STEP = 0.02  # of its finite differences
NEWTON_STEPS = 15
CANDIDATES = 32
WIDENING = 1.15  # of the law that proposes them


def likelihood_power(sample: Sample) -> float:
    """The share of the log likelihood to draw the covariance with: 1, unless it is saturated."""
    model = sample.model
    count = model.predictors.free.shape[1]
    is_plain = not (model.law.groups or model.law.random or model.faces or model.data.noise)
    is_saturated = is_plain and len(sample.sizes) <= count + len(model.design.constants)
    if not is_saturated or count * sample.seconds().sum() > MOST_SECONDS:
        return 1.0
    return min(FEW_DECISIONS / sample.weights.sum(), 1.0)


def given_covariances(target: Target, theta: Floats) -> tuple[Floats, Floats]:
    """Each θ with its coefficients at their mode, and the `sqrt_cov` (·, d) of their law there."""
    axes = np.eye(target.parameters.coefficient_count, theta.shape[1])
    for _ in range(NEWTON_STEPS):
        near = theta[:, None] + STEP * np.vstack([0 * axes[0], axes])
        grads = target.logp_and_grad(np.concatenate(near)).grad.reshape(near.shape) @ axes.T
        hessians = (grads[:, :1] - grads[:, 1:]) / STEP
        eigenvalues, eigenvectors = np.linalg.eigh((hessians + hessians.mT) / 2)
        sqrt_covs = eigenvectors.mT / np.sqrt(np.abs(eigenvalues[..., None]).clip(min=0.01))
        white = times(sqrt_covs, grads[:, 0])
        steps = times(sqrt_covs.mT, white)
        theta = theta + steps / np.abs(steps).max(axis=1, keepdims=True).clip(min=1) @ axes
        if np.abs(white).max() < 0.2:
            break
    return theta, sqrt_covs @ axes


def resampled(rng: Rng, target: Target, modes: Floats, sqrt_covs: Floats) -> Floats:
    """A step from each mode: one of several from a wider law, by importance resampling.

    The normal law itself would overrate an item that is seldom or never chosen.
    """
    white = rng.standard_normal((len(modes), CANDIDATES, sqrt_covs.shape[1]))
    steps = WIDENING * white @ sqrt_covs
    logp = target.logp_and_grad(np.concatenate(modes[:, None] + steps)).logp
    log_weights = logp.reshape(-1, CANDIDATES) + np.sum(white**2, axis=2) / 2
    chosen = np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=1)
    return steps[np.arange(len(modes)), chosen]
