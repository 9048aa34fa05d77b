"""Learn the distribution of an optimization problem's hidden objective from its decisions."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from siolib.base import __version__ as __version__
from siolib.base.errors import InputError, SiolibWarning

if TYPE_CHECKING:
    from siolib import bandit, experiments, online, paper
    from siolib.decisions.decisions import Decisions
    from siolib.discrete.solver import SolverPrograms
    from siolib.io.joining import concatenate
    from siolib.io.saved import load
    from siolib.io.tables.read import read_decisions, read_programs
    from siolib.moments.fit import fit_moments
    from siolib.moments.result import MomentFit
    from siolib.posterior.fit import fit_posterior
    from siolib.posterior.forecast import Forecast
    from siolib.posterior.result import Posterior
    from siolib.programs.linear import LinearPrograms
    from siolib.questions.answers import demand_curve, elasticities, what_if
    from siolib.questions.changes import Change
    from siolib.questions.checks import check_fit, compare_fits
    from siolib.report.page import write_report
    from siolib.robust.fit import RobustFit, fit_robust
    from siolib.studies.examples import example


__all__ = [
    "Change",
    "Decisions",
    "Forecast",
    "InputError",
    "LinearPrograms",
    "MomentFit",
    "Posterior",
    "RobustFit",
    "SiolibWarning",
    "SolverPrograms",
    "bandit",
    "check_fit",
    "compare_fits",
    "concatenate",
    "demand_curve",
    "elasticities",
    "example",
    "experiments",
    "fit_moments",
    "fit_posterior",
    "fit_robust",
    "load",
    "online",
    "paper",
    "read_decisions",
    "read_programs",
    "what_if",
    "write_report",
]

# Each loads when it is first used, so that the command can catch Ctrl-C from its first moment.
_MODULES = {
    "decisions.decisions": ["Decisions"],
    "discrete.solver": ["SolverPrograms"],
    "io.joining": ["concatenate"],
    "io.saved": ["load"],
    "io.tables.read": ["read_decisions", "read_programs"],
    "moments.fit": ["fit_moments"],
    "moments.result": ["MomentFit"],
    "posterior.fit": ["fit_posterior"],
    "posterior.forecast": ["Forecast"],
    "posterior.result": ["Posterior"],
    "programs.linear": ["LinearPrograms"],
    "questions.answers": ["demand_curve", "elasticities", "what_if"],
    "questions.changes": ["Change"],
    "questions.checks": ["check_fit", "compare_fits"],
    "report.page": ["write_report"],
    "robust.fit": ["RobustFit", "fit_robust"],
    "studies.examples": ["example"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"siolib.{module}"), name))
    if name.isidentifier() and not name.startswith("_") and find_spec(f"siolib.{name}"):
        return import_module(f"siolib.{name}")
    raise AttributeError(f"module 'siolib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
