"""Birge, Li and Sun's experiments as printed, and the extensions that they suggest."""

from siolib.paper.adaptive import propose
from siolib.paper.annealing import algorithm4, margin_objective
from siolib.paper.blocks import fit_in_blocks, in_blocks
from siolib.paper.designs import corrupt, design, simulate
from siolib.paper.distances import total_variation
from siolib.paper.em import maximum_likelihood
from siolib.paper.metropolis import algorithm3
from siolib.paper.signs import match_signs, positive_probability

__all__ = [
    "algorithm3",
    "algorithm4",
    "corrupt",
    "design",
    "fit_in_blocks",
    "in_blocks",
    "margin_objective",
    "match_signs",
    "maximum_likelihood",
    "positive_probability",
    "propose",
    "simulate",
    "total_variation",
]
