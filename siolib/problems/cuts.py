"""Forward problems whose cones are known only through their solver."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.cones.solved import SolvedCones
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.polyhedra import Polyhedra
from siolib.solvers.matrices import Constraints

EXACT = 1e-6  # how far a solver may leave a quantity from its optimum


@dataclass(frozen=True, eq=False)
class Solved(ForwardProblem):
    """A forward problem that can be solved, but has no list of the constraints at a vertex."""

    @abstractmethod
    def rivals(self, rows: Ints, gains: Floats, x: Floats) -> Floats:
        """For each row of gains, an optimum of that problem, in which that x is feasible.

        Where it is unbounded, this is x plus a direction that gains for ever.
        """

    @property
    @abstractmethod
    def kinds(self) -> Ints:
        """(T,) For each program, the index of the first that is identical to it."""

    @property
    @abstractmethod
    def compact(self) -> Constraints:
        """The constraints that are known. They may allow more than the solver does."""

    def cones(self, located: Located) -> SolvedCones:
        x = located.x
        tolerance = EXACT * ((min(np.abs(x).max(), 1.0) or 1.0) + 0.1 * np.abs(x))
        if isinstance(self, Polyhedra):  # one whole unit is no rounding error, even in millions
            tolerance[self.integrality & (tolerance > 0.5)] = 0.5
        differences = partial(self._differences, x, tolerance)
        is_binary = self.is_quick and bool(np.isin(self.bounds, (0, 1)).all())
        return SolvedCones(
            self.compact, located.active, self.names, x, differences, self.kinds, is_binary
        )

    def _differences(self, x: Floats, tolerance: Floats, rows: Ints, gains: Floats) -> Floats:
        """These rows of x, less the solver's optima, without rounding error."""
        differences = x[rows] - self.rivals(rows, gains, x[rows])
        return differences * (np.abs(differences) > tolerance[rows])
