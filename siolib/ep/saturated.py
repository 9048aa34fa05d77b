"""Decisions of so few kinds that the coefficients alone explain their shares, like plain choices.

Every covariance then fits alike, and EP's small errors, times the number of decisions, would
choose among them. So the covariance is drawn given a few decisions' worth of the likelihood, and
the coefficients are then drawn again, given that covariance and all of it.
"""

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.ep.gibbs import times
from siolib.ep.sample import Sample
from siolib.ep.target import Target

FEW_DECISIONS = 30
MOST_SECONDS = 0.01  # for one Hessian of the coefficients, of which each draw needs several
CANDIDATES, WIDENING = 32, 1.15
STEP, NEWTON_STEPS = 0.02, 15


def likelihood_power(sample: Sample) -> float:
    """The share of the log likelihood to draw the covariance with: 1, unless it is saturated."""
    model, count = sample.model, sample.model.predictors.free.shape[1]
    is_plain = not (model.law.groups or model.law.random or model.faces or model.data.noise)
    is_saturated = is_plain and len(sample.sizes) <= count + len(model.design.constants)
    if not is_saturated or count * sample.seconds().sum() > MOST_SECONDS:
        return 1.0
    return min(FEW_DECISIONS / sample.weights.sum(), 1.0)


def given_covariances(target: Target, theta: Floats) -> tuple[Floats, Floats]:
    """Each θ with its coefficients at their mode, and the root (·, d) of their normal law there."""
    axes = np.eye(target.parameters.coefficients, theta.shape[1])
    for _ in range(NEWTON_STEPS):
        near = theta[:, None] + STEP * np.vstack([0 * axes[0], axes])
        slopes = (
            target.density(near.reshape(-1, near.shape[2])).gradient.reshape(near.shape) @ axes.T
        )
        hessians = (slopes[:, :1] - slopes[:, 1:]) / STEP
        sizes, turns = np.linalg.eigh((hessians + hessians.mT) / 2)
        roots = turns.mT / np.sqrt(np.abs(sizes[..., None]).clip(min=0.01))
        white = times(roots, slopes[:, 0])
        steps = times(roots.mT, white)
        theta = theta + steps / np.abs(steps).max(axis=1, keepdims=True).clip(min=1) @ axes
        if np.abs(white).max() < 0.2:
            break
    return theta, roots @ axes


def resampled(rng: Rng, target: Target, modes: Floats, roots: Floats) -> Floats:
    """A step from each mode: one of several from a wider law, by importance resampling.

    The normal law itself would overrate an item that is seldom or never chosen.
    """
    white = rng.standard_normal((len(modes), CANDIDATES, roots.shape[1]))
    steps = WIDENING * white @ roots
    logp = target.density((modes[:, None] + steps).reshape(-1, modes.shape[1])).logp
    keys = logp.reshape(-1, CANDIDATES) + np.sum(white**2, axis=2) / 2
    return steps[np.arange(len(modes)), np.argmax(keys + rng.gumbel(size=keys.shape), axis=1)]
