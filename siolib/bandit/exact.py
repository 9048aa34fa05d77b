"""Independent draws from the posterior, for GCL-PS, in the cases that allow them.

In each, m = F w + u, where F holds the features' prior means and u is normal given at most one
number: σ² under the conjugate prior, or q = |ϑ|² when the latent priors are centred and round.
"""

import math
from dataclasses import dataclass

import numpy as np

from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError

COARSE, FINE = 24, 96  # points of the grids that find the posterior of log q, and that sample it
NEGLIGIBLE = 18.0  # the grids leave out what lies this far below the highest log density


@dataclass(frozen=True, eq=False)
class Exact:
    model: Model
    centre: Floats  # (K,) the prior mean of m
    loadings: Floats  # (K, size) of F w on standard normals
    own: Floats  # (K,) the variance of u, which is times q when `freedom` is positive
    prior_df: int  # of q's chi-square prior

    @classmethod
    def of(cls, model: Model) -> "Exact":
        d, latent_dim = model.x.shape[1], model.latent_mean.shape[1]
        features, root = np.hstack([model.x, model.latent_mean]), model.weight_root
        loadings = features @ root
        linear = model, features @ model.weight_mean, loadings[:, loadings.any(axis=0)]
        known = len(model.known_variance) > 0
        if (known or model.conjugate) and not model.latent_root.any():
            return cls(*linear, np.zeros(len(features)), 0)
        if known and not root[d:].any():
            return cls(*linear, ((model.weight_mean[d:] @ model.latent_root) ** 2).sum(axis=1), 0)
        centred = not (model.latent_mean.any() or model.weight_mean[d:].any() or root[:d, d:].any())
        if known and centred and _is_round(root[d:, d:]) and _is_round(model.latent_root):
            return cls(*linear, (root[d, d] * model.latent_root[:, 0, 0]) ** 2, latent_dim)
        raise InputError(
            "These priors have no exact sampler. It needs conjugate=True with latent features "
            "known or absent; or noise_sd with the latent features or their weights known, or "
            "with both centred on zero and alike in every direction. Leave method at its default."
        )

    def draw(self, rng: Rng, history: History, count: int) -> tuple[Floats, Floats]:
        """(count, K) each: m and σ."""
        model, size = self.model, self.loadings.shape[1]
        variance = np.ones(len(self.own)) if model.conjugate else model.known_variance
        precision = history.pulls / variance
        own = self.own[None]
        if self.prior_df:
            own = own * np.exp(self._draw_log_q(rng, history, precision, count))[:, None]
        factor, scale = self._factor(history, precision, own), np.ones((count, 1))
        if model.conjugate:
            squares = history.squares.sum() + factor[0, size, size] ** 2
            gamma = rng.standard_gamma(model.noise_shape[0] + history.pulls.sum() / 2, (count, 1))
            scale = np.sqrt((model.noise_scale[0] + squares / 2) / np.maximum(gamma, 1e-100))
        target = factor[:, :size, size] + scale * rng.standard_normal((count, size))
        v = np.linalg.solve(factor[:, :size, :size], target[..., None])[..., 0]
        shared, left = self.centre + v @ self.loadings.T, 1 / (1 + own * precision)
        mean = left * (shared + own * precision * history.average)
        mean += np.sqrt(own * left) * rng.standard_normal(mean.shape)
        return mean, scale * np.sqrt(variance)

    def _factor(self, history: History, precision: Floats, own: Floats) -> Floats:
        """For each row of `own`, R of the regression stacked over its prior, target last."""
        size = self.loadings.shape[1]
        weights = np.sqrt(precision / (1 + own * precision))[..., None]
        rows = weights * np.column_stack([self.loadings, history.average - self.centre])
        prior = np.broadcast_to(np.eye(size, size + 1), (len(own), size, size + 1))
        return np.asarray(np.linalg.qr(np.concatenate([rows, prior], axis=1), mode="r"))

    def _log_density(self, history: History, precision: Floats, log_q: Floats) -> Floats:
        own = self.own * np.exp(log_q)[:, None]
        diagonal = np.abs(np.diagonal(self._factor(history, precision, own), axis1=1, axis2=2))
        deviance = np.log1p(own * precision).sum(axis=1) + diagonal[:, -1] ** 2
        deviance += 2 * np.log(diagonal[:, :-1]).sum(axis=1) + np.exp(log_q) - self.prior_df * log_q
        return (deviance.min() - deviance) / 2

    def _draw_log_q(self, rng: Rng, history: History, precision: Floats, count: int) -> Floats:
        """Narrow a grid to the posterior, and sample the log density's linear interpolant."""
        # Past these ends the density falls: with the prior, and faster than the fit can gain.
        misfit = precision @ (history.average - self.centre) ** 2
        low = -2 * NEGLIGIBLE / self.prior_df - math.log1p(self.own @ precision)
        high = math.log(misfit + 4 * (self.prior_df + NEGLIGIBLE))
        for _ in range(20):
            grid = np.linspace(low, high, COARSE)
            held = np.flatnonzero(self._log_density(history, precision, grid) >= -NEGLIGIBLE)
            low, high = grid[max(held[0] - 1, 0)], grid[min(held[-1] + 1, COARSE - 1)]
            if held[-1] - held[0] >= COARSE // 3:
                break
        grid, step = np.linspace(low, high, FINE, retstep=True)
        log_density = self._log_density(history, precision, grid)
        slope = np.diff(log_density)
        fall = np.maximum(np.abs(slope), 1e-12)
        mass = np.exp(np.maximum(log_density[1:], log_density[:-1])) * -np.expm1(-fall) / fall
        cell = rng.choice(FINE - 1, count, p=mass / mass.sum())
        inward = -np.log1p(rng.random(count) * np.expm1(-fall[cell])) / fall[cell]
        return grid[cell] + step * np.where(slope[cell] > 0, 1 - inward, inward)


def _is_round(roots: Floats) -> bool:
    return np.array_equal(roots, roots[..., :1, :1] * np.eye(roots.shape[-1]))
