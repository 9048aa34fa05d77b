"""Moves of the hidden objectives within their cones, given η = κμ.

Each unit objective c is lifted to z = r c, with r drawn from r^(n-1) exp(ρr - sr²/2). The law
of z is then N(η/s, I/s), restricted to the cone, times the weight exp((η·c - ρ)(1 - |z|)),
which is near 1 when ρ = E[η·c]. A Gibbs step of the truncated normal, corrected by Metropolis
with that weight, is exact. docs/method.md derives it.
"""

import math

import numpy as np

from siolib.arrays import Floats, Ints
from siolib.compute import compiled, compiled_in_place
from siolib.multipliers import raise_multiplier, reset
from siolib.posterior.packing import PackedCones
from siolib.posterior.scalars import normal_between, radius


@compiled
def sweep(
    rng: np.random.Generator,
    cones: PackedCones,
    lam: Floats,
    etas: Floats,
    rhos: Floats,
    out: Floats,
) -> None:
    """Move every objective along each of its directions once.

    `etas` and `rhos` have a row for each decision, or one for all. `out` gets the objectives, or
    their sum if it has one row. Row t of `lam`, updated in place, holds the multipliers that make
    objective t from its cone's generators. They prove membership, and are not themselves sampled.
    """
    most_extra = lam.shape[1] - cones.n
    tableaux, order = np.empty((cones.n, most_extra)), np.empty(lam.shape[1], np.int64)
    out[:] = 0.0
    _sweep(rng, cones, lam, etas, rhos, out, np.empty(cones.n), tableaux, order)


@compiled_in_place
def _sweep(
    rng: np.random.Generator,
    cones: PackedCones,
    lam: Floats,
    etas: Floats,
    rhos: Floats,
    out: Floats,
    z: Floats,
    tableaux: Floats,
    order: Ints,
) -> None:
    n, entry_start, item, value = cones.n, cones.entry_start, cones.item, cones.value
    shift = cones.shift
    # An exponential has no memory, so one serves every Metropolis test up to a rejection.
    allowance = rng.standard_exponential()

    for t in range(len(lam)):
        own_law = min(t, len(etas) - 1)
        eta, rho, total = etas[own_law], rhos[own_law], out[min(t, len(out) - 1)]
        s = rho + n - 1
        root, sd, variance = math.sqrt(s), 1 / math.sqrt(s), 1 / s
        cone, own = cones.cone_of[t], lam[t]
        base, rays, rank = cones.generator_start[cone], cones.ray_count[cone], cones.rank[cone]
        count = cones.generator_start[cone + 1] - base
        cross = cones.cross_start[cone]
        tableau = tableaux[:rank, : rays - rank]
        if rays > rank:
            reset(tableau, order, cones.tableau[cones.tableau_start[cone] :])

        # 1. Rebuild z from its multipliers, so that rounding never builds up, and redraw |z|.
        z[:] = 0.0
        for j in range(count):
            for e in range(entry_start[base + j], entry_start[base + j + 1]):
                z[item[e]] += own[j] * value[e]
        r = radius(rng, n, s)
        scale = r / _length(z)
        z_z, eta_z = r * r, 0.0
        for i in range(n):
            z[i] *= scale
            eta_z += eta[i] * z[i]
        for j in range(count):
            own[j] *= scale
        log_weight = (eta_z / r - rho) * (1 - r)

        for j in range(count + cones.cross_start[cone + 1] - cross):
            # 2. Draw a step along one direction from the normal, truncated to the cone.
            if j < count:
                g_z, g_eta = 0.0, 0.0
                for e in range(entry_start[base + j], entry_start[base + j + 1]):
                    g_z += value[e] * z[item[e]]
                    g_eta += value[e] * eta[item[e]]
                mean = g_eta * variance - g_z
                step = mean + rng.standard_normal() * sd
                if (
                    j < rays
                    and step < -own[j]
                    and (rays == rank or not raise_multiplier(tableau, order, own, j, -step, 0 * j))
                ):
                    step = mean + normal_between(rng, (-own[j] - mean) * root, np.inf) * sd
            else:
                row = cross + j - count
                g_z, g_eta = z[cones.cross_item[row]], eta[cones.cross_item[row]]
                mean, low, high = g_eta * variance - g_z, -np.inf, np.inf
                for k in range(rays):
                    if shift[row, k] > 0:
                        low = max(low, -own[k] / shift[row, k])
                    elif shift[row, k] < 0:
                        high = min(high, -own[k] / shift[row, k])
                step = mean + normal_between(rng, (low - mean) * root, (high - mean) * root) * sd

            # 3. Correct for the weight.
            new_z_z, new_eta_z = z_z + step * (2 * g_z + step), eta_z + step * g_eta
            r = math.sqrt(new_z_z)
            new_log_weight = (new_eta_z / r - rho) * (1 - r)
            allowance -= max(log_weight - new_log_weight, 0.0)
            if not (allowance >= 0 and r > 0):
                allowance = rng.standard_exponential()
                continue
            z_z, eta_z, log_weight = new_z_z, new_eta_z, new_log_weight
            if j < count:
                own[j] = max(own[j] + step, 0.0) if j < rays else own[j] + step
                for e in range(entry_start[base + j], entry_start[base + j + 1]):
                    z[item[e]] += step * value[e]
            else:
                z[cones.cross_item[row]] += step
                for k in range(count):
                    own[k] += step * shift[row, k]
                    own[k] = max(own[k], 0.0) if k < rays else own[k]

        scale = 1 / _length(z)
        for i in range(n):
            total[i] += scale * z[i]


@compiled_in_place
def _length(z: Floats) -> float:
    squares = 0.0
    for i in range(len(z)):
        squares += z[i] * z[i]
    return math.sqrt(squares)
