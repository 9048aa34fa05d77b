"""Types of people on real data: held-out scores and CPU time, beside the usual mixtures.

A peer's row is the best of its settings on the held-out decisions themselves, which flatters it.
"""

import time
from itertools import product

import numpy as np
import pandas as pd

import siolib as sio
from benchmarks.choices import split
from benchmarks.measuring import apart, keep_to_cores
from helpers.latent_classes import latent_class_logit
from helpers.logits import basket_logit
from helpers.rankings import plackett_luce
from siolib.studies.sushi import sushi_ranks

NAMES = "Yogurt", "Electricity", "Swissmetro", "sushi", "Caravan"


def measure(quick):
    return pd.concat([apart(compared, name, quick) for name in NAMES[: 1 if quick else None]])


def compared(name, quick):
    keep_to_cores(1)
    train, test = data_of(name, quick)
    options = {
        "Electricity": {"intercepts": False, "random": train.feature_names},
        "Swissmetro": {"random": ["time"]},
    }.get(name, {}) | {"seed": 101, "progress": False}
    sio.fit_posterior(train[:100], draws=1, chains=1, **options)  # to compile
    scores, rows = {}, {}
    # On Caravan three types need HMC, which takes over fifty times as long as one type.
    for types in (1, "auto") if name == "Caravan" else (1, 3, "auto"):
        start = time.process_time()
        post = sio.fit_posterior(train, types=types, **options)
        label = f"types={types}"
        rows[label] = {"CPU s": time.process_time() - start, "converged": post.converged}
        rows[label]["types"] = len(post.types())
        scores[label] = post.log_score(test, progress=False)
    peer, scores[peer] = max(peers(name, train, test, quick), key=lambda pair: pair[1].mean())
    rows[peer] = {}
    for label, own in scores.items():
        pair = sio.compare_fits({"own": own, "auto": scores["types=auto"]}, test)
        rows[label] |= {"score": own.mean(), "less auto": np.mean(own - scores["types=auto"])}
        rows[label]["its se"] = pair["difference_se"].max()
    return pd.DataFrame([{"data": name, "method": label, **row} for label, row in rows.items()])


def data_of(name, quick):
    """Held out as in the case studies."""
    if name == "sushi":
        data = sio.Decisions.from_rankings(sushi_ranks())
        return data[:1000], data[-500:]
    if name == "Caravan":
        data = sio.read_decisions(sio.example("caravan"))
        held_out = np.array(data.labels, dtype=int) % 5 == 0
        return data[~held_out], data[held_out]
    return split(name, quick)


def peers(name, train, test, quick):
    """Each setting's name and scores."""
    if name == "Caravan":
        yield "pairwise logit", basket_logit(train, test, pair_sd=1).scores
    elif name == "sushi":
        for classes, smoothing in product([10, 40, 160], [0.03, 0.3]):
            settings = {"classes": classes, "smoothing": smoothing, "steps": 30, "restarts": 10}
            yield (
                f"Plackett-Luce mixture, {classes}",
                plackett_luce(train, test, **settings, seed=0),
            )
    else:
        for classes, ridge in product([2] if quick else [4, 8, 16], [0.1, 1]):
            settings = {"classes": classes, "ridge": ridge, "restarts": 4, "seed": 0}
            yield f"latent class logit, {classes}", latent_class_logit(train, test, **settings)
