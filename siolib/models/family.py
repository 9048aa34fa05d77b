"""The families that `fit_posterior` and `load` know."""

from collections.abc import Callable
from typing import NamedTuple

from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.data.requirements import require_vertices
from siolib.models.diminishing.law import DiminishingLaw
from siolib.models.diminishing.model import DiminishingModel, require_suitable
from siolib.models.diminishing.predictive import WHAT
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.model import GaussianModel
from siolib.models.law import DIMINISHING, LINEAR, Law, Stored
from siolib.models.model import Model
from siolib.models.vmf.law import restore
from siolib.models.vmf.model import vmf_model


class Family(NamedTuple):
    name: str  # as in fit_posterior(family=...)
    title: str
    assumption: str  # a sentence for the report
    model: Callable[..., Model]  # from the observations, what is unseen, and any options
    restore: Callable[[Stored], Law]
    takes: tuple[str, ...] = ()  # its options, and any of "noise", "covariates", "groups", "ep"
    solves: int = 2000  # of each decision in a chain, at a guess, if only a solver knows its cone
    format_version: int = 2  # of its saved fits; a reader of 1 takes any family for a built-in one
    require: Callable[[Decisions], None] = require_vertices  # to fit or to score


VMF = Family(
    name="vmf",
    title="von Mises-Fisher",
    assumption="Each decision has a c of its own, scattered evenly around a mean direction.",
    model=vmf_model,
    restore=restore,
    takes=("kappa_bounds", "noise", "covariates", "intercepts"),
    format_version=1,
)
GAUSSIAN = Family(
    name="gaussian",
    title="Gaussian",
    assumption="Each decision has a c of its own, from a normal law in which items can be "
    "correlated.",
    model=GaussianModel,
    restore=GaussianLaw.restore,
    takes=("noise", "covariates", "groups", "intercepts", "random", "signs", "ep"),
    solves=30_000,
    format_version=1,
)
WITH_DIMINISHING_RETURNS = GAUSSIAN._replace(
    assumption=f"{GAUSSIAN.assumption} It holds for an item's first unit. At x above the "
    "lower bound, a value is less by q log(1 + x/gamma), and a cost is more by as much.",
    model=DiminishingModel,
    restore=DiminishingLaw.restore,
    format_version=2,
    require=require_suitable,
)
BUILT_IN = {"vmf": VMF, "gaussian": GAUSSIAN}
_registered: dict[str, Family] = {}


def register(family: Family) -> Family:
    """Make a family known by its name. A module does this when it is imported."""
    if family.name in ("robust", *BUILT_IN):
        raise InputError(f"The name {family.name!r} is taken. Give the family another.")
    _registered[family.name] = family
    return family


def family_names() -> list[str]:
    return [*BUILT_IN, *_registered]


def family_named(name: str, returns: str = LINEAR) -> Family:
    if not isinstance(name, str) or name not in family_names():
        known = " or ".join(map(repr, family_names()))
        raise InputError(f"family must be {known}, not {name!r}.")
    if not isinstance(returns, str) or returns not in (LINEAR, DIMINISHING):
        raise InputError(f"returns must be {LINEAR!r} or {DIMINISHING!r}, not {returns!r}.")
    if returns == LINEAR:
        return (BUILT_IN | _registered)[name]
    if name != GAUSSIAN.name:
        raise InputError(
            f'{WHAT} needs family="gaussian" (--model gaussian), not {name!r}: the length of the '
            "objective matters as well as its direction."
        )
    return WITH_DIMINISHING_RETURNS
