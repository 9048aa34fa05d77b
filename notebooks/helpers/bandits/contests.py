"""Policies compared on the same worlds, after their settings were chosen on pilot worlds."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from helpers.bandits.baselines import lin_thompson, lin_ucb, ucb1
from helpers.bandits.worlds import World
from siolib.bandit.policy import LatentBandit
from siolib.bandit.priors import Priors
from siolib.base.arrays import Floats, Ints
from siolib.experiments.results import ratio_of_means

Player = Callable[[World, int], Ints]  # of a world and a seed
LEAST_GAIN = 0.002  # of regret, for which a search moves on


def latent(**options: Any) -> Player:
    return lambda world, seed: world.play(LatentBandit(world.features, seed=seed, **options))


@dataclass(frozen=True)
class Peer:
    """A baseline at its settings. It sees rewards less `centre`, since it shrinks towards zero."""

    policy: Callable[..., Ints]
    settings: Mapping[str, float]
    centre: float = 0.0

    def __call__(self, world: World, seed: int) -> Ints:
        world = world._replace(rewards=world.rewards - self.centre) if self.centre else world
        seeded = {"seed": seed} if self.policy is lin_thompson else {}
        return self.policy(world, **self.settings, **seeded)

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:.2g}" for name, value in self.settings.items())


def tuned(policy: Callable[..., Ints], pilots: Sequence[World], **start: float) -> Peer:
    """Scale one setting at a time, by 4, 2 and then √2, while the pilots' regret falls."""
    centre = float(np.mean([world.expected for world in pilots]))
    pilots = [world._replace(rewards=world.rewards - centre) for world in pilots]

    def settings(powers: tuple[int, ...]) -> dict[str, float]:
        return {name: start[name] * 2 ** (k / 2) for name, k in zip(start, powers, strict=True)}

    @cache
    def regret(powers: tuple[int, ...]) -> float:
        peer = Peer(policy, settings(powers))
        return sum(world.regret(peer(world, seed))[-1] for seed, world in enumerate(pilots))

    best, axes = (0,) * len(start), np.eye(len(start), dtype=int)
    for step in 4, 2, 1:
        while True:
            near = min(map(tuple, (best + step * np.vstack([axes, -axes])).tolist()), key=regret)
            if regret(near) >= (1 - LEAST_GAIN) * regret(best):
                break
            best = near
    return Peer(policy, settings(best), centre)


def tuned_peers(pilots: Sequence[World]) -> dict[str, Peer]:
    noise = math.sqrt(np.mean([world.rewards.var(axis=0) for world in pilots]))
    ridge = noise**2 / float(np.mean([world.expected.var() for world in pilots]))
    return {
        "LinUCB on [x; e]": tuned(lin_ucb, pilots, alpha=1.5 * noise, ridge=ridge, own=1),
        "LinUCB on x": tuned(lin_ucb, pilots, alpha=2 * noise, ridge=ridge),
        "Linear Thompson on x": tuned(lin_thompson, pilots, alpha=noise, ridge=ridge),
        "UCB1, tuned": tuned(ucb1, pilots, alpha=noise / 2),
    }


def priors_like(pilots: Sequence[World], latent_dim: int = 3) -> Priors:
    """Priors with the pilots' moments, for the identity link. The first feature is a constant."""
    fits = [np.linalg.lstsq(world.features, world.expected) for world in pilots]
    weights = np.array([fit[0] for fit in fits])
    left = [
        np.sum((world.expected - world.features @ own) ** 2) / (len(world.expected) - rank)
        for world, (own, _, rank, _) in zip(pilots, fits, strict=True)
    ]
    centre = np.zeros(weights.shape[1])
    centre[0] = weights[:, 0].mean()
    noise = np.array([world.rewards.var(axis=0) for world in pilots])
    shape = 2 + noise.mean() ** 2 / noise.var()
    return Priors(
        weight_mean=np.append(centre, np.zeros(latent_dim)),
        weight_cov=np.append(((weights - centre) ** 2).mean(axis=0), np.ones(latent_dim)),
        latent_cov=np.mean(left) / latent_dim,
        noise_shape=shape,
        noise_scale=(shape - 1) * noise.mean(),
    )


def regrets(players: Mapping[str, Player], worlds: Iterable[World]) -> dict[str, Floats]:
    """For each player, (worlds, T) its regret so far. World k is played with the seed k."""
    rows = [
        [world.regret(play(world, seed)) for play in players.values()]
        for seed, world in enumerate(worlds)
    ]
    return dict(zip(players, np.swapaxes(rows, 0, 1), strict=True))


def standings(curves: Mapping[str, Floats], ours: str) -> pd.DataFrame:
    """Final regrets, and the paired ratio of `ours` to each, with its 95 % interval."""
    final = pd.DataFrame({name: curve[:, -1] for name, curve in curves.items()})
    ratio, error = np.transpose([ratio_of_means(final[ours], final[name]) for name in final])
    reach = np.exp(stats.t.ppf(0.975, len(final) - 1) * error / ratio)  # normal in the logarithm
    table = {"regret": final.mean(), "se": final.sem(), "ratio": ratio}
    table |= {"lower": ratio / reach, "upper": ratio * reach}
    return pd.DataFrame(table).rename_axis("policy")
