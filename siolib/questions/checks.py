"""Does a fit describe the decisions, and which of several predicts them best?"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Ints, Seed, as_floats, generator, interval_ends, whole_number
from siolib.base.errors import InputError, warn
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.data.weights import counted_rows, repeated
from siolib.fits.fit import Fit, checked_fit
from siolib.fits.forecast import simulate
from siolib.questions.scenarios import matched

MEAN = "mean quantity"
LOWER = "at lower bound"
UPPER = "at upper bound"
TOGETHER = "together"
GROUPS = "between groups"
MOST_PAIRED = 30
MOST_GROUPS = 200
MOST_DRAWS = 1000
TINY = 1e-300  # in place of a divisor of 0
FALSE_ALARM = 0.01  # the chance that a right model has any row flagged


def check_fit(
    post: Fit,
    data: Decisions,
    *,
    level: float = 0.9,
    draws: int = 500,
    seed: Seed = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Statistics of the decisions, beside those of data sets that the fit simulates.

    Some rows fall outside their interval by chance, so a row is flagged only if its gap exceeds the
    largest gap of 99 % of the simulated data sets. docs/questions.md defines the checks.

    Parameters
    ----------
    post : Posterior or MomentFit
    data : Decisions
        Those that were fitted, or others.
    level : float, default 0.9
        The probability of the intervals.
    draws : int, default 500
        How many data sets to simulate, and at least 100.
    seed : int or Generator, optional
    progress : bool, default True
        Show a progress bar on standard error.

    Returns
    -------
    DataFrame
        `check`, `item`, `other` (the second of a pair), `observed`, `expected`, `lower`, `upper`,
        `z` (the gap in standard deviations) and `flagged`. `plots.checks` draws it.

    Notes
    -----
    An item is taken when it is above its lower bound. Pairs and groups are checked for the 30 items
    whose shares are nearest a half, and for the 200 largest groups. For noisy decisions the
    simulated ones get noise too, and a quantity within 2 sd of a bound counts as at it.

    Each of a counted row's decisions is simulated on its own. The intervals take survey weights as
    fixed, and are approximate where the sample was drawn by what was chosen.

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> table = sio.check_fit(sio.fit_posterior(data, seed=0), data[:50], draws=100, seed=0)
    >>> list(table["check"].unique())
    ['mean quantity', 'at lower bound', 'at upper bound', 'together']
    """
    # The decisions that a row stands for scatter independently, so each is simulated.
    data = repeated(counted_rows(checked_fit(post)._own(data)))
    ends = interval_ends(level)
    rng = generator(seed)
    programs = matched(post, data)
    post._leaning({"": programs})
    fit = post._thinned(min(whole_number(draws, "draws", 100), MOST_DRAWS))
    order = np.arange(draws) % fit._count

    sd = post._noise_sd(data)
    varies = data.problem.varies
    tally = _Tally(data, 1 + draws, sd)  # the real data set comes first
    unbounded = 0
    for t, x in enumerate(simulate(fit, programs, order, rng, progress)):
        if sd:
            x += rng.normal(0, sd, x.shape) * varies[t]
        unbounded += np.isnan(x[:, 0]).sum()
        tally.add(t, np.vstack([data.x[t], x]))
    if unbounded:
        warn(
            f"{unbounded / (draws * len(data)):.1%} of the simulated objectives leave a program "
            "unbounded, and the checks leave those out."
        )
    table = _compared(tally, programs.items, ends)
    table.attrs = {"level": level}  # for the plot
    return table


class _Tally:
    """Running sums over decisions, for each of several data sets."""

    def __init__(self, data: Decisions, count: int, sd: float) -> None:
        self.lower, self.upper = data.problem.bounds
        self.mass = data._mass
        sizes = np.abs(data.x).max(axis=0)
        self.sizes = np.where(sizes > 0, sizes, sizes.max() or 1.0)
        self.reach = 2 * sd + 1e-6 * self.sizes  # within which a quantity is at its bound
        shares = np.average(data.x > self.lower + self.reach, axis=0, weights=self.mass)
        self.paired = np.sort(np.argsort(np.abs(shares - 0.5), kind="stable")[:MOST_PAIRED])
        self.members = _members(data)

        # The paired items are followed by one that every decision takes.
        k = len(self.paired) + 1
        self.sums = np.zeros((3, count, len(sizes)))
        self.together = np.zeros((count, k, k))
        self.by_group = np.zeros((count, self.members.max() + 1, k))

    def add(self, t: int, x: Floats) -> None:
        """Decision t in each data set, which is NaN where there was none."""
        mass = self.mass[t]
        varies = self.lower[t] < self.upper[t]
        floor = self.lower[t] + self.reach
        at_upper = x >= self.upper[t] - self.reach
        self.sums += mass * np.array(
            [np.where(np.isnan(x), 0, x), varies & (x <= floor), varies & at_upper]
        )
        taken = 1.0 * np.column_stack([(x > floor)[:, self.paired], ~np.isnan(x[:, 0])])
        self.together += np.einsum("si,sj->sij", mass * taken, taken)
        if self.members[t] >= 0:
            self.by_group[:, self.members[t]] += mass * taken

    def statistics(self, items: list[str]) -> pd.DataFrame:
        """A row for each data set, and a column for each check, item and other item.

        It leaves out those that would only repeat the mean quantities, as they do for choices.
        """
        decided = self.together[:, -1:, -1]
        decided = np.where(decided > 0, decided, np.nan)
        mean, at_lower, at_upper = self.sums / decided
        columns = {(MEAN, item, ""): values for item, values in zip(items, mean.T, strict=True)}
        for check, shares, repeat in (LOWER, at_lower, 1 - mean), (UPPER, at_upper, mean):
            for i in np.flatnonzero(~np.isclose(shares, repeat, equal_nan=True).all(axis=0)):
                columns[check, items[i], ""] = shares[:, i]

        names = [items[i] for i in self.paired]
        both = self.together / decided[..., None]
        taken = both[:, -1]
        for i, j in np.argwhere(np.triu(self.together[:, :-1, :-1].any(axis=0), 1)):
            columns[TOGETHER, names[i], names[j]] = both[:, i, j] - taken[:, i] * taken[:, j]

        if self.by_group.size:
            sizes = self.by_group[..., -1:]
            total = np.maximum(sizes.sum(axis=1), TINY)
            gaps = self.by_group / np.maximum(sizes, TINY) - (self.by_group.sum(1) / total)[:, None]
            sds = np.sqrt(np.sum(sizes * gaps**2, axis=1) / total)
            columns |= {(GROUPS, name, ""): sds[:, i] for i, name in enumerate(names)}
        return pd.DataFrame(columns).dropna().rename_axis(columns=["check", "item", "other"])


def _compared(tally: _Tally, items: list[str], ends: list[float]) -> pd.DataFrame:
    """The first data set's statistics, beside those of the rest."""
    statistics = tally.statistics(items)
    if len(statistics) == 1:
        raise InputError("The fit leaves all these programs unbounded, so it cannot be checked.")
    table = statistics.columns.to_frame(index=False)
    values = statistics.to_numpy()
    simulated = values[1:]
    expected = simulated.mean(axis=0)
    # One decision more or less is no surprise, however rarely it is simulated.
    steps = np.append(tally.sizes, np.ones(len(table) - len(items)))
    effective = len(tally.mass) / np.mean(tally.mass**2)
    spread = np.hypot(simulated.std(axis=0), steps / effective)
    z = (values - expected) / spread
    limit = np.quantile(np.abs(z[1:]).max(axis=1), 1 - FALSE_ALARM, method="higher")
    columns = values[0], expected, *np.quantile(simulated, ends, axis=0), z[0]
    table[["observed", "expected", "lower", "upper", "z"]] = np.column_stack(columns)
    table["flagged"] = np.abs(z[0]) > max(limit, 2.0)
    return table[(table["check"] == MEAN) | (np.ptp(z, axis=0) > 1e-9)].reset_index(drop=True)


def _members(data: Decisions) -> Ints:
    """(T,) Each decision's place among the largest groups that decided twice or more, or -1."""
    if data.groups is None:
        return np.full(len(data), -1)
    codes, _ = pd.factorize(data.groups)
    sizes = np.bincount(codes)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.where((sizes > 1) & (ranks < MOST_GROUPS), ranks, -1)[codes]


def compare_fits(
    fits: Mapping[str, Fit | ArrayLike],
    held_out: Decisions,
    *,
    seed: Seed = 0,
    progress: bool = True,
) -> pd.DataFrame:
    """Mean log scores on decisions that no fit has seen.

    Parameters
    ----------
    fits : dict
        By name, each a Posterior, a MomentFit, or the (T,) log probabilities that any other model
        gives.
    held_out : Decisions
        Their counts and weights weight the means.
    seed : int or Generator, default 0
    progress : bool, default True
        Show a progress bar on standard error.

    Returns
    -------
    DataFrame
        A row for each name, best first. `score` has the standard error `se`, and the paired
        `difference` from the best has `difference_se`. Where the decisions have groups, both allow
        for dependence within a group.

    Examples
    --------
    >>> import siolib as sio
    >>> data = sio.read_decisions(sio.example("shoppers"))
    >>> fits = {"rival": [-9.0] * 20, "siolib": sio.fit_posterior(data[20:], seed=0)}
    >>> list(sio.compare_fits(fits, data[:20]).index)
    ['siolib', 'rival']
    """
    data = counted_rows(checked_decisions(held_out))
    if not isinstance(fits, Mapping) or not fits:
        raise InputError("fits must be a dict of fits by name, such as {'vmf': post}.")
    scores = {}
    for name, fit in fits.items():
        if isinstance(fit, Fit):
            try:
                scores[name] = fit.log_score(data, seed=seed, progress=progress)
            except InputError as cause:
                raise InputError(f"The fit {name!r} cannot be scored. {cause}") from None
        else:
            given = as_floats(fit, f"The scores of {name!r}")
            has_all = given.shape == (len(held_out),)
            scores[name] = given[held_out._mass > 0] if has_all else np.array(np.nan)
        if not np.isfinite(scores[name]).all():
            raise InputError(
                f"{name!r} needs a finite log probability for each of {len(held_out):,} decisions."
            )

    # A cluster's total stands for `sizes` independent ones: the decisions of a row, or one group.
    clusters = np.arange(len(data))
    sizes = data._sizes
    if data.groups is not None and len(set(data.groups)) > 1:
        clusters, groups = pd.factorize(data.groups)
        sizes = np.ones(len(groups), int)
    shares = data._mass / data._mass.sum()

    def mean_and_error(values: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        mean = shares @ values
        totals = (values - mean).mul(shares, axis=0).groupby(clusters).sum()
        return mean, ((1 / sizes) @ totals**2 * sizes.sum() / (sizes.sum() - 1)) ** 0.5

    table = pd.DataFrame(scores)
    gaps = table.sub(table[(shares @ table).idxmax()], axis=0)
    names = ["score", "se", "difference", "difference_se"]
    summary = pd.DataFrame([*mean_and_error(table), *mean_and_error(gaps)], names).T
    return summary.sort_values("score", ascending=False).rename_axis("fit")
