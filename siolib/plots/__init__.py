"""Figures of what-if tables and checks. Each function returns a matplotlib Figure.

The other names here draw the notebooks' figures, and are not public.
"""

from siolib.plots.answers import checks, demand, elasticities
from siolib.plots.notebooks import arcs, chains, comparison, polygon, polytope, totals
from siolib.plots.style import BLUE, GREY, ORANGE, band, label_sizes, panels, show

__all__ = ["checks", "demand", "elasticities"]
