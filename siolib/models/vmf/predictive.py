"""The von Mises-Fisher law of one new program's objective."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled
from siolib.cones.cone import Cone
from siolib.cones.packing import pack, starting_multipliers
from siolib.hidden.elliptical_slice import Walker, move_objective
from siolib.hidden.gibbs import sweep
from siolib.models.predictive import Normals, Predictive
from siolib.sampling.ghk import (
    TARGET_ERROR,
    even_uniforms,
    log_mean,
    spaced,
    truncated_in_turn,
    weigh_until,
)

BATCH, RUNS = 256, 16  # samples, and the parts from which their error is judged
PATIENCE = 400  # such parts, which cost about as much as aiming the samples


class VmfPredictive(Predictive):
    """From draws (S, n) of μ and (S,) of κ. Cones are scored by a normal vector, reweighted."""

    def __init__(self, mu: Floats, kappa: Floats) -> None:
        self.count, self.n = mu.shape
        self.mu, self.kappa, self.eta = mu, kappa, kappa[:, None] * mu

    @cached_property
    def rho(self) -> Floats:
        return self.kappa * vmf.mean_lengths(self.n, self.kappa)

    @cached_property
    def log_normaliser(self) -> Floats:
        return vmf.log_peaks(self.n, self.kappa) - self.kappa

    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        return vmf.paired_sample(rng, self.mu[chosen], self.kappa[chosen])

    def visit(self, rng: Rng, walker: Walker, draw: Ints, steps: int) -> Floats:
        return _visit(rng, walker, draw, (self.eta, self.rho, self.log_normaliser), steps)

    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        if not cone.rank:
            return 0.0, 0.0
        frame, rho, tilt = Frame.of(cone), self.rho, np.zeros(self.n)

        def batch() -> Floats:
            return self._some(rng, frame, rho, tilt)[0]

        # Runs of Sobol points are even too, so their means show how small the error really is.
        found = weigh_until(target, lambda: log_mean(batch().reshape(RUNS, -1)), PATIENCE)
        if found[1] <= max(target, TARGET_ERROR):
            return found
        rho, tilt = self._aim(rng, cone, frame)
        return weigh_until(target, lambda: np.concatenate([batch() for _ in range(4)]))

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        frame, every, tilt = Frame.of(cone), np.arange(self.count), np.zeros(self.n)
        samples = (np.tile(own[: self.n], (self.count, 1)) for own in uniforms)
        return np.array([self._sample(frame, every, self.rho, tilt, own)[0] for own in samples]).T

    def normals(self, rng: Rng, chosen: Ints, centre: Floats) -> Normals:
        eta, n = self.eta[chosen, None], self.n
        s = np.maximum(eta @ centre, 0.0) + n - 1
        means = eta / np.sqrt(s)[..., None]

        def log_ratio(z: Floats) -> Floats:
            w2, r2, along = (np.sum(terms, axis=2) for terms in ((z - means) ** 2, z**2, eta * z))
            normal = -(w2 + n * math.log(2 * math.pi)) / 2
            return self._log_lifted(chosen[:, None], s, r2, along) - normal

        return Normals(means[:, 0], np.tile(np.eye(n), (len(chosen), 1, 1)), log_ratio)

    def _aim(self, rng: Rng, cone: Cone, frame: "Frame") -> tuple[Floats, Floats]:
        """A precision and a shift that put the samples where a short MCMC run finds the mass."""
        walkers, sweeps = 32, 40
        packed = pack([(cone, np.arange(walkers))], walkers, self.n)
        lam, eta = starting_multipliers(rng, packed), self.eta.mean(axis=0)
        centres, total = [unit(cone.rays.sum(axis=0))], np.empty((1, self.n))
        # Walkers would stick if the pull towards μ came all at once.
        for pull in np.append(np.geomspace(1e-2, 1, sweeps), np.ones(sweeps)):
            rho = max(float(pull * eta @ centres[-1]), 0.0)
            sweep(rng, packed, lam, pull * eta[None], np.array([rho]), total)
            centres.append(total[0] / walkers)
        centre = np.mean(centres[-sweeps:], axis=0)
        rhos, tilt = np.maximum(self.eta @ centre, 0.0), np.zeros(self.n)
        for _ in range(16):
            _, z = self._some(rng, frame, rhos, tilt)
            tilt += centre * np.sqrt(rhos + self.n - 1).mean() - z.mean(axis=0) @ frame.basis
        return rhos, tilt

    def _some(self, rng: Rng, frame: "Frame", rhos: Floats, tilt: Floats) -> tuple[Floats, Floats]:
        chosen = spaced(rng, BATCH, self.count)
        return self._sample(frame, chosen, rhos, tilt, even_uniforms(rng, BATCH, self.n))

    def _sample(
        self, frame: "Frame", chosen: Ints, rhos: Floats, tilt: Floats, uniforms: Floats
    ) -> tuple[Floats, Floats]:
        """Log weights and points z, in the frame, drawn from N(η/√s + tilt, I), s = ρ + n - 1."""
        n, rank = self.n, len(frame.tableau)
        eta, s = self.eta.take(chosen, axis=0) @ frame.basis.T, rhos[chosen] + n - 1
        mean = eta / np.sqrt(s)[:, None] + frame.basis @ tilt
        law = frame.root[None], 0 * chosen, mean[:, :rank] @ frame.root.T
        weights, white, _ = truncated_in_turn(frame.tableau, *law, uniforms)
        z = mean + white
        w2, r2, along = (
            np.einsum("si,si->s", *pair) for pair in [(white, white), (z, z), (eta, z)]
        )
        weights += (w2 + n * math.log(2 * math.pi)) / 2
        return weights + self._log_lifted(chosen, s, r2, along), z

    def _log_lifted(self, chosen: Ints, s: Floats, r2: Floats, along: Floats) -> Floats:
        """The log density of a z whose direction has the chosen law, from |z|² and η·z."""
        # Its length is ours to choose: this gamma law of |z|² matches the proposal's.
        shape = (s + self.n + 1) / 4
        rate = (shape - 0.5) / s
        length = math.log(2) + shape * np.log(rate) - gammaln(shape) - rate * r2
        direction = self.log_normaliser[chosen] + along / np.sqrt(r2)
        return direction + length + (shape - self.n / 2) * np.log(r2)


class Frame(NamedTuple):
    """Orthonormal coordinates in which a cone's basic multipliers are root @ z, with a triangle."""

    tableau: Floats
    basis: Floats
    root: Floats

    @classmethod
    def of(cls, cone: Cone) -> "Frame":
        return cls(cone.tableau, np.vstack([cone.axes, cone.lineality]), cone.inverse @ cone.axes.T)


@compiled
def _visit(rng: Rng, walker: Walker, draw: Ints, laws: tuple[Floats, ...], steps: int) -> Floats:
    (etas, rhos, log_normalisers), c = laws, walker.c[0]
    path = np.empty((steps, len(c)))
    for step in range(steps):
        old, new = draw[0], int(rng.random() * len(etas))
        gain = log_normalisers[new] - log_normalisers[old]
        for i in range(len(c)):
            gain += (etas[new, i] - etas[old, i]) * c[i]
        if gain > -rng.standard_exponential():
            draw[0] = new
        move_objective(rng, walker, 0 * step, etas[draw[0]], rhos[draw[0]])
        for i in range(len(c)):
            path[step, i] = walker.vertex[0, i]
    return path
