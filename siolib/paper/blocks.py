"""Section 5.3: split one question about many items into questions about a few at a time."""

import numpy as np

from siolib.base.arrays import whole_number
from siolib.base.errors import InputError
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs


def in_blocks(programs: LinearPrograms, n: int) -> LinearPrograms:
    """Programs over k items as programs over n, which offer each block of k items in turn.

    The last block wraps around when k does not divide n.
    """
    T, k = checked_programs(programs).problem.varies.shape
    blocks = -(-whole_number(n, "n", max(k, 2)) // k)
    if k < 2 or blocks > T:
        raise InputError(f"It takes {blocks} programs or more, each over two items or more.")
    columns = (np.arange(T)[:, None] % blocks * k + np.arange(k)) % n
    spread = np.eye(n)[columns]
    lower, upper = np.zeros((2, T, n))
    np.put_along_axis(lower, columns, programs.lower, axis=1)
    np.put_along_axis(upper, columns, programs.upper, axis=1)
    rows = programs.A_ub @ spread, programs.b_ub, programs.A_eq @ spread, programs.b_eq
    return LinearPrograms(*rows, bounds=(lower, upper), sense=programs.sense)
