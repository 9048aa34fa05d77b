"""Cones laid out in flat arrays, as the compiled moves read them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from scipy.optimize import nnls
from scipy.sparse import csr_array

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints
from siolib.cones.active import Bases
from siolib.cones.batch import Cones
from siolib.cones.cone import RANK_TOLERANCE, Cone

NEGLIGIBLE = 1e-15  # what projection leaves of an exact zero in a unit vector
FAINT = 0.05  # a singular value of the rays


class PackedCones(NamedTuple):
    """Distinct cones, each stored once. A `*_start` array cuts the next one into parts.

    A cone's generators are its normals, then its orthonormal lines, each a sparse vector. A point
    has a multiplier for each normal, and a coordinate along each line: the normals' own parts
    along the lines do not count. A cone's `cross` items are those that no generator moves alone,
    and `shift` holds what a unit step in each does to the multipliers.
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


def pack(cones: Iterable[tuple[Cone, Ints]], count: int) -> PackedCones:
    """Pack solid cones, each given with the decisions (out of `count`) that have it."""
    cone_of = np.empty(count, int)
    pieces = []
    number = 0
    if isinstance(cones, Cones):
        _require_room(cones)
        quick = cones.simple & (not cones.constraints.b_eq.size)
        for batch in cones.bases(np.flatnonzero(quick & cones.leads)):
            cone_of[batch.decisions] = number + np.arange(len(batch.decisions))
            number += len(batch.decisions)
            pieces.append(_of_bases(batch))
        cone_of[quick] = cone_of[cones.leader[quick]]
        cones = cones.each(~quick)
    for k, (cone, rows) in enumerate(cones, number):
        cone_of[rows] = k
        pieces.append(_of_cone(_with_shortcuts(cone)))
    return joined(pieces)._replace(cone_of=cone_of)


def joined(pieces: list[PackedCones]) -> PackedCones:
    """All their cones, in order. The list is emptied, so that each part is freed once joined."""
    n, *fields = zip(*pieces, strict=True)
    pieces.clear()
    arrays: list[Any] = []
    for name in PackedCones._fields[1:]:
        if name.endswith("_start"):
            array = starts(np.concatenate([np.diff(part) for part in fields.pop(0)]))
        else:
            array = np.concatenate(fields.pop(0))
        # Unsigned indices spare compiled loops a check each.
        dtype = np.uint32 if name in ("entry_start", "item") else None
        arrays.append(np.ascontiguousarray(array, dtype))
    return PackedCones(n[0], *arrays)


def _with_shortcuts(cone: Cone) -> Cone:
    """The same cone, with further rays if it is degenerate and its own nearly cancel.

    A sampler steps along rays, and would take thousands of steps in a direction where they do.
    """
    if not cone.tableau.size or np.linalg.norm(cone.inverse, axis=1).max() < 1 / FAINT:
        return cone
    _, sizes, axes = np.linalg.svd(cone.rays, full_matrices=False)
    slow = axes[: cone.rank][sizes[: cone.rank] < FAINT]
    rays = [nnls(cone.rays.T, way, maxiter=10**5)[0] @ cone.rays for way in (*slow, *-slow)]
    return Cone(np.vstack([cone.normals, *rays]), cone.lineality, cone.interior)


def _of_cone(cone: Cone) -> PackedCones:
    lines = _sparse_lines(cone)
    generators = np.vstack([cone.normals, lines])
    stored = np.abs(generators) > NEGLIGIBLE
    # In a degenerate cone a cross move would need a linear program of its own.
    cross = np.arange(0) if cone.tableau.size else cone.interior
    return PackedCones(
        n=cone.rays.shape[1],
        cone_of=np.arange(0),
        ray_count=np.array([len(cone.rays)]),
        rank=np.array([cone.rank]),
        generator_start=starts([len(generators)]),
        entry_start=starts(stored.sum(axis=1)),
        item=np.nonzero(stored)[1].copy(),  # a view would keep the row numbers alive
        value=generators[stored],
        tableau_start=starts([cone.tableau.size]),
        tableau=cone.tableau.ravel(),
        cross_start=starts([len(cross)]),
        cross_item=cross,
        shift=np.vstack([cone.inverse, lines]).T[cross],
    )


def _sparse_lines(cone: Cone) -> Floats:
    """Items that the decision says nothing of, such as arcs off every route, become single axes."""
    is_free = np.all(np.abs(cone.axes) < RANK_TOLERANCE, axis=0)
    if np.count_nonzero(cone.lineality[:, is_free]) == np.count_nonzero(is_free):
        return cone.lineality
    axes = np.eye(len(is_free))
    rest = scipy.linalg.null_space(cone.axes[:, ~is_free])
    return np.vstack([axes[is_free], rest.T @ axes[~is_free]])


def _of_bases(batch: Bases) -> PackedCones:
    """The generators are the active bounds, the active rows, and the fixed items as lines."""
    count, f, n = batch.rows.shape
    parts = [batch.side[:, None], batch.rows, batch.fixed[:, None].astype(float)]
    values = np.concatenate(parts, axis=1)
    stored = np.abs(values) > NEGLIGIBLE
    sizes = np.hstack([stored[:, 0], stored[:, 1:-1].sum(axis=2), stored[:, -1]])
    shift = np.concatenate([batch.reduced(), batch.inverse, np.zeros((count, f, n))], axis=2)
    rays = n - batch.fixed.sum(axis=1)
    return PackedCones(
        n=n,
        cone_of=np.arange(0),
        ray_count=rays,
        rank=rays,
        generator_start=starts(np.full(count, n)),
        entry_start=starts(sizes[sizes > 0]),
        item=np.flatnonzero(stored) % n,
        value=values[stored],
        tableau_start=starts(np.full(count, 0)),
        tableau=np.empty(0),
        cross_start=starts(np.full(count, f)),
        cross_item=batch.free.ravel(),
        shift=shift[np.broadcast_to(sizes[:, None] > 0, shift.shape)].reshape(-1, n),
    )


def _require_room(cones: Cones) -> None:
    """Only the active rows and the equalities are dense."""
    rows, _ = cones.counts
    offered = cones.n - cones.fixed.sum(axis=1)
    each = offered * (rows + 1 + cones.constraints.b_eq.shape[1])
    numbers = int(each[cones.leads].sum())
    limits.require_at_most(numbers, limits.MOST_NUMBERS, "The set of cones", "numbers")


def starts(sizes: ArrayLike) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def generator_rows(cones: PackedCones, chosen: Ints, wanted: Bools) -> csr_array:
    """The `wanted` (chosen, count) generators of the chosen cones, in rows. The rest are zeros."""
    entry_start = np.append(cones.entry_start, len(cones.item))  # with a last row that is empty
    table = csr_array((cones.value, cones.item, entry_start), (len(cones.entry_start), cones.n))
    rows = cones.generator_start[chosen, None] + np.arange(wanted.shape[1])
    return table[
        np.where(wanted & (rows < cones.generator_start[chosen + 1, None]), rows, -1).ravel()
    ]


def generators(cones: PackedCones, chosen: Ints, count: int) -> Floats:
    """(chosen, count, n) These cones' rays and lines, with zeros after the last."""
    is_line = np.arange(count) >= cones.ray_count[chosen, None]
    normals, lines = (
        generator_rows(cones, chosen, wanted).toarray().reshape(-1, count, cones.n)
        for wanted in (~is_line, is_line)
    )
    return normals - normals @ lines.mT @ lines + lines
