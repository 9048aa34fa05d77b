"""Exact moves of objectives whose cones are known only through a solver.

Each cone has a *pool* of the cuts found so far, which bounds it from outside. A reversible sweep
inside the pool proposes, and one solve decides: if the decision is beaten, the objective goes back
and the pool gains a cut. That is a Metropolis step for any pool. docs/discrete.md explains it.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled, compiled_without_nan
from siolib.cones.solved import WithinCuts
from siolib.hidden.gibbs import radius
from siolib.sampling.truncated_normal import normal_between

Singles = NDArray[np.float32]
FIRST_ROOM, MOST_CUTS, MOST_NUMBERS = 16, 512, 50_000_000  # in a pool, and in a chain's pools
SETTLING = 200  # sweeps, all within the warm-up, in which each objective's centre is learnt
PLAIN_SHARE = 0.1  # of moves that do not rely on that centre
SOFTEST, TINY = 1e-13, np.float32(1e-30)


class Oracle(Protocol):
    """What the sampler asks of `cuts.Oracle`."""

    x: Floats
    is_quick_and_binary: bool

    @property
    def inside(self) -> Floats: ...
    @property
    def ways(self) -> Floats: ...
    @property
    def leader(self) -> Ints: ...
    def differences(self, rows: Ints, gains: Floats) -> Floats: ...
    def cuts(self, rows: Ints, gains: Floats) -> tuple[Ints, Floats]: ...
    def facets(self, rows: Ints, inner: Floats, outer: Floats, cuts: Floats) -> Floats: ...


class Pools(WithinCuts):
    def __init__(self, oracle: Oracle, rng: Rng) -> None:
        self.oracle, self.rng, self.unknowns = oracle, rng, np.empty(0)
        self.has_rooms = oracle.is_quick_and_binary
        leaders, self.pool_of = np.unique(oracle.leader, return_inverse=True)
        self.c, self._centres, self._sweeps = oracle.inside.copy(), oracle.inside.copy(), 0
        self.sizes = np.zeros(len(leaders), np.int64)
        # How fast each cut's slack changes along each item, and along each of the oracle's ways.
        directions = oracle.x.shape[1] + oracle.ways.shape[1]
        self.rates = np.zeros((len(leaders), directions, FIRST_ROOM), np.float32)

    def move_normal(self, z: Floats, precision: Floats, pulls: Floats) -> Floats:
        return self._checked(z, self._proposed(z, precision, pulls))

    def rooms(self, z: Floats, item: int) -> tuple[Floats, Floats]:
        """A 0/1 item has one wall: where the best decision with that item flipped catches up."""
        way, pushed = 1 - 2 * self.oracle.x[:, item], z.copy()
        pushed[:, item] = way * 2 * np.abs(z).sum(axis=1)
        cuts = self.oracle.differences(np.arange(len(z)), pushed)
        lead = np.where(cuts[:, item], np.einsum("tn,tn->t", z, cuts).clip(min=0), np.inf)
        return np.where(way < 0, -lead, -np.inf), np.where(way < 0, np.inf, lead)

    def move(self, etas: Floats, rhos: Floats) -> Floats:
        """Lifted as in `gibbs`, but with each decision's own ρ, since a sweep is tested whole."""
        rng, (T, n) = self.rng, self.c.shape
        own = np.sum(etas * self._centres, axis=1).clip(min=0)
        rhos = np.where(rng.random(T) < PLAIN_SHARE, rhos, own)[:, None]
        root = np.sqrt(rhos + n - 1)
        z = self.c * root * _radii(rng, n, root.ravel() ** 2)[:, None]
        new = self._proposed(z, np.eye(n), z - etas / root)

        def log_weights(z: Floats) -> Floats:
            length = np.linalg.norm(z, axis=1, keepdims=True)
            return (np.sum(etas * z, axis=1, keepdims=True) / length - rhos) * (1 - length / root)

        is_kept = log_weights(z) - log_weights(new) < rng.standard_exponential((T, 1))
        self.c, self._sweeps = unit(self._checked(z, np.where(is_kept, new, z))), self._sweeps + 1
        if self._sweeps < SETTLING:  # from proposals, or an objective that sticks would stay stuck
            self._centres += 0.1 * (unit(new) - self._centres)
        return self.c

    def _proposed(self, z: Floats, precision: Floats, pulls: Floats) -> Floats:
        new, ways = np.array(z, order="C"), self.oracle.ways
        pools = self.rates, self.sizes, self.pool_of, np.empty(self.rates.shape[2], np.float32)
        _sweep(self.rng, pools, ways, ways @ precision, precision, np.array(pulls, order="C"), new)
        return new

    def _checked(self, old: Floats, new: Floats) -> Floats:
        beaten, cuts = self.oracle.cuts(np.arange(len(new)), new)
        if len(beaten):
            self._add(beaten, self.oracle.facets(beaten, old[beaten], new[beaten], cuts))
            new[beaten] = old[beaten]
        return new

    def _add(self, rows: Ints, cuts: Floats) -> None:
        """One cut for each pool that has room. A full pool costs only refusals."""
        if self.sizes.max() == (room := self.rates.shape[2]) < MOST_CUTS:
            more = room if 2 * self.rates.size <= MOST_NUMBERS else 0
            self.rates = np.pad(self.rates, [(0, 0), (0, 0), (0, more)]) if more else self.rates
        pools, first = np.unique(self.pool_of[rows], return_index=True)
        has_room = self.sizes[pools] < self.rates.shape[2]
        pools, first = pools[has_room], first[has_room]
        along = np.einsum("swn,sn->sw", self.oracle.ways[rows[first]], cuts[first])
        self.rates[pools, :, self.sizes[pools]] = np.hstack([cuts[first], along])
        self.sizes[pools] += 1


@compiled
def _radii(rng: Rng, n: int, s: Floats) -> Floats:
    return np.array([radius(rng, n, own) for own in s])


@compiled_without_nan
def _sweep(
    rng: Rng,
    pools: tuple[Singles, Ints, Ints, Singles],
    ways: Floats,
    way_pulls: Floats,
    precision: Floats,
    pulls: Floats,
    z: Floats,
) -> None:
    """A Gibbs step along each item, and each way, without which a long cone is slow to cross.

    A coin chooses between that order and its reverse, which makes the sweep reversible.
    """
    (all_rates, sizes, pool_of, slack), (T, n) = pools, z.shape
    softest = 0.0
    for i in range(n):
        softest += SOFTEST * precision[i, i]
    for t in range(T):
        rates, size, pull = all_rates[pool_of[t]], sizes[pool_of[t]], pulls[t]
        slack[:size] = 0
        for i in range(n):
            _slide(slack, rates[i], size, z[t, i])
        is_reversed = rng.random() < 0.5
        for turn in range(len(rates)):
            j = len(rates) - 1 - turn if is_reversed else turn
            if j < n:
                change, stiffness, force = precision[j], precision[j, j], pull[j]
            else:
                change, stiffness, force = way_pulls[t, j - n], 0.0, 0.0
                for i in range(n):
                    stiffness += ways[t, j - n, i] * change[i]
                    force += ways[t, j - n, i] * pull[i]
            if stiffness <= softest:
                continue
            (low, high), mean, root = (
                _room(slack, rates[j], size),
                -force / stiffness,
                stiffness**0.5,
            )
            step = mean + normal_between(rng, (low - mean) * root, (high - mean) * root) / root
            _slide(slack, rates[j], size, step)
            for i in range(n):
                pull[i] += step * change[i]
            if j < n:
                z[t, j] += step
            else:
                for i in range(n):
                    z[t, i] += step * ways[t, j - n, i]


@compiled_without_nan
def _slide(slack: Singles, rates: Singles, size: int, step: float) -> None:
    for k in range(size):
        slack[k] += np.float32(step) * rates[k]


@compiled_without_nan
def _room(slack: Singles, rates: Singles, size: int) -> tuple[float, float]:
    """The least and the greatest step that break no cut."""
    fastest = slowest = np.float32(0)
    for k in range(size):
        speed = rates[k] / (slack[k] if slack[k] > TINY else TINY)
        fastest = speed if speed > fastest else fastest
        slowest = speed if speed < slowest else slowest
    return -1 / abs(float(fastest)), 1 / abs(float(slowest))
