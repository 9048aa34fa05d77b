"""Default Gaussian fits to two real panels, beside xlogit's mixed logit with 1,000 draws.

Each runs in a fresh process on one core. xlogit has both of its optimisers, and only its `fit` is
timed. Electricity is downloaded, unless SIOLIB_DATA names a folder that has it.
"""

import time
from unittest import mock

import numpy as np
import pandas as pd
from measuring import apart, keep_to_cores

import siolib as sio
from siolib.studies.logits import mixed_logit


def measure(quick):
    rows = []
    for panel in ["Yogurt"] if quick else ["Electricity", "Yogurt"]:
        train, test = split(panel, quick)
        runs = [(ours, seed) for seed in ([101] if quick else [101, 102, 103, 104])]
        found = [apart(*run, train, test, quick) for run in [*runs, *XLOGIT]]
        best = max((own for row, own in found if row["method"] != "siolib"), key=np.mean)
        for row, scores in found:
            both = sio.compare_fits({"own": scores, "best": best}, test)
            row |= {"score": scores.mean(), "gain on xlogit": np.mean(scores - best)}
            rows.append({"panel": panel, **row, "its se": both["difference_se"].max()})
    return pd.DataFrame(rows)


def split(panel, quick):
    """Electricity holds out each person's last three choices, and Yogurt every fifth purchase."""
    if panel == "Yogurt":
        data = sio.read_decisions(sio.example("yogurt-choices"))[: 600 if quick else None]
        held_out = np.arange(len(data)) % 5 == 4
    else:
        data = sio.read_decisions(sio.example("electricity"))
        held_out = pd.Series(data.groups).groupby(data.groups).cumcount(ascending=False) < 3
    return data[~np.array(held_out)], data[np.array(held_out)]


def is_electricity(data):
    return "contract" in data.feature_names


def ours(seed, train, test, quick):
    keep_to_cores(1)
    options = {"intercepts": False, "random": train.feature_names} if is_electricity(train) else {}
    options |= {"family": "gaussian", "seed": seed, "progress": False}
    sio.fit_posterior(train[:100], draws=1, chains=1, **options)  # to compile
    start = time.process_time()
    post = sio.fit_posterior(train, **options)
    row = {"method": "siolib", "seed": seed, "CPU s": time.process_time() - start}
    return row | {"converged": post.converged}, post.log_score(test, progress=False)


def theirs(optimiser, train, test, quick):
    """Random constants on Yogurt, and random slopes on Electricity."""
    from xlogit import MixedLogit

    keep_to_cores(1)
    row, fit = {"method": f"xlogit, {optimiser}"}, MixedLogit.fit

    def timed(model, **given):
        start = time.process_time()
        fit(model, **given | {"optim_method": optimiser})
        row.update({"CPU s": time.process_time() - start, "converged": bool(model.convergence)})

    kind = {"constants": False} if is_electricity(train) else {"slopes": False, "nests": False}
    with mock.patch.object(MixedLogit, "fit", timed):
        return row, mixed_logit(train, test, draws=50 if quick else 1000, **kind).scores


XLOGIT = [(theirs, "BFGS"), (theirs, "L-BFGS-B")]
