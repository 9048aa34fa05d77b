"""The forward problems: T linear programs over the same n items."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from siolib import limits
from siolib.arrays import Bools, Floats, Rows, as_floats, first, read_only, row_numbers, unit
from siolib.covariates import Covariates
from siolib.errors import InputError
from siolib.matrices import Matrix, as_matrix, blocks, dense, is_shared, once
from siolib.names import Names, counted, distinct_names, item_labels, numbered, require_one_order
from siolib.simplex import solve_from_the_floor
from siolib.solvers import Constraints, Highs, infeasible, is_knapsack, solve_knapsacks

MOST_ROWS_DESCRIBED = 6
BUDGET_HINT = (
    "If each row of A_ub holds one decision's prices, use LinearPrograms.budget(prices, budgets)."
)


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
            *_constraint_rows(A_ub, b_ub, "ub"),
            *_constraint_rows(A_eq, b_eq, "eq"),
            *_bounds((0, None) if bounds is None else bounds),
        )
        self._dense: dict[str, Floats] = {}  # sparse matrices, if their dense form is wanted
        parts = self._stored._asdict()
        counts = {name: len(part) for name, part in parts.items() if not issparse(part)}
        widths = {name: part.shape[-1] for name, part in parts.items() if name[0] != "b"}
        self._count = _common_size(counts, "decisions")
        self._width = _common_size(widths, "items")  # 1 until an x or a c says how many
        self._require_room(self._count, self._width)
        _check_values(self._stored)
        lower, upper = (0, None) if bounds is None else bounds
        self._names = Names(labels=_labels(A_ub=A_ub, A_eq=A_eq, lower=lower, upper=upper))
        self._covariates: Covariates | None = None  # those that `read_programs` found
        self._groups: NDArray[Any] | None = None  # (T,) likewise

    @classmethod
    def budget(
        cls, prices: ArrayLike, budgets: ArrayLike, upper: ArrayLike | None = None
    ) -> "LinearPrograms":
        """Maximise c·x subject to prices·x <= budget and 0 <= x <= upper.

        `prices` is (T, n) or (n,), and `budgets` is (T,) or a scalar.
        """
        labels = _labels(prices=prices, upper=upper)
        prices, budgets = as_floats(prices, "prices"), as_floats(budgets, "budgets")
        if prices.ndim not in (1, 2) or budgets.ndim > 1:
            raise InputError(
                "prices must be (T, n) or (n,), and budgets (T,) or a scalar; "
                f"they are {prices.shape} and {budgets.shape}."
            )
        prices, budgets = np.atleast_2d(prices), np.atleast_1d(budgets)
        _common_size({"prices": len(prices), "budgets": len(budgets)}, "decisions")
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
        return self._sense

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return list(self._names.items or numbered("x", self._width))

    @property
    def A_ub(self) -> Floats:
        return self._all.A_ub

    @property
    def b_ub(self) -> Floats:
        return self._compact.b_ub

    @property
    def A_eq(self) -> Floats:
        return self._all.A_eq

    @property
    def b_eq(self) -> Floats:
        return self._compact.b_eq

    @property
    def lower(self) -> Floats:
        return self._compact.lower

    @property
    def upper(self) -> Floats:
        return self._compact.upper

    @property
    def _row_count(self) -> int:
        return self._stored.b_ub.shape[1] + self._stored.b_eq.shape[1]

    @property
    def _is_sparse(self) -> bool:
        return any(map(issparse, self._stored))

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


def sign_of(sense: str) -> float:
    """What turns an objective in this sense into one to maximise, and back."""
    if sense not in ("max", "min"):
        raise InputError(f"sense must be 'max' or 'min', not {sense!r}.")
    return 1.0 if sense == "max" else -1.0


def _labels(**parts: Any) -> tuple[str, ...] | None:
    labelled = {name: item_labels(part) for name, part in parts.items()}
    require_one_order(labelled)
    return next(filter(None, labelled.values()), None)


def _constraint_rows(A: ArrayLike | None, b: ArrayLike | None, kind: str) -> tuple[Matrix, Floats]:
    if A is None and b is None:
        return np.empty((1, 0, 1)), np.empty((1, 0))
    if A is None or b is None:
        raise InputError(f"A_{kind} and b_{kind} go together; one of them is missing.")
    b = np.atleast_1d(as_floats(b, f"b_{kind}"))
    if isinstance(A, np.ndarray) and (A.ndim, b.ndim) == (3, 2) and len(A) == len(b):
        A = once(A) if len(A) > 1 else A  # another's attribute may be a view of one matrix
    return _checked_rows(as_matrix(A, f"A_{kind}"), b, kind)


def _checked_rows(A: Matrix, b: Floats, kind: str) -> tuple[Matrix, Floats]:
    if A.ndim not in (2, 3) or b.ndim > 2 or A.shape[-2] != b.shape[-1]:
        raise InputError(
            f"A_{kind} must be (m, n) or (T, m, n), and b_{kind} (m,) or (T, m); they are "
            f"{A.shape} and {b.shape}." + (f" {BUDGET_HINT}" if kind == "ub" else "")
        )
    if A.shape[-1] < 2:
        raise InputError(
            f"A_{kind} has {counted(A.shape[-1], 'item')}; a trade-off takes two or more."
        )
    A = A if issparse(A) else read_only(A if A.ndim == 3 else A[None])
    return A, read_only(np.atleast_2d(b))


def _bounds(bounds: Any) -> tuple[Floats, Floats]:
    def is_pair(side: Any) -> bool:
        return isinstance(side, tuple | list | np.ndarray) and np.shape(side) == (2,)

    try:
        # Two pairs read equally well as (lower, upper) and as one pair per item.
        readable = len(bounds) == 2 and not (
            all(map(is_pair, bounds))
            and (not isinstance(bounds, tuple) or all(isinstance(s, tuple) for s in bounds))
        )
    except (TypeError, ValueError):
        readable = False
    if not readable:
        raise InputError(
            "bounds must be the tuple (lower, upper), each None, a number or an array. scipy's "
            "list of pairs is refused, since it is ambiguous for two items: write "
            "[(0, 1), (0, 2)] as bounds=([0, 0], [1, 2])."
        )
    sides = []
    for side, name, absent in zip(bounds, ("lower", "upper"), (-np.inf, np.inf), strict=True):
        values = as_floats(side, f"The {name} bound")
        if values.ndim > 2:
            raise InputError(f"The {name} bound must be a scalar, (n,) or (T, n).")
        if np.isnan(values).any():
            values[np.equal(np.array(side, dtype=object), np.array(None))] = absent
        sides.append(read_only(np.atleast_2d(values)))
    return sides[0], sides[1]


def _common_size(sizes: dict[str, int], what: str) -> int:
    """The one size that all parts have, where 1 fits any."""
    given = {name: size for name, size in sizes.items() if size != 1}
    if 0 in given.values():
        raise InputError(f"There are no {what}: {min(given, key=given.__getitem__)} is empty.")
    if len(set(given.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in given.items())
        raise InputError(f"The parts disagree on the number of {what}: {found}.")
    return max(given.values(), default=1)


def _check_values(parts: Constraints) -> None:
    harmless = {"b_ub": np.inf, "upper": np.inf, "lower": -np.inf}
    axes = {"A": ("row", "item"), "b": ("row",)}
    for name, part in parts._asdict().items():
        if issparse(part):
            if (bad := ~np.isfinite(part.data)).any():
                entries, k = part.tocoo(), bad.argmax()
                entry = f"every decision, row {entries.row[k]}, item {entries.col[k]}"
                raise InputError(f"{name} is {entries.data[k]} for {entry}.")
            continue
        bad = ~np.isfinite(part) & (part != harmless.get(name, 0.0))
        if bad.any():
            t, *rest = first(bad)
            where = [f"decision {t}" if len(part) > 1 else "every decision"]
            where += [f"{a} {i}" for a, i in zip(axes.get(name[0], ("item",)), rest, strict=True)]
            raise InputError(f"{name} is {part[first(bad)]} for {', '.join(where)}.")
    if (crossed := parts.lower > parts.upper).any():
        t, i = first(crossed)
        raise InputError(
            f"The program of decision {t} is infeasible: "
            f"the lower bound of item {i} exceeds its upper bound."
        )
