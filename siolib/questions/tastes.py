"""How random coefficients are spread over people, and what each group's own are."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from siolib.base.arrays import Floats, interval_ends
from siolib.base.errors import InputError, warn
from siolib.base.findings import Limit
from siolib.base.names import listed, matches
from siolib.fits.fit import Fit
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.tastes import folded
from siolib.models.gaussian.types import Types
from siolib.models.linear import features_named
from siolib.problems.forward import sign_of
from siolib.questions.real_units import DOUBT
from siolib.sampling.ghk import even_uniforms

QUANTILES = {"10%": 0.1, "25%": 0.25, "50%": 0.5, "75%": 0.75, "90%": 0.9}
DRAWS = 1000
PEOPLE = 1024


def tastes(fit: Fit, per: str | None, by_group: bool = False, level: float = 0.9) -> pd.DataFrame:
    """See `Posterior.tastes`."""
    law = fit._law
    if not (isinstance(law, GaussianLaw) and law.random):
        raise InputError("No coefficient varies in this fit. Name some with random= (--random).")
    if by_group and not law.groups:
        raise InputError("This fit has no groups, so its random coefficients vary by decision.")
    fit._warn_if_unconverged()
    draws = {name: values[0] for name, values in fit._thinned(DRAWS).draws.items()}
    types = Types.of(draws)
    features = law.feature_names
    names = list(law.random)
    if by_group:
        own = np.column_stack([*map(types.of_group, range(len(law.groups)))])
        people = draws["group_coef"]
    else:  # the same people under every draw, so that the intervals are the posterior's alone
        uniforms = even_uniforms(np.random.default_rng(0), PEOPLE, 1 + len(names))
        own = types.drawn(np.arange(len(types.ends))[:, None], uniforms[:, -1])
        population = law.population(types.draws)
        offsets = ndtri(uniforms[:, :-1]) @ population.root[: len(own)].mT
        people = folded(population.centre[own] + offsets, population.signs)
    values = dict(zip(features, types.draws["feature_coef"].T[:, own], strict=True))
    values |= zip(names, np.moveaxis(people, 2, 0), strict=True)  # each (draws, people)
    if per is not None:
        per = features[features_named([per], features, "per")[0]]
        money = -sign_of(fit.sense) * values.pop(per)  # what a unit of it is worth to each person
        if not money.any():
            raise InputError(f"{per!r} was never free to vary, so it cannot be an anchor.")
        wrong = np.mean(money <= 0)
        if wrong > DOUBT:
            warn(
                f"For {wrong:.0%} of people the coefficient of {per!r} has the wrong sign for "
                "something paid, so their willingness to pay means nothing. Fit with its sign in "
                "signs= (--sign), or read only the middle quantiles."
            )
        names = list(values) if per in names else names
        values = {name: values[name] / money for name in names}
    if not names:
        raise InputError(f"The fit has no feature but {per!r}, so there is nothing to value in it.")
    marks = zip(features, fit._caveats[law.n :], strict=False)
    if unsure := [name for name, mark in marks if name in (*names, per) and mark.is_unidentified]:
        warn(Limit(f"The decisions do not identify {listed(unsure)}, so this leans on the prior."))

    axis, rows = ("group", law.groups) if by_group else ("people", (*QUANTILES, "share above 0"))
    table = np.hstack([values[name] if by_group else _spread(values[name]) for name in names])
    return pd.DataFrame(
        np.quantile(table, [0.5, *interval_ends(level)], axis=0).T,
        pd.MultiIndex.from_product([names, rows], names=["feature", axis]),
        ["median", "lower", "upper"],
    )


def varies_per(fit: Fit, per: str | None) -> bool:
    """Do people differ in what they would pay, in units of this feature?"""
    axes = fit._law.axes
    is_feature = per is not None and matches([per], fit.items) == [None]
    return is_feature and "random" in axes and len(axes["feature"]) > 1


def _spread(values: Floats) -> Floats:
    """From (draws, people) to (draws, statistics)."""
    quantiles = np.quantile(values, list(QUANTILES.values()), axis=1)
    return np.column_stack([*quantiles, np.mean(values > 0, axis=1)])
