"""Join batches of decisions into one."""

from collections.abc import Iterable
from copy import copy

import numpy as np
from scipy.sparse import issparse

from siolib.base import limits
from siolib.base.arrays import Floats, read_only
from siolib.base.errors import InputError
from siolib.base.names import Names
from siolib.decisions.decisions import Decisions, require_decisions
from siolib.programs.linear import LinearPrograms
from siolib.programs.problems import Covariates
from siolib.programs.vertices import Located
from siolib.solvers.matrices import Matrix, is_shared, once


def concatenate(batches: Iterable[Decisions]) -> Decisions:
    """The decisions of all batches, in order. Their programs may differ in the number of rows."""
    if not isinstance(batches, Iterable) or not (batches := list(batches)):
        raise InputError("concatenate takes a list of one or more Decisions.")
    for k, batch in enumerate(batches):
        require_decisions(batch)
        for what, theirs in _traits(batch).items():
            if theirs != (ours := _traits(batches[0])[what]):
                raise InputError(f"Batches 0 and {k} differ in {what}: {ours!r} and {theirs!r}.")
    joined = copy(batches[0])
    joined.programs = _programs(batches)
    if joined.noise:
        joined._locate(np.vstack([batch.x for batch in batches]))
    else:
        joined._located = _located(batches)
    kinds = zip(*(batch._covariates for batch in batches), strict=True)
    joined._covariates = Covariates(
        *(k[0]._replace(values=read_only(np.concatenate([c.values for c in k]))) for k in kinds)
    )
    if joined.groups is not None:
        joined.groups = read_only(np.concatenate([np.asarray(batch.groups) for batch in batches]))
    joined.resolution = max(batch.resolution or 0 for batch in batches) or None
    joined._notes = list(dict.fromkeys(note for batch in batches for note in batch._notes))
    return joined


def _located(batches: list[Decisions]) -> Located:
    x, active, *rest = zip(*(batch._located for batch in batches), strict=True)
    n = len(batches[0].items)
    rows, bounds = zip(*(np.split(a, [-2 * n], axis=1) for a in active), strict=True)
    tight = np.hstack([_stacked(rows, 0), np.vstack(bounds)]).astype(bool)
    return Located(*map(read_only, (np.vstack(x), tight, *map(np.concatenate, rest))))


def _programs(batches: list[Decisions]) -> LinearPrograms:
    A_ub, b_ub, A_eq, b_eq, lower, upper = zip(*(b.programs._compact for b in batches), strict=True)
    common = _common(A_ub), _common(A_eq)
    sizes = [max(b.shape[1] for b in sides) for sides in (b_ub, b_eq)]
    own = sum(size for size, A in zip(sizes, common, strict=True) if A is None)
    shape, features = (sum(map(len, batches)), len(batches[0].items)), batches[0].feature_names
    limits.require_room(*shape, own + len(features), shared=sum(sizes) - own)
    A, E = (
        _stacked((getattr(b.programs, name) for b in batches), 0) if matrix is None else matrix
        for name, matrix in zip(("A_ub", "A_eq"), common, strict=True)
    )
    rows = A, _stacked(b_ub, np.inf), E, _stacked(b_eq, 0)
    bounds, names = (np.vstack(lower), np.vstack(upper)), [b.programs._names for b in batches]
    shared = {
        what: getattr(names[0], what)
        for what in ("items", "inequalities", "equalities")
        if len({getattr(own, what) for own in names}) == 1
    }
    if any(own.decisions for own in names):
        shared["decisions"] = tuple(label for batch in batches for label in batch.labels)
    programs = LinearPrograms(*rows, bounds=bounds, sense=batches[0].programs.sense)
    return programs._named(Names(**shared))


def _traits(batch: Decisions) -> dict[str, object]:
    return {
        "items": batch.items,
        "sense": batch.programs.sense,
        "noise": batch.noise,
        "covariates": batch._covariates.labels,
        "having groups": batch.groups is not None,
    }


def _common(parts: tuple[Matrix, ...]) -> Matrix | None:
    """The matrix that all the batches share, if there is one. It is still stored once."""
    ours, *others = map(once, parts)
    if not all(is_shared(A) and A.shape[-2:] == ours.shape for A in parts):
        return None
    differences = (ours != A for A in others)
    return None if any(d.nnz if issparse(d) else d.any() for d in differences) else ours


def _stacked(parts: Iterable[np.ndarray], filler: float) -> Floats:
    """Arrays (T, rows, ...) one above the other, with `filler` for the rows that one lacks."""
    parts = list(parts)
    most = max(part.shape[1] for part in parts)
    widths = ([(0, 0), (0, most - p.shape[1]), (0, 0)][: p.ndim] for p in parts)
    return np.concatenate(
        [np.pad(p, w, constant_values=filler) for p, w in zip(parts, widths, strict=True)]
    )
