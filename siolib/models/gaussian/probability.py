"""The probability of a cone under a mixture of normal laws, by importance sampling inside it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import log_ndtr, softmax

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled, compiled_for_sums
from siolib.cones.cone import Cone
from siolib.sampling.ghk import (
    TARGET_ERROR,
    even_uniforms,
    log_mean,
    spaced,
    truncated_in_turn,
    weigh_until,
)
from siolib.sampling.truncated_normal import LOG_ROOT_2_PI

DRAWS = 256  # in a batch. Factorising a covariance costs more than a sample, so each gives several
PATIENCE = 4000  # draws, which cost about as much as aiming the samples
AIMED = 2048  # samples in a batch that is tilted
ORDERS, AIMS = 8, 12  # that are tried for a rare cone
PLAIN_SHARE = 0.25
LEAST_AIMING, LEAST_SAMPLES = 1500, 100  # on which a tilt is fitted, and effective ones


class Frames(NamedTuple):
    """For each draw, the law of a cone's basic multipliers: mean + root @ white."""

    tableau: Floats
    roots: Floats  # upper triangles
    means: Floats

    @classmethod
    def of(
        cls, cone: Cone, means: Floats, covariances: Floats, order: Ints | slice = slice(None)
    ) -> "Frames":
        inverse = np.ascontiguousarray(cone.inverse[order])
        return cls(cone.tableau[order], _roots(inverse, covariances), means @ inverse.T)

    def plain(self, uniforms: Floats) -> Floats:
        """(draws, ·) Log weights of samples, which the draws take in runs of equal length."""
        which = np.arange(len(self.means)).repeat(len(uniforms) // len(self.means))
        found = truncated_in_turn(self.tableau, self.roots, which, self.means[which], uniforms)
        return found[0].reshape(len(self.means), -1)

    def tilted(self, rng: Rng, which: Ints, tilt: Floats) -> tuple[Floats, Floats, Floats]:
        """Log weights, the white samples and their floors. Most are drawn around `tilt`."""
        is_tilted = rng.random((len(which), 1)) > PLAIN_SHARE
        moved = self.means + np.einsum("sij,sj->si", self.roots, tilt)
        means, tilt = np.where(is_tilted, moved[which], self.means[which]), tilt[which]
        uniforms = even_uniforms(rng, *tilt.shape)
        own, white, floors = truncated_in_turn(self.tableau, self.roots, which, means, uniforms)
        white, floors = white + is_tilted * tilt, floors + is_tilted * tilt
        other = log_ndtr(~is_tilted * tilt - floors).sum(axis=1)
        plain, shifted = np.where(is_tilted[:, 0], [other, own], [own, other])
        shifted -= np.sum((white - tilt / 2) * tilt, axis=1)
        total = np.logaddexp(np.log(PLAIN_SHARE) - plain, np.log(1 - PLAIN_SHARE) - shifted)
        return -total, white, floors


@compiled
def _roots(rows: Floats, covariances: Floats) -> Floats:
    roots = np.zeros((len(covariances), len(rows), len(rows)))
    _factorise(rows, covariances, np.zeros(rows.shape[1]), roots)
    return roots


@compiled_for_sums
def _factorise(rows: Floats, covariances: Floats, pull: Floats, roots: Floats) -> None:
    """The upper root of each rows @ covariance @ rowsᵀ. Most entries of `rows` are often 0."""
    rank, n = rows.shape
    for s in range(len(roots)):
        for j in range(rank - 1, -1, -1):
            for b in range(n):
                pull[b] = 0.0
            for a in range(n):
                if abs(rows[j, a]) > 1e-14:
                    for b in range(n):
                        pull[b] += rows[j, a] * covariances[s, a, b]
            for i in range(j, -1, -1):
                total = 0.0
                for b in range(n):
                    total += rows[i, b] * pull[b]
                for later in range(np.uint64(j + 1), np.uint64(rank)):
                    total -= roots[s, i, later] * roots[s, j, later]
                roots[s, i, j] = total / roots[s, j, j] if i < j else np.sqrt(max(total, 1e-100))


Laws = Callable[[Ints], tuple[Floats, Floats]]  # some draws' means and covariances


def cone_probability(
    rng: Rng, cone: Cone, laws: Laws, count: int, target: float
) -> tuple[float, float]:
    """The log probability under `count` laws, and its standard error, sampled down to `target`.

    Plain GHK samples have weights of at most one, and serve common cones. For a rare one they are
    also tilted towards the mass. Some always stay plain, which keeps a poor tilt from doing harm.
    """
    if not cone.rank:
        return 0.0, 0.0
    repeats = 2 if cone.rank < 5 else 4

    def batch() -> Floats:
        frames = Frames.of(cone, *laws(spaced(rng, DRAWS, count)))
        return log_mean(frames.plain(even_uniforms(rng, DRAWS * repeats, cone.rank)))

    if (found := weigh_until(target, batch, PATIENCE))[1] <= max(target, TARGET_ERROR):
        return found
    means, covariances = laws(np.tile(np.arange(count), -(-DRAWS // count)))
    order = _best_order(rng, cone, means.mean(axis=0), covariances.mean(axis=0))
    frames = Frames.of(cone, means, covariances, order)
    shared = _to_nearest(frames.tableau, frames.roots.mean(axis=0), frames.means.mean(axis=0))
    found = _aimed(rng, frames, np.tile(shared, (len(means), 1)), target)
    if found[1] <= 2 * TARGET_ERROR:
        return found
    # Far out, the draws disagree on where the mass is. A tilt for each costs more, so comes last.
    own = [_to_nearest(frames.tableau, *law) for law in zip(*frames[1:], strict=True)]
    return _aimed(rng, frames, np.array(own), target)


def _aimed(rng: Rng, frames: Frames, tilt: Floats, target: float) -> tuple[float, float]:
    chances, tilt = _aim(rng, frames, tilt)

    def batch() -> Floats:
        which = rng.choice(len(chances), AIMED, p=chances)
        return frames.tilted(rng, which, tilt)[0] - np.log(len(chances) * chances[which])

    return weigh_until(target, batch)


def _to_nearest(tableau: Floats, root: Floats, mean: Floats) -> Floats:
    """The white step from the mean to the cone's nearest point."""
    white = np.linalg.solve(root, np.column_stack([np.eye(len(mean)), tableau, mean]))
    rays, centre = white[:, :-1], white[:, -1]
    return rays @ nnls(rays, centre, maxiter=100 * rays.shape[1])[0] - centre


def _best_order(rng: Rng, cone: Cone, mean: Floats, covariance: Floats) -> Ints:
    """Of the basis, for the average law: the one whose log weights are highest, and so most even.

    The last is drawn first. One candidate puts the walls that are hardest to meet there.
    """
    spread = np.sqrt(np.sum(cone.inverse @ covariance * cone.inverse, axis=1))
    orders = [np.argsort(-cone.inverse @ mean / spread), np.argsort(spread), np.argsort(-spread)]
    orders += [rng.permutation(cone.rank) for _ in range(ORDERS - len(orders))]
    uniforms = even_uniforms(rng, DRAWS, cone.rank)
    frames = (Frames.of(cone, mean[None], covariance[None], order) for order in orders)
    return orders[np.argmax(np.quantile([own.plain(uniforms)[0] for own in frames], 0.75, axis=1))]


def _aim(rng: Rng, frames: Frames, tilt: Floats) -> tuple[Floats, Floats]:
    """How often to use each draw, and their tilts, which cross-entropy moves all alike."""
    count, mass = len(frames.means), np.zeros(len(frames.means))
    which = np.tile(np.arange(count), -(-LEAST_AIMING // count))
    for _ in range(AIMS):
        weights, offsets, floors = frames.tilted(rng, which, tilt)
        mass = mass / 2 + np.bincount(which, shares := softmax(weights))
        if shares @ shares < 3 / len(which):  # even enough
            break
        while shares @ shares > 1 / LEAST_SAMPLES:
            shares = softmax(weights := weights * 0.7)
        for _ in range(3):  # Newton's method, for each coordinate's truncated normal
            low = floors - tilt[which]
            hazard = np.exp(-(low**2) / 2 - LOG_ROOT_2_PI - log_ndtr(-low))
            variance = np.maximum(shares @ (1 - hazard * (hazard - low)), 0.05)
            tilt = tilt + shares @ (offsets - tilt[which] - hazard) / variance
    return (1 - PLAIN_SHARE) * mass / mass.sum() + PLAIN_SHARE / count, tilt
