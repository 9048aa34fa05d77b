"""Several Markov chains, advanced in turns on an executor."""

import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.compute import one_blas_thread
from siolib.base.executors import Tasks, shares_memory
from siolib.models.chain import Chain

TURN, DISTANT_TURN = 0.05, 1.0  # seconds, on a thread and at least on another process
BYTES_PER_SECOND = 5e6  # a turn lasts long enough that its state travels at no more than this


class Run:
    """Chains, and the rows that they have made so far.

    The clock decides how many calls of `Chain.advance` make a turn, and never how long each is.
    So every executor makes the same calls, and gets the same numbers.

    Parameters
    ----------
    chains : sequence of Chain
    executor : Executor
    steps_per_call : int
        The steps between two looks at the clock.
    most : int
        The rows that a chain may hold. Beyond that, they are thinned.
    report : callable
        Is told, after each turn, how many steps every chain has taken.
    """

    def __init__(
        self,
        chains: Sequence[Chain],
        executor: Executor,
        steps_per_call: int,
        most: int,
        report: Callable[[int], Any],
    ) -> None:
        self._executor = executor
        self._steps_per_call = steps_per_call
        self._most = most
        self._report = report
        self._states = [
            chain if shares_memory(executor) else pickle.dumps(chain) for chain in chains
        ]
        # The steps in a row, and each chain's blocks of rows. They are one value, so that Ctrl-C
        # cannot come between a change of the one and of the other.
        self._made: tuple[int, list[list[Floats]]] = 1, [[] for _ in chains]

    @property
    def length(self) -> int:
        """The rows that every chain has."""
        return min(sum(map(len, blocks)) for blocks in self._made[1])

    @property
    def steps(self) -> int:
        return self.length * self._made[0]

    def rows(self) -> Floats:
        """(chain, length, width)"""
        if not (length := self.length):
            return np.empty((len(self._states), 0, 0))
        return np.stack([np.concatenate(blocks)[:length] for blocks in self._made[1]])

    def first_chain(self) -> Chain:
        return _unpacked(self._states[0])

    def lengthen(self, steps: int) -> None:
        """Bring every chain to this many steps, or to the last whole row before that."""
        while steps // self._made[0] > self._most:
            halves = [[rows[1::2]] if len(rows) else [] for rows in self.rows()]
            self._made = 2 * self._made[0], halves
        thin, blocks = self._made
        per_call = max(1, self._steps_per_call // thin)

        def submit(k: int) -> None:
            if left := steps // thin - sum(map(len, blocks[k])):
                tasks.submit(k, take_turn, self._states[k], left, per_call, thin)

        with Tasks[int](self._executor) as tasks:
            for k in range(len(blocks)):
                submit(k)
            for k, (state, rows) in tasks:
                self._states[k] = state
                blocks[k].append(rows)
                submit(k)
                self._report(self.steps)


def take_turn(
    state: Chain | bytes, left: int, per_call: int, thin: int
) -> tuple[Chain | bytes, Floats]:
    """A chain's next state, and up to `left` rows.

    A chain that travels is bytes, so that its turn changes nothing and can safely be run twice.
    """
    chain = _unpacked(state)
    seconds = max(DISTANT_TURN, len(state) / BYTES_PER_SECOND) if isinstance(state, bytes) else TURN
    end = time.monotonic() + seconds
    blocks = []
    with one_blas_thread:
        for done in range(0, left, per_call):
            blocks.append(chain.advance(min(per_call, left - done), thin))
            if time.monotonic() > end:
                break
    return chain if chain is state else pickle.dumps(chain), np.concatenate(blocks)


def _unpacked(state: Chain | bytes) -> Chain:
    return pickle.loads(state) if isinstance(state, bytes) else state
