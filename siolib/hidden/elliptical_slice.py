"""Moves of the hidden objectives when their decisions are measured with error (Section 5.2).

An objective is no longer held in one cone: its law is weighted by the normal density of the
observation around its optimum. It is lifted to z as in `gibbs`, and takes an elliptical slice step
(Murray, Adams and MacKay 2010) along each item's axis and each row, while the simplex method
follows its optimum. These directions include every edge of every cone.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import compiled_in_place
from siolib.data.noise import squared_distance
from siolib.hidden.gibbs import radius
from siolib.solvers.simplex import Basis, Boxed, add_to_objective, optimise, stand_at

MOST_SHRINKS = 100
NO_LIFT = (1.0, 0.0, 0.0, 0.0, 0.0)  # for an objective that is normal as it stands


class Walker(NamedTuple):
    """T noisy decisions, each with an objective and its optimum. The moves work in place."""

    boxed: Boxed
    x: Floats  # (T, n) as observed
    sd: float
    c: Floats  # (T, n)
    side: Ints  # (T, n + m) the optimum, as the simplex method has it
    vertex: Floats  # (T, n) the optimum
    basis: Basis  # of the decision that is being moved


@compiled_in_place
def noisy_sweep(rng: Rng, walker: Walker, etas: Floats, rhos: Floats) -> None:
    """Move every unit objective, and with it its optimum."""
    for t in range(len(walker.x)):
        move_objective(rng, walker, t, etas[t % len(etas)], rhos[t % len(rhos)])


@compiled_in_place
def move_objective(rng: Rng, walker: Walker, t: int, eta: Floats, rho: float) -> None:
    """z is the unit objective of program t on entry and on exit, and lifted in between."""
    boxed, z = walker.boxed, walker.c[t]
    rows, n = boxed.rows[t % len(boxed.rows)], len(z)
    s = rho + n - 1
    r, eta_z = radius(rng, n, s), 0.0
    for i in range(n):
        z[i] *= r
        eta_z += eta[i] * z[i]
    z_z = r * r
    stand_at(boxed, t, walker.side[t], z, walker.basis)
    misfit = misfit_at(walker, t)

    for k in range(n + len(rows)):
        g_z, g_eta = 0.0, 0.0
        if k < n:
            g_z, g_eta = z[k], eta[k]
        else:
            g_g = 0.0
            for i in range(n):
                g_z += rows[k - n, i] * z[i]
                g_eta += rows[k - n, i] * eta[i]
                g_g += rows[k - n, i] ** 2
            if g_g == 0 or boxed.high[t, k] == np.inf:
                continue
        ellipse = g_z - g_eta / s, rng.standard_normal() / math.sqrt(s)
        lift = z_z, eta_z, g_z, g_eta, rho
        step, misfit = slice_step(rng, walker, t, k, ellipse, lift, misfit)
        z_z, eta_z = z_z + step * (2 * g_z + step), eta_z + step * g_eta
        if k < n:
            z[k] += step
        else:
            for i in range(n):
                z[i] += step * rows[k - n, i]

    z_z = 0.0
    for i in range(n):
        z_z += z[i] * z[i]
    for i in range(n):
        z[i] /= math.sqrt(z_z)
        walker.vertex[t, i] = walker.basis.value[i]


@compiled_in_place
def misfit_at(walker: Walker, t: int) -> float:
    """Minus the log density of observation t around the basis's vertex, up to a constant."""
    return 0.5 / walker.sd**2 * squared_distance(walker.boxed, t, walker.x[t], walker.basis)


@compiled_in_place
def slice_step(
    rng: Rng,
    walker: Walker,
    t: int,
    k: int,
    ellipse: tuple[float, float],
    lift: tuple[float, float, float, float, float],
    misfit: float,
) -> tuple[float, float]:
    """A step along variable k's direction g, and the misfit after it. The basis follows.

    `ellipse` is the objective's offset from its mean along g, and a fresh draw of that offset.
    `lift` is z·z, η·z, g·z, g·η and ρ, which give the weight of a lifted objective.
    """
    (offset, partner), (z_z, eta_z, g_z, g_eta, rho) = ellipse, lift
    r = math.sqrt(z_z)
    level = (eta_z / r - rho) * (1 - r) - misfit - rng.standard_exponential()
    angle = 2 * math.pi * rng.random()
    left, right, step = angle - 2 * math.pi, angle, 0.0
    for shrinks in range(MOST_SHRINKS + 1):
        wanted = offset * (math.cos(angle) - 1) + partner * math.sin(angle)
        if add_to_objective(walker.basis, k, wanted - step) or misfit == np.inf:
            # An objective with no optimum would have shown as a decision at a distant bound.
            is_bounded = optimise(walker.boxed, t, walker.side[t], walker.basis)
            misfit = misfit_at(walker, t) if is_bounded else np.inf
        step = wanted
        r = math.sqrt(z_z + step * (2 * g_z + step))
        if ((eta_z + step * g_eta) / r - rho) * (1 - r) - misfit >= level:
            break
        left, right = (angle, right) if angle < 0 else (left, angle)
        angle = left + (right - left) * rng.random() if shrinks < MOST_SHRINKS - 1 else 0.0
    return step, misfit
