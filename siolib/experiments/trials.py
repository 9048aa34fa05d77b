"""One trial: a hidden truth, decisions simulated under it, and the estimators' scores."""

import inspect
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from siolib import online
from siolib.base.arrays import Bools, Floats, Rng, as_floats, unit
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.paper.designs import corrupt, simulate, uniform_on
from siolib.problems.linear import LinearPrograms

KAPPA_BOUNDS = (1, 10)
Entries = Mapping[str, Callable[..., Any]]  # designs or estimators, by name
# A row for each measure: its name, the two terms of its ratio, which are kept apart so that trials
# can be pooled, and whether the estimator converged.
Scores = list[tuple[str, float, float, bool]]


class Trial(NamedTuple):
    """All that a trial's data depend on. `compare` explains the first seven."""

    setting: str
    m: int
    T: int
    fresh: int
    delta: float
    rival: bool
    seed: int
    name: str  # of the design
    design: Callable[..., Any]
    n: int
    number: int

    def rng(self, purpose: int) -> Rng:
        name = zlib.crc32(self.name.encode())
        return np.random.default_rng([self.seed, name, self.n, self.m, self.number, purpose])


def score_trial(trial: Trial, estimators: Entries) -> dict[str, Scores]:
    scores = {}
    stage = "Simulating"
    try:
        simulation = _simulate(trial)
        for name, estimator in estimators.items():
            stage = f"Scoring {name!r}"
            scores[name] = _score(trial, estimator, *simulation)
    except Exception as error:
        error.add_note(
            f"{stage} on design {trial.name!r}, with n = {trial.n}, in trial {trial.number}."
        )
        raise
    return scores


def _simulate(trial: Trial) -> tuple[Floats, Decisions, Decisions]:
    """The true objective, the decisions to learn from, and fresh ones to score on."""
    domain = "sphere" if trial.m == 1 else "simplex"
    rng = trial.rng(0)
    truth = uniform_on(domain, (trial.n,), rng)
    kappa = rng.uniform(*KAPPA_BOUNDS)
    corruption = uniform_on(domain, (trial.n,), rng) if trial.rival else domain

    def decisions(count: int, rng: Rng) -> Decisions:
        programs = _call(trial.design, trial.n, count, m=trial.m, seed=rng)
        if not isinstance(programs, LinearPrograms) or len(programs) not in (1, count):
            raise InputError(f"A design must return {count} LinearPrograms, not {programs!r}.")
        programs = LinearPrograms._of(programs.problem.sized(count, trial.n, "The trial"))
        if trial.setting == "gaussian":
            return simulate(programs, truth, kappa, seed=rng)[0]
        return corrupt(programs, truth, trial.delta, corruption=corruption, seed=rng)[0]

    return truth, decisions(trial.T, trial.rng(1)), decisions(trial.fresh, trial.rng(2))


def _score(
    trial: Trial, estimator: Callable[..., Any], truth: Floats, data: Decisions, fresh: Decisions
) -> Scores:
    sign = data.problem.sign
    ratios: dict[str, Any] = {}
    if trial.setting == "online":
        result = _call(estimator, trial.n, horizon=trial.T, sense=data.sense, seed=trial.rng(3))
        guesses = play(result, data)[:-1]
        x = data.solve(guesses)
        ratios = _matches(x, data.solve(truth), data.x, "running ")
        # The loss grows with the objective's length, so each is put where the truth was drawn.
        if trial.m > 1:
            guesses /= np.abs(guesses).sum(axis=1, keepdims=True)
        ratios["loss"] = sign * np.sum(guesses * (x - data.x)) / len(x), 1
    else:
        result = _call(estimator, data, seed=trial.rng(3))
    x = fresh.solve(direction_of(result, trial.n))
    best = fresh.solve(truth)
    ratios |= _matches(x, best, fresh.x)
    if trial.setting == "gaussian":  # its decisions are random, so their value is scored instead
        size = abs(np.mean(best @ truth))
        ratios["value"] = size - sign * np.mean((best - x) @ truth), size
        del ratios["accuracy"]
    converged = bool(getattr(result, "converged", True))
    return [(name, float(top), float(bottom), converged) for name, (top, bottom) in ratios.items()]


def _matches(x: Floats, best: Floats, observed: Floats, prefix: str = "") -> dict[str, Any]:
    """How often an estimate's decisions x are those of the truth, and those that were observed."""
    return {
        f"{prefix}same decision": (same(x, best).mean(), 1),
        f"{prefix}accuracy": (same(x, observed).mean(), same(best, observed).mean()),
    }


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
