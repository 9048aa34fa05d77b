"""Section 5.3: split one question about many items into questions about a few at a time."""

import math

import numpy as np

from siolib.base.arrays import whole_number
from siolib.base.errors import InputError
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs


def in_blocks(programs: LinearPrograms, n: int) -> LinearPrograms:
    """Turn programs over k items into programs over n, which offer each block of k in turn.

    Parameters
    ----------
    programs : LinearPrograms
        Over k items, and at least one for each block.
    n : int
        The number of items in all. The last block wraps around when k does not divide n.

    Returns
    -------
    LinearPrograms
        Each holds the items outside its block at zero.

    Examples
    --------
    >>> import siolib as sio
    >>> sio.paper.in_blocks(sio.paper.design("i", 2, 2, seed=0), 4).upper
    array([[1., 1., 0., 0.],
           [0., 0., 1., 1.]])
    """
    T, k = checked_programs(programs).problem.varies.shape
    blocks = math.ceil(whole_number(n, "n", max(k, 2)) / k)
    if k < 2 or blocks > T:
        raise InputError(f"It takes {blocks} programs or more, each over two items or more.")
    columns = (np.arange(T)[:, None] % blocks * k + np.arange(k)) % n
    spread = np.eye(n)[columns]  # (T, k, n) takes a block's items to their places
    lower, upper = np.zeros((2, T, n))
    np.put_along_axis(lower, columns, programs.lower, axis=1)
    np.put_along_axis(upper, columns, programs.upper, axis=1)
    rows = programs.A_ub @ spread, programs.b_ub, programs.A_eq @ spread, programs.b_eq
    return LinearPrograms(*rows, bounds=(lower, upper), sense=programs.sense)
