"""From a user's matrices, right-hand sides and bounds to the checked parts of a program."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from siolib.base.arrays import Floats, as_floats, first, read_only
from siolib.base.errors import InputError
from siolib.base.names import counted, item_labels, require_one_order
from siolib.solvers.matrices import Constraints, Matrix, as_matrix, once

BUDGET_HINT = (
    "If each row of A_ub holds one decision's prices, use LinearPrograms.budget(prices, budgets)."
)


def common_labels(**parts: Any) -> tuple[str, ...] | None:
    labelled = {name: item_labels(part) for name, part in parts.items()}
    require_one_order(labelled)
    return next(filter(None, labelled.values()), None)


def constraint_rows(A: ArrayLike | None, b: ArrayLike | None, kind: str) -> tuple[Matrix, Floats]:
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
