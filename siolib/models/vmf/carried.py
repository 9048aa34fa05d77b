"""Lifted objectives y that follow their mean m without leaving their cones, for `Hmc`.

Both kinds have the same four methods. `hold` notes what is to stay fixed. `follow(m)` then gives
each |y|² and m·y, and the log Jacobian. `pull_back` turns the log density's slopes in those into
its gradient in m. `put_back` writes the last y into the multipliers.
"""

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled_for_sums
from siolib.cones.packing import PackedCones, generator_rows, generators

SHARPNESS = 1.4  # of the softplus, at which a held number is most like a quantile
EXP_SERIES = (1 / np.cumprod(np.arange(1, 7)))[::-1].copy()
LOG_SERIES = 2 / np.arange(11, 0, -2)


class InTurn:
    """Objectives in non-degenerate cones, built one coordinate at a time, as in the GHK simulator.

    In a cone's own orthonormal axes its facets make a triangle, so each coordinate has a floor that
    the earlier ones settle. A free number w gives the coordinate w + push / SHARPNESS, where
    push = softplus(SHARPNESS (floor - w)), and the log Jacobian -push. A truncated normal
    coordinate then has a nearly normal w, wherever its floor lies. So holding w - m is much like
    holding its quantile, and far cheaper.

    The K decisions are the last axis of each array, along which loops vectorise.
    """

    def __init__(self, cones: PackedCones, decisions: Ints, mu: Floats) -> None:
        """The facets nearest to μ come first, where truncation is exact."""
        chosen, cone_of = np.unique(cones.cone_of[decisions], return_inverse=True)
        is_facet = np.arange(cones.n) < cones.ray_count[chosen, None]
        normals = np.linalg.inv(generators(cones, chosen, cones.n)).mT
        margins = normals @ mu / np.linalg.norm(normals, axis=2)
        order = np.argsort(np.where(is_facet, margins, np.inf), kind="stable")
        q, r = np.linalg.qr(np.take_along_axis(normals, order[..., None], axis=1).mT)
        diagonal = np.einsum("kii->ki", r)
        signs = np.sign(diagonal)[:, None]
        sizes = np.abs(diagonal)
        # The multipliers are sizes * (triangle @ y), and the triangle has a unit diagonal.
        parts = (
            is_facet.astype(float),
            q * signs,
            r.mT * signs / sizes[..., None],
            sizes,
        )
        self._is_facet, self._axes, self._triangle, self._sizes = (
            np.moveaxis(part[cone_of], 0, -1).copy() for part in parts
        )
        self._decisions = decisions
        self._places = decisions, order[cone_of].T  # of each coordinate's multiplier

    def hold(self, z: Floats, lam: Floats, m: Floats) -> None:
        offsets = np.einsum("ijk,ki->jk", self._axes, z[self._decisions] - m)
        slacks = np.where(self._is_facet, np.maximum(lam[self._places] / self._sizes, 1e-100), 1e3)
        self._held = offsets + np.log(-np.expm1(-SHARPNESS * slacks)) / SHARPNESS

    def follow(self, m: Floats) -> tuple[Floats, Floats, float]:
        self._centres = (m @ self._axes.reshape(len(m), -1)).reshape(len(m), -1)
        y = self._y = self._centres + self._held
        self._shares = np.zeros(y.shape)
        log_jacobian = _push_up(self._is_facet, self._triangle, y, self._shares)
        return np.einsum("jk,jk->k", y, y), np.einsum("jk,jk->k", y, self._centres), log_jacobian

    def pull_back(self, by_square: Floats, by_product: Floats) -> Floats:
        by_y = 2 * by_square * self._y + by_product * self._centres
        _push_back(self._triangle, self._shares, by_y)
        return self._axes.reshape(len(by_y), -1) @ (by_y + by_product * self._y).ravel()

    def put_back(self, lam: Floats) -> None:
        slacks = np.einsum("jik,ik->jk", self._triangle, self._y)
        lam[self._places] = self._sizes * np.where(self._is_facet, np.abs(slacks), slacks)


class AlongLines:
    """Objectives in degenerate cones, which have no such axes.

    Their coordinates along the cones' lines keep their offsets from m, which no facet can hinder,
    and the rest stays still. On a network, most lie along lines.
    """

    def __init__(self, cones: PackedCones, decisions: Ints) -> None:
        chosen = cones.cone_of[decisions]
        is_line = np.arange(np.diff(cones.generator_start).max()) >= cones.ray_count[chosen, None]
        self._lines = generator_rows(cones, chosen, is_line)
        self._decisions = decisions

    def hold(self, z: Floats, lam: Floats, m: Floats) -> None:
        self._z = z[self._decisions]
        self._start = lam[self._decisions]
        self._first_centres = self._coordinates(m)

    def follow(self, m: Floats) -> tuple[Floats, Floats, float]:
        self._centres = self._coordinates(m)
        self._shifts = self._centres - self._first_centres
        self._y = self._start + self._shifts
        squares = np.vecdot(self._z, self._z) + np.vecdot(self._shifts, self._start + self._y)
        return squares, self._z @ m + np.vecdot(self._shifts, self._centres), 0.0

    def pull_back(self, by_square: Floats, by_product: Floats) -> Floats:
        by_line = 2 * by_square[:, None] * self._y
        by_line += by_product[:, None] * (self._shifts + self._centres)
        return by_product @ self._z + self._lines.T @ by_line.ravel()

    def put_back(self, lam: Floats) -> None:
        lam[self._decisions] = self._y

    def _coordinates(self, m: Floats) -> Floats:
        """(K, generators) Of m along each line, and 0 for a ray."""
        return (self._lines @ m).reshape(len(self._decisions), -1)


@compiled_for_sums
def _push_up(is_facet: Floats, triangle: Floats, y: Floats, shares: Floats) -> float:
    """Turn free numbers into coordinates, in place, and return the log Jacobian.

    `shares` holds zeros, and gets the slope of each coordinate in its floor.
    """
    n, K = y.shape
    log_jacobian = 0.0
    for j in range(n):
        gaps = shares[j]  # each floor less its free number
        for i in range(j + 1):
            for t in range(K):
                gaps[t] -= triangle[j, i, t] * y[i, t]
        for t in range(K):
            push, share = _softplus(SHARPNESS * gaps[t])
            gaps[t] = is_facet[j, t] * share
            y[j, t] += is_facet[j, t] * push / SHARPNESS
            log_jacobian -= is_facet[j, t] * push
    return log_jacobian


@compiled_for_sums
def _push_back(triangle: Floats, shares: Floats, slopes: Floats) -> None:
    """`_push_up` backwards: from slopes in y to slopes in the free numbers, with the Jacobian's."""
    n, K = slopes.shape
    for j in range(n - 1, -1, -1):
        for t in range(K):
            shares[j, t] *= slopes[j, t] - SHARPNESS
        for i in range(j + 1):
            for t in range(K):
                slopes[i, t] -= shares[j, t] * triangle[j, i, t]


@compiled_for_sums
def _softplus(x: float) -> tuple[float, float]:
    """log(1 + exp(x)) and its slope, to 1e-6, by series that vectorise."""
    big = 0.0
    for term in EXP_SERIES:
        big = (big + term) * abs(x) / 16
    big += 1
    for _ in range(4):  # to exp(|x|)
        big *= big
    v = 1 / (2 * big + 1)
    rest = 0.0
    for term in LOG_SERIES:  # of 2 atanh(v)
        rest = rest * v * v + term
    small = 1 / (big + 1)
    return max(x, 0.0) + rest * v, 1 - small if x > 0 else small
