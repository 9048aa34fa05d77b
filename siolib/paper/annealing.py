"""The paper's γ-margin objective, and Algorithm 4, which maximises it by simulated annealing."""

from collections.abc import Callable

import numpy as np

from siolib.base.arrays import (
    Floats,
    Ints,
    Seed,
    fraction,
    generator,
    positive_number,
    real_number,
    unit,
    whole_number,
)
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

    Parameters
    ----------
    data : Decisions
        Exact decisions, without covariates.
    gamma : float, default 0.001
        The margin. The paper suggests (m/T)^(1/4), which the true objective seldom reaches.
    iterations : int, default 1000
        The number of proposals.
    temperature : float, default 10
        η at the start.
    cooling : float, default 0.8
        The factor α by which η falls.
    interval : int, default 50
        The iterations τ between its falls.
    step : float, optional
        A proposal adds normal noise of this sd to each coordinate, and normalises. The default is
        0.6/√n. The start is uniform on the sphere.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same result.

    Returns
    -------
    ndarray, shape (n,)
        The last objective, at unit length.

    Examples
    --------
    >>> import siolib as sio
    >>> data, _ = sio.paper.corrupt(sio.paper.design("i", 3, 300, seed=0), [1, 2, 3], 0.1, seed=0)
    >>> print(sio.paper.algorithm4(data, seed=0).argsort())
    [0 1 2]
    """
    count = margin_counter(data)
    n = len(data.items)
    margin = np.array(real_number(gamma, "gamma"))
    cooling = fraction(cooling, "cooling", 0.8)
    eta = positive_number(temperature, "temperature")
    interval = whole_number(interval, "interval")
    step = 0.6 / n**0.5 if step is None else positive_number(step, "step")
    rng = generator(seed)
    # The comments number the algorithm's lines. 3. Start anywhere.
    c = unit(rng.standard_normal(n))
    current = count(c, margin)
    for k in range(1, whole_number(iterations, "iterations") + 1):
        # 5, 6. Cool.
        if k % interval == 0:
            eta *= cooling
        # 8. Propose.
        proposal = unit(rng.normal(c, step))
        proposed = count(proposal, margin)
        # 9, 10. Accept with probability exp(gain / η).
        if current - proposed <= rng.exponential(eta):
            c, current = proposal, proposed
    return c


def margin_counter(data: Decisions) -> Callable[[Floats, Floats], Ints]:
    """The function of a unit c and of γ that counts the decisions explained with that margin."""
    data = plain_decisions(data)
    evidence = Evidence()
    evidence.add(data)
    if evidence.unlisted:
        place = data.problem.names.place(evidence.cone_of.index(min(evidence.unlisted)))
        raise InputError(f"The cone of {place} has too many facets to measure a margin against.")
    if not len(evidence):
        raise InputError("Each program has one feasible point, so the decisions reveal nothing.")
    facets = evidence.facets()
    forced = evidence.cone_of.count(FORCED)  # every objective explains these
    return lambda c, gamma: (
        reaches(facets.margins(data.problem.sign * c), gamma[..., None]) @ facets.weight + forced
    )
