"""Rank-normalised R-hat and effective sample size (Vehtari et al. 2021).

They equal ArviZ's, which the tests check. The stopping rule has its own copy because importing
ArviZ takes longer than many fits.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.special import ndtri

from siolib.arrays import Floats

MOST_R_HAT = 1.01
LEAST_ESS = 400
LOOSE_R_HAT, LOOSE_ESS = 1.05, 100  # for correlations, which are many


class Diagnostics(NamedTuple):
    """One entry a quantity. `ess` is the smaller of the bulk and the tail sizes."""

    r_hat: Floats
    ess: Floats

    @property
    def passed(self) -> bool:
        return bool(np.all(self.r_hat <= MOST_R_HAT) and np.all(self.ess >= LEAST_ESS))

    def __str__(self) -> str:
        return f"largest R-hat {self.r_hat.max():.3f}, smallest ESS {self.ess.min():,.0f}"


class Verdict(NamedTuple):
    """On a fit's identified quantities, and on its correlations if it has any."""

    main: Diagnostics
    correlations: Diagnostics | None = None

    @property
    def passed(self) -> bool:
        r_hat, ess = self.correlations or (1.0, np.inf)
        return self.main.passed and bool(np.all(r_hat <= LOOSE_R_HAT) and np.all(ess >= LOOSE_ESS))

    @property
    def targets(self) -> str:
        loose = f", and for correlations {LOOSE_R_HAT} and {LOOSE_ESS}" * bool(self.correlations)
        return f"the targets are {MOST_R_HAT} and {LEAST_ESS}{loose}"

    def __str__(self) -> str:
        return f"{self.main}" + f"; for correlations, {self.correlations}" * bool(self.correlations)


def diagnose(draws: Floats) -> Diagnostics:
    """Diagnose draws of shape (chain, draw, quantity). Fewer than four draws give NaN."""
    if draws.shape[1] < 4:
        return Diagnostics(*np.full((2, draws.shape[2]), np.nan))
    r_hat, ess = [], []
    for quantity in np.moveaxis(draws, 2, 0):
        half = quantity.shape[1] // 2
        split = np.vstack([quantity[:, :half], quantity[:, -half:]])
        bulk, folded = _normal_scores(split), _normal_scores(np.abs(split - np.median(split)))
        tails = [(split <= q).astype(float) for q in np.quantile(quantity, [0.05, 0.95])]
        with np.errstate(divide="ignore", invalid="ignore"):
            r_hat.append(np.fmax(_r_hat(bulk), _r_hat(folded)))
            ess.append(min(map(_ess, [bulk, *tails])))
    return Diagnostics(np.array(r_hat), np.array(ess))


def _normal_scores(chains: Floats) -> Floats:
    _, position, ties = np.unique(chains, return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return ndtri((ranks - 3 / 8) / (chains.size + 1 / 4))[position].reshape(chains.shape)


def _r_hat(chains: Floats) -> float:
    length = chains.shape[1]
    within = chains.var(axis=1, ddof=1).mean()
    return float(np.sqrt((length - 1) / length + chains.mean(axis=1).var(ddof=1) / within))


def _ess(chains: Floats) -> float:
    """Geyer's initial monotone sequence estimate."""
    if np.ptp(chains) == 0:
        return chains.size
    length = chains.shape[1]
    padded = scipy.fft.next_fast_len(2 * length, real=True)
    spectrum = scipy.fft.rfft(chains - chains.mean(axis=1, keepdims=True), padded)
    covariance = scipy.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), padded)[:length] / length
    within = covariance[0] * length / (length - 1)
    rho = 1 - (within - covariance) / (covariance[0] + chains.mean(axis=1).var(ddof=1))
    rho[0] = 1
    pairs = rho[: max((length - 1) // 2, 1) * 2].reshape(-1, 2).sum(axis=1)
    stop = int(np.argmax(np.append(pairs[:-1] <= 0, True)))
    time = 2 * np.minimum.accumulate(pairs[:stop]).sum() - 1 + max(rho[2 * stop], 0)
    return float(chains.size / max(time, 1 / np.log10(chains.size)))
