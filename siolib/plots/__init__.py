"""Figures of what-if tables and checks. Each function returns a matplotlib Figure.

The other names here draw the notebooks' figures, and are not public.
"""

from siolib.plots.answers import checks, demand, elasticities
from siolib.plots.fits import chains, totals
from siolib.plots.geometry import arcs, polygon, polytope
from siolib.plots.style import BLUE, GREY, ORANGE, label_sizes, panels, show
from siolib.plots.trials import band, comparison

__all__ = ["checks", "demand", "elasticities"]
