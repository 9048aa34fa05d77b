"""The only module that imports ArviZ, whose 0.x and 1.x interfaces differ."""

import warnings
from typing import Any

from siolib.posterior.result import Posterior


def import_arviz() -> Any:
    """Import ArviZ, which takes seconds, without 0.23's daily notice about 1.x."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def to_arviz(post: Posterior) -> Any:
    arviz = import_arviz()
    groups = {"posterior": {name: draws.copy() for name, draws in post.draws.items()}}
    labels = {"coords": {"item": post.items}, "dims": {"mu": ["item"]}}
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **labels)
    return arviz.from_dict(groups, **labels)
