"""The designs and estimators of the paper's tables, and the numbers that it prints."""

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any

import numpy as np

from siolib import online, paper
from siolib.base.arrays import Floats
from siolib.decisions.decisions import Decisions
from siolib.paper.designs import DESIGN_NAMES
from siolib.posterior.fit import fit_posterior
from siolib.robust.fit import fit_robust

Entries = Mapping[str, Callable[..., Any]]
KAPPA_BOUNDS = (1, 10)


def last_draw_of_algorithm3(data: Decisions, *, seed: np.random.Generator) -> Floats:
    return paper.algorithm3(data, kappa_bounds=KAPPA_BOUNDS, seed=seed).draws["mu"][0, -1]


def _fixed(entries: Entries) -> Entries:
    return MappingProxyType(entries)


DESIGNS = _fixed({name: partial(paper.design, name) for name in DESIGN_NAMES})
_posterior = partial(fit_posterior, kappa_bounds=KAPPA_BOUNDS, progress=False)
ESTIMATORS: Mapping[str, Entries] = MappingProxyType(
    {
        "gaussian": _fixed({"Algorithm 3": last_draw_of_algorithm3, "siolib": _posterior}),
        "corrupted": _fixed({"Algorithm 4": paper.algorithm4, "siolib": fit_robust}),
        "online": _fixed({"Algorithm 2": online.GradientDescent, "siolib": online.RobustLeader}),
    }
)

# Tables 1 and 2 of Birge, Li and Sun: for each design, at each of these sizes.
PRINTED_SIZES = (3, 5, 10, 25)
PRINTED = {
    ("gaussian", "value"): {
        "i": (0.999, 0.999, 0.988, 0.599),
        "ii": (0.999, 0.993, 0.969, 0.569),
        "iii": (0.999, 0.948, 0.926, 0.685),
    },
    ("corrupted", "accuracy"): {
        "i": (0.999, 0.967, 0.960, 0.557),
        "ii": (0.996, 0.979, 0.976, 0.631),
        "iii": (0.999, 0.987, 0.871, 0.587),
    },
    ("online", "running accuracy"): {
        "i": (0.711, 0.549, 0.260, 0.049),
        "ii": (0.786, 0.646, 0.301, 0.041),
        "iii": (0.825, 0.738, 0.550, 0.199),
    },
    ("online", "loss"): {
        "i": (2e-4, 4e-3, 1e-2, 1e-2),
        "ii": (2e-3, 2e-3, 1e-2, 3e-2),
        "iii": (2e-4, 5e-4, 2e-3, 1e-3),
    },
}
