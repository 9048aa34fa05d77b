"""What a leap does with an objective whose cone is degenerate, and so has no frame.

Its coordinates along the cone's lines keep their offsets from m, which no wall can hinder, and the
rest stays still. On a network, most coordinates lie along lines. `carried` defines m, R and y.
"""

import math

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled_in_place
from siolib.cones.packing import PackedCones
from siolib.sampling.gibbs import add, along


@compiled_in_place
def split(
    cones: PackedCones,
    decisions: Ints,
    lengths: Floats,
    m: Floats,
    lam: Floats,
    still: Floats,
    offsets: Floats,
) -> None:
    """Scale `lam` to objectives of these lengths, and fill in `still` and `offsets`."""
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
    cones: PackedCones,
    decisions: Ints,
    still: Floats,
    offsets: Floats,
    m: Floats,
    root_s: float,
    shape: float,
    rate: float,
    lam: Floats,
    gradient: Floats,
) -> tuple[float, float, float]:
    """Write the lines' coordinates at m into `lam`, and add to the log density's `gradient`.

    Returns the sums of m·c, of log R² and of R². The gradient is at fixed s.
    """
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
