"""The covariates and groups of new programs, matched to those of a fit."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Ints, as_floats
from siolib.base.errors import InputError, warn
from siolib.base.names import folded, item_labels, listed
from siolib.decisions.decisions import Decisions
from siolib.decisions.unseen import seen_part, unseen_directions
from siolib.programs.corners import any_vertices
from siolib.programs.linear import LinearPrograms
from siolib.programs.problems import Columns, Covariates
from siolib.solvers.matrices import blocks
from siolib.solvers.simplex import Boxed

PROGRAMS_TRIED = 50


class Given(NamedTuple):
    """T programs, and what is known of the decision in each."""

    programs: LinearPrograms
    columns: Ints  # where each of the programs' items stands in the fit
    covariates: Covariates
    groups: list[str | None] | None = None  # None: someone new

    @classmethod
    def of(cls, data: Decisions) -> "Given":
        """The fitted decisions themselves."""
        groups = None if data.groups is None else group_names(data.groups)
        return cls(data.programs, np.arange(len(data.items)), data._covariates, groups)

    def alike(self, rows: Ints) -> list[Ints]:
        """These programs, gathered by their covariates and groups."""
        found: dict[tuple[Any, ...], list[int]] = {}
        for t in rows.tolist():
            values = (columns.values[t].tobytes() for columns in self.covariates)
            found.setdefault((*values, self.groups and self.groups[t]), []).append(t)
        return [np.array(own) for own in found.values()]

    def opens(self, unseen: Floats) -> bool:
        """Could any of these directions change a decision in these programs?"""
        if not len(unseen):
            return False
        programs, directions = self.programs, unseen[:, self.columns]
        varies, A, kinds = programs._varies, programs._parts.A_eq, np.arange(len(programs))
        if len(A) == 1:  # then only the items on offer differ
            varies, kinds = np.unique(varies, axis=0, return_inverse=True)
        is_open = np.empty(len(varies), dtype=bool)
        for part in blocks(len(varies), A[0].size + directions.size):
            own = varies[part, None]
            rows, left = programs.A_eq[: len(varies)][part] * own, directions * own
            is_open[part] = (
                np.abs(left - left @ np.linalg.pinv(rows) @ rows).max(axis=(1, 2)) > 1e-6
            )
        # Opposed inequalities may yet close what the equalities leave open.
        suspects = np.flatnonzero(is_open[kinds.ravel()])[:PROGRAMS_TRIED]
        if not len(suspects):
            return False
        few = programs[suspects]
        closed = unseen_directions(Decisions._exact(few, any_vertices(few, Boxed.of(few._all))))
        return bool(np.abs(seen_part(directions, closed)).max() > 1e-6)


def group_names(groups: Iterable[Any]) -> list[str | None]:
    """Labels as text, so that 7, 7.0 and "7" are one group."""

    def name(label: Any) -> str | None:
        if pd.isna(label):
            return None
        is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
        return str(int(label) if is_whole else label)

    return [name(label) for label in pd.Series(groups, dtype=object).tolist()]


def with_groups(programs: LinearPrograms, groups: Any) -> tuple[LinearPrograms, Any]:
    """Programs and groups for the same T decisions. One program, or one group, serves all."""
    if groups is None:
        return programs, None
    labels = np.atleast_1d(np.array(groups, dtype=object))
    if labels.ndim > 1 or not len(labels):
        raise InputError(f"groups must be one label, or ({len(programs)},), not {labels.shape}.")
    if odd := [x for x in labels if np.iterable(x) and not isinstance(x, str | bytes | tuple)]:
        raise InputError(
            f"groups must be one label, or a list of labels, but has a {type(odd[0]).__name__}."
        )
    if len(labels) > 1:
        programs = programs._sized(len(labels), len(programs.items), "groups")
    return programs, group_names(labels)


def with_covariates(
    programs: LinearPrograms,
    own: Covariates | None,
    features: ArrayLike | None,
    context: ArrayLike | None,
) -> tuple[LinearPrograms, Covariates]:
    """Programs and covariates for the same T decisions. Those given replace the programs' own."""
    n, parts = len(programs.items), []
    for k, (kind, values, shape) in enumerate(
        (("feature", features, (n,)), ("context", context, ()))
    ):
        if values is None and own:
            parts.append(own[k])
            continue
        if isinstance(values, pd.Series) and item_labels(values):
            values = values.to_frame().T  # one row of a table
        rows = np.shape(np.empty(1) if values is None else as_floats(values, kind))[:1] or (1,)
        if len(programs) == 1 and rows[0]:
            programs = programs._sized(rows[0], n, kind)
        leading = (1 if rows == (1,) else len(programs), *shape)
        values = np.reshape(values, 1) if np.isscalar(values) else values
        matter = programs._varies if shape and leading[0] == len(programs) else None
        parts.append(Columns.of(kind, values, None, leading, programs._names, matter))
    rows_of = (np.arange(len(programs)) % len(part.values) for part in parts)
    return programs, Covariates(*map(Columns.take, parts, rows_of))


def in_order(given: Columns, names: tuple[str, ...]) -> Floats:
    """The fit's covariates of one kind: by name where both sides have names, else by position."""
    kind, values, theirs = given
    argument = {"feature": "features=", "context": "context="}[kind]
    if given.is_named and (not names or given._replace(names=names).is_named):
        places = {folded(name): k for k, name in enumerate(theirs)}
        places |= {name: k for k, name in enumerate(theirs)}
        found = [places.get(n, places.get(folded(n))) for n in names]
        if not (missing := [name for name, k in zip(names, found, strict=True) if k is None]):
            warn_of_unused([f"{kind}_{n}" for k, n in enumerate(theirs) if k not in found], 6)
            return values[..., np.array(found, dtype=int)]
        problem = f"{listed(missing)} is not among {listed(theirs)}"
    elif len(theirs) == len(names) or not names:
        warn_of_unused([f"{kind}_{name}" for name in theirs[len(names) :]], 6)
        return values
    else:
        problem = f"got {len(theirs) or 'no'} column{'s' * (len(theirs) != 1)}"
    raise InputError(
        f"This fit needs the {kind} {listed(names)}, but {problem}. Give {argument}, or a table "
        f"with the column '{kind}_{names[0]}'."
    )


def warn_of_unused(labels: list[str], stacklevel: int = 4) -> None:
    if labels:
        warn(f"This fit has no use for {listed(labels)}, which changes nothing.", stacklevel)
