"""All that the posterior needs of past rounds (Lemma 1), in a size that does not grow."""

from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats


class History(NamedTuple):
    """For each arm, of its rewards z with the link undone: n, their mean, and Σ (z - mean)².

    Sums of z and z² would hold the same, but their difference cancels when rewards are large.
    """

    pulls: Floats
    average: Floats
    squares: Floats

    @classmethod
    def empty(cls, arms: int) -> "History":
        return cls(np.zeros(arms), np.zeros(arms), np.zeros(arms))

    def add(self, arm: int, z: float) -> None:
        """Welford's update."""
        count, gap = self.pulls.item(arm) + 1, z - self.average.item(arm)
        self.pulls[arm] = count
        self.average[arm] += gap / count
        self.squares[arm] += gap * gap * (count - 1) / count

    def spread(self) -> float:
        """The standard deviation of all rewards together."""
        gaps = self.average - np.average(self.average, weights=self.pulls)
        return float(np.sqrt((self.squares.sum() + self.pulls @ gaps**2) / self.pulls.sum()))
