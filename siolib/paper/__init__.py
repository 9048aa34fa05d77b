"""Birge, Li and Sun's experiments as printed: their designs, their laws and Algorithms 3 and 4."""

from siolib.paper.annealing import algorithm4, margin_objective
from siolib.paper.designs import corrupt, design, simulate
from siolib.paper.metropolis import algorithm3

__all__ = ["algorithm3", "algorithm4", "corrupt", "design", "margin_objective", "simulate"]
