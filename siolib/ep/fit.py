"""The fast method: find the mode, check the normal law there, remove EP's bias, and draw."""

from concurrent.futures import Executor
from functools import partial

from siolib.base.arrays import Rng
from siolib.base.compute import all_cores, progress_bar
from siolib.data.identification import Identification
from siolib.ep import hmc
from siolib.ep.draws import Drawer
from siolib.ep.facets import likely_vertices
from siolib.ep.laplace import check_normality, laplace
from siolib.ep.mode import search
from siolib.ep.parameters import Parameters
from siolib.ep.sample import Sample
from siolib.ep.saturated import likelihood_power
from siolib.ep.target import Target
from siolib.ep.types.search import with_types
from siolib.models.gaussian.model import GaussianModel
from siolib.models.model import LEAST_KEPT, Length, Model, Outcome

# All seconds are the sample's own estimates of work, so that no clock changes a result.
DISTANT = 0.05  # seconds an evaluation, from which each is worth sending to the user's executor
HMC_SECONDS = 900
USUAL_LEAPFROGS = 8
MOST_DEPARTURE_FOR_BIC = 0.8  # from the normal law, of types that "auto" keeps
MOST_BIAS = 0.5  # standard deviations, that may be left
FIRST_DRAWS = 300  # of each chain
MOST_DRAWS = 10_000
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
    identification: Identification,
    length: Length,
    rngs: list[Rng],
    executor: Executor | None,
    progress: bool,
) -> Outcome | None:
    """Draw from the model's posterior. Returns None if noise leaves too many vertices possible."""
    assert isinstance(model, GaussianModel)
    rng = rngs[0]
    vertices, hidden = likely_vertices(rng, model) if model.data.noise else (None, None)
    if hidden and not vertices:
        return None
    sample = Sample(model, vertices)

    with all_cores() as threads, progress_bar("Fitting", 0, " evaluations", progress) as bar:
        # 1. The mode, and the normal law there.
        power = likelihood_power(sample)
        target = Target(sample, Parameters(model), executor or threads, bar.update, power)
        mode, doubts = search(rng, target)
        for candidate, criteria in with_types(rng, target, mode):  # noqa: B007
            normal = laplace(target, candidate)
            if target.seconds < DISTANT:  # what follows makes many short calls
                target.executor = None if len(target.batches) == 1 else threads
            normality = check_normality(rng, target, normal)
            if normality.departure < MOST_DEPARTURE_FOR_BIC:
                break
        if criteria:
            model.set_types(criteria)

        # 2. If that law is poor, or a direction is bounded on one side only, HMC takes its place.
        is_one_sided = target.is_cheap and identification.recession_directions.open.any()
        chains: hmc.Hamiltonian | int = length.chains
        kind = "independent draws from a normal law"
        warm_up = 0
        cap = length.max_sweeps or MOST_DRAWS
        if normality.is_poor or is_one_sided:
            affordable = int(HMC_SECONDS / (length.chains * USUAL_LEAPFROGS * target.seconds))
            cap = length.max_sweeps or min(affordable, MOST_DRAWS)
            if cap >= hmc.WARM_UP + (LEAST_KEPT if length.max_sweeps else FIRST_DRAWS):
                chains = hmc.Hamiltonian(rng, target, normal, length.chains)
                kind = "sweeps of HMC"
                warm_up = hmc.WARM_UP
            else:
                doubts.append(FAR_FROM_NORMAL.format(cap))
                cap = length.max_sweeps or FIRST_DRAWS

        # 3. Draws, less EP's bias.
        drawer = Drawer(rng, target, normal, normality, chains)
        if drawer.bias.left > MOST_BIAS:
            doubts.append(BIASED.format(drawer.bias.left))
        last = length.draws or cap - warm_up
        first = length.draws or min(FIRST_DRAWS, last)
        rows = partial(drawer.rows, length.draws or 2 * model.room_for(length, MOST_DRAWS))
        draws, verdict, interrupted = model.draw_until_converged(
            identification, drawer.extend, rows, first, last, bar
        )

    how = f"{warm_up + drawer.count:,} {kind}, by expectation propagation (EP)"
    if drawer.bias.size:
        how += f" less its bias of {drawer.bias.size:.2f} sd"
    return Outcome(draws, verdict, how, length.advice(cap), interrupted, tuple(doubts), hidden)
