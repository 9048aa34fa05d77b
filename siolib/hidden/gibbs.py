"""Moves of the hidden objectives within their cones, given η = κμ.

Each unit objective c is lifted to z = r c, with r drawn from r^(n-1) exp(ρr - sr²/2). The law
of z is then N(η/s, I/s), restricted to the cone, times the weight exp((η·c - ρ)(1 - |z|)),
which is near 1 when ρ = E[η·c]. A Gibbs step of the truncated normal, corrected by Metropolis
with that weight, is exact. docs/method.md derives it.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_for_sums, compiled_in_place
from siolib.cones.packing import PackedCones
from siolib.sampling.truncated_normal import mirrored_above, normal_between, normals_above
from siolib.solvers.multipliers import minimise, raise_multiplier, reset

MOST_FOR_A_BASIS = 8  # extra rays; with more, one basis's cone is too small a part of the whole
AT_ONCE = 8  # steps along single items that share one Metropolis test
ONE, TINY = np.uint64(1), 1e-200
# z·z, η·z, the log weight, and what Metropolis still allows
Lift = tuple[float, float, float, float]


def sweep_work(cones: PackedCones) -> int:
    """Roughly what a sweep costs, in moves of a single item."""
    entries, extra = np.diff(cones.entry_start[cones.generator_start]), cones.ray_count - cones.rank
    simplex = cones.rank * extra * (extra > MOST_FOR_A_BASIS)
    return int(np.maximum(entries // 3 + simplex, cones.n)[cones.cone_of].sum())


def sweep(
    rng: Rng,
    cones: PackedCones,
    lam: Floats,
    etas: Floats,
    rhos: Floats,
    out: Floats,
    skipped: int = 0,
    mirrored: float = 0.0,
) -> None:
    """Move every objective along each of its directions once.

    `etas` and `rhos` have a row for each decision, or one for all. `out` gets the objectives, or
    their sum if it has one row. Row t of `lam`, updated in place, holds the multipliers that make
    objective t from its cone's generators. They prove membership, and are not themselves sampled.

    `lam` may be a part of the decisions, which starts after `skipped` of them. In a share
    `mirrored` of the objectives, single items go to the opposite quantile, and not a random one.
    """
    sweep_in(rng, cones, lam, etas, rhos, out, skipped, mirrored, *scratch_for(cones, lam))


def scratch_for(cones: PackedCones, lam: Floats) -> tuple[Floats, Ints, Floats]:
    n, most = cones.n, lam.shape[1]
    return np.empty((7, most)), np.empty((4, most), np.int64), np.empty(n * (most - n))


@compiled_for_sums
def sweep_in(
    rng: Rng,
    cones: PackedCones,
    lam: Floats,
    etas: Floats,
    rhos: Floats,
    out: Floats,
    skipped: int,
    mirrored: float,
    vectors: Floats,
    lists: Ints,
    tableaux: Floats,
) -> None:
    """`sweep`, for compiled callers. Each compiled layer above it would compile it once more."""
    n, item, value, shift = cones.n, cones.item, cones.value, cones.shift
    z, costs, lows, normals = vectors[0][:n], vectors[1], vectors[2], vectors[3]
    order, axes, others, places = lists[0], lists[1], lists[2], lists[3]
    sizes, offsets, speeds = vectors[4], vectors[5], vectors[6]
    allowance = rng.standard_exponential()
    for t in range(len(out)):
        for i in range(n):
            out[t, i] = 0.0

    for t in range(len(lam)):
        own_law = min(t, len(etas) - 1)
        eta, rho, total = etas[own_law], rhos[own_law], out[min(t, len(out) - 1)]
        s = rho + n - 1
        root, sd, variance = math.sqrt(s), 1 / math.sqrt(s), 1 / s
        cone, own = cones.cone_of[skipped + t], lam[t]
        base, rays, rank = cones.generator_start[cone], cones.ray_count[cone], cones.rank[cone]
        count, first = cones.generator_start[cone + 1] - base, cones.entry_start[base:]

        # 1. Random costs cut a degenerate cone into cones of bases, and z stays within its own.
        tableau = tableaux[: rank * (rays - rank)].reshape(rank, rays - rank)
        has_basis = rays - rank <= MOST_FOR_A_BASIS
        reset(tableau, order, cones.tableau[cones.tableau_start[cone] :])
        if has_basis and rays > rank:
            for q in range(rays - rank):
                costs[q] = rng.standard_normal()
            minimise(tableau, order, own, costs)

        # 2. Rebuild z from its multipliers, so that rounding never builds up, and redraw |z|.
        z[:] = 0.0
        axis_count, other_count = 0, 0
        for place in range(rank if has_basis else rays):
            j = np.uint64(order[place])
            if has_basis and first[j + ONE] - first[j] == 1:
                e, last = np.uint64(first[j]), np.uint64(axis_count)
                axes[last], places[last], sizes[last] = j, item[e], value[e]
                axis_count += 1
                z[np.uint64(item[e])] += own[j] * value[e]
            else:
                others[other_count], other_count = j, other_count + 1
                add(first, item, value, order[place], own[j], z)
        for line in range(rays, count):
            others[other_count], other_count = line, other_count + 1
            add(first, item, value, line, own[line] - along(first, item, value, line, z), z)
        r = radius(rng, n, s)
        scale, eta_z = r / _length(z), 0.0
        for i in range(n):
            z[i] *= scale
            eta_z += eta[i] * z[i]
        for ray in range(rays):
            own[ray] *= scale
        lift = r * r, eta_z, (eta_z / r - rho) * (1 - r), allowance

        # 3. Steps along single items do not depend on each other, and are drawn together.
        for a in range(axis_count):
            at = np.uint64(places[a])
            offsets[a] = math.copysign(root, sizes[a]) * (z[at] - eta[at] * variance)
            lows[a] = offsets[a] - own[np.uint64(axes[a])] * abs(sizes[a]) * root
        if mirrored and rng.random() < mirrored:
            mirrored_above(rng, lows[:axis_count], offsets, normals)
        else:
            normals_above(rng, lows[:axis_count], normals)
        for start in range(0, axis_count, AT_ONCE):
            some = range(np.uint64(start), np.uint64(min(start + AT_ONCE, axis_count)))
            more_z_z, more_eta_z = 0.0, 0.0
            for a in some:
                at = np.uint64(places[a])
                step = offsets[a] = math.copysign(sd, sizes[a]) * (normals[a] - offsets[a])
                more_z_z += step * (2 * z[at] + step)
                more_eta_z += step * eta[at]
            is_kept, lift = _weigh(rng, lift, rho, more_z_z, more_eta_z)
            if is_kept:
                for a in some:
                    z[np.uint64(places[a])] += offsets[a]
                    own[np.uint64(axes[a])] = (normals[a] - lows[a]) * sd / abs(sizes[a])

        # 4. The other generators, one by one.
        for g in others[:other_count]:
            g_z, g_eta, g_g = 0.0, 0.0, 0.0
            for entry in range(np.uint64(first[g]), np.uint64(first[g + 1])):
                g_z += value[entry] * z[np.uint64(item[entry])]
                g_eta += value[entry] * eta[np.uint64(item[entry])]
                g_g += value[entry] ** 2
            mean, spread = (g_eta * variance - g_z) / g_g, sd / math.sqrt(g_g)
            step = mean + rng.standard_normal() * spread
            is_outside = g < rays and step < -own[g]
            if is_outside and (
                has_basis or not raise_multiplier(tableau, order, own, g, -step, 0 * g)
            ):
                step = mean + normal_between(rng, (-own[g] - mean) / spread, np.inf) * spread
            is_kept, lift = _weigh(rng, lift, rho, step * (2 * g_z + step * g_g), step * g_eta)
            if is_kept:
                own[g] = max(own[g] + step, 0.0)
                add(first, item, value, g, step, z)

        # 5. The items that no generator moves alone.
        for row in range(cones.cross_start[cone], cones.cross_start[cone + 1]):
            cross, rates, fastest, slowest = cones.cross_item[row], shift[row], 0.0, 0.0
            for ray in range(np.uint64(rays)):
                speeds[ray] = rates[ray] / (own[ray] + TINY)
            for ray in range(np.uint64(rays)):
                fastest = speeds[ray] if speeds[ray] > fastest else fastest
                slowest = speeds[ray] if speeds[ray] < slowest else slowest
            mean = eta[cross] * variance - z[cross]
            low, high = -1 / abs(fastest) - mean, 1 / abs(slowest) - mean
            step = mean + normal_between(rng, low * root, high * root) * sd
            is_kept, lift = _weigh(rng, lift, rho, step * (2 * z[cross] + step), step * eta[cross])
            if is_kept:
                z[cross] += step
                for ray in range(rays):
                    own[ray] = max(own[ray] + step * rates[ray], 0.0)

        for line in range(rays, count):
            own[line] = along(first, item, value, line, z)
        scale, allowance = 1 / _length(z), lift[3]
        for i in range(n):
            total[i] += scale * z[i]


@compiled_in_place
def _weigh(
    rng: Rng, lift: Lift, rho: float, more_z_z: float, more_eta_z: float
) -> tuple[bool, Lift]:
    """The Metropolis test of a step. An exponential has no memory, so one serves until it fails."""
    z_z, eta_z, log_weight, allowance = lift
    r = math.sqrt(z_z + more_z_z)
    new_log_weight = ((eta_z + more_eta_z) / r - rho) * (1 - r)
    allowance -= max(log_weight - new_log_weight, 0.0)
    if allowance >= 0 and r > 0:
        return True, (z_z + more_z_z, eta_z + more_eta_z, new_log_weight, allowance)
    return False, (z_z, eta_z, log_weight, rng.standard_exponential())


@compiled_for_sums
def along(first: Ints, item: Ints, value: Floats, j: int, z: Floats) -> float:
    """Generator j times z. Unsigned indices spare the check for negative ones."""
    total = 0.0
    for e in range(np.uint64(first[j]), np.uint64(first[j + 1])):
        total += value[e] * z[np.uint64(item[e])]
    return total


@compiled_in_place
def add(first: Ints, item: Ints, value: Floats, j: int, amount: float, z: Floats) -> None:
    for e in range(np.uint64(first[j]), np.uint64(first[j + 1])):
        z[np.uint64(item[e])] += amount * value[e]


@compiled_for_sums
def _length(z: Floats) -> float:
    squares = 0.0
    for i in range(len(z)):
        squares += z[i] * z[i]
    return math.sqrt(squares)


@compiled_in_place
def radius(rng: Rng, n: int, s: float) -> float:
    """A draw from r^(n-1) exp(ρr - sr²/2), where s = ρ + n - 1 puts the mode at 1."""
    while True:
        r = 1 + rng.standard_normal() / math.sqrt(s)
        if r > 0 and (n - 1) * (r - 1 - math.log(r)) <= rng.standard_exponential():
            return r
