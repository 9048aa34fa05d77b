"""Moves of the hidden objectives when their decisions are measured with error (Section 5.2).

An objective is no longer held in one cone: its law is weighted by the normal density of the
observation around its optimum. It is lifted to z as in `gibbs`, and takes an elliptical slice step
(Murray, Adams and MacKay 2010) along each item's axis and each row, while the simplex method
follows its optimum. These directions include every edge of every cone.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_in_place
from siolib.decisions.noise import squared_distance
from siolib.sampling.gibbs import radius
from siolib.solvers.simplex import Basis, Boxed, add_to_objective, new_basis, optimise, stand_at

MOST_SHRINKS = 100
NO_LIFT = (1.0, 0.0, 0.0, 0.0, 0.0)  # for an objective that is normal as it stands


class Walker(NamedTuple):
    """One noisy decision, with an objective, its optimum and the posterior draw behind it."""

    boxed: Boxed
    x: Floats
    sd: float
    c: Floats
    side: Ints
    draw: Ints  # (1,)


@compiled
def noisy_sweep(
    rng: np.random.Generator,
    boxed: Boxed,
    x: Floats,
    sd: float,
    etas: Floats,
    rhos: Floats,
    c: Floats,
    side: Ints,
    vertex: Floats,
) -> None:
    """Move every unit objective c, and with it its `side` and `vertex`, in place."""
    basis = new_basis(boxed)
    for t in range(len(x)):
        eta, rho = etas[t % len(etas)], rhos[t % len(rhos)]
        move_objective(rng, boxed, t, x[t], sd, eta, rho, c[t], side[t], basis)
        for i in range(x.shape[1]):
            vertex[t, i] = basis.value[i]


@compiled_in_place
def move_objective(
    rng: np.random.Generator,
    boxed: Boxed,
    t: int,
    x: Floats,
    sd: float,
    eta: Floats,
    rho: float,
    z: Floats,
    side: Ints,
    basis: Basis,
) -> None:
    """z holds the unit objective of program t on entry and on exit; `basis` gets its optimum."""
    rows, n = boxed.rows[t % len(boxed.rows)], len(z)
    s, precision = rho + n - 1, 0.5 / sd**2
    r, eta_z = radius(rng, n, s), 0.0
    for i in range(n):
        z[i] *= r
        eta_z += eta[i] * z[i]
    z_z = r * r
    stand_at(boxed, t, side, z, basis)
    misfit = precision * squared_distance(boxed, t, x, basis)

    for k in range(len(side)):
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
        step, misfit = slice_step(
            rng, boxed, t, x, precision, k, ellipse, lift, misfit, side, basis
        )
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


@compiled_in_place
def slice_step(
    rng: np.random.Generator,
    boxed: Boxed,
    t: int,
    x: Floats,
    precision: float,
    k: int,
    ellipse: tuple[float, float],
    lift: tuple[float, float, float, float, float],
    misfit: float,
    side: Ints,
    basis: Basis,
) -> tuple[float, float]:
    """A step along variable k's direction g, and the misfit after it. `basis` follows.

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
        if add_to_objective(basis, k, wanted - step) or misfit == np.inf:
            # An objective with no optimum would have shown as a decision at a distant bound.
            is_bounded = optimise(boxed, t, side, basis)
            misfit = precision * squared_distance(boxed, t, x, basis) if is_bounded else np.inf
        step = wanted
        r = math.sqrt(z_z + step * (2 * g_z + step))
        if ((eta_z + step * g_eta) / r - rho) * (1 - r) - misfit >= level:
            break
        left, right = (angle, right) if angle < 0 else (left, angle)
        angle = left + (right - left) * rng.random() if shrinks < MOST_SHRINKS - 1 else 0.0
    return step, misfit
