"""Run a notebook's own trials on all cores, or on a cluster."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import Any

import cloudpickle
import pandas as pd

from siolib.experiments.repeats import run_trials

# A cluster's workers have siolib but not these files, so a trial takes their code along.
cloudpickle.register_pickle_by_value(sys.modules[str(__package__)])


def repeat(
    trial: Callable[..., Any],
    /,
    *,
    executor: Executor | None = None,
    progress: bool = False,
    **levels: Iterable[Any],
) -> pd.DataFrame:
    """Call `trial` with every combination of the levels, as keywords.

    It returns a dict of results, or a list of them, and each becomes a row beside its keywords.
    siolib's warnings are silenced, so a trial should return whether its fits converged.
    """
    cases = [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]
    tasks = {k: partial(_rows, trial, case) for k, case in enumerate(cases)}
    rows = dict(run_trials(tasks, executor, "Trials", progress))
    return pd.DataFrame([row for k in tasks for row in rows[k]])


def _rows(trial: Callable[..., Any], case: dict[str, Any]) -> list[dict[str, Any]]:
    results = trial(**case)
    return [case | result for result in ([results] if isinstance(results, dict) else results)]
