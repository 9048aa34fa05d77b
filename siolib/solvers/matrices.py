"""Constraint matrices as they are stored, and work on them that never repeats a shared one.

A matrix is an array (m, n) or (T, m, n), perhaps a view that repeats one, or a CSR array (m, n).
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array, issparse

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Index, Ints, as_floats, read_only
from siolib.base.errors import InputError

Matrix = Any
SMALL = 5000  # entries; up to this many, scipy.sparse costs more than it saves
SCALING_ROUNDS = 30
SETTLED = 0.02  # the change in a log scale at which scaling stops
MOSTLY_ZERO = 0.2
BLOCK = 500_000  # numbers that are worked on at once


def as_matrix(value: Any, name: str) -> Matrix:
    """A private copy: sparse if it is one large matrix of mostly zeros, however it was given."""
    if not issparse(value) or value.ndim != 2 or not _is_thin(value.shape, value.nnz):
        A = as_floats(value, name)
        is_thin = A.ndim == 2 and _is_thin(A.shape, int(np.count_nonzero(A)))
        return csr_array(A) if is_thin else A
    limits.require_at_most(value.nnz + value.shape[0], limits.MOST_NUMBERS, name, "numbers")
    if value.dtype.kind == "c":
        raise InputError(f"{name} must be a rectangular array of numbers: it is complex")
    A = csr_array(value.astype(float), copy=True)
    A.sum_duplicates()
    A.eliminate_zeros()
    return A


def _is_thin(shape: tuple[int, ...], entries: int) -> bool:
    size = shape[0] * shape[1]
    return shape[0] > 1 and size > SMALL and entries <= MOSTLY_ZERO * size


def is_shared(A: Matrix) -> bool:
    """Do all programs have this same part? A dense one has their axis first."""
    return issparse(A) or len(A) == 1 or A.strides[0] == 0 or not A.size


def dense(A: Matrix) -> Floats:
    return read_only(as_floats(A, "The dense form of the constraints")) if issparse(A) else A


def once(A: Matrix) -> Matrix:
    """A shared matrix without its leading axis; any other as it is."""
    return A[0] if A.ndim == 3 and len(A) and is_shared(A) else A


def times(A: Matrix, x: Floats) -> Floats:
    """Each program's matrix times its x."""
    A = once(A)
    return (A @ x.T).T if A.ndim == 2 else np.einsum("tmn,tn->tm", A, x)


def combined(A: Matrix, weights: Floats) -> Floats:
    """Each program's rows, summed with its weights."""
    return times(A.T if issparse(A) else A.mT, weights)


def largest(A: Matrix) -> Floats:
    """The largest size of an entry in each row, or one where the row is zero."""
    size = abs(once(A)).max(axis=-1)
    size = size.toarray().ravel() if issparse(A) else size
    return size + (size == 0)


def lengths(A: Matrix) -> Floats:
    """The length of each row, or one where it is zero."""
    size = np.sqrt((once(A) ** 2).sum(axis=-1))
    return size + (size == 0)


def scaled(A: Matrix, rows: Floats | float = 1.0, columns: Floats | Bools | float = 1.0) -> Matrix:
    """A matrix, with its rows divided by `rows` and its columns multiplied by `columns`."""
    if not issparse(A):
        return A * columns / np.reshape(rows, (-1, 1))
    values = A.data * np.full(A.shape[1], columns)[A.indices]
    values /= np.full(A.shape[0], rows).repeat(np.diff(A.indptr))
    return csr_array((values, A.indices, A.indptr), A.shape)


def even_columns(A: Matrix) -> Floats:
    """Factors for the columns under which, once the rows are scaled too, entries are alike in size.

    Rows and columns are brought to a geometric mean of one, in turn.
    """
    row, column, values = scipy.sparse.find(A)
    n = A.shape[1]
    logs = np.log(abs(values))
    in_row = np.bincount(row).clip(1)
    in_column = np.bincount(column, minlength=n).clip(1)
    log_factors = np.zeros(n)
    for _ in range(SCALING_ROUNDS):
        entries = logs + log_factors[column]
        entries -= (np.bincount(row, entries) / in_row)[row]
        step = np.bincount(column, entries, n) / in_column
        log_factors -= step
        if abs(step).max() < SETTLED:
            break
    return np.exp(log_factors)


def stacked(*parts: Matrix) -> Matrix:
    """The rows of several matrices, one above the other."""
    if any(map(issparse, parts)):
        return scipy.sparse.vstack(list(map(csr_array, parts)), format="csr")
    return np.concatenate(parts, axis=-2)


def concatenated(parts: Sequence[Matrix], counts: list[int], filler: float = 0.0) -> Matrix:
    """One part of several batches of programs, which have these counts, for all of them.

    What all programs share is still stored once. Otherwise `filler` stands for missing rows.
    """
    head, *others = (part if issparse(part) else part[:1] for part in parts)
    if all(map(is_shared, parts)) and not any(
        other.shape != head.shape or (other != head).sum() for other in others
    ):
        return head
    shapes = [part.shape if issparse(part) else part.shape[1:] for part in parts]
    shape = sum(counts), *max(shapes)
    limits.require_at_most(math.prod(shape), limits.MOST_NUMBERS, "The join", "numbers")
    whole = np.full(shape, filler)
    batches = np.split(whole, np.cumsum(counts[:-1]))
    for batch, part, (rows, *_) in zip(batches, parts, shapes, strict=True):
        batch[:, :rows] = dense(part)
    return read_only(whole)


def rows_of(A: Matrix, decisions: Ints, rows: Ints) -> Floats:
    """(B, k, n): for B decisions, the k rows that `rows`, (B, k), gives for each."""
    if issparse(A):
        return A[rows.ravel()].toarray().reshape(*rows.shape, A.shape[1])
    return A[decisions[:, None], rows]


def blocks(count: int, each: int) -> Iterator[slice]:
    """Cut `count` things of `each` numbers into runs, so that temporary arrays stay small."""
    step = max(1, BLOCK // max(each, 1))
    return (slice(start, start + step) for start in range(0, count, step))


class Constraints(NamedTuple):
    """The feasible set of one program, or of many along a leading axis.

    The matrices are dense, except in `Polyhedra.compact`. A sparse one has no leading axis.
    """

    A_ub: Matrix
    b_ub: Floats
    A_eq: Matrix
    b_eq: Floats
    lower: Floats
    upper: Floats

    def rows(self) -> tuple[Matrix, Floats]:
        """Inequalities above equalities: the matrix and its right-hand side."""
        return stacked(self.A_ub, self.A_eq), np.concatenate([self.b_ub, self.b_eq], axis=-1)

    @property
    def row_count(self) -> int:
        return self.b_ub.shape[-1] + self.b_eq.shape[-1]

    @property
    def finite(self) -> Bools:
        """Which of the inequality rows, the lower bounds and the upper bounds limit anything."""
        return np.isfinite(np.concatenate([self.b_ub, self.lower, self.upper], axis=-1))

    def densified(self) -> "Constraints":
        return Constraints(*map(dense, self))

    def repeated(self, T: int, n: int) -> "Constraints":
        """Read-only views for T programs over n items. A sparse matrix stays as it is."""
        m = self.b_ub.shape[-1]
        e = self.b_eq.shape[-1]
        pairs = zip(self, [(T, m, n), (T, m), (T, e, n), (T, e), (T, n), (T, n)], strict=True)
        return Constraints(*(p if issparse(p) else np.broadcast_to(p, shape) for p, shape in pairs))

    def take(self, index: Index | slice) -> "Constraints":
        """One program or a run of them, from many."""
        return Constraints(*(part if issparse(part) else part[index] for part in self))
