"""The log posterior, added up from batches of decisions that an executor works on."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.compute import one_blas_thread
from siolib.base.executors import Tasks
from siolib.families.ep.likelihood import Likelihood
from siolib.families.ep.parameters import Parameters
from siolib.families.ep.sample import MOST_NUMBERS, Batch, Sample

MOST_COPIES = 100  # of a unit, each with a Gibbs chain of its own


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
        executor: Executor,
        report: Callable[[int], object],
    ) -> None:
        """`report` hears of each so many evaluations."""
        self.sample, self.parameters = sample, parameters
        self.executor, self.report = executor, report
        self.divide()

    def divide(self) -> None:
        """Make the batches, with the facets known so far."""
        self.batches, self.seconds = self.sample.batches(), float(self.sample.seconds().sum())

    def density(self, theta: Floats) -> Density:
        """Where θ is so far out that the arithmetic fails, its `logp` is -inf."""
        is_sound = self.parameters.is_sound(theta)
        theta = np.where(is_sound[:, None], theta, self.parameters.start)
        found = []
        for part, answers in self._each(
            partial(_density, bool(self.sample.model.law.groups)), theta
        ):
            logp, gradient, own = answers
            prior, slope = self.parameters.log_prior(part)
            found.append((prior + sum(logp), slope + sum(gradient), np.hstack(own)))
        logp, gradient, own = map(np.concatenate, zip(*found, strict=True))
        is_sound &= np.isfinite(logp + gradient.sum(axis=1))
        gradient[~is_sound] = 0.0
        return Density(np.where(is_sound, logp, -np.inf), gradient, own)

    def information(self, theta: Floats) -> tuple[Floats, Floats]:
        """The sums of the scores' outer products, with the weights and with their squares."""
        ((_, (plain, squared)),) = self._each(_information, theta[None])
        return sum(plain), sum(squared)

    def groups(self, theta: Floats) -> tuple[Floats, Floats]:
        """The means (B, groups, r) and covariances of the groups' effects and coefficients."""
        found = [map(np.hstack, results) for _, results in self._each(_groups, theta)]
        means, covariances = map(np.concatenate, zip(*found, strict=True))
        return means, covariances

    def bias(self, rng: Rng, theta: Floats, sweeps: float) -> tuple[Floats, Floats]:
        """The exact gradient less EP's, and the covariance of its Monte Carlo error.

        Decisions that are alike share an evaluation by EP, but each needs its own sweeps.
        """
        sizes = self.sample.sizes
        copies = np.minimum(sizes, MOST_COPIES)
        units = np.arange(len(sizes)).repeat(copies)
        batches = self.batches if len(units) == len(sizes) else self.sample.batches(units)
        lengths = np.split(
            sweeps * (sizes / copies)[units], np.cumsum([len(x.weights) for x in batches])[:-1]
        )
        seeds = rng.integers(2**63, size=len(batches))
        jobs = [
            (partial(_bias, *own), batch, theta[None])
            for batch, *own in zip(batches, seeds, lengths, strict=True)
        ]
        gaps, errors = zip(*self._run(jobs), strict=True)
        return sum(gaps), sum(errors)

    def objectives(self, rng: Rng, theta: Floats, count: int) -> tuple[Ints, Floats]:
        """Draws of the gains within each open cone's cuts so far, after each one's decision."""
        seeds = rng.integers(2**63, size=len(self.batches))
        jobs = [
            (partial(_objectives, seed, count), x, theta[None])
            for seed, x in zip(seeds, self.batches, strict=True)
        ]
        rows, objectives = map(np.concatenate, zip(*self._run(jobs), strict=True))
        is_open = self.sample.facets.is_open[rows]
        return rows[is_open].repeat(count), self.sample.gains(np.vstack(objectives[is_open]))

    def _each(self, ask: Callable[[Likelihood], Any], theta: Floats) -> list[tuple[Floats, Any]]:
        """For as many θ at a time as memory allows: those, and each answer from all batches."""
        numbers = max(len(batch.rows) * batch.frame.size for batch in self.batches)
        step = max(1, int(MOST_NUMBERS / 4 / numbers))
        parts = np.split(theta, range(step, len(theta), step))
        results = iter(self._run([(ask, batch, part) for part in parts for batch in self.batches]))
        self.report(len(theta))
        return [(part, zip(*[next(results) for _ in self.batches], strict=True)) for part in parts]

    def _run(self, jobs: list[tuple[Callable[[Likelihood], Any], Batch, Floats]]) -> list[Any]:
        with Tasks[int](self.executor) as tasks:
            for number, (ask, batch, theta) in enumerate(jobs):
                tasks.submit(number, answer, ask, batch, self.parameters, theta)
            results = dict(tasks)
        return [results[number] for number in range(len(jobs))]


def answer(
    ask: Callable[[Likelihood], Any], batch: Batch, parameters: Parameters, theta: Floats
) -> Any:
    """A task, which changes nothing and can safely be run twice."""
    with one_blas_thread, np.errstate(all="ignore"):
        return ask(Likelihood(batch, parameters, theta))


def _density(has_groups: bool, likelihood: Likelihood) -> Density:
    own = likelihood.own_means if has_groups else np.empty((len(likelihood.total), 0, 0))
    return Density(likelihood.total, likelihood.gradient(), own)


def _information(likelihood: Likelihood) -> tuple[Floats, Floats]:
    scores, batch = likelihood.scores(), likelihood.batch
    return scores.T * batch.weights @ scores, scores.T * batch.squared_weights @ scores


def _groups(likelihood: Likelihood) -> tuple[Floats, Floats]:
    return likelihood.own_means, likelihood.own_covariances()


def _bias(seed: int, sweeps: Floats, likelihood: Likelihood) -> tuple[Floats, Floats]:
    exact, _ = likelihood.exact(np.random.default_rng(seed), sweeps)
    gaps = (likelihood.scores(exact) - likelihood.scores()) * likelihood.batch.weights[:, None]
    return gaps.sum(axis=0), gaps.T @ gaps


def _objectives(seed: int, count: int, likelihood: Likelihood) -> tuple[Ints, Floats]:
    sweeps = np.zeros(len(likelihood.batch.weights))
    return likelihood.batch.rows, likelihood.exact(np.random.default_rng(seed), sweeps, count)[1]
