"""The paper's Algorithm 2: projected gradient descent on the suboptimality loss."""

from collections.abc import Callable
from functools import partial

import numpy as np

from siolib.base.arrays import Floats, as_floats, positive_number, whole_number
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.online.learner import Learner, as_directions


def onto_simplex(c: Floats) -> Floats:
    """The nearest point with c >= 0 and sum c = 1: c less a threshold, cut off at zero."""
    thresholds = (np.sort(c)[::-1].cumsum() - 1) / np.arange(1, len(c) + 1)
    return np.maximum(c - thresholds.max(), 0.0)


def onto_ball(c: Floats) -> Floats:
    return c / max(float(np.linalg.norm(c)), 1.0)


def _projected(projection: Callable[[Floats], Floats], c: Floats) -> Floats:
    """By a user's own function, whose answer is checked."""
    projected = as_floats(projection(c), "The projection")
    if projected.shape != c.shape or not np.isfinite(projected).all():
        raise InputError(f"The projection must return {len(c)} finite numbers: {projected}.")
    return projected


DOMAINS = {"simplex": onto_simplex, "ball": onto_ball}


class GradientDescent(Learner):
    """Algorithm 2: c ← Proj_K(c - step (x̂ - x)), where x̂ is the decision that c would make.

    The first iterate is the projection of (1, ..., 1)/√n: on the simplex, its centre.

    Parameters
    ----------
    n : int
        The number of items.
    sense : {"max", "min"}, default "max"
        That of the decisions' programs.
    domain : {"simplex", "ball"} or callable, default "simplex"
        The convex set K. "simplex" allows no negative coefficient. "ball" allows any sign, but
        holds 0, where the loss is least, so the iterates shrink towards it. For another set, give
        the function that projects onto it.
    radius : float, optional
        The bound D on the length of x. The default, √n, is that of 0 <= x <= 1.
    horizon : int, optional
        T gives the printed step 1/(D√T). Without it, step t is 1/(D√t), as in the proof.
    averaged : bool, default False
        Whether to estimate by the mean of the iterates, which is steadier than the last.

    Examples
    --------
    >>> import siolib as sio
    >>> programs = sio.paper.design("i", 3, 100, seed=0)
    >>> learner = sio.online.GradientDescent(3)
    >>> learner.update(sio.Decisions(programs, programs.solve([1, 4, 1])))
    >>> print(learner.direction.argmax())
    1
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
        self._project = partial(_projected, domain) if callable(domain) else DOMAINS[domain]
        self._radius = n**0.5 if radius is None else positive_number(radius, "radius")
        self._horizon = None if horizon is None else whole_number(horizon, "horizon")
        self._averaged = averaged
        self._c = self._total = self._project(np.full(n, n**-0.5))
        self._latest = [self._c]  # the estimate after each decision of the last update

    def replay(self, data: Decisions) -> Floats:
        start = self._estimate()
        self.update(data)
        return as_directions(np.array([start, *self._latest]))

    def _learn(self, data: Decisions) -> None:
        c, total = self._c, self._total  # kept aside, in case a step fails
        estimates = []
        for t, x in enumerate(data.x):
            step = 1 / (self._radius * (self._horizon or self._count + t + 1) ** 0.5)
            (best,) = data.problem.finite_optima(self._sign * c[None], t)
            c = self._project(c - step * self._sign * (best - x))
            total = total + c
            estimates.append(total if self._averaged else c)
        self._c, self._total = c, total
        self._latest = estimates

    def _estimate(self) -> Floats:
        return self._latest[-1]
