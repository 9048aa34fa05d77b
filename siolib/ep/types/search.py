"""The search for types of people (latent classes), and the choice of their number.

A mixture's posterior has many modes. So types are added one at a time: each in turn is split in
two, along the direction in which its members pull apart, and the best split is kept.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError
from siolib.ep.mode import SEARCHES, find_mode
from siolib.ep.parameters import Parameters
from siolib.ep.target import Target

LEAST_SPLITS = 4  # that are tried for each new type
CLUSTERING_STEPS = 20


class Mode(NamedTuple):
    parameters: Parameters
    theta: Floats
    logp: float
    bic: float


def with_types(rng: Rng, target: Target, theta: Floats) -> Iterator[tuple[Floats, list[float]]]:
    """From the mode with one type to the mode with as many as the model asks for.

    Where it allows several numbers, types are added while they lower the Bayesian information
    criterion (BIC). That rests on a normal posterior, so the modes with fewer types follow, for the
    case that it is far from normal. Each comes with the BIC of every number up to its own, and
    the target is set for it.
    """
    allowed = target.sample.model.predictors.terms.types
    is_saturated = target.power < 1
    if is_saturated and 1 not in allowed:
        raise InputError(
            "The decisions are of so few kinds that one type explains their shares exactly, so "
            "they cannot show types. Give groups= for people who decided more than once, or "
            "features that vary."
        )
    if is_saturated or allowed[-1] == 1:
        yield theta, []
        return
    modes = [_climbed(target, target.parameters, theta, ())]
    while len(modes) < allowed[-1]:
        splits = [
            _climbed(target, *start, SEARCHES[:3]) for start in _splits(rng, target, modes[-1])
        ]
        parameters, theta, *_ = max(splits, key=lambda split: split.logp)
        mode = _climbed(target, parameters, theta, SEARCHES[2:])
        if len(modes) in allowed and mode.bic >= modes[-1].bic:
            break
        modes.append(mode)
    while len(modes) in allowed:
        target.parameters = modes[-1].parameters
        yield modes[-1].theta, [mode.bic for mode in modes]
        modes.pop()


def _climbed(
    target: Target, parameters: Parameters, theta: Floats, searches: tuple[int, ...]
) -> Mode:
    target.parameters = parameters
    theta = find_mode(target, theta, searches)
    logp = target.logp_and_grad(theta[None]).logp[0]
    log_likelihood = logp - parameters.log_prior(parameters.at(theta[None]))[0][0]
    bic = len(theta) * np.log(target.sample.weights.sum()) - 2 * log_likelihood
    return Mode(parameters, theta, logp, bic)


def _splits(rng: Rng, target: Target, mode: Mode) -> list[tuple[Parameters, Floats]]:
    """Starting points with one more type."""
    parameters = target.parameters = mode.parameters
    scores, membership = target.scores(mode.theta)
    by_type = np.hsplit(scores[:, : parameters.coefficient_count], parameters.types)
    starts = []
    for k in np.resize(np.arange(parameters.types), max(LEAST_SPLITS, parameters.types)).tolist():
        weights = target.sample.weights * membership[:, k]
        own = by_type[k] / membership[:, [k]].clip(min=1e-12)
        starts.append(parameters.split(mode.theta, k, *_two_means(rng, own, weights)))
    return starts


def _two_means(rng: Rng, scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Cluster the units by their scores. Returns each cluster's Newton step, and its share."""
    scores = scores - np.average(scores, 0, weights)
    information = scores.T * weights @ scores + np.eye(scores.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(information / (1 + weights.sum())))
    white = scores @ whiten.T
    centres = np.outer([1, -1], rng.standard_normal(len(whiten)))
    for _ in range(CLUSTERING_STEPS):
        nearest = np.argmax(white @ centres.T - np.vecdot(centres, centres) / 2, axis=1)
        members = weights * np.eye(2)[nearest].T
        sizes = 1 + members.sum(axis=1)
        centres = members @ white / sizes[:, None]
    return centres @ whiten, sizes / sizes.sum()
