"""Programs as users hold them: T linear programs over the same n items."""

from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from siolib.base.arrays import Floats, Rows, as_floats, row_numbers
from siolib.base.errors import InputError
from siolib.base.names import Names, Row, counted
from siolib.programs.arguments import (
    check_values,
    checked_bounds,
    common_labels,
    common_size,
    constraint_rows,
)
from siolib.programs.forward import sign_of
from siolib.programs.polyhedra import Polyhedra, linear
from siolib.programs.problems import Problems
from siolib.solvers.matrices import Constraints


class Programs:
    """T forward problems of any kind, with the covariates and groups that their table gave."""

    _problems: Problems

    def solve(self, c: ArrayLike) -> Floats:
        """An optimal vertex of each program, (T, n), for objectives c of shape (n,) or (T, n)."""
        return self._problems.programs.solve(c)

    def __len__(self) -> int:
        return len(self._problems)

    def __getitem__(self, rows: Rows) -> Self:
        return as_programs(self._problems.take(row_numbers(rows, len(self))), type(self))

    def __repr__(self) -> str:
        about = self._problems.programs.describe()
        return f"<{type(self).__name__}: {counted(len(self), 'program')}; {about}>"

    @property
    def sense(self) -> str:
        """Either "max" or "min"."""
        return self._problems.programs.sense

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return self._problems.programs.items


class LinearPrograms(Programs):
    """T programs: optimise c·x subject to A_ub x <= b_ub, A_eq x = b_eq and lower <= x <= upper.

    Args:
        A_ub, A_eq: (m, n) when shared by all programs, or (T, m, n). A shared matrix may be
            from scipy.sparse, and is stored once.
        b_ub, b_eq: (m,) or (T, m). An infinite b_ub switches its row off.
        bounds: The tuple (lower, upper), each None, a scalar, (n,) or (T, n).
        sense: "max" or "min". Every objective is in this sense: costs when it is "min".

    When every part is shared there is one program, which serves any number of decisions.
    The attributes of the same names, and `lower` and `upper`, always have the leading axis T,
    and are dense.
    """

    def __init__(
        self,
        A_ub: ArrayLike | None = None,
        b_ub: ArrayLike | None = None,
        A_eq: ArrayLike | None = None,
        b_eq: ArrayLike | None = None,
        *,
        bounds: tuple[ArrayLike | None, ArrayLike | None] | None = (0, None),
        sense: str = "max",
    ) -> None:
        sign_of(sense)
        stored = Constraints(
            *constraint_rows(A_ub, b_ub, "ub"),
            *constraint_rows(A_eq, b_eq, "eq"),
            *checked_bounds((0, None) if bounds is None else bounds),
        )
        parts = stored._asdict()
        counts = {name: len(part) for name, part in parts.items() if not issparse(part)}
        widths = {name: part.shape[-1] for name, part in parts.items() if name[0] != "b"}
        count, n = common_size(counts, "decisions"), common_size(widths, "items")
        lower, upper = (0, None) if bounds is None else bounds
        names = Names(labels=common_labels(A_ub=A_ub, A_eq=A_eq, lower=lower, upper=upper))
        polyhedra = Polyhedra(count, n, sense, names, stored)
        polyhedra.require_room(count, n)
        check_values(stored)
        self._problems = Problems.of(polyhedra)

    @classmethod
    def budget(
        cls, prices: ArrayLike, budgets: ArrayLike, upper: ArrayLike | None = None
    ) -> "LinearPrograms":
        """Maximise c·x subject to prices·x <= budget and 0 <= x <= upper.

        `prices` is (T, n) or (n,), and `budgets` is (T,) or a scalar.
        """
        labels = common_labels(prices=prices, upper=upper)
        prices, budgets = as_floats(prices, "prices"), as_floats(budgets, "budgets")
        if prices.ndim not in (1, 2) or budgets.ndim > 1:
            raise InputError(
                "prices must be (T, n) or (n,), and budgets (T,) or a scalar; "
                f"they are {prices.shape} and {budgets.shape}."
            )
        prices, budgets = np.atleast_2d(prices), np.atleast_1d(budgets)
        common_size({"prices": len(prices), "budgets": len(budgets)}, "decisions")
        programs = cls(prices[:, None, :], budgets[:, None], bounds=(0, upper))
        named = programs._polyhedra.with_names(labels=labels, inequalities=(Row("budget"),))
        return as_programs(Problems.of(named), cls)

    @property
    def A_ub(self) -> Floats:
        """(T, m, n) The inequality rows."""
        return self._polyhedra.dense.A_ub

    @property
    def b_ub(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self._polyhedra.compact.b_ub

    @property
    def A_eq(self) -> Floats:
        """(T, m, n) The equality rows, with an m of their own."""
        return self._polyhedra.dense.A_eq

    @property
    def b_eq(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self._polyhedra.compact.b_eq

    @property
    def lower(self) -> Floats:
        """(T, n) -inf where there is no bound."""
        return self._polyhedra.compact.lower

    @property
    def upper(self) -> Floats:
        """(T, n) inf where there is no bound."""
        return self._polyhedra.compact.upper

    @property
    def _polyhedra(self) -> Polyhedra:
        return linear(self._problems.programs)


Kind = TypeVar("Kind", bound=Programs)


def problems_of(programs: Programs) -> Problems:
    """What a user's programs hold."""
    if not isinstance(programs, Programs):
        raise InputError(f"programs must be LinearPrograms, not {type(programs).__name__}.")
    return programs._problems


def as_programs(problems: Problems, kind: type[Kind]) -> Kind:
    """The other way: problems for a user to hold."""
    programs = object.__new__(kind)
    programs._problems = problems
    return programs
