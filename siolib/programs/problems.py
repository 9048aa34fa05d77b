"""Programs, with the attributes of their items and of their decisions, and who decides."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import Bools, Floats, Ints, as_floats, first, read_only
from siolib.base.errors import InputError, warn
from siolib.base.limits import MOST_COUNT
from siolib.base.names import (
    Names,
    as_names,
    counted,
    item_labels,
    label_order,
    listed,
    matches,
    numbered,
    require_one_order,
)
from siolib.programs.forward import ForwardProblem


class Columns(NamedTuple):
    """Covariates of one kind. There may be none: the last axis of `values` is then empty."""

    kind: str  # "feature" or "context"
    values: Floats  # (T, n, p) or (T, q)
    names: tuple[str, ...]

    @classmethod
    def of(
        cls,
        kind: str,
        values: ArrayLike | None,
        names: Iterable[str] | None,
        leading: tuple[int, ...],
        places: Names,
        matter: Bools | None = None,
    ) -> "Columns":
        """Checked values with these leading axes. Where they do not `matter`, any will do."""
        if values is None:
            if names is not None:
                raise InputError(f"{kind}_names was given without the values that it names.")
            return cls(kind, np.empty((*leading, 0)), ())
        if isinstance(values, pd.Series) and kind == "context":
            values = values.to_frame()
        labels = item_labels(values)
        if kind == "feature":  # a table holds one feature, with a column for each item
            items = places.items or places.labels or ()
            order = label_order(labels, items) if labels and items else ()
            if order and matches(order, items) != list(range(len(items))):
                raise InputError(
                    f"features has the columns {listed(order)}, but the items are {listed(items)}."
                )
            labels = None
        array = as_floats(values, f"The {kind} array")
        if array.shape == leading:
            array = array[..., None]
        if array.shape[:-1] != leading:
            expected = ", ".join(map(str, leading))
            raise InputError(
                f"The {kind} array must be ({expected}, columns), not {array.shape}. "
                "Its first axis is for decisions, even when there is only one."
            )
        if matter is not None:
            array[~matter[..., None] & ~np.isfinite(array)] = 0.0
        count = array.shape[-1]
        given = (labels or numbered(kind, count)) if names is None else names
        checked = as_names(given, count, f"{kind}_names")
        require_one_order({kind: labels, f"{kind}_names": checked})
        for k, name in enumerate(checked):
            require_finite(array[..., k], f"The {kind} {name!r}", places)
        return cls(kind, read_only(array), checked)

    @property
    def is_named(self) -> bool:
        return self.names != numbered(self.kind, len(self.names))

    def take(self, rows: Ints) -> "Columns":
        if len(self.values) > 1 and not self.values.strides[0]:  # one row, repeated by a view
            shape = len(rows), *self.values.shape[1:]
            return self._replace(values=np.broadcast_to(self.values[0], shape))
        return self._replace(values=read_only(self.values[rows]))


class Covariates(NamedTuple):
    features: Columns
    context: Columns

    @property
    def labels(self) -> list[str]:
        """Their column names in a table."""
        return [f"{kind}_{name}" for kind, _, names in self for name in names]

    def take(self, rows: Ints) -> "Covariates":
        return Covariates(self.features.take(rows), self.context.take(rows))


@dataclass(frozen=True, eq=False)
class Problems:
    """T programs, and all else that is known before each decision is made."""

    programs: ForwardProblem
    covariates: Covariates
    groups: NDArray[Any] | None  # (T,) once matched to a fit, names, or None for someone new
    columns: Ints  # where each item stands in the objective, which a fit may order differently
    notes: tuple[str, ...] = ()  # on how their table was read
    counts: Ints | None = None  # (T,) how many identical decisions each row stands for
    weights: Floats | None = None  # (T,) the survey weight of each of those, in any scale

    @classmethod
    def of(
        cls,
        programs: ForwardProblem,
        covariates: Covariates | None = None,
        groups: NDArray[Any] | None = None,
    ) -> "Problems":
        T, n = len(programs), programs.n
        features, context = np.empty((T, n, 0)), np.empty((T, 0))
        none = Covariates(Columns("feature", features, ()), Columns("context", context, ()))
        return cls(programs, covariates or none, groups, np.arange(n))

    def __len__(self) -> int:
        return len(self.programs)

    def take(self, rows: Ints) -> "Problems":
        groups, counts, weights = (
            None if own is None else read_only(own[rows])
            for own in (self.groups, self.counts, self.weights)
        )
        programs, covariates = self.programs.take(rows), self.covariates.take(rows)
        return Problems(programs, covariates, groups, self.columns, self.notes, counts, weights)

    def weighted(self, counts: ArrayLike | None, weights: ArrayLike | None) -> "Problems":
        """With a user's counts and weights, once they are checked."""
        return replace(
            self,
            counts=_amounts(counts, "count", self.programs),
            weights=_amounts(weights, "weight", self.programs),
        )

    @property
    def sizes(self) -> Ints:
        """(T,) How many decisions each row stands for: none, if its weight is 0."""
        sizes = np.ones(len(self), np.int64) if self.counts is None else self.counts
        return sizes if self.weights is None else sizes * (self.weights > 0)

    def how_many(self) -> str:
        """Such as '100 weighted decisions'."""
        return counted(
            self.sizes.sum(), "decision" if self.weights is None else "weighted decision"
        )

    @property
    def mass(self) -> Floats:
        """(T,) Each row's part in an average. The parts add up to the number of decisions."""
        if not (sizes := self.sizes).any():
            raise InputError("There are no decisions: every row has a count or a weight of 0.")
        mass = sizes * (1.0 if self.weights is None else self.weights / self.weights.max())
        return mass * (sizes.sum() / mass.sum())


def _amounts(values: ArrayLike | None, kind: str, programs: ForwardProblem) -> NDArray[Any] | None:
    """Checked counts or weights."""
    if values is None:
        return None
    amounts = as_floats(values, f"{kind}s")
    if amounts.shape != (len(programs),):
        raise InputError(f"{kind}s must be ({len(programs)},), not {amounts.shape}.")
    require_finite(amounts, f"The {kind}", programs.names)
    wrong, rule = amounts < 0, "0 or more"
    if kind == "count":
        wrong |= (amounts % 1 > 0) | (amounts > MOST_COUNT)
        rule = f"a whole number from 0 to {MOST_COUNT:.0e}. Give survey weights as weights"
    if wrong.any():
        place = programs.names.place(*first(wrong))
        raise InputError(f"The {kind} of {place} is {amounts[wrong][0]}, but must be {rule}.")
    if not amounts.any():
        raise InputError(f"There are no decisions: every {kind} is 0.")
    return read_only(amounts.astype(np.int64) if kind == "count" else amounts)


def group_names(groups: Iterable[Any]) -> list[str | None]:
    """Labels as text, so that 7, 7.0 and "7" are one group."""

    def name(label: Any) -> str | None:
        if pd.isna(label):
            return None
        is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
        return str(int(label) if is_whole else label)

    return [name(label) for label in pd.Series(groups, dtype=object).tolist()]


def require_finite(values: Floats, what: str, places: Names) -> None:
    """For values by decision, or by decision and item."""
    if (bad := ~np.isfinite(values)).any():
        place = places.place(*first(bad))
        raise InputError(f"{what} of {place} is {values[first(bad)]}, not a finite number.")


def warn_of_unused(labels: list[str]) -> None:
    if labels:
        warn(f"This fit has no use for {listed(labels)}, which changes nothing.")


def checked_groups(groups: ArrayLike, programs: ForwardProblem) -> NDArray[Any]:
    labels = np.array(groups)
    if labels.shape != (len(programs),):
        raise InputError(f"groups must be ({len(programs)},), not {labels.shape}.")
    if (missing := pd.isna(np.array(groups, dtype=object))).any():
        raise InputError(f"The group of {programs.names.place(*first(missing))} is missing.")
    return read_only(labels)
