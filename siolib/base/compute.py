"""How heavy work runs: compiled kernels, one thread a core, and progress on standard error."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import joblib
import numba
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])
SUMS = {"reassoc", "contract", "nsz"}  # the liberties that let sums be reordered


def _compiler(**options: Any) -> Callable[[Function], Function]:
    """A decorator that compiles on first use, caches on disk, and releases the GIL."""
    # Unless told, a kernel would inherit `fastmath` from whichever caller first compiles it.
    usual = {"error_model": "numpy", "fastmath": False, "_nrt": False, "cache": True}
    jit = partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **usual | options)

    def decorate(function: Function) -> Any:
        try:
            return jit(function)
        except RuntimeError as error:
            if "no locator available" not in str(error):
                raise
        _note_no_cache()
        return jit(function, cache=False)

    return decorate


# For a kernel that allocates arrays.
compiled = _compiler(_nrt=True)
# For one that allocates nothing. Counting references would cost more than its arithmetic.
# Without them it must return no array, except to another kernel that counts none.
compiled_in_place = _compiler()
# The same, for a function so short that passing its arrays would take longer.
compiled_inline = _compiler(inline="always")
# In place, and free to reorder its arithmetic, so that sums need not wait in line.
compiled_for_sums = _compiler(fastmath=SUMS)
# The same, for numbers that are never NaN, so that maxima need not wait either.
compiled_without_nan = _compiler(fastmath=SUMS | {"nnan"})
# For a step of a kernel, whose many arrays are slow to pass. Python cannot call it.
compiled_into_callers = _compiler(
    fastmath=SUMS, forceinline=True, no_cpython_wrapper=True, cache=False
)


@cache
def _note_no_cache() -> None:
    # Not a warning: it comes during an import, which a filter of errors would stop.
    if multiprocessing.current_process().name == "MainProcess":
        logging.getLogger("siolib").warning(
            "siolib cannot write to any cache folder, so each process compiles afresh, which can "
            "take a minute. To keep the compiled code, set NUMBA_CACHE_DIR to a folder of yours."
        )


class Held:
    """A setting of the whole process, held from the first thread's entry to the last one's exit.

    If each thread set and restored it, the first to finish would undo it for the others.
    """

    def __init__(self, setting: Callable[[], AbstractContextManager[Any]]) -> None:
        self._setting = setting
        self._reset()
        if hasattr(os, "register_at_fork"):  # a forked worker has none of the threads that held it
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._setting())
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._undo.close()


# BLAS's own threads would compete with ours, and its sums depend on how many there are.
one_blas_thread = Held(partial(threadpool_limits, 1))


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A thread pool that drops its queue on the way out and waits for nothing, for Ctrl-C."""
    pool = ThreadPoolExecutor(joblib.cpu_count())
    try:
        with one_blas_thread:
            yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def progress_bar(what: str, total: int, unit: str, show: bool) -> "tqdm[Any]":
    """A bar that appears only when the work outlasts a second."""
    return tqdm(desc=what, total=total, unit=unit, disable=not show, delay=1, mininterval=0.5)
