"""What is asked of a Markov chain."""

from abc import abstractmethod

import numpy as np

from siolib.base.arrays import Floats
from siolib.hidden.objectives import Hidden
from siolib.sampling import runner


class Sampler(runner.Sampler):
    """One Markov chain over objectives to maximise. It must survive pickling."""

    hidden: Hidden | None = None  # a family that takes noise keeps its objectives here

    @abstractmethod
    def sweep(self) -> None:
        """Move the hidden objectives within their cones, and then the parameters given them."""

    @abstractmethod
    def row(self) -> Floats:
        """The parameters now."""

    def advance(self, draws: int, thin: int) -> Floats:
        """A row after every `thin` sweeps, which ends with the noise if that is unknown."""
        rows = []
        for _ in range(draws):
            for _ in range(thin):
                self.sweep()
            rows.append(np.append(self.row(), self.hidden.unknowns if self.hidden else []))
        return np.array(rows)
