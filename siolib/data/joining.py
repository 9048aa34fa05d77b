"""Join batches of decisions into one."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from scipy.sparse import issparse

from siolib.base import limits
from siolib.base.arrays import Floats, read_only
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions, located_at
from siolib.data.requirements import checked_decisions
from siolib.problems.covariates import Covariates
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.linear import LinearPrograms
from siolib.problems.polyhedra import Polyhedra, linear
from siolib.problems.programs import checked_programs
from siolib.solvers.matrices import Matrix, is_shared, once

MOST_SHOWN = 20  # names in a message


def concatenate(batches: Iterable[Decisions]) -> Decisions:
    """The decisions of all batches, in order. Their programs may differ in the number of rows."""
    if not isinstance(batches, Iterable) or not (batches := list(batches)):
        raise InputError("concatenate takes a list of one or more Decisions.")
    parts = [checked_decisions(batch) for batch in batches]
    for k, part in enumerate(parts):
        for what, theirs in _traits(part).items():
            if theirs != (ours := _traits(parts[0])[what]):
                raise InputError(f"Batches 0 and {k} differ in {what}: {_contrast(ours, theirs)}.")

    own = [part.problem for part in parts]
    if (programs := own[0].joined(own)) is None:
        polyhedra = [linear(each, "concatenate", or_integer=True) for each in own]
        programs = _programs(polyhedra, len(batches[0].feature_names))
    if any(part.problem.names.decisions for part in parts):
        programs = programs.with_names(decisions=tuple(x for b in batches for x in b.labels))
    if noise := parts[0].noise:
        joined = located_at(programs, np.vstack([part.x for part in parts]), noise=noise)
    else:
        resolution = max(part.resolution or 0 for part in parts) or None
        joined = Decisions._of(programs, located=_located(parts), resolution=resolution)
    return joined._replace(
        covariates=_covariates([part.covariates for part in parts]),
        assumed=tuple(dict.fromkeys(note for part in parts for note in part.assumed)),
        _kind=parts[0]._kind,
        **{name: _chained(parts, name) for name in ("groups", "counts", "weights")},
    )


def _chained(batches: list[Decisions], name: str) -> np.ndarray | None:
    """An attribute of all rows. Only counts can be missing from some batches, and are 1 there."""
    found = [(getattr(batch, name), len(batch)) for batch in batches]
    if all(own is None for own, _ in found):
        return None
    return read_only(np.concatenate([np.ones(T, int) if own is None else own for own, T in found]))


def _covariates(batches: list[Covariates]) -> Covariates:
    features, context = (tuple(own.values for own in kind) for kind in zip(*batches, strict=True))
    T, (_, n, p) = sum(map(len, features)), features[0].shape
    if (values := _common(features)) is None:
        limits.require_room(T, n, p)
        values = np.concatenate(features)
    return Covariates(
        batches[0].features._replace(values=np.broadcast_to(values, (T, n, p))),
        batches[0].context._replace(values=read_only(np.concatenate(context))),
    )


def _located(batches: list[Decisions]) -> Located:
    x, active, *rest = zip(*(batch.located for batch in batches), strict=True)
    n = len(batches[0].items)
    rows, bounds = zip(*(np.split(a, [-2 * n], axis=1) for a in active), strict=True)
    tight = np.hstack([_stacked(rows, 0), np.vstack(bounds)]).astype(bool)
    return Located(*map(read_only, (np.vstack(x), tight, *map(np.concatenate, rest))))


def _programs(batches: list[Polyhedra], features: int) -> ForwardProblem:
    A_ub, b_ub, A_eq, b_eq, lower, upper = zip(*(batch.compact for batch in batches), strict=True)
    common = _common(A_ub), _common(A_eq)
    sizes = [max(b.shape[1] for b in sides) for sides in (b_ub, b_eq)]
    own = sum(size for size, A in zip(sizes, common, strict=True) if A is None)
    limits.require_room(
        sum(map(len, batches)), batches[0].n, own + features, shared=sum(sizes) - own
    )
    A, E = (
        _stacked((getattr(batch.dense, name) for batch in batches), 0) if matrix is None else matrix
        for name, matrix in zip(("A_ub", "A_eq"), common, strict=True)
    )
    rows = A, _stacked(b_ub, np.inf), E, _stacked(b_eq, 0)
    bounds, names = (np.vstack(lower), np.vstack(upper)), [batch.names for batch in batches]
    shared = {
        what: getattr(names[0], what)
        for what in ("items", "inequalities", "equalities")
        if len({getattr(own, what) for own in names}) == 1
    }
    whole = np.vstack([batch.integrality for batch in batches])
    marks = whole if whole.any() else None
    programs = LinearPrograms(*rows, bounds=bounds, sense=batches[0].sense, integrality=marks)
    return checked_programs(programs).problem.with_names(**shared)


def _traits(batch: Decisions) -> dict[str, object]:
    return {
        "items": batch.items,
        "sense": batch.problem.sense,
        "noise": batch.noise,
        "covariates": batch.covariates.labels,
        "having groups": batch.groups is not None,
        "having weights, which need one scale": batch.weights is not None,
    }


def _contrast(ours: object, theirs: object) -> str:
    """Of two long lists, such as a city's roads, only the first place where they differ."""
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours + theirs) > MOST_SHOWN:
        k, pair = next((k, x) for k, x in enumerate(zip_longest(ours, theirs)) if x[0] != x[1])
        return f"at position {k} they have {pair[0]!r} and {pair[1]!r}"
    return f"{ours!r} and {theirs!r}"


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
