"""The fast method: find the mode, check the normal law there, remove EP's bias, and draw."""

from concurrent.futures import Executor

from siolib.base.arrays import Rng
from siolib.base.compute import all_cores, progress_bar
from siolib.base.executors import needs_whole_fits
from siolib.decisions.identification import Identification
from siolib.families.ep import hmc
from siolib.families.ep.draws import Drawer
from siolib.families.ep.laplace import bias, laplace, sandwich, survey
from siolib.families.ep.mode import search
from siolib.families.ep.sample import Sample
from siolib.families.ep.target import Target
from siolib.families.ep.vertices import likely_vertices
from siolib.families.family import LEAST_KEPT, Length, Model, Outcome
from siolib.families.gaussian.model import GaussianModel

# Where data are few, a departure from the normal law shows in each quantity's own spread. Where
# they are many it comes from curved ridges, which leave those spreads alone until it is far larger.
MOST_DEPARTURE_OF_FEW, MOST_DEPARTURE = 0.4, 1.0
FEW, DISTANT = 0.002, 0.05  # seconds an evaluation: few data, and enough to be worth sending away
HESSIAN_SECONDS, HMC_SECONDS = 60, 900  # of work. All seconds are the sample's own estimates
USUAL_LEAPFROGS = 8
PAIRS = 16  # of points in the check, at least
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

    with all_cores() as here, progress_bar("Fitting", 0, " evaluations", progress) as bar:
        target, mode, doubts = search(rng, sample, executor or here, bar.update)
        is_few, is_exact = target.seconds < FEW, _can_differentiate(target, len(mode))
        normal = laplace(target, mode, is_exact)
        pairs = len(mode) if is_few else max(PAIRS, len(mode) // 3 * is_exact)
        skew, departure = survey(rng, target, normal, pairs)
        measured = bias(rng, target, normal)
        stretch = sandwich(target, normal) if sample.is_weighted else None
        if measured.left > MOST_BIAS:
            doubts.append(BIASED.format(measured.left))

        is_doubtful = departure > MOST_DEPARTURE_OF_FEW or account.leeway.open.any()
        wants_hmc = departure > MOST_DEPARTURE or (is_few and is_doubtful)
        affordable = int(HMC_SECONDS / (length.chains * USUAL_LEAPFROGS * target.seconds))
        cap = length.max_sweeps or (min(affordable, MOST_DRAWS) if wants_hmc else MOST_DRAWS)
        chains, first, room = None, FIRST_DRAWS, cap
        if wants_hmc and cap >= hmc.WARM_UP + (LEAST_KEPT if length.max_sweeps else FIRST_SWEEPS):
            target.executor = target.executor if target.seconds > DISTANT else here
            chains = hmc.Hamiltonian(rng, target, normal, length.chains)
            first, room = FIRST_SWEEPS, cap - hmc.WARM_UP
        elif wants_hmc:
            doubts.append(FAR_FROM_NORMAL.format(cap))
            room = length.max_sweeps or FIRST_DRAWS
        skew *= departure <= MOST_DEPARTURE
        drawer = Drawer(
            rng, target, normal, chains, length.chains, skew, measured.correction, stretch
        )

        count, interrupted = length.draws or min(first, most, room), False
        try:
            while True:
                drawer.extend(count)
                found, verdict = model.diagnosed(account, drawer.rows(length.draws or 2 * most))
                bar.set_postfix_str(str(verdict.main), refresh=False)
                if verdict.passed or length.draws or count == room:
                    break
                count = min(int(GROWTH * count), room)
        except KeyboardInterrupt:
            if needs_whole_fits() or drawer.count < LEAST_KEPT:
                raise
            found, verdict = model.diagnosed(account, drawer.rows(2 * most))
            interrupted = True

    how = f"{drawer.count:,} independent draws from a normal law"
    if chains:
        how = f"{hmc.WARM_UP + drawer.count:,} sweeps of HMC"
    how += f", by expectation propagation (EP) less its bias of {measured.size:.2f} sd"
    return Outcome(found, verdict, how, length.advice(cap), interrupted, tuple(doubts), hidden)


def _can_differentiate(target: Target, count: int) -> bool:
    """Are `count` evaluations affordable, or else is there no stand-in for the Hessian?"""
    has_enough_scores = not target.sample.model.law.groups and len(target.sample.sizes) > 2 * count
    return count * target.seconds < HESSIAN_SECONDS or not has_enough_scores
