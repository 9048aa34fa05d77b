"""The only module that imports ArviZ, whose 0.x and 1.x interfaces differ."""

import warnings
from typing import Any

from siolib.base.arrays import Seed
from siolib.data.decisions import Decisions
from siolib.data.weights import unweighted
from siolib.fits.fit import Fit
from siolib.questions.pointwise import pointwise


def import_arviz() -> Any:
    """Import ArviZ, which takes seconds, without 0.23's daily notice about 1.x."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import arviz

    return arviz


def to_arviz(fit: Fit, data: Decisions | None, seed: Seed, progress: bool) -> Any:
    """See `Fit.to_arviz`."""
    coords = fit._law.coordinates(fit.items)
    dims = {parameter.name: list(parameter.axes) for parameter in fit._law.parameters}
    groups = {}
    if data is not None:
        singly = unweighted(fit._own(data), "ArviZ")
        fit, log_likelihood, repeats = pointwise(fit, singly, seed, progress)
        groups = {
            "log_likelihood": {"x": log_likelihood},
            "observed_data": {"x": singly.x.copy()},
            "posterior_predictive": {"x": repeats},
        }
        # A table may hold some of the fit's items, in an order of its own.
        axis = "item" if data.items == fit.items else "offered_item"
        dims["x"] = ["decision", axis]
        coords |= {"decision": data.labels, axis: data.items}
        if data.counts is not None:
            pairs = zip(data.labels, data.counts, strict=True)
            coords["decision"] = [f"{id_} #{k + 1}" for id_, count in pairs for k in range(count)]
    groups["posterior"] = {name: draws.copy() for name, draws in fit.draws.items()}
    arviz = import_arviz()
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dims)
    return arviz.from_dict(groups, coords=coords, dims=dims)
