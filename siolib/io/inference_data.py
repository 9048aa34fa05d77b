"""The only module that imports ArviZ, whose 0.x and 1.x interfaces differ."""

import warnings
from typing import Any

from siolib.posterior.result import Posterior

DIMENSIONS: dict[str, list[str]] = {
    "mu": ["item"],
    "kappa": [],
    "intercept": ["item"],
    "feature_coef": ["feature"],
    "context_coef": ["item", "context"],
    "covariance": ["item", "other_item"],
    "group_effect": ["group", "item"],
    "group_covariance": ["item", "other_item"],
    "noise": [],
}


def coordinates(post: Posterior) -> dict[str, list[str]]:
    pairs = {"other_item": post.items} if "covariance" in post.draws else {}
    return {"item": post.items, **pairs, **post._law.axes}


def import_arviz() -> Any:
    """Import ArviZ, which takes seconds, without 0.23's daily notice about 1.x."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def to_arviz(post: Posterior) -> Any:
    arviz = import_arviz()
    groups = {"posterior": {name: draws.copy() for name, draws in post.draws.items()}}
    labels = {"coords": coordinates(post), "dims": {name: DIMENSIONS[name] for name in post.draws}}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **labels)
    return arviz.from_dict(groups, **labels)
