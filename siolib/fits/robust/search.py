"""The search for the objective that strictly explains the most decisions (the paper's OPT_δ)."""

import math
from dataclasses import replace

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints, Rng, unit
from siolib.base.compute import compiled
from siolib.cones.facets import SparseRows
from siolib.fits.robust.evidence import Evidence
from siolib.fits.robust.region import centre, interior_point
from siolib.fits.robust.smoothing import anneal
from siolib.fits.robust.tally import Tally
from siolib.solvers.matrices import stacked

COARSE = 0.1  # the first τ
# A starting τ and a slack. A decision pulls from as far as their product, so the later pairs win
# back rare decisions that a coarse τ gave up.
POLISHES = ((3e-3, 7.0), (1e-2, 10.0), (2e-3, 60.0))
# The share of decisions that lead at first. Were all to lead, two camps would end in a compromise.
LEADING = (0.25, 0.1, 0.5, 0.05)
NEARBY = (3e-3, 0.5, 30.0)  # τ, quantile and slack for a few new decisions
FEWEST, LARGE_CAMP = 5, 500  # decisions; a few corrupted ones can agree by chance
MOST_MISSES = 5  # in a row
WALK_WORK, MOST_WALK_STEPS = 20_000_000, 20_000  # matrix entries read, and lines searched
MOST_ROUNDS = 100  # of adding facets to unlisted cones
MARGIN = 1e-6
WIDTH_POWER = 0.3  # below 1, since the best region is often a thin one
RUN = 250  # steps from a low β to a high one


def best_objective(
    rng: Rng, evidence: Evidence, near: Floats | None = None, thorough: bool = True
) -> tuple[Floats, list[Floats]]:
    """A unit objective to maximise, and the rivals that were met on the way.

    Given `near`, only its neighbourhood is searched. `thorough` adds the exact steps that gain the
    last few decisions, and looks for a rival even to a large majority.
    """
    for _ in range(MOST_ROUNDS):
        units, facets = evidence.facets().natural
        if near is None:
            found = _camps(rng, facets, thorough)
        else:
            found = [anneal(facets, unit(near / units), *NEARBY)]
        c = _centred(facets, max(found, key=facets.count))
        if thorough:
            steps = min(WALK_WORK // facets.normals.nnz, MOST_WALK_STEPS)
            c = _with_near_misses(facets, _centred(facets, walk(rng, facets, c, steps)))
            found += _with_shared_decisions(facets, c, found)
            if facets.count(found[-1]) > facets.count(c):
                c, found = _centred(facets, found[-1]), [*found, c]
        c = unit(units * c)
        if not evidence.tighten(c):
            break
    return c, [unit(units * rival) for rival in found]


def _camps(rng: Rng, facets: Tally, thorough: bool) -> list[Floats]:
    """One objective for all decisions and one for those left over, until one has a majority."""
    found = []
    for leading in LEADING:
        found.append(_from_afar(rng, facets, leading))
        explained = facets.explained(found[-1])
        if explained.all() or (
            not thorough and np.average(explained, weights=facets.weight) > 0.75
        ):
            break
        rival = _from_afar(rng, facets.only(~explained), leading)
        if _is_stray(facets, explained, facets.explained(rival)):
            return [*found, rival]
        found += [rival, _polished(facets, rival)]  # polishing can draw it to the other camp
        if 2 * max(map(facets.count, found)) > facets.weight.sum():
            break
    return found


def _is_stray(facets: Tally, ours: Bools, theirs: Bools) -> bool:
    """Is a rival only a chance agreement beside a large majority, and so not worth polishing?"""
    is_large = facets.weight @ ours >= max(LARGE_CAMP, 0.75 * facets.weight.sum())
    return bool(is_large and facets.weight @ (theirs & ~ours) < FEWEST)


def _with_shared_decisions(facets: Tally, c: Floats, rivals: list[Floats]) -> list[Floats]:
    """The strongest rival again, now explaining also those of c's decisions that it can."""
    left = ~facets.explained(c)
    own = max((left & facets.explained(r) for r in rivals), key=lambda own: facets.weight @ own)
    if facets.weight @ own < 2 or _is_stray(facets, ~left, own):
        return []
    weight = facets.weight * np.where(own, facets.weight.sum(), 1)
    return [_polished(replace(facets, weight=weight), c)]


def _from_afar(rng: Rng, facets: Tally, leading: float) -> Floats:
    mean = np.repeat(facets.weight / np.diff(facets.start), np.diff(facets.start)) @ facets.normals
    start = unit(unit(mean) + 0.01 * unit(rng.standard_normal(facets.n)))  # the mean can be zero
    return _polished(facets, anneal(facets, start, COARSE, 1 - leading, 0.0))


def _polished(facets: Tally, c: Floats) -> Floats:
    for tau, slack in POLISHES:
        c = anneal(facets, c, tau, 0.5, slack)
    return c


def _centred(facets: Tally, c: Floats) -> Floats:
    explained = facets.explained(c)
    if not explained.any():
        return c
    middle = centre(facets.essential_rows(explained), c)
    return middle if facets.count(middle) >= facets.count(c) else c


def _with_near_misses(facets: Tally, c: Floats) -> Floats:
    """Take in each nearly explained decision that a linear program finds room for."""
    tried, misses = np.zeros(len(facets.weight), dtype=bool), 0
    while misses < MOST_MISSES:
        if not misses:
            explained = facets.explained(c)
            held = facets.essential_rows(explained)
            violation = np.add.reduceat(np.minimum(facets.normals @ c, 0), facets.start[:-1])
        if (explained | tried).all():
            break
        k = np.where(explained | tried, -np.inf, violation).argmax()
        tried[k] = True
        own = facets.normals[facets.start[k] : facets.start[k + 1]]
        inside = interior_point(stacked(held, own), c)
        if inside is not None and facets.count(inside) > facets.count(c):
            c, misses = _centred(facets, inside), 0
        else:
            misses += 1
    return c


def walk(rng: Rng, facets: Tally, c: Floats, steps: int) -> Floats:
    """The objective that explained the most on a random walk from c, which settles small problems.

    Along c + t·d each cone holds an interval of t, so sorting their ends gives the count all along.
    The walk moves to a stretch whose odds grow as exp(β·count), and β rises in each of its runs.
    """
    found = _walk(rng, facets.rows, facets.start, facets.weight, c.copy(), steps)
    return found if facets.count(found) > facets.count(c) else c


@compiled
def _walk(rng: Rng, rows: SparseRows, start: Ints, weight: Ints, c: Floats, steps: int) -> Floats:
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
