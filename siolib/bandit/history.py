"""All that the posterior needs of past rounds (Lemma 1), in a size that does not grow."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats


class History(NamedTuple):
    """For each arm's scores z: their number n, their mean, and Σ (z - mean)².

    A score is a reward with the link undone. Sums of z and z² would hold the same, but their
    difference cancels when rewards are large.
    """

    pulls: Floats
    average: Floats
    squares: Floats

    @classmethod
    def empty(cls, arms: int) -> "History":
        return cls(*np.zeros((3, arms)))

    def add(self, arm: int, score: float) -> None:
        """Welford's update."""
        count = self.pulls.item(arm) + 1
        gap = score - self.average.item(arm)
        self.pulls[arm] = count
        self.average[arm] += gap / count
        self.squares[arm] += gap * gap * (count - 1) / count

    def spread(self) -> float:
        """The standard deviation of all rewards together."""
        gaps = self.average - np.average(self.average, weights=self.pulls)
        return float(np.sqrt((self.squares.sum() + self.pulls @ gaps**2) / self.pulls.sum()))
