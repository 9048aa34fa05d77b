"""Run estimators on many simulated trials, on all cores, and tabulate them beside the paper."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from siolib import online, paper
from siolib.base.arrays import Floats, Rng, whole_number
from siolib.base.errors import InputError, warn
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.experiments.cache import cache_path, store, stored
from siolib.experiments.printed import PRINTED, PRINTED_SIZES
from siolib.experiments.repeats import run_trials
from siolib.experiments.results import CELL, Comparison
from siolib.experiments.trials import KAPPA_BOUNDS, Entries, Trial, score_trial
from siolib.fits.bayes import fit_posterior
from siolib.fits.robust.fit import fit_robust
from siolib.io.files import FilePath, make_folder
from siolib.paper.designs import DESIGN_NAMES


def last_draw_of_algorithm3(data: Decisions, *, seed: Rng) -> Floats:
    return paper.algorithm3(data, kappa_bounds=KAPPA_BOUNDS, seed=seed).draws["mu"][0, -1]


_posterior = partial(fit_posterior, family="vmf", kappa_bounds=KAPPA_BOUNDS, progress=False)

# The paper's three designs, by name.
DESIGNS = MappingProxyType({name: partial(paper.design, name) for name in DESIGN_NAMES})
# For each setting, the paper's estimator and siolib's, by name.
ESTIMATORS = MappingProxyType[str, Entries](
    {
        "gaussian": MappingProxyType(
            {"Algorithm 3": last_draw_of_algorithm3, "siolib": _posterior}
        ),
        "corrupted": MappingProxyType({"Algorithm 4": paper.algorithm4, "siolib": fit_robust}),
        "online": MappingProxyType(
            {"Algorithm 2": online.GradientDescent, "siolib": online.RobustLeader}
        ),
    }
)


def compare(
    setting: str,
    *,
    designs: Entries | None = None,
    estimators: Entries | None = None,
    sizes: Sequence[int] = PRINTED_SIZES,
    trials: int | None = None,
    T: int = 1000,
    m: int | None = None,
    delta: float = 0.1,
    rival: bool = False,
    fresh: int = 1000,
    seed: int = 0,
    cache: FilePath | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Comparison:
    """Run one of the paper's experiments.

    Parameters
    ----------
    setting : {"gaussian", "corrupted", "online"}
        The halves of Table 1, and Table 2. "gaussian" is the paper's name for von Mises-Fisher
        objectives.
    designs : dict, default `DESIGNS`
        Names, and functions of n and T that return `LinearPrograms`. Each is also given `m` and
        `seed`, a numpy Generator, if it has such arguments.
    estimators : dict, default `ESTIMATORS[setting]`
        Names, and functions of the decisions that return an objective, or something with a
        `direction`. Online, they are functions of n that return a learner. Each may also take
        `seed`, and online `sense` and `horizon`.
    sizes : sequence of int, default (3, 5, 10, 25)
        The numbers of items.
    trials : int, optional
        For each design and size. The default is 20, or online 100.
    T : int, default 1000
        The decisions of a trial.
    m : int, optional
        The rows of a program. The default is 1, or online 5. Objectives are uniform on the sphere
        when m is 1, and otherwise on the simplex.
    delta : float, default 0.1
        The share of corrupted decisions.
    rival : bool, default False
        Whether those all follow one vector.
    fresh : int, default 1000
        The number of new programs on which each estimate is scored.
    seed : int, default 0
        It fixes every trial's data, whichever designs and estimators are run beside it.
    cache : str or path-like, optional
        A folder that keeps the finished trials of siolib's own designs and estimators.
    executor : concurrent.futures.Executor, optional
        Runs the trials, and is left open. The default is a process for each core.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    Comparison

    Notes
    -----
    Each measure is a ratio of sums over trials. Decisions are compared by solving, so an estimate
    earns nothing from a tie that it does not act on.

    - "value": the worth under the true mean of the estimate's decisions on fresh programs, over the
      best possible. For costs it is one minus the relative excess.
    - "accuracy": how often the estimate makes a fresh observed decision, over how often the truth
      does.
    - "same decision": the share of fresh programs on which the estimate decides as the truth does.
    - "running accuracy" and "running same decision": those two over all rounds, each guess being
      made before its decision is seen.
    - "loss": the mean suboptimality loss over all rounds, with guesses scaled to the set that the
      truth is drawn from. It is Table 2's regret.

    A random design or estimator must draw from the `seed` that it is given, to be repeatable. Any
    change to siolib's source or to a numerical library empties the cache. Workers on a cluster must
    have the same source and versions as the client.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> from siolib.experiments import DESIGNS, compare
    >>> with ThreadPoolExecutor(1) as pool:
    ...     result = compare(
    ...         "corrupted",
    ...         designs={"i": DESIGNS["i"]},
    ...         estimators={"mean": lambda data: data.x.mean(axis=0)},
    ...         sizes=[3],
    ...         trials=2,
    ...         executor=pool,
    ...     )
    >>> result.table().index.tolist()
    [('i', 'printed'), ('i', 'mean')]
    """
    if setting not in ESTIMATORS:
        raise InputError(f"setting must be one of {listed(ESTIMATORS)}, not {setting!r}.")
    if not isinstance(rival, bool):
        raise InputError("rival must be True or False: each trial draws a rival of its own.")
    usual_m, usual_trials = (5, 100) if setting == "online" else (1, 20)
    m = whole_number(usual_m if m is None else m, "m")
    trials = whole_number(usual_trials if trials is None else trials, "trials")
    designs = _entries(designs, DESIGNS, "designs")
    estimators = _entries(estimators, ESTIMATORS[setting], "estimators")
    sizes = list(dict.fromkeys(whole_number(n, "Each size", 2) for n in np.ravel(sizes).tolist()))
    if not sizes or "printed" in estimators:
        raise InputError("Give at least one size, and name no estimator 'printed'.")
    T = whole_number(T, "T")
    fresh = whole_number(fresh, "fresh")
    seed = whole_number(seed, "seed", 0)

    plan = [
        Trial(setting, m, T, fresh, delta, rival, seed, name, design, n, number)
        for (name, design), n, number in product(designs.items(), sizes, range(trials))
    ]
    table = _run(plan, estimators, cache, executor, progress)
    # Every fit has this measure.
    if failed := len(table.query("measure == 'same decision' and not converged")):
        warn(f"{counted(failed, 'fit')} did not converge; the result's `trials` says which.")

    is_usual_corruption = setting == "gaussian" or (delta, rival) == (0.1, False)
    is_the_papers = (T, m) == (1000, usual_m) and is_usual_corruption
    printed = [
        (name, n, "printed", measure, value, np.nan)
        for (measure, name), values in PRINTED[setting].items()
        for n, value in zip(PRINTED_SIZES, values, strict=True)
        if is_the_papers and designs.get(name) is DESIGNS[name] and n in sizes
    ]
    return Comparison(table, printed)


def _entries(entries: Any, default: Entries, what: str) -> Entries:
    if entries is None:
        return default
    if not isinstance(entries, Mapping) or not entries or not all(map(callable, entries.values())):
        raise InputError(f"{what} must be a dict of names and functions, not {entries!r}.")
    return {str(name): function for name, function in entries.items()}


def _run(
    plan: list[Trial],
    estimators: Entries,
    cache: FilePath | None,
    executor: Executor | None,
    progress: bool,
) -> pd.DataFrame:
    """Every estimator's scores in every trial, from the cache where it has them.

    Only this process touches the cache, since workers may not share its files.
    """
    folder = None if cache is None else make_folder(cache)
    paths = {
        (k, name): cache_path(folder, trial, estimator)
        for k, trial in enumerate(plan)
        for name, estimator in estimators.items()
    }
    scores = {key: stored(path) for key, path in paths.items()}
    tasks = {}
    for k, trial in enumerate(plan):
        if pending := {name: estimators[name] for name in estimators if not scores[k, name]}:
            tasks[k] = partial(score_trial, trial, pending)
    title = f"Trials, {plan[0].setting}"
    is_cached = any(paths.values())
    for k, by_estimator in run_trials(tasks, executor, title, progress, same_code=is_cached):
        for name, rows in by_estimator.items():
            scores[k, name] = rows
            store(paths[k, name], rows)
    table = [
        (plan[k].name, plan[k].n, name, measure, plan[k].number, *terms)
        for (k, name), rows in scores.items()
        for measure, *terms in rows
    ]
    return pd.DataFrame(table, columns=[*CELL, "trial", "score", "out_of", "converged"])
