"""The only module that imports ArviZ, whose 0.x and 1.x interfaces differ."""

import warnings
from typing import Any

from siolib.posterior.fitted import Fitted


def coordinates(fit: Fitted) -> dict[str, list[str]]:
    has_pairs = any("other_item" in axes for axes in fit.dimensions.values())
    return {"item": fit.items, **({"other_item": fit.items} if has_pairs else {}), **fit.law.axes}


def import_arviz() -> Any:
    """Import ArviZ, which takes seconds, without 0.23's daily notice about 1.x."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def to_arviz(fit: Fitted) -> Any:
    arviz = import_arviz()
    groups = {"posterior": {name: draws.copy() for name, draws in fit.draws.items()}}
    dimensions = {name: list(axes) for name, axes in fit.dimensions.items()}
    labels = {"coords": coordinates(fit), "dims": dimensions}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **labels)
    return arviz.from_dict(groups, **labels)
