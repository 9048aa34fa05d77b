"""What a forward problem supplies: it solves many objectives, and gives the cones at x."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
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
    """T problems over the same n items. A `gain` is an objective to maximise, in either sense."""

    count: int
    n: int  # 1 until an x or a c says how many
    sense: str
    names: Names

    @abstractmethod
    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        """An optimum of each problem under its row of gains, or of problem t under every row.

        It is NaN where the problem is unbounded.
        """

    @abstractmethod
    def locate(self, x: Floats, resolution: float | None) -> Located:
        """Check that each x, perhaps rounded to `resolution`, is feasible, and say where it is."""

    @abstractmethod
    def cones(self, located: Located) -> Cones:
        """The gains under which each of these decisions is optimal."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[Floats, Floats]:
        """(T, n) The least and the most of each item."""

    @abstractmethod
    def describe(self) -> str:
        """The problem in words."""

    def take(self, rows: Ints) -> Self:
        """Some of the problems. A subclass adds its own parts."""
        return replace(self, count=len(rows), names=self.names.take(rows))

    def joined(self, batches: list["ForwardProblem"]) -> Self | None:
        """These batches as one, of which this is the first. None leaves it to their constraints."""
        return None

    @property
    def is_quick(self) -> bool:
        """Does a solve take microseconds, so that millions can be simulated?"""
        return False

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        limits.require_room(count, n, features)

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
        lower, upper = self.bounds
        return (lower != 0) | (upper != 0)

    @property
    def varies(self) -> Bools:
        """(T, n) Items that are on offer, and not fixed."""
        return np.less(*self.bounds)

    def with_names(self, **names: Any) -> Self:
        return replace(self, names=replace(self.names, **names))

    def sized(self, count: int, n: int, what: str) -> Self:
        """These problems for `count` decisions over n items, as the array `what` has."""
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
        return replace(self if len(self) == count else self.take(np.zeros(count, dtype=int)), n=n)

    def with_objectives(self, c: ArrayLike) -> tuple[Self, Floats]:
        """These problems sized to a user's c, and one gain for each."""
        labels, ours = item_labels(c), self.names.items or self.names.labels
        c = as_floats(c, "c")
        if labels and ours and (order := label_order(labels, ours)):
            if None in (places := matches(ours, order)) or len(order) != len(ours):
                raise InputError(f"c has {listed(labels)}, but the items are {listed(ours)}.")
            c = c[..., np.array(places)]
        if c.ndim not in (1, 2):
            raise InputError(f"c must be (n,) or (T, n), not {c.shape}.")
        c = np.atleast_2d(c)
        programs = self.sized(len(self) if len(c) == 1 else len(c), c.shape[1], "c")
        if not np.isfinite(c).all():
            t, i = first(~np.isfinite(c))
            raise InputError(f"c is {c[t, i]} for {programs.names.place(t, i)}.")
        return programs, np.broadcast_to(self.sign * c, (len(programs), c.shape[1])).copy()

    def solve(self, c: ArrayLike) -> Floats:
        """`optima` for a user's c, which must have them."""
        programs, gains = self.with_objectives(c)
        x = programs.optima(gains)
        if (unbounded := np.isnan(x[:, 0])).any():
            raise InputError(
                f"The program of {programs.names.place(*first(unbounded))} is unbounded under this "
                "objective: it improves without limit. Add a bound or a constraint."
            )
        return x

    def solver(self) -> Callable[[int, Floats], Floats]:
        """`solve` as a function of t and one c, for objectives that are known only in turn."""
        return lambda t, c: (self if len(self) == 1 else self.take(np.array([t]))).solve(c)[0]


def sign_of(sense: str) -> float:
    """What turns an objective in this sense into one to maximise, and back."""
    if sense not in ("max", "min"):
        raise InputError(f"sense must be 'max' or 'min', not {sense!r}.")
    return 1.0 if sense == "max" else -1.0
