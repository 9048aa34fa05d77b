"""The paper's Algorithm 2: projected gradient steps on the suboptimality loss."""

from collections.abc import Callable

import numpy as np

from siolib.base.arrays import Floats, as_floats, positive_number, whole_number
from siolib.base.errors import InputError
from siolib.decisions.observations import Observations
from siolib.online.learner import Learner


def onto_simplex(c: Floats) -> Floats:
    """The nearest point with c >= 0 and sum c = 1: c less a threshold, cut off at zero."""
    thresholds = (np.cumsum(np.sort(c)[::-1]) - 1) / np.arange(1, len(c) + 1)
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

    def _learn(self, data: Observations) -> None:
        c, total = self._c, self._total
        for t, x in enumerate(data.x):
            step = 1 / (self._radius * (self._horizon or self._seen + t + 1) ** 0.5)
            programs = data.programs if len(data) == 1 else data.programs.take(np.array([t]))
            c = self._project(c - step * self._sign * (programs.solve(c)[0] - x))
            total = total + c
        self._c, self._total = c, total

    def _estimate(self) -> Floats:
        c = self._total if self._averaged else self._c
        return c if c.any() else super()._start()  # zero has no direction

    def _start(self) -> Floats:
        return self._estimate()

    def _project(self, c: Floats) -> Floats:
        projected = as_floats(self._projection(c), "The projection")
        if projected.shape != c.shape or not np.isfinite(projected).all():
            raise InputError(f"The projection must return {len(c)} finite numbers: {projected}.")
        return projected
