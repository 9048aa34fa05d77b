"""Does a fit describe the decisions, and which of several predicts them best?"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Ints, Seed, as_floats, generator, interval_ends, whole_number
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warn, warning_once
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.data.weights import counted_rows, repeated
from siolib.fits.posterior import Posterior, fitted
from siolib.fits.score import log_scores
from siolib.problems.programs import Programs
from siolib.questions.simulation import batches, matched, thinned

MEAN, LOWER, UPPER = "mean quantity", "at lower bound", "at upper bound"
TOGETHER, GROUPS = "together", "between groups"
MOST_PAIRED, MOST_GROUPS = 30, 200
MOST_DRAWS = 1000
TINY = 1e-300  # in place of a divisor of 0
FALSE_ALARM = 0.01  # the chance that a right model has any row flagged


def check_fit(
    post: Posterior,
    data: Decisions,
    *,
    level: float = 0.9,
    draws: int = 500,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Statistics of the decisions, beside those of `draws` data sets that the fit simulates.

    The columns are `check`, `item`, `other` (the second of a pair), `observed`, `expected`,
    `lower`, `upper`, `z` (the gap in standard deviations) and `flagged`. Some rows fall outside
    their interval by chance, so a row is flagged only if its gap exceeds the largest gap of 99 % of
    the simulated data sets. docs/questions.md defines the checks, and `plots.checks` draws them.
    """
    # The decisions that a row stands for scatter independently, so each is simulated.
    observed, fit = repeated(counted_rows(checked_decisions(data))), fitted(post)
    data = observed
    ends, rng, setting = interval_ends(level), generator(seed), matched(fit, data)
    few, size = thinned(fit, min(whole_number(draws, "draws", 100), MOST_DRAWS))
    fit.leaning({"": setting})
    times, sd = -(-draws // size), fit.noise_sd(observed)
    if setting.groups is not None:  # a new group keeps one effect from batch to batch
        returning = [name for name, count in Counter(setting.groups).items() if count > 1]
        law, with_effects = few.law.with_groups(rng, few.draws, returning)
        few = replace(few, law=law, draws=with_effects)
    seen = _Tally(observed, 1, sd)
    seen.add(slice(None), data.x[None])
    simulated, unbounded = [_Tally(observed, size, sd) for _ in range(times)], 0
    with warning_once(), progress_bar("Checking", times * len(data), " programs", progress) as bar:
        for tally in simulated:
            for rows, (x,) in batches(few, setting, 1, int(rng.integers(2**63)), data.x.shape[1]):
                if sd:
                    x += sd * rng.standard_normal(x.shape) * observed.problem.varies[rows]
                unbounded += int(np.isnan(x[..., 0]).sum())
                tally.add(rows, x)
                bar.update(x.shape[1])
    if unbounded:
        warn(
            f"{unbounded / (times * size * len(data)):.1%} of the simulated objectives leave a "
            "program unbounded, and the checks leave those out."
        )
    actual, others = seen.statistics(), np.vstack([tally.statistics() for tally in simulated])
    if not len(others := others[~np.isnan(others).any(axis=1)]):
        raise InputError("The fit leaves all these programs unbounded, so it cannot be checked.")
    both = np.vstack([actual, others])
    # One decision more or less is no surprise, however rarely it is simulated.
    effective = len(data) / np.mean(seen.mass**2)
    spread = np.hypot(others.std(axis=0), seen.steps(setting.problem.items) / effective)
    z = (both - others.mean(axis=0)) / spread
    limit = np.quantile(np.abs(z[1:]).max(axis=1), 1 - FALSE_ALARM, method="higher")
    lower, upper = np.quantile(others, ends, axis=0)
    table = seen.labels(setting.problem.items).assign(
        observed=actual[0], expected=others.mean(axis=0), lower=lower, upper=upper, z=z[0]
    )
    table["flagged"] = np.abs(z[0]) > max(limit, 2.0)
    says_something = (np.ptp(both, axis=0) > 1e-9 * spread) | (table["check"].to_numpy() == MEAN)
    n = len(data.items)
    for start, share in (n, 1 - both[:, :n]), (2 * n, both[:, :n]):  # choices repeat their mean
        repeats = np.isclose(both[:, start : start + n], share).all(axis=0)
        says_something[start : start + n] &= ~repeats
    # Of a pair that is never taken together, as in a single choice, the means say everything.
    met = np.vstack([tally.both for tally in (seen, *simulated)]).sum(axis=0)[seen.pairs] > 0
    says_something[3 * n : 3 * n + len(met)] &= met
    table.attrs = {"level": level}  # for the plot
    return table[says_something].reset_index(drop=True)


class _Tally:
    """Running sums over decisions, for each of several data sets."""

    def __init__(self, data: Decisions, count: int, sd: float) -> None:
        (self.lower, self.upper), n = data.problem.bounds, len(data.items)
        sizes = np.abs(data.x).max(axis=0)
        self.sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
        self.reach = 2 * sd + 1e-6 * self.sizes
        self.mass = data._mass
        share = np.average(data.x > self.lower + self.reach, axis=0, weights=self.mass)
        self.paired = np.sort(np.argsort(np.abs(share - 0.5), kind="stable")[:MOST_PAIRED])
        self.pairs = np.triu_indices(len(self.paired), 1)
        self.members = _members(data)
        k, groups = len(self.paired), self.members.max() + 1
        self.decided, self.sums = np.zeros((count, 1)), np.zeros((4, count, n))
        self.both = np.zeros((count, k, k))
        self.by_group = np.zeros((count, groups, k + 1))  # the last counts decisions

    def add(self, rows: slice, x: Floats) -> None:
        """x is (data set, decision, item), and NaN where there was no decision."""
        lower, upper, mass = self.lower[rows], self.upper[rows], self.mass[rows]
        decided, varies = ~np.isnan(x[..., :1]), lower < upper
        taken = x > lower + self.reach
        parts = np.nan_to_num(x), decided & varies & ~taken, varies & (x >= upper - self.reach)
        self.sums += [mass @ part for part in (*parts, taken)]
        self.decided += mass @ decided
        some = taken[..., self.paired].astype(float)
        self.both += (some.mT * mass) @ some
        belongs = self.members[rows] == np.arange(self.by_group.shape[1])[:, None]
        self.by_group += (belongs * mass) @ np.concatenate([some, decided], axis=2)

    def statistics(self) -> Floats:
        """(data set, statistic), in the order of `labels`."""
        decided = np.where(self.decided > 0, self.decided, np.nan)
        *own, taken = self.sums / decided
        (i, j), taken = self.pairs, taken[:, self.paired]
        own.append(self.both[:, i, j] / decided - taken[:, i] * taken[:, j])
        if self.by_group.size:
            counts, sizes = self.by_group[..., :-1], self.by_group[..., -1:]
            total = np.maximum(sizes.sum(axis=1), TINY)
            gaps = counts / np.maximum(sizes, TINY) - (counts.sum(axis=1) / total)[:, None]
            own.append(np.sqrt(np.sum(sizes * gaps**2, axis=1) / total))
        return np.hstack(own)

    def labels(self, items: list[str]) -> pd.DataFrame:
        some = [items[i] for i in self.paired]
        rows = [(check, item, "") for check in (MEAN, LOWER, UPPER) for item in items]
        rows += [(TOGETHER, some[i], some[j]) for i, j in zip(*self.pairs, strict=True)]
        rows += [(GROUPS, item, "") for item in some if self.by_group.size]
        return pd.DataFrame(rows, columns=["check", "item", "other"])

    def steps(self, items: list[str]) -> Floats:
        """How much one decision can add to each statistic's sum."""
        return np.append(self.sizes, np.ones(len(self.labels(items)) - len(items)))


def _members(data: Programs) -> Ints:
    """(T,) Each decision's place among the largest groups that decided twice or more, or -1."""
    if data.groups is None:
        return np.full(len(data), -1)
    codes, _ = pd.factorize(data.groups)
    sizes = np.bincount(codes)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where((sizes > 1) & (ranks < MOST_GROUPS), ranks, -1)[codes]


def compare_fits(
    fits: Mapping[str, Posterior | ArrayLike],
    held_out: Decisions,
    *,
    seed: Seed = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Mean log scores on decisions that no fit has seen, with a row for each name, best first.

    A value of `fits` is a posterior, or the (T,) log probabilities that any other model gives.
    `score` has the standard error `se`, and the paired `difference` from the best has
    `difference_se`. Where the decisions have groups, both allow for dependence within a group.
    Counts and weights weight the means.
    """
    every = checked_decisions(held_out)
    observed, kept = counted_rows(every), every._mass > 0
    if not isinstance(fits, Mapping) or not fits:
        raise InputError("fits must be a dict of fits by name, such as {'vmf': post}.")
    scores = {}
    for name, fit in fits.items():
        if hasattr(fit, "direction"):
            try:
                scores[name] = log_scores(fitted(fit), observed, seed, progress)
            except InputError as cause:
                raise InputError(f"The fit {name!r} cannot be scored. {cause}") from None
        else:
            own = as_floats(fit, f"The scores of {name!r}")
            scores[name] = own[kept] if own.shape == kept.shape else np.array(np.nan)
        if not np.isfinite(scores[name]).all():
            raise InputError(
                f"{name!r} needs a finite log probability for each of {len(held_out):,} decisions."
            )
    table, mass, groups = pd.DataFrame(scores), observed._mass, observed.groups
    # A total stands for `sizes` independent clusters: the decisions of a row, or one group.
    clusters, sizes = np.arange(len(observed)), observed._sizes
    if groups is not None and len(set(groups)) > 1:
        clusters, sizes = pd.factorize(groups)[0], np.ones(len(set(groups)), int)

    def mean(values: pd.DataFrame) -> pd.Series:
        return mass @ values / mass.sum()

    def error(values: pd.DataFrame) -> pd.Series:
        totals = (values - mean(values)).mul(mass, axis=0).groupby(clusters).sum()
        variance = (1 / sizes) @ totals**2 / (sizes.sum() - 1)
        return (variance * sizes.sum()) ** 0.5 / mass.sum()

    gaps = table.sub(table[mean(table).idxmax()], axis=0)
    columns = {"score": mean(table), "se": error(table)}
    columns |= {"difference": mean(gaps), "difference_se": error(gaps)}
    return pd.DataFrame(columns).sort_values("score", ascending=False).rename_axis("fit")
