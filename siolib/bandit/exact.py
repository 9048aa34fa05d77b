"""Independent draws from the posterior, for GCL-PS, in the cases that allow them.

In each, m = F w + u, where F holds the features' prior means and u is normal given at most one
number: σ² under the conjugate prior, or q = |ϑ|² when the latent priors are centred and round.
That number is drawn first, then w with u integrated out, and then m.
"""

import math

import numpy as np
from scipy.special import softmax

from siolib.bandit.history import History
from siolib.bandit.priors import BanditModel
from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError

COARSE = 24  # points of the grids that find the posterior of log q
FINE = 96  # points at which its density is then computed
NODES = 2000  # points at which that is interpolated, and from which log q is drawn
NEGLIGIBLE = 18.0  # the grids leave out what lies this far below the highest log density


class ExactSampler:
    """The sampler of a model that has one. Any other is refused."""

    def __init__(self, model: BanditModel) -> None:
        d = model.x.shape[1]
        chol = model.weight_chol
        latent_weights = model.weight_mean[d:]
        is_linear = not model.latent_chol.any()
        is_known = len(model.known_variance) > 0
        is_centred = not (model.latent_mean.any() or latent_weights.any() or chol[:d, d:].any())
        if (model.conjugate and is_linear) or (is_known and (is_linear or not chol[d:].any())):
            self.df = 0  # of q's chi-square prior, where there is a q
        elif is_known and is_centred and _is_round(chol[d:, d:]) and _is_round(model.latent_chol):
            self.df = len(latent_weights)
            latent_weights = chol[d:, d]  # any ϑ with q = 1
        else:
            raise InputError(
                "These priors have no exact sampler. It needs conjugate=True with latent features "
                "known or absent; or noise_sd with the latent features or their weights known, or "
                "with both centred on zero and alike in every direction. Leave method at its "
                "default."
            )
        features = np.hstack([model.x, model.latent_mean])
        loadings = features @ chol
        self.model = model
        self.prior_mean = features @ model.weight_mean  # (K,) of m
        self.loadings = loadings[:, loadings.any(axis=0)]  # of F w on standard normals
        self.u_variance = ((latent_weights @ model.latent_chol) ** 2).sum(axis=1)  # (K,) at q = 1

    def draw(self, rng: Rng, history: History, count: int) -> tuple[Floats, Floats]:
        """(count, K) each: m and σ."""
        model = self.model
        variance = np.ones(len(model.x)) if model.conjugate else model.known_variance
        precision = history.pulls / variance
        u_variance = self.u_variance[None]
        if self.df:
            u_variance = u_variance * np.exp(self._draw_log_q(rng, history, precision, count))
        R = self._factor(history, precision, u_variance)
        scale = np.ones((count, 1))
        if model.conjugate:
            squares = history.squares.sum() + R[0, -1, -1] ** 2
            gamma = rng.standard_gamma(model.noise_shape[0] + history.pulls.sum() / 2, (count, 1))
            scale = np.sqrt((model.noise_scale[0] + squares / 2) / np.maximum(gamma, 1e-100))
        target = rng.normal(R[:, :-1, -1], scale)
        v = np.linalg.solve(R[:, :-1, :-1], target[..., None])[..., 0]
        regression = self.prior_mean + v @ self.loadings.T
        shrinkage = 1 / (1 + u_variance * precision)  # of an arm's average, towards the regression
        mean = shrinkage * (regression + u_variance * precision * history.average)
        return rng.normal(mean, np.sqrt(u_variance * shrinkage)), scale * np.sqrt(variance)

    def _factor(self, history: History, precision: Floats, u_variance: Floats) -> Floats:
        """For each row of `u_variance`, QR's R of the regression over its prior, target last."""
        size = self.loadings.shape[1]
        weights = np.sqrt(precision / (1 + u_variance * precision))[..., None]
        rows = weights * np.column_stack([self.loadings, history.average - self.prior_mean])
        prior = np.tile(np.eye(size, size + 1), (len(rows), 1, 1))
        return np.asarray(np.linalg.qr(np.hstack([rows, prior]), mode="r"))

    def _logp(self, history: History, precision: Floats, log_q: Floats) -> Floats:
        """The log posterior of log q on a grid, less its largest value."""
        u_variance = np.outer(np.exp(log_q), self.u_variance)
        squares = np.linalg.diagonal(self._factor(history, precision, u_variance)) ** 2
        deviance = np.log1p(u_variance * precision).sum(axis=1) + squares[:, -1]
        deviance += np.log(squares[:, :-1]).sum(axis=1) + np.exp(log_q) - self.df * log_q
        return (deviance.min() - deviance) / 2

    def _draw_log_q(self, rng: Rng, history: History, precision: Floats, count: int) -> Floats:
        """(count, 1) Narrow a grid to the posterior, and sample the log density's interpolant."""
        # Past these ends the density falls: with the prior, and faster than the fit can gain.
        misfit = precision @ (history.average - self.prior_mean) ** 2
        low = -2 * NEGLIGIBLE / self.df - math.log1p(self.u_variance @ precision)
        high = math.log(misfit + 4 * (self.df + NEGLIGIBLE))
        for _ in range(20):
            grid = np.linspace(low, high, COARSE)
            ends = np.flatnonzero(self._logp(history, precision, grid) >= -NEGLIGIBLE)[[0, -1]]
            low, high = grid.take(np.add(ends, [-1, 1]), mode="clip")
            if np.ptp(ends) >= COARSE // 3:
                break
        grid = np.linspace(low, high, FINE)
        nodes = np.linspace(low, high, NODES)
        logp = np.interp(nodes, grid, self._logp(history, precision, grid))
        return rng.choice(nodes, (count, 1), p=softmax(logp))


def _is_round(chol: Floats) -> bool:
    """Is each matrix a multiple of the identity?"""
    return np.array_equal(chol, chol[..., :1, :1] * np.eye(chol.shape[-1]))
