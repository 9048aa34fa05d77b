"""The repository's figures, in one style. Each function returns a matplotlib Figure."""

from siolib.plots.fits import chains, posterior, totals
from siolib.plots.geometry import arcs, polygon, polytope
from siolib.plots.style import BLUE, GREY, ORANGE, panels

__all__ = [
    "BLUE",
    "GREY",
    "ORANGE",
    "arcs",
    "chains",
    "panels",
    "polygon",
    "polytope",
    "posterior",
    "totals",
]
