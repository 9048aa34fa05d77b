"""The fast method: find the mode, check the normal law there, remove EP's bias, and draw."""

from concurrent.futures import Executor

from siolib.base.arrays import Rng
from siolib.base.compute import all_cores, progress_bar
from siolib.base.executors import needs_whole_fits
from siolib.data.identification import Identification
from siolib.ep import hmc
from siolib.ep.draws import Drawer
from siolib.ep.facets import likely_vertices
from siolib.ep.laplace import laplace, survey
from siolib.ep.mode import search
from siolib.ep.parameters import Parameters
from siolib.ep.sample import Sample
from siolib.ep.saturated import likelihood_power
from siolib.ep.target import Target
from siolib.models.gaussian.model import GaussianModel
from siolib.models.model import LEAST_KEPT, Length, Model, Outcome

DISTANT = 0.05  # seconds an evaluation, from which each is worth sending to the user's executor
HESSIAN_SECONDS, HMC_SECONDS = 60, 900  # of work. All seconds are the sample's own estimates
USUAL_LEAPFROGS = 8
MOST_BIAS = 0.5  # standard deviations, that may be left
FIRST_DRAWS, FIRST_SWEEPS, MOST_DRAWS, GROWTH = 500, 300, 10_000, 1.3  # of each chain
BIASED = (
    "The fit has not converged: a bias of {:.1f} standard deviations may be left, so the intervals "
    'may be too narrow. method="mcmc" has none.'
)
FAR_FROM_NORMAL = (
    "The fit has not converged: the posterior is far from the normal law that gave these draws, so "
    "the intervals may be wrong. HMC would mend that, but needs more than the cap of {:,} sweeps; "
    "raise max_sweeps (--max-sweeps) to 1000 or more."
)


def by_ep(
    model: Model,
    account: Identification,
    length: Length,
    rngs: list[Rng],
    executor: Executor | None,
    progress: bool,
) -> Outcome | None:
    """None if noise leaves too many vertices possible."""
    assert isinstance(model, GaussianModel)
    rng, most = rngs[0], model.room_for(length, MOST_DRAWS)
    vertices, hidden = likely_vertices(rng, model) if model.data.noise else (None, None)
    if hidden and not vertices:
        return None
    sample = Sample(model, vertices)
    power = likelihood_power(sample)

    with all_cores() as here, progress_bar("Fitting", 0, " evaluations", progress) as bar:
        target = Target(sample, Parameters(model), executor or here, bar.update, power)
        mode, doubts = search(rng, target)
        is_exact = _can_differentiate(target, len(mode))
        normal = laplace(target, mode, is_exact)
        if target.seconds < DISTANT:  # what follows makes many short calls
            target.executor = None if len(target.batches) == 1 else here
        checked = survey(rng, target, normal, is_exact)

        wants_hmc = checked.is_poor or (target.is_cheap and account.recession_directions.open.any())
        affordable = int(HMC_SECONDS / (length.chains * USUAL_LEAPFROGS * target.seconds))
        cap = length.max_sweeps or (min(affordable, MOST_DRAWS) if wants_hmc else MOST_DRAWS)
        chains: hmc.Hamiltonian | int = length.chains
        kind, warm_up, first = "independent draws from a normal law", 0, FIRST_DRAWS
        if wants_hmc and cap >= hmc.WARM_UP + (LEAST_KEPT if length.max_sweeps else FIRST_SWEEPS):
            chains = hmc.Hamiltonian(rng, target, normal, length.chains)
            kind, warm_up, first = "sweeps of HMC", hmc.WARM_UP, FIRST_SWEEPS
        elif wants_hmc:
            doubts.append(FAR_FROM_NORMAL.format(cap))
            cap = length.max_sweeps or FIRST_DRAWS
        drawer = Drawer(rng, target, normal, checked, chains)
        if drawer.bias.left > MOST_BIAS:
            doubts.append(BIASED.format(drawer.bias.left))

        count, interrupted = length.draws or min(first, most, cap - warm_up), False
        try:
            while True:
                drawer.extend(count)
                found, verdict = model.diagnosed(account, drawer.rows(length.draws or 2 * most))
                bar.set_postfix_str(str(verdict.main), refresh=False)
                if verdict.passed or length.draws or count == cap - warm_up:
                    break
                count = min(int(GROWTH * count), cap - warm_up)
        except KeyboardInterrupt:
            if needs_whole_fits() or drawer.count < LEAST_KEPT:
                raise
            found, verdict = model.diagnosed(account, drawer.rows(2 * most))
            interrupted = True

    how = (
        f"{warm_up + drawer.count:,} {kind}, by expectation propagation (EP) less its bias of "
        f"{drawer.bias.size:.2f} sd"
    )
    return Outcome(found, verdict, how, length.advice(cap), interrupted, tuple(doubts), hidden)


def _can_differentiate(target: Target, count: int) -> bool:
    """Are `count` evaluations for the Hessian worth it? The more scores, the better they serve."""
    scores = len(target.sample.sizes) / count * (not target.sample.model.law.groups)
    return scores < 2 or count * target.seconds < HESSIAN_SECONDS / (6 if scores > 100 else 1)
