"""Follow the objective that strictly explains the most decisions so far."""

import math

import numpy as np

from siolib.base.arrays import Floats, Seed, generator, unit
from siolib.base.compute import one_blas_thread
from siolib.base.errors import warn
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space, off_null_space
from siolib.fits.robust.evidence import Evidence, off_vertex_notes
from siolib.fits.robust.search import best_objective
from siolib.online.learner import Learner

NEAR_GROWTH = 1.15  # of the data, between searches near the estimate
FULL_GROWTH = 2.0  # and between searches everywhere


class RobustLeader(Learner):
    """`fit_robust`, one decision at a time, for objectives of any sign.

    It searches near its estimate whenever the data have grown by 15 %, and everywhere when they
    have doubled, but only if a new decision went unexplained. A round's average cost is constant.

    Parameters
    ----------
    n : int
        The number of items.
    sense : {"max", "min"}, default "max"
        That of the decisions' programs.
    seed : int or numpy.random.Generator, default 0
        Of the searches.

    Examples
    --------
    >>> import siolib as sio
    >>> programs = sio.paper.design("i", 3, 100, seed=0)
    >>> learner = sio.online.RobustLeader(3)
    >>> learner.update(sio.Decisions(programs, programs.solve([1, 4, 1])))
    >>> print(learner.direction.argmax())
    1
    """

    def __init__(self, n: int, *, sense: str = "max", seed: Seed = 0) -> None:
        super().__init__(n, sense)
        self._rng = generator(seed)
        self._evidence = Evidence()
        self._gain = unit(np.full(n, float(self._sign)))  # the objective, as one to maximise
        self._null_space = np.eye(n)  # the directions that no decision has shown
        self._searched_at = self._searched_fully_at = 0  # counts of decisions
        self._warned = False

    def _learn(self, data: Decisions) -> None:
        if not self._warned and (notes := off_vertex_notes(data)):
            warn(f"{notes[0]} This learner will not say so again.")
            self._warned = True
        self._evidence.add(data)
        self._null_space = find_null_space(data, among=self._null_space)
        count = self._count + len(data)
        if not len(self._evidence) or count < NEAR_GROWTH * self._searched_at:
            return
        fully = count >= FULL_GROWTH * self._searched_fully_at
        since = self._searched_fully_at if fully else self._searched_at
        if not self._evidence.explained(self._gain)[since:].all():
            near = None if fully else self._gain
            with one_blas_thread:
                self._gain, _ = best_objective(self._rng, self._evidence, near, thorough=False)
        self._searched_at = count
        if fully:
            self._searched_fully_at = count

    def _rounds_to_a_change(self) -> int:
        if len(self._null_space):  # any decision may show one of these directions
            return 1
        return max(math.ceil(NEAR_GROWTH * self._searched_at) - self._count, 1)

    def _estimate(self) -> Floats:
        shown = off_null_space(self._gain, self._null_space)
        return self._sign * (shown if shown.any() else self._gain)
