"""Section 5.3: one direction from separate fits to a few items at a time."""

from collections.abc import Callable

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Ints, unit
from siolib.base.errors import InputError
from siolib.base.names import listed
from siolib.data.decisions import Decisions, located_at
from siolib.data.null_space import find_null_space
from siolib.data.requirements import plain_decisions
from siolib.fits.posterior import Posterior
from siolib.models.vmf.law import VmfLaw
from siolib.problems.linear import LinearPrograms
from siolib.problems.polyhedra import linear
from siolib.problems.programs import checked_programs


def fit_in_blocks(data: Decisions, estimator: Callable[[Decisions], Posterior]) -> Floats:
    """(n,) A direction from a separate small fit to each set of items that was on offer.

    A block's fit has a scale of its own. But c scatters equally in every coordinate, so its mean
    in units of that scatter is on one scale for all blocks. This is an approximation;
    `fit_posterior` on all the decisions is exact.
    """
    seen = plain_decisions(data)
    offered = seen.problem.varies
    if (absent := ~offered.any(axis=0)).any():
        raise InputError(f"Never on offer: {listed(np.array(data.items)[absent])}.")
    total, weight = np.zeros((2, len(data.items)))
    for block in np.unique(offered, axis=0):
        part = _only(
            seen._take(np.flatnonzero(np.all(offered == block, axis=1))), np.flatnonzero(block)
        )
        if len(find_null_space(part)):
            raise InputError(
                f"An equality hides the level of the block {listed(part.items)}, so separate fits "
                "cannot be joined. Use fit_posterior, with blocks that overlap."
            )
        post = estimator(part)
        if not isinstance(post, Posterior) or not isinstance(post._law, VmfLaw):
            raise InputError(
                'estimator must return a Posterior of the plain vmf model. Name family="vmf".'
            )
        if post.interrupted:
            raise KeyboardInterrupt
        mu, kappa, k = post.draws["mu"], post.draws["kappa"][..., None], int(block.sum())
        precision = kappa * vmf.mean_lengths(k, kappa) + k - 1
        total[block] += len(part) * np.mean(kappa * mu / np.sqrt(precision), axis=(0, 1))
        weight[block] += len(part)
    return unit(total / weight)


def _only(data: Decisions, columns: Ints) -> Decisions:
    A_ub, b_ub, A_eq, b_eq, lower, upper = linear(data.problem).dense
    held = lower.copy()
    held[:, columns] = 0.0
    rows = []
    for A, b in ((A_ub, b_ub), (A_eq, b_eq)):
        rows += [A[..., columns], b - np.einsum("tmn,tn->tm", A, held)]
    bounds = lower[:, columns], upper[:, columns]
    programs = LinearPrograms(*rows, bounds=bounds, sense=data.problem.sense)
    named = checked_programs(programs).problem.with_names(
        items=tuple(data.items[i] for i in columns)
    )
    return located_at(named, data.x[:, columns])
