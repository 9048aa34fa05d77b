"""Run independent trials, on all cores or on an executor."""

import pickle
import uuid
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import joblib

from siolib.base import executors
from siolib.base.compute import Held, one_blas_thread, progress_bar
from siolib.base.errors import InputError, silenced
from siolib.experiments.cache import code_key

Key = TypeVar("Key")
Task = Callable[[], Any]
_quiet = Held(silenced)  # a trial's results say more than its warnings


def run_trials(
    tasks: Mapping[Key, Task],
    executor: Executor | None,
    title: str,
    progress: bool,
    *,
    same_code: bool = False,
) -> Iterator[tuple[Key, Any]]:
    """Each task's key and result, as it finishes. An error or Ctrl-C stops them all.

    With `same_code`, and on the default cluster, a worker with other code than ours is an error.
    """
    chosen = executors.checked(executor)
    loop = uuid.uuid4().hex  # by this name, fits inside the trials learn that they should stop
    code = code_key() if same_code or chosen is not executor else None
    results = _results(tasks, loop, chosen, code)
    try:
        with closing(results), progress_bar(title, len(tasks), " trials", progress) as bar:
            for finished in results:
                yield finished
                bar.update()
    except BaseException:
        executors.abandoned.add(loop)
        raise


def require_same_code(code: str | None) -> None:
    if code and code != code_key():
        raise InputError(
            "A worker has another version of siolib, of Python or of a numerical library, so its "
            "results cannot be stored as ours. Install the same ones there, and restart it."
        )


def _results(
    tasks: Mapping[Key, Task], loop: str, executor: Executor | None, code: str | None
) -> Generator[tuple[Key, Any], None, None]:
    if executors.in_trial():  # the outer loop already fills the cores
        for key, task in tasks.items():
            yield key, task()
    elif executor is None:  # joblib keeps its workers, and ends them on Ctrl-C
        calls = (joblib.delayed(_trial)(key, task, loop) for key, task in tasks.items())
        yield from joblib.Parallel(n_jobs=-1, return_as="generator_unordered")(calls)
    else:
        # threadpoolctl may let only the thread that set a limit lift it, so this one goes first.
        with one_blas_thread, executors.Tasks[Key](executor) as running:
            for key, task in tasks.items():
                if not executors.shares_memory(executor):  # each run then gets a fresh copy
                    task = partial(_run_packed, executors.pickled(task, "A trial"), code)
                running.submit(key, _trial, key, task, loop)
            yield from (result for _, result in running)


def _run_packed(packed: bytes, code: str | None) -> Any:
    require_same_code(code)
    return pickle.loads(packed)()


def _trial(key: Key, task: Task, loop: str) -> tuple[Key, Any]:
    with executors.trial_of(loop), one_blas_thread, _quiet:
        return key, task()
