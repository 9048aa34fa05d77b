"""Types of people: what each wants, and who is of which."""

from dataclasses import replace

import numpy as np
import pandas as pd

from siolib.base.arrays import Seed, generator, interval_ends
from siolib.base.compute import one_blas_thread
from siolib.base.errors import InputError, recorded, warn
from siolib.base.findings import Caveat, Limit
from siolib.base.names import id_key, number_names
from siolib.data.decisions import Decisions
from siolib.data.weights import counted_rows, repeated
from siolib.ep.types.membership import membership as by_decision
from siolib.fits.alignment import aligned
from siolib.fits.fit import Fit
from siolib.models.family import family_named
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.types import OWN
from siolib.models.law import pooled
from siolib.problems.programs import group_names
from siolib.questions.real_units import Known, in_real_units

DRAWS = 100  # that membership averages over


def coefficients(fit: Fit, per: str | None, known: Known, level: float) -> pd.DataFrame:
    """See `Fit.coefficients`. A type that contradicts the anchors does not lose the others."""
    average = in_real_units(fit, per, known, level)
    tables = [average]
    for k, name in enumerate(fit._law.axes.get("type", ())):
        draws = {own: fit.draws[f"type_{own}"][..., k] for own in OWN if own in fit.draws}
        with recorded() as notes:
            try:
                table = in_real_units(replace(fit, draws=draws), per, known, level)
            except InputError as error:
                warn(str(error))
                table = average[[]].assign(caveat=str(Caveat.BY_ITS_ANCHOR))
        for note in notes:
            warn(f"For type {name}: {note}")
        table["caveat"] = table["caveat"].replace("", str(_doubt(fit)))
        tables.append(table.add_prefix(f"type {name}: ", axis=0))
    return pd.concat(tables)


def types(fit: Fit, per: str | None, known: Known, level: float) -> pd.DataFrame:
    """See `Posterior.types`."""
    _warn_of_doubts(fit)
    index = _numbers(fit)
    shares = pooled(fit.draws.get("type_share", np.ones((1, 1, 1))))
    lower, upper = np.quantile(shares, interval_ends(level), axis=0)
    table = pd.DataFrame({"share": shares.mean(axis=0), "lower": lower, "upper": upper}, index)
    labels = fit._law.labels(fit.items)[: fit._law.coefficients(fit.draws).shape[-1]]
    if per is None and known is None:
        values = fit._intervals(level)["mean"]
    else:
        values = coefficients(fit, per, known, level)["median"]
    if len(index) > 1:
        values = values[[f"type {k}: {label}" for k in index for label in labels]]
    rows = np.resize(values, (len(index), len(labels)))
    return pd.concat([table, pd.DataFrame(rows, index, labels)], axis=1)


def membership(fit: Fit, data: Decisions, seed: Seed) -> pd.DataFrame:
    """See `Posterior.membership`."""
    _warn_of_doubts(fit)
    law = fit._law
    data = fit._own(data)
    family_named(law.family, law.returns).require(data)
    if fit.groups and data.groups is not None:
        data = repeated(counted_rows(data))
        assert data.groups is not None
        owner, names, _ = number_names(group_names(data.groups), key=id_key)
        index = pd.Index(names, name="group")
    else:
        owner = np.arange(len(data))
        index = pd.Index(data.labels, name="decision")
    programs = aligned(fit, data)
    chances = np.ones((len(data), 1))
    if isinstance(law, GaussianLaw) and law.types > 1:
        groups = owner if law.groups else None
        covariates = law.own_covariates(programs)
        data = data._replace(covariates=covariates, groups=groups, counts=None, weights=None)
        draws = {name: values[0] for name, values in fit._thinned(DRAWS).draws.items()}
        with one_blas_thread:
            chances = by_decision(generator(seed), law, draws, data, programs.columns)
    firsts = np.unique(owner, return_index=True)[1]
    return pd.DataFrame(chances[firsts], index, _numbers(fit))


def _numbers(fit: Fit) -> pd.Index:
    return pd.RangeIndex(1, 1 + getattr(fit._law, "types", 1), name="type")


def _doubt(fit: Fit) -> Caveat:
    """Of the types as a whole."""
    marks = zip(fit._law.summary_rows(fit.items), fit._caveats, strict=False)
    return next((mark for (each, _), mark in marks if each.name == "type_share"), Caveat.NONE)


def _warn_of_doubts(fit: Fit) -> None:
    fit._warn_if_unconverged()
    if _doubt(fit):
        warn(Limit("The decisions do not settle these types. The fit's notes say why."))
