"""A forward problem from outside siolib: the items get 0 to n - 1 points, the best the most."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from oracles import quietly

import siolib as sio
from siolib.base.names import Names
from siolib.cones.batch import Cones
from siolib.problems.forward import ForwardProblem
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints


@dataclass(frozen=True, eq=False)
class Sorting(ForwardProblem):
    def optima(self, gains, t=None):
        return gains.argsort(axis=1).argsort(axis=1).astype(float)

    def cones(self, located):
        """The rays are the n - 1 sets of the best items. No bound is needed."""
        x, n = located.x, self.n
        active = np.tile(np.arange(3 * n - 1) < n - 1, (len(x), 1))
        best = (x[:, None] >= np.arange(1, n)[:, None]).astype(float)
        sums, total = np.sum(best * x[:, None], axis=2), x.sum(axis=1, keepdims=True)
        parts = Constraints(best, sums, np.ones((1, 1, n)), total, *self.bounds)
        return Cones(parts.repeated(len(x), n), active, self.names)

    def describe(self):
        return "sort the items"


SORTING = Programs._of(Sorting(1, 3, "max", Names()))
SETS = np.eye(3).tolist() + [np.eye(3)[list(two)].sum(axis=0) for two in combinations(range(3), 2)]
PERMUTAHEDRON = sio.LinearPrograms(SETS, [2] * 3 + [3] * 3, [[1, 1, 1]], [3], bounds=(None, None))
TASTES = np.random.default_rng(0).normal([1, 0.5, -0.5], 1, (200, 3))


@pytest.mark.parametrize("family", ["vmf", "gaussian"])
def test_it_gives_what_the_same_linear_program_does(family):
    x, found = SORTING.solve(TASTES), []
    assert x == pytest.approx(PERMUTAHEDRON.solve(TASTES))
    for programs in (SORTING, PERMUTAHEDRON):
        data = quietly(sio.Decisions, programs, x)
        post = quietly(sio.fit_posterior, data, family=family, chains=2, draws=400, seed=0)
        mean = post.predict(programs, draws=4000, seed=0).mean[0]
        found.append([*post.direction, *mean, post.log_score(data[:50]).mean()])
    assert found[0] == pytest.approx(found[1], abs=0.08)
    assert found[0][3:6] == pytest.approx(x.mean(axis=0), abs=0.1)


def test_the_robust_fit_takes_it():
    data = sio.Decisions(SORTING, SORTING.solve(np.vstack([[[3, 1, 2]] * 40, TASTES[:5]])))
    assert np.argsort(sio.fit_robust(data, seed=0).direction).tolist() == [1, 2, 0]


def test_what_needs_constraints_is_refused_with_the_reason():
    x = SORTING.solve(TASTES)
    with pytest.raises(sio.InputError, match="needs linear programs, and these sort the items"):
        sio.Decisions(SORTING, x, noise=0.1)
    with pytest.raises(sio.InputError, match="needs linear programs"):
        sio.concatenate([sio.Decisions(SORTING, x), sio.Decisions(PERMUTAHEDRON, x)])


def test_its_batches_are_joined():
    data = sio.Decisions(SORTING, SORTING.solve(TASTES))
    assert sio.concatenate([data[:50], data[50:]]).explained_by(TASTES).all()
