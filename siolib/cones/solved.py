"""What is asked of cones that are known only through a solver. `siolib.discrete` supplies them.

Such a cone has no list of rays. Any point that beats the decision gives a *cut*: a wall that bounds
the cone from outside.
"""

from abc import ABC, abstractmethod
from typing import Any

from siolib.base.arrays import Bools, Floats, Rng
from siolib.cones.batch import Cones
from siolib.cones.cone import Cone


class SolvedCone(Cone, ABC):
    """One of them. It has `lines`, `contains` and `within`, but no rays, and `facets` is None."""

    @abstractmethod
    def some_facets(self) -> Floats:
        """Unit inward normals. There are none if every objective gives the decision."""

    @abstractmethod
    def cut(self, c: Floats) -> Floats:
        """A unit inward normal that the unit c is not strictly inside, or else c itself."""

    @abstractmethod
    def estimate(self, rng: Rng, law: Any, target: float) -> tuple[float, float]:
        """As `Predictive.estimate`, which `law` is."""


class WithinCuts(ABC):
    """One chain's hidden objectives, `c`. A move stands only if the solver agrees."""

    c: Floats
    unknowns: Floats
    has_rooms: bool  # is `rooms` quick?

    @abstractmethod
    def move(self, etas: Floats, rhos: Floats) -> Floats:
        """As `InCones.move`, under von Mises-Fisher laws."""

    @abstractmethod
    def move_normal(self, z: Floats, precision: Floats, pulls: Floats) -> Floats:
        """A move of each z under a normal law, where `pulls` is precision @ (z - mean)."""

    @abstractmethod
    def rooms(self, z: Floats, item: int) -> tuple[Floats, Floats]:
        """The least and the greatest change of this item's coefficient that each cone allows."""


class SolvedCones(Cones, ABC):
    @abstractmethod
    def cone(self, t: int) -> SolvedCone: ...

    @abstractmethod
    def explainable(self) -> Bools:
        """(T,) Is each decision the only optimum under some objective?"""

    @abstractmethod
    def seconds_per_solve(self) -> float: ...

    @abstractmethod
    def start(self, rng: Rng) -> WithinCuts: ...
