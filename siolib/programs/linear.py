"""The forward problems: T linear programs over the same n items."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Rows, as_floats, first, read_only, row_numbers, unit
from siolib.base.errors import InputError
from siolib.base.names import Names, counted, distinct_names, item_labels, numbered
from siolib.programs.arguments import (
    check_values,
    checked_bounds,
    common_labels,
    common_size,
    constraint_rows,
)
from siolib.programs.problems import Covariates
from siolib.solvers.highs import Constraints, Highs, infeasible, is_knapsack, solve_knapsacks
from siolib.solvers.matrices import blocks, dense, is_shared
from siolib.solvers.simplex import solve_from_the_floor

MOST_ROWS_DESCRIBED = 6


class LinearPrograms:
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
        self._sense, self._sign = sense, sign_of(sense)
        # A shared part is stored once, with a leading axis of length one.
        self._stored = Constraints(
            *constraint_rows(A_ub, b_ub, "ub"),
            *constraint_rows(A_eq, b_eq, "eq"),
            *checked_bounds((0, None) if bounds is None else bounds),
        )
        self._dense: dict[str, Floats] = {}  # sparse matrices, if their dense form is wanted
        parts = self._stored._asdict()
        counts = {name: len(part) for name, part in parts.items() if not issparse(part)}
        widths = {name: part.shape[-1] for name, part in parts.items() if name[0] != "b"}
        self._count = common_size(counts, "decisions")
        self._width = common_size(widths, "items")  # 1 until an x or a c says how many
        self._require_room(self._count, self._width)
        check_values(self._stored)
        lower, upper = (0, None) if bounds is None else bounds
        self._names = Names(labels=common_labels(A_ub=A_ub, A_eq=A_eq, lower=lower, upper=upper))
        self._covariates: Covariates | None = None  # those that `read_programs` found
        self._groups: NDArray[Any] | None = None  # (T,) likewise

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
        return programs._named(Names(labels=labels, inequalities=("the budget",)))

    def solve(self, c: ArrayLike) -> Floats:
        """An optimal vertex of each program, (T, n), for objectives c of shape (n,) or (T, n)."""
        programs, gains = self._with_objectives(c)
        place, constraints, x = programs._names.place, programs._compact, np.empty(gains.shape)
        if is_knapsack(constraints):
            for part in blocks(len(x), programs._width):
                x[part], feasible = solve_knapsacks(constraints.take(part), gains[part])
                if not feasible.all():
                    raise infeasible(place(part.start + first(~feasible)[0]))
            return x
        if not programs._is_sparse and (
            (easy := solve_from_the_floor(constraints, unit(gains))) is not None
        ):
            return easy
        highs = Highs()
        for t, gain in enumerate(gains):
            highs.load(constraints.take(t), place(t))
            if (vertex := highs.solve(gain)) is None:
                raise InputError(
                    f"The program of {place(t)} is unbounded under this objective: "
                    "it improves without limit. Add a bound or a constraint."
                )
            x[t] = vertex
        return x

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: Rows) -> "LinearPrograms":
        index = row_numbers(rows, len(self))
        chosen = self._named(self._names.take(index))
        parts = (p if issparse(p) or len(p) == 1 else p[index] for p in self._stored)
        chosen._stored = Constraints(*parts)
        chosen._count = len(index)
        chosen._covariates = self._covariates and self._covariates.take(index)
        chosen._groups = None if self._groups is None else read_only(self._groups[index])
        return chosen

    def __repr__(self) -> str:
        return f"<LinearPrograms: {counted(len(self), 'program')}; {self._describe()}>"

    @property
    def sense(self) -> str:
        """Either "max" or "min"."""
        return self._sense

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return list(self._names.items or numbered("x", self._width))

    @property
    def A_ub(self) -> Floats:
        """(T, m, n) The inequality rows."""
        return self._all.A_ub

    @property
    def b_ub(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self._compact.b_ub

    @property
    def A_eq(self) -> Floats:
        """(T, m, n) The equality rows, with an m of their own."""
        return self._all.A_eq

    @property
    def b_eq(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self._compact.b_eq

    @property
    def lower(self) -> Floats:
        """(T, n) -inf where there is no bound."""
        return self._compact.lower

    @property
    def upper(self) -> Floats:
        """(T, n) inf where there is no bound."""
        return self._compact.upper

    @property
    def _row_count(self) -> int:
        return self._stored.b_ub.shape[1] + self._stored.b_eq.shape[1]

    @property
    def _is_sparse(self) -> bool:
        return any(map(issparse, self._stored))

    @property
    def _offered(self) -> Bools:
        """(T, n) An item with both bounds at 0 is not on offer."""
        return (self.lower != 0) | (self.upper != 0)

    @property
    def _varies(self) -> Bools:
        """(T, n) Items that are on offer, and not fixed."""
        return self.lower < self.upper

    @property
    def _parts(self) -> Constraints:
        """The stored parts, all dense. A sparse matrix is written out once, for all selections."""
        if not self._is_sparse:
            return self._stored
        sparse = {name: A for name, A in self._stored._asdict().items() if issparse(A)}
        for name in sparse.keys() - self._dense.keys():
            self._dense[name] = dense(sparse[name])[None]
        return self._stored._replace(**{name: self._dense[name] for name in sparse})

    @_parts.setter
    def _parts(self, parts: Constraints) -> None:
        changed = {k: new for k, new in parts._asdict().items() if new is not self._dense.get(k)}
        self._stored = self._stored._replace(**changed)

    @property
    def _all(self) -> Constraints:
        """Read-only dense views of every part, with shared parts repeated T times."""
        return self._repeated(self._parts)

    @property
    def _compact(self) -> Constraints:
        """`_all`, but a sparse matrix stays as it is."""
        return self._repeated(self._stored)

    def _repeated(self, parts: Constraints) -> Constraints:
        T, n, m, e = self._count, self._width, parts.b_ub.shape[1], parts.b_eq.shape[1]
        pairs = zip(parts, [(T, m, n), (T, m), (T, e, n), (T, e), (T, n), (T, n)], strict=True)
        return Constraints(*(p if issparse(p) else np.broadcast_to(p, shape) for p, shape in pairs))

    def _require_room(self, count: int, width: int, features: int = 0) -> None:
        shared = sum(A.shape[-2] for A in (self._stored.A_ub, self._stored.A_eq) if is_shared(A))
        limits.require_room(count, width, self._row_count - shared + features, shared=shared)

    def _one(self, t: int) -> Constraints:
        A_ub, b_ub, A_eq, b_eq, lower, upper = (p[t if len(p) > 1 else 0] for p in self._parts)
        n = self._width
        lower, upper = np.full(n, lower), np.full(n, upper)
        return Constraints(A_ub.reshape(-1, n), b_ub, A_eq.reshape(-1, n), b_eq, lower, upper)

    def _named(self, names: Names) -> "LinearPrograms":
        renamed = copy(self)
        renamed._names = names
        return renamed

    def _with_items(self, items: Any) -> "LinearPrograms":
        names = distinct_names(items, self._width, "items")
        return self._named(replace(self._names, items=names))

    def _sized(self, count: int, width: int, what: str) -> "LinearPrograms":
        """These programs for `count` decisions over `width` items, as the array `what` has."""
        if width < 2:
            raise InputError(
                f"{what} has {counted(width, 'item')}. Decisions reveal how items trade off "
                "against each other, which takes two or more."
            )
        if self._width not in (1, width):
            raise InputError(f"{what} has {width} items, but the programs have {self._width}.")
        if len(self) not in (1, count):
            raise InputError(
                f"{what} has {counted(count, 'row')}, but there are {len(self)} programs."
            )
        self._require_room(count, width)
        sized = copy(self) if len(self) == count else self[np.zeros(count, dtype=int)]
        sized._width = width
        return sized

    def _with_objectives(self, c: ArrayLike) -> tuple["LinearPrograms", Floats]:
        """These programs sized to c, and one objective to maximise for each."""
        labels, ours = item_labels(c), self._names.items or self._names.labels
        c = as_floats(c, "c")
        if labels and ours and set(labels) == set(ours):
            c = c[..., [labels.index(item) for item in ours]]
        if c.ndim not in (1, 2):
            raise InputError(f"c must be (n,) or (T, n), not {c.shape}.")
        c = np.atleast_2d(c)
        programs = self._sized(len(self) if len(c) == 1 else len(c), c.shape[1], "c")
        if not np.isfinite(c).all():
            t, i = first(~np.isfinite(c))
            raise InputError(f"c is {c[t, i]} for {programs._names.place(t, i)}.")
        return programs, np.broadcast_to(self._sign * c, (len(programs), c.shape[1])).copy()

    def _describe(self) -> str:
        """The program in words."""
        parts, names = self._stored, self._names
        rows = []
        for given, count, kind in (
            (names.inequalities, parts.b_ub.shape[1], "inequality row"),
            (names.equalities, parts.b_eq.shape[1], "equality row"),
        ):
            named = given if count <= MOST_ROWS_DESCRIBED else None
            rows += list(named or ([counted(count, kind)] if count else []))
        offered = (parts.lower != 0) | (parts.upper != 0)
        lower, upper = (
            np.unique(np.broadcast_to(bound, offered.shape)[offered])
            for bound in (parts.lower, parts.upper)
        )
        if len(lower) != 1 or len(upper) != 1:
            rows.append("each item's own bounds")
        elif np.isfinite(upper[0]):
            rows.append(f"{lower[0]:g} <= x <= {upper[0]:g}")
        else:
            rows.append(f"x >= {lower[0]:g}" if np.isfinite(lower[0]) else "no bounds on x")
        return f"{self._sense}imise c·x subject to {' and '.join(rows)}"


def require_programs(programs: LinearPrograms) -> None:
    if not isinstance(programs, LinearPrograms):
        raise InputError(f"programs must be LinearPrograms, not {type(programs).__name__}.")


def sign_of(sense: str) -> float:
    """What turns an objective in this sense into one to maximise, and back."""
    if sense not in ("max", "min"):
        raise InputError(f"sense must be 'max' or 'min', not {sense!r}.")
    return 1.0 if sense == "max" else -1.0
