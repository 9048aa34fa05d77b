"""Array types, and the checks that turn a user's arguments into arrays."""

import math
from collections.abc import Hashable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from siolib.base import limits
from siolib.base.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Index = int | np.integer[Any]
Rows = slice | ArrayLike
Rng = np.random.Generator
Seed = int | Rng | np.random.SeedSequence | None


def as_pandas(value: Any) -> Any:
    """A frame of polars or Arrow as one of pandas, and anything else as it is."""
    if not (hasattr(type(value), "__arrow_c_stream__") and hasattr(type(value), "schema")):
        return value
    names = getattr(value, "column_names", value.columns)
    return pd.DataFrame({name: np.asarray(value[name]) for name in names})


def as_floats(value: Any, name: str) -> Floats:
    """A private float copy of `value`. Masked entries become NaN, so they are reported."""
    limits.require_at_most(_size(value), limits.MOST_NUMBERS, name, "numbers")
    value = as_pandas(value)
    if hasattr(value, "toarray"):
        value = value.toarray()
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        types = np.array(getattr(value, "dtypes", getattr(value, "dtype", None)), object)
        if any(getattr(dtype, "kind", "") in ("m", "M") for dtype in types.flat):
            raise TypeError("it holds dates or durations, so give it in a unit such as days")
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(float), np.nan)
        return np.array(value, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from None


def _size(value: Any, depth: int = 4) -> int:
    """How many numbers a dense copy would have. A sparse matrix or a view holds far fewer."""
    if isinstance(value, list | tuple | range):
        return len(value) and len(value) * (_size(value[0], depth - 1) if depth else 1)
    return math.prod(getattr(value, "shape", ()))


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def first(mask: Bools | np.bool_) -> tuple[int, ...]:
    """The index of the first true entry."""
    return tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def first_alike(keys: Iterable[Hashable]) -> Ints:
    """For each key, the position of the first that equals it."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, t) for t, key in enumerate(keys)], np.int64)


def grouped(rows: Ints, keys: Ints) -> list[Ints]:
    """The rows, split by their keys, in the order of those."""
    order = keys.argsort(kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(keys[order])) + 1) if len(rows) else []


def unit(vectors: Floats) -> Floats:
    """Vectors along the last axis at length one; zero vectors stay zero."""
    squares = np.einsum("...i,...i", vectors, vectors)[..., None]
    if squares.size and squares.min() > 1e-200 and squares.max() < 1e200:
        return vectors / np.sqrt(squares)
    largest = np.abs(vectors).max(axis=-1, keepdims=True, initial=0.0)
    scaled = vectors / np.where(largest > 0, largest, 1.0)  # squares must not overflow
    return scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), 1.0)


def row_numbers(rows: Rows, count: int) -> Ints:
    """The positions that a slice, a mask, an index or a list of indices selects."""
    if isinstance(rows, slice):
        return np.arange(count)[rows]
    index = np.atleast_1d(np.asarray(rows))
    if index.ndim > 1 or (index.size and index.dtype.kind not in "biu"):
        raise InputError("Select decisions with a slice, a boolean mask or integer indices.")
    if index.dtype == bool and len(index) != count:
        raise InputError(f"The mask has {len(index)} entries for {count} decisions.")
    return np.arange(count)[index if index.size else []]


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def positive_number(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def real_number(value: Any, name: str) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0 and not np.ma.is_masked(value):
        value = value.item()
    try:
        if isinstance(value, float | Real | np.bool_) and math.isfinite(value):
            return float(value)
    except OverflowError:
        pass
    shown = "NaN" if isinstance(value, Real) and value != value else repr(value)
    raise InputError(f"{name} must be one finite number, not {shown}.")


def fraction(value: Any, name: str, example: float) -> float:
    if positive_number(value, name) >= 1:
        raise InputError(f"{name} must lie between 0 and 1, such as {example}, not {value!r}.")
    return float(value)


def interval_ends(level: float) -> list[float]:
    """The two quantiles that enclose the central share `level`."""
    fraction(level, "level", 0.9)
    return [(1 - level) / 2, (1 + level) / 2]


def generator(seed: Seed) -> Rng:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.") from None


def streams(seed: Seed, count: int) -> list[Rng]:
    """Independent generators, so that results do not depend on which thread runs what."""
    root = np.random.SeedSequence(generator(seed).integers(2**63, size=2).tolist())
    return [np.random.Generator(np.random.SFC64(child)) for child in root.spawn(count)]
