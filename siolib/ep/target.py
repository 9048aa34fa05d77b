"""The log posterior, added up from batches of decisions that an executor works on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import one_blas_thread
from siolib.base.executors import Tasks
from siolib.ep.likelihood import Likelihood
from siolib.ep.parameters import Parameters, Point, Values
from siolib.ep.sample import MOST_NUMBERS, Batch, Sample

CHEAP = 0.002  # seconds an evaluation, if no two decisions were alike
MOST_COPIES = 100  # of a unit, each with a Gibbs chain of its own

Question = Callable[[Likelihood], Any]  # what a task works out for one batch


class Evaluation(NamedTuple):
    """At each of B parameter vectors."""

    logp: Floats
    grad: Floats
    # (B, groups, types, 1 + r) The log probability of each type, and the mean of u given it.
    group_means: Floats


class Target:
    """The prior of the `parameters`, times the likelihood of the `sample` raised to `power`.

    The batches do not depend on the `executor`, and are added in order, so neither do results.
    Without one, this thread does the work. `report` hears of each so many evaluations.
    """

    def __init__(
        self,
        sample: Sample,
        parameters: Parameters,
        executor: Executor | None,
        report: Callable[[int], object],
        power: float = 1.0,
    ) -> None:
        self.sample = sample
        self.parameters = parameters
        self.executor = executor
        self.report = report
        self.power = power
        self.make_batches()

    def make_batches(self) -> None:
        """With the facets known so far."""
        self.batches = self.sample.batches()
        self._seconds = self.sample.seconds()
        # Are the decisions so few that thousands of evaluations, or of Gibbs sweeps, are quick?
        self.is_cheap = bool(self.power * self._seconds @ self.sample.sizes < CHEAP)

    @property
    def seconds(self) -> float:
        """Of one evaluation, roughly."""
        return float(self._seconds.sum()) * self.parameters.types

    def logp_and_grad(self, theta: Floats) -> Evaluation:
        """At each row of θ. Where that is so far out that the arithmetic fails, `logp` is -inf."""
        parameters = self.parameters
        is_sound = parameters.is_sound(theta)
        theta = np.where(is_sound[:, None], theta, parameters.start)
        question = partial(_logp_and_grad, bool(self.sample.model.law.groups))
        parts = []
        for point, (logps, *grads, group_means) in self._ask(question, theta):
            logp, grad = parameters.log_prior(point)
            with np.errstate(all="ignore"):
                logp += self.power * _total(logps)
                grad += self.power * parameters.chain_rule(point, Values._make(map(_total, grads)))
            parts.append((logp, grad, np.hstack(group_means)))
        logp, grad, group_means = map(np.concatenate, zip(*parts, strict=True))
        is_sound &= np.isfinite(logp) & np.isfinite(grad).all(axis=1)
        logp[~is_sound] = -np.inf
        grad[~is_sound] = 0.0
        return Evaluation(logp, grad, group_means)

    def information(self, theta: Floats) -> list[Floats]:
        """The sums of the scores' outer products, with the weights and with their squares."""
        [(_, parts)] = self._ask(_information, theta[None])
        return [self.power * _total(part) for part in parts]

    def scores(self, theta: Floats) -> tuple[Floats, Floats]:
        """Each unit's gradient (units, d), and its probability of each type (units, types)."""
        [(_, (scores, membership))] = self._ask(_scores, theta[None])
        return np.vstack(scores), np.vstack(membership)

    def correlation_grad(self, theta: Floats) -> Floats:
        """The log likelihood's gradient in the correlations."""
        [(point, (_, grads, *_))] = self._ask(Likelihood.grad, theta[None])
        return (_total(grads) * point.sds * point.sds.mT)[0]

    def groups(self, theta: Floats) -> tuple[Floats, Floats]:
        """The `group_means` of an evaluation, and the Cholesky factors of u's covariances."""
        parts = [map(np.hstack, answers) for _, answers in self._ask(_groups, theta)]
        means, covariances = map(np.concatenate, zip(*parts, strict=True))
        return means, np.linalg.cholesky(covariances).astype(float)

    def exact_less_ep(self, rng: Rng, theta: Floats, sweeps: int) -> list[Floats]:
        """The exact gradient less EP's, and the covariance of its Monte Carlo error."""
        question = partial(_exact_less_ep, sweeps)
        return list(map(_total, self._ask_with_seeds(rng, question, theta, self._gibbs_batches)))

    def objectives(self, rng: Rng, theta: Floats, count: int) -> tuple[Ints, Floats]:
        """Draws of the gains within each unlisted cone's cuts so far, after each one's decision."""
        answers = self._ask_with_seeds(rng, partial(_objectives, count), theta, self.batches)
        rows, objectives = map(np.concatenate, answers)
        wanted = self.sample.is_unlisted[rows]
        return rows[wanted].repeat(count), np.vstack(objectives[wanted]) @ self.sample.to_gains

    @cached_property
    def _gibbs_batches(self) -> list[Batch]:
        """Decisions that are alike share an evaluation, but not a Gibbs chain."""
        copies = self.sample.sizes.clip(max=MOST_COPIES)
        if copies.max() == 1:
            return self.batches
        return self.sample.batches(np.arange(len(copies)).repeat(copies))

    def _ask(self, question: Question, theta: Floats) -> Iterator[tuple[Point, Any]]:
        """For as many θ at a time as memory allows: their point, and all batches' answers."""
        numbers = max(len(batch.rows) * batch.frame.size for batch in self.batches)
        step = max(1, int(MOST_NUMBERS / numbers / self.parameters.types))
        for start in range(0, len(theta), step):
            point = self.parameters.at(theta[start : start + step])
            yield point, self._run([question] * len(self.batches), self.batches, point)
            self.report(len(point.log_scale))

    def _ask_with_seeds(
        self, rng: Rng, question: Callable[..., Any], theta: Floats, batches: list[Batch]
    ) -> Any:
        questions = [partial(question, seed) for seed in rng.integers(2**63, size=len(batches))]
        return self._run(questions, batches, self.parameters.at(theta[None]))

    def _run(self, questions: Sequence[Question], batches: list[Batch], point: Point) -> Any:
        """Each part of the answer, from all batches."""
        jobs = [(*pair, self.parameters, point) for pair in zip(questions, batches, strict=True)]
        if self.executor is None:
            return zip(*starmap(answer, jobs), strict=True)
        with Tasks[int](self.executor) as tasks:
            for number, job in enumerate(jobs):
                tasks.submit(number, answer, *job)
            answers = dict(tasks)
        return zip(*map(answers.get, range(len(jobs))), strict=True)


def _total(batches: Sequence[Floats]) -> Floats:
    return np.array(batches).sum(axis=0)


def answer(question: Question, batch: Batch, parameters: Parameters, point: Point) -> Any:
    """A task, which changes nothing and can safely be run twice."""
    with one_blas_thread, np.errstate(all="ignore"):
        return question(Likelihood(batch, parameters, point))


def _logp_and_grad(has_groups: bool, likelihood: Likelihood) -> tuple[Floats, ...]:
    means = _group_means(likelihood) if has_groups else np.empty((len(likelihood.logp), 0, 0))
    return likelihood.logp, *likelihood.grad(), means


def _information(likelihood: Likelihood) -> tuple[Floats, Floats]:
    scores = likelihood.scores(likelihood.moments)
    batch = likelihood.batch
    return scores.T * batch.weights @ scores, scores.T * batch.squared_weights @ scores


def _scores(likelihood: Likelihood) -> tuple[Floats, Floats]:
    return likelihood.scores(likelihood.moments), np.exp(likelihood.log_membership[0].T)


def _group_means(likelihood: Likelihood) -> Floats:
    log_membership = np.concatenate(likelihood.log_membership)
    return likelihood.by_unit(np.dstack([log_membership, likelihood.u_means]))


def _groups(likelihood: Likelihood) -> tuple[Floats, Floats]:
    return _group_means(likelihood), likelihood.by_unit(likelihood.u_covariances())


def _exact_less_ep(sweeps: int, seed: int, likelihood: Likelihood) -> tuple[Floats, Floats]:
    exact, _ = likelihood.exact_moments(seed, sweeps)
    gaps = likelihood.scores(exact) - likelihood.scores(likelihood.moments)
    gaps *= likelihood.batch.weights[:, None]
    return gaps.sum(axis=0), gaps.T @ gaps


def _objectives(count: int, seed: int, likelihood: Likelihood) -> tuple[Ints, Floats]:
    return likelihood.batch.rows, likelihood.exact_moments(seed, 0, count)[1]
