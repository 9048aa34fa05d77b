"""The fast method: find the mode, check the normal law there, remove EP's bias, and draw."""

from concurrent.futures import Executor
from contextlib import ExitStack

from siolib.base.arrays import Rng
from siolib.base.compute import all_cores, progress_bar
from siolib.base.executors import needs_whole_fits
from siolib.decisions.identification import Identification
from siolib.families.ep import hmc
from siolib.families.ep.draws import Drawer
from siolib.families.ep.laplace import bias, laplace, sandwich, survey
from siolib.families.ep.mode import search
from siolib.families.ep.sample import Sample
from siolib.families.ep.vertices import likely_vertices
from siolib.families.family import LEAST_KEPT, Length, Model, Outcome
from siolib.families.gaussian.model import GaussianModel

NEARLY_NORMAL = 0.3  # the largest departure at which the normal law stands
MOST_BIAS = 0.5  # standard deviations, that may be left
FIRST_DRAWS, MOST_DRAWS, GROWTH = 500, 10_000, 1.3  # of each chain
HESSIAN_SECONDS, HMC_SECONDS = 60, 900  # of work, by the sample's own estimate
USUAL_LEAPFROGS, FEW_DRAWS = 8, 250
DISTANT = 0.05  # seconds. A shorter evaluation is not worth a trip to an executor at every leapfrog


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

    with ExitStack() as stack:
        here = stack.enter_context(all_cores())
        bar = stack.enter_context(progress_bar("Fitting", 0, " evaluations", progress))
        target, mode, doubts = search(rng, sample, executor or here, bar.update)
        is_affordable = len(mode) * target.seconds < HESSIAN_SECONDS or len(mode) < 100
        normal = laplace(target, mode, is_exact=is_affordable or bool(model.law.groups))
        skew, departure = survey(rng, target, normal)
        measured = bias(rng, target, normal)
        stretch = sandwich(target, normal) if sample.is_weighted else None
        if measured.left > MOST_BIAS:
            doubts.append(
                f"The fit has not converged: a bias of {measured.left:.1f} standard deviations may "
                'be left, so the intervals may be too narrow. method="mcmc" has none.'
            )

        seconds = length.chains * USUAL_LEAPFROGS * target.seconds
        cap = length.max_sweeps or min(int(HMC_SECONDS / seconds), MOST_DRAWS)
        chains, warm_up = None, 0
        if departure <= NEARLY_NORMAL:
            cap = length.max_sweeps or MOST_DRAWS
        elif cap < hmc.WARM_UP + (LEAST_KEPT if length.max_sweeps else FEW_DRAWS):
            doubts.append(
                "The fit has not converged: the posterior is far from the normal law that gave "
                "these draws, so the intervals may be wrong. HMC would mend that, but needs more "
                f"than the cap of {cap:,} sweeps; raise max_sweeps (--max-sweeps) to 1000 or more."
            )
            cap = length.max_sweeps or FIRST_DRAWS
        else:
            target.executor = target.executor if target.seconds > DISTANT else here
            chains, warm_up = hmc.Hamiltonian(rng, target, normal, length.chains), hmc.WARM_UP
            chains.warm_up()
        skew = skew if departure < 1 and not chains else 0 * skew
        drawer = Drawer(
            rng, target, normal, chains, length.chains, skew, measured.correction, stretch
        )

        count, interrupted = length.draws or min(FIRST_DRAWS, most, cap - warm_up), False
        try:
            while True:
                drawer.extend(count)
                found, verdict = model.diagnosed(account, drawer.rows(length.draws or most))
                bar.set_postfix_str(str(verdict.main), refresh=False)
                if verdict.passed or length.draws or count == cap - warm_up:
                    break
                count = min(int(GROWTH * count), cap - warm_up)
        except KeyboardInterrupt:
            if needs_whole_fits() or drawer.count < LEAST_KEPT:
                raise
            found, verdict = model.diagnosed(account, drawer.rows(most))
            interrupted = True

    kind = "sweeps of HMC" if chains else "independent draws from a normal law"
    how = (
        f"{warm_up + drawer.count:,} {kind}, by expectation propagation (EP) less its bias of "
        f"{measured.size:.2f} sd"
    )
    return Outcome(found, verdict, how, cap, interrupted, tuple(doubts), hidden)
