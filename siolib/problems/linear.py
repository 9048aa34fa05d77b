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
from siolib.problems.integer import with_integrality
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import Programs
from siolib.problems.vertices import BUDGET_HINT
from siolib.solvers.matrices import Constraints, Matrix, as_matrix, is_shared, once


class LinearPrograms(Programs):
    """T programs: optimise c·x subject to A_ub x <= b_ub, A_eq x = b_eq and lower <= x <= upper.

    When every part is shared there is one program, which serves any number of decisions.

    Parameters
    ----------
    A_ub, A_eq : array_like of shape (m, n) or (T, m, n), optional
        The rows. A matrix of shape (m, n) is shared by all programs, may be from `scipy.sparse`,
        and is stored once.
    b_ub, b_eq : array_like of shape (m,) or (T, m), optional
        Their right-hand sides. An infinite `b_ub` switches its row off.
    bounds : tuple
        The pair (lower, upper), each None, a scalar, (n,) or (T, n).
    sense : {"max", "min"}
        Every objective is in this sense: costs when it is "min".
    integrality : array_like, optional
        1 for an item that comes in whole numbers, and otherwise 0: a scalar, (n,) or (T, n).

    Attributes
    ----------
    A_ub, b_ub, A_eq, b_eq, lower, upper, integrality : ndarray
        These always have the leading axis T, and are dense and read-only.

    Notes
    -----
    The names are those of `scipy.optimize.linprog`. Its list of bound pairs is refused, because for
    two items it reads both ways. A two-dimensional `A_ub` is always m rows that every decision must
    meet, so use `budget` for one row of prices per decision.

    A matrix that differs between decisions is held dense. A large shared one is kept sparse if at
    most a fifth of its entries are not zero, but fits and forecasts write out one dense copy. A
    cone can take n² numbers and n³ time, so a network with thousands of arcs can be solved and
    checked, while a posterior suits a few hundred.

    An integer program is solved from a list if all decisions share it and it has at most 2,000
    feasible points, by a compiled branch and bound if bounds or resources limit its items, and
    otherwise by HiGHS. A row whose coefficients are a billion times apart is refused, since HiGHS
    would drop the small ones. In a switch x <= M z, lower M to the most that x can be.

    Examples
    --------
    Two generators, each with a capacity of 5, meet two days' demands at the least cost.

    >>> import siolib as sio
    >>> days = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[[3], [8]], bounds=(0, 5), sense="min")
    >>> days.solve([20, 30]).tolist()
    [[3.0, 0.0], [5.0, 3.0]]
    """

    problem: Polyhedra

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
        bounds = (0, None) if bounds is None else bounds
        stored = checked_constraints(A_ub, b_ub, A_eq, b_eq, bounds)
        parts = stored._asdict().items()
        count = _common_size({k: len(part) for k, part in parts if not issparse(part)}, "decisions")
        n = _common_size({k: part.shape[-1] for k, part in parts if k[0] != "b"}, "items")
        lower, upper = bounds
        names = Names(labels=_common_labels(A_ub=A_ub, A_eq=A_eq, lower=lower, upper=upper))
        problem = Polyhedra(count, n, sense, names, stored)
        problem.require_room(count, n)
        _check_values(stored)
        super().__init__(problem if integrality is None else with_integrality(problem, integrality))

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

        Parameters
        ----------
        prices : array_like of shape (T, n) or (n,)
            A DataFrame's columns label the items.
        budgets : array_like of shape (T,), or float
            What each decision may spend.
        upper : array_like, optional
            The most of each item: a scalar, (n,) or (T, n). An item with 0 is not on offer.
        integrality : array_like, optional
            1 for an item that comes in whole numbers, and otherwise 0.

        Returns
        -------
        LinearPrograms

        Examples
        --------
        >>> import siolib as sio
        >>> shop = sio.LinearPrograms.budget([[1, 2], [4, 2]], 2, upper=1)
        >>> shop.solve([1, 1]).tolist()
        [[1.0, 0.5], [0.0, 1.0]]
        """
        labels = _common_labels(prices=prices, upper=upper, integrality=integrality)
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
        _common_size({"prices": len(prices), "budgets": len(budgets)}, "decisions")
        rows = prices[:, None], budgets[:, None]
        problem = cls(*rows, bounds=(0, upper), integrality=integrality).problem
        named = problem.with_names(labels=labels, index=index, inequalities=(Row("budget"),))
        return cls._of(named)

    @property
    def A_ub(self) -> Floats:
        """(T, m, n) The inequality rows."""
        return self.problem.dense.A_ub

    @property
    def b_ub(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self.problem.compact.b_ub

    @property
    def A_eq(self) -> Floats:
        """(T, m, n) The equality rows, with an m of their own."""
        return self.problem.dense.A_eq

    @property
    def b_eq(self) -> Floats:
        """(T, m) Their right-hand sides."""
        return self.problem.compact.b_eq

    @property
    def lower(self) -> Floats:
        """(T, n) -inf where there is no bound."""
        return self.problem.compact.lower

    @property
    def upper(self) -> Floats:
        """(T, n) inf where there is no bound."""
        return self.problem.compact.upper

    @property
    def integrality(self) -> Bools:
        """(T, n) Which items come in whole numbers."""
        return self.problem.integrality


def _common_labels(**parts: Any) -> tuple[str, ...] | None:
    labelled = {name: item_labels(part) for name, part in parts.items()}
    require_one_order(labelled, warns=True)
    return next(filter(None, labelled.values()), None)


def checked_constraints(A_ub: Any, b_ub: Any, A_eq: Any, b_eq: Any, bounds: Any) -> Constraints:
    """Private copies of the right shapes, as `Polyhedra` stores them."""
    rows = *_checked_rows(A_ub, b_ub, "ub"), *_checked_rows(A_eq, b_eq, "eq")
    return Constraints(*rows, *_checked_bounds(bounds))


def _checked_rows(A: Any, b: Any, kind: str) -> tuple[Matrix, Floats]:
    if A is None and b is None:
        return np.empty((1, 0, 1)), np.empty((1, 0))
    if A is None or b is None:
        raise InputError(f"A_{kind} and b_{kind} go together; one of them is missing.")
    row_labels(**{f"A_{kind}": A, f"b_{kind}": b.columns if isinstance(b, pd.DataFrame) else b})
    b = np.atleast_1d(as_floats(b, f"b_{kind}"))
    if isinstance(A, np.ndarray) and (A.ndim, b.ndim) == (3, 2) and len(A) == len(b):
        A = once(A)  # another's attribute may be a view of one matrix
    A = as_matrix(A, f"A_{kind}")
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


def _checked_bounds(bounds: Any) -> tuple[Floats, Floats]:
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
        each = ", ".join(f"{name} has {size}" for name, size in given.items())
        raise InputError(f"The parts disagree on the number of {what}: {each}.")
    return max(given.values(), default=1)


def _check_values(parts: Constraints) -> None:
    harmless = {"b_ub": np.inf, "upper": np.inf, "lower": -np.inf}
    places = {"A": "row {}, item {}", "b": "row {}"}
    for name, part in parts._asdict().items():
        values = part.data if issparse(part) else part
        bad = ~np.isfinite(values) & (values != harmless.get(name, 0.0))
        if bad.any():
            t, *index = first(bad)
            if issparse(part):
                index = [axis[t] for axis in part.tocoo().coords]
            who = "every decision" if is_shared(part) else f"decision {t}"
            place = places.get(name[0], "item {}").format(*index)
            raise InputError(f"{name} is {values[bad][0]} for {who}, {place}.")
    if (crossed := parts.lower > parts.upper).any():
        t, i = first(crossed)
        raise InputError(
            f"The program of decision {t} is infeasible: "
            f"the lower bound of item {i} exceeds its upper bound."
        )
