"""Rounds per CPU second beside MABWiser's LinTS, on the same worlds: `make bench`.

2,000 rounds, 50 arms with 5 features, 10 on offer. A round is a choice and an update, through each
library's public interface. Both have played a few rounds before the clock starts.

MABWiser keeps a regression for each arm, on a context of the round. Features of arms fit it as one
arm whose contexts are the offer's rows, which is also the quickest way to run it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
import pandas as pd
from mabwiser.mab import MAB, LearningPolicy
from threadpoolctl import threadpool_limits

from siolib.bandit import LatentBandit
from siolib.bandit.worlds import Truth

FIRST_CHOICE = """
import time, siolib.bandit
start = time.process_time()
siolib.bandit.LatentBandit([[1.0]]).choose()
print(time.process_time() - start)
"""


def ours(**options):
    return lambda world, seed: world.play(LatentBandit(world.features, seed=seed, **options))


def one_regression(world, seed):
    model, x, arms = MAB([0], LearningPolicy.LinTS(), seed=seed), world.features, []
    model.fit([0], [0.0], np.zeros((1, x.shape[1])))  # it cannot predict before a fit
    for offer, rewards in zip(world.offers, world.rewards, strict=True):
        drawn = [row[0] for row in model.predict_expectations(x[offer])]
        arms.append(arm := offer[np.argmax(drawn)])
        model.partial_fit([0], [rewards[arm]], x[arm : arm + 1])
    return np.array(arms)


def regression_an_arm(world, seed):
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


def compare(seed):
    rng = np.random.default_rng([seed, 1])
    truth = Truth.from_prior(rng)
    world, short = truth.world(rng), truth.world(rng, rounds=5)
    for name, play in PLAYERS.items():
        play(short, seed)
        start = time.process_time()
        play(world, seed)
        speed = len(world.offers) / (time.process_time() - start)
        yield {"seed": seed, "policy": name, "rounds per CPU s": speed}


def first_choices():
    """CPU seconds to the first choice in a new process: when it compiles, and afterwards."""
    with tempfile.TemporaryDirectory() as cache:
        command, environment = [sys.executable, "-c", FIRST_CHOICE], {"NUMBA_CACHE_DIR": cache}
        for _ in range(2):
            yield float(subprocess.check_output(command, env=os.environ | environment))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", default=[101, 102, 103, 104, 105])
    with threadpool_limits(1):  # idle BLAS threads would add to MABWiser's CPU time
        table = pd.DataFrame([row for seed in parser.parse_args().seeds for row in compare(seed)])
    speed = table["rounds per CPU s"]
    quickest = speed.where(table["policy"].str.startswith("MABWiser")).groupby(table["seed"])
    table["ratio to MABWiser"] = speed / quickest.transform("max")
    by_policy = table.drop(columns="seed").groupby("policy", sort=False)
    print(by_policy.agg(["mean", "sem"]).round(2).to_string(), end="\n\n")
    print("First choice: {:.1f} CPU s with compilation, {:.1f} s later.".format(*first_choices()))
