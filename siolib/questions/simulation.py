"""Expected quantities by simulation, in batches, with the simulation's own error taken out.

Each posterior draw gets two independent halves of simulated decisions. The gap between the halves
measures the simulation's variance, and the draws are shrunk until only the posterior's is left.
Where a fit has few parameters, a regression on them first removes most of the simulation's error.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from siolib.base.arrays import Bools, Floats, Seed, generator, interval_ends, streams, whole_number
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warn, warning_once
from siolib.base.names import listed, numbered
from siolib.fits.fitted import Fitted
from siolib.models.law import pooled
from siolib.problems.covariates import Covariates
from siolib.problems.forward import ForwardProblem
from siolib.problems.programs import Programs, checked_programs

NUMBERS_AT_ONCE = 2_000_000
POSTERIOR_DRAWS = 200
SIMULATIONS, SIMULATIONS_BY_HIGHS = 2_000_000, 100_000  # the default caps for each scenario
GOOD, ROUGH = 0.2, 0.6  # the simulation's share of the variance between draws
MOST_REGRESSORS = 1 / 3  # as a share of the posterior draws


def matched(
    fit: Fitted,
    source: Programs,
    features: ArrayLike | None = None,
    context: ArrayLike | None = None,
    groups: ArrayLike | None = None,
) -> Programs:
    """`Fitted.match`, with a name for all that a change or a batch's error may refer to."""
    problems, kinds = fit.match(checked_programs(source), features, context, groups), []
    for own in problems.covariates:
        names = tuple(fit.law.axes.get(own.kind, ()))
        takes_the_fits = not own.is_named and len(own.names) == len(names)
        kinds.append(own._replace(names=names) if takes_the_fits else own)
    programs = problems.problem
    if not programs.names.decisions:
        programs = programs.with_names(decisions=numbered("", len(programs)))
    return problems._replace(problem=programs, covariates=Covariates(*kinds))


def thinned(fit: Fitted, count: int) -> tuple[Fitted, int]:
    """The fit with at most `count` evenly spaced draws, and their number."""
    total = len(pooled(next(iter(fit.draws.values()))))
    kept = np.linspace(0, total - 1, min(count, total)).astype(int)
    draws = {name: pooled(values)[None, kept] for name, values in fit.draws.items()}
    return replace(fit, draws=draws), len(kept)


def batches(
    fit: Fitted, problems: Programs, replicates: int, seed: int, width: int
) -> Iterator[tuple[slice, Floats]]:
    """Rows of programs, and decisions (replicate, posterior draw, program, item) for them.

    `fit` is thinned. Each batch has an even number of replicates if `replicates` is even. Sets of
    as many programs are paired by one seed and one `width`, their greatest number of items.
    """
    size, count = next(iter(fit.draws.values())).shape[1], len(problems)
    room = max(1, NUMBERS_AT_ONCE // (size * width))
    at_once = min(replicates, max(2, room - room % 2))
    step, rng = max(1, room // at_once), np.random.default_rng(seed)
    for start in range(0, count, step):
        rows = slice(start, start + step)
        some = problems._take(np.arange(count)[rows])
        for done in range(0, replicates, at_once):
            own, times = int(rng.integers(2**63)), min(at_once, replicates - done)
            x = fit.forecast(some, times * size, own, progress=False).draws
            # Each seed shuffles the posterior draws in its own way, and sums need one order.
            order = np.argsort(streams(own, 1)[0].permutation(size))
            yield rows, x.reshape(times, size, *x.shape[1:])[:, order]


class Estimate(NamedTuple):
    """A quantity under each posterior draw, and each one's simulation error in size: (S, ...)."""

    draws: Floats
    errors: Floats

    @classmethod
    def of(cls, halves: Floats) -> "Estimate":
        return cls(halves.mean(axis=0), (halves[0] - halves[1]) / 2)

    @property
    def error_share(self) -> Floats:
        """The simulation's share of the variance. It is 0 for what never varies."""
        total, own = self.draws.var(axis=0), np.mean(self.errors**2, axis=0)
        varies = own > 1e-24 * np.mean(self.draws**2, axis=0)
        return np.where(varies, own, 0.0) / np.where(varies, np.maximum(total, own), 1.0)

    @property
    def is_rough(self) -> Bools:
        return self.error_share > ROUGH

    def smoothed(self, basis: Floats | None) -> "Estimate":
        """Linear in the parameters, wherever the simulation's error explains all that is left."""
        if basis is None:
            return self
        (size, k), mean = basis.shape, self.draws.mean(axis=0)
        fitted = mean + np.tensordot(basis @ basis.T, self.draws - mean, axes=1)
        left = np.sum((self.draws - fitted) ** 2, axis=0) / (size - k - 1)
        chance = 1 + 2 * np.sqrt(2 / (size - k) + 2 / size)  # two standard errors of the ratio
        is_linear = left < chance * np.mean(self.errors**2, axis=0)
        errors = self.errors * np.where(is_linear, np.sqrt(k / size), 1.0)
        return Estimate(np.where(is_linear, fitted, self.draws), errors)

    def summary(self, level: float) -> tuple[Floats, Floats, Floats]:
        """The mean and the interval's ends. A rough interval errs on the wide side."""
        mean, ends = self.draws.mean(axis=0), np.quantile(self.draws, interval_ends(level), 0)
        # When an item seldom moves, most draws are alike, and their quantiles miss the few others.
        reach = ndtri(interval_ends(level)[1]) * self.draws.std(axis=0) * self.is_rough
        ends[0] = np.minimum(ends[0], np.maximum(mean - reach, self.draws.min(axis=0)))
        ends[1] = np.maximum(ends[1], np.minimum(mean + reach, self.draws.max(axis=0)))
        lower, upper = mean + (ends - mean) * np.sqrt(1 - np.minimum(self.error_share, ROUGH))
        return mean, lower, upper


class Expected(NamedTuple):
    halves: Floats  # (2, S, scenario, item) mean quantities per decision
    unbounded: Floats  # (scenario,) the share of objectives with no optimum
    basis: Floats | None  # for `Estimate.smoothed`


def expect(
    fit: Fitted,
    settings: Mapping[str, Programs],
    weights: Mapping[str, Floats],
    items: list[str],
    wanted: Callable[[Floats], list[Estimate]],
    simulations: int | None,
    seed: Seed,
    progress: bool,
) -> Expected:
    """Simulate paired scenarios until what is `wanted` of the halves is precise, or to the cap."""
    if simulations is None:
        quick = all(setting.problem.is_quick for setting in settings.values())
        simulations = SIMULATIONS if quick else SIMULATIONS_BY_HIGHS
    fit, size = thinned(fit, POSTERIOR_DRAWS)
    count, rng = len(next(iter(settings.values()))), generator(seed)
    most = max(1, whole_number(simulations, "simulations") // (2 * size * count))
    sums = np.zeros((2, size, len(settings), len(items)))
    decided = np.zeros((2, size, len(settings), 1))
    undecided = np.zeros(len(settings))
    done, pairs = 0, max(1, most // 10)
    with warning_once(), progress_bar("Simulating", 0, " decisions", progress) as bar:
        while pairs:
            own = int(rng.integers(2**63))
            bar.total = bar.n + 2 * pairs * size * count * len(settings)
            for k, (name, setting) in enumerate(settings.items()):
                columns = [items.index(item) for item in setting.problem.items]
                mass = setting._mass
                try:
                    for rows, x in batches(fit, setting, 2 * pairs, own, len(items)):
                        x = x.reshape(2, -1, *x.shape[1:])
                        x *= weights[name][rows] if weights else 1.0
                        missing = np.isnan(x[..., 0])
                        x[missing] = 0.0
                        sums[:, :, k, columns] += mass[rows] @ x.sum(axis=1)
                        decided[:, :, k, 0] += (~missing).sum(axis=1) @ mass[rows]
                        undecided[k] += np.sum(missing @ mass[rows])
                        bar.update(missing.size)
                except InputError as error:
                    raise InputError(f"Under '{name}': {error}{_others(setting.problem)}") from None
            done += pairs
            halves = sums / np.where(decided > 0, decided, np.nan)
            share = min(max(each.error_share.max() for each in wanted(halves)), 0.99)
            needed = 1.3 * done * (share / (1 - share)) / (GOOD / (1 - GOOD))
            pairs = 0 if share <= GOOD else min(int(needed) + 1, most) - done
    unbounded = undecided / (undecided + decided.sum(axis=(0, 1, 3)))
    if unbounded.any():
        warn(
            f"Under '{list(settings)[unbounded.argmax()]}', {unbounded.max():.1%} of objectives "
            "leave a program unbounded, with no decision. The quantities describe the others, and "
            "are NaN where too few are left. Add a bound or a constraint."
        )
    return Expected(halves, unbounded, _basis(fit, size))


def _others(programs: ForwardProblem) -> str:
    """Name all the infeasible programs, so that they need not be found one at a time."""
    found = []
    for t, name in enumerate(programs.names.decisions or ()):
        try:
            programs.optima(np.zeros((1, programs.n)), t)
        except InputError:
            found.append(name)
    if len(found) < 2:
        return ""
    return f" In all, {len(found):,} of {len(programs):,} are infeasible: {listed(found, 12)}."


def _basis(fit: Fitted, size: int) -> Floats | None:
    """Orthonormal columns that span the centred parameters, or None if they are too many."""
    columns = np.hstack([values.reshape(size, -1) for values in fit.draws.values()])
    columns = columns[:, np.ptp(columns, axis=0) > 1e-10 * np.abs(columns).max(axis=0)]
    if not 0 < columns.shape[1] <= size:
        return None
    scores = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    axes, lengths, _ = np.linalg.svd(scores, full_matrices=False)
    basis = axes[:, lengths > 1e-6 * lengths[0]]
    return basis if basis.shape[1] <= MOST_REGRESSORS * size else None
