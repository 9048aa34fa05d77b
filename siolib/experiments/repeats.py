"""Run a notebook's or a test's own trial many times, on all cores."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import pandas as pd

from siolib.compute import progress_bar
from siolib.errors import silenced


def repeat(
    trial: Callable[..., Any], /, *, progress: bool = False, **levels: Iterable[Any]
) -> pd.DataFrame:
    """Call `trial` with every combination of the levels, as keywords.

    It returns a dict of results, or a list of them, and each becomes a row beside its keywords.
    siolib's warnings are silenced, so a trial should return whether its fits converged.
    """
    from joblib import Parallel, delayed

    cases = [dict(zip(levels, values, strict=True)) for values in product(*levels.values())]
    rows = []
    with progress_bar("Trials", len(cases), " trials", progress) as bar:
        tasks = (delayed(_rows)(trial, case) for case in cases)
        for found in Parallel(n_jobs=-1, return_as="generator")(tasks):
            rows += found
            bar.update()
    return pd.DataFrame(rows)


def ratio_of_means(top: pd.Series, bottom: pd.Series) -> tuple[float, float]:
    """For paired trials: the ratio, and its standard error by the delta method."""
    if bottom.sum() == 0:
        return float("nan"), float("nan")
    ratio = top.sum() / bottom.sum()
    return ratio, (top - ratio * bottom).sem() / abs(bottom.mean())


def _rows(trial: Callable[..., Any], case: dict[str, Any]) -> list[dict[str, Any]]:
    with silenced():
        results = trial(**case)
    return [case | result for result in ([results] if isinstance(results, dict) else results)]
