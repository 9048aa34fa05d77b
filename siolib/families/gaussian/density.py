"""The log posterior and its gradient, in coordinates that no cone confines.

A decision's walls have normal slacks, mean + C y, where C is a lower Cholesky root and y is white.
As in the GHK simulator, wall j then puts a floor under y_j that depends only on the earlier ones.
`softplus` writes y_j in terms of a free w_j. With w held, an objective deep in its cone follows the
parameters, and w says little more about them than the decision does.

Effects and random coefficients are white too: an owner has centre + size * (root @ own).
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import single
from numpy.typing import NDArray

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_for_sums
from siolib.cones.packing import starts
from siolib.families.gaussian.normal import factorise, freedom, side_by_side
from siolib.families.gaussian.parameters import SIZE_SHAPE, Design
from siolib.sampling.softplus import SHARPNESS, softplus

# What is kept for each decision is in single precision, which doubles the speed of its loops.
Singles = NDArray[single]
GAUGE_SD = 0.15
SIZE_POWER = 1 / (2 * SIZE_SHAPE)


class Frames(NamedTuple):
    """Decisions in the order of their cones. They are the last axis, along which loops vectorise.

    One block-diagonal root serves the noise's n items, and then the m coefficients that vary.
    """

    normals: Floats  # (cones, k, n) of the walls, and then of the lines
    wall_count: Ints
    start: Ints  # of each cone's decisions, and the end of the last
    design: Singles  # (coefficients, k, T) what each adds to each slack
    first: int  # the first of them that is in use
    owner: Ints  # (T,)
    varying: Ints  # (m,) the coefficients of which each owner has its own
    signs: Floats  # that the first entries of `shared` must keep, or 0
    size_of: Ints  # (n + m,) which size scales each row of the root
    entries: Ints  # (2, ·) its free ones
    freedom: Floats  # (n + m,) unscaled, its square is inverse Wishart with this times I as scale
    powers: Floats  # (n + m,) of its diagonal, in that prior
    projection: Floats  # (n, n) on what is seen

    @classmethod
    def of(cls, cones: list[tuple[Floats, Ints]], design: Design) -> "Frames":
        """From each cone's walls, in the k seen coordinates, and its decisions."""
        (n, k), r, counts = design.seen.shape, len(design.random), [len(t) for _, t in cones]
        normals = np.array(
            [np.vstack([own, np.linalg.svd(own)[2][len(own) :]]) for own, _ in cones]
        )
        # Sums by owner would wait on each other if an owner's decisions stood together.
        order = np.concatenate([np.random.default_rng(0).permutation(rows) for _, rows in cones])
        items = np.einsum("ct,ij->cijt", design.constants, np.eye(k)).reshape(-1, k, len(order))
        columns = np.concatenate([items, design.features])[..., order]
        effects = k if len(design.counts) else 0
        freedoms = np.repeat([freedom(k), freedom(k), freedom(r)], [n, effects, r]).astype(float)
        return cls(
            normals=normals @ design.seen.T,
            wall_count=np.array([len(own) for own, _ in cones]),
            start=starts(counts).astype(np.uint64),
            design=np.einsum(
                "tij,djt->dit", normals.repeat(counts, axis=0), columns, order="C"
            ).astype(single),
            first=0 if design.constants[0].any() else k,
            owner=design.owner[order].astype(np.uint32),
            varying=np.append(np.arange(effects), len(items) + design.random),
            signs=np.r_[np.zeros(len(items)), design.signs, np.ones(n + bool(effects) + r)],
            size_of=np.r_[:n, [n] * effects, n + bool(effects) + np.arange(r)].astype(int),
            entries=np.array(np.nonzero(side_by_side([np.tri(n), np.tri(effects), np.tri(r)]))),
            freedom=freedoms,
            powers=freedoms + np.r_[n - k : 2 * n - k, :effects, :r],
            projection=design.seen @ design.seen.T,
        )


class Point(NamedTuple):
    """A position, a momentum or a force.

    `shared` holds the coefficients, the sizes and the unscaled root's entries. Its diagonal is in
    logs, and an item's size is raised to the power that leaves its prior smooth at 0.
    """

    shared: Floats  # (·, 1)
    own: Floats  # (m, owners)
    white: Singles  # (k, T)


@compiled
def natural(frames: Frames, shared: Floats) -> tuple[Floats, Floats]:
    """The coefficients and the sizes, and the unscaled root."""
    count, n, size = len(frames.design), len(frames.projection), len(frames.powers)
    first = len(shared) - frames.entries.shape[1]
    theta, root = np.zeros(first), np.zeros((size, size))
    for d in range(first):
        theta[d] = shared[d] ** SIZE_POWER if count <= d < count + n else shared[d]
    for e in range(first, len(shared)):
        i, j = frames.entries[0, e - first], frames.entries[1, e - first]
        root[i, j] = math.exp(shared[e]) if i == j else shared[e]
    return theta, root


@compiled
def climb(frames: Frames, prior: Floats, position: Point, force: Point, room: Singles) -> float:
    """Fill in the force, and return the log density.

    `prior` has the precisions of the coefficients and of the sizes.
    """
    (count, k, _), n, size_of = frames.design.shape, len(frames.projection), frames.size_of
    shared, pull = position.shared.ravel(), force.shared.ravel()
    theta, plain = natural(frames, shared)
    root, slope, noise = np.zeros(plain.shape), np.zeros(plain.shape), np.zeros((n, n))
    for i in range(len(root)):
        for j in range(i + 1):
            root[i, j] = theta[count + size_of[i]] * plain[i, j]
            if i < n:
                noise[i, j] = root[i, j]
    height = 0.0
    for d in range(len(theta)):
        height, pull[d] = height - prior[d] * theta[d] ** 2 / 2, -prior[d] * theta[d]

    # The decisions, and back from them to the coefficients and the root.
    _to_slacks(frames, theta, root, position.own, room)
    normals, walls, start = frames.normals, frames.wall_count, frames.start
    whites = position.white, force.white
    for cone in range(len(normals)):
        mixing = _times(normals[cone], noise)
        triangles = triangle, on_triangle = _times(mixing, mixing.T), np.zeros((k, k))
        factorise(triangle, np.nan)
        height += _in_turn(start[cone], start[cone + 1], walls[cone], triangles, whites, room)
        # Back through the factorisation.
        inner, undo = _times(triangle.T, on_triangle), _inverse(triangle)
        for i in range(k):
            for j in range(i):
                inner[j, i] = inner[i, j]
        on_mixing = _times(undo.T, _times(inner, _times(undo, mixing)))
        _add_to(slope, 1.0, _times(normals[cone].T, on_mixing))
    height += _from_slacks(frames, root, position.own, room, pull, slope, force.own)

    # The noise's mean variance stays near 1, and the unscaled root has its prior.
    seen = _times(frames.projection, noise)
    trace = 0.0
    for i in range(n):
        for j in range(n):
            trace += seen[i, j] ** 2
    gap, undo = math.log(trace / k) / (2 * GAUGE_SD), _inverse(plain)
    _add_to(slope, -gap / GAUGE_SD / trace, seen)
    on_plain, height = _times(undo.T, _times(undo, undo.T)), height - gap**2 / 2
    for e in range(len(theta), len(shared)):
        i, j = frames.entries[0, e - len(theta)], frames.entries[1, e - len(theta)]
        height -= frames.freedom[i] * undo[i, j] ** 2 / 2
        pull[count + size_of[i]] += slope[i, j] * plain[i, j]
        pull[e] = slope[i, j] * theta[count + size_of[i]] + frames.freedom[i] * on_plain[i, j]
        if i == j:
            height -= frames.powers[i] * shared[e]
            pull[e] = pull[e] * plain[i, i] - frames.powers[i]
    for d in range(count, count + n):
        pull[d] *= SIZE_POWER * theta[d] / shared[d]
    return height


@compiled
def _times(a: Floats, b: Floats) -> Floats:
    """For matrices so small that calling BLAS would cost more than the product."""
    product = np.empty((len(a), b.shape[1]))
    for i in range(len(a)):
        for j in range(b.shape[1]):
            total = 0.0
            for between in range(len(b)):
                total += a[i, between] * b[between, j]
            product[i, j] = total
    return product


@compiled_for_sums
def _add_to(matrix: Floats, factor: float, corner: Floats) -> None:
    for i in range(len(corner)):
        for j in range(len(corner)):
            matrix[i, j] += factor * corner[i, j]


@compiled_for_sums
def _to_slacks(frames: Frames, theta: Floats, root: Floats, own: Floats, room: Singles) -> None:
    """room[0] gets the mean slacks, and room[1] each owner's coefficients before any folding."""
    (count, k, T), (m, owners), design = frames.design.shape, own.shape, frames.design
    slack, values, each, i = room[0], room[1], room[2, 0], 0
    for wall in range(k):
        for t in range(T):
            slack[wall, t] = 0.0
    for d in range(frames.first, count):
        sign = single(frames.signs[d])
        if i < m and frames.varying[i] == d:
            for g in range(owners):
                values[i, g] = theta[d]
            for j in range(i + 1):
                for g in range(owners):
                    values[i, g] += root[i - m, j - m] * own[j, g]
            for t in range(T):
                value = values[i, frames.owner[t]]
                each[t] = sign * abs(value) if sign else value
            i += 1
        else:
            for t in range(T):
                each[t] = theta[d]
        for wall in range(k):
            for t in range(T):
                slack[wall, t] += design[d, wall, t] * each[t]


@compiled_for_sums
def _from_slacks(
    frames: Frames,
    root: Floats,
    own: Floats,
    room: Singles,
    pull: Floats,
    slope: Floats,
    on_own: Floats,
) -> float:
    """`_to_slacks` backwards, from the gradient in room[0]. Returns the log prior of `own`."""
    (count, k, T), (m, owners), design = frames.design.shape, own.shape, frames.design
    on_slack, values, each, sums, i, height = room[0], room[1], room[2, 0], room[3, 0], 0, 0.0
    for d in range(frames.first, count):
        total = single(0)
        for t in range(T):
            each[t] = 0.0
        for wall in range(k):
            for t in range(T):
                each[t] += design[d, wall, t] * on_slack[wall, t]
        if i < m and frames.varying[i] == d:
            for g in range(owners):
                sums[g], on_own[i, g], height = 0.0, -own[i, g], height - own[i, g] ** 2 / 2
            for t in range(T):
                sums[frames.owner[t]] += each[t]
            for g in range(owners):
                sums[g] = -sums[g] if frames.signs[d] * values[i, g] < 0 else sums[g]
                total += sums[g]
            for j in range(i + 1):
                weight, along = root[i - m, j - m], 0.0
                for g in range(owners):
                    on_own[j, g] += weight * sums[g]
                    along += own[j, g] * sums[g]
                slope[i - m, j - m] = along
            i += 1
        else:
            for t in range(T):
                total += each[t]
        pull[d] += total
    return height


@compiled_for_sums
def _in_turn(
    start: int,
    stop: int,
    walls: int,
    triangles: tuple[Floats, Floats],
    whites: tuple[Singles, Singles],
    room: Singles,
) -> float:
    """The log density of one cone's decisions. Their mean slacks become its gradient in them, and
    the second of each pair its gradient in the first."""
    (triangle, on_triangle), (white, on_white) = triangles, whites
    slack, y, follow, k, height = room[0], room[2], room[3], len(triangle), 0.0
    for j in range(k):
        is_wall, rate = single(j < walls), single(-1 / triangle[j, j])
        for i in range(j):
            weight = single(triangle[j, i])
            for t in range(start, stop):
                slack[j, t] += weight * y[i, t]
        for t in range(start, stop):
            slack[j, t] *= rate  # the floor
            push, share = softplus(SHARPNESS * (slack[j, t] - white[j, t]))
            y[j, t], follow[j, t] = white[j, t] + is_wall / SHARPNESS * push, is_wall * share
            on_white[j, t] = -y[j, t]
            height -= is_wall * push + single(0.5) * y[j, t] * y[j, t]
    for j in range(k - 1, -1, -1):
        rate, total = single(-1 / triangle[j, j]), single(0)
        for t in range(start, stop):
            on_floor = follow[j, t] * (on_white[j, t] - SHARPNESS)
            on_white[j, t] -= on_floor
            total += on_floor * slack[j, t]
            slack[j, t] = on_floor * rate
        on_triangle[j, j] = total * rate
        for i in range(j):
            weight, total = single(triangle[j, i]), single(0)
            for t in range(start, stop):
                on_white[i, t] += weight * slack[j, t]
                total += slack[j, t] * y[i, t]
            on_triangle[j, i] = total
    return height


@compiled
def _inverse(root: Floats) -> Floats:
    """Of a lower triangle."""
    undo = np.zeros(root.shape)
    for i in range(len(root)):
        for j in range(i + 1):
            total = 1.0 if i == j else 0.0
            for between in range(j, i):
                total -= root[i, between] * undo[between, j]
            undo[i, j] = total / root[i, i]
    return undo
