"""What the online learners share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from siolib.base.arrays import Floats, unit, whole_number
from siolib.base.errors import InputError
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions, require_no_covariates
from siolib.problems.forward import sign_of


class Learner(ABC):
    """A running estimate of one objective, which starts with all its coefficients equal."""

    def __init__(self, n: int, sense: str) -> None:
        self._n, self._sense, self._sign = whole_number(n, "n", 2), sense, sign_of(sense)
        self._items: tuple[str, ...] | None = None
        self._seen = 0

    @property
    def direction(self) -> Floats:
        """(n,) The estimate at unit length, in the problem's own sense."""
        return unit(self._estimate() if self._seen else self._start()) + 0.0

    def update(self, data: Decisions) -> None:
        """Learn from these decisions, in order. An error leaves the learner as it was."""
        with self._taking(data) as seen:
            self._learn(seen)

    def replay(self, data: Decisions) -> Floats:
        """(T + 1, n) The direction before each decision, and after the last.

        It gives what updates with one decision each would, and is often much quicker.
        """
        directions, count = [self.direction], len(checked_decisions(data))
        while (t := len(directions) - 1) < count:
            rounds = min(self._rounds_to_a_change(), count - t)
            self.update(data[t : t + rounds])
            directions += [directions[-1]] * (rounds - 1) + [self.direction]
        return np.array(directions)

    @contextmanager
    def _taking(self, data: Decisions) -> Iterator[Decisions]:
        """Check the decisions, and count them once they have been learnt."""
        seen = checked_decisions(data)
        if data.counts is not None or data.weights is not None:
            raise InputError(
                "A learner takes one decision at a time, and cannot use counts or weights. Give "
                "each decision a row, in the order in which they were made, or use fit_posterior."
            )
        require_no_covariates(seen)
        if (len(data.items), data.problem.sense) != (self._n, self._sense):
            raise InputError(
                f"The learner has {self._n} items and sense={self._sense!r}, but the decisions "
                f"have {len(data.items)} and {data.problem.sense!r}."
            )
        items = seen.problem.names.items
        if items and self._items and items != self._items:
            raise InputError(
                f"The items were {listed(self._items)}, and now are {listed(items)}. "
                "Keep the same items in the same order."
            )
        yield seen
        self._items = self._items or items
        self._seen += len(data)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._n} items, {counted(self._seen, 'decision')} seen>"

    def _rounds_to_a_change(self) -> int:
        """How many more decisions it takes before the estimate can move."""
        return 1

    def _start(self) -> Floats:
        return np.ones(self._n)

    @abstractmethod
    def _learn(self, data: Decisions) -> None: ...

    @abstractmethod
    def _estimate(self) -> Floats: ...
