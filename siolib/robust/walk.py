"""A random walk that counts exactly along whole lines, which settles small problems.

Along c + t·d each cone holds an interval of t, so sorting their ends gives the count everywhere.
The walk moves to a stretch whose odds grow as exp(β·count), and β rises in each of several runs.
"""

import math

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled
from siolib.cones.facets import Facets, SparseRows

MARGIN = 1e-6
WIDTH_POWER = 0.3  # below 1, since the best region is often a thin one
RUN = 250  # steps from a low β to a high one


def walk(rng: np.random.Generator, facets: Facets, c: Floats, steps: int) -> Floats:
    """The objective that explained the most on a walk from c."""
    found = _walk(rng, facets.rows, facets.start, facets.weight, c.copy(), steps)
    return found if facets.count(found) > facets.count(c) else c


@compiled
def _walk(
    rng: np.random.Generator, rows: SparseRows, start: Ints, weight: Ints, c: Floats, steps: int
) -> Floats:
    entries, item, value = rows
    n, best, most = len(c), c.copy(), -1
    d, ends, changes = np.empty(n), np.empty(2 * len(weight)), np.empty(2 * len(weight), np.int64)
    for step in range(steps):
        # Cones are often thin across an axis, so some lines move only a few coefficients.
        share = rng.random() ** 2
        for i in range(n):
            d[i] = rng.standard_normal() if rng.random() < share else 0.0
        d[int(rng.random() * n)] = rng.standard_normal()

        size = 0
        for k in range(len(weight)):
            low, high = -1e3, 1e3
            for row in range(start[k], start[k + 1]):
                at, slope = -MARGIN, 0.0
                for e in range(entries[row], entries[row + 1]):
                    at += value[e] * c[item[e]]
                    slope += value[e] * d[item[e]]
                if slope > 0:
                    low = max(low, -at / slope)
                elif slope < 0:
                    high = min(high, -at / slope)
                if low >= high or (slope == 0 and at < 0):
                    break
            else:
                ends[size], ends[size + 1] = math.atan(low), math.atan(high)
                changes[size], changes[size + 1] = weight[k], -weight[k]
                size += 2

        beta = 0.5 + 5.0 * (step % RUN) / RUN
        order = np.argsort(ends[:size])
        count, chosen, top, record = 0, 0.0, -np.inf, np.nan
        for j in range(size - 1):
            count += changes[order[j]]
            left, width = ends[order[j]], ends[order[j + 1]] - ends[order[j]]
            if width > MARGIN:
                if count > most:
                    most, record = count, left + width / 2
                odds = beta * count + WIDTH_POWER * math.log(width)
                odds -= math.log(rng.standard_exponential())  # Gumbel noise draws in one pass
                if odds > top:
                    top, chosen = odds, left + width * rng.random()
        if not math.isnan(record):
            _turn(c, d, record, best)
        _turn(c, d, chosen, c)
    return best


@compiled
def _turn(c: Floats, d: Floats, angle: float, out: Floats) -> None:
    squares = 0.0
    for i in range(len(c)):
        out[i] = c[i] + math.tan(angle) * d[i]
        squares += out[i] ** 2
    for i in range(len(c)):
        out[i] /= math.sqrt(squares)
