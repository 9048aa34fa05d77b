"""How heavy work runs: compiled kernels, one thread a core, and progress on standard error."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])
SUMS = {"reassoc", "contract", "nsz"}  # the liberties that let sums be reordered
# Unless told, a kernel would inherit `fastmath` from whichever caller first compiles it.
_njit: Any = partial(
    numba.njit, nogil=True, error_model="numpy", fastmath=False, no_cfunc_wrapper=True
)


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads run at once."""
    return _jit(function, _nrt=True)


def compiled_in_place(function: Function) -> Function:
    """`compiled` for inner loops that allocate nothing, and so can skip reference counting.

    Counting references to their arrays would cost more than their arithmetic.
    """
    return _jit(function, _nrt=False)


def compiled_inline(function: Function) -> Function:
    """`compiled_in_place` for a function so short that passing its arrays would take longer."""
    return _jit(function, _nrt=False, inline="always")


def compiled_for_sums(function: Function) -> Function:
    """`compiled_in_place`, free to reorder its arithmetic, so that sums need not wait in line."""
    return _jit(function, _nrt=False, fastmath=SUMS)


def compiled_into_callers(function: Function) -> Function:
    """`compiled_for_sums` for a step of a kernel, whose many arrays are slow to pass.

    Python cannot call it, which spares compiling a wrapper.
    """
    return _njit(function, _nrt=False, fastmath=SUMS, forceinline=True, no_cpython_wrapper=True)


def compiled_without_nan(function: Function) -> Function:
    """`compiled_for_sums` for numbers that are never NaN, so that maxima need not wait either."""
    return _jit(function, _nrt=False, fastmath=SUMS | {"nnan"})


def _jit(function: Function, **options: Any) -> Function:
    try:
        return cast(Function, _njit(function, cache=True, **options))
    except RuntimeError as error:
        if "no locator available" not in str(error):
            raise
    _note_no_cache()
    return cast(Function, _njit(function, **options))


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
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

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


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A thread pool that drops its queue on the way out and waits for nothing, for Ctrl-C."""
    pool = ThreadPoolExecutor(core_count())
    try:
        with one_blas_thread:
            yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def progress_bar(what: str, total: int, unit: str, show: bool) -> "tqdm[Any]":
    """A bar that appears only when the work outlasts a second."""
    return tqdm(desc=what, total=total, unit=unit, disable=not show, delay=1, mininterval=0.5)
