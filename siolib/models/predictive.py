"""The law of one new program's objective, and the probability that it gives a cone."""

from abc import ABC, abstractmethod

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.cones.cone import Cone
from siolib.cones.solved import SolvedCone
from siolib.hidden.move import Laws
from siolib.problems.programs import Programs
from siolib.sampling.ghk import (
    TARGET_ERROR,
    Estimate,
    Normals,
    Simulator,
    even_uniforms,
    log_mean,
    spaced,
    weigh_until,
)
from siolib.sampling.rare_cones import rare_probability
from siolib.sampling.solved_cones import solved_probability

DRAWS = 256  # in a batch. Factorising a covariance costs more than a sample, so each gives several
PATIENCE = 4000  # draws, which cost about as much as aiming the samples


class Predictive(ABC):
    """One program's objective to maximise, over n items: a law for each of `count` draws."""

    n: int
    count: int

    @abstractmethod
    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        """An objective from each chosen law. `shared_seed` is one for all programs."""

    @abstractmethod
    def normals(self, rng: Rng, chosen: Ints, centre: Floats | None = None) -> Normals:
        """The chosen laws, for a cone whose unit objectives have about the mean `centre`."""

    @abstractmethod
    def densities(self, rng: Rng) -> tuple[Laws, Floats]:
        """Every law as a hidden objective takes it, with a precision each, and log normalisers."""

    def centre(self, rng: Rng, cone: Cone) -> Floats | None:
        """For `normals`, if they depend on it."""
        return None

    def scaled(self, samples: Floats, chosen: Ints) -> Floats:
        """Samples on the scale of the fit's coefficients, which no decision depends on."""
        return samples

    def optima(self, programs: Programs, t: int, gains: Floats, chosen: Ints) -> Floats:
        """Program t's decisions, for `gains` in its own order that the chosen laws gave."""
        return programs.problem.optima(unit(gains), t)

    def at(self, programs: Programs, t: int, x: Floats) -> "Predictive":
        """What to ask about the cone of decision x, where more than that cone matters."""
        return self

    def estimate(self, rng: Rng, cone: Cone, target: float) -> Estimate:
        """The log probability of a cone and its standard error, sampled down to `target`."""

        def some_laws(count: int, centre: Floats | None = None) -> Normals:
            return self.normals(rng, spaced(rng, count, self.count), centre)

        def batch() -> Floats:
            uniforms = even_uniforms(rng, DRAWS * (2 if cone.rank < 5 else 4), self.n)
            return log_mean(Simulator(cone, some_laws(DRAWS)).plain(uniforms))

        if isinstance(cone, SolvedCone):
            return solved_probability(rng, cone, some_laws, target)
        if not cone.rank:
            return 0.0, 0.0
        estimate = weigh_until(target, batch, PATIENCE)
        if estimate[1] <= max(target, TARGET_ERROR):
            return estimate
        every = np.tile(np.arange(self.count), -(-DRAWS // self.count))
        return rare_probability(rng, cone, self.normals(rng, every, self.centre(rng, cone)), target)

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        """(count, S) Log weights whose means are each law's probability of the cone.

        All laws use the same (S, ·) `uniforms`, so their errors are alike.
        """
        normals = self.normals(np.random.default_rng(0), np.arange(self.count))
        return Simulator(cone, normals).plain(np.tile(uniforms, (self.count, 1)))
