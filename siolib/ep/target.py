"""The log posterior, added up from batches of decisions that an executor works on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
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
Question = Callable[[Likelihood], Any]


class Density(NamedTuple):
    """At each of B parameter vectors."""

    logp: Floats
    gradient: Floats
    own: Floats  # (B, groups, r) the groups' means


class Target:
    """The batches do not depend on the executor, and are added in order, so neither do results."""

    def __init__(
        self,
        sample: Sample,
        parameters: Parameters,
        executor: Executor | None,
        report: Callable[[int], object],
        power: float = 1.0,
    ) -> None:
        """Without an executor, this thread does the work. `report` hears of each so many
        evaluations, and the likelihood is raised to `power`."""
        self.sample, self.parameters = sample, parameters
        self.executor, self.report, self.power = executor, report, power
        self.divide()

    def divide(self) -> None:
        """Make the batches, with the facets known so far."""
        self.batches, seconds = self.sample.batches(), self.sample.seconds()
        self.seconds = seconds.sum()
        # Are the decisions so few that thousands of evaluations, or of Gibbs sweeps, are quick?
        self.is_cheap = self.power * seconds @ self.sample.sizes < CHEAP

    def density(self, theta: Floats) -> Density:
        """Where θ is so far out that the arithmetic fails, its `logp` is -inf."""
        parameters, found = self.parameters, []
        is_sound = parameters.is_sound(theta)
        theta = np.where(is_sound[:, None], theta, parameters.start)
        ask = partial(_density, bool(self.sample.model.law.groups))
        for point, (totals, *gradients, own) in self._each(ask, theta):
            prior, slope = parameters.log_prior(point)
            with np.errstate(all="ignore"):
                slope += self.power * parameters.chain_rule(
                    point, Values._make(map(_total, gradients))
                )
                found.append((prior + self.power * _total(totals), slope, np.hstack(own)))
        logp, gradient, own = map(np.concatenate, zip(*found, strict=True))
        is_sound &= np.isfinite(logp) & np.isfinite(gradient).all(axis=1)
        gradient[~is_sound] = 0.0
        return Density(np.where(is_sound, logp, -np.inf), gradient, own)

    def information(self, theta: Floats) -> tuple[Floats, Floats]:
        """The sums of the scores' outer products, with the weights and with their squares."""
        ((_, (plain, squared)),) = self._each(_information, theta[None])
        return self.power * _total(plain), self.power * _total(squared)

    def covariance_gradient(self, theta: Floats) -> Floats:
        """Of the log likelihood, in the correlations."""
        ((point, (_, gradients, _)),) = self._each(Likelihood.gradient, theta[None])
        return (_total(gradients) * point.sds * point.sds.mT)[0]

    def groups(self, theta: Floats) -> tuple[Floats, Floats]:
        """The means (B, groups, r) and covariances of the groups' effects and coefficients."""
        found = [map(np.hstack, answers) for _, answers in self._each(_groups, theta)]
        means, covariances = map(np.concatenate, zip(*found, strict=True))
        return means, covariances

    def bias(self, rng: Rng, theta: Floats, sweeps: int) -> tuple[Floats, Floats]:
        """The exact gradient less EP's, and the covariance of its Monte Carlo error."""
        sizes, batches = self.sample.sizes, self.batches
        if sizes.max() > 1:  # decisions that are alike share an evaluation, but not a Gibbs chain
            batches = self.sample.batches(np.arange(len(sizes)).repeat(sizes.clip(max=MOST_COPIES)))
        gaps, errors = self._sampled(rng, partial(_bias, sweeps), theta, batches)
        return _total(gaps), _total(errors)

    def objectives(self, rng: Rng, theta: Floats, count: int) -> tuple[Ints, Floats]:
        """Draws of the gains within each open cone's cuts so far, after each one's decision."""
        found = self._sampled(rng, partial(_objectives, count), theta, self.batches)
        rows, objectives = map(np.concatenate, found)
        is_open = self.sample.facets.is_open[rows]
        return rows[is_open].repeat(count), np.vstack(objectives[is_open]) @ self.sample.outward

    def _each(self, ask: Question, theta: Floats) -> Iterator[tuple[Point, Any]]:
        """For as many θ at a time as memory allows: their point, and all batches' answers."""
        numbers = max(len(batch.rows) * batch.frame.size for batch in self.batches)
        step = max(1, int(MOST_NUMBERS / numbers))
        for start in range(0, len(theta), step):
            point = self.parameters.at(theta[start : start + step])
            yield point, self._run([ask] * len(self.batches), self.batches, point)
            self.report(len(point.scale))

    def _sampled(
        self, rng: Rng, ask: Callable[..., Any], theta: Floats, batches: list[Batch]
    ) -> Any:
        """The answers to a question that takes a seed."""
        asks = [partial(ask, seed) for seed in rng.integers(2**63, size=len(batches))]
        return self._run(asks, batches, self.parameters.at(theta[None]))

    def _run(self, asks: Sequence[Question], batches: list[Batch], point: Point) -> Any:
        """Each part of the answer, from all batches."""
        jobs = [(*own, self.parameters, point) for own in zip(asks, batches, strict=True)]
        if self.executor is None:
            return zip(*starmap(answer, jobs), strict=True)
        with Tasks[int](self.executor) as tasks:
            for number, job in enumerate(jobs):
                tasks.submit(number, answer, *job)
            answers = dict(tasks)
        return zip(*(answers[number] for number in sorted(answers)), strict=True)


def answer(ask: Question, batch: Batch, parameters: Parameters, point: Point) -> Any:
    """A task, which changes nothing and can safely be run twice."""
    with one_blas_thread, np.errstate(all="ignore"):
        return ask(Likelihood(batch, parameters, point))


def _total(parts: Sequence[Floats]) -> Floats:
    return np.sum(parts, axis=0)


def _density(has_groups: bool, likelihood: Likelihood) -> tuple[Floats, ...]:
    own = likelihood.own_means if has_groups else np.empty((len(likelihood.total), 0, 0))
    return likelihood.total, *likelihood.gradient(), own


def _information(likelihood: Likelihood) -> tuple[Floats, Floats]:
    scores, batch = likelihood.scores(), likelihood.batch
    return scores.T * batch.weights @ scores, scores.T * batch.squared_weights @ scores


def _groups(likelihood: Likelihood) -> tuple[Floats, Floats]:
    return likelihood.own_means, likelihood.own_covariances()


def _bias(sweeps: int, seed: int, likelihood: Likelihood) -> tuple[Floats, Floats]:
    exact, _ = likelihood.exact(np.random.default_rng(seed), sweeps)
    gaps = (likelihood.scores(exact) - likelihood.scores()) * likelihood.batch.weights[:, None]
    return gaps.sum(axis=0), gaps.T @ gaps


def _objectives(count: int, seed: int, likelihood: Likelihood) -> tuple[Ints, Floats]:
    return likelihood.batch.rows, likelihood.exact(np.random.default_rng(seed), 0, count)[1]
