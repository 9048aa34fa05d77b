"""Default fits to three real panels, beside xlogit's mixed logit with 1,000 draws and with 100.

Each runs in a fresh process on one core. Our whole call is timed. xlogit has both of its
optimisers, and only its `fit` is timed. Electricity and Swissmetro are downloaded, unless
SIOLIB_DATA names a folder that has them.
"""

import time
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp, ndtri

import siolib as sio
from benchmarks.measuring import apart, keep_to_cores
from helpers.logits import mixed_logit
from helpers.swissmetro import choices, survey

OPTIMISERS = "BFGS", "L-BFGS-B"
MANY, FEW = 1000, 100  # of xlogit's draws


def measure(quick):
    rows = []
    for panel in ["Yogurt"] if quick else ["Electricity", "Yogurt", "Swissmetro"]:
        train, test = split(panel, quick)
        runs = []
        for seed in [101] if quick else [101, 102, 103, 104]:  # in turns, as the machine drifts
            runs += [(ours, seed), *((theirs, name, FEW, quick) for name in OPTIMISERS)]
        runs += [(theirs, name, MANY, quick) for name in OPTIMISERS]
        found = [apart(run, panel, train, test, *own) for run, *own in runs]
        best = max((own for row, own in found if row["method"] != "siolib"), key=np.mean)
        for row, scores in found:
            both = sio.compare_fits({"own": scores, "best": best}, test)
            row |= {"score": scores.mean(), "gain on xlogit": np.mean(scores - best)}
            rows.append({"panel": panel, **row, "its se": both["difference_se"].max()})
    return pd.DataFrame(rows)


def split(panel, quick):
    """Yogurt holds out every fifth purchase, and the others each person's last few choices."""
    if panel == "Yogurt":
        data = sio.read_decisions(sio.example("yogurt-choices"))[: 600 if quick else None]
        held_out = np.arange(len(data)) % 5 == 4
    else:
        is_swiss = panel == "Swissmetro"
        data = choices(survey()) if is_swiss else sio.read_decisions(sio.example("electricity"))
        to_come = pd.Series(data.groups).groupby(data.groups).cumcount(ascending=False)
        held_out = to_come < (1 if is_swiss else 3)
    return data[~np.array(held_out)], data[np.array(held_out)]


def ours(panel, train, test, seed):
    keep_to_cores(1)
    options = {
        "Electricity": {"intercepts": False, "random": train.feature_names},
        "Yogurt": {},
        "Swissmetro": {"random": ["time"]},
    }[panel] | {"seed": seed, "progress": False}
    sio.fit_posterior(train[:100], draws=1, chains=1, **options)  # to compile
    start = time.process_time()
    post = sio.fit_posterior(train, **options)
    row = {"method": "siolib", "seed": seed, "CPU s": time.process_time() - start}
    return row | {"converged": post.converged}, post.log_score(test, progress=False)


def theirs(panel, train, test, optimiser, draws, quick):
    """Random constants on Yogurt, and random slopes on the others."""
    from xlogit import MixedLogit

    keep_to_cores(1)
    row = {"method": f"xlogit, {optimiser}" + f", {FEW} draws" * (draws == FEW)}
    fit, draws = MixedLogit.fit, draws // 20 if quick else draws

    def timed(model, **given):
        start = time.process_time()
        fit(model, **given | {"optim_method": optimiser})
        row.update({"CPU s": time.process_time() - start, "converged": bool(model.convergence)})

    with mock.patch.object(MixedLogit, "fit", timed):
        if panel == "Swissmetro":
            return row, swiss_logit(train, test, draws)
        kind = {"slopes": False, "nests": False} if panel == "Yogurt" else {"constants": False}
        return row, mixed_logit(train, test, draws=draws, **kind).scores


def swiss_logit(train, test, draws):
    """Held-out scores given each person's history, where not every mode is on offer."""
    from xlogit import MixedLogit, MultinomialLogit

    def attributes(data):
        features = data.features / [1, 100]  # on costs in francs, xlogit overflows and stops
        return np.dstack([features, np.tile(np.eye(3)[:, [0, 2]], (len(data), 1, 1))])

    T, model, plain = len(train), MixedLogit(), MultinomialLogit()
    rows = {"X": attributes(train).reshape(3 * T, -1), "y": train.x.ravel().astype(int)}
    rows |= {"ids": np.arange(T).repeat(3), "alts": np.tile(np.arange(3), T), "verbose": 0}
    rows |= {"varnames": ["time", "cost", "train", "car"], "avail": train.programs.upper.ravel()}
    plain.fit(**rows)
    model.fit(
        **rows,
        panels=np.unique(train.groups, return_inverse=True)[1].repeat(3),
        randvars={"time": "n"},
        init_coeff=np.append(plain.coeff_, 0.5),
        n_draws=draws,
        tol_opts={"ftol": 1e-7},
        skip_std_errs=True,
    )
    quantiles = ndtri((np.arange(500) + 0.5) / 500)
    tastes = model.coeff_[:4, None] + np.outer([model.coeff_[4], 0, 0, 0], quantiles)

    def log_chances(data):
        values = np.where(data.programs.upper[..., None] > 0, attributes(data) @ tastes, -np.inf)
        return log_softmax(values, axis=1)[data.x > 0]

    history = pd.DataFrame(log_chances(train)).groupby(train.groups).sum().loc[test.groups]
    return logsumexp(log_chances(test) + log_softmax(history.to_numpy(), axis=1), axis=1)
