"""Birge, Li and Sun's experiments as printed, and the extensions that they suggest."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from siolib.paper.annealing import algorithm4
from siolib.paper.designs import corrupt, design, simulate
from siolib.paper.metropolis import algorithm3
from siolib.paper.signs import match_signs

if TYPE_CHECKING:
    from siolib.experiments.adaptive import propose
    from siolib.experiments.blocks import in_blocks
    from siolib.experiments.distances import total_variation
    from siolib.experiments.em import maximum_likelihood

__all__ = [
    "algorithm3",
    "algorithm4",
    "corrupt",
    "design",
    "in_blocks",
    "match_signs",
    "maximum_likelihood",
    "propose",
    "simulate",
    "total_variation",
]

# What the paper only suggests, or measures by, is no part of the core. It loads on first use.
_SUGGESTED = {
    "propose": "adaptive",
    "in_blocks": "blocks",
    "maximum_likelihood": "em",
    "total_variation": "distances",
}


def __getattr__(name: str) -> Any:
    if name in _SUGGESTED:
        return getattr(import_module(f"siolib.experiments.{_SUGGESTED[name]}"), name)
    raise AttributeError(f"module 'siolib.paper' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
