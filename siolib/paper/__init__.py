"""Birge, Li and Sun's experiments as printed, and the extensions that they suggest."""

from siolib.paper.adaptive import propose
from siolib.paper.annealing import algorithm4
from siolib.paper.blocks import in_blocks
from siolib.paper.designs import corrupt, design, simulate
from siolib.paper.distances import total_variation
from siolib.paper.em import maximum_likelihood
from siolib.paper.metropolis import algorithm3
from siolib.paper.signs import match_signs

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
