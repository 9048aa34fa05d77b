"""A seller's problem: each round one price list, and a customer who solves the budget program."""

from typing import NamedTuple

import numpy as np

from helpers.bandits.worlds import World
from siolib import vmf
from siolib.base.arrays import Floats, Seed, generator, unit
from siolib.base.compute import compiled
from siolib.problems.linear import LinearPrograms


class Shop(NamedTuple):
    """What the seller knows. A customer maximises c·x with prices·x <= budget, 0 <= x <= upper."""

    prices: Floats  # (K, n) the price lists
    costs: Floats  # (n,)
    upper: Floats  # (n,)
    budget: float

    def programs(self, prices: Floats) -> LinearPrograms:
        return LinearPrograms.budget(prices, self.budget, upper=self.upper)

    def profits(self, prices: Floats, customers: Floats) -> Floats:
        """(customers, lists) the profit from each customer at each of these price lists."""
        return _profits(prices, self.costs, self.upper, self.budget, customers)


class Market(NamedTuple):
    """A shop, and its customers: equal camps, each von Mises-Fisher around its own tastes."""

    shop: Shop
    tastes: Floats  # (camps, n) unit vectors
    kappa: float

    @classmethod
    def random(cls, seed: Seed, *, saving: bool, camps: int = 1, lists: int = 50) -> "Market":
        """Four goods, priced from 1 to 3, and a budget of 5.

        With `saving`, a last item is the money that a customer keeps. Beside it a good is typically
        worth 1 to 3, so a high price can lose the sale.
        """
        rng, n = generator(seed), 4 + saving
        prices, costs, upper = np.ones((lists, n)), np.ones(n), np.full(n, np.inf)
        tastes = np.ones((camps, n))
        prices[:, :4], costs[:4] = rng.uniform(1, 3, (lists, 4)), rng.uniform(0.2, 1, 4)
        tastes[:, :4], upper[:4] = rng.uniform(1, 3, (camps, 4)), 1.0
        return cls(Shop(prices, costs, upper, 5.0), unit(tastes), 100.0)

    def customers(self, seed: Seed, count: int) -> Floats:
        """(count, n) objectives."""
        rng = generator(seed)
        camp = rng.integers(len(self.tastes), size=count)
        return vmf.sample(rng, self.tastes[camp], self.kappa, count)

    def world(self, seed: Seed, customers: Floats, *, reference: int = 20_000) -> World:
        """The bandit that sees profit alone. Its features are a constant and standardised prices.

        Expected profits are averages over `reference` other customers.
        """
        shop, prices = self.shop, self.shop.prices
        varied = prices[:, np.ptp(prices, axis=0) > 0]
        features = (varied - varied.mean(axis=0)) / varied.std(axis=0)
        return World(
            np.column_stack([np.ones(len(prices)), features]),
            np.tile(np.arange(len(prices)), (len(customers), 1)),
            shop.profits(prices, customers),
            shop.profits(prices, self.customers(seed, reference)).mean(axis=0),
        )


@compiled
def _profits(
    prices: Floats, costs: Floats, upper: Floats, budget: float, customers: Floats
) -> Floats:
    """The greedy rule, without the arrays of `solve`: a seller asks thousands of times a round."""
    out, worth = np.zeros((len(customers), len(prices))), np.empty(len(costs))
    for s in range(len(customers)):
        for k in range(len(prices)):
            for i in range(len(worth)):
                worth[i] = customers[s, i] / prices[k, i]
            left = budget
            while left > 0:
                best, most = -1, 0.0
                for i in range(len(worth)):
                    if worth[i] > most:
                        best, most = i, worth[i]
                if best < 0:
                    break
                spent = min(left, upper[best] * prices[k, best])
                out[s, k] += spent * (1 - costs[best] / prices[k, best])
                left, worth[best] = left - spent, 0.0
    return out
