"""Forward problems that the user's own function solves."""

import pickle
import threading
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Ints, first_alike
from siolib.base.errors import InputError
from siolib.base.names import Names, as_names, item_labels, require_one_order
from siolib.problems.cuts import Solved
from siolib.problems.forward import ForwardProblem, Located, sign_of
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints

GAP = 2e-4  # by which a solver may miss the optimum: twice what MILP solvers allow themselves
_one_at_a_time = threading.RLock()  # chains are threads, and a solver may keep a state


class SolverPrograms(Programs):
    """T problems that a function solves: any in which c·x is optimised over a fixed set.

    Args:
        solve: `solve(c, instance)` returns the n quantities of an optimum under the array c. It
            must be exact, and take coefficients of either sign, unless it is only for
            `fit_moments(family="lognormal")`. It is called by one thread at a time.
        instances: Whatever `solve` needs to know of each problem. A list of one serves any number
            of decisions.
        items: The n names.
        sense: "max" or "min".

    A fit holds neither the function nor the instances.
    """

    def __init__(
        self,
        solve: Callable[[Floats, Any], ArrayLike],
        instances: Iterable[Any],
        *,
        items: Iterable[str] | None = None,
        sense: str = "max",
    ) -> None:
        sign_of(sense)
        if not callable(solve):
            raise InputError(f"solve must be a function, not {type(solve).__name__}.")
        if isinstance(instances, pd.DataFrame):
            instances = [row for _, row in instances.iterrows()]
        if isinstance(instances, str | bytes | Mapping | Set) or not np.iterable(instances):
            raise InputError(
                f"instances must be a list, with an entry for each problem, not "
                f"{type(instances).__name__}. For one problem, give [instance]."
            )
        if not (instances := tuple(instances)):
            raise InputError("There are no problems: instances is empty.")
        given = tuple(items) if np.iterable(items) and not isinstance(items, str) else items
        if not isinstance(given, tuple | None):
            raise InputError(f"items must be a list, with a name for each item, not {items!r}.")
        n = 1 if given is None else len(given)
        names = Names(items=None if given is None else as_names(given, n, "items"))
        T = len(instances)
        programs = UserSolved(T, 1, sense, names, solve, instances, np.arange(T))
        super().__init__(programs if given is None else programs.sized(T, n, "items"))


@dataclass(frozen=True, eq=False)
class UserSolved(Solved):
    function: Callable[[Floats, Any], ArrayLike]
    instances: tuple[Any, ...]
    numbers: Ints  # (T,) each problem's instance

    def __getstate__(self) -> bytes:
        """By value, since no other process can import a lambda or a notebook."""
        try:
            return pickle.dumps(joblib.wrap_non_picklable_objects(vars(self), keep_wrapper=False))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise InputError(
                f"The solver and its instances cannot be sent to another process: {error}. Keep "
                "locks, connections and open files out of them, or use a ThreadPoolExecutor."
            ) from error

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        return self._solved(np.arange(len(gains)) if t is None else np.full(len(gains), t), gains)

    def rivals(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        found = self._solved(rows, gains)
        leads = np.sum(gains * (x - found), axis=1)
        sizes = np.sum(np.abs(gains) * (np.abs(x) + np.abs(found)), axis=1)
        least = 1e-6 * np.abs(gains).sum(axis=1)
        for s in np.flatnonzero(leads > GAP * sizes + least)[:1]:
            c = self.sign * gains[s]
            raise InputError(
                f"The solver is beaten on instance {self.numbers[rows[s]]}: under c = {_shown(c)} "
                f"it returned {_shown(found[s])}, with c·x = {c @ found[s]:.6g}, and the observed "
                f"{_shown(x[s])} has {c @ x[s]:.6g}. Either that decision is not feasible there, "
                f"or the solver does not {self.sense}imise exactly."
            )
        return found

    def _solved(self, rows: Ints, gains: Floats) -> Floats:
        x, numbers = np.empty(gains.shape), self.numbers[rows].tolist()
        with _one_at_a_time:
            for s, c in enumerate(self.sign * gains):
                x[s] = self._one(c, numbers[s])
        for s in np.flatnonzero(~np.isfinite(x).all(axis=1))[:1]:
            raise InputError(
                f"The solver returned {_shown(x[s])} for instance {numbers[s]}, under c = "
                f"{_shown(self.sign * gains[s])}. It must find a finite optimum under every c."
            )
        return x

    def _one(self, c: Floats, number: int) -> Floats:
        try:
            answer = self.function(c.copy(), self.instances[number])
        except Exception as error:
            raise InputError(
                f"The solver raised {error!r} on instance {number}, under c = {_shown(c)}. If it "
                'takes only positive coefficients, use fit_moments(family="lognormal").'
            ) from error
        if isinstance(answer, pd.Series):
            whose = f"the solver's answer for instance {number}"
            require_one_order({whose: item_labels(answer), "items": self.names.items})
        try:
            if (x := np.asarray(answer, dtype=float)).shape == c.shape:
                return x
            what = f"the shape {x.shape}" if x.ndim else repr(answer)
        except (TypeError, ValueError):
            what = f"a {type(answer).__name__} that is no array of numbers"
        raise InputError(
            f"The solver returned {what} for instance {number}. It must return the shape "
            f"{c.shape}: a quantity for each item."
        )

    def locate(self, x: Floats, resolution: float | None) -> Located:
        if resolution:
            raise InputError(
                "resolution moves quantities to a vertex of the constraints, and a solver shows "
                "none. Give exact decisions, or leave it out and use fit_moments."
            )
        T, n = x.shape
        return Located(
            x, np.zeros((T, 2 * n), bool), np.ones(T, bool), np.zeros(T), np.zeros(T, bool)
        )

    @cached_property
    def kinds(self) -> Ints:
        instances = (self.instances[number] for number in self.numbers)
        return first_alike((own,) if isinstance(own, int | float) else id(own) for own in instances)

    @property
    def compact(self) -> Constraints:
        rows = np.empty((1, 0, 1)), np.empty((1, 0))
        return Constraints(*rows, *rows, *self.bounds).repeated(self.count, self.n)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        shape = self.count, self.n
        return np.broadcast_to(-np.inf, shape), np.broadcast_to(np.inf, shape)

    def describe(self) -> str:
        return f"{self.sense}imise c·x over what a solver allows"

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), numbers=self.numbers[rows])

    def joined(self, batches: list[ForwardProblem]) -> Self | None:
        own = [b for b in batches if isinstance(b, UserSolved) and b.function == self.function]
        if len(own) < len(batches):
            raise InputError("Only batches with the same solver can be joined.")
        instances = tuple(batch.instances[number] for batch in own for number in batch.numbers)
        count, names = len(instances), Names(items=self.names.items)
        return replace(
            self, count=count, names=names, instances=instances, numbers=np.arange(count)
        )


def _shown(values: Floats) -> str:
    return np.array2string(values, 10**6, precision=4, separator=", ", threshold=30)
