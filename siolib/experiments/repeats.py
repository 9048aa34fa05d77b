"""Run independent trials on all cores or on an executor: a comparison's, or a notebook's own."""

import pickle
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from functools import partial
from itertools import product
from typing import Any, TypeVar

import joblib
import pandas as pd
from joblib.executor import get_memmapping_executor  # the pool that `joblib.Parallel` uses

from siolib.base import executors
from siolib.base.compute import Held, one_blas_thread, progress_bar
from siolib.base.errors import InputError, silenced
from siolib.experiments.cache import key_of

Key = TypeVar("Key")
Task = Callable[[], Any]
_quiet = Held(silenced)  # a trial's results say more than its warnings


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
    rows: dict[int, list[dict[str, Any]]] = {}
    run_trials(tasks, rows.__setitem__, executor, "Trials", progress)
    return pd.DataFrame([row for k in tasks for row in rows[k]])


def ratio_of_means(top: pd.Series, bottom: pd.Series) -> tuple[float, float]:
    """For paired trials: the ratio, and its standard error by the delta method."""
    if bottom.sum() == 0:
        return float("nan"), float("nan")
    ratio = top.sum() / bottom.sum()
    return ratio, (top - ratio * bottom).sem() / abs(bottom.mean())


def _rows(trial: Callable[..., Any], case: dict[str, Any]) -> list[dict[str, Any]]:
    results = trial(**case)
    return [case | result for result in ([results] if isinstance(results, dict) else results)]


def run_trials(
    tasks: Mapping[Key, Task],
    keep: Callable[[Key, Any], None],
    executor: Executor | None,
    title: str,
    progress: bool,
    *,
    same_code: bool = False,
) -> None:
    """Call `keep` here with each task's key and result. An error or Ctrl-C stops them all.

    With `same_code`, and on the default cluster, a worker with other code than ours is an error.
    """
    chosen, loop = executors.checked(executor), uuid.uuid4().hex
    is_checked = chosen is not None and (same_code or chosen is not executor)
    results = _results(tasks, loop, chosen, key_of() if is_checked else None)
    try:
        with closing(results), progress_bar(title, len(tasks), " trials", progress) as bar:
            for key, result in results:
                keep(key, result)
                bar.update()
    except BaseException:
        executors.abandoned.add(loop)
        raise


def require_same_code(code: str) -> None:
    if code != key_of():
        raise InputError(
            "A worker has another version of siolib, of Python or of a numerical library, so its "
            "results cannot be stored as ours. Install the same ones there, and restart it."
        )


def _results(
    tasks: Mapping[Key, Task], loop: str, executor: Executor | None, code: str | None
) -> Generator[tuple[Key, Any], None, None]:
    # Within a trial, the outer loop already fills the cores.
    if executors.in_trial() or (executor is None and joblib.effective_n_jobs(-1) == 1):
        yield from ((key, _trial(task, loop)) for key, task in tasks.items())
        return
    pool = _on_kept_processes() if executor is None else executors.Tasks[Key](executor)
    # threadpoolctl may let only the thread that set a limit lift it, so this one goes first.
    with one_blas_thread, pool as running:
        for key, task in tasks.items():
            if executor is not None and executors.shares_memory(executor):
                running.submit(key, _trial, task, loop)
            else:
                running.submit(key, distant_trial, _packed(task), loop, code)
        yield from running


def _packed(task: Task) -> bytes:
    """Bytes can hold a lambda or a notebook's function, and give each run of it a fresh copy."""
    try:
        return pickle.dumps(joblib.wrap_non_picklable_objects(task, keep_wrapper=False))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"A trial cannot be sent to another process: {error}. Keep executors, locks and open "
            "files out of its functions, or use a ThreadPoolExecutor."
        ) from error


def distant_trial(packed: bytes, loop: str, code: str | None) -> Any:
    if code:
        require_same_code(code)
    return _trial(pickle.loads(packed), loop)


def _trial(task: Task, loop: str) -> Any:
    with executors.trial_of(loop), one_blas_thread, _quiet:
        return task()


@contextmanager
def _on_kept_processes() -> Iterator[executors.Tasks[Any]]:
    """Tasks on a process for each core. These stay for the next caller, unless this one fails."""
    count, env = joblib.effective_n_jobs(-1), {"OMP_NUM_THREADS": "1"}
    pool = get_memmapping_executor(count, initializer=executors.ignore_interrupts, env=env)
    try:
        yield executors.Tasks(pool)  # not entered: loky cannot kill a pool with cancelled calls
    except BaseException:
        pool.terminate(kill_workers=True)
        raise
