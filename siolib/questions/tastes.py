"""How random coefficients are spread over people, and what each group's own are."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from siolib.base.arrays import Floats, interval_ends
from siolib.base.errors import InputError, warn
from siolib.base.fits import Caveat, Limit
from siolib.base.names import listed
from siolib.fits.fitted import Fitted
from siolib.models.law import pooled
from siolib.models.linear import features_named
from siolib.problems.forward import sign_of
from siolib.questions.simulation import thinned
from siolib.sampling.ghk import even_uniforms

SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
POSITIVE = "share above 0"
DRAWS, PEOPLE = 1000, 1024
DOUBT = 0.025  # the share of people with a price of the wrong sign that deserves a warning


def tastes(
    fit: Fitted, caveats: list[Caveat], per: str | None, by_group: bool, level: float
) -> pd.DataFrame:
    """See `Posterior.tastes`."""
    ends, axes = interval_ends(level), fit.law.axes
    if "random" not in axes:
        raise InputError("No coefficient varies in this fit. Name some with random= (--random).")
    if by_group and "group" not in axes:
        raise InputError("This fit has no groups, so its random coefficients vary by decision.")
    draws, features, names = thinned(fit, DRAWS)[0].draws, axes["feature"], axes["random"]
    if by_group:
        own = pooled(draws["group_coef"])
    else:  # the same people under every draw, so that the intervals are the posterior's alone
        white = ndtri(even_uniforms(np.random.default_rng(0), PEOPLE, len(names)))
        own = fit.law.people(draws, white)
    values = dict(zip(features, pooled(draws["feature_coef"]).T[..., None], strict=True))
    values |= zip(names, np.moveaxis(own, 2, 0), strict=True)
    if per is not None:
        per = features[features_named([per], tuple(features), "per")[0]]
        money = _worth(-sign_of(fit.sense) * values.pop(per), per)
        names = list(values) if per in names else names
        values = {name: values[name] / money for name in names}
    if not names:
        raise InputError(f"The fit has no feature but {per!r}, so there is nothing to value in it.")
    own_caveats = dict(zip(features, caveats[len(fit.items) :], strict=False))
    if unsure := [x for x in features if x in (*names, per) and own_caveats[x].is_unidentified]:
        warn(Limit(f"The decisions do not identify {listed(unsure)}, so this leans on the prior."))

    rows = axes["group"] if by_group else [*(f"{share:.0%}" for share in SHARES), POSITIVE]
    found = np.hstack([values[name] if by_group else _spread(values[name]) for name in names])
    index = pd.MultiIndex.from_product(
        [names, rows], names=["feature", "group" if by_group else "people"]
    )
    columns = np.quantile(found, [0.5, *ends], axis=0).T
    return pd.DataFrame(columns, index, ["median", "lower", "upper"])


def _worth(money: Floats, name: str) -> Floats:
    """Of a unit of money, to each person under each draw."""
    if not money.any():
        raise InputError(f"{listed([name])} was never free to vary, so it cannot be an anchor.")
    if (wrong := np.mean(money <= 0)) > DOUBT:
        warn(
            f"For {wrong:.0%} of people the coefficient of {name!r} has the wrong sign for "
            "something paid, so their willingness to pay means nothing. Fit with its sign in "
            "signs= (--sign), or read only the middle quantiles."
        )
    return money


def _spread(values: Floats) -> Floats:
    """From (draws, people) to (draws, statistics)."""
    return np.column_stack([*np.quantile(values, SHARES, axis=1), np.mean(values > 0, axis=1)])
