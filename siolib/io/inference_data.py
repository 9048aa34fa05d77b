"""The only module that imports ArviZ, whose 0.x and 1.x interfaces differ."""

import warnings
from typing import Any

from siolib.base.arrays import Seed
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.data.weights import unweighted
from siolib.fits.fitted import Fitted
from siolib.questions.pointwise import pointwise


def coordinates(fit: Fitted) -> dict[str, list[str]]:
    has_pairs = any("other_item" in axes for axes in fit.dimensions.values())
    return {"item": fit.items, **({"other_item": fit.items} if has_pairs else {}), **fit.law.axes}


def import_arviz() -> Any:
    """Import ArviZ, which takes seconds, without 0.23's daily notice about 1.x."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def to_arviz(fit: Fitted, data: Decisions | None, seed: Seed, progress: bool) -> Any:
    """See `Posterior.to_arviz`."""
    arviz, groups, coords = import_arviz(), {}, coordinates(fit)
    dimensions = {name: list(axes) for name, axes in fit.dimensions.items()}
    if data is not None:
        seen = unweighted(checked_decisions(data), "ArviZ")
        fit, likelihood, repeats = pointwise(fit, seen, seed, progress)
        groups["log_likelihood"] = {"x": likelihood}
        groups |= {"observed_data": {"x": seen.x.copy()}, "posterior_predictive": {"x": repeats}}
        # A table may hold some of the fit's items, in an order of its own.
        axis = "item" if data.items == fit.items else "offered_item"
        labels = data.labels
        if data.counts is not None:
            pairs = zip(labels, data.counts, strict=True)
            labels = [f"{label} #{k + 1}" for label, count in pairs for k in range(count)]
        coords |= {"decision": labels, axis: data.items}
        dimensions["x"] = ["decision", axis]
    groups["posterior"] = {name: draws.copy() for name, draws in fit.draws.items()}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, coords=coords, dims=dimensions)
    return arviz.from_dict(groups, coords=coords, dims=dimensions)
