"""The paper's Algorithm 3: random-walk Metropolis on a Monte Carlo likelihood."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse

from siolib import vmf
from siolib.base.arrays import Floats, Ints, Rng, Seed, positive_number, streams, unit, whole_number
from siolib.base.findings import Finding, warn_of
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import find_null_space
from siolib.data.requirements import plain_decisions
from siolib.fits.posterior import Posterior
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

    Parameters
    ----------
    data : Decisions
        Exact, at vertices, and without covariates.
    kappa_bounds : (float, float), default (1, 10)
        Of κ's uniform prior.
    iterations : int, default 1000
    points : int, default 20000
    mu_step : float, optional
    kappa_step : float, default 0.3
    chains : int, default 1
    seed : int or Generator, optional

    Returns
    -------
    Posterior
        The draws are the second half of each chain, so the last one is the paper's output.

    Examples
    --------
    >>> import warnings
    >>> import siolib as sio
    >>> data, _ = sio.paper.simulate(sio.paper.design("i", 3, 30, seed=0), [1, 1, 1], 5, seed=0)
    >>> with warnings.catch_warnings(action="ignore"):  # so short a chain does not converge
    ...     post = sio.paper.algorithm3(data, iterations=100, points=2000, seed=0)
    >>> post.draws["mu"].shape
    (1, 50, 3)
    """
    data = plain_decisions(data)
    n = len(data.items)
    prior = Prior.of(kappa_bounds, n)
    iterations = whole_number(iterations, "iterations")
    mu_step = max(0.03, 0.3 / n) if mu_step is None else mu_step
    steps = positive_number(mu_step, "mu_step"), positive_number(kappa_step, "kappa_step")
    sphere_rng, *rngs = streams(seed, 1 + whole_number(chains, "chains"))
    likelihood = MonteCarloLikelihood(data, sphere_rng, whole_number(points, "points"))
    findings = []
    if likelihood.missed:
        note = (
            f"None of the {points:,} Monte Carlo points fell in the cones of "
            f"{likelihood.missed:,} of the {len(data):,} decisions, so these were left out."
        )
        findings.append(Finding(note))
    paths = np.array([_walk(rng, likelihood, prior, iterations, steps) for rng in rngs])
    kept = paths[:, iterations // 2 :]
    draws = {"mu": data.problem.sign * kept[..., :n], "kappa": kept[..., n]}

    law = VmfLaw(find_null_space(data))
    identification = Identification(data, law.null_space)
    findings += identification.findings(law.item_of())
    findings += of_one_direction(identification, draws["kappa"], prior)
    warn_of(findings)
    outcome = Outcome(
        draws,
        law.verdict(draws, identification),
        f"{iterations:,} sweeps of Algorithm 3",
        'Raise iterations, or use fit_posterior with family="vmf".',
    )
    return Posterior._of_chains(data, law, outcome, identification, findings, prior.about)


class MonteCarloLikelihood:
    """The log-likelihood up to a constant, from the uniform points that fall in each cone."""

    def __init__(self, data: Decisions, rng: Rng, points: int) -> None:
        sphere = unit(rng.standard_normal((points, len(data.items))))
        hits, counts = zip(*_points_in_cones(data, sphere), strict=True)
        sizes = np.array(list(map(len, hits)))
        self.repeats = np.where(sizes, counts, 0)
        self.missed = sum(counts) - self.repeats.sum()
        columns = np.concatenate(hits, dtype=np.int32)
        starts = np.cumsum([0, *sizes], dtype=np.int32)
        table = scipy.sparse.csr_array(
            (np.ones(len(columns)), columns, starts), (len(hits), points)
        )
        is_used = np.bincount(columns, minlength=points) > 0  # few are, when the items are many
        self.points = sphere[is_used]
        self.hits = table[:, is_used]

    def __call__(self, mu: Floats, kappa: float) -> float:
        sums = self.hits @ np.exp(kappa * (self.points @ mu - 1))
        log_masses = vmf.log_peak(len(mu), kappa) + np.log(np.maximum(sums, np.finfo(float).tiny))
        return float(self.repeats @ log_masses)


def _points_in_cones(data: Decisions, points: Floats) -> Iterator[tuple[Ints, int]]:
    """For each distinct cone: the points in it, and how many decisions have it."""
    by_item = points.T.copy()
    evidence = Evidence()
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
    mu_step, kappa_step = steps
    n = likelihood.points.shape[1]
    span = prior.high - prior.low
    path = np.empty((iterations, n + 1))
    # 2. Start from the prior.
    mu = unit(rng.standard_normal((n,)))
    kappa = rng.uniform(prior.low, prior.high)
    current = likelihood(mu, kappa)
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
