"""Programs as users hold them, checked from their matrices, right-hand sides and bounds."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from siolib.base.arrays import Bools, Floats, as_floats, first, read_only
from siolib.base.errors import InputError
from siolib.base.names import Names, Row, counted, item_labels, require_one_order, row_labels
from siolib.problems.forward import sign_of
from siolib.problems.polyhedra import Polyhedra, linear
from siolib.problems.programs import Programs
from siolib.problems.vertices import BUDGET_HINT
from siolib.solvers.matrices import Constraints, Matrix, as_matrix, once


class LinearPrograms(Programs):
    """T programs: optimise c·x subject to A_ub x <= b_ub, A_eq x = b_eq and lower <= x <= upper.

    Args:
        A_ub, A_eq: (m, n) when shared by all programs, or (T, m, n). A shared matrix may be
            from scipy.sparse, and is stored once.
        b_ub, b_eq: (m,) or (T, m). An infinite b_ub switches its row off.
        bounds: The tuple (lower, upper), each None, a scalar, (n,) or (T, n).
        sense: "max" or "min". Every objective is in this sense: costs when it is "min".
        integrality: 1 for an item that comes in whole numbers, and otherwise 0: a scalar, (n,) or
            (T, n).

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
        integrality: ArrayLike | None = None,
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
        if integrality is not None:
            from siolib.problems.integer import with_integrality

            polyhedra = with_integrality(polyhedra, integrality)
        super().__init__(polyhedra)

    @classmethod
    def budget(
        cls,
        prices: ArrayLike,
        budgets: ArrayLike,
        upper: ArrayLike | None = None,
        *,
        integrality: ArrayLike | None = None,
    ) -> "LinearPrograms":
        """Maximise c·x subject to prices·x <= budget and 0 <= x <= upper.

        `prices` is (T, n) or (n,), and `budgets` is (T,) or a scalar.
        """
        labels = common_labels(prices=prices, upper=upper, integrality=integrality)
        index = row_labels(
            prices=None if isinstance(prices, pd.Series) else prices, budgets=budgets
        )
        prices, budgets = as_floats(prices, "prices"), as_floats(budgets, "budgets")
        if prices.ndim not in (1, 2) or budgets.ndim > 1:
            raise InputError(
                "prices must be (T, n) or (n,), and budgets (T,) or a scalar; "
                f"they are {prices.shape} and {budgets.shape}."
            )
        prices, budgets = np.atleast_2d(prices), np.atleast_1d(budgets)
        common_size({"prices": len(prices), "budgets": len(budgets)}, "decisions")
        rows = prices[:, None, :], budgets[:, None]
        programs = cls(*rows, bounds=(0, upper), integrality=integrality)
        named = programs._polyhedra.with_names(
            labels=labels, index=index, inequalities=(Row("budget"),)
        )
        return cls._of(named)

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
    def integrality(self) -> Bools:
        """(T, n) Which items come in whole numbers."""
        return self._polyhedra.integrality

    @property
    def _polyhedra(self) -> Polyhedra:
        return linear(self.problem, or_integer=True)


def common_labels(**parts: Any) -> tuple[str, ...] | None:
    labelled = {name: item_labels(part) for name, part in parts.items()}
    require_one_order(labelled, warns=True)
    return next(filter(None, labelled.values()), None)


def constraint_rows(A: ArrayLike | None, b: ArrayLike | None, kind: str) -> tuple[Matrix, Floats]:
    if A is None and b is None:
        return np.empty((1, 0, 1)), np.empty((1, 0))
    if A is None or b is None:
        raise InputError(f"A_{kind} and b_{kind} go together; one of them is missing.")
    row_labels(**{f"A_{kind}": A, f"b_{kind}": b.columns if isinstance(b, pd.DataFrame) else b})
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


def checked_bounds(bounds: Any) -> tuple[Floats, Floats]:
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


def common_size(sizes: dict[str, int], what: str) -> int:
    """The one size that all parts have, where 1 fits any."""
    given = {name: size for name, size in sizes.items() if size != 1}
    if 0 in given.values():
        raise InputError(f"There are no {what}: {min(given, key=given.__getitem__)} is empty.")
    if len(set(given.values())) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in given.items())
        raise InputError(f"The parts disagree on the number of {what}: {found}.")
    return max(given.values(), default=1)


def check_values(parts: Constraints) -> None:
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
