"""Import paths of earlier releases. Each gives the module that now does its job."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from types import ModuleType
from typing import Any

# Within siolib. A folder's entry also covers the modules in it.
MOVED = {
    "arrays": "base.arrays",
    "bases": "cones.bases",
    "compute": "base.compute",
    "cones": "cones.cone",
    "corners": "programs.corners",
    "covariates": "programs.problems",
    "decisions": "decisions.decisions",
    "errors": "base.errors",
    "executors": "base.executors",
    "experiments.bandits": "studies.bandits",
    "experiments.dispatch": "studies.dispatch",
    "experiments.logits": "studies.logits",
    "integers": "decisions.integers",
    "io.examples": "studies.examples",
    "io.files": "base.files",
    "io.power": "studies.power",
    "io.sources": "studies.sources",
    "joining": "decisions.joining",
    "limits": "base.limits",
    "many_cones": "cones.batch",
    "matrices": "solvers.matrices",
    "multipliers": "solvers.multipliers",
    "names": "base.names",
    "noise": "decisions.noise",
    "parts": "programs.arguments",
    "posterior.carried": "families.vmf.noncentred",
    "posterior.chain": "families.vmf.chain",
    "posterior.diagnostics": "sampling.diagnostics",
    "posterior.gaussian": "families.gaussian",
    "posterior.gaussian.mixture": "families.gaussian.predictive",
    "posterior.ghk": "sampling.ghk",
    "posterior.given": "posterior.matching",
    "posterior.hidden": "sampling.hidden",
    "posterior.identification": "decisions.identification",
    "posterior.laws": "families.law",
    "posterior.leaps": "families.vmf.hmc",
    "posterior.misfit": "decisions.misfit",
    "posterior.mixture": "families.vmf.predictive",
    "posterior.models": "families.vmf.model",
    "posterior.moves": "sampling.gibbs",
    "posterior.noisy_moves": "sampling.elliptical_slice",
    "posterior.packing": "cones.packing",
    "posterior.parameters": "families.vmf.parameters",
    "posterior.predictors": "families.predictors",
    "posterior.regression": "families.vmf.regression",
    "posterior.scalars": "sampling.scalars",
    "posterior.sliding": "families.vmf.sliding",
    "posterior.tails": "sampling.truncated_normal",
    "posterior.unresolved": "families.vmf.identification",
    "programs": "programs.linear",
    "robust.facets": "cones.facets",
    "simplex": "solvers.simplex",
    "solvers": "solvers.highs",
    "unseen": "decisions.unseen",
    "vertices": "programs.vertices",
}
NOW_FOLDERS = ("cones", "decisions", "programs", "solvers")


def new_path(old: str) -> str | None:
    if not old.startswith("siolib."):
        return None
    path = old.removeprefix("siolib.")
    folder, _, name = path.rpartition(".")
    if path in MOVED:
        return f"siolib.{MOVED[path]}"
    return f"siolib.{MOVED[folder]}.{name}" if folder in MOVED else None


class OldPaths:
    """A finder and loader for `sys.meta_path`."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        new = new_path(name)
        if new is None or name.split(".")[1] in NOW_FOLDERS:
            return None
        return spec_from_loader(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # An import returns what it finds in sys.modules afterwards.
        sys.modules[module.__name__] = import_module(str(new_path(module.__name__)))


def names_of_old_module(folder: str) -> Callable[[str], Any]:
    """The `__getattr__` of a folder that has taken a module's name."""
    return lambda name: getattr(import_module(str(new_path(folder))), name)
