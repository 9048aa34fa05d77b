"""Simulated dispatch on a real network: the IEEE 39-bus grid, under Victoria's demand of 2014.

`trial` and `coverage` ask whether the intervals hold the generators' true costs.
"""

import warnings
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, Seed, generator, read_only, streams, whole_number
from siolib.base.errors import InputError
from siolib.base.names import numbered
from siolib.data.decisions import Decisions
from siolib.experiments.repeats import ratio_of_means
from siolib.fits.bayes import fit_posterior
from siolib.fits.posterior import fitted
from siolib.models.law import pooled
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs
from siolib.solvers.highs import add_rows, new_highs
from siolib.studies.sources import optional, r_data

COSTS = 10.0, 60.0  # the range of mean costs, in money per MWh
VARIATION = 0.15  # a cost's standard deviation from hour to hour, as a share of its mean
OUTAGES = 0.05  # the share of hours in which a generator is out of service


class Network(NamedTuple):
    """A grid in the DC approximation, in which flows are linear in what each bus injects."""

    lines: tuple[str, ...]
    ratings: Floats  # (lines,) the most MW that each carries, either way
    from_generators: Floats  # (lines, n) the flow per MW generated, and taken at the slack bus
    from_demand: Floats  # (lines,) the same per MW of demand, spread over the buses
    capacities: Floats  # (n,)
    load: float  # the case's own total demand

    def programs(self, demand: Floats, capacities: Floats) -> LinearPrograms:
        """Meet each demand (T,) at least cost, within the ratings and the capacities (T, n)."""
        offset = np.outer(demand, self.from_demand)
        programs = LinearPrograms(
            A_ub=np.vstack([self.from_generators, -self.from_generators]),
            b_ub=np.hstack([self.ratings + offset, self.ratings - offset]),
            A_eq=np.ones((1, len(self.capacities))),
            b_eq=demand[:, None],
            bounds=(0, capacities),
            sense="min",
        )
        named = checked_programs(programs).problem.with_names(
            items=numbered("G", len(self.capacities))
        )
        return LinearPrograms._of(named)

    @property
    def rows(self) -> list[str]:
        """Names for the programs' inequalities: line_2_3 limits the flow from bus 2 to bus 3."""
        ends = [line.split("-") for line in self.lines]
        return [f"line_{a}_{b}" for a, b in ends] + [f"line_{b}_{a}" for a, b in ends]


class Dispatch(NamedTuple):
    """One simulation. An analyst would see only `data`."""

    data: Decisions  # metered to 1 MW
    costs: pd.Series  # the true mean costs, by generator
    hourly_costs: Floats  # (T, n)
    exact: Floats  # (T, n) the outputs before rounding


@cache
def network() -> Network:
    """PYPOWER's case39, of New England."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)  # PYPOWER's source, from Python 3.12 on
        pypower = optional("pypower.api", "grid", "pypower")
    case = pypower.case39()
    bus, branch, gen = case["bus"], case["branch"], case["gen"]
    lines = tuple(f"{a:.0f}-{b:.0f}" for a, b in branch[:, :2])
    bus[:, 0] -= 1  # the case numbers its buses from 1, and makePTDF from 0
    branch[:, :2] -= 1
    factors = np.asarray(pypower.makePTDF(case["baseMVA"], bus, branch)).round(12) + 0.0
    loads = bus[:, 2]
    parts = branch[:, 5], factors[:, gen[:, 0].astype(int) - 1], factors @ loads / loads.sum()
    ratings, from_generators, from_demand = map(read_only, parts)
    return Network(lines, ratings, from_generators, from_demand, read_only(gen[:, 8]), loads.sum())


@cache
def yearly_demand() -> Floats:
    """Victoria's demand at each hour of 2014, in MW, scaled to peak at the case's own load."""
    demand = r_data("fpp2", "elecdemand")["Demand"].to_numpy().reshape(-1, 2).mean(axis=1)
    return read_only((demand / demand.max() * network().load).round(2))


def simulate(hours: int = 500, *, equal_variances: bool = False, seed: Seed = None) -> Dispatch:
    """The cheapest dispatch at random hours of the year, under costs that are drawn afresh.

    With `equal_variances`, every cost varies as much as one in the middle of the range does.
    """
    rng, grid, year = generator(seed), network(), yearly_demand()
    if whole_number(hours, "hours") > len(year):
        raise InputError(f"The year has {len(year):,} hours, not {hours:,}.")
    n = len(grid.capacities)
    costs = rng.uniform(*COSTS, n).round(1)
    demand = year[np.sort(rng.choice(len(year), hours, replace=False))]
    capacities = grid.capacities * (rng.random((hours, n)) >= OUTAGES)
    sizes = np.mean(COSTS) if equal_variances else costs
    hourly = costs + VARIATION * sizes * rng.standard_normal((hours, n))
    exact = np.empty((hours, n))
    for t in range(hours):
        try:
            exact[t] = grid.programs(demand[[t]], capacities[t]).solve(hourly[t])[0]
        except InputError:  # the grid cannot spare these generators, so their outages are put off
            capacities[t] = grid.capacities
            exact[t] = grid.programs(demand[[t]], capacities[t]).solve(hourly[t])[0]
    data = Decisions(grid.programs(demand, capacities), exact.round() + 0.0, resolution=1)
    return Dispatch(data, pd.Series(costs, data.items), read_only(hourly), read_only(exact))


def write_files(dispatch: Dispatch, folder: Path) -> tuple[Path, Path]:
    """Write what an operator would hold: the model in grid.mps, and each hour in hours.csv."""
    programs = dispatch.data.programs
    model, log = folder / "grid.mps", folder / "hours.csv"
    highs, items = new_highs(), programs.items
    highs.setMinimize()
    highs.addVars(len(items), np.zeros(len(items)), network().capacities)
    add_rows(highs, programs.A_ub[0], -np.inf, programs.b_ub[0])
    add_rows(highs, programs.A_eq[0], programs.b_eq[0], programs.b_eq[0])
    names = [*network().rows, "demand"]
    for i, item in enumerate(items):
        highs.passColName(i, item)
    for r, name in enumerate(names):
        highs.passRowName(r, name)
    highs.writeModel(str(model))
    sides = np.hstack([programs.b_ub, programs.b_eq])
    columns = dict(zip(items, dispatch.exact.T.round().astype(int), strict=True))
    columns |= {f"upper_{item}": programs.upper[:, i] for i, item in enumerate(items)}
    columns |= {f"rhs_{name}": sides[:, r] for r, name in reversed(list(enumerate(names)))}
    pd.DataFrame(columns).to_csv(log, index=False)
    return log, model


def trial(
    seed: int,
    hours: int = 500,
    family: str = "gaussian",
    equal_variances: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """One simulation and its fit, with a row for each generator. `options` go to the fit.

    `rank` is the share of draws below the true cost, once both are centred and scaled over the
    costs without a caveat. `rank_in_money` is the same with two costs known, at the quartiles.
    """
    world, chains = streams(seed, 2)
    data, costs, *_ = simulate(hours, equal_variances=equal_variances, seed=world)
    post = fit_posterior(data, family=family, seed=chains, progress=False, **options)
    summary, truth = post.summary().loc[data.items], costs.to_numpy()
    draws = pooled(fitted(post).law.coefficients(post.draws))
    flagged = (summary["caveat"] != "").to_numpy()
    shown = np.flatnonzero(~flagged) if np.sum(~flagged) > 2 else np.arange(len(truth))
    order = shown[np.argsort(draws.mean(axis=0)[shown])]
    anchors = order[[len(order) // 4, -1 - len(order) // 4]]
    in_money = _rank(draws, truth, anchors)
    in_money[anchors] = np.nan
    columns = {"generator": data.items, "cost": truth, "flagged": flagged}
    columns |= {"rank": _rank(draws, truth, shown), "rank_in_money": in_money}
    table = pd.DataFrame(columns).assign(ess=summary["ess"].to_numpy(), converged=post.converged)
    return table.to_dict("records")


def coverage(rows: pd.DataFrame, column: str = "rank", level: float = 0.9) -> pd.Series:
    """The share of rows whose central interval holds the truth, with its error by simulation."""
    rows = rows.dropna(subset=column)
    covered = ((rows[column] - 0.5).abs() <= level / 2).groupby(rows["seed"])
    share, se = ratio_of_means(covered.sum(), covered.size())
    return pd.Series({"coverage": share, "se": se, "costs": len(rows)})


def _rank(draws: Floats, truth: Floats, among: np.typing.NDArray[np.intp]) -> Floats:
    both = np.vstack([truth, draws])
    both = both - both[:, among].mean(axis=1, keepdims=True)
    both /= np.linalg.norm(both[:, among], axis=1, keepdims=True)
    return np.mean(both[1:] < both[0], axis=0)
