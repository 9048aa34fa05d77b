"""Time and regret beside MABWiser's LinTS, on the same worlds.

2,000 rounds, 50 arms with 5 features, 10 on offer. A round is a choice and an update, through each
library's public interface. Both have played a few rounds before the clock starts.

MABWiser keeps a regression for each arm, on a context of the round. Features of arms fit it as one
arm whose contexts are the offer's rows, which is also the quickest way to run it.
"""

import time

import numpy as np
import pandas as pd

from benchmarks.measuring import apart, keep_to_cores, peak_memory
from helpers.bandits.worlds import Truth
from siolib.bandit import LatentBandit


def ours(**options):
    return lambda world, seed: world.play(LatentBandit(world.features, seed=seed, **options))


def one_regression(world, seed):
    from mabwiser.mab import MAB, LearningPolicy

    model, x, arms = MAB([0], LearningPolicy.LinTS(), seed=seed), world.features, []
    model.fit([0], [0.0], np.zeros((1, x.shape[1])))  # it cannot predict before a fit
    for offer, rewards in zip(world.offers, world.rewards, strict=True):
        drawn = [row[0] for row in model.predict_expectations(x[offer])]
        arms.append(arm := offer[np.argmax(drawn)])
        model.partial_fit([0], [rewards[arm]], x[arm : arm + 1])
    return np.array(arms)


def regression_an_arm(world, seed):
    from mabwiser.mab import MAB, LearningPolicy

    K, constant, arms = len(world.features), np.ones((1, 1)), []
    model = MAB(list(range(K)), LearningPolicy.LinTS(), seed=seed)
    model.fit([0], [0.0], 0 * constant)
    for offer, rewards in zip(world.offers, world.rewards, strict=True):
        arms.append(arm := max(offer.tolist(), key=model.predict_expectations(constant).get))
        model.partial_fit([arm], [rewards[arm]], constant)
    return np.array(arms)


PLAYERS = {
    "MABWiser LinTS, one regression": one_regression,
    "MABWiser LinTS, one an arm": regression_an_arm,
    "siolib": ours(),
    "siolib, gibbs, 1 sweep": ours(method="gibbs"),
    "siolib, gibbs, 5 sweeps": ours(method="gibbs", sweeps=5),
}


def measure(quick):
    sizes = (200, [101]) if quick else (2000, [101, 102, 103])
    apart(_compile)  # a compiler's memory would count as the policy's
    rows = [row for name in PLAYERS for row in apart(_play, name, *sizes)]
    return pd.DataFrame(rows)


def _compile():
    for name in PLAYERS:
        _play(name, 5, [0])


def _play(name, rounds, seeds):
    keep_to_cores(1)
    rows = []
    for seed in seeds:
        rng = np.random.default_rng([seed, 1])
        truth = Truth.from_prior(rng)
        world, short = truth.world(rng, rounds=rounds), truth.world(rng, rounds=5)
        PLAYERS[name](short, seed)
        start = time.process_time()
        arms = PLAYERS[name](world, seed)
        seconds = time.process_time() - start
        row = {"rounds": rounds, "seed": seed, "method": name, "CPU s": seconds}
        rows.append(row | {"peak MB": peak_memory(), "regret": world.regret(arms)[-1]})
    return rows
