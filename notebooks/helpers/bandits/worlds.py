"""Simulated bandit problems, with every reward drawn beforehand so that policies are paired."""

from typing import NamedTuple

import numpy as np

from siolib.bandit.gibbs import BanditState
from siolib.bandit.links import Link, as_link
from siolib.bandit.policy import LatentBandit
from siolib.bandit.priors import BanditModel, Priors
from siolib.base.arrays import Floats, Ints, Rng, Seed, generator


class World(NamedTuple):
    features: Floats  # (K, d)
    offers: Ints  # (T, offered) the arms on offer
    rewards: Floats  # (T, K) what each arm would pay
    expected: Floats  # (K,) the mean of that

    def regret(self, arms: Ints) -> Floats:
        """(T,) the expected reward lost so far, beside the best arm of each offer."""
        return np.cumsum(self.expected[self.offers].max(axis=1) - self.expected[arms])

    def play(self, policy: LatentBandit) -> Ints:
        """(T,) the arms that the policy chooses, as it learns."""
        arms = np.empty(len(self.offers), dtype=np.int64)
        for t, offer in enumerate(self.offers):
            arms[t] = arm = policy.choose(offer)
            policy.update(arm, self.rewards[t, arm])
        return arms


class Truth(NamedTuple):
    features: Floats  # (K, d)
    theta: Floats  # (d,)
    mean: Floats  # (K,) m
    noise: Floats  # (K,) σ

    @classmethod
    def from_prior(
        cls,
        seed: Seed,
        *,
        arms: int = 50,
        observed_dim: int = 5,
        latent_dim: int = 3,
        priors: Priors | None = None,
    ) -> "Truth":
        """Standard normal features, and the rest from the priors."""
        rng = generator(seed)
        model = BanditModel.of(
            rng.standard_normal((arms, observed_dim)), latent_dim, priors or Priors()
        )
        state = BanditState.from_prior(rng, model)
        theta = (model.weight_mean + model.weight_chol @ state.v)[:observed_dim]
        return cls(model.x, theta, state.mean, np.sqrt(state.variance))

    def world(
        self, seed: Seed, *, rounds: int = 2000, offered: int = 10, link: Link | str = "identity"
    ) -> World:
        rng, link, K = generator(seed), as_link(link), len(self.mean)
        offers = random_offers(rng, rounds, K, offered)
        rewards = link.forward(self.mean + self.noise * rng.standard_normal((rounds, K)))
        return World(self.features, offers, rewards, link._expected_reward(self.mean, self.noise))


def random_offers(rng: Rng, rounds: int, arms: int, offered: int) -> Ints:
    """(rounds, offered) distinct arms in each row, in random order."""
    return rng.permuted(np.tile(np.arange(arms), (rounds, 1)), axis=1)[:, :offered].copy()
