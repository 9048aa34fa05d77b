"""Import paths of earlier releases. Each gives the module that now does its job."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each module, and the paths that it has taken over.
OLD_PATHS = {
    "base.arrays": ["arrays"],
    "base.compute": ["compute"],
    "base.errors": ["errors"],
    "base.executors": ["executors"],
    "base.limits": ["limits"],
    "base.names": ["names"],
    "cones.batch": ["bases", "many_cones"],
    "cones.cone": ["cones"],
    "cones.facets": ["robust.facets"],
    "cones.packing": ["posterior.packing"],
    "decisions.decisions": ["decisions", "integers"],
    "decisions.identification": ["posterior.identification", "unseen"],
    "decisions.joining": ["joining"],
    "decisions.noise": ["noise", "posterior.misfit"],
    "experiments.trials": ["experiments.entries"],
    "families.family": ["posterior.laws"],
    "families.gaussian": ["posterior.gaussian"],
    "families.gaussian.chain": ["posterior.gaussian.chain", "posterior.gaussian.latent"],
    "families.gaussian.collapsed": ["posterior.gaussian.censored", "posterior.gaussian.collapsed"],
    "families.gaussian.law": ["posterior.gaussian.law", "posterior.gaussian.mixture"],
    "families.gaussian.model": ["posterior.gaussian.model", "posterior.gaussian.one_sided"],
    "families.gaussian.parameters": [
        "posterior.gaussian.matrices",
        "posterior.gaussian.parameters",
        "posterior.gaussian.space",
    ],
    "families.gaussian.probability": ["posterior.gaussian.probability"],
    "families.gaussian.walls": ["posterior.gaussian.walls"],
    "families.predictors": ["posterior.predictors"],
    "families.vmf.chain": ["posterior.chain"],
    "families.vmf.hmc": ["posterior.leaps"],
    "families.vmf.law": ["posterior.mixture"],
    "families.vmf.model": ["posterior.models", "posterior.unresolved"],
    "families.vmf.noncentred": ["posterior.carried", "posterior.sliding"],
    "families.vmf.parameters": ["posterior.parameters"],
    "families.vmf.regression": ["posterior.regression"],
    "io.tables.beside_models": ["io.tables.overrides"],
    "plots.notebooks": ["plots.geometry", "plots.trials"],
    "plots.style": ["plots.text"],
    "posterior.forecast": ["posterior.given"],
    "posterior.score": ["posterior.noisy_score"],
    "programs.linear": ["parts", "programs"],
    "programs.polyhedra": ["corners"],
    "programs.problems": ["covariates"],
    "programs.vertices": ["vertices"],
    "questions.changes": ["questions.scenarios"],
    "questions.real_units": ["posterior.real_units", "report.units"],
    "questions.simulation": ["questions.expected"],
    "report.page": ["report.unrevealed"],
    "robust.fit": ["robust.result"],
    "robust.region": ["robust.centre"],
    "robust.search": ["robust.walk"],
    "sampling.diagnostics": ["posterior.diagnostics"],
    "sampling.elliptical_slice": ["posterior.noisy_moves"],
    "sampling.ghk": ["posterior.ghk"],
    "sampling.gibbs": ["posterior.moves"],
    "sampling.hidden": ["posterior.hidden"],
    "sampling.truncated_normal": ["posterior.scalars", "posterior.tails"],
    "solvers.highs": ["solvers"],
    "solvers.matrices": ["matrices"],
    "solvers.multipliers": ["multipliers"],
    "solvers.simplex": ["simplex"],
    "studies.bandits": ["experiments.bandits"],
    "studies.bandits.baselines": ["experiments.bandits.baselines"],
    "studies.bandits.bounds": ["experiments.bandits.bounds"],
    "studies.bandits.contests": ["experiments.bandits.contests"],
    "studies.bandits.market": ["experiments.bandits.market"],
    "studies.bandits.ratings": ["experiments.bandits.ratings"],
    "studies.bandits.seller": ["experiments.bandits.seller"],
    "studies.examples": ["io.examples"],
    "studies.logits": ["experiments.logits"],
    "studies.power": ["experiments.dispatch", "io.power"],
    "studies.sources": ["io.sources"],
}
MOVED = {f"siolib.{old}": f"siolib.{new}" for new, paths in OLD_PATHS.items() for old in paths}


class Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns what it finds in sys.modules afterwards.
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def serve_old_paths() -> None:
    """For when the core has loaded. A folder of it that took a module's name serves its names."""
    for old, new in MOVED.items():
        if new.startswith(f"{old}."):
            vars(sys.modules[old])["__getattr__"] = partial(getattr, sys.modules[new])
    sys.meta_path.insert(0, Forwarder())
