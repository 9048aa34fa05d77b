"""What an estimator may need of decisions. Each refusal gives the cause and the remedy."""

from siolib.base.arrays import first
from siolib.base.errors import InputError
from siolib.base.names import listed
from siolib.data.decisions import Decisions
from siolib.data.weights import unweighted
from siolib.problems.polyhedra import linear
from siolib.problems.routes import require_acyclic
from siolib.problems.vertices import BUDGET_HINT, DIMINISHING_HINT, ROUNDING_HINT
from siolib.solvers.highs import RESCALE_HINT
from siolib.solvers.matrices import is_shared

BETWEEN_HINT = (
    "No objective explains a decision that lies between other feasible ones, since one of those is "
    "always as good. fit_robust and fit_moments allow for a few."
)


def checked_decisions(data: Decisions) -> Decisions:
    if not isinstance(data, Decisions):
        raise InputError(
            f"Expected Decisions, not {type(data).__name__}: "
            "use Decisions(programs, x) or read_decisions(file)."
        )
    if not len(data):
        raise InputError("There are no decisions: the selection is empty.")
    return data


def plain_decisions(data: Decisions) -> Decisions:
    """Refuse what the paper's basic model does not have: noise, covariates and weights."""
    data = unweighted(checked_decisions(data))
    require_acyclic(data.problem)
    if data._is_solved:
        linear(data.problem, "This estimator")
    require_vertices(data)
    require_no_covariates(data)
    if data.noise:
        raise InputError("This estimator needs exact decisions. fit_posterior allows for noise.")
    return data


def off_vertex_hint(data: Decisions) -> str:
    return BETWEEN_HINT if data._is_solved else ROUNDING_HINT


def require_no_covariates(data: Decisions) -> None:
    if names := data.covariates.labels:
        counts = "" if data.counts is None else ", counts=data.counts"
        raise InputError(
            f"This estimator fits one fixed objective, and cannot use {listed(names)}. Leave "
            f"them out with columns={{{names[0]!r}: None}} (--column {names[0]}=), or with "
            f"Decisions(data.programs, data.x{counts})."
        )


def require_matched_units(data: Decisions) -> None:
    """Past this ratio, rounding error blurs the cones. One row's are exact for longer."""
    units = data._cones.units
    ratio = units.max() / units.min()
    if ratio > (1e10 if data._cones.constraints.row_count == 1 else 1e7):
        small, large = map(data.problem.names.item, (units.argmin(), units.argmax()))
        raise InputError(
            f"The constraints' coefficients of {small} are {ratio:.0e} "
            f"times those of {large}, which is too far apart for a reliable fit. {RESCALE_HINT}"
        )


def require_vertices(data: Decisions) -> None:
    """Refuse what a random objective cannot produce: a decision off a vertex."""
    require_matched_units(data)
    off = ~data._is_vertex
    if not off.any():
        return
    rounded = f", even allowing for rounding to {data.resolution:g}" if data.resolution else ""
    names = data.problem.names
    hints = data.assumed
    A = data._cones.constraints.A_ub
    if is_shared(A) and A.shape[-2] == len(data) > 1 and not names.inequalities:
        hints = BUDGET_HINT, *hints
    cause = (
        f"The quantities of {names.place(*first(off))} are not at a vertex of the feasible "
        f"set{rounded} ({off.sum():,} of {len(data):,} decisions are not), and a random "
        f"objective picks only vertices. {off_vertex_hint(data)} Otherwise a constraint or a "
        "bound may be missing."
    )
    if off.mean() > 0.5:
        hints = *hints, DIMINISHING_HINT
    raise InputError(" ".join([cause, *hints]))
