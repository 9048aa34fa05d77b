"""Rank-normalised R-hat and effective sample size (Vehtari et al. 2021).

They equal ArviZ's, which the tests check. The stopping rule has its own copy because importing
ArviZ takes longer than many fits.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.special import ndtri
from scipy.stats import rankdata

from siolib.base.arrays import Floats
from siolib.base.compute import all_cores

MOST_R_HAT = 1.01
LEAST_ESS = 400
LOOSE_R_HAT, LOOSE_ESS = 1.05, 100  # for correlations, which are many
BATCH = 30_000  # numbers diagnosed at once: they fit a core's cache, and threads seldom wait


class Diagnostics(NamedTuple):
    """One entry a quantity. `ess` is the smaller of the bulk and the tail sizes."""

    r_hat: Floats
    ess: Floats

    def meet(self, most_r_hat: float, least_ess: float) -> bool:
        return bool(np.all(self.r_hat <= most_r_hat) and np.all(self.ess >= least_ess))

    def __str__(self) -> str:
        return f"largest R-hat {self.r_hat.max():.3f}, smallest ESS {self.ess.min():,.0f}"


class Verdict(NamedTuple):
    """On a fit's identified quantities, and on its correlations if it has any."""

    main: Diagnostics
    correlations: Diagnostics | None = None

    @property
    def passed(self) -> bool:
        if self.correlations and not self.correlations.meet(LOOSE_R_HAT, LOOSE_ESS):
            return False
        return self.main.meet(MOST_R_HAT, LEAST_ESS)

    @property
    def targets(self) -> str:
        loose = f", and for correlations {LOOSE_R_HAT} and {LOOSE_ESS}" if self.correlations else ""
        return f"the targets are {MOST_R_HAT} and {LEAST_ESS}{loose}"

    def __str__(self) -> str:
        loose = f"; for correlations, {self.correlations}" if self.correlations else ""
        return f"{self.main}{loose}"


def diagnose(draws: Floats) -> Diagnostics:
    """Diagnose draws of shape (chain, draw, quantity). Fewer than four draws give NaN."""
    chains, length, count = draws.shape
    if length < 4 or not count:
        return Diagnostics(*np.full((2, count), np.nan))
    step = max(1, BATCH // (chains * length))
    batches = [draws[..., k : k + step] for k in range(0, count, step)]
    with all_cores() as pool:
        return Diagnostics(*np.hstack(list(pool.map(_diagnose, batches))))


def _diagnose(draws: Floats) -> Diagnostics:
    """From here on, arrays are (quantity, chain, draw)."""
    whole = np.ascontiguousarray(np.moveaxis(draws, 2, 0))
    half = draws.shape[1] // 2
    split = np.concatenate([whole[..., :half], whole[..., -half:]], axis=1)
    bulk = _normal_scores(split)
    folded = _normal_scores(np.abs(split - np.median(split, axis=(1, 2), keepdims=True)))
    ends = np.quantile(whole, [0.05, 0.95], axis=(1, 2), keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = [_ess(bulk), *(_ess((split <= end).astype(float)) for end in ends)]
        return Diagnostics(np.fmax(_r_hat(bulk), _r_hat(folded)), np.min(sizes, axis=0))


def _normal_scores(chains: Floats) -> Floats:
    """The normal quantile at each draw's rank."""
    ranks = rankdata(chains.reshape(len(chains), -1), axis=1)
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(chains.shape)


def _r_hat(chains: Floats) -> Floats:
    length = chains.shape[2]
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt((length - 1) / length + chains.mean(axis=2).var(axis=1, ddof=1) / within)


def _ess(chains: Floats) -> Floats:
    """Geyer's initial monotone sequence estimate."""
    count, _, length = chains.shape
    size = chains[0].size
    means = chains.mean(axis=2)
    padded = scipy.fft.next_fast_len(2 * length, real=True)
    waves = scipy.fft.rfft(chains - means[..., None], padded)
    power = np.sum(np.abs(waves) ** 2, axis=1)
    covariance = scipy.fft.irfft(power, padded)[:, :length] / size
    variance = covariance[:, :1]
    between = means.var(axis=1, ddof=1, keepdims=True)
    rho = 1 - (variance * length / (length - 1) - covariance) / (variance + between)
    rho[:, 0] = 1
    pairs = rho[:, : max((length - 1) // 2, 1) * 2]
    pairs = pairs[:, ::2] + pairs[:, 1::2]
    pairs[:, -1] = 0
    falling = np.minimum.accumulate(pairs, axis=1)
    last = rho[np.arange(count), 2 * (falling > 0).sum(axis=1)]
    time = 2 * falling.clip(0).sum(axis=1) - 1 + last.clip(0)
    is_constant = np.ptp(chains, axis=(1, 2)) == 0
    return np.where(is_constant, size, size / np.maximum(time, 1 / np.log10(size)))
