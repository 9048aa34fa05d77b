"""The exact counterparts of EP's moments, by Gibbs sampling. They measure EP's bias.

An objective moves along axes that are independent under its own law, and under EP's too, so a few
sweeps forget the start. Each step adds its conditional moments, and not its draw's
(Rao-Blackwellisation). An axis that meets no facet then adds no error at all. Control variates
remove most of the error that comes from a group's u.
"""

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Floats, Ints, Rng
from siolib.ep.gibbs.sweeps import Averages, Walk, run
from siolib.ep.propagation import EXACT, Cases, Moments, Normal, propagate


def gibbs_moments(
    rng: Rng, cases: Cases, law: Normal, start: Moments, sweeps: Ints, visits: int = 0
) -> tuple[Moments, Floats]:
    """For one parameter vector, under which EP gave `start`. Each case has its own `sweeps`.

    Also returns some draws of each decision's objective, (T, visits, k).
    """
    means, centre, covariance = (part[0] for part in law)
    T, k, r = cases.loads.shape
    G = len(sweeps)
    firsts = cases.start[:-1]
    case_of = np.arange(G).repeat(np.diff(cases.start))
    decision_of = np.arange(T).repeat(np.diff(cases.first_facet))
    chol = np.linalg.cholesky(covariance)
    whiten = np.linalg.inv(chol)

    # u starts at a draw from EP's law, and each residual at its mean given that u.
    offset = start.offset[0]
    spread = np.linalg.cholesky(start.offset_excess[0] + covariance[:r, :r] - outer(offset))
    offset = offset + times(spread, rng.standard_normal(offset.shape))
    offset = np.where(cases.sides, cases.sides * np.abs(centre + offset) - centre, offset)
    u = (centre + offset)[case_of]
    given = start
    if r:
        pinned = covariance * np.where(np.arange(r + k) < r, EXACT, 1.0)
        law = Normal((means + times(cases.loads, u))[None], 0 * law.centres, pinned[None])
        given = propagate(cases._replace(start=np.arange(T + 1)), law)
    residual = given.residual[0]

    # The axes. Those of u are also independent given the objectives, with this information.
    shrinkage = whiten[r:, r:] @ (given.residual_excess[0] - outer(residual)) @ whiten[r:, r:].T
    rotation = np.linalg.eigh(shrinkage)[1]
    to_axes = rotation.mT @ whiten[r:, r:]
    loads = to_axes @ cases.loads @ chol[:r, :r]
    information, u_rotation = np.linalg.eigh(np.add.reduceat(loads.mT @ loads, firsts))
    to_u_axes = u_rotation.mT @ whiten[:r, :r]
    axes = chol[r:, r:] @ rotation
    u_axes = chol[:r, :r] @ u_rotation
    loads = loads @ u_rotation[case_of]

    # Each facet is moved to columns of its own decision, so that one product serves them all.
    entries, item, value = cases.facets
    facet = np.arange(len(decision_of)).repeat(np.diff(entries))
    parts = value * ~cases.is_equality[facet], decision_of[facet] * (r + k) + item, entries
    facets = csr_array(parts, (len(decision_of), T * (r + k)))
    slack = facets @ np.hstack([u, means + times(cases.loads, u) + residual]).ravel()
    held = np.bincount(decision_of[cases.is_equality], minlength=T)

    def start_walk(position: Floats, first: Ints, of_u: Floats, of_c: Floats, held: Ints) -> Walk:
        count, size = position.shape
        rates = facets @ np.hstack([of_u, of_c]).reshape(T * (r + k), size)
        return Walk(position, first, rates.T.copy(), held, np.empty((size, count, 3)))

    first = cases.first_facet
    residuals = start_walk(times(to_axes, residual), first, np.zeros((T, r, k)), axes, held)
    of_u = u_axes[case_of]
    held = r * np.add.reduceat(held, firsts)
    offset = times(to_u_axes, offset)
    offsets = start_walk(offset, first[cases.start], of_u, cases.loads @ of_u, held)
    averages = Averages(*map(np.zeros, [(T, k), (T, k, k), (G, r), (G, r, r), (G, r, r)]))
    visited = np.zeros((T, visits, k))
    sds = (1 + information) ** -0.5
    run(rng, cases, sweeps, residuals, offsets, slack, loads, sds, averages, visited)

    averages.residual_square[:] += np.tril(averages.residual_square, -1).mT
    if r:
        guesses = times(to_axes, start.residual[0]), times(to_u_axes, start.offset[0])
        _control(averages, cases, loads, to_axes @ start.response[0] @ of_u, *guesses)
    moments = Moments(
        start.log_probability,
        times(axes, averages.residual)[None],
        (axes @ averages.residual_square @ axes.mT - covariance[r:, r:])[None],
        times(u_axes, averages.u)[None],
        (u_axes @ averages.u_square @ u_axes.mT - covariance[:r, :r])[None],
        start.response,
    )
    return moments, (means + cases.loads @ centre)[:, None] + visited @ axes.mT


def _control(
    averages: Averages, cases: Cases, loads: Floats, response: Floats, e: Floats, u: Floats
) -> None:
    """Take from the averages what the chance wanderings of u put there.

    The slope of the log density in u has the mean 0, and its outer product with u has the mean -I
    (Stein's identity), unless u is held to a side. So any multiples of their errors may be added.
    These multiples would cancel u's own error, if the law were EP's: normal about `e` and `u`, with
    each residual's mean moving by its `response` (T, k, r) to u.
    """
    identity = np.eye(u.shape[1])
    firsts = cases.start[:-1]
    case_of = np.arange(len(u)).repeat(np.diff(cases.start))
    precision = identity - np.add.reduceat(loads.mT @ response, firsts)
    u_covariance = np.linalg.inv(precision).astype(float)
    u_covariance[cases.sides.any(axis=1)] = 0.0
    slope = np.add.reduceat(times(loads.mT, averages.residual), firsts) - averages.u
    step = times(u_covariance, slope)
    spread = u_covariance @ (averages.slope_by_u + identity - slope[..., None] * u[:, None])

    def add(first: Floats, second: Floats, mean: Floats, step: Floats, spread: Floats) -> None:
        half = step[..., None] * mean[:, None] + spread / 2
        first += step
        second += half + half.mT

    add(averages.u, averages.u_square, u, step, spread)
    step, spread = times(response, step[case_of]), response @ spread[case_of] @ response.mT
    add(averages.residual, averages.residual_square, e, step, spread)


def outer(vectors: Floats) -> Floats:
    return vectors[..., None] * vectors[..., None, :]


def times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("...ij,...j->...i", matrices, vectors)
