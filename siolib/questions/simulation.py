"""Expected quantities by simulation, in batches, with the simulation's own error taken out.

Each of a fit's draws gets two independent halves of simulated decisions. The gap between the halves
measures the simulation's variance, and the draws are shrunk until only the fit's own is left.
Where a fit has few parameters, a regression on them first removes most of the simulation's error.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import orth
from scipy.special import ndtri

from siolib.base.arrays import Bools, Floats, Seed, generator, interval_ends, whole_number
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warn, warning_once
from siolib.base.names import listed
from siolib.fits.fit import Fit, checked_fit
from siolib.fits.forecast import simulate
from siolib.problems.forward import ForwardProblem
from siolib.problems.programs import Programs

NUMBERS_AT_ONCE = 2_000_000
POSTERIOR_DRAWS = 200
SIMULATIONS = 2_000_000  # the default cap for each scenario
SIMULATIONS_BY_HIGHS = 100_000
GOOD = 0.2  # the simulation's share of the variance between draws
ROUGH = 0.6
MOST_REGRESSORS = 1 / 3  # as a share of the draws


def batches(
    fit: Fit, programs: Programs, count: int, seed: Seed, width: int
) -> Iterator[tuple[slice, Floats]]:
    """Rows of aligned programs, and `count` decisions for each: (count, program, item).

    The fit's draws take turns in their own order. Sets of as many programs are paired by one seed
    and one `width`, their greatest number of items.
    """
    rng = generator(seed)
    step = max(1, NUMBERS_AT_ONCE // (count * width))
    for start in range(0, len(programs), step):
        rows = slice(start, start + step)
        yield rows, simulate(fit, programs[rows], count, rng, order=np.arange(fit._count))


class Estimate(NamedTuple):
    """A quantity under each of a fit's draws, and each one's simulation error in size: (S, ...)."""

    draws: Floats
    errors: Floats

    @classmethod
    def of(cls, halves: Floats) -> "Estimate":
        return cls(halves.mean(axis=0), (halves[0] - halves[1]) / 2)

    @property
    def error_share(self) -> Floats:
        """The simulation's share of the variance. It is 0 for what never varies."""
        variance = np.mean(self.errors**2, axis=0)
        varies = variance > 1e-24 * np.mean(self.draws**2, axis=0)
        total = np.maximum(self.draws.var(axis=0), variance)
        return np.divide(variance, total, np.zeros_like(total), where=varies)

    @property
    def is_rough(self) -> Bools:
        return self.error_share > ROUGH

    def smoothed(self, basis: Floats | None) -> "Estimate":
        """Linear in the parameters, wherever the simulation's error explains all that is left."""
        if basis is None:
            return self
        size, k = basis.shape
        mean = self.draws.mean(axis=0)
        linear = mean + np.tensordot(basis @ basis.T, self.draws - mean, axes=1)
        residual = np.sum((self.draws - linear) ** 2, axis=0) / (size - k - 1)
        chance = 1 + 2 * np.sqrt(2 / (size - k) + 2 / size)  # two standard errors of the ratio
        is_linear = residual < chance * np.mean(self.errors**2, axis=0)
        errors = self.errors * np.where(is_linear, np.sqrt(k / size), 1.0)
        return Estimate(np.where(is_linear, linear, self.draws), errors)

    def summary(self, level: float) -> tuple[Floats, Floats, Floats]:
        """The mean and the interval's ends. A rough interval errs on the wide side."""
        draws = self.draws
        mean = draws.mean(axis=0)
        ends = np.quantile(draws, interval_ends(level), axis=0)
        # When an item seldom moves, most draws are alike, and their quantiles miss the few others.
        reach = ndtri((1 + level) / 2) * draws.std(axis=0) * self.is_rough
        ends[0] = np.minimum(ends[0], np.maximum(mean - reach, draws.min(axis=0)))
        ends[1] = np.maximum(ends[1], np.minimum(mean + reach, draws.max(axis=0)))
        lower, upper = mean + (ends - mean) * np.sqrt(1 - np.minimum(self.error_share, ROUGH))
        return mean, lower, upper


@dataclass
class Simulation:
    """A fit, and the options that all what-if questions share. `what_if` describes them."""

    fit: Fit
    level: float = 0.9
    features: ArrayLike | None = None
    context: ArrayLike | None = None
    groups: ArrayLike | None = None
    simulations: int | None = None
    seed: Seed = None
    progress: bool = True

    def __post_init__(self) -> None:
        interval_ends(self.level)
        checked_fit(self.fit)

    def run(
        self,
        settings: Mapping[str, Programs],
        items: list[str],
        wanted: Callable[[Floats], list[Estimate]],
        weights: Mapping[str, Floats] | None = None,
    ) -> tuple[list[Estimate], Floats, Floats]:
        """Simulate paired scenarios until what is `wanted` is precise, or to the cap.

        `wanted` takes the halves: (2, S, scenario, item) mean quantities per decision. Returns its
        estimates, the halves, and each scenario's share of objectives with no optimum.
        """
        fit = self.fit._thinned(POSTERIOR_DRAWS)
        rng = generator(self.seed)
        pair = 2 * fit._count  # simulated decisions for each program, one in each half
        T = len(next(iter(settings.values())))
        most = max(1, self._cap(settings) // (pair * T))
        # After the items comes the weight of the objectives that had an optimum, and of the rest.
        sums = np.zeros((2, fit._count, len(settings), len(items) + 2))
        done = 0
        goal = max(1, most // 10)
        with warning_once(), progress_bar("Simulating", 0, " decisions", self.progress) as bar:
            while done < goal:
                bar.total = goal * pair * T * len(settings)
                pairs = min(goal - done, max(1, NUMBERS_AT_ONCE // (pair * len(items))))
                seed = rng.integers(2**63)
                for k, (name, programs) in enumerate(settings.items()):
                    columns = [*map(items.index, programs.items), -2, -1]
                    mass = programs._mass
                    try:
                        for rows, x in batches(fit, programs, pairs * pair, int(seed), len(items)):
                            x *= weights[name][rows] if weights else 1.0
                            sums[:, :, k, columns] += _summed(x, mass[rows], fit._count)
                            bar.update(x[..., 0].size)
                    except InputError as error:
                        others = _all_infeasible(programs.problem)
                        raise InputError(f"Under '{name}': {error}{others}") from None
                done += pairs
                decided = sums[..., -2, None]
                halves = sums[..., :-2] / np.where(decided > 0, decided, np.nan)
                if done == goal:
                    share = min(max(each.error_share.max() for each in wanted(halves)), 0.99)
                    needed = 1.3 * done * (share / (1 - share)) / (GOOD / (1 - GOOD))
                    goal = done if share <= GOOD else min(int(needed) + 1, most)

        decided, undecided = sums[..., -2:].sum(axis=(0, 1)).T
        unbounded = undecided / (undecided + decided)
        if unbounded.any():
            warn(
                f"Under '{list(settings)[unbounded.argmax()]}', {unbounded.max():.1%} of "
                "objectives leave a program unbounded, with no decision. The quantities describe "
                "the others, and are NaN where too few are left. Add a bound or a constraint."
            )
        basis = _basis(fit)
        return [estimate.smoothed(basis) for estimate in wanted(halves)], halves, unbounded

    def _cap(self, settings: Mapping[str, Programs]) -> int:
        if self.simulations is not None:
            return whole_number(self.simulations, "simulations")
        is_quick = all(programs.problem.is_quick for programs in settings.values())
        return SIMULATIONS if is_quick else SIMULATIONS_BY_HIGHS


def _summed(x: Floats, mass: Floats, draws: int) -> Floats:
    """(2, S, n + 2) A batch's totals, and then the weights of those with and without an optimum."""
    x = x.reshape(2, -1, draws, *x.shape[1:])
    is_missing = np.isnan(x[..., 0])
    x[is_missing] = 0.0
    counts = [flags.sum(axis=1) @ mass for flags in (~is_missing, is_missing)]
    return np.dstack([mass @ x.sum(axis=1), *counts])


def _all_infeasible(problem: ForwardProblem) -> str:
    """Name all the infeasible programs, so that they need not be found one at a time."""
    names = []
    for t, name in enumerate(problem.names.decisions or ()):
        try:
            problem.optima(np.zeros((1, problem.n)), t)
        except InputError:
            names.append(name)
    text = f" In all, {len(names):,} of {len(problem):,} are infeasible: {listed(names, 12)}."
    return text if len(names) > 1 else ""


def _basis(fit: Fit) -> Floats | None:
    """Orthonormal columns that span the centred parameters, or None if they are too many."""
    columns = np.hstack([values.reshape(fit._count, -1) for values in fit.draws.values()])
    columns = columns[:, np.ptp(columns, axis=0) > 1e-10 * np.abs(columns).max(axis=0)]
    if not 0 < columns.shape[1] <= fit._count:
        return None
    basis = orth((columns - columns.mean(axis=0)) / columns.std(axis=0), 1e-6)
    return basis if basis.shape[1] <= MOST_REGRESSORS * fit._count else None
