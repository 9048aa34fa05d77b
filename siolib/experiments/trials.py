"""The paper's designs and estimators, and one trial of them.

A trial is a hidden truth, decisions simulated under it, and an estimator's scores.
"""

import inspect
import zlib
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from siolib import online, paper
from siolib.base.arrays import Bools, Floats, Rng, as_floats, unit
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.fits.bayes import fit_posterior
from siolib.fits.robust.fit import fit_robust
from siolib.paper.designs import DESIGN_NAMES, corrupt, simulate, uniform_on
from siolib.problems.forward import sign_of
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs

Entries = Mapping[str, Callable[..., Any]]
KAPPA_BOUNDS = (1, 10)
# Each measure is a ratio, kept as its two terms so that trials can be pooled.
Scores = dict[str, tuple[Any, Any]]


def last_draw_of_algorithm3(data: Decisions, *, seed: Rng) -> Floats:
    return paper.algorithm3(data, kappa_bounds=KAPPA_BOUNDS, seed=seed).draws["mu"][0, -1]


DESIGNS = MappingProxyType({name: partial(paper.design, name) for name in DESIGN_NAMES})
_posterior = partial(fit_posterior, family="vmf", kappa_bounds=KAPPA_BOUNDS, progress=False)
ESTIMATORS: Mapping[str, Entries] = MappingProxyType(
    {
        "gaussian": MappingProxyType(
            {"Algorithm 3": last_draw_of_algorithm3, "siolib": _posterior}
        ),
        "corrupted": MappingProxyType({"Algorithm 4": paper.algorithm4, "siolib": fit_robust}),
        "online": MappingProxyType(
            {"Algorithm 2": online.GradientDescent, "siolib": online.RobustLeader}
        ),
    }
)


class Protocol(NamedTuple):
    """What all trials of a comparison share; `compare` explains each."""

    setting: str
    m: int
    T: int
    fresh: int
    delta: float
    objectives: str
    rival: bool
    seed: int


class Trial:
    """Its data depend on the protocol, the design's name, n and its number, and nothing else."""

    def __init__(
        self, protocol: Protocol, name: str, design: Callable[..., Any], n: int, number: int
    ) -> None:
        self.protocol, self._design, self._n = protocol, design, n
        self._key = [protocol.seed, zlib.crc32(name.encode()), n, protocol.m, number]
        rng = self._rng(0)
        self.truth = uniform_on(protocol.objectives, (n,), rng)
        self._kappa = rng.uniform(*KAPPA_BOUNDS)
        self._rival = uniform_on(protocol.objectives, (n,), rng)
        self.data = self._decisions(protocol.T, self._rng(1))
        self._fresh = self._decisions(protocol.fresh, self._rng(2))
        self._fresh_best = self._fresh.problem.solve(self.truth)

    def score(self, estimator: Callable[..., Any]) -> tuple[Scores, bool]:
        """The estimator's scores, and whether it converged, if it says."""
        scores: Scores = {}
        if self.protocol.setting == "online":
            T, sense = self.protocol.T, self.data.problem.sense
            result = _call(estimator, self._n, horizon=T, sense=sense, seed=self._rng(3))
            estimates = play(result, self.data)
            estimate, scores = estimates[-1], self._running_scores(estimates[:-1])
        else:
            result = _call(estimator, self.data, seed=self._rng(3))
            estimate = direction_of(result, self._n)
        fresh, best = self._fresh, self._fresh_best
        x = fresh.problem.solve(estimate)
        scores["same decision"] = same(x, best).mean(), 1
        if self.protocol.setting == "gaussian":
            gap = sign_of(fresh.problem.sense) * np.mean((best - x) @ self.truth)
            size = abs(np.mean(best @ self.truth))
            scores["value"] = size - gap, size
        else:
            scores["accuracy"] = same(x, fresh.x).mean(), same(best, fresh.x).mean()
        scores = {measure: (float(a), float(b)) for measure, (a, b) in scores.items()}
        return scores, bool(getattr(result, "converged", True))

    def _running_scores(self, estimates: Floats) -> Scores:
        data, best = self.data, self._best
        x = data.problem.solve(estimates)
        # The loss grows with the objective's length, so each is put where the truth was drawn.
        if self.protocol.objectives == "simplex":
            estimates = estimates / np.abs(estimates).sum(axis=1, keepdims=True)
        return {
            "running same decision": (same(x, best).mean(), 1),
            "running accuracy": (same(x, data.x).mean(), same(best, data.x).mean()),
            "loss": (sign_of(data.problem.sense) * np.sum(estimates * (x - data.x)) / len(x), 1),
        }

    @cached_property
    def _best(self) -> Floats:
        return self.data.problem.solve(self.truth)

    def _decisions(self, count: int, rng: Rng) -> Decisions:
        protocol = self.protocol
        programs = _call(self._design, self._n, count, m=protocol.m, seed=rng)
        if not isinstance(programs, LinearPrograms) or len(programs) not in (1, count):
            raise InputError(f"A design must return {count} LinearPrograms, not {programs!r}.")
        sized = checked_programs(programs).problem.sized(count, self._n, "The trial")
        programs = LinearPrograms._of(sized)
        if protocol.setting == "gaussian":
            return simulate(programs, self.truth, self._kappa, seed=rng)[0]
        corruption = self._rival if protocol.rival else protocol.objectives
        return corrupt(programs, self.truth, protocol.delta, corruption=corruption, seed=rng)[0]

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([*self._key, purpose])


def _call(function: Callable[..., Any], *arguments: Any, **offered: Any) -> Any:
    """Call with those offered keywords that the function names, and that no `partial` has set."""
    wanted = inspect.signature(function).parameters.keys() - getattr(function, "keywords", {})
    return function(*arguments, **{name: offered[name] for name in wanted & offered.keys()})


def play(learner: Any, data: Decisions) -> Floats:
    """(T + 1, n): the learner's direction before each decision, and after the last."""
    # Not their subclasses, whose own `update` or `direction` must be called in every round.
    if type(learner) in (online.GradientDescent, online.RobustLeader):
        return learner.replay(data)
    n = len(data.items)
    estimates = [direction_of(learner, n)]
    for t in range(len(data)):
        learner.update(data[t : t + 1])
        estimates.append(direction_of(learner, n))
    return np.array(estimates)


def direction_of(result: Any, n: int) -> Floats:
    c = as_floats(getattr(result, "direction", result), "An estimate")
    if c.shape != (n,) or not np.isfinite(c).all() or not c.any():
        raise InputError(f"An estimate must be {n} finite numbers, not all zero; this one is {c}.")
    return unit(c)


def same(x: Floats, other: Floats) -> Bools:
    """(T,) Are the two decisions one, up to a solver's error?"""
    size = (np.abs(x) + np.abs(other)).max(axis=-1)
    return np.abs(x - other).max(axis=-1) <= 1e-7 * (size + 1e-3 * np.median(size))
