"""The paper's Algorithm 3: random-walk Metropolis on a Monte Carlo likelihood."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, Seed, positive_number, streams, unit, whole_number
from siolib.base.errors import warn
from siolib.base.fits import warn_of
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import find_null_space
from siolib.data.requirements import plain_decisions
from siolib.fits.posterior import Posterior, assemble
from siolib.fits.robust.evidence import FORCED, Evidence
from siolib.models.model import Outcome
from siolib.models.vmf.law import VmfLaw
from siolib.models.vmf.model import of_one_direction
from siolib.models.vmf.parameters import Prior

Steps = tuple[float, float]  # of μ and of κ


def algorithm3(
    data: Decisions,
    *,
    kappa_bounds: tuple[float, float] = (1, 10),
    iterations: int = 1000,
    points: int = 20_000,
    mu_step: float | None = None,
    kappa_step: float = 0.3,
    chains: int = 1,
    seed: Seed = None,
) -> Posterior:
    """Run Algorithm 3, a baseline. `fit_posterior(family="vmf")` samples its posterior exactly.

    The paper gives the prior and the number of iterations. The rest it leaves open:

    - Each cone's integral is estimated from the same `points` uniform points on the sphere at
      every step, since fresh points would change the target. A cone that holds none of them is
      left out, with a warning.
    - A proposal adds normal noise of sd `mu_step` to each coordinate of μ and normalises it,
      and adds sd `kappa_step` to κ. κ is reflected at its bounds, not clipped to them: clipping
      would pile draws on the two ends. `mu_step` is 0.3 / n, and at least 0.03: with few items,
      shorter steps can leave a chain opposite the truth.

    The draws are the second half of each chain, so the last one is the paper's output.
    """
    seen, n = plain_decisions(data), len(data.items)
    prior = Prior.of(kappa_bounds, n)
    iterations = whole_number(iterations, "iterations")
    mu_step = max(0.03, 0.3 / n) if mu_step is None else mu_step
    steps = positive_number(mu_step, "mu_step"), positive_number(kappa_step, "kappa_step")
    sphere_rng, *rngs = streams(seed, 1 + whole_number(chains, "chains"))
    likelihood = MonteCarloLikelihood(seen, sphere_rng, whole_number(points, "points"))
    notes = []
    if likelihood.missed:
        notes.append(
            f"None of the {points:,} Monte Carlo points fell in the cones of "
            f"{likelihood.missed:,} of the {len(seen):,} decisions, so these were left out."
        )
        warn(notes[0])
    kept = np.array([_walk(rng, likelihood, prior, iterations, steps) for rng in rngs])
    kept = kept[:, iterations // 2 :]
    draws = {"mu": seen.problem.sign * kept[..., :n], "kappa": kept[..., n]}
    law = VmfLaw(null_space := find_null_space(seen))
    account = Identification(seen, null_space)
    limits = account.findings(law.item_of()) + of_one_direction(account, draws["kappa"], prior)
    warn_of(limits)
    how = f"{iterations:,} sweeps of Algorithm 3"
    advice = 'Raise iterations, or use fit_posterior with family="vmf".'
    outcome = Outcome(draws, law.verdict(draws, account), how, advice)
    return assemble(
        seen,
        law,
        outcome,
        about=prior.about,
        findings=limits,
        notes=notes,
        recession_directions=account.recession_directions,
    )


class MonteCarloLikelihood:
    """The log-likelihood up to a constant, from the uniform points that fall in each cone."""

    def __init__(self, data: Decisions, rng: Rng, points: int) -> None:
        sphere = unit(rng.standard_normal((points, len(data.items))))
        found = list(_points_in_cones(data, sphere))
        self.missed = sum(count for hits, count in found if not len(hits))
        self.repeats = np.array([count if len(hits) else 0 for hits, count in found])
        columns = np.concatenate([hits for hits, _ in found]).astype(np.int32)
        starts = np.cumsum([0, *(len(hits) for hits, _ in found)], dtype=np.int32)
        table = scipy.sparse.csr_array(
            (np.ones(len(columns)), columns, starts), shape=(len(found), points)
        )
        used = np.bincount(columns, minlength=points) > 0  # few are, when the items are many
        self.points, self.hits = sphere[used], table[:, used]

    def __call__(self, mu: Floats, kappa: float) -> float:
        sums = self.hits @ np.exp(kappa * (self.points @ mu - 1))
        log_masses = vmf.log_peak(len(mu), kappa) + np.log(np.maximum(sums, np.finfo(float).tiny))
        return float(self.repeats @ log_masses)


def _points_in_cones(data: Decisions, points: Floats) -> Iterator[tuple[Ints, int]]:
    """For each distinct cone: the points in it, and how many decisions have it."""
    evidence, by_item = Evidence(len(data.items)), points.T.copy()
    evidence.add(data)
    for k, count in enumerate(evidence.facets().weight if len(evidence) else []):
        if k not in evidence.unlisted:
            yield evidence.facets().holding(k, by_item), count
    for cone, rows in data._cones.each(np.isin(evidence.cone_of, [FORCED, *evidence.unlisted])):
        yield np.flatnonzero(cone.contains(points)), len(rows)


def _walk(
    rng: Rng, likelihood: MonteCarloLikelihood, prior: Prior, iterations: int, steps: Steps
) -> Floats:
    """(iterations, n + 1). The comments number the algorithm's lines."""
    (mu_step, kappa_step), n, span = steps, likelihood.points.shape[1], prior.high - prior.low
    # 2. Start from the prior.
    mu, kappa = unit(rng.standard_normal((n,))), rng.uniform(prior.low, prior.high)
    current, path = likelihood(mu, kappa), np.empty((iterations, n + 1))
    for k in range(iterations):
        # 4. Propose.
        new_mu = unit(mu + mu_step * rng.standard_normal(n))
        folded = (kappa + kappa_step * rng.standard_normal() - prior.low) % (2 * span)
        new_kappa = prior.high - abs(span - folded)
        # 5, 6. Accept with the ratio of posteriors, in which the flat prior cancels.
        proposed = likelihood(new_mu, new_kappa)
        if current - proposed <= rng.standard_exponential():
            mu, kappa, current = new_mu, new_kappa, proposed
        path[k] = np.append(mu, kappa)
    return path
