"""Follow the objective that strictly explains the most decisions so far."""

import math

import numpy as np

from siolib.base.arrays import Floats, Seed, generator, unit
from siolib.base.errors import warn
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space, off_null_space
from siolib.fits.robust.evidence import Evidence, off_vertex_notes
from siolib.fits.robust.search import best_objective
from siolib.online.learner import Learner

NEAR_GROWTH, FULL_GROWTH = 1.15, 2.0


class RobustLeader(Learner):
    """`fit_robust`, one decision at a time, for objectives of any sign.

    It searches near its estimate whenever the data have grown by 15 %, and everywhere when they
    have doubled, but only if a new decision went unexplained. A round's average cost is constant.
    """

    def __init__(self, n: int, *, sense: str = "max", seed: Seed = 0) -> None:
        super().__init__(n, sense)
        self._rng, self._evidence = generator(seed), Evidence(n)
        self._gain = unit(self._sign * self._start())
        self._unseen = np.eye(n)
        self._searched = self._searched_fully = 0
        self._warned = False

    def _learn(self, data: Decisions) -> None:
        if not self._warned and (notes := off_vertex_notes(data)):
            warn(f"{notes[0]} This learner will not say so again.")
            self._warned = True
        self._evidence.add(data)
        self._unseen = find_null_space(data, among=self._unseen)
        seen = len(self._evidence.cone_of)
        if not len(self._evidence) or seen < NEAR_GROWTH * self._searched:
            return
        fully = seen >= FULL_GROWTH * self._searched_fully
        since = self._searched_fully if fully else self._searched
        if not self._evidence.explained(self._gain)[since:].all():
            near = None if fully else self._gain
            self._gain, _ = best_objective(self._rng, self._evidence, near, thorough=False)
        self._searched = seen
        if fully:
            self._searched_fully = seen

    def _rounds_to_a_change(self) -> int:
        if len(self._unseen):  # any decision may show one of these directions
            return 1
        return max(math.ceil(NEAR_GROWTH * self._searched) - self._seen, 1)

    def _estimate(self) -> Floats:
        seen = off_null_space(self._gain, self._unseen)
        return self._sign * (seen if seen.any() else self._gain)
