"""Attributes of items and of decisions, checked against their programs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.arrays import Floats, Ints, as_floats, first, read_only
from siolib.errors import InputError
from siolib.names import Names, distinct_names, item_labels, numbered, require_one_order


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
    ) -> "Columns":
        if values is None:
            if names is not None:
                raise InputError(f"{kind}_names was given without the values that it names.")
            return cls(kind, np.empty((*leading, 0)), ())
        labels = item_labels(values) if isinstance(values, pd.DataFrame) else None
        if kind == "feature":  # a table holds one feature, with a column for each item
            require_one_order({"features": labels, "the decisions": places.items or places.labels})
            labels = None
        array = as_floats(values, f"The {kind} array")
        if array.shape == leading:
            array = array[..., None]
        if array.shape[:-1] != leading:
            expected = ", ".join(map(str, leading))
            raise InputError(f"The {kind} array must be ({expected}, columns), not {array.shape}.")
        count = array.shape[-1]
        given = (labels or numbered(kind, count)) if names is None else names
        checked = distinct_names(given, count, f"{kind}_names")
        require_one_order({kind: labels, f"{kind}_names": checked})
        for k, name in enumerate(checked):
            require_finite(array[..., k], f"The {kind} {name!r}", places)
        return cls(kind, read_only(array), checked)

    @property
    def is_named(self) -> bool:
        return self.names != numbered(self.kind, len(self.names))

    def take(self, rows: Ints) -> "Columns":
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


def require_finite(values: Floats, what: str, places: Names) -> None:
    """For values by decision, or by decision and item."""
    if (bad := ~np.isfinite(values)).any():
        place = places.place(*first(bad))
        raise InputError(f"{what} of {place} is {values[first(bad)]}, not a finite number.")
