"""Each person's probability of each type, from their decisions and a fit's draws.

A group's effects and random coefficients tie its decisions together, so EP integrates them out,
as it did in the fit. These decisions get a model of their own, into whose coordinates the draws go.
"""

import numpy as np
from scipy.linalg import block_diag

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.errors import InputError
from siolib.data.decisions import Decisions
from siolib.data.null_space import require_trade_offs
from siolib.ep.facets import likely_vertices
from siolib.ep.likelihood import Likelihood
from siolib.ep.mode import with_cuts
from siolib.ep.parameters import Parameters, Values
from siolib.ep.sample import Sample
from siolib.ep.target import Target
from siolib.models.diminishing.faces import Faces
from siolib.models.diminishing.law import DiminishingLaw
from siolib.models.family import family_named
from siolib.models.gaussian.law import GaussianLaw
from siolib.models.gaussian.model import GaussianModel
from siolib.models.gaussian.types import by_type
from siolib.models.law import Draws
from siolib.models.linear import Terms


def membership(rng: Rng, law: GaussianLaw, draws: Draws, data: Decisions, columns: Ints) -> Floats:
    """(T, types) For the group of each decision, or for the decision if there are no groups.

    `draws` are pooled. `data` have the law's covariates, and the items at its `columns`.
    """
    is_random = np.isin(law.feature_names, list(law.random))
    signs = np.array([law.random.get(name, 0.0) for name in law.feature_names])
    terms = Terms(law.has_effects or not law.groups, is_random, signs, range(2, 3), are_known=True)
    model = family_named(law.family, law.returns).model(data, require_trade_offs(data), terms=terms)
    assert isinstance(model, GaussianModel)
    if isinstance(law, DiminishingLaw):
        model.faces = Faces.of(data, model.units, law.origin[columns])
    vertices = likely_vertices(rng, model)[0] if data.noise and not law.groups else None
    if data.noise and not vertices:
        raise InputError(
            "Membership needs exact decisions, or small noise in a fit without groups."
        )
    target = Target(Sample(model, vertices), Parameters(model), None, lambda _: None)
    if target.sample.is_unlisted.any():
        with_cuts(rng, target, target.parameters.start)

    parameters = target.parameters
    point = parameters.at(parameters.start[None])
    parameters.basis = _basis(model, np.eye(law.n)[columns])
    chances = []
    for values in zip(*draws.values(), strict=True):
        draw = dict(zip(draws, values, strict=True))
        point = point._replace(values=_values(model, law, draw, columns))
        each = [Likelihood(batch, parameters, point).log_membership[0] for batch in target.batches]
        chances.append(np.exp(np.hstack(each).T))
    return np.mean(chances, axis=0)[target.sample.unit_of]


def _basis(model: GaussianModel, selection: Floats) -> Floats:
    """Takes a fit's effects, random coefficients and residual to the model's coordinates."""
    inward = model.space.inward.T @ selection
    scales = np.diag(np.nan_to_num(model.predictors.feature_scales[model.design.random], posinf=1))
    return block_diag(*[inward] * model.law.has_effects, scales, inward)


def _values(model: GaussianModel, law: GaussianLaw, draw: Draws, columns: Ints) -> Values:
    """One draw, as the model's likelihood takes it."""
    predictors = model.predictors
    typed = by_type(draw)
    K = law.types
    slopes = typed.get("feature_coef", np.empty((K, 0))).copy()
    slopes[:, model.design.random] = typed.get("random_centre", 0.0)
    by_context = typed.get("context_coef", np.empty((K, law.n, 0)))[:, columns].mT
    intercept = typed["intercept"][:, columns] + slopes @ predictors.feature_origin.T * model.units
    intercept += predictors.terms.intercepts * predictors.context_means @ by_context
    by_context = by_context * np.nan_to_num(predictors.context_scales, posinf=0)[:, None]
    constants = np.hstack([intercept[:, None], by_context]) @ model.space.inward
    slopes *= np.nan_to_num(predictors.feature_scales, posinf=1)
    coefficients = model.data.problem.sign * np.hstack([constants.reshape(K, -1), slopes])

    parts = [draw[name] for name in ("group_covariance", "random_covariance") if name in draw]
    covariance = block_diag(*parts, draw["covariance"] + law.null_space.T @ law.null_space)
    others = np.empty(0)
    if model.estimates_noise:
        others = np.log([draw["noise"] / model.data.noise_sd]) if "noise" in draw else np.zeros(1)
    if model.faces:
        curves = np.array([draw["q"], draw["gamma"]])[:, columns]
        others = (np.log(curves.clip(min=1e-300)) - model.faces.centres).ravel()
    return Values(coefficients[None], covariance[None], others[None], np.log(typed["share"])[None])
