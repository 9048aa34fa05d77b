"""What the draws mean: one von Mises-Fisher law for all decisions, or one that covariates shift."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import gammaln

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.compute import compiled
from siolib.cones.cone import Cone
from siolib.cones.packing import pack, starting_multipliers
from siolib.decisions.unseen import seen_part
from siolib.families.family import Draws, Law, Normals, Panels, Predictive, Stored, pooled, varying
from siolib.families.linear import LinearLaw
from siolib.programs.problems import Problems, warn_of_unused
from siolib.sampling.elliptical_slice import Walker, move_objective
from siolib.sampling.ghk import (
    TARGET_ERROR,
    even_uniforms,
    log_mean,
    spaced,
    truncated_in_turn,
    weigh_until,
)
from siolib.sampling.gibbs import sweep

BATCH, RUNS = 256, 16  # samples, and the parts from which their error is judged
PATIENCE = 400  # such parts, which cost about as much as aiming the samples


@dataclass(frozen=True, eq=False)
class VmfLaw(Law):
    """One direction μ and one concentration κ."""

    family = "vmf"
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {"mu": ("item",), "kappa": ()}

    def direction(self, draws: Draws) -> Floats:
        mu, kappa = pooled(draws["mu"]), pooled(draws["kappa"])
        return unit(seen_part(unit(vmf.mean_lengths(mu.shape[1], kappa) @ mu), self.unseen))

    def labels(self, items: list[str]) -> list[str]:
        return [*items, "kappa"]

    def item_of(self) -> Ints:
        return np.append(np.arange(self.unseen.shape[1]), -1)

    def typical(self, draws: Draws) -> Floats:
        return seen_part(draws["mu"], self.unseen)

    def rows(self, draws: Draws) -> Floats:
        mu = draws["mu"]
        direction = np.round(unit(seen_part(mu, self.unseen)), 12) if len(self.unseen) else mu
        return np.dstack([direction, draws["kappa"]])

    def monitored(self, draws: Draws) -> Floats:
        rows = self.rows(draws)
        if not len(self.unseen):
            return rows
        # κ trades off against the unseen part of μ. The seen part's signal-to-noise ratio does not.
        rows[..., -1] = np.linalg.norm(self.signal(draws), axis=-1)
        return varying(rows)

    def signal(self, draws: Draws) -> Floats:
        kappa = draws["kappa"][..., None]
        return kappa * self.typical(draws) / _spread(self.unseen.shape[1], kappa)

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        warn_of_unused(problems.covariates.labels)
        law = VmfPredictive(problems.programs.sign * pooled(draws["mu"]), pooled(draws["kappa"]))
        return lambda t: law

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} per unit in μ, with its {level} interval"
        return Panels({label: slice(self.unseen.shape[1])}, {"kappa": "Concentration κ"}, {})

    def legend(self, meaning: str) -> str:
        return "The larger kappa is, the less the objective varies between decisions."


@dataclass(frozen=True, eq=False)
class VmfRegressionLaw(LinearLaw):
    """The centre is η_t = κ_t μ_t."""

    family = "vmf"

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        centre = self.centres(self._for_forecasts(draws), problems)
        return lambda t: VmfPredictive(unit(eta := centre(t)), np.linalg.norm(eta, axis=1))

    def signal(self, draws: Draws) -> Floats:
        kappa = np.linalg.norm(self.typical(draws), axis=-1, keepdims=True)
        return self.coefficients(draws) / _spread(self.unseen.shape[1], kappa)

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} in κμ when all covariates are 0, with its {level} interval"
        n, count = self.unseen.shape[1], len(self.item_of())
        return Panels({label: slice(n), "Change in κμ per unit": slice(n, count)}, {}, {})


def _spread(n: int, kappa: Floats) -> Floats:
    """About how far each coordinate of the objective scatters, on the scale of κμ."""
    return np.sqrt(kappa * vmf.mean_lengths(n, kappa) + n - 1)


def restore(stored: Stored) -> Law:
    return (VmfRegressionLaw if "features" in stored.about else VmfLaw).restore(stored)


def is_plain(law: Law) -> bool:
    """Is this the paper's own law, whose draws are "mu" and "kappa"?"""
    return isinstance(law, VmfLaw)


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
        return cls(cone.tableau, np.vstack([cone.axes, cone.lines]), cone.inverse @ cone.axes.T)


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
