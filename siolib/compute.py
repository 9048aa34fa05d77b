"""How heavy work runs: compiled kernels, one thread a core, and progress on standard error."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import numba
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Function = TypeVar("Function", bound=Callable[..., Any])
_jit: Any = partial(numba.njit, cache=True, nogil=True, error_model="numpy")


def compiled(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that threads run at once."""
    return cast(Function, _jit(_nrt=True)(function))


def compiled_in_place(function: Function) -> Function:
    """`compiled` for inner loops that allocate nothing, and so can skip reference counting.

    Counting references to their arrays would cost more than their arithmetic.
    """
    return cast(Function, _jit(_nrt=False)(function))


@contextmanager
def all_cores() -> Iterator[ThreadPoolExecutor]:
    """A thread pool that drops its queue on the way out, so that Ctrl-C is prompt."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(cores)
    try:
        with threadpool_limits(1):  # BLAS's own threads would only compete with the pool's
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def progress_bar(what: str, total: int, unit: str, show: bool) -> "tqdm[Any]":
    """A bar that appears only when the work outlasts a second."""
    return tqdm(desc=what, total=total, unit=unit, disable=not show, delay=1, mininterval=0.5)
