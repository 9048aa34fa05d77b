"""The posterior-predictive density of a noisy decision, by Chib's (1995) identity.

For any vertex v, p(x) = P(v) p(x | v) / P(v | x). A short chain finds the likeliest v and
P(v | x), and P(v) is the probability of a cone. Averaging p(x | v) over simulated decisions would
miss the few vertices that matter when the noise is small.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.cones.cone import Cone
from siolib.decisions.decisions import Decisions
from siolib.decisions.noise import Measured
from siolib.families.vmf.predictive import Mixture
from siolib.posterior.forecast import tally
from siolib.programs.vertices import numerical_error, within_reach
from siolib.sampling.elliptical_slice import Walker
from siolib.sampling.ghk import TARGET_ERROR
from siolib.sampling.hidden import objectives_behind
from siolib.solvers.simplex import Boxed

BATCH, MOST_BATCHES, PARTS = 1000, 10, 20
WARM_UP = 100


def log_density(
    rng: np.random.Generator,
    data: Decisions,
    measured: Measured,
    t: int,
    sd: float,
    law: Mixture,
    columns: Ints,
) -> tuple[float, float]:
    """The log density of decision t, over the items that can vary, and its standard error."""
    n, one = law.n, data.programs._one(t)
    boxed = Boxed.of(data.programs[t]._all)
    # The fit's other items are held at zero.
    place = np.append(columns, n + np.arange(boxed.rows.shape[1]))
    size = n + boxed.rows.shape[1]
    low, high, x, side = np.zeros((1, size)), np.zeros((1, size)), np.zeros(n), np.full(size, -1)
    rows = np.zeros((1, size - n, n))
    rows[..., columns], low[:, place], high[:, place] = boxed
    x[columns], side[place] = measured.x[t], measured.side[t]
    boxed = Boxed(rows, low, high)
    c = objectives_behind(rng, boxed, side[None])[0]
    walker = Walker(boxed, x, float(sd), c, side, rng.integers(law.count, size=1))

    def visit(count: int) -> Floats:
        return law.visit(rng, walker, count)[:, columns]

    vertex = tally(visit(WARM_UP + BATCH // 2)[WARM_UP:])[0][0]
    exact, hits = numerical_error(one, vertex), np.empty(0, dtype=bool)
    for _ in range(MOST_BATCHES):
        hits = np.append(hits, np.all(np.abs(visit(BATCH) - vertex) <= 1e-2 * exact, axis=1))
        share = max(hits.mean(), 0.5 / len(hits))
        error = hits.reshape(PARTS, -1).mean(axis=1).std(ddof=1) / PARTS**0.5 / share
        if (error := error if hits.any() else 1.0) <= 2 * TARGET_ERROR:
            break
    cone = Cone.at(one, within_reach(one, vertex, 1e-2 * exact)).within(n, columns)
    log_prior, prior_error = law.estimate(rng, cone, TARGET_ERROR)
    errors = ((measured.x[t] - vertex) / sd)[measured.varies[t]]
    log_noise = -np.sum(errors**2 / 2 + math.log(sd * math.sqrt(2 * math.pi)))
    return log_prior + log_noise - math.log(share), math.hypot(error, prior_error)
