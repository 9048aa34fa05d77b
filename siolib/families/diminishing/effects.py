"""A non-centred step of the groups' effects on one item, with its gains integrated out.

Along the item's axis d, an effect is β·(its part across d) + τ ξ, where ξ is standard normal. With
every ξ held, θ = (β + τ d, intercept) is a censored regression. Few decisions speak of a rare item,
and a Gibbs step given the effects would move its β and τ by only 1/√groups.
"""

import math

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.compute import compiled
from siolib.families.diminishing.parameters import CurvedParameters
from siolib.families.gaussian.collapsed import FREE, THIN, censored
from siolib.families.gaussian.normal import root_of, solved

ANGLES = 0.5, 2.3  # a step's is drawn between these; π/2 would forget θ


def move_effects(
    own: CurvedParameters, d: Floats, start: Floats, pace: Floats, width: Floats, weights: Floats
) -> Floats:
    """For standardised intervals, whose starts fall by `pace` as the mean rises. Returns them."""
    (count, k), group, rng = own.effects.shape, own.design.group_of, own.rng
    pull = own.effect_precision @ d
    tau = 1 / math.sqrt(pull @ d)
    old = np.append((1 + tau) * d - tau**2 * pull, own.coefficients[0] @ d)
    design = np.full((count, k + 1), own.design.constants[0, 0])
    design[:, :k] = own.effects + np.outer(own.effects @ (tau * pull - d), d)

    # Roughly the curvature, and the same for every θ.
    curvatures = np.bincount(group, weights * pace**2, count).astype(float)
    metric: Floats = design.T * curvatures @ design
    metric[:k, :k] += own.freedom * np.eye(k)
    metric[:k, :k] += (2 * (own.freedom + k) / own.effect_size - own.freedom) * np.outer(d, d)
    metric[k, k] += own.stiffness[0]
    root = root_of(metric)

    def survey(theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        """The log posterior, its whitened gradient, the starts, and w, for which w·effect = ξ."""
        tau, moved = theta[:k] @ d, start - pace * (design @ (theta - old))[group]
        w, scatter = ((1 + tau) * d - theta[:k]) / tau, own.freedom * own.effect_size
        height, slopes, _ = log_likelihood(moved, width, 1.0)
        height -= (own.freedom + k) * math.log(tau) + scatter * w @ w / 2
        height -= own.stiffness[0] * theta[k] ** 2 / 2
        along = scatter * (w @ w - 1 / tau) - own.freedom - k
        prior = np.append((scatter * w + along * d) / tau, -own.stiffness[0] * theta[k])
        gradient = prior - np.bincount(group, slopes * pace, count) @ design
        return height, solved(root, gradient), moved, w

    (height, newton, _, w), angle = survey(old), rng.uniform(*ANGLES)
    reach, spread, noise = 1 - math.cos(angle), math.sin(angle), rng.standard_normal(k + 1)
    move = reach * newton + spread * noise
    step = solved(root, move, transposed=True)
    if (old + step)[:k] @ d <= 0:
        return start
    new_height, new_newton, moved, new_w = survey(old + step)
    back = (move + reach * new_newton) / spread
    if not new_height - height + (noise @ noise - back @ back) / 2 > -rng.standard_exponential():
        return start
    own.effects += np.outer(design[:, :k] @ step[:k], d)
    own.coefficients[0] += step[k] * d
    own.effect_precision = own.effect_precision + np.outer(new_w, new_w) - np.outer(w, w)
    return moved


@compiled
def log_likelihood(start: Floats, width: Floats, rate: float) -> tuple[float, Floats, Floats]:
    """Of intervals whose widths are times `rate`, with each one's slope and curvature.

    A point has a density.
    """
    total, slopes, weights = 0.0, np.empty(len(start)), np.empty(len(start))
    for t in range(len(start)):
        scaled = width[t] * rate if width[t] != FREE else FREE
        log_mass, slopes[t], weights[t], _ = censored(start[t], scaled)
        total += log_mass
        if 0 <= scaled < THIN:
            total += math.log(scaled) if scaled > 0 else math.log(rate)
    return total, slopes, weights
