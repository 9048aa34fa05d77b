"""The repository's figures, in one style. Each function returns a matplotlib Figure."""

from siolib.plots.answers import checks, demand, elasticities
from siolib.plots.fits import chains, posterior, totals
from siolib.plots.geometry import arcs, polygon, polytope
from siolib.plots.style import BLUE, GREY, ORANGE, label_sizes, panels, show
from siolib.plots.trials import band, comparison

__all__ = [
    "BLUE",
    "GREY",
    "ORANGE",
    "arcs",
    "band",
    "chains",
    "checks",
    "comparison",
    "demand",
    "elasticities",
    "label_sizes",
    "panels",
    "polygon",
    "polytope",
    "posterior",
    "show",
    "totals",
]
