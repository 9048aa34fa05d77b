"""Scores, reports and a first fit, beside the released code, which comes from git's history.

This file is also the script that each side runs, on one core. Both load the same saved fit.
"""

import inspect
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import siolib as sio

RELEASE, ROOT = "b277211", Path(__file__).parents[2]
FITS = {
    "Yogurt, households": ("yogurt-choices", "gaussian"),
    "Yogurt, on a budget": ("yogurt", "vmf"),
    "Grid": ("grid", "vmf"),
    "n = 25, vMF": ("design", "vmf"),
    "n = 25, Gaussian": ("design", "gaussian"),
}


def measure(quick):
    rows, cases = [], list(FITS.items())
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE, "siolib"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for k, (case, (name, family)) in enumerate(cases[1:2] if quick else cases):
            with warnings.catch_warnings(action="ignore"):
                post = sio.fit_posterior(
                    split(name)[0], **sampled(family), draws=500, seed=101, progress=False
                )
            post.save(saved := Path(folder, f"{k}.nc"))
            for code, path in {RELEASE: folder, "today": str(ROOT)}.items():
                row = {"case": case, "code": code} | run(path, {}, "answers", name, saved)
                if name.startswith("yogurt"):
                    empty = {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
                    row |= run(path, empty, "first", name, family)
                rows.append(row)
    return pd.DataFrame(rows)


def run(path, variables, *arguments):
    own = os.environ | variables | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([sys.executable, __file__, *arguments], env=own))


def split(name):
    if name == "design":
        mu = np.random.default_rng(101).standard_normal(25)
        data = sio.paper.simulate(sio.paper.design("i", 25, 1250, seed=101), mu, 5, seed=101)[0]
    else:
        options = {"sense": "min", "resolution": 1} if name == "grid" else {}
        data = sio.read_decisions(sio.example(name), **options)
    held_out = np.arange(len(data)) % 5 == 4
    return data[~held_out], data[held_out]


def sampled(family):
    """The options of a fit by MCMC, which is the released code's only method."""
    has_methods = "method" in inspect.signature(sio.fit_posterior).parameters
    return {"family": family} | ({"method": "mcmc"} if has_methods else {})


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options, progress=False), time.process_time() - start


def answers(name, saved):
    """The Monte Carlo error of a score is measured from the gaps between two seeds."""
    (train, test), post = split(name), sio.load(saved)
    page = Path(saved).with_suffix(".html")
    post.log_score(test[:50], progress=False)  # to compile
    sio.write_report(post, train[:20], page, seed=0, progress=False)
    (one, a), (other, b) = (timed(post.log_score, test, seed=seed) for seed in (1, 2))
    row = {"ms a score": 500 * (a + b) / len(test), "its error": np.std(one - other) / 2**0.5}
    return row | {"report s": timed(sio.write_report, post, train, page, seed=0)[1]}


def first(name, family):
    """With nothing compiled."""
    train, test = split(name)
    post, seconds = timed(sio.fit_posterior, train, **sampled(family), seed=101)
    return {"first fit and score s": seconds + timed(post.log_score, test)[1]}


if __name__ == "__main__":
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    warnings.simplefilter("ignore")
    print(json.dumps({"answers": answers, "first": first}[sys.argv[1]](*sys.argv[2:])))
