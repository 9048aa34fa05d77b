"""Thompson sampling of price lists from the inverse-optimization posterior, which reads baskets.

The chain is that of the vMF family. It keeps a hidden objective for every past customer and moves
them all at least twice a round, so unlike a bandit's, a round's cost grows with a long history.
"""

import numpy as np

from helpers.bandits.market import Shop
from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, Seed, streams, unit
from siolib.cones.cone import Cone
from siolib.cones.packing import PackedCones, joined, pack
from siolib.hidden.generators import scratch_for
from siolib.models.vmf.chain import take_steps
from siolib.models.vmf.parameters import Prior

# Simulated customers at each stage of a choice, and the price lists that survive it.
STAGES = ((32, 10), (192, 3), (512, 1))


class BasketSeller:
    """`choose` a price list, and `update` with the basket that was bought at it.

    A round has as many sweeps as make about `moves` moves of hidden objectives, from 2 to 100.
    """

    def __init__(self, shop: Shop, *, moves: int = 2000, seed: Seed = None) -> None:
        n = len(shop.costs)
        self.shop, self.moves, self.prior = shop, moves, Prior.of(None, n)
        (self.rng,) = streams(seed, 1)
        self.mu, self.kappa = unit(self.rng.standard_normal(n)), float(n)
        self._cones: PackedCones | None = None
        self._numbers: dict[tuple[int, bytes], int] = {}
        self._lam = np.empty((0, n + 1))  # a vertex has at most n bounds and the budget

    def choose(self) -> int:
        self.move()
        return best_list(self.rng, self.shop, self.mu, self.kappa)

    def move(self) -> None:
        """Take μ and κ to their next draw."""
        if self._cones is not None:
            n = len(self.mu)
            sweeps = min(max(self.moves // len(self._lam), 2), 100)
            state = np.append(self.mu, self.kappa)
            chain = self.rng, self._cones, self.prior, self._lam, np.empty((1, n)), state
            scratch = scratch_for(self._cones, self._lam)
            take_steps(*chain, 0, 0.0, scratch, np.empty((sweeps, n + 1)))
            self.mu, self.kappa = state[:-1], float(state[-1])

    def update(self, arm: int, basket: Floats) -> None:
        shop, n = self.shop, len(basket)
        spent = shop.prices[arm] @ basket >= shop.budget * (1 - 1e-9)
        active = np.concatenate([basket <= 1e-9, basket >= shop.upper - 1e-9, [spent]])
        if (key := (arm, active.tobytes())) not in self._numbers:
            normals = np.vstack([-np.eye(n), np.eye(n), shop.prices[arm]])
            interior = np.flatnonzero(~(active[:n] | active[n:-1]))
            cone = Cone(normals[active], np.empty((0, n)), interior)
            new = pack([(cone, np.arange(0))], 0)
            self._cones = new if self._cones is None else joined([self._cones, new])
            self._numbers[key] = len(self._numbers)
        assert self._cones is not None
        cone_of = np.append(self._cones.cone_of, self._numbers[key])
        self._cones = self._cones._replace(cone_of=cone_of)
        self._lam = np.vstack([self._lam, self.rng.standard_exponential(n + 1)])

    def play(self, customers: Floats) -> Ints:
        """(T,) the lists shown to these customers, whose objectives the seller never sees."""
        arms, baskets = np.empty(len(customers), dtype=np.int64), {}
        for t in range(len(customers)):
            arms[t] = arm = self.choose()
            if arm not in baskets:  # one call for all customers costs little more than for one
                baskets[arm] = self.shop.programs(self.shop.prices[arm]).solve(customers)
            self.update(arm, baskets[arm][t])
        return arms


def best_list(rng: Rng, shop: Shop, mu: Floats, kappa: float) -> int:
    """The most profitable list under this law, by simulating more customers for fewer lists."""
    lists, total = np.arange(len(shop.prices)), np.zeros(len(shop.prices))
    for count, survivors in STAGES:
        total += shop.profits(shop.prices[lists], vmf.sample(rng, mu, kappa, count)).sum(axis=0)
        best = np.argsort(-total, kind="stable")[:survivors]
        lists, total = lists[best], total[best]
    return int(lists[0])
