"""Several chains, advanced in turns on an executor, and the rows that they have made so far."""

import pickle
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
from tqdm import tqdm

from siolib.base.arrays import Floats
from siolib.base.compute import all_cores, one_blas_thread
from siolib.base.executors import Tasks, may_start_processes, own_processes, shares_memory
from siolib.models.model import Model
from siolib.sampling.sampler import Sampler

MOVES_PER_CALL = 300_000  # between looks at the clock
TURN, DISTANT_TURN = 0.05, 1.0  # seconds, on a thread and at least on another process
BYTES_PER_SECOND = 5e6  # a turn lasts long enough that its state travels at no more than this
HANDOVER = 5.0  # seconds of work on threads, from which processes repay the time they take to start
MOST_HANDED_OVER = 2_000_000  # the work of a sweep; a larger one spends little of it in Python


class Run:
    """The clock decides how many calls of `advance` make a turn, and never how long each is.

    So every executor makes the same calls, and gets the same numbers. Without an executor, chains
    that are `in_python`, and so would queue for the GIL, move to processes if they last.
    """

    def __init__(self, model: Model, chains: list[Sampler], executor: Executor | None) -> None:
        self._work, self._steps, self._executor = model.work, model.steps, executor
        is_worth_it = model.in_python and len(chains) > 1 and model.work <= MOST_HANDED_OVER
        self._may_move = executor is None and is_worth_it and may_start_processes()
        self._is_moving, self._pace = False, Pace()
        self._chains = Here(chains) if shares_memory(executor) else Away(chains)
        # The steps in a row, and each chain's blocks of rows: one value, so that Ctrl-C cannot
        # come between a change of the one and of the other.
        self._made: tuple[int, list[list[Floats]]] = 1, [[] for _ in chains]

    @property
    def thin(self) -> int:
        return self._made[0]

    @property
    def length(self) -> int:
        """The rows that every chain has."""
        return min(sum(map(len, blocks)) for blocks in self._made[1])

    @property
    def sweeps(self) -> int:
        return self.length * self.thin // self._steps

    def rows(self) -> Floats:
        """(chain, length, ...)"""
        if not (length := self.length):
            return np.empty((len(self._made[1]), 0, 0))
        return np.stack([np.concatenate(blocks)[:length] for blocks in self._made[1]])

    def thin_by(self, factor: int) -> None:
        rows = self.rows()[:, factor - 1 :: factor]
        self._made = self.thin * factor, [[own] if len(own) else [] for own in rows]

    def first_chain(self) -> Sampler:
        return self._chains.first()

    @contextmanager
    def started(self) -> Iterator[None]:
        with ExitStack() as self._open:
            executor = self._executor or self._open.enter_context(all_cores())
            self._tasks = self._open.enter_context(Tasks[int](executor))
            yield

    def lengthen(self, length: int, bar: "tqdm[Any]") -> None:
        """Bring every chain to `length` rows."""
        (thin, blocks), have = self._made, self.length
        per_call = max(1, MOVES_PER_CALL * self._steps // (self._work * thin))
        left, bar.total = [length - have] * len(blocks), length * thin // self._steps

        def submit(k: int) -> None:
            if left[k] and not self._is_moving:
                self._tasks.submit(k, *self._chains.turn(k, left[k], per_call, thin))

        while any(left):
            if self._is_moving:
                self._move_to_processes()
            for k in range(len(blocks)):
                submit(k)
            for k, result in self._tasks:
                blocks[k].append(rows := self._chains.take(k, result))
                left[k] -= len(rows)
                bar.update((length - max(left)) * thin // self._steps - bar.n)
                if self._may_move and self._pace.is_long(len(rows) * thin, sum(left) * thin):
                    self._may_move, self._is_moving = False, True
                submit(k)

    def _move_to_processes(self) -> None:
        here, self._is_moving = self._chains, False
        assert isinstance(here, Here)
        with suppress(OSError, NotImplementedError):  # some sandboxes allow only threads
            self._tasks = Tasks[int](self._open.enter_context(own_processes(len(here.chains))))
            self._chains = Away(here.chains)


class Pace:
    """How fast steps are made, from the end of the first turn, which may compile."""

    def __init__(self) -> None:
        self._start: float | None = None
        self._steps = 0

    def is_long(self, made: int, left: int) -> bool:
        """Count a turn's steps. Will the run last `HANDOVER`, with those that are `left`?"""
        if self._start is None:
            self._start = time.monotonic()
            return False
        seconds, self._steps = time.monotonic() - self._start, self._steps + made
        return seconds >= HANDOVER / 10 and seconds * (1 + left / self._steps) >= HANDOVER


class Here:
    """Chains that threads advance in place."""

    def __init__(self, chains: list[Sampler]) -> None:
        self.chains, self._locks = chains, [threading.Lock() for _ in chains]

    def turn(self, k: int, *plan: int) -> tuple[Any, ...]:
        """A function and its arguments."""
        return self._turn, k, *plan

    def take(self, k: int, result: Floats) -> Floats:
        return result

    def first(self) -> Sampler:
        with self._locks[0]:  # after Ctrl-C, its last turn may still be running
            return self.chains[0]

    def _turn(self, k: int, *plan: int) -> Floats:
        with self._locks[k]:
            return _advance(self.chains[k], TURN, *plan)


class Away:
    """Chains that travel as bytes, so that a turn changes nothing and can safely be run twice."""

    def __init__(self, chains: list[Sampler]) -> None:
        self._states = [pickle.dumps(chain, protocol=5) for chain in chains]

    def turn(self, k: int, *plan: int) -> tuple[Any, ...]:
        return distant_turn, self._states[k], *plan

    def take(self, k: int, result: tuple[bytes, Floats]) -> Floats:
        self._states[k], rows = result
        return rows

    def first(self) -> Sampler:
        return pickle.loads(self._states[0])


def distant_turn(state: bytes, *plan: int) -> tuple[bytes, Floats]:
    """The next state and its rows."""
    chain, seconds = pickle.loads(state), max(DISTANT_TURN, len(state) / BYTES_PER_SECOND)
    with one_blas_thread:
        rows = _advance(chain, seconds, *plan)
    return pickle.dumps(chain, protocol=5), rows


def _advance(chain: Sampler, seconds: float, left: int, per_call: int, thin: int) -> Floats:
    blocks, end = [], time.monotonic() + seconds
    for done in range(0, left, per_call):
        blocks.append(chain.advance(min(per_call, left - done), thin))
        if time.monotonic() > end:
            break
    return np.concatenate(blocks)
