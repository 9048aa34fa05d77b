"""Figures of what-if tables and checks. Each function returns a matplotlib Figure."""

from siolib.plots.answers import checks, demand, elasticities

__all__ = ["checks", "demand", "elasticities"]
