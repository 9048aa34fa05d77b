"""Maximum likelihood by Monte Carlo EM, which Section 5.3 leaves open.

The E-step samples each hidden objective within its cone, and the M-step matches E[c] to their
mean. EM slows as the share of missing information grows, so Newton steps on the same E-step finish.
"""

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Seed, read_only, streams, unit, whole_number
from siolib.base.compute import all_cores, one_blas_thread
from siolib.base.findings import warn_of
from siolib.base.names import counted
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.null_space import require_trade_offs, row_space_basis
from siolib.data.requirements import plain_decisions
from siolib.fits.estimate import MaximumLikelihood, around
from siolib.hidden.objectives import Hidden, Starter
from siolib.models.vmf.law import VmfLaw
from siolib.models.vmf.model import of_one_direction

EM_STEPS = 20
EM_SWEEPS = 5
MOST_NEWTON_STEPS = 60
TOLERANCE = 0.1  # of a standard error, for the last step and for its Monte Carlo error


def maximum_likelihood(
    data: Decisions, *, max_sweeps: int = 100_000, seed: Seed = None
) -> MaximumLikelihood:
    """The von Mises-Fisher law under which the decisions are likeliest, with standard errors.

    It starts from κ = 0, which has no direction to be trapped in. Where all decisions share an
    equality, μ is held orthogonal to it.

    Parameters
    ----------
    data : Decisions
        Exact, at vertices, and without covariates.
    max_sweeps : int, default 100000
        The cap on the sweeps of the E-steps.
    seed : int or Generator, optional

    Returns
    -------
    MaximumLikelihood
        With `direction`, `kappa`, the `covariance` of κμ, its `path` over the steps, and a
        `summary()` whose standard errors are by the delta method.

    Warns
    -----
    SiolibWarning
        When it stops at `max_sweeps`, or finds no maximum.

    Examples
    --------
    >>> import siolib as sio
    >>> data, _ = sio.paper.simulate(sio.paper.design("i", 3, 200, seed=0), [3, 2, 1], 5, seed=0)
    >>> sio.paper.maximum_likelihood(data, seed=0).direction.argsort()
    array([2, 1, 0])
    """
    data = plain_decisions(data)
    budget = whole_number(max_sweeps, "max_sweeps")
    law = VmfLaw(require_trade_offs(data))
    basis = row_space_basis(law.null_space)
    *rngs, rng = streams(seed, 3)
    with one_blas_thread:
        steps, information, converged = _climb(list(map(Starter(data), rngs)), basis, budget)
    path = data.problem.sign * steps

    doubts = []
    if not converged:
        doubts.append(
            "EM has not converged. The likelihood may have no maximum, as when one objective "
            "explains every decision. Raise max_sweeps, or use fit_posterior."
        )
    if np.linalg.eigvalsh(information)[0] > 0:
        covariance = basis @ np.linalg.inv(information) @ basis.T
        etas = around(rng, path[-1], covariance)
    else:
        doubts.append("The likelihood is flat in some direction, so there are no standard errors.")
        covariance = np.full((law.n, law.n), np.nan)
        etas = path[None, -1:]
    mu = unit(path[-1])
    kappa = float(np.linalg.norm(path[-1]))
    jacobian = np.vstack([(np.eye(law.n) - np.outer(mu, mu)) / kappa, mu])

    identification = Identification(data, law.null_space)
    findings = identification.findings(law.item_of()) + of_one_direction(identification)
    warn_of(findings)
    return MaximumLikelihood._of(
        data,
        law,
        {"mu": unit(etas), "kappa": np.linalg.norm(etas, axis=-1)},
        identification,
        doubts,
        findings,
        f"Von Mises-Fisher objective from {data._how_many()}, by maximum likelihood",
        f"{'Converged' if converged else 'NOT CONVERGED'} after {counted(len(path), 'step')}.",
        converged=converged,
        kappa=kappa,
        covariance=read_only(covariance),
        path=read_only(path),
        _se=np.vecdot(jacobian @ covariance, jacobian).clip(min=0) ** 0.5,
    )


def _climb(chains: list[Hidden], basis: Floats, budget: int) -> tuple[Floats, Floats, bool]:
    """η = κμ after each step, the observed information in this basis, and whether it converged."""
    eta = np.zeros(len(basis))
    path = []
    for _ in range(EM_STEPS):
        means, _ = _expect(chains[0], eta, EM_SWEEPS)
        eta = vmf.natural(means.mean(axis=0) @ basis @ basis.T)
        path.append(eta)

    sweeps = 4 * EM_SWEEPS
    with all_cores() as pool:
        for _ in range(MOST_NEWTON_STEPS):
            (one, squares), (two, more) = pool.map(_expect, chains, [eta] * 2, [sweeps] * 2)
            # Products of the two chains' means have no bias from Monte Carlo error.
            within = (squares + more - one.T @ two - two.T @ one) / 2
            information = (
                basis.T @ (len(one) * vmf.covariance(eta) - within) @ basis
            )  # Louis (1982)
            step, size, noise = _newton(eta, one, two, basis)
            converged = bool(max(size / 2, noise) < TOLERANCE)
            reach = (np.linalg.norm(eta) + 1) / 2
            eta = eta + step * reach / np.maximum(np.linalg.norm(step), reach)
            path.append(eta)
            budget -= sweeps
            sweeps *= 2 if size < 3 * noise else 1
            if converged or budget < sweeps or np.linalg.norm(eta) > 1000 * len(eta):
                break
    return np.array(path), information, converged


def _expect(chain: Hidden, eta: Floats, sweeps: int) -> tuple[Floats, Floats]:
    """The E-step: given its decision, each E[c_t], and Σ_t E[c_t c_tᵀ]."""
    n = len(eta)
    kappa = np.linalg.norm(eta[None], axis=1)
    law = eta[None], kappa * vmf.mean_lengths(n, kappa)
    for _ in range(1 + sweeps // 3):
        chain.move(*law)
    total = np.zeros_like(chain.c)
    squares = np.zeros((n, n))
    for _ in range(sweeps):
        c = chain.move(*law)
        total += c
        squares += c.T @ c
    return total / sweeps, squares / sweeps


def _newton(eta: Floats, one: Floats, two: Floats, basis: Floats) -> tuple[Floats, float, float]:
    """From two chains' means: a step, and its size and its Monte Carlo error in standard errors.

    Decision t's score is E[c | decision] - E[c]. The scores' outer products stand in for the
    information, since they are positive even far from the maximum.
    """
    expected = unit(eta) * vmf.mean_length(len(eta), float(np.linalg.norm(eta)))
    scores = ((one + two) / 2 - expected) @ basis
    errors = (one - two) / 2 @ basis
    inverse = np.linalg.pinv(scores.T @ scores, hermitian=True)
    grad = scores.sum(axis=0)
    squares = grad @ inverse @ grad, np.trace(inverse @ errors.T @ errors)
    size, noise = np.sqrt(np.maximum(squares, 0.0) / len(grad))
    return basis @ inverse @ grad, size, noise
