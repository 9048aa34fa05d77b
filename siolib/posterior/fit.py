"""Run chains on all cores until their diagnostics pass."""

from collections.abc import Callable

import numpy as np

from siolib.arrays import Floats, Seed, streams, whole_number
from siolib.compute import all_cores, progress_bar
from siolib.decisions import Decisions, require_vertices
from siolib.errors import InputError, warn
from siolib.posterior.gaussian.model import GaussianModel
from siolib.posterior.identification import require_trade_offs
from siolib.posterior.models import Model, Plain, WithCovariates
from siolib.posterior.parameters import Prior
from siolib.posterior.result import Posterior, assemble

FIRST_CHECK = 1000  # sweeps a chain
GROWTH = 1.3
MOST_STORED, LEAST_STORED = 2500, 300  # draws a chain; the larger they are, the sooner thinned
USUAL_BYTES, MOST_BYTES = 2e8, 4e9  # of all draws
WARM_UP = 0.2  # the share of each chain that is dropped
MOVES_PER_CHAIN = 1_500_000_000  # the default cap, a few minutes' work
MOVES_PER_CALL = 2_000_000  # between progress updates and chances for Ctrl-C


def fit_posterior(
    data: Decisions,
    *,
    family: str = "vmf",
    kappa_bounds: tuple[float, float] | None = None,
    chains: int = 4,
    draws: int | None = None,
    max_sweeps: int | None = None,
    seed: Seed = None,
    progress: bool = True,
) -> Posterior:
    """Sample the posterior of the law of the hidden objective, by exact MCMC.

    Args:
        data: Decisions, each at a vertex of its feasible set unless they have `noise`.
        family: "vmf": the objective is von Mises-Fisher, with direction μ and concentration κ,
            and features and context shift κμ. "gaussian": it is normal, with a full covariance,
            and features, context and groups shift its mean. docs/families.md has their priors.
        kappa_bounds: (low, high) gives κ the paper's uniform prior. The default is log-uniform
            on (0.1, 1000 n). μ is uniform on the sphere. With covariates, the bounds hold at their
            averages. Only for "vmf".
        chains: Independent chains, spread over all cores.
        draws: Draws to keep from each chain, one a sweep, after a warm-up. By default the chains
            run until R-hat <= 1.01 and ESS >= 400, and the first fifth is dropped.
        max_sweeps: The cap on each chain when `draws` is None. The default is 1.5e9 / (T n), or
            less for a larger model, kept between 2,000 and 1,000,000.
        seed: The same seed gives the same draws, on any number of cores.
        progress: Show a progress bar on standard error.

    Warns when the chains have not converged, and when the data cannot identify something.
    """
    require_vertices(data)
    if not isinstance(family, str) or family not in ("vmf", "gaussian"):
        raise InputError(f"family must be 'vmf' or 'gaussian', not {family!r}.")
    if family == "gaussian" and kappa_bounds is not None:
        raise InputError("kappa_bounds is for the vmf family: the Gaussian one has no kappa.")
    prior = Prior.of(kappa_bounds, len(data.items))
    rngs = streams(seed, whole_number(chains, "chains"))
    if draws is not None:
        draws = whole_number(draws, "draws")
        if max_sweeps is not None:
            raise InputError("Give draws or max_sweeps, not both: draws fixes the length.")
    model = _model(data, family, prior)
    draw_bytes = 8.0 * chains * model.width
    stored = int(np.clip(USUAL_BYTES // draw_bytes, LEAST_STORED, MOST_STORED))
    if (size := draw_bytes * (draws or stored)) > MOST_BYTES:
        raise InputError(f"The draws would take {size / 1e9:.0f} GB. Lower draws= or chains=.")
    for note in model.ignored:
        warn(note)

    if max_sweeps is None:
        max_sweeps = int(np.clip(MOVES_PER_CHAIN // model.work, 2_000, 1_000_000))
    states = [model.chain(rng) for rng in rngs]
    with all_cores() as pool, progress_bar("Sampling", 0, " sweeps", progress) as bar:

        def advance(count: int, thin: int) -> Floats:
            bar.total = bar.n + count * thin
            per_call = max(1, MOVES_PER_CALL // (model.work * thin))
            blocks = []
            for done in range(0, count, per_call):
                size = min(per_call, count - done)
                running = [pool.submit(chain.advance, size, thin) for chain in states]
                blocks.append([future.result() for future in running])
                bar.update(size * thin)
            return np.concatenate(blocks, axis=1)

        def check(kept: Floats) -> bool:
            verdict = model.law.verdict(model.draws(kept))
            bar.set_postfix_str(str(verdict.main), refresh=False)
            return verdict.passed

        if draws is None:
            cap = whole_number(max_sweeps, "max_sweeps")
            kept, sweeps = _until_converged(advance, check, cap, stored)
            advice = f"They stopped at the cap of {cap:,} sweeps; raise max_sweeps (--max-sweeps)."
        else:
            sweeps = draws + max(200, draws // 4)
            kept = advance(sweeps, 1)[:, -draws:]
            advice = "Ask for more draws, or leave draws=None to run until they do."

    found = model.draws(kept)
    limits, law = model.findings(kept, found, states[0]), model.fitted_law(found)
    return assemble(data, law, found, model.about, limits, sweeps, advice, model.ignored)


def _model(data: Decisions, family: str, prior: Prior) -> Model:
    unseen = require_trade_offs(data)
    if family == "gaussian":
        return GaussianModel(data, unseen)
    return (WithCovariates if data._covariates.labels else Plain)(data, prior, unseen)


def _until_converged(
    advance: Callable[[int, int], Floats], check: Callable[[Floats], bool], cap: int, most: int
) -> tuple[Floats, int]:
    """Lengthen the chains until they pass or reach the cap. Returns the draws and the sweeps.

    They are thinned whenever they hold more than `most` draws each.
    """
    first = min(FIRST_CHECK, cap)
    thin = -(-first // most)
    stored = advance(first // thin, thin)
    while True:
        count = stored.shape[1]
        kept = stored[:, int(WARM_UP * count) :]
        # An even total lets thinning keep the spacing regular.
        total = min(2 * int(GROWTH * count / 2), cap // thin)
        if check(kept) or total <= count:
            return kept, count * thin
        stored = np.concatenate([stored, advance(total - count, thin)], axis=1)
        if total > most and total % 2 == 0:
            stored, thin = stored[:, 1::2], 2 * thin
