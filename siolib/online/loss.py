"""The paper's Algorithms 1 and 2, which minimise the suboptimality loss.

By duality a decision's loss, max c·x' - c·x, is the least Σ y_j slack_j over multipliers y >= 0
that make c from the normals of its constraints. So Algorithm 1's total loss is one LP, which
grows by a block with each decision and is solved from its last basis.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from siolib.base.arrays import Floats, as_floats, positive_number, unit, whole_number
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.online.learner import Learner
from siolib.problems.polyhedra import linear
from siolib.solvers.highs import add_rows, is_solved, new_highs
from siolib.solvers.matrices import Constraints

MOST_TURNS = 20


class FollowTheLeader(Learner):
    """Algorithm 1: minimise the total suboptimality loss of the decisions so far.

    Args:
        domain: "sphere", as printed, or "simplex", which allows no negative coefficient.

    On the simplex the minimum is exact. The sphere is not convex, so there it is a local one: the
    LP is solved on the tangent plane at the last leader, and again at its solution, until that
    stays put. Each time the data have doubled, the 2n points ±e_i are tried as starts too.
    """

    def __init__(self, n: int, *, sense: str = "max", domain: str = "sphere") -> None:
        super().__init__(n, sense)
        if domain not in ("sphere", "simplex"):
            raise InputError(f"domain must be 'sphere' or 'simplex', not {domain!r}.")
        self._on_sphere = domain == "sphere"
        self._leader, self._solved, self._restarted = unit(self._start()), 0, 0
        self._blocks: list[tuple[Constraints, Floats]] = []
        self._build()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_highs": None}  # HiGHS cannot be copied, so it is rebuilt

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _blocks=list(state["_blocks"]))
        self._build()

    def _build(self) -> None:
        n, self._highs = self._n, new_highs()
        self._highs.addVars(n, np.full(n, -np.inf if self._on_sphere else 0), np.full(n, np.inf))
        add_rows(self._highs, np.ones((1, n)), 1.0, 1.0)
        for block in self._blocks:
            self._add_block(*block)

    def _learn(self, data: Decisions) -> None:
        for t, x in enumerate(data.located.x):
            self._blocks.append((linear(data.problem, "FollowTheLeader").one(t), x))
            self._add_block(*self._blocks[-1])

    def _add_block(self, constraints: Constraints, x: Floats) -> None:
        A_ub, b_ub, A_eq, _, lower, upper = constraints
        n, highs = self._n, self._highs
        normals = np.vstack([A_ub, -np.eye(n), np.eye(n), A_eq, -A_eq])
        slack = np.concatenate([b_ub - A_ub @ x, x - lower, upper - x, np.zeros(2 * len(A_eq))])
        size = np.abs(normals).max(axis=1)
        real = np.isfinite(slack) & (size > 0)
        normals, slack = normals[real] / size[real, None], np.maximum(slack[real], 0) / size[real]
        k, start = len(slack), highs.getNumCol()
        highs.addVars(k, np.zeros(k), np.full(k, np.inf))
        highs.changeColsCost(k, np.arange(start, start + k, dtype=np.int32), -slack)
        block = scipy.sparse.csr_array(np.hstack([-self._sign * np.eye(n), normals.T]))
        columns = np.where(block.indices < n, block.indices, block.indices - n + start)
        block = scipy.sparse.csr_array((block.data, columns, block.indptr), (n, start + k))
        add_rows(highs, block, 0.0, 0.0)

    def _estimate(self) -> Floats:
        if self._solved < self._seen:
            found = [self._descend(self._leader) if self._on_sphere else self._solve()]
            if self._on_sphere and (self._seen >= 2 * self._restarted or found[0][0] == np.inf):
                found += map(self._descend, np.vstack([np.eye(self._n), -np.eye(self._n)]))
                self._restarted = self._seen
            loss, leader = min(found, key=lambda pair: round(pair[0], 9))
            if loss == np.inf:
                raise InputError("Every objective in the domain leaves some program unbounded.")
            self._leader, self._solved = leader, self._seen
        return self._leader

    def _descend(self, c: Floats) -> tuple[float, Floats]:
        """Points of the tangent plane lie outside the sphere, so each turn lowers the loss."""
        loss = np.inf
        for _ in range(MOST_TURNS):
            for i, coefficient in enumerate(c):
                self._highs.changeCoeff(0, i, coefficient)
            new_loss, new_c = self._solve()
            if new_loss > loss - 1e-9 or new_loss == np.inf:
                break
            loss, c, stays = new_loss, new_c, new_c @ c > 1 - 1e-12
            if stays:
                break
        return loss, c

    def _solve(self) -> tuple[float, Floats]:
        """The minimiser at unit length, with its loss; infinite when there is none."""
        self._highs.run()
        if not is_solved(self._highs):
            return np.inf, self._leader
        c = np.array(self._highs.getSolution().col_value[: self._n])
        return -self._highs.getObjectiveValue() / float(np.linalg.norm(c)), unit(c)


def onto_simplex(c: Floats) -> Floats:
    """The nearest point with c >= 0 and sum c = 1: c less a threshold, cut off at zero."""
    thresholds = (np.sort(c)[::-1].cumsum() - 1) / np.arange(1, len(c) + 1)
    return np.maximum(c - thresholds.max(), 0.0)


def onto_ball(c: Floats) -> Floats:
    return c / max(float(np.linalg.norm(c)), 1.0)


DOMAINS = {"simplex": onto_simplex, "ball": onto_ball}


class GradientDescent(Learner):
    """Algorithm 2: c ← Proj_K(c - step (x̂ - x)), where x̂ is the decision that c would make.

    Args:
        domain: The convex set K. "simplex" allows no negative coefficient. "ball" allows any sign,
            but holds 0, where the loss is least, so the iterates shrink towards it. For another
            set, give the function that projects onto it.
        radius: The bound D on |x|. The default, √n, is that of 0 <= x <= 1.
        horizon: T gives the printed step 1/(D√T). Without it, step t is 1/(D√t), as in the proof.
        averaged: Estimate by the mean of the iterates, which is steadier than the last.

    The first iterate is the projection of (1, ..., 1)/√n: on the simplex, its centre.
    """

    def __init__(
        self,
        n: int,
        *,
        sense: str = "max",
        domain: str | Callable[[Floats], Floats] = "simplex",
        radius: float | None = None,
        horizon: int | None = None,
        averaged: bool = False,
    ) -> None:
        super().__init__(n, sense)
        if not (callable(domain) or (isinstance(domain, str) and domain in DOMAINS)):
            raise InputError(f"domain must be 'simplex', 'ball' or a projection, not {domain!r}.")
        self._projection = domain if callable(domain) else DOMAINS[domain]
        self._radius = n**0.5 if radius is None else positive_number(radius, "radius")
        self._horizon = None if horizon is None else whole_number(horizon, "horizon")
        self._averaged = averaged
        self._c = self._total = self._project(np.full(n, n**-0.5))

    def replay(self, data: Decisions) -> Floats:
        start = self.direction
        with self._taking(data) as seen:
            estimates = np.array(self._descend(seen))
        estimates[~estimates.any(axis=1)] = super()._start()
        return np.vstack([start, unit(estimates) + 0.0])

    def _learn(self, data: Decisions) -> None:
        self._descend(data)

    def _descend(self, data: Decisions) -> list[Floats]:
        """Take a step for each decision, and return the estimate after each."""
        c, total, solve, estimates = self._c, self._total, data.problem.solver(), []
        for t, x in enumerate(data.x):
            step = 1 / (self._radius * (self._horizon or self._seen + t + 1) ** 0.5)
            c = self._project(c - step * self._sign * (solve(t, c) - x))
            total = total + c
            estimates.append(total if self._averaged else c)
        self._c, self._total = c, total
        return estimates

    def _estimate(self) -> Floats:
        c = self._total if self._averaged else self._c
        return c if c.any() else super()._start()  # zero has no direction

    def _start(self) -> Floats:
        return self._estimate()

    def _project(self, c: Floats) -> Floats:
        if self._projection in DOMAINS.values():  # checking ours would cost more than a round
            return self._projection(c)
        projected = as_floats(self._projection(c), "The projection")
        if projected.shape != c.shape or not np.isfinite(projected).all():
            raise InputError(f"The projection must return {len(c)} finite numbers: {projected}.")
        return projected
