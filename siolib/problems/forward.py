"""The interface of a forward problem: it gives `optima`, and the `cones` of decisions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, as_floats, first
from siolib.base.errors import InputError
from siolib.base.names import Names, counted, item_labels, label_order, listed, matches, numbered
from siolib.cones.batch import Cones


class Located(NamedTuple):
    """Where T decisions lie in their feasible sets."""

    x: Floats  # (T, n) moved to their vertices when they were rounded
    active: Bools  # (T, m + 2n) inequality rows, then lower bounds, then upper bounds
    is_vertex: Bools  # (T,)
    moved: Floats  # (T,) the largest change to a quantity
    ambiguous: Bools  # (T,) several vertices round to the observed quantities


@dataclass(frozen=True, eq=False)
class ForwardProblem(ABC):
    """T programs of one kind, over the same n items.

    A *gain* is an objective to maximise, whatever the programs' sense. A decision's *cone* is the
    set of gains under which it is optimal.

    A new kind of problem is a frozen dataclass that supplies `optima`, `cones` and `describe`, as
    `Rankings` does. If it can only be solved, it subclasses `Solved` instead, which finds the
    cones through the solver. A field that is an array must have a row for each program, and is then
    selected and joined with them. `Programs(problem)` is what `Decisions` and the fits take.
    """

    count: int
    n: int  # 1 until an x or a c says how many
    sense: str
    names: Names

    @abstractmethod
    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        """An optimum of each program under its row of gains, or of program t under every row.

        It is NaN where the program is unbounded.
        """

    @abstractmethod
    def cones(self, located: Located) -> Cones:
        """The gains under which each of these decisions is optimal."""

    @abstractmethod
    def describe(self) -> str:
        """What the programs do, in words, such as "rank all of 4 items"."""

    # What a kind of problem may override.

    def locate(self, x: Floats, resolution: float | None) -> Located:
        """Check that each x, perhaps rounded to `resolution`, is feasible, and say where it is.

        By default it is taken on trust, as an exact vertex.
        """
        T = len(x)
        active = np.hstack([x == bound for bound in self.bounds])
        return Located(x, active, np.ones(T, bool), np.zeros(T), np.zeros(T, bool))

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """(T, n) The least and the most of each item."""
        return self._spread(-np.inf), self._spread(np.inf)

    @property
    def is_quick(self) -> bool:
        """Does a solve take microseconds, so that millions can be simulated?"""
        return False

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        """Refuse so many decisions, items and features that they would not fit in memory."""
        limits.require_room(count, n, features)

    def take(self, rows: Ints) -> Self:
        """Some of the programs."""
        arrays = {name: getattr(self, name)[rows] for name in self._array_fields()}
        return replace(self, count=len(rows), names=self.names.take(rows), **arrays)

    def joined(self, batches: list[Self]) -> Self:
        """With the arrays of all these batches, of which this is the first.

        A kind with further fields must refuse batches that differ in them.
        """
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(batch, name) for batch in batches])
            for name in self._array_fields()
        }
        return replace(self, **arrays)

    # What every kind has.

    def __len__(self) -> int:
        return self.count

    @property
    def sign(self) -> float:
        return sign_of(self.sense)

    @property
    def items(self) -> list[str]:
        return list(self.names.items or numbered("x", self.n))

    @property
    def offered(self) -> Bools:
        """(T, n) An item with both bounds at 0 is not on offer."""
        return np.logical_or(*self.bounds)

    @property
    def varies(self) -> Bools:
        """(T, n) Items that are on offer, and not fixed."""
        return np.less(*self.bounds)

    def with_names(self, **names: Any) -> Self:
        return replace(self, names=replace(self.names, **names))

    def sized(self, count: int, n: int, what: str) -> Self:
        """These programs for `count` decisions over n items, as the array `what` has."""
        if n < 2:
            raise InputError(
                f"{what} has {counted(n, 'item')}. Decisions reveal how items trade off "
                "against each other, which takes two or more."
            )
        if self.n not in (1, n):
            raise InputError(f"{what} has {n} items, but the programs have {self.n}.")
        if len(self) not in (1, count):
            raise InputError(
                f"{what} has {counted(count, 'row')}, but there are {len(self)} programs."
            )
        self.require_room(count, n)
        return replace(self if len(self) == count else self.take(np.zeros(count, int)), n=n)

    def with_objectives(self, c: ArrayLike) -> tuple[Self, Floats]:
        """These programs sized to a user's c, and one gain for each."""
        labels = item_labels(c)
        items = self.names.items or self.names.labels
        c = as_floats(c, "c")
        if labels and items and (order := label_order(labels, items)):
            places = matches(items, order)
            if None in places or len(order) != len(items):
                raise InputError(f"c has {listed(labels)}, but the items are {listed(items)}.")
            c = c[..., np.array(places)]
        if c.ndim not in (1, 2):
            raise InputError(f"c must be (n,) or (T, n), not {c.shape}.")
        c = np.atleast_2d(c)
        problem = self.sized(len(self) if len(c) == 1 else len(c), c.shape[1], "c")
        if not np.isfinite(c).all():
            t, i = first(~np.isfinite(c))
            raise InputError(f"c is {c[t, i]} for {problem.names.place(t, i)}.")
        return problem, problem._spread(self.sign * c).copy()

    def finite_optima(self, gains: Floats, t: int | None = None) -> Floats:
        """`optima`, which must exist."""
        x = self.optima(gains, t)
        for program in programs_for(gains, t)[np.isnan(x[:, 0])]:
            raise InputError(
                f"The program of {self.names.place(program)} is unbounded under this "
                "objective: it improves without limit. Add a bound or a constraint."
            )
        return x

    def _spread(self, values: Any) -> Any:
        """A read-only view, (T, n)."""
        return np.broadcast_to(values, (self.count, self.n))

    def _array_fields(self) -> list[str]:
        names = (field.name for field in fields(self))
        return [name for name in names if isinstance(getattr(self, name), np.ndarray)]


def programs_for(gains: Floats, t: int | None) -> Ints:
    """The program that `optima` solves under each row of gains."""
    return np.arange(len(gains)) if t is None else np.full(len(gains), t)


def sign_of(sense: str) -> float:
    """What turns an objective in this sense into one to maximise, and back."""
    if sense not in ("max", "min"):
        raise InputError(f"sense must be 'max' or 'min', not {sense!r}.")
    return 1.0 if sense == "max" else -1.0
