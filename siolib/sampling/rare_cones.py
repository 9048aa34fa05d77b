"""The probability of a rare cone, by GHK samples that are aimed at its mass.

A *tilt* is a shift of the white coordinates' means. Some samples always stay plain, which keeps a
poor tilt from doing harm.
"""

from itertools import cycle

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_ndtr, softmax

from siolib.base.arrays import Floats, Ints, Rng
from siolib.cones.cone import Cone
from siolib.sampling.ghk import (
    TARGET_ERROR,
    Estimate,
    Normals,
    Simulator,
    even_uniforms,
    tempered,
    weigh_until,
)
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

BATCH = 2048
ORDERS, TRIED = 8, 256  # of the basis, and the samples on which each is tried
AIMS, LEAST_AIMING = 12, 1500  # rounds in which the tilts are fitted, and samples in each
PLAIN_SHARE = 0.25


def rare_probability(rng: Rng, cone: Cone, normals: Normals, target: float) -> Estimate:
    """Under the even mixture of these laws, sampled down to the standard error `target`."""
    simulator = Simulator(cone, normals, _best_order(rng, cone, normals))
    tableau = simulator.tableau
    shared = _to_nearest(tableau, simulator.roots.mean(axis=0), simulator.means.mean(axis=0))
    estimate = _aimed(rng, simulator, np.tile(shared, (len(normals.means), 1)), target)
    if estimate[1] <= 2 * TARGET_ERROR:
        return estimate
    # Far out, the laws disagree on where the mass is. A tilt for each costs more, so comes last.
    tilts = [_to_nearest(tableau, *law) for law in zip(cycle(simulator.roots), simulator.means)]
    return _aimed(rng, simulator, np.array(tilts), target)


def _best_order(rng: Rng, cone: Cone, normals: Normals) -> Ints:
    """Of the basis, for the average law: the one whose log weights are highest, and so most even.

    The last is drawn first. One candidate puts the facets that are hardest to meet there.
    """
    mean = normals.means.mean(axis=0)
    covariance = normals.covariances.mean(axis=0)
    sds = np.sqrt(np.vecdot(cone.inverse @ covariance, cone.inverse))
    orders = [*np.argsort([-cone.inverse @ mean / sds, sds, -sds])]
    orders += [rng.permutation(cone.rank) for _ in range(ORDERS - len(orders))]
    uniforms = even_uniforms(rng, TRIED, cone.rank)
    average = Normals(mean[None], covariance[None])
    return max(orders, key=lambda o: np.quantile(Simulator(cone, average, o).plain(uniforms), 0.75))


def _to_nearest(tableau: Floats, root: Floats, mean: Floats) -> Floats:
    """The white step from the mean to the cone's nearest point."""
    white = np.linalg.solve(root, np.column_stack([np.eye(len(mean)), tableau, mean]))
    rays = white[:, :-1]
    return rays @ nnls(rays, white[:, -1], maxiter=100 * rays.shape[1])[0] - white[:, -1]


def _aimed(rng: Rng, simulator: Simulator, tilts: Floats, target: float) -> Estimate:
    """Cross-entropy moves the laws' tilts, all alike, and finds how often to use each law."""
    count = len(tilts)
    mass = np.zeros(count)
    which = np.tile(np.arange(count), -(-LEAST_AIMING // count))
    for _ in range(AIMS):
        log_weights, white, floors = _tilted(rng, simulator, which, tilts)
        shares = softmax(log_weights)
        mass = mass / 2 + np.bincount(which, shares)
        if shares @ shares < 3 / len(which):  # even enough
            break
        shares = tempered(log_weights)
        for _ in range(3):  # Newton's method, for each coordinate's truncated normal
            low = floors - tilts[which]
            hazard = np.exp(-(low**2) / 2 - LOG_ROOT_2_PI - log_ndtr(-low))
            variance = np.maximum(shares @ (1 - hazard * (hazard - low)), 0.05)
            tilts = tilts + shares @ (white - tilts[which] - hazard) / variance
    chances = (1 - PLAIN_SHARE) * mass / mass.sum() + PLAIN_SHARE / count

    def batch() -> Floats:
        which = rng.choice(count, BATCH, p=chances)
        return _tilted(rng, simulator, which, tilts)[0] - np.log(count * chances[which])

    return weigh_until(target, batch)


def _tilted(
    rng: Rng, simulator: Simulator, which: Ints, tilts: Floats
) -> tuple[Floats, Floats, Floats]:
    """Log weights, the white samples and their floors. Most are drawn around their law's tilt."""
    is_tilted = rng.random((len(which), 1)) > PLAIN_SHARE
    shifts = np.einsum("sij,sj->si", simulator.roots, tilts)
    means = simulator.means[which] + is_tilted * shifts[which]
    uniforms = even_uniforms(rng, len(which), simulator.normals.means.shape[1])
    log_masses, white, floors = simulator.truncated(which, means, uniforms)
    tilts = tilts[which]
    white += is_tilted * tilts
    floors += is_tilted * tilts

    # Each sample is weighed against both ways in which it could have been drawn.
    others = log_ndtr(~is_tilted * tilts - floors).sum(axis=1)
    plain, shifted = np.where(is_tilted[:, 0], [others, log_masses], [log_masses, others])
    shifted -= np.vecdot(white - tilts / 2, tilts)
    total = np.logaddexp(np.log(PLAIN_SHARE) - plain, np.log(1 - PLAIN_SHARE) - shifted)
    return simulator.log_weight(which, white, uniforms) - total, white, floors
