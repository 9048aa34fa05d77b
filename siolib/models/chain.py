"""A model's Markov chain: the hidden objectives, and the updates of its blocks given them."""

from abc import ABC, abstractmethod

import numpy as np

from siolib.base.arrays import Floats
from siolib.hidden.move import Hidden


class Chain(ABC):
    """One chain, over objectives to maximise. It must survive pickling."""

    def __init__(self, hidden: Hidden) -> None:
        self.hidden = hidden
        self.rng = hidden.rng

    @abstractmethod
    def sweep(self) -> None:
        """Move the hidden objectives under their laws, and then the parameters given them."""

    @abstractmethod
    def row(self) -> Floats:
        """The parameters now."""

    def advance(self, draws: int, thin: int) -> Floats:
        """A row after every `thin` steps, which ends with the noise if that is unknown."""
        rows = []
        for _ in range(draws):
            for _ in range(thin):
                self.sweep()
            rows.append(np.append(self.row(), self.hidden.unknowns))
        return np.array(rows)
