"""The paper's γ-margin objective, and Algorithm 4, which maximises it by simulated annealing."""

from collections.abc import Callable

import numpy as np

from siolib.base import arrays
from siolib.base.arrays import Floats, Ints, Seed, as_floats, generator, unit
from siolib.base.errors import InputError
from siolib.cones.cone import reaches
from siolib.data.decisions import Decisions
from siolib.data.requirements import plain_decisions
from siolib.fits.robust.evidence import FORCED, Evidence


def algorithm4(
    data: Decisions,
    *,
    gamma: float = 1e-3,
    iterations: int = 1000,
    temperature: float = 10.0,
    cooling: float = 0.8,
    interval: int = 50,
    step: float | None = None,
    seed: Seed = None,
) -> Floats:
    """Run Algorithm 4, a baseline, and return its last objective. `fit_robust` does the same job.

    The paper gives the number of iterations. The other defaults are ours, tuned on its designs.

    Args:
        gamma: The margin. The paper suggests (m/T)^(1/4), which the true objective seldom reaches.
        temperature, cooling, interval: η at the start, and the factor α that is applied to it
            every τ iterations.
        step: A proposal adds normal noise of this sd to each coordinate, and normalises. The
            default is 0.6/√n. The start is uniform on the sphere.
    """
    count, rng, n = margin_counter(data), generator(seed), len(data.items)
    margin = as_floats(gamma, "gamma")
    if margin.ndim or not np.isfinite(margin):
        raise InputError(f"gamma must be a finite number, not {gamma!r}.")
    cooling = arrays.fraction(cooling, "cooling", 0.8)
    eta = arrays.positive_number(temperature, "temperature")
    interval = arrays.whole_number(interval, "interval")
    step = 0.6 / n**0.5 if step is None else arrays.positive_number(step, "step")
    # The comments number the algorithm's lines. 3. Start anywhere.
    c = unit(rng.standard_normal((n,)))
    current = count(c, margin)
    for k in range(1, arrays.whole_number(iterations, "iterations") + 1):
        # 5, 6. Cool.
        eta *= cooling if k % interval == 0 else 1
        # 8. Propose.
        proposal = unit(c + step * rng.standard_normal(n))
        proposed = count(proposal, margin)
        # 9, 10. Accept with probability exp(gain / η).
        if current - proposed <= eta * rng.standard_exponential():
            c, current = proposal, proposed
    return c


def margin_counter(data: Decisions) -> Callable[[Floats, Floats], Ints]:
    seen, evidence = plain_decisions(data), Evidence(len(data.items))
    evidence.add(seen)
    if evidence.unlisted:
        place = seen.problem.names.place(evidence.cone_of.index(min(evidence.unlisted)))
        raise InputError(f"The cone of {place} has too many facets to measure a margin against.")
    if not len(evidence):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    facets, forced, sign = evidence.facets(), evidence.cone_of.count(FORCED), seen.problem.sign
    return lambda c, gamma: (
        reaches(facets.margins(sign * c), gamma[..., None]) @ facets.weight + forced
    )
