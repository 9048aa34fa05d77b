"""Run estimators on many simulated trials, on all cores, and tabulate them beside the paper."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siolib.base.arrays import whole_number
from siolib.base.errors import InputError, warn
from siolib.base.names import counted, listed
from siolib.experiments.cache import cache_path, store, stored
from siolib.experiments.layout import lay_out
from siolib.experiments.repeats import ratio_of_means, run_trials
from siolib.experiments.trials import DESIGNS, ESTIMATORS, Entries, Protocol, Trial
from siolib.io.files import FilePath, make_folder

CELL = ["design", "n", "estimator", "measure"]
Job = tuple[str, int, int]  # a design's name, n, and the trial's number
# Tables 1 and 2 of Birge, Li and Sun: for each design, at each of these sizes.
PRINTED_SIZES = (3, 5, 10, 25)
PRINTED = {
    ("gaussian", "value"): {
        "i": (0.999, 0.999, 0.988, 0.599),
        "ii": (0.999, 0.993, 0.969, 0.569),
        "iii": (0.999, 0.948, 0.926, 0.685),
    },
    ("corrupted", "accuracy"): {
        "i": (0.999, 0.967, 0.960, 0.557),
        "ii": (0.996, 0.979, 0.976, 0.631),
        "iii": (0.999, 0.987, 0.871, 0.587),
    },
    ("online", "running accuracy"): {
        "i": (0.711, 0.549, 0.260, 0.049),
        "ii": (0.786, 0.646, 0.301, 0.041),
        "iii": (0.825, 0.738, 0.550, 0.199),
    },
    ("online", "loss"): {
        "i": (2e-4, 4e-3, 1e-2, 1e-2),
        "ii": (2e-3, 2e-3, 1e-2, 3e-2),
        "iii": (2e-4, 5e-4, 2e-3, 1e-3),
    },
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The results of `compare`.

    Attributes:
        trials: A row for each design, n, estimator, measure and trial. A measure is `score` over
            `out_of`, and `converged` is False where an estimator said that it had not.
    """

    trials: pd.DataFrame
    _printed: Mapping[tuple[str, int, str], float]

    def summary(self) -> pd.DataFrame:
        """Each measure pooled over trials, as a ratio of sums, with its standard error `se`.

        The estimator "printed" is the paper's number, where the experiment is the paper's.
        """
        printed = [
            [d, n, "printed", m, value, np.nan] for (d, n, m), value in self._printed.items()
        ]
        cells = self.trials.groupby(CELL, sort=False)
        rows = [[*cell, *ratio_of_means(each["score"], each["out_of"])] for cell, each in cells]
        return pd.DataFrame(printed + rows, columns=[*CELL, "mean", "se"])

    def table(self, measure: str | None = None) -> pd.DataFrame:
        """One measure as text, laid out as the paper's tables are. The default is the paper's."""
        measures = list(self.trials["measure"].unique())
        headline = next(m for m in ("value", "running accuracy", "accuracy") if m in measures)
        if (measure := measure or headline) not in measures:
            raise InputError(f"The measures are {listed(measures)}, not {measure!r}.")
        return lay_out(self.summary(), measure)

    def __repr__(self) -> str:
        return self.table().to_string()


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
    """Run one of the paper's experiments. docs/experiments.md defines the measures.

    Args:
        setting: "gaussian" or "corrupted", the halves of Table 1, or "online", Table 2.
            "gaussian" is the paper's name for von Mises-Fisher objectives.
        designs: Names and functions of n and T that return LinearPrograms. Each is also given `m`
            and `seed`, a numpy Generator, if it has such arguments. The default is `DESIGNS`.
        estimators: Names and functions of the decisions that return an objective, or something
            with a `direction`. Online, they are functions of n that return a learner. Each may
            also take `seed`, and online `sense` and `horizon`. The default is in `ESTIMATORS`.
        sizes: The numbers of items.
        trials, m: By default 20 trials with one row, or online 100 trials with five. Objectives are
            uniform on the sphere when m is 1, and otherwise on the simplex.
        delta, rival: The share of corrupted decisions, and whether they all follow one vector.
        fresh: The number of new programs on which each estimate is scored.
        seed: It fixes every trial's data, whichever designs and estimators are run beside it.
        cache: A folder that keeps the finished trials of siolib's own designs and estimators.
        executor: Runs the trials, and is left open. The default is a process for each core.
    """
    if setting not in ESTIMATORS:
        raise InputError(f"setting must be one of {listed(ESTIMATORS)}, not {setting!r}.")
    if not isinstance(rival, bool):
        raise InputError("rival must be True or False: each trial draws a rival of its own.")
    usual_m, usual_trials = (5, 100) if setting == "online" else (1, 20)
    m = whole_number(usual_m if m is None else m, "m")
    trials = whole_number(usual_trials if trials is None else trials, "trials")
    T, fresh = whole_number(T, "T"), whole_number(fresh, "fresh")
    seed = whole_number(seed, "seed", 0)
    protocol = Protocol(setting, m, T, fresh, delta, "sphere" if m == 1 else "simplex", rival, seed)
    designs = _entries(DESIGNS if designs is None else designs, "designs")
    estimators = _entries(ESTIMATORS[setting] if estimators is None else estimators, "estimators")
    sizes = list(dict.fromkeys(whole_number(n, "Each size", 2) for n in np.ravel(sizes).tolist()))
    if not sizes or "printed" in estimators:
        raise InputError("Give at least one size, and name no estimator 'printed'.")

    jobs = list(product(designs, sizes, range(trials)))
    folder = None if cache is None else make_folder(cache)
    results = _run_all(protocol, designs, estimators, jobs, folder, executor, progress)
    rows = [
        (design, n, name, measure, number, *terms, result["converged"])
        for design, n, number in jobs
        for name in estimators
        for result in [results[design, n, number][name]]
        for measure, terms in result["scores"].items()
    ]
    table = pd.DataFrame(rows, columns=[*CELL, "trial", "score", "out_of", "converged"])
    if failed := sum(not r["converged"] for job in results.values() for r in job.values()):
        warn(f"{counted(failed, 'fit')} did not converge; the result's `trials` says which.")
    is_the_papers = (T, m) == (1000, usual_m) and (
        setting == "gaussian" or (delta, rival) == (0.1, False)
    )
    printed = {
        (design, n, measure): value
        for (where, measure), by_design in PRINTED.items()
        for design, values in by_design.items()
        for n, value in zip(PRINTED_SIZES, values, strict=True)
        if is_the_papers
        and where == setting
        and designs.get(design) is DESIGNS[design]
        and n in sizes
    }
    return Comparison(table, printed)


def _entries(entries: Entries, what: str) -> Entries:
    if not isinstance(entries, Mapping) or not entries or not all(map(callable, entries.values())):
        raise InputError(f"{what} must be a dict of names and functions, not {entries!r}.")
    return {str(name): function for name, function in entries.items()}


def _run_all(
    protocol: Protocol,
    designs: Entries,
    estimators: Entries,
    jobs: list[Job],
    folder: Path | None,
    executor: Executor | None,
    progress: bool,
) -> dict[Job, dict[str, Any]]:
    """Only this process touches the cache, since workers may not share its files."""
    results: dict[Job, dict[str, Any]] = {job: {} for job in jobs}
    tasks, paths = {}, {}
    for job in jobs:
        for name, estimator in estimators.items():
            paths[job, name] = cache_path(folder, _run, protocol, job, designs[job[0]], estimator)
            results[job][name] = stored(paths[job, name])
        if pending := {name: estimators[name] for name in estimators if not results[job][name]}:
            tasks[job] = partial(_run, protocol, job, designs[job[0]], pending)

    def keep(job: Job, done: dict[str, Any]) -> None:
        results[job] |= done
        for name, result in done.items():
            store(paths[job, name], result)

    title, is_cached = f"Trials, {protocol.setting}", any(paths.values())
    run_trials(tasks, keep, executor, title, progress, same_code=is_cached)
    return results


def _run(
    protocol: Protocol, job: Job, design: Callable[..., Any], pending: Entries
) -> dict[str, Any]:
    design_name, n, number = job
    done, stage = {}, "Simulating"
    try:
        trial = Trial(protocol, design_name, design, n, number)
        for name, estimator in pending.items():
            stage = f"Scoring {name!r}"
            scores, converged = trial.score(estimator)
            done[name] = {"scores": scores, "converged": converged}
    except Exception as error:
        error.add_note(f"{stage} on design {design_name!r}, with n = {n}, in trial {number}.")
        raise
    return done
