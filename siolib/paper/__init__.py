"""Birge, Li and Sun's experiments as printed: their constraint designs and their sampler."""

from siolib.paper.designs import design, simulate
from siolib.paper.metropolis import algorithm3

__all__ = ["algorithm3", "design", "simulate"]
