"""Learn the distribution of a linear program's hidden objective from its decisions."""

from siolib import bandit, experiments, online, paper
from siolib.decisions import Decisions
from siolib.errors import InputError, SiolibWarning
from siolib.io.examples import example
from siolib.io.saved import load
from siolib.io.tables.read import read_decisions, read_programs
from siolib.joining import concatenate
from siolib.posterior.fit import fit_posterior
from siolib.posterior.forecast import Forecast
from siolib.posterior.result import Posterior
from siolib.programs import LinearPrograms
from siolib.questions.answers import demand_curve, elasticities, what_if
from siolib.questions.changes import Change
from siolib.questions.checks import check_fit, compare_fits
from siolib.report.page import write_report
from siolib.robust.fit import fit_robust
from siolib.robust.result import RobustFit

__version__ = "0.1.0"

__all__ = [
    "Change",
    "Decisions",
    "Forecast",
    "InputError",
    "LinearPrograms",
    "Posterior",
    "RobustFit",
    "SiolibWarning",
    "bandit",
    "check_fit",
    "compare_fits",
    "concatenate",
    "demand_curve",
    "elasticities",
    "example",
    "experiments",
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
