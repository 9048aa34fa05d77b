"""Run independent trials on all cores or on an executor, and take their results as they finish."""

import pickle
import uuid
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from typing import Any, TypeVar

from siolib.base import executors
from siolib.base.compute import Held, one_blas_thread, progress_bar
from siolib.base.errors import InputError, silenced
from siolib.experiments.cache import key_of

Key = TypeVar("Key")
Task = Callable[[], Any]
_quiet = Held(silenced)  # a trial's results say more than its warnings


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
    code = key_of() if same_code or chosen is not executor else None
    if executors.in_trial():  # the outer loop already fills the cores
        results = ((key, task()) for key, task in tasks.items())
    elif chosen is None:
        results = _on_all_cores(tasks, loop)
    else:
        results = _on_executor(tasks, loop, chosen, code)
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


def _on_all_cores(tasks: Mapping[Key, Task], loop: str) -> Generator[tuple[Key, Any], None, None]:
    from joblib import Parallel, delayed  # it keeps its workers, and ends them on Ctrl-C

    keys = list(tasks)
    calls = (delayed(_numbered)(k, tasks[key], loop) for k, key in enumerate(keys))
    for k, result in Parallel(n_jobs=-1, return_as="generator_unordered")(calls):
        yield keys[k], result


def _on_executor(
    tasks: Mapping[Key, Task], loop: str, executor: Executor, code: str | None
) -> Generator[tuple[Key, Any], None, None]:
    # threadpoolctl may let only the thread that set a limit lift it, so this one goes first.
    with one_blas_thread, executors.Tasks[Key](executor) as running:
        for key, task in tasks.items():
            if executors.shares_memory(executor):
                running.submit(key, _trial, task, loop)
            else:
                running.submit(key, distant_trial, _packed(task), loop, code)
        yield from running


def _packed(task: Task) -> bytes:
    """Bytes can hold a lambda or a notebook's function, and give each run of it a fresh copy."""
    from joblib import wrap_non_picklable_objects

    try:
        return pickle.dumps(wrap_non_picklable_objects(task, keep_wrapper=False))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"A trial cannot be sent to another process: {error}. Keep executors, locks and open "
            "files out of its functions, or use a ThreadPoolExecutor."
        ) from error


def distant_trial(packed: bytes, loop: str, code: str | None) -> Any:
    if code:
        require_same_code(code)
    return _trial(pickle.loads(packed), loop)


def _numbered(k: int, task: Task, loop: str) -> tuple[int, Any]:
    return k, _trial(task, loop)


def _trial(task: Task, loop: str) -> Any:
    with executors.trial_of(loop), one_blas_thread, _quiet:
        return task()
