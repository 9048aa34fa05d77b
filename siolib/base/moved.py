"""Import paths of earlier releases. Each gives the module that now does its job."""

import sys
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from typing import Any

# Each module, and the paths that it has taken over. A folder's entry covers the modules in it.
OLD_PATHS = {
    "bandit.gibbs": ["bandit.collapsed", "bandit.weights"],
    "bandit.policy": ["bandit.offers"],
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
    "decisions.identification": ["posterior.identification"],
    "decisions.noise": ["noise"],
    "decisions.unseen": ["unseen"],
    "experiments.adaptive": ["paper.adaptive"],
    "experiments.blocks": ["paper.blocks"],
    "experiments.distances": ["paper.distances"],
    "experiments.em": ["paper.em"],
    "experiments.repeats": ["experiments.running"],
    "experiments.trials": ["experiments.entries"],
    "families.gaussian": ["posterior.gaussian"],
    "families.linear": ["posterior.predictors"],
    "families.vmf.chain": ["posterior.chain"],
    "families.vmf.parameters": ["posterior.parameters"],
    "families.vmf.regression": ["posterior.regression"],
    "io.joining": ["joining"],
    "io.tables.beside_models": ["io.tables.overrides"],
    "io.tables.sheets": ["io.tables.content"],
    "online.loss": ["online.follow", "online.gradient"],
    "plots.notebooks": ["plots.geometry", "plots.trials"],
    "plots.style": ["plots.text"],
    "programs.linear": ["parts", "programs"],
    "programs.polyhedra": ["corners"],
    "programs.problems": ["covariates"],
    "programs.vertices": ["vertices"],
    "questions.real_units": ["posterior.real_units", "report.units"],
    "questions.simulation": ["questions.expected"],
    "report.page": ["report.unrevealed"],
    "robust.fit": ["robust.result"],
    "robust.region": ["robust.centre"],
    "robust.search": ["robust.walk"],
    "sampling.diagnostics": ["posterior.diagnostics"],
    "sampling.ghk": ["posterior.ghk"],
    "sampling.gibbs": ["posterior.moves"],
    "sampling.hidden": ["posterior.hidden"],
    "sampling.truncated_normal": ["posterior.tails"],
    "solvers.highs": ["solvers"],
    "solvers.matrices": ["matrices"],
    "solvers.multipliers": ["multipliers"],
    "solvers.simplex": ["simplex"],
    "studies.bandits": ["experiments.bandits"],
    "studies.examples": ["io.examples"],
    "studies.logits": ["experiments.logits"],
    "studies.power": ["experiments.dispatch", "io.power"],
    "studies.sources": ["io.sources"],
}
MOVED = {f"siolib.{old}": f"siolib.{new}" for new, paths in OLD_PATHS.items() for old in paths}


class Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        folder, _, inner = name.rpartition(".")
        if folder in MOVED and sys.modules[folder].__name__ == MOVED[folder]:
            return ModuleSpec(name, self, loader_state=f"{MOVED[folder]}.{inner}")
        return ModuleSpec(name, self, loader_state=MOVED[name]) if name in MOVED else None

    def exec_module(self, module: Any) -> None:
        # An import returns what it finds in sys.modules afterwards.
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def serve_old_paths() -> None:
    """A folder that took a module's name serves that module's names."""
    for old, new in MOVED.items():
        if new.startswith(f"{old}."):
            vars(import_module(old))["__getattr__"] = partial(_served, old, new)
    sys.meta_path.insert(0, Forwarder())


def _served(folder: str, module: str, name: str) -> Any:
    if name.startswith("__") or find_spec(f"{folder}.{name}"):  # the import system's own questions
        raise AttributeError(name)
    return getattr(import_module(module), name)
