"""What is asked of the law of one new program's objective."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.cones.cone import Cone
from siolib.hidden.elliptical_slice import Walker
from siolib.problems.programs import Programs


class Normals(NamedTuple):
    """S normal laws, and what reweights points (S, ·, n) from each into a law of objectives."""

    means: Floats
    covariances: Floats
    log_ratio: Callable[[Floats], Floats]


class Predictive(ABC):
    """One program's objective to maximise, over n items: a law for each of `count` draws."""

    n: int
    count: int

    @abstractmethod
    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        """An objective from each chosen law. `shared_seed` is one for all programs."""

    @abstractmethod
    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        """The log probability of a cone and its standard error, sampled down to `target`."""

    def optima(self, problems: Programs, t: int, gains: Floats, chosen: Ints) -> Floats:
        """Program t's decisions, for `gains` in its own order that the chosen laws gave."""
        return problems.problem.optima(unit(gains), t)

    def at(self, problems: Programs, t: int, x: Floats) -> "Predictive":
        """What to ask about the cone of decision x, where more than that cone matters."""
        return self

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        """(count, S) Log weights whose means are each law's probability of the cone.

        All laws use the same (S, ·) `uniforms`, so their errors are alike.
        """
        raise InputError("This family gives no likelihood for each draw.")

    def normals(self, rng: Rng, chosen: Ints, centre: Floats) -> Normals:
        """Stand-ins for the chosen laws, in a cone whose unit objectives have about this mean."""
        raise InputError("This family cannot score decisions that only a solver knows.")

    def visit(self, rng: Rng, walker: Walker, draw: Ints, steps: int) -> Floats:
        """The vertices of a chain over one noisy decision's objective, and its law, `draw[0]`."""
        raise InputError("This family cannot score decisions with noise.")
