"""The non-centred posterior of η = κμ, in which the hidden objectives are carried along with it.

Lift each objective c to y = R c, with R² drawn from a gamma law that makes y nearly N(m, I), where
m = η / √s and s = |m|² + n - 1. Build y one coordinate at a time, each truncated to stay in the
cone, as the GHK simulator does. Hold each coordinate's quantile fixed, and y follows m without
leaving its cone. What the quantiles say about m is little more than what the decisions say.

A degenerate cone has no such frame. There the coordinates along its lines keep their offsets from
m, which no wall can hinder, and the rest stays still. On a network, most lie along lines.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_in_place
from siolib.cones.packing import PackedCones, generators
from siolib.sampling.gibbs import add, along
from siolib.sampling.truncated_normal import point_with_tail, tail

REACH = 4.2  # a wall more standard deviations away truncates nothing, and crossing it rejects
Lifted = tuple[float, float, float]  # √s, and the shape and the rate of R²


class Frames(NamedTuple):
    """For each decision with a non-degenerate cone, coordinates that make its walls a triangle."""

    decisions: Ints  # (K,)
    walls: Ints  # (K,) how many of the coordinates have one
    order: Ints  # (K, n) the generator of each coordinate
    axes: Floats  # (n, K n) orthonormal columns, decision by decision
    triangle: Floats  # (K, n, n) lower, with a unit diagonal: multipliers = sizes * (triangle @ y)
    sizes: Floats  # (K, n)
    y: Floats  # (K, n) the lifted objectives
    held: Floats  # (K, n, 2) each one's log quantile, and its offset while its wall is out of reach

    @classmethod
    def of(cls, cones: PackedCones, mu: Floats) -> "Frames":
        """The walls nearest to μ come first, where truncation is exact."""
        decisions = np.flatnonzero((cones.ray_count == cones.rank)[cones.cone_of])
        used, cone_of = np.unique(cones.cone_of[decisions], return_inverse=True)
        n, walls = cones.n, cones.ray_count[used]
        normals = np.linalg.inv(generators(cones, used, n)).mT
        margins = normals @ mu / np.linalg.norm(normals, axis=2)
        order = np.argsort(np.where(np.arange(n) < walls[:, None], margins, np.inf), kind="stable")
        q, r = np.linalg.qr(np.take_along_axis(normals, order[..., None], axis=1).mT)
        diagonal = np.einsum("kii->ki", r)
        axes, triangle = q.mT * np.sign(diagonal)[..., None], r / diagonal[:, None]
        triangle = triangle.mT * np.sign(diagonal)[:, None] * np.sign(diagonal)[..., None]
        axes = axes[cone_of].reshape(-1, n).T
        parts = walls[cone_of], order[cone_of], axes, triangle[cone_of], np.abs(diagonal)[cone_of]
        state = np.empty((len(decisions), n)), np.empty((len(decisions), n, 2))
        return cls._make(map(np.ascontiguousarray, (decisions, *parts, *state)))


@compiled_in_place
def lift(rng: Rng, frames: Frames, lam: Floats, centres: Floats, law: Lifted) -> None:
    """From multipliers to y, and to what is `held`. `centres` is m in each frame."""
    decisions, walls, order, _, triangle, sizes, y, held = frames
    (_, shape, rate), n = law, y.shape[1]
    for t in range(len(y)):
        squares = 0.0
        for j in range(n):
            y[t, j] = lam[decisions[t], order[t, j]] / sizes[t, j]
            for i in range(j):
                y[t, j] -= triangle[t, j, i] * y[t, i]
            squares += y[t, j] ** 2
        scale = math.sqrt(rng.standard_gamma(shape) / rate / squares)
        for j in range(n):
            y[t, j] *= scale
            centre = centres[t, j]
            wall = y[t, j] - scale * lam[decisions[t], order[t, j]] / sizes[t, j] - centre
            offset, is_near = y[t, j] - centre, j < walls[t] and wall > -REACH
            held[t, j, 0] = tail(offset)[0] - (tail(wall)[0] if is_near else 0.0)
            held[t, j, 1] = np.nan if is_near else offset


@compiled_in_place
def carry(
    frames: Frames, centres: Floats, law: Lifted, scratch: Floats
) -> tuple[float, float, float, float]:
    """Rebuild y around new centres, and overwrite those with the log density's gradient in them.

    Returns the sums of m·c, of log R², of R² and of the log Jacobian. The gradient is at fixed s.
    """
    _, walls, _, _, triangle, _, y, held = frames
    (root_s, shape, rate), n = law, y.shape[1]
    follow, slope, pull = scratch[0], scratch[1], scratch[2]
    cosines, logs, total, jacobian = 0.0, 0.0, 0.0, 0.0
    for t in range(len(y)):
        squares, along = 0.0, 0.0
        for j in range(n):
            wall, offset = -centres[t, j], held[t, j, 1]
            for i in range(j):
                wall -= triangle[t, j, i] * y[t, i]
            is_near = j < walls[t] and wall > -REACH
            log_mass, slope[j] = tail(wall) if is_near else (0.0, 0.0)
            follow[j] = 0.0
            if is_near or math.isnan(offset):
                offset, own_slope = point_with_tail(held[t, j, 0] + log_mass)
                follow[j] = slope[j] / own_slope
            if not is_near and j < walls[t] and offset < wall:
                return np.nan, np.nan, np.nan, np.nan
            y[t, j] = centres[t, j] + offset
            jacobian += log_mass + offset**2 / 2
            squares, along = squares + y[t, j] ** 2, along + centres[t, j] * y[t, j]
        length = math.sqrt(squares)
        cosines, logs, total = cosines + along / length, logs + math.log(squares), total + squares

        # The same steps backwards give the gradient.
        tilt = root_s / length
        outward = (2 * shape - n - tilt * along) / squares - 2 * rate
        for j in range(n):
            pull[j] = tilt * centres[t, j] + outward * y[t, j]
        for j in range(n - 1, -1, -1):
            on_wall = (pull[j] + y[t, j] - centres[t, j]) * follow[j] + slope[j]
            centres[t, j] = pull[j] + tilt * y[t, j] - on_wall
            if on_wall:
                for i in range(j):
                    pull[i] -= on_wall * triangle[t, j, i]
    return cosines, logs, total, jacobian


@compiled_in_place
def put_back(frames: Frames, lam: Floats) -> None:
    decisions, walls, order, _, triangle, sizes, y, _ = frames
    for t in range(len(y)):
        for j in range(y.shape[1]):
            total = 0.0
            for i in range(j + 1):
                total += triangle[t, j, i] * y[t, i]
            lam[decisions[t], order[t, j]] = sizes[t, j] * (
                max(total, 0.0) if j < walls[t] else total
            )


class Sliding(NamedTuple):
    """The decisions whose cones are degenerate."""

    cones: PackedCones
    decisions: Ints
    still: Floats  # (K, n) the part of each objective that stays still
    offsets: Floats  # from m, along each line


@compiled_in_place
def split(sliding: Sliding, lengths: Floats, m: Floats, lam: Floats) -> None:
    """Scale `lam` to objectives of these lengths, and fill in `still` and `offsets`."""
    cones, decisions, still, offsets = sliding
    item, value = cones.item, cones.value
    for k, t in enumerate(decisions):
        cone, z, squares = cones.cone_of[t], still[k], 0.0
        base, rays = cones.generator_start[cone], cones.ray_count[cone]
        count, first = cones.generator_start[cone + 1] - base, cones.entry_start[base:]
        z[:] = 0.0
        for ray in range(rays):
            add(first, item, value, ray, lam[t, ray], z)
        for line in range(rays, count):
            add(first, item, value, line, -along(first, item, value, line, z), z)
            squares += lam[t, line] ** 2
        for i in range(len(z)):
            squares += z[i] ** 2
        scale = lengths[k] / math.sqrt(squares)
        for i in range(len(z)):
            z[i] *= scale
        for j in range(count):
            lam[t, j] *= scale
        for line in range(rays, count):
            offsets[k, line] = lam[t, line] - along(first, item, value, line, m)


@compiled_in_place
def slide(
    sliding: Sliding, m: Floats, law: Lifted, lam: Floats, gradient: Floats
) -> tuple[float, float, float]:
    """Write the lines' coordinates at m into `lam`, and add to the log density's `gradient`.

    Returns the sums of m·c, of log R² and of R². The gradient is at fixed s.
    """
    (cones, decisions, still, offsets), (root_s, shape, rate) = sliding, law
    item, value, n = cones.item, cones.value, cones.n
    cosines, logs, total = 0.0, 0.0, 0.0
    for k, t in enumerate(decisions):
        cone, squares, m_y = cones.cone_of[t], 0.0, 0.0
        base, rays = cones.generator_start[cone], cones.ray_count[cone]
        count, first = cones.generator_start[cone + 1] - base, cones.entry_start[base:]
        for i in range(n):
            squares, m_y = squares + still[k, i] ** 2, m_y + still[k, i] * m[i]
        for line in range(rays, count):
            centre = along(first, item, value, line, m)
            y = lam[t, line] = centre + offsets[k, line]
            squares, m_y = squares + y * y, m_y + centre * y
        length = math.sqrt(squares)
        cosines, logs, total = cosines + m_y / length, logs + math.log(squares), total + squares

        tilt = root_s / length
        outward = (2 * shape - n - tilt * m_y) / squares - 2 * rate
        for i in range(n):
            gradient[i] += tilt * still[k, i]
        for line in range(rays, count):
            y = lam[t, line]
            add(first, item, value, line, tilt * (2 * y - offsets[k, line]) + outward * y, gradient)
    return cosines, logs, total
