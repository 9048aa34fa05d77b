"""The von Mises-Fisher law of one new program's objective."""

import math
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.cones.cone import Cone
from siolib.cones.packing import pack
from siolib.hidden.generators import InCones
from siolib.hidden.move import Laws
from siolib.models.predictive import Predictive
from siolib.sampling.ghk import Normals

WALKERS, SWEEPS = 32, 40  # that find where in a rare cone its mass lies


class VmfPredictive(Predictive):
    """From draws (S,) of κ, and (S, n) of the centre: μ, or κμ where it is made of coefficients."""

    def __init__(self, centres: Floats, kappa: Floats) -> None:
        self.count, self.n = centres.shape
        self.centres = centres
        self.mu = unit(centres)
        self.kappa = kappa
        self.eta = kappa[:, None] * self.mu

    @cached_property
    def rho(self) -> Floats:
        """E[η·c]"""
        return self.kappa * vmf.mean_lengths(self.n, self.kappa)

    @cached_property
    def log_normaliser(self) -> Floats:
        return vmf.log_peaks(self.n, self.kappa) - self.kappa

    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        return vmf.paired_sample(rng, self.mu[chosen], self.kappa[chosen])

    def scaled(self, samples: Floats, chosen: Ints) -> Floats:
        """Their mean is then the centre."""
        lengths = np.vecdot(self.centres, self.eta) / self.rho
        return samples * lengths[chosen, None]

    def densities(self, rng: Rng) -> tuple[Laws, Floats]:
        return (self.eta, self.rho, np.empty((self.count, 0, 0))), self.log_normaliser

    def normals(self, rng: Rng, chosen: Ints, centre: Floats | None = None) -> Normals:
        """N(η/√s, I), with s = ρ + n - 1, and the weight that gives its direction the right law."""
        n = self.n
        eta = pull = self.eta[chosen]
        rho = self.rho[chosen]
        if centre is not None:
            # A pull away from the cone would only shrink the samples.
            rho = np.maximum(eta @ centre, 0.0)
            pull = eta + np.outer(rho - eta @ centre, centre) / (centre @ centre)
        s = rho + n - 1
        means = pull / np.sqrt(s)[:, None]
        # A sample's length is ours to choose: this gamma law of |z|² matches the normal's.
        shape = (s + n + 1) / 4
        rate = (shape - 0.5) / s
        constant = self.log_normaliser[chosen] + shape * np.log(rate) - gammaln(shape)
        constant += math.log(2) + (n * math.log(2 * math.pi) + np.vecdot(means, means)) / 2

        def log_weight(which: Ints, z: Floats) -> Floats:
            squares = np.vecdot(z, z)
            length = (shape[which] - n / 2) * np.log(squares) + (0.5 - rate[which]) * squares
            direction = np.vecdot(eta[which], z) / np.sqrt(squares) - np.vecdot(means[which], z)
            return constant[which] + length + direction

        return Normals(means, np.eye(n)[None], log_weight)

    def centre(self, rng: Rng, cone: Cone) -> Floats:
        """By a short MCMC run under the mean η."""
        hidden = InCones(pack([(cone, np.arange(WALKERS))], WALKERS), rng)
        eta = self.eta.mean(axis=0, keepdims=True)
        centres = [unit(cone.inside)]
        # Walkers would stick if the pull towards μ came all at once.
        for pull in np.geomspace(0.01, 100, 2 * SWEEPS).clip(max=1):
            rho = np.maximum(pull * eta @ centres[-1], 0.0)
            centres.append(hidden.move(pull * eta, rho).mean(axis=0))
        return np.mean(centres[-SWEEPS:], axis=0)
