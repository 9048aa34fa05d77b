"""Simulated dispatch on a real network: the IEEE 39-bus grid, under Victoria's demand of 2014.

Each hour's program is a DC optimal power flow. It minimises the cost of ten generators' outputs,
subject to one power balance, their capacities, and the ratings of 46 lines in both directions. The
network is PYPOWER's case39. Demand is that of random hours, scaled so that the year peaks at the
case's load. The costs and the outages are simulated, since the case's own costs are all alike.
"""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Rng, read_only
from siolib.base.errors import InputError
from siolib.base.names import numbered
from siolib.problems.linear import LinearPrograms
from siolib.studies.sources import optional, r_data

COSTS = 10.0, 60.0  # the range of mean costs, in money per MWh
VARIATION = 0.15  # a cost's standard deviation from hour to hour, as a share of its mean
OUTAGES = 0.05  # the share of hours in which a generator is out of service


class Network(NamedTuple):
    """A grid in the DC approximation, in which flows are linear in what each bus injects.

    Each line has two rows, one for each direction.
    """

    rows: list[str]  # line_2_3 limits the flow from bus 2 to bus 3
    ratings: Floats  # (rows,) the most MW that each carries
    from_generators: Floats  # (rows, n) the flow per MW generated, and taken at the slack bus
    from_demand: Floats  # (rows,) the same per MW of demand, spread over the buses
    capacities: Floats  # (n,)
    load: float  # the case's own total demand

    def programs(self, demand: Floats, capacities: Floats) -> LinearPrograms:
        """Meet each demand (T,) at least cost, within the ratings and the capacities (T, n)."""
        n = len(self.capacities)
        programs = LinearPrograms(
            A_ub=self.from_generators,
            b_ub=self.ratings + np.outer(demand, self.from_demand),
            A_eq=np.ones((1, n)),
            b_eq=demand[:, None],
            bounds=(0, capacities),
            sense="min",
        )
        return LinearPrograms._of(programs.problem.with_names(items=numbered("G", n)))


@cache
def network() -> Network:
    """PYPOWER's case39, of New England."""
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # from Python 3.12 on
        pypower = optional("pypower.api", "grid", "pypower")
    case = pypower.case39()
    buses, lines, generators = case["bus"], case["branch"], case["gen"]
    ends = np.vstack([lines[:, :2], lines[:, 1::-1]])
    buses[:, 0] -= 1  # the case numbers its buses from 1, and makePTDF from 0
    lines[:, :2] -= 1
    flows = np.asarray(pypower.makePTDF(case["baseMVA"], buses, lines)).round(12) + 0.0
    flows = np.vstack([flows, -flows])  # per MW injected at each bus
    loads = buses[:, 2]
    return Network(
        [f"line_{start:.0f}_{end:.0f}" for start, end in ends],
        read_only(np.tile(lines[:, 5], 2)),
        read_only(flows[:, generators[:, 0].astype(int) - 1]),
        read_only(flows @ loads / loads.sum()),
        read_only(generators[:, 8]),
        loads.sum(),
    )


@cache
def yearly_demand() -> Floats:
    """Victoria's demand at each hour of 2014, in MW, scaled to peak at the case's own load."""
    demand = r_data("fpp2", "elecdemand")["Demand"].to_numpy().reshape(-1, 2).mean(axis=1)
    return read_only((demand / demand.max() * network().load).round(2))


def simulate_dispatch(rng: Rng, hours: int) -> tuple[LinearPrograms, Floats, Floats, Floats]:
    """The programs of random hours, the mean costs (n,), and each hour's costs and outputs."""
    grid = network()
    year = yearly_demand()
    n = len(grid.capacities)
    costs = rng.uniform(*COSTS, n).round(1)
    demand = year[np.sort(rng.choice(len(year), hours, replace=False))]
    capacities = grid.capacities * (rng.random((hours, n)) >= OUTAGES)
    hourly_costs = rng.normal(costs, VARIATION * costs, (hours, n))
    outputs = np.empty((hours, n))
    for t, c in enumerate(hourly_costs):
        try:
            outputs[t] = grid.programs(demand[[t]], capacities[t]).solve(c)
        except InputError:  # the grid cannot spare these generators, so their outages are put off
            capacities[t] = grid.capacities
            outputs[t] = grid.programs(demand[[t]], capacities[t]).solve(c)
    return grid.programs(demand, capacities), costs, hourly_costs, outputs
