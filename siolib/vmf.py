"""The von Mises-Fisher law on the unit sphere: density C_n(κ) exp(κ μ·c).

scipy's version returns inf or NaN in high dimension and at extreme κ, and does not compile.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import brentq

from siolib.base.arrays import Floats, Rng, unit
from siolib.base.compute import compiled, compiled_in_place

DEBYE_FROM = 50.0  # from this hypot(ν, κ), ten terms of the expansion reach double precision


def _debye_coefficients(terms: int) -> Floats:
    """Row k holds u_k(p) / p^k as a polynomial in p², by the recurrence of DLMF 10.41.9."""
    p = Polynomial([0, 1])
    u = Polynomial([1])
    table = np.zeros((terms, terms))
    for k in range(terms):
        table[k, : k + 1] = u.coef[k::2]
        u = p**2 * (1 - p**2) * u.deriv() / 2 + ((1 - 5 * p**2) * u).integ() / 8
    return table


DEBYE = _debye_coefficients(11)


@compiled
def log_peak(n: int, kappa: float) -> float:
    """The log density at c = μ, log C_n(κ) + κ, which stays accurate where the two cancel."""
    nu = n / 2 - 1
    size = math.hypot(nu, kappa)
    if size < DEBYE_FROM:
        term = total = 1.0  # the power series
        k = 0
        while term > 1e-17 * total:
            k += 1
            term *= kappa * kappa / (4 * k * (k + nu))
            total += term
        log_bessel = math.log(total) - math.lgamma(nu + 1) - nu * math.log(2) - kappa
    else:
        total = 0.0  # Debye's expansion, by Horner's rule in p² and in 1 / size
        p_squared = (nu / size) ** 2
        for k in range(len(DEBYE) - 1, -1, -1):
            term = 0.0
            for power in range(k, -1, -1):
                term = term * p_squared + DEBYE[k, power]
            total = total / size + term
        log_bessel = nu * nu / (size + kappa) - nu * math.log(nu + size)
        log_bessel += math.log(total) - math.log(2 * math.pi * size) / 2
    # log_bessel is log(I_ν(κ) exp(-κ) / κ^ν).
    return -log_bessel - n / 2 * math.log(2 * math.pi)


@compiled
def mean_length(n: int, kappa: float) -> float:
    """A_n(κ) = E[μ·c], so that E[c] = A_n(κ) μ."""
    return kappa / (2 * math.pi) * math.exp(log_peak(n, kappa) - log_peak(n + 2, kappa))


@compiled
def _log_peaks(n: int, kappa: Floats) -> Floats:
    return np.array([log_peak(n, value) for value in kappa])


def log_peaks(n: int, kappa: Floats) -> Floats:
    return _log_peaks(n, np.array(kappa, dtype=float).ravel()).reshape(np.shape(kappa))


def mean_lengths(n: int, kappa: Floats) -> Floats:
    return kappa * variances(n, kappa)[0]


def variances(n: int, kappa: Floats) -> tuple[Floats, Floats]:
    """Of c across μ, which is A_n(κ)/κ in each direction, and of c along μ, which is A_n'(κ)."""
    across = np.exp(log_peaks(n, kappa) - log_peaks(n + 2, kappa)) / (2 * math.pi)
    along = 1 - (kappa * across) ** 2 - (n - 1) * across
    return across, np.where(kappa > 1e4 * n, (n - 1) / 2 * across**2, along)  # terms cancel


def covariance(eta: Floats) -> Floats:
    """(n, n) Cov(c) under η = κμ, which is also the information about η in one observed c."""
    across, along = variances(len(eta), np.linalg.norm(eta[None], axis=1))
    return across * np.eye(len(eta)) + (along - across) * np.outer(unit(eta), unit(eta))


def natural(mean: Floats) -> Floats:
    """The η = κμ under which E[c] is this vector, of length below 1."""
    n = len(mean)
    length = min(float(np.linalg.norm(mean)), 1 - 1e-9)
    kappa = brentq(lambda k: mean_length(n, k) - length, 0.0, 2 * n / (1 - length))
    return kappa * unit(mean)


@compiled_in_place
def draw(rng: Rng, mu: Floats, kappa: float, out: Floats) -> None:
    """One draw into `out`, by Wood's (1994) rejection rule, written in 1 - μ·c for large κ.

    The draw's bearing about μ leans towards what `out` holds on entry; zeros make it uniform.
    """
    n = len(mu)
    gap = -1.0
    while gap < 0:
        gap = _propose_gap(rng, n, kappa)
    for i in range(n):
        out[i] += rng.standard_normal()
    _place(mu, gap, out)


@compiled_in_place
def _propose_gap(rng: Rng, n: int, kappa: float) -> float:
    """Wood's candidate for 1 - μ·c, or -1 when it is rejected. Its draws do not depend on κ."""
    near = rng.standard_gamma((n - 1) / 2)
    far = rng.standard_gamma((n - 1) / 2)
    b = (n - 1) / (2 * kappa + math.hypot(2 * kappa, n - 1))
    typical = 2 * b / (1 + b)
    gap = 2 * b * near / (b * near + far)
    ratio = (typical + gap - typical * gap) / (typical * (2 - typical))
    log_acceptance = kappa * (typical - gap) + (n - 1) * math.log(ratio)
    return gap if log_acceptance >= -rng.standard_exponential() else -1.0


@compiled_in_place
def _place(mu: Floats, gap: float, out: Floats) -> None:
    """Turn `out` into the unit vector with its bearing about μ, and with μ·c = 1 - gap."""
    n = len(mu)
    along = squares = 0.0
    for i in range(n):
        along += out[i] * mu[i]
    for i in range(n):
        out[i] -= along * mu[i]
        squares += out[i] ** 2
    sideways = math.sqrt(gap * (2 - gap) / squares)
    for i in range(n):
        out[i] = (1 - gap) * mu[i] + sideways * out[i]


@compiled
def _draw_each(rng: Rng, mu: Floats, kappa: Floats) -> Floats:
    out = np.zeros(mu.shape)
    for s in range(len(mu)):
        draw(rng, mu[s], kappa[s], out[s])
    return out


def sample(rng: Rng, mu: Floats, kappa: Floats | float, size: int) -> Floats:
    """(size, n) draws. The unit vector mu is (n,) or (size, n); kappa is a scalar or (size,)."""
    shape = (size, np.shape(mu)[-1])
    return _draw_each(rng, np.full(shape, mu, dtype=float), np.full(size, kappa, dtype=float))


@compiled
def paired_sample(rng: Rng, mu: Floats, kappa: Floats) -> Floats:
    """A draw for each row, made so that one stream gives nearby draws under nearby laws.

    Every row takes its random numbers in every round, so a rejection does not shift the others'.
    """
    size, n = mu.shape
    out = rng.standard_normal((size, n))
    gaps = np.full(size, -1.0)
    while np.any(gaps < 0):
        for s in range(size):
            gap = _propose_gap(rng, n, kappa[s])
            if gaps[s] < 0:
                gaps[s] = gap
    for s in range(size):
        _place(mu[s], gaps[s], out[s])
    return out
