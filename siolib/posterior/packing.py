"""Cones laid out in flat arrays, as the compiled moves read them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from siolib.arrays import Floats, Ints
from siolib.cones import Cone

NEGLIGIBLE = 1e-15  # what projection leaves of an exact zero in a unit vector


class PackedCones(NamedTuple):
    """Distinct cones, each stored once. A `*_start` array cuts the next one into parts.

    A cone's generators are its rays, then its lines, each a sparse unit vector. Its `cross`
    items are those that no generator moves alone, and `shift` holds what a unit step in each
    does to the generators' multipliers.
    """

    n: int
    cone_of: Ints  # (T,)
    ray_count: Ints
    rank: Ints
    generator_start: Ints
    entry_start: Ints
    item: Ints
    value: Floats
    tableau_start: Ints
    tableau: Floats
    cross_start: Ints
    cross_item: Ints
    shift: Floats  # (cross items, n)


def pack(cones: Iterable[tuple[Cone, Ints]], count: int, n: int) -> PackedCones:
    """Pack solid cones, each given with the decisions (out of `count`) that have it."""
    cone_of = np.empty(count, dtype=np.int64)
    ray_counts, ranks, entries, items, values, tableaux, crosses, shifts = ([] for _ in range(8))  # type: ignore[var-annotated]
    for number, (cone, rows) in enumerate(cones):
        cone_of[rows] = number
        generators = np.vstack([cone.rays, cone.lines])
        stored = np.abs(generators) > NEGLIGIBLE
        ray_counts.append(len(cone.rays))
        ranks.append(cone.rank)
        entries.append(stored.sum(axis=1))
        items.append(np.nonzero(stored)[1])
        values.append(generators[stored])
        tableaux.append(cone.tableau.ravel())
        # In a degenerate cone a cross move would need a linear program of its own.
        cross = np.arange(0) if cone.tableau.size else cone.interior
        crosses.append(cross)
        shifts.append(np.vstack([cone.inverse, cone.lines]).T[cross])
    return PackedCones(
        n=n,
        cone_of=cone_of,
        ray_count=np.array(ray_counts),
        rank=np.array(ranks),
        generator_start=starts(map(len, entries)),
        entry_start=starts(np.concatenate(entries)),
        item=np.concatenate(items),
        value=np.concatenate(values),
        tableau_start=starts(map(len, tableaux)),
        tableau=np.concatenate(tableaux),
        cross_start=starts(map(len, crosses)),
        cross_item=np.concatenate(crosses),
        shift=np.ascontiguousarray(np.vstack(shifts)),
    )


def starting_multipliers(rng: np.random.Generator, cones: PackedCones) -> Floats:
    """(T, most generators): a random point inside each decision's cone."""
    most = np.diff(cones.generator_start).max()
    lam = rng.standard_normal((len(cones.cone_of), most))
    is_ray = np.arange(most) < cones.ray_count[cones.cone_of, None]
    return np.where(is_ray, np.abs(lam), lam)


def starts(sizes: Iterable[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(np.fromiter(sizes, dtype=np.int64))])
